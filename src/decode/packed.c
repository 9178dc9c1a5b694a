#include "decode/packed.h"

#include "decode/roll.h"

#define LONGEST_QUICK_STEP (UINT64_C(1) << 48) /* so no sum of a trail's steps overflows */

/* What the loops keep in registers. */
struct taker {
    uint64_t stamp_mask;
    uint64_t longest_step;
    uint32_t header_bits;
    const struct packet_view *view;
    uint64_t origin_ns;
    struct weft_event *next;
    uint64_t cycles;
};

static ALWAYS_INLINE struct taker load_taker(const struct scan *scan)
{
    const struct common_header *header = &scan->stream_class->common_header;
    return (struct taker){header->stamp.mask,
                          MINIMUM(weft_longest_usual_step(header->stamp.mask), LONGEST_QUICK_STEP),
                          header->size_bytes * 8,
                          scan->view,
                          scan->origin_ns,
                          scan->next,
                          scan->cycles};
}

static ALWAYS_INLINE void store_taker(struct scan *scan, const struct taker *taker, size_t position)
{
    /* The clock only went forward, so its last value is the greatest, unless it overflowed. */
    scan->all_cycles |= taker->cycles >= scan->cycles ? taker->cycles : UINT64_MAX;
    scan->next = taker->next;
    scan->cycles = taker->cycles;
    scan->position_bits = (uint64_t)position * 8;
}

static ALWAYS_INLINE uint64_t step_to(const struct taker *taker, uint64_t stamp)
{
    return (stamp - taker->cycles) & taker->stamp_mask;
}

/* False, with nothing done, if the stamp is odd. */
static ALWAYS_INLINE bool advance_clock(struct taker *taker, uint64_t stamp)
{
    const uint64_t step = step_to(taker, stamp);
    if (UNLIKELY(step > taker->longest_step) || UNLIKELY((stamp & taker->stamp_mask) == 0)) {
        return false;
    }
    taker->cycles += step;
    return true;
}

static ALWAYS_INLINE void put_event(const struct taker *taker, size_t position,
                                    uint32_t class_index)
{
    struct weft_event *event = taker->next;
    event->time_ns = (int64_t)(taker->cycles + taker->origin_ns);
    event->cycles = taker->cycles;
    event->view = taker->view;
    event->class_index = class_index;
    event->body_bits = (uint32_t)position * 8 + taker->header_bits;
}

/* Marks of one trail, from the one at which the scan stands. */
struct stretch {
    const uint64_t *stamps;
    const uint32_t *class_indexes;
    const uint32_t *starts;
    size_t count;
};

/* Whether no stamp is odd, and all lie within one usual step, so that each tells its time without
 * the others. The compiler turns this loop into vector instructions. */
static ALWAYS_INLINE bool is_brief(const struct taker *taker, struct stretch stretch)
{
    const uint64_t mask = taker->stamp_mask;
    uint64_t sum = step_to(taker, stretch.stamps[0]);
    uint64_t all_steps = sum;
    uint64_t zero_signs = 0;
    for (size_t i = 1; i < stretch.count; i++) {
        const uint64_t step = (stretch.stamps[i] - stretch.stamps[i - 1]) & mask;
        sum += step;
        all_steps |= step;
        zero_signs |= (stretch.stamps[i] & mask) - 1;
    }
    return zero_signs <= INT64_MAX && all_steps < LONGEST_QUICK_STEP && sum <= taker->longest_step;
}

static ALWAYS_INLINE void store_brief(struct taker *taker, struct stretch stretch)
{
    struct taker each = *taker;
#pragma GCC unroll 4
    for (size_t i = 0; i < stretch.count; i++, each.next++) {
        each.cycles = taker->cycles + step_to(taker, stretch.stamps[i]);
        put_event(&each, stretch.starts[i], stretch.class_indexes[i]);
    }
    *taker = each;
}

/* The last event is stored all the same, for its time to be checked. */
static ALWAYS_INLINE void count_brief(struct taker *taker, struct stretch stretch,
                                      const struct scan *scan)
{
    uint64_t *counts = scan->counts;
    const size_t first_class = scan->first_class;
    const size_t last = stretch.count - 1;
#pragma GCC unroll 4
    for (size_t i = 0; i < last; i++) {
        counts[stretch.class_indexes[i] - first_class]++;
    }
    taker->cycles += step_to(taker, stretch.stamps[last]);
    put_event(taker, stretch.starts[last], stretch.class_indexes[last]);
    taker->next++;
}

