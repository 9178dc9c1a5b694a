#include "analysis/kernel/advice.h"

#include <inttypes.h>

#include "base/error.h"
#include "kernel/mapping.h"
#include "record/events.h"
#include "trace/set.h"

enum weft_status weft_advise_events(struct weft_run *run, const char *subject, const char *events,
                                    struct weft_error **error)
{
    const char *host = weft_host_name(run->host);
    if (weft_state_recording(run->state)->is_rtos) {
        return weft_run_warn(run, error, "%s: %s unknown: the trace has no such events", host,
                             subject);
    }
    const enum recorder recorder = weft_state_recording(run->state)->recorder;
    struct buffer command = {0};
    weft_write_advice(&command, recorder, events);
    const enum weft_status status =
        command.failed
            ? weft_fail_memory(error)
            : weft_run_warn(run, error, "%s: %s unknown; record with `%s`%s", host, subject,
                            command.bytes,
                            recorder == RECORDER_UNKNOWN ? "" : ", or with `weft record`");
    weft_buffer_release(&command);
    return status;
}

/* A misspelt name would turn idle time into work. */
static enum weft_status advise_on_idle(struct weft_run *run, struct weft_error **error)
{
    const struct event_map *map = run->traces->event_map;
    bool is_matched = !map || map->is_built_in || map->idle_name_count == 0;
    for (size_t i = 0; !is_matched && i < weft_state_thread_count(run->state); i++) {
        is_matched = weft_state_thread_at(run->state, i)->stands_for_idle;
    }
    return is_matched ? WEFT_OK
                      : weft_run_warn(run, error,
                                      "%s: no thread has the mapping's idle name '%s'; if that is "
                                      "misspelt, idle time counts as busy",
                                      weft_host_name(run->host), map->idle_names[0]);
}

static unsigned needs_met(const struct recording *recording)
{
    /* Not where every call is entered and none left. A choice of calls has a warning of its own. */
    const bool shows_modes = recording->has_syscall_exits || recording->has_few_syscalls;
    /* Where only some threads were recorded, the few waits that show add up to nothing true. */
    const bool shows_waits =
        recording->has_wakes && recording->has_wait_reasons && !recording->is_partial;
    return (recording->has_switches ? WEFT_NEED_SWITCHES | WEFT_NEED_THREADS : 0) |
           (shows_waits ? WEFT_NEED_WAITS : 0) | (shows_modes ? WEFT_NEED_MODES : 0) |
           (recording->has_syscalls ? WEFT_NEED_SYSCALLS : 0) |
           (recording->has_samples ? WEFT_NEED_SAMPLES : 0) |
           (recording->has_irqs ? WEFT_NEED_IRQS : 0) |
           (recording->has_softirqs ? WEFT_NEED_SOFTIRQS : 0) |
           (recording->has_thread_contexts ? WEFT_NEED_THREADS : 0);
}

bool weft_run_shows(const struct weft_run *run, uint32_t needs)
{
    return run->state && (needs & ~needs_met(weft_state_recording(run->state))) == 0;
}

static enum weft_status advise_on_switches(struct weft_run *run, const struct recording *recording,
                                           struct weft_error **error)
{
    static const char *const everything[] = {
        [RECORDER_UNKNOWN] = "all processes",
        [RECORDER_PERF] = "with `perf record -a`",
        [RECORDER_TRACE_CMD] = "without trace-cmd's -F and -P",
        [RECORDER_TRACEFS] = "with set_event_pid empty",
    };
    const char *host = weft_host_name(run->host);
    if (recording->has_samples && run->kinds & WEFT_FACT_SAMPLE) {
        return weft_advise_events(
            run, "time on the CPUs is sampled, so it is an estimate, and waits are", "sched_switch",
            error);
    }
    if (!recording->has_switches && recording->may_need_mapping) {
        return weft_run_warn(run, error,
                             "%s: who ran is unknown, as there are no sched_switch events; for an "
                             "RTOS, --map zephyr or --map FILE says which are its switches",
                             host);
    }
    if (!recording->has_switches) {
        return weft_advise_events(run, "who ran on each CPU is", "sched_switch", error);
    }
    if (recording->is_filtered) {
        return weft_run_warn(run, error,
                             "%s: only the switches of some threads were recorded, so idle time, "
                             "other threads' time and most waits are unknown; record %s, and with "
                             "no filter on sched_switch",
                             host, everything[recording->recorder]);
    }
    if (recording->is_partial) {
        return weft_run_warn(run, error,
                             "%s: only some threads were recorded, so a run counts from its first "
                             "event, and most waits and other time are unknown; record %s",
                             host, everything[recording->recorder]);
    }
    TRY(advise_on_idle(run, error));
    char first[WEFT_QUANTITY_BYTES];
    if (recording->has_dark_cpu && recording->dark_since_ns == WEFT_TIME_UNKNOWN) {
        TRY(weft_run_warn(run, error,
                          "%s: CPU %d is not recorded, though threads are woken there; their time "
                          "on it is missing, and a preempted thread's may count as waiting",
                          host, (int)recording->dark_cpu));
    } else if (recording->has_dark_cpu) {
        TRY(weft_run_warn(
            run, error,
            "%s: CPU %d is not recorded after %s, though threads are woken there; "
            "their time on it is missing",
            host, (int)recording->dark_cpu,
            weft_quantity_format(recording->dark_since_ns, WEFT_UNIT_INSTANT, first)));
    }
    if (recording->contradicted_switches == 0) {
        return WEFT_OK;
    }
    return weft_run_warn(
        run, error,
        "%s: switches that contradict the one before: %" PRIu64 ", the first at "
        "%s; events are missing there, and the time before each is unknown",
        host, recording->contradicted_switches,
        weft_quantity_format(recording->first_contradiction_ns, WEFT_UNIT_INSTANT, first));
}

