#include "analysis/slow/slow.h"
#include "analysis/path/calls.h"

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

/* A making of weft_slow. Its options always have a selection. */
struct inquiry {
    struct weft_slow *slow;
    struct weft_slow_options options;
};

/* Adds one host to a result, or all if that is NULL. */
typedef enum weft_status host_reader(const struct inquiry *inquiry, const struct weft_host *host,
                                     struct weft_result *result, struct weft_error **error);

static enum weft_status open_host(const struct inquiry *inquiry, const struct weft_host *host,
                                  struct weft_error **error)
{
    return weft_open_for_reading(inquiry->slow->traces, host, inquiry->options.selection->filter,
                                 error);
}

/* Leaves in rank 0's result what all ranks find. */
static enum weft_status read_hosts(const struct inquiry *inquiry, host_reader *read,
                                   struct weft_result *result, struct weft_error **error)
{
    const struct weft_slow *slow = inquiry->slow;
    struct weft_host *const *hosts = slow->traces->hosts.items;
    if (!slow->team) {
        TRY(weft_traces_check_open(slow->traces, NULL, error));
        return read(inquiry, NULL, result, error);
    }
    for (size_t i = slow->first_host; i < slow->end_host; i++) {
        TRY(weft_open_for_reading(slow->traces, hosts[i], NULL, error));
    }
    for (size_t i = slow->first_host; i < slow->end_host; i++) {
        TRY(open_host(inquiry, hosts[i], error));
        TRY(read(inquiry, hosts[i], result, error));
    }
    return weft_result_gather(result, slow->team, error);
}

static enum weft_status collect_waits(const struct inquiry *inquiry, const struct weft_host *host,
                                      struct weft_result *result, struct weft_error **error)
{
    const struct weft_question question = {.analysis = weft_path_wait_finder()};
    struct weft_selection selection = *inquiry->options.selection;
    if (host && selection.host && host != selection.host) {
        return WEFT_OK;
    }
    selection.host = host ? host : selection.host;
    return weft_analysis_collect(inquiry->slow->traces, &question, 1, &selection, NULL, result,
                                 error);
}

static void wire_call(struct wire *wire, const char **name, const char **host, int64_t *tid)
{
    weft_wire_text(wire, name);
    weft_wire_text(wire, host);
    weft_wire_bytes(wire, tid, sizeof *tid);
}

static enum weft_status write_call(struct weft_result *result, struct wire *wire,
                                   struct weft_error **error)
{
    const struct weft_question question = {.analysis = weft_path_wait_finder()};
    struct weft_table *waits = NULL;
    TRY(weft_analysis_present(&question, result, &waits, error));
    const char *name = NULL;
    for (size_t row = 0; !name && row < weft_table_row_count(waits); row++) {
        const char *host = weft_table_value(waits, row, "host").text;
        int64_t tid = weft_table_value(waits, row, "tid").integer;
        if ((name = weft_table_value(waits, row, "syscall").text)) {
            wire_call(wire, &name, &host, &tid);
        }
    }
    weft_table_destroy(waits);
    return WEFT_OK;
}

/* Without spans, a request shows as a system call that waits for its answer. */
static enum weft_status find_call(const struct inquiry *inquiry, struct choice *choice,
                                  const char **name, struct weft_error **error)
{
    struct weft_slow *slow = inquiry->slow;
    struct weft_result *result = NULL;
    struct wire wire = {0};
    TRY(weft_result_create(&result, error));
    enum weft_status status = read_hosts(inquiry, collect_waits, result, error);
    if (status == WEFT_OK && weft_team_leads(slow->team)) {
        status = write_call(result, &wire, error);
    }
    weft_result_destroy(result);
    if (status == WEFT_OK) {
        status = weft_wire_share(&wire, slow->team, TO_ALL, error);
    }
    if (status == WEFT_OK && weft_wire_has_more(&wire)) {
        const char *host = NULL;
        wire_call(&wire, name, &host, &choice->tid);
        *name = weft_slow_keep(slow, *name);
        choice->host = weft_traces_find_host(slow->traces, host);
    }
    weft_buffer_release(&wire.buffer);
    TRY(status);
    TRY(slow->out_of_memory ? weft_fail_memory(error) : WEFT_OK);
    return *name ? WEFT_OK
                 : weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                             "the traces have no spans, and no system call that waits for an "
                             "answer; name two events with --begin-event and --end-event, or a "
                             "call with --syscall");
}

/* `result` may be NULL, and gains nothing from a failure. */
static enum weft_status try_survey(const struct inquiry *inquiry, const struct weft_host *host,
                                   struct weft_result *result, struct weft_error **error)
{
    struct weft_slow *slow = inquiry->slow;
    for (size_t i = host ? host->index : 0;
         i < (host ? host->index + 1 : slow->traces->hosts.count); i++) {
        weft_survey_release(&slow->surveys[i]);
        slow->surveys[i] = (struct survey){0};
    }
    struct weft_result *own = NULL;
    TRY(weft_result_create(&own, error));
    enum weft_status status = weft_survey_hosts(slow->traces, host, &inquiry->options, slow->spill,
                                                slow->surveys, own, error);
    if (status == WEFT_OK && result) {
        status = weft_result_merge(result, own, error);
    }
    weft_result_destroy(own);
    return status;
}

/* Spans that end on other hosts need all of them open. */
static enum weft_status survey(const struct inquiry *inquiry, const struct weft_host *host,
                               struct weft_result *result, struct weft_error **error)
{
    const enum weft_status status = try_survey(inquiry, host, result, error);
    if (status != WEFT_ERROR_UNSUPPORTED ||
        weft_traces_check_open(inquiry->slow->traces, NULL, NULL) == WEFT_OK) {
        return status;
    }
    if (error) {
        weft_error_destroy(*error);
        *error = NULL;
    }
    TRY(open_host(inquiry, NULL, error));
    return try_survey(inquiry, host, result, error);
}

