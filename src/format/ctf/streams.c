#include "format/ctf/streams.h"

#include <string.h>

#include "base/error.h"

/* Only with an id and times can packets of several files be put in one order. */
static bool is_joinable(const struct file_index *file)
{
    return file->has_stream_id && (file->packets.items[0].roles & ROLE_CLOCK);
}

static uint64_t class_rank(const struct file_index *file)
{
    return file->stream_class ? file->stream_class->schema->id : UINT64_MAX;
}

static int compare_files(const void *first, const void *second)
{
    const struct file_index *a = first;
    const struct file_index *b = second;
    if (class_rank(a) != class_rank(b)) {
        return COMPARE(class_rank(a), class_rank(b));
    }
    return a->stream_id != b->stream_id ? COMPARE(a->stream_id, b->stream_id)
                                        : COMPARE(a->order, b->order);
}

static int compare_packets(const void *first, const void *second)
{
    const struct packet *a = first;
    const struct packet *b = second;
    if (a->begin_cycles != b->begin_cycles) {
        return COMPARE(a->begin_cycles, b->begin_cycles);
    }
    if (a->number != b->number) {
        return COMPARE(a->number, b->number);
    }
    return a->file != b->file ? strverscmp(a->file->path, b->file->path)
                              : COMPARE(a->offset_bytes, b->offset_bytes);
}

static bool is_same_packet(const struct packet *a, const struct packet *b)
{
    return a->file != b->file && a->begin_cycles == b->begin_cycles &&
           a->end_cycles == b->end_cycles && a->number == b->number &&
           a->content_bits == b->content_bits;
}

/* Snapshots of one session overlap, and then hold the same packets. */
static void order_packets(struct stream *stream)
{
    VECTOR_SORT(&stream->packets, compare_packets);
    size_t kept = 0;
    for (size_t i = 0; i < stream->packets.count; i++) {
        if (kept == 0 ||
            !is_same_packet(&stream->packets.items[kept - 1], &stream->packets.items[i])) {
            stream->packets.items[kept++] = stream->packets.items[i];
        }
    }
    stream->packets.count = kept;
}

static bool take_packets(struct stream *stream, struct file_index *file)
{
    if (stream->packets.count == 0) {
        stream->packets.items = file->packets.items;
        stream->packets.count = file->packets.count;
        stream->packets.capacity = file->packets.capacity;
        file->packets.items = NULL;
        return true;
    }
    if (!VECTOR_RESERVE(&stream->packets, stream->packets.count + file->packets.count)) {
        return false;
    }
    for (size_t i = 0; i < file->packets.count; i++) {
        stream->packets.items[stream->packets.count++] = file->packets.items[i];
    }
    return true;
}

static bool note_skipped_start(struct stream *stream, const struct file_index *file)
{
    const struct packet *first = file->packets.count > 0 ? file->packets.items : NULL;
    return !file->skipped_at_start ||
           VECTOR_PUSH(&stream->losses,
                       (struct stream_loss){.kind = WEFT_LOSS_DAMAGE,
                                            .count = file->skipped_at_start->bytes,
                                            .has_end = first && (first->roles & ROLE_CLOCK),
                                            .end_cycles = first ? first->begin_cycles : 0,
                                            .path = file->file->path,
                                            .cause = file->skipped_at_start->cause});
}

static enum weft_status fill_stream(struct stream *stream, struct file_index *files, size_t count,
                                    struct weft_error **error)
{
    struct file_index *damaged = NULL;
    struct packet last_good = {0};
    for (struct file_index *file = files; file < files + count; file++) {
        const struct packet *last =
            file->packets.count > 0 ? &file->packets.items[file->packets.count - 1] : &last_good;
        if (file->damage && (!damaged || last->begin_cycles < last_good.begin_cycles)) {
            damaged = file;
            last_good = *last;
        }
        if (!note_skipped_start(stream, file) || !take_packets(stream, file)) {
            return weft_fail_memory(error);
        }
    }
    if (count > 1) {
        order_packets(stream);
    }
    if (damaged) {
        stream->damage = damaged->damage;
        damaged->damage = NULL;
        while (count > 1 && stream->packets.items[stream->packets.count - 1].begin_cycles >
                                last_good.begin_cycles) {
            stream->packets.count--;
        }
    }
    return WEFT_OK;
}

static enum weft_status warn(struct weft_trace *trace, const struct file_index *file,
                             const char *cause, struct weft_error **error)
{
    const char *warning = weft_arena_printf(&trace->arena, "%s: %s", file->file->path, cause);
    return warning && VECTOR_PUSH(&trace->warnings, warning) ? WEFT_OK : weft_fail_memory(error);
}

/* Warns of odd files, and numbers the streams that carry no id. */
static enum weft_status review_files(struct weft_trace *trace, struct file_index *files,
                                     size_t count, struct weft_error **error)
{
    uint64_t next_id = 0;
    for (struct file_index *file = files; file < files + count; file++) {
        if (file->is_unrelated) {
            TRY(warn(trace, file, "ignored, as it is not a stream", error));
        } else if (!file->has_stream_id) {
            file->stream_id = next_id++;
        }
        if (file->has_foreign_uuid) {
            TRY(warn(trace, file,
                     "its packets have another trace UUID or byte order than the metadata, so the "
                     "two may not belong together",
                     error));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_join_streams(struct weft_trace *trace, struct file_index *files, size_t count,
                                   struct weft_error **error)
{
    TRY(review_files(trace, files, count, error));
    if (count > 1) {
        qsort(files, count, sizeof *files, compare_files);
    }
    for (size_t first = 0, end = 1; first < count; first = end++) {
        const struct file_index *file = &files[first];
        if (file->is_unrelated) {
            continue;
        }
        while (end < count && is_joinable(file) && is_joinable(&files[end]) &&
               files[end].stream_class == file->stream_class &&
               files[end].stream_id == file->stream_id) {
            end++;
        }
        const struct stream stream = {.id = file->stream_id,
                                      .cpu = file->cpu,
                                      .trace = trace,
                                      .stream_class = file->stream_class};
        if (!VECTOR_PUSH(&trace->streams, stream)) {
            return weft_fail_memory(error);
        }
        TRY(fill_stream(&trace->streams.items[trace->streams.count - 1], &files[first], end - first,
                        error));
    }
    return WEFT_OK;
}
