/* The commands' own tables, so that the page cannot disagree with them. */
#include <inttypes.h>
#include <string.h>

#include <weft/slow.h>

#include "analysis/built_in.h"
#include "base/error.h"
#include "view/timeline.h"
#include "view/values.h"

enum {
    MOST_ARGUMENTS = 8,
    MOST_ROWS = 200000,
};

/* A number that names something goes as text if the page could not hold it exactly. */
static void append_cell(const struct weft_timeline *timeline, struct buffer *out,
                        const struct weft_column *column, struct weft_cell cell)
{
    const bool is_signed = cell.kind == WEFT_CELL_SIGNED;
    const bool is_great =
        cell.integer > LONGEST_TIMELINE_NS || cell.integer < (is_signed ? -LONGEST_TIMELINE_NS : 0);
    const char *quote = is_great && column->unit == WEFT_UNIT_LABEL ? "\"" : "";
    if (cell.kind == WEFT_CELL_NULL) {
        weft_buffer_append_text(out, "null");
    } else if (cell.kind == WEFT_CELL_TEXT) {
        weft_json_append(out, json_object_new_string(cell.text));
    } else if (column->unit == WEFT_UNIT_INSTANT) {
        weft_buffer_printf(out, "%" PRId64, weft_timeline_offset(timeline, cell.integer));
    } else if (is_signed) {
        weft_buffer_printf(out, "%s%" PRId64 "%s", quote, cell.integer, quote);
    } else {
        weft_buffer_printf(out, "%s%" PRIu64 "%s", quote, (uint64_t)cell.integer, quote);
    }
}

void weft_timeline_append_table(const struct weft_timeline *timeline,
                                const struct weft_table *table, size_t most_rows,
                                struct buffer *out)
{
    weft_buffer_printf(out, "{\"rowCount\":%zu,\"rows\":[", weft_table_row_count(table));
    for (size_t row = 0; row < weft_table_row_count(table) && row < most_rows; row++) {
        weft_buffer_append_text(out, row > 0 ? ",{" : "{");
        for (size_t i = 0; i < weft_table_column_count(table); i++) {
            const struct weft_column *column = weft_table_column(table, i);
            weft_buffer_printf(out, "%s\"%s\":", i > 0 ? "," : "", column->name);
            append_cell(timeline, out, column, weft_table_cell(table, row, i));
        }
        weft_buffer_append_text(out, "}");
    }
    weft_buffer_append_text(out, "],\"warnings\":");
    struct json_object *warnings = json_object_new_array();
    for (size_t i = 0; i < weft_table_warning_count(table); i++) {
        add_text(out, warnings, NULL, weft_table_warning(table, i));
    }
    weft_json_append(out, warnings);
    weft_buffer_append_text(out, "}");
}

static bool is_an_answer(const struct weft_error *failure)
{
    const enum weft_status status = weft_error_status(failure);
    return status == WEFT_ERROR_USAGE || status == WEFT_ERROR_UNSUPPORTED ||
           status == WEFT_ERROR_LIMIT;
}

static void append_message(const struct weft_error *failure, struct buffer *out)
{
    struct json_object *answer = json_object_new_object();
    add_text(out, answer, "failure", weft_error_message(failure));
    weft_json_append(out, answer);
}

enum weft_status weft_timeline_append_failure(struct weft_error *failure, struct buffer *out,
                                              struct weft_error **error)
{
    if (is_an_answer(failure)) {
        append_message(failure, out);
    }
    const enum weft_status status =
        is_an_answer(failure) ? WEFT_OK : weft_fail_like(error, failure);
    weft_error_destroy(failure);
    return status;
}

/* Cuts up `words`, to which the question then points. */
static enum weft_status read_question(char *words, struct weft_question *question,
                                      struct weft_argument arguments[MOST_ARGUMENTS],
                                      struct weft_error **error)
{
    static const struct weft_analysis *const offered[] = {&weft_top_analysis, &weft_cpus_analysis,
                                                          &weft_io_analysis, &weft_flame_analysis};
    const char *name = strsep(&words, "\n");
    *question = (struct weft_question){.arguments = arguments};
    for (size_t i = 0; i < COUNT_OF(offered); i++) {
        question->analysis = strcmp(offered[i]->name, name) == 0 ? offered[i] : question->analysis;
    }
    while (words && question->argument_count < MOST_ARGUMENTS) {
        char *value = strsep(&words, "\n");
        const char *option = strsep(&value, "=");
        arguments[question->argument_count++] = (struct weft_argument){option, value ? value : ""};
    }
    return question->analysis && !words
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_USAGE, "this is not a table that the page shows");
}

