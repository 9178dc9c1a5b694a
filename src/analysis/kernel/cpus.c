/* Time for each CPU. */
#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "base/error.h"
#include "filter/filter.h"

enum figure {
    BUSY,
    IDLE,
    UNKNOWN,
    FIGURE_COUNT,
};

static const struct weft_column figures[FIGURE_COUNT] = {
    [BUSY] = {"busy_ns", WEFT_UNIT_DURATION, 0},
    [IDLE] = {"idle_ns", WEFT_UNIT_DURATION, 0},
    [UNKNOWN] = {"unknown_ns", WEFT_UNIT_DURATION, 0},
};

static const struct weft_key keys[] = {{"cpu", WEFT_KEY_CPU, NULL}, {0}};

struct cpus {
    struct weft_grouping grouping;
    enum power_kind level;          /* POWER_KINDS if neither is asked for */
    const struct weft_thread *busy; /* stands for all that are not idle, so that groups are few */
};

static bool convert(void *context, const struct weft_subject *subject, const int64_t *numbers,
                    struct weft_cell *cells)
{
    (void)context;
    const struct weft_thread *thread = subject->activity.thread;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        cells[figure] = weft_cell_signed(0);
    }
    const enum figure known = thread && thread->is_idle ? IDLE : BUSY;
    cells[thread ? known : UNKNOWN] = weft_cell_signed(numbers[WEFT_GROUP_ON_CPU]);
    return true;
}

static enum weft_status take_runs(void *context, const struct weft_fact *facts, size_t count,
                                  struct weft_error **error)
{
    (void)error;
    struct cpus *cpus = context;
    for (const struct weft_fact *run = facts; run < facts + count; run++) {
        struct weft_subject subject = {.activity = run->activity};
        if (subject.activity.thread && !subject.activity.thread->is_idle) {
            subject.activity.thread = cpus->busy =
                cpus->busy ? cpus->busy : subject.activity.thread;
        }
        weft_grouping_add_span(&cpus->grouping, &subject, WEFT_GROUP_ON_CPU,
                               (struct weft_window){run->begin_ns, run->end_ns});
    }
    return WEFT_OK;
}

static enum weft_status take_levels(void *context, const struct weft_fact *facts, size_t count,
                                    struct weft_error **error)
{
    (void)error;
    struct weft_grouping *grouping = context;
    const int64_t first_ns = weft_state_recording(grouping->run->state)->span.begin_ns;
    for (const struct weft_fact *fact = facts; fact < facts + count; fact++) {
        const struct weft_subject subject = {fact->activity, .number = fact->value};
        if (fact->value != -1 && weft_run_filter_keeps_time(grouping->run, &fact->activity, NULL)) {
            /* In a cut it may begin earlier. */
            weft_grouping_add_span(
                grouping, &subject, 0,
                (struct weft_window){MAXIMUM(fact->begin_ns, first_ns), fact->end_ns});
        }
    }
    return WEFT_OK;
}

static enum weft_status prepare_levels(struct cpus *cpus, struct weft_run *run,
                                       struct weft_error **error)
{
    static const struct weft_column time = {"time_ns", WEFT_UNIT_DURATION, WEFT_COLUMN_BAR};
    static const struct weft_key level_keys[POWER_KINDS][4] = {
        {{"cpu", WEFT_KEY_CPU, NULL},
         {"frequency", WEFT_KEY_CPU, "cpu"},
         {"frequency", WEFT_KEY_NUMBER, NULL}},
        {{"cpu", WEFT_KEY_CPU, NULL},
         {"idle-state", WEFT_KEY_CPU, "cpu"},
         {"idle-state", WEFT_KEY_NUMBER, "idle_state"}},
    };
    const struct weft_grouping_shape shape = {.keys = level_keys[cpus->level],
                                              .figures = &time,
                                              .figure_count = 1,
                                              .share = "share_ppm",
                                              .needs_host = true};
    const unsigned kind =
        cpus->level == POWER_FREQUENCY ? WEFT_FACT_FREQUENCY : WEFT_FACT_IDLE_STATE;
    weft_run_use_facts(run, kind | WEFT_FACTS_ADD_UP, take_levels);
    return weft_grouping_prepare(&cpus->grouping, run, &shape, error);
}

