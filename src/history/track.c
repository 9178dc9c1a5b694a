#include "history/track.h"

#include "decode/bits.h"

/* An interval is two bytes, then its length, name and other in as few bytes as each needs. The two
 * hold the state and those three sizes, so neither packing nor unpacking branches. Whole words are
 * read and written, which the room kept after the last interval allows. */
enum {
    HEAD_BYTES = 2,
    PREFETCH_BYTES = 192, /* too many tracks grow at once for the processor to foresee them */
    INTERVAL_ROOM_BYTES = MOST_INTERVAL_BYTES + sizeof(uint64_t),
};

static ALWAYS_INLINE size_t put_low_bytes(uint8_t *at, uint64_t value)
{
    const uint64_t stored = htole64(value);
    memcpy(at, &stored, sizeof stored);
    return (size_t)(71 - __builtin_clzll(value | 1)) / 8 - (value == 0);
}

/* The shift is in two halves, since it may be by all 64 bits. */
static ALWAYS_INLINE uint64_t low_bytes(const uint8_t *at, size_t size)
{
    return weft_load_word(at, false) & ((UINT64_C(1) << 4 * size << 4 * size) - 1);
}

/* Returns its size. */
static ALWAYS_INLINE size_t pack(char *room, int64_t begin_ns, int64_t end_ns, struct label label)
{
    uint8_t *head = (uint8_t *)room;
    uint8_t *body = head + HEAD_BYTES;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the buffer */
    __builtin_prefetch((const void *)((uintptr_t)room + PREFETCH_BYTES), 1);
    const size_t length_bytes = put_low_bytes(body, (uint64_t)end_ns - (uint64_t)begin_ns);
    const size_t name_bytes = put_low_bytes(body + length_bytes, label.name);
    const size_t other_bytes = put_low_bytes(body + length_bytes + name_bytes, label.other);
    const size_t size = HEAD_BYTES + length_bytes + name_bytes + other_bytes;
    head[0] = (uint8_t)(length_bytes << 4 | label.state);
    head[1] = (uint8_t)(size << 3 | name_bytes);
    return size;
}

static bool spill_page(struct track *track)
{
    struct track_page page;
    memcpy(page.checkpoints, track->checkpoints.items, sizeof page.checkpoints);
    memcpy(page.bytes, track->packed.bytes, track->packed.length);
    struct spilled_page spilled = {
        .end_ns = track->end.time_ns,
        .length = (uint16_t)(offsetof(struct track_page, bytes) + track->packed.length),
        .has_drafts = track->has_drafts,
    };
    track->end.offset_bytes = track->packed.length = track->checkpoints.count = 0;
    track->has_drafts = false;
    return weft_spill_append(track->spill, &page, spilled.length, &spilled.offset) &&
           VECTOR_PUSH(&track->pages, spilled);
}

static NEVER_INLINE void add_checkpoint(struct track *track)
{
    track->packed.failed =
        track->packed.failed ||
        (track->checkpoints.count == 0 &&
         !VECTOR_PUSH(&track->checkpoints, (struct track_place){.time_ns = track->begin_ns})) ||
        (track->end.index % PAGE_INTERVALS == 0 && !spill_page(track)) ||
        !VECTOR_PUSH(&track->checkpoints, track->end);
}

/* Moves the end past `count` intervals of one state, which have just been packed. */
static ALWAYS_INLINE void move_end(struct track *track, size_t count, size_t size, int64_t end_ns,
                                   uint32_t state)
{
    struct track_place *end = &track->end;
    end->offset_bytes = track->packed.length += size;
    end->totals_ns[state] += (uint64_t)end_ns - (uint64_t)end->time_ns;
    end->time_ns = end_ns;
    end->index += count;
    if (UNLIKELY(end->index % CHECKPOINT_STRIDE == 0)) {
        add_checkpoint(track);
    }
}

static ALWAYS_INLINE void extend(struct track *track, int64_t end_ns, struct label label)
{
    char *room = weft_buffer_reserve(&track->packed, INTERVAL_ROOM_BYTES);
    if (room) {
        track->has_drafts |= label.name >= FIRST_DRAFT_NAME;
        move_end(track, 1, pack(room, track->end.time_ns, end_ns, label), end_ns, label.state);
    }
}