enum weft_status weft_timeline_tabulate(const struct weft_timeline *timeline,
                                        struct weft_window window, const struct weft_host *host,
                                        const char *words, struct buffer *out,
                                        struct weft_error **error)
{
    char *copy = strdup(words);
    if (!copy) {
        return weft_fail_memory(error);
    }
    window = weft_timeline_absolute(timeline, window);
    const struct weft_selection selection = {sizeof selection, &window, NULL, host};
    const struct weft_inquiry inquiry = {sizeof inquiry, timeline->traces, &selection,
                                         .clocks = timeline->options.clocks};
    struct weft_argument arguments[MOST_ARGUMENTS];
    struct weft_question question;
    struct weft_table *table = NULL;
    struct weft_error *failure = NULL;
    enum weft_status status = read_question(copy, &question, arguments, &failure);
    if (status == WEFT_OK) {
        status = weft_analysis_answer(&question, &inquiry, &table, &failure);
    }
    if (status == WEFT_OK) {
        weft_timeline_append_table(timeline, table, MOST_ROWS, out);
    }
    weft_table_destroy(table);
    free(copy);
    return status == WEFT_OK ? WEFT_OK : weft_timeline_append_failure(failure, out, error);
}

static struct weft_selection select_all(const struct weft_timeline *timeline)
{
    return (struct weft_selection){sizeof(struct weft_selection), &timeline->window, NULL,
                                   weft_timeline_only_host(timeline)};
}

enum weft_status weft_timeline_list_waits(struct weft_timeline *timeline, struct buffer *out,
                                          struct weft_error **error)
{
    const struct weft_question question = {.analysis = weft_path_wait_finder()};
    const struct weft_selection selection = select_all(timeline);
    const struct weft_inquiry inquiry = {sizeof inquiry, timeline->traces, .selection = &selection};
    TRY(timeline->waits ? WEFT_OK
                        : weft_analysis_answer(&question, &inquiry, &timeline->waits, error));
    weft_timeline_append_table(timeline, timeline->waits, MOST_LISTED_WAITS, out);
    return WEFT_OK;
}

/* `causes` is made last, so it tells that all are there. */
static enum weft_status find_slow(struct weft_timeline *timeline, struct weft_error **error)
{
    struct slow_tables *tables = &timeline->slow;
    const struct weft_selection selection = select_all(timeline);
    const struct weft_slow_options options = {
        .size = sizeof options, .selection = &selection, .clocks = timeline->options.clocks};
    struct weft_slow *slow = NULL;
    enum weft_status status = weft_slow_create(timeline->traces, &options, &slow, error);
    if (status == WEFT_OK && !tables->compared) {
        status = weft_slow_tabulate(slow, WEFT_SLOW_COMPARED, &tables->compared, error);
    }
    if (status == WEFT_OK && !tables->each) {
        status = weft_slow_tabulate(slow, WEFT_SLOW_EACH, &tables->each, error);
    }
    if (status == WEFT_OK) {
        status = weft_slow_tabulate(slow, WEFT_SLOW_CAUSES, &tables->causes, error);
    }
    weft_slow_destroy(slow);
    return status;
}

enum weft_status weft_timeline_list_slow(struct weft_timeline *timeline, struct buffer *out,
                                         struct weft_error **error)
{
    struct slow_tables *tables = &timeline->slow;
    if (!tables->causes && !tables->failure) {
        struct weft_error *failure = NULL;
        const enum weft_status status = find_slow(timeline, &failure);
        if (status != WEFT_OK && !is_an_answer(failure)) {
            return weft_timeline_append_failure(failure, out, error);
        }
        tables->failure = failure;
    }
    if (tables->failure) {
        append_message(tables->failure, out);
        return WEFT_OK;
    }
    weft_buffer_append_text(out, "{\"causes\":");
    weft_timeline_append_table(timeline, tables->causes, MOST_LISTED_SLOW, out);
    weft_buffer_append_text(out, ",\"each\":");
    weft_timeline_append_table(timeline, tables->each, MOST_LISTED_SLOW, out);
    weft_buffer_append_text(out, ",\"compared\":");
    weft_timeline_append_table(timeline, tables->compared, MOST_LISTED_SLOW, out);
    weft_buffer_append_text(out, "}");
    return WEFT_OK;
}
