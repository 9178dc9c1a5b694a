/* The one walk over all records, which checks and counts them and notes each CPU's extents. */
#include <zstd.h>

#include "base/limits.h"
#include "format/perf/records.h"
#include "io/scratch.h"

enum {
    WINDOW_BYTES = 3 * LARGEST_RECORD_BYTES,
    WINDOW_SLACK_BYTES = PREFETCH_BYTES, /* a sample's head is loaded before its size is checked */
    LONGEST_GAP_BYTES = 2048,            /* in an extent: less than another read costs */
    CHAINED_RECORDS = 4,                 /* that show where records start again after damage */
    UPDATE_OF_NAME = 2,
};

/* Over a file, or over what was decompressed of one. */
struct walker {
    struct perf_recording *recording;
    struct file_cache *files;
    uint32_t source;
    uint64_t offset_bytes; /* of the next record */
    uint64_t end_bytes;
    bool may_grow;
    bool is_of_state;
    uint64_t barrier_bytes; /* what lies just before is not to be read as records */
    uint8_t *window;
    uint64_t window_begin_bytes;
    uint64_t window_end_bytes;
    struct buffer long_record;

    const struct walker *outer; /* or NULL */
    struct walker *inner;       /* or NULL */
    ZSTD_DCtx *zstd;
};

static struct input_file *file_of(const struct walker *walker)
{
    return walker->recording->sources.items[walker->source];
}

static enum weft_status fail(const struct walker *walker, enum weft_status status,
                             const char *cause, struct weft_error **error)
{
    return weft_fail_at(error, status, file_of(walker)->path,
                        (walker->outer ? walker->outer : walker)->offset_bytes, "%s%s",
                        walker->outer ? "in the compressed data, " : "", cause);
}

static size_t available(const struct walker *walker)
{
    return (size_t)(MAXIMUM(walker->window_end_bytes, walker->offset_bytes) - walker->offset_bytes);
}

static const uint8_t *here(const struct walker *walker)
{
    return walker->window + (walker->offset_bytes - walker->window_begin_bytes);
}

static enum weft_status slide_window(struct walker *walker, struct weft_error **error)
{
    size_t length = (size_t)MINIMUM(WINDOW_BYTES, walker->end_bytes - walker->offset_bytes);
    const size_t wanted = length;
    TRY(weft_file_read(walker->files, file_of(walker), walker->offset_bytes, walker->window,
                       &length, error));
    walker->window_begin_bytes = walker->offset_bytes;
    walker->window_end_bytes = walker->offset_bytes + length;
    walker->end_bytes = length < wanted ? walker->window_end_bytes : walker->end_bytes;
    return WEFT_OK;
}

