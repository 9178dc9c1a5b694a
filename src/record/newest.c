#include "record/newest.h"

enum {
    CHUNK_BYTES = 2 * LARGEST_RECORD_BYTES,
    LEAST_PRUNED_COUNT = 4096,
    BIN_COUNT = 1 << 16,
};

struct chunk {
    struct chunk *next;
    size_t length;
    uint64_t last_ns; /* of its samples */
    bool has_tasks;
    uint8_t bytes[CHUNK_BYTES];
};

struct task_record {
    uint64_t time_ns;
    uint64_t serial;
    uint8_t *bytes;
};

/* What is known of a task from its later records. */
enum task_flag {
    TASK_SEEN = 1 << 0,
    TASK_DEAD = 1 << 1,
    TASK_INHERITED = 1 << 2, /* a task that is kept has its mappings */
    TASK_REPLACED = 1 << 3,  /* by an exec */
    TASK_NAMED = 1 << 4,
};

static bool is_of_task(uint32_t type)
{
    return type == RECORD_MMAP || type == RECORD_MMAP2 || type == RECORD_COMM ||
           type == RECORD_FORK || type == RECORD_EXIT || type == RECORD_CGROUP;
}

static uint64_t time_of(const struct perf_recording *recording, const uint8_t *record)
{
    const bool big_endian = recording->big_endian;
    if (weft_load_32(record, big_endian) != RECORD_SAMPLE) {
        return weft_other_record(recording, record).place.time_ns;
    }
    const struct perf_attribute *attribute =
        weft_sample_attribute(recording, record, weft_record_size(record, big_endian), big_endian);
    return attribute ? weft_sample_place(recording, attribute, record, big_endian).time_ns : 0;
}

static int compare_tasks(const void *left, const void *right)
{
    const struct task_record *a = left;
    const struct task_record *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->serial, b->serial);
}

struct pruner {
    struct map flags_by_tid;
    bool failed;
};

static uintptr_t flags_of(const struct pruner *pruner, uint32_t tid)
{
    return (uintptr_t)weft_map_get(&pruner->flags_by_tid, tid);
}

static void set_flags(struct pruner *pruner, uint32_t tid, uintptr_t flags)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds pointers */
    pruner->failed |= !weft_map_put(&pruner->flags_by_tid, tid, (void *)(flags | TASK_SEEN));
}

/* Is asked of the records from the latest back. */
static bool still_matters(struct pruner *pruner, const struct perf_recording *recording,
                          const uint8_t *record)
{
    struct other_record other = weft_other_record(recording, record);
    const bool has_parent = other.class_id == PERF_FORK || other.class_id == PERF_EXIT;
    const uint32_t pid = weft_perf_take32(&other.body);
    const uint32_t parent = has_parent ? weft_perf_take32(&other.body) : 0;
    const uint32_t tid = other.class_id == PERF_MMAP ? pid : weft_perf_take32(&other.body);
    const uintptr_t flags = flags_of(pruner, tid);
    const bool is_needed = !(flags & TASK_DEAD) || flags & TASK_INHERITED;
    const bool is_exec = weft_record_misc(record, recording->big_endian) & MISC_EXEC;
    switch (other.class_id) {
    case PERF_EXIT:
        set_flags(pruner, tid, TASK_DEAD);
        return false;
    case PERF_MMAP:
        return is_needed && !(flags & TASK_REPLACED);
    case PERF_COMM:
        set_flags(pruner, tid, flags | TASK_NAMED | (is_exec ? TASK_REPLACED : 0));
        return is_needed && (is_exec ? !(flags & TASK_REPLACED) : !(flags & TASK_NAMED));
    case PERF_FORK:
        (void)weft_map_remove(&pruner->flags_by_tid, tid);
        if (is_needed && pid == tid && !(flags & TASK_REPLACED)) {
            set_flags(pruner, parent,
                      (flags_of(pruner, parent) | TASK_INHERITED) & ~(uintptr_t)TASK_REPLACED);
        }
        return is_needed;
    default:
        return true;
    }
}

