/* A compiled filter, for the loops that apply it. Every function takes NULL for no filter. */
#ifndef WEFT_FILTER_FILTER_H
#define WEFT_FILTER_FILTER_H

#include <weft/filter.h>

#include "decode/event.h"

enum filter_verdict {
    FILTER_NEVER,
    FILTER_ALWAYS,
    FILTER_TEST,
};

/* The kernel state of one CPU, at an event or over an interval. Unknowns are -1 and NULL. */
struct filter_state {
    int64_t tid;
    int64_t pid;
    int64_t ppid;
    const char *process;
    const char *thread;
    const char *mode; /* "user", "syscall" ... "unknown" */
    const char *submode;
    const char *cgroup;
    const char *container;
};

struct weft_activity;
struct cgroup;

/* `cgroup` may be NULL. */
struct filter_state weft_filter_state_of(const struct weft_activity *activity,
                                         const struct cgroup *cgroup);

struct weft_state;
struct filter_state weft_filter_state_at(const struct weft_state *state,
                                         const struct weft_activity *activity, int64_t time_ns);

/* After weft_traces_open_host: compiles it again if the set has more classes. */
enum weft_status weft_filter_catch_up(struct weft_filter *filter, const struct weft_traces *traces,
                                      struct weft_error **error);

/* What the class alone decides: its name, its host and the fields that it lacks. */
enum filter_verdict weft_filter_verdict(const struct weft_filter *filter, size_t class_index);

/* By class index, whether the verdict is other than FILTER_NEVER. NULL for no filter. */
const bool *weft_filter_wanted_classes(const struct weft_filter *filter);

/* Whether it names `state.*`. If not, NULL will do for every `state` below. */
bool weft_filter_needs_state(const struct weft_filter *filter);

bool weft_filter_tests_modes(const struct weft_filter *filter);
bool weft_filter_tests_cgroups(const struct weft_filter *filter);

/* With either of those it judges an event rightly only once the state has that. */
bool weft_filter_needs_hindsight(const struct weft_filter *filter);

/* Right for every verdict, but a loop saves the call unless that is FILTER_TEST. `state` is as it
 * was before the event. */
bool weft_filter_test(const struct weft_filter *filter, const struct weft_event *event,
                      const struct filter_state *state);

/* For time, which has a host, a CPU (or -1) and a state but no event: false if those three alone
 * rule it out, whatever the tests of events' names, times and fields would give. */
bool weft_filter_test_interval(const struct weft_filter *filter, const struct weft_host *host,
                               int32_t cpu, const struct filter_state *state);

/* Whether it has tests that weft_filter_test_interval leaves aside. */
bool weft_filter_tests_events(const struct weft_filter *filter);

#endif