/* NULL when memory runs out. */
static struct perf_cpu *cpu_of(struct perf_recording *recording, uint32_t number)
{
    while (recording->cpus.count <= number) {
        if (!VECTOR_PUSH(&recording->cpus, NULL)) {
            return NULL;
        }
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
                                 bool big_endian)
{
    const struct sample_key key = weft_sample_key(walker->recording);
    const uint8_t *const start = here(walker);
    const uint8_t *const end = start + available(walker);
    const uint8_t *const stop =
        start + MINIMUM(available(walker),
                        PERF_EXTENT_BYTES - MINIMUM(extent->size_bytes, PERF_EXTENT_BYTES));
    uint64_t last_ns = extent->last_ns;
    const uint8_t *record = start;
    while (record < stop) {
        __builtin_prefetch(record + PREFETCH_BYTES);
        struct perf_attribute *attribute = weft_usual_attribute(key, record, big_endian);
        if (UNLIKELY(!attribute) || UNLIKELY(!attribute->is_plain_tracepoint)) {
            break;
        }
        const size_t size = weft_record_size(record, big_endian);
        const size_t raw_at = attribute->head_bytes + sizeof(uint32_t);
        const uint64_t raw_bytes = weft_perf_load32(record + attribute->head_bytes, big_endian);
        const uint64_t time_ns = weft_load_word(record + attribute->time_at, big_endian);
        if (UNLIKELY(size > (size_t)(end - record)) ||
            UNLIKELY(raw_at + raw_bytes + attribute->cgroup_bytes > size) ||
            UNLIKELY(weft_usual_cpu(key, attribute, record, big_endian) != cpu) ||
            UNLIKELY(time_ns - last_ns >= INT64_MAX - last_ns) ||
            UNLIKELY(
                !weft_tracepoint_fits(attribute->tracepoint, record + raw_at, (size_t)raw_bytes))) {
            break;
        }
        last_ns = time_ns;
        attribute->sample_count++;
        record += size;
    }
    note_time(walker->recording, record > start ? last_ns : 0);
    extent->last_ns = last_ns;
    extent->size_bytes += (uint32_t)(record - start);
    walker->offset_bytes += (size_t)(record - start);
}

static NEVER_INLINE void run_on_in_either_order(struct walker *walker, struct perf_extent *extent,
                                                uint32_t cpu)
{
    if (walker->recording->big_endian) {
        run_on(walker, extent, cpu, true);
    } else {
        run_on(walker, extent, cpu, false);
    }
}

static void compare_ids(struct perf_recording *recording, const struct perf_attribute *attribute,
                        const uint8_t *record, const struct sample_tail *tail)
{
    enum {
        COMMON_PID_AT = 4
    };
    if (attribute->tracepoint && attribute->tid_at && tail->raw_bytes >= 2 * sizeof(int32_t)) {
        const uint32_t tid =
            weft_perf_load32(record + attribute->tid_at + 4, recording->big_endian);
        const uint32_t own = weft_perf_load32(tail->raw + COMMON_PID_AT, recording->big_endian);
        /* An idle or dying thread looks the same from everywhere. */
        recording->foreign_id_balance += own == 0 || tid == UINT32_MAX ? 0 : tid != own ? 1 : -1;
    }
}

static enum weft_status take_samples(struct walker *walker, const uint8_t *record, uint32_t size,
                                     struct weft_error **error)
{
    const struct perf_recording *recording = walker->recording;
    const bool big_endian = recording->big_endian;
    struct perf_attribute *attribute = weft_sample_attribute(recording, record, size, big_endian);
    if (!attribute) {
        return fail(walker, WEFT_ERROR_DAMAGED, "a sample is of no event that the file declares",
                    error);
    }
    struct sample_tail tail;
    if (!weft_sample_tail(attribute, record, big_endian, &tail) ||
        (attribute->tracepoint &&
         !weft_tracepoint_fits(attribute->tracepoint, tail.raw, tail.raw_bytes))) {
        return fail(walker, WEFT_ERROR_DAMAGED, "a sample's fields run past its end", error);
    }
    const struct record_place place = weft_sample_place(recording, attribute, record, big_endian);
    if (place.cpu >= LIMIT_CPUS || place.time_ns >= INT64_MAX) {
        return fail(walker, WEFT_ERROR_DAMAGED, "a sample has an impossible CPU or time", error);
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
    run_on_in_either_order(walker, extent, place.cpu);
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

static enum weft_status take_other(struct walker *walker, const uint8_t *record, uint32_t type,
                                   uint32_t size, struct weft_error **error)
{
    struct perf_recording *recording = walker->recording;
    struct other_record other = weft_other_record(recording, record);
    bool fits = true;
    if (other.body.failed) {
        return fail(walker, WEFT_ERROR_DAMAGED, "a record is too short for its type", error);
    }
    if (other.class_id >= 0) {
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

static enum weft_status take_name(struct perf_recording *recording, uint32_t type,
                                  struct perf_bytes body, struct weft_error **error)
{
    const uint64_t first = weft_perf_take64(&body);
    struct perf_attribute *attribute = NULL;
    if (type == RECORD_EVENT_UPDATE && first == UPDATE_OF_NAME) {
        attribute = weft_map_get(&recording->attribute_by_id, weft_perf_take64(&body));
    }
    for (size_t i = 0; type == RECORD_EVENT_TYPE && i < recording->attributes.count; i++) {
        struct perf_attribute *other = recording->attributes.items[i];
        attribute =
            other->type == ATTRIBUTE_TRACEPOINT && other->config == first ? other : attribute;
    }
    if (!attribute || attribute->name) {
        return WEFT_OK;
    }
    attribute->name = weft_arena_copy(&recording->found->arena, body.next, body.left);
    return attribute->name ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status take_ids(struct perf_recording *recording, struct perf_bytes body,
                                 struct weft_error **error)
{
    for (uint64_t left = weft_perf_take64(&body); left > 0 && !body.failed; left--) {
        const uint64_t index = weft_perf_take64(&body);
        const uint64_t id = weft_perf_take64(&body);
        TRY(index < recording->attributes.count && !body.failed
                ? weft_perf_add_id(recording, recording->attributes.items[index], id, error)
                : WEFT_OK);
    }
    return WEFT_OK;
}

static enum weft_status take_formats(struct walker *walker, struct perf_bytes body,
                                     struct weft_error **error)
{
    const uint32_t size = weft_perf_take32(&body);
    body.left = MINIMUM(body.left, size);
    return weft_perf_take_feature(walker->recording, FEATURE_TRACING_DATA, body,
                                  walker->offset_bytes, error);
}

/* simpleperf cuts a long record into pieces. */
static enum weft_status take_piece(struct walker *walker, uint32_t type, struct perf_bytes body,
                                   struct weft_error **error)
{
    struct buffer *joined = &walker->long_record;
    if (type == RECORD_SIMPLEPERF_SPLIT) {
        weft_buffer_append(joined, body.next,
                           joined->length < LIMIT_METADATA_BYTES ? body.left : 0);
        return joined->failed ? weft_fail_memory(error) : WEFT_OK;
    }
    body = (struct perf_bytes){(uint8_t *)joined->bytes, joined->length, body.big_endian, false};
    joined->length = 0;
    type = weft_perf_take32(&body);
    (void)weft_perf_take32(&body);
    return type == RECORD_SIMPLEPERF_TRACING_DATA || type == RECORD_TRACING_DATA
               ? take_formats(walker, body, error)
               : WEFT_OK;
}

/* Two kinds of record are followed by bytes that their size leaves out. */
static enum weft_status take_appendix(struct walker *walker, uint32_t type, struct perf_bytes body,
                                      uint64_t *size, struct weft_error **error)
{
    const uint64_t start = walker->offset_bytes + *size;
    const uint64_t length =
        type == RECORD_AUXTRACE ? weft_perf_take64(&body) : weft_perf_take32(&body);
    if (length > walker->end_bytes - start) {
        return fail(walker, WEFT_ERROR_TRUNCATED,
                    "the records end inside the data that follows this one", error);
    }
    *size += length;
    walker->barrier_bytes = start + length;
    if (type == RECORD_AUXTRACE) {
        return WEFT_OK;
    }
    if (length > LIMIT_METADATA_BYTES) {
        return fail(walker, WEFT_ERROR_LIMIT, "the tracepoints' formats exceed the limit", error);
    }
    body.left = (size_t)length;
    char *room = weft_buffer_reserve(&walker->long_record, body.left);
    TRY(room ? weft_file_read(walker->files, file_of(walker), start, room, &body.left, error)
             : weft_fail_memory(error));
    body.next = (const uint8_t *)room;
    return weft_perf_take_feature(walker->recording, FEATURE_TRACING_DATA, body, start, error);
}

static enum weft_status walk(struct walker *walker, struct weft_error **error);

static enum weft_status begin_walker(struct walker *walker, struct input_file *file,
                                     struct weft_error **error)
{
    walker->source = (uint32_t)walker->recording->sources.count;
    walker->window = calloc(1, WINDOW_BYTES + WINDOW_SLACK_BYTES);
    return walker->window && VECTOR_PUSH(&walker->recording->sources, file)
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status begin_inner(struct walker *walker, struct weft_error **error)
{
    struct found_trace *found = walker->recording->found;
    struct input_file *file = ARENA_NEW(&found->arena, struct input_file);
    if (!file || !(walker->zstd = ZSTD_createDCtx()) ||
        !(walker->inner = malloc(sizeof *walker->inner))) {
        return weft_fail_memory(error);
    }
    *walker->inner =
        (struct walker){walker->recording, walker->files, .may_grow = true, .outer = walker};
    file->path = file_of(walker)->path;
    TRY(weft_found_add_scratch(found, &file->descriptor, error));
    return begin_walker(walker->inner, file, error);
}

/* All these records are one zstd stream, which can be entered only at its start. So what they hold
 * goes to a scratch file. */
static enum weft_status take_compressed(struct walker *walker, uint32_t type,
                                        struct perf_bytes body, struct weft_error **error)
{
    const uint64_t size = type == RECORD_COMPRESSED2 ? weft_perf_take64(&body) : body.left;
    if (walker->outer || size > body.left) {
        return fail(walker, WEFT_ERROR_DAMAGED, "a compressed record has an impossible form",
                    error);
    }
    TRY(walker->inner ? WEFT_OK : begin_inner(walker, error));
    struct walker *inner = walker->inner;
    struct input_file *file = file_of(inner);
    ZSTD_inBuffer in = {body.next, (size_t)size, 0};
    ZSTD_outBuffer out = {inner->window, WINDOW_BYTES, 0};
    inner->window_begin_bytes = inner->window_end_bytes = 0;
    do {
        out.pos = 0;
        if (ZSTD_isError(ZSTD_decompressStream(walker->zstd, &out, &in))) {
            return fail(walker, WEFT_ERROR_DAMAGED, "a record cannot be decompressed", error);
        }
        file->size_bytes += out.pos;
        if (file->size_bytes > LIMIT_UNPACKED_BYTES + LIMIT_UNPACKED_RATIO * walker->end_bytes) {
            return fail(walker, WEFT_ERROR_LIMIT, "the records unpack to more than the limit",
                        error);
        }
        TRY(weft_scratch_append(file->descriptor, out.dst, out.pos, error));
    } while (in.pos < in.size || out.pos == out.size);
    inner->end_bytes = file->size_bytes;
    return walk(inner, error);
}

/* One of the recorder's own. */
static enum weft_status take_own(struct walker *walker, uint32_t type, struct perf_bytes body,
                                 uint64_t *size, struct weft_error **error)
{
    struct perf_recording *recording = walker->recording;
    uint64_t feature = 0;
    switch (type) {
    case RECORD_ATTRIBUTE:
        return recording->is_pipe
                   ? weft_perf_take_attribute(recording, body, walker->offset_bytes, error)
                   : WEFT_OK;
    case RECORD_EVENT_TYPE:
    case RECORD_EVENT_UPDATE:
        return take_name(recording, type, body, error);
    case RECORD_BUILD_ID:
        body.next -= RECORD_HEADER_BYTES;
        body.left += RECORD_HEADER_BYTES;
        return weft_perf_take_feature(recording, FEATURE_BUILD_IDS, body, walker->offset_bytes,
                                      error);
    case RECORD_FEATURE:
        feature = weft_perf_take64(&body);
        return weft_perf_take_feature(recording, feature, body, walker->offset_bytes, error);
    case RECORD_TRACING_DATA:
        return body.left > sizeof(uint64_t) ? take_formats(walker, body, error)
                                            : take_appendix(walker, type, body, size, error);
    case RECORD_AUXTRACE:
        return take_appendix(walker, type, body, size, error);
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2:
        return take_compressed(walker, type, body, error);
    case RECORD_SIMPLEPERF_SPLIT:
    case RECORD_SIMPLEPERF_SPLIT_END:
        return take_piece(walker, type, body, error);
    case RECORD_SIMPLEPERF_IDS:
        return take_ids(recording, body, error);
    case RECORD_SIMPLEPERF_TRACING_DATA:
        return take_formats(walker, body, error);
    default:
        return WEFT_OK;
    }
}

/* Whether a record could start so. No recorder has a type of more than 16 bits. */
static bool is_header(const uint8_t *record, bool big_endian)
{
    const uint32_t type = weft_perf_load32(record, big_endian);
    return type > 0 && type <= UINT16_MAX &&
           weft_record_size(record, big_endian) >= RECORD_HEADER_BYTES;
}

/* perf's last words get into a pipe that also takes its standard error. */
static bool is_closing_text(const struct walker *walker)
{
    bool is_text = walker->recording->is_pipe && walker->window_end_bytes == walker->end_bytes &&
                   available(walker) >= RECORD_HEADER_BYTES;
    for (size_t i = 0; is_text && i < available(walker); i++) {
        is_text = (here(walker)[i] >= ' ' && here(walker)[i] <= '~') || here(walker)[i] == '\n';
    }
    return is_text;
}

/* Returns WEFT_END where no whole record is left. */
static enum weft_status step(struct walker *walker, struct weft_error **error)
{
    const bool big_endian = walker->recording->big_endian;
    if (available(walker) < RECORD_HEADER_BYTES ||
        available(walker) < weft_record_size(here(walker), big_endian)) {
        TRY(slide_window(walker, error));
    }
    const uint8_t *record = here(walker);
    const uint32_t type = weft_perf_load32(record, big_endian);
    uint64_t size = weft_record_size(record, big_endian);
    if (available(walker) >= RECORD_HEADER_BYTES && !is_header(record, big_endian)) {
        return is_closing_text(walker)
                   ? WEFT_END
                   : fail(walker, WEFT_ERROR_DAMAGED, "no record starts here", error);
    }
    if (available(walker) < MAXIMUM(size, RECORD_HEADER_BYTES)) {
        return available(walker) == 0 || walker->may_grow
                   ? WEFT_END
                   : fail(walker, WEFT_ERROR_TRUNCATED, "the records end inside this one", error);
    }
    if (type == RECORD_SAMPLE) {
        return take_samples(walker, record, (uint32_t)size, error);
    }
    const struct perf_bytes body = {record + RECORD_HEADER_BYTES,
                                    (size_t)size - RECORD_HEADER_BYTES, big_endian, false};
    const bool is_state = walker->is_of_state;
    /* A stamp gets an extent of its own, or every block up to the next would read it. */
    walker->barrier_bytes =
        is_state && weft_load_word(body.next, big_endian) > 0 ? UINT64_MAX : walker->barrier_bytes;
    TRY(type < RECORD_ATTRIBUTE || is_state
            ? take_other(walker, record, type, (uint32_t)size, error)
            : take_own(walker, type, body, &size, error));
    walker->offset_bytes += size;
    return WEFT_OK;
}

static bool starts_chain(const struct walker *walker)
{
    const struct perf_recording *recording = walker->recording;
    const bool big_endian = recording->big_endian;
    size_t offset = 0;
    for (int i = 0; i < CHAINED_RECORDS && offset < available(walker); i++) {
        const uint8_t *record = here(walker) + offset;
        const uint32_t type = weft_perf_load32(record, big_endian);
        const uint32_t size = weft_record_size(record, big_endian);
        if (!is_header(record, big_endian) || type > RECORD_COMPRESSED2 ||
            (type < RECORD_ATTRIBUTE && size % sizeof(uint64_t) != 0) ||
            (type == RECORD_SAMPLE &&
             !weft_sample_attribute(recording, record, size, big_endian))) {
            return false;
        }
        offset += size;
        if (offset > available(walker)) {
            return i > 1;
        }
    }
    return true;
}

/* Goes on to where records start again. What lay between may have been of any CPU. */
static enum weft_status skip_damage(struct walker *walker, const struct weft_error *cause,
                                    struct weft_error **error)
{
    struct perf_recording *recording = walker->recording;
    const uint64_t begin_bytes = walker->offset_bytes;
    do {
        walker->offset_bytes = MINIMUM(walker->offset_bytes + 1, walker->end_bytes);
        if (available(walker) < 2 * LARGEST_RECORD_BYTES &&
            walker->window_end_bytes < walker->end_bytes) {
            TRY(slide_window(walker, error));
        }
    } while (available(walker) > 0 && !starts_chain(walker));
    walker->barrier_bytes = walker->offset_bytes;
    const struct perf_damage damage = {
        walker->source, begin_bytes, walker->offset_bytes - begin_bytes,
        weft_arena_text(&recording->found->arena, weft_error_message(cause))};
    if (recording->damage.count == LIMIT_PERF_DAMAGE) {
        return weft_fail_at(error, WEFT_ERROR_INVALID, file_of(walker)->path, begin_bytes,
                            "damaged in more than the limit of %d places", LIMIT_PERF_DAMAGE);
    }
    return damage.cause && VECTOR_PUSH(&recording->damage, damage) ? WEFT_OK
                                                                   : weft_fail_memory(error);
}

static enum weft_status walk(struct walker *walker, struct weft_error **error)
{
    enum weft_status status = WEFT_OK;
    while (status == WEFT_OK) {
        struct weft_error *cause = NULL;
        status = step(walker, &cause);
        if (UNLIKELY(status > WEFT_END)) {
            status =
                walker->recording->salvages && weft_is_damage(status) && status != WEFT_ERROR_LIMIT
                    ? skip_damage(walker, cause, error)
                    : weft_fail_like(error, cause);
            weft_error_destroy(cause);
        }
    }
    return status == WEFT_END ? WEFT_OK : status;
}

static void release_walker(struct walker *walker)
{
    if (walker->inner) {
        release_walker(walker->inner);
        free(walker->inner);
    }
    ZSTD_freeDCtx(walker->zstd);
    weft_buffer_release(&walker->long_record);
    free(walker->window);
}

static enum weft_status walk_file(struct perf_recording *recording, struct file_cache *files,
                                  size_t index, struct weft_error **error)
{
    struct input_file *file = &recording->found->files.items[index];
    struct walker walker = {recording, files,
                            .offset_bytes = index == 0 ? recording->data_begin_bytes : 0,
                            .end_bytes = index == 0 ? recording->data_end_bytes : file->size_bytes};
    enum weft_status status = begin_walker(&walker, file, error);
    status = status == WEFT_OK ? walk(&walker, error) : status;
    if (status == WEFT_OK && walker.inner) {
        walker.inner->may_grow = false;
        status = walk(walker.inner, error);
    }
    release_walker(&walker);
    return status;
}

static bool close_extents(struct perf_recording *recording)
{
    bool fits = true;
    for (size_t i = 0; i < recording->cpus.count; i++) {
        fits &= !recording->cpus.items[i] || close_extent(recording->cpus.items[i]);
    }
    return fits;
}

static enum weft_status walk_state(struct walker *walker, const struct buffer *records,
                                   struct weft_error **error)
{
    struct found_trace *found = walker->recording->found;
    struct input_file *file = ARENA_NEW(&found->arena, struct input_file);
    TRY(file ? weft_found_add_scratch(found, &file->descriptor, error) : weft_fail_memory(error));
    file->path = found->path;
    walker->end_bytes = file->size_bytes = records->length;
    TRY(weft_scratch_append(file->descriptor, records->bytes, records->length, error));
    TRY(begin_walker(walker, file, error));
    TRY(walk(walker, error));
    return close_extents(walker->recording) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status add_state(struct perf_recording *recording, struct file_cache *files,
                                  struct weft_error **error)
{
    struct buffer records = {0};
    struct walker walker = {recording, files, .is_of_state = true};
    enum weft_status status = weft_perf_read_state(recording, &records, error);
    if (status == WEFT_OK && records.length > 0) {
        status = walk_state(&walker, &records, error);
    }
    release_walker(&walker);
    weft_buffer_release(&records);
    return status;
}

enum weft_status weft_perf_walk(struct perf_recording *recording, struct file_cache *files,
                                struct weft_error **error)
{
    struct found_trace *found = recording->found;
    struct weft_error *cause = NULL;
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; i < found->files.count && status == WEFT_OK; i++) {
        status = walk_file(recording, files, i, &cause);
    }
    if (weft_is_damage(status) && !recording->salvages && recording->cpus.count > 0) {
        found->damage = cause;
    } else if (status != WEFT_OK) {
        status = weft_fail_like(error, cause);
        weft_error_destroy(cause);
        return status;
    }
    return close_extents(recording) ? add_state(recording, files, error) : weft_fail_memory(error);
}
