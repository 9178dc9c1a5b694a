/* Joins the files of `perf record --switch-output`.
 *
 * They have no serial numbers. The kernel numbers events anew only at a boot, so one run's files
 * share their ids; and their times tell a later boot, another machine, or a missing file. */
#include <unistd.h>

#include "base/bisect.h"
#include "format/perf/format.h"
#include "format/perf/recording.h"

enum {
    DISORDER_NS = 1000000, /* in one buffer, by interrupts */
    SWITCH_NS = 100000000, /* more than perf takes to empty its buffers and change files */
};

uint64_t weft_perf_series(const struct perf_recording *recording)
{
    const struct found_trace *found = recording->found;
    const char *hostname = found->producer.hostname;
    if (!recording->is_rotated || recording->is_pipe || recording->is_folder || found->damage ||
        recording->attributes.count == 0 || !hostname) {
        return 0;
    }
    return weft_hash_integer(recording->run_hash + weft_hash_bytes(hostname, strlen(hostname))) | 1;
}

const struct perf_chunk *weft_perf_chunk_of(const struct perf_recording *recording, uint32_t source)
{
    const struct perf_chunk *chunks = recording->chunks.items;
    const size_t count = recording->chunks.count;
    return count > 0 ? &chunks[BISECT(i, count - 1, chunks[i + 1].first_source <= source)] : NULL;
}

/* Of its dated records. It begins after it ends if there are none. */
static struct weft_window span_of(const struct perf_recording *recording, size_t number)
{
    const struct perf_cpu *cpu =
        number < recording->cpus.count ? recording->cpus.items[number] : NULL;
    struct weft_window span = {INT64_MAX, 0};
    for (size_t i = 0; cpu && i < cpu->extents.count; i++) {
        const struct perf_extent *extent = &cpu->extents.items[i];
        if (extent->first_ns > 0) {
            span.begin_ns = MINIMUM(span.begin_ns, (int64_t)extent->first_ns);
            span.end_ns = MAXIMUM(span.end_ns, (int64_t)extent->last_ns);
        }
    }
    return span;
}

/* perf empties one CPU's buffer after another, so only each CPU's times go on from file to file. */
static bool goes_back(const struct perf_recording *before, const struct perf_recording *after)
{
    bool is_earlier = after->last_ns < before->first_ns;
    for (size_t i = 0; i < after->cpus.count; i++) {
        is_earlier |= span_of(after, i).begin_ns <
                      span_of(before, i).end_ns - (after->has_cpus ? DISORDER_NS : SWITCH_NS);
    }
    return is_earlier;
}

static bool may_lack_events(const struct perf_recording *before, const struct perf_recording *after)
{
    const uint64_t longer_ns =
        MAXIMUM(before->last_ns - before->first_ns, after->last_ns - after->first_ns);
    return weft_perf_overwrites(after) ||
           after->first_ns > before->last_ns + MINIMUM(longer_ns / 2, SWITCH_NS);
}

static bool are_neighbours(const struct found_trace *a, const struct found_trace *b)
{
    const ptrdiff_t length = weft_file_name(a->path) - a->path;
    return weft_file_name(b->path) - b->path == length &&
           memcmp(a->path, b->path, (size_t)length) == 0;
}

enum sequel {
    SEQUEL_NONE,
    SEQUEL_DIRECT,
    SEQUEL_AFTER_GAP,
};

/* `before` is the latest with samples, or NULL. */
static enum sequel judge(const struct perf_recording *before, const struct perf_recording *after)
{
    if (!before || after->last_ns == 0) {
        return SEQUEL_DIRECT;
    }
    if (goes_back(before, after)) {
        return SEQUEL_NONE;
    }
    /* Machines from one image may agree in all else, but each would have its own folder. */
    return !may_lack_events(before, after)               ? SEQUEL_DIRECT
           : are_neighbours(before->found, after->found) ? SEQUEL_AFTER_GAP
                                                         : SEQUEL_NONE;
}

/* Undoes describing, but for the `format_state`. */
static void forget(struct perf_recording *recording)
{
    struct found_trace *found = recording->found;
    found->warnings.count = recording->given_warnings;
    while (found->descriptors.count > recording->given_descriptors) {
        close(found->descriptors.items[--found->descriptors.count]);
    }
    found->format_state = NULL;
}

