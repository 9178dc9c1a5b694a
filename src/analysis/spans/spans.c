/* The table of spans. */
#include <string.h>
#include <strings.h>

#include <weft/grouping.h>
#include <weft/spans.h>

#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "base/error.h"
#include "base/intern.h"

enum {
    FIELD_LIMIT = WEFT_KEY_CELL_COUNT - 1, /* the span's key is the first cell */
};

enum figure {
    UNMATCHED_BEGINS,
    UNMATCHED_ENDS,
    SELF,
};

static const struct weft_column figures[] = {
    [UNMATCHED_BEGINS] = {"unmatched_begins", WEFT_UNIT_COUNT, 0},
    [UNMATCHED_ENDS] = {"unmatched_ends", WEFT_UNIT_COUNT, 0},
    [SELF] = {"self_ns", WEFT_UNIT_DURATION, 0},
};

static const struct weft_key built_in_keys[] = {
    {"host", WEFT_KEY_HOST, NULL},
    {"span", WEFT_KEY_TEXT, NULL},
    {"key", WEFT_KEY_CELL, NULL},
    {"cpu", WEFT_KEY_CPU, NULL},
    THREAD_KEYS,
};

struct span_table {
    struct weft_run *run;
    struct weft_grouping *grouping;
    struct weft_spans *spans;
    struct weft_tally *hexadecimal; /* names columns, as a merge has no classes to ask */
    struct weft_key keys[COUNT_OF(built_in_keys) + FIELD_LIMIT + 1];
    const char *fields[FIELD_LIMIT];
    size_t field_count;
    bool shows_key;
    bool lists_worst;
    struct intern_set details; /* rows of cells, and their texts */
};

/* False when memory runs out. */
static bool describe(struct span_table *table, const struct weft_span *span,
                     struct weft_subject *subject)
{
    *subject = (struct weft_subject){span->activity, span->name, NULL, WEFT_NO_NUMBER};
    if (!table->shows_key && table->field_count == 0) {
        return true;
    }
    /* Cleared with their padding, as they are compared as bytes. */
    struct weft_cell cells[WEFT_KEY_CELL_COUNT];
    memset(cells, 0, sizeof cells);
    for (size_t i = !table->shows_key; i <= table->field_count; i++) {
        const struct weft_cell *cell = i == 0 ? &span->key : &span->fields[i - 1];
        cells[i].kind = cell->kind;
        cells[i].integer = cell->integer;
        if (cell->text) {
            const struct interned *text =
                weft_intern(&table->details, cell->text, strlen(cell->text));
            if (!text) {
                return false;
            }
            cells[i].text = text->bytes;
        }
    }
    const struct interned *row =
        weft_intern(&table->details, cells, (table->field_count + 1) * sizeof *cells);
    subject->detail = row ? row->bytes : NULL;
    return row != NULL;
}

static enum weft_status add_span(void *context, const struct weft_span *span,
                                 struct weft_error **error)
{
    struct span_table *table = context;
    struct weft_subject subject;
    if (!weft_grouping_takes(table->grouping, span->end_ns - span->begin_ns)) {
        return WEFT_OK;
    }
    if (!describe(table, span, &subject)) {
        return weft_fail_memory(error);
    }
    int64_t *numbers =
        weft_grouping_add_duration(table->grouping, &subject, span->begin_ns, span->end_ns);
    int64_t *self_ns = &numbers[table->lists_worst ? 0 : SELF];
    if (__builtin_add_overflow(*self_ns, span->self_ns, self_ns)) {
        *self_ns = INT64_MAX;
    }
    return WEFT_OK;
}

static enum weft_status add_unmatched(void *context, const struct weft_span *span,
                                      struct weft_error **error)
{
    struct span_table *table = context;
    struct weft_subject subject;
    const bool is_end = span->begin_ns == WEFT_TIME_UNKNOWN;
    if (!describe(table, span, &subject)) {
        return weft_fail_memory(error);
    }
    weft_grouping_add(table->grouping, &subject,
                      is_end ? span->end_ns
                             : span->begin_ns)[is_end ? UNMATCHED_ENDS : UNMATCHED_BEGINS]++;
    return WEFT_OK;
}

