/* weft/flame.h: time by stack, as a picture or for other tools.
 *
 * The registry's analysis `flame` makes the tables; docs/flame.md has its arguments.
 */
#ifndef WEFT_FLAME_H
#define WEFT_FLAME_H

#include <weft/table.h>

enum weft_flame_format {
    WEFT_FLAME_FOLDED = 0, /* "main;work 1200" a line, as FlameGraph's scripts take it */
    WEFT_FLAME_PPROF = 1,
    WEFT_FLAME_SVG = 2,
    WEFT_FLAME_HTML = 3,
};

struct weft_flame_options {
    size_t size;
    size_t format;
    const char *title; /* of a picture; or NULL */
    /* Makes it differential: a frame is as wide as it is in the greater of the two, red where it
     * grew and blue where it shrank. Folded lines have both figures, and pprof's the difference. */
    const struct weft_table *before;
    /* The figures of `before` are multiplied by the first and divided by the second, so that both
     * tables are of like work. 0 is 1. */
    uint64_t after_work;
    uint64_t before_work;
};

/* The tables have the columns `stack`, `total_ns` and `samples`. Where they also have `period`,
 * that is what is drawn. */
WEFT_API enum weft_status weft_flame_write(const struct weft_table *table,
                                           const struct weft_flame_options *options,
                                           struct weft_output *output, struct weft_error **error);

#endif
