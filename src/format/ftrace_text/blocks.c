/* Gathers each CPU's runs into packets in time order, and places its losses between them. */
#include "base/limits.h"
#include "format/ftrace_text/recording.h"
#include "format/tracepoint/members.h"

enum {
    BLOCK_BYTES = 64 << 10
};

struct cpu_runs {
    struct text_recording *recording;
    struct text_cpu *cpu;
    struct line_run *runs;
    size_t count;
    uint64_t lost; /* the running total */
    uint64_t next_number;
};

static int compare_places(const void *left, const void *right)
{
    const struct line_run *a = left;
    const struct line_run *b = right;
    return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->offset_bytes, b->offset_bytes);
}

static int compare_times(const void *left, const void *right)
{
    const struct line_run *a = left;
    const struct line_run *b = right;
    return a->first_ns != b->first_ns ? COMPARE(a->first_ns, b->first_ns) : compare_places(a, b);
}

/* `loss` lasts from `before` to `after`. Either may be NULL. */
static bool add_loss(const struct cpu_runs *own, struct stream_loss loss,
                     const struct line_run *before, const struct line_run *after)
{
    loss.path = own->recording->found->path;
    loss.has_begin = before;
    loss.has_end = after;
    loss.begin_cycles = before ? before->last_ns : 0;
    loss.end_cycles = after ? MAXIMUM(after->first_ns, loss.begin_cycles) : 0;
    return VECTOR_PUSH(&own->cpu->losses, loss);
}

/* What is met between two runs of a CPU. */
struct gap {
    size_t next_damage;
    uint64_t lost;
    bool has_loss;
};

/* A skipped line may have been any CPU's. Its bytes are counted on the first. */
static bool close_gap(const struct cpu_runs *own, struct gap *gap, const struct line_run *before,
                      struct line_run *after)
{
    const struct findings *findings = &own->recording->findings;
    const bool is_first = own->cpu == own->recording->cpus.items;
    bool fits = true;
    if (!before && findings->overwritten_events > 0) {
        const struct stream_loss start = {.kind = WEFT_LOSS_PACKETS,
                                          .cause = "the oldest events were overwritten"};
        const struct stream_loss total = {.kind = WEFT_LOSS_EVENTS,
                                          .count = findings->overwritten_events,
                                          .is_of_all_cpus = true};
        fits =
            add_loss(own, start, NULL, after) && (!is_first || add_loss(own, total, NULL, after));
    }
    own->cpu->lacks_start |= !before && (gap->has_loss || findings->overwritten_events > 0);
    own->cpu->lacks_end |= !after && gap->has_loss;
    if (gap->has_loss && before && after) {
        after->follows_loss = true;
        after->lost_before = gap->lost;
    } else if (gap->has_loss) {
        const struct stream_loss loss = {.kind = WEFT_LOSS_EVENTS, .count = gap->lost};
        fits &= add_loss(own, loss, before, after);
    }
    gap->lost = 0;
    gap->has_loss = false;
    for (; gap->next_damage < findings->damage.count; gap->next_damage++) {
        const struct text_damage *damage = &findings->damage.items[gap->next_damage];
        if (after && damage->offset_bytes > after->offset_bytes) {
            break;
        }
        const struct stream_loss loss = {.kind = WEFT_LOSS_DAMAGE,
                                         .count = is_first ? damage->size_bytes : 0,
                                         .is_of_all_cpus = is_first,
                                         .cause = damage->cause};
        fits &= add_loss(own, loss, before, after);
    }
    return fits;
}

static bool is_undated(const struct cpu_runs *own, const struct line_run *run)
{
    return own->recording->findings.has_undated_events && run->last_ns == 0;
}

/* The runs are in the order of the text. Those that stand for losses are dropped. */
static bool place_losses(struct cpu_runs *own)
{
    struct gap gap = {0};
    const struct line_run *before = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < own->count; i++) {
        if (own->runs[i].line_count == 0) {
            gap.lost += own->runs[i].lost_before;
            gap.has_loss = true;
            continue;
        }
        struct line_run *run = &own->runs[kept++];
        *run = own->runs[i];
        if (!is_undated(own, run)) {
            if (!close_gap(own, &gap, before, run)) {
                return false;
            }
            before = run;
        }
    }
    own->count = kept;
    return close_gap(own, &gap, before, NULL);
}

static bool add_packet(struct cpu_runs *own, struct packet packet, struct text_block block)
{
    packet.number = own->next_number++;
    return VECTOR_PUSH(&own->cpu->packets, packet) && VECTOR_PUSH(&own->cpu->blocks, block);
}

