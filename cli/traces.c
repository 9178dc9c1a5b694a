/* Opening a job's traces, and selecting from them as the options ask. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <weft/filter.h>
#include <weft/state.h>

#include "frame.h"
#include "sync/clocks.h"

#define SECOND_NS INT64_C(1000000000)

static enum weft_status shift_clocks(struct job *job, struct weft_error **error)
{
    const int64_t most_ns = INT64_MAX / 2;
    int64_t seconds = 0;
    int64_t offset_ns = 0;
    TRY(weft_cli_number(job, "clock-offset", -most_ns / SECOND_NS, most_ns / SECOND_NS, &seconds,
                        error));
    TRY(weft_cli_number(job, "clock-offset-ns", -most_ns, most_ns, &offset_ns, error));
    if (seconds == 0 && offset_ns == 0) {
        return WEFT_OK;
    }
    if (weft_cli_has(job, "clocks")) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "--clock-offset%s moves the times that the clock file maps, so it cannot go "
                    "with --clocks",
                    seconds != 0 ? "" : "-ns");
    }
    weft_traces_shift_clocks(job->traces, seconds * SECOND_NS + offset_ns);
    return WEFT_OK;
}

enum weft_status weft_cli_open_traces(struct job *job, const char *const *paths, size_t path_count,
                                      struct weft_error **error)
{
    TRY(weft_traces_open(paths, path_count, &job->traces_options, &job->traces, error));
    return weft_cli_prepare_traces(job, error);
}

/* Either text may be NULL. */
static enum weft_status set_window(struct job *job, const char *begin, const char *end,
                                   struct weft_error **error)
{
    const bool utc = weft_cli_has(job, "clock-gmt");
    int64_t first_ns = INT64_MIN;
    int64_t last_ns = INT64_MAX;
    if (begin) {
        TRY(weft_time_parse(job->traces, begin, utc, &first_ns, error));
    }
    if (end) {
        TRY(weft_time_parse(job->traces, end, utc, &last_ns, error));
    }
    if (first_ns > last_ns) {
        return FAIL(error, WEFT_ERROR_USAGE, "the window begins at %s, after its end at %s", begin,
                    end);
    }
    job->window = (struct weft_window){first_ns, last_ns < INT64_MAX ? last_ns + 1 : last_ns};
    job->selection.window = begin || end ? &job->window : NULL;
    return WEFT_OK;
}

enum weft_status weft_cli_read_window(struct job *job, struct weft_error **error)
{
    const char *begin = weft_cli_value(job, "begin");
    const char *end = weft_cli_value(job, "end");
    const char *range = weft_cli_value(job, "timerange");
    if (!range) {
        return set_window(job, begin, end, error);
    }
    if (begin || end || !strchr(range, ',')) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "--timerange takes BEGIN,END, and replaces --begin and --end");
    }
    range += range[0] == '[';
    char *copy = strndup(range, strcspn(range, "]"));
    if (!copy) {
        return FAIL_MEMORY(error);
    }
    char *rest = copy;
    begin = strsep(&rest, ",");
    const enum weft_status status =
        set_window(job, begin, rest ? rest + strspn(rest, " ") : "", error);
    free(copy);
    return status;
}

bool weft_cli_has_relative_time(const struct job *job)
{
    static const char *const options[] = {"begin", "end", "timerange"};
    bool is_relative = false;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *value = weft_cli_value(job, options[i]);
        is_relative |= value && strchr(value, '+');
    }
    return is_relative;
}

/* Zones differ by multiples of a quarter of an hour. Only times of day and dates have a zone. */
static bool is_in_other_zone(const char *text, int64_t earlier_ns, int64_t later_ns)
{
    return text && strpbrk(text + (*text == '-'), ":-") && earlier_ns < later_ns &&
           (uint64_t)later_ns - (uint64_t)earlier_ns >= SECOND_NS * 60 * 15;
}

