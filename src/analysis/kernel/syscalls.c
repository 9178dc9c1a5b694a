/* How long system calls took. */
#include <string.h>

#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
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
    {"host", WEFT_KEY_HOST, NULL},       {"cpu", WEFT_KEY_CPU, NULL},     THREAD_KEYS,
    {"syscall", WEFT_KEY_SUBMODE, NULL}, {"error", WEFT_KEY_VALUE, NULL}, {0},
};

struct syscalls {
    struct weft_grouping grouping;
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

static void add_call(struct weft_grouping *grouping, const struct weft_fact *call)
{
    const bool has_failed = call->value < 0 && call->value > -ERRNO_LIMIT;
    const struct weft_subject subject = {
        .activity = call->activity,
        .detail = has_failed ? error_name(-call->value) : NULL,
        .number = has_failed ? -call->value : WEFT_NO_NUMBER,
    };
    weft_grouping_add_duration(grouping, &subject, call->begin_ns, call->end_ns)[ERRORS] +=
        has_failed;
}

static bool never_returns(const struct weft_submode *call)
{
    const char *name = call->native->name;
    return name && (strcmp(name, "exit") == 0 || strcmp(name, "exit_group") == 0);
}

static enum weft_status take_facts(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    (void)error;
    struct syscalls *syscalls = context;
    for (const struct weft_fact *call = facts; call < facts + count; call++) {
        if (UNLIKELY(call->end_ns == WEFT_TIME_UNKNOWN) && !never_returns(call->activity.submode)) {
            weft_grouping_omit(&syscalls->grouping, &call->activity,
                               "system calls left out, as the trace does not show their exit");
        } else if (weft_run_selects(syscalls->grouping.run, call)) {
            if (call->begin_ns == WEFT_TIME_UNKNOWN) {
                syscalls->unpaired_exits++;
            } else if (weft_grouping_takes(&syscalls->grouping, call->end_ns - call->begin_ns)) {
                add_call(&syscalls->grouping, call);
            }
        }
    }
    return WEFT_OK;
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
    weft_run_use_facts(run, WEFT_FACT_SYSCALL | WEFT_FACTS_FILTERED | WEFT_FACTS_ADD_UP,
                       take_facts);
    return weft_grouping_prepare(context, run, &shape, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct syscalls *syscalls = context;
    TRY(weft_run_advise(run, WEFT_NEED_SYSCALLS | WEFT_NEED_THREADS, error));
    TRY(weft_run_count_oddity(run,
                              "exits of system calls left out, as the trace does not show their "
                              "entry",
                              syscalls->unpaired_exits, error));
    return weft_grouping_store(context, error);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS",
     "any of host, cpu, process, thread, command, cgroup, container, syscall, error (default: "
     "syscall)"},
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
    .finish = finish,
    .present = weft_grouping_present,
    .release = weft_grouping_release,
};
