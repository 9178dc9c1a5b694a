#include "kernel/roles.h"

#include <string.h>

#include "kernel/state.h"

/* clang-format off */
static const struct role roles[] = {
    {"sched_switch", NULL, weft_on_switch, 0,
     {"prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm", "next_prio"}},
    {"sched_waking", NULL, weft_on_waking, 0, {"tid", "comm", "target_cpu"}},
    {"sched_wakeup", NULL, weft_on_wakeup, 0, {"tid", "comm", "target_cpu"}},
    {"sched_wakeup_new", NULL, weft_on_wakeup, 0, {"tid", "comm", "target_cpu"}},
    {"sched_migrate_task", NULL, weft_on_migration, 0, {"tid", "dest_cpu"}},
    {"sched_process_fork", NULL, weft_on_fork, 0,
     {"child_tid", "child_comm", "child_pid", "parent_tid", "parent_pid", "child_ns_inum"}},
    {"sched_process_exec", NULL, weft_on_exec, 0, {"tid", "old_tid", "filename"}},
    {"sched_process_exit", NULL, weft_on_deletion, 0, {"tid"}},
    {"lttng_statedump_process_state", "perf_state_thread", weft_on_process_dump, 0,
     {"tid", "vtid", "name", "pid", "ppid", "type", "status", "cpu"}},
    {"lttng_statedump_process_pid_ns", NULL, weft_on_namespace_dump, 0, {"tid", "vtid", "ns_inum"}},
    {"power_cpu_frequency", "cpu_frequency", weft_on_frequency, 0, {"cpu_id", "state"}},
    {"power_cpu_idle", "cpu_idle", weft_on_idle_state, 0, {"cpu_id", "state"}},

    {"syscall_entry", "sys_enter", weft_on_syscall_entry, 0, {"id"}},
    {"syscall_exit", "exit_syscall", weft_on_syscall_exit, 0, {"id", "ret"}},

    {"irq_handler_entry", NULL, weft_on_handler_entry, 0, {"irq", "name"}},
    {"irq_handler_exit", NULL, weft_on_handler_exit, 0, {"irq"}},
    {"x86_irq_vectors_entry", NULL, weft_on_vector_entry, 0, {NULL}},
    {"x86_irq_vectors_exit", NULL, weft_on_vector_exit, 0, {NULL}},
    {"irq_softirq_raise", "softirq_raise", weft_on_softirq_raise, TOPIC_RAISES, {"vec"}},
    {"irq_softirq_entry", "softirq_entry", weft_on_softirq_entry, 0, {"vec"}},
    {"irq_softirq_exit", "softirq_exit", weft_on_softirq_exit, 0, {"vec"}},
    {"x86_exceptions_page_fault_user", "page_fault_user", NULL, 0, {NULL}},
    {"x86_exceptions_page_fault_kernel", "page_fault_kernel", NULL, 0, {NULL}},

    {"timer_hrtimer_expire_entry", "hrtimer_expire_entry", weft_on_timer_entry, TOPIC_CAUSES, {NULL}},
    {"timer_hrtimer_expire_exit", "hrtimer_expire_exit", weft_on_timer_exit, TOPIC_CAUSES, {NULL}},
    {"timer_expire_entry", NULL, weft_on_timer_entry, TOPIC_CAUSES, {NULL}},
    {"timer_expire_exit", NULL, weft_on_timer_exit, TOPIC_CAUSES, {NULL}},
    {"block_rq_issue", NULL, weft_on_request_issue, TOPIC_CAUSES,
     {"dev", "sector", "nr_sector", "rwbs"}},
    {"block_rq_requeue", NULL, weft_on_request_requeue, TOPIC_CAUSES,
     {"dev", "sector", "nr_sector", "rwbs"}},
    {"block_rq_complete", NULL, weft_on_request_complete, TOPIC_CAUSES,
     {"dev", "sector", "nr_sector", "rwbs", "error", "errors"}},
    {"net_dev_queue", NULL, weft_on_packet_sent, TOPIC_CAUSES, {NULL}},
    {"net_if_receive_skb", "netif_receive_skb", weft_on_packet_received, TOPIC_CAUSES, {NULL}},
    {"net_if_receive_skb_entry", "netif_receive_skb_entry", weft_on_reception_entry, TOPIC_CAUSES,
     {NULL}},
    {"net_if_receive_skb_exit", "netif_receive_skb_exit", weft_on_reception_exit, TOPIC_CAUSES,
     {NULL}},

    {"net_dev_xmit", NULL, NULL, 0, {NULL}},
    {"kmem_mm_page_alloc", "mm_page_alloc", NULL, 0, {NULL}},
    {"kmem_mm_page_free", "mm_page_free", NULL, 0, {NULL}},
    {"lttng_statedump_block_device", "perf_state_disk", weft_on_disk_dump, 0, {"dev", "diskname"}},
    {"lttng_statedump_file_descriptor", "perf_state_file", weft_on_file_dump, 0, {"pid"}},
};

