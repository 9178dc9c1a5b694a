/* The chain: evidence, matching, analysis of pairs, reduction. */
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "base/options.h"
#include "sync/evidence/evidence.h"
#include "sync/limits.h"
#include "sync/match/match.h"
#include "sync/pair/pair.h"
#include "sync/reduce/reduce.h"
#include "sync/report/report.h"

enum {
    USUAL_DRIFT_PPM = 1000,
};

/* Each may be NULL. */
struct chain {
    const struct pair_analysis *analysis;
    const struct weft_sync_module *added;
    const struct reduction *reduction;
};

#define DESCRIBE(module) ((module) && (*name = (module)->name, *summary = (module)->summary, true))

bool weft_sync_describe_module(enum weft_sync_stage stage, size_t index, const char **name,
                               const char **summary)
{
    switch (stage) {
    case WEFT_SYNC_STAGE_EVIDENCE:
        return DESCRIBE(weft_evidence_module(index));
    case WEFT_SYNC_STAGE_MATCHING:
        return DESCRIBE(weft_matcher(index));
    case WEFT_SYNC_STAGE_ANALYSIS:
        return DESCRIBE(weft_pair_analysis(index));
    case WEFT_SYNC_STAGE_REDUCTION:
        return DESCRIBE(weft_reduction(index));
    }
    return false;
}

/* `added` are more names for the message of failure. */
static enum weft_status find_module(enum weft_sync_stage stage, const char *wanted,
                                    const struct weft_sync_module *const *added, size_t *index,
                                    struct weft_error **error)
{
    struct buffer names = {0};
    const char *name = NULL;
    const char *summary = NULL;
    for (*index = 0; weft_sync_describe_module(stage, *index, &name, &summary); ++*index) {
        if (!wanted || strcasecmp(name, wanted) == 0) {
            weft_buffer_release(&names);
            return WEFT_OK;
        }
        weft_buffer_printf(&names, ", %s", name);
    }
    for (; added && *added; added++) {
        weft_buffer_printf(&names, ", %s", (*added)->name);
    }
    const enum weft_status status =
        names.failed || !names.bytes
            ? weft_fail_memory(error)
            : weft_fail(error, WEFT_ERROR_USAGE, "there is no %s \"%s\"; choose from%s",
                        stage == WEFT_SYNC_STAGE_ANALYSIS ? "analysis" : "reduction", wanted,
                        names.bytes + 1);
    weft_buffer_release(&names);
    return status;
}

static enum weft_status choose_analysis(const struct weft_sync_options *options,
                                        struct chain *chain, struct weft_error **error)
{
    for (const struct weft_sync_module *const *added = options->modules; added && *added; added++) {
        if ((*added)->size < sizeof **added || !(*added)->name || !(*added)->estimate) {
            return weft_fail(error, WEFT_ERROR_USAGE,
                             "a synchronisation module lacks its size, name or function");
        }
        if (options->analysis && strcasecmp((*added)->name, options->analysis) == 0) {
            *chain = (struct chain){&weft_added_analysis, *added, NULL};
        }
    }
    if (!chain->added) {
        size_t index = 0;
        TRY(find_module(WEFT_SYNC_STAGE_ANALYSIS, options->analysis, options->modules, &index,
                        error));
        chain->analysis = weft_pair_analysis(index);
    }
    return WEFT_OK;
}

static enum weft_status choose_chain(const struct weft_sync_options *options, struct chain *chain,
                                     struct weft_error **error)
{
    TRY(choose_analysis(options, chain, error));
    size_t index = 0;
    TRY(find_module(WEFT_SYNC_STAGE_REDUCTION,
                    options->reduction ? options->reduction : chain->analysis->reduction, NULL,
                    &index, error));
    chain->reduction = chain->analysis->reduction ? weft_reduction(index) : NULL;
    if (options->flags & (WEFT_SYNC_READ_ONLY | WEFT_SYNC_MATCH_ONLY)) {
        *chain = (struct chain){0};
    }
    if (options->clocks && chain->reduction) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "given clocks can be judged, by the analysis \"eval\", but not corrected");
    }
    if (options->max_drift_ppm > LIMIT_DRIFT_PPM) {
        return weft_fail(error, WEFT_ERROR_USAGE, "the limit on drift is at most %d ppm",
                         LIMIT_DRIFT_PPM);
    }
    const int most_ppm = options->flags & WEFT_SYNC_STEADY_CLOCKS ? 0 : LIMIT_DRIFT_PPM;
    if (!(options->rate_tolerance_ppm >= 0 && options->rate_tolerance_ppm <= most_ppm)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "the rate tolerance must be from 0 to %d ppm",
                         most_ppm);
    }
    return WEFT_OK;
}

