/* How long system calls took. */
#include <string.h>

#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "analysis/kernel/selection.h"
#include "base/error.h"

enum {
    ERRORS
};

enum {
    ERRNO_LIMIT = 4096,
    FIRST_RESTART_CODE = 512,
};

static const struct weft_column figures[] = {[ERRORS] = {"errors", WEFT_UNIT_COUNT, 0}};

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL},       {"cpu", WEFT_KEY_CPU, NULL},
    {"process", WEFT_KEY_PROCESS, NULL}, {"thread", WEFT_KEY_THREAD, NULL},
    {"command", WEFT_KEY_COMMAND, NULL}, {"syscall", WEFT_KEY_SUBMODE, NULL},
    {"error", WEFT_KEY_VALUE, NULL},     {NULL, KEY_KINDS, NULL},
};

struct syscalls {
    struct weft_grouping grouping;
    struct call_selection selection;
    uint64_t unpaired_entries;
    uint64_t unpaired_exits;
};

/* NULL if it has none. Programs never see the restart codes, so the C library lacks them. */
static const char *error_name(int64_t number)
{
    static const char *const restart_codes[] = {
        "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK",
    };
    const size_t restart = (size_t)(number - FIRST_RESTART_CODE);
    return restart < COUNT_OF(restart_codes) ? restart_codes[restart]
                                             : strerrorname_np((int)number);
}

static void on_entry(void *context, const struct weft_activity *activity)
{
    struct syscalls *syscalls = context;
    weft_selection_enter(&syscalls->selection, &syscalls->grouping, activity);
}

static void on_exit_of(void *context, const struct call *call)
{
    struct syscalls *syscalls = context;
    if (!weft_selection_keeps(&syscalls->selection, syscalls->grouping.run, call)) {
        return;
    }
    if (call->begin_ns == WEFT_TIME_UNKNOWN) {
        syscalls->unpaired_exits++;
        return;
    }
    const bool has_failed = call->result < 0 && call->result > -ERRNO_LIMIT;
    const struct weft_subject subject = {
        .activity = call->activity,
        .detail = has_failed ? error_name(-call->result) : NULL,
        .number = has_failed ? -call->result : WEFT_NO_NUMBER,
    };
    weft_grouping_add_duration(&syscalls->grouping, &subject, call->begin_ns,
                               call->end_ns)[ERRORS] += has_failed;
}

static void on_unfinished(void *context, const struct weft_activity *activity, int64_t begin_ns)
{
    struct syscalls *syscalls = context;
    const struct weft_run *run = syscalls->grouping.run;
    const char *name = activity->submode->native->name;
    const bool never_returns =
        name && (strcmp(name, "exit") == 0 || strcmp(name, "exit_group") == 0);
    syscalls->unpaired_entries += activity->submode->mode == WEFT_MODE_SYSCALL && !never_returns &&
                                  weft_run_covers(run, begin_ns) &&
                                  weft_run_filter_keeps_time(run, activity);
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_grouping_shape shape = {
        .keys = keys,
        .default_keys = "syscall",
        .worst_keys = "cpu,thread,syscall,error",
        .figures = figures,
        .figure_count = COUNT_OF(figures),
        .has_durations = true,
        .order = "total_ns",
    };
    run->topics = TOPIC_SYSCALLS | TOPIC_WAITS;
    run->needs_hindsight = true;
    return weft_grouping_prepare(context, run, &shape, error);
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct state_observer observer = {
        .context = context,
        .syscall_entry = run->filter ? on_entry : NULL,
        .syscall_exit = on_exit_of,
        .unfinished = on_unfinished,
    };
    return weft_state_observe(run->state, &observer, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct syscalls *syscalls = context;
    TRY(weft_run_advise(run, WEFT_NEED_SYSCALLS | WEFT_NEED_THREADS, error));
    TRY(weft_run_count_oddity(run,
                              "exits of system calls left out, as the trace does not show their "
                              "entry",
                              syscalls->unpaired_exits, error));
    TRY(weft_run_count_oddity(run, "system calls left out, as the trace does not show their exit",
                              syscalls->unpaired_entries, error));
    return weft_grouping_finish(context, run, error);
}

static void release(void *context)
{
    struct syscalls *syscalls = context;
    VECTOR_RELEASE(&syscalls->selection.by_thread);
    weft_grouping_release(context);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS", "any of host, cpu, process, thread, command, syscall, error (default: syscall)"},
    DURATION_OPTIONS,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_syscalls_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "syscalls",
    .summary = "how long system calls took, and how many failed",
    .description = "A call lasts from its entry to its exit, sleep included, and belongs to the "
                   "window in which it ends. It is kept if --filter keeps either event. Nothing is "
                   "paired across lost events.",
    .examples = "weft syscalls --by thread,syscall TRACE\n"
                "weft syscalls --worst 5 --filter 'state.submode == \"fsync\"' TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct syscalls),
    .prepare = prepare,
    .start = start,
    .finish = finish,
    .present = weft_grouping_present,
    .release = release,
};
