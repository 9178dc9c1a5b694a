#include <string.h>

#include "filter/filter.h"
#include "sample.h"

struct example {
    const char *expression;
    const char *times; /* of the events that it selects */
};

static void check_example(struct fixture *fixture, const struct weft_traces *traces,
                          struct example example)
{
    const struct weft_selection selection = {
        .size = sizeof selection, .filter = sample_compile(fixture, traces, example.expression)};
    struct weft_cursor *cursor = NULL;
    assert_ok(fixture, weft_cursor_open(traces, &selection, &cursor, &fixture->error));
    const char *times = "";
    const struct weft_event *event = NULL;
    while (weft_cursor_next(cursor, &event, NULL) == WEFT_OK) {
        times = weft_arena_printf(&fixture->arena, "%s%s%d", times, *times ? " " : "",
                                  (int)weft_event_time_ns(event));
    }
    weft_cursor_close(cursor);
    if (strcmp(times, example.times) != 0) {
        fail_msg("%s selects [%s], not [%s]", example.expression, times, example.times);
    }
}

#define CHECK_EXAMPLES(state, ...)                                                                 \
    const struct example examples[] = {__VA_ARGS__};                                               \
    const struct weft_traces *traces = sample_open(*(state));                                      \
    for (size_t index = 0; index < COUNT_OF(examples); index++) {                                  \
        check_example(*(state), traces, examples[index]);                                          \
    }

// clang-format off
static void names_hosts_cpus_and_times_select(void **state)
{
    CHECK_EXAMPLES(state,
        {"event == \"sched_switch\"", "1 2"},
        {"event == 'sched_*'", "1 2 3"},
        {"event == 'nothing*'", ""},
        {"event != sched_* && host == alpha", "4 5"},
        {"event in (net, 'app:*')", "4 5 6 7 8"},
        {"sched_waking or \"app:open\"", "3 4 5"},
        {"host == 'b*' && trace.path == '*/beta' && time < 8", "6 7"},
        {"cpu == 1", "2 3 5"},
        {"fields.cpu == 0", "3"},
        {"cpu_id == 1 && packet.cpu_id > 0", "2 3 5"},
        {"time >= 3ns && time < 0.000000005", "3 4"},
        {"time_ns == 2 || time == +9ns", "2 10"},
        {"has(loglevel)", ""})
}

static void integers_compare_exactly_at_any_size_and_sign(void **state)
{
    CHECK_EXAMPLES(state,
        {"prev_tid == 42", "1"},
        {"42 > prev_tid", "2"},
        {"prev_tid == next_tid", "2"},
        {"prev_tid == '42'", "1"},
        {"prev_tid in (1, 7, 0x2a)", "1 2"},
        {"prev_tid not in (1, 7)", "1"},
        {"ret < 0", "4"},
        {"ret == 18446744073709551614", ""},
        {"ret >= -9223372036854775808", "4 5"},
        {"address == 0xffffffffffffffff", "4"},
        {"address == -1", ""},
        {"address > ret", "4"},
        {"address < 1.8446744073709552e19", "4 5"},
        {"ret > 2.5 && ret < 3.5 && ret != 3.5", "5"},
        {"ret <= -1.5", "4"},
        {"flags == 0102 && flags == 0b1000010", "4"},
        {"flags < 0.067us", "4 5"},
        {"mask == 0xFF", "9"},
        {"mask == 255", ""})
}

static void a_missing_field_fails_every_comparison(void **state)
{
    CHECK_EXAMPLES(state,
        {"prev_tid != 42", "2"},
        {"!(prev_tid == 42) && host == alpha", "2 3 4 5"},
        {"has(prev_tid)", "1 2"},
        {"prev_tid != tid", ""},
        {"items[1] != 0", "6"},
        {"net && !has(items[0])", "7"})
}

static void reals_compare_as_they_are_printed(void **state)
{
    CHECK_EXAMPLES(state,
        {"ratio == 0.1", "9"},
        {"ratio == 3", "11"},
        {"ratio != 3", "9 10"},
        {"ratio > -1e30", "9 11"},
        {"ratio == heat", "11"},
        {"ratio not in (0.1, 3)", "10"})
}

static void text_matches_globs(void **state)
{
    CHECK_EXAMPLES(state,
        {"prev_comm == 'nginx'", "1"},
        {"prev_comm == 'ngin'", ""},
        {"prev_comm == 'sixteen-letters!'", "2"},
        {"next_comm == 42", "2"},
        {"prev_comm > next_comm && prev_comm < 'o'", "1"},
        {"path == '/tmp/*b'", "4 5"},
        {"path == '/tmp/a\\*b'", "4"},
        {"path == '/tmp/\\*'", ""},
        {"path == \"/tmp/?\\\"b\"", "5"},
        {"path != '*a*'", "5"},
        {"path", "4 5"})
}

static void bits_bind_tighter_than_comparisons(void **state)
{
    CHECK_EXAMPLES(state,
        {"flags & 0x40", "4"},
        {"flags & 3 == 2", "4"},
        {"has(flags) && !(flags & 2)", "5"},
        {"flags & (1 << 6 | 1)", "4 5"},
        {"flags >> 1 & 1 ^ 1", "5"},
        {"~flags & 1", "4"},
        {"flags >> 64", ""},
        {"ret & 0xff == 0xfe", "4"},
        {"flags == (flags & 1)", "5"})
}

