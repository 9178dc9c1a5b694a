/* An analysis as a user of the library writes it: hooks, the state at each event, and results. */
#include <inttypes.h>
#include <string.h>
#include <weft/analysis.h>

#include "base/buffer.h"
#include "support/kernel_trace.h"

/* What the hooks of the analysis at hand have seen. */
static struct buffer seen;

static int forget_seen(void **state)
{
    weft_buffer_release(&seen);
    return fixture_teardown(state);
}

static struct weft_traces *open_story(struct fixture *fixture)
{
    struct kernel_trace *trace = kernel_create(fixture, "trace", NULL);
    kernel_emit(trace, 0, 100, "sched_switch", "next_tid=7 next_comm=shell");
    kernel_emit(trace, 0, 110, "syscall_entry_clone", " ");
    kernel_emit(trace, 0, 120, "sched_process_fork",
                "parent_tid=7 parent_pid=7 child_tid=8 child_pid=8 child_comm=shell");
    kernel_emit(trace, 0, 130, "sched_wakeup_new", "tid=8");
    kernel_emit(trace, 0, 140, "sched_switch", "prev_tid=7 prev_state=1 next_tid=8");
    kernel_emit(trace, 0, 150, "sched_process_exec", "tid=8 old_tid=8 filename=/bin/ls");
    kernel_finish(trace);
    return fixture_open(fixture, "trace", NULL);
}

static void destroy_result(void *result)
{
    weft_result_destroy(result);
}

static struct weft_result *new_result(struct fixture *fixture)
{
    struct weft_result *result = NULL;
    assert_ok(fixture, weft_result_create(&result, &fixture->error));
    fixture_defer(fixture, destroy_result, result);
    return result;
}

static enum weft_status use_state(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)context, (void)error;
    weft_run_use_state(run);
    return WEFT_OK;
}

typedef enum weft_status starter(void *context, struct weft_run *run, struct weft_error **error);

static enum weft_status collect(struct fixture *fixture, starter *start, struct weft_window window)
{
    const struct weft_analysis analysis = {sizeof analysis, "own", .prepare = use_state,
                                           .start = start};
    const struct weft_selection selection = {sizeof selection, .window = &window};
    return weft_analysis_collect(open_story(fixture),
                                 &(struct weft_question){.analysis = &analysis}, 1, &selection,
                                 NULL, new_result(fixture), &fixture->error);
}

static enum weft_status note_activity(void *run, const struct weft_event *event,
                                      struct weft_error **error)
{
    (void)error;
    struct weft_state *state = weft_run_state(run);
    const char *submode = weft_state_submode(state, event);
    weft_buffer_printf(&seen, "%" PRId64 " %s %s %s; ", weft_event_time_ns(event),
                       weft_thread_name(weft_state_thread(state, event)),
                       weft_mode_name(weft_state_mode(state, event)), submode ? submode : "-");
    return WEFT_OK;
}

static enum weft_status hook_both_sides(void *context, struct weft_run *run,
                                        struct weft_error **error)
{
    (void)context;
    assert_int_equal(
        weft_run_hook_name(run, "sched_sw*", WEFT_AFTER_STATE, note_activity, run, error), WEFT_OK);
    return weft_run_hook_name(run, "sched_switch", WEFT_BEFORE_STATE, note_activity, run, error);
}

static void hooks_see_the_state_before_or_after_their_event(void **state)
{
    struct fixture *fixture = *state;
    assert_ok(fixture, collect(fixture, hook_both_sides, (struct weft_window){0, 1000}));
    assert_string_equal(seen.bytes, "100 idle/0 idle -; 100 shell unknown -; "
                                    "140 shell syscall clone; 140 shell syscall clone; ");
}

static enum weft_status note_child(void *run, const struct weft_event *event,
                                   struct weft_error **error)
{
    (void)event, (void)error;
    const struct weft_state *state = weft_run_state(run);
    const struct weft_thread *child = weft_state_find_thread(state, 8);
    assert_null(weft_state_find_thread(state, 9));
    assert_int_equal(weft_thread_tid(child), 8);
    assert_int_equal(weft_thread_pid(child), 8);
    assert_int_equal(weft_thread_parent_pid(child), 7);
    assert_int_equal(weft_thread_birth_ns(child), 120);
    weft_buffer_printf(&seen, "%s %s; ", weft_thread_process_name(child),
                       weft_thread_status_name(weft_state_thread_status(state, child)));
    return WEFT_OK;
}

