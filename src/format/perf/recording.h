/* What is known of one perf.data once it is open.
 *
 * The file has no index, and holds pieces of each CPU's buffer in turn, nearly but not quite in
 * order. So one walk checks every record and notes extents: pieces of one CPU, with their times. A
 * block is a range of time with the extents that reach into it, and is sorted when it is read, if
 * it has to be. */
#ifndef WEFT_FORMAT_PERF_RECORDING_H
#define WEFT_FORMAT_PERF_RECORDING_H

#include "base/bytes.h"
#include "base/intern.h"
#include "format/tracepoint/tracepoint.h"
#include "trace/format.h"

/* The ids of classes. Those of the attributes follow, in their order. */
enum perf_class {
    PERF_COMM,
    PERF_FORK,
    PERF_EXIT,
    PERF_MMAP,
    PERF_SWITCH,
    PERF_TASK_SWITCH,
    PERF_CGROUP,
    PERF_STATE_THREAD, /* these are from the state that `weft record` saved */
    PERF_STATE_CGROUP,
    PERF_STATE_FILE,
    PERF_STATE_DISK,
    PERF_STATE_SENT,
    PERF_STATE_RECEIVED,
    PERF_FIRST_ATTRIBUTE,
};

/* An event that perf opened, and the layout of its records. */
struct perf_attribute {
    /* Offsets in a sample, or 0 for what it lacks. `head_bytes` is where those end. */
    uint8_t ip_at, tid_at, time_at, address_at, id_at, cpu_at, period_at, head_bytes;
    /* The same for other records, back from their end. */
    uint8_t tid_back, time_back, id_back, cpu_back, trailer_bytes;
    bool is_plain_tracepoint; /* its record follows the head, and only a cgroup matters after it */
    bool skips_events;        /* a tracepoint of which one sample stands for several events */
    uint8_t cgroup_bytes;
    uint8_t wrapping_bytes; /* of such a sample, all but that record */
    /* If the tracepoint `is_short`: the least size of such a sample, and its size once packed. */
    uint32_t short_bytes; /* else UINT32_MAX */
    uint32_t short_packed_bytes;
    uint32_t class_id;
    const struct tracepoint *tracepoint; /* or NULL */
    uint64_t sample_count;

    uint32_t type;
    uint64_t config;
    uint64_t period; /* or the frequency */
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t flags;
    uint64_t branch_type;
    uint64_t user_registers;
    uint64_t interrupt_registers;
    int32_t clock_id;
    const char *name; /* or NULL */
    uint64_t period_sum;
    uint64_t last_sample_ns; /* in the file's order, which within a buffer is one CPU's */
    uint64_t steered_ns;     /* the time that samples at a frequency imply */
    uint64_t period_sum_ns;  /* the time on CPUs that this stands for; 0 if it measures none */
};

struct perf_extent {
    uint64_t offset_bytes;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t lost_before;
    uint32_t size_bytes; /* it may span records of other CPUs */
    uint32_t source : 30;
    uint32_t has_disorder : 1;
    uint32_t has_others : 1; /* records that are no samples */
};

struct perf_block {
    uint64_t begin_ns;
    uint64_t end_ns; /* where the next begins */
    size_t first_carried;
    size_t carried_count; /* of extents that began in an earlier block */
    size_t first_extent;
    size_t extent_count;
    bool has_disorder; /* else its records are just those of its extents, as they lie */
};

/* What becomes a stream. */
struct perf_cpu {
    int32_t number;
    struct perf_extent open; /* if it has a size */
    uint64_t lost;           /* since that one */
    uint64_t lost_ns;
    VECTOR(struct perf_extent) extents;
    VECTOR(size_t) carried;
    VECTOR(struct perf_block) blocks;
    VECTOR(struct packet) packets; /* one for each block */
    VECTOR(struct stream_loss) losses;
};

static inline size_t weft_perf_block_extent(const struct perf_cpu *cpu,
                                            const struct perf_block *block, size_t index)
{
    return index < block->carried_count ? cpu->carried.items[block->first_carried + index]
                                        : block->first_extent + index - block->carried_count;
}

/* What salvage skipped. */
struct perf_damage {
    uint32_t source;
    uint64_t offset_bytes;
    uint64_t size_bytes;
    const char *cause;
};

/* The records of one of the files of `perf record --switch-output`. */
struct perf_chunk {
    uint64_t begin_bytes;
    uint64_t end_bytes;
    uint32_t first_source; /* once it has been walked */
    uint32_t gaps_before;
};

