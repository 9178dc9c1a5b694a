#include "view/track.h"

#include "decode/bits.h"

enum {
    STATE_BITS = 4,
    SUMMARY_TAG = 15, /* in place of a state */
    NUMBER_BYTES = 10,
    LENGTH_BYTES = 4,
    STRETCH_BYTES = (2 + SHOWN_STATE_COUNT) * NUMBER_BYTES,
};

/* In memory, an interval is two bytes, then its length, name and other in as few bytes as each
 * needs. The two hold the state and those three sizes, so neither packing nor unpacking branches.
 * Whole words are read and written, which the room kept after the last interval allows. */
enum {
    HEAD_BYTES = 2,
    PREFETCH_BYTES = 192, /* too many tracks grow at once for the processor to foresee them */
    INTERVAL_ROOM_BYTES = HEAD_BYTES + 3 * sizeof(uint64_t),
};

static ALWAYS_INLINE size_t put_low_bytes(uint8_t *at, uint64_t value)
{
    const uint64_t stored = htole64(value);
    memcpy(at, &stored, sizeof stored);
    return (size_t)(70 - __builtin_clzll(value << 1 | 1)) / 8;
}

/* `size` is below 8, since a timeline is limited to 2^53 ns. */
static ALWAYS_INLINE uint64_t low_bytes(const uint8_t *at, size_t size)
{
    return weft_load_word(at, false) & ((UINT64_C(1) << 8 * size) - 1);
}

/* Returns its size. */
static ALWAYS_INLINE size_t pack(char *room, int64_t length_ns, struct label label)
{
    uint8_t *head = (uint8_t *)room;
    uint8_t *body = head + HEAD_BYTES;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the buffer */
    __builtin_prefetch((const void *)((uintptr_t)room + PREFETCH_BYTES), 1);
    const size_t length_bytes = put_low_bytes(body, (uint64_t)length_ns);
    const size_t name_bytes = put_low_bytes(body + length_bytes, label.name);
    const size_t other_bytes = put_low_bytes(body + length_bytes + name_bytes, label.other);
    const size_t size = HEAD_BYTES + length_bytes + name_bytes + other_bytes;
    head[0] = (uint8_t)(length_bytes << 4 | label.state);
    head[1] = (uint8_t)(size << 3 | name_bytes);
    return size;
}

/* Moves the end past `count` intervals of one state, which have just been packed. */
static ALWAYS_INLINE void move_end(struct track *track, size_t count, size_t size, int64_t end_ns,
                                   enum shown_state state)
{
    struct track_place *end = &track->end;
    end->offset_bytes = track->packed.length += size;
    end->totals_ns[state] += end_ns - end->time_ns;
    end->time_ns = end_ns;
    end->index += count;
    if (end->index % CHECKPOINT_STRIDE == 0 && !VECTOR_PUSH(&track->checkpoints, *end)) {
        track->packed.failed = true;
    }
}

static ALWAYS_INLINE void extend(struct track *track, int64_t end_ns, struct label label)
{
    char *room = weft_buffer_reserve(&track->packed, INTERVAL_ROOM_BYTES);
    if (room) {
        track->has_drafts |= label.name >= FIRST_DRAFT_NAME;
        move_end(track, 1, pack(room, end_ns - track->end.time_ns, label), end_ns, label.state);
    }
}

/* Where the parts of an interval lie. */
struct packed_interval {
    enum shown_state state;
    int64_t length_ns;
    uint8_t *head;
    uint8_t *name;
    uint8_t *other;
    size_t size;
};

static ALWAYS_INLINE struct packed_interval interval_at(const struct track *track,
                                                        size_t offset_bytes)
{
    uint8_t *head = (uint8_t *)track->packed.bytes + offset_bytes;
    const size_t length_bytes = head[0] >> 4;
    uint8_t *name = head + HEAD_BYTES + length_bytes;
    return (struct packed_interval){
        .state = (enum shown_state)(head[0] & 15),
        .length_ns = (int64_t)low_bytes(head + HEAD_BYTES, length_bytes),
        .head = head,
        .name = name,
        .other = name + (head[1] & 7),
        .size = head[1] >> 3,
    };
}

static ALWAYS_INLINE struct label label_of(struct packed_interval interval)
{
    const uint8_t *end = interval.head + interval.size;
    return (struct label){
        interval.state,
        (uint32_t)low_bytes(interval.name, (size_t)(interval.other - interval.name)),
        (uint32_t)low_bytes(interval.other, (size_t)(end - interval.other)),
    };
}

