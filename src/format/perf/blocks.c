/* Cuts a CPU's time into blocks, and places its losses between them. */
#include "base/limits.h"
#include "format/perf/recording.h"

static int compare_places(const struct perf_extent *a, uint32_t source, uint64_t offset_bytes)
{
    return a->source != source ? COMPARE(a->source, source)
                               : COMPARE(a->offset_bytes, offset_bytes);
}

static int compare_extents(const void *left, const void *right)
{
    const struct perf_extent *a = left;
    const struct perf_extent *b = right;
    return a->first_ns != b->first_ns ? COMPARE(a->first_ns, b->first_ns)
                                      : compare_places(a, b->source, b->offset_bytes);
}

/* Skipped bytes may have held any CPU's events, between those that lie before and after them. The
 * extents are still in the order of the walk. */
static bool place_damage(const struct perf_recording *recording, struct perf_cpu *cpu,
                         bool counts_bytes)
{
    const struct perf_extent *extents = cpu->extents.items;
    for (size_t i = 0; i < recording->damage.count; i++) {
        const struct perf_damage *damage = &recording->damage.items[i];
        struct stream_loss loss = {.kind = WEFT_LOSS_DAMAGE,
                                   .count = counts_bytes ? damage->size_bytes : 0,
                                   .path = recording->sources.items[damage->source]->path,
                                   .cause = damage->cause};
        for (size_t k = 0; k < cpu->extents.count && !loss.has_end; k++) {
            /* Compressed records lie in another source than the damage to their wrapping. */
            const bool is_before =
                compare_places(&extents[k], damage->source, damage->offset_bytes) < 0 ||
                (extents[k].source != damage->source &&
                 weft_perf_chunk_of(recording, extents[k].source) ==
                     weft_perf_chunk_of(recording, damage->source));
            if (is_before && extents[k].last_ns > 0) {
                loss.has_begin = true;
                loss.begin_cycles = extents[k].last_ns;
            } else if (extents[k].last_ns > 0) {
                loss.has_end = true;
                loss.end_cycles = MAXIMUM(extents[k].first_ns, loss.begin_cycles);
            }
        }
        if (!VECTOR_PUSH(&cpu->losses, loss)) {
            return false;
        }
    }
    return true;
}

struct cutter {
    const struct perf_recording *recording;
    struct perf_cpu *cpu;
    uint64_t lost;
    uint32_t gaps; /* between files; each shows as a missing packet */
    size_t next_extent;
    size_t first_carried; /* those from here on go into the next block */
};

static uint32_t gaps_before(const struct cutter *cutter, const struct perf_extent *extent)
{
    const struct perf_chunk *chunk = weft_perf_chunk_of(cutter->recording, extent->source);
    return MAXIMUM(cutter->gaps, chunk && extent->first_ns > 0 ? chunk->gaps_before : 0);
}

static struct packet packet_at(const struct cutter *cutter, const struct perf_extent *extent)
{
    return (struct packet){.file = cutter->recording->sources.items[extent->source],
                           .offset_bytes = extent->offset_bytes,
                           .content_bits = CPU_HEAD_BYTES * 8,
                           .begin_cycles = extent->first_ns,
                           .end_cycles = extent->first_ns,
                           .discarded_events = cutter->lost,
                           .number = cutter->cpu->packets.count + cutter->gaps,
                           .head_bits = cutter->recording->has_cpus ? CPU_HEAD_BYTES * 8 : 0,
                           .roles = ROLE_CLOCK | ROLE_PACKET_END | ROLE_DISCARDED_EVENTS |
                                    ROLE_PACKET_NUMBER,
                           .discarded_size_bits = 64};
}

/* A loss begins after the last event, not with it. */
static void end_before_loss(struct perf_cpu *cpu, const struct perf_extent *after)
{
    if (cpu->packets.count > 0) {
        struct packet *before = &cpu->packets.items[cpu->packets.count - 1];
        before->end_cycles += before->end_cycles < after->first_ns;
    }
}

/* A loss lasts from the end of one packet to the end of the next, so that one is empty. */
static bool add_loss(struct cutter *cutter, const struct perf_extent *after)
{
    cutter->lost += after->lost_before;
    const struct packet packet = packet_at(cutter, after);
    end_before_loss(cutter->cpu, after);
    return VECTOR_PUSH(&cutter->cpu->packets, packet) &&
           VECTOR_PUSH(&cutter->cpu->blocks, (struct perf_block){0});
}

