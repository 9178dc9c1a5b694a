/* Who the threads are: their births, names and ids. */
#include "kernel/machine.h"
#include "kernel/mapping.h"

enum {
    COMM_LIMIT = 15,
    DUMP_TYPE_KERNEL = 1,
    DUMP_STATUS_WAIT_FORK = 1, /* despite its name, runnable like the next */
    DUMP_STATUS_RUNNABLE = 2,
    DUMP_STATUS_ASLEEP = 5,
};

static void register_tid(struct weft_state *state, struct weft_thread *thread)
{
    thread->tid_serial = ++state->tid_serial;
    state->out_of_memory |= !weft_map_put(&state->thread_by_tid, (uint64_t)thread->tid, thread);
}

bool weft_state_make_threads(struct weft_state *state, size_t count)
{
    bool fits = VECTOR_RESERVE(&state->threads, count);
    while (fits && state->made_thread_count < count) {
        struct weft_thread *thread = ARENA_NEW(&state->arena, struct weft_thread);
        state->threads.items[state->made_thread_count] = thread;
        fits = thread != NULL;
        state->made_thread_count += fits;
    }
    state->out_of_memory |= !fits;
    return fits;
}

struct weft_thread *weft_state_new_thread(struct weft_state *state, int64_t tid)
{
    if (!weft_state_make_threads(state, state->threads.count + 1)) {
        return NULL;
    }
    struct weft_thread *thread = state->threads.items[state->threads.count];
    memset(thread, 0, sizeof *thread);
    thread->tid = thread->first_tid = thread->vtid = tid;
    thread->index = (uint32_t)state->threads.count++;
    thread->since_ns = state->recording.span.begin_ns;
    thread->cpu = thread->target_cpu = -1;
    thread->pid = thread->parent_pid = -1;
    thread->first_scheduled_ns = thread->birth_ns = thread->call_begin_ns = WEFT_TIME_UNKNOWN;
    weft_thread_forget_mode(state, thread);
    return thread;
}

/* The tid passes to a new thread, whatever held it. */
static struct weft_thread *replace_thread(struct weft_state *state, int64_t tid)
{
    struct weft_thread *former = weft_map_get(&state->thread_by_tid, (uint64_t)tid);
    if (former && former->status != WEFT_THREAD_DEAD) {
        weft_thread_set_status(state, former, WEFT_THREAD_DEAD);
    }
    struct weft_thread *thread = weft_state_new_thread(state, tid);
    if (thread) {
        register_tid(state, thread);
        weft_thread_look_up_name(state, thread);
    }
    return thread;
}

struct weft_thread *weft_state_get_thread(struct weft_state *state, int64_t tid)
{
    struct weft_thread *thread = weft_map_get(&state->thread_by_tid, (uint64_t)tid);
    return thread || tid == -1 ? thread : replace_thread(state, tid);
}

static NEVER_INLINE void tell_moment(struct weft_state *state, unsigned kind,
                                     const struct weft_thread *thread)
{
    const struct weft_activity activity = {-1, thread, thread->submode};
    struct weft_fact fact = weft_fact_of(kind, activity, state->now_ns, state->now_ns);
    fact.peer = kind == WEFT_FACT_THREAD ? thread->parent : NULL;
    weft_state_tell(state, &fact);
}

struct weft_thread *weft_state_schedule_thread(struct weft_state *state, int64_t tid)
{
    struct weft_thread *thread = weft_state_get_thread(state, tid);
    if (UNLIKELY(thread && thread->status == WEFT_THREAD_DEAD)) {
        /* The tid was reused, by a fork that the trace does not show. */
        thread = replace_thread(state, tid);
        if (thread) {
            thread->birth_ns = thread->since_ns = state->now_ns;
        }
    }
    if (UNLIKELY(thread && thread->first_scheduled_ns == WEFT_TIME_UNKNOWN)) {
        thread->first_scheduled_ns = state->now_ns;
        tell_moment(state, WEFT_FACT_THREAD, thread);
    }
    return thread;
}

