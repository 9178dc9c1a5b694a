/* The statistics tree: events, times and fields under any keys. */
#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "analysis/kernel/census.h"
#include "analysis/kernel/event_field.h"
#include "base/error.h"
#include "base/wide.h"
#include "filter/filter.h"
#include "kernel/cut_format.h"
#include "kernel/machine.h"
#include "table/cell.h"
#include "trace/set.h"

enum figure {
    EVENTS,
    ON_CPU,
    WAIT_CPU,
    BLOCKED,
    SUM,
    FIGURE_COUNT = SUM + 2,
};

enum {
    EVENT_COUNT = WEFT_GROUP_FIRST_FREE,
    SUM_LOW,
    SUM_HIGH,
};

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL},
    {"cpu", WEFT_KEY_CPU, NULL},
    THREAD_KEYS,
    {"mode", WEFT_KEY_MODE, NULL},
    {"submode", WEFT_KEY_SUBMODE, NULL},
    {"event", WEFT_KEY_TEXT, NULL},
    {0},
};

struct stats {
    struct weft_grouping grouping;
    struct census *census; /* which then does all the counting; or NULL */
    struct weft_column figures[FIGURE_COUNT];
    const char *summed;  /* EVENT.FIELD, or NULL */
    const char *counted; /* the same, for a histogram */
    bool has_buckets;
    bool has_times;
    bool has_huge_sum;
};

/* The data of one class's hook. */
struct counter {
    struct stats *stats;
    struct weft_state *state; /* or NULL */
    const char *name;
    const struct weft_field *summed;
    const struct weft_field *counted;
};

static ALWAYS_INLINE struct weft_subject subject_of(const struct counter *counter,
                                                    const struct weft_event *event)
{
    struct weft_subject subject = {.text = counter->name};
    if (!counter->state) {
        subject.activity.cpu = weft_cpu_of(event);
        return subject;
    }
    subject.activity = weft_state_activity_inline(counter->state, event);
    return subject;
}

static enum weft_status count_event(void *data, const struct weft_event *event,
                                    struct weft_error **error)
{
    (void)error;
    const struct counter *counter = data;
    const struct weft_subject subject = subject_of(counter, event);
    weft_grouping_numbers(&counter->stats->grouping, &subject, event->time_ns)[EVENT_COUNT]++;
    return WEFT_OK;
}

static bool is_signed(const struct weft_field *field)
{
    return weft_type_kind(weft_field_type(field)) == WEFT_KIND_SIGNED;
}

/* The end of a value's power of two that is nearer to zero. */
static int64_t bucket_of(int64_t value, bool is_negative)
{
    const uint64_t size = is_negative ? 0 - (uint64_t)value : (uint64_t)value;
    const uint64_t power = size > 0 ? UINT64_C(1) << (63 - __builtin_clzll(size)) : 0;
    return (int64_t)(is_negative ? 0 - power : power);
}

static enum weft_status count_fields(void *data, const struct weft_event *event,
                                     struct weft_error **error)
{
    (void)error;
    const struct counter *counter = data;
    struct weft_subject subject = subject_of(counter, event);
    if (counter->counted) {
        if (!weft_event_read_signed(event, counter->counted, &subject.number)) {
            return WEFT_OK;
        }
        subject.detail = is_signed(counter->counted) ? NULL : "unsigned";
        if (counter->stats->has_buckets) {
            subject.number = bucket_of(subject.number, !subject.detail && subject.number < 0);
        }
    }
    int64_t *numbers = weft_grouping_numbers(&counter->stats->grouping, &subject, event->time_ns);
    numbers[EVENT_COUNT]++;
    const int64_t value = weft_event_integer(event, counter->summed, 0);
    const uint64_t low = (uint64_t)numbers[SUM_LOW] + (uint64_t)value;
    numbers[SUM_LOW] = (int64_t)low;
    numbers[SUM_HIGH] += (low < (uint64_t)value) - (value < 0 && is_signed(counter->summed));
    return WEFT_OK;
}

/* It is the last, with a sum or without. */
static size_t uninterruptible_figure(const struct stats *stats)
{
    return stats->summed ? SUM + 1 : SUM;
}