static void labels_stand_for_their_values(void **state)
{
    CHECK_EXAMPLES(state,
        {"type == 'ipv4'", "6"},
        {"type == _ipv4", "6"},
        {"type != ipv4", "7 8"},
        {"type == 1", "6"},
        {"type in (raw, 0)", "7 8"},
        {"heat == cold", "9"},
        {"heat == '*r*'", "11"},
        {"heat > zero", "10 11"},
        {"heat == '5'", "10"},
        {"heat == 5", ""},
        {"mode & O_CREAT", "9"},
        {"mode & 3 == O_RDWR", "9 10"},
        {"mode == (O_CREAT | O_RDWR)", "9"})
}

static void paths_reach_nested_fields_and_contexts(void **state)
{
    CHECK_EXAMPLES(state,
        {"header.ipv4.ttl == 64", "6"},
        {"header.ipv4.saddr[0] == 10 && header.ipv4.saddr[3] == 1", "6"},
        {"header.ipv4", "6"},
        {"has(header.unknown)", "7"},
        {"header == 9", "8"},
        {"items[0] == 5", "6 8"},
        {"vtid == 7", "1 3 5"},
        {"cpu_id == 9 && payload.cpu_id == 9 && packet.cpu_id == 0", "4"},
        {"context.vtid == 8", "2"},
        {"app:open.ret == 3", "5"},
        {"sched_waking.vtid == 7", "3"})
}

static void operators_have_the_precedence_of_c(void **state)
{
    CHECK_EXAMPLES(state,
        {"cpu == 1 || prev_tid == 42 && time > 1", "2 3 5"},
        {"(cpu == 1 || prev_tid == 42) && time < 3", "1 2"},
        {"NOT cpu == 0 AND time > 2", "3 5"},
        {"cpu == 1 ^ event == sched_switch", "1 3 5"},
        {"true && !false && time\n<\t2", "1"})
}

static void the_spellings_of_lttv_and_lttng_work(void **state)
{
    CHECK_EXAMPLES(state,
        {"event.name = \"sched_switch\" & state.cpu = 1 | event.time = 4", "2 4"},
        {"(cpu = 1) & (vtid = 7)", "3 5"},
        {"event.field.kernel.sched_switch.prev_tid = 7", "2"},
        {"event.field.sched_waking.tid = 42", "3"},
        {"$ctx.vtid == 8", "2"})
}
// clang-format on

static void a_class_that_cannot_match_is_never_read(void **state)
{
    const struct weft_traces *traces = sample_open(*state);
    const struct weft_filter *filter =
        sample_compile(*state, traces, "event == sched_waking || prev_tid == 1 || flags < -1");
    for (size_t index = 0; index < weft_traces_class_count(traces); index++) {
        const char *name = weft_class_name(weft_traces_class(traces, index));
        enum filter_verdict expected = FILTER_NEVER;
        if (strncmp(name, "sched_", 6) == 0) {
            expected = strcmp(name, "sched_waking") == 0 ? FILTER_ALWAYS : FILTER_TEST;
        }
        assert_int_equal(weft_filter_verdict(filter, index), expected);
        assert_int_equal(weft_filter_wanted_classes(filter)[index], expected != FILTER_NEVER);
    }
    assert_false(weft_filter_needs_state(filter));
}

static void time_is_judged_by_host_cpu_and_state_alone(void **state)
{
    static const struct {
        const char *expression;
        bool keeps;
    } examples[] = {
        {"state.process == 'ngi*' && state.tid == 5 && state.pid == 4", true},
        {"state.execution_mode = SYSCALL & state.submode = read", true},
        {"state.mode == USER_MODE", false},
        {"state.ppid != 1 || state.thread != 'x'", false},
        {"cpu == 1 && prev_tid == 3", true},
        {"cpu == 0 && prev_tid == 3", false},
        {"cpu == 0 || !(prev_tid == 3)", true},
        {"!(cpu == 1 || event == net)", false},
        {"host == beta", false},
    };
    const struct weft_traces *traces = sample_open(*state);
    const struct filter_state now = {5, 4, -1, "nginx", NULL, "syscall", "read", NULL, NULL};
    for (size_t index = 0; index < COUNT_OF(examples); index++) {
        const struct weft_filter *filter =
            sample_compile(*state, traces, examples[index].expression);
        if (weft_filter_test_interval(filter, weft_traces_host(traces, 0), 1, &now) !=
            examples[index].keeps) {
            fail_msg("%s", examples[index].expression);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(names_hosts_cpus_and_times_select),
        FIXTURE_TEST(integers_compare_exactly_at_any_size_and_sign),
        FIXTURE_TEST(a_missing_field_fails_every_comparison),
        FIXTURE_TEST(reals_compare_as_they_are_printed),
        FIXTURE_TEST(text_matches_globs),
        FIXTURE_TEST(bits_bind_tighter_than_comparisons),
        FIXTURE_TEST(labels_stand_for_their_values),
        FIXTURE_TEST(paths_reach_nested_fields_and_contexts),
        FIXTURE_TEST(operators_have_the_precedence_of_c),
        FIXTURE_TEST(the_spellings_of_lttv_and_lttng_work),
        FIXTURE_TEST(a_class_that_cannot_match_is_never_read),
        FIXTURE_TEST(time_is_judged_by_host_cpu_and_state_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
