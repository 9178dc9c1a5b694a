/* A run in either half: its arguments, tallies and warnings. */
#include "engine/analysis/run.h"

#include <stdlib.h>
#include <string.h>

#include <weft/filter.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/options.h"
#include "table/result.h"

enum weft_status weft_question_check(const struct weft_question *question,
                                     struct weft_analysis *analysis, struct weft_error **error)
{
    TRY(weft_options_copy(analysis, sizeof *analysis, question->analysis, error));
    for (size_t i = 0; i < question->argument_count; i++) {
        const char *name = question->arguments[i].name;
        const struct weft_analysis_option *option = analysis->options;
        while (option && option->name && strcmp(option->name, name) != 0) {
            option++;
        }
        if (!option || !option->name) {
            return weft_fail(error, WEFT_ERROR_USAGE, "%s has no option --%s", analysis->name,
                             name);
        }
    }
    return WEFT_OK;
}

static enum weft_status open_tally(struct weft_run *run, const char *name,
                                   const struct weft_tally_column *columns, size_t column_count,
                                   size_t keep, struct weft_tally **tally,
                                   struct weft_error **error)
{
    const char *label = run->question->label ? run->question->label : run->analysis.name;
    const char *full_name = weft_arena_printf(&run->arena, "%s/%s", label, name);
    /* Only for presenting: a sum that some pieces lack would be too small. */
    const struct interned *stored =
        full_name && !run->traces
            ? weft_intern_find(&run->result->tallies, full_name, strlen(full_name))
            : NULL;
    return full_name && (!stored || weft_tally_widen(stored->value, columns, column_count))
               ? weft_result_open_tally(run->result, full_name, columns, column_count, keep, tally,
                                        error)
               : weft_fail_memory(error);
}

enum weft_status weft_run_prepare(struct weft_run *run, const struct weft_question *question,
                                  struct weft_result *result, struct weft_error **error)
{
    static const struct weft_tally_column oddity_columns[] = {
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"what", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"count", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    };
    run->question = question;
    run->result = result;
    TRY(weft_question_check(question, &run->analysis, error));
    if (run->analysis.answer && (run->traces || !run->analysis.collect)) {
        return weft_fail(
            error, WEFT_ERROR_USAGE,
            "%s reads the traces itself, so it shares no pass; call weft_analysis_answer",
            run->analysis.name);
    }
    TRY(open_tally(run, ".oddities", oddity_columns, COUNT_OF(oddity_columns), 0, &run->oddities,
                   error));
    /* From calloc, which aligns it for any type. */
    run->context = calloc(1, run->analysis.context_bytes + 1);
    if (!run->context) {
        return weft_fail_memory(error);
    }
    return run->analysis.prepare ? run->analysis.prepare(run->context, run, error) : WEFT_OK;
}

void weft_run_release(struct weft_run *run)
{
    if (run->context && run->analysis.release) {
        run->analysis.release(run->context);
    }
    free(run->context);
    weft_arena_release(&run->arena);
}

size_t weft_question_forward(const struct weft_question *question,
                             const struct weft_analysis_option *options,
                             struct weft_argument *arguments)
{
    size_t count = 0;
    for (; options->name; options++) {
        const char *value = weft_question_argument(question, options->name);
        if (value) {
            arguments[count++] = (struct weft_argument){options->name, value};
        }
    }
    return count;
}

const char *weft_run_argument(const struct weft_run *run, const char *name)
{
    return weft_question_argument(run->question, name);
}

enum weft_status weft_run_count_argument(const struct weft_run *run, const char *name,
                                         size_t greatest, size_t *number, struct weft_error **error)
{
    const char *text = weft_run_argument(run, name);
    if (!text) {
        return WEFT_OK;
    }
    char *end = NULL;
    const long long value = strtoll(text, &end, 10);
    if (*end != '\0' || value < 1 || (unsigned long long)value > greatest) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--%s takes a number from 1 to %zu, not '%s'",
                         name, greatest, text);
    }
    *number = (size_t)value;
    return WEFT_OK;
}

enum weft_status weft_run_read_period(struct weft_run *run, struct weft_error **error)
{
    const char *text = weft_run_argument(run, "every");
    if (!text) {
        return WEFT_OK;
    }
    TRY(weft_duration_parse(text, &run->period_ns, error));
    return run->period_ns > 0
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_USAGE, "--every takes a duration above zero");
}

struct weft_window weft_run_period(const struct weft_run *run, int64_t time_ns)
{
    if (run->period_ns == 0) {
        return (struct weft_window){INT64_MIN, INT64_MAX};
    }
    const struct weft_window whole = run->whole;
    if (time_ns < whole.begin_ns) {
        return (struct weft_window){INT64_MIN, whole.begin_ns};
    }
    if (time_ns >= whole.end_ns) {
        return (struct weft_window){whole.end_ns, INT64_MAX};
    }
    const uint64_t period_ns = (uint64_t)run->period_ns;
    const int64_t begin_ns =
        time_ns - (int64_t)(((uint64_t)time_ns - (uint64_t)whole.begin_ns) % period_ns);
    const bool is_last = (uint64_t)whole.end_ns - (uint64_t)begin_ns <= period_ns;
    return (struct weft_window){begin_ns, is_last ? whole.end_ns : begin_ns + run->period_ns};
}

