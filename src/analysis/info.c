/* What is in the traces, without reading their events. */
#include "analysis/info.h"

#include <string.h>

#include "analysis/built_in.h"
#include "base/error.h"
#include "base/intern.h"

static enum weft_status open_tally(struct weft_result *result, struct weft_tally **tally,
                                   struct weft_error **error)
{
    static const struct weft_tally_column columns[] = {
        {"path", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"format", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"begin_ns", WEFT_UNIT_DATE, WEFT_AGGREGATE_KEY},
        {"end_ns", WEFT_UNIT_DATE, WEFT_AGGREGATE_KEY},
        {"duration_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_KEY},
        {"streams", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"packets", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"discarded_events", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"lost_packets", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    };
    return weft_result_open_tally(result, "traces", columns, COUNT_OF(columns), 0, tally, error);
}

/* Of the traces whose clock is not the wall's, but that say when they began by it. */
static enum weft_status open_dates(struct weft_result *result, struct weft_tally **tally,
                                   struct weft_error **error)
{
    static const struct weft_tally_column columns[] = {
        {"path", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"wall_begin_ns", WEFT_UNIT_DATE, WEFT_AGGREGATE_KEY},
    };
    return weft_result_open_tally(result, "dates", columns, COUNT_OF(columns), 0, tally, error);
}

static enum weft_status add_date(struct weft_result *result, const struct weft_trace *trace,
                                 struct weft_error **error)
{
    struct weft_tally *tally = NULL;
    int64_t wall_ns = 0;
    if (!weft_trace_env_integer(trace, "wall_begin_ns", &wall_ns)) {
        return WEFT_OK;
    }
    const struct weft_cell cells[] = {weft_cell_text(weft_trace_path(trace)),
                                      weft_cell_time(wall_ns)};
    TRY(open_dates(result, &tally, error));
    return weft_tally_add(tally, cells, NULL, error);
}

static struct weft_cell sum_losses(const struct weft_trace *trace, enum weft_loss_kind kind)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < weft_trace_loss_count(trace); i++) {
        const struct weft_loss loss = weft_trace_loss(trace, i);
        if (loss.kind == kind && __builtin_add_overflow(sum, loss.count, &sum)) {
            return (struct weft_cell){0};
        }
    }
    return weft_cell_unsigned(sum);
}

static enum weft_status add_trace(struct weft_tally *tally, const struct weft_trace *trace,
                                  struct weft_error **error)
{
    struct weft_window span = weft_trace_packet_span(trace);
    if (span.begin_ns == WEFT_TIME_UNKNOWN || span.end_ns == WEFT_TIME_UNKNOWN) {
        TRY(weft_trace_event_span(trace, &span, error));
    }
    const bool timed = span.begin_ns != WEFT_TIME_UNKNOWN && span.end_ns >= span.begin_ns;
    const struct weft_cell cells[] = {
        weft_cell_text(weft_trace_path(trace)),
        weft_cell_text(weft_host_name(weft_trace_host(trace))),
        weft_cell_text(weft_trace_format(trace)),
        weft_cell_time(span.begin_ns),
        weft_cell_time(span.end_ns),
        timed ? weft_cell_unsigned((uint64_t)span.end_ns - (uint64_t)span.begin_ns)
              : (struct weft_cell){0},
        weft_cell_unsigned(weft_trace_stream_count(trace)),
        weft_cell_unsigned(weft_trace_packet_count(trace)),
        sum_losses(trace, WEFT_LOSS_EVENTS),
        sum_losses(trace, WEFT_LOSS_PACKETS),
    };
    return weft_tally_add(tally, cells, NULL, error);
}

