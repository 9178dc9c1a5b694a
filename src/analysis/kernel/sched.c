/* How long threads waited for a CPU. */
#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "base/error.h"
#include "base/map.h"
#include "decode/field.h"

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL}, {"cpu", WEFT_KEY_CPU, NULL},         THREAD_KEYS,
    {"wait", WEFT_KEY_TEXT, NULL}, {"priority", WEFT_KEY_NUMBER, NULL}, {0},
};

static enum weft_status take_facts(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    (void)error;
    struct weft_grouping *grouping = context;
    for (const struct weft_fact *wait = facts; wait < facts + count; wait++) {
        const bool is_for_cpu =
            wait->status == WEFT_THREAD_WOKEN || wait->status == WEFT_THREAD_PREEMPTED;
        if (!is_for_cpu || !weft_run_selects(grouping->run, wait)) {
            continue;
        }
        const struct weft_activity coming = {wait->next_cpu, wait->activity.thread,
                                             wait->activity.submode};
        if (wait->flags & WEFT_FACT_IS_CUT) {
            weft_grouping_omit(grouping, &coming,
                               "waits for a CPU left out, as the trace lacks events during them");
        } else if (wait->flags & WEFT_FACT_IS_WHOLE &&
                   weft_grouping_takes(grouping, wait->end_ns - wait->begin_ns)) {
            const struct weft_subject subject = {coming, weft_thread_status_name(wait->status),
                                                 NULL, wait->value};
            (void)weft_grouping_add_duration(grouping, &subject, wait->begin_ns, wait->end_ns);
        }
    }
    return WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_grouping_shape shape = {
        .keys = keys,
        .default_keys = "thread,wait",
        .worst_keys = "cpu,thread,wait,priority",
        .has_durations = true,
        .order = "total_ns",
    };
    weft_run_use_facts(run, WEFT_FACT_WAIT | WEFT_FACTS_FILTERED | WEFT_FACTS_ADD_UP, take_facts);
    return weft_grouping_prepare(context, run, &shape, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    TRY(weft_run_advise(run, WEFT_NEED_SWITCHES | WEFT_NEED_WAITS, error));
    return weft_grouping_store(context, error);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS",
     "any of host, cpu, process, thread, command, cgroup, container, wait, priority (default: "
     "thread,wait)"},
    DURATION_OPTIONS,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_sched_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "sched",
    .summary = "how long threads waited for a CPU",
    .description =
        "A wait is `woken` if it began with the first wake event, and `preempted` if the "
        "thread left its CPU while it could still run. It ends with the switch to the "
        "thread, which gives its window, CPU and priority. --filter tests that switch, "
        "with the waiting thread as its state.",
    .examples = "weft sched --by wait TRACE\n"
                "weft sched --worst 10 TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct weft_grouping),
    .prepare = prepare,
    .finish = finish,
    .present = weft_grouping_present,
    .release = weft_grouping_release,
};
