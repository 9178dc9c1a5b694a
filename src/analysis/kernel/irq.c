/* How long interrupts took. */
#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/map.h"

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL},       {"cpu", WEFT_KEY_CPU, NULL},
    {"process", WEFT_KEY_PROCESS, NULL}, {"thread", WEFT_KEY_THREAD, NULL},
    {"command", WEFT_KEY_COMMAND, NULL}, {"mode", WEFT_KEY_MODE, NULL},
    {"irq", WEFT_KEY_MODE, "mode"},      {"irq", WEFT_KEY_SUBMODE_NUMBER, NULL},
    {"irq", WEFT_KEY_SUBMODE, "name"},   {NULL, KEY_KINDS, NULL},
};

struct irq {
    struct weft_grouping grouping;
    bool measures_raises;
    uint64_t unpaired_entries;
    uint64_t unpaired_exits;
    struct map kept_entries; /* the interrupts whose last entry on a CPU the filter kept */
};

static uint64_t entry_key(const struct weft_activity *activity)
{
    return (uint64_t)(uintptr_t)activity->submode * LIMIT_CPUS + (uint64_t)activity->cpu;
}

static void on_interrupt_entry(void *context, const struct weft_activity *activity)
{
    struct irq *irq = context;
    if (weft_run_filter_keeps(irq->grouping.run, activity)) {
        irq->grouping.groups.out_of_memory |=
            !weft_map_put(&irq->kept_entries, entry_key(activity), irq);
    } else {
        (void)weft_map_remove(&irq->kept_entries, entry_key(activity));
    }
}

static void on_interrupt_exit(void *context, const struct call *call)
{
    struct irq *irq = context;
    const struct weft_run *run = irq->grouping.run;
    const int64_t begin_ns = irq->measures_raises ? call->raised_ns : call->begin_ns;
    const int64_t end_ns = irq->measures_raises ? call->begin_ns : call->end_ns;
    const bool has_kept_entry = call->begin_ns != WEFT_TIME_UNKNOWN &&
                                weft_map_get(&irq->kept_entries, entry_key(&call->activity));
    if (!weft_run_covers(run, end_ns) ||
        !(has_kept_entry || weft_run_filter_keeps(run, &call->activity))) {
        return;
    }
    if (begin_ns == WEFT_TIME_UNKNOWN) {
        irq->unpaired_exits += !irq->measures_raises;
    } else {
        const struct weft_subject subject = {.activity = call->activity};
        (void)weft_grouping_add_duration(&irq->grouping, &subject, begin_ns, end_ns);
    }
}

static void on_unfinished(void *context, const struct weft_activity *activity, int64_t begin_ns)
{
    struct irq *irq = context;
    const struct weft_run *run = irq->grouping.run;
    irq->unpaired_entries += activity->submode->mode != WEFT_MODE_SYSCALL &&
                             begin_ns != WEFT_TIME_UNKNOWN && weft_run_covers(run, begin_ns) &&
                             weft_run_filter_keeps_time(run, activity);
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_grouping_shape shape = {
        .keys = keys,
        .default_keys = "irq",
        .worst_keys = "cpu,irq,thread",
        .has_durations = true,
        .order = "total_ns",
    };
    struct irq *irq = context;
    irq->measures_raises = weft_run_argument(run, "raised") != NULL;
    run->topics = TOPIC_INTERRUPTS | TOPIC_RAISES;
    run->needs_hindsight = true;
    return weft_grouping_prepare(context, run, &shape, error);
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct state_observer observer = {
        .context = context,
        .interrupt_entry = run->filter ? on_interrupt_entry : NULL,
        .interrupt_exit = on_interrupt_exit,
        .unfinished = on_unfinished,
    };
    return weft_state_observe(run->state, &observer, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct irq *irq = context;
    if (!irq->measures_raises) {
        TRY(weft_run_advise(run, WEFT_NEED_IRQS | WEFT_NEED_SOFTIRQS, error));
    } else if (!weft_state_recording(run->state)->has_raises) {
        TRY(weft_advise_events(run, "when softirqs were raised is", "'irq_softirq_*'", error));
    }
    TRY(weft_run_count_oddity(
        run, "exits of interrupts left out, as the trace does not show their entry",
        irq->unpaired_exits, error));
    TRY(weft_run_count_oddity(run, "interrupts left out, as the trace does not show their exit",
                              irq->unpaired_entries, error));
    return weft_grouping_finish(context, run, error);
}

static void release(void *context)
{
    struct irq *irq = context;
    weft_map_release(&irq->kept_entries);
    weft_grouping_release(context);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS", "any of host, cpu, process, thread, command, mode, irq (default: irq)"},
    {"raised", NULL, "measure from the raising of a softirq to its entry instead"},
    DURATION_OPTIONS,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_irq_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "irq",
    .summary = "how long interrupts and softirqs took",
    .description = "An interrupt lasts from its entry to its exit, with any that nest in it. Its "
                   "thread is the one that it interrupted. It is kept if --filter keeps "
                   "its entry or exit, with the interrupt as their mode and submode.",
    .examples = "weft irq --by cpu,irq TRACE\n"
                "weft irq --histogram --filter 'state.submode == \"NET_RX\"' TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct irq),
    .prepare = prepare,
    .start = start,
    .finish = finish,
    .present = weft_grouping_present,
    .release = release,
};
