#include <time.h>

#include "sample.h"
#include "support/kernel_trace.h"

#define FIRST_NS INT64_C(1700000000123456789) /* 2023-11-14 22:13:20.123456789 UTC */

/* The local zone is three hours ahead, so the first event falls on its next day. */
static struct weft_traces *open_dated(struct fixture *fixture)
{
    setenv("TZ", "EAST-3", 1);
    tzset();
    struct kernel_trace *trace = kernel_create(fixture, "trace", NULL);
    kernel_declare(trace, "tick", "n:u8");
    kernel_emit(trace, 0, FIRST_NS, "tick", "n=1");
    kernel_emit(trace, 0, FIRST_NS + 5000000000, "tick", "n=2");
    kernel_finish(trace);
    return fixture_open(fixture, "", NULL);
}

static void every_form_of_time_is_exact(void **state)
{
    static const struct {
        const char *text;
        bool utc;
        int64_t time_ns;
    } forms[] = {
        {"1700000000123456789ns", false, FIRST_NS},
        {"1700000000.123456789", false, FIRST_NS},
        {"1700000000.1234567899", false, FIRST_NS},
        {"-1500000000ns", false, -1500000000},
        {"0", false, 0},
        {"+0", false, FIRST_NS},
        {"+1.5s", false, FIRST_NS + 1500000000},
        {"+200 MS", false, FIRST_NS + 200000000},
        {"+.25min", false, FIRST_NS + 15000000000},
        {"2023-11-14 22:13:20.123456789", true, FIRST_NS},
        {"2023-11-14T22:13:20.123456789Z", false, FIRST_NS},
        {"2023-11-15 01:13:20.123456789", false, FIRST_NS},
        {"2023-11-14", true, INT64_C(1699920000000000000)},
        {"22:13:20.5", true, INT64_C(1700000000500000000)},
        {"01:13", false, INT64_C(1699999980000000000)},
        {"1969-12-31 23:59:59", true, -1000000000},
    };
    struct fixture *fixture = *state;
    const struct weft_traces *traces = open_dated(fixture);
    for (size_t index = 0; index < COUNT_OF(forms); index++) {
        int64_t time_ns = 0;
        assert_ok(fixture, weft_time_parse(traces, forms[index].text, forms[index].utc, &time_ns,
                                           &fixture->error));
        assert_int_equal(time_ns, forms[index].time_ns);
    }
}

static void what_is_no_time_is_refused(void **state)
{
    static const char *const texts[] = {
        "",
        "+",
        "1.5.2",
        "5 days",
        "25:00",
        "2023-02-30",
        "2023-11-14 x",
        "9999-01-01",
        "+9000000000s",
    };
    struct fixture *fixture = *state;
    const struct weft_traces *traces = open_dated(fixture);
    int64_t time_ns = 0;
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        assert_fails(fixture,
                     weft_time_parse(traces, texts[index], true, &time_ns, &fixture->error),
                     WEFT_ERROR_USAGE, "is not a time");
    }
    assert_fails(fixture,
                 weft_time_parse(traces, "1700000000123456789", true, &time_ns, &fixture->error),
                 WEFT_ERROR_USAGE, "write 1700000000123456789ns");
}

static void a_duration_needs_its_unit(void **state)
{
    struct fixture *fixture = *state;
    int64_t duration_ns = 0;
    assert_ok(fixture, weft_duration_parse("0.1\xc2\xb5s", &duration_ns, &fixture->error));
    assert_int_equal(duration_ns, 100);
    assert_fails(fixture, weft_duration_parse("100", &duration_ns, &fixture->error),
                 WEFT_ERROR_USAGE, "units:");
    assert_fails(fixture, weft_duration_parse("-1s", &duration_ns, &fixture->error),
                 WEFT_ERROR_USAGE, "not a duration");
}

static void a_filter_refuses_a_time_in_the_wrong_form(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_traces *traces = open_dated(fixture);
    struct weft_filter *filter = NULL;
    assert_fails(fixture, weft_filter_create(traces, "time > 1.5s", &filter, &fixture->error),
                 WEFT_ERROR_USAGE, "write +1.5s");
    assert_fails(fixture, weft_filter_create(traces, "time > 1700000002", &filter, &fixture->error),
                 WEFT_ERROR_USAGE, "write 1700000002s");

    const struct weft_selection selection = {
        .size = sizeof selection,
        .filter = sample_compile(fixture, traces,
                                 "time > 0 && time > 01:13:21 && time > 1700000000123456789")};
    uint64_t count = 0;
    assert_ok(fixture, weft_count(traces, &selection, &count, &fixture->error));
    assert_int_equal(count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_form_of_time_is_exact),
        FIXTURE_TEST(what_is_no_time_is_refused),
        FIXTURE_TEST(a_duration_needs_its_unit),
        FIXTURE_TEST(a_filter_refuses_a_time_in_the_wrong_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
