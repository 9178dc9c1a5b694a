/* What the traces lack, said only where a slow span's answer is the worse for it. */
#include "analysis/kernel/advice.h"
#include "analysis/slow/slow.h"
#include "base/error.h"
#include "table/result.h"
#include "trace/set.h"

/* The run's own words for what to record, taken aside until a slow span needs them. */
enum weft_status weft_survey_keep_advice(struct survey *survey, const struct weft_run *run,
                                         struct weft_error **error)
{
    const struct recording *recording = weft_state_recording(run->state);
    const struct {
        bool is_lacking;
        const char *subject;
        const char *events;
    } lacks[LACK_COUNT] = {
        {!recording->has_switches, "whether threads ran or waited is", "sched_switch"},
        {!recording->has_wakes, "what ended a wait is", "'sched_wak*'"},
        {!recording->has_syscalls, "whether a wait for a thread was for a lock is",
         "--syscall --all"},
        {!survey->locks.has_contention, "whether a wait was for a lock of the kernel's is", NULL},
        {!recording->has_disk_completions, "whether a wait was for a disk is",
         "block_rq_issue,block_rq_complete"},
        {!recording->has_timers, "whether a timer or throttling ended a wait is",
         "'timer_hrtimer_expire_*,timer_expire_*'"},
    };
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < LACK_COUNT; i++) {
        struct weft_run aside = *run;
        if (lacks[i].is_lacking && (status = weft_result_create(&aside.result, error)) == WEFT_OK) {
            status = lacks[i].events
                         ? weft_advise_events(&aside, lacks[i].subject, lacks[i].events, error)
                         : weft_advise_contention(&aside, lacks[i].subject, error);
            survey->advice[i] =
                status == WEFT_OK
                    ? weft_sites_keep(&survey->sites, weft_result_warning(aside.result, 0))
                    : NULL;
            weft_result_destroy(aside.result);
        }
    }
    return status;
}

static enum weft_status warn_of_lacks(struct weft_slow *slow, const struct piece *piece,
                                      struct weft_error **error)
{
    const struct survey *survey = weft_slow_survey(slow, piece->host);
    const struct path_host *host = slow->history->hosts[piece->host->index];
    const char *lack = weft_path_host_lack(host);
    if (lack && host->recording->has_switches && host->recording->has_wakes &&
        piece->own.left_ns != WEFT_TIME_UNKNOWN && piece->cause != CAUSE_THROTTLED) {
        TRY(weft_result_warnf(slow->result, error, "%s: %s", piece->host->name, lack));
    }
    if (piece->is_unmatched) {
        TRY(weft_result_warn(slow->result, weft_unmatched_packet_warning, error));
    }
    for (size_t i = 0; i < LACK_COUNT; i++) {
        TRY(piece->lacks & 1U << i && survey->advice[i]
                ? weft_result_warn(slow->result, survey->advice[i], error)
                : WEFT_OK);
    }
    return WEFT_OK;
}

/* Any rank that has read a host's stacks may know why one of them lacks a name. */
static enum weft_status warn_of_symbols(struct weft_slow *slow, struct weft_error **error)
{
    VECTOR(size_t) hosts = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < slow->traces->hosts.count; i++) {
        status = !slow->surveys[i].lacks_names || VECTOR_PUSH(&hosts, i) ? WEFT_OK
                                                                         : weft_fail_memory(error);
    }
    if (status == WEFT_OK) {
        TEAM_GATHER(slow->team, &hosts, &status, error);
    }
    for (size_t i = 0; status == WEFT_OK && i < hosts.count; i++) {
        const struct sites *sites = &slow->surveys[hosts.items[i]].sites;
        status = weft_sites_warn(sites, &(struct site){.lacks_name = sites->stacks != NULL},
                                 slow->result, error);
    }
    VECTOR_RELEASE(&hosts);
    return status;
}

enum weft_status weft_slow_warn(struct weft_slow *slow, struct weft_error **error)
{
    for (size_t i = 0; i < slow->slow.count; i++) {
        const struct pick *pick = slow->slow.items[i];
        if (!pick->piece) {
            continue;
        }
        TRY(warn_of_lacks(slow, pick->piece, error));
        weft_slow_survey(slow, pick->piece->own.host)->lacks_names |= pick->account.lacks_name;
        if (pick->account.by_lacks_name) {
            weft_slow_survey(slow, pick->piece->by.host)->lacks_names = true;
        }
    }
    return warn_of_symbols(slow, error);
}
