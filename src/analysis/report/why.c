/* Whose path `why` follows, and when. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/built_in.h"
#include "analysis/report/report.h"
#include "base/buffer.h"
#include "base/options.h"

enum {
    MOST_SUGGESTIONS = 5
};

#define TID(tid) weft_quantity_format(tid, WEFT_UNIT_THREAD, (char[WEFT_QUANTITY_BYTES]){0})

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

struct why {
    struct weft_inquiry inquiry;
    struct weft_selection selection;
    const char *typed; /* or NULL */
    bool omits_slow;
    struct subject subject;
    /* What it could mean, from the busiest down. */
    struct subject first_choice;
    size_t choice_count;
    struct buffer choices;
};

/* Threads that never ran count only if no other is meant. */
static void list_choices(struct why *why, const struct weft_table *threads)
{
    struct subject last = {0};
    bool has_run = false;
    for (size_t row = 0; row < weft_table_row_count(threads); row++) {
        const bool runs = weft_table_value(threads, row, "cpu_ns").integer > 0;
        if (!is_meant(&why->subject, threads, row) || (has_run && !runs)) {
            continue;
        }
        const struct subject next = {
            weft_traces_find_host(why->inquiry.traces, weft_report_text(threads, row, "host")),
            NULL, weft_table_value(threads, row, "tid").integer};
        if (why->choice_count == 0) {
            why->first_choice = next;
        }
        if ((next.host != last.host || next.tid != last.tid) &&
            why->choice_count++ < MOST_SUGGESTIONS) {
            weft_buffer_printf(&why->choices, "%s%s:%s", why->choices.length > 0 ? ", " : "",
                               weft_host_name(next.host), TID(next.tid));
        }
        last = next;
        has_run |= runs;
    }
    if (why->choice_count > MOST_SUGGESTIONS) {
        weft_buffer_append_text(&why->choices, " and others");
    }
}

static enum weft_status find_choices(struct why *why, const struct weft_window *window,
                                     struct weft_error **error)
{
    const struct weft_question question = {.analysis = &weft_top_analysis};
    const struct weft_selection selection = {
        .size = sizeof selection, .window = window, .host = why->subject.host};
    const struct weft_inquiry inquiry = {sizeof inquiry, why->inquiry.traces,
                                         .selection = &selection};
    struct weft_table *threads = NULL;
    TRY(weft_analysis_answer(&question, &inquiry, &threads, error));
    list_choices(why, threads);
    weft_table_destroy(threads);
    return why->choices.failed ? weft_fail_memory(error) : WEFT_OK;
}

/* Gives it a host and a tid. Of threads that share a name, the busiest in the window is meant. */
static enum weft_status settle_subject(struct why *why, struct weft_error **error)
{
    struct subject *subject = &why->subject;
    if (subject->host && !subject->name) {
        return WEFT_OK;
    }
    if (subject->name && why->selection.window) {
        TRY(find_choices(why, why->selection.window, error));
    }
    TRY(why->choice_count == 0 ? find_choices(why, NULL, error) : WEFT_OK);
    if (why->choice_count == 0) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                         "there is no thread '%s'; 'weft top' lists the hosts and their threads",
                         why->typed);
    }
    if (why->choice_count > 1 && !subject->name) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--thread %s could mean %s", why->typed,
                         why->choices.bytes);
    }
    *subject = why->first_choice;
    return WEFT_OK;
}

/* The path in `window`; or if that is NULL, of the worst wait. */
static enum weft_status follow(const struct why *why, const struct weft_window *window,
                               struct weft_report **report, struct weft_error **error)
{
    struct weft_selection selection = why->selection;
    selection.host = why->subject.host ? why->subject.host : selection.host;
    const struct weft_report_options options = {
        .size = sizeof options,
        .selection = &selection,
        .clocks = why->inquiry.clocks,
        .tid = why->typed && !why->subject.name ? &why->subject.tid : NULL,
        .thread_name = why->subject.name,
        .omits_slow = why->omits_slow,
        .path_window = window,
    };
    return weft_report_explain(why->inquiry.traces, &options, report, error);
}