/* So that memory follows the tasks alive, and not all that ever were. */
static bool prune(struct newest *newest, const struct perf_recording *recording)
{
    struct pruner pruner = {0};
    VECTOR_SORT(&newest->tasks, compare_tasks);
    struct task_record *tasks = newest->tasks.items;
    for (size_t i = newest->tasks.count; i-- > 0;) {
        if (!still_matters(&pruner, recording, tasks[i].bytes)) {
            free(tasks[i].bytes);
            tasks[i].bytes = NULL;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < newest->tasks.count; i++) {
        tasks[count] = tasks[i];
        count += tasks[i].bytes != NULL;
    }
    newest->tasks.count = newest->pruned_count = count;
    weft_map_release(&pruner.flags_by_tid);
    return !pruner.failed;
}

static bool keep_task(struct newest *newest, const struct perf_recording *recording,
                      const uint8_t *record, size_t size)
{
    const struct task_record task = {time_of(recording, record), newest->next_serial++,
                                     malloc(size)};
    if (!task.bytes || !VECTOR_PUSH(&newest->tasks, task)) {
        free(task.bytes);
        return false;
    }
    memcpy(task.bytes, record, size);
    return true;
}

static bool drop_oldest(struct newest *newest, const struct perf_recording *recording)
{
    struct chunk *chunk = newest->oldest;
    bool fits = true;
    for (size_t at = 0, size = 0; chunk->has_tasks && at < chunk->length; at += size) {
        const uint8_t *record = chunk->bytes + at;
        size = weft_record_size(record, recording->big_endian);
        fits &= !is_of_task(weft_load_32(record, recording->big_endian)) ||
                keep_task(newest, recording, record, size);
    }
    newest->cut_ns = MAXIMUM(newest->cut_ns, chunk->last_ns);
    newest->held_bytes -= chunk->length;
    newest->oldest = chunk->next;
    free(chunk);
    return fits && (newest->tasks.count < 2 * newest->pruned_count + LEAST_PRUNED_COUNT ||
                    prune(newest, recording));
}

/* A round has one CPU's records after another's, so it is no use to keep a part of one. */
static bool add_chunk(struct newest *newest, const struct perf_recording *recording)
{
    while (newest->held_bytes >
           newest->size_bytes + 2 * (newest->largest_round_bytes + CHUNK_BYTES)) {
        if (!drop_oldest(newest, recording)) {
            return false;
        }
    }
    struct chunk *chunk = malloc(sizeof *chunk);
    if (chunk) {
        memset(chunk, 0, offsetof(struct chunk, bytes));
        *(newest->latest ? &newest->latest->next : &newest->oldest) = chunk;
        newest->latest = chunk;
    }
    return chunk;
}

bool weft_newest_add(struct newest *newest, const struct perf_recording *recording,
                     const struct piece *piece)
{
    if (piece->type >= RECORD_ATTRIBUTE && piece->type != RECORD_ROUND) {
        weft_buffer_append(&newest->head, piece->bytes, piece->size);
        return !newest->head.failed;
    }
    /* perf's total at its exit is of losses that may be long gone. */
    if (piece->type == RECORD_LOST_SAMPLES) {
        return true;
    }
    if ((!newest->latest || newest->latest->length + piece->size > CHUNK_BYTES) &&
        !add_chunk(newest, recording)) {
        return false;
    }
    struct chunk *chunk = newest->latest;
    memcpy(chunk->bytes + chunk->length, piece->bytes, piece->size);
    chunk->length += piece->size;
    chunk->has_tasks |= is_of_task(piece->type);
    newest->held_bytes += piece->size;
    newest->round_bytes = piece->type == RECORD_ROUND ? 0 : newest->round_bytes + piece->size;
    newest->largest_round_bytes = MAXIMUM(newest->largest_round_bytes, newest->round_bytes);
    if (piece->attribute) {
        const uint64_t time_ns =
            weft_sample_place(recording, piece->attribute, piece->bytes, recording->big_endian)
                .time_ns;
        chunk->last_ns = MAXIMUM(chunk->last_ns, time_ns);
        newest->first_ns = newest->last_ns ? MINIMUM(newest->first_ns, time_ns) : time_ns;
        newest->last_ns = MAXIMUM(newest->last_ns, time_ns);
    }
    return true;
}

/* Moves the cut on until the rest fits. The samples get half of the size at least. */
static bool choose_cut(struct newest *newest, const struct perf_recording *recording)
{
    uint64_t *bins = calloc(BIN_COUNT, sizeof *bins);
    if (!bins) {
        return false;
    }
    const bool big_endian = recording->big_endian;
    const uint64_t begin_ns = MAXIMUM(newest->cut_ns, newest->first_ns - (newest->first_ns > 0));
    const uint64_t bin_ns = (newest->last_ns - begin_ns) / BIN_COUNT + 1;
    uint64_t other_bytes = newest->head.length;
    for (size_t i = 0; i < newest->tasks.count; i++) {
        other_bytes += weft_record_size(newest->tasks.items[i].bytes, big_endian);
    }
    for (const struct chunk *chunk = newest->oldest; chunk; chunk = chunk->next) {
        for (size_t at = 0, size = 0; at < chunk->length; at += size) {
            const uint8_t *record = chunk->bytes + at;
            const uint64_t time_ns = time_of(recording, record);
            const uint32_t type = weft_load_32(record, big_endian);
            size = weft_record_size(record, big_endian);
            if (is_of_task(type) || type == RECORD_ROUND) {
                other_bytes += size;
            } else if (time_ns > begin_ns) {
                bins[MINIMUM((time_ns - begin_ns - 1) / bin_ns, BIN_COUNT - 1)] += size;
            }
        }
    }
    uint64_t left_bytes = newest->size_bytes - MINIMUM(other_bytes, newest->size_bytes / 2);
    size_t first = BIN_COUNT;
    for (; first > 0 && bins[first - 1] <= left_bytes; first--) {
        left_bytes -= bins[first - 1];
    }
    newest->cut_ns = MINIMUM(begin_ns + first * bin_ns, newest->last_ns);
    free(bins);
    return true;
}

enum weft_status weft_newest_give(struct newest *newest, const struct perf_recording *recording,
                                  byte_taker *take, void *context, int64_t *duration_ns,
                                  struct weft_error **error)
{
    const bool big_endian = recording->big_endian;
    if (!prune(newest, recording) || !choose_cut(newest, recording)) {
        return weft_fail_memory(error);
    }
    *duration_ns = (int64_t)(newest->last_ns - newest->cut_ns);
    TRY(take(context, newest->head.bytes, newest->head.length, error));
    for (size_t i = 0; i < newest->tasks.count; i++) {
        const uint8_t *record = newest->tasks.items[i].bytes;
        TRY(take(context, record, weft_record_size(record, big_endian), error));
    }
    for (const struct chunk *chunk = newest->oldest; chunk; chunk = chunk->next) {
        for (size_t at = 0, size = 0; at < chunk->length; at += size) {
            const uint8_t *record = chunk->bytes + at;
            const uint32_t type = weft_load_32(record, big_endian);
            size = weft_record_size(record, big_endian);
            if (is_of_task(type) || type == RECORD_ROUND ||
                time_of(recording, record) > newest->cut_ns) {
                TRY(take(context, record, size, error));
            }
        }
    }
    return WEFT_OK;
}

void weft_newest_release(struct newest *newest)
{
    while (newest->oldest) {
        struct chunk *chunk = newest->oldest;
        newest->oldest = chunk->next;
        free(chunk);
    }
    for (size_t i = 0; i < newest->tasks.count; i++) {
        free(newest->tasks.items[i].bytes);
    }
    VECTOR_RELEASE(&newest->tasks);
    weft_buffer_release(&newest->head);
    *newest = (struct newest){0};
}