static enum weft_status advise_on_waits(struct weft_run *run, const struct recording *recording,
                                        struct weft_error **error)
{
    const char *host = weft_host_name(run->host);
    if (!recording->has_wait_reasons) {
        return weft_run_warn(run, error,
                             "%s: the switches do not say why a thread left, so time preempted and "
                             "time blocked are unknown",
                             host);
    }
    if (recording->has_faulty_wait_reasons) {
        TRY(weft_run_warn(run, error,
                          "%s: this kernel reports a wrong prev_state (mended in 4.14.102 and "
                          "4.19.9), so waits may be of the wrong kind",
                          host));
    }
    return recording->has_wakes
               ? WEFT_OK
               : weft_advise_events(run, "waits that end in a wake-up are", "'sched_wak*'", error);
}

/* No file states a filter on raw_syscalls. A few such sleeps come of events being enabled in turn.
 */
static bool filters_syscalls(const struct recording *recording)
{
    enum {
        LEAST_SLEEPS = 16,
        SLEEPS_PER_STRAY = 8,
    };
    return recording->recorder != RECORDER_UNKNOWN && recording->user_sleeps >= LEAST_SLEEPS &&
           recording->user_sleeps >= recording->sleeps / SLEEPS_PER_STRAY;
}

static enum weft_status advise_on_modes(struct weft_run *run, const struct recording *recording,
                                        struct weft_error **error)
{
    if (!weft_run_shows(run, WEFT_NEED_MODES) && !recording->is_rtos) {
        return weft_advise_events(run, "user and system time are", "--syscall --all", error);
    }
    return recording->has_few_syscalls || filters_syscalls(recording)
               ? weft_run_warn(run, error,
                               "%s: only some system calls were traced, so user time includes the "
                               "others",
                               weft_host_name(run->host))
               : WEFT_OK;
}

enum weft_status weft_run_advise(struct weft_run *run, uint32_t needs, struct weft_error **error)
{
    if (!run->state) {
        return weft_fail(error, WEFT_ERROR_USAGE, "%s asks for advice, but uses no facts",
                         run->analysis.name);
    }
    const struct recording *recording = weft_state_recording(run->state);
    if (needs & WEFT_NEED_SWITCHES ||
        (needs & WEFT_NEED_THREADS &&
         (recording->has_switches || !recording->has_thread_contexts))) {
        TRY(advise_on_switches(run, recording, error));
    }
    if (needs & WEFT_NEED_WAITS && recording->has_switches) {
        TRY(advise_on_waits(run, recording, error));
    }
    if (needs & WEFT_NEED_MODES && recording->has_switches) {
        TRY(advise_on_modes(run, recording, error));
    }
    if (needs & WEFT_NEED_SYSCALLS && !recording->has_syscalls) {
        TRY(weft_advise_events(run, "system calls are", "--syscall --all", error));
    }
    if (needs & WEFT_NEED_IRQS && !recording->has_irqs) {
        TRY(weft_advise_events(run, "hardware interrupts are", "'irq_handler_*'", error));
    }
    if (needs & WEFT_NEED_SOFTIRQS && !recording->has_softirqs && !recording->is_rtos) {
        TRY(weft_advise_events(run, "softirqs are", "'irq_softirq_*'", error));
    }
    return WEFT_OK;
}
