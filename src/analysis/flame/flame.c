/* Time by stack: the arguments, and the order of the work. */
#include <errno.h>
#include <string.h>

#include <weft/slow.h>

#include "analysis/built_in.h"
#include "analysis/flame/flame.h"
#include "base/options.h"
#include "base/text.h"

/* Leaves `*index` alone if the argument was not given. */
static enum weft_status read_choice(const struct flame *flame, const char *name,
                                    const char *choices, unsigned *index, struct weft_error **error)
{
    const char *value = weft_question_argument(flame->question, name);
    const char *next = choices;
    for (unsigned i = 0; value && *next; i++) {
        const size_t length = strcspn(next, "|");
        if (weft_is_text(next, length, value)) {
            *index = i;
            return WEFT_OK;
        }
        next += length + (next[length] != '\0');
    }
    return value
               ? weft_fail(error, WEFT_ERROR_USAGE, "--%s takes %s, not '%s'", name, choices, value)
               : WEFT_OK;
}

#define TIME_CHOICES "cpu|off|wall|path"
#define KEY_CHOICES "stack|function|host|command|process|thread"

static bool has(const struct flame *flame, const char *name)
{
    return weft_question_argument(flame->question, name) != NULL;
}

static enum weft_status read_arguments(struct flame *flame, struct weft_error **error)
{
    unsigned time = TIME_CPU;
    unsigned key = BY_STACK;
    TRY(read_choice(flame, "time", TIME_CHOICES, &time, error));
    TRY(read_choice(flame, "by", KEY_CHOICES, &key, error));
    flame->time = time;
    flame->key = key;
    const char *tid = weft_question_argument(flame->question, "tid");
    char *end = NULL;
    errno = 0;
    flame->tid = tid ? strtoll(tid, &end, 0) : -1;
    if (tid && (errno != 0 || end == tid || *end || flame->tid < 0)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--tid takes a thread's id, not '%s'", tid);
    }
    if (has(flame, "event") && time != TIME_CPU) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--event needs --time cpu");
    }
    flame->capture_flags = has(flame, "no-inline") ? WEFT_CAPTURE_NO_INLINED
                           : has(flame, "inline")  ? WEFT_CAPTURE_ALL_INLINED
                                                   : 0;
    flame->drops_idle = has(flame, "no-idle") || time != TIME_CPU;
    flame->is_chosen = has(flame, "slow") || has(flame, "above") || has(flame, "span") ||
                       has(flame, "syscall") || has(flame, "begin-event") ||
                       has(flame, "end-event") || (time == TIME_PATH && !tid);
    return weft_flame_open_tallies(flame, error);
}

static enum weft_status survey_hosts(struct flame *flame, struct weft_error **error)
{
    const struct weft_traces *traces = flame->inquiry->traces;
    flame->hosts = calloc(weft_traces_host_count(traces) + 1, sizeof *flame->hosts);
    if (!flame->hosts) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < weft_traces_host_count(traces); i++) {
        flame->hosts[i].host = weft_traces_host(traces, i);
    }
    static const char *const chains[] = {"context.callchain", "context.callstack_user",
                                         "fields.perf_callchain"};
    for (size_t i = 0; i < weft_traces_class_count(traces); i++) {
        const struct weft_class *event_class = weft_traces_class(traces, i);
        struct flame_host *host =
            &flame->hosts[weft_host_index(weft_trace_host(weft_class_trace(event_class)))];
        for (size_t k = 0; !host->has_user_chains && k < COUNT_OF(chains); k++) {
            const struct weft_field *field = NULL;
            TRY(weft_class_find_field(event_class, chains[k], &field, error));
            host->has_user_chains = field != NULL;
        }
    }
    TRY(weft_traces_may_have_spans(traces, &flame->may_have_spans, error));
    flame->may_have_spans |= has(flame, "begin-event") || has(flame, "span");
    return weft_flame_choose_event(flame, error);
}

