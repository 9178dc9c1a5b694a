#include "format/rtems/timeline.h"

#include "base/vector.h"
#include "model/clock.h"

enum {
    WRAP_TICKS = 1 << 22,
    /* A longer step may be a short one backwards, which an anchor can confirm. */
    DOUBTFUL_TICKS = WRAP_TICKS / 2,
    /* With no anchor to ask, only a step longer than this may be taken for one. */
    VERY_DOUBTFUL_TICKS = WRAP_TICKS / 16 * 15,
    LARGEST_TICKS = 1 << 30,
    ROUNDING_UPTIME = 4, /* just under a nanosecond */
    MOST_HELD_ITEMS = 1 << 20,
    RETAINED_ITEMS = 1 << 12,
};

/* The held items that have stamps. */
struct stretch {
    size_t count;
    uint32_t first_stamp;
    uint32_t last_stamp;
    int64_t ticks;     /* from the CPU's stamp to the last */
    size_t long_steps; /* how many were taken as backwards */
};

enum weft_status weft_rtems_timeline_start(struct timeline *timeline, const struct target *target,
                                           struct emitter *emitter, struct weft_error **error)
{
    *timeline = (struct timeline){
        .target = target,
        .emitter = emitter,
        .cpus = calloc(target->cpu_count, sizeof *timeline->cpus),
        .uptime_per_tick = ((UINT64_C(1) << 63) + target->frequency_hz - 1) / target->frequency_hz,
    };
    if (!timeline->cpus) {
        return weft_fail_memory(error);
    }
    for (uint32_t index = 0; index < target->cpu_count; index++) {
        timeline->cpus[index].number = index;
    }
    return WEFT_OK;
}

static uint32_t ticks_between(uint32_t from_stamp, uint32_t to_stamp)
{
    return (to_stamp - from_stamp) & (WRAP_TICKS - 1);
}

/* In two halves, since the product needs more than 64 bits. */
static uint64_t scale_ticks(const struct timeline *timeline, uint64_t ticks)
{
    const uint64_t fraction = timeline->uptime_per_tick & INT32_MAX;
    return ticks * (timeline->uptime_per_tick >> 31) + (ticks * fraction >> 31);
}

static uint64_t duration_of(const struct timeline *timeline, uint64_t ticks)
{
    if (LIKELY(ticks < LARGEST_TICKS)) {
        return scale_ticks(timeline, ticks);
    }
    const uint32_t frequency_hz = timeline->target->frequency_hz;
    return (ticks / frequency_hz << 32) + scale_ticks(timeline, ticks % frequency_hz);
}

/* Never before the boot. */
static uint64_t uptime_after(const struct timeline *timeline, uint64_t uptime, int64_t ticks)
{
    if (LIKELY(ticks >= 0)) {
        return uptime + duration_of(timeline, (uint64_t)ticks);
    }
    const uint64_t duration = duration_of(timeline, (uint64_t)-ticks);
    return uptime - MINIMUM(uptime, duration);
}

static uint64_t uptime_now(const struct timeline *timeline, const struct timeline_cpu *cpu)
{
    return uptime_after(timeline, cpu->base_uptime, cpu->ticks);
}

static uint64_t uptime_to_ns(uint64_t uptime)
{
    return (uptime >> 32) * NS_PER_SECOND + ((uptime & UINT32_MAX) * NS_PER_SECOND >> 32);
}

/* By how many wraps, to the nearest, `later` is after `earlier`. */
static uint64_t wraps_between(const struct timeline *timeline, uint64_t earlier, uint64_t later)
{
    const uint64_t wrap = scale_ticks(timeline, WRAP_TICKS);
    return later > earlier ? (later - earlier + wrap / 2) / wrap : 0;
}

static enum weft_status emit(struct timeline *timeline, const struct timeline_cpu *cpu,
                             const struct item *item, struct weft_error **error)
{
    return weft_rtems_emitter_put(timeline->emitter, cpu->number, uptime_to_ns(cpu->last_uptime),
                                  item, error);
}

/* Adds an event about time, if the format has it. */
static enum weft_status remark(struct timeline *timeline, const struct timeline_cpu *cpu,
                               enum item_kind kind, uint64_t data, struct weft_error **error)
{
    const struct item item = {.data = data, .event = timeline->target->vocabulary.numbers[kind]};
    return item.event != 0 ? emit(timeline, cpu, &item, error) : WEFT_OK;
}

