/* Making the table of a grouping from its tally. */
#include <string.h>

#include "analysis/grouping.h"
#include "base/error.h"
#include "base/intern.h"
#include "table/table.h"

enum {
    TABLE_COLUMN_LIMIT = GROUPING_COLUMN_LIMIT + 8,
    MILLION = 1000000,
};

struct host_span {
    struct weft_window window;
    int64_t length_ns; /* less than the window's, if pieces are missing */
};

struct presenter {
    const struct weft_grouping *grouping;
    struct weft_table *table;
    size_t host_column; /* in the tally */
    const char *only_host;
    bool has_several_hosts;
    struct intern_set spans; /* by host */
};

/* Goes through a row once for its columns, and once for each set of its cells. */
struct line {
    struct weft_column columns[TABLE_COLUMN_LIMIT];
    struct weft_cell cells[TABLE_COLUMN_LIMIT];
    size_t count;
};

static void put(struct line *line, struct weft_column column, struct weft_cell cell)
{
    line->columns[line->count] = column;
    line->cells[line->count++] = cell;
}

static void put_duration(struct line *line, const char *name, struct weft_cell cell)
{
    put(line, (struct weft_column){name, WEFT_UNIT_DURATION, 0}, cell);
}

static void put_keys(const struct presenter *presenter, const struct weft_cell *cells,
                     struct line *line)
{
    const struct weft_grouping *grouping = presenter->grouping;
    for (size_t i = 0; i < grouping->first_figure; i++) {
        const struct weft_tally_column *column = &grouping->columns[i];
        const bool says_nothing = i == presenter->host_column && grouping->is_host_implied &&
                                  !presenter->has_several_hosts;
        /* Not in the tally, whose units must be those of stored results. */
        const uint32_t unit = strcmp(column->name, "tid") == 0 ? WEFT_UNIT_THREAD : column->unit;
        if (column->name[0] != '.') {
            put(line,
                (struct weft_column){column->name, unit,
                                     says_nothing ? WEFT_COLUMN_FOR_SCRIPTS : 0},
                cells[i]);
        }
    }
}

static struct weft_cell share_of(const struct presenter *presenter, const struct weft_cell *cells)
{
    const char *host = cells[presenter->host_column].text;
    const struct interned *entry =
        host ? weft_intern_find(&presenter->spans, host, strlen(host)) : NULL;
    const struct weft_cell part = cells[presenter->grouping->first_figure];
    if (!entry || part.kind == WEFT_CELL_NULL) {
        return (struct weft_cell){0};
    }
    const struct host_span *span = entry->value;
    double whole = (double)span->length_ns;
    if (presenter->grouping->run->period_ns > 0) {
        whole = (double)((uint64_t)MINIMUM(cells[1].integer, span->window.end_ns) -
                         (uint64_t)MAXIMUM(cells[0].integer, span->window.begin_ns));
    }
    const double share = whole > 0 ? (double)part.integer / whole : -1;
    return share >= 0 && share < MILLION ? weft_cell_signed((int64_t)(share * MILLION))
                                         : (struct weft_cell){0};
}

static void put_sum(const struct weft_grouping *grouping, const struct weft_cell *cells,
                    struct line *line)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < grouping->shape.figure_count; i++) {
        sum += (uint64_t)cells[grouping->first_figure + i].integer;
    }
    put(line,
        (struct weft_column){grouping->shape.sum, grouping->shape.figures->unit,
                             WEFT_COLUMN_FOR_PEOPLE},
        weft_cell_unsigned(sum));
}

static void put_figures(const struct presenter *presenter, const struct weft_cell *cells,
                        struct line *line)
{
    const struct weft_grouping *grouping = presenter->grouping;
    for (size_t i = 0; i < grouping->shape.figure_count; i++) {
        put(line, grouping->shape.figures[i], cells[grouping->first_figure + i]);
        if (i == 0 && grouping->shape.share) {
            put(line,
                (struct weft_column){grouping->shape.share, WEFT_UNIT_SHARE,
                                     WEFT_COLUMN_FOR_PEOPLE},
                share_of(presenter, cells));
        }
    }
    if (grouping->shape.sum) {
        put_sum(grouping, cells, line);
    }
}

