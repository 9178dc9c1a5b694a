#include "view/contents.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"

enum {
    MOST_ARROWS = 50000,
    MOST_SCATTERS = 32,
    MOST_CLOSE_UPS = 8,       /* of the worst of each cause */
    MOST_FLAME_RUNS = 100000, /* of a host, for those to have flame graphs */
    CLOSE_UP_CELLS = 2048,
    CHUNK_EVENTS = 4000,
    REQUEST_BYTES = 96,
};

static void append_part(struct buffer *packed, const void *bytes, size_t length)
{
    weft_buffer_append(packed, &(uint32_t){htole32((uint32_t)length)}, sizeof(uint32_t));
    weft_buffer_append(packed, bytes, length);
}

enum weft_status weft_contents_add(struct contents *contents, const char *request,
                                   struct buffer *answer, struct weft_error **error)
{
    struct buffer *packed = &contents->packed;
    const size_t start = packed->length;
    uLongf length = compressBound(answer->length);
    Bytef *deflated = answer->failed ? NULL : malloc(length);
    packed->failed |= !deflated || compress(deflated, &length, (const Bytef *)answer->bytes,
                                            answer->length) != Z_OK;
    if (!packed->failed) {
        append_part(packed, request, strlen(request));
        append_part(packed, deflated, length);
    }
    free(deflated);
    weft_buffer_release(answer);
    contents->has_fitted = packed->length <= contents->room_bytes;
    packed->length = contents->has_fitted ? packed->length : start;
    const void *noted = contents->has_fitted
                            ? weft_intern(&contents->requests, request, strlen(request))
                            : weft_intern(&contents->crowded_out, request, strcspn(request, "/"));
    return noted && !packed->failed ? WEFT_OK : weft_fail_memory(error);
}

static PRINTF_LIKE(3) enum weft_status
    ask(struct contents *contents, struct weft_error **error, const char *format, ...)
{
    struct buffer request = {0};
    struct buffer answer = {0};
    va_list arguments;
    va_start(arguments, format);
    weft_buffer_vprintf(&request, format, arguments);
    va_end(arguments);
    enum weft_status status = request.failed
                                  ? weft_fail_memory(error)
                                  : weft_timeline_answer(contents->timeline, request.bytes,
                                                         &answer.bytes, &answer.length, error);
    if (status == WEFT_OK) {
        status = weft_contents_add(contents, request.bytes, &answer, error);
    }
    weft_buffer_release(&request);
    return status;
}

static enum weft_status ask_table(struct contents *contents, const char *words, int64_t period_ns,
                                  struct weft_error **error)
{
    const int64_t end_ns = weft_timeline_whole(contents->timeline).end_ns;
    return period_ns > 0 ? ask(contents, error, "table/0/%" PRId64 "/0/:%s\nevery=%" PRId64 "ns",
                               end_ns, words, period_ns)
                         : ask(contents, error, "table/0/%" PRId64 "/0/:%s", end_ns, words);
}

enum weft_status weft_contents_add_essentials(struct contents *contents, size_t room_bytes,
                                              struct weft_error **error)
{
    struct buffer arrows = {0};
    contents->room_bytes = SIZE_MAX;
    TRY(ask(contents, error, "overview"));
    weft_timeline_list_arrows(contents->timeline, weft_timeline_whole(contents->timeline),
                              MINIMUM(room_bytes / 100 + 1, MOST_ARROWS), &arrows);
    return weft_contents_add(contents, "arrows", &arrows, error);
}

static enum weft_status add_scatters(struct contents *contents, struct weft_error **error)
{
    const struct weft_timeline *timeline = contents->timeline;
    const struct weft_table *compared = timeline->slow.compared;
    for (size_t i = 0; compared && i < weft_table_row_count(compared) && i < MOST_SCATTERS; i++) {
        TRY(ask(contents, error, "spans/:%s", weft_table_value(compared, i, "span").text));
    }
    return WEFT_OK;
}

