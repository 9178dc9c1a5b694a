/* The requests of a served page. Each is a word, then whole numbers, with a slash before each,
 * and perhaps "/:" and a text. */
#include <string.h>

#include "base/error.h"
#include "base/pool.h"
#include "base/text.h"
#include "trace/set.h"
#include "view/timeline.h"
#include "view/values.h"

enum {
    MOST_NUMBERS = 512,
    MOST_CELLS = 1 << 15, /* across a lane */
    MOST_ARROWS = 600,
    MOST_EVENTS = 200,
    MOST_PERIODS = 1 << 12,
};

struct request {
    struct weft_timeline *timeline;
    struct weft_window window;
    const int64_t *numbers; /* after the window's two */
    size_t count;
    const char *text;
    struct buffer *out;
};

static enum weft_status refuse(struct weft_error **error)
{
    return weft_fail(error, WEFT_ERROR_USAGE, "this is not a request that the page makes");
}

static enum weft_status answer_overview(const struct request *request, struct weft_error **error)
{
    (void)error;
    const struct buffer *overview = &request->timeline->overview;
    weft_buffer_append(request->out, overview->bytes, overview->length);
    return WEFT_OK;
}

/* The page asks this after its first picture, for the work that could wait until then. */
static enum weft_status answer_ready(const struct request *request, struct weft_error **error)
{
    (void)error;
    weft_sketch_keep(request->timeline);
    weft_buffer_append_text(request->out, "true");
    return WEFT_OK;
}

static enum weft_status answer_slow(const struct request *request, struct weft_error **error)
{
    return weft_timeline_list_slow(request->timeline, request->out, error);
}

/* :NAME */
static enum weft_status answer_spans(const struct request *request, struct weft_error **error)
{
    (void)error;
    weft_timeline_list_spans(request->timeline, request->text, request->out);
    return WEFT_OK;
}

static enum weft_status answer_stacks(const struct request *request, struct weft_error **error)
{
    return weft_timeline_list_stacks(request->timeline, request->window, request->out, error);
}

/* HOST/:WORDS. Hosts count from 1, and 0 is all of them. */
static enum weft_status answer_table(const struct request *request, struct weft_error **error)
{
    const struct weft_timeline *timeline = request->timeline;
    const int64_t number = request->numbers[0];
    if ((uint64_t)number > timeline->host_count) {
        return refuse(error);
    }
    const struct weft_host *host =
        number > 0 ? timeline->hosts[number - 1].host : weft_timeline_only_host(timeline);
    return weft_timeline_tabulate(timeline, request->window, host, request->text, request->out,
                                  error);
}

/* PERIOD/:FIELD */
static enum weft_status answer_levels(const struct request *request, struct weft_error **error)
{
    const int64_t period_ns = request->numbers[0];
    if (period_ns <= (request->window.end_ns - request->window.begin_ns) / MOST_PERIODS) {
        return refuse(error);
    }
    return weft_timeline_list_levels(request->timeline, request->window, period_ns, request->text,
                                     request->out, error);
}

static enum weft_status answer_graphs(const struct request *request, struct weft_error **error)
{
    return weft_timeline_list_graphs(request->timeline, request->out, error);
}

static enum weft_status answer_waits(const struct request *request, struct weft_error **error)
{
    return weft_timeline_list_waits(request->timeline, request->out, error);
}

static enum weft_status answer_arrows(const struct request *request, struct weft_error **error)
{
    (void)error;
    weft_timeline_list_arrows(request->timeline, request->window, MOST_ARROWS, request->out);
    return WEFT_OK;
}

struct summaries {
    const struct request *request;
    struct buffer *by_lane;
};

static enum weft_status summarise_lane(void *context, size_t index, uint32_t worker,
                                       struct weft_error **error)
{
    (void)worker;
    const struct summaries *summaries = context;
    const struct request *request = summaries->request;
    struct buffer summary = {0}; /* apart from those that other threads fill */
    weft_lane_summarise(request->timeline->tracks.items[request->numbers[1 + index] - 1],
                        request->window, request->numbers[0], &summary);
    summaries->by_lane[index] = summary;
    return summary.failed ? weft_fail_memory(error) : WEFT_OK;
}

