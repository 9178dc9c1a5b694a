/* Time for each thread. It uses the public headers alone, so it can also be built as a plugin. */
#include <weft/grouping.h>

enum figure {
    ON_CPU,
    USER,
    SYSTEM,
    UNKNOWN_MODE,
    WAIT_CPU,
    BLOCKED,
    UNINTERRUPTIBLE,
    FIGURE_COUNT,
};

static const struct weft_column figures[FIGURE_COUNT] = {
    [ON_CPU] = {"cpu_ns", WEFT_UNIT_DURATION, 0},
    [USER] = {"user_ns", WEFT_UNIT_DURATION, 0},
    [SYSTEM] = {"system_ns", WEFT_UNIT_DURATION, 0},
    [UNKNOWN_MODE] = {"unknown_mode_ns", WEFT_UNIT_DURATION, 0},
    [WAIT_CPU] = {"wait_cpu_ns", WEFT_UNIT_DURATION, 0},
    [BLOCKED] = {"blocked_ns", WEFT_UNIT_DURATION, 0},
    [UNINTERRUPTIBLE] = {"uninterruptible_ns", WEFT_UNIT_DURATION, 0},
};

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL},
    {"cpu", WEFT_KEY_CPU, NULL},
    {"process", WEFT_KEY_PROCESS, NULL},
    {"thread", WEFT_KEY_PID, "pid"},
    {"thread", WEFT_KEY_THREAD, NULL},
    {"command", WEFT_KEY_COMMAND, NULL},
    {"cgroup", WEFT_KEY_CGROUP, NULL},
    {"container", WEFT_KEY_CONTAINER, NULL},
    {0},
};

struct top {
    struct weft_grouping *grouping;
};

static enum figure figure_of(enum weft_mode mode)
{
    if (mode == WEFT_MODE_UNKNOWN) {
        return UNKNOWN_MODE;
    }
    return mode == WEFT_MODE_USER ? USER : SYSTEM;
}

static bool convert(void *context, const struct weft_subject *subject, const int64_t *numbers,
                    struct weft_cell *cells)
{
    (void)context;
    const struct weft_activity *activity = &subject->activity;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        cells[figure] = weft_cell_signed(0);
    }
    cells[ON_CPU] = weft_cell_signed(numbers[WEFT_GROUP_ON_CPU]);
    cells[figure_of(weft_submode_mode(activity->submode))] = cells[ON_CPU];
    cells[WAIT_CPU] = weft_cell_signed(numbers[WEFT_GROUP_WAIT_CPU]);
    cells[BLOCKED] = weft_cell_signed(numbers[WEFT_GROUP_BLOCKED]);
    cells[UNINTERRUPTIBLE] = weft_cell_signed(numbers[WEFT_GROUP_UNINTERRUPTIBLE]);
    return activity->thread && !weft_thread_is_idle(activity->thread);
}

static enum weft_status take_facts(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    (void)error;
    weft_grouping_add_times(((struct top *)context)->grouping, facts, count);
    return WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_grouping_shape shape = {
        .size = sizeof shape,
        .keys = keys,
        .default_keys = "thread",
        .figures = figures,
        .figure_count = FIGURE_COUNT,
        .told_apart = 1 << WEFT_KEY_THREAD | 1 << WEFT_KEY_MODE,
        .has_times = true,
        .needs_host = true,
        .share = "share_ppm",
        .order = "cpu_ns",
        .convert = convert,
    };
    weft_run_use_facts(run,
                       WEFT_FACT_MODE | WEFT_FACT_WAIT | WEFT_FACT_THREAD | WEFT_FACT_SAMPLE |
                           WEFT_FACTS_ADD_UP | WEFT_FACTS_SUMMED,
                       take_facts);
    return weft_grouping_create(run, &shape, &((struct top *)context)->grouping, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct top *top = context;
    weft_grouping_set_unknown(
        top->grouping,
        (weft_run_shows(run, WEFT_NEED_MODES) || weft_run_shows(run, WEFT_NEED_SAMPLES)
             ? 0
             : 1 << USER | 1 << SYSTEM | 1 << UNKNOWN_MODE) |
            (weft_run_shows(run, WEFT_NEED_WAITS)
                 ? 0
                 : 1 << WAIT_CPU | 1 << BLOCKED | 1 << UNINTERRUPTIBLE));
    const enum weft_status status =
        weft_run_advise(run, WEFT_NEED_SWITCHES | WEFT_NEED_WAITS | WEFT_NEED_MODES, error);
    return status == WEFT_OK ? weft_grouping_store(top->grouping, error) : status;
}

static enum weft_status present(void *context, struct weft_run *run, struct weft_table **table,
                                struct weft_error **error)
{
    (void)run;
    return weft_grouping_tabulate(((struct top *)context)->grouping, table, error);
}

static void release(void *context)
{
    weft_grouping_destroy(((struct top *)context)->grouping);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS",
     "any of host, cpu, process, thread, command, cgroup, container (default: thread)"},
    {"every", "DURATION", "make a time series, with periods such as 100ms"},
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_top_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "top",
    .summary = "time for each thread: running, waiting for a CPU, and blocked",
    .description =
        "CPU time runs from a switch in to a switch out, and its share is of one CPU. It "
        "is the sum of user time, system time (system calls, interrupts and kernel "
        "threads) and time whose mode the trace does not show. Uninterruptible time is the part of "
        "blocked time in state D, mostly waits for disks and kernel locks. Idle threads are left "
        "out, and so is time in which events were lost. A recording of samples alone gives "
        "estimates.",
    .examples = "weft top TRACE\n"
                "weft top --by process --begin +2s --end +3s TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct top),
    .prepare = prepare,
    .finish = finish,
    .present = present,
    .release = release,
};
