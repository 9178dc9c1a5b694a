/* What searching the inputs yields: the files of each trace, not yet read. */
#ifndef WEFT_TRACE_FOUND_H
#define WEFT_TRACE_FOUND_H

#include "base/arena.h"
#include "base/vector.h"
#include "io/file.h"
#include "model/schema.h"

struct found_trace {
    const char *path;
    const char *path_below_input; /* "" for the input itself */
    const char *format;           /* NULL for CTF, whose version the metadata gives */
    const char *metadata_path;
    struct buffer metadata;            /* loaded from `metadata_path` if left empty */
    VECTOR(struct input_file) files;   /* in the order of their paths */
    VECTOR(struct input_file) indexes; /* LTTng's, each FOLDER/index/STREAM.idx */
    VECTOR(int) descriptors;           /* closed with the set */
    VECTOR(const char *) warnings;     /* sentences */
    bool stands_alone;  /* never joined with another trace, nor in one host with it */
    bool is_left_out;   /* since another holds its events */
    struct arena arena; /* for the texts above */
    struct schema *schema;
    /* What ended a conversion early. It counts as damage after the first stream's last packet. */
    struct weft_error *damage;
    uint64_t skipped_bytes;
};

void weft_found_release(struct found_trace *found);

typedef VECTOR(struct found_trace *) found_list;

/* Appends an empty one. The first `input_length` bytes of `path` are what the user gave. */
enum weft_status weft_found_add(found_list *list, const char *path, size_t input_length,
                                struct found_trace **added, struct weft_error **error);

/* Adds the warning "PATH: CAUSE". */
enum weft_status weft_found_warn(struct found_trace *found, const char *path, const char *cause,
                                 struct weft_error **error);

/* A file that has no name, and lasts as long as `found`. */
enum weft_status weft_found_add_scratch(struct found_trace *found, int *descriptor,
                                        struct weft_error **error);

/* A format other than CTF, held in one file. It presents itself as CTF, in unnamed files. */
struct file_format {
    /* Leaves `*recognised` false, and succeeds, for a file of another format. */
    enum weft_status (*open)(const struct input_file *file, struct found_trace *found,
                             bool *recognised, struct weft_error **error);
    /* The same question alone, and quickly. */
    enum weft_status (*recognise)(const char *path, bool *recognised, struct weft_error **error);
};

/* Tries each format, and appends to `list` if one knows the file. */
enum weft_status weft_formats_open(const struct input_file *file, size_t input_length,
                                   found_list *list, bool *recognised, struct weft_error **error);
enum weft_status weft_formats_recognise(const char *path, bool *recognised,
                                        struct weft_error **error);

#endif