static bool convert(void *context, const struct weft_subject *subject, const int64_t *numbers,
                    struct weft_cell *cells)
{
    (void)subject;
    struct stats *stats = context;
    cells[EVENTS] = weft_cell_signed(numbers[EVENT_COUNT]);
    cells[ON_CPU] = weft_cell_signed(numbers[WEFT_GROUP_ON_CPU]);
    cells[WAIT_CPU] = weft_cell_signed(numbers[WEFT_GROUP_WAIT_CPU]);
    cells[BLOCKED] = weft_cell_signed(numbers[WEFT_GROUP_BLOCKED]);
    cells[SUM] = weft_cell_narrow(
        (struct wide){.low = (uint64_t)numbers[SUM_LOW], .high = (uint64_t)numbers[SUM_HIGH]});
    stats->has_huge_sum |= cells[SUM].kind == WEFT_CELL_NULL;
    cells[uninterruptible_figure(stats)] = weft_cell_signed(numbers[WEFT_GROUP_UNINTERRUPTIBLE]);
    return true;
}

static enum weft_status read_arguments(struct stats *stats, struct weft_run *run,
                                       struct weft_error **error)
{
    stats->summed = weft_run_argument(run, "sum");
    stats->counted = weft_run_argument(run, "histogram");
    stats->has_buckets = weft_run_argument(run, "buckets") != NULL;
    if (stats->has_buckets && !stats->counted) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--buckets needs --histogram EVENT.FIELD");
    }
    const bool is_first_check = run->traces && !run->pass;
    if (is_first_check && stats->summed) {
        TRY(weft_event_field_check("sum", stats->summed, run->traces, error));
    }
    if (is_first_check && stats->counted) {
        TRY(weft_event_field_check("histogram", stats->counted, run->traces, error));
    }
    return WEFT_OK;
}

static void name_figures(struct stats *stats)
{
    const uint32_t time_flags = stats->has_times ? 0 : WEFT_COLUMN_FOR_SCRIPTS;
    struct weft_column *figures = stats->figures;
    figures[EVENTS] =
        (struct weft_column){"events", WEFT_UNIT_COUNT, stats->counted ? WEFT_COLUMN_BAR : 0};
    figures[ON_CPU] = (struct weft_column){"time_ns", WEFT_UNIT_DURATION, time_flags};
    figures[WAIT_CPU] = (struct weft_column){"wait_cpu_ns", WEFT_UNIT_DURATION, time_flags};
    figures[BLOCKED] = (struct weft_column){"blocked_ns", WEFT_UNIT_DURATION, time_flags};
    figures[SUM] = (struct weft_column){"sum", WEFT_UNIT_COUNT, 0};
    figures[uninterruptible_figure(stats)] =
        (struct weft_column){"uninterruptible_ns", WEFT_UNIT_DURATION, time_flags};
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_key value = {"value", WEFT_KEY_INTEGER, NULL};
    struct stats *stats = context;
    TRY(read_arguments(stats, run, error));
    struct keys asked = {0};
    const char *list = weft_run_argument(run, "by");
    TRY(weft_keys_choose(&asked, keys, list ? list : "", error));
    stats->has_times = !stats->counted && !weft_keys_have(&asked, WEFT_KEY_TEXT);
    name_figures(stats);
    const char *order = stats->summed ? "sum,time_ns,events" : "time_ns,events";
    const struct weft_grouping_shape shape = {
        .keys = keys,
        .default_keys = stats->summed || stats->counted ? "" : "host,mode",
        .last_key = stats->counted ? &value : NULL,
        .figures = stats->figures,
        .figure_count = uninterruptible_figure(stats) + 1,
        .has_times = stats->has_times,
        .may_mix_hosts = true,
        .order = stats->counted ? NULL : order,
        .convert = convert,
    };
    TRY(weft_grouping_prepare(&stats->grouping, run, &shape, error));
    TRY(stats->counted ? weft_grouping_name_field_key(&stats->grouping, value.name, error)
                       : WEFT_OK);
    const unsigned kinds = stats->grouping.keys.kinds;
    const bool has_modes = kinds & KINDS_OF_SUBMODE;
    if (stats->has_times) {
        const bool needs_modes = has_modes || weft_filter_tests_modes(run->filter);
        weft_run_use_facts(run,
                           (needs_modes ? WEFT_FACT_MODE : WEFT_FACT_RUN) | WEFT_FACT_WAIT |
                               WEFT_FACTS_ADD_UP,
                           weft_grouping_take_times);
        run->kinds |= weft_grouping_takes_sums(&stats->grouping) ? WEFT_FACTS_SUMMED : 0;
    } else if (has_modes || kinds & KINDS_OF_THREAD || (run->traces && run->traces->event_map)) {
        run->uses_state = run->needs_hindsight = true;
    }
    return WEFT_OK;
}

