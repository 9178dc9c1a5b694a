/* The program's own spans, as lanes under their threads. */
#include <inttypes.h>
#include <string.h>

#include <weft/spans.h>

#include "base/error.h"
#include "engine/analysis/run.h"
#include "view/timeline.h"
#include "view/values.h"

/* The cells of a scatter, each of which gives its longest span. */
enum {
    SCATTER_COLUMNS = 256,
    OCTAVE_BITS = 2,
    SCATTER_ROWS = 64 << OCTAVE_BITS,
};

/* A run finds this through its question. */
struct span_request {
    struct weft_question question;
    struct weft_timeline *timeline;
};

struct stacking {
    struct weft_timeline *timeline;
    struct shown_host *host; /* NULL if it is not shown */
    struct weft_spans *spans;
    struct map by_thread;
};

static struct shown_spans *find_owner(struct stacking *stacking, const struct weft_thread *thread)
{
    struct shown_spans *owner = weft_map_get(&stacking->by_thread, (uintptr_t)thread);
    if (owner) {
        return owner;
    }
    owner = ARENA_NEW(&stacking->host->arena, struct shown_spans);
    if (!owner || !VECTOR_PUSH(&stacking->host->spans, owner) ||
        !weft_map_put(&stacking->by_thread, (uintptr_t)thread, owner)) {
        return NULL;
    }
    owner->thread = thread;
    return owner;
}

/* The first free one from its depth down, since some spans overlap without nesting. */
static enum weft_status find_lane(struct stacking *stacking, struct shown_spans *owner,
                                  size_t depth, int64_t begin_ns, struct view_lane **lane,
                                  struct weft_error **error)
{
    while (depth < owner->lane_count && owner->lanes[depth]->track.end.time_ns > begin_ns) {
        depth++;
    }
    while (depth < MOST_SPAN_LANES && owner->lane_count <= depth) {
        struct view_lane *added = ARENA_NEW(&stacking->host->arena, struct view_lane);
        if (!added) {
            return weft_fail_memory(error);
        }
        added->track.spill = stacking->timeline->spill;
        owner->lanes[owner->lane_count++] = added;
    }
    *lane = depth < MOST_SPAN_LANES ? owner->lanes[depth] : NULL;
    return WEFT_OK;
}

