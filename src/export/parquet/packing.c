#include "export/parquet/packing.h"

#include <string.h>

#include "base/bytes.h"

enum {
    GROUP_VALUES = 8,
    LEAST_RUN = 2 * GROUP_VALUES,
    MINIBLOCK_VALUES = 32,
    MINIBLOCKS = 4,
    BLOCK_VALUES = MINIBLOCKS * MINIBLOCK_VALUES,
};

void weft_pack_varint(struct buffer *out, uint64_t value)
{
    char bytes[VARINT_BYTES];
    weft_buffer_append(out, bytes, (size_t)(weft_put_varint(bytes, value) - bytes));
}

void weft_pack_zigzag(struct buffer *out, int64_t value)
{
    weft_pack_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/* Eight values fill whole bytes, and those of up to a byte fill one word. */
static ALWAYS_INLINE void pack_eights(char *out, const uint64_t *values, size_t count,
                                      unsigned width_bits)
{
    for (size_t done = 0; done < count; done += GROUP_VALUES, out += width_bits) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (size_t i = GROUP_VALUES; i-- > 0;) {
            word = word << width_bits | values[done + i];
        }
        weft_put_64(out, word, false);
    }
}

void weft_pack_bits(struct buffer *out, const uint64_t *values, size_t count, unsigned width_bits)
{
    const size_t length = (size_t)(((uint64_t)count * width_bits + 7) / 8);
    char *next = weft_buffer_reserve(out, length + sizeof(uint64_t));
    if (!next) {
        return;
    }
    if (width_bits <= 8 && count % GROUP_VALUES == 0) {
        pack_eights(next, values, count, width_bits);
        out->length += length;
        return;
    }
    uint64_t word = 0;
    unsigned used_bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        word |= values[i] << used_bits;
        used_bits += width_bits;
        if (used_bits >= 64) {
            weft_put_64(next, word, false);
            next += sizeof word;
            used_bits -= 64;
            word = used_bits > 0 ? values[i] >> (width_bits - used_bits) : 0;
        }
    }
    weft_put_64(next, word, false);
    out->length += length;
}

void weft_pack_run(struct buffer *out, uint64_t value, size_t count, unsigned width_bits)
{
    weft_pack_varint(out, (uint64_t)count << 1);
    weft_pack_bits(out, &value, 1, width_bits);
}

static void pack_groups(struct buffer *out, const uint64_t *values, size_t count,
                        unsigned width_bits)
{
    if (count == 0) {
        return;
    }
    const size_t rest = count % GROUP_VALUES;
    weft_pack_varint(out, (uint64_t)(count / GROUP_VALUES + (rest > 0)) << 1 | 1);
    weft_pack_bits(out, values, count - rest, width_bits);
    if (rest > 0) {
        uint64_t last[GROUP_VALUES] = {0};
        memcpy(last, values + count - rest, rest * sizeof *last);
        weft_pack_bits(out, last, GROUP_VALUES, width_bits);
    }
}

/* Only the last group may be short, so a run is sought only where a group would start. */
void weft_pack_runs(struct buffer *out, const uint64_t *values, size_t count, unsigned width_bits)
{
    size_t done = 0;
    for (size_t start = 0; start + LEAST_RUN <= count;) {
        uint64_t differences = 0;
        for (size_t i = 0; i < LEAST_RUN; i++) {
            differences |= values[start + i] ^ values[start];
        }
        if (differences != 0) {
            start += LEAST_RUN;
            continue;
        }
        size_t end = start + LEAST_RUN;
        while (end < count && values[end] == values[start]) {
            end++;
        }
        pack_groups(out, values + done, start - done, width_bits);
        weft_pack_run(out, values[start], end - start, width_bits);
        done = start = end;
    }
    pack_groups(out, values + done, count - done, width_bits);
}

/* `values[-1]` is the value before the block. */
static void pack_block(struct buffer *out, const uint64_t *values, size_t count)
{
    uint64_t deltas[BLOCK_VALUES] = {0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = values[i] - *(values + i - 1);
        least = MINIMUM(least, (int64_t)deltas[i]);
    }
    uint64_t set_bits[MINIBLOCKS] = {0};
    for (size_t i = 0; i < count; i++) {
        deltas[i] -= (uint64_t)least;
        set_bits[i / MINIBLOCK_VALUES] |= deltas[i];
    }
    uint8_t widths[MINIBLOCKS];
    for (size_t i = 0; i < MINIBLOCKS; i++) {
        widths[i] = (uint8_t)weft_bits_for(set_bits[i]);
    }
    weft_pack_zigzag(out, least);
    weft_buffer_append(out, widths, sizeof widths);
    for (size_t i = 0; i < MINIBLOCKS; i++) {
        weft_pack_bits(out, deltas + i * MINIBLOCK_VALUES, MINIBLOCK_VALUES, widths[i]);
    }
}

void weft_pack_deltas(struct buffer *out, const uint64_t *values, size_t count)
{
    weft_pack_varint(out, BLOCK_VALUES);
    weft_pack_varint(out, MINIBLOCKS);
    weft_pack_varint(out, count);
    weft_pack_zigzag(out, (int64_t)values[0]);
    for (size_t done = 1; done < count; done += BLOCK_VALUES) {
        pack_block(out, values + done, MINIMUM(count - done, BLOCK_VALUES));
    }
}