static enum weft_status configure(struct weft_sync *sync, const struct weft_sync_options *options,
                                  const struct chain *chain, struct weft_error **error)
{
    sync->flags = options->flags;
    sync->max_drift_ppm = options->max_drift_ppm ? options->max_drift_ppm : USUAL_DRIFT_PPM;
    sync->rate_tolerance_ppm = options->rate_tolerance_ppm;
    sync->reduction = chain->reduction ? chain->reduction->name : NULL;
    if (chain->analysis) {
        sync->analysis = weft_arena_text(&sync->arena,
                                         chain->added ? chain->added->name : chain->analysis->name);
        TRY(sync->analysis ? WEFT_OK : weft_fail_memory(error));
    }
    return weft_team_copy(&sync->team_copy, options->team, &sync->team, error);
}

static enum weft_status find_messages(struct weft_sync *sync, const struct weft_traces *traces,
                                      const struct weft_sync_options *options,
                                      const struct chain *chain, struct weft_error **error)
{
    struct gathering gathering = {.sync = sync, .options = options, .traces = traces};
    enum weft_status status = weft_gather(&gathering, error);
    if (status == WEFT_OK) {
        status = weft_match(sync, &gathering.sightings,
                            chain->analysis && chain->analysis->needs_broadcasts, error);
    }
    weft_gathering_release(&gathering);
    TRY(status);
    for (size_t i = 0; i < sync->hosts.count; i++) {
        struct sync_host *host = &sync->hosts.items[i];
        if (host->prior && host->first_ns <= host->last_ns) {
            host->first_ns = weft_host_synced_ns(host->prior, host->first_ns);
            host->last_ns = weft_host_synced_ns(host->prior, host->last_ns);
        }
        host->prior = NULL;
    }
    TRY(weft_team_deal(sync->team, &sync->messages, weft_message_pair_key, error));
    return weft_team_deal(sync->team, &sync->broadcasts, weft_message_pair_key, error);
}

static enum weft_status run_chain(struct weft_sync *sync, const struct weft_traces *traces,
                                  const struct weft_sync_options *options,
                                  struct weft_error **error)
{
    struct chain chain = {0};
    TRY(choose_chain(options, &chain, error));
    TRY(configure(sync, options, &chain, error));
    struct weft_sync_options listed = *options;
    TRY(weft_list_evidence_files(sync, &listed.evidence, error));
    TRY(find_messages(sync, traces, &listed, &chain, error));
    if (options->round_trips_path) {
        TRY(weft_read_round_trips(sync, options->round_trips_path, error));
    }
    TRY(weft_analyse_pairs(sync, chain.analysis, chain.added, error));
    weft_sync_share_clocks(sync, traces);
    TRY(weft_reduce(sync, chain.reduction, error));
    return chain.analysis ? weft_sync_add_warnings(sync, error) : WEFT_OK;
}

/* Adds `sign` times what the clocks read now. */
static void clock_in(struct weft_sync *sync, int sign)
{
    struct timespec now = {0};
    struct rusage usage = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    getrusage(RUSAGE_SELF, &usage);
    sync->real_ns += sign * (now.tv_sec * NS_PER_SECOND + now.tv_nsec);
    sync->user_ns += sign * (usage.ru_utime.tv_sec * NS_PER_SECOND + usage.ru_utime.tv_usec * 1000);
    sync->system_ns +=
        sign * (usage.ru_stime.tv_sec * NS_PER_SECOND + usage.ru_stime.tv_usec * 1000);
}

enum weft_status weft_sync_run(const struct weft_traces *traces,
                               const struct weft_sync_options *options, struct weft_sync **sync,
                               struct weft_error **error)
{
    *sync = NULL;
    struct weft_sync_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    TRY(weft_options_check_flags(known.flags, WEFT_SYNC_STEADY_CLOCKS, error));
    struct weft_sync *made = weft_sync_create();
    if (!made) {
        return weft_fail_memory(error);
    }
    clock_in(made, -1);
    const enum weft_status status = run_chain(made, traces, &known, error);
    clock_in(made, 1);
    if (status != WEFT_OK) {
        weft_sync_destroy(made);
        return status;
    }
    *sync = made;
    return WEFT_OK;
}
