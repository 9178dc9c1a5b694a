/* Binds each class of a host's traces to its role, by the names that it declares. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "kernel/cut_format.h"
#include "kernel/machine.h"
#include "kernel/mapping.h"
#include "kernel/syscall_names.h"
#include "trace/set.h"

static bool speaks(const struct weft_trace *trace, enum dialect dialect)
{
    return trace->producer->dialect == dialect;
}

static uint32_t kernel_version(const struct weft_trace *trace)
{
    const char *text = weft_trace_kernel_release(trace);
    unsigned long parts[3] = {0};
    for (size_t i = 0; text && i < COUNT_OF(parts); i++) {
        char *end = NULL;
        parts[i] = strtoul(text, &end, 10) % 1024;
        text = *end == '.' ? end + 1 : NULL;
    }
    return KERNEL_VERSION(parts[0], parts[1], parts[2]);
}

/* From Linux 4.14 until it was mended, the kernel's own tracepoint reported the wrong state. */
static bool has_faulty_wait_bits(uint32_t version)
{
    return (version >= KERNEL_VERSION(4, 14, 0) && version < KERNEL_VERSION(4, 14, 102)) ||
           (version >= KERNEL_VERSION(4, 15, 0) && version < KERNEL_VERSION(4, 19, 9));
}

/* Before 2.10.12, LTTng recorded the task's own bits even where the kernel reports others. */
static bool has_raw_wait_bits(const struct weft_trace *trace)
{
    int64_t major = 0;
    int64_t minor = 0;
    int64_t patch = 0;
    return weft_trace_env_integer(trace, "tracer_major", &major) &&
           weft_trace_env_integer(trace, "tracer_minor", &minor) &&
           weft_trace_env_integer(trace, "tracer_patchlevel", &patch) && major == 2 &&
           (minor < 10 || (minor == 10 && patch < 12));
}

static const struct role *role_of(const struct weft_state *state,
                                  const struct weft_class *event_class, const char **rest)
{
    const struct mapped_event *mapped = weft_event_map_find(state->event_map, event_class->name);
    *rest = NULL;
    if (mapped) {
        return mapped->role;
    }
    const struct weft_trace *trace = event_class->trace;
    if (speaks(trace, DIALECT_RTEMS) && strcmp(event_class->name, "THREAD_DELETE") == 0) {
        return weft_role_named("sched_process_exit");
    }
    if (speaks(trace, DIALECT_LINUX)) {
        return weft_role_of_linux(event_class->name, rest);
    }
    /* Zephyr has events that look like the calls of old LTTng. */
    const bool is_lookalike = state->event_map && trace->producer->domain != DOMAIN_KERNEL &&
                              strncmp(event_class->name, "sys_", 4) == 0;
    return is_lookalike ? NULL : weft_role_of(event_class->name, rest);
}

static bool is_kernel_trace(const struct weft_state *state, const struct weft_trace *trace)
{
    const bool is_user_space = trace->producer->domain == DOMAIN_USER_SPACE;
    for (size_t i = 0; i < trace->class_count; i++) {
        const char *name = trace->classes[i].name;
        const char *rest = NULL;
        /* Any program may have a `sys_` event. */
        if (weft_event_map_find(state->event_map, name) ||
            (!is_user_space && strncmp(name, "sys_", 4) != 0 && weft_role_of(name, &rest))) {
            return true;
        }
    }
    return trace->producer->domain == DOMAIN_KERNEL;
}

/* A context has a `tid` and a `pid` too. */
static enum weft_status find_in_payload(const struct weft_class *event_class, const char *name,
                                        const struct weft_field **field, struct weft_error **error)
{
    char path[64] = "fields.";
    return weft_class_find_field(event_class, strncat(path, name, sizeof path - sizeof "fields."),
                                 field, error);
}

enum weft_status weft_state_find_field(const struct weft_state *state,
                                       const struct weft_class *event_class, const char *name,
                                       const struct weft_field **field, struct weft_error **error)
{
    *field = NULL;
    const struct mapped_event *mapped = weft_event_map_find(state->event_map, event_class->name);
    for (size_t i = 0; mapped && i < ROLE_FIELD_LIMIT && mapped->role->fields[i]; i++) {
        if (mapped->fields[i] && strcmp(mapped->role->fields[i], name) == 0) {
            return weft_class_find_field(event_class, mapped->fields[i], field, error);
        }
    }
    const bool is_perf = speaks(event_class->trace, DIALECT_LINUX) &&
                         !weft_is_cut_class(event_class) &&
                         !weft_starts_with(event_class->name, "perf_");
    const char *spelling = is_perf ? weft_role_perf_field(name) : name;
    if (mapped || !spelling) {
        return WEFT_OK;
    }
    TRY(find_in_payload(event_class, spelling, field, error));
    return *field || !is_perf ? WEFT_OK : find_in_payload(event_class, name, field, error);
}