/* Runs that overlap in time must share a block, and small ones may. */
static enum weft_status add_block(struct cpu_runs *own, size_t *next, struct weft_error **error)
{
    const struct line_run *first = &own->runs[*next];
    const struct line_run *end = own->runs + own->count;
    const struct line_run *run = first;
    const uint64_t lost_before = own->lost;
    bool follows_loss = false;
    uint64_t size_bytes = 0;
    uint64_t last_ns = 0;
    do {
        size_bytes += run->size_bytes;
        last_ns = MAXIMUM(last_ns, run->last_ns);
        own->lost += run->lost_before;
        follows_loss |= run->follows_loss;
        run++;
    } while (run < end &&
             (run->first_ns < last_ns || (size_bytes < BLOCK_BYTES && !run->follows_loss &&
                                          is_undated(own, run) == is_undated(own, first))));
    if (size_bytes > LIMIT_FTRACE_TEXT_DISORDER_BYTES) {
        return weft_fail_at(error, WEFT_ERROR_LIMIT, own->recording->text->path,
                            first->offset_bytes,
                            "more than the limit of %d bytes of one CPU's lines overlap in time",
                            LIMIT_FTRACE_TEXT_DISORDER_BYTES);
    }
    /* What has no time must not make the recording begin at boot. */
    const uint64_t begin_ns = is_undated(own, first) && run < end ? run->first_ns : first->first_ns;
    struct packet packet = {.file = own->recording->text,
                            .offset_bytes = first->offset_bytes,
                            .content_bits = CPU_HEAD_BYTES * 8,
                            .begin_cycles = begin_ns,
                            .end_cycles = begin_ns,
                            .discarded_events = own->lost,
                            .head_bits = CPU_HEAD_BYTES * 8,
                            .roles = ROLE_CLOCK | ROLE_PACKET_END | ROLE_DISCARDED_EVENTS |
                                     ROLE_PACKET_NUMBER,
                            .discarded_size_bits = 64};
    /* Events that were not counted show as a missing packet, as in trace.dat. */
    own->next_number += follows_loss && own->lost == lost_before;
    /* A loss lasts from the end of one packet to the end of the next, so that one is empty. */
    const bool fits = own->lost == lost_before || add_packet(own, packet, (struct text_block){0});
    packet.content_bits += size_bytes * 8;
    packet.end_cycles = MAXIMUM(last_ns, begin_ns);
    const struct text_block block = {(size_t)(first - own->recording->findings.runs.items),
                                     (size_t)(run - first)};
    *next += block.run_count;
    return fits && add_packet(own, packet, block) ? WEFT_OK : weft_fail_memory(error);
}

/* All CPUs are traced at once, so one with no line was quiet, unless its events were lost. */
static void stretch_cpus(struct text_recording *recording)
{
    uint64_t begin_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    for (size_t i = 0; i < recording->cpus.count; i++) {
        const struct text_cpu *cpu = &recording->cpus.items[i];
        for (size_t k = 0; k < cpu->packets.count; k++) {
            const struct packet *packet = &cpu->packets.items[k];
            if (packet->end_cycles > 0 || !recording->findings.has_undated_events) {
                begin_ns = MINIMUM(begin_ns, packet->begin_cycles);
                end_ns = MAXIMUM(end_ns, packet->end_cycles);
            }
        }
    }
    for (size_t i = 0; i < recording->cpus.count && begin_ns <= end_ns; i++) {
        struct text_cpu *cpu = &recording->cpus.items[i];
        struct packet *packets = cpu->packets.items;
        if (cpu->packets.count > 0 && (!cpu->lacks_start || packets->end_cycles == 0)) {
            packets->begin_cycles = begin_ns;
            packets->end_cycles = MAXIMUM(packets->end_cycles, begin_ns);
        }
        if (cpu->packets.count > 0 && !cpu->lacks_end) {
            packets[cpu->packets.count - 1].end_cycles = end_ns;
        }
    }
}

enum weft_status weft_text_make_blocks(struct text_recording *recording, struct weft_error **error)
{
    struct findings *findings = &recording->findings;
    VECTOR_SORT(&findings->runs, compare_places);
    struct line_run *runs = findings->runs.items;
    for (size_t first = 0, end = 0; first < findings->runs.count; first = end) {
        while (end < findings->runs.count && runs[end].cpu == runs[first].cpu) {
            end++;
        }
        if (!VECTOR_PUSH(&recording->cpus, (struct text_cpu){.number = (int32_t)runs[first].cpu})) {
            return weft_fail_memory(error);
        }
        struct cpu_runs own = {.recording = recording,
                               .cpu = &recording->cpus.items[recording->cpus.count - 1],
                               .runs = runs + first,
                               .count = end - first};
        if (!place_losses(&own)) {
            return weft_fail_memory(error);
        }
        qsort(own.runs, own.count, sizeof *own.runs, compare_times);
        own.next_number = own.cpu->lacks_start;
        for (size_t next = 0; next < own.count;) {
            TRY(add_block(&own, &next, error));
        }
    }
    stretch_cpus(recording);
    if (recording->cpus.count == 0 && findings->damage.count > 0) {
        return weft_found_warn(recording->found, "nothing was salvaged",
                               findings->damage.items->cause, error);
    }
    return WEFT_OK;
}
