#include "format/rtems/replay.h"

#include "base/bisect.h"

enum {
    WINDOW_BYTES = 16 << 10,
    LARGEST_GAP_BYTES = 2048, /* reading over it costs less than another call */
};

struct replay {
    struct capture_index *index;
    const struct cpu_index *own;
    struct file_cache *files;
    struct records records; /* of a target with one CPU */
    size_t extent_index;
    uint64_t done_bytes; /* of that extent */

    struct buffer packets; /* those from `first`, which starts at `first_offset`, to `made` */
    size_t first_offset;
    size_t first;
    size_t made;
    size_t end;

    struct extent window;
    uint8_t window_bytes[WINDOW_BYTES];
};

static enum weft_status fail_changed(const struct replay *replay, struct weft_error **error)
{
    return weft_fail_at(error, WEFT_ERROR_DAMAGED, replay->index->records.path,
                        replay->records.offset_bytes, "the file changed while it was being read");
}

static enum weft_status take_packet(void *context, uint32_t cpu, const void *bytes, size_t length,
                                    struct weft_error **error)
{
    (void)cpu;
    struct replay *replay = context;
    const struct packet packet = weft_rtems_packet_of(bytes);
    if (packet.number < replay->first || packet.number >= replay->end) {
        return WEFT_OK;
    }
    const struct packet *listed = &replay->own->packets.items[packet.number];
    if (packet.content_bits != listed->content_bits || packet.end_cycles != listed->end_cycles) {
        return fail_changed(replay, error);
    }
    weft_buffer_append(&replay->packets, bytes, length);
    replay->made = (size_t)packet.number + 1;
    return replay->packets.failed ? weft_fail_memory(error) : WEFT_OK;
}

static const struct checkpoint *checkpoint_before(const struct cpu_index *own, size_t packet_index)
{
    const struct checkpoint *all = own->checkpoints.items;
    return &all[BISECT(i, own->checkpoints.count - 1, all[i + 1].packet_index <= packet_index)];
}

static bool restore(struct records *records, const struct checkpoint *point)
{
    struct timeline_cpu *timeline = records->timeline.cpus;
    struct packet_writer *packets = &records->emitter.cpus->packets;
    *records->rings = point->ring;
    *timeline = point->timeline;
    timeline->number = 0;
    memset(&timeline->held, 0, sizeof timeline->held);
    *records->emitter.cpus = point->emitter;
    packets->sink = records->emitter.sink;
    if (packets->bytes && !(packets->bytes = malloc(packets->capacity))) {
        return false;
    }
    for (size_t i = 0; i < point->timeline.held.count; i++) {
        if (!VECTOR_PUSH(&timeline->held, point->timeline.held.items[i])) {
            return false;
        }
    }
    return true;
}

enum weft_status weft_rtems_replay_create(struct capture_index *index, struct file_cache *files,
                                          uint32_t cpu, size_t first, size_t end,
                                          struct replay **replay, struct weft_error **error)
{
    static const struct weft_rtems_options no_options;
    struct replay *made = *replay = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    const struct checkpoint *point = checkpoint_before(&index->cpus[cpu], first);
    made->index = index;
    made->own = &index->cpus[cpu];
    made->files = files;
    made->extent_index = point->extent_index;
    made->first = made->made = first;
    made->end = end;

    struct records *records = &made->records;
    records->path = index->records.path;
    records->big_endian = index->big_endian;
    records->target = index->target;
    records->target.cpu_count = 1;
    records->emitter = (struct emitter){.options = &no_options,
                                        .sink = {take_packet, made},
                                        .notes = &index->notes[cpu],
                                        .is_replay = true};
    TRY(weft_rtems_records_start(records, error));
    if (!restore(records, point)) {
        return weft_fail_memory(error);
    }
    return cpu == 0 && point == made->own->checkpoints.items
               ? weft_rtems_records_add_header(records, index->header, index->header_count, error)
               : WEFT_OK;
}

static enum weft_status move_window(struct replay *replay, uint64_t begin_bytes,
                                    struct weft_error **error)
{
    const struct extent *last = &replay->own->extents.items[replay->extent_index];
    while (last + 1 < replay->own->extents.items + replay->own->extents.count &&
           last[1].begin_bytes - last->end_bytes <= LARGEST_GAP_BYTES &&
           last[1].begin_bytes < begin_bytes + WINDOW_BYTES) {
        last++;
    }
    size_t length = (size_t)MINIMUM(last->end_bytes - begin_bytes, WINDOW_BYTES);
    TRY(weft_file_read(replay->files, &replay->index->records, begin_bytes, replay->window_bytes,
                       &length, error));
    replay->window = (struct extent){begin_bytes, begin_bytes + length};
    return length > 0 ? WEFT_OK
                      : weft_fail_at(error, WEFT_ERROR_TRUNCATED, replay->records.path, begin_bytes,
                                     "the file shrank while it was being read");
}

static enum weft_status advance(struct replay *replay, struct weft_error **error)
{
    if (replay->extent_index >= replay->own->extents.count) {
        return replay->extent_index++ == replay->own->extents.count
                   ? weft_rtems_records_finish(&replay->records, error)
                   : fail_changed(replay, error);
    }
    const struct extent extent = replay->own->extents.items[replay->extent_index];
    const uint64_t begin_bytes = extent.begin_bytes + replay->done_bytes;
    if (replay->done_bytes == 0) {
        replay->records.offset_bytes = begin_bytes;
    }
    TRY(begin_bytes < replay->window.end_bytes ? WEFT_OK : move_window(replay, begin_bytes, error));
    const uint64_t end_bytes = MINIMUM(extent.end_bytes, replay->window.end_bytes);
    replay->extent_index += end_bytes == extent.end_bytes;
    replay->done_bytes = end_bytes == extent.end_bytes ? 0 : end_bytes - extent.begin_bytes;
    return weft_rtems_records_feed(
        &replay->records, replay->window_bytes + (begin_bytes - replay->window.begin_bytes),
        (size_t)(end_bytes - begin_bytes), error);
}

enum weft_status weft_rtems_replay_packet(struct replay *replay, size_t number,
                                          const uint8_t **bytes, struct weft_error **error)
{
    for (; replay->first < MINIMUM(number, replay->made); replay->first++) {
        replay->first_offset += (size_t)replay->own->packets.items[replay->first].content_bits / 8;
    }
    if (number >= replay->made) {
        replay->first = number;
        replay->first_offset = replay->packets.length = 0;
    }
    while (number >= replay->made) {
        TRY(advance(replay, error));
    }
    *bytes = (const uint8_t *)replay->packets.bytes + replay->first_offset;
    return WEFT_OK;
}

void weft_rtems_replay_destroy(void *replay)
{
    struct replay *own = replay;
    if (own) {
        weft_rtems_records_release(&own->records);
        weft_buffer_release(&own->packets);
        free(own);
    }
}