static enum weft_status add_host(struct flame *flame, struct flame_host *host,
                                 struct weft_error **error)
{
    if (flame->time != TIME_CPU || flame->key > BY_HOST || weft_flame_uses_spans(flame, host) ||
        (!host->has_samples && !flame->is_untimed)) {
        return weft_flame_pass(flame, host, error);
    }
    TRY(weft_flame_add_samples(flame, host, error));
    return weft_flame_store(flame, host->host, NULL, error);
}

static enum weft_status add_all(struct flame *flame, struct weft_error **error)
{
    const struct weft_traces *traces = flame->inquiry->traces;
    TRY(weft_options_copy(&flame->selection, sizeof flame->selection, flame->inquiry->selection,
                          error));
    flame->selection.size = sizeof flame->selection;
    flame->window = flame->selection.window ? *flame->selection.window
                                            : (struct weft_window){INT64_MIN, INT64_MAX};
    TRY(read_arguments(flame, error));
    TRY(weft_stacks_create(traces, &flame->stacks, error));
    TRY(survey_hosts(flame, error));
    if (flame->is_chosen) {
        TRY(weft_flame_choose_spans(flame, error));
        flame->selection.filter = NULL;
    }
    if (flame->time == TIME_PATH) {
        TRY(weft_flame_add_paths(flame, error));
    }
    for (size_t i = 0; flame->time != TIME_PATH && i < weft_traces_host_count(traces); i++) {
        struct flame_host *host = &flame->hosts[i];
        if (!flame->selection.host || flame->selection.host == host->host) {
            TRY(add_host(flame, host, error));
            weft_flame_release_tracks(host);
        }
    }
    for (size_t i = 0; i < weft_stacks_warning_count(flame->stacks); i++) {
        TRY(weft_result_warn(flame->result, weft_stacks_warning(flame->stacks, i), error));
    }
    return WEFT_OK;
}

static enum weft_status collect(const struct weft_question *question,
                                const struct weft_inquiry *piece, struct weft_result *result,
                                struct weft_error **error)
{
    struct flame flame = {.question = question, .inquiry = piece, .result = result};
    const enum weft_status status = add_all(&flame, error);
    for (size_t i = 0; flame.hosts && i < weft_traces_host_count(piece->traces); i++) {
        weft_flame_release_tracks(&flame.hosts[i]);
    }
    free(flame.hosts);
    free(flame.is_sampled);
    weft_stacks_destroy(flame.stacks);
    weft_intern_release(&flame.lines);
    VECTOR_RELEASE(&flame.line);
    weft_intern_release(&flame.texts);
    weft_arena_release(&flame.arena);
    return status;
}

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    struct flame flame = {.question = question, .result = inquiry->result};
    TRY(read_arguments(&flame, error));
    return weft_flame_tabulate(&flame, table, error);
}

static const struct weft_analysis_option options[] = {
    {"time", TIME_CHOICES, "on a CPU (the default), off it, both, or along the critical path"},
    {"by", KEY_CHOICES,
     "a row for each stack (the default) or function; the rest add a root frame"},
    {"event", "NAME", "the event whose samples count (default: the one that best measures time)"},
    {"tid", "TID", "only this thread"},
    {"slow", NULL, "only the time of the spans that 'weft slow' finds slow"},
    WEFT_SLOW_OPTIONS,
    {"no-idle", NULL, "leave out the samples of idle CPUs"},
    {"inline", NULL, "show inlined functions also at the leaf of a call chain"},
    {"no-inline", NULL, "show no inlined functions"},
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_flame_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "flame",
    .summary = "time by stack, as a table or a flame graph",
    .description =
        "Time on a CPU comes from a profiler's samples, weighted by their periods, or else from "
        "the "
        "switches. Time off it goes to the stack with which the thread left. Along the critical "
        "path, the stack of a waiting thread carries that of the thread that it waits for. Where "
        "there are no call chains, the open spans serve as the stack.\n"
        "With --slow, --span, --above or --syscall, only the time inside those spans counts, and "
        "--filter chooses among them.",
    .examples = "weft flame -o cpu.svg perf.data\n"
                "weft flame --time path --slow -o slow.html recording/\n"
                "weft flame --by function --no-idle recording/\n",
    .options = options,
    .answer = answer,
    .collect = collect,
};