static enum weft_status add_charts(struct contents *contents, struct weft_error **error)
{
    static const char *const tables[] = {"top\nby=host", "io\nby=disk", "io\nby=interface",
                                         "cpus\nby=frequency"};
    const int64_t period_ns = weft_timeline_chart_period(contents->timeline);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        TRY(ask_table(contents, tables[i], period_ns, error));
    }
    return ask(contents, error,
               "levels/0/%" PRId64 "/%" PRId64 "/:", weft_timeline_whole(contents->timeline).end_ns,
               period_ns);
}

static size_t count_runs(const struct shown_host *host)
{
    size_t count = 0;
    for (size_t i = 0; i < host->cpus.count; i++) {
        count += host->cpus.items[i]->runs.track.end.index;
    }
    return count;
}

static enum weft_status add_flames(struct contents *contents, struct weft_error **error)
{
    const struct weft_timeline *timeline = contents->timeline;
    const struct weft_table *causes = timeline->slow.causes;
    TRY(ask_table(contents, "flame\ntime=cpu", 0, error));
    TRY(ask_table(contents, "flame\ntime=off", 0, error));
    for (size_t i = 0; causes && i < weft_table_row_count(causes) && i < MOST_CLOSE_UPS; i++) {
        const struct subject subject = weft_subject_of_row(timeline, causes, i);
        /* Each reads its host from the start. */
        if (subject.thread && count_runs(subject.host) <= MOST_FLAME_RUNS) {
            TRY(ask(contents, error,
                    "table/%" PRId64 "/%" PRId64 "/%td/:flame\ntime=path\ntid=%" PRId64,
                    subject.window.begin_ns, subject.window.end_ns,
                    subject.host - timeline->hosts + 1, subject.thread->tid));
        }
    }
    return WEFT_OK;
}

/* Every lane around a request, as the page shows it after a click. */
static enum weft_status add_close_up(struct contents *contents, struct weft_window window,
                                     struct weft_error **error)
{
    const struct weft_timeline *timeline = contents->timeline;
    const int64_t length_ns = window.end_ns - window.begin_ns;
    const int64_t margin_ns = length_ns / 2 + 1;
    window = (struct weft_window){
        MAXIMUM(window.begin_ns - margin_ns, 0),
        MINIMUM(window.end_ns + margin_ns, weft_timeline_whole(timeline).end_ns)};
    struct buffer lanes = {0};
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        weft_lane_summarise(timeline->tracks.items[i], window, length_ns / CLOSE_UP_CELLS, &lanes);
    }
    char request[REQUEST_BYTES];
    (void)snprintf(request, sizeof request, "lanes/%" PRId64 "/%" PRId64, window.begin_ns,
                   window.end_ns);
    return weft_contents_add(contents, request, &lanes, error);
}

/* What summaries cannot tell of the worst requests. */
static enum weft_status add_close_ups(struct contents *contents, struct weft_error **error)
{
    const struct weft_table *causes = contents->timeline->slow.causes;
    for (size_t i = 0; causes && i < weft_table_row_count(causes) && i < MOST_CLOSE_UPS; i++) {
        const struct weft_window window = weft_subject_of_row(contents->timeline, causes, i).window;
        TRY(add_close_up(contents, window, error));
        TRY(ask(contents, error, "table/%" PRId64 "/%" PRId64 "/0/:top", window.begin_ns,
                window.end_ns));
        TRY(ask(contents, error, "table/%" PRId64 "/%" PRId64 "/0/:cpus", window.begin_ns,
                window.end_ns));
    }
    return WEFT_OK;
}

