/* The classes and fields of a cut's own events.
 *
 * Fields are found by name, and one that a cut lacks reads as -1. An age is how long before the
 * event something began, so that it survives a shift of the clock; -1 is unknown.
 */
#ifndef WEFT_KERNEL_CUT_FORMAT_H
#define WEFT_KERNEL_CUT_FORMAT_H

#include <string.h>

#include "kernel/state.h"

#define CUT_CLASS_PREFIX "weft_cut_"

struct cut_field {
    const char *name;
    bool is_text; /* a string; else a signed integer of 64 bits */
};

struct cut_class {
    const char *name;
    const struct cut_field *fields; /* the payload */
    size_t field_count;
};

struct cut_value {
    int64_t integer;
    const char *text;
};

/* Events of one time are in this order. */
enum cut_class_index {
    CUT_THREAD,    /* at the beginning: a thread */
    CUT_CPU,       /* at the beginning: a CPU and who runs on it */
    CUT_INTERRUPT, /* at the beginning: an open interrupt, outermost first */
    CUT_RAISE,     /* at the beginning: a softirq that has yet to run */
    CUT_HOLE,      /* at either end of a hole */
    CUT_EDGE,
    CUT_FATE,      /* when a thread's last wait is known to have lasted to; else at the end */
    CUT_LOST_EXIT, /* at the end: the mode that a CPU is in turns out to have ended unseen */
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
    CUT_THREAD_STATUS_AGE,
    CUT_THREAD_CALL_AGE,
    CUT_FIELD_LIMIT,
};

enum {
    CUT_FLAG_SCHEDULED = 1 << 0,
    CUT_FLAG_FROM_DUMP = 1 << 1,
    CUT_FLAG_WOKEN_EARLY = 1 << 2,
    CUT_FLAG_UNINTERRUPTIBLE = 1 << 3,
    CUT_FLAG_AWAY = 1 << 4,
    CUT_FLAG_SAW_WAIT_BEGIN = 1 << 5,
    CUT_FLAG_FOLLOWED = 1 << 6,
    CUT_FLAG_ENDING = 1 << 7,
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
    CUT_INTERRUPT_AGE,
    CUT_INTERRUPT_TID, /* with which a softirq was switched out; else -1 */
};

enum {
    CUT_RAISE_CPU,
    CUT_RAISE_VECTOR,
    CUT_RAISE_AGE,
};

enum {
    CUT_HOLE_IS_END,
    CUT_HOLE_AGE,
};

const struct cut_class *weft_cut_class(size_t index);

/* CUT_CLASS_COUNT for any other class. */
enum cut_class_index weft_cut_class_of(const struct weft_class *event_class);

/* Whether `stats` leaves the class out. In a copy of version 1 it counts. */
bool weft_cut_hides_class(const struct weft_class *event_class);

static inline int64_t weft_cut_age(int64_t time_ns, int64_t begin_ns)
{
    int64_t age = -1;
    return begin_ns == WEFT_TIME_UNKNOWN || __builtin_sub_overflow(time_ns, begin_ns, &age) ? -1
                                                                                            : age;
}

static inline int64_t weft_cut_begin_ns(const struct weft_state *state, int64_t time_ns,
                                        int64_t age)
{
    /* Any later time must be able to subtract it. */
    const int64_t end_ns = weft_state_recording(state)->span.end_ns;
    int64_t begin_ns = 0;
    return age < 0 || __builtin_sub_overflow(time_ns, age, &begin_ns) ||
                   weft_cut_age(end_ns, begin_ns) < 0
               ? WEFT_TIME_UNKNOWN
               : begin_ns;
}

static inline bool weft_is_cut_class(const struct weft_class *event_class)
{
    return strncmp(event_class->name, CUT_CLASS_PREFIX, strlen(CUT_CLASS_PREFIX)) == 0;
}

#endif
