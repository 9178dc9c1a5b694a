/* Opens a set in stages: metadata, classes, packets, streams, hosts. */
#include "format/open.h"

#include <unistd.h>

#include "base/error.h"
#include "base/options.h"
#include "base/pool.h"
#include "format/ctf/folder.h"
#include "format/ctf/repair.h"
#include "format/formats.h"
#include "format/repeats.h"
#include "format/search.h"
#include "format/share.h"
#include "trace/group.h"

static bool salvages(const struct weft_traces *set)
{
    return set->options.flags & WEFT_TRACES_SALVAGE;
}

struct describing {
    const struct weft_traces *set;
    found_list folders;
    struct schema_cache *cache;
};

static enum weft_status describe(void *context, size_t index, uint32_t worker,
                                 struct weft_error **error)
{
    (void)worker;
    const struct describing *describing = context;
    struct found_trace *found = describing->folders.items[index];
    return found->format->describe(describing->set, found, describing->cache, error);
}

enum weft_status weft_describe_folders(const struct weft_traces *set, found_list folders,
                                       struct schema_cache *cache, struct weft_error **error)
{
    for (size_t i = 0; i < folders.count; i++) {
        TRY(folders.items[i]->awaits_inspection
                ? weft_ctf_folder_inspect(folders.items[i], &set->options, error)
                : WEFT_OK);
    }
    struct describing describing = {set, folders, set->found.count > 1 ? cache : NULL};
    return weft_parallel_for(set->options.threads, folders.count, describe, &describing, error);
}

struct compiling {
    struct weft_traces *set;
    trace_list traces;
    struct map first_by_types; /* the first trace to have them compiles them for the others */
    bool is_sharing;
};

static uint64_t types_key(const struct weft_trace *trace)
{
    return (uintptr_t)weft_schema_owner(trace->schema);
}

static enum weft_status compile_trace(void *context, size_t index, uint32_t worker,
                                      struct weft_error **error)
{
    (void)worker;
    const struct compiling *compiling = context;
    struct weft_traces *set = compiling->set;
    struct weft_trace *trace = compiling->traces.items[index];
    const struct weft_trace *first = weft_map_get(&compiling->first_by_types, types_key(trace));
    if (compiling->is_sharing == (first == trace)) {
        return WEFT_OK;
    }
    trace->classes = set->classes + trace->first_class_index;
    /* Until hosts are settled, times are on each trace's own clock. */
    if (!(trace->host = ARENA_NEW(&trace->arena, struct weft_host))) {
        return weft_fail_memory(error);
    }
    return first == trace
               ? weft_decoder_compile(&trace->decoder, trace->schema, trace, set->classes,
                                      trace->first_class_index, error)
               : weft_decoder_share(&trace->decoder, &first->decoder, trace->schema, trace,
                                    set->classes, trace->first_class_index, error);
}

static enum weft_status compile_and_share(struct compiling *compiling, struct weft_error **error)
{
    const struct weft_traces *set = compiling->set;
    const trace_list traces = compiling->traces;
    bool fits = true;
    for (size_t i = traces.count; fits && i-- > 0;) {
        fits =
            weft_map_put(&compiling->first_by_types, types_key(traces.items[i]), traces.items[i]);
    }
    for (size_t i = set->traces.count; fits && i-- > 0;) {
        struct weft_trace *trace = set->traces.items[i];
        fits = !trace->classes || weft_map_put(&compiling->first_by_types, types_key(trace), trace);
    }
    TRY(fits ? WEFT_OK : weft_fail_memory(error));
    TRY(weft_parallel_for(set->options.threads, traces.count, compile_trace, compiling, error));
    compiling->is_sharing = true;
    return weft_parallel_for(set->options.threads, traces.count, compile_trace, compiling, error);
}

