/* Checks and counts the kernel's records, and notes where each CPU's lie. */
#include "base/limits.h"
#include "format/perf/walker.h"

enum {
    LONGEST_GAP_BYTES = 2048 /* in an extent: less than another read costs */
};

/* NULL when memory runs out. */
static struct perf_cpu *cpu_of(struct perf_recording *recording, uint32_t number)
{
    if (!VECTOR_REACH(&recording->cpus, number, NULL)) {
        return NULL;
    }
    struct perf_cpu **cpu = &recording->cpus.items[number];
    if (!*cpu && (*cpu = ARENA_NEW(&recording->found->arena, struct perf_cpu))) {
        (*cpu)->number = recording->has_cpus ? (int32_t)number : -1;
    }
    return *cpu;
}

static bool close_extent(struct perf_cpu *cpu)
{
    const bool fits = cpu->open.size_bytes == 0 || VECTOR_PUSH(&cpu->extents, cpu->open);
    cpu->open.size_bytes = 0;
    return fits;
}

/* Returns the extent that now ends with the record at hand; NULL when memory runs out. */
static struct perf_extent *extend(struct walker *walker, struct record_place place, uint32_t size)
{
    struct perf_cpu *cpu = cpu_of(walker->recording, place.cpu);
    if (!cpu) {
        return NULL;
    }
    struct perf_extent *open = &cpu->open;
    const uint64_t end_bytes = open->offset_bytes + open->size_bytes;
    if (open->size_bytes == 0 || open->size_bytes >= PERF_EXTENT_BYTES ||
        open->source != walker->source || end_bytes < walker->barrier_bytes ||
        walker->offset_bytes - end_bytes > LONGEST_GAP_BYTES ||
        (open->last_ns == 0) != (place.time_ns == 0)) {
        if (!close_extent(cpu)) {
            return NULL;
        }
        *open = (struct perf_extent){walker->offset_bytes, place.time_ns, place.time_ns,
                                     place.time_ns > 0 && !walker->is_of_state ? cpu->lost : 0,
                                     .source = walker->source};
        cpu->lost -= open->lost_before;
    }
    open->size_bytes = (uint32_t)(walker->offset_bytes + size - open->offset_bytes);
    open->has_disorder |= place.time_ns < open->last_ns;
    open->first_ns = MINIMUM(open->first_ns, place.time_ns);
    open->last_ns = MAXIMUM(open->last_ns, place.time_ns);
    return open;
}

static void note_time(struct perf_recording *recording, uint64_t time_ns)
{
    if (time_ns > 0) {
        recording->first_ns =
            recording->last_ns > 0 ? MINIMUM(recording->first_ns, time_ns) : time_ns;
        recording->last_ns = MAXIMUM(recording->last_ns, time_ns);
    }
}

/* Goes on through the samples that simply lengthen `extent`, which are nearly all. */
static ALWAYS_INLINE void run_on(struct walker *walker, struct perf_extent *extent, uint32_t cpu,
                                 bool is_usual, bool big_endian)
{
    const struct sample_key key = weft_sample_key(walker->recording, is_usual, big_endian);
    const uint8_t *const start = weft_walker_here(walker);
    const uint8_t *const end = start + weft_walker_available(walker);
    const uint8_t *const stop =
        start + MINIMUM(weft_walker_available(walker),
                        PERF_EXTENT_BYTES - MINIMUM(extent->size_bytes, PERF_EXTENT_BYTES));
    uint64_t last_ns = extent->last_ns;
    const uint8_t *record = start;
    struct plain_sample sample;
    while (record < stop && weft_plain_sample(key, record, end, cpu, &sample)) {
        const uint64_t time_ns = weft_load_word(sample.time, big_endian);
        size_t raw_bytes = 0;
        /* Signed, so that an impossible time is an early one. */
        if (UNLIKELY((int64_t)(time_ns + 1) <= (int64_t)last_ns) ||
            !weft_plain_raw_bytes(&sample, big_endian, &raw_bytes) ||
            UNLIKELY(!weft_tracepoint_fits(sample.attribute->tracepoint, sample.raw, raw_bytes))) {
            break;
        }
        last_ns = time_ns;
        sample.attribute->sample_count++;
        record += sample.size_bytes;
    }
    note_time(walker->recording, record > start ? last_ns : 0);
    extent->last_ns = last_ns;
    extent->size_bytes += (uint32_t)(record - start);
    walker->offset_bytes += (size_t)(record - start);
}

static NEVER_INLINE void run_on_in_any_layout(struct walker *walker, struct perf_extent *extent,
                                              uint32_t cpu)
{
    if (weft_perf_is_usual(walker->recording)) {
        run_on(walker, extent, cpu, true, false);
    } else if (walker->recording->big_endian) {
        run_on(walker, extent, cpu, false, true);
    } else {
        run_on(walker, extent, cpu, false, false);
    }
}

