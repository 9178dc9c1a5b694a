/* Bytes read and written: by system calls, by disks, or by network interfaces. */
#include <stdio.h>

#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "analysis/kernel/devices.h"
#include "analysis/kernel/files.h"
#include "base/error.h"

enum source {
    SOURCE_CALLS,
    SOURCE_DISKS,
    SOURCE_INTERFACES,
};

enum {
    /* No call moves more, and so sums cannot overflow. */
    TRANSFER_LIMIT_BYTES = INT32_MAX
};

static const struct weft_column figures[IO_FIGURE_COUNT] = {
    [IO_READ] = {"read_bytes", WEFT_UNIT_BYTES, 0},
    [IO_WRITTEN] = {"written_bytes", WEFT_UNIT_BYTES, 0},
};

static const struct weft_key call_keys[] = {
    {"host", WEFT_KEY_HOST, NULL}, {"cpu", WEFT_KEY_CPU, NULL},         THREAD_KEYS,
    {"file", WEFT_KEY_TEXT, NULL}, {"syscall", WEFT_KEY_SUBMODE, NULL}, {0},
};
static const struct weft_key disk_keys[] = {
    {"host", WEFT_KEY_HOST, NULL},
    {"disk", WEFT_KEY_TEXT, NULL},
    {"direction", WEFT_KEY_DETAIL, NULL},
    THREAD_KEYS,
    {0},
};
static const struct weft_key interface_keys[] = {
    {"host", WEFT_KEY_HOST, NULL},
    {"interface", WEFT_KEY_TEXT, NULL},
    {"cpu", WEFT_KEY_CPU, NULL},
    {0},
};

struct hiding_call {
    const struct file_call *call;
    uint64_t count;
};

struct io {
    struct weft_grouping grouping;
    enum source source;
    struct devices devices;
    struct files files;
    VECTOR(struct hiding_call) hiding_calls;
};

static void count_hiding_call(struct io *io, const struct file_call *call)
{
    for (size_t i = 0; i < io->hiding_calls.count; i++) {
        if (io->hiding_calls.items[i].call == call) {
            io->hiding_calls.items[i].count++;
            return;
        }
    }
    io->grouping.groups.out_of_memory |=
        !VECTOR_PUSH(&io->hiding_calls, (struct hiding_call){call, 1});
}

static enum weft_status warn_of_hiding_calls(struct io *io, struct weft_error **error)
{
    for (size_t i = 0; i < io->hiding_calls.count; i++) {
        const struct hiding_call *hiding = &io->hiding_calls.items[i];
        char what[128];
        (void)snprintf(what, sizeof what,
                       "the table is incomplete, as it cannot see the bytes of %s; such calls",
                       hiding->call->name);
        TRY(weft_run_count_oddity(io->grouping.run, what, hiding->count, error));
    }
    return WEFT_OK;
}

static ALWAYS_INLINE void add_call(struct io *io, const struct weft_fact *call, struct file_use use)
{
    struct weft_grouping *grouping = &io->grouping;
    const enum file_action action = use.call->action;
    if (UNLIKELY(action == FILE_HIDE) && call->value >= 0 && call->activity.submode->name &&
        weft_run_selects(grouping->run, call)) {
        count_hiding_call(io, use.call);
    }
    const bool reads = action == FILE_READ || action == FILE_COPY;
    const bool writes = action == FILE_WRITE || action == FILE_COPY;
    const int64_t bytes = reads || writes ? MINIMUM(call->value, TRANSFER_LIMIT_BYTES) : 0;
    const bool is_timed = grouping->form != GROUPING_SUMS && call->begin_ns != WEFT_TIME_UNKNOWN &&
                          (reads || writes || action == FILE_SYNC || action == FILE_OPEN);
    if ((bytes <= 0 && !is_timed) || !weft_run_selects(grouping->run, call)) {
        return;
    }
    struct weft_subject subject = {.activity = call->activity, .text = use.name};
    int64_t *numbers =
        is_timed ? weft_grouping_add_duration(grouping, &subject, call->begin_ns, call->end_ns)
                 : weft_grouping_numbers(grouping, &subject, call->end_ns);
    if (bytes > 0 && reads) {
        numbers[IO_READ] += bytes;
    }
    if (bytes > 0 && writes) {
        if (reads && grouping->form != GROUPING_WORST) {
            subject.text = use.second_name;
            numbers = weft_grouping_numbers(grouping, &subject, call->end_ns);
        }
        numbers[IO_WRITTEN] += bytes;
    }
}