/* A name in --by that is not built in is a field of the begin event. */
static enum weft_status offer_keys(struct span_table *table, struct weft_error **error)
{
    memcpy(table->keys, built_in_keys, sizeof built_in_keys);
    const char *list = weft_run_argument(table->run, "by");
    char *names = list ? weft_run_allocate(table->run, strlen(list) + 1) : NULL;
    if (!names) {
        return list ? weft_fail_memory(error) : WEFT_OK;
    }
    memcpy(names, list, strlen(list) + 1);
    char *rest = NULL;
    for (char *name = strtok_r(names, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        struct weft_key *key = table->keys;
        while (key->name && strcasecmp(key->name, name) != 0) {
            key++;
        }
        table->shows_key |= key->kind == WEFT_KEY_CELL;
        if (key->name) {
            continue;
        }
        if (table->field_count == FIELD_LIMIT) {
            return weft_fail(error, WEFT_ERROR_USAGE, "--by takes at most %d fields", FIELD_LIMIT);
        }
        table->fields[table->field_count++] = name;
        *key = (struct weft_key){name, WEFT_KEY_CELL + table->field_count, NULL};
    }
    return WEFT_OK;
}

static enum weft_status note_row(void *has_rows, const struct weft_tally_row *row,
                                 struct weft_error **error)
{
    (void)row;
    (void)error;
    *(bool *)has_rows = true;
    return WEFT_OK;
}

/* A null in this tally marks the results that have keys and own times, as those of 0.1 do not. */
static enum weft_status open_hexadecimal(struct span_table *table, bool *is_current,
                                         struct weft_error **error)
{
    static const struct weft_tally_column column = {"column", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY};
    TRY(weft_run_open_tally(table->run, "hexadecimal", &column, 1, 0, &table->hexadecimal, error));
    if (table->run->traces) {
        TRY(weft_tally_add(table->hexadecimal, &(struct weft_cell){0}, NULL, error));
    }
    return weft_tally_visit(table->hexadecimal, note_row, is_current, error);
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct span_table *table = context;
    bool is_current = false;
    table->run = run;
    table->shows_key = table->lists_worst = weft_run_argument(run, "worst") != NULL;
    TRY(open_hexadecimal(table, &is_current, error));
    TRY(offer_keys(table, error));
    const struct weft_spans_options options = {
        .size = sizeof options,
        .flags = WEFT_SPANS_REQUIRED,
        .context = table,
        .on_span = add_span,
        .on_unmatched = table->lists_worst ? NULL : add_unmatched,
        .fields = table->fields,
        .field_count = table->field_count,
    };
    run->kinds |= WEFT_FACTS_UNCUT; /* every piece would read from the start */
    TRY(weft_spans_create(run, &options, &table->spans, error));
    const struct weft_grouping_shape shape = {
        .size = sizeof shape,
        .keys = table->keys,
        .default_keys = "span",
        .figures = table->lists_worst ? &figures[SELF] : figures,
        .figure_count = (table->lists_worst ? 1 : COUNT_OF(figures)) - !is_current,
        .worst_keys = is_current ? NULL : "host,span,cpu,process,thread,command",
        .has_durations = true,
        .has_figures_in_worst = true,
        .order = "total_ns",
    };
    return weft_grouping_create(run, &shape, &table->grouping, error);
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)run;
    const struct span_table *table = context;
    return weft_spans_start(table->spans, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)run;
    const struct span_table *table = context;
    TRY(weft_spans_finish(table->spans, error));
    for (size_t i = 0; i <= table->field_count; i++) {
        const char *field = i == 0 ? NULL : table->fields[i - 1];
        const struct weft_cell column = weft_cell_text(field ? field : "key");
        if (weft_spans_unit(table->spans, field) == WEFT_UNIT_HEXADECIMAL) {
            TRY(weft_tally_add(table->hexadecimal, &column, NULL, error));
        }
    }
    return weft_grouping_store(table->grouping, error);
}

static enum weft_status show_in_hexadecimal(void *rows, const struct weft_tally_row *row,
                                            struct weft_error **error)
{
    (void)error;
    if (row->cells[0].text) {
        weft_table_restyle(rows,
                           &(struct weft_column){row->cells[0].text, WEFT_UNIT_HEXADECIMAL, 0});
    }
    return WEFT_OK;
}

static enum weft_status present(void *context, struct weft_run *run, struct weft_table **rows,
                                struct weft_error **error)
{
    const struct span_table *table = context;
    TRY(weft_grouping_tabulate(table->grouping, rows, error));
    if (weft_table_row_count(*rows) == 0 && !weft_run_argument(run, "begin-event")) {
        TRY(weft_table_add_footnote(*rows,
                                    weft_run_argument(run, "span")
                                        ? "Without --span, the names of all spans are listed."
                                        : "--begin-event and --end-event can name other events.",
                                    error));
    }
    return weft_tally_visit(table->hexadecimal, show_in_hexadecimal, *rows, error);
}

static void release(void *context)
{
    struct span_table *table = context;
    weft_spans_destroy(table->spans);
    weft_grouping_destroy(table->grouping);
    weft_intern_release(&table->details);
}

static const struct weft_analysis_option options[] = {
    WEFT_SPAN_OPTIONS,
    {"by", "KEYS",
     "any of host, span, key, cpu, process, thread, command, cgroup, container, and fields of the "
     "begin event"},
    DURATION_OPTIONS,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_spans_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "spans",
    .summary = "time in your own requests, steps and functions",
    .description =
        "Spans are found by the names of their events: X_begin and X_end and their like, atrace's "
        "markers, probes and their returns, function entry and exit, and ROS 2 callbacks. Any "
        "other "
        "pair can be named. `self` is the time that the spans inside one leave. A span is kept if "
        "--filter keeps either of its events. Events without a partner are counted, and nothing is "
        "paired across lost events.",
    .examples = "weft spans TRACE\n"
                "weft spans --span request --worst 5 TRACE\n"
                "weft spans --begin-event app:accept --end-event app:reply --key id TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct span_table),
    .prepare = prepare,
    .start = start,
    .finish = finish,
    .present = present,
    .release = release,
};
