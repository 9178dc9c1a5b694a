/* What searching the inputs yields: the files of each trace, not yet read. */
#ifndef WEFT_TRACE_FOUND_H
#define WEFT_TRACE_FOUND_H

#include "base/arena.h"
#include "base/vector.h"
#include "io/file.h"
#include "model/schema.h"
#include "trace/producer.h"

/* What every rank of a team knows of a folder. */
struct folder_outline {
    uint64_t kind;     /* the same for those that declare the same classes */
    uint64_t likeness; /* the same for those that may be duplicates, or chunks of one; or 0 */
    uint64_t class_count;
    uint64_t declaration_count;
    uint64_t opener; /* a rank */
};

struct found_trace {
    const char *path;
    const char *path_below_input; /* "" for the input itself */
    const struct format *format;
    void *format_state;
    const char *format_name;
    struct producer producer;
    const char *metadata_path;
    struct input_file metadata_member; /* where that is, if in an archive */
    struct buffer metadata;            /* loaded from there if left empty */
    VECTOR(struct input_file) files;   /* in the order of their paths */
    VECTOR(struct input_file) indexes; /* LTTng's, each FOLDER/index/STREAM.idx */
    const struct input_file *members;  /* of the archive that it is in, by path; or NULL */
    size_t member_count;
    VECTOR(int) descriptors;       /* closed with the set */
    VECTOR(const char *) warnings; /* sentences */
    bool stands_alone;             /* never joined with another trace, nor in one host with it */
    uint64_t series;               /* the same for files that may be chunks of one; or 0 */
    bool is_live;
    bool is_left_out;   /* since another holds its events */
    struct arena arena; /* for the texts above */
    struct schema *schema;
    /* What ended its input early. It counts as damage after the first stream's last packet. */
    struct weft_error *damage;
    uint64_t skipped_bytes;
    bool awaits_inspection; /* its files are only listed */
    bool is_outlined;       /* another rank has it, and `schema` declares no class */
    struct folder_outline outline;
};

void weft_found_release(struct found_trace *found);

typedef VECTOR(struct found_trace *) found_list;

/* Appends an empty one. The first `input_length` bytes of `path` are what the user gave. */
enum weft_status weft_found_add(found_list *list, const struct format *format, const char *path,
                                size_t input_length, struct found_trace **added,
                                struct weft_error **error);

/* Adds the warning "PATH: CAUSE". */
enum weft_status weft_found_warn(struct found_trace *found, const char *path, const char *cause,
                                 struct weft_error **error);

/* Looks for a regular file at `name` in the folder of a trace that is one file, on disk or in its
 * archive. `file->path` is then set; it lies in `arena`, or lasts as long as `found`. */
enum weft_status weft_found_beside(const struct found_trace *found, const char *name,
                                   struct arena *arena, struct input_file *file,
                                   struct weft_error **error);

/* A file that has no name, and lasts as long as `found`. */
enum weft_status weft_found_add_scratch(struct found_trace *found, int *descriptor,
                                        struct weft_error **error);

#endif
