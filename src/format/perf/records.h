/* The records of perf.data: whose each is, and where its parts are. */
#ifndef WEFT_FORMAT_PERF_RECORDS_H
#define WEFT_FORMAT_PERF_RECORDS_H

#include "format/perf/recording.h"

enum record_type {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_FORK = 7,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_LOST_SAMPLES = 13,
    RECORD_SWITCH = 14,
    RECORD_SWITCH_CPU_WIDE = 15,
    RECORD_CGROUP = 19,
    RECORD_ATTRIBUTE = 64, /* from here on they are perf's own, not the kernel's */
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    RECORD_STATE = 0x7766, /* in no file: its misc is a class; then come time, CPU and fields */
    RECORD_SIMPLEPERF_SPLIT = 32772,
    RECORD_SIMPLEPERF_SPLIT_END = 32773,
    RECORD_SIMPLEPERF_IDS = 32774,
    RECORD_SIMPLEPERF_TRACING_DATA = 32777,
};

enum {
    RECORD_HEADER_BYTES = 8,
    LARGEST_RECORD_BYTES = 1 << 16,
    PREFETCH_BYTES = 512, /* as each record's place depends on the one before */
    MISC_MODE_MASK = 7,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_EXEC = 1 << 13,
    MISC_PREEMPTED = 1 << 14,
    MISC_HAS_BUILD_ID = 1 << 14,
    MISC_HAS_BUILD_ID_SIZE = 1 << 15,
    MISC_FILTERED = 1 << 15,
};

