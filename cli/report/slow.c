/* weft slow, and its part of the report. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "report/prose.h"

enum {
    MOST_HEADLINES = 5
};

static void append(char text[PHRASE_BYTES], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static void append(char text[PHRASE_BYTES], const char *format, ...)
{
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + used, PHRASE_BYTES - used, format, arguments);
    va_end(arguments);
}

/* Nothing if the row has no such text. */
static void append_cell(char text[PHRASE_BYTES], const char *before, const struct weft_table *table,
                        size_t row, const char *column)
{
    const char *value = weft_table_value(table, row, column).text;
    if (value) {
        append(text, "%s%.70s", before, value);
    }
}

/* Completes "it was ...". */
static const char *words_of_cause(const char *cause)
{
    static const char *const words[][2] = {
        {"running", "running"},           {"preempted", "waiting for a CPU"},
        {"throttled", "throttled"},       {"lock", "waiting for a lock"},
        {"disk", "waiting for a disk"},   {"network", "waiting for the network"},
        {"timer", "waiting for a timer"}, {"interrupt", "held up by interrupts"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(words[i][0], cause) == 0) {
            return words[i][1];
        }
    }
    return "unknown";
}

static void append_culprit(char text[PHRASE_BYTES], const char *before,
                           const struct weft_table *table, size_t row)
{
    const struct weft_cell tid = weft_table_value(table, row, "by_tid");
    const char *name = weft_table_value(table, row, "by_thread").text;
    append(text, "%s%s", before, name ? name : THREAD_LABEL(NULL, tid.integer));
    if (strcmp(weft_cli_text(table, row, "by_host"), weft_cli_text(table, row, "host")) != 0) {
        append_cell(text, " on ", table, row, "by_host");
    }
}

static struct weft_cell make_why(const struct weft_table *table, size_t row,
                                 char text[PHRASE_BYTES])
{
    const char *cause = weft_cli_text(table, row, "cause");
    const char *behind = weft_cli_text(table, row, "behind");
    const char *detail = weft_table_value(table, row, "detail").text;
    const char *function = weft_table_value(table, row, "function").text;
    const char *span = weft_cli_text(table, row, "span");
    const char *syscall = weft_table_value(table, row, "syscall").text;
    const bool is_for_cpu = strcmp(cause, "preempted") == 0;
    const bool is_throttled = strcmp(cause, "throttled") == 0;
    const bool has_culprit = weft_table_value(table, row, "by_tid").kind != WEFT_CELL_NULL;
    const bool has_holder = has_culprit && (is_for_cpu || strcmp(cause, "lock") == 0);
    text[0] = '\0';
    if (function && strcmp(function, span) != 0) {
        append(text, "in %.70s: ", function);
    }
    if (has_culprit && !has_holder) {
        const bool is_unknown = strcmp(cause, "unknown") == 0;
        append_culprit(text, is_unknown ? "waiting for " : "", table, row);
        append(text, is_unknown ? ", cause " : " was ");
    }
    append(text, "%s", words_of_cause(cause));
    if (detail) {
        append(text, " (%.70s)", detail);
    }
    if (syscall && !is_for_cpu && !is_throttled && !has_holder &&
        !(detail && strstr(detail, syscall)) && (has_culprit || strcmp(syscall, span) != 0)) {
        append(text, " in %.40s", syscall);
    }
    if (has_holder) {
        append_culprit(text, ", held by ", table, row);
    }
    if (is_throttled || (is_for_cpu && strcmp(weft_cli_text(table, row, "by_cgroup"), "/") != 0)) {
        append_cell(text, is_throttled ? " by the CPU quota of " : " of ", table, row, "by_cgroup");
    }
    append_cell(text, has_holder ? " in " : ", in ", table, row, "by_function");
    if (has_holder && behind[0] && strcmp(behind, "running") != 0 &&
        strcmp(behind, "unknown") != 0) {
        append(text, ", itself %s", words_of_cause(behind));
    }
    return weft_cell_text(text);
}

static struct weft_cell make_name(const struct weft_table *table, size_t row,
                                  char text[PHRASE_BYTES])
{
    text[0] = '\0';
    append_cell(text, "", table, row, "span");
    append_cell(text, " by ", table, row, "command");
    return weft_cell_text(text);
}

/* A key may be the whole text of a query. */
static struct weft_cell make_key(const struct weft_table *table, size_t row,
                                 char text[PHRASE_BYTES])
{
    enum {
        MOST_BYTES = 24
    };
    const struct weft_cell key = weft_table_value(table, row, "key");
    if (key.kind != WEFT_CELL_TEXT || strlen(key.text) <= MOST_BYTES + strlen("...")) {
        return key.kind == WEFT_CELL_SIGNED && key.integer == 0 ? weft_cell_text("0") : key;
    }
    int length = MOST_BYTES;
    while (length > 0 && ((unsigned char)key.text[length] & 0xc0) == 0x80) {
        length--;
    }
    (void)snprintf(text, PHRASE_BYTES, "%.*s...", length, key.text);
    return weft_cell_text(text);
}

