#include "filter/filter.h"

#include <stdlib.h>

#include "filter/program.h"
#include "kernel/cgroups.h"

struct weft_filter {
    const struct test **by_class;
    const struct test **by_host; /* for time */
    bool *wanted_classes;
    const char *expression;
    size_t class_count;
    bool needs_state;
    bool tests_modes;
    bool tests_cgroups;
    bool tests_events;
    struct arena arena;
    struct intern_set range_sets;
};

static enum weft_status bind_root(const struct binding *binding, const struct node *root,
                                  const struct test **bound)
{
    static const struct test decided[] = {{.kind = TEST_FALSE}, {.kind = TEST_TRUE}};
    struct test test;
    TRY(weft_test_bind(binding, root, &test));
    *bound = test.kind <= TEST_TRUE
                 ? &decided[test.kind]
                 : weft_arena_copy(binding->compilation->arena, &test, sizeof test);
    return *bound ? WEFT_OK : weft_fail_memory(binding->compilation->error);
}

static enum weft_status compile(struct weft_filter *filter, const struct weft_traces *traces,
                                const char *expression, struct weft_error **error)
{
    struct arena *arena = &filter->arena;
    const size_t class_count = weft_traces_class_count(traces);
    const size_t host_count = weft_traces_host_count(traces);
    filter->by_class = weft_arena_array(arena, class_count, sizeof(const struct test *));
    filter->by_host = weft_arena_array(arena, host_count, sizeof(const struct test *));
    filter->wanted_classes = weft_arena_array(arena, class_count, sizeof(bool));
    filter->expression = weft_arena_text(arena, expression);
    filter->class_count = class_count;
    if (!filter->expression || !filter->by_class || !filter->by_host || !filter->wanted_classes) {
        return weft_fail_memory(error);
    }

    const struct compilation compilation = {traces, expression, arena, &filter->range_sets, error};
    struct node *root = NULL;
    TRY(weft_syntax_parse(&compilation, &root));
    TRY(weft_syntax_check(&compilation, root));
    filter->needs_state = weft_node_uses(root, PROPERTY_TID, PROPERTY_CONTAINER);
    filter->tests_cgroups = weft_node_uses(root, PROPERTY_CGROUP, PROPERTY_CONTAINER);
    filter->tests_modes = weft_node_uses(root, PROPERTY_MODE, PROPERTY_SUBMODE);
    filter->tests_events = weft_node_uses(root, PROPERTY_FIELD, PROPERTY_TIME);

    for (size_t index = 0; index < class_count; index++) {
        const struct weft_class *event_class = weft_traces_class(traces, index);
        const struct binding binding = {&compilation, event_class,
                                        weft_trace_host(event_class->trace)};
        TRY(bind_root(&binding, root, &filter->by_class[index]));
        filter->wanted_classes[index] = filter->by_class[index]->kind != TEST_FALSE;
    }
    for (size_t index = 0; index < host_count; index++) {
        const struct binding binding = {&compilation, NULL, weft_traces_host(traces, index)};
        TRY(bind_root(&binding, root, &filter->by_host[index]));
    }
    return WEFT_OK;
}

enum weft_status weft_filter_create(const struct weft_traces *traces, const char *expression,
                                    struct weft_filter **filter, struct weft_error **error)
{
    *filter = calloc(1, sizeof **filter);
    if (!*filter) {
        return weft_fail_memory(error);
    }
    const enum weft_status status = compile(*filter, traces, expression, error);
    if (status != WEFT_OK) {
        weft_filter_destroy(*filter);
        *filter = NULL;
    }
    return status;
}

enum weft_status weft_filter_catch_up(struct weft_filter *filter, const struct weft_traces *traces,
                                      struct weft_error **error)
{
    if (!filter || filter->class_count == weft_traces_class_count(traces)) {
        return WEFT_OK;
    }
    struct weft_filter *made = NULL;
    TRY(weft_filter_create(traces, filter->expression, &made, error));
    const struct weft_filter old = *filter;
    *filter = *made;
    *made = old;
    weft_filter_destroy(made);
    return WEFT_OK;
}

enum weft_status weft_filter_check_syntax(const char *expression, struct weft_error **error)
{
    struct arena arena = {0};
    const struct compilation compilation = {NULL, expression, &arena, NULL, error};
    struct node *root = NULL;
    const enum weft_status status = weft_syntax_parse(&compilation, &root);
    weft_arena_release(&arena);
    return status;
}

void weft_filter_destroy(struct weft_filter *filter)
{
    if (filter) {
        weft_intern_release(&filter->range_sets);
        weft_arena_release(&filter->arena);
        free(filter);
    }
}

struct filter_state weft_filter_state_of(const struct weft_activity *activity,
                                         const struct cgroup *cgroup)
{
    const struct weft_submode *submode = weft_submode_settled(activity->submode);
    const struct weft_thread *thread = activity->thread;
    struct filter_state state = {-1, -1, -1, .mode = weft_mode_name(submode->mode),
                                 .submode = submode->name};
    if (thread) {
        state.tid = thread->tid;
        state.pid = thread->pid;
        state.ppid = thread->parent_pid;
        state.process = weft_thread_process_name(thread);
        state.thread = thread->name;
    }
    if (cgroup) {
        state.cgroup = cgroup->path;
        state.container = cgroup->container;
    }
    return state;
}

struct filter_state weft_filter_state_at(const struct weft_state *state,
                                         const struct weft_activity *activity, int64_t time_ns)
{
    return weft_filter_state_of(activity, weft_state_cgroup_at(state, activity->thread, time_ns));
}

enum filter_verdict weft_filter_verdict(const struct weft_filter *filter, size_t class_index)
{
    if (!filter || filter->by_class[class_index]->kind == TEST_TRUE) {
        return FILTER_ALWAYS;
    }
    return filter->wanted_classes[class_index] ? FILTER_TEST : FILTER_NEVER;
}

const bool *weft_filter_wanted_classes(const struct weft_filter *filter)
{
    return filter ? filter->wanted_classes : NULL;
}

bool weft_filter_needs_state(const struct weft_filter *filter)
{
    return filter && filter->needs_state;
}

bool weft_filter_tests_modes(const struct weft_filter *filter)
{
    return filter && filter->tests_modes;
}

bool weft_filter_tests_cgroups(const struct weft_filter *filter)
{
    return filter && filter->tests_cgroups;
}

bool weft_filter_needs_hindsight(const struct weft_filter *filter)
{
    return filter && (filter->tests_modes || filter->tests_cgroups);
}

bool weft_filter_tests_events(const struct weft_filter *filter)
{
    return filter && filter->tests_events;
}

bool weft_filter_test(const struct weft_filter *filter, const struct weft_event *event,
                      const struct filter_state *state)
{
    const struct weft_subject subject = {event, -1, state};
    return !filter || weft_test_holds(filter->by_class[event->class_index], &subject);
}

bool weft_filter_test_interval(const struct weft_filter *filter, const struct weft_host *host,
                               int32_t cpu, const struct filter_state *state)
{
    const struct weft_subject subject = {NULL, cpu, state};
    return !filter ||
           weft_test_judge(filter->by_host[weft_host_index(host)], &subject) != TEST_FALSE;
}
