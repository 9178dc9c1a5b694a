/* A path, told to people. */
#include <stdio.h>
#include <string.h>

#include "report/prose.h"

enum {
    BRIEF_STEPS = 10,
    FULL_STEPS = 30,
    BRIEF_CAUSES = 5,
    FULL_CAUSES = 10,
    NOTABLE_PARTS = 100, /* a step is notable if it takes one of this many parts of its path */
    NOTABLE_PPM = 1000000 / NOTABLE_PARTS,
    MOST_PPM = 500000,
    NEARLY_ALL_PPM = 900000,
};

enum weft_status weft_cli_introduce_wait(struct job *job, const struct weft_table *waits,
                                         struct weft_error **error)
{
    const char *syscall = weft_table_value(waits, 0, "syscall").text;
    const int64_t count = weft_table_value(waits, 0, "count").integer;
    TRY(weft_cli_tell_line(
        job, error, "On %s, %s waited %s%s%s, from %s.", weft_table_value(waits, 0, "host").text,
        THREAD_LABEL(weft_table_value(waits, 0, "thread").text,
                     weft_table_value(waits, 0, "tid").integer),
        DURATION(weft_table_value(waits, 0, "duration_ns").integer), syscall ? " in " : "",
        syscall ? syscall : "",
        QUANTITY(weft_table_value(waits, 0, "begin_ns").integer, WEFT_UNIT_INSTANT)));
    return count > 2 ? weft_cli_tell_line(
                           job, error, "It is the longest of %s such waits; their median is %s.",
                           NUMBER(count), DURATION(weft_table_value(waits, 0, "p50_ns").integer))
                     : WEFT_OK;
}

/* What a segment or a cause has to say. */
struct doing {
    const char *state;
    const char *syscall;
    const char *detail;
    struct weft_cell uncertainty_ns;
    bool is_sum; /* whose rows may differ only in the call */
};

/* Completes "the thread was ...". */
static const char *phrase(struct doing doing, char text[PHRASE_BYTES])
{
    static const struct {
        enum weft_path_state state;
        const char *words;
        const char *before_detail;
    } forms[] = {
        {WEFT_PATH_UNKNOWN, "in an unknown state", ": "},
        {WEFT_PATH_RUNNING, "running", ""},
        {WEFT_PATH_PREEMPTED, "preempted", ", "},
        {WEFT_PATH_WOKEN, "ready to run", ", "},
        {WEFT_PATH_TIMER, "waiting for a timer", " "},
        {WEFT_PATH_DISK, "waiting for disk", " "},
        {WEFT_PATH_NETWORK, "waiting for a packet", " "},
        {WEFT_PATH_INTERRUPT, "waiting for an interrupt", ": "},
    };
    size_t form = COUNT_OF(forms) - 1;
    while (form > 0 && strcmp(weft_path_state_name(forms[form].state), doing.state) != 0) {
        form--;
    }
    const enum weft_path_state state = forms[form].state;
    const bool names_call =
        doing.syscall &&
        (doing.is_sum || (state != WEFT_PATH_PREEMPTED && state != WEFT_PATH_WOKEN));
    const bool is_uncertain = doing.uncertainty_ns.integer > 0;
    (void)snprintf(text, PHRASE_BYTES, "%s%s%s%s%s%s%s%s%s", names_call ? "in " : "",
                   names_call ? doing.syscall : "", names_call ? ", " : "", forms[form].words,
                   doing.detail ? forms[form].before_detail : "", doing.detail ? doing.detail : "",
                   is_uncertain ? " (clocks ±" : "",
                   is_uncertain ? DURATION(doing.uncertainty_ns.integer) : "",
                   is_uncertain ? ")" : "");
    return text;
}

static struct doing doing_of_cause(const struct weft_table *causes, size_t row)
{
    return (struct doing){
        weft_table_value(causes, row, "state").text,
        weft_table_value(causes, row, "syscall").text,
        weft_table_value(causes, row, "detail").text,
        .uncertainty_ns = weft_table_value(causes, row, "uncertainty_ns"),
    };
}

#define CAUSE_PHRASE(causes, row) phrase(doing_of_cause(causes, row), (char[PHRASE_BYTES]){0})

/* Completes "the time went to ...". */
static const char *words_of_kind(const char *kind)
{
    static const char *const words[][2] = {
        {"running", "running"},
        {"wait_cpu", "waiting for a CPU"},
        {"timer", "waiting for a timer"},
        {"disk", "waiting for a disk"},
        {"network", "waiting for the network"},
        {"interrupt", "interrupts"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(words[i][0], kind) == 0) {
            return words[i][1];
        }
    }
    return "unknown";
}

static enum weft_status tell_kinds(struct job *job, const char *lead,
                                   const struct weft_table *kinds, struct weft_error **error)
{
    char list[PHRASE_BYTES] = "";
    for (size_t row = 0; row < weft_table_row_count(kinds); row++) {
        const int64_t share_ppm = weft_table_value(kinds, row, "share_ppm").integer;
        const size_t used = strlen(list);
        if (share_ppm >= NOTABLE_PPM) {
            (void)snprintf(list + used, sizeof list - used, "%s%s %s", used > 0 ? ", " : "",
                           QUANTITY(share_ppm, WEFT_UNIT_SHARE),
                           words_of_kind(weft_cli_text(kinds, row, "kind")));
        }
    }
    return weft_cli_tell_line(job, error, "%s %s.", lead, list);
}