static void take_anchor(struct timeline *timeline, struct timeline_cpu *cpu, uint64_t uptime)
{
    if (!cpu->is_guessed) {
        timeline->doubts.unseen_wraps += wraps_between(timeline, uptime_now(timeline, cpu), uptime);
    }
    cpu->is_guessed = false;
    timeline->witness = cpu;
    cpu->base_uptime = uptime;
    cpu->ticks = 0;
}

static NEVER_INLINE enum weft_status emit_deferred(struct timeline *timeline,
                                                   struct timeline_cpu *cpu, uint64_t latest_uptime,
                                                   struct weft_error **error)
{
    for (size_t index = 0; index < cpu->deferred_count; index++) {
        const uint64_t uptime = MINIMUM(cpu->deferred[index].uptime, latest_uptime);
        cpu->last_uptime = MAXIMUM(cpu->last_uptime, uptime);
        TRY(emit(timeline, cpu, &cpu->deferred[index].item, error));
    }
    cpu->deferred_count = 0;
    return WEFT_OK;
}

/* The interrupt that makes an anchor can come between the stamping of an item and its storing. In
 * a format that cannot state an adjustment, the anchor moves and the item keeps its true time. */
static bool gives_way(const struct timeline *timeline, const struct item *item)
{
    return UNLIKELY(item->kind == ITEM_UPTIME_LOW || item->kind == ITEM_UPTIME_HIGH) &&
           timeline->target->vocabulary.numbers[ITEM_TIME_ADJUSTMENT] == 0;
}

/* Emits an item `ticks` after the one before. Time in a stream must not decrease, so one that
 * would be earlier repeats the last time. */
static ALWAYS_INLINE enum weft_status step(struct timeline *timeline, struct timeline_cpu *cpu,
                                           const struct item *item, int64_t ticks,
                                           struct weft_error **error)
{
    cpu->ticks += ticks;
    cpu->stamp = item->stamp;
    if (UNLIKELY(item->kind == ITEM_UPTIME_HIGH && cpu->follows_low)) {
        take_anchor(timeline, cpu, item->data << 32 | cpu->uptime_low);
    }
    cpu->follows_low = item->kind == ITEM_UPTIME_LOW;
    cpu->uptime_low = (uint32_t)item->data;
    timeline->doubts.guessed_items += cpu->is_guessed;

    const uint64_t uptime = uptime_now(timeline, cpu);
    if (gives_way(timeline, item)) {
        TRY(cpu->deferred_count < COUNT_OF(cpu->deferred)
                ? WEFT_OK
                : emit_deferred(timeline, cpu, uptime, error));
        cpu->deferred[cpu->deferred_count++] = (struct dated_item){*item, uptime};
        return WEFT_OK;
    }
    if (UNLIKELY(cpu->deferred_count > 0)) {
        TRY(emit_deferred(timeline, cpu, uptime, error));
    }
    if (LIKELY(uptime >= cpu->last_uptime)) {
        cpu->last_uptime = uptime;
    } else if (cpu->last_uptime - uptime > ROUNDING_UPTIME) {
        const uint64_t shortfall = cpu->last_uptime - uptime;
        timeline->doubts.largest_adjustment_ns =
            MAXIMUM(timeline->doubts.largest_adjustment_ns, uptime_to_ns(shortfall));
        TRY(remark(timeline, cpu, ITEM_TIME_ADJUSTMENT, shortfall, error));
    }
    return emit(timeline, cpu, item, error);
}

static int64_t signed_step(uint32_t from_stamp, uint32_t to_stamp, uint32_t longest_ticks)
{
    const uint32_t ticks = ticks_between(from_stamp, to_stamp);
    return ticks > longest_ticks ? (int64_t)ticks - WRAP_TICKS : ticks;
}

/* Takes each step longer than `longest_ticks` as one backwards. */
static struct stretch measure(const struct timeline_cpu *cpu, uint32_t longest_ticks)
{
    struct stretch stretch = {.last_stamp = cpu->stamp};
    for (size_t index = 0; index < cpu->held.count; index++) {
        const struct item *item = &cpu->held.items[index];
        if (!item->is_timed) {
            continue;
        }
        if (stretch.count++ == 0) {
            stretch.first_stamp = item->stamp;
            stretch.last_stamp = cpu->is_unbroken ? cpu->stamp : item->stamp;
        }
        const int64_t ticks = signed_step(stretch.last_stamp, item->stamp, longest_ticks);
        stretch.ticks += ticks;
        stretch.long_steps += ticks < 0;
        stretch.last_stamp = item->stamp;
    }
    return stretch;
}

