#include "format/rtems/index.h"

#include "io/scratch.h"

enum {
    CHECKPOINT_BYTES = 64 << 10, /* of one CPU's items, between two */
    MOST_COPIED_ITEMS = 256,
};

enum weft_status weft_rtems_index_keep(struct capture_index *index, const void *bytes,
                                       size_t length, struct weft_error **error)
{
    if (!index->is_unwrapped) {
        index->records = (struct input_file){.path = index->records.path};
        TRY(weft_found_add_scratch(index->found, &index->records.descriptor, error));
        index->is_unwrapped = true;
    }
    return weft_scratch_append(index->records.descriptor, bytes, length, error);
}

static bool add_checkpoint(struct capture_index *index, const struct records *records, uint32_t cpu)
{
    struct cpu_index *own = &index->cpus[cpu];
    const struct emitter_cpu *emitter = &records->emitter.cpus[cpu];
    struct checkpoint point = {own->extents.count,
                               own->packets.count + (emitter->packets.length > 0),
                               records->rings[cpu], records->timeline.cpus[cpu], *emitter};
    point.ring.suspects.items = NULL;
    point.ring.suspects.capacity = 0;
    point.timeline.held.items = weft_arena_copy(&index->arena, point.timeline.held.items,
                                                point.timeline.held.count * sizeof(struct item));
    own->unchecked_bytes = 0;
    return point.timeline.held.items && VECTOR_PUSH(&own->checkpoints, point);
}

enum weft_status weft_rtems_index_start(struct capture_index *index, struct records *records,
                                        struct weft_error **error)
{
    const uint32_t cpu_count = records->target.cpu_count;
    index->header_count = records->header.count;
    index->header = weft_arena_copy(&index->arena, records->header.items,
                                    index->header_count * sizeof *index->header);
    index->cpus = weft_arena_array(&index->arena, cpu_count, sizeof *index->cpus);
    index->notes = weft_arena_array(&index->arena, cpu_count, sizeof *index->notes);
    if (!index->header || !index->cpus || !index->notes) {
        return weft_fail_memory(error);
    }
    index->target = records->target;
    index->big_endian = records->big_endian;
    records->emitter.notes = index->notes;
    for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
        if (!add_checkpoint(index, records, cpu)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_rtems_index_add_items(struct capture_index *index,
                                            const struct records *records, struct extent extent,
                                            struct weft_error **error)
{
    const uint32_t cpu = records->cpu;
    struct cpu_index *own = &index->cpus[cpu];
    const size_t count = own->extents.count;
    if (count > own->checkpoints.items[own->checkpoints.count - 1].extent_index &&
        own->extents.items[count - 1].end_bytes == extent.begin_bytes) {
        own->extents.items[count - 1].end_bytes = extent.end_bytes;
    } else if (!VECTOR_PUSH(&own->extents, extent)) {
        return weft_fail_memory(error);
    }
    own->unchecked_bytes += extent.end_bytes - extent.begin_bytes;
    const bool is_due = own->unchecked_bytes >= CHECKPOINT_BYTES &&
                        records->rings[cpu].suspects.count == 0 &&
                        records->timeline.cpus[cpu].held.count <= MOST_COPIED_ITEMS;
    return !is_due || add_checkpoint(index, records, cpu) ? WEFT_OK : weft_fail_memory(error);
}

struct packet weft_rtems_packet_of(const uint8_t *head)
{
    uint64_t words[6];
    memcpy(words, head + RTEMS_PACKET_HEADER_BYTES, sizeof words);
    return (struct packet){
        .begin_cycles = le64toh(words[0]),
        .end_cycles = le64toh(words[1]),
        .content_bits = le64toh(words[2]),
        .number = le64toh(words[4]),
        .discarded_events = le64toh(words[5]),
        .head_bits = RTEMS_PACKET_HEAD_BYTES * 8,
        .roles = ROLE_CLOCK | ROLE_PACKET_END | ROLE_PACKET_NUMBER | ROLE_DISCARDED_EVENTS,
        .discarded_size_bits = 64,
    };
}

enum weft_status weft_rtems_index_add_packet(void *index, uint32_t cpu, const void *bytes,
                                             size_t length, struct weft_error **error)
{
    (void)length;
    struct cpu_index *own = &((struct capture_index *)index)->cpus[cpu];
    struct packet packet = weft_rtems_packet_of(bytes);
    if (own->packets.count > 0) {
        const struct packet *before = &own->packets.items[own->packets.count - 1];
        packet.offset_bytes = before->offset_bytes + before->content_bits / 8;
    }
    return VECTOR_PUSH(&own->packets, packet) ? WEFT_OK : weft_fail_memory(error);
}

void weft_rtems_index_destroy(void *index)
{
    struct capture_index *own = index;
    for (uint32_t cpu = 0; cpu < own->target.cpu_count; cpu++) {
        VECTOR_RELEASE(&own->cpus[cpu].extents);
        VECTOR_RELEASE(&own->cpus[cpu].checkpoints);
        VECTOR_RELEASE(&own->cpus[cpu].packets);
        VECTOR_RELEASE(&own->notes[cpu].names);
        VECTOR_RELEASE(&own->notes[cpu].times);
    }
    weft_arena_release(&own->arena);
    free(own);
}