/* Selecting nothing, or everything, is most often a mistyped time, or one in another zone. */
static enum weft_status warn_of_missed_window(struct job *job, struct weft_error **error)
{
    struct weft_window span = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < weft_traces_trace_count(job->traces); i++) {
        const struct weft_window own = weft_trace_packet_span(weft_traces_trace(job->traces, i));
        if (own.begin_ns == WEFT_TIME_UNKNOWN || own.end_ns == WEFT_TIME_UNKNOWN) {
            return WEFT_OK;
        }
        span.begin_ns = own.begin_ns < span.begin_ns ? own.begin_ns : span.begin_ns;
        span.end_ns = own.end_ns > span.end_ns ? own.end_ns : span.end_ns;
    }
    if (span.begin_ns > span.end_ns) {
        return WEFT_OK;
    }
    const struct weft_window window = job->window;
    char begin[WEFT_QUANTITY_BYTES];
    char end[WEFT_QUANTITY_BYTES];
    weft_quantity_format(span.begin_ns, WEFT_UNIT_DATE, begin);
    weft_quantity_format(span.end_ns, WEFT_UNIT_DATE, end);
    const bool is_outside = window.begin_ns >= span.end_ns || window.end_ns <= span.begin_ns;
    if (is_outside && weft_cli_has_relative_time(job)) {
        /* Packets may begin long before the first event. */
        char origin[WEFT_QUANTITY_BYTES];
        TRY(weft_traces_event_span(job->traces, &span, error));
        return weft_cli_warn(job, error,
                             "the window lies outside the traces, which run from %s to %s; + "
                             "counts from their first event, at %s",
                             begin, end,
                             weft_quantity_format(span.begin_ns, WEFT_UNIT_DATE, origin));
    }
    if (is_outside) {
        return weft_cli_warn(job, error,
                             "the window lies outside the traces, which run from %s to %s; a time "
                             "from their start is written +1.5s",
                             begin, end);
    }
    const char *range = weft_cli_value(job, "timerange");
    const bool is_early = is_in_other_zone(range ? range : weft_cli_value(job, "begin"),
                                           window.begin_ns, span.begin_ns);
    const bool is_late =
        is_in_other_zone(range ? range : weft_cli_value(job, "end"), span.end_ns, window.end_ns);
    if (!is_early && !is_late) {
        return WEFT_OK;
    }
    return weft_cli_warn(job, error,
                         "the window %s the traces, which run from %s to %s local time; if it is "
                         "in another zone, set TZ, or end it with Z for UTC",
                         is_early ? "begins long before" : "ends long after", begin, end);
}

static void drop_filter(struct job *job)
{
    weft_filter_destroy(job->filter);
    job->selection.filter = job->filter = NULL;
}

enum weft_status weft_cli_compile_filter(struct job *job, struct weft_error **error)
{
    drop_filter(job);
    /* Several filters would all be expected to hold, so the last must not win in silence. */
    if (weft_cli_value_at(job, "filter", 1)) {
        return FAIL(error, WEFT_ERROR_USAGE, "--filter is given twice; join the two with &&");
    }
    if (weft_cli_has(job, "filter")) {
        TRY(weft_filter_create(job->traces, weft_cli_value(job, "filter"), &job->filter, error));
        job->selection.filter = job->filter;
    }
    return WEFT_OK;
}

static enum weft_status select_events(struct job *job, struct weft_error **error)
{
    if (job->command->uses & USES_WINDOW) {
        TRY(weft_cli_read_window(job, error));
    }
    /* Shares of --part have the same traces. Any other stored result may have only some. */
    struct part part = {0};
    TRY(weft_cli_read_part(job, &part, error));
    const bool has_all_traces = part.count > 1 || !weft_cli_has(job, "partial");
    if (job->selection.window && !weft_cli_is_live(job) && has_all_traces) {
        TRY(warn_of_missed_window(job, error));
    }
    return weft_cli_compile_filter(job, error);
}