/* LTTng has some of these names too, but says the same in other events. */
static const struct role linux_roles[] = {
    {"task_newtask", "task:task_newtask", weft_on_new_task, 0, {"tid", "comm", "clone_flags"}},
    {"task_rename", "task:task_rename", weft_on_rename, 0, {"tid", "newcomm"}},
    {"packet_out", "weft:packet_out", weft_on_packet_sent, TOPIC_CAUSES, {NULL}},
    {"packet_in", "weft:packet_in", weft_on_packet_received, TOPIC_CAUSES, {NULL}},
    {"cgroup_attach_task", "cgroup:cgroup_attach_task", weft_on_cgroup_attach, 0,
     {"dst_id", "dst_path", "dst_root", "tid"}},
    {"perf_state_cgroup", "perf_state_cgroup", weft_on_saved_cgroup, 0, {"id", "path", "root", "tid"}},
    {"perf_cgroup", "perf_cgroup", weft_on_cgroup_name, 0, {"id", "path"}},
    {"perf_comm", "perf_comm", weft_on_rename, 0, {"tid", "comm", "pid"}},
    {"perf_fork", "perf_fork", weft_on_perf_fork, 0, {"tid", "pid", "ptid", "ppid"}},
    {"perf_mmap", "perf_mmap", weft_on_map, 0, {"tid", "start", "filename"}},
};
/* clang-format on */

const struct role weft_sample_role = {"sample", NULL, weft_on_sample, 0, {"sampled_ns", "cpumode"}};

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const struct role *weft_role_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strcmp(roles[i].name, name) == 0) {
            return &roles[i];
        }
    }
    return NULL;
}

/* LTTng's calls have more to their names, and Zephyr has a `syscall_exit` of its own. */
static const struct role *role_of_whole_name(const char *name)
{
    const struct role *role = weft_role_named(name);
    return role && !weft_role_is_syscall(role) ? role : NULL;
}

static const struct role *role_of_any_age(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (roles[i].old_name && strcmp(roles[i].old_name, name) == 0) {
            return &roles[i];
        }
    }
    /* Linux's thread goes on after its exit event, until a switch says that it is dead. */
    return strcmp(name, "sched_process_exit") == 0 ? NULL : role_of_whole_name(name);
}

static const struct role *syscall_role(const char *name, const char **rest)
{
    static const struct {
        const char *prefix;
        const char *role;
    } forms[] = {
        {"syscall_entry_", "syscall_entry"},
        {"syscall_exit_", "syscall_exit"},
        {"syscalls:sys_enter_", "syscall_entry"},
        {"syscalls:sys_exit_", "syscall_exit"},
        {"sys_", "syscall_entry"},
    };
    const char *native = after(name, "compat_");
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        *rest = after(native ? native : name, forms[i].prefix);
        if (*rest) {
            return weft_role_named(forms[i].role);
        }
    }
    return NULL;
}

static bool is_vector(const char *name)
{
    static const char *const vectors[] = {
        "local_timer_",   "reschedule_",          "call_function_",    "irq_work_",
        "spurious_apic_", "error_apic_",          "x86_platform_ipi_", "threshold_apic_",
        "thermal_apic_",  "deferred_error_apic_",
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        if (after(name, vectors[i])) {
            return true;
        }
    }
    return false;
}

static const struct role *vector_role(const char *name, bool may_be_bare, const char **rest)
{
    const char *lttng = after(name, "x86_irq_vectors_");
    *rest = lttng ? lttng : may_be_bare && is_vector(name) ? name : after(name, "irq_vectors:");
    const char *side = *rest ? strrchr(*rest, '_') : NULL;
    if (side && strcmp(side, "_entry") == 0) {
        return weft_role_named("x86_irq_vectors_entry");
    }
    if (side && strcmp(side, "_exit") == 0) {
        return weft_role_named("x86_irq_vectors_exit");
    }
    *rest = NULL;
    return NULL;
}

const struct role *weft_role_of(const char *class_name, const char **rest)
{
    static const char *const perf_groups[] = {
        "sched:", "irq:",        "timer:",        "block:", "net:",
        "kmem:",  "exceptions:", "raw_syscalls:", "power:",
    };
    const struct role *role = syscall_role(class_name, rest);
    role = role ? role : vector_role(class_name, false, rest);
    if (role) {
        return role;
    }
    if (strcmp(class_name, "raw_syscalls:sys_exit") == 0) {
        return weft_role_named("syscall_exit");
    }
    for (size_t i = 0; i < COUNT_OF(perf_groups); i++) {
        const char *name = after(class_name, perf_groups[i]);
        if (name) {
            return role_of_any_age(name);
        }
    }
    return role_of_any_age(class_name);
}

const struct role *weft_role_of_linux(const char *class_name, const char **rest)
{
    if ((*rest = after(class_name, "sys_enter_"))) {
        return weft_role_named("syscall_entry");
    }
    if ((*rest = after(class_name, "sys_exit_"))) {
        return weft_role_named("syscall_exit");
    }
    for (size_t i = 0; i < COUNT_OF(linux_roles); i++) {
        if (strcmp(linux_roles[i].name, class_name) == 0 ||
            strcmp(linux_roles[i].old_name, class_name) == 0) {
            return &linux_roles[i];
        }
    }
    const struct role *role = vector_role(class_name, true, rest);
    return role ? role : weft_role_of(class_name, rest);
}

bool weft_class_is_packet_send(const struct weft_class *event_class)
{
    const char *rest = NULL;
    const struct role *role = weft_role_of_linux(event_class->name, &rest);
    return role && role->handle == weft_on_packet_sent;
}

const char *weft_role_perf_field(const char *name)
{
    /* The kernel's own word for a tid is pid, and it does not trace the process's id. */
    static const char *const spellings[][2] = {
        {"tid", "pid"},         {"prev_tid", "prev_pid"},   {"next_tid", "next_pid"},
        {"old_tid", "old_pid"}, {"child_tid", "child_pid"}, {"parent_tid", "parent_pid"},
        {"child_pid", NULL},    {"parent_pid", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strcmp(spellings[i][0], name) == 0) {
            return spellings[i][1];
        }
    }
    return name;
}
