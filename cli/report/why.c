/* weft why, which tells a story unless a table is asked for. */
#include <stdlib.h>

#include "analysis/analysis.h"
#include "frame.h"
#include "report/prose.h"

static enum weft_status introduce_window(struct job *job, const struct weft_host *host, int64_t tid,
                                         const struct weft_path *path, struct weft_error **error)
{
    const size_t count = weft_path_segment_count(path);
    if (count == 0) {
        return WEFT_OK;
    }
    const int64_t begin_ns = weft_path_segment(path, 0)->begin_ns;
    const uint64_t length_ns = (uint64_t)weft_path_segment(path, count - 1)->end_ns - begin_ns;
    return weft_cli_tell_line(job, error, "The path of thread %s on %s, for %s from %s.",
                              QUANTITY(tid, WEFT_UNIT_THREAD), weft_host_name(host),
                              DURATION(length_ns > INT64_MAX ? INT64_MAX : (int64_t)length_ns),
                              QUANTITY(begin_ns, WEFT_UNIT_INSTANT));
}

static enum weft_status tell(struct job *job, const struct weft_report *report,
                             struct weft_error **error)
{
    int64_t tid = 0;
    const struct weft_host *host = weft_report_subject(report, &tid);
    TRY(weft_cli_adopt_warnings(job, report, error));
    TRY(weft_cli_judge(job, weft_report_table(report, "causes"), error));
    TRY(host ? introduce_window(job, host, tid, weft_report_path(report), error)
             : weft_cli_introduce_wait(job, weft_report_table(report, "waits"), error));
    return weft_cli_narrate(job, report, NARRATION_FULL, error);
}

static enum weft_status run_why(struct job *job, struct weft_error **error)
{
    if (job->format != WEFT_TABLE_ALIGNED || weft_cli_has(job, "summary") ||
        weft_cli_has(job, "sort") || weft_cli_has(job, "limit")) {
        return weft_cli_run_analysis(job, error);
    }
    const struct weft_question question = weft_cli_question(job);
    const struct weft_inquiry inquiry = {sizeof inquiry, job->traces, &job->selection,
                                         .clocks = job->sync};
    struct weft_report *report = NULL;
    enum weft_status status = question.arguments
                                  ? weft_report_why(&question, &inquiry, false, &report, error)
                                  : FAIL_MEMORY(error);
    status = status == WEFT_OK ? tell(job, report, error) : status;
    weft_report_destroy(report);
    free((void *)question.arguments);
    return status;
}

const struct command weft_why_command = {
    .name = "why",
    .topic = TOPIC_ANALYSE,
    .uses = USES_EVENTS | USES_ONE_CLOCK | USES_OUTPUT | USES_TABLE,
    .run = run_why,
};