static bool keeps_name(const struct weft_thread *thread, const char *name, size_t length)
{
    return length == 0 || (thread->name && length == thread->name_length &&
                           memcmp(thread->name, name, length) == 0);
}

void weft_thread_set_name(struct weft_state *state, struct weft_thread *thread, const char *name,
                          size_t length)
{
    if (keeps_name(thread, name, length)) {
        return;
    }
    const struct interned *entry = weft_intern(&state->names, name, length);
    if (!entry) {
        state->out_of_memory = true;
        return;
    }
    thread->name = entry->bytes;
    thread->name_length = length;
    memset(thread->raw_name, 0, sizeof thread->raw_name);
    thread->stands_for_idle =
        state->event_map && weft_event_map_is_idle(state->event_map, thread->tid, thread->name);
}

static ALWAYS_INLINE bool has_raw_name(const struct weft_thread *thread,
                                       const struct weft_event *event,
                                       const struct weft_field *field)
{
    return memcmp(event->view->bytes + weft_fixed_field_bits(event, field) / 8, thread->raw_name,
                  SHORT_TEXT_BYTES) == 0;
}

bool weft_thread_has_name(const struct weft_thread *thread, const struct weft_event *event,
                          const struct weft_field *field)
{
    if (LIKELY(field && field->is_short_text)) {
        return has_raw_name(thread, event, field);
    }
    const char *name = NULL;
    size_t length = 0;
    return !weft_event_read_text(event, field, &name, &length) || keeps_name(thread, name, length);
}

void weft_thread_read_name(struct weft_state *state, struct weft_thread *thread,
                           const struct weft_event *event, const struct weft_field *field)
{
    if (LIKELY(field && field->is_short_text) && has_raw_name(thread, event, field)) {
        return;
    }
    const char *name = NULL;
    size_t length = 0;
    if (weft_event_read_text(event, field, &name, &length)) {
        weft_thread_set_name(state, thread, name, length);
        if (field->is_short_text) {
            memcpy(thread->raw_name, name, SHORT_TEXT_BYTES);
        }
    }
}

void weft_thread_set_pid(struct weft_state *state, struct weft_thread *thread, int64_t pid)
{
    if (pid > 0 && thread->pid < 0) {
        thread->pid = pid;
        struct weft_thread *leader =
            pid == thread->tid ? thread : weft_state_get_thread(state, pid);
        thread->leader = leader;
        if (leader && leader != thread && leader->status != WEFT_THREAD_DEAD) {
            leader->has_led = true;
        }
    }
}

void weft_thread_set_compat(struct weft_state *state, struct weft_thread *thread, bool is_compat)
{
    thread->is_compat = is_compat;
    state->has_compat_callers |= is_compat && state->shares_call_numbers;
}

void weft_thread_set_vtid(struct weft_state *state, struct weft_thread *thread, int64_t vtid)
{
    if (vtid > 0 && vtid != thread->tid) {
        thread->vtid = vtid;
        state->out_of_memory |= !weft_map_put(&state->thread_by_vtid, (uint64_t)vtid, thread);
    }
}

/* Several containers may use one vtid, so the scheduler is asked first. */
static struct weft_thread *user_space_thread(struct weft_state *state, int32_t cpu_number,
                                             int64_t vtid)
{
    const struct cpu *cpu = weft_state_known_cpu(state, cpu_number);
    struct weft_thread *running = cpu && cpu->thread && !cpu->thread->is_idle ? cpu->thread : NULL;
    if (vtid == -1 || (running && running->vtid == vtid)) {
        return running;
    }
    /* The thread may have moved between reading its CPU and reading the clock. */
    struct weft_thread *contained = weft_map_get(&state->thread_by_vtid, (uint64_t)vtid);
    struct weft_thread *global = weft_map_get(&state->thread_by_tid, (uint64_t)vtid);
    if (contained && contained->status == WEFT_THREAD_RUNNING) {
        return contained;
    }
    if (global && global->status == WEFT_THREAD_RUNNING && global->vtid == vtid) {
        return global;
    }
    if (running) {
        return running;
    }
    return contained ? contained : weft_state_get_thread(state, vtid);
}

