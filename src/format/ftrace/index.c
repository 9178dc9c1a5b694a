/* Cuts each CPU's pages into packets.
 *
 * Losses must be known before any event is read, and any page may tell of one. So all pages are
 * read here, unless the kernel's statistics say that none was overwritten: then only the first
 * block of each packet is. A loss becomes an empty packet that ends where the events go on. */
#include <inttypes.h>

#include "base/pool.h"
#include "format/ftrace/records.h"

enum {
    PACKET_BYTES = 512 << 10,
    BLOCK_BYTES = 16 << 10,
    SMALL_FILE_BYTES = 8 << 20, /* skimming it would save no time that anyone notices */
    PACKET_ROLES = ROLE_CLOCK | ROLE_PACKET_END | ROLE_DISCARDED_EVENTS | ROLE_PACKET_NUMBER,
};

/* Until `total_losses`, a packet has only its own discards, and a `number` of 1 if their count is
 * unknown. Functions return WEFT_END if the scan cannot go on. */
struct scan {
    struct dat *dat;
    struct cpu_data *cpu;
    struct block block;
    bool skims;
    bool is_irregular; /* so skimming will not do */

    uint64_t block_position; /* these two count unpacked bytes */
    uint64_t packet_position;
    bool is_in_packet;
    uint64_t last_time;
    bool follows_loss;
    uint64_t lost_events; /* 0 if unknown */
    struct weft_error **error;
};

static struct packet *last_packet(const struct cpu_data *cpu)
{
    return &cpu->packets.items[cpu->packets.count - 1];
}

static uint64_t cycles_of(const struct scan *scan, uint64_t time)
{
    return weft_dat_clock_convert(&scan->dat->clock, scan->cpu->cpu, time);
}

static enum weft_status add_packet(struct scan *scan, uint64_t cycles, size_t lead_bytes)
{
    struct cpu_data *cpu = scan->cpu;
    const size_t passed = cpu->is_compressed ? 0 : lead_bytes - lead_bytes % cpu->page_bytes;
    const struct packet packet = {.file = scan->dat->file,
                                  .offset_bytes = scan->block.offset_bytes + passed,
                                  .begin_cycles = cycles,
                                  .end_cycles = cycles,
                                  .head_bits = cpu->head_bytes * 8,
                                  .roles = PACKET_ROLES,
                                  .discarded_size_bits = 64};
    return VECTOR_PUSH(&cpu->packets, packet) &&
                   VECTOR_PUSH(&cpu->lead_bytes, (uint32_t)(lead_bytes - passed))
               ? WEFT_OK
               : weft_fail_memory(scan->error);
}

/* At `start` in the block, before a record of this time. */
static enum weft_status begin_packet(struct scan *scan, size_t start, uint64_t time)
{
    const uint64_t cycles = cycles_of(scan, time);
    if (scan->cpu->packets.count > 0) {
        struct packet *before = last_packet(scan->cpu);
        if (!before->skipped && cycles > before->end_cycles) {
            before->end_cycles = scan->follows_loss ? before->end_cycles + 1 : cycles;
        }
    }
    if (scan->follows_loss) {
        TRY(add_packet(scan, cycles, start));
        last_packet(scan->cpu)->discarded_events = scan->lost_events;
        last_packet(scan->cpu)->number = scan->lost_events == 0;
    }
    scan->follows_loss = false;
    scan->is_in_packet = true;
    scan->packet_position = scan->block_position + start;
    return add_packet(scan, cycles, start);
}

static void extend_packet(struct scan *scan, size_t end)
{
    if (scan->is_in_packet) {
        struct packet *packet = last_packet(scan->cpu);
        packet->content_bits = (scan->block_position + end - scan->packet_position) * 8;
        packet->end_cycles = cycles_of(scan, scan->last_time);
    }
}

