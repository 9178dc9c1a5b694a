/* Learns from a host's events what each process had mapped, and which process an event is of. */
#include "base/bisect.h"
#include "base/error.h"
#include "base/text.h"
#include "decode/field.h"
#include "symbol/stacks.h"
#include "trace/merge.h"

/* dlclose is not here, since it need not unload. */
static const struct {
    const char *event;
    enum news news;
} news_events[] = {
    {"lttng_ust_statedump:start", NEWS_STATE_DUMP},
    {"lttng_ust_statedump:bin_info", NEWS_LOAD},
    {"lttng_ust_statedump:build_id", NEWS_BUILD_ID},
    {"lttng_ust_statedump:debug_link", NEWS_DEBUG_LINK},
    {"lttng_ust_dl:dlopen", NEWS_LOAD},
    {"lttng_ust_dl:dlmopen", NEWS_LOAD},
    {"lttng_ust_dl:build_id", NEWS_BUILD_ID},
    {"lttng_ust_dl:debug_link", NEWS_DEBUG_LINK},
    {"lttng_ust_lib:load", NEWS_LOAD},
    {"lttng_ust_lib:build_id", NEWS_BUILD_ID},
    {"lttng_ust_lib:debug_link", NEWS_DEBUG_LINK},
    {"lttng_ust_lib:unload", NEWS_UNLOAD},
    {"perf_mmap", NEWS_MMAP},
    {"perf_comm", NEWS_COMM},
    {"perf_fork", NEWS_FORK},
    {"lttng_statedump_process_state", NEWS_THREAD},
    {"sched_process_fork", NEWS_THREAD},
};

enum news weft_news_of(const struct weft_class *event_class)
{
    for (size_t index = 0; index < COUNT_OF(news_events); index++) {
        if (strcmp(event_class->name, news_events[index].event) == 0) {
            return news_events[index].news;
        }
    }
    return NEWS_NONE;
}

/* The payload of an event with news. */
struct report {
    struct weft_stacks *stacks;
    enum news news;
    struct mapping mapping;
    int64_t pid, parent_pid, tid;
    bool is_exec;
    bool is_in_build_id;
    struct buffer build_id;
};

static enum weft_status keep_text(struct weft_stacks *stacks, const char *bytes, size_t length,
                                  const char **text, struct weft_error **error)
{
    const struct interned *kept = weft_intern(&stacks->texts, bytes ? bytes : "", length);
    *text = kept ? kept->bytes : "";
    return kept ? WEFT_OK : weft_fail_memory(error);
}

/* A build id is an array of bytes in CTF 1.8, a BLOB in CTF 2, and text in perf's mappings. */
static void read_build_id(struct report *report, const struct weft_value *value)
{
    if (value->step == WEFT_STEP_VALUE && value->depth > 1) {
        weft_buffer_printf(&report->build_id, "%02x", (uint8_t)value->integer);
    }
    for (size_t index = 0; index < value->length; index++) {
        weft_buffer_printf(&report->build_id, report->news == NEWS_MMAP ? "%c" : "%02x",
                           (uint8_t)value->bytes[index]);
    }
}

static bool is(const char *name, const char *one, const char *other)
{
    return strcmp(name, one) == 0 || (other && strcmp(name, other) == 0);
}

static enum weft_status read_field(void *context, const struct weft_value *value,
                                   struct weft_error **error)
{
    struct report *report = context;
    struct mapping *mapping = &report->mapping;
    const char *name = value->depth == 1 && value->name ? value->name : "";
    const bool is_of_perf = report->news != NEWS_THREAD;
    if (value->depth <= 1) {
        report->is_in_build_id = is(name, "build_id", NULL);
    }
    if (report->is_in_build_id) {
        read_build_id(report, value);
    } else if (is(name, "baddr", "start")) {
        mapping->base = value->integer;
    } else if (is(name, "memsz", "length")) {
        mapping->size_bytes = value->integer;
    } else if (is(name, "pgoff", NULL)) {
        mapping->offset_bytes = value->integer;
    } else if (is(name, "is_pic", NULL)) {
        mapping->name.addressing = value->integer != 0 ? BY_BASE : BY_ADDRESS;
    } else if (is(name, "crc", NULL)) {
        mapping->name.link_checksum = (uint32_t)value->integer;
    } else if (is(name, "pid", is_of_perf ? "vpid" : "child_pid")) {
        report->pid = (int64_t)value->integer;
    } else if (is(name, "ppid", "vppid")) {
        report->parent_pid = (int64_t)value->integer;
    } else if (is(name, "tid", "child_tid")) {
        report->tid = (int64_t)value->integer;
    } else if (is(name, "exec", NULL)) {
        report->is_exec = value->integer != 0;
    } else if (is(name, "path", "filename")) {
        return keep_text(report->stacks, value->bytes, value->length,
                         report->news == NEWS_DEBUG_LINK ? &mapping->name.link_name
                                                         : &mapping->name.path,
                         error);
    }
    return WEFT_OK;
}

