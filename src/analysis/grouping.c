/* Filling a grouping, and moving it into the result.
 *
 * The tally's columns are: the period, or the occurrence for --worst; the keys; the figures; and
 * last the durations, or for --worst how often the very same occurrence was seen.
 */
#include "analysis/grouping.h"

#include "base/error.h"
#include "base/options.h"
#include "filter/filter.h"
#include "table/result.h"
#include "table/series.h"
#include "trace/set.h"

enum {
    WORST_LIMIT = 1000000,
    LEAST_WORST_CROWD = 64,
};

static enum weft_status choose_form(struct weft_grouping *grouping, struct weft_error **error)
{
    struct weft_run *run = grouping->run;
    TRY(weft_run_read_period(run, error));
    if (!grouping->shape.has_durations) {
        return WEFT_OK;
    }
    TRY(weft_run_count_argument(run, "worst", WORST_LIMIT, &grouping->worst_count, error));
    const bool wants_histogram = weft_run_argument(run, "histogram") != NULL;
    if (grouping->worst_count == 0) {
        grouping->form = wants_histogram ? GROUPING_HISTOGRAM : GROUPING_DURATIONS;
        return WEFT_OK;
    }
    grouping->form = GROUPING_WORST;
    grouping->worst_crowd = 2 * grouping->worst_count + LEAST_WORST_CROWD;
    return wants_histogram || run->period_ns > 0
               ? weft_fail(error, WEFT_ERROR_USAGE, "--worst cannot be combined with --%s",
                           wants_histogram ? "histogram" : "every")
               : WEFT_OK;
}

static enum weft_status choose_keys(struct weft_grouping *grouping, struct weft_error **error)
{
    static const struct weft_key host = {"host", WEFT_KEY_HOST, NULL};
    static const unsigned of_a_host = 1 << WEFT_KEY_CPU | 1 << WEFT_KEY_PROCESS |
                                      1 << WEFT_KEY_THREAD | 1 << WEFT_KEY_SUBMODE_NUMBER;
    const struct weft_grouping_shape *shape = &grouping->shape;
    const char *list = weft_run_argument(grouping->run, "by");
    if (list) {
        TRY(weft_keys_choose(&grouping->keys, shape->keys, list, error));
    }
    const bool is_host_named = weft_keys_have(&grouping->keys, WEFT_KEY_HOST);
    if (grouping->form == GROUPING_WORST) {
        TRY(weft_keys_choose(&grouping->keys, shape->keys, shape->worst_keys, error));
    } else if (!list && grouping->form != GROUPING_HISTOGRAM) {
        TRY(weft_keys_choose(&grouping->keys, shape->keys, shape->default_keys, error));
    }
    if (shape->needs_host || (!shape->may_mix_hosts && (grouping->keys.kinds & of_a_host) != 0)) {
        weft_keys_prepend(&grouping->keys, &host);
    }
    grouping->is_host_implied = !is_host_named && weft_keys_have(&grouping->keys, WEFT_KEY_HOST);
    if (shape->last_key) {
        weft_keys_append(&grouping->keys, shape->last_key);
    }
    return WEFT_OK;
}

static void add_column(struct weft_grouping *grouping, const char *name, uint32_t unit,
                       uint32_t aggregate)
{
    grouping->columns[grouping->column_count++] = (struct weft_tally_column){name, unit, aggregate};
}

static size_t figure_count(const struct weft_grouping *grouping)
{
    const bool is_left_out =
        grouping->form == GROUPING_WORST && !grouping->shape.has_figures_in_worst;
    return is_left_out ? 0 : grouping->shape.figure_count;
}

