#include "analysis/path/waiters.h"

#include "kernel/coder.h"

enum {
    VOTES_OF_A_WAKE = 3, /* a server may be busy at three requests in four */
    VOTES_FOR_A_HABIT = 4 * VOTES_OF_A_WAKE,
};

#define KEPT_BYTES offsetof(struct waiter, series)

/* A request to a server that is busy wakes nobody, and those are the slow ones. So a thread that
 * often asks in a call is taken to have asked. Boyer and Moore's vote finds that call. */
static bool has_asked(struct waiter *waiter, const struct cue *wait, bool is_for_exit)
{
    if (waiter->has_woken_another) {
        if (waiter->asking_votes == 0 || waiter->asking_call == wait->submode) {
            waiter->asking_call = wait->submode;
            waiter->answering_pid = wait->waker_pid;
            waiter->asking_votes += VOTES_OF_A_WAKE;
        } else {
            waiter->asking_votes -= MINIMUM(waiter->asking_votes, VOTES_OF_A_WAKE);
        }
        return true;
    }
    if (waiter->asking_call != wait->submode || waiter->asking_votes == 0) {
        return false;
    }
    return waiter->asking_votes-- >= VOTES_FOR_A_HABIT &&
           waiter->answering_pid == wait->waker_pid && !is_for_exit;
}

static enum awaited awaited_in(const struct waiters *waiters, struct waiter *waiter,
                               const struct cue *wait, bool is_for_exit)
{
    /* Even the tracer may hold a lock of the kernel's, and then delays a program. */
    if (wait->is_uninterruptible) {
        return AWAITS_ANSWER;
    }
    /* A completion also wakes the idle worker that is to finish it. */
    if (wait->cause == WEFT_CAUSE_DISK) {
        return wait->submode->mode == WEFT_MODE_SYSCALL ? AWAITS_ANSWER : AWAITS_WORK;
    }
    if (wait->cause == WEFT_CAUSE_NETWORK) {
        /* A server's event loop may send something off, and then be woken by its next client. */
        if (waiter->has_called_server && !waiter->has_served) {
            return AWAITS_REPLY;
        }
        return waiter->has_sent_request ? AWAITS_ANSWER : AWAITS_WORK;
    }
    if (wait->cause != WEFT_CAUSE_THREAD || wait->is_waker_tracer) {
        return AWAITS_OTHER;
    }
    /* Where the call is not known, an exit is what gives a wait4 away. */
    if (is_for_exit && !weft_waiter_call(waiter)) {
        return AWAITS_WORK;
    }
    /* Another thread may pass on the reply, but an untraced timer looks just the same. */
    const bool may_be_relayed = waiter->has_sent_request && waiters->recording->has_timers;
    return has_asked(waiter, wait, is_for_exit) || may_be_relayed ? AWAITS_ANSWER : AWAITS_WORK;
}

static void take_wait(struct waiters *waiters, const struct cue *wait)
{
    bool is_for_exit = false;
    if (wait->cause == WEFT_CAUSE_THREAD) {
        struct waiter *waker = weft_waiter_at(waiters, wait->waker);
        waker->has_woken_another = true;
        /* An early wake may outlast its waker, and an annex does not keep the dead. */
        is_for_exit = waker->is_exiting || wait->is_waker_dead;
    }
    struct waiter *waiter = weft_waiter_at(waiters, wait->thread);
    waiter->submode = wait->submode;
    if (wait->is_cut) {
        waiter->left_ns = WEFT_TIME_UNKNOWN;
    }
    bool is_active = !wait->is_blocked;
    if (wait->was_woken) {
        waiter->awaited = awaited_in(waiters, waiter, wait, is_for_exit);
        /* Between two threads, a reply and the next request look just alike. */
        is_active = waiter->awaited >= AWAITS_ANSWER &&
                    (waiter->has_sent_request || wait->cause != WEFT_CAUSE_THREAD ||
                     wait->is_uninterruptible);
        waiter->has_woken_another = waiter->has_sent_request = waiter->has_called_server = false;
    }
    if (is_active) {
        weft_call_progress_add(&waiter->progress, wait->call_begin_ns, wait->begin_ns,
                               wait->end_ns);
    }
}

