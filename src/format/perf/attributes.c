/* The events that perf opened: their layouts, ids and names. */
#include <inttypes.h>
#include <stdio.h>

#include "base/limits.h"
#include "format/perf/records.h"
#include "format/perf/state.h"

enum {
    FIRST_ATTRIBUTE_BYTES = 64,
    KNOWN_ATTRIBUTE_BYTES = 104,
    NEAR_IDS = 1 << 16,

    FLAG_NO_USER = 1 << 4,
    FLAG_NO_KERNEL = 1 << 5,
    FLAG_NO_HYPERVISOR = 1 << 6,
    FLAG_FREQUENCY = 1 << 10,
    FLAG_PRECISION_SHIFT = 15,
    FLAG_TRAILERS = 1 << 18,
    FLAG_NO_HOST = 1 << 19,
    FLAG_NO_GUEST = 1 << 20,
    FLAG_CLOCK_ID = 1 << 25,
    FLAG_BACKWARD = 1 << 27,
};

/* Gives the part the next word, if there is that part. */
static uint8_t place(uint64_t parts, uint64_t part, uint8_t *next)
{
    *next += parts & part ? sizeof(uint64_t) : 0;
    return parts & part ? *next : 0;
}

static void lay_out(struct perf_attribute *attribute)
{
    const uint64_t parts = attribute->sample_type;
    uint8_t at = 0;
    const uint8_t identifier_at = place(parts, SAMPLE_IDENTIFIER, &at);
    attribute->ip_at = place(parts, SAMPLE_IP, &at);
    attribute->tid_at = place(parts, SAMPLE_TID, &at);
    attribute->time_at = place(parts, SAMPLE_TIME, &at);
    attribute->address_at = place(parts, SAMPLE_ADDRESS, &at);
    attribute->id_at = place(parts, SAMPLE_ID, &at);
    attribute->id_at = identifier_at ? identifier_at : attribute->id_at;
    (void)place(parts, SAMPLE_STREAM_ID, &at);
    attribute->cpu_at = place(parts, SAMPLE_CPU, &at);
    attribute->period_at = place(parts, SAMPLE_PERIOD, &at);
    attribute->head_bytes = at + RECORD_HEADER_BYTES;

    const uint64_t trailer = attribute->flags & FLAG_TRAILERS ? parts : 0;
    uint8_t back = 0;
    const uint8_t identifier_back = place(trailer, SAMPLE_IDENTIFIER, &back);
    attribute->cpu_back = place(trailer, SAMPLE_CPU, &back);
    (void)place(trailer, SAMPLE_STREAM_ID, &back);
    attribute->id_back = place(trailer, SAMPLE_ID, &back);
    attribute->id_back = identifier_back ? identifier_back : attribute->id_back;
    attribute->time_back = place(trailer, SAMPLE_TIME, &back);
    attribute->tid_back = place(trailer, SAMPLE_TID, &back);
    attribute->trailer_bytes = back;
}

static struct perf_attribute parse(struct perf_bytes bytes)
{
    uint8_t known[KNOWN_ATTRIBUTE_BYTES] = {0};
    memcpy(known, bytes.next, MINIMUM(bytes.left, sizeof known));
    const bool big_endian = bytes.big_endian;
    /* Bit fields start at the other end of the word. */
    const uint64_t flags = weft_load_word(known + 40, big_endian);
    struct perf_attribute attribute = {
        .type = weft_load_32(known, big_endian),
        .config = weft_load_word(known + 8, big_endian),
        .period = weft_load_word(known + 16, big_endian),
        .sample_type = weft_load_word(known + 24, big_endian),
        .read_format = weft_load_word(known + 32, big_endian),
        .flags = big_endian ? weft_reverse_bits(flags) : flags,
        .branch_type = weft_load_word(known + 72, big_endian),
        .user_registers = weft_load_word(known + 80, big_endian),
        .interrupt_registers = weft_load_word(known + 96, big_endian),
    };
    attribute.clock_id =
        attribute.flags & FLAG_CLOCK_ID ? (int32_t)weft_load_32(known + 92, big_endian) : -1;
    lay_out(&attribute);
    return attribute;
}