struct perf_recording {
    struct found_trace *found;
    bool salvages;
    bool big_endian;
    bool is_pipe;
    bool is_folder;
    bool has_cpus;       /* every sample names its CPU */
    bool has_odd_layout; /* a plain tracepoint lacks the usual one (records.h) */
    uint64_t data_begin_bytes;
    uint64_t data_end_bytes;

    bool is_rotated;                  /* says its command line */
    uint64_t run_hash;                /* of that, and of its events with their ids */
    VECTOR(struct perf_chunk) chunks; /* one for each file, if several were joined */
    size_t given_warnings;            /* how many the found trace had before it was described */
    size_t given_descriptors;

    VECTOR(struct perf_attribute *) attributes;
    uint8_t id_at; /* as in every attribute; 0 if there is no choice to make */
    uint8_t id_back;
    struct map attribute_by_id;
    uint64_t first_id;
    VECTOR(struct perf_attribute *) near_ids; /* a quicker way to those from `first_id` on */
    struct map tracepoint_by_id;
    struct intern_set build_ids; /* a binary's path to its id, in hexadecimal */
    const char *event_types;     /* simpleperf's lines of `name,type,config`; or NULL */

    VECTOR(struct input_file *) sources; /* the files, and what was decompressed of them */
    VECTOR(struct perf_cpu *) cpus;      /* by number, with gaps; without `has_cpus`, only one */
    uint64_t other_counts[PERF_FIRST_ATTRIBUTE];
    uint32_t other_places[PERF_FIRST_ATTRIBUTE + 1]; /* among the classes that are declared */
    VECTOR(struct perf_damage) damage;
    uint64_t first_ns; /* of its samples and switches; both 0 if there are none */
    uint64_t last_ns;
    /* How many more of the samples that were looked at have another tid than their tracepoint. If
     * any, perf ran in a container, and its ids are not the kernel's. */
    int64_t foreign_id_balance;
    uint64_t placed_losses;
    uint64_t total_losses; /* as perf sums them up at its exit */

    const char *boot_id;        /* from the saved state; NULL if there is none */
    int64_t realtime_offset_ns; /* the wall clock less the recording's, at the start */
    uint64_t state_hash;
};

/* perf follows tasks from before it enables its events until after, which must not lengthen the
 * recording. So such a record is undated, or has the last time. This keeps the order. */
static inline uint64_t weft_perf_shown_ns(const struct perf_recording *recording, uint64_t time_ns)
{
    return time_ns < recording->first_ns ? 0
           : recording->last_ns > 0      ? MINIMUM(time_ns, recording->last_ns)
                                         : time_ns;
}

/* Bytes that are read from the front. Once it has `failed`, all reads give zero. */
struct perf_bytes {
    const uint8_t *next;
    size_t left;
    bool big_endian;
    bool failed;
};

static inline const uint8_t *weft_perf_take(struct perf_bytes *bytes, uint64_t count, size_t size)
{
    if (bytes->failed || count > bytes->left / size) {
        bytes->failed = true;
        return NULL;
    }
    const uint8_t *start = bytes->next;
    bytes->next += count * size;
    bytes->left -= (size_t)count * size;
    return start;
}

static inline uint32_t weft_perf_take32(struct perf_bytes *bytes)
{
    const uint8_t *start = weft_perf_take(bytes, 1, sizeof(uint32_t));
    return start ? weft_load_32(start, bytes->big_endian) : 0;
}

static inline uint64_t weft_perf_take64(struct perf_bytes *bytes)
{
    const uint8_t *start = weft_perf_take(bytes, 1, sizeof(uint64_t));
    return start ? weft_load_word(start, bytes->big_endian) : 0;
}

static inline void weft_perf_hash_run(struct perf_recording *recording, struct perf_bytes bytes)
{
    recording->run_hash =
        weft_hash_integer(recording->run_hash + weft_hash_bytes(bytes.next, bytes.left));
}

/* Below, `offset_bytes` is where the bytes lie in the file, for errors. */

/* format.c */

/* The halves of describing. The first makes the `format_state`, from the first file's header. */
enum weft_status weft_perf_begin(const struct weft_traces *set, struct found_trace *found,
                                 struct weft_error **error);
enum weft_status weft_perf_finish(const struct weft_traces *set, struct perf_recording *recording,
                                  struct weft_error **error);
void weft_perf_release(void *state);

