#include "view/events.h"

#include <string.h>

#include "decode/field.h"

static NEVER_INLINE struct shown_events *find_events(struct marker *marker, int32_t cpu)
{
    struct shown_events *events = weft_map_get(&marker->by_cpu, (uint64_t)cpu);
    if (events) {
        return events;
    }
    events = calloc(1, sizeof *events);
    if (!events || !VECTOR_PUSH(&marker->host->events, events)) {
        free(events);
        return NULL;
    }
    events->cpu = cpu;
    events->lane.track.spill = marker->timeline->spill;
    return weft_map_put(&marker->by_cpu, (uint64_t)cpu, events) ? events : NULL;
}

/* 0 when memory runs out. */
static NEVER_INLINE uint32_t add_name(struct marker *marker, const struct weft_event *event)
{
    const char *text = weft_class_name(weft_class_of(event));
    const struct interned *name = weft_intern(&marker->host->event_names, text, strlen(text));
    return marker->names[event->class_index] = name ? (uint32_t)name->number + 1 : 0;
}

static ALWAYS_INLINE void add_moment(struct shown_events *events, int64_t offset_ns, uint32_t name)
{
    struct moments *latest = &events->latest;
    const size_t index = latest->count++;
    latest->times_ns[index] = events->last_ns = MAXIMUM(offset_ns, events->last_ns);
    latest->names[index] = name;
    if (UNLIKELY(index == CHECKPOINT_STRIDE)) {
        weft_track_add_moments(&events->lane.track, latest);
    }
}

static ALWAYS_INLINE bool mark(struct marker *marker, const struct weft_event *event,
                               int64_t offset_ns)
{
    const int32_t cpu = weft_cpu_of(event);
    struct shown_events **events =
        &marker->by_low_bits[(uint32_t)cpu % COUNT_OF(marker->by_low_bits)];
    if (UNLIKELY(!*events || (*events)->cpu != cpu) && !(*events = find_events(marker, cpu))) {
        return false;
    }
    const uint32_t known = marker->names[event->class_index];
    const uint32_t name = LIKELY(known) ? known : add_name(marker, event);
    add_moment(*events, offset_ns, name);
    return name != 0;
}

bool weft_marker_mark(struct marker *marker, struct event_run run)
{
    if (!marker->names) {
        marker->names = calloc(marker->timeline->traces->class_count, sizeof *marker->names);
    }
    const struct weft_window window = marker->timeline->window;
    bool fits = marker->names != NULL;
    for (size_t i = 0; fits && i < run.count; i++) {
        const struct weft_event *event = run.events[i];
        if (event->time_ns >= window.begin_ns && event->time_ns < window.end_ns) {
            fits = mark(marker, event, event->time_ns - window.begin_ns);
        }
    }
    return fits;
}

/* One more moment ends the last event's interval. */
void weft_marker_finish(struct marker *marker)
{
    for (size_t i = 0; i < marker->host->events.count; i++) {
        struct shown_events *events = marker->host->events.items[i];
        add_moment(events, events->last_ns, 0);
        if (events->latest.count > 1) {
            weft_track_add_moments(&events->lane.track, &events->latest);
        }
    }
    weft_map_release(&marker->by_cpu);
    free(marker->names);
}
