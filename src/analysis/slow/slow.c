#include "analysis/slow/slow.h"

#include <string.h>

#include <weft/filter.h>

#include "base/error.h"
#include "base/options.h"
#include "trace/set.h"

enum {
    NOTES_MEMORY_BYTES = 4 << 20
};

const char *weft_slow_keep(struct weft_slow *slow, const char *text)
{
    const struct interned *entry = text ? weft_intern(&slow->texts, text, strlen(text)) : NULL;
    slow->out_of_memory |= text && !entry;
    return entry ? entry->bytes : NULL;
}

/* Without spans, a request shows as a system call that waits for its answer. */
static enum weft_status find_call(struct weft_slow *slow, const struct weft_selection *selection,
                                  struct choice *choice, const char **name,
                                  struct weft_error **error)
{
    const struct weft_question question = {.analysis = weft_path_wait_finder()};
    struct weft_result *result = NULL;
    struct weft_table *waits = NULL;
    TRY(weft_result_create(&result, error));
    enum weft_status status =
        weft_analysis_collect(slow->traces, &question, 1, selection, NULL, result, error);
    if (status == WEFT_OK) {
        status = weft_analysis_present(&question, result, &waits, error);
    }
    for (size_t row = 0; waits && !*name && row < weft_table_row_count(waits); row++) {
        *name = weft_slow_keep(slow, weft_table_value(waits, row, "syscall").text);
        choice->host =
            weft_traces_find_host(slow->traces, weft_table_value(waits, row, "host").text);
        choice->tid = weft_table_value(waits, row, "tid").integer;
    }
    weft_table_destroy(waits);
    weft_result_destroy(result);
    TRY(status);
    TRY(slow->out_of_memory ? weft_fail_memory(error) : WEFT_OK);
    return *name ? WEFT_OK
                 : weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                             "the traces have no spans, and no system call that waits for an "
                             "answer; name two events with --begin-event and --end-event, or a "
                             "call with --syscall");
}

static enum weft_status explain(struct weft_slow *slow, const struct weft_sync *clocks,
                                struct weft_error **error)
{
    const struct weft_history_options options = {.size = sizeof options, .clocks = clocks};
    TRY(weft_history_create(slow->traces, &options, &slow->history, error));
    slow->history->keeps_waits = true;
    for (size_t i = 0; i < slow->traces->hosts.count; i++) {
        TRY(weft_history_borrow(slow->history, &slow->surveys[i].tracks, error));
    }
    for (size_t i = 0; i < slow->picks.count; i++) {
        struct pick *pick = &slow->picks.items[i];
        if (!pick->is_slow) {
            TRY(weft_slow_cut(slow, pick, error));
            pick->kind->typical_count++;
            for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
                pick->kind->typical_ns[cause] += pick->ns[cause];
            }
        }
    }
    for (size_t i = 0; i < slow->picks.count; i++) {
        struct pick *pick = &slow->picks.items[i];
        if (pick->is_slow) {
            TRY(weft_slow_cut(slow, pick, error));
            weft_slow_settle_cause(slow, pick);
        }
    }
    TRY(weft_slow_blame(slow, error));
    return weft_slow_warn(slow, error);
}

static enum weft_status read_choice(const struct weft_slow_options *options, struct choice *choice,
                                    struct weft_error **error)
{
    *choice = (struct choice){
        .is_of_calls = weft_slow_argument(options, "syscall") != NULL,
        .is_named = weft_slow_argument(options, "span") ||
                    weft_slow_argument(options, "begin-event") ||
                    weft_slow_argument(options, "end-event"),
        .above_ns = -1,
    };
    if (choice->is_of_calls && choice->is_named) {
        return weft_fail(error, WEFT_ERROR_USAGE, "give --syscall or spans, but not both");
    }
    const char *above = weft_slow_argument(options, "above");
    return above ? weft_duration_parse(above, &choice->above_ns, error) : WEFT_OK;
}

