#include "trace/merge.h"

#include <string.h>

#include "base/error.h"
#include "trace/lane.h"

enum {
    RUN_EVENTS = 512,
    BUDGET_BYTES = 24 << 20, /* for all batches, until they would be too small to repay a read */
    LEAST_READ_BYTES = 2048,
    MOST_LANES_READ_AHEAD = 256,
    FEW_LANES = 4,
};

/* A key is a time above a lane's index, so that one comparison also breaks ties. The time counts
 * from a base. Those too far after it all look alike, and the base moves on before one is taken. */
#define EXHAUSTED UINT64_MAX

struct key_scale {
    int64_t base_ns;
    uint64_t far_ns;
    uint64_t lane_limit; /* a power of two */
};

struct place {
    const struct weft_event *next;
    const struct weft_event *end;
    uint64_t following_key; /* of the event after `next`, made before anything waits for it */
};

/* A tree of losers: node 0 holds the winner, and the lanes are the leaves from `lane_count` on.
 * With FEW_LANES or fewer it is a sorted list of that many keys, which stays in registers. */
struct merge {
    struct lane *lanes;
    struct place *places;
    uint64_t *tree;
    size_t lane_count;
    struct key_scale scale;
    bool has_started;
    struct supply supply;
    struct progress own_progress;
    const struct weft_event *run[RUN_EVENTS];
};

/* Only the winner's lane can step back before the base, and then it goes on winning. */
static ALWAYS_INLINE uint64_t key_of(struct key_scale scale, int64_t time_ns, size_t lane)
{
    const uint64_t since_ns = (uint64_t)time_ns - (uint64_t)scale.base_ns;
    if (UNLIKELY(time_ns < scale.base_ns) || UNLIKELY(since_ns >= scale.far_ns)) {
        return (time_ns < scale.base_ns ? 0 : scale.far_ns) * scale.lane_limit + lane;
    }
    return (since_ns + 1) * scale.lane_limit + lane;
}

static ALWAYS_INLINE size_t lane_of(struct key_scale scale, uint64_t key)
{
    return (size_t)(key & (scale.lane_limit - 1));
}

static ALWAYS_INLINE bool is_far(struct key_scale scale, uint64_t key)
{
    return key >= scale.far_ns * scale.lane_limit;
}

/* Which of two streams comes next is a coin toss, so the matches are played without branches. */
static ALWAYS_INLINE uint64_t replay(uint64_t *tree, size_t leaf, uint64_t climber)
{
    for (size_t node = leaf / 2; node > 0; node /= 2) {
        const uint64_t held = tree[node];
        const uint64_t both = held + climber;
        climber = climber < held ? climber : held;
        tree[node] = both - climber;
    }
    return climber;
}

/* Moves the first key to its place among the others, which are sorted. */
static ALWAYS_INLINE void sink(uint64_t keys[FEW_LANES])
{
#pragma GCC unroll 4
    for (size_t i = 0; i + 1 < FEW_LANES; i++) {
        const uint64_t both = keys[i] + keys[i + 1];
        keys[i] = MINIMUM(keys[i], keys[i + 1]);
        keys[i + 1] = both - keys[i];
    }
}

/* Puts another key of the winner's lane in its place, and returns the new winner. */
static ALWAYS_INLINE uint64_t follow(uint64_t *tree, bool is_list, size_t leaf, uint64_t key)
{
    if (!is_list) {
        return replay(tree, leaf, key);
    }
    tree[0] = key;
    sink(tree);
    return tree[0];
}

static enum weft_status refill(struct merge *merge, size_t index, struct weft_error **error)
{
    struct lane *lane = &merge->lanes[index];
    const enum weft_status status = weft_lane_advance(lane, &merge->supply, error);
    if (status == WEFT_OK) {
        struct weft_event *end = lane->current->events + lane->current->event_count;
        end->time_ns = 0; /* made into a key that is never played */
        merge->places[index].next = lane->current->events;
        merge->places[index].end = end;
    }
    return status == WEFT_END ? WEFT_OK : status;
}

static uint64_t enter(struct merge *merge, size_t index)
{
    struct place *place = &merge->places[index];
    if (place->next == place->end) {
        return EXHAUSTED;
    }
    place->following_key = key_of(merge->scale, place->next[1].time_ns, index);
    return key_of(merge->scale, place->next->time_ns, index);
}