/* Only the names of files need all that came before. */
static void watch_files(void *context, const struct weft_fact *fact)
{
    struct io *io = context;
    const struct file_use use =
        weft_files_take_fact(&io->files, fact, weft_run_event(io->grouping.run));
    if (use.call) {
        add_call(io, fact, use);
    }
}

static enum weft_status take_calls(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    (void)error;
    struct io *io = context;
    for (const struct weft_fact *call = facts; call < facts + count; call++) {
        if (LIKELY(call->end_ns != WEFT_TIME_UNKNOWN)) {
            add_call(io, call, (struct file_use){.call = weft_files_call_of(&io->files, call)});
        }
    }
    return WEFT_OK;
}

static bool names_files(const struct io *io)
{
    return io->source == SOURCE_CALLS && weft_keys_have(&io->grouping.keys, WEFT_KEY_TEXT);
}

static enum weft_status choose_source(struct io *io, const struct weft_run *run,
                                      struct weft_error **error)
{
    /* Here the kinds only tell the keys apart. */
    static const struct weft_key all_keys[] = {
        {"host", WEFT_KEY_HOST, NULL},
        {"cpu", WEFT_KEY_CPU, NULL},
        THREAD_KEYS,
        {"file", WEFT_KEY_TEXT, NULL},
        {"syscall", WEFT_KEY_SUBMODE, NULL},
        {"disk", WEFT_KEY_NUMBER, NULL},
        {"direction", WEFT_KEY_NUMBER, NULL},
        {"interface", WEFT_KEY_VALUE, NULL},
        {0},
    };
    const char *list = weft_run_argument(run, "by");
    struct keys asked = {0};
    TRY(weft_keys_choose(&asked, all_keys, list ? list : "", error));
    const bool has_disks = weft_keys_have(&asked, WEFT_KEY_NUMBER);
    const bool has_interfaces = weft_keys_have(&asked, WEFT_KEY_VALUE);
    if (has_disks + has_interfaces + weft_keys_have(&asked, WEFT_KEY_TEXT) > 1) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "--by takes one of file, disk and interface: they count different bytes");
    }
    if (has_disks || has_interfaces) {
        io->source = has_disks ? SOURCE_DISKS : SOURCE_INTERFACES;
    }
    return WEFT_OK;
}

static enum weft_status take_requests(void *context, const struct weft_fact *facts, size_t count,
                                      struct weft_error **error)
{
    for (size_t i = 0; i < count; i++) {
        TRY(weft_disks_take(&((struct io *)context)->devices, &facts[i], error));
    }
    return WEFT_OK;
}

