/* weft why */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"
#include "report/prose.h"

enum {
    MOST_SUGGESTIONS = 5
};

/* What --thread names. */
struct subject {
    const struct weft_host *host; /* NULL until it is known */
    const char *name;             /* NULL if it is named by its tid */
    int64_t tid;
};

/* Names of hosts and of threads may both hold colons. */
static struct subject parse_subject(const struct weft_traces *traces, const char *text)
{
    const size_t host_count = weft_traces_host_count(traces);
    struct subject subject = {.host = host_count == 1 ? weft_traces_host(traces, 0) : NULL,
                              .name = text};
    for (size_t i = 0; i < host_count; i++) {
        const struct weft_host *host = weft_traces_host(traces, i);
        const size_t length = strlen(weft_host_name(host));
        if (strncmp(text, weft_host_name(host), length) == 0 && text[length] == ':') {
            subject = (struct subject){.host = host, .name = text + length + 1};
        }
    }
    const char *name = subject.name;
    const bool is_hexadecimal = name[0] == '0' && (name[1] == 'x' || name[1] == 'X');
    char *rest = NULL;
    subject.tid = strtoll(name, &rest, is_hexadecimal ? 16 : 10);
    subject.name = rest == name || *rest || subject.tid < 0 ? name : NULL;
    return subject;
}

static bool is_meant(const struct subject *subject, const struct weft_table *threads, size_t row)
{
    const char *name = weft_table_value(threads, row, "thread").text;
    return subject->name ? name && strcmp(name, subject->name) == 0
                         : weft_table_value(threads, row, "tid").integer == subject->tid;
}

static struct subject subject_of(const struct job *job, const struct weft_table *threads,
                                 size_t row)
{
    return (struct subject){weft_traces_find_host(job->traces, weft_cli_text(threads, row, "host")),
                            NULL, weft_table_value(threads, row, "tid").integer};
}

/* What --thread could mean, from the busiest down. */
struct choices {
    struct subject first;
    size_t count;
    char list[MOST_SUGGESTIONS * PHRASE_BYTES];
};

/* Threads that never ran count only if no other is meant. */
static void list_choices(const struct job *job, const struct weft_table *threads,
                         const struct subject *subject, struct choices *choices)
{
    struct subject last = {0};
    bool has_run = false;
    for (size_t row = 0; row < weft_table_row_count(threads); row++) {
        const bool runs = weft_table_value(threads, row, "cpu_ns").integer > 0;
        if (!is_meant(subject, threads, row) || (has_run && !runs)) {
            continue;
        }
        const struct subject next = subject_of(job, threads, row);
        if (choices->count == 0) {
            choices->first = next;
        }
        if ((next.host != last.host || next.tid != last.tid) &&
            choices->count++ < MOST_SUGGESTIONS) {
            const size_t used = strlen(choices->list);
            (void)snprintf(choices->list + used, sizeof choices->list - used, "%s%s:%s",
                           used > 0 ? ", " : "", weft_host_name(next.host),
                           QUANTITY(next.tid, WEFT_UNIT_THREAD));
        }
        last = next;
        has_run |= runs;
    }
}

static enum weft_status find_choices(const struct job *job, const struct subject *subject,
                                     const struct weft_window *window, struct choices *choices,
                                     struct weft_error **error)
{
    const struct weft_question question = {.analysis =
                                               weft_registry_find(job->catalog->registry, "top")};
    const struct weft_selection selection = {
        .size = sizeof selection, .window = window, .host = subject->host};
    struct weft_result *result = NULL;
    struct weft_table *threads = NULL;
    TRY(weft_result_create(&result, error));
    enum weft_status status =
        weft_analysis_collect(job->traces, &question, 1, &selection, NULL, result, error);
    if (status == WEFT_OK) {
        status = weft_analysis_present(&question, result, &threads, error);
    }
    if (status == WEFT_OK) {
        list_choices(job, threads, subject, choices);
    }
    weft_table_destroy(threads);
    weft_result_destroy(result);
    return status;
}

