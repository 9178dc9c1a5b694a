#include "format/ctf/missing.h"

#include <endian.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/bisect.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/text.h"

#define INDEX_MAGIC UINT32_C(0xC1F1DCC1)

/* LTTng's index: a header of 32-bit words, then an entry of 64-bit words for each packet. */
enum {
    HEADER_BYTES = 16,
    AT_ENTRY_BYTES = 12,
    LARGEST_INDEX_BYTES = 256 << 20,
};

enum entry_word {
    ENTRY_OFFSET,
    ENTRY_PACKET_BITS,
    ENTRY_BEGIN = 3,
    ENTRY_END,
    ENTRY_CLASS = 6,
    ENTRY_STREAM, /* from version 1.1 */
    ENTRY_WORDS = 9,
    OLD_ENTRY_WORDS = ENTRY_STREAM,
};

struct listing {
    const char *entries;
    size_t entry_bytes;
    size_t count;
};

static uint64_t word_of(const struct listing *listing, size_t entry, enum entry_word word)
{
    uint64_t value = 0;
    memcpy(&value, listing->entries + entry * listing->entry_bytes + word * sizeof value,
           sizeof value);
    return be64toh(value);
}

/* Takes entries while they are of one stream, and follow each other from byte 0. */
static struct listing parse_listing(const struct buffer *bytes)
{
    uint32_t header[HEADER_BYTES / sizeof(uint32_t)] = {0};
    memcpy(header, bytes->bytes, MINIMUM(bytes->length, sizeof header));
    const size_t entry_bytes = be32toh(header[AT_ENTRY_BYTES / sizeof(uint32_t)]);
    if (bytes->length < HEADER_BYTES || be32toh(header[0]) != INDEX_MAGIC ||
        entry_bytes < OLD_ENTRY_WORDS * sizeof(uint64_t)) {
        return (struct listing){0};
    }
    const struct listing listing = {bytes->bytes + HEADER_BYTES, entry_bytes,
                                    (bytes->length - HEADER_BYTES) / entry_bytes};
    uint64_t offset_bytes = 0;
    size_t sound = 0;
    for (; sound < listing.count && word_of(&listing, sound, ENTRY_OFFSET) == offset_bytes &&
           word_of(&listing, sound, ENTRY_PACKET_BITS) >= 8 &&
           word_of(&listing, sound, ENTRY_CLASS) == word_of(&listing, 0, ENTRY_CLASS);
         sound++) {
        offset_bytes += word_of(&listing, sound, ENTRY_PACKET_BITS) / 8;
    }
    return (struct listing){listing.entries, entry_bytes, sound};
}

/* Sets `*found` to NULL if the class is not declared. */
static enum weft_status find_stream(struct weft_trace *trace, uint64_t class_id, uint64_t id,
                                    uint64_t cpu, struct stream **found, struct weft_error **error)
{
    const struct stream_class *stream_class = weft_decoder_stream_class(&trace->decoder, class_id);
    *found = NULL;
    if (!stream_class) {
        return WEFT_OK;
    }
    const struct stream wanted = {.id = id,
                                  .cpu = stream_class->packet_cpu && cpu < LIMIT_CPUS ? (int32_t)cpu
                                                                                      : -1,
                                  .trace = trace,
                                  .stream_class = stream_class};
    for (size_t i = 0; i < trace->streams.count && !*found; i++) {
        struct stream *stream = &trace->streams.items[i];
        if (stream->stream_class == stream_class &&
            (wanted.cpu >= 0 ? stream->cpu == wanted.cpu : stream->id == id)) {
            *found = stream;
        }
    }
    if (!*found) {
        TRY(VECTOR_PUSH(&trace->streams, wanted) ? WEFT_OK : weft_fail_memory(error));
        *found = &trace->streams.items[trace->streams.count - 1];
    }
    return WEFT_OK;
}

static size_t count_begun_before(const struct stream *stream, uint64_t cycles)
{
    return BISECT(i, stream->packets.count, stream->packets.items[i].begin_cycles < cycles);
}

static bool has_packet(const struct stream *stream, uint64_t begin_cycles)
{
    const size_t index = count_begun_before(stream, begin_cycles);
    return index < stream->packets.count &&
           stream->packets.items[index].begin_cycles == begin_cycles;
}