struct weft_thread *weft_state_context_thread(struct weft_state *state,
                                              const struct binding *binding,
                                              const struct weft_event *event)
{
    const int64_t tid = weft_event_integer(event, binding->context_tid, -1);
    struct weft_thread *thread = NULL;
    if (binding->is_kernel) {
        thread = tid > 0 ? weft_state_get_thread(state, tid) : NULL;
    } else {
        thread = user_space_thread(state, weft_cpu_of(event), tid);
    }
    /* The context speaks for a thread only where the scheduler's events do not. */
    if (thread && thread->tid == tid && thread->first_scheduled_ns == WEFT_TIME_UNKNOWN) {
        weft_thread_read_name(state, thread, event, binding->context_name);
        weft_thread_set_pid(state, thread, weft_event_integer(event, binding->context_pid, -1));
    }
    return thread;
}

static void inherit(struct weft_state *state, struct weft_thread *child,
                    const struct weft_thread *parent)
{
    child->parent = parent;
    child->is_followed = parent->is_followed && !state->recording.is_filtered;
    child->is_compat = weft_thread_is_compat(parent);
    child->membership = child->membership ? child->membership : parent->membership;
    child->parent_pid = child->pid == parent->pid ? parent->parent_pid : parent->pid;
    if (parent->name && !child->name) {
        weft_thread_set_name(state, child, parent->name, parent->name_length);
    }
    /* It starts inside its parent's call. */
    if (parent->submode->mode != WEFT_MODE_UNKNOWN) {
        child->submode = parent->submode;
        child->unproved = NULL;
    }
}

void weft_state_give_birth(struct weft_state *state, const struct birth *birth,
                           const struct weft_event *event)
{
    struct weft_thread *child = weft_map_get(&state->thread_by_tid, (uint64_t)birth->tid);
    /* Linux announces one birth up to three times, all before the first wake-up. */
    const bool is_known = state->recording.recorder != RECORDER_UNKNOWN && child &&
                          child->status == WEFT_THREAD_NEW && child->parent == birth->parent;
    if (birth->tid <= 0 || !(child = is_known ? child : replace_thread(state, birth->tid))) {
        return;
    }
    if (!is_known) {
        child->birth_ns = child->first_scheduled_ns = state->now_ns;
        weft_thread_set_status(state, child, WEFT_THREAD_NEW);
    }
    weft_thread_read_name(state, child, event, birth->name);
    weft_thread_set_pid(state, child, birth->pid);
    for (size_t level = 1; birth->vtids && level < NAMESPACE_DEPTH_LIMIT; level++) {
        weft_thread_set_vtid(state, child, weft_event_integer(event, birth->vtids[level], -1));
    }
    if (birth->parent) {
        weft_thread_set_pid(state, birth->parent, birth->parent_pid);
        inherit(state, child, birth->parent);
    }
    weft_thread_see_pid_namespace(state, child, birth->pid_namespace);
    if (!is_known) {
        tell_moment(state, WEFT_FACT_THREAD, child);
    }
}

void weft_on_fork(struct weft_state *state, const struct binding *binding,
                  const struct weft_event *event)
{
    const struct weft_field *const *fields = binding->fields;
    const int64_t parent_tid = weft_event_integer(event, fields[FORK_PARENT_TID], -1);
    const struct birth birth = {
        .tid = weft_event_integer(event, fields[FORK_CHILD_TID], -1),
        .pid = weft_event_integer(event, fields[FORK_CHILD_PID], -1),
        .parent = parent_tid > 0 ? weft_state_get_thread(state, parent_tid) : NULL,
        .parent_pid = weft_event_integer(event, fields[FORK_PARENT_PID], -1),
        .name = fields[FORK_CHILD_COMM],
        .vtids = binding->vtids,
        .pid_namespace = weft_event_integer(event, fields[FORK_CHILD_NAMESPACE], 0)};
    weft_state_give_birth(state, &birth, event);
}