static void put_bucket(struct line *line, const struct weft_histogram *durations, uint32_t bits)
{
    put_duration(line, "from_ns", weft_cell_unsigned(bits > 0 ? UINT64_C(1) << (bits - 1) : 0));
    put_duration(line, "below_ns", weft_cell_unsigned(UINT64_C(1) << bits));
    put(line, (struct weft_column){"count", WEFT_UNIT_COUNT, WEFT_COLUMN_BAR},
        weft_cell_unsigned(weft_histogram_count_of_width(durations, bits)));
}

/* `bits` chooses the bucket of a histogram. */
static void make_line(const struct presenter *presenter, const struct weft_tally_row *row,
                      uint32_t bits, struct line *line)
{
    const struct weft_grouping *grouping = presenter->grouping;
    const struct weft_histogram *durations = row->histograms[grouping->column_count - 1];
    line->count = 0;
    put_keys(presenter, row->cells, line);
    if (grouping->form == GROUPING_HISTOGRAM) {
        put_bucket(line, durations, bits);
    } else if (grouping->form == GROUPING_DURATIONS) {
        const struct weft_cell total =
            durations ? weft_histogram_total(durations) : weft_cell_signed(0);
        put(line, (struct weft_column){"count", WEFT_UNIT_COUNT, 0},
            weft_cell_unsigned(weft_histogram_count(durations)));
        put_figures(presenter, row->cells, line);
        put_duration(line, "total_ns", total);
        put_duration(line, "min_ns", weft_histogram_least(durations));
        put_duration(line, "mean_ns", weft_histogram_mean(durations));
        put_duration(line, "p50_ns", weft_histogram_percentile(durations, 500));
        put_duration(line, "p99_ns", weft_histogram_percentile(durations, 990));
        put_duration(line, "max_ns", weft_histogram_greatest(durations));
    } else if (grouping->form == GROUPING_SUMS || grouping->shape.has_figures_in_worst) {
        put_figures(presenter, row->cells, line);
    }
}

static uint32_t width_of(struct weft_cell duration)
{
    const uint32_t bits =
        duration.integer ? 64 - (uint32_t)__builtin_clzll((uint64_t)duration.integer) : 0;
    return MINIMUM(bits, 63);
}

static enum weft_status add_lines(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    const struct presenter *presenter = context;
    const struct weft_grouping *grouping = presenter->grouping;
    const size_t last_column = grouping->column_count - 1;
    uint64_t first = 0;
    uint64_t end = 1;
    if (grouping->form == GROUPING_HISTOGRAM) {
        const struct weft_histogram *durations = row->histograms[last_column];
        first = width_of(weft_histogram_least(durations));
        end = durations ? width_of(weft_histogram_greatest(durations)) + 1 : 0;
    } else if (grouping->form == GROUPING_WORST) {
        end = MINIMUM((uint64_t)row->cells[last_column].integer,
                      grouping->worst_count - weft_table_row_count(presenter->table));
    }
    for (uint64_t i = first; i < end; i++) {
        struct line line;
        make_line(presenter, row, (uint32_t)i, &line);
        TRY(weft_table_add_row(presenter->table, line.cells, error));
    }
    return WEFT_OK;
}

static enum weft_status note_host(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    (void)error;
    struct presenter *presenter = context;
    const char *host = row->cells[presenter->host_column].text;
    presenter->has_several_hosts |=
        host && presenter->only_host && strcmp(host, presenter->only_host) != 0;
    presenter->only_host = host;
    return WEFT_OK;
}

static enum weft_status note_span(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    struct presenter *presenter = context;
    const struct weft_cell *cells = row->cells;
    const char *host = cells[0].text ? cells[0].text : "";
    struct host_span *span = ARENA_NEW(&presenter->spans.arena, struct host_span);
    struct interned *entry = span ? weft_intern(&presenter->spans, host, strlen(host)) : NULL;
    if (!entry) {
        return weft_fail_memory(error);
    }
    *span = (struct host_span){{cells[1].integer, cells[2].integer}, cells[3].integer};
    entry->value = span;
    return WEFT_OK;
}

static enum weft_status note_left_out(void *context, const struct weft_tally_row *row,
                                      struct weft_error **error)
{
    (void)error;
    struct weft_table *table = context;
    table->left_out_count = (size_t)row->cells[0].integer;
    return WEFT_OK;
}

