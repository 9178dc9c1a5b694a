#include "history/key.h"

#include <elf.h>
#include <link.h>
#include <nettle/sha2.h>
#include <sys/stat.h>

#include "kernel/machine.h"

struct digest {
    struct sha256_ctx sum;
    struct sha256_ctx places; /* what differs from node to node */
    bool has_build;
    bool has_unnamed_file;
};

#define ADD_TO(sum, ...)                                                                           \
    sha256_update(sum, sizeof((uint64_t[]){__VA_ARGS__}),                                          \
                  (const uint8_t *)(uint64_t[]){__VA_ARGS__})
#define ADD(digest, ...) ADD_TO(&(digest)->sum, __VA_ARGS__)

static void add_build_id(struct digest *digest, const uint8_t *notes, size_t length, size_t align)
{
    for (ElfW(Nhdr) note; length >= sizeof note;) {
        memcpy(&note, notes, sizeof note);
        const size_t start = (size_t)weft_align_up(sizeof note + note.n_namesz, align);
        if (note.n_type == NT_GNU_BUILD_ID && start + note.n_descsz <= length) {
            sha256_update(&digest->sum, note.n_descsz, notes + start);
            digest->has_build = true;
        }
        const size_t size = MINIMUM((size_t)weft_align_up(start + note.n_descsz, align), length);
        notes += size;
        length -= size;
    }
}

/* Of the program or library that holds this code. */
static int add_own_build(struct dl_phdr_info *object, size_t size, void *digest)
{
    (void)size;
    bool is_own = false;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        is_own |= part->p_type == PT_LOAD &&
                  (uintptr_t)add_own_build - object->dlpi_addr - part->p_vaddr < part->p_memsz;
    }
    for (size_t i = 0; is_own && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        if (part->p_type == PT_NOTE) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives a number */
            add_build_id(digest, (const uint8_t *)(object->dlpi_addr + part->p_vaddr),
                         part->p_memsz, MAXIMUM(part->p_align, 4));
        }
    }
    return is_own;
}

static void add_file(struct digest *digest, const char *path)
{
    struct stat file = {0};
    digest->has_unnamed_file |= stat(path, &file) != 0 || !S_ISREG(file.st_mode);
    ADD_TO(&digest->places, file.st_dev, file.st_ino, (uint64_t)file.st_size,
           (uint64_t)file.st_mtim.tv_sec, (uint64_t)file.st_mtim.tv_nsec,
           (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec);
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
    (void)dl_iterate_phdr(add_own_build, &digest);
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
                                digest.has_build && !digest.has_unnamed_file && !state->event_map};
    /* Files without a name are known only by the host that has them. */
    ADD_TO(&digest.places, key.is_lasting ? 0 : (uintptr_t)state->host,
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
