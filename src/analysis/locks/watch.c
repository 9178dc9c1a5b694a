#include "analysis/locks/watch.h"

#include <string.h>

#include "analysis/kernel/advice.h"
#include "analysis/path/calls.h"
#include "base/error.h"
#include "base/text.h"
#include "filter/glob.h"
#include "kernel/machine.h"

/* Linux's numbers, whatever machine reads the trace. */
enum {
    FUTEX_WAIT = 0,
    FUTEX_WAKE = 1,
    FUTEX_LOCK_PI = 6,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_WAIT_REQUEUE_PI = 11,
    FUTEX_LOCK_PI2 = 13,
    FUTEX_COMMAND_BITS = 127,
    RESULT_EAGAIN = -11, /* the value had changed, so the thread never waited */

    CONTENTION_SPIN = 1,
    CONTENTION_READ = 2,
    CONTENTION_WRITE = 4,
    CONTENTION_RT = 8,
    CONTENTION_PERCPU = 16,
    CONTENTION_MUTEX = 32,
};

enum {
    MOST_NESTED = 4, /* a sleeping lock, its own spinlock, a softirq's and an interrupt's */
    LEAST_FOR_A_HABIT = 8,
};

#define FUTEX_WAITERS UINT32_C(0x80000000)

struct open_wait {
    struct lock *lock;
    int64_t begin_ns;
};

struct locker {
    struct open_wait futex;
    bool is_as_lock;
    bool is_plain;
    struct lock *last_futex;
    struct open_wait kernel[MOST_NESTED];
    size_t depth;
};

struct lock_fields {
    struct lock_watch *watch;
    const struct weft_field *address;
    const struct weft_field *operation; /* or the flags of a kernel's lock */
    const struct weft_field *value;     /* or the result of a wait for one */
};

static struct locker *locker_of(struct lock_watch *watch, const struct weft_thread *thread)
{
    if (!VECTOR_REACH(&watch->lockers, thread->index, NULL)) {
        watch->out_of_memory = true;
        return NULL;
    }
    struct locker **locker = &watch->lockers.items[thread->index];
    *locker = *locker ? *locker : weft_run_allocate(watch->run, sizeof **locker);
    watch->out_of_memory |= !*locker;
    return *locker;
}

/* `kind` is NULL for a futex. */
static struct lock *lock_at(struct lock_watch *watch, uint64_t address, const char *kind)
{
    const uint64_t key[] = {address, (uintptr_t)kind};
    struct interned *entry = weft_intern(&watch->addresses, key, sizeof key);
    if (entry && !entry->value) {
        struct lock *lock = ARENA_NEW(&watch->addresses.arena, struct lock);
        if (lock && VECTOR_PUSH(&watch->locks, lock)) {
            *lock = (struct lock){address, kind ? kind : "futex", (uint32_t)watch->locks.count - 1,
                                  .is_kernel = kind != NULL};
            entry->value = lock;
        }
    }
    watch->out_of_memory |= !entry || !entry->value;
    return entry ? entry->value : NULL;
}

/* The mutexes of glibc, bionic, Rust and Go sleep on 2, and glibc's rwlocks on 2 or 3. Robust
 * mutexes and musl's set the top bit beside an owner. Semaphores and parked threads sleep on 0 or
 * -1, a join on a tid, and condition variables on 0 or a counter. */
static bool means_locked(uint32_t value)
{
    return value == 2 || value == 3 || (value > FUTEX_WAITERS && value != UINT32_MAX);
}

static void enter_futex(struct lock_watch *watch, const struct weft_fact *entry)
{
    const struct weft_event *event = weft_run_event(watch->run);
    const struct lock_fields *fields = weft_map_get(&watch->futex_fields, event->class_index);
    struct locker *locker = fields ? locker_of(watch, entry->activity.thread) : NULL;
    uint64_t address = 0;
    if (!locker || !weft_event_read_unsigned(event, fields->address, &address)) {
        return;
    }
    const int64_t command = weft_event_integer(event, fields->operation, -1) & FUTEX_COMMAND_BITS;
    const uint32_t value = (uint32_t)weft_event_integer(event, fields->value, 0);
    const bool takes_lock = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
    const bool compares = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    locker->futex.lock = NULL;
    if (command == FUTEX_WAKE && locker->last_futex && locker->last_futex->address == address) {
        locker->last_futex->is_passed_on = true;
    } else if (takes_lock || compares || command == FUTEX_WAIT_REQUEUE_PI) {
        locker->last_futex = lock_at(watch, address, NULL);
        locker->futex = (struct open_wait){locker->last_futex, entry->begin_ns};
        locker->is_as_lock = takes_lock || (compares && means_locked(value));
        locker->is_plain = command == FUTEX_WAIT && value == 2;
    }
}