static enum weft_status survey(struct presenter *presenter, struct weft_error **error)
{
    const struct weft_grouping *grouping = presenter->grouping;
    size_t column = 0;
    while (column < grouping->first_figure && strcmp(grouping->columns[column].name, "host") != 0) {
        column++;
    }
    presenter->host_column = column;
    /* The rows may all be of one host of several. */
    const struct weft_result *result = grouping->run->result;
    const size_t piece_count = weft_result_piece_count(result);
    presenter->has_several_hosts =
        piece_count > 1 && strcmp(weft_result_piece(result, 0).host,
                                  weft_result_piece(result, piece_count - 1).host) != 0;
    if (grouping->is_host_implied && piece_count == 0) {
        TRY(weft_tally_visit(grouping->tally, note_host, presenter, error));
    }
    return grouping->spans ? weft_tally_visit(grouping->spans, note_span, presenter, error)
                           : WEFT_OK;
}

static enum weft_status fill(struct presenter *presenter, struct weft_error **error)
{
    static const struct weft_cell no_cells[GROUPING_COLUMN_LIMIT];
    static const struct weft_histogram *const no_histograms[GROUPING_COLUMN_LIMIT];
    const struct weft_grouping *grouping = presenter->grouping;
    TRY(survey(presenter, error));
    struct line line;
    make_line(presenter, &(struct weft_tally_row){no_cells, no_histograms}, 0, &line);
    TRY(weft_table_create(line.columns, line.count, &presenter->table, error));
    struct weft_table *table = presenter->table;
    TRY(weft_tally_visit(grouping->tally, add_lines, presenter, error));
    if (grouping->left_out) {
        TRY(weft_tally_visit(grouping->left_out, note_left_out, table, error));
    }
    if (grouping->shape.order &&
        (grouping->form == GROUPING_SUMS || grouping->form == GROUPING_DURATIONS)) {
        TRY(weft_table_sort(table, grouping->shape.order, error));
        TRY(grouping->run->period_ns > 0 ? weft_table_sort(table, "begin_ns", error) : WEFT_OK);
    }
    return grouping->form == GROUPING_DURATIONS && weft_table_row_count(table) > 0
               ? weft_table_add_footnote(table, "p50 and p99 are within 0.4% of the true values.",
                                         error)
               : WEFT_OK;
}

static enum weft_status make_table(void *context, struct weft_run *run, struct weft_table **table,
                                   struct weft_error **error)
{
    (void)run;
    struct presenter presenter = {.grouping = context};
    const enum weft_status status = fill(&presenter, error);
    weft_intern_release(&presenter.spans);
    *table = presenter.table;
    return status;
}

enum weft_status weft_grouping_name_field_key(struct weft_grouping *grouping, const char *column,
                                              struct weft_error **error)
{
    static const struct weft_tally_column base = {"base", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY};
    grouping->field_column = column;
    return weft_run_open_tally(grouping->run, ".bases", &base, 1, 0, &grouping->bases, error);
}

enum weft_status weft_grouping_note_field(struct weft_grouping *grouping,
                                          const struct weft_field *field, struct weft_error **error)
{
    const struct weft_cell base = weft_cell_signed(field->type->base);
    return field->type->kind == WEFT_KIND_SIGNED || field->type->kind == WEFT_KIND_UNSIGNED
               ? weft_tally_add(grouping->bases, &base, NULL, error)
               : WEFT_OK;
}

static enum weft_status note_base(void *is_hexadecimal, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    (void)error;
    *(bool *)is_hexadecimal |= row->cells[0].integer == 16;
    return WEFT_OK;
}

enum weft_status weft_grouping_tabulate(struct weft_grouping *grouping, struct weft_table **table,
                                        struct weft_error **error)
{
    bool is_hexadecimal = false;
    TRY(grouping->bases ? weft_tally_visit(grouping->bases, note_base, &is_hexadecimal, error)
                        : WEFT_OK);
    TRY(make_table(grouping, grouping->run, table, error));
    for (size_t i = 0; is_hexadecimal && i < (*table)->column_count; i++) {
        struct weft_column *column = &(*table)->columns[i];
        if (column->unit == WEFT_UNIT_LABEL && strcmp(column->name, grouping->field_column) == 0) {
            column->unit = WEFT_UNIT_HEXADECIMAL;
        }
    }
    return WEFT_OK;
}

enum weft_status weft_grouping_present(void *context, struct weft_run *run,
                                       struct weft_table **table, struct weft_error **error)
{
    (void)run;
    return weft_grouping_tabulate(context, table, error);
}
