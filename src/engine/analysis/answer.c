/* A question's table in one call, whichever way its analysis works. */
#include "base/error.h"
#include "base/options.h"
#include "engine/analysis/run.h"

const char *weft_question_argument(const struct weft_question *question, const char *name)
{
    for (size_t i = question->argument_count; i > 0; i--) {
        if (strcmp(question->arguments[i - 1].name, name) == 0) {
            return question->arguments[i - 1].value;
        }
    }
    return NULL;
}

static enum weft_status collect_and_present(const struct weft_question *question,
                                            const struct weft_inquiry *inquiry,
                                            struct weft_result *result, struct weft_table **table,
                                            struct weft_error **error)
{
    TRY(weft_analysis_collect(inquiry->traces, question, 1, inquiry->selection, NULL, result,
                              error));
    TRY(weft_analysis_present(question, result, table, error));
    for (size_t i = 0; i < weft_result_warning_count(result); i++) {
        TRY(weft_table_warn(*table, error, "%s", weft_result_warning(result, i)));
    }
    return WEFT_OK;
}

enum weft_status weft_analysis_answer(const struct weft_question *question,
                                      const struct weft_inquiry *inquiry, struct weft_table **table,
                                      struct weft_error **error)
{
    *table = NULL;
    struct weft_analysis analysis;
    struct weft_inquiry known;
    TRY(weft_question_check(question, &analysis, error));
    TRY(weft_options_copy(&known, sizeof known, inquiry, error));
    known.size = sizeof known;
    if (!known.traces) {
        return weft_fail(error, WEFT_ERROR_USAGE, "%s needs traces", analysis.name);
    }
    struct weft_result *result = NULL;
    enum weft_status status = WEFT_OK;
    if (analysis.answer && !analysis.collect) {
        status = analysis.answer(question, &known, table, error);
    } else if ((status = weft_result_create(&result, error)) == WEFT_OK) {
        status = collect_and_present(question, &known, result, table, error);
    }
    weft_result_destroy(result);
    if (status != WEFT_OK) {
        weft_table_destroy(*table);
        *table = NULL;
    }
    return status;
}
