#include "format/perf/records.h"

#include "base/limits.h"

enum {
    READ_TIME_ENABLED = 1 << 0,
    READ_TIME_RUNNING = 1 << 1,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
    READ_LOST = 1 << 4,
    BRANCH_HAS_INDEX = 1 << 17,
    BRANCH_HAS_COUNTERS = 1 << 19,
    BRANCH_BYTES = 24,
    WORD = sizeof(uint64_t),
};

static void take_values(struct perf_bytes *bytes, uint64_t format, struct sample_tail *tail)
{
    const unsigned times = __builtin_popcountll(format & (READ_TIME_ENABLED | READ_TIME_RUNNING));
    const uint64_t count = format & READ_GROUP ? weft_perf_take64(bytes) : 1;
    tail->value_stride = WORD * (1 + __builtin_popcountll(format & (READ_ID | READ_LOST)));
    if (format & READ_GROUP) {
        (void)weft_perf_take(bytes, times, WORD);
    } else {
        tail->value_stride += WORD * times;
    }
    tail->values = weft_perf_take(bytes, count, tail->value_stride);
    tail->value_count = (uint32_t)count;
}

static void take_registers(struct perf_bytes *bytes, uint64_t mask, struct user_dump *dump)
{
    const uint64_t abi = weft_perf_take64(bytes);
    if (abi != 0) {
        dump->registers = weft_perf_take(bytes, (uint64_t)__builtin_popcountll(mask), WORD);
        dump->register_mask = mask;
        dump->is_32_bit = abi == 1;
        dump->big_endian = bytes->big_endian;
    }
}

static void take_last_parts(const struct perf_attribute *attribute, struct perf_bytes *bytes,
                            struct sample_tail *tail)
{
    const uint64_t parts = attribute->sample_type;
    if (parts & SAMPLE_BRANCHES) {
        const uint64_t count = weft_perf_take64(bytes);
        (void)weft_perf_take(bytes, !!(attribute->branch_type & BRANCH_HAS_INDEX), WORD);
        (void)weft_perf_take(
            bytes, count, BRANCH_BYTES + (attribute->branch_type & BRANCH_HAS_COUNTERS ? WORD : 0));
    }
    if (parts & SAMPLE_USER_REGISTERS) {
        take_registers(bytes, attribute->user_registers, &tail->dump);
    }
    if (parts & SAMPLE_USER_STACK) {
        const uint64_t size = weft_perf_take64(bytes);
        tail->dump.stack = weft_perf_take(bytes, size, 1);
        const uint64_t filled = size > 0 ? weft_perf_take64(bytes) : 0;
        tail->dump.stack_bytes = (uint32_t)MINIMUM(size, filled);
    }
    tail->weight = parts & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT) ? weft_perf_take64(bytes) : 0;
    tail->weight &= parts & SAMPLE_WEIGHT_STRUCT ? UINT32_MAX : UINT64_MAX;
    tail->data_source = parts & SAMPLE_DATA_SOURCE ? weft_perf_take64(bytes) : 0;
    (void)weft_perf_take(bytes, !!(parts & SAMPLE_TRANSACTION), WORD);
    if (parts & SAMPLE_INTERRUPT_REGISTERS) {
        take_registers(bytes, attribute->interrupt_registers, &(struct user_dump){0});
    }
    (void)weft_perf_take(bytes, !!(parts & SAMPLE_PHYSICAL_ADDRESS), WORD);
    tail->cgroup = parts & SAMPLE_CGROUP ? weft_perf_take64(bytes) : 0;
}

bool weft_sample_tail(const struct perf_attribute *attribute, const uint8_t *record,
                      bool big_endian, struct sample_tail *tail)
{
    const uint64_t parts = attribute->sample_type;
    struct perf_bytes bytes = {record + attribute->head_bytes,
                               weft_record_size(record, big_endian) - attribute->head_bytes,
                               big_endian, false};
    *tail = (struct sample_tail){0};
    if (parts & SAMPLE_READ) {
        take_values(&bytes, attribute->read_format, tail);
    }
    if (parts & SAMPLE_CALLCHAIN) {
        const uint64_t length = weft_perf_take64(&bytes);
        tail->callchain = weft_perf_take(&bytes, length, WORD);
        tail->callchain_length = (uint32_t)length;
    }
    if (parts & SAMPLE_RAW) {
        tail->raw_bytes = weft_perf_take32(&bytes);
        tail->raw = weft_perf_take(&bytes, tail->raw_bytes, 1);
    }
    if (parts & (SAMPLE_USER_STACK | SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | SAMPLE_DATA_SOURCE |
                 SAMPLE_CGROUP)) {
        take_last_parts(attribute, &bytes, tail);
    }
    return !bytes.failed;
}

