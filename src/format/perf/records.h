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

/* What the hot loops need to place a sample, in registers. */
struct sample_key {
    struct perf_attribute *const *attributes;
    size_t count;
    uint64_t first_id;
    uint64_t id_mask;
    size_t id_at;
    uint32_t cpu_mask;
};

static inline struct sample_key weft_sample_key(const struct perf_recording *recording)
{
    const uint32_t cpu_mask = recording->has_cpus ? UINT32_MAX : 0;
    return recording->id_at
               ? (struct sample_key){recording->near_ids.items, recording->near_ids.count,
                                     recording->first_id,       UINT64_MAX,
                                     recording->id_at,          cpu_mask}
               : (struct sample_key){recording->attributes.items, recording->attributes.count == 1,
                                     .cpu_mask = cpu_mask};
}

/* NULL for other records, and for the few samples that need weft_sample_attribute. The record's
 * size is not checked. */
static ALWAYS_INLINE struct perf_attribute *
weft_usual_attribute(struct sample_key key, const uint8_t *record, bool big_endian)
{
    const uint64_t place =
        (weft_load_word(record + key.id_at, big_endian) & key.id_mask) - key.first_id;
    return LIKELY(weft_load_32(record, big_endian) == RECORD_SAMPLE) && LIKELY(place < key.count)
               ? key.attributes[place]
               : NULL;
}

static ALWAYS_INLINE uint32_t weft_usual_cpu(struct sample_key key,
                                             const struct perf_attribute *attribute,
                                             const uint8_t *record, bool big_endian)
{
    return weft_load_32(record + attribute->cpu_at, big_endian) & key.cpu_mask;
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