static enum weft_status hook_every_event(void *context, struct weft_run *run,
                                         struct weft_error **error)
{
    (void)context;
    assert_string_equal(weft_host_name(weft_run_host(run)), "host");
    assert_int_equal(weft_run_window(run).begin_ns, 120);
    return weft_run_hook_name(run, "*", WEFT_AFTER_STATE, note_child, run, error);
}

static void window_hides_earlier_events_but_not_what_they_did(void **state)
{
    struct fixture *fixture = *state;
    assert_ok(fixture, collect(fixture, hook_every_event, (struct weft_window){120, 1000}));
    assert_string_equal(seen.bytes, "shell new; shell woken; shell running; ls running; ");
}

static enum weft_status add_late_hook(void *run, const struct weft_event *event,
                                      struct weft_error **error)
{
    weft_buffer_printf(&seen, "%" PRId64, weft_event_time_ns(event));
    return weft_run_hook_name(run, "*", WEFT_BEFORE_STATE, note_child, run, error);
}

static enum weft_status hook_a_failure(void *context, struct weft_run *run,
                                       struct weft_error **error)
{
    (void)context;
    return weft_run_hook_name(run, "*", WEFT_BEFORE_STATE, add_late_hook, run, error);
}

static void failure_of_a_hook_ends_the_pass(void **state)
{
    struct fixture *fixture = *state;
    assert_fails(fixture, collect(fixture, hook_a_failure, (struct weft_window){0, 1000}),
                 WEFT_ERROR_USAGE, "adds a hook outside");
    assert_string_equal(seen.bytes, "100");
}

static void destroy_registry(void *registry)
{
    weft_registry_destroy(registry);
}

static const struct weft_analysis *built_in(struct fixture *fixture, const char *name)
{
    struct weft_registry *registry = NULL;
    assert_ok(fixture, weft_registry_create(&registry, &fixture->error));
    fixture_defer(fixture, destroy_registry, registry);
    return weft_registry_find(registry, name);
}

static void two_questions_to_one_analysis_share_a_pass(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_analysis *stats = built_in(fixture, "stats");
    const struct weft_question questions[] = {
        {stats, &(struct weft_argument){"by", "event"}, 1, "first"},
        {stats, &(struct weft_argument){"by", "event,thread"}, 1, "second"},
    };
    struct weft_result *result = new_result(fixture);
    assert_ok(fixture, weft_analysis_collect(open_story(fixture), questions, 2, NULL, NULL, result,
                                             &fixture->error));
    for (size_t i = 0; i < 2; i++) {
        struct weft_table *table = NULL;
        assert_ok(fixture, weft_analysis_present(&questions[i], result, &table, &fixture->error));
        assert_int_equal(weft_table_row_count(table), 5 + i); /* two threads switch */
        weft_table_destroy(table);
    }
}

static void unknown_argument_is_refused(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_question question = {built_in(fixture, "cpus"),
                                           &(struct weft_argument){"worst", "3"}, 1, NULL};
    assert_fails(fixture,
                 weft_analysis_collect(open_story(fixture), &question, 1, NULL, NULL,
                                       new_result(fixture), &fixture->error),
                 WEFT_ERROR_USAGE, "cpus has no option --worst");
}

static void result_with_a_limit_is_neither_stored_nor_merged(void **state)
{
    struct fixture *fixture = *state;
    struct weft_result *limited = new_result(fixture);
    weft_result_limit_rows(limited, 3);
    char *bytes = NULL;
    size_t length = 0;
    assert_fails(fixture, weft_result_encode(limited, &bytes, &length, &fixture->error),
                 WEFT_ERROR_USAGE, "limit on its rows");
    assert_fails(fixture, weft_result_merge(new_result(fixture), limited, &fixture->error),
                 WEFT_ERROR_USAGE, "limit on its rows");
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, forget_seen)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(hooks_see_the_state_before_or_after_their_event),
        TEST(window_hides_earlier_events_but_not_what_they_did),
        TEST(failure_of_a_hook_ends_the_pass),
        TEST(two_questions_to_one_analysis_share_a_pass),
        TEST(unknown_argument_is_refused),
        TEST(result_with_a_limit_is_neither_stored_nor_merged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
