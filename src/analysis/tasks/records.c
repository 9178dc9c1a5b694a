#include "analysis/tasks/records.h"

#include <string.h>

#include "base/error.h"

enum {
    MOST_STACK_BYTES = 1 << 30
};

struct record {
    int64_t time_ns;
    struct task *running;
    struct task *named; /* by `thread_id` */
    int64_t id;         /* of a mutex */
    int64_t value;
};

/* False when memory runs out. */
typedef bool record_taker(struct rtos_records *records, const struct record *record);

/* RTEMS gives the distance from the frame at a switch to the far end of the leaving thread's stack.
 * With several CPUs it may switch first, and then measures from one stack to another. */
static bool take_free_stack(struct rtos_records *records, const struct record *record)
{
    struct task *task = record->running;
    records->has_false_stacks |= record->value < 0 || record->value > MOST_STACK_BYTES;
    if (task && record->value > 0 &&
        (task->stack_free_bytes == WEFT_NO_NUMBER || record->value < task->stack_free_bytes)) {
        task->stack_free_bytes = record->value;
    }
    return true;
}

static bool take_stack_size(struct rtos_records *records, const struct record *record)
{
    (void)records;
    if (record->named) {
        record->named->stack_size_bytes = record->value;
    }
    return true;
}

static bool take_lock(struct rtos_records *records, const struct record *record)
{
    records->has_mutexes = true;
    records->last_blocked = NULL;
    return record->value != 0 || !record->running ||
           weft_map_put(&records->holders, (uint64_t)record->id, record->running);
}

static bool take_block(struct rtos_records *records, const struct record *record)
{
    struct task *task = records->last_blocked = record->running;
    const struct task_wait wait = {record->time_ns, record->time_ns,
                                   .waker = weft_map_get(&records->holders, (uint64_t)record->id),
                                   .status = WEFT_THREAD_BLOCKED, .gap = GAP_STALL};
    records->last_block = task ? task->waits.count : 0;
    return !task || VECTOR_PUSH(&task->waits, wait);
}

/* Zephyr lends a waiter's priority to a less urgent holder, before the waiter leaves the CPU. */
static bool take_priority(struct rtos_records *records, const struct record *record)
{
    struct task *blocked = records->last_blocked;
    struct task_wait *wait = blocked ? &blocked->waits.items[records->last_block] : NULL;
    if (wait && blocked == record->running && record->named && record->named != blocked) {
        wait->waker = record->named;
        wait->is_inversion = true;
        blocked->priority = record->value;
    } else if (record->named) {
        record->named->priority = record->value;
    }
    records->last_blocked = NULL;
    return true;
}

static const struct kind {
    const char *event;
    const char *value; /* the field */
    record_taker *take;
} kinds[] = {
    {"THREAD_STACK_CURRENT", "data", take_free_stack},
    {"thread_info", "stack_size", take_stack_size},
    {"mutex_lock_exit", "ret", take_lock},
    {"mutex_lock_blocking", "id", take_block},
    {"thread_priority_set", "prio", take_priority},
    {"thread_sched_priority_set", "prio", take_priority},
};

struct reader {
    struct rtos_records *records;
    struct weft_state *state;
    record_taker *take;
    const struct weft_field *value;
    const struct weft_field *id;
    const struct weft_field *thread_id;
};

static bool find_task(struct reader *reader, const struct weft_thread *thread, struct task **task)
{
    return !thread || weft_thread_is_idle(thread) ||
           (*task = weft_schedule_task(&reader->records->schedule, thread));
}

static enum weft_status take_event(void *data, const struct weft_event *event,
                                   struct weft_error **error)
{
    struct reader *reader = data;
    struct record record = {.time_ns = weft_event_time_ns(event)};
    int64_t tid = 0;
    (void)weft_event_read_signed(event, reader->id, &record.id);
    const struct weft_thread *named = weft_event_read_signed(event, reader->thread_id, &tid)
                                          ? weft_state_find_thread(reader->state, tid)
                                          : NULL;
    return !weft_event_read_signed(event, reader->value, &record.value) ||
                   (find_task(reader, weft_state_thread(reader->state, event), &record.running) &&
                    find_task(reader, named, &record.named) &&
                    reader->take(reader->records, &record))
               ? WEFT_OK
               : weft_fail_memory(error);
}

enum weft_status weft_rtos_records_bind(struct rtos_records *records, struct weft_run *run,
                                        const struct weft_class *event_class,
                                        struct weft_error **error)
{
    const struct kind *kind = kinds;
    while (strcmp(kind->event, weft_class_name(event_class)) != 0) {
        if (++kind == kinds + COUNT_OF(kinds)) {
            return WEFT_OK;
        }
    }
    struct reader *reader = weft_run_allocate(run, sizeof *reader);
    if (!reader) {
        return weft_fail_memory(error);
    }
    *reader = (struct reader){records, weft_run_state(run), .take = kind->take};
    TRY(weft_class_find_field(event_class, kind->value, &reader->value, error));
    TRY(weft_class_find_field(event_class, "fields.id", &reader->id, error));
    TRY(weft_class_find_field(event_class, "fields.thread_id", &reader->thread_id, error));
    return weft_run_hook_class(run, event_class, WEFT_BEFORE_STATE, take_event, reader, error);
}

void weft_rtos_records_release(struct rtos_records *records)
{
    weft_schedule_release(&records->schedule);
    weft_map_release(&records->holders);
}