/* The longest step that is forwards, if at most `steps_back` steps above `least_ticks` are not. */
static uint32_t longest_step_forwards(const struct timeline_cpu *cpu, uint64_t steps_back,
                                      uint32_t least_ticks)
{
    uint32_t greatest_ticks = WRAP_TICKS;
    while (steps_back > 0 && least_ticks < greatest_ticks) {
        const uint32_t middle = (least_ticks + greatest_ticks) / 2;
        if (measure(cpu, middle).long_steps <= steps_back) {
            greatest_ticks = middle;
        } else {
            least_ticks = middle + 1;
        }
    }
    return greatest_ticks;
}

/* Anchors come at least once per wrap, so a longer time without one points to a step back. That
 * says nothing of a target that sends none. */
static uint32_t longest_step_unchecked(const struct timeline_cpu *cpu)
{
    if (cpu->is_guessed && cpu->is_unbroken) {
        return WRAP_TICKS;
    }
    const int64_t ticks = measure(cpu, WRAP_TICKS).ticks + (cpu->is_unbroken ? cpu->ticks : 0);
    const int64_t wraps = (ticks - 1) / WRAP_TICKS;
    return longest_step_forwards(cpu, (uint64_t)MAXIMUM(wraps, 0), VERY_DOUBTFUL_TICKS);
}

/* Items without stamps at the start of the stretch take the time of the first with one. */
static void rebase(struct timeline_cpu *cpu, struct stretch stretch, uint64_t first_uptime)
{
    cpu->has_base = true;
    cpu->is_unbroken = true;
    cpu->is_guessed = false;
    cpu->stamp = stretch.first_stamp;
    cpu->base_uptime = first_uptime;
    cpu->ticks = 0;
    cpu->follows_low = false;
    cpu->last_uptime = MAXIMUM(cpu->last_uptime, first_uptime);
}

static enum weft_status release_held(struct timeline *timeline, struct timeline_cpu *cpu,
                                     uint32_t longest_ticks, struct weft_error **error)
{
    bool owes_remark = cpu->is_guessed;
    for (size_t index = 0; index < cpu->held.count; index++) {
        const struct item *item = &cpu->held.items[index];
        if (!item->is_timed) {
            TRY(emit(timeline, cpu, item, error));
            continue;
        }
        if (owes_remark) {
            owes_remark = false;
            TRY(remark(timeline, cpu, ITEM_UNRELIABLE_TIME, 0, error));
        }
        const int64_t ticks = signed_step(cpu->stamp, item->stamp, longest_ticks);
        timeline->doubts.steps_back += ticks < 0;
        TRY(step(timeline, cpu, item, ticks, error));
    }
    cpu->held.count = 0;
    if (cpu->held.capacity > RETAINED_ITEMS) {
        VECTOR_RELEASE(&cpu->held);
    }
    return WEFT_OK;
}

/* The held items end with an anchor. */
static enum weft_status settle(struct timeline *timeline, struct timeline_cpu *cpu, uint64_t uptime,
                               struct weft_error **error)
{
    if (cpu->is_unbroken && !cpu->is_guessed) {
        const int64_t ticks = cpu->ticks + measure(cpu, WRAP_TICKS).ticks;
        const uint64_t false_wraps =
            wraps_between(timeline, uptime, uptime_after(timeline, cpu->base_uptime, ticks));
        return release_held(timeline, cpu, longest_step_forwards(cpu, false_wraps, DOUBTFUL_TICKS),
                            error);
    }
    cpu->is_unbroken = false;
    const uint32_t longest_ticks = longest_step_unchecked(cpu);
    const struct stretch stretch = measure(cpu, longest_ticks);
    rebase(cpu, stretch, uptime_after(timeline, uptime, -stretch.ticks));
    return release_held(timeline, cpu, longest_ticks, error);
}

/* As early as the stamps allow. But CPUs share a counter and are drained together, so if no anchor
 * of its own is to come, a CPU's items end near those of another. */
static uint64_t guess_first_uptime(const struct timeline *timeline, const struct timeline_cpu *cpu,
                                   struct stretch stretch, bool is_last)
{
    const uint64_t earliest = uptime_after(timeline, uptime_now(timeline, cpu),
                                           ticks_between(cpu->stamp, stretch.first_stamp));
    const struct timeline_cpu *witness = timeline->witness;
    if (!witness || witness == cpu || (cpu->has_base && !is_last)) {
        return earliest;
    }
    const int64_t lead_ticks = signed_step(witness->stamp, stretch.last_stamp, WRAP_TICKS / 2);
    const uint64_t beside =
        uptime_after(timeline, uptime_now(timeline, witness), lead_ticks - stretch.ticks);
    return MAXIMUM(earliest, beside);
}

