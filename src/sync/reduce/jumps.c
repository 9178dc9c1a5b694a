/* The floor of a way is the delay of its quickest messages. Congestion raises one floor. A clock
 * that is set raises that of what it receives and lowers that of what it sends, or the reverse. */
#include "sync/reduce/jumps.h"

enum {
    LEAST_BLOCK = 4, /* messages, whose quickest marks the floor */
    USUAL_BLOCK = 16,
    LEAST_BLOCKS = 8,
    MOST_BLOCKS = 2048,
    TREND_REACH = 3, /* blocks on each side */
    SHIFT_OVER_NOISE = 6,
    LEAST_SHIFT_NS = 5000,
};

struct mark {
    int64_t send_ns;
    int64_t receive_ns;
    double slope;    /* of the floor around the stretch from here to the next mark */
    double shift_ns; /* what the floor gains in that stretch, beyond the slope */
};

struct floor {
    VECTOR(struct mark) marks;
    double slope;
    uint64_t block;
    uint64_t room; /* left in the last block */
};

/* A shift of a floor, as a step of the host at one end of the way would explain it. */
struct sign {
    struct clock_step step;
    bool is_received;
    bool is_one_way;
};

typedef VECTOR(struct sign) sign_vector;

static double run_ns(const struct mark *from, int64_t send_ns)
{
    return (double)weft_time_minus(send_ns, from->send_ns);
}

static double rise_ns(const struct mark *from, int64_t send_ns, int64_t receive_ns)
{
    return (double)weft_time_minus(weft_time_minus(receive_ns, from->receive_ns),
                                   weft_time_minus(send_ns, from->send_ns));
}

/* The median by time, so that neither the step nor a burst of messages sways it. */
static double trend(const struct floor *floor, size_t around)
{
    const size_t first = around - MINIMUM(around, TREND_REACH);
    const size_t count = MINIMUM(around + TREND_REACH + 1, floor->marks.count - 1) - first;
    double runs_ns[2 * TREND_REACH + 1];
    double slopes[2 * TREND_REACH + 1];
    for (size_t i = 0; i < count; i++) {
        const struct mark *mark = &floor->marks.items[first + i];
        runs_ns[i] = fmax(1, run_ns(mark, mark[1].send_ns));
        slopes[i] = rise_ns(mark, mark[1].send_ns, mark[1].receive_ns) / runs_ns[i];
    }
    double median = 0;
    double least_ns = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double distance_ns = 0;
        for (size_t j = 0; j < count; j++) {
            distance_ns += runs_ns[j] * fabs(slopes[j] - slopes[i]);
        }
        median = distance_ns < least_ns ? slopes[i] : median;
        least_ns = MINIMUM(least_ns, distance_ns);
    }
    return median;
}

static bool mark_floor(struct floor *floor, const struct weft_message *message)
{
    const struct mark mark = {message->send_ns, message->receive_ns, 0, 0};
    if (floor->room == 0) {
        /* Which message is quickest depends on the drift, so the last blocks' is carried on. */
        floor->slope = floor->marks.count > TREND_REACH ? trend(floor, floor->marks.count - 2) : 0;
        floor->room = floor->block - 1;
        return VECTOR_PUSH(&floor->marks, mark);
    }
    floor->room--;
    struct mark *last = &floor->marks.items[floor->marks.count - 1];
    if (rise_ns(last, mark.send_ns, mark.receive_ns) < floor->slope * run_ns(last, mark.send_ns)) {
        last->send_ns = mark.send_ns;
        last->receive_ns = mark.receive_ns;
    }
    return true;
}

/* Returns the size from which a shift stands out. */
static double measure_shifts(struct floor *floor)
{
    double sizes_ns[MOST_BLOCKS];
    const size_t count = floor->marks.count - 1;
    for (size_t i = 0; i < count; i++) {
        struct mark *mark = &floor->marks.items[i];
        mark->slope = trend(floor, i);
        mark->shift_ns = rise_ns(mark, mark[1].send_ns, mark[1].receive_ns) -
                         mark->slope * run_ns(mark, mark[1].send_ns);
        sizes_ns[i] = fabs(mark->shift_ns);
    }
    qsort(sizes_ns, count, sizeof *sizes_ns, weft_double_order);
    return LEAST_SHIFT_NS + SHIFT_OVER_NOISE * sizes_ns[count / 2];
}

