#include "format/origin.h"

#include <endian.h>
#include <inttypes.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "format/ctf/file_kind.h"
#include "trace/format.h"
#include "trace/group.h"

enum {
    BLOCK_BYTES = 32 << 10,
    DIGEST_BYTES = sizeof(struct digest) / 2,
};

static void add_text(struct sha256_ctx *hash, const char *text)
{
    sha256_update(hash, text ? strlen(text) + 1 : 1, (const uint8_t *)(text ? text : "\xff"));
}

static void add_number(struct sha256_ctx *hash, uint64_t number)
{
    number = htole64(number);
    sha256_update(hash, sizeof number, (const uint8_t *)&number);
}

static void add_environment(struct sha256_ctx *hash, const struct schema *schema, bool with_own)
{
    for (size_t i = 0; i < schema->env.count; i++) {
        const struct env_entry *entry = &schema->env.items[i];
        if (with_own || !weft_starts_with(entry->name, OWN_ENV_PREFIX)) {
            add_text(hash, entry->name);
            add_text(hash, entry->text);
            add_number(hash, (uint64_t)entry->integer);
        }
    }
}

static void add_identities(struct sha256_ctx *hash, const struct schema *schema)
{
    const struct clock_schema *clock = weft_schema_clock(schema);
    add_text(hash, schema->name_space);
    add_text(hash, schema->name);
    add_text(hash, schema->uid);
    add_text(hash, weft_schema_env_text(schema, "hostname"));
    add_text(hash, clock ? clock->uid : NULL);
}

static struct digest finish(struct sha256_ctx *hash)
{
    uint8_t bytes[DIGEST_BYTES];
    struct digest digest = {{0}};
    sha256_digest(hash, sizeof bytes, bytes);
    base16_encode_update(digest.text, sizeof bytes, bytes);
    return digest;
}

struct digest weft_digest_environment(const struct schema *schema)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    add_environment(&hash, schema, false);
    return finish(&hash);
}

static void add_bytes(void *hash, const void *bytes, size_t length)
{
    sha256_update(hash, length, bytes);
}

static enum weft_status add_from_disk(struct input_file *file, uint64_t limit_bytes,
                                      struct sha256_ctx *hash, struct weft_error **error)
{
    uint8_t block[BLOCK_BYTES];
    for (uint64_t offset_bytes = 0; offset_bytes < limit_bytes; offset_bytes += sizeof block) {
        size_t length = (size_t)MINIMUM(sizeof block, limit_bytes - offset_bytes);
        TRY(weft_file_read(NULL, file, offset_bytes, block, &length, error));
        add_bytes(hash, block, length);
    }
    return WEFT_OK;
}

static enum weft_status add_file(const struct found_trace *found, size_t index,
                                 uint64_t limit_bytes, uint64_t *sum, struct weft_error **error)
{
    struct input_file *file = &found->files.items[index];
    struct sha256_ctx hash;
    sha256_init(&hash);
    add_number(&hash, file->size_bytes);
    limit_bytes = MINIMUM(limit_bytes, file->size_bytes);
    TRY(found->format->read_file
            ? found->format->read_file(found, index, limit_bytes, add_bytes, &hash, error)
            : add_from_disk(file, limit_bytes, &hash, error));
    uint64_t words[2];
    sha256_digest(&hash, sizeof words, (uint8_t *)words);
    sum[0] += le64toh(words[0]);
    sum[1] += le64toh(words[1]);
    return WEFT_OK;
}