/* Gives it a host and a tid. Of threads that share a name, the busiest in the window is meant. */
static enum weft_status settle_subject(struct job *job, struct subject *subject,
                                       struct weft_error **error)
{
    if (subject->host && !subject->name) {
        return WEFT_OK;
    }
    struct choices choices = {0};
    if (subject->name && job->selection.window) {
        TRY(find_choices(job, subject, job->selection.window, &choices, error));
    }
    if (choices.count == 0) {
        TRY(find_choices(job, subject, NULL, &choices, error));
    }
    const char *typed = weft_cli_value(job, "thread");
    const char *more = choices.count > MOST_SUGGESTIONS ? " and others" : "";
    if (choices.count == 0) {
        return FAIL(error, WEFT_ERROR_UNSUPPORTED,
                    "there is no thread '%s'; 'weft top' lists the hosts and their threads", typed);
    }
    if (choices.count > 1 && !subject->name) {
        return FAIL(error, WEFT_ERROR_USAGE, "--thread %s could mean %s%s", typed, choices.list,
                    more);
    }
    *subject = choices.first;
    return choices.count > 1
               ? weft_cli_warn(job, error,
                               "%s threads are named '%s'; this is the one that ran longest, the "
                               "first of %s%s",
                               NUMBER(choices.count), typed, choices.list, more)
               : WEFT_OK;
}

static bool wants_story(const struct job *job)
{
    return job->format == WEFT_TABLE_ALIGNED && !weft_cli_has(job, "summary") &&
           !weft_cli_has(job, "sort") && !weft_cli_has(job, "limit");
}

static enum weft_status show(struct job *job, const struct weft_report *report,
                             struct weft_error **error)
{
    if (wants_story(job)) {
        TRY(weft_cli_judge(job, weft_report_table(report, "causes"), error));
        return weft_cli_narrate(job, report, NARRATION_FULL, error);
    }
    if (weft_cli_has(job, "summary")) {
        return weft_cli_show(job, weft_report_table(report, "causes"), error);
    }
    struct weft_table *segments = NULL;
    TRY(weft_path_tabulate(weft_report_path(report), WEFT_PATH_SEGMENTS, &segments, error));
    const enum weft_status status = weft_cli_show(job, segments, error);
    weft_table_destroy(segments);
    return status;
}

static enum weft_status introduce_window(struct job *job, const struct subject *subject,
                                         const struct weft_path *path, struct weft_error **error)
{
    const size_t count = weft_path_segment_count(path);
    if (count == 0) {
        return weft_cli_warn(job, error, "the window lies outside the life of thread %s",
                             QUANTITY(subject->tid, WEFT_UNIT_THREAD));
    }
    const int64_t begin_ns = weft_path_segment(path, 0)->begin_ns;
    const uint64_t length_ns = (uint64_t)weft_path_segment(path, count - 1)->end_ns - begin_ns;
    return wants_story(job)
               ? weft_cli_tell_line(
                     job, error, "The path of thread %s on %s, for %s from %s.",
                     QUANTITY(subject->tid, WEFT_UNIT_THREAD), weft_host_name(subject->host),
                     DURATION(length_ns > INT64_MAX ? INT64_MAX : (int64_t)length_ns),
                     QUANTITY(begin_ns, WEFT_UNIT_INSTANT))
               : WEFT_OK;
}

/* The path in `window`; or if that is NULL, of the worst wait. */
static enum weft_status follow(struct job *job, const struct subject *subject,
                               const struct weft_window *window, struct weft_report **report,
                               struct weft_error **error)
{
    struct weft_selection selection = job->selection;
    selection.host = subject->host;
    const struct weft_report_options options = {
        .size = sizeof options,
        .selection = &selection,
        .clocks = job->sync,
        .tid = weft_cli_has(job, "thread") && !subject->name ? &subject->tid : NULL,
        .thread_name = subject->name,
        .omits_slow = !wants_story(job),
        .path_window = window,
    };
    TRY(weft_report_explain(job->traces, &options, report, error));
    return weft_cli_adopt_warnings(job, *report, error);
}

