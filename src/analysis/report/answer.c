/* One table of a report, as an analysis. */
#include "analysis/built_in.h"
#include "analysis/report/report.h"

static enum weft_status take_table(struct weft_report *report, const char *name,
                                   struct weft_table **table, struct weft_error **error)
{
    *table = weft_report_table(report, name);
    for (size_t i = 0; i < FINDING_COUNT; i++) {
        report->tables[i] = report->tables[i] != *table ? report->tables[i] : NULL;
    }
    return *table
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_USAGE,
                           "this report has no table '%s'; the library's manual lists them", name);
}

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    const char *name = weft_question_argument(question, "table");
    const struct weft_report_options options = {
        .size = sizeof options, .selection = inquiry->selection, .clocks = inquiry->clocks};
    struct weft_result *result = NULL;
    struct weft_report *report = NULL;
    TRY(weft_result_create(&result, error));
    enum weft_status status =
        weft_report_collect(inquiry->traces, inquiry->selection, NULL, result, error);
    if (status == WEFT_OK) {
        status = weft_report_conclude(inquiry->traces, result, &options, &report, error);
    }
    status = status == WEFT_OK ? take_table(report, name ? name : "top", table, error) : status;
    for (size_t i = 0; status == WEFT_OK && i < weft_result_warning_count(result); i++) {
        status = weft_table_warn(*table, error, "%s", weft_result_warning(result, i));
    }
    weft_report_destroy(report);
    weft_result_destroy(result);
    return status;
}

const struct weft_analysis weft_report_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "report",
    .summary = "one of the tables that a report is made of",
    .options =
        (const struct weft_analysis_option[]){
            {"table", "NAME", "such as summary, losses or latencies (default: top)"},
            {0},
        },
    .answer = answer,
    .flags = WEFT_ANALYSIS_NEEDS_ONE_CLOCK,
};
