/* Each CPU's frequency and idle state. */
#include "kernel/machine.h"

static void tell_level(struct weft_state *state, const struct cpu *cpu, enum power_kind kind,
                       int64_t value, struct weft_window span)
{
    const struct weft_activity activity = {cpu->activity.cpu, NULL,
                                           state->plain[WEFT_MODE_UNKNOWN]};
    struct weft_fact fact =
        weft_fact_of(kind == POWER_FREQUENCY ? WEFT_FACT_FREQUENCY : WEFT_FACT_IDLE_STATE, activity,
                     span.begin_ns, span.end_ns);
    fact.value = value;
    if (span.begin_ns < span.end_ns) {
        weft_state_tell(state, &fact);
    }
}

/* Any CPU may set another's frequency, so any hole may hide a change. */
static void end_level(struct weft_state *state, struct cpu *cpu, enum power_kind kind)
{
    const struct power_level *level = &cpu->levels[kind];
    const struct weft_window *hole = weft_state_hole_since(state, level->since_ns);
    const int64_t certain_ns = hole ? MAXIMUM(hole->begin_ns, level->since_ns) : state->now_ns;
    tell_level(state, cpu, kind, level->value, (struct weft_window){level->since_ns, certain_ns});
    tell_level(state, cpu, kind, WEFT_NO_NUMBER, (struct weft_window){certain_ns, state->now_ns});
}

void weft_cpu_end_levels(struct weft_state *state, struct cpu *cpu)
{
    for (int kind = 0; kind < POWER_KINDS; kind++) {
        if (state->recording.has_power[kind]) {
            end_level(state, cpu, (enum power_kind)kind);
        }
    }
}

static void set_level(struct weft_state *state, const struct binding *binding,
                      const struct weft_event *event, enum power_kind kind)
{
    struct cpu *cpu = weft_state_known_cpu(
        state, (int32_t)weft_event_integer(event, binding->fields[POWER_CPU], -1));
    const int64_t value = weft_event_integer(event, binding->fields[POWER_STATE], WEFT_NO_NUMBER);
    if (cpu) {
        end_level(state, cpu, kind);
        /* Leaving an idle state is -1, in 32 bits without a sign. */
        cpu->levels[kind] = (struct power_level){value == UINT32_MAX ? -1 : value, state->now_ns};
    }
}

void weft_on_frequency(struct weft_state *state, const struct binding *binding,
                       const struct weft_event *event)
{
    set_level(state, binding, event, POWER_FREQUENCY);
}

void weft_on_idle_state(struct weft_state *state, const struct binding *binding,
                        const struct weft_event *event)
{
    set_level(state, binding, event, POWER_IDLE_STATE);
}
