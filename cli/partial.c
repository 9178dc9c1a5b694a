/* What the frame adds to a result, so that it can be merged with its like and shown elsewhere. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"

enum {
    MISSING_TEXT_BYTES = 512
};

#define DIGEST_START UINT64_C(0xcbf29ce484222325)

static enum weft_status set_number(struct weft_result *result, const char *name, uint64_t number,
                                   struct weft_error **error)
{
    char text[WEFT_QUANTITY_BYTES];
    (void)snprintf(text, sizeof text, "%" PRIu64, number);
    return weft_result_set(result, name, text, error);
}

/* FNV-1a: it tells a mistake, not a forgery. */
static uint64_t digest_with(uint64_t digest, uint64_t value)
{
    return (digest ^ value) * UINT64_C(0x100000001b3);
}

static uint64_t digest_window(uint64_t digest, struct weft_window window)
{
    return digest_with(digest_with(digest, (uint64_t)window.begin_ns), (uint64_t)window.end_ns);
}

/* A clock file is known by its content, and clocks found on the spot by where they put the traces.
 */
static enum weft_status record_clocks(const struct job *job, struct weft_result *result,
                                      struct weft_error **error)
{
    uint64_t digest = DIGEST_START;
    if (weft_cli_has(job, "clocks")) {
        FILE *file = fopen(weft_cli_value(job, "clocks"), "rbe");
        if (!file) {
            return FAIL(error, WEFT_ERROR_SYSTEM, "%s: cannot open: %m",
                        weft_cli_value(job, "clocks"));
        }
        for (int byte = getc(file); byte != EOF; byte = getc(file)) {
            digest = digest_with(digest, (uint64_t)byte);
        }
        (void)fclose(file);
        return set_number(result, "clock file", digest, error);
    }
    if (!job->sync) {
        return WEFT_OK;
    }
    for (size_t i = 0; i < weft_traces_trace_count(job->traces); i++) {
        digest = digest_window(digest, weft_trace_packet_span(weft_traces_trace(job->traces, i)));
    }
    return set_number(result, "set of synchronised hosts", digest, error);
}

/* Periods start where the job does, and those of parts that start apart would not line up. */
static enum weft_status record_first_period(const struct job *job, struct weft_result *result,
                                            struct weft_error **error)
{
    if (!weft_cli_has(job, "every")) {
        return WEFT_OK;
    }
    struct weft_window span = job->window;
    if (span.begin_ns == INT64_MIN) {
        TRY(weft_traces_event_span(job->traces, &span, error));
    }
    char text[WEFT_QUANTITY_BYTES];
    return weft_result_set(result, "start of --every (give each the same --begin, and use --part)",
                           weft_quantity_format(span.begin_ns, WEFT_UNIT_INSTANT, text), error);
}

/* +1s counts from the first event, and so is another time in a part that has other traces. */
static enum weft_status record_origin(const struct job *job, struct weft_result *result,
                                      struct weft_error **error)
{
    if (!weft_cli_has_relative_time(job)) {
        return WEFT_OK;
    }
    struct weft_window span;
    TRY(weft_traces_event_span(job->traces, &span, error));
    char text[WEFT_QUANTITY_BYTES];
    return weft_result_set(result, "origin of +TIME (give each an absolute time)",
                           weft_quantity_format(span.begin_ns, WEFT_UNIT_INSTANT, text), error);
}

