#include "format/ctf/metadata/packets.h"

#include <inttypes.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"

enum {
    PACKET_MAGIC = 0x75D11D57,

    /* Where the header's fields lie, in bytes. */
    AT_UUID = 4,
    AT_CONTENT_BITS = 24,
    AT_PACKET_BITS = 28,
    AT_COMPRESSION = 32,
    AT_ENCRYPTION = 33,
    AT_CHECKSUM_SCHEME = 34,
    AT_MAJOR = 35,
    AT_MINOR = 36,
    AT_HEADER_BITS = 40, /* CTF 2 only */

    CTF1_HEADER_BYTES = 37,
    CTF2_HEADER_BYTES = 44,
};

struct metadata_packet {
    const struct metadata_input *input;
    struct weft_error **error;
    size_t offset;
    const uint8_t *bytes;
    size_t bytes_left;
    bool big_endian;
};

#define fail_in_packet(packet, status, ...)                                                        \
    weft_fail_at((packet)->error, status, (packet)->input->path, (packet)->offset, __VA_ARGS__)

bool weft_metadata_has_packets(const struct metadata_input *input)
{
    const uint8_t *bytes = (const uint8_t *)input->bytes;
    return input->length >= 4 && (weft_load_32(bytes, false) == PACKET_MAGIC ||
                                  weft_load_32(bytes, true) == PACKET_MAGIC);
}

static enum weft_status check_header(const struct metadata_packet *packet, size_t *header_bytes)
{
    const uint8_t *bytes = packet->bytes;
    const bool is_ctf2 = packet->bytes_left > AT_MAJOR && bytes[AT_MAJOR] == 2;
    *header_bytes = is_ctf2 ? CTF2_HEADER_BYTES : CTF1_HEADER_BYTES;
    if (packet->bytes_left < *header_bytes) {
        return fail_in_packet(packet, WEFT_ERROR_TRUNCATED,
                              "the file ends inside the header of a metadata packet");
    }
    const uint32_t magic = weft_load_32(bytes, packet->big_endian);
    if (magic != PACKET_MAGIC) {
        /* Zeros are space that was reserved and never written. */
        return fail_in_packet(packet, magic == 0 ? WEFT_ERROR_TRUNCATED : WEFT_ERROR_INVALID,
                              "a metadata packet starts with 0x%08" PRIX32 ", not its magic number",
                              magic);
    }
    if (is_ctf2 ? bytes[AT_MINOR] != 0 : bytes[AT_MAJOR] != 1 || bytes[AT_MINOR] != 8) {
        return fail_in_packet(packet, WEFT_ERROR_UNSUPPORTED,
                              "a metadata packet has version %d.%d; only 1.8 and 2.0 are read",
                              bytes[AT_MAJOR], bytes[AT_MINOR]);
    }
    if (bytes[AT_COMPRESSION] || bytes[AT_ENCRYPTION] || bytes[AT_CHECKSUM_SCHEME]) {
        return fail_in_packet(packet, WEFT_ERROR_UNSUPPORTED,
                              "a metadata packet is compressed, encrypted or checksummed");
    }
    if (memcmp(bytes + AT_UUID, packet->input->bytes + AT_UUID, 16) != 0) {
        return fail_in_packet(packet, WEFT_ERROR_INVALID,
                              "a metadata packet has another UUID than the first");
    }
    if (is_ctf2 &&
        weft_load_32(bytes + AT_HEADER_BITS, packet->big_endian) != 8 * CTF2_HEADER_BYTES) {
        return fail_in_packet(packet, WEFT_ERROR_INVALID,
                              "a metadata packet gives a wrong size for its header");
    }
    return WEFT_OK;
}

static enum weft_status take_packet(struct metadata_packet *packet, struct buffer *text)
{
    size_t header_bytes = 0;
    TRY(check_header(packet, &header_bytes));
    const uint32_t content_bits = weft_load_32(packet->bytes + AT_CONTENT_BITS, packet->big_endian);
    const uint32_t packet_bits = weft_load_32(packet->bytes + AT_PACKET_BITS, packet->big_endian);
    if (content_bits % 8 != 0 || packet_bits % 8 != 0 || content_bits > packet_bits ||
        content_bits / 8 < header_bytes) {
        return fail_in_packet(packet, WEFT_ERROR_INVALID,
                              "a metadata packet of %" PRIu32 " bits cannot have %" PRIu32
                              " bits of content",
                              packet_bits, content_bits);
    }
    const size_t packet_bytes = packet_bits / 8;
    weft_buffer_append(text, packet->bytes + header_bytes,
                       MINIMUM(content_bits / 8, packet->bytes_left) - header_bytes);
    if (packet_bytes > packet->bytes_left) {
        return fail_in_packet(packet, WEFT_ERROR_TRUNCATED,
                              "a metadata packet declares %zu bytes but only %zu remain",
                              packet_bytes, packet->bytes_left);
    }
    packet->offset += packet_bytes;
    packet->bytes += packet_bytes;
    packet->bytes_left -= packet_bytes;
    return WEFT_OK;
}

enum weft_status weft_metadata_join_packets(const struct metadata_input *input, struct buffer *text,
                                            struct weft_error **error)
{
    const uint8_t *bytes = (const uint8_t *)input->bytes;
    struct metadata_packet packet = {
        input, error, 0, bytes, input->length, weft_load_32(bytes, true) == PACKET_MAGIC,
    };
    if (!weft_buffer_reserve(text, input->length)) {
        return weft_fail_memory(error);
    }
    /* An editor or a script may have left one byte, such as a newline, after the last packet. */
    while (packet.bytes_left > 1) {
        TRY(take_packet(&packet, text));
    }
    return WEFT_OK;
}