static enum weft_status collect(const struct weft_question *question,
                                const struct weft_inquiry *piece, struct weft_result *result,
                                struct weft_error **error)
{
    if (weft_question_argument(question, "events")) {
        return weft_info_collect_fields(piece->traces, piece->selection->host, result, error);
    }
    struct weft_tally *tally = NULL;
    TRY(weft_traces_check(piece->traces, error));
    TRY(open_tally(result, &tally, error));
    for (size_t i = 0; i < weft_traces_trace_count(piece->traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(piece->traces, i);
        if (!piece->selection->host || weft_trace_host(trace) == piece->selection->host) {
            TRY(add_trace(tally, trace, error));
            TRY(add_date(result, trace, error));
        }
    }
    return WEFT_OK;
}

enum {
    DATE_COLUMN = 10 /* the last; it is there only if a trace has such a date */
};

struct listing {
    struct weft_table *table;
    struct intern_set dates; /* by path */
};

static enum weft_status note_date(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    struct intern_set *dates = &((struct listing *)context)->dates;
    const char *path = row->cells[0].kind == WEFT_CELL_TEXT ? row->cells[0].text : "";
    struct interned *entry = weft_intern(dates, path, strlen(path));
    const struct weft_cell date = weft_cell_time(row->cells[1].integer);
    return entry && (entry->value = weft_arena_copy(&dates->arena, &date, sizeof date))
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status add_row(void *context, const struct weft_tally_row *row,
                                struct weft_error **error)
{
    const struct listing *listing = context;
    const char *path = row->cells[0].kind == WEFT_CELL_TEXT ? row->cells[0].text : "";
    const struct interned *date = weft_intern_find(&listing->dates, path, strlen(path));
    struct weft_cell cells[DATE_COLUMN + 1] = {0};
    memcpy(cells, row->cells, DATE_COLUMN * sizeof *cells);
    if (date) {
        cells[DATE_COLUMN] = *(const struct weft_cell *)date->value;
    }
    return weft_table_add_row(listing->table, cells, error);
}

static enum weft_status tabulate_traces(struct weft_result *result, struct weft_table **table,
                                        struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"path", WEFT_UNIT_LABEL, 0},
        {"host", WEFT_UNIT_LABEL, 0},
        {"format", WEFT_UNIT_LABEL, 0},
        {"begin_ns", WEFT_UNIT_DATE, 0},
        {"end_ns", WEFT_UNIT_DATE, WEFT_COLUMN_FOR_SCRIPTS},
        {"duration_ns", WEFT_UNIT_DURATION, WEFT_COLUMN_FOR_PEOPLE},
        {"streams", WEFT_UNIT_COUNT, 0},
        {"packets", WEFT_UNIT_COUNT, 0},
        {"discarded_events", WEFT_UNIT_COUNT, 0},
        {"lost_packets", WEFT_UNIT_COUNT, 0},
        [DATE_COLUMN] = {"wall_begin_ns", WEFT_UNIT_DATE, 0},
    };
    struct weft_tally *tally = NULL;
    struct weft_tally *dates = NULL;
    TRY(open_tally(result, &tally, error));
    TRY(open_dates(result, &dates, error));
    struct listing listing = {0};
    enum weft_status status = weft_tally_visit(dates, note_date, &listing, error);
    if (status == WEFT_OK) {
        status = weft_table_create(columns, DATE_COLUMN + (listing.dates.by_number.count > 0),
                                   table, error);
    }
    listing.table = *table;
    status = status == WEFT_OK ? weft_tally_visit(tally, add_row, &listing, error) : status;
    weft_intern_release(&listing.dates);
    return status;
}

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    return weft_question_argument(question, "events")
               ? weft_info_tabulate_fields(inquiry->result, table, error)
               : tabulate_traces(inquiry->result, table, error);
}

const struct weft_analysis weft_info_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "info",
    .summary = "what is in the traces, without reading their events",
    .description = "Lists each trace with its host, its time and what the tracer lost. With "
                   "--events, it lists the fields of every kind of event that is declared, under "
                   "the names that --filter takes.",
    .examples = "weft info traces/\n"
                "weft info --events trace/ | grep sched_switch\n",
    .options =
        (const struct weft_analysis_option[]){
            {"events", NULL, "list the event names, their fields and their types"},
            {0},
        },
    .answer = answer,
    .collect = collect,
};