enum weft_status weft_digest_files(const struct found_trace *found, uint64_t limit_bytes,
                                   struct digest *digest, struct weft_error **error)
{
    uint64_t sum[2] = {0};
    for (size_t i = 0; i < found->files.count; i++) {
        struct input_file *file = &found->files.items[i];
        const bool is_unrelated = found->metadata_path && weft_has_unrelated_name(file->path);
        TRY(is_unrelated ? WEFT_OK : add_file(found, i, limit_bytes, sum, error));
    }
    const struct clock_schema *clock = weft_schema_clock(found->schema);
    struct sha256_ctx hash;
    sha256_init(&hash);
    add_environment(&hash, found->schema, true);
    add_identities(&hash, found->schema);
    add_number(&hash, clock ? (uint64_t)clock->offset_seconds : 0);
    add_number(&hash, clock ? clock->offset_cycles : 0);
    add_number(&hash, clock ? clock->frequency : 0);
    add_number(&hash, sum[0]);
    add_number(&hash, sum[1]);
    *digest = finish(&hash);
    return WEFT_OK;
}

/* All time, on a side that some stream does not state. */
static struct weft_window extent_of(const struct weft_trace *trace)
{
    struct weft_window extent = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < trace->streams.count; i++) {
        const struct stream *stream = &trace->streams.items[i];
        if (stream->packets.count == 0) {
            continue;
        }
        const struct packet *first = stream->packets.items;
        const struct packet *last = first + stream->packets.count - 1;
        int64_t begin_ns = INT64_MIN;
        int64_t end_ns = INT64_MAX;
        const struct clock_schema *clock = stream->stream_class->schema->clock;
        if (!stream->is_seekable || !(last->roles & ROLE_PACKET_END) ||
            !weft_clock_to_ns(clock, first->begin_cycles, &begin_ns) ||
            !weft_clock_to_ns(clock, last->end_cycles, &end_ns) || end_ns == INT64_MAX) {
            return ALL_TIME;
        }
        extent.begin_ns = MINIMUM(extent.begin_ns, begin_ns);
        extent.end_ns = MAXIMUM(extent.end_ns, end_ns + 1);
    }
    return extent;
}

static bool read_stated(const struct weft_trace *trace, struct origin *origin)
{
    const char *recording = weft_trace_env_text(trace, "weft_origin");
    const char *window = weft_trace_env_text(trace, "weft_origin_window");
    if (!recording || !window) {
        return false;
    }
    (void)snprintf(origin->recording.text, sizeof origin->recording.text, "%s", recording);
    char *rest = NULL;
    origin->window.begin_ns = strtoll(window, &rest, 10);
    origin->window.end_ns = strtoll(rest, NULL, 10);
    origin->is_stated = true;
    origin->is_filtered = weft_schema_env(trace->schema, "weft_filtered");
    origin->is_retimed = weft_schema_env(trace->schema, "weft_retimed");
    return true;
}

enum weft_status weft_origin_of(const struct weft_trace *trace, struct origin *origin,
                                struct weft_error **error)
{
    *origin = (struct origin){.window = ALL_TIME};
    if (read_stated(trace, origin)) {
        return WEFT_OK;
    }
    if (!weft_can_join(trace->folders.items[0])) {
        return weft_digest_files(trace->folders.items[0], DIGEST_HEAD_BYTES, &origin->recording,
                                 error);
    }
    struct sha256_ctx hash;
    sha256_init(&hash);
    add_identities(&hash, trace->schema);
    origin->recording = finish(&hash);
    origin->window = extent_of(trace);
    return WEFT_OK;
}

bool weft_origin_state(const struct origin *origin, struct schema *copy)
{
    const char *recording = weft_arena_text(&copy->arena, origin->recording.text);
    const char *window = weft_arena_printf(&copy->arena, "%" PRId64 " %" PRId64,
                                           origin->window.begin_ns, origin->window.end_ns);
    return recording && window &&
           VECTOR_PUSH(&copy->env, (struct env_entry){"weft_origin", recording, 0}) &&
           VECTOR_PUSH(&copy->env, (struct env_entry){"weft_origin_window", window, 0}) &&
           (!origin->is_filtered ||
            VECTOR_PUSH(&copy->env, (struct env_entry){"weft_filtered", NULL, 1})) &&
           (!origin->is_retimed ||
            VECTOR_PUSH(&copy->env, (struct env_entry){"weft_retimed", NULL, 1}));
}