static enum weft_status settle_without_anchor(struct timeline *timeline, struct timeline_cpu *cpu,
                                              bool is_last, struct weft_error **error)
{
    const uint32_t longest_ticks = longest_step_unchecked(cpu);
    const struct stretch stretch = measure(cpu, longest_ticks);
    if (!cpu->is_unbroken && stretch.count > 0) {
        uint64_t uptime = guess_first_uptime(timeline, cpu, stretch, is_last);
        TRY(weft_rtems_emitter_note_time(timeline->emitter, cpu->number, &uptime, error));
        rebase(cpu, stretch, uptime);
        cpu->is_guessed = true;
    } else if (!cpu->has_base) {
        cpu->last_uptime = timeline->witness ? timeline->witness->last_uptime : cpu->last_uptime;
        TRY(weft_rtems_emitter_note_time(timeline->emitter, cpu->number, &cpu->last_uptime, error));
    }
    return release_held(timeline, cpu, longest_ticks, error);
}

static NEVER_INLINE enum weft_status hold(struct timeline *timeline, struct timeline_cpu *cpu,
                                          const struct item *item, struct weft_error **error)
{
    if (!VECTOR_PUSH(&cpu->held, *item)) {
        return weft_fail_memory(error);
    }
    if (item->kind == ITEM_UPTIME_HIGH && cpu->held.count > 1) {
        const struct item *low = &cpu->held.items[cpu->held.count - 2];
        if (low->kind == ITEM_UPTIME_LOW) {
            return settle(timeline, cpu, item->data << 32 | (uint32_t)low->data, error);
        }
    }
    return cpu->held.count < MOST_HELD_ITEMS ? WEFT_OK
                                             : settle_without_anchor(timeline, cpu, false, error);
}

enum weft_status weft_rtems_timeline_add(struct timeline *timeline, uint32_t cpu,
                                         const struct item *item, struct weft_error **error)
{
    struct timeline_cpu *state = &timeline->cpus[cpu];
    if (UNLIKELY(!state->is_unbroken || state->held.count > 0)) {
        return hold(timeline, state, item, error);
    }
    if (UNLIKELY(!item->is_timed)) {
        return emit(timeline, state, item, error);
    }
    const uint32_t ticks = ticks_between(state->stamp, item->stamp);
    return LIKELY(ticks <= DOUBTFUL_TICKS) ? step(timeline, state, item, ticks, error)
                                           : hold(timeline, state, item, error);
}

enum weft_status weft_rtems_timeline_lose(struct timeline *timeline, uint32_t cpu, uint64_t count,
                                          struct weft_error **error)
{
    struct timeline_cpu *state = &timeline->cpus[cpu];
    const size_t held_count = state->held.count;
    if (held_count > 0 && state->held.items[held_count - 1].kind == ITEM_OVERFLOW) {
        state->held.items[held_count - 1].data += count;
        return WEFT_OK;
    }
    if (measure(state, WRAP_TICKS).count > 0) {
        TRY(settle_without_anchor(timeline, state, false, error));
    }
    TRY(emit_deferred(timeline, state, UINT64_MAX, error));
    state->is_unbroken = false;
    const struct item overflow = {
        .data = count,
        .event = timeline->target->vocabulary.numbers[ITEM_OVERFLOW],
        .kind = ITEM_OVERFLOW,
    };
    return hold(timeline, state, &overflow, error);
}

enum weft_status weft_rtems_timeline_finish(struct timeline *timeline, struct weft_error **error)
{
    for (uint32_t index = 0; index < timeline->target->cpu_count; index++) {
        TRY(settle_without_anchor(timeline, &timeline->cpus[index], true, error));
        TRY(emit_deferred(timeline, &timeline->cpus[index], UINT64_MAX, error));
    }
    return WEFT_OK;
}

void weft_rtems_timeline_release(struct timeline *timeline)
{
    for (uint32_t index = 0; timeline->cpus && index < timeline->target->cpu_count; index++) {
        VECTOR_RELEASE(&timeline->cpus[index].held);
    }
    free(timeline->cpus);
}