void weft_track_add(struct track *track, int64_t begin_ns, int64_t end_ns, struct label label)
{
    if (UNLIKELY(begin_ns >= end_ns)) {
        return;
    }
    if (UNLIKELY(track->end.index == 0)) {
        track->begin_ns = track->end.time_ns = begin_ns;
    }
    if (UNLIKELY(begin_ns > track->end.time_ns)) {
        extend(track, begin_ns, (struct label){0});
    }
    if (LIKELY(end_ns > track->end.time_ns)) {
        extend(track, end_ns, label);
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
            size += pack(room + size, times_ns[i], times_ns[i + 1],
                         (struct label){0, moments->names[i], 0});
        }
        move_end(track, last, size, times_ns[last], 0);
    }
    moments->count = 1;
    moments->times_ns[0] = times_ns[last];
    moments->names[0] = moments->names[last];
}

void weft_track_release(struct track *track)
{
    weft_buffer_release(&track->packed);
    VECTOR_RELEASE(&track->checkpoints);
    VECTOR_RELEASE(&track->pages);
    VECTOR_RELEASE(&track->corrections);
}

static ALWAYS_INLINE uint64_t length_at(const uint8_t *head)
{
    return low_bytes(head + HEAD_BYTES, head[0] >> 4);
}

static ALWAYS_INLINE size_t name_offset(const uint8_t *head)
{
    return HEAD_BYTES + (size_t)(head[0] >> 4);
}

static ALWAYS_INLINE struct label label_at(const uint8_t *head)
{
    const size_t name_bytes = head[1] & 7;
    const size_t other_offset = name_offset(head) + name_bytes;
    return (struct label){
        head[0] & 15,
        (uint32_t)low_bytes(head + name_offset(head), name_bytes),
        (uint32_t)low_bytes(head + other_offset, ((head[1] >> 3) - other_offset) & 7),
    };
}

static ALWAYS_INLINE int64_t end_of(const struct track_place *place, const uint8_t *head)
{
    return (int64_t)((uint64_t)place->time_ns + length_at(head));
}

static ALWAYS_INLINE void pass(struct track_place *place, const uint8_t *head)
{
    place->offset_bytes += head[1] >> 3;
    place->totals_ns[head[0] & 15] += length_at(head);
    place->time_ns = end_of(place, head);
    place->index++;
}

static void correct(struct track_place *place, const struct correction *correction)
{
    for (size_t state = 0; state < TRACK_STATES; state++) {
        place->totals_ns[state] += correction->totals_ns[state];
    }
}

struct settling {
    void (*settle)(void *context, struct label *label);
    void *context;
    struct correction correction; /* so far */
    bool has_changed;             /* since it was last kept */
};

/* A draft takes four bytes, so any name fits in its place. */
static void settle_page(struct settling *settling, struct track_place *checkpoints,
                        size_t checkpoint_count, uint8_t *head, size_t interval_count)
{
    for (size_t i = 0;; i++, head += head[1] >> 3) {
        if (i % CHECKPOINT_STRIDE == 0 && i / CHECKPOINT_STRIDE < checkpoint_count) {
            correct(&checkpoints[i / CHECKPOINT_STRIDE], &settling->correction);
        }
        if (i == interval_count) {
            return;
        }
        struct label label = label_at(head);
        if (UNLIKELY(label.name >= FIRST_DRAFT_NAME)) {
            const uint32_t state = label.state;
            settling->settle(settling->context, &label);
            settling->correction.totals_ns[state] -= length_at(head);
            settling->correction.totals_ns[label.state] += length_at(head);
            settling->has_changed |= label.state != state;
            head[0] = (uint8_t)(head[0] - state + label.state);
            memcpy(head + name_offset(head), &(uint32_t){htole32(label.name)}, sizeof label.name);
        }
    }
}

static bool read_page(const struct track *track, size_t number, struct track_page *page)
{
    const struct spilled_page *spilled = &track->pages.items[number];
    memset((char *)page + spilled->length, 0, sizeof(uint64_t));
    return weft_spill_read(track->spill, spilled->offset, page, spilled->length);
}

void weft_track_settle(struct track *track, void (*settle)(void *context, struct label *label),
                       void *context)
{
    struct settling settling = {settle, context, .has_changed = false};
    struct track_page page;
    for (size_t i = 0; i < track->pages.count && !track->packed.failed; i++) {
        struct spilled_page *spilled = &track->pages.items[i];
        if (!spilled->has_drafts) {
            track->packed.failed =
                settling.has_changed && !VECTOR_PUSH(&track->corrections, settling.correction);
            settling.has_changed = false;
            spilled->correction = (uint32_t)track->corrections.count;
        } else if (read_page(track, i, &page)) {
            settle_page(&settling, page.checkpoints, PAGE_CHECKPOINTS, page.bytes, PAGE_INTERVALS);
            weft_spill_rewrite(track->spill, spilled->offset, &page, spilled->length);
        }
    }
    if (!track->packed.failed) {
        settle_page(&settling, track->checkpoints.items, track->checkpoints.count,
                    (uint8_t *)track->packed.bytes, track->end.index % PAGE_INTERVALS);
        correct(&track->end, &settling.correction);
    }
}