static enum weft_status explain_window(struct job *job, const struct subject *subject,
                                       struct weft_report **report, struct weft_error **error)
{
    TRY(follow(job, subject, &job->window, report, error));
    TRY(introduce_window(job, subject, weft_report_path(*report), error));
    return show(job, *report, error);
}

static enum weft_status refuse_without_waits(struct job *job, struct subject *subject,
                                             struct weft_error **error)
{
    if (!weft_cli_has(job, "thread")) {
        return FAIL(
            error, WEFT_ERROR_UNSUPPORTED,
            "no thread is seen to wait for another or for a disk; name one with --thread, or "
            "record the kernel's sched_switch and sched_waking");
    }
    /* These say so if the thread or the events are missing. */
    TRY(settle_subject(job, subject, error));
    struct weft_report *report = NULL;
    const enum weft_status status = follow(job, subject, &(struct weft_window){0}, &report, error);
    weft_report_destroy(report);
    TRY(status);
    return FAIL(error, WEFT_ERROR_UNSUPPORTED,
                "%s: no whole wait of thread %s ends in what is selected; leave out "
                "--worst to see all its time",
                weft_host_name(subject->host), QUANTITY(subject->tid, WEFT_UNIT_THREAD));
}

static enum weft_status explain_worst(struct job *job, struct subject *subject,
                                      struct weft_report **report, struct weft_error **error)
{
    TRY(follow(job, subject, NULL, report, error));
    if (!weft_report_path(*report)) {
        return refuse_without_waits(job, subject, error);
    }
    if (wants_story(job)) {
        TRY(weft_cli_introduce_wait(job, weft_report_table(*report, "waits"), error));
    }
    return show(job, *report, error);
}

static enum weft_status run_why(struct job *job, struct weft_error **error)
{
    const bool wants_worst = weft_cli_has(job, "worst") || !weft_cli_has(job, "thread");
    if (job->filter && !wants_worst) {
        return FAIL(
            error, WEFT_ERROR_USAGE,
            "a path needs every event, so --filter only chooses among the waits of --worst");
    }
    struct subject subject = {0};
    if (weft_cli_has(job, "thread")) {
        subject = parse_subject(job->traces, weft_cli_value(job, "thread"));
        /* The worst wait is sought among all the threads of a name. */
        TRY(wants_worst && subject.name ? WEFT_OK : settle_subject(job, &subject, error));
    }
    struct weft_report *report = NULL;
    const enum weft_status status = wants_worst ? explain_worst(job, &subject, &report, error)
                                                : explain_window(job, &subject, &report, error);
    weft_report_destroy(report);
    return status;
}

const struct command weft_why_command = {
    .name = "why",
    .summary = "what a thread was waiting for: its critical path",
    .description =
        "Follows each wait of a thread to what ended it: another thread, whose own path then takes "
        "its place, a timer, a disk, an interrupt, or a packet and the thread that sent it, on "
        "whichever host. The steps tile the window, and what the trace cannot explain is unknown. "
        "Several hosts are synchronised first.\n"
        "Without --thread it explains the wait that stands out most, as 'weft report' does. JSON, "
        "CSV, --sort and --limit give a row for each step.",
    .examples = "weft why traces/\n"
                "weft why --thread nginx --worst traces/\n"
                "weft why --thread web1:4242 --begin +1.5s --end +1.6s --format json traces/\n",
    .topic = TOPIC_ANALYSE,
    .uses = USES_EVENTS | USES_ONE_CLOCK | USES_OUTPUT | USES_TABLE,
    .options =
        (const struct command_option[]){
            {.name = "thread",
             .argument = "[HOST:]TID",
             .help = "the thread to explain; or a name, for the busiest that has it"},
            {.name = "worst",
             .help = "explain its longest wait that ends in the window; with a name, of any such "
                     "thread"},
            {.name = "summary", .help = "give only the causes, ranked by their total time"},
            {0},
        },
    .run = run_why,
};