static uint64_t play_subtree(struct merge *merge, size_t node)
{
    if (node >= merge->lane_count) {
        return enter(merge, node - merge->lane_count);
    }
    const uint64_t left = play_subtree(merge, 2 * node);
    const uint64_t right = play_subtree(merge, 2 * node + 1);
    merge->tree[node] = MAXIMUM(left, right);
    return MINIMUM(left, right);
}

static void rebase(struct merge *merge)
{
    struct key_scale scale = {INT64_MAX, UINT64_MAX - 1, 1};
    for (; scale.lane_limit < MAXIMUM(merge->lane_count, FEW_LANES); scale.lane_limit *= 2) {
        scale.far_ns = scale.far_ns / 2 - 1;
    }
    for (const struct place *place = merge->places; place < merge->places + merge->lane_count;
         place++) {
        if (place->next != place->end) {
            scale.base_ns = MINIMUM(scale.base_ns, place->next->time_ns);
        }
    }
    merge->scale = scale;
    if (merge->lane_count > FEW_LANES) {
        merge->tree[0] = play_subtree(merge, 1);
        return;
    }
    memset(merge->tree, 0, FEW_LANES * sizeof *merge->tree); /* each is replaced in turn */
    for (size_t i = 0; i < FEW_LANES; i++) {
        merge->tree[0] = i < merge->lane_count ? enter(merge, i) : EXHAUSTED;
        sink(merge->tree);
    }
}

/* Makes node 0 the key of the next event, or EXHAUSTED. */
static enum weft_status settle_winner(struct merge *merge, struct weft_error **error)
{
    uint64_t *winner = merge->tree;
    if (!merge->has_started) {
        merge->has_started = true;
        for (size_t i = 0; i < merge->lane_count; i++) {
            TRY(refill(merge, i, error));
        }
        rebase(merge);
    }
    const size_t lane = lane_of(merge->scale, *winner);
    if (*winner != EXHAUSTED && merge->places[lane].next == merge->places[lane].end) {
        TRY(refill(merge, lane, error));
        *winner = follow(merge->tree, merge->lane_count <= FEW_LANES, merge->lane_count + lane,
                         enter(merge, lane));
    }
    if (*winner != EXHAUSTED && is_far(merge->scale, *winner)) {
        rebase(merge);
    }
    return WEFT_OK;
}

/* A run ends with any lane's batch, since the next read may reuse its memory. */
static ALWAYS_INLINE size_t fill_run(struct merge *merge, uint64_t *tree, bool is_list)
{
    struct place *places = merge->places;
    const size_t lane_count = merge->lane_count;
    const struct key_scale scale = {merge->scale.base_ns, merge->scale.far_ns,
                                    is_list ? FEW_LANES : merge->scale.lane_limit};
    uint64_t winner = tree[0];
    size_t count = 0;
    while (count < RUN_EVENTS && !is_far(scale, winner)) {
        const size_t lane = lane_of(scale, winner);
        struct place *place = &places[lane];
        const struct weft_event *event = place->next++;
        merge->run[count++] = event;
        if (UNLIKELY(event + 1 == place->end)) {
            break;
        }
        winner = follow(tree, is_list, lane_count + lane, place->following_key);
        place->following_key = key_of(scale, event[2].time_ns, lane);
        __builtin_prefetch(event + 4);
    }
    tree[0] = winner;
    return count;
}

static size_t fill_run_from_list(struct merge *merge)
{
    uint64_t keys[FEW_LANES];
    memcpy(keys, merge->tree, sizeof keys);
    const size_t count = fill_run(merge, keys, true);
    memcpy(merge->tree, keys, sizeof keys);
    return count;
}

enum weft_status weft_merge_next(struct merge *merge, struct event_run *run,
                                 struct weft_error **error)
{
    const enum weft_status status = settle_winner(merge, error);
    if (status != WEFT_OK) {
        merge->tree[0] = EXHAUSTED;
        return status;
    }
    if (merge->tree[0] == EXHAUSTED) {
        return WEFT_END;
    }
    *run = (struct event_run){merge->run, merge->lane_count <= FEW_LANES
                                              ? fill_run_from_list(merge)
                                              : fill_run(merge, merge->tree, false)};
    return WEFT_OK;
}

uint64_t weft_merge_scanned_bytes(const struct merge *merge)
{
    return merge->supply.scanned_bytes;
}

bool weft_merge_keeps_rolls(const struct merge *merge)
{
    return merge->lane_count > 0 && merge->lanes->reader.keeps_roll;
}

size_t weft_merge_lane_count(const struct merge *merge)
{
    return merge->lane_count;
}