enum weft_status weft_run_open_tally(struct weft_run *run, const char *name,
                                     const struct weft_tally_column *columns, size_t column_count,
                                     size_t keep, struct weft_tally **tally,
                                     struct weft_error **error)
{
    TRY(open_tally(run, name, columns, column_count, keep, tally, error));
    run->first_tally = run->first_tally ? run->first_tally : *tally;
    return WEFT_OK;
}

void *weft_run_allocate(struct weft_run *run, size_t bytes)
{
    return weft_arena_array(&run->arena, 1, MAXIMUM(bytes, 1));
}

enum weft_status weft_run_warn(struct weft_run *run, struct weft_error **error, const char *format,
                               ...)
{
    va_list arguments;
    va_start(arguments, format);
    const enum weft_status status = weft_result_vwarnf(run->result, error, format, arguments);
    va_end(arguments);
    return status;
}

enum weft_status weft_run_count_oddity(struct weft_run *run, const char *what, uint64_t count,
                                       struct weft_error **error)
{
    const struct weft_cell cells[] = {weft_cell_text(weft_host_name(run->host)),
                                      weft_cell_text(what), weft_cell_unsigned(count)};
    return count > 0 ? weft_tally_add(run->oddities, cells, NULL, error) : WEFT_OK;
}

void weft_run_use_state(struct weft_run *run)
{
    run->uses_state = true;
}

static void ask_for_facts(struct weft_run *run, unsigned kinds)
{
    run->uses_state = run->needs_hindsight = true;
    run->kinds = kinds;
    run->topics |= (kinds & (WEFT_FACTS_WITH_WAKERS | WEFT_FACT_PACKET) ? TOPIC_CAUSES : 0) |
                   (kinds & WEFT_FACT_DISK ? TOPIC_CAUSES | TOPIC_ISSUERS : 0) |
                   (kinds & WEFT_FACT_RAISE ? TOPIC_RAISES : 0);
}

void weft_run_use_facts(struct weft_run *run, uint32_t kinds, weft_facts_hook *hook)
{
    ask_for_facts(run, kinds & ~FACT_CALL_ENTRY);
    run->facts_hook = hook;
}

void weft_run_watch_facts(struct weft_run *run, unsigned kinds, fact_taker *watcher)
{
    ask_for_facts(run, kinds);
    run->fact_watcher = watcher;
    run->has_watchers = true;
}

struct weft_state *weft_run_state(const struct weft_run *run)
{
    return run->state;
}

const struct weft_host *weft_run_host(const struct weft_run *run)
{
    return run->host;
}

struct weft_window weft_run_window(const struct weft_run *run)
{
    return run->window;
}

static enum weft_status word_oddity(void *table, const struct weft_tally_row *row,
                                    struct weft_error **error)
{
    if (!row->cells[0].text || !row->cells[1].text) {
        return WEFT_OK;
    }
    char count[WEFT_QUANTITY_BYTES];
    return weft_table_warn(table, error, "%s: %s: %s", row->cells[0].text, row->cells[1].text,
                           weft_quantity_format(row->cells[2].integer, WEFT_UNIT_COUNT, count));
}

static enum weft_status present(struct weft_run *run, struct weft_table **table,
                                struct weft_error **error)
{
    if (run->analysis.answer) {
        const struct weft_inquiry inquiry = {.size = sizeof inquiry, .result = run->result};
        TRY(run->analysis.answer(run->question, &inquiry, table, error));
    } else if (run->analysis.present) {
        TRY(run->analysis.present(run->context, run, table, error));
    } else if (run->first_tally) {
        TRY(weft_tally_to_table(run->first_tally, table, error));
    }
    if (!*table) {
        return weft_fail(error, WEFT_ERROR_USAGE, "the analysis %s has neither a tally nor a table",
                         run->analysis.name);
    }
    return weft_tally_visit(run->oddities, word_oddity, *table, error);
}

enum weft_status weft_analysis_present(const struct weft_question *question,
                                       struct weft_result *result, struct weft_table **table,
                                       struct weft_error **error)
{
    *table = NULL;
    struct weft_run run = {.row_limit = result->row_limit};
    enum weft_status status = weft_run_prepare(&run, question, result, error);
    if (status == WEFT_OK) {
        status = present(&run, table, error);
    }
    weft_run_release(&run);
    if (status != WEFT_OK) {
        weft_table_destroy(*table);
        *table = NULL;
    }
    return status;
}