static enum weft_status skip(struct scan *scan, const char *cause, uint64_t size_bytes)
{
    struct cpu_data *cpu = scan->cpu;
    TRY(cpu->packets.count == 0 ? add_packet(scan, 0, 0) : WEFT_OK);
    struct packet *packet = last_packet(cpu);
    if (!packet->skipped) {
        const struct skipped first = {.cause = weft_arena_text(&cpu->arena, cause)};
        packet->skipped = first.cause ? weft_arena_copy(&cpu->arena, &first, sizeof first) : NULL;
    }
    if (!packet->skipped) {
        return weft_fail_memory(scan->error);
    }
    packet->skipped->bytes += size_bytes;
    return WEFT_OK;
}

/* Takes over `*failure`, which concerns so many bytes. */
static enum weft_status meet_failure(struct scan *scan, enum weft_status status,
                                     struct weft_error **failure, uint64_t size_bytes)
{
    scan->is_in_packet = false;
    scan->is_irregular = true;
    if (!weft_is_damage(status)) {
        status = weft_fail_like(scan->error, *failure);
    } else if (scan->skims) {
        status = WEFT_END;
    } else if (scan->dat->salvages) {
        status = skip(scan, weft_error_message(*failure), size_bytes);
    } else {
        scan->cpu->damage = *failure;
        return WEFT_END;
    }
    weft_error_destroy(*failure);
    return status;
}

static enum weft_status meet_damage(struct scan *scan, const uint8_t *place, const char *cause,
                                    uint64_t size_bytes)
{
    struct weft_error *failure = NULL;
    const enum weft_status status = weft_block_fail(&scan->block, place, cause, &failure);
    return meet_failure(scan, status, &failure, size_bytes);
}

static size_t place_in_block(const struct scan *scan, const uint8_t *bytes)
{
    return (size_t)(bytes - (const uint8_t *)scan->block.pages.bytes);
}

/* After a bad record, the rest of its page is believed only if all of it is good. */
static bool is_rest_good(struct scan *scan, struct page_walk walk)
{
    for (struct record record; weft_page_next(&walk, scan->dat->abi.big_endian, &record);) {
        if (weft_dat_pack(&scan->block, &record, NULL, NULL) != WEFT_OK) {
            return false;
        }
    }
    return walk.next == walk.end;
}

static enum weft_status scan_records(struct scan *scan, struct page_walk *walk, size_t start)
{
    const bool big_endian = scan->dat->abi.big_endian;
    for (struct record record; weft_page_next(walk, big_endian, &record);) {
        struct weft_error *failure = NULL;
        const enum weft_status status = weft_dat_pack(&scan->block, &record, NULL, &failure);
        if (UNLIKELY(status != WEFT_OK)) {
            extend_packet(scan, place_in_block(scan, record.entry));
            walk->next = is_rest_good(scan, *walk) ? walk->next : walk->end;
            start = place_in_block(scan, walk->next);
            TRY(meet_failure(scan, status, &failure, (size_t)(walk->next - record.entry)));
            continue;
        }
        TRY(scan->is_in_packet ? WEFT_OK : begin_packet(scan, start, walk->time));
        scan->last_time = walk->time;
        if (scan->cpu->has_records) {
            scan->cpu->has_records[weft_record_id(&record, big_endian)] = true;
        }
    }
    return WEFT_OK;
}

static enum weft_status scan_page(struct scan *scan, size_t start)
{
    const size_t end = MINIMUM(start + scan->cpu->page_bytes, scan->block.plain_bytes);
    struct page page;
    const char *fault = weft_page_open(&scan->block, start, end, &page);
    if (fault) {
        return meet_damage(scan, page.walk.next, fault, end - start);
    }
    if (page.follows_loss) {
        scan->lost_events = page.lost_events + (scan->follows_loss ? scan->lost_events : 0);
        scan->follows_loss = scan->is_irregular = true;
        scan->is_in_packet = false;
    }
    TRY(scan_records(scan, &page.walk, start));
    const bool is_whole = page.walk.next == page.walk.end && !page.is_cut;
    const size_t reached = is_whole ? end : place_in_block(scan, page.walk.next);
    extend_packet(scan, reached);
    /* The end of the file is told once, by the caller. */
    if (is_whole || (page.is_cut && scan->cpu->end_bytes > scan->dat->file->size_bytes)) {
        return WEFT_OK;
    }
    return meet_damage(scan, page.walk.next,
                       page.is_cut ? "a CPU's last page is not whole" : ENTRY_OVERRUNS_PAGE,
                       end - reached);
}

