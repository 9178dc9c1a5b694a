/* Where the files are that name one recording's code: as the user says, else beside the recording
 * or in its archive, else on this machine. False and NULL mean that memory ran out. */
#ifndef WEFT_SYMBOL_DEPOT_H
#define WEFT_SYMBOL_DEPOT_H

#include <time.h>

#include "base/intern.h"
#include "trace/set.h"

struct depot {
    uint32_t number;
    const char *path;     /* of the recording */
    const char *folder;   /* that holds it; NULL for standard input */
    const char *root;     /* with no slash at its end; NULL where this machine's files serve */
    const char *kallsyms; /* or NULL */
    bool is_foreign;      /* it names another host than this machine */
    struct timespec written;
    const struct input_file *members; /* of its archive, by path */
    size_t member_count;
};

/* Zero is empty. */
struct depots {
    const char *symfs;         /* in place of the set's; or NULL */
    struct intern_set by_path; /* which lasts from one live set to the next */
    VECTOR(const char *) warnings;
    struct arena arena;
};

/* Refuses a `symfs` or `kallsyms` that is not there. */
enum weft_status weft_depots_check(const struct weft_traces *traces, struct weft_error **error);

const struct depot *weft_depots_find(struct depots *depots, const struct weft_trace *trace);

/* A member of an archive, or else whatever is at `path`. */
struct input_file weft_depot_file(const struct depot *depot, const char *path);

/* Whether there is such a file; or such a folder, if `path` ends in a slash. */
bool weft_depot_has(const struct depot *depot, const char *path);

/* A file's content, and a NUL. If it cannot be read, that is empty and `*cause` says why. */
bool weft_depots_load(struct depots *depots, const struct depot *depot, const char *path,
                      struct buffer *content, const char **cause);

/* Where `perf record` keeps its copy of a file: `name` is elf, vdso or kallsyms. Empty if there is
 * no such place. */
const char *weft_depots_cached(struct depots *depots, const char *build_id, const char *name);

bool weft_depots_warn(struct depots *depots, const char *format, ...) PRINTF_LIKE(2);

void weft_depots_release(struct depots *depots);

#endif
