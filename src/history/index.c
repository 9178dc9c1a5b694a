#include "history/index.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "io/file.h"
#include "io/scratch.h"

struct trailer {
    uint8_t key[INDEX_KEY_BYTES];
    uint64_t topics;
    struct section hindsight;
    struct section borders;
    uint64_t checksum; /* of the members above */
};

static bool read_exactly(const struct index *index, void *bytes, size_t length, uint64_t offset)
{
    return pread(index->descriptor, bytes, length, (off_t)offset) == (ssize_t)length;
}

bool weft_index_read(const struct index *index, struct section section, struct buffer *bytes)
{
    bytes->length = 0;
    char *room = section.length <= MINIMUM(index->size_bytes, SIZE_MAX / 2)
                     ? weft_buffer_reserve(bytes, (size_t)section.length)
                     : NULL;
    if (!room || !read_exactly(index, room, (size_t)section.length, section.offset_bytes)) {
        return false;
    }
    bytes->length = (size_t)section.length;
    return weft_hash_bytes(room, bytes->length) == section.checksum;
}

bool weft_index_open(struct index *index, int descriptor, const struct index_key *key)
{
    *index = (struct index){.descriptor = descriptor};
    struct stat file;
    struct trailer trailer;
    if (descriptor < 0 || fstat(descriptor, &file) != 0 || file.st_size < (off_t)sizeof trailer) {
        return false;
    }
    index->size_bytes = (uint64_t)file.st_size;
    if (!read_exactly(index, &trailer, sizeof trailer, index->size_bytes - sizeof trailer) ||
        trailer.checksum != weft_hash_bytes(&trailer, offsetof(struct trailer, checksum)) ||
        memcmp(trailer.key, key->digest, sizeof trailer.key) != 0) {
        return false;
    }
    struct buffer borders = {0};
    const bool is_read = weft_index_read(index, trailer.borders, &borders);
    index->borders.items = (struct border *)borders.bytes;
    index->borders.count = index->borders.capacity = borders.length / sizeof(struct border);
    index->topics = (unsigned)trailer.topics;
    index->hindsight = trailer.hindsight;
    return is_read;
}

bool weft_index_create(struct index *index, unsigned topics)
{
    *index = (struct index){.descriptor = -1, .topics = topics};
    return weft_scratch_create(&index->descriptor, NULL) == WEFT_OK;
}

static bool append(struct index *index, const void *bytes, size_t length, struct section *section)
{
    *section = (struct section){index->size_bytes, length, weft_hash_bytes(bytes, length)};
    index->size_bytes += length;
    return weft_write_all(index->descriptor, bytes, length) == 0;
}

bool weft_index_append(struct index *index, const struct buffer *bytes, struct section *section)
{
    return !bytes->failed && append(index, bytes->bytes, bytes->length, section);
}

bool weft_index_finish(struct index *index, const struct index_key *key)
{
    struct trailer trailer = {.topics = index->topics, .hindsight = index->hindsight};
    memcpy(trailer.key, key->digest, sizeof trailer.key);
    if (!append(index, index->borders.items, index->borders.count * sizeof(struct border),
                &trailer.borders)) {
        return false;
    }
    trailer.checksum = weft_hash_bytes(&trailer, offsetof(struct trailer, checksum));
    return append(index, &trailer, sizeof trailer, &(struct section){0});
}

void weft_index_close(struct index *index)
{
    if (index->descriptor >= 0) {
        close(index->descriptor);
    }
    VECTOR_RELEASE(&index->borders);
    *index = (struct index){.descriptor = -1};
}