/* Between two numbered packets, the numbers tell of it. */
static bool is_news(const struct stream *stream, uint64_t begin_cycles)
{
    const size_t index = count_begun_before(stream, begin_cycles);
    return !has_packet(stream, begin_cycles) &&
           (index == 0 || index == stream->packets.count ||
            !(stream->packets.items[index].roles & ROLE_PACKET_NUMBER));
}

/* `file` is NULL if nothing is left of the stream file at `path`. */
static enum weft_status compare_listing(struct weft_trace *trace, const struct listing *listing,
                                        const char *path, const struct file_index *file,
                                        struct weft_error **error)
{
    size_t first = 0;
    while (file && first < listing->count &&
           word_of(listing, first, ENTRY_OFFSET) < file->file->size_bytes) {
        first++;
    }
    if (first == listing->count) {
        return WEFT_OK;
    }
    /* LTTng numbers a stream as its CPU, and ends the file's name with that. */
    const char *digits = strrchr(weft_file_name(path), '_');
    uint64_t id = digits ? strtoull(digits + 1, NULL, 10) : 0;
    if (listing->entry_bytes >= ENTRY_WORDS * sizeof id) {
        id = word_of(listing, 0, ENTRY_STREAM);
    }
    struct stream *stream = NULL;
    TRY(find_stream(trace, word_of(listing, 0, ENTRY_CLASS), id,
                    file && file->cpu >= 0 ? (uint64_t)file->cpu : id, &stream, error));
    const bool is_stale = stream && file && file->packets.count > 0 &&
                          !has_packet(stream, word_of(listing, 0, ENTRY_BEGIN)) &&
                          !file->skipped_at_start;
    struct stream_loss loss = {.kind = WEFT_LOSS_PACKETS,
                               .has_begin = true,
                               .has_end = true,
                               .path = path,
                               .cause = file ? "the file ends before its index does"
                                             : "the file is empty or gone, but its index is not"};
    for (size_t i = first; stream && !is_stale && i < listing->count; i++) {
        const uint64_t begin_cycles = word_of(listing, i, ENTRY_BEGIN);
        if (is_news(stream, begin_cycles)) {
            loss.begin_cycles = loss.count++ == 0 ? begin_cycles : loss.begin_cycles;
            loss.end_cycles = MAXIMUM(begin_cycles, word_of(listing, i, ENTRY_END));
        }
    }
    return loss.count == 0 || VECTOR_PUSH(&stream->losses, loss) ? WEFT_OK
                                                                 : weft_fail_memory(error);
}

/* Most indexes need not be read: their size shows that they list what was found. */
static bool lists_only(const struct input_file *index, uint64_t packet_count)
{
    const uint64_t words = (index->size_bytes - HEADER_BYTES) / sizeof(uint64_t);
    return index->size_bytes <= HEADER_BYTES || words == packet_count * ENTRY_WORDS ||
           words <= packet_count * OLD_ENTRY_WORDS;
}

static enum weft_status check_index(struct weft_trace *trace, struct input_file *index,
                                    const struct intern_set *files, struct weft_error **error)
{
    const char *name = weft_file_name(index->path);
    const char *ending = strrchr(name, '.');
    if (!ending || strcmp(ending, ".idx") != 0) {
        return WEFT_OK;
    }
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s%.*s", (int)(name - strlen("index/") - index->path),
                   index->path, (int)(ending - name), name);
    const struct interned *entry = weft_intern_find(files, path, strlen(path));
    const struct file_index *file = entry ? entry->value : NULL;
    if (lists_only(index, file ? file->packets.count : 0)) {
        return WEFT_OK;
    }
    const char *kept_path = weft_arena_text(&trace->arena, path);
    struct buffer bytes = {0};
    enum weft_status status = kept_path
                                  ? weft_file_read_whole(index, LARGEST_INDEX_BYTES, &bytes, NULL)
                                  : WEFT_ERROR_MEMORY;
    if (status == WEFT_OK) {
        const struct listing listing = parse_listing(&bytes);
        status = compare_listing(trace, &listing, kept_path, file, NULL);
    }
    weft_buffer_release(&bytes);
    /* An index that cannot be read is no evidence. */
    return status == WEFT_ERROR_MEMORY ? weft_fail_memory(error) : WEFT_OK;
}