static void leave_futex(struct lock_watch *watch, const struct weft_fact *call)
{
    struct locker *locker = locker_of(watch, call->activity.thread);
    struct lock *lock = locker ? locker->futex.lock : NULL;
    if (!lock) {
        return;
    }
    const bool is_that_call = call->begin_ns == locker->futex.begin_ns;
    if (is_that_call && call->end_ns == WEFT_TIME_UNKNOWN) {
        return;
    }
    locker->futex.lock = NULL;
    if (is_that_call && call->value != RESULT_EAGAIN) {
        lock->waits++;
        lock->waits_as_lock += locker->is_as_lock;
        lock->plain_waits += locker->is_plain;
        const struct weft_window span = {call->begin_ns, call->end_ns};
        watch->take(watch->context,
                    &(struct lock_wait){lock, call->activity.thread, span, locker->is_as_lock,
                                        false, weft_result_is_of_signal(call->value)});
    }
}

bool weft_lock_excludes(const struct lock *lock)
{
    /* A counter passes through 2 and 3. And musl's condition variables sleep on 2, but whoever
     * has slept on a mutex must wake the next on unlocking it. */
    return lock->is_kernel || (lock->waits_as_lock > lock->waits - lock->waits_as_lock &&
                               (lock->is_passed_on || lock->plain_waits < LEAST_FOR_A_HABIT));
}

const struct lock *weft_lock_watch_awaited(const struct lock_watch *watch,
                                           const struct weft_thread *thread, int64_t *since_ns)
{
    const struct locker *locker =
        thread->index < watch->lockers.count ? watch->lockers.items[thread->index] : NULL;
    if (!locker) {
        return NULL;
    }
    const struct lock *futex = locker->is_as_lock ? locker->futex.lock : NULL;
    const struct open_wait wait = locker->depth > 0 ? locker->kernel[0]
                                  : futex && (futex->waits == 0 || weft_lock_excludes(futex))
                                      ? locker->futex
                                      : (struct open_wait){0};
    *since_ns = wait.begin_ns;
    return wait.lock && !weft_state_hole_since(watch->run->state, wait.begin_ns) ? wait.lock : NULL;
}

bool weft_call_is_futex(const char *name)
{
    const char *rest = name ? strstr(name, "futex") : NULL;
    rest = rest ? rest + strlen("futex") : NULL;
    return rest && (!*rest || weft_starts_with(rest, "_time"));
}

static bool is_futex(struct lock_watch *watch, const struct weft_submode *call)
{
    while (UNLIKELY(watch->call_kinds.count <= call->index)) {
        const char *name = weft_state_submode_at(watch->run->state, watch->call_kinds.count)->name;
        if (!VECTOR_PUSH(&watch->call_kinds, weft_call_is_futex(name))) {
            watch->out_of_memory = true;
            return false;
        }
    }
    return watch->call_kinds.items[call->index];
}

void weft_lock_watch_take(struct lock_watch *watch, const struct weft_fact *fact)
{
    if (fact->activity.thread && is_futex(watch, fact->activity.submode)) {
        (fact->kind == FACT_CALL_ENTRY ? enter_futex : leave_futex)(watch, fact);
    }
}

/* ftrace's text has the flags' names in place of their bits. */
static int64_t contention_flags(const struct weft_event *event, const struct weft_field *field)
{
    static const char *const names[] = {"SPIN", "READ", "WRITE", "RT", "PERCPU", "MUTEX"};
    const char *text = NULL;
    size_t length = 0;
    if (!weft_event_read_text(event, field, &text, &length)) {
        return weft_event_integer(event, field, 0);
    }
    int64_t flags = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        flags |= memmem(text, length, names[i], strlen(names[i])) ? 1 << i : 0;
    }
    return flags;
}

static const char *kind_of(int64_t flags)
{
    const bool has_readers = flags & (CONTENTION_READ | CONTENTION_WRITE);
    if (flags & CONTENTION_MUTEX) {
        return "mutex";
    }
    if (flags & CONTENTION_PERCPU) {
        return "percpu-rwsem";
    }
    if (flags & CONTENTION_RT) {
        return has_readers ? "rt-rwlock" : "rt-mutex";
    }
    if (flags & CONTENTION_SPIN) {
        return has_readers ? "rwlock" : "spinlock";
    }
    return has_readers ? "rwsem" : "semaphore";
}

/* How many of its open waits lie outside that for the address; all of them if it has none. */
static size_t level_of(const struct locker *locker, uint64_t address)
{
    size_t level = 0;
    while (level < locker->depth && locker->kernel[level].lock->address != address) {
        level++;
    }
    return level;
}