static enum weft_status choose(struct weft_slow *slow, const struct weft_slow_options *options,
                               const struct choice *choice, struct weft_error **error)
{
    for (size_t i = 0; i < slow->traces->hosts.count; i++) {
        weft_survey_release(&slow->surveys[i]);
        slow->surveys[i] = (struct survey){0};
    }
    TRY(weft_survey_hosts(slow->traces, options, slow->spill, slow->surveys, slow->result, error));
    return weft_slow_choose(slow, choice, error);
}

static enum weft_status inquire(struct weft_slow *slow, struct weft_slow_options options,
                                struct weft_error **error)
{
    struct choice choice;
    struct weft_argument call = {"syscall", NULL};
    bool has_spans = true;
    TRY(read_choice(&options, &choice, error));
    const bool is_open = !choice.is_of_calls && !choice.is_named;
    TRY(is_open ? weft_traces_may_have_spans(slow->traces, &has_spans, error) : WEFT_OK);
    TRY(has_spans ? choose(slow, &options, &choice, error) : WEFT_OK);
    if (is_open && slow->kinds.by_number.count == 0 && !(options.flags & WEFT_SLOW_ONLY_SPANS)) {
        TRY(find_call(slow, options.selection, &choice, &call.value, error));
        choice.is_of_calls = true;
        options.arguments = &call;
        options.argument_count = 1;
        TRY(choose(slow, &options, &choice, error));
    }
    return slow->slow.count > 0 && !(options.flags & WEFT_SLOW_ONLY_CHOOSE)
               ? explain(slow, options.clocks, error)
               : WEFT_OK;
}

enum weft_status weft_slow_create(const struct weft_traces *traces,
                                  const struct weft_slow_options *options, struct weft_slow **slow,
                                  struct weft_error **error)
{
    struct weft_slow_options chosen = {0};
    *slow = NULL;
    TRY(weft_options_copy(&chosen, sizeof chosen, options, error));
    TRY(weft_options_check_flags(chosen.flags, WEFT_SLOW_ONLY_SPANS, error));
    struct weft_slow *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->traces = traces;
    made->spill = weft_spill_create(NOTES_MEMORY_BYTES);
    made->surveys = calloc(traces->hosts.count + 1, sizeof *made->surveys);
    enum weft_status status = made->spill && made->surveys
                                  ? weft_result_create(&made->result, error)
                                  : weft_fail_memory(error);
    if (status == WEFT_OK) {
        status = inquire(made, chosen, error);
    }
    *slow = status == WEFT_OK ? made : NULL;
    weft_slow_destroy(status == WEFT_OK ? NULL : made);
    return status;
}

void weft_slow_destroy(struct weft_slow *slow)
{
    if (!slow) {
        return;
    }
    for (size_t i = 0; i < slow->kinds.by_number.count; i++) {
        struct kind *kind = slow->kinds.by_number.items[i]->value;
        for (size_t cause = 0; kind && cause < CAUSE_COUNT; cause++) {
            weft_map_release(&kind->typical_functions[cause]);
        }
        weft_histogram_destroy(kind ? kind->durations : NULL);
    }
    weft_history_destroy(slow->history);
    for (size_t i = 0; slow->surveys && i < slow->traces->hosts.count; i++) {
        weft_survey_release(&slow->surveys[i]);
    }
    weft_intern_release(&slow->kinds);
    weft_intern_release(&slow->texts);
    weft_intern_release(&slow->habits);
    VECTOR_RELEASE(&slow->picks);
    VECTOR_RELEASE(&slow->slow);
    VECTOR_RELEASE(&slow->pieces);
    weft_arena_release(&slow->arena);
    free(slow->surveys);
    weft_spill_destroy(slow->spill);
    weft_result_destroy(slow->result);
    free(slow);
}

size_t weft_slow_count(const struct weft_slow *slow)
{
    return slow->slow.count;
}

struct weft_slow_span weft_slow_span(const struct weft_slow *slow, size_t index)
{
    return slow->slow.items[index]->path;
}
