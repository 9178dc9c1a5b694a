/* The INI file in which users rename events. */
#ifndef WEFT_FORMAT_RTEMS_CONFIG_H
#define WEFT_FORMAT_RTEMS_CONFIG_H

#include <weft/rtems.h>

#include "base/arena.h"

struct renaming {
    const char *names[WEFT_RTEMS_EVENT_COUNT]; /* NULL keeps the usual name */
    struct arena arena;
};

/* `renaming` starts as zero. Release its arena even on failure. */
enum weft_status weft_rtems_config_load(const char *path, struct renaming *renaming,
                                        struct weft_error **error);

#endif