static enum weft_status find_either(const struct weft_class *event_class, const char *first,
                                    const char *second, const struct weft_field **field,
                                    struct weft_error **error)
{
    TRY(weft_class_find_field(event_class, first, field, error));
    return *field ? WEFT_OK : weft_class_find_field(event_class, second, field, error);
}

static enum weft_status bind_context(struct binding *binding, const struct weft_class *event_class,
                                     struct weft_error **error)
{
    const bool is_kernel = binding->is_kernel;
    if (!weft_class_scope(event_class, WEFT_SCOPE_COMMON_CONTEXT) &&
        !weft_class_scope(event_class, WEFT_SCOPE_SPECIFIC_CONTEXT) &&
        !speaks(event_class->trace, DIALECT_LINUX)) {
        return WEFT_OK;
    }
    TRY(weft_class_find_field(event_class, "context.common_flags", &binding->context_flags, error));
    TRY(weft_class_find_field(event_class, "context.cgroup", &binding->context_cgroup, error));
    TRY(weft_class_find_field(event_class, "context.common_pid", &binding->context_tid, error));
    if (binding->context_tid) {
        TRY(find_either(event_class, "context.common_tgid", "context.pid", &binding->context_pid,
                        error));
        return weft_class_find_field(event_class, "context.common_comm", &binding->context_name,
                                     error);
    }
    TRY(find_either(event_class, is_kernel ? "fields.perf_tid" : "context.vtid", "context.tid",
                    &binding->context_tid, error));
    if (!binding->context_tid) {
        return WEFT_OK;
    }
    TRY(find_either(event_class, is_kernel ? "fields.perf_pid" : "context.vpid", "context.pid",
                    &binding->context_pid, error));
    return weft_class_find_field(event_class, "context.procname", &binding->context_name, error);
}

static enum weft_status bind_vtids(struct weft_state *state, struct binding *binding,
                                   const struct weft_class *event_class, struct weft_error **error)
{
    const struct weft_field **vtids =
        weft_arena_array(&state->arena, NAMESPACE_DEPTH_LIMIT, sizeof(const struct weft_field *));
    if (!vtids) {
        return weft_fail_memory(error);
    }
    binding->vtids = vtids;
    for (int level = 0; level < NAMESPACE_DEPTH_LIMIT; level++) {
        char name[32];
        (void)snprintf(name, sizeof name, "vtids[%d]", level);
        TRY(weft_state_find_field(state, event_class, name, &vtids[level], error));
    }
    return WEFT_OK;
}

static const struct weft_submode *syscall_submode(struct weft_state *state, const char *class_name,
                                                  const char *call)
{
    char name[128];
    (void)snprintf(name, sizeof name, "%s%s",
                   strncmp(class_name, "compat_", 7) == 0 ? "compat_" : "", call);
    return weft_state_submode_of(state, WEFT_MODE_SYSCALL, -1, name, strlen(name));
}

/* The width of a call's result, which is a long. */
static enum weft_status find_word_bits(const struct weft_trace *trace, unsigned *bits,
                                       struct weft_error **error)
{
    const struct weft_field *result = NULL;
    for (size_t i = 0; i < trace->class_count && !result; i++) {
        if (strstr(trace->classes[i].name, "syscall_exit_unknown") ||
            strcmp(trace->classes[i].name, "exit_syscall") == 0 ||
            (trace->producer->recorder == RECORDER_TRACE_CMD &&
             strcmp(trace->classes[i].name, "sys_exit") == 0)) {
            TRY(weft_class_find_field(&trace->classes[i], "fields.ret", &result, error));
        }
    }
    *bits = result ? weft_field_type(result)->size_bits : 0;
    return WEFT_OK;
}

static enum weft_status bind_numbered_call(struct binding *binding,
                                           const struct weft_class *event_class,
                                           struct weft_error **error)
{
    unsigned word_bits = 0;
    TRY(find_word_bits(event_class->trace, &word_bits, error));
    binding->is_compat = strncmp(event_class->name, "compat_", 7) == 0;
    binding->lacks_signal_exits = strstr(event_class->name, "syscall_entry_") != NULL;
    binding->syscall_abis = weft_syscall_abis(event_class->trace, word_bits, binding->is_compat);
    const bool is_of_lttng = strstr(event_class->name, "_unknown") != NULL;
    binding->compat_abis = is_of_lttng ? 0 : weft_syscall_compat_abis(binding->syscall_abis);
    return WEFT_OK;
}

