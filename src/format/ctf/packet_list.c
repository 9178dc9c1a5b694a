#include "format/ctf/packet_list.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "io/identity.h"

enum {
    LEAST_PACKETS = 256,
    LEAST_FILE_BYTES = 4 << 20,
    /* A change within the same tick of a file system's clock would leave the file's times alone. */
    SETTLED_SECONDS = 2,
};

/* The packets follow it. */
struct packet_list_head {
    uint64_t checksum; /* of all that follows */
    uint8_t key[INDEX_KEY_BYTES];
    uint64_t stream_class_id;
    uint64_t stream_id;
    uint64_t has_stream_id;
    int64_t cpu;
    uint64_t first_size_bytes;
};

static uint64_t checksum_of(const char *bytes, size_t length)
{
    return weft_hash_bytes(bytes + sizeof(uint64_t), length - sizeof(uint64_t));
}

static bool make_key(const struct file_index *index, uint8_t *digest)
{
    const struct weft_trace *trace = index->trace;
    const struct weft_traces_options *options = &trace->set->options;
    if (options->flags & (WEFT_TRACES_NO_INDEX | WEFT_TRACES_SALVAGE) ||
        index->file->descriptor >= 0 ||
        index->file->size_bytes < (options->slice_bytes > 0 ? 0 : LEAST_FILE_BYTES)) {
        return false;
    }
    struct sha256_ctx sum;
    sha256_init(&sum);
    time_t changed = 0;
    bool is_named = weft_digest_build(&sum) && weft_digest_file(&sum, index->file->path, &changed);
    for (size_t i = 0; is_named && i < trace->folders.count; i++) {
        const struct found_trace *folder = trace->folders.items[i];
        is_named = !folder->is_live && folder->metadata_path &&
                   weft_digest_file(&sum, folder->metadata_path, &changed);
    }
    DIGEST_NUMBERS(&sum, index->file->size_bytes);
    sha256_digest(&sum, INDEX_KEY_BYTES, digest);
    return is_named && changed < time(NULL) - SETTLED_SECONDS;
}

static bool take(struct file_index *index, const struct buffer *bytes, const uint8_t *key)
{
    struct packet_list_head head;
    memcpy(&head, bytes->bytes, sizeof head);
    const size_t count = (bytes->length - sizeof head) / sizeof(struct packet);
    const struct stream_class *stream_class =
        weft_decoder_stream_class(&index->trace->decoder, head.stream_class_id);
    if (head.checksum != checksum_of(bytes->bytes, bytes->length) ||
        memcmp(head.key, key, sizeof head.key) != 0 || !stream_class || count == 0 ||
        !VECTOR_RESERVE(&index->packets, count)) {
        return false;
    }
    index->stream_class = stream_class;
    index->stream_id = head.stream_id;
    index->has_stream_id = head.has_stream_id;
    index->cpu = (int32_t)head.cpu;
    index->first_size_bytes = head.first_size_bytes;
    memcpy(index->packets.items, bytes->bytes + sizeof head, count * sizeof(struct packet));
    for (; index->packets.count < count; index->packets.count++) {
        index->packets.items[index->packets.count].file = index->file;
        index->packets.items[index->packets.count].skipped = NULL;
    }
    return true;
}

bool weft_packet_list_load(struct file_index *index, struct packet_list_key *key)
{
    key->is_lasting = make_key(index, key->digest);
    struct input_file file = {"", .descriptor =
                                      key->is_lasting ? weft_cache_folder_open(key->digest) : -1};
    if (file.descriptor < 0) {
        return false;
    }
    struct stat facts;
    struct buffer bytes = {0};
    file.size_bytes = fstat(file.descriptor, &facts) == 0 ? (uint64_t)facts.st_size : 0;
    const bool is_taken = weft_file_read_whole(&file, LIMIT_CACHE_BYTES, &bytes, NULL) == WEFT_OK &&
                          bytes.length > sizeof(struct packet_list_head) &&
                          take(index, &bytes, key->digest);
    weft_buffer_release(&bytes);
    close(file.descriptor);
    return is_taken;
}

void weft_packet_list_offer(const struct file_index *index, const struct packet_list_key *key)
{
    if (!key->is_lasting || index->packets.count < LEAST_PACKETS || index->damage ||
        index->has_foreign_uuid) {
        return;
    }
    struct packet_list list = {0};
    struct packet_list_head head = {.stream_class_id = index->stream_class->schema->id,
                                    index->stream_id,
                                    index->has_stream_id,
                                    index->cpu,
                                    index->first_size_bytes};
    memcpy(head.key, key->digest, sizeof head.key);
    memcpy(list.key, key->digest, sizeof list.key);
    weft_buffer_append(&list.bytes, &head, sizeof head);
    weft_buffer_append(&list.bytes, index->packets.items,
                       index->packets.count * sizeof(struct packet));
    bool is_kept = !list.bytes.failed;
    if (is_kept) {
        head.checksum = checksum_of(list.bytes.bytes, list.bytes.length);
        memcpy(list.bytes.bytes, &head, sizeof head);
        struct weft_traces *set = index->trace->set;
        pthread_mutex_lock(&set->lock);
        is_kept = VECTOR_PUSH(&set->packet_lists, list);
        pthread_mutex_unlock(&set->lock);
    }
    if (!is_kept) {
        weft_buffer_release(&list.bytes);
    }
}
