#include "view/lanes.h"

#include <endian.h>
#include <string.h>

#include "base/bytes.h"

enum {
    STATE_BITS = 4,
    SUMMARY_TAG = 15, /* in place of a state */
    NUMBER_BYTES = 10,
    LENGTH_BYTES = 4,
    STRETCH_BYTES = (2 + SHOWN_STATE_COUNT) * NUMBER_BYTES,
};

/* The totals up to `time_ns`, which may cut an interval, and how many begin before it. */
static struct track_place totals_before(const struct track *track, int64_t time_ns)
{
    struct track_reader reader;
    weft_track_open(track, &reader);
    if (track->end.index > 0 && time_ns > track->begin_ns) {
        weft_track_seek(&reader, time_ns);
        const struct label label = weft_track_step(&reader);
        reader.place.totals_ns[label.state] -= (uint64_t)MAXIMUM(reader.place.time_ns - time_ns, 0);
    }
    return reader.place;
}

size_t weft_lane_total(const struct track *track, struct weft_window window,
                       int64_t totals_ns[SHOWN_STATE_COUNT])
{
    const struct track_place first = totals_before(track, window.begin_ns);
    const struct track_place last = totals_before(track, window.end_ns);
    for (size_t state = 0; state < SHOWN_STATE_COUNT; state++) {
        totals_ns[state] = (int64_t)(last.totals_ns[state] - first.totals_ns[state]);
    }
    return last.index - first.index;
}

static char *put_interval(char *at, struct label label, uint64_t length_ns)
{
    at = weft_put_varint(at, (uint64_t)label.name << STATE_BITS | label.state);
    at = weft_put_varint(at, length_ns);
    return weft_put_varint(at, label.other);
}

static char *put_summary(char *at, const struct track_place *first, const struct track_place *last)
{
    unsigned present = 0;
    for (size_t state = 0; state < SHOWN_STATE_COUNT; state++) {
        present |= (unsigned)(last->totals_ns[state] > first->totals_ns[state]) << state;
    }
    at = weft_put_varint(at, (uint64_t)(last->index - first->index) << STATE_BITS | SUMMARY_TAG);
    at = weft_put_varint(at, present);
    for (; present != 0; present &= present - 1) {
        const int state = __builtin_ctz(present);
        at = weft_put_varint(at, last->totals_ns[state] - first->totals_ns[state]);
    }
    return at;
}

/* Of the intervals that begin in one cell, only the last can be as long as a cell. */
static char *put_cell(char *at, struct track_reader *reader, int64_t resolution_ns)
{
    uint64_t first_ns = 0;
    const struct label first_label = weft_track_peek(reader, &first_ns);
    const struct track_place first = reader->place;
    if (resolution_ns > 0) {
        weft_track_seek(reader, (first.time_ns / resolution_ns + 1) * resolution_ns);
    }
    const size_t earlier_count = reader->place.index - first.index;
    uint64_t last_ns = 0;
    const struct label last_label = weft_track_peek(reader, &last_ns);
    if (earlier_count > 0 && last_ns < (uint64_t)resolution_ns) {
        (void)weft_track_step(reader);
        return put_summary(at, &first, &reader->place);
    }
    if (earlier_count > 0) {
        at = earlier_count == 1 ? put_interval(at, first_label, first_ns)
                                : put_summary(at, &first, &reader->place);
    }
    (void)weft_track_step(reader);
    return put_interval(at, last_label, last_ns);
}

void weft_lane_summarise(const struct track *track, struct weft_window window,
                         int64_t resolution_ns, struct buffer *out)
{
    const size_t start = out->length;
    weft_buffer_append(out, (const char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    struct track_reader reader;
    weft_track_open(track, &reader);
    weft_track_seek(&reader, window.begin_ns);
    char number[NUMBER_BYTES];
    weft_buffer_append(out, number,
                       (size_t)(weft_put_varint(number, (uint64_t)reader.place.time_ns) - number));
    char *room = NULL;
    while (!weft_track_is_at_end(&reader) && reader.place.time_ns < window.end_ns &&
           (room = weft_buffer_reserve(out, 2 * (size_t)STRETCH_BYTES))) {
        out->length += (size_t)(put_cell(room, &reader, resolution_ns) - room);
    }
    if (out->bytes && !out->failed) {
        const uint32_t length = htole32((uint32_t)(out->length - start - LENGTH_BYTES));
        memcpy(out->bytes + start, &length, LENGTH_BYTES);
    }
}