static struct weft_cell thread_option(const struct weft_table *table, size_t row, bool names_host,
                                      char text[PHRASE_BYTES])
{
    const struct weft_cell tid = weft_table_value(table, row, "end_tid");
    (void)snprintf(text, PHRASE_BYTES, "--thread %.200s%s%s",
                   names_host ? weft_cli_text(table, row, "end_host") : "", names_host ? ":" : "",
                   QUANTITY(tid.integer, WEFT_UNIT_THREAD));
    return weft_cell_text(tid.kind == WEFT_CELL_NULL ? NULL : text);
}

static struct weft_cell make_tid_option(const struct weft_table *table, size_t row,
                                        char text[PHRASE_BYTES])
{
    return thread_option(table, row, false, text);
}

static struct weft_cell make_host_and_tid_option(const struct weft_table *table, size_t row,
                                                 char text[PHRASE_BYTES])
{
    return thread_option(table, row, true, text);
}

/* --end takes the last instant. */
static struct weft_cell make_window_options(const struct weft_table *table, size_t row,
                                            char text[PHRASE_BYTES])
{
    (void)snprintf(text, PHRASE_BYTES, "--begin %s --end %s",
                   QUANTITY(weft_table_value(table, row, "begin_ns").integer, WEFT_UNIT_INSTANT),
                   QUANTITY(weft_table_value(table, row, "end_ns").integer - 1, WEFT_UNIT_INSTANT));
    return weft_cell_text(text);
}

static struct weft_cell make_nothing(const struct weft_table *table, size_t row,
                                     char text[PHRASE_BYTES])
{
    (void)table;
    (void)row;
    text[0] = '\0';
    return (struct weft_cell){0};
}

static enum weft_status tell_headline(struct job *job, const struct weft_table *compared,
                                      size_t row, struct weft_error **error)
{
    char name[PHRASE_BYTES] = "";
    const int64_t count = weft_table_value(compared, row, "count").integer;
    const int64_t slow = weft_table_value(compared, row, "slow").integer;
    const struct weft_cell above_ns = weft_table_value(compared, row, "above_ns");
    const bool is_call = strcmp(weft_cli_text(compared, row, "kind"), "syscall") == 0;
    append(name, "%s '%.100s' %s%s", NUMBER(count), weft_cli_text(compared, row, "span"),
           is_call ? "call" : "span", PLURAL(count));
    append_cell(name, " by ", compared, row, "command");
    if (above_ns.kind == WEFT_CELL_NULL) {
        return weft_cli_tell_line(
            job, error, "%s: too few to tell what is typical; --above says what is slow.", name);
    }
    const int64_t median_ns = weft_table_value(compared, row, "p50_ns").integer;
    return slow > 0 ? weft_cli_tell_line(job, error, "%s of %s took over %s; the median is %s.",
                                         NUMBER(slow), name, DURATION(above_ns.integer),
                                         DURATION(median_ns))
                    : weft_cli_tell_line(
                          job, error,
                          "None of %s was slow, that is over %s; the median is %s and the longest "
                          "%s.",
                          name, DURATION(above_ns.integer), DURATION(median_ns),
                          DURATION(weft_table_value(compared, row, "max_ns").integer));
}

/* Those with slow ones; or if there are none, the most frequent. Sets how many had slow ones. */
static enum weft_status tell_headlines(struct job *job, const struct weft_table *compared,
                                       size_t *slow_count, struct weft_error **error)
{
    const size_t count = weft_table_row_count(compared);
    while (*slow_count < count && weft_table_value(compared, *slow_count, "slow").integer > 0) {
        ++*slow_count;
    }
    const size_t wanted = *slow_count > 0 ? *slow_count : count;
    const size_t shown = wanted < MOST_HEADLINES ? wanted : MOST_HEADLINES;
    for (size_t row = 0; row < shown; row++) {
        TRY(tell_headline(job, compared, row, error));
    }
    if (count == 0) {
        return weft_cli_tell_line(job, error,
                                  "Nothing is slow, as no such span or call ends in what is "
                                  "selected. 'weft spans' and 'weft syscalls' list them.");
    }
    return shown < count ? weft_cli_tell_line(job, error,
                                              "'weft slow --compared' lists all %s that were "
                                              "compared.",
                                              NUMBER(count))
                         : WEFT_OK;
}

