/* Makes a weft_stacks, and finds the fields that it reads in each class. */
#include "symbol/stacks.h"

#include "base/error.h"

static void forget_traces(struct weft_stacks *stacks)
{
    for (size_t i = 0; i < stacks->trace_count; i++) {
        struct code_trace *trace = stacks->code_traces[i];
        for (size_t k = 0; trace && k < trace->switches.capacity; k++) {
            cpu_switches *switches = trace->switches.entries[k].value;
            if (switches) {
                VECTOR_RELEASE(switches);
            }
        }
        if (trace) {
            weft_map_release(&trace->switches);
            weft_addresses_release(&trace->kallsyms.own);
            free(trace);
        }
    }
    free(stacks->code_traces);
    free(stacks->has_learnt);
}

enum weft_status weft_stacks_serve(struct weft_stacks *stacks, const struct weft_traces *traces,
                                   struct weft_error **error)
{
    forget_traces(stacks);
    stacks->traces = traces;
    stacks->code_traces = calloc(traces->traces.count + 1, sizeof(struct code_trace *));
    stacks->trace_count = stacks->code_traces ? traces->traces.count : 0;
    stacks->has_learnt = calloc(traces->hosts.count + 1, sizeof(bool));
    stacks->images.depots = &stacks->depots;
    return stacks->code_traces && stacks->has_learnt ? weft_depots_check(traces, error)
                                                     : weft_fail_memory(error);
}

enum weft_status weft_stacks_create(const struct weft_traces *traces, struct weft_stacks **stacks,
                                    struct weft_error **error)
{
    struct weft_stacks *made = calloc(1, sizeof *made);
    const enum weft_status status =
        made ? weft_stacks_serve(made, traces, error) : weft_fail_memory(error);
    if (status != WEFT_OK) {
        weft_stacks_destroy(made);
        return status;
    }
    made->images.lack = "symbols";
    *stacks = made;
    return WEFT_OK;
}

void weft_stacks_destroy(struct weft_stacks *stacks)
{
    if (!stacks) {
        return;
    }
    forget_traces(stacks);
    for (size_t i = 0; i < stacks->processes.capacity; i++) {
        if (stacks->processes.entries[i].value) {
            weft_process_release(stacks->processes.entries[i].value);
        }
    }
    weft_map_release(&stacks->processes);
    weft_jit_release(&stacks->jit_maps);
    weft_images_release(&stacks->images);
    weft_depots_release(&stacks->depots);
    weft_intern_release(&stacks->texts);
    weft_intern_release(&stacks->frames);
    weft_intern_release(&stacks->stacks);
    weft_map_release(&stacks->plain_sites);
    free(stacks->cache);
    weft_intern_release(&stacks->chains);
    weft_buffer_release(&stacks->chain);
    VECTOR_RELEASE(&stacks->scratch);
    weft_buffer_release(&stacks->name);
    weft_arena_release(&stacks->arena);
    free(stacks);
}

/* The first of `paths` that the class has. They end with a NULL. */
static enum weft_status find_first(const struct weft_class *event_class, const char *const *paths,
                                   const struct weft_field **field, struct weft_error **error)
{
    for (; !*field && *paths; paths++) {
        TRY(weft_class_find_field(event_class, *paths, field, error));
    }
    return WEFT_OK;
}

#define FIND(field, ...)                                                                           \
    TRY(find_first(event_class, (const char *const[]){__VA_ARGS__, NULL}, &code->field, error))

static bool is_called(const struct weft_class *event_class, const char *name)
{
    const char *colon = strchr(event_class->name, ':');
    return strcmp(colon ? colon + 1 : event_class->name, name) == 0;
}

/* The names that begin with perf_ are those of `perf data convert`. */
static enum weft_status bind_stack(const struct weft_class *event_class, struct code_class *code,
                                   struct weft_error **error)
{
    FIND(chain, "context.callchain", "fields.perf_callchain");
    FIND(kernel_chain, "context.callstack_kernel");
    FIND(user_chain, "context.callstack_user");
    FIND(cpu_mode, "fields.cpumode");
    if (code->cpu_mode) {
        FIND(ip, "fields.ip");
        FIND(period, "fields.period");
        FIND(sampled_ns, "fields.sampled_ns");
    } else {
        FIND(flags, "common_flags");
    }
    if (!code->cpu_mode && !code->flags) {
        FIND(ip, "fields.perf_ip");
        FIND(period, "fields.perf_period");
    }
    code->is_of_user = is_called(event_class, "user_stack");
    if (code->is_of_user || is_called(event_class, "kernel_stack")) {
        FIND(names, "fields.caller_symbols", "fields.caller");
        FIND(user_chain, code->is_of_user ? "fields.caller" : NULL);
        FIND(kernel_chain, code->is_of_user ? NULL : "fields.caller");
        code->is_follower = code->names != NULL;
    }
    code->has_stack = code->chain || code->kernel_chain || code->user_chain || code->ip;
    return WEFT_OK;
}

