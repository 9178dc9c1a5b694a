#include "format/ctf/resume.h"

#include <string.h>

#include "base/error.h"

enum {
    SEARCH_BYTES = 64 << 10,
    MAGIC_BYTES = 4,
};

const struct weft_type *weft_magic_type(const struct schema *schema)
{
    const struct weft_type *header = schema->packet_header;
    const struct weft_type *first = header ? weft_type_child(header, 0) : NULL;
    return first && (first->roles & ROLE_MAGIC) ? first : NULL;
}

bool weft_index_admits(const struct file_index *index, const struct probed_packet *probed)
{
    return !index->stream_class ||
           (probed->stream_class == index->stream_class && probed->stream_id == index->stream_id);
}

static enum weft_status seek_magic(struct prober *prober, bool big_endian, uint64_t *offset_bytes,
                                   uint64_t end_bytes, struct weft_error **error)
{
    const char *magic = big_endian ? "\xc1\xfc\x1f\xc1" : "\xc1\x1f\xfc\xc1";
    const uint64_t limit_bytes = end_bytes + MAGIC_BYTES - 1;
    for (size_t wanted = MAGIC_BYTES; *offset_bytes < end_bytes;
         wanted = (size_t)MINIMUM(SEARCH_BYTES, limit_bytes - *offset_bytes)) {
        const uint8_t *bytes = NULL;
        size_t length = 0;
        TRY(weft_probe_bytes(prober, *offset_bytes, wanted, &bytes, &length, error));
        length = (size_t)MINIMUM(length, limit_bytes - *offset_bytes);
        if (length < MAGIC_BYTES) {
            break;
        }
        const uint8_t *match = memmem(bytes, length, magic, MAGIC_BYTES);
        if (match) {
            *offset_bytes += (uint64_t)(match - bytes);
            return WEFT_OK;
        }
        *offset_bytes += length - (MAGIC_BYTES - 1);
    }
    *offset_bytes = end_bytes;
    return WEFT_OK;
}

/* Without a magic number nothing marks a packet, but most such tracers give them all one size.
 * Returns that, or 0. */
static uint64_t usual_size_bytes(const struct file_index *index)
{
    const struct packet *packets = index->packets.items;
    const bool states_size = index->packets.count > 0 && (packets[0].roles & ROLE_PACKET_SIZE);
    return states_size ? index->first_size_bytes : 0;
}

static bool is_believable(const struct file_index *index, const struct probed_packet *probed)
{
    const bool is_foreign =
        probed->has_foreign_uuid && index->packets.count > 0 && !index->has_foreign_uuid;
    return weft_index_admits(index, probed) && !is_foreign &&
           (weft_magic_type(index->trace->schema) || probed->size_bytes == usual_size_bytes(index));
}

enum weft_status weft_find_packet(const struct file_index *index, struct prober *prober,
                                  uint64_t *offset_bytes, uint64_t end_bytes,
                                  struct probed_packet *probed, struct weft_error **error)
{
    const struct weft_type *magic = weft_magic_type(index->trace->schema);
    const uint64_t step_bytes = usual_size_bytes(index);
    for (; magic || step_bytes > 0; ++*offset_bytes) {
        if (magic) {
            TRY(seek_magic(prober, magic->big_endian, offset_bytes, end_bytes, error));
        } else {
            *offset_bytes += (step_bytes - *offset_bytes % step_bytes) % step_bytes;
        }
        if (*offset_bytes >= end_bytes) {
            break;
        }
        const enum weft_status status = weft_probe_packet(prober, *offset_bytes, probed, NULL);
        if ((status == WEFT_OK || probed->is_cut) && is_believable(index, probed)) {
            return WEFT_OK;
        }
        if (status != WEFT_OK && !weft_is_damage(status)) {
            return weft_probe_packet(prober, *offset_bytes, probed, error);
        }
    }
    *offset_bytes = end_bytes;
    return WEFT_OK;
}