static struct weft_cell make_cause(const struct weft_table *table, size_t row,
                                   char text[PHRASE_BYTES])
{
    struct doing doing = doing_of_cause(table, row);
    doing.is_sum = true;
    return weft_cell_text(phrase(doing, text));
}

/* The steps of a path that are shown, in the order of time. */
struct outline {
    const struct weft_path *path;
    const struct weft_path_segment *steps[FULL_STEPS];
    size_t count;
    uint64_t whole_ns;
    uint64_t left_out_ns;
};

static uint64_t length_of(const struct weft_path_segment *segment)
{
    return (uint64_t)segment->end_ns - (uint64_t)segment->begin_ns;
}

static bool crosses_hosts(const struct weft_path_segment *segment)
{
    return segment->sender && segment->sender != segment->host;
}

static uint64_t weight_of(const struct weft_path_segment *segment, bool favours_crossings)
{
    return favours_crossings && crosses_hosts(segment) ? UINT64_MAX : length_of(segment);
}

/* A full outline drops its lightest step, which may be the new one. */
static void offer_step(struct outline *outline, const struct weft_path_segment *step, size_t rows,
                       bool favours_crossings)
{
    if (outline->count == rows) {
        size_t lightest = 0;
        for (size_t i = 1; i < rows; i++) {
            if (weight_of(outline->steps[i], favours_crossings) <=
                weight_of(outline->steps[lightest], favours_crossings)) {
                lightest = i;
            }
        }
        if (weight_of(step, favours_crossings) <=
            weight_of(outline->steps[lightest], favours_crossings)) {
            return;
        }
        outline->count--;
        for (size_t i = lightest; i < outline->count; i++) {
            outline->steps[i] = outline->steps[i + 1];
        }
    }
    outline->steps[outline->count++] = step;
}

/* All the steps if they fit. Else the notable ones, and the crossings between hosts if few. */
static struct outline outline_of(const struct weft_path *path, size_t rows)
{
    const size_t count = weft_path_segment_count(path);
    struct outline outline = {.path = path};
    size_t crossings = 0;
    for (size_t i = 0; i < count; i++) {
        crossings += crosses_hosts(weft_path_segment(path, i));
        outline.whole_ns += length_of(weft_path_segment(path, i));
    }
    const bool favours_crossings = crossings <= rows / 2;
    for (size_t i = 0; i < count; i++) {
        const struct weft_path_segment *step = weft_path_segment(path, i);
        if (count <= rows ||
            weight_of(step, favours_crossings) >= outline.whole_ns / NOTABLE_PARTS) {
            offer_step(&outline, step, rows, favours_crossings);
        }
    }
    outline.left_out_ns = outline.whole_ns;
    for (size_t i = 0; i < outline.count; i++) {
        outline.left_out_ns -= length_of(outline.steps[i]);
    }
    return outline;
}

static enum weft_status list_steps(const struct outline *outline, struct weft_table *table,
                                   struct weft_error **error)
{
    const uint64_t begin_ns = (uint64_t)weft_path_segment(outline->path, 0)->begin_ns;
    for (size_t i = 0; i < outline->count; i++) {
        const struct weft_path_segment *step = outline->steps[i];
        const struct doing doing = {weft_path_state_name(step->state), step->syscall, step->detail,
                                    weft_cell_time(step->uncertainty_ns), false};
        char text[PHRASE_BYTES];
        const struct weft_cell cells[] = {
            weft_cell_unsigned((uint64_t)step->begin_ns - begin_ns),
            weft_cell_unsigned(length_of(step)),
            weft_cell_text(weft_host_name(step->host)),
            weft_cell_text(
                THREAD_LABEL(weft_thread_name(step->thread), weft_thread_tid(step->thread))),
            weft_cell_text(phrase(doing, text)),
        };
        TRY(weft_table_add_row(table, cells, error));
    }
    return WEFT_OK;
}

static bool has_one_host(const struct job *job)
{
    return weft_traces_host_count(job->traces) == 1;
}

static enum weft_status tell_steps(struct job *job, const struct outline *outline,
                                   enum narration_length length, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"after_ns", WEFT_UNIT_DURATION, 0}, {"for_ns", WEFT_UNIT_DURATION, 0},
        {"host", WEFT_UNIT_LABEL, 0},        {"thread", WEFT_UNIT_LABEL, 0},
        {"step", WEFT_UNIT_LABEL, 0},
    };
    const size_t left_out = weft_path_segment_count(outline->path) - outline->count;
    char note[PHRASE_BYTES];
    (void)snprintf(note, sizeof note, "Not shown: %s shorter step%s, %s in all.%s",
                   NUMBER(left_out), PLURAL(left_out), DURATION((int64_t)outline->left_out_ns),
                   length == NARRATION_FULL ? " --limit 0 lists every step." : "");
    struct weft_table *steps = NULL;
    TRY(weft_table_create(columns, COUNT_OF(columns), &steps, error));
    struct section section = {
        .table = steps, .note = left_out > 0 ? note : NULL, .has_one_host = has_one_host(job)};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        section.columns[i] = (struct section_column){columns[i].name, .unit = columns[i].unit};
    }
    enum weft_status status = list_steps(outline, steps, error);
    if (status == WEFT_OK) {
        status = weft_cli_tell_section(job, &section, error);
    }
    weft_table_destroy(steps);
    return status;
}

