/* Opens a set in stages: metadata, classes, packets, streams, hosts. */
#include <unistd.h>

#include "base/error.h"
#include "base/options.h"
#include "base/pool.h"
#include "format/ctf/metadata/metadata.h"
#include "format/ctf/missing.h"
#include "format/ctf/streams.h"
#include "format/search.h"
#include "trace/group.h"
#include "trace/repair.h"
#include "trace/repeats.h"

static bool salvages(const struct weft_traces *set)
{
    return set->options.flags & WEFT_TRACES_SALVAGE;
}

static enum weft_status parse_metadata(void *context, size_t index, uint32_t worker,
                                       struct weft_error **error)
{
    (void)worker;
    const struct weft_traces *set = context;
    struct found_trace *found = set->found.items[index];
    const char *path = found->metadata_path ? found->metadata_path : found->path;
    if (!found->metadata.bytes) {
        TRY(weft_file_load(path, LIMIT_METADATA_BYTES, &found->metadata, error));
    }
    const struct metadata_input input = {path, found->metadata.bytes, found->metadata.length,
                                         salvages(set) && !found->damage ? &found->damage : NULL};
    struct weft_error *cause = NULL;
    const enum weft_status status =
        weft_metadata_parse(&input, &found->schema, salvages(set) ? &cause : error);
    weft_buffer_release(&found->metadata);
    return cause ? weft_repair_metadata(found, cause, error) : status;
}

static enum weft_status compile_trace(void *context, size_t index, uint32_t worker,
                                      struct weft_error **error)
{
    (void)worker;
    struct weft_traces *set = context;
    struct weft_trace *trace = set->traces.items[index];
    trace->classes = set->classes + trace->first_class_index;
    /* Until hosts are settled, times are on each trace's own clock. */
    trace->host = ARENA_NEW(&trace->arena, struct weft_host);
    return trace->host ? weft_decoder_compile(&trace->decoder, trace->schema, trace, set->classes,
                                              trace->first_class_index, error)
                       : weft_fail_memory(error);
}

static enum weft_status compile_traces(struct weft_traces *set, struct weft_error **error)
{
    for (size_t i = 0; i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        trace->first_class_index = (uint32_t)set->class_count;
        trace->class_count = weft_schema_class_count(trace->schema);
        set->class_count += trace->class_count;
    }
    set->classes = weft_arena_array(&set->arena, set->class_count, sizeof *set->classes);
    if (!set->classes) {
        return weft_fail_memory(error);
    }
    return weft_parallel_for(set->options.threads, set->traces.count, compile_trace, set, error);
}

static enum weft_status index_file(void *context, size_t index, uint32_t worker,
                                   struct weft_error **error)
{
    (void)worker;
    return weft_index_file((struct file_index *)context + index, error);
}

static size_t file_count_of(const struct weft_trace *trace)
{
    size_t count = 0;
    for (size_t i = 0; i < trace->folders.count; i++) {
        count += trace->folders.items[i]->files.count;
    }
    return count;
}

static void list_files(struct weft_trace *trace, struct file_index *files)
{
    size_t count = 0;
    for (size_t i = 0; i < trace->folders.count; i++) {
        struct found_trace *folder = trace->folders.items[i];
        for (size_t k = 0; k < folder->files.count; k++, count++) {
            files[count] = (struct file_index){
                .trace = trace, .file = &folder->files.items[k], .order = count};
        }
    }
}