static enum weft_status read_report(struct report *report, const struct weft_event *event,
                                    struct weft_error **error)
{
    enum weft_status status =
        weft_event_visit(event, WEFT_SCOPE_PAYLOAD, read_field, report, error);
    if (status == WEFT_OK) {
        status = report->build_id.failed
                     ? weft_fail_memory(error)
                     : keep_text(report->stacks, report->build_id.bytes, report->build_id.length,
                                 &report->mapping.name.build_id, error);
    }
    weft_buffer_release(&report->build_id);
    return status;
}

/* NULL when memory runs out. */
static struct process *process_of(struct weft_stacks *stacks, uint64_t key)
{
    struct process *process = weft_map_get(&stacks->processes, key);
    if (!process) {
        process = ARENA_NEW(&stacks->arena, struct process);
        process = process && weft_map_put(&stacks->processes, key, process) ? process : NULL;
    }
    return process;
}

static bool apply_to_mappings(struct process *process, enum news news, const struct mapping *told)
{
    struct mapping *current = weft_process_current(process, told->base);
    if (news == NEWS_LOAD || news == NEWS_MMAP) {
        /* The vDSO has no size. One load may be told twice, by dlopen and by lttng_ust_lib. */
        const bool is_new =
            told->size_bytes > 0 && *told->name.path &&
            (news == NEWS_MMAP || !current || current->name.path != told->name.path);
        return !is_new || weft_process_map(process, *told);
    }
    if (current && news == NEWS_UNLOAD) {
        current->lifetime.end_ns = told->lifetime.begin_ns;
    } else if (current && news == NEWS_BUILD_ID) {
        current->name.build_id = told->name.build_id;
        current->image = NULL;
    } else if (current && news == NEWS_DEBUG_LINK) {
        current->name.link_name = told->name.link_name;
        current->name.link_checksum = told->name.link_checksum;
        current->image = NULL;
    }
    return true;
}

static bool apply(struct weft_stacks *stacks, const struct code_trace *trace,
                  const struct report *report)
{
    const enum news news = report->news;
    const int64_t time_ns = report->mapping.lifetime.begin_ns;
    if ((news == NEWS_COMM && !report->is_exec) ||
        (news == NEWS_FORK && report->pid == report->parent_pid)) {
        return true;
    }
    struct process *process = process_of(
        stacks, weft_process_key(trace, news == NEWS_THREAD ? report->tid : report->pid));
    struct epoch *epoch = process ? weft_process_change(process, time_ns, ++stacks->serial) : NULL;
    if (!epoch) {
        return false;
    }
    /* What perf saw before its first sample has no order between CPUs, so it ends nothing. */
    if (news == NEWS_STATE_DUMP ||
        ((news == NEWS_COMM || news == NEWS_FORK) && time_ns > INT64_MIN)) {
        epoch->birth_serial = epoch->serial;
        epoch->parent = NULL;
    }
    if (news == NEWS_FORK) {
        epoch->fork_ns = time_ns;
        epoch->parent = process_of(stacks, weft_process_key(trace, report->parent_pid));
        return epoch->parent != NULL;
    }
    epoch->leader = news == NEWS_THREAD ? report->pid : 0;
    return apply_to_mappings(process, news, &report->mapping);
}

static bool note_switch(struct weft_stacks *stacks, const struct code_class *code,
                        const struct weft_event *event)
{
    const uint32_t cpu = (uint32_t)weft_cpu_of(event);
    cpu_switches *switches = weft_map_get(&code->trace->switches, cpu);
    if (!switches && (!(switches = ARENA_NEW(&stacks->arena, cpu_switches)) ||
                      !weft_map_put(&code->trace->switches, cpu, switches))) {
        return false;
    }
    const struct cpu_switch seen = {event->time_ns,
                                    (int32_t)weft_event_integer(event, code->tid, -1),
                                    (int32_t)weft_event_integer(event, code->peer_tid, -1)};
    return VECTOR_PUSH(switches, seen);
}

