/* False matches: fit with the least sum of violations, drop the worst violators, and repeat. */
#include "sync/reduce/fit.h"

enum {
    MAX_ROUNDS = 64,
    MESSAGES_PER_OUTLIER = 20, /* with more outliers at a host, the model is what is wrong */
};

static uint64_t allowance(const struct weft_sync *sync, uint32_t host)
{
    return MAXIMUM(1, sync->hosts.items[weft_clock_owner(sync, host)].clock_message_count /
                          MESSAGES_PER_OUTLIER);
}

static enum weft_status find_violators(const struct fit *fit, const struct link *link,
                                       message_vector *found, struct weft_error **error)
{
    const struct weft_sync *sync = fit->cluster->sync;
    /* One past the allowance is enough to give up on. */
    const uint64_t most = found->count + allowance(sync, link->hosts[0]) + 1;
    struct spool_reader reader;
    weft_link_read(sync, link, &reader);
    const struct weft_message *message = NULL;
    while (found->count < most && (message = weft_spool_next(&reader))) {
        struct constraint constraint;
        if (!weft_fit_constraint(fit, message, &constraint)) {
            continue;
        }
        if (weft_fit_slack_us(fit, &constraint) <= -fit->violation_us / 2 &&
            !weft_messages_contain(&fit->dropped, message) && !VECTOR_PUSH(found, *message)) {
            return weft_fail_memory(error);
        }
    }
    return weft_spool_finish(&reader, error);
}

static enum weft_status drop_violators(struct fit *fit, struct weft_error **error)
{
    const struct cluster *cluster = fit->cluster;
    message_vector found = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < cluster->links.count; i++) {
        if (weft_link_is_held(cluster->sync, cluster->links.items[i])) {
            status = find_violators(fit, cluster->links.items[i], &found, error);
        }
    }
    if (status == WEFT_OK) {
        TEAM_GATHER(cluster->sync->team, &found, &status, error);
    }
    if (status == WEFT_OK && !weft_messages_append(&fit->dropped, &found)) {
        status = weft_fail_memory(error);
    }
    VECTOR_RELEASE(&found);
    VECTOR_SORT(&fit->dropped, weft_message_order);
    return status;
}

static enum weft_status check_allowances(const struct fit *fit, bool *are_kept,
                                         struct weft_error **error)
{
    uint64_t *counts = calloc(fit->clocks.count, sizeof *counts);
    if (!counts) {
        return weft_fail_memory(error);
    }
    *are_kept = true;
    for (size_t i = 0; i < 2 * fit->dropped.count; i++) {
        const struct weft_message *message = &fit->dropped.items[i / 2];
        const uint32_t host = i % 2 ? message->sender : message->receiver;
        *are_kept &= ++counts[weft_fit_locate(fit, host, INT64_MIN).clock] <=
                     allowance(fit->cluster->sync, host);
    }
    free(counts);
    return WEFT_OK;
}

enum weft_status weft_fit_drop_outliers(struct fit *fit, struct weft_error **error)
{
    for (size_t round = 0; round < MAX_ROUNDS; round++) {
        TRY(weft_fit_try(fit, true, error));
        if (weft_fit_holds(fit)) {
            return weft_fit_try(fit, false, error); /* without the samples, which add nothing now */
        }
        const size_t dropped_before = fit->dropped.count;
        bool may_go_on = fit->is_connected;
        if (may_go_on) {
            TRY(drop_violators(fit, error));
            TRY(check_allowances(fit, &may_go_on, error));
        }
        if (!may_go_on || fit->dropped.count == dropped_before) {
            break;
        }
    }
    return WEFT_OK;
}