/* Shares of --part fit together only if they were cut from the same whole. */
static enum weft_status record_inputs(const struct job *job, struct weft_result *result,
                                      struct weft_error **error)
{
    uint64_t digest = digest_window(DIGEST_START, job->window);
    for (size_t i = 0; i < weft_traces_trace_count(job->traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(job->traces, i);
        for (const char *name = weft_host_name(weft_trace_host(trace)); *name; name++) {
            digest = digest_with(digest, (unsigned char)*name);
        }
        digest = digest_with(digest, weft_trace_packet_count(trace));
        digest = digest_window(digest, weft_trace_packet_span(trace));
    }
    return set_number(result, "traces or window (give each --part the same)", digest, error);
}

const char *weft_cli_option_setting(const struct command_option *option,
                                    char name[OPTION_SETTING_BYTES])
{
    (void)snprintf(name, OPTION_SETTING_BYTES, "option --%s", option->name);
    return name;
}

static enum weft_status record_question(const struct job *job, struct weft_result *result,
                                        struct weft_error **error)
{
    TRY(weft_result_set(result, SETTING_COMMAND, job->command->name, error));
    for (size_t i = 0; i < job->option_count; i++) {
        const struct given_option *given = &job->options[i];
        char name[OPTION_SETTING_BYTES];
        if (!(given->option->flags & OPTION_PER_PART) &&
            strcmp(given->option->name, "clocks") != 0) {
            TRY(weft_result_set(result, weft_cli_option_setting(given->option, name),
                                given->option->argument ? given->value : "given", error));
        }
    }
    TRY(record_clocks(job, result, error));
    TRY(record_origin(job, result, error));
    return record_first_period(job, result, error);
}

/* A row for each share of --part that the result holds, or 1 of 1. */
static enum weft_status open_parts(struct weft_result *result, struct weft_tally **parts,
                                   struct weft_error **error)
{
    static const struct weft_tally_column columns[] = {
        {"count", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"index", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"damaged", WEFT_UNIT_LABEL, WEFT_AGGREGATE_GREATEST},
    };
    return weft_result_open_tally(result, "weft parts", columns, COUNT_OF(columns), 0, parts,
                                  error);
}

enum weft_status weft_cli_seal(struct job *job, struct weft_result *result,
                               struct weft_error **error)
{
    struct part part = {0};
    struct weft_tally *parts = NULL;
    TRY(weft_cli_take_warnings(job, error));
    TRY(weft_cli_copy_warnings(result, job->findings, error));
    TRY(weft_cli_read_part(job, &part, error));
    if (weft_cli_has(job, "partial")) {
        TRY(record_question(job, result, error));
        TRY(part.count > 1 ? record_inputs(job, result, error) : WEFT_OK);
    }
    TRY(open_parts(result, &parts, error));
    const struct weft_cell cells[] = {weft_cell_signed(part.count), weft_cell_signed(part.index),
                                      weft_cell_signed(job->skipped_damage)};
    return weft_tally_add(parts, cells, NULL, error);
}

struct part_census {
    int64_t count;
    int64_t present;
    int64_t first_missing;
    bool damaged;
};

/* The rows of the finest cut come last, and are those that are counted. */
static enum weft_status count_part(void *context, const struct weft_tally_row *row,
                                   struct weft_error **error)
{
    (void)error;
    struct part_census *census = context;
    if (row->cells[0].integer != census->count) {
        *census = (struct part_census){.count = row->cells[0].integer, .damaged = census->damaged};
    }
    census->present++;
    census->first_missing += row->cells[1].integer == census->first_missing;
    census->damaged |= row->cells[2].integer != 0;
    return WEFT_OK;
}

static enum weft_status store(struct job *job, const struct weft_result *result,
                              struct weft_error **error)
{
    char *bytes = NULL;
    size_t length = 0;
    TRY(weft_result_encode(result, &bytes, &length, error));
    const enum weft_status status = weft_output_write(job->output, bytes, length, error);
    free(bytes);
    return status;
}

/* A total that lacks a share is a wrong one, and is given only to those who ask to salvage. */
static enum weft_status report_missing(struct job *job, const char *what, struct weft_error **error)
{
    if (!weft_cli_has(job, "salvage")) {
        return FAIL(error, WEFT_ERROR_INVALID,
                    "%s; add what is missing, or give --salvage for the total of the rest", what);
    }
    job->skipped_damage = true;
    return weft_cli_warn(job, error, "%s", what);
}

static enum weft_status check_complete(struct job *job, const struct weft_result *result,
                                       const struct part_census *census, struct weft_error **error)
{
    char what[MISSING_TEXT_BYTES];
    if (census->present < census->count && weft_cli_has(job, "part")) {
        return weft_cli_warn(job, error, "this result holds only 1 of %" PRId64 " parts",
                             census->count);
    }
    if (census->present < census->count) {
        (void)snprintf(what, sizeof what,
                       "the result holds only %" PRId64 " of %" PRId64
                       " parts, and the first that it lacks is %" PRId64 "/%" PRId64,
                       census->present, census->count, census->first_missing + 1, census->count);
        TRY(report_missing(job, what, error));
    }
    for (size_t i = 1; i < weft_result_piece_count(result); i++) {
        const struct weft_piece earlier = weft_result_piece(result, i - 1);
        const struct weft_piece later = weft_result_piece(result, i);
        char begin[WEFT_QUANTITY_BYTES];
        char end[WEFT_QUANTITY_BYTES];
        if (strcmp(earlier.host, later.host) == 0 &&
            earlier.window.end_ns < later.window.begin_ns) {
            (void)snprintf(what, sizeof what, "%.255s: no part covers the time from %s to %s",
                           later.host,
                           weft_quantity_format(earlier.window.end_ns, WEFT_UNIT_INSTANT, begin),
                           weft_quantity_format(later.window.begin_ns, WEFT_UNIT_INSTANT, end));
            TRY(report_missing(job, what, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status unseal(struct job *job, struct weft_result *result,
                               struct part_census *census, struct weft_error **error)
{
    struct weft_tally *parts = NULL;
    TRY(open_parts(result, &parts, error));
    TRY(weft_tally_visit(parts, count_part, census, error));
    job->skipped_damage |= census->damaged;
    return weft_cli_copy_warnings(job->findings, result, error);
}

enum weft_status weft_cli_pool_warnings(struct job *job, struct weft_error **error)
{
    if (!job->sync_team) {
        return WEFT_OK;
    }
    struct weft_result *result = NULL;
    TRY(weft_result_create(&result, error));
    enum weft_status status = weft_cli_seal(job, result, error);
    if (status == WEFT_OK) {
        status = weft_result_gather(result, job->sync_team, error);
    }
    if (status == WEFT_OK) {
        status = unseal(job, result, &(struct part_census){0}, error);
    }
    weft_result_destroy(result);
    return status;
}

enum weft_status weft_cli_deliver(struct job *job, struct weft_result *result,
                                  struct weft_error **error)
{
    struct part_census census = {0};
    TRY(unseal(job, result, &census, error));
    if (!job->command->present) {
        return WEFT_OK;
    }
    if (weft_cli_has(job, "partial")) {
        return store(job, result, error);
    }
    TRY(check_complete(job, result, &census, error));
    return job->command->present(job, result, error);
}