/* Lists the wanted ones among the first `count` marks, and returns how many they are. */
static ALWAYS_INLINE size_t choose(uint32_t *chosen, const uint32_t *class_indexes, size_t count,
                                   const bool *wanted)
{
    size_t chosen_count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        chosen[chosen_count] = (uint32_t)i;
        chosen_count += wanted[class_indexes[i]];
    }
    return chosen_count;
}

static ALWAYS_INLINE void put_chosen(struct taker *taker, struct stretch stretch,
                                     const uint32_t *chosen, size_t count)
{
    for (size_t i = 0; i < count; i++, taker->next++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it lets a bool exceed 1 */
        const uint32_t step = chosen[i];
        taker->cycles += step_to(taker, stretch.stamps[step]);
        put_event(taker, stretch.starts[step], stretch.class_indexes[step]);
    }
}

static ALWAYS_INLINE void select_brief(struct taker *taker, struct stretch stretch,
                                       const bool *wanted)
{
    uint32_t chosen[MARK_STEPS];
    put_chosen(taker, stretch, chosen,
               choose(chosen, stretch.class_indexes, stretch.count, wanted));
    taker->cycles += step_to(taker, stretch.stamps[stretch.count - 1]);
}

static ALWAYS_INLINE void count_and_select_brief(struct taker *taker, struct stretch stretch,
                                                 const struct scan *scan)
{
    uint64_t *counts = scan->counts;
    const size_t first_class = scan->first_class;
#pragma GCC unroll 4
    for (size_t i = 0; i < stretch.count; i++) {
        counts[stretch.class_indexes[i] - first_class]++;
    }
    const struct weft_event *stored = taker->next;
    select_brief(taker, stretch, scan->kept_classes);
    for (; stored < taker->next; stored++) {
        counts[stored->class_index - first_class]--;
    }
}

/* Returns how many events were only listed. */
static ALWAYS_INLINE size_t list_brief(struct taker *taker, struct stretch stretch,
                                       const bool *wanted, struct roll *roll)
{
    const uint32_t first = roll->count;
    roll->count += (uint32_t)stretch.count;
    memcpy(roll->class_indexes + first, stretch.class_indexes, stretch.count * sizeof(uint32_t));
    uint64_t *cycles = roll->cycles + first;
    for (size_t i = 0; i < stretch.count; i++) {
        cycles[i] = taker->cycles + step_to(taker, stretch.stamps[i]);
    }
    uint32_t *chosen = roll->ends + (taker->next - roll->stored);
    size_t count = choose(chosen, stretch.class_indexes, stretch.count - 1, wanted);
    chosen[count++] = (uint32_t)stretch.count - 1;
    put_chosen(taker, stretch, chosen, count);
    for (size_t i = 0; i < count; i++) {
        chosen[i] += first + 1;
    }
    return stretch.count - count;
}

/* Returns how many marks came before the first odd one. */
static ALWAYS_INLINE size_t take_each(struct taker *taker, struct stretch stretch,
                                      const bool *wanted)
{
    size_t i = 0;
    for (; i < stretch.count && advance_clock(taker, stretch.stamps[i]); i++) {
        put_event(taker, stretch.starts[i], stretch.class_indexes[i]);
        taker->next += wanted ? wanted[stretch.class_indexes[i]] : 1;
    }
    return i;
}

/* Takes the events of one trail from the current mark on, and moves that mark past them. */
static ALWAYS_INLINE void take_marked(struct scan *scan)
{
    struct taker taker = load_taker(scan);
    const struct trail *trail = &scan->marks.trails[scan->mark_walk];
    const size_t first = scan->mark_step;
    const struct stretch stretch = {
        trail->stamps + first, trail->class_indexes + first, trail->starts + first,
        MINIMUM(trail->count - first, (size_t)(scan->end - scan->next))};
    const bool *wanted = weft_scan_stored_classes(scan);
    size_t taken = stretch.count;
    /* After an odd mark, more are likely, and checking the rest each time would be quadratic. */
    if (scan->is_trail_odd || !is_brief(&taker, stretch)) {
        scan->is_trail_odd = true;
        taken = wanted ? take_each(&taker, stretch, wanted) : take_each(&taker, stretch, NULL);
    } else if (scan->view->roll && scan->wanted_classes) {
        /* Each takes the room of a stored event, so the roll needs no more room than those have. */
        scan->end -= list_brief(&taker, stretch, scan->wanted_classes, scan->view->roll);
    } else if (wanted) {
        select_brief(&taker, stretch, wanted);
    } else if (scan->counts && scan->kept_classes) {
        count_and_select_brief(&taker, stretch, scan);
    } else if (scan->counts) {
        count_brief(&taker, stretch, scan);
    } else {
        store_brief(&taker, stretch);
    }
    scan->mark_step += (uint32_t)taken;
    store_taker(scan, &taker, stretch.starts[taken]);
}

