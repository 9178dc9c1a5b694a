/* Telling facts, and holding back the stretches of a run until it has proved sound. */
#include "base/error.h"
#include "io/spill.h"
#include "kernel/machine.h"

enum {
    MODE_BIT = 1,
    PAGE_STRETCHES = 4096,
    PAGE_BYTES = PAGE_STRETCHES * sizeof(struct held_stretch),
    SPILL_MEMORY_BYTES = 256 << 10,
};

_Static_assert(WEFT_FACT_MODE == 1 << MODE_BIT, "subscribers are listed by bit");

enum weft_status weft_state_subscribe(struct weft_state *state, unsigned kinds, fact_taker *take,
                                      void *context, struct weft_error **error)
{
    state->kinds |= kinds;
    for (size_t bit = 0; bit < FACT_KINDS; bit++) {
        if (kinds >> bit & 1 &&
            !VECTOR_PUSH(&state->subscribers[bit], (struct subscriber){take, NULL, context})) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

void weft_state_unsubscribe_all(struct weft_state *state)
{
    state->kinds = 0;
    for (size_t bit = 0; bit < FACT_KINDS; bit++) {
        VECTOR_RELEASE(&state->subscribers[bit]);
    }
}

void weft_state_take_stretches(struct weft_state *state, stretch_taker *take)
{
    state->subscribers[MODE_BIT].items[state->subscribers[MODE_BIT].count - 1].take_stretches =
        take;
}

void weft_state_filter_facts(struct weft_state *state, fact_filter *keeps, void *context)
{
    state->keeps = keeps;
    state->keeps_context = context;
}

static ALWAYS_INLINE void tell_subscribers(const struct weft_state *state,
                                           const struct weft_fact *fact)
{
    const int bit = __builtin_ctz(fact->kind | 1U << (FACT_KINDS - 1));
    for (size_t i = 0; i < state->subscribers[bit].count; i++) {
        const struct subscriber *subscriber = &state->subscribers[bit].items[i];
        subscriber->take(subscriber->context, fact);
    }
}

static NEVER_INLINE void note_crossing(struct weft_state *state, const struct weft_fact *fact)
{
    const struct crossing crossing = {*fact, fact->cause ? *fact->cause : (struct weft_cause){0},
                                      state->border_count};
    state->out_of_memory |= !VECTOR_PUSH(&state->crossings, crossing);
}

void weft_state_tell(struct weft_state *state, const struct weft_fact *fact)
{
    if (UNLIKELY(fact->begin_ns < state->border_ns) && fact->begin_ns != WEFT_TIME_UNKNOWN) {
        note_crossing(state, fact);
    }
    tell_subscribers(state, fact);
}

void weft_cpu_doubt_stretch(struct weft_state *state, struct cpu *cpu)
{
    cpu->activity.submode = state->plain[WEFT_MODE_UNKNOWN];
    /* A replay that stops at the border ends that stretch itself, and need be told only this. */
    if (cpu->stretch_begin_ns < state->border_ns) {
        const struct weft_fact doubt =
            weft_fact_of(WEFT_FACT_MODE, cpu->activity, cpu->stretch_begin_ns, state->now_ns);
        note_crossing(state, &doubt);
    }
}

/* A thread may keep its CPU for the whole trace. */
static bool spill_page(struct weft_state *state, struct held_stretches *held)
{
    uint64_t offset = 0;
    state->spill = state->spill ? state->spill : weft_spill_create(SPILL_MEMORY_BYTES);
    if (!state->spill ||
        !weft_spill_append(state->spill, held->latest.items, PAGE_BYTES, &offset) ||
        !VECTOR_PUSH(&held->spilled, offset)) {
        return false;
    }
    held->latest.count = 0;
    state->spilled_count++;
    return true;
}

bool weft_cpu_make_room(struct weft_state *state, struct cpu *cpu)
{
    struct held_stretches *held = &cpu->held;
    const size_t count = held->latest.count;
    if (count == PAGE_STRETCHES ? spill_page(state, held)
                                : VECTOR_RESERVE(&held->latest, count + 1)) {
        return true;
    }
    state->out_of_memory = true;
    return false;
}

static void take_each(const struct subscriber *subscriber, struct weft_fact fact,
                      const struct held_stretch *stretches, size_t count)
{
    for (size_t i = 0; i < count; i++, fact.begin_ns = fact.end_ns) {
        fact.end_ns = stretches[i].end_ns;
        fact.activity.submode = stretches[i].submode;
        subscriber->take(subscriber->context, &fact);
    }
}

/* Moves the beginning of `first` past them. */
static void tell_stretches(const struct weft_state *state, struct weft_fact *first,
                           struct held_stretch *stretches, size_t count)
{
    for (size_t i = 0; UNLIKELY(!first->activity.thread) && i < count; i++) {
        stretches[i].submode = state->plain[WEFT_MODE_UNKNOWN];
    }
    for (size_t i = 0; count > 0 && i < state->subscribers[MODE_BIT].count; i++) {
        const struct subscriber *subscriber = &state->subscribers[MODE_BIT].items[i];
        if (subscriber->take_stretches) {
            subscriber->take_stretches(subscriber->context, first, stretches, count);
        } else {
            take_each(subscriber, *first, stretches, count);
        }
    }
    first->begin_ns = count > 0 ? stretches[count - 1].end_ns : first->begin_ns;
}

static NEVER_INLINE void tell_spilled(struct weft_state *state, struct weft_fact *fact,
                                      struct held_stretches *held)
{
    struct held_stretch *page = malloc(PAGE_BYTES);
    state->out_of_memory |= !page;
    for (size_t i = 0; page && i < held->spilled.count; i++) {
        state->has_lost_spill |=
            !weft_spill_read(state->spill, held->spilled.items[i], page, PAGE_BYTES);
        tell_stretches(state, fact, page, state->has_lost_spill ? 0 : PAGE_STRETCHES);
    }
    free(page);
    state->spilled_count -= held->spilled.count;
    if (state->spilled_count == 0) {
        weft_spill_destroy(state->spill);
        state->spill = NULL;
    }
    held->spilled.count = 0;
}

void weft_cpu_release_stretches(struct weft_state *state, struct cpu *cpu, bool is_trusted,
                                int64_t value)
{
    struct held_stretches *held = &cpu->held;
    const struct weft_activity activity = {cpu->activity.cpu, is_trusted ? cpu->thread : NULL,
                                           state->plain[WEFT_MODE_UNKNOWN]};
    struct weft_fact fact = weft_fact_of(WEFT_FACT_MODE, activity, held->begin_ns, 0);
    fact.value = value;
    if (UNLIKELY(held->spilled.count > 0)) {
        tell_spilled(state, &fact, held);
    }
    tell_stretches(state, &fact, held->latest.items, held->latest.count);
    held->latest.count = 0;
    held->begin_ns = cpu->stretch_begin_ns;
}

void weft_cpu_destroy(struct cpu *cpu)
{
    if (cpu) {
        VECTOR_RELEASE(&cpu->held.latest);
        VECTOR_RELEASE(&cpu->held.spilled);
    }
}

static void end_open_run(struct weft_state *state, const struct weft_fact *run)
{
    struct cpu *cpu = weft_state_known_cpu(state, run->activity.cpu);
    if (cpu) {
        weft_cpu_end_stretch(state, cpu);
        weft_cpu_release_stretches(state, cpu, run->activity.thread != NULL, run->value);
    } else {
        weft_state_tell_span(state, WEFT_FACT_MODE, run->activity, run->begin_ns, state->now_ns);
    }
}

void weft_state_tell_crossings(struct weft_state *state, const struct crossing *crossings,
                               size_t count)
{
    while (count-- > 0) {
        struct weft_fact fact = crossings[count].fact;
        struct cpu *cpu = weft_state_known_cpu(state, fact.activity.cpu);
        if (fact.kind == WEFT_FACT_MODE) {
            if (cpu) {
                weft_cpu_doubt_stretch(state, cpu);
            }
            continue;
        }
        if (fact.kind == WEFT_FACT_RUN) {
            end_open_run(state, &fact);
        }
        fact.cause = fact.cause && state->topics & TOPIC_CAUSES ? &crossings[count].cause : NULL;
        fact.flags &= ~WEFT_FACT_IS_UNSELECTED;
        tell_subscribers(state, &fact);
    }
}
