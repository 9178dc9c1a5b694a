/* What each kind of kernel event means, and how one class of a trace is bound to that. */
#ifndef WEFT_KERNEL_ROLES_H
#define WEFT_KERNEL_ROLES_H

#include "decode/event.h"
#include "kernel/thread.h"

struct binding;

/* Scouts rely on what reach.c says that each one reads and writes. */
typedef void role_handler(struct weft_state *state, const struct binding *binding,
                          const struct weft_event *event);

/* The places of fields in a role and its bindings. */
enum {
    SWITCH_PREV_TID,
    SWITCH_PREV_COMM,
    SWITCH_PREV_STATE,
    SWITCH_NEXT_TID,
    SWITCH_NEXT_COMM,
    SWITCH_NEXT_PRIORITY,
};
enum {
    WAKE_TID,
    WAKE_COMM,
    WAKE_TARGET_CPU,
};
enum {
    MIGRATION_TID,
    MIGRATION_CPU,
};
enum {
    FORK_CHILD_TID,
    FORK_CHILD_COMM,
    FORK_CHILD_PID,
    FORK_PARENT_TID,
    FORK_PARENT_PID,
    FORK_CHILD_NAMESPACE,
};
enum {
    NEW_TASK_TID,
    NEW_TASK_COMM,
    NEW_TASK_FLAGS,
};
enum {
    PERF_FORK_TID,
    PERF_FORK_PID,
    PERF_FORK_PARENT_TID,
    PERF_FORK_PPID,
};
enum {
    RENAME_TID,
    RENAME_COMM,
    RENAME_PID,
};
enum {
    MAP_TID,
    MAP_START,
    MAP_FILENAME,
};
enum {
    SAMPLE_NS,
    SAMPLE_CPU_MODE,
};
enum {
    EXEC_TID,
    EXEC_OLD_TID,
    EXEC_FILENAME,
};
enum {
    DELETION_TID,
};
enum {
    DUMP_TID,
    DUMP_VTID,
    DUMP_NAME,
    DUMP_NAMESPACE = DUMP_NAME,
    DUMP_PID,
    DUMP_PPID,
    DUMP_TYPE,
    DUMP_STATUS,
    DUMP_CPU,
};
enum {
    FILE_DUMP_PID,
};
enum {
    SYSCALL_ID,
    SYSCALL_RESULT,
    SYSCALL_SUBCALL = SYSCALL_RESULT, /* of an entry */
};
enum {
    INTERRUPT_NUMBER,
    INTERRUPT_NAME,
};
enum {
    REQUEST_DEVICE,
    REQUEST_SECTOR,
    REQUEST_SECTORS,
    REQUEST_FLAGS,
    REQUEST_ERROR,
    REQUEST_OLD_ERROR, /* its name before Linux 4.12 */
};
enum {
    DISK_DEVICE,
    DISK_NAME,
};
enum {
    CGROUP_ID,
    CGROUP_PATH,
    CGROUP_ROOT,
    CGROUP_TID,
};
enum {
    POWER_CPU,
    POWER_STATE,
};
enum {
    ROLE_FIELD_LIMIT = 8,
    NAMESPACE_DEPTH_LIMIT = 4,
};

struct role {
    const char *name;     /* in current LTTng */
    const char *old_name; /* in older LTTng, and in perf after its group; or NULL */
    role_handler *handle; /* NULL if only analyses have a use for it */
    unsigned topics;      /* any of which calls for the handler; 0 is always */
    const char *fields[ROLE_FIELD_LIMIT];
};

struct binding {
    role_handler *handle;               /* NULL if the state has no use for the event */
    const struct weft_submode *submode; /* where the class's name gives it */
    bool is_kernel;
    bool is_trap;
    bool is_plain;           /* its activity is simply that of its CPU */
    bool names_thread;       /* its context overrules the switches */
    bool checks_thread;      /* its context can only deny them */
    bool shows_followed;     /* or else shows that the thread's switches are recorded */
    bool reaches_other_cpus; /* its handler may change their activity */
    bool has_wait_reasons;
    bool has_raw_wait_bits;
    bool has_new_states;
    uint32_t kernel_version; /* see KERNEL_VERSION; 0 if unknown */
    const struct weft_field *fields[ROLE_FIELD_LIMIT];

    const struct role *role;
    role_handler *then_handle;            /* or NULL */
    const struct weft_field *context_tid; /* in user space, within its namespace */
    const struct weft_field *context_pid;
    const struct weft_field *context_name;
    const struct weft_field *context_flags; /* Linux's, which say if it is in an interrupt */
    const struct weft_field *context_cgroup;
    const struct weft_field *mapped_cpu;
    const struct weft_field *const *vtids; /* of a fork's child, outermost first */
    unsigned syscall_abis;                 /* see weft_syscall_abis */
    unsigned compat_abis; /* for 32-bit programs, if they share this class with others; else 0 */
    bool is_compat;
    bool lacks_exit;         /* the entry of a call whose exit was not recorded */
    bool lacks_signal_exits; /* LTTng drops the exit of a signal's return, which has no number */
};

#define KERNEL_VERSION(major, minor, patch) ((uint32_t)((major) << 22 | (minor) << 12 | (patch)))

/* The role that LTTng or perf, of any version, means by a name; or NULL. Where the name also gives
 * the submode, as that of a system call does, `*rest` points to that part. */
const struct role *weft_role_of(const char *class_name, const char **rest);

/* The same for a class of the Linux dialect, whose name may lack its system. */
const struct role *weft_role_of_linux(const char *class_name, const char **rest);

/* Known by its fields, as perf has many names for it. */
extern const struct role weft_sample_role;

/* By `name` alone. */
const struct role *weft_role_named(const char *name);

/* Whether a class is the event in which a packet leaves the network stack. */
bool weft_class_is_packet_send(const struct weft_class *event_class);

/* What perf calls a role's field; NULL if it has no such field. */
const char *weft_role_perf_field(const char *name);

role_handler weft_on_switch, weft_on_waking, weft_on_wakeup, weft_on_migration;
role_handler weft_on_fork, weft_on_exec, weft_on_deletion, weft_on_process_dump,
    weft_on_namespace_dump, weft_on_file_dump;
role_handler weft_on_new_task, weft_on_perf_fork, weft_on_rename, weft_on_map, weft_on_sample;
role_handler weft_on_syscall_entry, weft_on_syscall_exit;
role_handler weft_on_handler_entry, weft_on_handler_exit, weft_on_vector_entry, weft_on_vector_exit;
role_handler weft_on_softirq_raise, weft_on_softirq_entry, weft_on_softirq_exit;
role_handler weft_on_timer_entry, weft_on_timer_exit;
role_handler weft_on_request_issue, weft_on_request_requeue, weft_on_request_complete,
    weft_on_disk_dump;
role_handler weft_on_reception_entry, weft_on_reception_exit, weft_on_packet_received,
    weft_on_packet_sent;
role_handler weft_on_cgroup_name, weft_on_saved_cgroup, weft_on_cgroup_attach, weft_on_frequency,
    weft_on_idle_state;
role_handler weft_on_context; /* goes on to `then_handle` */

static inline bool weft_role_is_syscall(const struct role *role)
{
    return role->handle == weft_on_syscall_entry || role->handle == weft_on_syscall_exit;
}

#endif
