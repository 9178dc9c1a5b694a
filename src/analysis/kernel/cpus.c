/* Time for each CPU. */
#include "analysis/built_in.h"
#include "analysis/kernel/advice.h"
#include "analysis/kernel/ledger.h"
#include "base/error.h"

enum figure {
    BUSY,
    IDLE,
    UNKNOWN,
    FIGURE_COUNT,
};

enum {
    IS_LISTED = LEDGER_NUMBERS
};

static const struct weft_column figures[FIGURE_COUNT] = {
    [BUSY] = {"busy_ns", WEFT_UNIT_DURATION, 0},
    [IDLE] = {"idle_ns", WEFT_UNIT_DURATION, 0},
    [UNKNOWN] = {"unknown_ns", WEFT_UNIT_DURATION, 0},
};

static const struct weft_key keys[] = {{"cpu", WEFT_KEY_CPU, NULL}, {NULL, KEY_KINDS, NULL}};

struct cpus {
    struct weft_grouping grouping;
    struct ledger ledger;
};

static bool convert(void *context, const struct group *group, struct weft_cell *cells)
{
    const struct cpus *cpus = context;
    const struct weft_thread *thread = group->subject.activity.thread;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        cells[figure] = weft_cell_signed(0);
    }
    const enum figure known = thread && thread->is_idle ? IDLE : BUSY;
    cells[thread ? known : UNKNOWN] = weft_cell_signed(group->numbers[LEDGER_ON_CPU]);
    return group->numbers[IS_LISTED] || weft_ledger_keeps(&cpus->ledger, group);
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_grouping_shape shape = {
        .keys = keys,
        .figures = figures,
        .figure_count = FIGURE_COUNT,
        .share = "share_ppm",
        .needs_host = true,
        .convert = convert,
    };
    struct cpus *cpus = context;
    TRY(weft_grouping_prepare(&cpus->grouping, run, &shape, error));
    weft_ledger_prepare(&cpus->ledger, &cpus->grouping, 0, 1 << WEFT_KEY_THREAD);
    return WEFT_OK;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)run;
    struct cpus *cpus = context;
    return weft_ledger_start(&cpus->ledger, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct cpus *cpus = context;
    /* Even a trace that takes no time has its CPUs. */
    const int64_t first_ns = weft_state_recording(run->state)->span.begin_ns;
    if (!run->filter && weft_run_covers(run, first_ns)) {
        for (size_t i = 0; i < weft_state_cpu_count(run->state); i++) {
            const struct weft_subject subject = {.activity.cpu = weft_state_cpu_at(run->state, i)};
            weft_grouping_numbers(&cpus->grouping, &subject, first_ns)[IS_LISTED] = true;
        }
    }
    TRY(weft_run_advise(run, WEFT_NEED_SWITCHES, error));
    TRY(weft_ledger_finish(&cpus->ledger, error));
    return weft_grouping_finish(context, run, error);
}

static void release(void *context)
{
    struct cpus *cpus = context;
    weft_ledger_release(&cpus->ledger);
    weft_grouping_release(context);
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
    .context_bytes = sizeof(struct cpus),
    .prepare = prepare,
    .start = start,
    .finish = finish,
    .present = weft_grouping_present,
    .release = release,
};