void weft_on_deletion(struct weft_state *state, const struct binding *binding,
                      const struct weft_event *event)
{
    const int64_t tid = weft_event_integer(event, binding->fields[DELETION_TID], -1);
    struct weft_thread *thread = weft_map_get(&state->thread_by_tid, (uint64_t)tid);
    if (thread && thread->status == WEFT_THREAD_RUNNING) {
        thread->is_ending = true;
    } else if (thread && thread->status != WEFT_THREAD_DEAD) {
        weft_thread_set_status(state, thread, WEFT_THREAD_DEAD);
    }
}

void weft_thread_take_tid(struct weft_state *state, struct weft_thread *thread, int64_t tid)
{
    struct weft_thread *leader = weft_map_get(&state->thread_by_tid, (uint64_t)tid);
    if (leader && leader->status != WEFT_THREAD_DEAD) {
        weft_thread_set_status(state, leader, WEFT_THREAD_DEAD);
    }
    (void)weft_map_remove(&state->thread_by_tid, (uint64_t)thread->tid);
    state->out_of_memory |= !VECTOR_PUSH(&state->vacated_tids, thread->tid);
    thread->tid = thread->pid = tid;
    thread->vtid = leader ? leader->vtid : tid;
    thread->leader = thread;
    register_tid(state, thread);
}

void weft_on_exec(struct weft_state *state, const struct binding *binding,
                  const struct weft_event *event)
{
    const int64_t tid = weft_event_integer(event, binding->fields[EXEC_TID], -1);
    const int64_t old_tid = weft_event_integer(event, binding->fields[EXEC_OLD_TID], tid);
    struct weft_thread *caller = weft_map_get(&state->thread_by_tid, (uint64_t)old_tid);
    const struct weft_thread *holder = weft_state_find_thread(state, tid);
    if (tid > 0 && caller && old_tid != tid && !(holder && holder->first_tid == old_tid)) {
        weft_thread_take_tid(state, caller, tid);
    }
    struct weft_thread *thread = tid > 0 ? weft_state_get_thread(state, tid) : NULL;
    if (!thread) {
        return;
    }
    weft_thread_set_pid(state, thread, tid);
    const char *path = NULL;
    size_t length = 0;
    if (weft_event_read_text(event, binding->fields[EXEC_FILENAME], &path, &length)) {
        const char *slash = memrchr(path, '/', length);
        const size_t skipped = slash ? (size_t)(slash + 1 - path) : 0;
        weft_thread_set_name(state, thread, path + skipped, MINIMUM(length - skipped, COMM_LIMIT));
    }
    struct cpu *cpu = weft_state_known_cpu(state, thread->cpu);
    if (thread->submode->mode == WEFT_MODE_KERNEL && cpu) {
        /* The kernel has started a helper program. */
        thread->submode = NULL;
        weft_thread_forget_mode(state, thread);
        weft_cpu_refresh(state, cpu);
    }
    tell_moment(state, WEFT_FACT_EXEC, thread);
}

static void take_status_from_dump(struct weft_state *state, struct weft_thread *thread,
                                  int64_t status, int64_t cpu_number)
{
    const struct cpu *cpu = weft_state_known_cpu(state, (int32_t)cpu_number);
    const bool is_runnable = status == DUMP_STATUS_WAIT_FORK || status == DUMP_STATUS_RUNNABLE;
    /* Runnable may mean running, which only the switches of its CPU rule out. */
    if (status == DUMP_STATUS_ASLEEP || (is_runnable && cpu && cpu->thread)) {
        weft_thread_set_status(state, thread,
                               is_runnable ? WEFT_THREAD_PREEMPTED : WEFT_THREAD_BLOCKED);
        thread->has_status_from_dump = true;
    }
}