static enum weft_status compile_traces(struct weft_traces *set, trace_list traces,
                                       struct weft_error **error)
{
    for (size_t i = 0; i < traces.count; i++) {
        struct weft_trace *trace = traces.items[i];
        trace->first_class_index = (uint32_t)set->class_count;
        trace->class_count = weft_schema_class_count(trace->schema);
        set->class_count += trace->class_count;
    }
    struct compiling compiling = {set, traces, .is_sharing = false};
    const enum weft_status status = compile_and_share(&compiling, error);
    weft_map_release(&compiling.first_by_types);
    return status;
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

static enum weft_status adopt_streams(struct weft_trace *trace, struct weft_error **error)
{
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

static enum weft_status list_streams(struct weft_traces *set, trace_list traces,
                                     struct weft_error **error)
{
    /* A format takes all the traces that it sees. */
    const trace_list all = set->traces;
    set->traces = traces;
    enum weft_status status = WEFT_OK;
    for (const struct format *const *format = weft_formats; status == WEFT_OK && *format;
         format++) {
        status = (*format)->list_streams(set, error);
    }
    set->traces = all;
    for (size_t i = 0; status == WEFT_OK && i < traces.count; i++) {
        status = adopt_streams(traces.items[i], error);
    }
    return status;
}

static enum weft_status finish_stream(void *streams, size_t index, uint32_t worker,
                                      struct weft_error **error)
{
    (void)worker;
    struct stream *stream = ((struct stream **)streams)[index];
    const struct format *format = weft_format_of(stream->trace);
    TRY(format->repair_stream ? format->repair_stream(stream, error) : WEFT_OK);
    stream->is_repaired = salvages(stream->trace->set);
    return weft_stream_summarise(stream, error);
}

enum weft_status weft_fill_traces(struct weft_traces *set, trace_list traces,
                                  struct weft_error **error)
{
    const size_t first = set->streams.count;
    TRY(compile_traces(set, traces, error));
    TRY(list_streams(set, traces, error));
    return first < set->streams.count
               ? weft_parallel_for(set->options.threads, set->streams.count - first, finish_stream,
                                   (void *)(set->streams.items + first), error)
               : WEFT_OK;
}

enum weft_status weft_list_losses(trace_list traces, struct weft_error **error)
{
    for (size_t i = 0; i < traces.count; i++) {
        struct weft_trace *trace = traces.items[i];
        for (size_t k = 0; k < trace->streams.count; k++) {
            const struct stream *stream = &trace->streams.items[k];
            for (size_t loss = 0; loss < stream->losses.count; loss++) {
                TRY(VECTOR_PUSH(&trace->losses, &stream->losses.items[loss])
                        ? WEFT_OK
                        : weft_fail_memory(error));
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
    TRY(weft_group_traces(set, error));
    size_t class_count = 0;
    for (size_t i = 0; i < set->traces.count; i++) {
        class_count += weft_schema_class_count(set->traces.items[i]->schema);
    }
    set->classes = weft_arena_array(&set->arena, class_count, sizeof *set->classes);
    return set->classes ? weft_fill_traces(set, set->traces, error) : weft_fail_memory(error);
}

enum weft_status weft_open_described(struct weft_traces *set, struct weft_error **error)
{
    TRY(weft_check_some_metadata(set, error));
    TRY(weft_leave_out_duplicates(set, error));
    for (const struct format *const *format = weft_formats; *format; format++) {
        TRY((*format)->join_chunks ? (*format)->join_chunks(set, error) : WEFT_OK);
    }
    for (bool has_left_out = true; has_left_out;) {
        release_traces(set);
        TRY(make_traces(set, error));
        TRY(weft_settle_copies(set, &has_left_out, error));
    }
    TRY(weft_list_losses(set->traces, error));
    return weft_group_hosts(set, error);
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
    TRY(weft_team_copy(&set->team_copy, set->options.team, &set->team, error));
    if (weft_shares_opening(&set->options)) {
        return weft_open_shared(set, error);
    }
    struct schema_cache cache = SCHEMA_CACHE_EMPTY;
    const enum weft_status status = weft_describe_folders(set, set->found, &cache, error);
    weft_schema_cache_release(&cache);
    return status == WEFT_OK ? weft_open_described(set, error) : status;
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
    TRY(weft_options_check_flags(
        known.flags, WEFT_TRACES_SALVAGE | WEFT_TRACES_NO_INDEX | WEFT_TRACES_READ_ONCE, error));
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
    VECTOR_RELEASE(&traces->sought_indexes);
    for (size_t i = 0; i < traces->packet_lists.count; i++) {
        weft_buffer_release(&traces->packet_lists.items[i].bytes);
    }
    VECTOR_RELEASE(&traces->packet_lists);
    weft_sharing_destroy(traces->sharing);
    weft_file_cache_destroy(traces->files);
    pthread_mutex_destroy(&traces->lock);
    weft_arena_release(&traces->arena);
    free(traces);
}