static ALWAYS_INLINE void pass(struct track_place *place, struct packed_interval interval)
{
    place->offset_bytes += interval.size;
    place->time_ns += interval.length_ns;
    place->totals_ns[interval.state] += interval.length_ns;
    place->index++;
}

static ALWAYS_INLINE void add(struct track *track, int64_t begin_ns, int64_t end_ns,
                              struct label label)
{
    if (track->end.index == 0) {
        track->begin_ns = track->end.time_ns = begin_ns;
    }
    if (UNLIKELY(begin_ns > track->end.time_ns)) {
        extend(track, begin_ns, (struct label){SHOWN_UNKNOWN, 0, 0});
    }
    if (end_ns > track->end.time_ns || begin_ns == track->end.time_ns) {
        extend(track, end_ns, label);
    }
}

void weft_track_add(struct track *track, int64_t begin_ns, int64_t end_ns, struct label label)
{
    add(track, begin_ns, end_ns, label);
}

void weft_track_add_from(struct track *track, const struct track *source,
                         const struct track_place *place, uint32_t other)
{
    int64_t time_ns = place->time_ns;
    for (size_t offset = place->offset_bytes; offset < source->end.offset_bytes;) {
        const struct packed_interval interval = interval_at(source, offset);
        add(track, time_ns, time_ns + interval.length_ns,
            (struct label){interval.state, label_of(interval).name, other});
        time_ns += interval.length_ns;
        offset += interval.size;
    }
}

void weft_track_add_moments(struct track *track, struct moments *moments)
{
    const int64_t *times_ns = moments->times_ns;
    const size_t last = moments->count - 1;
    if (track->end.index == 0) {
        track->begin_ns = track->end.time_ns = times_ns[0];
    }
    char *room = weft_buffer_reserve(&track->packed, last * INTERVAL_ROOM_BYTES);
    if (room) {
        size_t size = 0;
        for (size_t i = 0; i < last; i++) {
            size += pack(room + size, times_ns[i + 1] - times_ns[i],
                         (struct label){SHOWN_UNKNOWN, moments->names[i], 0});
        }
        move_end(track, last, size, times_ns[last], SHOWN_UNKNOWN);
    }
    moments->count = 1;
    moments->times_ns[0] = times_ns[last];
    moments->names[0] = moments->names[last];
}

void weft_track_cut(struct track *track, const struct track_place *place)
{
    if (!track->packed.failed) {
        track->end = *place;
        track->packed.length = place->offset_bytes;
        track->checkpoints.count = place->index / CHECKPOINT_STRIDE;
    }
}

/* A draft takes four bytes, so any name fits in its place. */
void weft_track_settle(struct track *track, void (*settle)(void *context, struct label *label),
                       void *context)
{
    if (!track->has_drafts || track->packed.failed) {
        return;
    }
    struct track_place place = {.time_ns = track->begin_ns};
    while (place.index < track->end.index) {
        struct packed_interval interval = interval_at(track, place.offset_bytes);
        struct label label = label_of(interval);
        if (UNLIKELY(label.name >= FIRST_DRAFT_NAME)) {
            settle(context, &label);
            interval.head[0] = (uint8_t)(interval.head[0] - interval.state + label.state);
            interval.state = label.state;
            memcpy(interval.name, &(uint32_t){htole32(label.name)}, sizeof label.name);
        }
        pass(&place, interval);
        if (place.index % CHECKPOINT_STRIDE == 0) {
            track->checkpoints.items[place.index / CHECKPOINT_STRIDE - 1] = place;
        }
    }
    track->end = place;
    track->has_drafts = false;
}

struct label weft_track_step(const struct track *track, struct track_place *place)
{
    const struct packed_interval interval = interval_at(track, place->offset_bytes);
    pass(place, interval);
    return label_of(interval);
}