/* RESOLUTION/LANE... */
static enum weft_status answer_lanes(const struct request *request, struct weft_error **error)
{
    const struct weft_timeline *timeline = request->timeline;
    const int64_t resolution_ns = request->numbers[0];
    if (resolution_ns < (request->window.end_ns - request->window.begin_ns) / MOST_CELLS) {
        return refuse(error);
    }
    for (size_t i = 1; i < request->count; i++) {
        const int64_t lane = request->numbers[i];
        if (lane < 1 || (uint64_t)lane > timeline->tracks.count) {
            return refuse(error);
        }
    }
    struct buffer by_lane[MOST_NUMBERS] = {0};
    const size_t count = request->count - 1;
    const enum weft_status status =
        weft_parallel_for(timeline->traces->options.threads, count, summarise_lane,
                          &(struct summaries){request, by_lane}, error);
    for (size_t i = 0; i < count; i++) {
        weft_buffer_append(request->out, by_lane[i].bytes, by_lane[i].length);
        weft_buffer_release(&by_lane[i]);
    }
    return status;
}

/* For each lane: how many intervals begin in the window, then its time in each state. */
static enum weft_status answer_totals(const struct request *request, struct weft_error **error)
{
    (void)error;
    struct buffer *out = request->out;
    weft_buffer_append_text(out, "[");
    for (size_t i = 0; i < request->timeline->tracks.count; i++) {
        int64_t totals_ns[SHOWN_STATE_COUNT];
        const size_t count =
            weft_lane_total(request->timeline->tracks.items[i], request->window, totals_ns);
        struct json_object *row = json_object_new_array();
        add_number(out, row, NULL, (int64_t)count);
        for (size_t state = 0; state < SHOWN_STATE_COUNT; state++) {
            add_number(out, row, NULL, totals_ns[state]);
        }
        weft_buffer_append_text(out, i > 0 ? "," : "");
        weft_json_append(out, row);
    }
    weft_buffer_append_text(out, "]");
    return WEFT_OK;
}

/* LANE/SKIPPED/:FILTER. The lane is of events, and 0 is all of them. */
static enum weft_status answer_events(const struct request *request, struct weft_error **error)
{
    const struct weft_timeline *timeline = request->timeline;
    struct event_query query = {.window = request->window,
                                .filter = request->text,
                                .skipped_count = request->numbers[1],
                                .most = MOST_EVENTS};
    for (size_t i = 0; i < timeline->host_count; i++) {
        const struct shown_host *host = &timeline->hosts[i];
        for (size_t j = 0; j < host->events.count; j++) {
            if ((int64_t)host->events.items[j]->lane.number == request->numbers[0]) {
                query.host = host;
                query.events = host->events.items[j];
            }
        }
    }
    if (request->numbers[0] != 0 && !query.events) {
        return refuse(error);
    }
    return weft_timeline_list_events(timeline, query, request->out, error);
}

/* LANE, of a thread. */
static enum weft_status answer_path(const struct request *request, struct weft_error **error)
{
    struct weft_timeline *timeline = request->timeline;
    for (size_t i = 0; i < timeline->host_count && request->numbers[0] != 0; i++) {
        const struct shown_host *host = &timeline->hosts[i];
        for (size_t j = 0; j < host->threads.count; j++) {
            const struct shown_thread *thread = &host->threads.items[j];
            if ((int64_t)thread->lane.number == request->numbers[0]) {
                const struct path_query query = {host, thread->tid, request->window, MOST_SEGMENTS};
                return weft_timeline_explain(timeline, query, request->out, error);
            }
        }
    }
    return refuse(error);
}