void weft_waiters_take(struct waiters *waiters, const struct cue *cue)
{
    if (cue->kind == CUE_WAIT) {
        take_wait(waiters, cue);
        return;
    }
    struct waiter *waiter = weft_waiter_at(waiters, cue->thread);
    if (cue->kind == CUE_RUN || cue->kind == CUE_LOST_RUN) {
        weft_call_progress_add(&waiter->progress, cue->call_begin_ns, cue->begin_ns, cue->end_ns);
        waiter->left_ns = cue->kind == CUE_RUN ? cue->end_ns : WEFT_TIME_UNKNOWN;
        waiter->submode = NULL;
        waiter->awaited = AWAITS_OTHER;
        return;
    }
    waiter->awaited = cue->kind == CUE_TIMEOUT ? AWAITS_OTHER : waiter->awaited;
    waiter->is_exiting |= cue->kind == CUE_EXIT;
    waiter->has_sent_request |= cue->kind == CUE_REQUEST || cue->kind == CUE_PERHAPS_REQUEST;
    waiter->has_called_server |= cue->kind == CUE_REQUEST;
    waiter->has_served |= cue->kind == CUE_REPLY;
}

void weft_waiters_save(const struct waiters *waiters, const uint32_t *threads, size_t count,
                       struct buffer *bytes)
{
    struct coder coder = {waiters->state, .is_packing = true};
    bytes->failed |= waiters->out_of_memory;
    for (size_t i = 0; i < count; i++) {
        if (threads[i] < waiters->all.count) {
            struct waiter waiter = waiters->all.items[threads[i]];
            waiter.submode = weft_code_submode_link(&coder, waiter.submode);
            waiter.asking_call = weft_code_submode_link(&coder, waiter.asking_call);
            weft_buffer_append(bytes, &threads[i], sizeof *threads);
            weft_buffer_append(bytes, &waiter, KEPT_BYTES);
        }
    }
}

static void save(void *context, struct buffer *bytes)
{
    struct waiters *waiters = context;
    bytes->failed |= !weft_roster_update(&waiters->roster, waiters->state);
    weft_waiters_save(waiters, waiters->roster.living.items, waiters->roster.living.count, bytes);
}

static enum weft_status load(void *context, const struct buffer *bytes, struct weft_error **error)
{
    (void)error;
    struct waiters *waiters = context;
    struct weft_state *state = waiters->state;
    struct coder coder = bytes ? weft_coder_reading(state, bytes) : (struct coder){0};
    uint32_t index = 0;
    while (bytes && weft_coder_take(&coder, &index, sizeof index) && index < state->threads.count) {
        struct waiter *waiter = weft_waiter_at(waiters, index);
        (void)weft_coder_take(&coder, waiter, KEPT_BYTES);
        waiter->submode = weft_code_submode_link(&coder, waiter->submode);
        waiter->asking_call = weft_code_submode_link(&coder, waiter->asking_call);
    }
    return WEFT_OK;
}

void weft_waiters_open(struct waiters *waiters, struct weft_run *run)
{
    waiters->keeper =
        (struct annex_keeper){"waiters", save, load, waiters, weft_waiters_make_annex};
    run->keeper = &waiters->keeper;
}

void weft_waiters_start(struct waiters *waiters, struct weft_state *state)
{
    waiters->state = state;
    waiters->recording = weft_state_recording(state);
}

void weft_waiters_release(struct waiters *waiters)
{
    for (size_t i = 0; i < waiters->all.count; i++) {
        for (struct series *each = waiters->all.items[i].series; each; each = each->next) {
            weft_histogram_destroy(each->durations);
        }
    }
    VECTOR_RELEASE(&waiters->all);
    weft_roster_release(&waiters->roster);
}