static enum weft_status note_contention(void *data, const struct weft_event *event,
                                        struct weft_error **error)
{
    (void)error;
    const struct lock_fields *fields = data;
    struct lock_watch *watch = fields->watch;
    const struct weft_thread *thread = weft_state_thread(watch->run->state, event);
    struct locker *locker = thread ? locker_of(watch, thread) : NULL;
    uint64_t address = 0;
    if (!locker || !weft_event_read_unsigned(event, fields->address, &address)) {
        return WEFT_OK;
    }
    if (locker->depth > 0 && weft_state_hole_since(watch->run->state, locker->kernel[0].begin_ns)) {
        locker->depth = 0;
    }
    const size_t level = level_of(locker, address);
    if (!fields->operation && level < locker->depth) {
        const struct open_wait *open = &locker->kernel[level];
        locker->depth = level;
        const struct weft_window span = {open->begin_ns, event->time_ns};
        const int64_t result = weft_event_integer(event, fields->value, 0);
        watch->take(watch->context, &(struct lock_wait){open->lock, thread, span, true, level > 0,
                                                        weft_result_is_of_signal(result)});
    } else if (fields->operation && level == locker->depth && level < MOST_NESTED) {
        /* A mutex begins once to spin and again to sleep, and ends once. */
        struct lock *lock =
            lock_at(watch, address, kind_of(contention_flags(event, fields->operation)));
        locker->kernel[level] = (struct open_wait){lock, event->time_ns};
        locker->depth += lock != NULL;
    }
    return WEFT_OK;
}

static enum weft_status bind_futex(struct lock_watch *watch, const struct weft_class *event_class,
                                   struct weft_error **error)
{
    static const char *const spellings[][3] = {{"fields.uaddr", "fields.op", "fields.val"},
                                               {"args[0]", "args[1]", "args[2]"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        struct lock_fields found = {.watch = watch};
        TRY(weft_class_find_field(event_class, spellings[i][0], &found.address, error));
        if (found.address) {
            TRY(weft_class_find_field(event_class, spellings[i][1], &found.operation, error));
            TRY(weft_class_find_field(event_class, spellings[i][2], &found.value, error));
            struct lock_fields *kept = weft_arena_copy(&watch->run->arena, &found, sizeof found);
            watch->has_futex_arguments = true;
            return kept && weft_map_put(&watch->futex_fields, event_class->index, kept)
                       ? WEFT_OK
                       : weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_lock_watch_bind(struct lock_watch *watch,
                                      const struct weft_class *event_class,
                                      struct weft_error **error)
{
    const char *name = weft_class_name(event_class);
    if (weft_state_class_is(watch->run->state, event_class, "syscall_entry")) {
        const bool is_by_number = strcmp(weft_class_short_name(event_class), "sys_enter") == 0;
        return is_by_number || weft_call_is_futex(name) ? bind_futex(watch, event_class, error)
                                                        : WEFT_OK;
    }
    const bool is_begin = weft_glob_matches("*contention_begin", name, strlen(name));
    if (!is_begin && !weft_glob_matches("*contention_end", name, strlen(name))) {
        return WEFT_OK;
    }
    struct lock_fields *fields = weft_run_allocate(watch->run, sizeof *fields);
    if (!fields) {
        return weft_fail_memory(error);
    }
    fields->watch = watch;
    TRY(weft_class_find_field(event_class, "lock_addr", &fields->address, error));
    TRY(is_begin ? weft_class_find_field(event_class, "fields.flags", &fields->operation, error)
                 : weft_class_find_field(event_class, "fields.ret", &fields->value, error));
    watch->has_contention |= fields->address != NULL;
    return weft_run_watch_class(watch->run, event_class, note_contention, fields, error);
}

enum weft_status weft_advise_contention(struct weft_run *run, const char *subject,
                                        struct weft_error **error)
{
    const struct recording *recording = weft_state_recording(run->state);
    return recording->recorder != RECORDER_UNKNOWN || recording->is_rtos
               ? weft_advise_events(run, subject, "lock:contention_begin,lock:contention_end",
                                    error)
               : weft_run_warn(run, error,
                               "%s: %s unknown; `weft record` has lock:contention_begin and _end, "
                               "from Linux 5.19 on",
                               weft_host_name(run->host), subject);
}

void weft_lock_watch_release(struct lock_watch *watch)
{
    VECTOR_RELEASE(&watch->locks);
    weft_intern_release(&watch->addresses);
    weft_map_release(&watch->futex_fields);
    VECTOR_RELEASE(&watch->call_kinds);
    VECTOR_RELEASE(&watch->lockers);
}