static enum weft_status bind_class(const struct weft_class *event_class, struct code_class *code,
                                   struct weft_error **error)
{
    TRY(bind_stack(event_class, code, error));
    code->kind = code->ip ? WEFT_CAPTURE_SAMPLE : WEFT_CAPTURE_OTHER;
    if (is_called(event_class, "sched_switch")) {
        code->kind = WEFT_CAPTURE_SWITCH;
        FIND(tid, "fields.prev_pid", "fields.prev_tid");
        FIND(peer_tid, "fields.next_pid", "fields.next_tid");
    } else if (is_called(event_class, "sched_waking") || is_called(event_class, "sched_wakeup") ||
               is_called(event_class, "sched_wakeup_new")) {
        code->kind = WEFT_CAPTURE_WAKING;
        FIND(peer_tid, "fields.pid", "fields.tid");
    }
    FIND(tid, "common_pid", "context.tid", "context.vtid", "fields.perf_tid");
    /* Mappings go by the ids of the process's own namespace. */
    FIND(pid, "context.vpid", "context.pid", "context.common_tgid", "fields.perf_pid");
    FIND(caller, code->pid && !code->flags ? "context.ip" : NULL);
    code->news = weft_news_of(event_class);
    return WEFT_OK;
}

static enum weft_status bind_classes(struct code_trace *bound, struct weft_error **error)
{
    const struct weft_trace *trace = bound->trace;
    bool lacks_pids = false;
    for (size_t i = 0; i < trace->class_count; i++) {
        struct code_class *code = &bound->classes[i];
        code->trace = bound;
        TRY(bind_class(&trace->classes[i], code, error));
        bound->has_followers |= code->is_follower;
        bound->has_user_followers |= code->is_follower && code->is_of_user;
        bound->lacks_tids |= code->has_stack && !code->tid;
        lacks_pids |= code->user_chain && !code->pid;
    }
    for (size_t i = 0; i < trace->class_count; i++) {
        struct code_class *code = &bound->classes[i];
        if (code->kind == WEFT_CAPTURE_SWITCH && bound->lacks_tids) {
            code->news = NEWS_SWITCH;
        } else if (code->news == NEWS_THREAD && !lacks_pids) {
            code->news = NEWS_NONE;
        }
        bound->has_news |= code->news != NEWS_NONE;
        bound->kinds |=
            !code->is_follower && (code->has_stack || bound->has_followers) ? code->kind : 0;
    }
    return WEFT_OK;
}

enum weft_status weft_stacks_bind(struct weft_stacks *stacks, const struct weft_trace *trace,
                                  struct weft_error **error)
{
    if (stacks->code_traces[trace->index]) {
        return WEFT_OK;
    }
    struct code_trace *bound =
        calloc(1, sizeof *bound + trace->class_count * sizeof *bound->classes);
    if (!bound) {
        return weft_fail_memory(error);
    }
    bound->trace = trace;
    bound->depot = weft_depots_find(&stacks->depots, trace);
    const enum weft_status status =
        bound->depot ? bind_classes(bound, error) : weft_fail_memory(error);
    if (status == WEFT_OK) {
        stacks->code_traces[trace->index] = bound;
    } else {
        free(bound);
    }
    return status;
}

/* Where memory runs out it says all, so that the visit which follows fails. */
uint32_t weft_stacks_kinds(const struct weft_stacks *stacks, const struct weft_host *host)
{
    uint32_t kinds = 0;
    for (size_t i = 0; i < stacks->trace_count; i++) {
        const struct weft_trace *trace = stacks->traces->traces.items[i];
        if (trace->host == host) {
            kinds |= weft_stacks_bind((struct weft_stacks *)stacks, trace, NULL) == WEFT_OK
                         ? stacks->code_traces[i]->kinds
                         : 2 * WEFT_CAPTURE_OTHER - 1;
        }
    }
    return kinds;
}

size_t weft_stacks_warning_count(const struct weft_stacks *stacks)
{
    return stacks->depots.warnings.count;
}

const char *weft_stacks_warning(const struct weft_stacks *stacks, size_t index)
{
    return stacks->depots.warnings.items[index];
}
