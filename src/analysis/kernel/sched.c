/* How long threads waited for a CPU. */
#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "base/error.h"
#include "base/map.h"
#include "decode/field.h"

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL},       {"cpu", WEFT_KEY_CPU, NULL},
    {"process", WEFT_KEY_PROCESS, NULL}, {"thread", WEFT_KEY_THREAD, NULL},
    {"command", WEFT_KEY_COMMAND, NULL}, {"wait", WEFT_KEY_TEXT, NULL},
    {"priority", WEFT_KEY_NUMBER, NULL}, {NULL, KEY_KINDS, NULL},
};

struct sched {
    struct weft_grouping grouping;
    struct map priorities; /* the field of each class of switch, by its index */
    uint64_t cut_waits;
};

static int64_t priority_in(const struct sched *sched, const struct weft_event *event)
{
    return weft_event_integer(event, weft_map_get(&sched->priorities, event->class_index),
                              WEFT_NO_NUMBER);
}

static void on_wait(void *context, const struct wait *wait)
{
    struct sched *sched = context;
    const struct weft_run *run = sched->grouping.run;
    const bool is_for_cpu =
        wait->status == WEFT_THREAD_WOKEN || wait->status == WEFT_THREAD_PREEMPTED;
    const struct weft_activity activity = {wait->next_cpu, wait->thread, wait->submode};
    if (!is_for_cpu || !weft_run_covers(run, wait->end_ns) ||
        !weft_run_filter_keeps(run, &activity)) {
        return;
    }
    sched->cut_waits += wait->is_cut_by_loss;
    if (wait->is_whole) {
        const struct weft_subject subject = {activity, weft_thread_status_name(wait->status), NULL,
                                             priority_in(sched, weft_run_event(run))};
        (void)weft_grouping_add_duration(&sched->grouping, &subject, wait->begin_ns, wait->end_ns);
    }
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
    run->topics = TOPIC_WAITS;
    run->needs_hindsight = true;
    return weft_grouping_prepare(context, run, &shape, error);
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct state_observer observer = {.context = context, .wait = on_wait};
    return weft_state_observe(run->state, &observer, error);
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    struct sched *sched = context;
    const struct weft_field *field = NULL;
    if (weft_state_class_is(run->state, event_class, "sched_switch")) {
        TRY(weft_state_find_field(run->state, event_class, "next_prio", &field, error));
    }
    return !field || weft_map_put(&sched->priorities, event_class->index, (void *)field)
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct sched *sched = context;
    TRY(weft_run_advise(run, WEFT_NEED_SWITCHES | WEFT_NEED_WAITS, error));
    TRY(weft_run_count_oddity(run,
                              "waits for a CPU left out, as the trace lacks events during them",
                              sched->cut_waits, error));
    return weft_grouping_finish(context, run, error);
}

static void release(void *context)
{
    struct sched *sched = context;
    weft_map_release(&sched->priorities);
    weft_grouping_release(context);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS",
     "any of host, cpu, process, thread, command, wait, priority (default: thread,wait)"},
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
    .context_bytes = sizeof(struct sched),
    .prepare = prepare,
    .start = start,
    .bind = bind,
    .finish = finish,
    .present = weft_grouping_present,
    .release = release,
};