static void bind_submode(struct weft_state *state, struct binding *binding, const char *class_name,
                         const char *rest)
{
    role_handler *handle = binding->role->handle;
    if (rest && (handle == weft_on_syscall_entry || handle == weft_on_syscall_exit)) {
        binding->submode = syscall_submode(state, class_name, rest);
    } else if (rest) {
        binding->submode = weft_state_submode_of(state, WEFT_MODE_IRQ, -1, rest,
                                                 (size_t)(strrchr(rest, '_') - rest));
    } else if (strstr(binding->role->name, "page_fault")) {
        binding->is_trap = true;
        binding->submode =
            weft_state_submode_of(state, WEFT_MODE_TRAP, -1, "page_fault", strlen("page_fault"));
    }
}

static void note_recorded(struct weft_state *state, const struct binding *binding)
{
    struct recording *recording = &state->recording;
    role_handler *handle = binding->role->handle;
    recording->has_switches |= handle == weft_on_switch;
    state->shares_call_numbers |= binding->compat_abis != 0;
    recording->has_samples |= handle == weft_on_sample;
    recording->has_wait_reasons |= binding->has_wait_reasons;
    state->has_late_wakes |= strcmp(binding->role->name, "sched_wakeup") == 0;
    recording->has_wakes |= handle == weft_on_waking || state->has_late_wakes;
    recording->has_syscall_exits |= handle == weft_on_syscall_exit;
    recording->has_syscalls |= handle == weft_on_syscall_entry || handle == weft_on_syscall_exit;
    recording->has_irqs |= handle == weft_on_handler_entry || handle == weft_on_vector_entry;
    recording->has_softirqs |= handle == weft_on_softirq_entry;
    recording->has_raises |= handle == weft_on_softirq_raise;
    recording->has_waking |= handle == weft_on_waking;
    recording->has_reception_exits |= handle == weft_on_reception_exit;
    recording->has_timers |= handle == weft_on_timer_entry;
    recording->has_power[POWER_FREQUENCY] |= handle == weft_on_frequency;
    recording->has_power[POWER_IDLE_STATE] |= handle == weft_on_idle_state;
    recording->has_cgroup_paths |= handle == weft_on_cgroup_attach ||
                                   handle == weft_on_cgroup_name || handle == weft_on_saved_cgroup;
    recording->has_cgroups |= recording->has_cgroup_paths || handle == weft_on_namespace_dump ||
                              (handle == weft_on_fork && binding->fields[FORK_CHILD_NAMESPACE]);
    recording->has_disk_issues |= handle == weft_on_request_issue;
    recording->has_disk_requeues |= handle == weft_on_request_requeue;
    recording->has_disk_completions |= handle == weft_on_request_complete;
}

static void bind_switch(struct weft_state *state, struct binding *binding,
                        const struct weft_class *event_class)
{
    const struct weft_trace *trace = event_class->trace;
    const bool is_perf = speaks(trace, DIALECT_LINUX);
    binding->kernel_version = kernel_version(trace);
    binding->has_new_states =
        trace->producer->has_new_states || binding->kernel_version >= KERNEL_VERSION(4, 14, 0);
    binding->has_raw_wait_bits = !is_perf && has_raw_wait_bits(trace);
    binding->has_wait_reasons = binding->fields[SWITCH_PREV_STATE] && !speaks(trace, DIALECT_RTEMS);
    state->recording.has_faulty_wait_reasons |=
        is_perf && has_faulty_wait_bits(binding->kernel_version);
    state->recording.is_rtos |= speaks(trace, DIALECT_RTEMS);
    const char *build = trace->producer->kernel_build;
    state->may_preempt_softirqs |= !build || strstr(build, "RT");
}

