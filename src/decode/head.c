#include "decode/head.h"

#include "decode/field.h"

static int32_t read_cpu(const struct packet_head *head, struct walk *walk)
{
    const struct weft_field *field = head->stream_class->packet_cpu;
    const struct role_values roles = walk->roles;
    uint64_t cpu = UINT64_MAX;
    walk->position_bits = head->context_bits;
    const bool found =
        field && weft_walk_run(walk, field->approach) && weft_walk_number(walk, field->type, &cpu);
    walk->roles = roles;
    return found && cpu < LIMIT_CPUS ? (int32_t)cpu : -1;
}

enum head_outcome weft_head_read(const struct decoder *decoder, const uint8_t *bytes, size_t length,
                                 struct walk *walk, struct packet_head *head)
{
    walk->bytes = bytes;
    walk->position_bits = 0;
    walk->limit_bits = (uint64_t)length * 8;
    weft_walk_renew_limits(walk);
    walk->roles = (struct role_values){0};
    memset(walk->slots, 0, (decoder->schema->packet_slots + 1U) * sizeof *walk->slots);

    const bool has_header = weft_walk_run(walk, decoder->packet_header);
    const bool is_swapped = walk->roles.magic == __builtin_bswap32(PACKET_MAGIC);
    if ((walk->roles.seen & ROLE_MAGIC) && walk->roles.magic != PACKET_MAGIC && !is_swapped) {
        return HEAD_WRONG_MAGIC;
    }
    if (!has_header) {
        return HEAD_FAULT;
    }
    const bool is_implied =
        !(walk->roles.seen & ROLE_STREAM_CLASS_ID) && decoder->stream_class_count == 1;
    head->stream_class = is_implied
                             ? decoder->stream_classes
                             : weft_decoder_stream_class(decoder, walk->roles.stream_class_id);
    if (!head->stream_class) {
        return HEAD_UNDECLARED_CLASS;
    }
    head->context_bits = (uint32_t)walk->position_bits;
    if (!weft_walk_run(walk, head->stream_class->packet_context)) {
        return HEAD_FAULT;
    }
    /* Other readers take a swapped magic number. Sizes read in the wrong order would be absurd. */
    if (is_swapped && (walk->roles.seen & (ROLE_PACKET_SIZE | ROLE_CONTENT_SIZE))) {
        return HEAD_WRONG_MAGIC;
    }
    head->size_bits = (uint32_t)walk->position_bits;
    head->cpu = read_cpu(head, walk);
    return HEAD_READ;
}
