/* What the search for waits remembers of each thread. An annex keeps it at each border. */
#ifndef WEFT_ANALYSIS_PATH_WAITERS_H
#define WEFT_ANALYSIS_PATH_WAITERS_H

#include "analysis/path/cues.h"
#include "analysis/path/ranking.h"
#include "analysis/path/slow_calls.h"
#include "history/history.h"
#include "kernel/snapshot.h"

enum awaited {
    AWAITS_OTHER, /* such as a timer */
    AWAITS_WORK,  /* from a thread or a packet, unasked */
    AWAITS_ANSWER,
    AWAITS_REPLY, /* a packet, by a thread that is only a client */
};

struct waiter {
    int64_t left_ns; /* its CPU; or unknown */
    const struct weft_submode *submode;
    struct call_progress progress;
    /* The call in which it mostly waits for an answer, by how many votes, and whose that was. */
    const struct weft_submode *asking_call;
    int64_t asking_votes;
    int64_t answering_pid;
    enum awaited awaited; /* in the wait since `left_ns` */
    /* Since it last blocked. */
    bool has_woken_another;
    bool has_sent_request;
    bool has_called_server; /* the packet's ports showed that it was a request */

    bool is_exiting;
    bool has_served; /* it has sent a packet from a server's port */

    struct series *series; /* is not kept */
};

struct waiters {
    struct weft_state *state;
    const struct recording *recording;
    VECTOR(struct waiter) all; /* by thread index */
    struct waiter spare;       /* stands in when memory runs out */
    bool out_of_memory;
    struct thread_roster roster;
    struct annex_keeper keeper;
};

/* In `prepare`, on zero; and then in `start`. */
void weft_waiters_open(struct waiters *waiters, struct weft_run *run);
void weft_waiters_start(struct waiters *waiters, struct weft_state *state);
void weft_waiters_release(struct waiters *waiters);

void weft_waiters_take(struct waiters *waiters, const struct cue *cue);

/* For an annex: those of the threads with these indexes. */
void weft_waiters_save(const struct waiters *waiters, const uint32_t *threads, size_t count,
                       struct buffer *bytes);

/* The keeper's `make`. */
enum weft_status weft_waiters_make_annex(struct annex *annex, struct history *history,
                                         uint32_t threads);

static inline struct waiter *weft_waiter_at(struct waiters *waiters, uint32_t thread)
{
    if (!VECTOR_REACH(&waiters->all, thread, (struct waiter){.left_ns = WEFT_TIME_UNKNOWN})) {
        waiters->out_of_memory = true;
        waiters->spare.left_ns = WEFT_TIME_UNKNOWN;
        return &waiters->spare;
    }
    return &waiters->all.items[thread];
}

/* The system call that it waits in, if that has a name. */
static inline const struct weft_submode *weft_waiter_call(const struct waiter *waiter)
{
    return waiter->submode && waiter->submode->mode == WEFT_MODE_SYSCALL && waiter->submode->name
               ? waiter->submode
               : NULL;
}

#endif