static enum weft_status explain_window(const struct why *why, struct weft_report **report,
                                       struct weft_error **error)
{
    const struct weft_window all = {INT64_MIN, INT64_MAX};
    TRY(follow(why, why->selection.window ? why->selection.window : &all, report, error));
    (*report)->host = why->subject.host;
    (*report)->tid = why->subject.tid;
    struct weft_table *causes = (*report)->tables[FINDING_CAUSES];
    if (why->choice_count > 1) {
        char count[WEFT_QUANTITY_BYTES];
        TRY(weft_table_warn(
            causes, error,
            "%s threads are named '%s'; this is the one that ran longest, the first of %s",
            weft_quantity_format((int64_t)why->choice_count, WEFT_UNIT_COUNT, count), why->typed,
            why->choices.bytes));
    }
    return weft_path_segment_count((*report)->path) == 0
               ? weft_table_warn(causes, error, "the window lies outside the life of thread %s",
                                 TID(why->subject.tid))
               : WEFT_OK;
}

static enum weft_status refuse_without_waits(struct why *why, struct weft_error **error)
{
    if (!why->typed) {
        return weft_fail(
            error, WEFT_ERROR_UNSUPPORTED,
            "no thread is seen to wait for another or for a disk; name one with --thread, or "
            "record the kernel's sched_switch and sched_waking");
    }
    /* These say so if the thread or the events are missing. */
    TRY(settle_subject(why, error));
    struct weft_report *report = NULL;
    TRY(follow(why, &(struct weft_window){0}, &report, error));
    weft_report_destroy(report);
    return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                     "%s: no whole wait of thread %s ends in what is selected; leave out "
                     "--worst to see all its time",
                     weft_host_name(why->subject.host), TID(why->subject.tid));
}

static enum weft_status explain(struct why *why, bool wants_worst, struct weft_report **report,
                                struct weft_error **error)
{
    if (why->selection.filter && !wants_worst) {
        return weft_fail(
            error, WEFT_ERROR_USAGE,
            "a path needs every event, so --filter only chooses among the waits of --worst");
    }
    if (why->typed) {
        why->subject = parse_subject(why->inquiry.traces, why->typed);
        /* The worst wait is sought among all the threads of a name. */
        TRY(wants_worst && why->subject.name ? WEFT_OK : settle_subject(why, error));
    }
    if (!wants_worst) {
        return explain_window(why, report, error);
    }
    TRY(follow(why, NULL, report, error));
    return (*report)->path ? WEFT_OK : refuse_without_waits(why, error);
}

enum weft_status weft_report_why(const struct weft_question *question,
                                 const struct weft_inquiry *inquiry, bool omits_slow,
                                 struct weft_report **report, struct weft_error **error)
{
    *report = NULL;
    struct why why = {.typed = weft_question_argument(question, "thread"),
                      .omits_slow = omits_slow};
    TRY(weft_options_copy(&why.inquiry, sizeof why.inquiry, inquiry, error));
    TRY(weft_options_copy(&why.selection, sizeof why.selection, why.inquiry.selection, error));
    why.selection.size = sizeof why.selection;
    const enum weft_status status =
        explain(&why, !why.typed || weft_question_argument(question, "worst"), report, error);
    weft_buffer_release(&why.choices);
    if (status != WEFT_OK) {
        weft_report_destroy(*report);
        *report = NULL;
    }
    return status;
}

const struct weft_host *weft_report_subject(const struct weft_report *report, int64_t *tid)
{
    *tid = report->tid;
    return report->host;
}

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    struct weft_report *report = NULL;
    TRY(weft_report_why(question, inquiry, true, &report, error));
    const struct weft_table *causes = report->tables[FINDING_CAUSES];
    enum weft_status status = weft_path_tabulate(
        report->path,
        weft_question_argument(question, "summary") ? WEFT_PATH_CAUSES : WEFT_PATH_SEGMENTS, table,
        error);
    for (size_t i = 0; status == WEFT_OK && i < weft_table_warning_count(causes); i++) {
        status = weft_table_warn(*table, error, "%s", weft_table_warning(causes, i));
    }
    weft_report_destroy(report);
    return status;
}

const struct weft_analysis weft_why_analysis = {
    .size = sizeof(struct weft_analysis),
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
    .options =
        (const struct weft_analysis_option[]){
            {.name = "thread",
             .argument = "[HOST:]TID",
             .help = "the thread to explain; or a name, for the busiest that has it"},
            {.name = "worst",
             .help = "explain its longest wait that ends in the window; with a name, of any such "
                     "thread"},
            {.name = "summary", .help = "give only the causes, ranked by their total time"},
            {0},
        },
    .answer = answer,
    .flags = WEFT_ANALYSIS_NEEDS_ONE_CLOCK,
};