static enum weft_status bind_role(struct weft_state *state, const struct weft_class *event_class,
                                  const struct role *role, const char *rest,
                                  struct weft_error **error)
{
    struct binding *binding = &state->bindings[event_class->index - state->first_class];
    if (!role) {
        return WEFT_OK;
    }
    /* The first LTTng recorded the kernel's own pair of events, whose names look like calls. */
    const struct weft_field *result = NULL;
    if (strcmp(event_class->name, "sys_exit") == 0) {
        TRY(weft_state_find_field(state, event_class, "ret", &result, error));
    }
    if (result || strcmp(event_class->name, "sys_enter") == 0) {
        role = weft_role_named(result ? "syscall_exit" : "syscall_entry");
        rest = NULL;
    }
    binding->role = role;
    for (size_t i = 0; i < ROLE_FIELD_LIMIT && role->fields[i]; i++) {
        TRY(weft_state_find_field(state, event_class, role->fields[i], &binding->fields[i], error));
    }
    binding->reaches_other_cpus =
        role->handle == weft_on_exec || role->handle == weft_on_process_dump;
    if (role->handle == weft_on_switch) {
        if (!binding->fields[SWITCH_PREV_TID] && !binding->fields[SWITCH_NEXT_TID]) {
            binding->role = NULL;
            return WEFT_OK;
        }
        bind_switch(state, binding, event_class);
    } else if (role->handle == weft_on_deletion && !binding->fields[DELETION_TID]) {
        TRY(weft_state_find_field(state, event_class, "data", &binding->fields[DELETION_TID],
                                  error));
    } else if (role->handle == weft_on_fork) {
        TRY(bind_vtids(state, binding, event_class, error));
    } else if (weft_role_is_syscall(role) && binding->fields[SYSCALL_ID] &&
               (!rest || strcmp(rest, "unknown") == 0)) {
        rest = NULL;
        TRY(state->event_map ? WEFT_OK : bind_numbered_call(binding, event_class, error));
    }
    bind_submode(state, binding, event_class->name, rest);
    if (role->handle == weft_on_syscall_entry &&
        (!binding->submode || binding->submode->has_subcalls)) {
        TRY(weft_state_find_field(state, event_class, binding->submode ? "call" : "args[0]",
                                  &binding->fields[SYSCALL_SUBCALL], error));
    }
    note_recorded(state, binding);
    binding->handle = role->topics == 0 ? role->handle : NULL;
    return WEFT_OK;
}