/* chunks.c */

/* What the found trace's `series` is to be. */
uint64_t weft_perf_series(const struct perf_recording *recording);

/* NULL if no files were joined. */
const struct perf_chunk *weft_perf_chunk_of(const struct perf_recording *recording,
                                            uint32_t source);

enum weft_status weft_perf_join_chunks(struct weft_traces *set, struct weft_error **error);

/* header.c */

enum {
    PERF_MAGIC_BYTES = 8
};

bool weft_perf_has_magic(const void *bytes);

/* Reads all but the records. */
enum weft_status weft_perf_read_header(struct perf_recording *recording, struct weft_error **error);

/* features.c */

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    BUILD_ID_BYTES = 20,
};

/* `text` has room for twice `length` digits and a NUL. */
void weft_perf_write_build_id(const uint8_t *bytes, size_t length, char *text);

/* False when memory runs out. */
bool weft_perf_note_build_id(struct perf_recording *recording, const char *path, size_t length,
                             const char *id);

bool weft_perf_wants_feature(uint64_t feature);
enum weft_status weft_perf_take_feature(struct perf_recording *recording, uint64_t feature,
                                        struct perf_bytes bytes, uint64_t offset_bytes,
                                        struct weft_error **error);

/* attributes.c */

enum weft_status weft_perf_add_attribute(struct perf_recording *recording, struct perf_bytes bytes,
                                         uint64_t offset_bytes, struct weft_error **error);
enum weft_status weft_perf_add_id(struct perf_recording *recording,
                                  struct perf_attribute *attribute, uint64_t id,
                                  struct weft_error **error);

/* Both, from the body of a pipe's record. */
enum weft_status weft_perf_take_attribute(struct perf_recording *recording, struct perf_bytes body,
                                          uint64_t offset_bytes, struct weft_error **error);

/* Gives the attributes their formats, as far as both have come. */
void weft_perf_link_tracepoints(struct perf_recording *recording);

/* As perf prints it. NULL when memory runs out. */
const char *weft_perf_attribute_name(const struct perf_recording *recording,
                                     const struct perf_attribute *attribute);

/* With --overwrite, perf saves only the latest events. */
bool weft_perf_overwrites(const struct perf_recording *recording);

void weft_perf_count_sample(struct perf_attribute *attribute, uint64_t time_ns, uint64_t period);

/* Sets `period_sum_ns` and `skips_events`, once samples are counted and attributes named. */
void weft_perf_choose_timers(struct perf_recording *recording);

/* state.c */

/* Appends a record for each item of the state beside the recording, once that has its extents. */
enum weft_status weft_perf_read_state(struct perf_recording *recording, struct buffer *records,
                                      struct weft_error **error);

/* walk.c */

/* Finds the extents. Damage ends up in the found trace, or with salvage in losses. */
enum weft_status weft_perf_walk(struct perf_recording *recording, struct file_cache *files,
                                struct weft_error **error);

/* blocks.c */

enum {
    PERF_EXTENT_BYTES = 60 << 10
};

/* The first CPU also takes the losses that are of none. */
enum weft_status weft_perf_make_blocks(const struct perf_recording *recording, struct perf_cpu *cpu,
                                       bool is_first, struct weft_error **error);

/* classes.c */

enum weft_status weft_perf_declare(struct perf_recording *recording, struct weft_error **error);

/* These write the body of a record that the walk has checked, and return its end; NULL if it has
 * changed since. */
uint8_t *weft_perf_pack_sample(const struct perf_recording *recording,
                               const struct perf_attribute *attribute, const uint8_t *record,
                               uint8_t *out);
uint8_t *weft_perf_pack_other(const struct perf_recording *recording, enum perf_class class_id,
                              const uint8_t *record, uint8_t *out);

/* A sample's user dump lies just before its body. This returns where that body is to start. */
uint8_t *weft_perf_pack_dump(const struct perf_recording *recording,
                             const struct perf_attribute *attribute, const uint8_t *record,
                             uint8_t *out);
bool weft_perf_user_dump(const struct weft_event *event, struct user_dump *dump);

enum {
    PERF_PACKED_EXTRA_BYTES = 128 /* the most by which those exceed the record's size */
};

/* fill.c */

enum weft_status weft_perf_fill(struct reader *reader, struct batch *batch);
void weft_perf_add_counts(const struct weft_trace *trace, uint64_t *counts);
void weft_perf_release_reader(void *state);

#endif
