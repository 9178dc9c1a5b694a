/* Pairs the segments of two legs, through a window that slides over the sends. */
#include "base/bisect.h"
#include "sync/match/leg.h"

enum {
    WINDOW_SENDS = 1 << 12,
    LOOKAHEAD_SENDS = WINDOW_SENDS / 2, /* for retransmissions */
    ID_SLOTS = 2 * WINDOW_SENDS,
    RECENT_IDS = 1024,
};

struct send {
    struct sighting sighting;
    int64_t end;
    int64_t reach;        /* the greatest end so far */
    int64_t reach_before; /* what lies below was sent before, whether or not that was recorded */
};

/* Sends are numbered on from leg to leg, so nothing has to be cleared. */
struct send_window {
    uint64_t first;
    uint64_t end;
    uint32_t by_id[ID_SLOTS]; /* the low bits of the number of the first send with that id */
    struct send sends[WINDOW_SENDS];
};

struct leg_reader {
    struct spool_reader spool;
    struct extent extent;
    enum track track;
    uint8_t direction;
};

static void open_leg(struct leg_reader *reader, const struct matching *matching,
                     const struct leg *leg, enum track track, uint8_t direction)
{
    weft_spool_read(matching->sightings, leg->first, leg->end, &reader->spool);
    reader->extent = (struct extent){0};
    reader->track = track;
    reader->direction = direction;
}

static int64_t length_on(const struct sighting *sighting, enum track track)
{
    return track == TRACK_BYTES ? sighting->length : 1;
}

static const struct sighting *read_leg(struct leg_reader *reader, int64_t *end)
{
    for (const struct sighting *sighting; (sighting = weft_spool_next(&reader->spool));) {
        if (weft_is_on_track(sighting, reader->track)) {
            *end = weft_extent_advance(&reader->extent, sighting, reader->track);
            if ((sighting->flags & SIGHTING_SENT) == reader->direction &&
                length_on(sighting, reader->track) > 0) {
                return sighting;
            }
        }
    }
    return NULL;
}

static struct send *send_at(struct send_window *window, uint64_t number)
{
    return &window->sends[number % WINDOW_SENDS];
}

static const struct send *find_by_id(struct send_window *window, uint16_t id)
{
    const uint32_t number = window->by_id[id % ID_SLOTS];
    const struct send *send = send_at(window, number);
    return (uint32_t)(number - window->first) < window->end - window->first &&
                   send->sighting.id == id
               ? send
               : NULL;
}

static void slide_to(struct send_window *window, struct leg_reader *sends, int64_t position)
{
    while (window->end - window->first < LOOKAHEAD_SENDS ||
           send_at(window, window->end - LOOKAHEAD_SENDS)->reach < position) {
        int64_t end = 0;
        const struct sighting *sighting = read_leg(sends, &end);
        if (!sighting) {
            return;
        }
        const int64_t before =
            window->end > window->first ? send_at(window, window->end - 1)->reach : INT64_MIN;
        if (!find_by_id(window, sighting->id)) {
            window->by_id[sighting->id % ID_SLOTS] = (uint32_t)window->end;
        }
        window->first += window->end - window->first == WINDOW_SENDS;
        *send_at(window, window->end++) =
            (struct send){*sighting, end, MAXIMUM(before, end), before};
    }
}

static bool covers(const struct send *send, enum track track, int64_t end)
{
    return send->end - length_on(&send->sighting, track) < end && end <= send->end;
}

/* The send that first carried the byte before `end`. */
static const struct send *find_original(struct send_window *window, enum track track, int64_t end)
{
    const uint64_t first = window->first + BISECT(i, (size_t)(window->end - window->first),
                                                  send_at(window, window->first + i)->reach < end);
    const struct send *send = send_at(window, first);
    return first < window->end && send->reach_before < end && covers(send, track, end) ? send
                                                                                       : NULL;
}

static bool same_segment(const struct sighting *a, const struct sighting *b)
{
    return a->numbers[TRACK_BYTES] == b->numbers[TRACK_BYTES] && a->length == b->length;
}

static bool same_headers(const struct sighting *a, const struct sighting *b)
{
    return same_segment(a, b) && a->numbers[TRACK_ACKS] == b->numbers[TRACK_ACKS] && a->id == b->id;
}

/* A bare acknowledgement is numbered after all the bytes that were sent before it. */
static bool follows(const struct sighting *send, const struct sighting *acknowledgement)
{
    return (int32_t)(send->numbers[TRACK_BYTES] + send->length -
                     acknowledgement->numbers[TRACK_BYTES]) > 0;
}

static const struct send *find_send(struct send_window *window, enum track track,
                                    const struct sighting *receive, int64_t end)
{
    const struct send *original = find_original(window, track, end);
    /* Then its own send was not recorded: a kprobe misses what interrupts another. */
    if (original && track == TRACK_ACKS && follows(&original->sighting, receive)) {
        return NULL;
    }
    if (!(receive->flags & SIGHTING_HAS_ID) || (original && original->sighting.id == receive->id)) {
        return original;
    }
    const struct send *named = find_by_id(window, receive->id);
    if (named && covers(named, track, end)) {
        return named;
    }
    /* A later id shows that the seeming original repeats a send which was not recorded. */
    return original && same_segment(&original->sighting, receive) &&
                   (uint16_t)(original->sighting.id - receive->id) < RECENT_IDS
               ? NULL
               : original;
}

static enum weft_status take_pair(struct matching *matching, struct pairing *pairing,
                                  const struct sighting *send, const struct sighting *receive,
                                  struct weft_error **error)
{
    const bool is_same = same_headers(send, receive);
    pairing->same_headers += is_same;
    if (pairing->is_trial) {
        return WEFT_OK;
    }
    if (pairing->is_strict && !(is_same && (receive->flags & SIGHTING_HAS_ID))) {
        matching->sync->match_counters[MATCHER_TCP][MATCH_AMBIGUOUS]++;
        return WEFT_OK;
    }
    return weft_match_pair(matching, send, receive, error);
}

enum weft_status weft_pair_legs(struct matching *matching, struct pairing *pairing,
                                struct weft_error **error)
{
    if (!matching->window) {
        matching->window = calloc(1, sizeof *matching->window);
    }
    struct send_window *window = matching->window;
    if (!window) {
        return weft_fail_memory(error);
    }
    window->first = window->end;
    struct leg_reader sends;
    struct leg_reader receives;
    open_leg(&sends, matching, pairing->sender, pairing->track, SIGHTING_SENT);
    open_leg(&receives, matching, pairing->receiver, pairing->track, 0);
    struct sighting previous = {.length = UINT32_MAX};
    int64_t end = 0;
    for (const struct sighting *receive; (receive = read_leg(&receives, &end));) {
        /* A packet that passes several interfaces counts at the first. */
        if ((pairing->track == TRACK_ACKS && receive->length > 0) ||
            same_headers(receive, &previous)) {
            continue;
        }
        previous = *receive;
        slide_to(window, &sends, end + pairing->shift);
        const struct send *send = find_send(window, pairing->track, receive, end + pairing->shift);
        if (send) {
            TRY(take_pair(matching, pairing, &send->sighting, receive, error));
        }
    }
    TRY(weft_spool_finish(&sends.spool, error));
    return weft_spool_finish(&receives.spool, error);
}