static enum weft_status check_indexes(struct weft_trace *trace, const struct file_index *files,
                                      size_t count, struct intern_set *by_path,
                                      struct weft_error **error)
{
    for (size_t i = 0; i < count; i++) {
        struct interned *entry =
            weft_intern(by_path, files[i].file->path, strlen(files[i].file->path));
        if (!entry) {
            return weft_fail_memory(error);
        }
        entry->value = (void *)&files[i];
    }
    for (size_t i = 0; i < trace->folders.count; i++) {
        const struct found_trace *folder = trace->folders.items[i];
        for (size_t k = 0; k < folder->indexes.count; k++) {
            TRY(check_index(trace, &folder->indexes.items[k], by_path, error));
        }
    }
    return WEFT_OK;
}

/* False for `-`. */
static bool take_number(const char **text, uint64_t *number)
{
    const char *word = *text + strspn(*text, " ");
    *text = word + strcspn(word, " ");
    *number = *word == '-' ? UINT64_MAX : strtoull(word, NULL, 10);
    return *word && *word != '-';
}

static enum weft_status take_stated_gap(struct weft_trace *trace, const char *text,
                                        struct weft_error **error)
{
    uint64_t class_id = 0;
    uint64_t id = 0;
    uint64_t cpu = 0;
    struct stream_loss loss = {.kind = WEFT_LOSS_PACKETS,
                               .path = trace->path,
                               .cause = "missing from the original of this copy"};
    (void)take_number(&text, &class_id);
    (void)take_number(&text, &id);
    (void)take_number(&text, &cpu);
    if (!take_number(&text, &loss.count)) {
        return WEFT_OK;
    }
    loss.has_begin = take_number(&text, &loss.begin_cycles);
    loss.has_end = take_number(&text, &loss.end_cycles);
    struct stream *stream = NULL;
    TRY(find_stream(trace, class_id, id, cpu, &stream, error));
    return !stream || VECTOR_PUSH(&stream->losses, loss) ? WEFT_OK : weft_fail_memory(error);
}

/* The kernel tracer writes a stream for each CPU that is online. Which were cannot be known, so
 * only a number between two others is a sign, and it is no more than that. */
static enum weft_status check_cpus(struct weft_trace *trace, struct weft_error **error)
{
    const struct stream *streams = trace->streams.items;
    bool has_whole_losses = false;
    for (size_t i = 0; i < trace->streams.count; i++) {
        has_whole_losses |= streams[i].packets.count == 0;
    }
    for (size_t i = 1; !has_whole_losses && i < trace->streams.count; i++) {
        if (streams[i].stream_class == streams[i - 1].stream_class && streams[i - 1].cpu >= 0 &&
            streams[i].id == (uint64_t)streams[i].cpu &&
            streams[i - 1].id == (uint64_t)streams[i - 1].cpu &&
            streams[i].cpu > streams[i - 1].cpu + 1) {
            const char *warning = weft_arena_printf(&trace->arena,
                                                    "%s: there is no stream for CPU %" PRId32
                                                    ": it was offline, or its file is missing",
                                                    trace->path, streams[i - 1].cpu + 1);
            return warning && VECTOR_PUSH(&trace->warnings, warning) ? WEFT_OK
                                                                     : weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_note_missing(struct weft_trace *trace, const struct file_index *files,
                                   size_t count, struct weft_error **error)
{
    struct intern_set by_path = {0};
    const enum weft_status status = check_indexes(trace, files, count, &by_path, error);
    weft_intern_release(&by_path);
    TRY(status);
    for (size_t i = 0; i < trace->schema->env.count; i++) {
        const struct env_entry *entry = &trace->schema->env.items[i];
        if (entry->text && weft_starts_with(entry->name, GAP_ENV_PREFIX)) {
            TRY(take_stated_gap(trace, entry->text, error));
        }
    }
    return trace->schema->uid && trace->producer->dialect == DIALECT_LTTNG &&
                   trace->producer->domain == DOMAIN_KERNEL
               ? check_cpus(trace, error)
               : WEFT_OK;
}