void weft_track_open(const struct track *track, struct track_reader *reader)
{
    reader->track = track;
    reader->place = (struct track_place){.time_ns = track->begin_ns};
    reader->page = SIZE_MAX;
}

/* Moves to the start of a later page. */
static NEVER_INLINE void turn_to(struct track_reader *reader, size_t number)
{
    const struct track *track = reader->track;
    struct track_page *room = &reader->room;
    const bool is_last = number == track->pages.count;
    reader->page = number;
    reader->checkpoints = is_last ? track->checkpoints.items : room->checkpoints;
    reader->checkpoint_count = is_last ? track->checkpoints.count : PAGE_CHECKPOINTS;
    reader->bytes = is_last ? (const uint8_t *)track->packed.bytes : room->bytes;
    if (!is_last && !read_page(track, number, room)) {
        memset(room->bytes, 0, INTERVAL_ROOM_BYTES);
        reader->checkpoint_count = 0;
        reader->place.index = number * PAGE_INTERVALS;
        reader->place.offset_bytes = 0;
    }
    const uint32_t correction = is_last ? 0 : track->pages.items[number].correction;
    for (size_t i = 0; correction > 0 && i < reader->checkpoint_count; i++) {
        correct(&room->checkpoints[i], &track->corrections.items[correction - 1]);
    }
    if (reader->checkpoint_count > 0) {
        reader->place = reader->checkpoints[0];
    }
}

static ALWAYS_INLINE const uint8_t *next_head(struct track_reader *reader)
{
    if (UNLIKELY(reader->page != reader->place.index / PAGE_INTERVALS)) {
        turn_to(reader, reader->place.index / PAGE_INTERVALS);
    }
    return reader->bytes + reader->place.offset_bytes;
}

struct label weft_track_peek(struct track_reader *reader, uint64_t *length_ns)
{
    const uint8_t *head = next_head(reader);
    *length_ns = length_at(head);
    return label_at(head);
}

struct label weft_track_step(struct track_reader *reader)
{
    const uint8_t *head = next_head(reader);
    pass(&reader->place, head);
    return label_at(head);
}

void weft_track_seek(struct track_reader *reader, int64_t time_ns)
{
    const struct track *track = reader->track;
    if (weft_track_is_at_end(reader)) {
        return;
    }
    size_t page = reader->place.index / PAGE_INTERVALS;
    size_t high = (track->end.index - 1) / PAGE_INTERVALS;
    /* The place is mostly near. */
    for (size_t middle = page; page < high; middle = page + (high - page) / 2) {
        if (track->pages.items[middle].end_ns < time_ns) {
            page = middle + 1;
        } else {
            high = middle;
        }
    }
    if (page != reader->page) {
        turn_to(reader, page);
    }
    const size_t last = MINIMUM(track->end.index, (page + 1) * PAGE_INTERVALS) - 1;
    const struct track_place *nearest = &reader->place;
    for (size_t i = nearest->index % PAGE_INTERVALS / CHECKPOINT_STRIDE + 1;
         i < reader->checkpoint_count && reader->checkpoints[i].time_ns < time_ns &&
         reader->checkpoints[i].index <= last;
         i++) {
        nearest = &reader->checkpoints[i];
    }
    struct track_place at = *nearest;
    while (at.index < last && end_of(&at, reader->bytes + at.offset_bytes) < time_ns) {
        pass(&at, reader->bytes + at.offset_bytes);
    }
    reader->place = at;
}

bool weft_track_find(const struct track *track, int64_t time_ns, struct weft_window *span,
                     struct label *label)
{
    if (!track || track->end.time_ns <= time_ns) {
        return false;
    }
    struct track_reader reader;
    weft_track_open(track, &reader);
    weft_track_seek(&reader, time_ns + 1);
    while (!weft_track_is_at_end(&reader)) {
        span->begin_ns = reader.place.time_ns;
        *label = weft_track_step(&reader);
        span->end_ns = reader.place.time_ns;
        if (label->state != 0) {
            return true;
        }
    }
    return false;
}