/* A path has led to it. If another rank has it, this one surveys it as well. */
static enum weft_status lend_tracks(void *context, const struct weft_host *host,
                                    struct weft_error **error)
{
    const struct inquiry *inquiry = context;
    struct weft_slow *slow = inquiry->slow;
    if (host->index < slow->first_host || host->index >= slow->end_host) {
        TRY(open_host(inquiry, host, error));
        TRY(survey(inquiry, host, NULL, error));
    }
    return weft_history_borrow(slow->history, &weft_slow_survey(slow, host)->tracks, error);
}

static bool share_futex(void *context, const struct weft_host *host, int64_t tid,
                        struct weft_window first, struct weft_window second)
{
    const struct survey *notes = weft_slow_survey(((const struct inquiry *)context)->slow, host);
    struct weft_window call;
    struct label one;
    struct label other;
    return weft_survey_find(notes, tid, NOTE_FUTEX, first, &call, &one) &&
           weft_survey_find(notes, tid, NOTE_FUTEX, second, &call, &other) &&
           one.name == other.name &&
           !weft_survey_find(notes, tid, NOTE_SIGNALLED, second, &call, &other);
}

static enum weft_status cut_typical(void *context, size_t index, struct weft_error **error)
{
    struct weft_slow *slow = context;
    struct pick *pick = &slow->picks.items[index];
    if (!pick->is_slow) {
        TRY(weft_slow_cut(slow, pick, error));
        pick->kind->typical_count++;
        for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
            pick->kind->typical_ns[cause] += pick->ns[cause];
        }
    }
    return WEFT_OK;
}

static enum weft_status cut_slow(void *context, size_t index, struct weft_error **error)
{
    struct weft_slow *slow = context;
    struct pick *pick = &slow->picks.items[index];
    if (pick->is_slow) {
        TRY(weft_slow_cut(slow, pick, error));
        weft_slow_settle_cause(slow, pick);
    }
    return WEFT_OK;
}

static enum weft_status explain(struct inquiry *inquiry, struct weft_error **error)
{
    struct weft_slow *slow = inquiry->slow;
    const struct weft_history_options options = {.size = sizeof options,
                                                 .clocks = inquiry->options.clocks};
    TRY(weft_history_create(slow->traces, &options, &slow->history, error));
    slow->history->keeps_waits = true;
    slow->history->lend = lend_tracks;
    slow->history->share_futex = share_futex;
    slow->history->lender = inquiry;
    weft_history_join_team(slow->history, slow->team);
    TRY(weft_history_follow_each(slow->history, slow->picks.count, cut_typical, slow, error));
    TRY(SLOW_SUM(slow, typical_count, OF_ALL_RANKS, error));
    TRY(SLOW_SUM(slow, typical_ns, OF_ALL_RANKS, error));
    TRY(weft_history_follow_each(slow->history, slow->picks.count, cut_slow, slow, error));
    TRY(SLOW_SUM(slow, main_cause_counts, OF_ALL_RANKS, error));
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

static enum weft_status choose(const struct inquiry *inquiry, const struct choice *choice,
                               struct weft_error **error)
{
    struct weft_slow *slow = inquiry->slow;
    struct weft_result *result = NULL;
    TRY(weft_result_create(&result, error));
    enum weft_status status = read_hosts(inquiry, survey, result, error);
    if (status == WEFT_OK && weft_team_leads(slow->team)) {
        status = weft_survey_conclude(&inquiry->options, result, error);
    }
    for (size_t i = 0; status == WEFT_OK && i < weft_result_warning_count(result); i++) {
        status = weft_result_warn(slow->result, weft_result_warning(result, i), error);
    }
    weft_result_destroy(result);
    return status == WEFT_OK ? weft_slow_choose(slow, choice, error) : status;
}

static enum weft_status inquire(struct weft_slow *slow, struct weft_slow_options options,
                                struct weft_error **error)
{
    struct weft_selection selection;
    TRY(weft_options_copy(&selection, sizeof selection, options.selection, error));
    selection.size = sizeof selection;
    options.selection = &selection;
    struct inquiry inquiry = {slow, options};
    struct choice choice;
    struct weft_argument call = {"syscall", NULL};
    bool has_spans = true;
    TRY(read_choice(&options, &choice, error));
    TRY(weft_team_copy(&slow->team_copy, options.team, &slow->team, error));
    TRY(weft_slow_take_hosts(slow, error));
    const bool is_open = !choice.is_of_calls && !choice.is_named;
    TRY(is_open ? weft_traces_may_have_spans(slow->traces, &has_spans, error) : WEFT_OK);
    TRY(has_spans ? choose(&inquiry, &choice, error) : WEFT_OK);
    if (is_open && slow->kind_count == 0 && !(options.flags & WEFT_SLOW_ONLY_SPANS)) {
        TRY(find_call(&inquiry, &choice, &call.value, error));
        choice.is_of_calls = true;
        /* An event loop also polls for what is ready already, such as room to write. */
        choice.takes_only_waits = weft_call_is_poll(call.value);
        TRY(choice.takes_only_waits
                ? weft_result_warn(slow->result, "polls that returned without waiting are left out",
                                   error)
                : WEFT_OK);
        inquiry.options.arguments = &call;
        inquiry.options.argument_count = 1;
        TRY(choose(&inquiry, &choice, error));
    }
    if (weft_slow_total(slow) > 0 && !(options.flags & WEFT_SLOW_ONLY_CHOOSE)) {
        TRY(explain(&inquiry, error));
    }
    return weft_slow_gather_picks(slow, error);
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