static void lay_out_columns(struct weft_grouping *grouping)
{
    if (grouping->form == GROUPING_WORST) {
        add_column(grouping, "duration_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_KEY);
        add_column(grouping, ".earliness", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY);
    }
    if (grouping->form == GROUPING_WORST || grouping->run->period_ns > 0) {
        add_column(grouping, "begin_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_KEY);
        add_column(grouping, "end_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_KEY);
    }
    grouping->column_count +=
        weft_keys_columns(&grouping->keys, &grouping->columns[grouping->column_count]);
    grouping->first_figure = grouping->column_count;
    for (size_t i = 0; i < figure_count(grouping); i++) {
        add_column(grouping, grouping->shape.figures[i].name, grouping->shape.figures[i].unit,
                   grouping->form == GROUPING_WORST ? WEFT_AGGREGATE_KEY : WEFT_AGGREGATE_SUM);
    }
    if (grouping->form == GROUPING_WORST) {
        add_column(grouping, ".repeats", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM);
    } else if (grouping->form != GROUPING_SUMS) {
        add_column(grouping, ".durations", WEFT_UNIT_DURATION, WEFT_AGGREGATE_HISTOGRAM);
    }
}

static enum weft_status prepare_limit(struct weft_grouping *grouping, struct weft_error **error)
{
    static const struct weft_tally_column column = {"rows", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM};
    struct weft_run *run = grouping->run;
    /* A row that several hosts add to may be small on each. */
    if (run->traces &&
        (run->traces->hosts.count == 1 || weft_keys_have(&grouping->keys, WEFT_KEY_HOST))) {
        grouping->row_limit = run->row_limit;
    }
    return weft_run_open_tally(run, "left_out", &column, 1, 0, &grouping->left_out, error);
}

bool weft_grouping_takes_sums(const struct weft_grouping *grouping)
{
    const unsigned finer = KINDS_OF_CGROUP | 1 << WEFT_KEY_SUBMODE | 1 << WEFT_KEY_SUBMODE_NUMBER;
    return grouping->run->period_ns == 0 && !grouping->run->filter &&
           !((grouping->keys.kinds | grouping->shape.told_apart) & finer);
}

enum weft_status weft_grouping_prepare(struct weft_grouping *grouping, struct weft_run *run,
                                       const struct weft_grouping_shape *shape,
                                       struct weft_error **error)
{
    static const struct weft_tally_column span_columns[] = {
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"begin_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_LEAST},
        {"end_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_GREATEST},
        {"length_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
    };
    grouping->run = run;
    grouping->shape = *shape;
    TRY(choose_form(grouping, error));
    TRY(choose_keys(grouping, error));
    lay_out_columns(grouping);
    TRY(weft_run_open_tally(run, "rows", grouping->columns, grouping->column_count,
                            grouping->worst_count, &grouping->tally, error));
    if (run->period_ns > 0) {
        grouping->groups.series = weft_result_series(run->result, grouping->tally);
    }
    if (run->row_limit > 0) {
        TRY(prepare_limit(grouping, error));
    }
    if (shape->share) {
        TRY(weft_run_open_tally(run, "spans", span_columns, COUNT_OF(span_columns), 0,
                                &grouping->spans, error));
    }
    /* The filter judges time and omissions only at the end, when names and modes are final. */
    const unsigned judged =
        (run->filter ? 1 << WEFT_KEY_CPU | 1 << WEFT_KEY_THREAD | 1 << WEFT_KEY_MODE : 0) |
        (weft_filter_tests_cgroups(run->filter) ? KINDS_OF_CGROUP : 0);
    run->needs_cgroups = (grouping->keys.kinds & KINDS_OF_CGROUP) != 0;
    const unsigned kinds =
        grouping->keys.kinds | shape->told_apart | (shape->has_times ? judged : 0);
    run->kinds &= weft_grouping_takes_sums(grouping) ? ~0U : ~(unsigned)WEFT_FACTS_SUMMED;
    return weft_groups_start(&grouping->groups, run, kinds) &&
                   weft_groups_start(&grouping->omissions, run, judged | 1 << WEFT_KEY_TEXT)
               ? WEFT_OK
               : weft_fail_memory(error);
}

enum weft_status weft_grouping_create(struct weft_run *run, const struct weft_grouping_shape *shape,
                                      struct weft_grouping **grouping, struct weft_error **error)
{
    struct weft_grouping_shape known;
    TRY(weft_options_copy(&known, sizeof known, shape, error));
    if (!known.keys || known.figure_count > WEFT_GROUP_NUMBERS ||
        ((known.sum || known.share) && known.figure_count == 0)) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "%s: a grouping needs keys, and at most %d figures", run->analysis.name,
                         WEFT_GROUP_NUMBERS);
    }
    run->uses_state |= known.share || known.has_times;
    struct weft_grouping *made = calloc(1, sizeof *made);
    const enum weft_status status =
        made ? weft_grouping_prepare(made, run, &known, error) : weft_fail_memory(error);
    if (status != WEFT_OK) {
        weft_grouping_destroy(made);
        made = NULL;
    }
    *grouping = made;
    return status;
}

void weft_grouping_destroy(struct weft_grouping *grouping)
{
    if (grouping) {
        weft_grouping_release(grouping);
        free(grouping);
    }
}

void weft_grouping_set_unknown(struct weft_grouping *grouping, uint32_t figures)
{
    grouping->unknown_figures = figures;
}

int64_t *weft_grouping_add(struct weft_grouping *grouping, const struct weft_subject *subject,
                           int64_t time_ns)
{
    return weft_grouping_numbers(grouping, subject, time_ns);
}

void weft_grouping_omit(struct weft_grouping *grouping, const struct weft_activity *activity,
                        const char *why)
{
    const struct weft_subject subject = {*activity, .text = why};
    weft_groups_find(&grouping->omissions, &subject, INT64_MIN)->numbers[0]++;
}

static enum weft_status count_omissions(struct weft_grouping *grouping, struct weft_error **error)
{
    for (size_t i = 0; i < grouping->omissions.all.count; i++) {
        const struct group *group = grouping->omissions.all.items[i];
        if (weft_run_filter_keeps_time(grouping->run, &group->subject.activity, group->cgroup)) {
            TRY(weft_run_count_oddity(grouping->run, group->subject.text,
                                      (uint64_t)group->numbers[0], error));
        }
    }
    return WEFT_OK;
}

static int64_t duration_of(const struct occurrence *occurrence)
{
    return occurrence->span.end_ns - occurrence->span.begin_ns;
}

static int compare_occurrences(const void *left, const void *right)
{
    const struct occurrence *a = left;
    const struct occurrence *b = right;
    return duration_of(a) != duration_of(b) ? COMPARE(duration_of(b), duration_of(a))
                                            : COMPARE(a->span.begin_ns, b->span.begin_ns);
}

/* Ties stay: their keys decide between them, and those are final only at the end. */
static void drop_lesser_occurrences(struct weft_grouping *grouping)
{
    VECTOR_SORT(&grouping->worst, compare_occurrences);
    const struct occurrence *last = &grouping->worst.items[grouping->worst_count - 1];
    size_t kept = grouping->worst_count;
    while (kept < grouping->worst.count &&
           compare_occurrences(last, &grouping->worst.items[kept]) == 0) {
        kept++;
    }
    grouping->worst.count = kept;
    grouping->worst_crowd = 2 * kept + LEAST_WORST_CROWD;
    grouping->worst_least_ns = duration_of(last);
}

static int64_t *add_occurrence(struct weft_grouping *grouping, const struct weft_subject *subject,
                               struct weft_window span)
{
    if (grouping->worst.count >= grouping->worst_crowd) {
        drop_lesser_occurrences(grouping);
    }
    if (span.end_ns - span.begin_ns >= grouping->worst_least_ns) {
        const struct group group = {
            .subject = *subject,
            .cgroup = weft_groups_cgroup(&grouping->groups, subject, span.end_ns)};
        if (VECTOR_PUSH(&grouping->worst, (struct occurrence){group, span})) {
            return grouping->worst.items[grouping->worst.count - 1].group.numbers;
        }
        grouping->groups.out_of_memory = true;
    }
    return memset(grouping->groups.spare.numbers, 0, sizeof grouping->groups.spare.numbers);
}

bool weft_grouping_takes(const struct weft_grouping *grouping, int64_t duration_ns)
{
    return grouping->form != GROUPING_WORST || duration_ns >= grouping->worst_least_ns;
}

int64_t *weft_grouping_add_duration(struct weft_grouping *grouping,
                                    const struct weft_subject *subject, int64_t begin_ns,
                                    int64_t end_ns)
{
    if (grouping->form == GROUPING_WORST) {
        return add_occurrence(grouping, subject, (struct weft_window){begin_ns, end_ns});
    }
    struct group *group = weft_groups_find(&grouping->groups, subject, end_ns);
    if (grouping->form == GROUPING_SUMS) {
        return group->numbers;
    }
    if (UNLIKELY(!group->durations)) {
        group->durations = weft_histogram_create();
    }
    grouping->groups.out_of_memory |=
        !group->durations ||
        !weft_histogram_add(group->durations, (uint64_t)end_ns - (uint64_t)begin_ns);
    return group->numbers;
}

/* `cells` starts with the `count` that come before the keys. */
static enum weft_status store_group(struct weft_grouping *grouping, const struct group *group,
                                    struct weft_cell *cells, size_t count,
                                    struct weft_error **error)
{
    struct weft_cell figures[FIGURE_LIMIT] = {0};
    for (size_t i = 0; !grouping->shape.convert && i < figure_count(grouping); i++) {
        figures[i] = weft_cell_signed(group->numbers[i]);
    }
    if (grouping->shape.convert && !grouping->shape.convert(grouping->run->context, &group->subject,
                                                            group->numbers, figures)) {
        return WEFT_OK;
    }
    count += weft_keys_cells(&grouping->keys, grouping->run->host, &group->subject, group->cgroup,
                             &cells[count]);
    for (size_t i = 0; i < figure_count(grouping); i++) {
        cells[count++] = grouping->unknown_figures >> i & 1 ? (struct weft_cell){0} : figures[i];
    }
    const struct weft_histogram *histograms[GROUPING_COLUMN_LIMIT] = {0};
    histograms[count] = group->durations;
    cells[count] = grouping->form == GROUPING_WORST ? weft_cell_signed(1) : (struct weft_cell){0};
    if (!grouping->groups.series) {
        return weft_tally_add(grouping->tally, cells, histograms, error);
    }
    cells[grouping->column_count] = weft_cell_signed(group->repeat_count);
    weft_row_pack(&grouping->groups.batch, (struct stored_row){cells, group->durations},
                  grouping->column_count + 1);
    return WEFT_OK;
}

enum weft_status weft_grouping_store_group(struct weft_grouping *grouping,
                                           const struct group *group, struct weft_error **error)
{
    struct weft_cell cells[GROUPING_COLUMN_LIMIT];
    return store_group(grouping, group, cells, 0, error);
}

enum weft_status weft_grouping_leave_out(struct weft_grouping *grouping, size_t row_count,
                                         struct weft_error **error)
{
    const struct weft_cell cell = weft_cell_unsigned(row_count);
    return row_count > 0 ? weft_tally_add(grouping->left_out, &cell, NULL, error) : WEFT_OK;
}

static enum weft_status store_occurrences(struct weft_grouping *grouping, struct weft_error **error)
{
    for (size_t i = 0; i < grouping->worst.count; i++) {
        const struct occurrence *occurrence = &grouping->worst.items[i];
        struct weft_cell cells[GROUPING_COLUMN_LIMIT] = {
            weft_cell_signed(duration_of(occurrence)),
            weft_cell_signed(-1 - occurrence->span.begin_ns),
            weft_cell_signed(occurrence->span.begin_ns),
            weft_cell_signed(occurrence->span.end_ns),
        };
        TRY(store_group(grouping, &occurrence->group, cells, 4, error));
    }
    return WEFT_OK;
}

static enum weft_status store_span(struct weft_grouping *grouping, struct weft_error **error)
{
    const struct weft_run *run = grouping->run;
    const struct weft_window span = weft_run_clip(run, weft_state_recording(run->state)->span);
    const struct weft_cell cells[] = {
        weft_cell_text(weft_host_name(run->host)),
        weft_cell_signed(span.begin_ns),
        weft_cell_signed(span.end_ns),
        weft_cell_signed(span.end_ns > span.begin_ns ? span.end_ns - span.begin_ns : 0),
    };
    return span.end_ns > span.begin_ns ? weft_tally_add(grouping->spans, cells, NULL, error)
                                       : WEFT_OK;
}

/* Those that are at hand. */
static enum weft_status store_groups(struct weft_grouping *grouping, struct weft_error **error)
{
    const struct weft_run *run = grouping->run;
    struct series *series = grouping->groups.series;
    if (series) {
        weft_groups_sort(&grouping->groups);
    }
    for (size_t i = 0; i < grouping->groups.all.count; i++) {
        struct group *group = grouping->groups.all.items[i];
        if (grouping->shape.has_times && !weft_grouping_filter_times(grouping, group)) {
            continue;
        }
        const struct weft_window period = weft_run_period(run, group->period_begin_ns);
        struct weft_cell cells[GROUPING_COLUMN_LIMIT + 1] = {weft_cell_time(period.begin_ns),
                                                             weft_cell_time(period.end_ns)};
        TRY(store_group(grouping, group, cells, run->period_ns > 0 ? 2 : 0, error));
    }
    return series ? weft_row_store_add(&series->store, &grouping->groups.batch, &series->batches,
                                       error)
                  : WEFT_OK;
}

static enum weft_status advise_on_cgroups(struct weft_grouping *grouping, struct weft_error **error)
{
    struct weft_run *run = grouping->run;
    const bool needs_paths = weft_keys_have(&grouping->keys, WEFT_KEY_CGROUP);
    if (!run->state || !(run->needs_cgroups || weft_filter_tests_cgroups(run->filter))) {
        return WEFT_OK;
    }
    const struct recording *recording = weft_state_recording(run->state);
    return (needs_paths ? recording->has_cgroup_paths : recording->has_cgroups)
               ? WEFT_OK
               : weft_run_warn(run, error,
                               "%s: cgroups are unknown; record with `weft record` or `perf record "
                               "--all-cgroups`",
                               weft_host_name(run->host));
}

enum weft_status weft_grouping_store(struct weft_grouping *grouping, struct weft_error **error)
{
    TRY(advise_on_cgroups(grouping, error));
    TRY(count_omissions(grouping, error));
    TRY(grouping->shape.has_times ? weft_grouping_close_times(grouping, error) : WEFT_OK);
    if (grouping->groups.out_of_memory || grouping->omissions.out_of_memory) {
        return weft_fail_memory(error);
    }
    if (grouping->form == GROUPING_WORST) {
        return store_occurrences(grouping, error);
    }
    enum weft_status status = WEFT_OK;
    while (status == WEFT_OK) {
        TRY(store_groups(grouping, error));
        status = weft_groups_take_back(&grouping->groups, error);
    }
    TRY(status == WEFT_END ? WEFT_OK : status);
    return grouping->spans ? store_span(grouping, error) : WEFT_OK;
}

void weft_grouping_release(void *context)
{
    struct weft_grouping *grouping = context;
    weft_groups_release(&grouping->groups);
    weft_groups_release(&grouping->omissions);
    VECTOR_RELEASE(&grouping->times);
    VECTOR_RELEASE(&grouping->worst);
}