/* Moves forward to the last interval that begins before `time_ns`, if there is one ahead. */
static void seek(const struct track *track, struct track_place *place, int64_t time_ns)
{
    const struct track_place *checkpoints = track->checkpoints.items;
    const size_t next = place->index / CHECKPOINT_STRIDE;
    const size_t count = (track->end.index - 1) / CHECKPOINT_STRIDE;
    /* The place is mostly near, and far checkpoints are not in the cache. */
    size_t low = next;
    size_t high = next;
    for (size_t leap = 1; high < count && checkpoints[high].time_ns < time_ns; leap *= 2) {
        low = high + 1;
        high = MINIMUM(high + leap, count);
    }
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (checkpoints[middle].time_ns < time_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    struct track_place at = low > next ? checkpoints[low - 1] : *place;
    while (at.index + 1 < track->end.index) {
        const struct packed_interval interval = interval_at(track, at.offset_bytes);
        if (at.time_ns + interval.length_ns >= time_ns) {
            break;
        }
        pass(&at, interval);
    }
    *place = at;
}

/* The totals up to `time_ns`, which may cut an interval, and how many begin before it. */
static struct track_place totals_before(const struct track *track, int64_t time_ns)
{
    struct track_place place = {.time_ns = track->begin_ns};
    if (track->end.index > 0 && time_ns > track->begin_ns) {
        seek(track, &place, time_ns);
        const struct label label = weft_track_step(track, &place);
        place.totals_ns[label.state] -= MAXIMUM(place.time_ns - time_ns, 0);
    }
    return place;
}

size_t weft_track_total(const struct track *track, struct weft_window window,
                        int64_t totals_ns[SHOWN_STATE_COUNT])
{
    const struct track_place first = totals_before(track, window.begin_ns);
    const struct track_place last = totals_before(track, window.end_ns);
    for (size_t state = 0; state < SHOWN_STATE_COUNT; state++) {
        totals_ns[state] = last.totals_ns[state] - first.totals_ns[state];
    }
    return last.index - first.index;
}

/* As the page reads it: seven bits a byte, the lowest first. */
static ALWAYS_INLINE char *put_number(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        *at++ = (char)(value | 0x80);
    }
    *at++ = (char)value;
    return at;
}

static char *put_interval(char *at, struct packed_interval interval)
{
    const struct label label = label_of(interval);
    at = put_number(at, (uint64_t)label.name << STATE_BITS | label.state);
    at = put_number(at, (uint64_t)interval.length_ns);
    return put_number(at, label.other);
}

static char *put_summary(char *at, const struct track_place *first, const struct track_place *last)
{
    unsigned present = 0;
    for (size_t state = 0; state < SHOWN_STATE_COUNT; state++) {
        present |= (unsigned)(last->totals_ns[state] > first->totals_ns[state]) << state;
    }
    at = put_number(at, (uint64_t)(last->index - first->index) << STATE_BITS | SUMMARY_TAG);
    at = put_number(at, present);
    for (; present != 0; present &= present - 1) {
        const int state = __builtin_ctz(present);
        at = put_number(at, (uint64_t)(last->totals_ns[state] - first->totals_ns[state]));
    }
    return at;
}

static void append_stretch(const struct track *track, const struct track_place *first,
                           const struct track_place *last, struct buffer *out)
{
    const size_t count = last->index - first->index;
    char *room = weft_buffer_reserve(out, STRETCH_BYTES);
    if (room && count > 0) {
        const char *end = count == 1 ? put_interval(room, interval_at(track, first->offset_bytes))
                                     : put_summary(room, first, last);
        out->length += (size_t)(end - room);
    }
}

/* Of the intervals that begin in one cell, only the last can be as long as a cell. */
static void append_cell(const struct track *track, struct track_place *place, int64_t resolution_ns,
                        struct buffer *out)
{
    const struct track_place first = *place;
    if (resolution_ns > 0) {
        seek(track, place, (first.time_ns / resolution_ns + 1) * resolution_ns);
    }
    const struct track_place last = *place;
    weft_track_step(track, place);
    if (place->time_ns - last.time_ns < resolution_ns) {
        append_stretch(track, &first, place, out);
    } else {
        append_stretch(track, &first, &last, out);
        append_stretch(track, &last, place, out);
    }
}

void weft_track_summarise(const struct track *track, struct weft_window window,
                          int64_t resolution_ns, struct buffer *out)
{
    const size_t start = out->length;
    weft_buffer_append(out, (const char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    struct track_place place = {.time_ns = track->begin_ns};
    if (track->end.index > 0) {
        seek(track, &place, window.begin_ns);
    }
    char number[NUMBER_BYTES];
    weft_buffer_append(out, number, (size_t)(put_number(number, (uint64_t)place.time_ns) - number));
    while (place.index < track->end.index && place.time_ns < window.end_ns && !out->failed) {
        append_cell(track, &place, resolution_ns, out);
    }
    for (size_t i = 0; i < LENGTH_BYTES && !out->failed; i++) {
        out->bytes[start + i] = (char)((out->length - start - LENGTH_BYTES) >> (8 * i));
    }
}

void weft_track_release(struct track *track)
{
    weft_buffer_release(&track->packed);
    VECTOR_RELEASE(&track->checkpoints);
}