static enum weft_status take_news(struct weft_stacks *stacks, const struct weft_event *event,
                                  struct weft_error **error)
{
    const struct code_class *code = weft_code_class(stacks, weft_class_of(event));
    if (code->news == NEWS_SWITCH) {
        return note_switch(stacks, code, event) ? WEFT_OK : weft_fail_memory(error);
    }
    const bool is_of_perf = code->news >= NEWS_MMAP && code->news <= NEWS_FORK;
    if (code->news < NEWS_MMAP && !code->pid) {
        return WEFT_OK;
    }
    /* perf's records from after its last sample have the time of that, and must not change it. */
    const int64_t time_ns = !is_of_perf          ? event->time_ns
                            : event->cycles == 0 ? INT64_MIN
                                                 : MINIMUM(event->time_ns, INT64_MAX - 1) + 1;
    struct report report = {
        .stacks = stacks,
        .news = code->news,
        .mapping.lifetime = {time_ns, INT64_MAX},
        .mapping.name = {code->trace->depot, "", "", "", 0, is_of_perf ? BY_FILE_OFFSET : BY_BASE},
        .pid = weft_event_integer(event, code->pid, 0),
    };
    TRY(read_report(&report, event, error));
    if (weft_starts_with(report.mapping.name.path, "[kernel.")) {
        report.pid = KERNEL_PID;
    }
    return apply(stacks, code->trace, &report) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status read_news(struct weft_stacks *stacks, const struct code_trace *bound,
                                  const struct weft_window *window, struct weft_error **error)
{
    bool *has_news = calloc(stacks->traces->class_count, sizeof *has_news);
    if (!has_news) {
        return weft_fail_memory(error);
    }
    for (size_t index = 0; index < bound->trace->class_count; index++) {
        has_news[bound->trace->first_class_index + index] = bound->classes[index].news != NEWS_NONE;
    }
    const struct merge_request request = {
        .trace = bound->trace, .window = window, .wanted_classes = has_news};
    struct merge *merge = NULL;
    struct weft_error *failure = NULL;
    enum weft_status status = weft_merge_open(stacks->traces, &request, &merge, &failure);
    while (status == WEFT_OK) {
        struct event_run run = {0};
        status = weft_merge_next(merge, &run, &failure);
        for (size_t index = 0; status == WEFT_OK && index < run.count; index++) {
            status = take_news(stacks, run.events[index], &failure);
        }
    }
    weft_merge_close(merge);
    free(has_news);
    /* Damage is for the reader of the events to report, after those before it. */
    const bool is_done =
        status == WEFT_END || status == WEFT_ERROR_DAMAGED || status == WEFT_ERROR_TRUNCATED;
    status = is_done ? WEFT_OK : weft_fail_like(error, failure);
    weft_error_destroy(failure);
    return status;
}

enum weft_status weft_stacks_learn(struct weft_stacks *stacks, const struct weft_host *host,
                                   const struct weft_window *window, struct weft_error **error)
{
    for (size_t i = 0; !stacks->has_learnt[host->index] && i < stacks->trace_count; i++) {
        const struct weft_trace *trace = stacks->traces->traces.items[i];
        if (trace->host == host) {
            TRY(weft_stacks_bind(stacks, trace, error));
            const struct code_trace *bound = stacks->code_traces[i];
            TRY(bound->has_news ? read_news(stacks, bound, window, error) : WEFT_OK);
        }
    }
    stacks->has_learnt[host->index] = true;
    return WEFT_OK;
}

int64_t weft_stacks_tid(const struct code_class *code, const struct weft_event *event)
{
    if (LIKELY(code->tid)) {
        return weft_event_integer(event, code->tid, -1);
    }
    const cpu_switches *switches =
        weft_map_get(&code->trace->switches, (uint32_t)weft_cpu_of(event));
    if (!switches || switches->count == 0) {
        return -1;
    }
    const size_t place = BISECT(i, switches->count, switches->items[i].time_ns < event->time_ns);
    /* The switches on both sides must agree, or events were lost between them. */
    const int32_t tid =
        place > 0 ? switches->items[place - 1].next_tid : switches->items->previous_tid;
    return place == switches->count || switches->items[place].previous_tid == tid ? tid : -1;
}

static struct space space_of(const struct weft_stacks *stacks, struct code_trace *trace,
                             int64_t pid, int64_t time_ns)
{
    const uint64_t key = weft_process_key(trace, pid);
    const struct process *process = weft_map_get(&stacks->processes, key);
    const struct epoch *epoch = weft_process_epoch(process, time_ns);
    return (struct space){trace, epoch && !epoch->leader ? process : NULL, pid, time_ns,
                          epoch ? epoch->serial : key | UINT64_C(1) << 62};
}

struct space weft_kernel_space(const struct weft_stacks *stacks, const struct code_class *code,
                               const struct weft_event *event)
{
    return space_of(stacks, code->trace, KERNEL_PID, event->time_ns);
}

struct space weft_user_space(const struct weft_stacks *stacks, const struct code_class *code,
                             const struct weft_event *event)
{
    int64_t pid = weft_event_integer(event, code->pid, 0);
    if (!code->pid) {
        const uint64_t key = weft_process_key(code->trace, pid = weft_stacks_tid(code, event));
        const struct epoch *epoch =
            weft_process_epoch(weft_map_get(&stacks->processes, key), event->time_ns);
        pid = epoch && epoch->leader ? epoch->leader : pid;
    }
    /* A dying thread has lost its id. */
    pid = MAXIMUM(pid, 0);
    const struct space own = space_of(stacks, code->trace, pid, event->time_ns);
    /* LTTng's kernel trace has the stacks, and those of user space have the mappings. */
    for (size_t i = 0; !own.process && code->user_chain && i < stacks->trace_count; i++) {
        struct code_trace *other = stacks->code_traces[i];
        if (other && other->trace->host == code->trace->trace->host) {
            const struct space space = space_of(stacks, other, pid, event->time_ns);
            if (space.process) {
                return space;
            }
        }
    }
    return own;
}