struct finder {
    const struct fit *fit;
    bool wants_sharp;
    const struct link *link;
    struct floor floors[DIRECTIONS];
    sign_vector signs;
};

/* A message well below the higher floor is surely on the lower one's side of the shift. */
static enum weft_status narrow(const struct finder *finder, enum direction way, size_t index,
                               struct mark ends[2], struct weft_error **error)
{
    const struct link *link = finder->link;
    const struct mark *from = &finder->floors[way].marks.items[index];
    const bool rises = from->shift_ns > 0;
    /* Nearer the higher floor, the two sides of a slew's ramp disagree on when it was. */
    const double share = !finder->wants_sharp ? 0.5 : rises ? 0.875 : 0.125;
    const int64_t first_x = way == FORWARD ? from->send_ns : from->receive_ns;
    const int64_t last_x = way == FORWARD ? from[1].send_ns : from[1].receive_ns;
    const struct spool *messages = &finder->fit->cluster->sync->messages;
    struct spool_reader reader;
    uint64_t first = link->first;
    const uint64_t end = first + weft_link_count(link);
    for (uint64_t last = end; last - first > COUNT_OF(reader.window);) {
        const uint64_t middle = first + (last - first) / 2;
        weft_spool_read(messages, middle, middle + 1, &reader);
        const struct weft_message *message = weft_spool_next(&reader);
        TRY(weft_spool_finish(&reader, error));
        *(weft_message_x(message) < first_x ? &first : &last) = middle;
    }
    weft_spool_read(messages, first, end, &reader);
    const struct weft_message *message = NULL;
    while ((message = weft_spool_next(&reader)) && weft_message_x(message) < last_x) {
        if (weft_message_direction(message) == way && weft_message_x(message) > first_x &&
            rise_ns(from, message->send_ns, message->receive_ns) <
                from->slope * run_ns(from, message->send_ns) + share * from->shift_ns &&
            !weft_messages_contain(&finder->fit->dropped, message)) {
            ends[!rises] = (struct mark){message->send_ns, message->receive_ns, 0, 0};
            if (!rises) {
                break;
            }
        }
    }
    return weft_spool_finish(&reader, error);
}

static bool add_sign(struct finder *finder, uint32_t host, int64_t one_ns, int64_t other_ns,
                     double gain_ns, bool is_received)
{
    struct clock_step step = {weft_clock_owner(finder->fit->cluster->sync, host),
                              MINIMUM(one_ns, other_ns), MAXIMUM(one_ns, other_ns),
                              weft_round_ns(gain_ns)};
    step = finder->wants_sharp ? weft_step_with_repeats(step) : step;
    return VECTOR_PUSH(&finder->signs,
                       (struct sign){step, is_received, isnan(finder->link->round_trip_ns)});
}

