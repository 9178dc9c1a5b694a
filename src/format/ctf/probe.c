#include "format/ctf/probe.h"

#include <inttypes.h>

#include "base/error.h"
#include "decode/bits.h"

enum {
    USUAL_HEAD_BYTES = 256,
    SMALL_PACKET_BYTES = 2048, /* below this, one read of many packets beats a read for each */
    BLOCK_BYTES = 64 << 10,
};

enum weft_status weft_probe_bytes(struct prober *prober, uint64_t offset_bytes, size_t wanted,
                                  const uint8_t **bytes, size_t *length, struct weft_error **error)
{
    struct buffer *block = &prober->block;
    const uint64_t remaining_bytes = prober->file->size_bytes - offset_bytes;
    if (offset_bytes < prober->block_offset_bytes ||
        offset_bytes + MINIMUM(wanted, remaining_bytes) >
            prober->block_offset_bytes + block->length) {
        const bool is_dense =
            prober->last_size_bytes > 0 && prober->last_size_bytes < SMALL_PACKET_BYTES;
        size_t size = (size_t)MINIMUM(MAXIMUM(wanted, is_dense ? BLOCK_BYTES : 0), remaining_bytes);
        block->length = 0;
        if (!weft_buffer_reserve(block, size + READ_SLACK_BYTES)) {
            return weft_fail_memory(error);
        }
        TRY(weft_file_read(prober->trace->set->files, prober->file, offset_bytes, block->bytes,
                           &size, error));
        memset(block->bytes + size, 0, READ_SLACK_BYTES);
        block->length = size;
        prober->block_offset_bytes = offset_bytes;
    }
    const size_t start = (size_t)(offset_bytes - prober->block_offset_bytes);
    *bytes = (const uint8_t *)block->bytes + start;
    *length = block->length - start;
    return WEFT_OK;
}

static bool starts_with_zeros(const struct walk *walk)
{
    const size_t length = (size_t)MINIMUM(walk->limit_bits / 8, USUAL_HEAD_BYTES);
    return length > 0 && walk->bytes[0] == 0 &&
           memcmp(walk->bytes, walk->bytes + 1, length - 1) == 0;
}

static enum weft_status explain_head(const struct prober *prober, enum head_outcome outcome,
                                     uint64_t offset_bytes, struct weft_error **error)
{
    const struct walk *walk = &prober->walk;
    const char *path = prober->file->path;
    if (outcome == HEAD_WRONG_MAGIC) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, path, offset_bytes,
                            "no packet starts here: the magic number is 0x%08" PRIX64
                            ", not 0xC1FC1FC1",
                            walk->roles.magic);
    }
    if (outcome == HEAD_UNDECLARED_CLASS) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, path, offset_bytes,
                            "the packet's stream class id, %" PRIu64 ", is not declared",
                            walk->roles.stream_class_id);
    }
    if (walk->fault == FAULT_CUT) {
        return weft_fail_at(error, WEFT_ERROR_TRUNCATED, path, offset_bytes,
                            "the file ends inside a packet's header or context");
    }
    return weft_walk_explain(walk, "the packet's header or context", "the file", path, offset_bytes,
                             error);
}

static enum weft_status read_head(struct prober *prober, uint64_t offset_bytes,
                                  struct packet_head *head, struct weft_error **error)
{
    struct walk *walk = &prober->walk;
    const uint64_t remaining_bytes = prober->file->size_bytes - offset_bytes;
    for (size_t wanted = USUAL_HEAD_BYTES; wanted <= LIMIT_EVENT_BYTES; wanted *= 2) {
        const uint8_t *bytes = NULL;
        size_t length = 0;
        TRY(weft_probe_bytes(prober, offset_bytes, wanted, &bytes, &length, error));
        const enum head_outcome outcome =
            weft_head_read(&prober->trace->decoder, bytes, length, walk, head);
        if (outcome == HEAD_READ) {
            return WEFT_OK;
        }
        if (outcome != HEAD_FAULT || walk->fault != FAULT_CUT || length < wanted ||
            walk->fault_value / 8 > remaining_bytes) {
            return explain_head(prober, outcome, offset_bytes, error);
        }
    }
    return weft_fail_at(error, WEFT_ERROR_LIMIT, prober->file->path, offset_bytes,
                        "the packet's header and context pass the limit of %d MiB",
                        LIMIT_EVENT_BYTES >> 20);
}

