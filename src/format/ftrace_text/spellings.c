#include "format/ftrace_text/spellings.h"

#include <string.h>

#include "base/compiler.h"

#define PREV "prev_comm={s} prev_pid={d} prev_prio={d} "
#define NEXT " next_comm={s} next_pid={d} next_prio={d}"
#define TASK "comm={s} pid={d} prio={d}"
#define PLUGIN_TASK "{s:comm}:{d:pid} [{d:prio}]"
#define DISK "{D:dev} {s:rwbs} "
#define SECTORS "{u:sector} + {u:nr_sector}"
#define TIMER "timer={x} function={s} expires={u} [timeout={_}]"

/* Those of `trace-cmd report -R` are here only where names could be mistaken for keys. */
/* clang-format off */
static const struct spellings table[] = {
    {"sched_switch ", TRAIT_NEEDED,
     {PREV "prev_state={S} ==>" NEXT,
      PREV "prev_state={l}" NEXT,
      "{s:prev_comm}:{d:prev_pid} [{d:prev_prio}] {P:prev_state} ==> "
      "{s:next_comm}:{d:next_pid} [{d:next_prio}]"}},
    {"sched_waking sched_wakeup sched_wakeup_new ", TRAIT_NEEDED,
     {TASK " target_cpu={d}",
      TASK " success={d} target_cpu={d}",
      PLUGIN_TASK " CPU:{d:target_cpu}",
      PLUGIN_TASK " success={d} CPU:{d:target_cpu}",
      PLUGIN_TASK "<CANT FIND FIELD success> CPU:{d:target_cpu}"}},
    {"sched_migrate_task ", 0, {TASK " orig_cpu={d} dest_cpu={d}"}},
    {"sched_process_fork ", TRAIT_NEEDED,
     {"comm={s:parent_comm} pid={d:parent_pid} child_comm={s} child_pid={d}",
      "parent_comm={s} parent_pid={d} child_comm={s} child_pid={d}"}},
    {"sched_process_exec ", 0, {"filename={s} pid={d} old_pid={d}"}},
    {"sched_process_exit sched_process_free sched_process_wait sched_wait_task ", 0, {TASK}},
    {"sched_stat_* ", 0,
     {"comm={s} pid={d} runtime={u} [ns] vruntime={u} [ns]",
      "comm={s} pid={d} runtime={u} [ns]",
      "comm={s} pid={d} delay={u} [ns]"}},
    {"task_newtask ", TRAIT_NEEDED, {"pid={d} comm={s} clone_flags={x} oom_score_adj={d}"}},
    {"task_rename ", 0, {"pid={d} oldcomm={s} newcomm={s} oom_score_adj={d}"}},

    {"sys_enter ", TRAIT_NEEDED, {"NR {l:id} ({A:args})", "id={l} args=ARRAY[{R:args}]"}},
    {"sys_exit ", TRAIT_NEEDED, {"NR {l:id} = {l:ret}", "id={l} ret={l}"}},
    {"sys_exit_* ", 0, {"{l:ret}"}},

    {"irq_handler_entry ", TRAIT_NEEDED, {"irq={d} name={s}"}},
    {"irq_handler_exit ", TRAIT_NEEDED, {"irq={d} ret={H}", "irq={d} ret={d}"}},
    {"softirq_raise softirq_entry softirq_exit ", TRAIT_NEEDED,
     {"vec={d} [action={_}]", "vec={d}"}},
    {"timer_start ", 0,
     {TIMER " cpu={d} idx={d} flags={s}",
      TIMER " bucket_expiry={u} cpu={d} idx={d} flags={s}",
      TIMER}},
    {"contention_begin ", 0, {"{x:lock_addr} (flags={s})"}},
    {"contention_end ", 0, {"{x:lock_addr} (ret={d})"}},

    {"block_rq_insert block_rq_issue block_rq_merge block_io_start block_io_done ", 0,
     {DISK "{u:bytes} ({s:cmd}) " SECTORS " [{s:comm}]",
      DISK "{u:bytes} ({s:cmd}) " SECTORS " {I:ioprio} [{s:comm}]"}},
    {"block_rq_complete block_rq_requeue block_rq_error ", 0,
     {DISK "({s:cmd}) " SECTORS " [{d:error}]",
      DISK "({s:cmd}) " SECTORS " {I:ioprio} [{d:error}]"}},
    {"block_bio_complete ", 0, {DISK SECTORS " [{d:error}]"}},
    {"block_bio_* block_getrq block_sleeprq ", 0, {DISK SECTORS " [{s:comm}]"}},
    {"block_touch_buffer block_dirty_buffer ", 0, {"{D:dev} sector={u} size={u}"}},
    {"block_plug ", 0, {"[{s:comm}]"}},
    {"block_unplug ", 0, {"[{s:comm}] {d:nr_rq}"}},

    {"net_dev_queue netif_receive_skb netif_rx ", 0, {"dev={s:name} skbaddr={x} len={u}"}},
    {"net_dev_xmit ", 0, {"dev={s:name} skbaddr={x} len={u} rc={d}"}},

    /* A marker is named after the function that took it; `0` where that is hidden. */
    {"tracing_mark_write 0 ", TRAIT_FREE_TEXT, {"{s:buf}"}},
    {"print bprint bputs ", TRAIT_FREE_TEXT,
     {"ip={s} buf={s}", "{s:ip}: {s:buf}", "{s:buf}"}},
    {"kernel_stack user_stack ", TRAIT_FREE_TEXT,
     {"size={d} caller={s}", "tgid={d} caller={s}", "{K:caller}"}},
    {"function ", 0,
     {"ip={s} parent_ip={s}", "{s:ip} <-- {s:parent_ip}", "{s:ip} <-{s:parent_ip}", "{s:ip}"}},
    /* An entry with a duration is a whole call. */
    {"funcgraph_entry ", 0,
     {"{M:duration_ns}{N:depth}{s:func_symbol}({_}", "{N:depth}{s:func_symbol}({_}"}},
    {"funcgraph_exit ", 0, {"{M:duration_ns}{N:depth}}{_}"}},
};
/* clang-format on */

static bool lists(const char *events, const char *event)
{
    for (size_t length = 0; *events; events += length + 1) {
        length = strcspn(events, " ");
        const bool is_open = events[length - 1] == '*';
        if (strncmp(events, event, length - is_open) == 0 && (is_open || event[length] == '\0')) {
            return true;
        }
    }
    return false;
}

const struct spellings *weft_spellings_of(const char *event)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (lists(table[i].events, event)) {
            return &table[i];
        }
    }
    return NULL;
}