/* If samples hold their period, the kernel writes every event of a tracepoint despite `-c`. */
static bool may_skip_events(const struct perf_attribute *attribute)
{
    return attribute->flags & FLAG_FREQUENCY || (attribute->period > 1 && !attribute->period_at);
}

static void link_tracepoint(struct perf_recording *recording, struct perf_attribute *attribute)
{
    const uint64_t parts = attribute->sample_type;
    if (attribute->type != ATTRIBUTE_TRACEPOINT || !(parts & SAMPLE_RAW) ||
        attribute->sample_count > 0) {
        return;
    }
    attribute->tracepoint = weft_map_get(&recording->tracepoint_by_id, attribute->config);
    const uint64_t after_raw = parts & ~(uint64_t)((2 * SAMPLE_RAW - 1) | SAMPLE_IDENTIFIER);
    attribute->cgroup_bytes = parts & SAMPLE_CGROUP ? sizeof(uint64_t) : 0;
    attribute->wrapping_bytes = attribute->head_bytes + sizeof(uint32_t) + attribute->cgroup_bytes;
    attribute->is_plain_tracepoint =
        attribute->tracepoint && attribute->tid_at && attribute->time_at &&
        !may_skip_events(attribute) &&
        !(parts & (SAMPLE_READ | SAMPLE_CALLCHAIN | SAMPLE_USER_STACK)) &&
        (!attribute->cgroup_bytes || after_raw == SAMPLE_CGROUP);
    if (attribute->is_plain_tracepoint) {
        const struct tracepoint *tracepoint = attribute->tracepoint;
        attribute->short_bytes =
            tracepoint->is_short ? attribute->wrapping_bytes + tracepoint->least_bytes : UINT32_MAX;
        attribute->short_packed_bytes =
            2 * sizeof(int32_t) + attribute->cgroup_bytes + tracepoint->fixed_bytes;
        recording->has_odd_layout |= attribute->time_at != USUAL_TIME_AT ||
                                     attribute->cpu_at != USUAL_CPU_AT ||
                                     attribute->head_bytes != USUAL_HEAD_BYTES;
    }
}

void weft_perf_link_tracepoints(struct perf_recording *recording)
{
    for (size_t i = 0; i < recording->attributes.count; i++) {
        link_tracepoint(recording, recording->attributes.items[i]);
    }
}

enum weft_status weft_perf_add_attribute(struct perf_recording *recording, struct perf_bytes bytes,
                                         uint64_t offset_bytes, struct weft_error **error)
{
    const char *path = recording->found->path;
    if (bytes.left < FIRST_ATTRIBUTE_BYTES) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, path, offset_bytes,
                            "an event's attributes take only %zu bytes", bytes.left);
    }
    if (recording->attributes.count == LIMIT_PERF_EVENTS) {
        return weft_fail_at(error, WEFT_ERROR_LIMIT, path, offset_bytes,
                            "more than the limit of %d kinds of event", LIMIT_PERF_EVENTS);
    }
    struct perf_attribute parsed = parse(bytes);
    const struct perf_attribute *first =
        recording->attributes.count > 0 ? recording->attributes.items[0] : NULL;
    if (first && (parsed.id_at != first->id_at || parsed.id_at == 0)) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, path, offset_bytes,
                            "the samples of this event cannot be told from those of the first");
    }
    /* It would change how the records so far are read. */
    if (recording->cpus.count > 0) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, path, offset_bytes,
                            "an event is declared after the first records");
    }
    parsed.class_id = PERF_FIRST_ATTRIBUTE + (uint32_t)recording->attributes.count;
    link_tracepoint(recording, &parsed);
    struct perf_attribute *kept = weft_arena_copy(&recording->found->arena, &parsed, sizeof parsed);
    if (!kept || !VECTOR_PUSH(&recording->attributes, kept)) {
        return weft_fail_memory(error);
    }
    recording->has_cpus = (!first || recording->has_cpus) && parsed.cpu_at;
    recording->id_at = first ? first->id_at : 0;
    recording->id_back = first ? first->id_back : 0;
    return WEFT_OK;
}