/* One size stands for both, and with neither the rest of the file is the packet. */
static enum weft_status settle_sizes(const struct role_values *roles, struct probed_packet *probed,
                                     struct weft_error **error)
{
    struct packet *packet = &probed->packet;
    const char *path = packet->file->path;
    const uint64_t remaining_bytes = packet->file->size_bytes - packet->offset_bytes;
    const bool has_content = roles->seen & ROLE_CONTENT_SIZE;
    uint64_t size_bits = has_content ? weft_align_up(roles->content_bits, 8) : remaining_bytes * 8;
    size_bits = roles->seen & ROLE_PACKET_SIZE ? roles->packet_bits : size_bits;
    packet->content_bits = has_content ? roles->content_bits : size_bits;
    probed->size_bytes = size_bits / 8;

    if (size_bits % 8 != 0) {
        return weft_fail_at(
            error, WEFT_ERROR_DAMAGED, path, packet->offset_bytes,
            "packet declares %" PRIu64 " bits, which is not a whole number of bytes", size_bits);
    }
    if (packet->content_bits > size_bits) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, path, packet->offset_bytes,
                            "packet declares %" PRIu64 " bits of content but a size of %" PRIu64,
                            packet->content_bits, size_bits);
    }
    if (packet->content_bits < packet->head_bits || size_bits == 0) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, path, packet->offset_bytes,
                            "packet declares %" PRIu64
                            " bits, but its header and context alone take "
                            "%" PRIu32,
                            packet->content_bits, packet->head_bits);
    }
    if (probed->size_bytes > remaining_bytes) {
        probed->is_cut = true;
        return weft_fail_at(error, WEFT_ERROR_TRUNCATED, path, packet->offset_bytes,
                            "packet declares %" PRIu64 " bytes but only %" PRIu64 " remain",
                            probed->size_bytes, remaining_bytes);
    }
    return WEFT_OK;
}

static bool is_foreign(const struct walk *walk, const struct schema *schema)
{
    const struct role_values *roles = &walk->roles;
    return ((roles->seen & ROLE_MAGIC) && roles->magic != PACKET_MAGIC) ||
           ((roles->seen & ROLE_METADATA_UUID) && schema->has_uuid &&
            memcmp(walk->bytes + roles->uuid_position_bits / 8, schema->uuid,
                   sizeof schema->uuid) != 0);
}

static enum weft_status probe(struct prober *prober, uint64_t offset_bytes,
                              struct probed_packet *probed, struct weft_error **error)
{
    struct packet_head head = {0};
    TRY(read_head(prober, offset_bytes, &head, error));

    const struct role_values *roles = &prober->walk.roles;
    *probed = (struct probed_packet){
        .packet = {.file = prober->file,
                   .offset_bytes = offset_bytes,
                   .begin_cycles = roles->cycles,
                   .end_cycles = roles->end_cycles,
                   .discarded_events = roles->discarded_events,
                   .number = roles->packet_number,
                   .head_bits = head.size_bits,
                   .roles = roles->seen,
                   .discarded_size_bits = roles->discarded_size_bits},
        .has_foreign_uuid = is_foreign(&prober->walk, prober->trace->schema),
        .stream_id = roles->stream_id,
        .stream_class = head.stream_class,
        .cpu = head.cpu,
    };
    if (roles->end_cycles < roles->cycles) {
        /* The tracer never closed the packet. */
        probed->packet.roles &= (uint16_t)~ROLE_PACKET_END;
    }
    return settle_sizes(roles, probed, error);
}

enum weft_status weft_probe_packet(struct prober *prober, uint64_t offset_bytes,
                                   struct probed_packet *probed, struct weft_error **error)
{
    struct weft_error *failure = NULL;
    probed->is_cut = false;
    enum weft_status status = probe(prober, offset_bytes, probed, &failure);
    if (status == WEFT_OK) {
        prober->last_size_bytes = probed->size_bytes;
    } else if (weft_is_damage(status) && starts_with_zeros(&prober->walk)) {
        status = weft_fail_at(error, WEFT_ERROR_DAMAGED, prober->file->path, offset_bytes,
                              "zeros stand where a packet should start, as in a file that was "
                              "reserved in advance and never filled");
    } else {
        (void)weft_fail_like(error, failure);
    }
    weft_error_destroy(failure);
    return status;
}
