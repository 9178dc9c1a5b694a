#include "analysis/path/disks.h"

#include "base/error.h"

/* NULL when memory runs out. */
static struct disk_line *line_of(struct disk_lines *disks, uint64_t device)
{
    struct disk_line *line = weft_map_get(&disks->by_device, device);
    if (line) {
        return line;
    }
    line = ARENA_NEW(&disks->arena, struct disk_line);
    return line && weft_map_put(&disks->by_device, device, line) ? line : NULL;
}

enum weft_status weft_disk_lines_note_request(struct disk_lines *disks,
                                              const struct weft_event *event,
                                              struct weft_error **error)
{
    struct request_step step;
    TRY(weft_requests_apply(&disks->requests, event, true, &step, error));
    struct weft_window span = {step.request.issued_ns, event->time_ns};
    if (step.change == REQUEST_UNCHANGED || step.change == REQUEST_ISSUED ||
        span.begin_ns == WEFT_TIME_UNKNOWN || span.end_ns < disks->begin_ns) {
        return WEFT_OK;
    }
    struct disk_line *line = line_of(disks, step.request.device);
    if (!line) {
        return weft_fail_memory(error);
    }
    while (line->busy.count > 0 && line->busy.items[line->busy.count - 1].end_ns >= span.begin_ns) {
        const struct weft_window joined = line->busy.items[--line->busy.count];
        span = (struct weft_window){MINIMUM(span.begin_ns, joined.begin_ns),
                                    MAXIMUM(span.end_ns, joined.end_ns)};
    }
    return span.begin_ns >= span.end_ns || VECTOR_PUSH(&line->busy, span) ? WEFT_OK
                                                                          : weft_fail_memory(error);
}

enum weft_status weft_disk_lines_note_name(struct disk_lines *disks, const struct weft_event *event,
                                           struct weft_error **error)
{
    const struct weft_field *device_field = NULL;
    const struct weft_field *name_field = NULL;
    TRY(weft_class_find_field(weft_class_of(event), "dev", &device_field, error));
    TRY(weft_class_find_field(weft_class_of(event), "diskname", &name_field, error));
    uint64_t device = 0;
    const char *name = NULL;
    size_t length = 0;
    if (!weft_event_read_unsigned(event, device_field, &device) ||
        !weft_event_read_text(event, name_field, &name, &length)) {
        return WEFT_OK;
    }
    struct disk_line *line = line_of(disks, device);
    if (line) {
        line->name = weft_arena_copy(&disks->arena, name, length);
    }
    return line && line->name ? WEFT_OK : weft_fail_memory(error);
}

void weft_disk_lines_release(struct disk_lines *disks)
{
    for (size_t i = 0; i < disks->by_device.capacity; i++) {
        struct disk_line *line = disks->by_device.entries[i].value;
        if (line) {
            VECTOR_RELEASE(&line->busy);
        }
    }
    weft_map_release(&disks->by_device);
    weft_arena_release(&disks->arena);
    weft_requests_release(&disks->requests);
}

const struct disk_line *weft_disk_line(const struct disk_lines *disks, uint64_t device)
{
    static const struct disk_line unseen;
    const struct disk_line *line = weft_map_get(&disks->by_device, device);
    return line ? line : &unseen;
}

size_t weft_disk_line_count_before(const struct disk_line *line, int64_t time_ns)
{
    size_t low = 0;
    size_t high = line->busy.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (line->busy.items[middle].begin_ns < time_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
