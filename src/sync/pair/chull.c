/* The steepest and the flattest line between the two hulls, and their bisector. */
#include "sync/pair/pair.h"

#include "base/bisect.h"

enum {
    /* Real hulls have tens of corners. The fallback line, which promises nothing, tries this many
     * of each. */
    FALLBACK_CORNERS = 64
};

/* Of the first `count` corners of a hull, all left of `point`, the one where a line from `point`
 * touches it: `sign` times the slope falls to there, and then rises. */
static struct line tangent(const struct weft_message *corners, size_t count,
                           const struct weft_message *point, double sign)
{
    const size_t first = BISECT(i, count - 1,
                                sign * weft_line_through(&corners[i + 1], point).drift <
                                    sign * weft_line_through(&corners[i], point).drift);
    return weft_line_through(&corners[first], point);
}

/* The line of least `sign` times slope from a corner of `left` to a later one of `right`. Sets
 * `*crossed` if two corners at one x are the wrong way round. */
static bool find_extreme(const message_vector *left, const message_vector *right, double sign,
                         struct line *extreme, bool *crossed)
{
    bool found = false;
    size_t earlier = 0;
    for (size_t i = 0; i < right->count; i++) {
        const struct weft_message *point = &right->items[i];
        while (earlier < left->count &&
               weft_message_x(&left->items[earlier]) < weft_message_x(point)) {
            earlier++;
        }
        if (earlier < left->count &&
            weft_message_x(&left->items[earlier]) == weft_message_x(point)) {
            const int64_t y = weft_message_y(&left->items[earlier]);
            *crossed |= sign * COMPARE(weft_message_y(point), y) < 0;
        }
        if (earlier > 0) {
            const struct line line = tangent(left->items, earlier, point, sign);
            if (!found || sign * line.drift < sign * extreme->drift) {
                *extreme = line;
                found = true;
            }
        }
    }
    return found;
}

static struct line bisect(const struct line *flattest, const struct line *steepest)
{
    const double flat_length = hypot(1, 1 + flattest->drift);
    const double share = flat_length / (flat_length + hypot(1, 1 + steepest->drift));
    struct line middle = *flattest;
    middle.offset_ns = -share * weft_line_residual_ns(steepest, middle.x_ns, middle.y_ns);
    middle.drift = share * steepest->drift + (1 - share) * flattest->drift;
    return middle;
}

static double violation_ns(const struct hulls *hulls, const struct line *line)
{
    double sum_ns = 0;
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        const message_vector *side = &hulls->sides[direction];
        for (size_t i = 0; i < side->count; i++) {
            const double height_ns = weft_line_height_ns(line, &side->items[i]);
            sum_ns += fmax(0, direction == FORWARD ? -height_ns : height_ns);
        }
    }
    return sum_ns;
}

/* The line through a corner of each hull that is violated least. */
static void fall_back(const struct hulls *hulls, struct link *link)
{
    const message_vector *above = &hulls->sides[FORWARD];
    const message_vector *below = &hulls->sides[BACKWARD];
    link->result = PAIR_FAIL;
    link->has_flattest = link->has_steepest = false;
    for (size_t i = 0; i < above->count; i += above->count / FALLBACK_CORNERS + 1) {
        for (size_t j = 0; j < below->count; j += below->count / FALLBACK_CORNERS + 1) {
            if (weft_message_x(&above->items[i]) == weft_message_x(&below->items[j])) {
                continue;
            }
            const struct line line = weft_line_through(&above->items[i], &below->items[j]);
            const double sum_ns = violation_ns(hulls, &line);
            if (link->result == PAIR_FAIL || sum_ns < link->accuracy) {
                link->result = PAIR_APPROXIMATE;
                link->chosen = line;
                link->accuracy = sum_ns;
            }
        }
    }
}

enum weft_status weft_chull_analyse(const struct pair_task *task, struct weft_error **error)
{
    (void)error;
    struct link *link = task->link;
    const message_vector *above = &task->hulls->sides[FORWARD];
    const message_vector *below = &task->hulls->sides[BACKWARD];
    if (above->count == 0 || below->count == 0) {
        return WEFT_OK;
    }
    bool crossed = false;
    link->has_steepest = find_extreme(below, above, 1, &link->steepest, &crossed);
    link->has_flattest = find_extreme(above, below, -1, &link->flattest, &crossed);
    const bool has_both = link->has_steepest && link->has_flattest;
    if (crossed || (has_both && link->flattest.drift > link->steepest.drift)) {
        fall_back(task->hulls, link);
    } else if (has_both) {
        link->chosen = bisect(&link->flattest, &link->steepest);
        link->accuracy = link->steepest.drift - link->flattest.drift;
        link->result = link->accuracy > 0 ? PAIR_ACCURATE : PAIR_EXACT;
    } else {
        link->result = PAIR_INCOMPLETE;
    }
    return WEFT_OK;
}