/* What a cut says of the state is nothing that the system did. */
static bool has_cut_classes(const struct weft_run *run)
{
    const struct class_range range = weft_host_classes(run->traces, run->host);
    bool has_any = false;
    for (size_t i = 0; i < range.count; i++) {
        has_any |= weft_cut_hides_class(&run->traces->classes[range.first + i]);
    }
    return has_any;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    struct stats *stats = context;
    const bool has_cpus = stats->has_times && weft_state_cpu_count(run->state) > 0;
    const bool has_waits = has_cpus && weft_run_shows(run, WEFT_NEED_WAITS);
    stats->grouping.unknown_figures =
        (has_cpus ? 0 : 1 << ON_CPU) |
        (has_waits ? 0 : 1 << WAIT_CPU | 1 << BLOCKED | 1 << uninterruptible_figure(stats));
    /* Rows with times are not ranked by their events, so none can be left out early. */
    stats->grouping.row_limit = stats->has_times ? 0 : stats->grouping.row_limit;
    if (!stats->summed && !stats->counted && run->period_ns == 0 && !run->needs_cgroups &&
        !has_cut_classes(run)) {
        return weft_census_start(&stats->grouping, &stats->census, error);
    }
    return WEFT_OK;
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    struct stats *stats = context;
    if (stats->census || weft_cut_hides_class(event_class)) {
        return WEFT_OK;
    }
    struct counter *counter = weft_run_allocate(run, sizeof *counter);
    if (!counter) {
        return weft_fail_memory(error);
    }
    *counter = (struct counter){.stats = stats, .state = run->state, .name = event_class->name};
    if (stats->summed) {
        TRY(weft_event_field_find(stats->summed, event_class, &counter->summed, error));
    }
    if (stats->counted) {
        TRY(weft_event_field_find(stats->counted, event_class, &counter->counted, error));
        if (!counter->counted) {
            return WEFT_OK;
        }
        TRY(weft_grouping_note_field(&stats->grouping, counter->counted, error));
    }
    return weft_run_hook_class(run, event_class, WEFT_BEFORE_STATE,
                               counter->summed || counter->counted ? count_fields : count_event,
                               counter, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct stats *stats = context;
    const bool has_modes = stats->grouping.keys.kinds & KINDS_OF_SUBMODE;
    if (run->state && (weft_state_cpu_count(run->state) > 0 || (has_modes && stats->has_times))) {
        TRY(weft_run_advise(
            run,
            (stats->has_times ? WEFT_NEED_SWITCHES | WEFT_NEED_WAITS : WEFT_NEED_THREADS) |
                (has_modes ? WEFT_NEED_MODES : 0),
            error));
    }
    if (stats->census) {
        TRY(weft_census_finish(stats->census, EVENT_COUNT, error));
    }
    TRY(weft_grouping_store(context, error));
    return stats->has_huge_sum ? weft_fail(error, WEFT_ERROR_LIMIT,
                                           "a sum of %s needs more than 64 bits", stats->summed)
                               : WEFT_OK;
}

static void release(void *context)
{
    struct stats *stats = context;
    weft_census_destroy(stats->census);
    weft_grouping_release(context);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS",
     "any of host, cpu, process, thread, command, cgroup, container, mode, submode, event "
     "(default: host,mode)"},
    {"sum", "EVENT.FIELD", "also add up an integer field; EVENT may have * and ?"},
    {"histogram", "EVENT.FIELD", "count the events with each value of an integer field"},
    {"buckets", NULL, "round the values of --histogram towards zero, to powers of two"},
    EVERY_OPTION,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_stats_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "stats",
    .summary = "events, time and fields by host, CPU, process, thread, mode and event",
    .description =
        "Rows are summed over the keys left out. Time is time on a CPU, idle and unknown "
        "time included, so it adds up to the CPUs times the window under any keys. "
        "Waits are charged to the mode and CPU that the thread left. The submode is the "
        "system call, trap or interrupt. With the key event, or with --histogram, there "
        "are no times.",
    .examples = "weft stats --by process,mode,submode TRACE\n"
                "weft stats --by thread --sum block_rq_issue.nr_sector TRACE\n"
                "weft stats --histogram syscall_entry_read.count --buckets TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct stats),
    .prepare = prepare,
    .start = start,
    .bind = bind,
    .finish = finish,
    .present = weft_grouping_present,
    .release = release,
};