enum weft_status weft_contents_add_chief(struct contents *contents, size_t room_bytes,
                                         bool has_every_interval, struct weft_error **error)
{
    const struct weft_timeline *timeline = contents->timeline;
    contents->room_bytes = room_bytes;
    TRY(ask(contents, error, "slow"));
    TRY(weft_contents_explain_rows(contents, timeline->slow.causes, MOST_LISTED_SLOW, error));
    TRY(ask(contents, error, "waits"));
    TRY(weft_contents_explain_rows(contents, timeline->waits, MOST_LISTED_WAITS, error));
    TRY(ask_table(contents, "top", 0, error));
    TRY(ask_table(contents, "cpus", 0, error));
    TRY(add_scatters(contents, error));
    TRY(has_every_interval ? WEFT_OK : add_close_ups(contents, error));
    TRY(ask(contents, error, "graphs"));
    TRY(add_charts(contents, error));
    TRY(add_flames(contents, error));
    return weft_contents_explain_rows(contents, timeline->slow.each, MOST_LISTED_SLOW, error);
}

static enum weft_status add_chunk(struct contents *contents, struct weft_window window,
                                  struct buffer *chunk, struct weft_error **error)
{
    char request[REQUEST_BYTES];
    (void)snprintf(request, sizeof request, "events/%" PRId64 "/%" PRId64, window.begin_ns,
                   window.end_ns);
    weft_buffer_append_text(chunk, chunk->length > 0 ? "]" : "[]");
    return weft_contents_add(contents, request, chunk, error);
}

/* From the start and as far as they fit, in chunks that each hold all the events of their window.
 */
static enum weft_status add_events(struct contents *contents, struct weft_error **error)
{
    const struct weft_timeline *timeline = contents->timeline;
    const struct weft_selection selection = {sizeof selection, &timeline->window, timeline->filter,
                                             weft_timeline_only_host(timeline)};
    struct weft_cursor *cursor = NULL;
    const struct weft_event *event = NULL;
    struct buffer chunk = {0};
    struct weft_window window = {0};
    size_t count = 0;
    enum weft_status status = weft_cursor_open(timeline->traces, &selection, &cursor, error);
    contents->has_fitted = true;
    while (status == WEFT_OK && contents->has_fitted &&
           (status = weft_cursor_next(cursor, &event, error)) == WEFT_OK) {
        if (weft_event_time_ns(event) == WEFT_TIME_UNKNOWN) {
            continue;
        }
        const int64_t time_ns = weft_timeline_offset(timeline, weft_event_time_ns(event));
        if (count >= CHUNK_EVENTS && time_ns > window.end_ns) {
            status =
                add_chunk(contents, (struct weft_window){window.begin_ns, time_ns}, &chunk, error);
            window.begin_ns = time_ns;
            count = 0;
        }
        window.end_ns = MAXIMUM(window.end_ns, time_ns);
        weft_buffer_append_text(&chunk, count++ > 0 ? "," : "[");
        status =
            status == WEFT_OK ? weft_timeline_append_event(timeline, event, &chunk, error) : status;
    }
    if (status == WEFT_END) {
        window.end_ns = weft_timeline_whole(timeline).end_ns;
        status = add_chunk(contents, window, &chunk, error);
    }
    weft_buffer_release(&chunk);
    weft_cursor_close(cursor);
    return status;
}

enum weft_status weft_contents_add_details(struct contents *contents, size_t room_bytes,
                                           bool has_every_interval, struct weft_error **error)
{
    contents->room_bytes = room_bytes;
    TRY(ask(contents, error, "stacks/0/%" PRId64, weft_timeline_whole(contents->timeline).end_ns));
    /* Paths get a share before the events, and then what those leave. */
    contents->room_bytes -= (room_bytes - contents->packed.length) / 4 * 3;
    TRY(has_every_interval ? weft_contents_explain_lives(contents, error) : WEFT_OK);
    TRY(weft_contents_explain_waits(contents, error));
    contents->room_bytes = room_bytes;
    TRY(add_events(contents, error));
    return has_every_interval ? weft_contents_explain_lives(contents, error) : WEFT_OK;
}

void weft_contents_release(struct contents *contents)
{
    weft_buffer_release(&contents->packed);
    weft_intern_release(&contents->requests);
    weft_intern_release(&contents->crowded_out);
}