static enum weft_status add_block(struct cutter *cutter, struct weft_error **error)
{
    struct perf_cpu *cpu = cutter->cpu;
    const struct perf_extent *extents = cpu->extents.items;
    const struct perf_extent *first = &extents[cutter->next_extent];
    struct packet packet = packet_at(cutter, first);
    struct perf_block block = {.begin_ns = first->first_ns,
                               .first_carried = cutter->first_carried,
                               .carried_count = cpu->carried.count - cutter->first_carried,
                               .first_extent = cutter->next_extent};
    uint64_t carried_bytes = 0;
    for (size_t i = block.first_carried; i < cpu->carried.count; i++) {
        carried_bytes += extents[cpu->carried.items[i]].size_bytes;
    }
    /* As much that is new as is read again, so that the work stays linear. */
    uint64_t new_bytes = 0;
    size_t end = cutter->next_extent;
    do {
        new_bytes += extents[end++].size_bytes;
    } while (end < cpu->extents.count && extents[end].lost_before == 0 &&
             gaps_before(cutter, &extents[end]) == cutter->gaps &&
             (extents[end].first_ns == 0) == (first->first_ns == 0) &&
             new_bytes < MAXIMUM(carried_bytes, PERF_EXTENT_BYTES / 2));
    if (carried_bytes + new_bytes > LIMIT_PERF_DISORDER_BYTES ||
        cpu->carried.count > LIMIT_PERF_DISORDER_BYTES / 64) {
        return weft_fail_at(error, WEFT_ERROR_LIMIT, packet.file->path, first->offset_bytes,
                            "more than the limit of %d bytes of records overlap in time",
                            LIMIT_PERF_DISORDER_BYTES);
    }
    block.extent_count = end - cutter->next_extent;
    block.end_ns = end < cpu->extents.count ? extents[end].first_ns : UINT64_MAX;
    cutter->next_extent = end;
    cutter->first_carried = cpu->carried.count;
    bool fits = true;
    for (size_t i = 0; i < block.carried_count + block.extent_count; i++) {
        const size_t index = weft_perf_block_extent(cpu, &block, i);
        packet.end_cycles =
            MAXIMUM(packet.end_cycles, MINIMUM(extents[index].last_ns, block.end_ns));
        block.has_disorder |= i < block.carried_count || extents[index].has_disorder ||
                              (index + 1 < cpu->extents.count &&
                               extents[index].last_ns > extents[index + 1].first_ns);
        fits &= extents[index].last_ns <= block.end_ns || VECTOR_PUSH(&cpu->carried, index);
    }
    packet.content_bits += new_bytes * 8;
    return fits && VECTOR_PUSH(&cpu->blocks, block) && VECTOR_PUSH(&cpu->packets, packet)
               ? WEFT_OK
               : weft_fail_memory(error);
}

/* What was there before the start has no time, and must not make the recording begin at boot. */
static void date_packets(const struct perf_recording *recording, struct perf_cpu *cpu)
{
    struct packet *packets = cpu->packets.items;
    for (struct packet *packet = packets; packet < packets + cpu->packets.count; packet++) {
        packet->begin_cycles =
            MAXIMUM(weft_perf_shown_ns(recording, packet->begin_cycles), recording->first_ns);
        packet->end_cycles =
            MAXIMUM(weft_perf_shown_ns(recording, packet->end_cycles), recording->first_ns);
    }
    for (size_t i = cpu->packets.count; i-- > 1;) {
        if (packets[i - 1].end_cycles == 0) {
            packets[i - 1].begin_cycles = packets[i - 1].end_cycles = packets[i].begin_cycles;
        }
    }
}

enum weft_status weft_perf_make_blocks(const struct perf_recording *recording, struct perf_cpu *cpu,
                                       bool is_first, struct weft_error **error)
{
    if (!place_damage(recording, cpu, is_first)) {
        return weft_fail_memory(error);
    }
    VECTOR_SORT(&cpu->extents, compare_extents);
    struct cutter cutter = {.recording = recording, .cpu = cpu};
    struct perf_extent last = {.first_ns = cpu->lost_ns, .lost_before = cpu->lost};
    while (cutter.next_extent < cpu->extents.count) {
        const struct perf_extent *next = &cpu->extents.items[cutter.next_extent];
        if (gaps_before(&cutter, next) > cutter.gaps) {
            cutter.gaps = gaps_before(&cutter, next);
            end_before_loss(cpu, next);
        }
        TRY(next->lost_before == 0 || add_loss(&cutter, next) ? add_block(&cutter, error)
                                                              : weft_fail_memory(error));
        last.first_ns =
            MAXIMUM(last.first_ns, cpu->packets.items[cpu->packets.count - 1].end_cycles);
    }
    /* A buffer that is still full at the end never gets to say what it lost. */
    const struct stream_loss unplaced = {.kind = WEFT_LOSS_EVENTS,
                                         .count =
                                             recording->total_losses - recording->placed_losses,
                                         .path = recording->found->path};
    if ((last.lost_before > 0 && !add_loss(&cutter, &last)) ||
        (is_first && recording->total_losses > recording->placed_losses &&
         !VECTOR_PUSH(&cpu->losses, unplaced))) {
        return weft_fail_memory(error);
    }
    date_packets(recording, cpu);
    return WEFT_OK;
}