/* Those who follow open files make it just before, and must not change the threads' indexes. */
static void make_process(struct weft_state *state, const struct weft_event *event,
                         const struct weft_field *pid_field)
{
    const int64_t pid = weft_event_integer(event, pid_field, -1);
    if (pid > 0) {
        (void)weft_state_get_thread(state, pid);
    }
}

void weft_on_file_dump(struct weft_state *state, const struct binding *binding,
                       const struct weft_event *event)
{
    make_process(state, event, binding->fields[FILE_DUMP_PID]);
}

/* The dump runs while tracing goes on, so it only fills gaps. */
void weft_on_process_dump(struct weft_state *state, const struct binding *binding,
                          const struct weft_event *event)
{
    const struct weft_field *const *fields = binding->fields;
    const int64_t tid = weft_event_integer(event, fields[DUMP_TID], -1);
    make_process(state, event, fields[DUMP_PID]);
    struct weft_thread *thread = tid > 0 ? weft_state_get_thread(state, tid) : NULL;
    if (!thread) {
        return;
    }
    if (!thread->name) {
        weft_thread_read_name(state, thread, event, fields[DUMP_NAME]);
    }
    weft_thread_set_pid(state, thread, weft_event_integer(event, fields[DUMP_PID], -1));
    weft_thread_set_vtid(state, thread, weft_event_integer(event, fields[DUMP_VTID], -1));
    if (thread->parent_pid < 0) {
        thread->parent_pid = weft_event_integer(event, fields[DUMP_PPID], -1);
    }
    if (thread->unproved && weft_event_integer(event, fields[DUMP_TYPE], 0) == DUMP_TYPE_KERNEL) {
        thread->submode = state->plain[WEFT_MODE_KERNEL];
        weft_thread_prove_mode(thread, thread->submode);
        struct cpu *cpu = weft_state_known_cpu(state, thread->cpu);
        if (cpu && cpu->thread == thread) {
            weft_cpu_refresh(state, cpu);
        }
    }
    if (thread->status == WEFT_THREAD_UNKNOWN && thread->first_scheduled_ns == WEFT_TIME_UNKNOWN &&
        state->recording.has_wait_reasons) {
        take_status_from_dump(state, thread, weft_event_integer(event, fields[DUMP_STATUS], -1),
                              weft_event_integer(event, fields[DUMP_CPU], -1));
    }
}

void weft_on_namespace_dump(struct weft_state *state, const struct binding *binding,
                            const struct weft_event *event)
{
    const int64_t tid = weft_event_integer(event, binding->fields[DUMP_TID], -1);
    struct weft_thread *thread = tid > 0 ? weft_state_get_thread(state, tid) : NULL;
    /* Namespaces come from the innermost out. */
    if (thread && thread->vtid == tid) {
        weft_thread_set_vtid(state, thread,
                             weft_event_integer(event, binding->fields[DUMP_VTID], -1));
    }
    if (thread && !thread->membership) {
        weft_thread_see_pid_namespace(
            state, thread, weft_event_integer(event, binding->fields[DUMP_NAMESPACE], 0));
    }
}

int64_t weft_thread_tid(const struct weft_thread *thread)
{
    return thread->tid;
}

int64_t weft_thread_pid(const struct weft_thread *thread)
{
    return thread->pid;
}

int64_t weft_thread_parent_pid(const struct weft_thread *thread)
{
    return thread->parent_pid;
}

const char *weft_thread_name(const struct weft_thread *thread)
{
    return thread->name;
}

const char *weft_thread_process_name(const struct weft_thread *thread)
{
    if (thread->is_idle) {
        return "idle";
    }
    return thread->leader ? thread->leader->name : thread->name;
}

bool weft_thread_is_idle(const struct weft_thread *thread)
{
    return thread->is_idle || thread->stands_for_idle;
}

const struct weft_thread *weft_state_final_thread(const struct weft_state *state,
                                                  const struct weft_thread *thread)
{
    return thread->index < state->final_count ? &state->final_threads[thread->index] : thread;
}

int64_t weft_thread_birth_ns(const struct weft_thread *thread)
{
    return thread->birth_ns;
}
