/* A tracepoint's `format` text as an ordinary class.
 *
 * A record is packed as it is read: padding goes, and what a `__data_loc` or `__rel_loc` points to
 * takes its place. So plans, filters and writers meet only numbers, texts and arrays. */
#ifndef WEFT_FORMAT_TRACEPOINT_TRACEPOINT_H
#define WEFT_FORMAT_TRACEPOINT_TRACEPOINT_H

#include "base/error.h"
#include "decode/bits.h"
#include "format/tracepoint/members.h"

/* The kernel that wrote the records. */
struct tracepoint_abi {
    bool big_endian;
    uint8_t long_bytes;
};

enum field_place {
    PLACE_FIXED,
    PLACE_DATA_LOC,
    PLACE_REL_LOC,
    PLACE_TAIL, /* up to the record's end */
};

struct tracepoint_field {
    const char *name;
    enum field_place place;
    uint32_t offset_bytes;
    uint32_t size_bytes;
    struct number_shape element;
    bool is_text;
    bool is_array;
    bool is_common;
};

struct tracepoint {
    const char *system;
    const char *name;
    uint32_t id;
    bool big_endian;
    const char *print_format;              /* what follows `print fmt: `; may be empty */
    const struct tracepoint_field *fields; /* without `common_type` */
    uint32_t field_count;

    const struct tracepoint_field *runs; /* the same, with fixed neighbours joined */
    uint32_t run_count;
    uint32_t varying_count;
    uint32_t least_bytes; /* of a record */
    uint32_t fixed_bytes; /* once packed */

    /* Most are one short fixed run, which is copied without a branch. */
    bool is_short;
    uint32_t short_offset_bytes;
};

/* All of it is kept in `arena`. `place` is where the text lies. Any thread may call it. */
enum weft_status weft_tracepoint_parse(struct arena *arena, struct tracepoint_abi abi,
                                       const char *system, const char *text, size_t length,
                                       struct error_place place, struct tracepoint *tracepoint,
                                       struct weft_error **error);

/* Adds its common fields to the end of a specific context, and its own to a payload. */
void weft_tracepoint_declare(const struct tracepoint *tracepoint, struct members *context,
                             struct members *payload);

enum {
    PACK_STEP_BYTES = READ_SLACK_BYTES
};

/* The most that packing a record writes. */
static inline size_t weft_tracepoint_room(const struct tracepoint *tracepoint, size_t size_bytes)
{
    return tracepoint->fixed_bytes + tracepoint->varying_count * (size_bytes + sizeof(uint32_t)) +
           PACK_STEP_BYTES;
}

bool weft_tracepoint_varying_fit(const struct tracepoint *tracepoint, const uint8_t *record,
                                 size_t size_bytes);

/* Whether packing would succeed. */
static ALWAYS_INLINE bool weft_tracepoint_fits(const struct tracepoint *tracepoint,
                                               const uint8_t *record, size_t size_bytes)
{
    return size_bytes >= tracepoint->least_bytes &&
           (LIKELY(tracepoint->varying_count == 0) ||
            weft_tracepoint_varying_fit(tracepoint, record, size_bytes));
}

uint8_t *weft_tracepoint_pack_varying(const struct tracepoint_field *field, bool big_endian,
                                      const uint8_t *record, size_t size_bytes, uint8_t *out);

/* Writes those fields at `out`, and returns their end; NULL if one lies outside the record, which
 * starts at `common_type` and has READ_SLACK_BYTES after it. */
static ALWAYS_INLINE uint8_t *weft_tracepoint_pack(const struct tracepoint *tracepoint,
                                                   const uint8_t *record, size_t size_bytes,
                                                   uint8_t *out)
{
    if (UNLIKELY(size_bytes < tracepoint->least_bytes)) {
        return NULL;
    }
    if (LIKELY(tracepoint->is_short)) {
        uint8_t *after = out + tracepoint->fixed_bytes;
        memcpy(out, record + tracepoint->short_offset_bytes, PACK_STEP_BYTES);
        return after;
    }
    const struct tracepoint_field *end = tracepoint->runs + tracepoint->run_count;
    for (const struct tracepoint_field *run = tracepoint->runs; run < end && out; run++) {
        if (UNLIKELY(run->place != PLACE_FIXED)) {
            out =
                weft_tracepoint_pack_varying(run, tracepoint->big_endian, record, size_bytes, out);
            continue;
        }
        const uint8_t *from = record + run->offset_bytes;
        const size_t length = run->size_bytes;
        for (size_t done = 0; done < length; done += PACK_STEP_BYTES) {
            memcpy(out + done, from + done, PACK_STEP_BYTES);
        }
        out += length;
    }
    return out;
}

/* libtraceevent parses in global variables, so hold this around any call of it that parses. */
void weft_traceevent_lock(void);
void weft_traceevent_unlock(void);

#endif
