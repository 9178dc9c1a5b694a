/* Time for each thread. */
#include "analysis/built_in.h"
#include "analysis/kernel/advice.h"
#include "analysis/kernel/ledger.h"
#include "base/error.h"

enum figure {
    ON_CPU,
    USER,
    SYSTEM,
    UNKNOWN_MODE,
    WAIT_CPU,
    BLOCKED,
    FIGURE_COUNT,
};

enum {
    IS_LISTED = LEDGER_NUMBERS
};

static const struct weft_column figures[FIGURE_COUNT] = {
    [ON_CPU] = {"cpu_ns", WEFT_UNIT_DURATION, 0},
    [USER] = {"user_ns", WEFT_UNIT_DURATION, 0},
    [SYSTEM] = {"system_ns", WEFT_UNIT_DURATION, 0},
    [UNKNOWN_MODE] = {"unknown_mode_ns", WEFT_UNIT_DURATION, 0},
    [WAIT_CPU] = {"wait_cpu_ns", WEFT_UNIT_DURATION, 0},
    [BLOCKED] = {"blocked_ns", WEFT_UNIT_DURATION, 0},
};

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL},
    {"cpu", WEFT_KEY_CPU, NULL},
    {"process", WEFT_KEY_PROCESS, NULL},
    {"thread", WEFT_KEY_PID, "pid"},
    {"thread", WEFT_KEY_THREAD, NULL},
    {"command", WEFT_KEY_COMMAND, NULL},
    {NULL, KEY_KINDS, NULL},
};

struct top {
    struct weft_grouping grouping;
    struct ledger ledger;
};

static enum figure figure_of(enum weft_mode mode)
{
    if (mode == WEFT_MODE_UNKNOWN) {
        return UNKNOWN_MODE;
    }
    return mode == WEFT_MODE_USER ? USER : SYSTEM;
}

static bool convert(void *context, const struct group *group, struct weft_cell *cells)
{
    const struct top *top = context;
    const struct weft_activity *activity = &group->subject.activity;
    if (!activity->thread || activity->thread->is_idle ||
        !(group->numbers[IS_LISTED] || weft_ledger_keeps(&top->ledger, group))) {
        return false;
    }
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        cells[figure] = weft_cell_signed(0);
    }
    cells[ON_CPU] = weft_cell_signed(group->numbers[LEDGER_ON_CPU]);
    cells[figure_of(weft_submode_settled(activity->submode)->mode)] = cells[ON_CPU];
    cells[WAIT_CPU] = weft_cell_signed(group->numbers[LEDGER_WAIT_CPU]);
    cells[BLOCKED] = weft_cell_signed(group->numbers[LEDGER_BLOCKED]);
    return true;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_grouping_shape shape = {
        .keys = keys,
        .default_keys = "thread",
        .figures = figures,
        .figure_count = FIGURE_COUNT,
        .share = "share_ppm",
        .needs_host = true,
        .order = "cpu_ns",
        .convert = convert,
    };
    struct top *top = context;
    TRY(weft_grouping_prepare(&top->grouping, run, &shape, error));
    weft_ledger_prepare(&top->ledger, &top->grouping, TOPIC_WAITS | TOPIC_MODES,
                        1 << WEFT_KEY_THREAD | 1 << WEFT_KEY_MODE);
    return WEFT_OK;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    struct top *top = context;
    const struct recording *recording = weft_state_recording(run->state);
    top->grouping.unknown_figures =
        (weft_shows_modes(recording) ? 0 : 1 << USER | 1 << SYSTEM | 1 << UNKNOWN_MODE) |
        (weft_shows_waits(recording) ? 0 : 1 << WAIT_CPU | 1 << BLOCKED);
    return weft_ledger_start(&top->ledger, error);
}

/* A thread that the scheduler names has a row, even if none of its time is known. */
static void list_scheduled_threads(struct top *top, const struct weft_run *run)
{
    if (run->filter || weft_keys_have(&top->grouping.keys, WEFT_KEY_CPU)) {
        return;
    }
    for (size_t i = 0; i < weft_state_thread_count(run->state); i++) {
        const struct weft_thread *thread = weft_state_thread_at(run->state, i);
        const int64_t time_ns = thread->first_scheduled_ns;
        /* In a cut, that may have been before the first event. */
        if (time_ns >= weft_state_recording(run->state)->span.begin_ns &&
            weft_run_covers(run, time_ns) && !thread->stands_for_idle) {
            const struct weft_subject subject = {.activity = {-1, thread, thread->submode}};
            weft_grouping_numbers(&top->grouping, &subject, time_ns)[IS_LISTED] = true;
        }
    }
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct top *top = context;
    if (weft_state_recording(run->state)->has_switches) {
        list_scheduled_threads(top, run);
    }
    TRY(weft_run_advise(run, WEFT_NEED_SWITCHES | WEFT_NEED_WAITS | WEFT_NEED_MODES, error));
    TRY(weft_ledger_finish(&top->ledger, error));
    return weft_grouping_finish(context, run, error);
}

static void release(void *context)
{
    struct top *top = context;
    weft_ledger_release(&top->ledger);
    weft_grouping_release(context);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS", "any of host, cpu, process, thread, command (default: thread)"},
    EVERY_OPTION,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_top_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "top",
    .summary = "time for each thread: running, waiting for a CPU, and blocked",
    .description =
        "CPU time runs from a switch in to a switch out, and its share is of one CPU. It "
        "is the sum of user time, system time (system calls, interrupts and kernel "
        "threads) and time whose mode the trace does not show. Idle threads are left "
        "out, and so is time in which events were lost.",
    .examples = "weft top TRACE\n"
                "weft top --by process --begin +2s --end +3s TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct top),
    .prepare = prepare,
    .start = start,
    .finish = finish,
    .present = weft_grouping_present,
    .release = release,
};