static enum weft_status scan_block(struct scan *scan, bool is_last)
{
    struct block *block = &scan->block;
    scan->is_in_packet &= scan->block_position - scan->packet_position < PACKET_BYTES || is_last;
    if (scan->skims && scan->is_in_packet && !is_last) {
        extend_packet(scan, block->plain_bytes);
        return WEFT_OK;
    }
    struct weft_error *failure = NULL;
    const enum weft_status status = weft_block_load(block, &failure);
    if (status != WEFT_OK) {
        return meet_failure(scan, status, &failure, block->next_offset_bytes - block->offset_bytes);
    }
    const uint64_t earlier_time = scan->last_time;
    for (size_t start = 0; start < block->plain_bytes; start += scan->cpu->page_bytes) {
        TRY(scan_page(scan, start));
    }
    scan->is_irregular |= is_last && scan->last_time == earlier_time;
    return scan->skims && scan->is_irregular ? WEFT_END : WEFT_OK;
}

static enum weft_status scan_blocks(struct scan *scan)
{
    const struct cpu_data *cpu = scan->cpu;
    const struct input_file *file = scan->dat->file;
    struct block *block = &scan->block;
    const uint64_t end = MINIMUM(cpu->end_bytes, file->size_bytes);
    struct weft_error *failure = NULL;
    for (block->next_offset_bytes = cpu->offset_bytes; block->next_offset_bytes < end;) {
        const enum weft_status status = weft_block_advance(block, BLOCK_BYTES, &failure);
        if (status != WEFT_OK) {
            return meet_failure(scan, status, &failure, end - block->offset_bytes);
        }
        TRY(scan_block(scan, block->next_offset_bytes == end));
        scan->block_position += block->plain_bytes;
    }
    if (cpu->end_bytes == end) {
        return WEFT_OK;
    }
    const enum weft_status status =
        weft_fail_at(&failure, WEFT_ERROR_TRUNCATED, file->path, end,
                     "the file ends %s the data of CPU %" PRIu32,
                     cpu->offset_bytes < end ? "within" : "before", cpu->cpu);
    return meet_failure(scan, status, &failure, 0);
}

static bool add_loss(const struct dat *dat, struct cpu_data *cpu, uint64_t count,
                     const struct packet *next)
{
    const struct stream_loss loss = {.kind = WEFT_LOSS_EVENTS,
                                     .count = count,
                                     .has_end = next,
                                     .end_cycles = next ? next->begin_cycles : 0,
                                     .path = dat->file->path};
    return count == 0 || VECTOR_PUSH(&cpu->losses, loss);
}

/* What the statistics count beyond the pages belongs to the losses of unknown size. */
static bool total_losses(const struct dat *dat, struct cpu_data *cpu)
{
    const struct cpu_stats *stats = weft_dat_stats(dat, cpu->instance, cpu->cpu);
    struct packet *packets = cpu->packets.items;
    struct packet *unknown = NULL;
    size_t unknown_count = 0;
    uint64_t rest = stats ? stats->overrun : 0;
    for (size_t i = 0; i < cpu->packets.count; i++) {
        rest -= MINIMUM(rest, packets[i].discarded_events);
        unknown_count += packets[i].number;
        unknown = packets[i].number ? &packets[i] : unknown;
    }
    const bool is_whole = !dat->found->damage && cpu->end_bytes <= dat->file->size_bytes;
    if (unknown_count == 1 && rest > 0 && is_whole) {
        unknown->discarded_events = rest;
        unknown->number = unknown_count = 0;
    }
    /* A loss before the first event has no beginning, which a packet cannot say. */
    if (cpu->packets.count > 0 && packets->discarded_events > 0) {
        packets->number = 1;
        if (!add_loss(dat, cpu, packets->discarded_events, packets)) {
            return false;
        }
    }
    for (size_t i = 1; i < cpu->packets.count; i++) {
        packets[i].number += packets[i - 1].number + 1;
        packets[i].discarded_events += packets[i - 1].discarded_events;
    }
    return add_loss(dat, cpu, (unknown_count > 0 ? rest : 0) + (stats ? stats->dropped : 0), NULL);
}

