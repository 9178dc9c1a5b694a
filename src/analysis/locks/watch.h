/* Finds the waits for futexes and for the kernel's locks, for a run that watches facts. */
#ifndef WEFT_ANALYSIS_LOCKS_WATCH_H
#define WEFT_ANALYSIS_LOCKS_WATCH_H

#include "base/intern.h"
#include "engine/analysis/run.h"

enum {
    LOCK_WATCH_FACTS = FACT_CALL_ENTRY | WEFT_FACT_SYSCALL
};

/* A thread's process may be learnt late, so futexes too are told apart by address alone. */
struct lock {
    uint64_t address;
    const char *kind; /* "futex", "rwsem"... */
    uint32_t number;
    bool is_kernel;
    bool is_passed_on; /* a thread that waited for it has woken the next */
    uint64_t waits;
    uint64_t waits_as_lock;
    uint64_t plain_waits; /* of those, by FUTEX_WAIT with the value 2 */
};

struct lock_wait {
    const struct lock *lock;
    const struct weft_thread *thread;
    struct weft_window span;
    bool is_as_lock; /* it expected a value that means "locked, with waiters" */
    bool is_nested;  /* in the wait for another lock of the kernel's */
    bool is_ended_by_signal;
};

typedef void lock_wait_taker(void *context, const struct lock_wait *wait);

/* Set the first group and zero the rest. */
struct lock_watch {
    struct weft_run *run;
    lock_wait_taker *take;
    void *context;

    VECTOR(struct lock *) locks; /* by number; they outlive the run */
    bool has_futex_arguments;
    bool has_contention;
    bool out_of_memory;
    struct intern_set addresses;
    struct map futex_fields;         /* by class */
    VECTOR(uint8_t) call_kinds;      /* by submode */
    VECTOR(struct locker *) lockers; /* by thread index */
};

enum weft_status weft_lock_watch_bind(struct lock_watch *watch,
                                      const struct weft_class *event_class,
                                      struct weft_error **error);

/* Takes those of LOCK_WATCH_FACTS. */
void weft_lock_watch_take(struct lock_watch *watch, const struct weft_fact *fact);

/* The lock that a thread still waits for; or NULL. */
const struct lock *weft_lock_watch_awaited(const struct lock_watch *watch,
                                           const struct weft_thread *thread, int64_t *since_ns);
void weft_lock_watch_release(struct lock_watch *watch);

/* As weft_advise_events, for the events of the kernel's locks. */
enum weft_status weft_advise_contention(struct weft_run *run, const char *subject,
                                        struct weft_error **error);

/* Once all waits are seen: false for the futex of a condition variable, semaphore or join. */
bool weft_lock_excludes(const struct lock *lock);

/* Whether a system call is futex(2), by any of its names. */
bool weft_call_is_futex(const char *name);

#endif
