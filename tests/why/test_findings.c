/* What weft/report.h gives a program. */
#include <weft/report.h>

#include "support/kernel_trace.h"

enum {
    WRITER = 7
};

/* The thread runs for 100 ns from 1,000, 2,000 and 5,000, and is woken 100 ns before each. Its
 * waits are uninterruptible. */
static struct weft_traces *open_writer(struct fixture *fixture)
{
    static const int64_t starts_ns[] = {1000, 2000, 5000};
    struct kernel_trace *trace = kernel_create(fixture, "trace", NULL);
    for (size_t i = 0; i < COUNT_OF(starts_ns); i++) {
        kernel_emit(trace, 0, starts_ns[i] - 100, "sched_waking", "tid=%d", WRITER);
        kernel_emit(trace, 0, starts_ns[i], "sched_switch", "next_tid=%d", WRITER);
        kernel_emit(trace, 0, starts_ns[i] + 100, "sched_switch", "prev_tid=%d prev_state=2",
                    WRITER);
    }
    (void)kernel_finish(trace);
    return fixture_open(fixture, "trace", NULL);
}

static void destroy_result(void *result)
{
    weft_result_destroy(result);
}

static void destroy_report(void *report)
{
    weft_report_destroy(report);
}

static struct weft_result *collect(struct fixture *fixture, const struct weft_traces *traces,
                                   const struct weft_window *window)
{
    const struct weft_selection piece = {.size = sizeof piece, .window = window};
    struct weft_result *result = NULL;
    assert_ok(fixture, weft_result_create(&result, &fixture->error));
    fixture_defer(fixture, destroy_result, result);
    assert_ok(fixture,
              weft_report_collect(traces, window ? &piece : NULL, NULL, result, &fixture->error));
    return result;
}

static int64_t first(const struct weft_report *report, const char *table, const char *column)
{
    return weft_table_value(weft_report_table(report, table), 0, column).integer;
}

static void report_names_the_wait_and_follows_its_path(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_traces *traces = open_writer(fixture);
    struct weft_report *report = NULL;
    assert_ok(fixture, weft_report_conclude(traces, collect(fixture, traces, NULL), NULL, &report,
                                            &fixture->error));
    fixture_defer(fixture, destroy_report, report);

    assert_int_equal(first(report, "summary", "events"), 9);
    assert_int_equal(first(report, "waits", "duration_ns"), 2900);
    assert_int_equal(first(report, "kinds", "total_ns"), 2800);
    assert_int_equal(weft_path_segment(weft_report_path(report), 0)->begin_ns, 2100);
    assert_null(weft_report_table(report, "slow"));
    assert_null(weft_report_table(report, "no such table"));
    assert_int_equal(weft_table_value(weft_report_table(report, "top"), 0, "no such column").kind,
                     WEFT_CELL_NULL);
}

static void merged_pieces_give_all_but_the_path_without_the_traces(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_traces *traces = open_writer(fixture);
    struct weft_result *result = collect(fixture, traces, &(struct weft_window){INT64_MIN, 2050});
    const struct weft_result *rest =
        collect(fixture, traces, &(struct weft_window){2050, INT64_MAX});
    struct weft_report *report = NULL;
    assert_ok(fixture, weft_result_merge(result, rest, &fixture->error));
    assert_ok(fixture, weft_report_conclude(NULL, result, NULL, &report, &fixture->error));
    fixture_defer(fixture, destroy_report, report);

    assert_int_equal(first(report, "summary", "events"), 9);
    assert_int_equal(first(report, "top_without_tracer", "cpu_ns"), 300);
    assert_int_equal(first(report, "waits", "count"), 2);
    assert_null(weft_report_path(report));
    assert_null(weft_report_table(report, "causes"));
}

static void explaining_keeps_to_the_selection(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_window window = {0, 3000};
    const int64_t tid = WRITER;
    const struct weft_selection selection = {.size = sizeof selection, .window = &window};
    struct weft_report_options options = {
        .size = sizeof options, .selection = &selection, .tid = &tid};
    const struct weft_traces *traces = open_writer(fixture);
    struct weft_report *report = NULL;
    assert_ok(fixture, weft_report_explain(traces, &options, &report, &fixture->error));
    fixture_defer(fixture, destroy_report, report);

    assert_int_equal(first(report, "waits", "duration_ns"), 900);
    assert_null(weft_report_table(report, "top"));
    options.path_window = &window;
    assert_fails(fixture, weft_report_explain(traces, &options, &report, &fixture->error),
                 WEFT_ERROR_USAGE, "needs a host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(report_names_the_wait_and_follows_its_path),
        FIXTURE_TEST(merged_pieces_give_all_but_the_path_without_the_traces),
        FIXTURE_TEST(explaining_keeps_to_the_selection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
