#include "analysis/path/waiters.h"

#include "kernel/coder.h"

#define KEPT_BYTES offsetof(struct waiter, is_tracer)

static void save(void *context, struct buffer *bytes)
{
    struct waiters *waiters = context;
    struct coder coder = {waiters->run->state, .is_packing = true};
    bytes->failed |= waiters->out_of_memory || !weft_roster_update(&waiters->roster, coder.state);
    for (size_t i = 0; i < waiters->roster.living.count; i++) {
        const uint32_t index = waiters->roster.living.items[i];
        if (index < waiters->all.count) {
            struct waiter waiter = waiters->all.items[index];
            waiter.submode = weft_code_submode_link(&coder, waiter.submode);
            waiter.asking_call = weft_code_submode_link(&coder, waiter.asking_call);
            weft_buffer_append(bytes, &index, sizeof index);
            weft_buffer_append(bytes, &waiter, KEPT_BYTES);
        }
    }
}

static enum weft_status load(void *context, const struct buffer *bytes, struct weft_error **error)
{
    (void)error;
    struct waiters *waiters = context;
    struct weft_state *state = waiters->run->state;
    struct coder coder = bytes ? weft_coder_reading(state, bytes) : (struct coder){0};
    uint32_t index = 0;
    while (bytes && weft_coder_take(&coder, &index, sizeof index) && index < state->threads.count) {
        struct waiter *waiter = weft_waiter_of(waiters, state->threads.items[index]);
        (void)weft_coder_take(&coder, waiter, KEPT_BYTES);
        waiter->submode = weft_code_submode_link(&coder, waiter->submode);
        waiter->asking_call = weft_code_submode_link(&coder, waiter->asking_call);
    }
    return WEFT_OK;
}

void weft_waiters_open(struct waiters *waiters, struct weft_run *run)
{
    waiters->run = run;
    waiters->keeper = (struct annex_keeper){"waiters", save, load, waiters};
    run->keeper = &waiters->keeper;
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