static enum weft_status take_span(void *context, const struct weft_span *span,
                                  struct weft_error **error)
{
    struct stacking *stacking = context;
    struct shown_host *host = stacking->host;
    const struct weft_window window = {weft_timeline_offset(stacking->timeline, span->begin_ns),
                                       weft_timeline_offset(stacking->timeline, span->end_ns)};
    if (!host || window.begin_ns >= window.end_ns) {
        return WEFT_OK;
    }
    struct shown_spans *owner =
        find_owner(stacking, span->flags & WEFT_SPAN_IS_ASYNC ? NULL : span->activity.thread);
    struct interned *name = weft_intern(&host->span_names, span->name, strlen(span->name));
    if (!owner || !name ||
        (!name->value && !(name->value = ARENA_NEW(&host->arena, struct span_kind)))) {
        return weft_fail_memory(error);
    }
    struct view_lane *lane = NULL;
    TRY(find_lane(stacking, owner, span->depth, window.begin_ns, &lane, error));
    struct span_kind *kind = name->value;
    kind->count++;
    if (!lane) {
        host->hidden_span_count++;
        return WEFT_OK;
    }
    if (window.end_ns - window.begin_ns > kind->longest.end_ns - kind->longest.begin_ns) {
        *kind = (struct span_kind){kind->count, lane, window};
    }
    const bool has_key =
        (span->key.kind == WEFT_CELL_SIGNED || span->key.kind == WEFT_CELL_UNSIGNED) &&
        (uint64_t)span->key.integer < UINT32_MAX && !(span->flags & WEFT_SPAN_IS_FUNCTION);
    struct track *track = &lane->track;
    if (track->end.index > 0) {
        weft_track_add(track, track->end.time_ns, window.begin_ns,
                       (struct label){SHOWN_IDLE, 0, 0});
    }
    weft_track_add(track, window.begin_ns, window.end_ns,
                   (struct label){SHOWN_RUNNING, (uint32_t)name->number + 1,
                                  has_key ? (uint32_t)span->key.integer + 1 : 0});
    return WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct stacking *stacking = context;
    stacking->timeline = ((const struct span_request *)run->question)->timeline;
    const struct weft_spans_options options = {
        .size = sizeof options,
        .flags = WEFT_SPANS_OF_PROGRAMS | WEFT_SPANS_QUIET,
        .context = stacking,
        .on_span = take_span,
    };
    return weft_spans_create(run, &options, &stacking->spans, error);
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    struct stacking *stacking = context;
    for (size_t i = 0; i < stacking->timeline->host_count; i++) {
        if (stacking->timeline->hosts[i].host == weft_run_host(run)) {
            stacking->host = &stacking->timeline->hosts[i];
        }
    }
    return weft_spans_start(stacking->spans, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)run;
    const struct stacking *stacking = context;
    TRY(weft_spans_finish(stacking->spans, error));
    for (size_t i = 0; stacking->host && i < stacking->host->spans.count; i++) {
        struct shown_spans *owner = stacking->host->spans.items[i];
        const char *name = owner->thread ? weft_thread_name(owner->thread) : NULL;
        owner->tid = owner->thread ? weft_thread_tid(owner->thread) : -1;
        owner->thread = NULL;
        if (name &&
            !(owner->name = weft_arena_copy(&stacking->host->arena, name, strlen(name) + 1))) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static void release(void *context)
{
    struct stacking *stacking = context;
    weft_spans_destroy(stacking->spans);
    weft_map_release(&stacking->by_thread);
}

enum weft_status weft_timeline_read_spans(struct weft_timeline *timeline, struct weft_error **error)
{
    static const struct weft_analysis analysis = {
        .size = sizeof analysis,
        .name = "view",
        .context_bytes = sizeof(struct stacking),
        .prepare = prepare,
        .start = start,
        .finish = finish,
        .release = release,
    };
    bool may_have_spans = false;
    TRY(weft_traces_may_have_spans(timeline->traces, &may_have_spans, error));
    if (!may_have_spans) {
        return WEFT_OK;
    }
    const struct span_request request = {{.analysis = &analysis}, timeline};
    const struct weft_selection selection = {sizeof selection, &timeline->window, NULL,
                                             weft_timeline_only_host(timeline)};
    struct weft_result *result = NULL;
    TRY(weft_result_create(&result, error));
    const enum weft_status status = weft_analysis_collect(timeline->traces, &request.question, 1,
                                                          &selection, NULL, result, error);
    weft_result_destroy(result);
    return status;
}

static void describe_owner(const struct shown_spans *owner, struct buffer *out,
                           struct json_object *entry)
{
    struct json_object *lanes = add_array(out, entry, "lanes");
    struct weft_window all = {INT64_MAX, 0};
    for (size_t i = 0; i < owner->lane_count; i++) {
        const struct view_lane *lane = owner->lanes[i];
        if (lane->number > 0) {
            add_number(out, lanes, NULL, (int64_t)lane->number);
            all = (struct weft_window){MINIMUM(all.begin_ns, lane->track.begin_ns),
                                       MAXIMUM(all.end_ns, lane->track.end.time_ns)};
        }
    }
    add_number(out, entry, "tid", owner->tid);
    add_text(out, entry, "name", owner->name);
    add_number(out, entry, "begin", MINIMUM(all.begin_ns, all.end_ns));
    add_number(out, entry, "end", all.end_ns);
}

void weft_timeline_describe_spans(const struct shown_host *host, struct buffer *out,
                                  struct json_object *entry)
{
    add_number(out, entry, "hiddenSpanCount", (int64_t)host->hidden_span_count);
    struct json_object *list = add_array(out, entry, "spanOwners");
    for (size_t i = 0; i < host->spans.count; i++) {
        describe_owner(host->spans.items[i], out, add_object(out, list, NULL));
    }
    list = add_array(out, entry, "spanKinds");
    for (size_t i = 0; i < host->span_names.by_number.count; i++) {
        const struct interned *name = host->span_names.by_number.items[i];
        const struct span_kind *kind = name->value;
        struct json_object *row = add_object(out, list, NULL);
        add_text(out, row, "name", name->bytes);
        add_number(out, row, "count", (int64_t)kind->count);
        add_number(out, row, "lane", kind->longest_lane ? (int64_t)kind->longest_lane->number : 0);
        add_number(out, row, "begin", kind->longest.begin_ns);
        add_number(out, row, "end", kind->longest.end_ns);
    }
}

struct dot {
    int64_t begin_ns;
    int64_t length_ns;
    size_t lane;
};

static size_t row_of(uint64_t length_ns)
{
    const int zeros = __builtin_clzll(length_ns);
    return (size_t)(63 - zeros) << OCTAVE_BITS |
           (size_t)(length_ns << zeros << 1 >> (64 - OCTAVE_BITS));
}

static void scatter(const struct view_lane *lane, uint32_t name, int64_t column_ns,
                    struct dot *dots)
{
    struct track_reader reader;
    weft_track_open(&lane->track, &reader);
    while (!weft_track_is_at_end(&reader)) {
        const int64_t begin_ns = reader.place.time_ns;
        const bool is_named = weft_track_step(&reader).name == name;
        const int64_t length_ns = reader.place.time_ns - begin_ns;
        if (is_named && length_ns > 0) {
            struct dot *dot =
                &dots[(size_t)(begin_ns / column_ns) * SCATTER_ROWS + row_of((uint64_t)length_ns)];
            *dot =
                length_ns > dot->length_ns ? (struct dot){begin_ns, length_ns, lane->number} : *dot;
        }
    }
}

void weft_timeline_list_spans(const struct weft_timeline *timeline, const char *name,
                              struct buffer *out)
{
    const size_t count = (size_t)SCATTER_COLUMNS * SCATTER_ROWS;
    const int64_t column_ns = weft_timeline_whole(timeline).end_ns / SCATTER_COLUMNS + 1;
    struct dot *dots = calloc(count, sizeof *dots);
    if (!dots) {
        out->failed = true;
        return;
    }
    for (const struct shown_host *host = timeline->hosts;
         host < timeline->hosts + timeline->host_count; host++) {
        const struct interned *found = weft_intern_find(&host->span_names, name, strlen(name));
        for (size_t i = 0; found && i < host->spans.count; i++) {
            for (size_t j = 0; j < host->spans.items[i]->lane_count; j++) {
                scatter(host->spans.items[i]->lanes[j], (uint32_t)found->number + 1, column_ns,
                        dots);
            }
        }
    }
    const char *comma = "";
    weft_buffer_append_text(out, "[");
    for (const struct dot *dot = dots; dot < dots + count; dot++) {
        if (dot->length_ns > 0) {
            weft_buffer_printf(out, "%s[%" PRId64 ",%" PRId64 ",%zu]", comma, dot->begin_ns,
                               dot->length_ns, dot->lane);
            comma = ",";
        }
    }
    weft_buffer_append_text(out, "]");
    free(dots);
}