/* Damage that is not in a stream file is kept by the first stream, which may have to be made. */
static enum weft_status adopt_damage(struct weft_trace *trace, struct found_trace *folder,
                                     struct weft_error **error)
{
    if (trace->streams.count == 0 &&
        !VECTOR_PUSH(&trace->streams, (struct stream){.cpu = -1, .trace = trace})) {
        return weft_fail_memory(error);
    }
    struct stream *stream = trace->streams.items;
    if (!salvages(trace->set)) {
        (void)weft_fail_like(&stream->damage, folder->damage);
        return WEFT_OK;
    }
    const struct stream_loss loss = {.kind = WEFT_LOSS_DAMAGE,
                                     .count = folder->skipped_bytes,
                                     .path = folder->path,
                                     .cause = weft_error_message(folder->damage)};
    return VECTOR_PUSH(&stream->losses, loss) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status make_streams(struct weft_trace *trace, struct file_index *files,
                                     struct weft_error **error)
{
    TRY(weft_join_streams(trace, files, file_count_of(trace), error));
    TRY(weft_note_missing(trace, files, file_count_of(trace), error));
    for (size_t i = 0; i < trace->folders.count; i++) {
        if (trace->folders.items[i]->damage) {
            TRY(adopt_damage(trace, trace->folders.items[i], error));
        }
    }
    for (size_t i = 0; i < trace->streams.count; i++) {
        trace->streams.items[i].index = trace->set->streams.count;
        if (!VECTOR_PUSH(&trace->set->streams, &trace->streams.items[i])) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status index_traces(struct weft_traces *set, struct weft_error **error)
{
    size_t count = 0;
    for (size_t i = 0; i < set->traces.count; i++) {
        count += file_count_of(set->traces.items[i]);
    }
    struct file_index *files = calloc(count + 1, sizeof *files);
    if (!files) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0, first = 0; i < set->traces.count; i++) {
        list_files(set->traces.items[i], files + first);
        first += file_count_of(set->traces.items[i]);
    }
    enum weft_status status =
        weft_parallel_for(set->options.threads, count, index_file, files, error);
    for (size_t i = 0, first = 0; i < set->traces.count && status == WEFT_OK; i++) {
        status = make_streams(set->traces.items[i], files + first, error);
        first += file_count_of(set->traces.items[i]);
    }
    for (size_t i = 0; i < count; i++) {
        VECTOR_RELEASE(&files[i].packets);
        weft_error_destroy(files[i].damage);
        weft_arena_adopt(&set->arena, &files[i].arena);
    }
    free(files);
    return status;
}

static enum weft_status finish_stream(void *context, size_t index, uint32_t worker,
                                      struct weft_error **error)
{
    (void)worker;
    struct weft_traces *set = context;
    struct stream *stream = set->streams.items[index];
    if (salvages(set)) {
        TRY(weft_repair_damage(stream, error));
    }
    TRY(weft_repair_first_begin(stream, error));
    TRY(weft_repair_last_end(stream, error));
    return weft_stream_summarise(stream, error);
}

static enum weft_status list_losses(struct weft_traces *set, struct weft_error **error)
{
    for (size_t i = 0; i < set->streams.count; i++) {
        const struct stream *stream = set->streams.items[i];
        struct weft_trace *trace = set->traces.items[stream->trace->index];
        for (size_t k = 0; k < stream->losses.count; k++) {
            if (!VECTOR_PUSH(&trace->losses, &stream->losses.items[k])) {
                return weft_fail_memory(error);
            }
        }
    }
    return WEFT_OK;
}

static void release_trace(struct weft_trace *trace)
{
    for (size_t i = 0; i < trace->streams.count; i++) {
        weft_stream_release(&trace->streams.items[i]);
    }
    VECTOR_RELEASE(&trace->streams);
    VECTOR_RELEASE(&trace->folders);
    VECTOR_RELEASE(&trace->losses);
    VECTOR_RELEASE(&trace->warnings);
    weft_decoder_release(&trace->decoder);
    weft_arena_release(&trace->arena);
}

static void release_traces(struct weft_traces *set)
{
    for (size_t i = 0; i < set->traces.count; i++) {
        release_trace(set->traces.items[i]);
    }
    set->traces.count = set->streams.count = set->class_count = 0;
}

static enum weft_status make_traces(struct weft_traces *set, struct weft_error **error)
{
    for (bool has_left_out = true; has_left_out;) {
        release_traces(set);
        TRY(weft_group_traces(set, error));
        TRY(compile_traces(set, error));
        TRY(index_traces(set, error));
        TRY(weft_parallel_for(set->options.threads, set->streams.count, finish_stream, set, error));
        TRY(weft_settle_copies(set, &has_left_out, error));
    }
    return WEFT_OK;
}

static enum weft_status build(struct weft_traces *set, const struct weft_traces_options *options,
                              struct weft_error **error)
{
    TRY(weft_options_copy(&set->options, sizeof set->options, options, error));
    if (set->options.threads > LIMIT_THREADS) {
        return weft_fail(error, WEFT_ERROR_USAGE, "more threads than the limit of %d",
                         LIMIT_THREADS);
    }
    if (set->options.threads == 0) {
        set->options.threads = weft_available_cpus();
    }
    set->files = weft_file_cache_create();
    if (!set->files) {
        return weft_fail_memory(error);
    }
    TRY(weft_parallel_for(set->options.threads, set->found.count, parse_metadata, set, error));
    TRY(weft_check_some_metadata(set, error));
    TRY(weft_leave_out_duplicates(set, error));
    TRY(make_traces(set, error));
    TRY(list_losses(set, error));
    return weft_group_hosts(set, error);
}

static void destroy_found(struct found_trace *const *found, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        weft_found_release(found[i]);
        free(found[i]);
    }
}

enum weft_status weft_traces_assemble(struct found_trace *const *found, size_t found_count,
                                      const struct weft_traces_options *options,
                                      struct weft_traces **traces, struct weft_error **error)
{
    struct weft_traces *set = calloc(1, sizeof *set);
    if (!set || !VECTOR_RESERVE(&set->found, found_count)) {
        destroy_found(found, found_count);
        free(set);
        return weft_fail_memory(error);
    }
    for (; set->found.count < found_count; set->found.count++) {
        set->found.items[set->found.count] = found[set->found.count];
    }
    pthread_mutex_init(&set->lock, NULL);
    const enum weft_status status = build(set, options, error);
    if (status != WEFT_OK) {
        weft_traces_close(set);
        return status;
    }
    *traces = set;
    return WEFT_OK;
}

enum weft_status weft_traces_open(const char *const *paths, size_t path_count,
                                  const struct weft_traces_options *options,
                                  struct weft_traces **traces, struct weft_error **error)
{
    struct weft_traces_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    TRY(weft_options_check_flags(known.flags, WEFT_TRACES_SALVAGE | WEFT_TRACES_NO_INDEX, error));
    found_list found = {0};
    enum weft_status status = weft_search(paths, path_count, &known, &found, error);
    if (status == WEFT_OK) {
        status = weft_traces_assemble(found.items, found.count, &known, traces, error);
    } else {
        destroy_found(found.items, found.count);
    }
    VECTOR_RELEASE(&found);
    return status;
}

void weft_traces_close(struct weft_traces *traces)
{
    if (!traces) {
        return;
    }
    release_traces(traces);
    destroy_found(traces->found.items, traces->found.count);
    VECTOR_RELEASE(&traces->found);
    VECTOR_RELEASE(&traces->traces);
    VECTOR_RELEASE(&traces->hosts);
    VECTOR_RELEASE(&traces->streams);
    VECTOR_RELEASE(&traces->warnings);
    for (size_t i = 0; i < traces->indexes.count; i++) {
        close(traces->indexes.items[i].descriptor);
    }
    VECTOR_RELEASE(&traces->indexes);
    weft_file_cache_destroy(traces->files);
    pthread_mutex_destroy(&traces->lock);
    weft_arena_release(&traces->arena);
    free(traces);
}