static enum weft_status tell_causes(struct job *job, const struct weft_report *report, size_t rows,
                                    struct weft_error **error)
{
    char heading[PHRASE_BYTES];
    (void)snprintf(heading, sizeof heading, "  Its %s steps, summed by cause:",
                   NUMBER(weft_path_segment_count(weft_report_path(report))));
    const struct section section = {
        .heading = heading,
        .table = weft_report_table(report, "causes"),
        .columns = {{"share_ppm", .unit = WEFT_UNIT_SHARE},
                    {"total_ns", .unit = WEFT_UNIT_DURATION},
                    {.title = "host"},
                    {"thread", .make = weft_cli_thread_cell},
                    {"cause", .make = make_cause}},
        .rows = rows,
        .has_one_host = has_one_host(job),
    };
    return weft_cli_tell_section(job, &section, error);
}

static enum weft_status tell_slow_causes(struct job *job, const struct weft_report *report,
                                         size_t rows, struct weft_error **error)
{
    int64_t count = 0;
    const struct weft_table *slow = weft_report_table(report, "slow");
    for (size_t row = 0; row < weft_table_row_count(slow); row++) {
        count += weft_table_value(slow, row, "waits").integer;
    }
    char heading[PHRASE_BYTES];
    (void)snprintf(heading, sizeof heading,
                   "  %s%s of these waits took at least %d times the median:",
                   count == WEFT_REPORT_SLOW_LIMIT ? "The longest " : "", NUMBER(count),
                   WEFT_REPORT_SLOW_FACTOR);
    const struct section section = {
        .heading = heading,
        .table = slow,
        .columns = {{"waits", .unit = WEFT_UNIT_COUNT},
                    {"total_ns", .unit = WEFT_UNIT_DURATION},
                    {"longest", WEFT_UNIT_DURATION, .source = "max_ns"},
                    {.title = "host"},
                    {"thread", .make = weft_cli_thread_cell},
                    {"main cause", .make = make_cause}},
        .rows = rows,
        .has_one_host = has_one_host(job),
    };
    TRY(weft_cli_tell_section(job, &section, error));
    return tell_kinds(job, "Their time by kind:", weft_report_table(report, "slow_kinds"), error);
}

/* One cause is named only if it took most of the time. Many small ones may be of one kind. */
static enum weft_status tell_gist(struct job *job, const struct weft_report *report,
                                  struct weft_error **error)
{
    const struct weft_table *causes = weft_report_table(report, "causes");
    const int64_t share_ppm = weft_table_value(causes, 0, "share_ppm").integer;
    if (share_ppm < NEARLY_ALL_PPM) {
        TRY(tell_kinds(job, "That time by kind:", weft_report_table(report, "kinds"), error));
    }
    return share_ppm < MOST_PPM
               ? WEFT_OK
               : weft_cli_tell_line(job, error, "For %s of that time, %s%s%s was %s.",
                                    QUANTITY(share_ppm, WEFT_UNIT_SHARE),
                                    THREAD_CELL(causes, 0).text, has_one_host(job) ? "" : " on ",
                                    has_one_host(job) ? "" : weft_cli_text(causes, 0, "host"),
                                    CAUSE_PHRASE(causes, 0));
}

enum weft_status weft_cli_narrate(struct job *job, const struct weft_report *report,
                                  enum narration_length length, struct weft_error **error)
{
    const size_t step_count = weft_path_segment_count(weft_report_path(report));
    if (step_count == 0) {
        return WEFT_OK;
    }
    const bool is_full = length == NARRATION_FULL;
    const size_t cause_rows = is_full ? FULL_CAUSES : BRIEF_CAUSES;
    TRY(tell_gist(job, report, error));
    /* Steps that cover less than half of the path would mislead. */
    const struct outline outline =
        outline_of(weft_report_path(report), is_full ? FULL_STEPS : BRIEF_STEPS);
    const bool has_outline = outline.left_out_ns <= outline.whole_ns / 2;
    if (has_outline) {
        TRY(tell_steps(job, &outline, length, error));
    }
    if (!has_outline || (is_full && step_count > 1)) {
        TRY(tell_causes(job, report, cause_rows, error));
    }
    if (is_full && !has_outline) {
        TRY(weft_cli_tell_line(job, error, "--limit 0 lists every step."));
    }
    return weft_report_table(report, "slow") ? tell_slow_causes(job, report, cause_rows, error)
                                             : WEFT_OK;
}