static enum weft_status choose_level(struct cpus *cpus, const char *list, struct weft_error **error)
{
    static const struct weft_key offered[] = {{"cpu", WEFT_KEY_CPU, NULL},
                                              {"frequency", WEFT_KEY_NUMBER, NULL},
                                              {"idle-state", WEFT_KEY_VALUE, NULL},
                                              {0}};
    struct keys asked = {0};
    TRY(weft_keys_choose(&asked, offered, list ? list : "", error));
    const bool by_frequency = weft_keys_have(&asked, WEFT_KEY_NUMBER);
    const bool by_state = weft_keys_have(&asked, WEFT_KEY_VALUE);
    cpus->level = by_frequency ? POWER_FREQUENCY : by_state ? POWER_IDLE_STATE : POWER_KINDS;
    return by_frequency && by_state
               ? weft_fail(error, WEFT_ERROR_USAGE, "--by takes frequency or idle-state, not both")
               : WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct cpus *cpus = context;
    TRY(choose_level(cpus, weft_run_argument(run, "by"), error));
    if (cpus->level != POWER_KINDS) {
        return prepare_levels(cpus, run, error);
    }
    static const struct weft_grouping_shape shape = {
        .keys = keys,
        .figures = figures,
        .figure_count = FIGURE_COUNT,
        .share = "share_ppm",
        .told_apart = 1 << WEFT_KEY_THREAD,
        .has_times = true,
        .needs_host = true,
        .convert = convert,
    };
    const unsigned kind = weft_filter_tests_modes(run->filter) ? WEFT_FACT_MODE : WEFT_FACT_RUN;
    weft_run_use_facts(run, kind | WEFT_FACTS_ADD_UP,
                       run->filter ? weft_grouping_take_times : take_runs);
    return weft_grouping_prepare(context, run, &shape, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct cpus *cpus = context;
    if (cpus->level != POWER_KINDS) {
        const bool by_frequency = cpus->level == POWER_FREQUENCY;
        TRY(weft_state_recording(run->state)->has_power[cpus->level]
                ? WEFT_OK
                : weft_advise_events(run, by_frequency ? "frequencies are" : "idle states are",
                                     by_frequency ? "power_cpu_frequency" : "power_cpu_idle",
                                     error));
        return weft_grouping_store(context, error);
    }
    /* Even a trace that takes no time has its CPUs. */
    const int64_t first_ns = weft_state_recording(run->state)->span.begin_ns;
    if (!run->filter && weft_run_covers(run, first_ns)) {
        for (size_t i = 0; i < weft_state_cpu_count(run->state); i++) {
            const struct weft_subject subject = {.activity.cpu = weft_state_cpu_at(run->state, i)};
            weft_grouping_numbers(context, &subject, first_ns)[WEFT_GROUP_IS_LISTED] = true;
        }
    }
    TRY(weft_run_advise(run, WEFT_NEED_SWITCHES, error));
    return weft_grouping_store(context, error);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS", "frequency, in kHz, or idle-state: the time at each"},
    EVERY_OPTION,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_cpus_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "cpus",
    .summary = "time for each CPU: busy, idle and unknown",
    .description = "The three add up to the time from the host's first kernel event to its last. "
                   "Time is unknown where events were lost, and where a CPU's stream has not begun "
                   "or has ended. An interrupt of the idle thread counts as idle here; `weft stats "
                   "--by cpu,mode` shows it.",
    .examples = "weft cpus TRACE\n"
                "weft cpus --every 100ms --format csv TRACE\n"
                "weft cpus --by frequency TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct cpus),
    .prepare = prepare,
    .finish = finish,
    .present = weft_grouping_present,
    .release = weft_grouping_release,
};