/* Takes the events of the two commonest shapes that start before `until`, one after another. */
static ALWAYS_INLINE void take_unmarked(struct scan *scan, size_t until, bool big_endian)
{
    struct taker taker = load_taker(scan);
    const struct common_header header = scan->stream_class->common_header;
    const struct class_entry *entries = scan->stream_class->entries;
    const uint64_t entry_count = scan->stream_class->entry_count;
    const uint8_t *bytes = scan->view->bytes;
    const size_t limit = (size_t)(scan->view->limit_bits / 8);
    const bool *wanted = weft_scan_stored_classes(scan);
    const struct weft_event *end = scan->end;
    size_t position = (size_t)(scan->position_bits / 8);
    while (taker.next < end && position < until) {
        const uint64_t id = weft_header_part(bytes + position, header.id, big_endian);
        if (UNLIKELY(id >= entry_count)) {
            break;
        }
        const struct class_entry *entry = &entries[id];
        size_t after = position + entry->fixed_bytes;
        if (entry->shape != SHAPE_FIXED) {
            if (entry->shape != SHAPE_ONE_TEXT || after > limit) {
                break;
            }
            after += weft_find_zero(bytes + position + entry->text_offset_bytes, limit - after) + 1;
        }
        if (UNLIKELY(after > limit) ||
            !advance_clock(&taker, weft_header_part(bytes + position, header.stamp, big_endian))) {
            break;
        }
        put_event(&taker, position, entry->class_index);
        taker.next += wanted ? wanted[entry->class_index] : 1;
        position = after;
    }
    store_taker(scan, &taker, position);
}

static void enter_trail(struct scan *scan, uint32_t index)
{
    scan->mark_walk = index;
    scan->mark_step = 0;
    scan->is_trail_odd = false;
}

/* Moves to the first mark at or after `position` whose stamp is not zero, and returns its start.
 * Without one, returns the end of what was marked. */
static size_t find_mark(struct scan *scan, size_t position)
{
    struct marks *marks = &scan->marks;
    const uint64_t stamp_mask = scan->stream_class->common_header.stamp.mask;
    if (position >= marks->end_bytes) {
        weft_mark_events(marks, scan->stream_class, scan->view, position, &scan->walk);
        enter_trail(scan, 0);
    }
    for (; scan->mark_walk < MARK_WALKS; enter_trail(scan, scan->mark_walk + 1)) {
        const struct trail *trail = &marks->trails[scan->mark_walk];
        for (uint32_t step = scan->mark_step; step < trail->count; step++) {
            if (trail->starts[step] >= position && (trail->stamps[step] & stamp_mask) != 0) {
                scan->mark_step = step;
                return trail->starts[step];
            }
        }
    }
    return marks->end_bytes;
}

static ALWAYS_INLINE void take_ordinary(struct scan *scan, bool big_endian)
{
    while (scan->next < scan->end) {
        const uint64_t before_bits = scan->position_bits;
        const size_t mark = find_mark(scan, (size_t)(before_bits / 8));
        if (mark == before_bits / 8) {
            take_marked(scan);
        } else {
            take_unmarked(scan, mark, big_endian);
        }
        if (scan->position_bits == before_bits) {
            return;
        }
    }
}

static FOR_NEWER_CPU void take_on_newer_cpu(struct scan *scan)
{
    take_ordinary(scan, false);
}

void weft_scan_packed(struct scan *scan)
{
    const bool big_endian = scan->stream_class->common_header.big_endian;
    if (HAS_NEWER_CPU() && !big_endian) {
        take_on_newer_cpu(scan);
    } else {
        take_ordinary(scan, big_endian);
    }
}
