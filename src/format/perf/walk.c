/* The one walk over all records, which finds where each starts, also after damage. */
#include "base/limits.h"
#include "format/perf/walker.h"
#include "io/scratch.h"

enum {
    WINDOW_SLACK_BYTES = PREFETCH_BYTES, /* a sample's head is loaded before its size is checked */
    CHAINED_RECORDS = 4,                 /* that show where records start again after damage */
};

enum weft_status weft_walker_begin(struct walker *walker, struct input_file *file,
                                   struct weft_error **error)
{
    walker->source = (uint32_t)walker->recording->sources.count;
    walker->window = calloc(1, WINDOW_BYTES + WINDOW_SLACK_BYTES);
    return walker->window && VECTOR_PUSH(&walker->recording->sources, file)
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status slide_window(struct walker *walker, struct weft_error **error)
{
    size_t length = (size_t)MINIMUM(WINDOW_BYTES, walker->end_bytes - walker->offset_bytes);
    const size_t wanted = length;
    TRY(weft_file_read(walker->files, weft_walker_file(walker), walker->offset_bytes,
                       walker->window, &length, error));
    walker->window_begin_bytes = walker->offset_bytes;
    walker->window_end_bytes = walker->offset_bytes + length;
    walker->end_bytes = length < wanted ? walker->window_end_bytes : walker->end_bytes;
    return WEFT_OK;
}

/* Whether a record could start so. No recorder has a type of more than 16 bits. */
static bool is_header(const uint8_t *record, bool big_endian)
{
    const uint32_t type = weft_load_32(record, big_endian);
    return type > 0 && type <= UINT16_MAX &&
           weft_record_size(record, big_endian) >= RECORD_HEADER_BYTES;
}

/* perf's last words get into a pipe that also takes its standard error. */
static bool is_closing_text(const struct walker *walker)
{
    bool is_text = walker->recording->is_pipe && walker->window_end_bytes == walker->end_bytes &&
                   weft_walker_available(walker) >= RECORD_HEADER_BYTES;
    for (size_t i = 0; is_text && i < weft_walker_available(walker); i++) {
        is_text = (weft_walker_here(walker)[i] >= ' ' && weft_walker_here(walker)[i] <= '~') ||
                  weft_walker_here(walker)[i] == '\n';
    }
    return is_text;
}

/* Returns WEFT_END where no whole record is left. */
static enum weft_status step(struct walker *walker, struct weft_error **error)
{
    const bool big_endian = walker->recording->big_endian;
    if (weft_walker_available(walker) < RECORD_HEADER_BYTES ||
        weft_walker_available(walker) < weft_record_size(weft_walker_here(walker), big_endian)) {
        TRY(slide_window(walker, error));
    }
    const uint8_t *record = weft_walker_here(walker);
    const uint32_t type = weft_load_32(record, big_endian);
    uint64_t size = weft_record_size(record, big_endian);
    if (weft_walker_available(walker) >= RECORD_HEADER_BYTES && !is_header(record, big_endian)) {
        return is_closing_text(walker)
                   ? WEFT_END
                   : weft_walker_fail(walker, WEFT_ERROR_DAMAGED, "no record starts here", error);
    }
    if (weft_walker_available(walker) < MAXIMUM(size, RECORD_HEADER_BYTES)) {
        return weft_walker_available(walker) == 0 || walker->may_grow
                   ? WEFT_END
                   : weft_walker_fail(walker, WEFT_ERROR_TRUNCATED,
                                      "the records end inside this one", error);
    }
    if (type == RECORD_SAMPLE) {
        return weft_walker_take_samples(walker, record, (uint32_t)size, error);
    }
    const struct perf_bytes body = {record + RECORD_HEADER_BYTES,
                                    (size_t)size - RECORD_HEADER_BYTES, big_endian, false};
    const bool is_state = walker->is_of_state;
    /* A stamp gets an extent of its own, or every block up to the next would read it. */
    walker->barrier_bytes =
        is_state && weft_load_word(body.next, big_endian) > 0 ? UINT64_MAX : walker->barrier_bytes;
    TRY(type < RECORD_ATTRIBUTE || is_state
            ? weft_walker_take_other(walker, record, type, (uint32_t)size, error)
            : weft_walker_take_own(walker, type, body, &size, error));
    walker->offset_bytes += size;
    return WEFT_OK;
}

static bool starts_chain(const struct walker *walker)
{
    const struct perf_recording *recording = walker->recording;
    const bool big_endian = recording->big_endian;
    size_t offset = 0;
    for (int i = 0; i < CHAINED_RECORDS && offset < weft_walker_available(walker); i++) {
        const uint8_t *record = weft_walker_here(walker) + offset;
        const uint32_t type = weft_load_32(record, big_endian);
        const uint32_t size = weft_record_size(record, big_endian);
        if (!is_header(record, big_endian) || type > RECORD_COMPRESSED2 ||
            (type < RECORD_ATTRIBUTE && size % sizeof(uint64_t) != 0) ||
            (type == RECORD_SAMPLE &&
             !weft_sample_attribute(recording, record, size, big_endian))) {
            return false;
        }
        offset += size;
        if (offset > weft_walker_available(walker)) {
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
        if (weft_walker_available(walker) < 2 * LARGEST_RECORD_BYTES &&
            walker->window_end_bytes < walker->end_bytes) {
            TRY(slide_window(walker, error));
        }
    } while (weft_walker_available(walker) > 0 && !starts_chain(walker));
    walker->barrier_bytes = walker->offset_bytes;
    const struct perf_damage damage = {
        walker->source, begin_bytes, walker->offset_bytes - begin_bytes,
        weft_arena_text(&recording->found->arena, weft_error_message(cause))};
    if (recording->damage.count == LIMIT_PERF_DAMAGE) {
        return weft_fail_at(error, WEFT_ERROR_INVALID, weft_walker_file(walker)->path, begin_bytes,
                            "damaged in more than the limit of %d places", LIMIT_PERF_DAMAGE);
    }
    return damage.cause && VECTOR_PUSH(&recording->damage, damage) ? WEFT_OK
                                                                   : weft_fail_memory(error);
}

enum weft_status weft_walker_run(struct walker *walker, struct weft_error **error)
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
    if (index < recording->chunks.count) {
        struct perf_chunk *chunk = &recording->chunks.items[index];
        chunk->first_source = (uint32_t)recording->sources.count;
        walker.offset_bytes = chunk->begin_bytes;
        walker.end_bytes = chunk->end_bytes;
        walker.is_continued = index > 0 && chunk->gaps_before == chunk[-1].gaps_before &&
                              recording->attributes.items[0]->time_back;
    }
    enum weft_status status = weft_walker_begin(&walker, file, error);
    status = status == WEFT_OK ? weft_walker_run(&walker, error) : status;
    if (status == WEFT_OK && walker.inner) {
        walker.inner->may_grow = false;
        status = weft_walker_run(walker.inner, error);
    }
    release_walker(&walker);
    return status;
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
    TRY(weft_walker_begin(walker, file, error));
    TRY(weft_walker_run(walker, error));
    return weft_perf_close_extents(walker->recording) ? WEFT_OK : weft_fail_memory(error);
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
    return weft_perf_close_extents(recording) ? add_state(recording, files, error)
                                              : weft_fail_memory(error);
}