enum weft_status weft_cli_prepare_traces(struct job *job, struct weft_error **error)
{
    TRY(shift_clocks(job, error));
    if (weft_cli_has(job, "map")) {
        TRY(weft_traces_map_events(job->traces, weft_cli_value(job, "map"), error));
    }
    if (job->command->uses & USES_CLOCKS) {
        TRY(weft_cli_apply_clocks(job, error));
    }
    const char *time = job->command->uses & USES_FLAME ? weft_cli_value(job, "time") : NULL;
    const bool follows_paths = time && strcmp(time, "path") == 0;
    if ((job->command->uses & USES_ONE_CLOCK || follows_paths) && !job->sync &&
        !weft_cli_has(job, "clocks") && weft_traces_host_count(job->traces) > 1) {
        TRY(weft_cli_synchronise(job, 0, error));
    }
    if (weft_cli_has(job, "stream-intersection")) {
        TRY(weft_traces_open_host(job->traces, NULL, error));
        TRY(weft_traces_intersect_streams(job->traces, error));
    }
    return select_events(job, error);
}

static bool have_same_bytes(FILE *a, FILE *b)
{
    char first[BUFSIZ];
    char second[BUFSIZ];
    size_t length = 0;
    do {
        length = fread(first, 1, sizeof first, a);
        if (fread(second, 1, sizeof second, b) != length || memcmp(first, second, length) != 0) {
            return false;
        }
    } while (length == sizeof first);
    return feof(a) && feof(b);
}

static bool are_copies(const char *path, const char *other_path)
{
    struct stat facts;
    struct stat other_facts;
    if (stat(path, &facts) != 0 || stat(other_path, &other_facts) != 0 || !S_ISREG(facts.st_mode) ||
        facts.st_size != other_facts.st_size) {
        return false;
    }
    FILE *file = fopen(path, "rbe");
    FILE *other = file ? fopen(other_path, "rbe") : NULL;
    const bool are_same = other && have_same_bytes(file, other);
    if (other) {
        (void)fclose(other);
    }
    if (file) {
        (void)fclose(file);
    }
    return are_same;
}

enum weft_status weft_cli_check_repeat(struct job *job, const char *path,
                                       const char *const *earlier, size_t count, bool *is_repeat,
                                       struct weft_error **error)
{
    *is_repeat = false;
    for (size_t i = 0; i < count; i++) {
        if (are_copies(path, earlier[i])) {
            *is_repeat = true;
            return weft_cli_warn(job, error, "%s: left out, as it is a copy of %s", path,
                                 earlier[i]);
        }
    }
    return WEFT_OK;
}

struct warning_taker {
    struct weft_result *findings;
    bool failed;
};

static void take_warning(void *context, const char *warning)
{
    struct warning_taker *taker = context;
    taker->failed |= weft_result_warn(taker->findings, warning, NULL) != WEFT_OK;
}

enum weft_status weft_cli_take_warnings(struct job *job, struct weft_error **error)
{
    if (!job->traces) {
        return WEFT_OK;
    }
    for (size_t i = 0; i < weft_traces_trace_count(job->traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(job->traces, i);
        const size_t count = weft_cli_has(job, "salvage") ? weft_trace_loss_count(trace) : 0;
        for (size_t loss = 0; loss < count; loss++) {
            job->skipped_damage |= weft_trace_loss(trace, loss).kind == WEFT_LOSS_DAMAGE;
        }
    }
    struct warning_taker taker = {.findings = job->findings};
    TRY(weft_traces_visit_warnings(job->traces, take_warning, &taker, error));
    return taker.failed ? FAIL_MEMORY(error) : WEFT_OK;
}

enum weft_status weft_cli_close_traces(struct job *job, struct weft_error **error)
{
    const enum weft_status status = weft_cli_take_warnings(job, error);
    drop_filter(job);
    weft_traces_close(job->traces);
    job->traces = NULL;
    weft_sync_destroy(job->sync);
    job->sync = NULL;
    return status;
}