enum sample_part {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDRESS = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CALLCHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCHES = 1 << 11,
    SAMPLE_USER_REGISTERS = 1 << 12,
    SAMPLE_USER_STACK = 1 << 13,
    SAMPLE_WEIGHT = 1 << 14,
    SAMPLE_DATA_SOURCE = 1 << 15,
    SAMPLE_IDENTIFIER = 1 << 16,
    SAMPLE_TRANSACTION = 1 << 17,
    SAMPLE_INTERRUPT_REGISTERS = 1 << 18,
    SAMPLE_PHYSICAL_ADDRESS = 1 << 19,
    SAMPLE_CGROUP = 1 << 21,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

enum attribute_type {
    ATTRIBUTE_HARDWARE,
    ATTRIBUTE_SOFTWARE,
    ATTRIBUTE_TRACEPOINT,
};

static ALWAYS_INLINE uint16_t weft_record_misc(const uint8_t *record, bool big_endian)
{
    return weft_load_16(record + 4, big_endian);
}

static ALWAYS_INLINE uint32_t weft_record_size(const uint8_t *record, bool big_endian)
{
    return weft_load_16(record + 6, big_endian);
}

/* What follows a sample's head. */
struct sample_tail {
    const uint8_t *values; /* of counters, `value_stride` apart */
    uint32_t value_count;
    uint32_t value_stride;
    const uint8_t *callchain;
    uint32_t callchain_length;
    const uint8_t *raw;
    uint32_t raw_bytes;
    struct user_dump dump; /* if it has `registers` */
    uint64_t weight;
    uint64_t data_source;
    uint64_t cgroup;
};

/* False if it runs past the record. */
bool weft_sample_tail(const struct perf_attribute *attribute, const uint8_t *record,
                      bool big_endian, struct sample_tail *tail);

/* NULL if it is too short to say, or names no attribute. */
static ALWAYS_INLINE struct perf_attribute *
weft_sample_attribute(const struct perf_recording *recording, const uint8_t *record, uint32_t size,
                      bool big_endian)
{
    struct perf_attribute *attribute = NULL;
    const uint64_t id =
        LIKELY(recording->id_at) ? weft_load_word(record + recording->id_at, big_endian) : 0;
    if (LIKELY(id - recording->first_id < recording->near_ids.count)) {
        attribute = recording->near_ids.items[id - recording->first_id];
    }
    if (UNLIKELY(!attribute)) {
        attribute = id == 0 && recording->attributes.count > 0
                        ? recording->attributes.items[0]
                        : weft_map_get(&recording->attribute_by_id, id);
    }
    return LIKELY(attribute && size >= attribute->head_bytes) ? attribute : NULL;
}

/* How perf lays out the samples of tracepoints when it records whole CPUs. */
enum {
    USUAL_ID_AT = 8,
    USUAL_TIME_AT = 32,
    USUAL_CPU_AT = 40,
    USUAL_HEAD_BYTES = 56,
};

/* What the hot loops need to find their way in a sample, in registers. They are compiled once more
 * for `is_usual`, where no load waits for the attribute. */
struct sample_key {
    bool is_usual;
    bool big_endian;
    struct perf_attribute *const *attributes;
    size_t count;
    uint64_t first_id;
    uint64_t id_mask;
    size_t id_at;
    uint32_t cpu_mask;
};

static inline bool weft_perf_is_usual(const struct perf_recording *recording)
{
    return !recording->big_endian && recording->has_cpus && recording->id_at == USUAL_ID_AT &&
           !recording->has_odd_layout;
}

static ALWAYS_INLINE struct sample_key weft_sample_key(const struct perf_recording *recording,
                                                       bool is_usual, bool big_endian)
{
    struct sample_key key = {is_usual, big_endian, recording->attributes.items,
                             recording->attributes.count == 1,
                             .cpu_mask = is_usual || recording->has_cpus ? UINT32_MAX : 0};
    if (is_usual || recording->id_at) {
        key.attributes = recording->near_ids.items;
        key.count = recording->near_ids.count;
        key.first_id = recording->first_id;
        key.id_mask = UINT64_MAX;
        key.id_at = is_usual ? USUAL_ID_AT : recording->id_at;
    }
    return key;
}

/* A sample of an attribute that `is_plain_tracepoint`. */
struct plain_sample {
    struct perf_attribute *attribute;
    size_t size_bytes;
    const uint8_t *time; /* which follows its pid and tid */
    const uint8_t *raw;  /* which follows its length */
};

/* Whether the record is one, is of `cpu`, and lies before `end`. Nearly all are. It may be too
 * short for its parts. */
static ALWAYS_INLINE bool weft_plain_sample(struct sample_key key, const uint8_t *record,
                                            const uint8_t *end, uint32_t cpu,
                                            struct plain_sample *sample)
{
    __builtin_prefetch(record + PREFETCH_BYTES);
    const uint64_t place =
        (weft_load_word(record + key.id_at, key.big_endian) & key.id_mask) - key.first_id;
    if (UNLIKELY(weft_load_32(record, key.big_endian) != RECORD_SAMPLE) ||
        UNLIKELY(place >= key.count)) {
        return false;
    }
    struct perf_attribute *attribute = key.attributes[place];
    if (UNLIKELY(!attribute) || UNLIKELY(!attribute->is_plain_tracepoint)) {
        return false;
    }
    *sample = (struct plain_sample){
        attribute, weft_record_size(record, key.big_endian),
        record + (key.is_usual ? USUAL_TIME_AT : attribute->time_at),
        record + (key.is_usual ? USUAL_HEAD_BYTES : attribute->head_bytes) + sizeof(uint32_t)};
    const uint8_t *its_cpu = record + (key.is_usual ? USUAL_CPU_AT : attribute->cpu_at);
    return LIKELY(sample->size_bytes <= (size_t)(end - record)) &&
           LIKELY((weft_load_32(its_cpu, key.big_endian) & key.cpu_mask) == cpu);
}

/* False if its tracepoint's record runs past its end. */
static ALWAYS_INLINE bool weft_plain_raw_bytes(const struct plain_sample *sample, bool big_endian,
                                               size_t *raw_bytes)
{
    *raw_bytes = weft_load_32(sample->raw - sizeof(uint32_t), big_endian);
    return LIKELY((uint64_t)*raw_bytes + sample->attribute->wrapping_bytes <= sample->size_bytes);
}

struct record_place {
    uint64_t time_ns; /* 0 if it has none */
    uint32_t cpu;     /* 0 without `has_cpus` */
};

static ALWAYS_INLINE struct record_place weft_sample_place(const struct perf_recording *recording,
                                                           const struct perf_attribute *attribute,
                                                           const uint8_t *record, bool big_endian)
{
    return (struct record_place){
        LIKELY(attribute->time_at) ? weft_load_word(record + attribute->time_at, big_endian) : 0,
        recording->has_cpus ? weft_load_32(record + attribute->cpu_at, big_endian) : 0};
}

/* One of the kernel's records that is no sample. */
struct other_record {
    int class_id; /* or -1, if it is not shown */
    struct record_place place;
    struct perf_bytes body; /* without header and trailer; failed if it is too short */
    int32_t pid;            /* from the trailer; else -1 */
    int32_t tid;
};

struct other_record weft_other_record(const struct perf_recording *recording,
                                      const uint8_t *record);

#endif
