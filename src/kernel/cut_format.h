/* The classes and fields of a cut's own events.
 *
 * Fields are found by name, and one that a cut lacks reads as -1. An age is how long before the
 * event something began, so that it survives a shift of the clock; -1 is unknown.
 */
#ifndef WEFT_KERNEL_CUT_FORMAT_H
#define WEFT_KERNEL_CUT_FORMAT_H

#include <string.h>

#include "base/text.h"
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
    CUT_CGROUP,     /* at the beginning: a cgroup's names */
    CUT_THREAD,     /* at the beginning: a thread */
    CUT_CPU,        /* at the beginning: a CPU and who runs on it */
    CUT_POWER,      /* at the beginning: a CPU's frequency or idle state */
    CUT_INTERRUPT,  /* at the beginning: an open interrupt, outermost first */
    CUT_RAISE,      /* at the beginning: a softirq that has yet to run */
    CUT_REQUEST,    /* at the beginning: a disk request in flight */
    CUT_DISK,       /* at the beginning: a disk's name */
    CUT_FILE_TABLE, /* at the beginning: the table of descriptors that a thread uses */
    CUT_FILE,       /* at the beginning: a descriptor in such a table */
    CUT_FILE_CALL,  /* at the beginning: the arguments of an open call that concerns files */
    CUT_FILE_OWNER, /* at the beginning: the process that the state dump means by an address */
    CUT_HOLE,       /* at either end of a hole */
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
    CUT_FATE_CGROUP = CUT_THREAD_VTID,
    CUT_THREAD_CPU,
    CUT_FATE_CGROUP_AGE = CUT_THREAD_CPU,
    CUT_THREAD_FLAGS,
    CUT_THREAD_STATUS_AGE,
    CUT_THREAD_CALL_AGE,
    CUT_THREAD_CGROUP,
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
    CUT_FLAG_COMPAT = 1 << 8,
    CUT_FLAG_FILTERED = 1 << 9, /* the recording is, which the cut may be too short to show */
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
    CUT_CGROUP_ID,
    CUT_CGROUP_PATH,
    CUT_CGROUP_CONTAINER,
};

enum {
    CUT_POWER_CPU,
    CUT_POWER_KIND,
    CUT_POWER_VALUE,
    CUT_POWER_AGE,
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

enum {
    CUT_REQUEST_DEVICE,
    CUT_REQUEST_SECTOR,
    CUT_REQUEST_KIND,
    CUT_REQUEST_SECTORS,
    CUT_REQUEST_HAS_FAILED,
    CUT_REQUEST_AGE,
    CUT_REQUEST_CPU,
    CUT_REQUEST_TID,
};

enum {
    CUT_DISK_DEVICE,
    CUT_DISK_NAME,
};

enum {
    CUT_TABLE_TID,
    CUT_TABLE_NUMBER,
    CUT_TABLE_IS_OWN,
};

enum {
    CUT_FILE_TABLE_NUMBER,
    CUT_FILE_NUMBER,
    CUT_FILE_NAME,
    CUT_FILE_CLOSES_ON_EXEC,
};

enum {
    CUT_CALL_TID,
    CUT_CALL_FIRST,
    CUT_CALL_SECOND,
    CUT_CALL_FLAGS,
    CUT_CALL_NAME,
    CUT_CALL_SECOND_NAME,
};

enum {
    CUT_OWNER_ADDRESS,
    CUT_OWNER_TID,
};

/* One of those events. Its texts are lent. */
struct cut_record {
    enum cut_class_index class_index;
    int64_t time_ns;
    struct cut_value values[CUT_FIELD_LIMIT];
};

typedef void cut_taker(void *context, const struct cut_record *record);

#define CUT_RECORD(class_index, time_ns, ...)                                                      \
    (&(const struct cut_record){class_index, time_ns, {__VA_ARGS__}})
#define CUT_NUMBER(value)                                                                          \
    {                                                                                              \
        .integer = (value)                                                                         \
    }
#define CUT_TEXT(value)                                                                            \
    {                                                                                              \
        .text = (value)                                                                            \
    }

/* resume.c */

/* A cut_taker. Running out of memory is noted in the state. */
void weft_state_resume_record(void *context, const struct cut_record *record);

/* If the host's traces begin with a cut, gives the records of that beginning. */
enum weft_status weft_cut_read_beginning(struct weft_state *state, cut_taker *take, void *context,
                                         struct weft_error **error);

/* cut_format.c */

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
    return weft_starts_with(event_class->name, CUT_CLASS_PREFIX);
}

#endif