static bool convert_packets(void *context, const struct weft_subject *subject,
                            const int64_t *numbers, struct weft_cell *cells)
{
    const struct io *io = context;
    weft_interfaces_convert(&io->devices, subject, numbers, cells);
    return true;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct io *io = context;
    TRY(choose_source(io, run, error));
    struct weft_grouping_shape shape = {
        .keys = call_keys,
        .default_keys = "thread",
        .worst_keys = "thread,syscall,file",
        .figures = figures,
        .figure_count = IO_FIGURE_COUNT,
        .has_durations = weft_run_argument(run, "latency") || weft_run_argument(run, "worst") ||
                         weft_run_argument(run, "histogram"),
        .has_figures_in_worst = true,
        .needs_host = true,
    };
    if (io->source == SOURCE_INTERFACES && shape.has_durations) {
        return weft_fail(error, WEFT_ERROR_USAGE, "packets have no durations");
    }
    if (io->source == SOURCE_DISKS) {
        weft_run_use_facts(run, WEFT_FACT_DISK | WEFT_FACTS_FILTERED | WEFT_FACTS_ADD_UP,
                           take_requests);
        shape.keys = disk_keys;
        shape.worst_keys = "disk,direction,thread";
        shape.has_durations = true;
    } else if (io->source == SOURCE_INTERFACES) {
        shape.keys = interface_keys;
        shape.convert = convert_packets;
    }
    shape.sum = shape.has_durations ? NULL : "both_bytes";
    shape.order = shape.has_durations ? "total_ns" : shape.sum;
    io->devices.grouping = &io->grouping;
    run->uses_state = true;
    run->needs_hindsight = true;
    TRY(weft_grouping_prepare(context, run, &shape, error));
    if (names_files(io)) {
        weft_run_watch_facts(run, FACTS_OF_FILES | WEFT_FACTS_FILTERED | WEFT_FACTS_UNCUT,
                             watch_files);
    } else if (io->source == SOURCE_CALLS) {
        weft_run_use_facts(run, WEFT_FACT_SYSCALL | WEFT_FACTS_FILTERED | WEFT_FACTS_ADD_UP,
                           take_calls);
    }
    return WEFT_OK;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    struct io *io = context;
    io->devices.has_issues = weft_state_recording(run->state)->has_disk_issues;
    if (!names_files(io)) {
        return WEFT_OK;
    }
    io->files.descriptors.state = io->files.state = run->state;
    return weft_cut_read_beginning(run->state, weft_files_resume, &io->files, error);
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    struct io *io = context;
    if (names_files(io)) {
        bool is_dump = false;
        TRY(weft_files_bind(&io->files, event_class, &is_dump, error));
        return is_dump
                   ? weft_run_watch_class(run, event_class, weft_files_take_dump, &io->files, error)
                   : WEFT_OK;
    }
    return io->source == SOURCE_INTERFACES ? weft_interfaces_bind(&io->devices, event_class, error)
                                           : WEFT_OK;
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct io *io = context;
    if (io->source == SOURCE_CALLS) {
        io->grouping.groups.out_of_memory |= io->files.descriptors.out_of_memory;
        TRY(weft_run_advise(run, WEFT_NEED_SYSCALLS | WEFT_NEED_THREADS, error));
        TRY(warn_of_hiding_calls(io, error));
    } else {
        TRY(io->source == SOURCE_DISKS ? weft_disks_finish(&io->devices, error)
                                       : weft_interfaces_finish(&io->devices, error));
    }
    return weft_grouping_store(context, error);
}

static void release(void *context)
{
    struct io *io = context;
    weft_disks_release(&io->devices);
    weft_intern_release(&io->devices.interfaces);
    weft_files_release(&io->files);
    VECTOR_RELEASE(&io->hiding_calls);
    weft_grouping_release(context);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS",
     "any of host, cpu, process, thread, command, cgroup, container, syscall and file (default: "
     "thread); or disk, "
     "with "
     "direction, process, thread or command; or interface"},
    {"latency", NULL, "also measure the calls that read, write, open and sync"},
    DURATION_OPTIONS,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_io_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "io",
    .summary = "bytes read and written, by thread, file, disk or interface",
    .description = "For threads and files, bytes are what system calls returned; mapped files and "
                   "io_uring do not show. For a disk they are its completed requests, each timed "
                   "from its issue. For an interface, read is received and written is sent.",
    .examples = "weft io --by process,file TRACE\n"
                "weft io --by disk --worst 5 TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct io),
    .prepare = prepare,
    .start = start,
    .bind = bind,
    .finish = finish,
    .present = weft_grouping_present,
    .release = release,
};
