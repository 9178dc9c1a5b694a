/* The classes and fields of a cut's own events, which cut.c writes and resume.c reads. Another
 * layout would get other class names. */
#ifndef WEFT_KERNEL_CUT_FORMAT_H
#define WEFT_KERNEL_CUT_FORMAT_H

#include <string.h>

#include "kernel/cut.h"

#define CUT_CLASS_PREFIX "weft_cut_"

/* Events of one time are in this order. */
enum cut_class_index {
    CUT_THREAD,    /* at the beginning: a thread */
    CUT_CPU,       /* at the beginning: a CPU and who runs on it */
    CUT_INTERRUPT, /* at the beginning: an open interrupt, outermost first */
    CUT_HOLE,      /* at either end of a hole */
    CUT_EDGE,
    CUT_FATE, /* when a thread's last wait is known to have lasted to; else at the end */
    CUT_END,
    CUT_CLASS_COUNT,
};

enum {
    CUT_THREAD_TID,
    CUT_THREAD_NAME,
    CUT_THREAD_PID,
    CUT_THREAD_MODE,
    CUT_THREAD_SUBMODE,
    CUT_THREAD_STATUS,
    /* A fate has the fields above, as they will be, and then its own. */
    CUT_FATE_LAST_TID,
    CUT_THREAD_PARENT_PID = CUT_FATE_LAST_TID,
    CUT_THREAD_VTID,
    CUT_THREAD_CPU,
    CUT_THREAD_FLAGS,
    CUT_FIELD_LIMIT,
};

enum {
    CUT_FLAG_SCHEDULED = 1 << 0,
    CUT_FLAG_FROM_DUMP = 1 << 1,
    CUT_FLAG_WOKEN_EARLY = 1 << 2,
    CUT_FLAG_UNINTERRUPTIBLE = 1 << 3,
    CUT_FLAG_AWAY = 1 << 4,
};

enum {
    CUT_CPU_NUMBER,
    CUT_CPU_TID, /* -1 if unknown */
    CUT_CPU_IS_IDLE,
    CUT_EDGE_KIND = CUT_CPU_IS_IDLE,
};

enum {
    CUT_INTERRUPT_CPU,
    CUT_INTERRUPT_KIND,
    CUT_INTERRUPT_NUMBER,
    CUT_INTERRUPT_NAME,
};

enum {
    CUT_HOLE_IS_END
};

const struct cut_class *weft_cut_classes(void);

static inline bool weft_is_cut_class(const struct weft_class *event_class)
{
    return strncmp(event_class->name, CUT_CLASS_PREFIX, strlen(CUT_CLASS_PREFIX)) == 0;
}

#endif
