#include "history/key.h"

#include "io/identity.h"
#include "kernel/machine.h"

struct digest {
    struct sha256_ctx sum;
    struct sha256_ctx places; /* what differs from node to node */
    bool has_unnamed_file;
};

#define ADD(digest, ...) DIGEST_NUMBERS(&(digest)->sum, __VA_ARGS__)

static void add_file(struct digest *digest, const char *path)
{
    digest->has_unnamed_file |= !weft_digest_file(&digest->places, path, NULL);
}

static void add_stream(struct digest *digest, const struct stream *stream)
{
    ADD(digest, stream->packets.count, stream->losses.count, (uint64_t)stream->cpu);
    uint64_t packets = 0; /* every window pays for this, so it is a quick hash */
    for (size_t i = 0; i < stream->packets.count; i++) {
        const struct packet *packet = &stream->packets.items[i];
        if (i == 0 || packet->file != packet[-1].file) {
            add_file(digest, packet->file->path);
        }
        const uint64_t words[] = {packets, packet->offset_bytes, packet->content_bits,
                                  (uint64_t)weft_stream_local_ns(stream, packet->begin_cycles)};
        packets = weft_hash_bytes(words, sizeof words);
    }
    ADD(digest, packets);
    for (size_t i = 0; i < stream->losses.count; i++) {
        const struct weft_loss loss = weft_stream_loss(stream, i);
        ADD(digest, loss.kind, (uint64_t)loss.begin_ns, (uint64_t)loss.end_ns);
    }
}

static void add_trace(struct digest *digest, const struct weft_trace *trace)
{
    ADD(digest, trace->streams.count, (uint64_t)trace->kept.begin_ns, (uint64_t)trace->kept.end_ns);
    for (size_t i = 0; i < trace->folders.count; i++) {
        const char *metadata = trace->folders.items[i]->metadata_path;
        if (metadata) {
            add_file(digest, metadata);
        }
    }
    for (size_t i = 0; i < trace->streams.count; i++) {
        add_stream(digest, &trace->streams.items[i]);
    }
}

static struct index_name agree_on_name(const struct weft_state *state, struct index_name name)
{
    struct index_name *known = &state->traces->hosts.items[state->host->index]->index_name;
    pthread_mutex_lock(weft_traces_lock(state->traces));
    if (!known->is_borrowed || memcmp(known->content, name.content, sizeof name.content) != 0) {
        *known = name;
    }
    name = *known;
    pthread_mutex_unlock(weft_traces_lock(state->traces));
    return name;
}

struct index_key weft_index_key(const struct weft_state *state, uint64_t slice_bytes)
{
    struct digest digest = {0};
    sha256_init(&digest.sum);
    sha256_init(&digest.places);
    const bool has_build = weft_digest_build(&digest.sum);
    const struct clock_map map = state->host->map;
    ADD(&digest, slice_bytes, state->topics & TOPIC_CONTEXTS, state->event_map != NULL, map.count);
    for (size_t i = 0; i < map.count; i++) {
        ADD(&digest, (uint64_t)map.points[i].local_ns, (uint64_t)map.points[i].synced_ns);
    }
    for (size_t i = 0; i < state->traces->traces.count; i++) {
        if (state->traces->traces.items[i]->host == state->host) {
            add_trace(&digest, state->traces->traces.items[i]);
        }
    }
    struct index_key key = {.is_lasting =
                                has_build && !digest.has_unnamed_file && !state->event_map};
    /* Files without a name are known only by the host that has them. */
    DIGEST_NUMBERS(&digest.places, key.is_lasting ? 0 : (uintptr_t)state->host,
                   (uintptr_t)state->event_map);
    struct index_name name = {.is_lasting = key.is_lasting};
    sha256_digest(&digest.sum, sizeof name.content, name.content);
    sha256_update(&digest.places, sizeof name.content, name.content);
    sha256_digest(&digest.places, sizeof name.key, name.key);
    name = state->traces->team ? agree_on_name(state, name) : name;
    memcpy(key.digest, name.key, sizeof key.digest);
    key.is_lasting = name.is_lasting;
    return key;
}
