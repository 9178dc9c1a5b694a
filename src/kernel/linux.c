/* What only Linux's own recorders say: a task's announcement, name and maps, and samples. */
#include "base/text.h"
#include "kernel/machine.h"

enum {
    CLONE_SHARES_PROCESS = 0x10000,
    CPU_MODE_KERNEL = 1,
    CPU_MODE_USER = 2,
};

static int compare_task(const void *tid, const void *task)
{
    return COMPARE(*(const int64_t *)tid, ((const struct task_name *)task)->tid);
}

void weft_thread_look_up_name(struct weft_state *state, struct weft_thread *thread)
{
    const struct producer *producer = state->namer;
    const struct task_name *task =
        producer ? bsearch(&thread->tid, producer->task_names, producer->task_name_count,
                           sizeof *task, compare_task)
                 : NULL;
    if (task) {
        weft_thread_set_name(state, thread, task->name, strlen(task->name));
    }
}

static struct weft_thread *thread_in(struct weft_state *state, const struct weft_event *event,
                                     const struct weft_field *field)
{
    const int64_t tid = weft_event_integer(event, field, -1);
    return tid > 0 ? weft_state_get_thread(state, tid) : NULL;
}

void weft_on_new_task(struct weft_state *state, const struct binding *binding,
                      const struct weft_event *event)
{
    const struct weft_field *const *fields = binding->fields;
    struct birth birth = {.tid = weft_event_integer(event, fields[NEW_TASK_TID], -1),
                          .parent = thread_in(state, event, binding->context_tid),
                          .name = fields[NEW_TASK_COMM],
                          .parent_pid = weft_event_integer(event, binding->context_pid, -1)};
    const int64_t flags = weft_event_integer(event, fields[NEW_TASK_FLAGS], -1);
    birth.pid = flags == -1                             ? -1
                : !(flags & CLONE_SHARES_PROCESS)       ? birth.tid
                : birth.parent && birth.parent->pid > 0 ? birth.parent->pid
                                                        : birth.parent_pid;
    weft_state_give_birth(state, &birth, event);
}

void weft_on_perf_fork(struct weft_state *state, const struct binding *binding,
                       const struct weft_event *event)
{
    const struct weft_field *const *fields = binding->fields;
    struct birth birth = {.tid = weft_event_integer(event, fields[PERF_FORK_TID], -1),
                          .pid = weft_event_integer(event, fields[PERF_FORK_PID], -1),
                          .parent_pid = weft_event_integer(event, fields[PERF_FORK_PPID], -1)};
    if (event->cycles > 0) {
        birth.parent = thread_in(state, event, fields[PERF_FORK_PARENT_TID]);
        weft_state_give_birth(state, &birth, event);
        return;
    }
    /* perf makes one up for each task that it finds, and calls a thread its process's child. */
    struct weft_thread *thread = thread_in(state, event, fields[PERF_FORK_TID]);
    if (thread) {
        weft_thread_set_pid(state, thread, birth.pid);
        if (birth.parent_pid != birth.pid) {
            thread->parent_pid = birth.parent_pid;
        } else if (thread->leader) {
            thread->parent_pid = thread->leader->parent_pid;
        }
    }
}

const struct weft_field *weft_rename_tid_field(const struct binding *binding)
{
    return binding->fields[RENAME_TID] ? binding->fields[RENAME_TID] : binding->context_tid;
}

void weft_on_rename(struct weft_state *state, const struct binding *binding,
                    const struct weft_event *event)
{
    const struct weft_field *const *fields = binding->fields;
    struct weft_thread *thread = thread_in(state, event, weft_rename_tid_field(binding));
    /* A thread that execs is renamed under its dead leader's tid, before the exec is traced. */
    if (thread && thread->status != WEFT_THREAD_DEAD) {
        weft_thread_read_name(state, thread, event, fields[RENAME_COMM]);
        weft_thread_set_pid(state, thread, weft_event_integer(event, fields[RENAME_PID], -1));
    }
}

/* The kernel gives each new program one of these pages, near the top of its addresses. */
void weft_on_map(struct weft_state *state, const struct binding *binding,
                 const struct weft_event *event)
{
    const struct weft_field *const *fields = binding->fields;
    const char *name = NULL;
    size_t length = 0;
    if (!weft_event_read_text(event, fields[MAP_FILENAME], &name, &length) ||
        !(weft_is_text(name, length, "[vdso]") || weft_is_text(name, length, "[sigpage]"))) {
        return;
    }
    struct weft_thread *thread = thread_in(state, event, fields[MAP_TID]);
    if (thread) {
        weft_thread_set_compat(state, thread,
                               (uint64_t)weft_event_integer(event, fields[MAP_START], -1) <=
                                   UINT32_MAX);
    }
}

void weft_on_sample(struct weft_state *state, const struct binding *binding,
                    const struct weft_event *event)
{
    struct weft_thread *thread = thread_in(state, event, binding->context_tid);
    if (!thread) {
        return;
    }
    weft_thread_set_pid(state, thread, weft_event_integer(event, binding->context_pid, -1));
    weft_thread_see_cgroup(state, thread, weft_event_integer(event, binding->context_cgroup, 0));
    const int64_t cpu_mode = weft_event_integer(event, binding->fields[SAMPLE_CPU_MODE], 0);
    const enum weft_mode mode = cpu_mode == CPU_MODE_USER     ? WEFT_MODE_USER
                                : cpu_mode == CPU_MODE_KERNEL ? WEFT_MODE_KERNEL
                                                              : WEFT_MODE_UNKNOWN;
    const struct weft_activity activity = {weft_cpu_of(event), thread, state->plain[mode]};
    struct weft_fact sample =
        weft_fact_of(WEFT_FACT_SAMPLE, activity, state->now_ns, state->now_ns);
    /* No sample stands for days, and so sums cannot overflow. */
    const int64_t sampled_ns = weft_event_integer(event, binding->fields[SAMPLE_NS], 0);
    sample.value = MINIMUM(MAXIMUM(sampled_ns, 0), 60 * NS_PER_SECOND);
    weft_state_tell(state, &sample);
}