static bool declares(const struct weft_trace *trace, const char *name)
{
    for (size_t i = 0; i < trace->class_count; i++) {
        if (strcmp(trace->classes[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* perf and ftrace record a call's entry and its exit as two events, and users often choose one. */
static void find_missing_exits(struct weft_state *state, const struct weft_trace *trace)
{
    struct binding *bindings = &state->bindings[trace->classes->index - state->first_class];
    for (struct binding *entry = bindings; entry < bindings + trace->class_count; entry++) {
        entry->lacks_exit = entry->role && entry->role->handle == weft_on_syscall_entry &&
                            entry->submode && !weft_starts_with(entry->submode->name, "exit");
        for (size_t i = 0; entry->lacks_exit && i < trace->class_count; i++) {
            entry->lacks_exit =
                !(bindings[i].role && bindings[i].role->handle == weft_on_syscall_exit &&
                  (!bindings[i].submode || bindings[i].submode == entry->submode));
        }
    }
}

static enum weft_status bind_trace(struct weft_state *state, const struct weft_trace *trace,
                                   struct weft_error **error)
{
    const bool is_kernel = is_kernel_trace(state, trace);
    /* perf may record each call twice: by number and by name. */
    const bool has_raw_syscalls =
        declares(trace, "raw_syscalls:sys_enter") || declares(trace, "sys_enter");
    size_t entry_count = 0;
    for (size_t i = 0; i < trace->class_count; i++) {
        const struct weft_class *event_class = &trace->classes[i];
        struct binding *binding = &state->bindings[event_class->index - state->first_class];
        binding->is_kernel = is_kernel;
        TRY(bind_context(binding, event_class, error));
        state->recording.has_thread_contexts |= is_kernel && binding->context_tid;
        if (state->event_map && state->event_map->cpu_field) {
            TRY(weft_class_find_field(event_class, state->event_map->cpu_field,
                                      &binding->mapped_cpu, error));
        }
        const char *rest = NULL;
        /* No state can be followed through a tracepoint of which perf took samples. */
        const struct weft_field *period = NULL;
        if (speaks(trace, DIALECT_LINUX)) {
            TRY(weft_class_find_field(event_class, "context.period", &period, error));
        }
        const struct role *role = is_kernel && !period ? role_of(state, event_class, &rest) : NULL;
        const bool is_repeat = has_raw_syscalls && role && weft_role_is_syscall(role) && rest &&
                               speaks(trace, DIALECT_LINUX) && strcmp(rest, "enter") != 0 &&
                               strcmp(event_class->name, "sys_exit") != 0;
        TRY(is_repeat ? WEFT_OK : bind_role(state, event_class, role, rest, error));
        binding->is_plain = is_kernel && !binding->is_trap;
        entry_count += binding->role && binding->role->handle == weft_on_syscall_entry;
        state->has_cut |= is_kernel && weft_is_cut_class(event_class);
    }
    if (speaks(trace, DIALECT_LINUX)) {
        const struct producer *producer = trace->producer;
        state->recording.recorder =
            producer->recorder != RECORDER_UNKNOWN ? producer->recorder : RECORDER_PERF;
        state->namer = producer->task_name_count > 0 ? producer : state->namer;
    }
    state->recording.may_need_mapping |= !is_kernel && trace->producer->domain != DOMAIN_USER_SPACE;
    if (!has_raw_syscalls && entry_count > 0 && entry_count < FEW_SYSCALLS) {
        state->recording.has_few_syscalls = true;
        if (speaks(trace, DIALECT_LINUX)) {
            find_missing_exits(state, trace);
        }
    }
    return WEFT_OK;
}

/* Without sched_switch, the best of what else perf has says who ran. */
static enum weft_status bind_substitutes(struct weft_state *state, struct weft_error **error)
{
    static const char *const names[] = {"perf_switch", NULL /* samples */, "perf_task_switch"};
    const struct recording *recording = &state->recording;
    for (size_t k = 0; k < COUNT_OF(names) && !recording->has_switches && !recording->has_samples;
         k++) {
        for (size_t i = 0; i < state->class_count; i++) {
            const struct weft_class *event_class = &state->traces->classes[state->first_class + i];
            const struct weft_field *field = NULL;
            if (state->bindings[i].is_kernel && speaks(event_class->trace, DIALECT_LINUX) &&
                (!names[k] || strcmp(event_class->name, names[k]) == 0)) {
                TRY(weft_class_find_field(
                    event_class, names[k] ? "packet.cpu_id" : "fields.sampled_ns", &field, error));
            }
            const struct role *role =
                names[k] ? weft_role_named("sched_switch") : &weft_sample_role;
            TRY(bind_role(state, event_class, field ? role : NULL, NULL, error));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_state_bind(struct weft_state *state, struct weft_error **error)
{
    const struct class_range range = weft_host_classes(state->traces, state->host);
    state->first_class = range.first;
    state->class_count = range.count;
    state->bindings = weft_arena_array(&state->arena, range.count + 1, sizeof *state->bindings);
    if (!state->bindings) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < state->traces->traces.count; i++) {
        const struct weft_trace *trace = state->traces->traces.items[i];
        if (trace->host == state->host) {
            TRY(bind_trace(state, trace, error));
        }
    }
    return bind_substitutes(state, error);
}

static bool needs_context(const struct weft_state *state, const struct binding *binding)
{
    const bool knows_who_runs = state->recording.has_switches && state->holes.count == 0;
    return binding->context_tid && !binding->names_thread &&
           !(binding->is_kernel && knows_who_runs);
}

void weft_state_follow(struct weft_state *state, unsigned topics)
{
    state->topics |= topics & ~(TOPIC_CONTEXTS | TOPIC_ISSUERS);
    for (size_t i = 0; topics & TOPIC_ISSUERS && i < state->class_count; i++) {
        const struct binding *binding = &state->bindings[i];
        if (binding->role && binding->role->handle == weft_on_request_issue &&
            needs_context(state, binding)) {
            topics |= TOPIC_CONTEXTS;
        }
    }
    for (size_t i = 0; i < state->class_count; i++) {
        struct binding *binding = &state->bindings[i];
        if (topics & TOPIC_CONTEXTS && needs_context(state, binding)) {
            state->topics |= TOPIC_CONTEXTS;
            weft_binding_follow_context(binding);
        }
        if (binding->role && binding->role->topics & topics) {
            *(binding->handle == weft_on_context ? &binding->then_handle : &binding->handle) =
                binding->role->handle;
        }
    }
}

void weft_state_follow_contexts_for(struct weft_state *state, const bool *asked_classes)
{
    bool is_needed = false;
    for (size_t i = 0; i < state->class_count; i++) {
        is_needed |=
            asked_classes[state->first_class + i] && needs_context(state, &state->bindings[i]);
    }
    weft_state_follow(state, is_needed ? TOPIC_CONTEXTS : 0);
}

struct class_range weft_host_classes(const struct weft_traces *traces, const struct weft_host *host)
{
    size_t first = traces->class_count;
    size_t end = 0;
    for (size_t i = 0; i < traces->traces.count; i++) {
        const struct weft_trace *trace = traces->traces.items[i];
        if (trace->host == host && trace->class_count > 0) {
            first = MINIMUM(first, trace->classes->index);
            end = MAXIMUM(end, trace->classes->index + trace->class_count);
        }
    }
    return (struct class_range){first, end > first ? end - first : 0};
}