static void compare_ids(struct perf_recording *recording, const struct perf_attribute *attribute,
                        const uint8_t *record, const struct sample_tail *tail)
{
    enum {
        COMMON_PID_AT = 4
    };
    if (attribute->tracepoint && attribute->tid_at && tail->raw_bytes >= 2 * sizeof(int32_t)) {
        const uint32_t tid = weft_load_32(record + attribute->tid_at + 4, recording->big_endian);
        const uint32_t own = weft_load_32(tail->raw + COMMON_PID_AT, recording->big_endian);
        /* An idle or dying thread looks the same from everywhere. */
        recording->foreign_id_balance += own == 0 || tid == UINT32_MAX ? 0 : tid != own ? 1 : -1;
    }
}

enum weft_status weft_walker_take_samples(struct walker *walker, const uint8_t *record,
                                          uint32_t size, struct weft_error **error)
{
    const struct perf_recording *recording = walker->recording;
    const bool big_endian = recording->big_endian;
    struct perf_attribute *attribute = weft_sample_attribute(recording, record, size, big_endian);
    if (!attribute) {
        return weft_walker_fail(walker, WEFT_ERROR_DAMAGED,
                                "a sample is of no event that the file declares", error);
    }
    struct sample_tail tail;
    if (!weft_sample_tail(attribute, record, big_endian, &tail) ||
        (attribute->tracepoint &&
         !weft_tracepoint_fits(attribute->tracepoint, tail.raw, tail.raw_bytes))) {
        return weft_walker_fail(walker, WEFT_ERROR_DAMAGED, "a sample's fields run past its end",
                                error);
    }
    const struct record_place place = weft_sample_place(recording, attribute, record, big_endian);
    if (place.cpu >= LIMIT_CPUS || place.time_ns >= INT64_MAX) {
        return weft_walker_fail(walker, WEFT_ERROR_DAMAGED,
                                "a sample has an impossible CPU or time", error);
    }
    struct perf_extent *extent = extend(walker, place, size);
    if (!extent) {
        return weft_fail_memory(error);
    }
    note_time(walker->recording, place.time_ns);
    compare_ids(walker->recording, attribute, record, &tail);
    weft_perf_count_sample(
        attribute, place.time_ns,
        attribute->period_at ? weft_load_word(record + attribute->period_at, big_endian) : 0);
    walker->offset_bytes += size;
    run_on_in_any_layout(walker, extent, place.cpu);
    return WEFT_OK;
}

static bool note_loss(struct perf_recording *recording, uint32_t type, uint16_t misc,
                      struct other_record *other)
{
    (void)weft_perf_take(&other->body, type == RECORD_LOST, sizeof(uint64_t));
    const uint64_t count = weft_perf_take64(&other->body);
    if (type == RECORD_LOST_SAMPLES && (other->place.time_ns == 0 || misc & MISC_FILTERED)) {
        recording->total_losses += misc & MISC_FILTERED ? 0 : count;
        return true;
    }
    struct perf_cpu *cpu = cpu_of(recording, other->place.cpu);
    if (cpu) {
        recording->placed_losses += count;
        cpu->lost += count;
        cpu->lost_ns = MAXIMUM(other->place.time_ns, cpu->open.last_ns);
    }
    return cpu && close_extent(cpu);
}

enum weft_status weft_walker_take_other(struct walker *walker, const uint8_t *record, uint32_t type,
                                        uint32_t size, struct weft_error **error)
{
    struct perf_recording *recording = walker->recording;
    struct other_record other = weft_other_record(recording, record);
    bool fits = true;
    if (other.body.failed) {
        return weft_walker_fail(walker, WEFT_ERROR_DAMAGED, "a record is too short for its type",
                                error);
    }
    if (other.class_id >= 0 && walker->is_continued && other.place.time_ns == 0) {
        walker->barrier_bytes = walker->offset_bytes + size;
    } else if (other.class_id >= 0) {
        recording->other_counts[other.class_id]++;
        if (other.class_id == PERF_SWITCH || other.class_id == PERF_TASK_SWITCH) {
            note_time(recording, other.place.time_ns);
        }
        struct perf_extent *extent = extend(walker, other.place, size);
        if ((fits = extent != NULL)) {
            extent->has_others = true;
        }
    } else if (type == RECORD_LOST || type == RECORD_LOST_SAMPLES) {
        fits = note_loss(recording, type, weft_record_misc(record, recording->big_endian), &other);
    }
    return fits ? WEFT_OK : weft_fail_memory(error);
}

bool weft_perf_close_extents(struct perf_recording *recording)
{
    bool fits = true;
    for (size_t i = 0; i < recording->cpus.count; i++) {
        fits &= !recording->cpus.items[i] || close_extent(recording->cpus.items[i]);
    }
    return fits;
}