static enum weft_status find_shifts(struct finder *finder, enum direction way,
                                    struct weft_error **error)
{
    struct floor *floor = &finder->floors[way];
    if (floor->marks.count < LEAST_BLOCKS) {
        return WEFT_OK;
    }
    const double least_ns = measure_shifts(floor);
    for (size_t i = 0; i + 1 < floor->marks.count; i++) {
        struct mark ends[2] = {floor->marks.items[i], floor->marks.items[i + 1]};
        const double shift_ns = ends[0].shift_ns;
        const double beside_ns =
            fmax(i > 0 ? fabs(floor->marks.items[i - 1].shift_ns) : 0, fabs(ends[1].shift_ns));
        if (fabs(shift_ns) < least_ns || (finder->wants_sharp && fabs(shift_ns) < 2 * beside_ns)) {
            continue;
        }
        TRY(narrow(finder, way, i, ends, error));
        const uint32_t *hosts = finder->link->hosts;
        if (!add_sign(finder, hosts[way], ends[0].send_ns, ends[1].send_ns, -shift_ns, false) ||
            !add_sign(finder, hosts[1 - way], ends[0].receive_ns, ends[1].receive_ns, shift_ns,
                      true)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status search_link(struct finder *finder, struct weft_error **error)
{
    const struct link *link = finder->link;
    for (size_t way = 0; way < DIRECTIONS; way++) {
        struct floor *floor = &finder->floors[way];
        const uint64_t short_block = MAXIMUM(LEAST_BLOCK, link->counts[way] / USUAL_BLOCK);
        floor->block =
            MAXIMUM(MINIMUM(short_block, USUAL_BLOCK), link->counts[way] / MOST_BLOCKS + 1);
        floor->marks.count = floor->room = 0;
    }
    struct spool_reader reader;
    weft_link_read(finder->fit->cluster->sync, link, &reader);
    for (const struct weft_message *message; (message = weft_spool_next(&reader));) {
        if (!weft_messages_contain(&finder->fit->dropped, message) &&
            !mark_floor(&finder->floors[weft_message_direction(message)], message)) {
            return weft_fail_memory(error);
        }
    }
    TRY(weft_spool_finish(&reader, error));
    TRY(find_shifts(finder, FORWARD, error));
    return find_shifts(finder, BACKWARD, error);
}

static int compare_signs(const void *first, const void *second)
{
    const struct sign *a = first;
    const struct sign *b = second;
    int order = weft_step_order(&a->step, &b->step);
    order = order ? order : COMPARE(a->step.before_ns, b->step.before_ns);
    order = order ? order : COMPARE(a->step.size_ns, b->step.size_ns);
    order = order ? order : COMPARE(a->is_received, b->is_received);
    return order ? order : COMPARE(a->is_one_way, b->is_one_way);
}

/* The greatest step that this sign and a later one agree on; of size 0 if there is none. */
static struct clock_step confirm(const struct sign *sign, const struct sign *end,
                                 bool is_one_way_only)
{
    const struct clock_step *own = &sign->step;
    struct clock_step best = {0};
    for (const struct sign *other = sign + 1;
         other < end && other->step.host == own->host && other->step.after_ns < own->before_ns;
         other++) {
        const int64_t sizes_ns[2] = {llabs(own->size_ns), llabs(other->step.size_ns)};
        /* Noise can halve a shift, and congestion can be any size. */
        const int64_t size_ns =
            MINIMUM(MAXIMUM(sizes_ns[0], sizes_ns[1]) / 2, MINIMUM(sizes_ns[0], sizes_ns[1])) * 2;
        if (other->is_received != sign->is_received &&
            (other->step.size_ns < 0) == (own->size_ns < 0) && size_ns > llabs(best.size_ns) &&
            (!is_one_way_only || sign->is_one_way || other->is_one_way)) {
            best = (struct clock_step){own->host, other->step.after_ns,
                                       MINIMUM(own->before_ns, other->step.before_ns),
                                       own->size_ns < 0 ? -size_ns : size_ns};
        }
    }
    return best;
}

enum weft_status weft_find_jumps(const struct fit *fit, enum jump_kind kind, step_vector *jumps,
                                 struct weft_error **error)
{
    const struct cluster *cluster = fit->cluster;
    struct finder finder = {.fit = fit, .wants_sharp = kind == JUMPS_SHARP_ONE_WAY};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < cluster->links.count; i++) {
        finder.link = cluster->links.items[i];
        if (weft_link_is_held(cluster->sync, finder.link)) {
            status = search_link(&finder, error);
        }
    }
    sign_vector *signs = &finder.signs;
    if (status == WEFT_OK) {
        TEAM_GATHER(cluster->sync->team, signs, &status, error);
    }
    VECTOR_SORT(signs, compare_signs);
    for (size_t i = 0; status == WEFT_OK && i < signs->count; i++) {
        const struct clock_step jump =
            confirm(&signs->items[i], signs->items + signs->count, finder.wants_sharp);
        if (jump.size_ns != 0 && !VECTOR_PUSH(jumps, jump)) {
            status = weft_fail_memory(error);
        }
    }
    VECTOR_SORT(jumps, weft_step_order);
    VECTOR_RELEASE(&finder.floors[FORWARD].marks);
    VECTOR_RELEASE(&finder.floors[BACKWARD].marks);
    VECTOR_RELEASE(signs);
    return status;
}