static bool take_chunk(struct perf_recording *whole, const struct perf_recording *part,
                       uint32_t gaps_before)
{
    const struct perf_chunk chunk = {part->data_begin_bytes, part->data_end_bytes, UINT32_MAX,
                                     gaps_before};
    bool fits = VECTOR_PUSH(&whole->chunks, chunk) &&
                (part->found == whole->found ||
                 VECTOR_PUSH(&whole->found->files, part->found->files.items[0]));
    for (size_t i = 0; fits && i < part->build_ids.by_number.count; i++) {
        const struct interned *entry = part->build_ids.by_number.items[i];
        fits = weft_perf_note_build_id(whole, entry->bytes, entry->length, entry->value);
    }
    return fits;
}

struct member {
    struct perf_recording *recording;
    uint32_t gaps_before;
};

static enum weft_status gather(const struct weft_traces *set, const struct member *members,
                               size_t count, struct weft_error **error)
{
    struct found_trace *first = members->recording->found;
    TRY(weft_perf_begin(set, first, error));
    for (size_t i = 0; i < count; i++) {
        const struct perf_recording *part = members[i].recording;
        part->found->is_left_out = i > 0;
        if (!take_chunk(first->format_state, part, members[i].gaps_before)) {
            return weft_fail_memory(error);
        }
        if (i > 0 && members[i].gaps_before > members[i - 1].gaps_before &&
            !weft_perf_overwrites(part)) {
            TRY(weft_found_warn(first, part->found->path,
                                "a file may be missing before this one, so that time is unknown",
                                error));
        }
    }
    return WEFT_OK;
}

/* The first is described again, with the records of all. */
static enum weft_status join(const struct weft_traces *set, const struct member *members,
                             size_t count, struct weft_error **error)
{
    struct found_trace *first = members->recording->found;
    for (size_t i = 0; i < count; i++) {
        forget(members[i].recording);
    }
    weft_schema_destroy(first->schema);
    first->schema = NULL;
    const enum weft_status status = gather(set, members, count, error);
    for (size_t i = 0; i < count; i++) {
        weft_perf_release(members[i].recording);
    }
    return status == WEFT_OK ? weft_perf_finish(set, first->format_state, error) : status;
}

/* Their names end in the time of day. */
static int compare_members(const void *left, const void *right)
{
    const struct found_trace *a = ((const struct member *)left)->recording->found;
    const struct found_trace *b = ((const struct member *)right)->recording->found;
    return a->series != b->series ? COMPARE(a->series, b->series) : strverscmp(a->path, b->path);
}

/* How many from the first on are one recording. */
static size_t measure_run(struct member *members, size_t count)
{
    const struct perf_recording *before = NULL;
    uint32_t gaps = 0;
    for (size_t i = 0; i < count; i++) {
        const struct perf_recording *own = members[i].recording;
        const enum sequel sequel = own->found->series == members->recording->found->series
                                       ? judge(before, own)
                                       : SEQUEL_NONE;
        if (sequel == SEQUEL_NONE) {
            return i;
        }
        members[i].gaps_before = gaps += sequel == SEQUEL_AFTER_GAP;
        before = own->last_ns > 0 ? own : before;
    }
    return count;
}

enum weft_status weft_perf_join_chunks(struct weft_traces *set, struct weft_error **error)
{
    VECTOR(struct member) members = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < set->found.count; i++) {
        const struct found_trace *found = set->found.items[i];
        if (found->format == &weft_perf_format && found->series != 0 && !found->is_left_out &&
            !VECTOR_PUSH(&members, (struct member){found->format_state, 0})) {
            status = weft_fail_memory(error);
        }
    }
    VECTOR_SORT(&members, compare_members);
    for (size_t first = 0, count = 0; status == WEFT_OK && first < members.count; first += count) {
        count = measure_run(members.items + first, members.count - first);
        status = count > 1 ? join(set, members.items + first, count, error) : WEFT_OK;
    }
    VECTOR_RELEASE(&members);
    return status;
}
