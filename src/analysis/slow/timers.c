/* Notes when the kernel gives throttled threads new time: those of a cgroup, real-time ones, or one
 * with a deadline. Only its function tells such a timer from the others. */
#include <string.h>

#include "analysis/slow/survey.h"
#include "base/error.h"
#include "filter/glob.h"

struct timers {
    struct survey *survey;
    const struct weft_field *function;
};

static bool is_period_timer(const char *name, size_t length)
{
    return weft_glob_matches("sched_*_period_timer*", name, length) ||
           weft_glob_matches("dl_task_timer*", name, length);
}

static enum weft_status judge_address(struct survey *survey, const struct weft_event *event,
                                      uint64_t address, bool *is_of_period,
                                      struct weft_error **error)
{
    static const bool answers[] = {false, true};
    const bool *answer = weft_map_get(&survey->timer_functions, address);
    if (!answer) {
        const struct weft_frame *frame = NULL;
        TRY(weft_stacks_name(survey->sites.stacks, event, address, &frame, error));
        survey->names_timers |= frame->is_named;
        answer = &answers[is_period_timer(frame->name, strlen(frame->name))];
        if (!weft_map_put(&survey->timer_functions, address, (void *)answer)) {
            return weft_fail_memory(error);
        }
    }
    *is_of_period = *answer;
    return WEFT_OK;
}

static enum weft_status take_timer(void *data, const struct weft_event *event,
                                   struct weft_error **error)
{
    const struct timers *timers = data;
    struct survey *survey = timers->survey;
    const char *name = NULL;
    size_t length = 0;
    uint64_t address = 0;
    bool is_of_period = false;
    if (weft_event_read_unsigned(event, timers->function, &address)) {
        TRY(judge_address(survey, event, address, &is_of_period, error));
    } else if (weft_event_read_text(event, timers->function, &name, &length)) {
        survey->names_timers = true;
        is_of_period = is_period_timer(name, length);
    }
    if (is_of_period) {
        const struct weft_window when = weft_instant(event->time_ns);
        weft_track_add(&survey->period_timers, when.begin_ns, when.end_ns,
                       (struct label){NOTE_IS_PRESENT, 0, 0});
    }
    return WEFT_OK;
}

enum weft_status weft_survey_watch_timers(struct survey *survey, struct weft_run *run,
                                          const struct weft_class *event_class,
                                          struct weft_error **error)
{
    struct timers *timers = weft_run_allocate(run, sizeof *timers);
    if (!timers) {
        return weft_fail_memory(error);
    }
    timers->survey = survey;
    TRY(weft_class_find_field(event_class, "function", &timers->function, error));
    return weft_run_watch_class(run, event_class, take_timer, timers, error);
}