enum weft_status weft_perf_add_id(struct perf_recording *recording,
                                  struct perf_attribute *attribute, uint64_t id,
                                  struct weft_error **error)
{
    if (recording->attribute_by_id.count == LIMIT_PERF_IDS) {
        return weft_fail_in(error, WEFT_ERROR_LIMIT, recording->found->path,
                            "more than the limit of %d events times CPUs", LIMIT_PERF_IDS);
    }
    /* simpleperf adds those of a CPU that comes online. They must not change earlier records. */
    if (recording->cpus.count > 0 && (id == 0 || weft_map_get(&recording->attribute_by_id, id))) {
        return WEFT_OK;
    }
    recording->first_id = recording->near_ids.count > 0 ? recording->first_id : id;
    const uint64_t place = id - recording->first_id;
    bool fits = weft_map_put(&recording->attribute_by_id, id, attribute);
    while (fits && place < NEAR_IDS && recording->near_ids.count <= place) {
        fits = VECTOR_PUSH(&recording->near_ids, NULL);
    }
    if (fits && place < NEAR_IDS) {
        recording->near_ids.items[place] = attribute;
    }
    return fits ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_perf_take_attribute(struct perf_recording *recording, struct perf_bytes body,
                                          uint64_t offset_bytes, struct weft_error **error)
{
    struct perf_bytes attribute = body;
    (void)weft_perf_take32(&attribute);
    const uint32_t size = weft_perf_take32(&attribute);
    attribute = body;
    attribute.left = weft_perf_take(&body, size, 1) ? size : 0;
    TRY(weft_perf_add_attribute(recording, attribute, offset_bytes, error));
    while (body.left >= sizeof(uint64_t)) {
        TRY(weft_perf_add_id(recording,
                             recording->attributes.items[recording->attributes.count - 1],
                             weft_perf_take64(&body), error));
    }
    return WEFT_OK;
}

static void add_letter(char *letters, uint64_t flags, uint64_t exclusion, char letter)
{
    letters[strlen(letters)] = flags & exclusion ? '\0' : letter;
}

/* As in `cycles:upp`. */
static void write_modifiers(uint64_t flags, char *letters)
{
    const bool has_rings = flags & (FLAG_NO_USER | FLAG_NO_KERNEL | FLAG_NO_HYPERVISOR);
    const unsigned precision = flags >> FLAG_PRECISION_SHIFT & 3;
    if (has_rings) {
        add_letter(letters, flags, FLAG_NO_KERNEL, 'k');
        add_letter(letters, flags, FLAG_NO_USER, 'u');
        add_letter(letters, flags, FLAG_NO_HYPERVISOR, 'h');
    }
    memset(letters + strlen(letters), 'p', precision);
    if (flags & FLAG_NO_HOST || !!(flags & FLAG_NO_GUEST) == (has_rings || precision > 0)) {
        add_letter(letters, flags, FLAG_NO_HOST, 'H');
        add_letter(letters, flags, FLAG_NO_GUEST, 'G');
    }
}

static const char *generic_name(const struct perf_attribute *attribute)
{
    static const char *const names[][10] = {
        [ATTRIBUTE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                                "branches", "branch-misses", "bus-cycles",
                                "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"},
        [ATTRIBUTE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                                "cpu-migrations", "minor-faults", "major-faults",
                                "alignment-faults", "emulation-faults", "dummy"},
    };
    const uint32_t number = (uint32_t)attribute->config; /* the rest names a kind of core */
    return attribute->type < COUNT_OF(names) && number < COUNT_OF(names[0])
               ? names[attribute->type][number]
               : NULL;
}

const char *weft_perf_attribute_name(const struct perf_recording *recording,
                                     const struct perf_attribute *attribute)
{
    struct arena *arena = &recording->found->arena;
    const struct tracepoint *tracepoint =
        attribute->type == ATTRIBUTE_TRACEPOINT
            ? weft_map_get(&recording->tracepoint_by_id, attribute->config)
            : NULL;
    if (tracepoint) {
        return weft_arena_printf(arena, "%s:%s", weft_probe_group_shown(tracepoint->system),
                                 tracepoint->name);
    }
    if (attribute->name && *attribute->name) {
        return attribute->name;
    }
    if (generic_name(attribute)) {
        char letters[16] = "";
        write_modifiers(attribute->flags, letters);
        return weft_arena_printf(arena, "%s%s%s", generic_name(attribute), *letters ? ":" : "",
                                 letters);
    }
    char ending[48];
    (void)snprintf(ending, sizeof ending, ",%" PRIu32 ",%" PRIu64, attribute->type,
                   attribute->config);
    for (const char *line = recording->event_types; line && *line;) {
        const size_t length = strcspn(line, "\n");
        const size_t name_length = strcspn(line, ",\n");
        if (length - name_length == strlen(ending) &&
            memcmp(line + name_length, ending, strlen(ending)) == 0) {
            return weft_arena_copy(arena, line, name_length);
        }
        line += length + (line[length] != '\0');
    }
    return attribute->type == ATTRIBUTE_TRACEPOINT
               ? weft_arena_printf(arena, "tracepoint_%" PRIu64, attribute->config)
               : weft_arena_printf(arena, "event_%" PRIu32 "_0x%" PRIx64, attribute->type,
                                   attribute->config);
}

static bool is_clock(const struct perf_attribute *attribute)
{
    return attribute->type == ATTRIBUTE_SOFTWARE && attribute->config <= 1;
}

bool weft_perf_overwrites(const struct perf_recording *recording)
{
    bool overwrites = false;
    for (size_t i = 0; i < recording->attributes.count; i++) {
        overwrites |= (recording->attributes.items[i]->flags & FLAG_BACKWARD) != 0;
    }
    return overwrites;
}

/* The kernel starts a frequency at a period of 1, and its samples come early until it has steered
 * that up. Those stand only for the time since the one before. */
void weft_perf_count_sample(struct perf_attribute *attribute, uint64_t time_ns, uint64_t period)
{
    attribute->sample_count++;
    attribute->period_sum += period;
    if (attribute->flags & FLAG_FREQUENCY && attribute->period > 0 && period != 1) {
        const uint64_t interval_ns = (uint64_t)NS_PER_SECOND / attribute->period;
        const uint64_t gap_ns = time_ns - attribute->last_sample_ns;
        const bool is_early = attribute->time_at && gap_ns < interval_ns / 2;
        attribute->steered_ns += is_early ? gap_ns : interval_ns;
    }
    attribute->last_sample_ns = time_ns;
}

/* Cycles have no fixed length. But the kernel steers their period to a number of samples for each
 * second on a CPU, which gives the total. */
static uint64_t sampled_ns(const struct perf_attribute *attribute)
{
    if (is_clock(attribute)) {
        return attribute->period_sum;
    }
    const bool is_steady = attribute->type != ATTRIBUTE_TRACEPOINT &&
                           (strstr(attribute->name, "cycles") && !strstr(attribute->name, "stall"));
    return is_steady && attribute->period_sum > 0 ? attribute->steered_ns : 0;
}

void weft_perf_choose_timers(struct perf_recording *recording)
{
    const struct perf_attribute *chosen = NULL;
    for (size_t i = 0; i < recording->attributes.count; i++) {
        struct perf_attribute *attribute = recording->attributes.items[i];
        if (!attribute->period_at) {
            const bool is_rate = attribute->flags & FLAG_FREQUENCY && attribute->period > 0;
            attribute->period_sum =
                attribute->sample_count * (is_rate && is_clock(attribute)
                                               ? (uint64_t)NS_PER_SECOND / attribute->period
                                               : attribute->period);
        }
        attribute->skips_events = attribute->tracepoint && may_skip_events(attribute) &&
                                  attribute->period_sum > attribute->sample_count;
        if (sampled_ns(attribute) > 0 && attribute->tid_at &&
            (!chosen || (is_clock(attribute) && !is_clock(chosen)))) {
            chosen = attribute;
        }
    }
    for (size_t i = 0; chosen && i < recording->attributes.count; i++) {
        struct perf_attribute *attribute = recording->attributes.items[i];
        /* Each kind of core has an event of its own. */
        const bool is_twin = attribute->type == ATTRIBUTE_HARDWARE &&
                             chosen->type == ATTRIBUTE_HARDWARE && attribute->tid_at &&
                             (uint32_t)attribute->config == (uint32_t)chosen->config &&
                             attribute->config != chosen->config;
        attribute->period_sum_ns = attribute == chosen || is_twin ? sampled_ns(attribute) : 0;
    }
}