enum weft_status weft_cli_tell_slow(struct job *job, const struct weft_table *compared,
                                    const struct weft_table *table, size_t rows,
                                    struct weft_error **error)
{
    const bool has_one_host = weft_traces_host_count(job->traces) == 1;
    size_t name_count = 0;
    TRY(tell_headlines(job, compared, &name_count, error));
    const struct section_column name = {"span", .make = name_count > 1 ? make_name : make_nothing};
    const struct section of_each = {
        .table = table,
        .columns = {{"took", WEFT_UNIT_DURATION, .source = "duration_ns"},
                    name,
                    {"key", .make = make_key},
                    {.title = "host"},
                    {"thread", .make = weft_cli_thread_cell},
                    {"from", WEFT_UNIT_INSTANT, .source = "begin_ns"},
                    {"why", .make = make_why}},
        .rows = rows,
        .has_one_host = has_one_host,
    };
    if (weft_table_row_count(table) == 0 ||
        weft_table_value(table, 0, "count").kind == WEFT_CELL_NULL) {
        return weft_cli_tell_section(job, &of_each, error);
    }
    const struct section of_causes = {
        .table = table,
        .columns = {{"slow", WEFT_UNIT_COUNT, .source = "count"},
                    {"excess_ns", .unit = WEFT_UNIT_DURATION},
                    name,
                    {"why", .make = make_why}},
        .rows = rows,
    };
    const struct section of_worst = {
        .heading = "  The worst of each:",
        .table = table,
        .columns = {{"took", WEFT_UNIT_DURATION, .source = "duration_ns"},
                    {.title = "cause"},
                    {"key", .make = make_key},
                    {"for why", .make = has_one_host ? make_tid_option : make_host_and_tid_option},
                    {"for why and view", .make = make_window_options}},
        .rows = rows,
    };
    TRY(weft_cli_tell_section(job, &of_causes, error));
    return weft_cli_tell_section(job, &of_worst, error);
}

static enum weft_status tell(struct job *job, const struct weft_table *compared,
                             struct weft_table *table, struct weft_error **error)
{
    if (weft_cli_has(job, "sort")) {
        TRY(weft_table_sort(table, weft_cli_value(job, "sort"), error));
    }
    TRY(weft_cli_adopt_table_warnings(job, table, error));
    TRY(weft_cli_judge(job, table, error));
    if (weft_table_row_count(compared) > 0 &&
        strcmp(weft_cli_text(compared, 0, "kind"), "syscall") == 0 &&
        !weft_cli_has(job, "syscall")) {
        TRY(weft_cli_tell_line(job, error,
                               "There are no spans, so this is the system call whose waits stand "
                               "out; --syscall takes another."));
    }
    return weft_cli_tell_slow(job, compared, table, job->limit, error);
}

static enum weft_status show(struct job *job, const struct weft_slow *slow,
                             struct weft_error **error)
{
    const enum weft_slow_view view = weft_cli_has(job, "compared") ? WEFT_SLOW_COMPARED
                                     : weft_cli_has(job, "each")   ? WEFT_SLOW_EACH
                                                                   : WEFT_SLOW_CAUSES;
    const bool is_prose = job->format == WEFT_TABLE_ALIGNED && view != WEFT_SLOW_COMPARED;
    struct weft_table *table = NULL;
    struct weft_table *compared = NULL;
    TRY(weft_slow_tabulate(slow, view, &table, error));
    enum weft_status status = is_prose
                                  ? weft_slow_tabulate(slow, WEFT_SLOW_COMPARED, &compared, error)
                                  : weft_cli_show(job, table, error);
    if (status == WEFT_OK && is_prose) {
        status = tell(job, compared, table, error);
    }
    weft_table_destroy(table);
    weft_table_destroy(compared);
    return status;
}

static enum weft_status run_slow(struct job *job, struct weft_error **error)
{
    const struct weft_question question = weft_cli_question(job);
    const struct weft_slow_options options = {
        .size = sizeof options,
        .flags = weft_cli_has(job, "compared") ? WEFT_SLOW_ONLY_CHOOSE : 0,
        .selection = &job->selection,
        .clocks = job->sync,
        .arguments = question.arguments,
        .argument_count = question.argument_count,
        .team = job->sync_team,
    };
    struct weft_slow *slow = NULL;
    enum weft_status status = question.arguments
                                  ? weft_slow_create(job->traces, &options, &slow, error)
                                  : FAIL_MEMORY(error);
    if (status == WEFT_OK) {
        status = weft_cli_pool_warnings(job, error);
    }
    if (status == WEFT_OK && (!job->sync_team || job->sync_team->rank == 0)) {
        status = show(job, slow, error);
    }
    weft_slow_destroy(slow);
    free((void *)question.arguments);
    return status;
}

const struct command weft_slow_command = {
    .name = "slow",
    .topic = TOPIC_START,
    .uses = USES_EVENTS | USES_ONE_CLOCK | USES_OUTPUT | USES_TABLE | USES_TEAM,
    .run = run_slow,
};
