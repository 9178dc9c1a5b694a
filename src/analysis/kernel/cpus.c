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

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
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
    weft_run_use_facts(run, kind | WEFT_FACTS_ADD_UP, weft_grouping_take_times);
    return weft_grouping_prepare(context, run, &shape, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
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

static const struct weft_analysis_option options[] = {EVERY_OPTION, {NULL, NULL, NULL}};

const struct weft_analysis weft_cpus_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "cpus",
    .summary = "time for each CPU: busy, idle and unknown",
    .description = "The three add up to the time from the host's first kernel event to its last. "
                   "Time is unknown where events were lost, and where a CPU's stream has not begun "
                   "or has ended. An interrupt of the idle thread counts as idle here; `weft stats "
                   "--by cpu,mode` shows it.",
    .examples = "weft cpus TRACE\n"
                "weft cpus --every 100ms --format csv TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct weft_grouping),
    .prepare = prepare,
    .finish = finish,
    .present = weft_grouping_present,
    .release = weft_grouping_release,
};
