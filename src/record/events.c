#include "record/events.h"

#include <string.h>

#include <weft/record.h>

#include "base/buffer.h"

static const struct wanted_events table[] = {
    {RECORD_ALWAYS, "sched_switch", "sched:sched_switch", .chained = "sched:sched_switch"},
    {RECORD_ALWAYS, "'sched_wak*'", "sched:sched_wak*",
     "sched:sched_waking sched:sched_wakeup sched:sched_wakeup_new",
     .chained = "sched:sched_waking"},
    {RECORD_ALWAYS, "sched_migrate_task", .tracepoints = "sched:sched_migrate_task"},
    {RECORD_ALWAYS, "sched_process_fork,sched_process_exec,sched_process_exit",
     .tracepoints = "sched:sched_process_fork,sched:sched_process_exec,sched:sched_process_exit"},
    {RECORD_ALWAYS, .tracepoints = "task:task_newtask,task:task_rename,cgroup:cgroup_attach_task"},
    {RECORD_ALWAYS, .lttng = "'lttng_statedump_*'"},
    {RECORD_SYSCALLS, "--syscall --all", "raw_syscalls:*", .trace_cmd = "raw_syscalls",
     .excludes_recorder = true},
    {RECORD_INTERRUPTS, "'irq_handler_*'", "irq:irq_handler_*", .tracefs = "'irq:*'"},
    {RECORD_INTERRUPTS, "'irq_softirq_*'", "irq:softirq_*", .tracefs = "'irq:*'"},
    /* The kernel refuses to sample irq_work, by which perf itself is woken. */
    {RECORD_INTERRUPTS, "'x86_irq_vectors_*'",
     "irq_vectors:local_timer_*,irq_vectors:reschedule_*,irq_vectors:call_function_*",
     .tracefs = "'irq_vectors:*'"},
    {RECORD_INTERRUPTS, "'timer_hrtimer_expire_*,timer_expire_*'",
     "timer:hrtimer_expire_*,timer:timer_expire_*", .tracefs = "'timer:*'"},
    {RECORD_DISKS, "block_rq_issue,block_rq_complete",
     .tracepoints = "block:block_rq_issue,block:block_rq_complete"},
    {RECORD_DISKS, "block_rq_requeue", .tracepoints = "block:block_rq_requeue"},
    {RECORD_NETWORK, "net_dev_queue", .tracepoints = "net:net_dev_queue"},
    {RECORD_NETWORK, "net_dev_xmit", .tracepoints = "net:net_dev_xmit"},
    {RECORD_NETWORK, "net_if_receive_skb", .tracepoints = "net:netif_receive_skb"},
    {RECORD_LOCKS, .tracepoints = "lock:contention_begin,lock:contention_end",
     .chained = "lock:contention_begin"},
    {RECORD_MEMORY, "kmem_mm_page_alloc", "kmem:mm_page_alloc", .excludes_recorder = true},
    {RECORD_MEMORY, "kmem_mm_page_free", "kmem:mm_page_free", .excludes_recorder = true},
    {RECORD_POWER, "power_cpu_frequency", .tracepoints = "power:cpu_frequency"},
    {RECORD_POWER, "power_cpu_idle", .tracepoints = "power:cpu_idle"},
};

const struct wanted_events *weft_wanted_events(size_t index)
{
    return index < COUNT_OF(table) ? &table[index] : NULL;
}

const char *weft_record_topic(size_t index, const char **summary)
{
    static const char *const topics[RECORD_TOPIC_COUNT][2] = {
        [RECORD_SYSCALLS] = {"syscalls", "system calls, and so files and user time"},
        [RECORD_INTERRUPTS] = {"interrupts", "interrupts, softirqs and timers"},
        [RECORD_DISKS] = {"disks", "requests to disks"},
        [RECORD_NETWORK] = {"network", "packets, and the probes that copy their headers"},
        [RECORD_LOCKS] = {"locks", "waits for the kernel's locks"},
        [RECORD_MEMORY] = {"memory", "pages allocated and freed"},
        [RECORD_POWER] = {"power", "the CPUs' frequencies and idle states"},
        [RECORD_MARKERS] = {"markers", "writes to trace_marker, found by a probe on every write"},
        [RECORD_SDT] = {"sdt", "the SDT probes of programs"},
    };
    if (index >= RECORD_TOPIC_COUNT - 1) {
        return NULL;
    }
    *summary = topics[index + 1][1];
    return topics[index + 1][0];
}

static void write_patterns(struct buffer *out, const char *patterns, const char *separator)
{
    for (const char *next = patterns; *next; next += *next == ',') {
        const int length = (int)strcspn(next, ",");
        const char *quote = memchr(next, '*', (size_t)length) ? "'" : "";
        weft_buffer_printf(out, "%s%s%.*s%s", next == patterns ? "" : separator, quote, length,
                           next, quote);
        next += length;
    }
}

void weft_write_advice(struct buffer *out, enum recorder recorder, const char *events)
{
    static const char *const forms[][3] = {
        [RECORDER_PERF] = {"perf record -a -e ", ",", ""},
        [RECORDER_TRACE_CMD] = {"trace-cmd record -e ", " -e ", ""},
        [RECORDER_TRACEFS] = {"echo ", " ", " >> /sys/kernel/tracing/set_event"},
    };
    if (recorder == RECORDER_UNKNOWN) {
        weft_buffer_printf(out, "lttng enable-event --kernel %s", events);
        return;
    }
    struct wanted_events row = {.tracepoints = events};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (table[i].lttng && table[i].tracepoints && strcmp(table[i].lttng, events) == 0) {
            row = table[i];
        }
    }
    const char *own = recorder == RECORDER_TRACE_CMD ? row.trace_cmd
                      : recorder == RECORDER_TRACEFS ? row.tracefs
                                                     : NULL;
    weft_buffer_append_text(out, forms[recorder][0]);
    if (own) {
        weft_buffer_append_text(out, own);
    } else {
        write_patterns(out, row.tracepoints, forms[recorder][1]);
    }
    weft_buffer_append_text(out, forms[recorder][2]);
}
