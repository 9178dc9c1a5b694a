/* What goes to the output: tables, prose and JSON. */
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"

/* Both end up with all of them, in one order however the work was cut. */
static enum weft_status share_warnings(struct job *job, struct weft_table *table,
                                       struct weft_error **error)
{
    for (size_t i = 0; i < weft_table_warning_count(table); i++) {
        TRY(weft_result_warn(job->findings, weft_table_warning(table, i), error));
    }
    TRY(weft_cli_take_warnings(job, error));
    for (size_t i = 0; i < weft_result_warning_count(job->findings); i++) {
        TRY(weft_table_warn(table, error, "%s", weft_result_warning(job->findings, i)));
    }
    return WEFT_OK;
}

enum weft_status weft_cli_judge(struct job *job, const struct weft_table *table,
                                struct weft_error **error)
{
    const char *expression = weft_cli_value(job, "fail-if");
    size_t count = 0;
    size_t unknown_count = 0;
    TRY(expression ? weft_table_count_matches(table, expression, &count, &unknown_count, error)
                   : WEFT_OK);
    job->failed_count += count;
    return unknown_count > 0
               ? weft_cli_warn(job, error,
                               "--fail-if passes over rows in which the value is unknown")
               : WEFT_OK;
}

enum weft_status weft_cli_show_step(struct job *job, struct showing *showing,
                                    struct weft_table *table, bool is_last,
                                    struct weft_error **error)
{
    const char *order = weft_cli_value(job, "sort");
    if (order) {
        TRY(weft_table_sort(table, order, error));
    }
    TRY(weft_cli_judge(job, table, error));
    TRY(share_warnings(job, table, error));
    showing->row_count += weft_table_row_count(table);
    if (job->limit > 0 && showing->row_count > job->limit && !weft_cli_has(job, "limit")) {
        TRY(weft_table_add_footnote(table, "--limit 0 shows every row.", error));
    }
    const struct weft_table_options options = {
        .size = sizeof options,
        .limit = job->limit,
        .format = job->format,
        .continues = job->continues_output,
    };
    if (!showing->stream) {
        TRY(weft_table_stream_create(&options, order, job->output, &showing->stream, error));
    }
    weft_cli_clear_progress();
    return weft_table_stream_add(showing->stream, table, is_last, error);
}

enum weft_status weft_cli_show(struct job *job, struct weft_table *table, struct weft_error **error)
{
    struct showing showing = {0};
    const enum weft_status status = weft_cli_show_step(job, &showing, table, true, error);
    weft_table_stream_destroy(showing.stream);
    return status;
}

enum weft_status weft_cli_printf(struct job *job, struct weft_error **error, const char *format,
                                 ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = weft_cli_format_lines(format, arguments);
    va_end(arguments);
    weft_cli_clear_progress();
    const enum weft_status status =
        text ? weft_output_write(job->output, text, strlen(text), error) : FAIL_MEMORY(error);
    free(text);
    return status;
}

struct json_object *weft_cli_json_text(const char *text)
{
    char *clean = weft_text_clean(text, WEFT_TEXT_FOR_JSON);
    struct json_object *value = clean ? json_object_new_string(clean) : NULL;
    free(clean);
    return value;
}

bool weft_cli_json_add(struct json_object *parent, const char *key, struct json_object *value)
{
    const bool added = parent && value &&
                       (key ? json_object_object_add(parent, key, value)
                            : json_object_array_add(parent, value)) == 0;
    if (!added) {
        json_object_put(value);
    }
    return added;
}

static enum weft_status write_json(struct job *job, struct json_object *object,
                                   struct weft_error **error)
{
    TRY(weft_cli_take_warnings(job, error));
    struct json_object *warnings = json_object_new_array();
    bool complete = weft_cli_json_add(object, "warnings", warnings);
    size_t place = 0;
    for (const char *text; complete && (text = weft_cli_next_warning(job->findings, &place));) {
        complete = weft_cli_json_add(warnings, NULL, weft_cli_json_text(text));
    }
    const int style =
        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    /* json-c leaves out what it has no memory for, and only errno tells. */
    errno = 0;
    const char *text = complete ? json_object_to_json_string_ext(object, style) : NULL;
    if (!text || errno == ENOMEM) {
        return FAIL_MEMORY(error);
    }
    weft_cli_clear_progress();
    TRY(weft_output_write(job->output, text, strlen(text), error));
    return weft_output_write(job->output, "\n", 1, error);
}

enum weft_status weft_cli_show_json(struct job *job, struct json_object *object,
                                    struct weft_error **error)
{
    const enum weft_status status = write_json(job, object, error);
    json_object_put(object);
    return status;
}