struct batch *weft_merge_lane_batch(const struct merge *merge, size_t index)
{
    return merge->lanes[index].current;
}

static bool is_requested(const struct merge_request *request, const struct stream *stream)
{
    return (!request->host || stream->trace->host == request->host) &&
           (!request->trace || stream->trace == request->trace) &&
           (!request->stream || stream == request->stream);
}

static enum weft_status add_lanes(struct merge *merge, const struct merge_request *request,
                                  struct weft_error **error)
{
    const struct weft_traces *traces = merge->supply.traces;
    for (size_t i = 0, count = 0; i < traces->streams.count; i++) {
        const struct stream *stream = traces->streams.items[i];
        if (is_requested(request, stream)) {
            struct lane *lane = &merge->lanes[count++];
            TRY(weft_reader_check_window(stream, request->window, error));
            lane->reader = weft_reader_for(stream, request->window);
            lane->reader.wanted_classes = request->counts ? NULL : request->wanted_classes;
            lane->reader.kept_classes = request->wanted_classes;
            if (request->counts && !(lane->reader.counts = lane->counts = calloc(
                                         stream->trace->class_count + 1, sizeof(uint64_t)))) {
                return weft_fail_memory(error);
            }
            lane->reader.counted = request->counted;
            lane->reader.keeps_roll = request->keeps_rolls;
            merge->own_progress.total_bytes += weft_reader_remaining_bytes(&lane->reader);
            TRY(weft_lane_start(lane, &merge->supply, error));
        }
    }
    return WEFT_OK;
}

static struct supply plan_supply(const struct weft_traces *traces,
                                 const struct merge_request *request, size_t lane_count)
{
    const bool reads_ahead = request->pool && weft_pool_threads(request->pool) > 1 &&
                             lane_count <= MOST_LANES_READ_AHEAD;
    const size_t batch_count = lane_count * (reads_ahead ? 2 : 1);
    size_t read_bytes = READ_BYTES;
    while (read_bytes > LEAST_READ_BYTES &&
           batch_count > BUDGET_BYTES / weft_batch_footprint(read_bytes)) {
        read_bytes /= 2;
    }
    return (struct supply){.traces = traces,
                           .pool = reads_ahead ? request->pool : NULL,
                           .progress = request->progress,
                           .counts = request->counts,
                           .read_bytes = read_bytes};
}

enum weft_status weft_merge_open(const struct weft_traces *traces,
                                 const struct merge_request *request, struct merge **merge,
                                 struct weft_error **error)
{
    size_t lane_count = 0;
    for (size_t i = 0; i < traces->streams.count; i++) {
        lane_count += is_requested(request, traces->streams.items[i]);
    }
    struct merge *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->supply = plan_supply(traces, request, lane_count);
    if (!made->supply.progress) {
        made->supply.progress = &made->own_progress;
    }
    made->lanes = calloc(lane_count + 1, sizeof *made->lanes);
    made->places = calloc(lane_count + 1, sizeof *made->places);
    made->tree = calloc(lane_count + FEW_LANES, sizeof *made->tree);
    made->lane_count = made->lanes ? lane_count : 0;
    const enum weft_status status = made->lanes && made->places && made->tree
                                        ? add_lanes(made, request, error)
                                        : weft_fail_memory(error);
    if (status != WEFT_OK) {
        weft_merge_close(made);
        return status;
    }
    *merge = made;
    return WEFT_OK;
}

void weft_merge_close(struct merge *merge)
{
    if (!merge) {
        return;
    }
    for (size_t i = 0; i < merge->lane_count; i++) {
        weft_lane_release(&merge->lanes[i], &merge->supply);
    }
    weft_supply_release(&merge->supply);
    free(merge->tree);
    free(merge->places);
    free(merge->lanes);
    free(merge);
}

struct batch *weft_merge_take_spent(struct merge *merge)
{
    struct batch *spent = merge->supply.spent;
    merge->supply.sets_aside = true;
    merge->supply.spent = NULL;
    merge->supply.spent_count = 0;
    return spent;
}

size_t weft_merge_spent_bytes(const struct merge *merge)
{
    return merge->supply.spent_count * weft_batch_footprint(merge->supply.read_bytes);
}

void weft_merge_give_back(struct merge *merge, struct batch *spent)
{
    while (spent) {
        struct batch *next = spent->next;
        spent->next = merge->supply.spare;
        merge->supply.spare = spent;
        spent = next;
    }
}
