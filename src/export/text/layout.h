/* What a line of babeltrace2's text holds, and in which order. */
#ifndef WEFT_EXPORT_TEXT_LAYOUT_H
#define WEFT_EXPORT_TEXT_LAYOUT_H

#include <weft/print.h>

#include "export/text/notation.h"
#include "export/text/stamp.h"

struct layout {
    struct notation notation;
    unsigned names;  /* a bit for each word of `names` in the options */
    unsigned fields; /* and of `fields` */
    const struct weft_debug_info *debug_info;
    struct stamp_style stamp;
};

enum weft_status weft_layout_choose(struct layout *layout, const struct weft_print_options *options,
                                    bool is_terminal, struct arena *arena,
                                    struct weft_error **error);

/* All of a line that follows the stamp. NULL when memory runs out. */
const struct operation *weft_layout_compile(const struct layout *layout,
                                            const struct weft_class *event_class,
                                            struct arena *arena);

#endif