static const struct perf_attribute *attribute_of_other(const struct perf_recording *recording,
                                                       const uint8_t *record, uint32_t size)
{
    const struct perf_attribute *attribute = NULL;
    if (recording->id_back && size >= recording->id_back) {
        attribute =
            weft_map_get(&recording->attribute_by_id,
                         weft_load_word(record + size - recording->id_back, recording->big_endian));
    }
    return attribute || recording->attributes.count == 0 ? attribute
                                                         : recording->attributes.items[0];
}

static void take_state(const uint8_t *record, struct other_record *other)
{
    const uint16_t class_id = weft_record_misc(record, other->body.big_endian);
    other->place.time_ns = weft_perf_take64(&other->body);
    other->place.cpu = weft_perf_take32(&other->body);
    if (class_id >= PERF_STATE_THREAD && class_id < PERF_FIRST_ATTRIBUTE &&
        other->place.cpu < LIMIT_CPUS && other->place.time_ns < INT64_MAX) {
        other->class_id = class_id;
    }
}

struct other_record weft_other_record(const struct perf_recording *recording, const uint8_t *record)
{
    static const struct {
        int8_t class_id;
        uint8_t least_bytes; /* 0 for a type that is of no use */
    } types[] = {
        [RECORD_MMAP] = {PERF_MMAP, 32},
        [RECORD_LOST] = {-1, 16},
        [RECORD_COMM] = {PERF_COMM, 8},
        [RECORD_EXIT] = {PERF_EXIT, 16},
        [RECORD_FORK] = {PERF_FORK, 16},
        [RECORD_MMAP2] = {PERF_MMAP, 64},
        [RECORD_LOST_SAMPLES] = {-1, 8},
        [RECORD_SWITCH] = {PERF_TASK_SWITCH, 0},
        [RECORD_SWITCH_CPU_WIDE] = {PERF_SWITCH, 8},
        [RECORD_CGROUP] = {PERF_CGROUP, 8},
    };
    const bool big_endian = recording->big_endian;
    const uint32_t type = weft_load_32(record, big_endian);
    const uint32_t size = weft_record_size(record, big_endian);
    struct other_record other = {
        .class_id = -1,
        .body = {record + RECORD_HEADER_BYTES, size - RECORD_HEADER_BYTES, big_endian, false},
        .pid = -1,
        .tid = -1};
    if (type == RECORD_STATE) {
        take_state(record, &other);
    }
    if (type >= COUNT_OF(types) || (types[type].least_bytes == 0 && type != RECORD_SWITCH)) {
        return other;
    }
    other.body.failed = other.body.left < types[type].least_bytes;
    /* Each switch of a CPU is recorded on the way out, and again on the way in. */
    if (type != RECORD_SWITCH_CPU_WIDE || weft_record_misc(record, big_endian) & MISC_SWITCH_OUT) {
        other.class_id = (int)types[type].class_id;
    }
    const struct perf_attribute *attribute = attribute_of_other(recording, record, size);
    if (!attribute ||
        other.body.left < (size_t)types[type].least_bytes + attribute->trailer_bytes) {
        return other;
    }
    const uint8_t *end = record + size;
    other.body.left -= attribute->trailer_bytes;
    if (attribute->tid_back) {
        other.pid = (int32_t)weft_load_32(end - attribute->tid_back, big_endian);
        other.tid = (int32_t)weft_load_32(end - attribute->tid_back + 4, big_endian);
    }
    if (attribute->time_back) {
        other.place.time_ns = weft_load_word(end - attribute->time_back, big_endian);
    }
    if (recording->has_cpus && attribute->cpu_back) {
        other.place.cpu = weft_load_32(end - attribute->cpu_back, big_endian);
    }
    /* What a recorder makes up may have anything there. */
    if (other.place.cpu >= LIMIT_CPUS || other.place.time_ns >= INT64_MAX) {
        other.place = (struct record_place){0};
    }
    return other;
}