static const struct resource {
    const char *name;
    size_t least_numbers; /* the first two are a window */
    size_t most_numbers;
    bool needs_lock; /* the others are answered meanwhile, so that zooming never waits */
    enum weft_status (*answer)(const struct request *request, struct weft_error **error);
} resources[] = {
    {"overview", 0, 0, false, answer_overview}, {"lanes", 4, MOST_NUMBERS, false, answer_lanes},
    {"arrows", 2, 2, false, answer_arrows},     {"totals", 2, 2, false, answer_totals},
    {"spans", 0, 0, false, answer_spans},       {"ready", 0, 0, true, answer_ready},
    {"graphs", 0, 0, true, answer_graphs},      {"events", 4, 4, true, answer_events},
    {"path", 3, 3, true, answer_path},          {"waits", 0, 0, true, answer_waits},
    {"slow", 0, 0, true, answer_slow},          {"table", 3, 3, true, answer_table},
    {"levels", 3, 3, true, answer_levels},      {"stacks", 2, 2, true, answer_stacks},
};

static bool answer_from_sketch(const struct resource *resource, const struct request *request)
{
    const struct sketch *sketch = &request->timeline->sketch;
    if (sketch->is_found && resource->answer == answer_overview) {
        weft_sketch_append_overview(sketch, request->out);
        return true;
    }
    return sketch->is_found && resource->answer == answer_lanes &&
           weft_sketch_append_lanes(sketch, request->numbers[0], request->numbers + 1,
                                    request->count - 1, request->out);
}

static enum weft_status answer_when_read(const struct resource *resource,
                                         const struct request *request, struct weft_error **error)
{
    struct weft_timeline *timeline = request->timeline;
    if (timeline->is_read && !resource->needs_lock) {
        return resource->answer(request, error);
    }
    if (!timeline->is_read && answer_from_sketch(resource, request)) {
        return WEFT_OK;
    }
    pthread_mutex_lock(&timeline->lock);
    enum weft_status status = weft_timeline_read(timeline, error);
    if (status == WEFT_OK) {
        status = resource->answer(request, error);
    }
    pthread_mutex_unlock(&timeline->lock);
    return status;
}

/* Returns the text that follows them; NULL if anything else does. */
static const char *read_numbers(const char *text, int64_t numbers[MOST_NUMBERS], size_t *count)
{
    while (text[0] == '/' && text[1] >= '0' && text[1] <= '9' && *count < MOST_NUMBERS) {
        char *end = NULL;
        const long long number = strtoll(text + 1, &end, 10);
        if (number > LONGEST_TIMELINE_NS) {
            return NULL;
        }
        numbers[(*count)++] = number;
        text = end;
    }
    return text[0] == '\0' ? text : strncmp(text, "/:", 2) == 0 ? text + 2 : NULL;
}

static enum weft_status dispatch(struct weft_timeline *timeline, const char *query,
                                 struct buffer *out, struct weft_error **error)
{
    const size_t name_length = strcspn(query, "/");
    int64_t numbers[MOST_NUMBERS] = {0};
    size_t count = 0;
    const char *text = read_numbers(query + name_length, numbers, &count);
    if (!text || numbers[0] > numbers[1] || numbers[1] > weft_timeline_whole(timeline).end_ns) {
        return refuse(error);
    }
    const struct request request = {
        timeline, {numbers[0], numbers[1]}, numbers + 2, count > 2 ? count - 2 : 0, text, out};
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        const struct resource *resource = &resources[i];
        if (weft_is_text(query, name_length, resource->name) && count >= resource->least_numbers &&
            count <= resource->most_numbers) {
            return answer_when_read(resource, &request, error);
        }
    }
    return refuse(error);
}

enum weft_status weft_timeline_answer(struct weft_timeline *timeline, const char *query,
                                      char **bytes, size_t *length, struct weft_error **error)
{
    struct buffer out = {0};
    enum weft_status status = dispatch(timeline, query, &out, error);
    if (status == WEFT_OK) {
        status = out.failed ? weft_fail_memory(error) : weft_spill_check(timeline->spill, error);
    }
    if (status != WEFT_OK) {
        weft_buffer_release(&out);
    }
    *bytes = out.bytes;
    *length = out.length;
    return status;
}
