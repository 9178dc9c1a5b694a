#include "format/ctf/format.h"

#include "base/error.h"
#include "base/pool.h"
#include "format/ctf/metadata/metadata.h"
#include "format/ctf/missing.h"
#include "format/ctf/packet_list.h"
#include "format/ctf/repair.h"
#include "format/ctf/streams.h"
#include "trace/group.h"

static enum weft_status describe(const struct weft_traces *set, struct found_trace *found,
                                 struct schema_cache *cache, struct weft_error **error)
{
    const bool salvages = set->options.flags & WEFT_TRACES_SALVAGE;
    const char *path = found->metadata_path ? found->metadata_path : found->path;
    struct buffer *text = &found->metadata;
    if (!text->bytes) {
        TRY(found->metadata_member.path
                ? weft_file_read_whole(&found->metadata_member, LIMIT_METADATA_BYTES, text, error)
                : weft_file_load(path, LIMIT_METADATA_BYTES, text, error));
    }
    const struct metadata_input input = {path, text->bytes, text->length,
                                         salvages && !found->damage ? &found->damage : NULL, cache};
    struct weft_error *cause = NULL;
    const enum weft_status status =
        weft_metadata_parse(&input, &found->schema, salvages ? &cause : error);
    weft_buffer_release(text);
    if (status != WEFT_OK) {
        return cause ? weft_repair_metadata(found, cause, error) : status;
    }
    found->format_name = found->schema->ctf_version == 1 ? "CTF 1.8" : "CTF 2";
    found->producer = weft_ctf_producer(found->schema);
    found->stands_alone = weft_same_text(found->schema->uid, RTEMS_TRACE_UUID);
    return WEFT_OK;
}

static bool is_ctf(const struct weft_trace *trace)
{
    return weft_format_of(trace) == &weft_ctf_format;
}

static enum weft_status index_file(void *context, size_t index, uint32_t worker,
                                   struct weft_error **error)
{
    (void)worker;
    struct file_index *file = (struct file_index *)context + index;
    struct packet_list_key key;
    if (weft_packet_list_load(file, &key)) {
        return WEFT_OK;
    }
    TRY(weft_index_file(file, error));
    weft_packet_list_offer(file, &key);
    return WEFT_OK;
}

static size_t file_count_of(const struct weft_trace *trace)
{
    size_t count = 0;
    for (size_t i = 0; is_ctf(trace) && i < trace->folders.count; i++) {
        count += trace->folders.items[i]->files.count;
    }
    return count;
}

static void list_files(struct weft_trace *trace, struct file_index *files)
{
    size_t count = 0;
    for (size_t i = 0; is_ctf(trace) && i < trace->folders.count; i++) {
        struct found_trace *folder = trace->folders.items[i];
        for (size_t k = 0; k < folder->files.count; k++, count++) {
            files[count] = (struct file_index){
                .trace = trace, .file = &folder->files.items[k], .order = count};
        }
    }
}

static enum weft_status make_streams(struct weft_trace *trace, struct file_index *files,
                                     struct weft_error **error)
{
    if (!is_ctf(trace)) {
        return WEFT_OK;
    }
    TRY(weft_join_streams(trace, files, file_count_of(trace), error));
    return weft_note_missing(trace, files, file_count_of(trace), error);
}

static enum weft_status list_streams(struct weft_traces *set, struct weft_error **error)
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

static enum weft_status repair_stream(struct stream *stream, struct weft_error **error)
{
    if (stream->trace->set->options.flags & WEFT_TRACES_SALVAGE) {
        TRY(weft_repair_damage(stream, error));
    }
    TRY(weft_repair_first_begin(stream, error));
    return weft_repair_last_end(stream, error);
}

const struct format weft_ctf_format = {
    .describe = describe,
    .list_streams = list_streams,
    .repair_stream = repair_stream,
    .fill = weft_ctf_fill,
    .release_reader = weft_ctf_release_reader,
};
