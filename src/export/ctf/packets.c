#include "export/ctf/packets.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "decode/head.h"
#include "export/folder.h"

enum {
    DRAIN_BYTES = 128 << 10,
    MOST_CONTEXT_WORDS = 6,
};

static enum weft_status write_at(const struct packet_writer *writer, uint64_t offset_bytes,
                                 const void *bytes, size_t length, struct weft_error **error)
{
    char name[64];
    (void)snprintf(name, sizeof name, STREAM_FILE_PREFIX "%" PRIu64 "_%" PRIu64,
                   writer->stream_class->schema->id, writer->stream_id);
    const struct folder_file file = {writer->copy->folder, name, writer->copy->output_name};
    return weft_folder_write(file, offset_bytes, bytes, length, error);
}

enum weft_status weft_packet_writer_flush(struct packet_writer *writer, struct weft_error **error)
{
    struct buffer *bytes = &writer->encoder.bytes;
    if (bytes->failed) {
        return weft_fail_memory(error);
    }
    if (writer->encoder.has_mixed_byte) {
        return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, writer->copy->trace->path,
                            "cannot be copied, as an event that starts inside a byte changes its "
                            "byte order");
    }
    if (bytes->length > 0) {
        TRY(write_at(writer, writer->written_bytes, bytes->bytes, bytes->length, error));
    }
    writer->written_bytes += bytes->length;
    bytes->length = 0;
    return WEFT_OK;
}

enum weft_status weft_packet_writer_drain(struct packet_writer *writer, struct weft_error **error)
{
    const struct buffer *bytes = &writer->encoder.bytes;
    return bytes->length >= DRAIN_BYTES || bytes->failed ? weft_packet_writer_flush(writer, error)
                                                         : WEFT_OK;
}

static uint64_t position_bytes(const struct packet_writer *writer)
{
    return writer->written_bytes + writer->encoder.bytes.length;
}

/* Returns how many there are. */
static size_t list_context_words(const struct packet_writer *writer, uint64_t end_cycles,
                                 uint64_t words[MOST_CONTEXT_WORDS])
{
    const struct stream_class_copy *stream_class = writer->stream_class;
    const uint64_t size_bits = (position_bytes(writer) - writer->packet_offset_bytes) * 8;
    size_t count = 0;
    if (stream_class->schema->clock) {
        words[count++] = htole64(writer->begin_cycles);
        words[count++] = htole64(end_cycles);
    }
    words[count++] = htole64(size_bits - writer->encoder.spare_bits);
    words[count++] = htole64(size_bits);
    if (stream_class->has_numbers) {
        words[count++] = htole64(writer->number);
    }
    if (stream_class->has_discards) {
        words[count++] = htole64(writer->discarded_events);
    }
    return count;
}

void weft_packet_open(struct packet_writer *writer, const uint64_t *slots, uint64_t begin_cycles)
{
    struct encoder *encoder = &writer->encoder;
    writer->packet_offset_bytes = position_bytes(writer);
    writer->begin_cycles = begin_cycles;
    writer->has_events = false;
    weft_encode_word(encoder, PACKET_MAGIC, 32);
    weft_encode_word(encoder, writer->stream_class->schema->id, 64);
    weft_encode_word(encoder, writer->stream_id, 64);
    weft_encode_carried(encoder, &writer->copy->carried, slots);

    uint64_t words[MOST_CONTEXT_WORDS];
    writer->context_offset_bytes = position_bytes(writer);
    weft_encode_bytes(encoder, words, list_context_words(writer, 0, words) * sizeof *words);
}

enum weft_status weft_packet_close(struct packet_writer *writer, uint64_t end_cycles,
                                   struct weft_error **error)
{
    if (writer->encoder.bytes.failed) {
        return weft_fail_memory(error);
    }
    if (!writer->has_events) {
        writer->begin_cycles =
            writer->begin_cycles == UINT64_MAX ? writer->latest_cycles : writer->begin_cycles;
        writer->latest_cycles = writer->begin_cycles;
    }
    writer->latest_cycles = MAXIMUM(writer->latest_cycles, end_cycles);

    uint64_t words[MOST_CONTEXT_WORDS];
    const size_t length = list_context_words(writer, writer->latest_cycles, words) * sizeof *words;
    if (writer->context_offset_bytes >= writer->written_bytes) {
        memcpy(writer->encoder.bytes.bytes + (writer->context_offset_bytes - writer->written_bytes),
               words, length);
    } else {
        TRY(write_at(writer, writer->context_offset_bytes, words, length, error));
    }
    writer->number++;
    return weft_packet_writer_drain(writer, error);
}

void weft_packet_begin_event(struct packet_writer *writer, uint64_t id, uint64_t cycles)
{
    struct encoder *encoder = &writer->encoder;
    if (!writer->stream_class->schema->clock) {
        weft_encode_word(encoder, id, writer->stream_class->id_bits);
        return;
    }
    if (UNLIKELY(!writer->has_events)) {
        writer->has_events = true;
        writer->begin_cycles = MINIMUM(writer->begin_cycles, cycles);
        writer->cycles = writer->latest_cycles = writer->begin_cycles;
    }
    /* A step of nearly a whole period would look like a fault of the tracer. A reader moves
     * the beginning of a packet of undated events, so those cannot count from it. */
    if (LIKELY(id < EXTENDED_HEADER_ID && cycles > 0 && cycles >= writer->cycles &&
               cycles - writer->cycles <= INT32_MAX)) {
        weft_encode_word(encoder, id | cycles << 16, 16 + 32);
    } else {
        weft_encode_word(encoder, EXTENDED_HEADER_ID, 16);
        weft_encode_word(encoder, id, writer->stream_class->id_bits);
        weft_encode_word(encoder, cycles, 64);
    }
    writer->cycles = cycles;
    writer->latest_cycles = MAXIMUM(writer->latest_cycles, cycles);
}
