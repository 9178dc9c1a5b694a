/* weft/slow.h as an analysis of the registry. */
#include <weft/slow.h>

#include "analysis/built_in.h"
#include "base/error.h"

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    const enum weft_slow_view view = weft_question_argument(question, "compared")
                                         ? WEFT_SLOW_COMPARED
                                     : weft_question_argument(question, "each") ? WEFT_SLOW_EACH
                                                                                : WEFT_SLOW_CAUSES;
    const struct weft_slow_options options = {
        .size = sizeof options,
        .flags = view == WEFT_SLOW_COMPARED ? WEFT_SLOW_ONLY_CHOOSE : 0,
        .selection = inquiry->selection,
        .clocks = inquiry->clocks,
        .arguments = question->arguments,
        .argument_count = question->argument_count,
    };
    struct weft_slow *slow = NULL;
    TRY(weft_slow_create(inquiry->traces, &options, &slow, error));
    const enum weft_status status = weft_slow_tabulate(slow, view, table, error);
    weft_slow_destroy(slow);
    return status;
}

const struct weft_analysis weft_slow_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "slow",
    .summary = "why the slow requests were slow: cause, function and culprit",
    .description =
        "Compares the critical paths of slow spans, or system calls, with those of typical ones. "
        "It says where the excess went: running, preempted, throttled, a lock, a disk, the "
        "network, a timer or interrupts; in which function; and who held the lock or the CPU. "
        "Several hosts are synchronised first.\n"
        "With no option it takes the outermost spans that recur, or in a trace without spans the "
        "system call whose waits stand out. Slow is then at least three times the median, and far "
        "outside the usual spread.",
    .examples = "weft slow perf.data\n"
                "weft slow --each --span request --above 50ms --format json perf.data\n"
                "weft slow --syscall fsync client/ server/\n",
    .options =
        (const struct weft_analysis_option[]){
            {"each", NULL, "a row for each slow one, in place of one for each cause"},
            {"compared", NULL, "only what is compared: counts, medians and thresholds"},
            WEFT_SLOW_OPTIONS,
            {0},
        },
    .answer = answer,
    .flags = WEFT_ANALYSIS_NEEDS_ONE_CLOCK,
};