struct indexing {
    struct dat *dat;
    bool notes_ids;
};

static enum weft_status index_cpu(void *context, size_t index, uint32_t worker,
                                  struct weft_error **error)
{
    (void)worker;
    const struct indexing *indexing = context;
    struct dat *dat = indexing->dat;
    struct cpu_data *cpu = &dat->cpus.items[index];
    if (indexing->notes_ids &&
        !(cpu->has_records = weft_arena_array(&cpu->arena, dat->formats.count + 1, sizeof(bool)))) {
        return weft_fail_memory(error);
    }
    const struct cpu_stats *stats = weft_dat_stats(dat, cpu->instance, cpu->cpu);
    bool skims = stats && stats->overrun == 0 && !dat->salvages && !indexing->notes_ids &&
                 dat->file->size_bytes > SMALL_FILE_BYTES;
    for (;; skims = false) {
        struct scan scan = {.dat = dat,
                            .cpu = cpu,
                            .block = {.dat = dat, .cpu = cpu},
                            .skims = skims,
                            .error = error};
        cpu->packets.count = cpu->lead_bytes.count = 0;
        const enum weft_status status = scan_blocks(&scan);
        weft_block_release(&scan.block);
        TRY(status == WEFT_END ? WEFT_OK : status);
        if (!skims || status == WEFT_OK) {
            return total_losses(dat, cpu) ? WEFT_OK : weft_fail_memory(error);
        }
    }
}

/* All CPUs are traced from one moment to another, however long some are silent. */
static void widen_to_recording(const struct dat *dat)
{
    uint64_t begin_cycles = UINT64_MAX;
    uint64_t end_cycles = 0;
    for (size_t i = 0; i < dat->cpus.count; i++) {
        const struct cpu_data *cpu = &dat->cpus.items[i];
        for (size_t k = 0; k < cpu->packets.count; k++) {
            const struct packet *packet = &cpu->packets.items[k];
            if (packet->content_bits > 0) {
                begin_cycles = MINIMUM(begin_cycles, packet->begin_cycles);
                end_cycles = MAXIMUM(end_cycles, packet->end_cycles);
            }
        }
    }
    for (size_t i = 0; begin_cycles <= end_cycles && i < dat->cpus.count; i++) {
        const struct cpu_data *cpu = &dat->cpus.items[i];
        if (cpu->packets.count == 0) {
            continue;
        }
        struct packet *last = last_packet(cpu);
        if (cpu->packets.items->number == 0) {
            struct packet *first = cpu->packets.items;
            first->begin_cycles = begin_cycles;
            first->end_cycles = MAXIMUM(first->end_cycles, begin_cycles);
        }
        const struct cpu_stats *stats = weft_dat_stats(dat, cpu->instance, cpu->cpu);
        if (!last->skipped && !cpu->damage && !(stats && stats->dropped > 0)) {
            last->end_cycles = end_cycles;
        }
    }
}

enum weft_status weft_dat_index(struct dat *dat, const struct weft_traces *set, bool notes_ids,
                                struct weft_error **error)
{
    struct indexing indexing = {dat, notes_ids};
    const uint32_t threads = set->found.count < set->options.threads
                                 ? set->options.threads / (uint32_t)set->found.count
                                 : 1;
    TRY(weft_parallel_for(threads, dat->cpus.count, index_cpu, &indexing, error));
    widen_to_recording(dat);
    return WEFT_OK;
}
