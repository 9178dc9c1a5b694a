/* How long interrupts took. */
#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/map.h"

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL},
    {"cpu", WEFT_KEY_CPU, NULL},
    THREAD_KEYS,
    {"mode", WEFT_KEY_MODE, NULL},
    {"irq", WEFT_KEY_MODE, "mode"},
    {"irq", WEFT_KEY_SUBMODE_NUMBER, NULL},
    {"irq", WEFT_KEY_SUBMODE, "name"},
    {0},
};

struct irq {
    struct weft_grouping grouping;
    bool measures_raises;
    uint64_t unpaired_exits;
};

static enum weft_status take_facts(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    (void)error;
    struct irq *irq = context;
    for (const struct weft_fact *fact = facts; fact < facts + count; fact++) {
        if (fact->end_ns == WEFT_TIME_UNKNOWN) {
            weft_grouping_omit(&irq->grouping, &fact->activity,
                               "interrupts left out, as the trace does not show their exit");
        } else if (weft_run_selects(irq->grouping.run, fact)) {
            const struct weft_subject subject = {.activity = fact->activity};
            if (fact->begin_ns == WEFT_TIME_UNKNOWN) {
                irq->unpaired_exits++;
            } else {
                (void)weft_grouping_add_duration(&irq->grouping, &subject, fact->begin_ns,
                                                 fact->end_ns);
            }
        }
    }
    return WEFT_OK;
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
    const unsigned kind = irq->measures_raises ? WEFT_FACT_RAISE : WEFT_FACT_INTERRUPT;
    weft_run_use_facts(run, kind | WEFT_FACTS_FILTERED | WEFT_FACTS_ADD_UP, take_facts);
    return weft_grouping_prepare(context, run, &shape, error);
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
    return weft_grouping_store(context, error);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS",
     "any of host, cpu, process, thread, command, cgroup, container, mode, irq (default: irq)"},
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
    .finish = finish,
    .present = weft_grouping_present,
    .release = weft_grouping_release,
};
