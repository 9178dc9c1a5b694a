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
                                              const struct weft_fact *request,
                                              struct weft_error **error)
{
    struct weft_window span = {request->begin_ns, request->end_ns};
    if (span.begin_ns == WEFT_TIME_UNKNOWN || span.end_ns == WEFT_TIME_UNKNOWN ||
        span.end_ns < disks->begin_ns) {
        return WEFT_OK;
    }
    struct disk_line *line = line_of(disks, request->cause->device);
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
