/* The writer as a program uses it. These also run on other byte orders and word sizes. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/convert.h>

#include "support/kernel_trace.h"

#define FAR_NS INT64_C(5000000000000)

static struct weft_traces *open_two_hosts(struct fixture *fixture)
{
    static const char *const hosts[][2] = {{"in/a", "a"}, {"in/b", "b"}};
    for (int i = 0; i < 2; i++) {
        struct kernel_trace *trace =
            kernel_create(fixture, hosts[i][0], &(struct kernel_options){.hostname = hosts[i][1]});
        kernel_declare(trace, "e", "size:s64 word:string");
        kernel_emit(trace, 1, 1 + i, "e", "size=-%d word=one", 7 + i);
        kernel_emit(trace, 1, FAR_NS + i, "e", "size=4294967296 word=two");
        kernel_finish(trace);
    }
    return fixture_open(fixture, "in", NULL);
}

static const char *as_csv(struct fixture *fixture, const struct weft_traces *traces)
{
    const struct weft_convert_options options = {
        .size = sizeof options, .format = "csv", .path = fixture_path(fixture, "events.csv")};
    assert_ok(fixture, weft_convert(traces, NULL, &options, &fixture->error));
    return strchr(fixture_read(fixture, "events.csv", NULL), '\n') + 1;
}

static void a_copy_of_one_host_holds_its_events_without_what_is_redacted(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_traces *traces = open_two_hosts(fixture);
    const struct weft_selection selection = {.size = sizeof selection,
                                             .host = weft_traces_host(traces, 1)};
    static const char *const formats[] = {"ctf", "ctf2"};
    static const char *const secret = "word";
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const struct weft_convert_options options = {.size = sizeof options,
                                                     .format = formats[i],
                                                     .path = fixture_path(fixture, formats[i]),
                                                     .redact = &secret,
                                                     .redact_count = i};
        assert_ok(fixture, weft_convert(traces, &selection, &options, &fixture->error));
        const char *word = i == 0 ? "one" : "";
        const char *expected = weft_arena_printf(
            &fixture->arena,
            "2,b,1,e,\"{}\",\"{\"\"size\"\":-8,\"\"word\"\":\"\"%s\"\"}\"\n"
            "5000000000001,b,1,e,\"{}\",\"{\"\"size\"\":4294967296,\"\"word\"\":\"\"%s\"\"}\"\n",
            word, i == 0 ? "two" : "");
        assert_string_equal(as_csv(fixture, fixture_open(fixture, formats[i], NULL)), expected);
    }
}

/* Pages this small are stored as they are, and Parquet is little-endian everywhere. */
static void parquet_of_one_host_holds_its_values(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_traces *traces = open_two_hosts(fixture);
    const struct weft_selection selection = {.size = sizeof selection,
                                             .host = weft_traces_host(traces, 0)};
    const struct weft_convert_options options = {
        .size = sizeof options, .format = "parquet", .path = fixture_path(fixture, "tables")};
    assert_ok(fixture, weft_convert(traces, &selection, &options, &fixture->error));
    size_t length = 0;
    const char *bytes = fixture_read(fixture, "tables/e.parquet", &length);
    assert_non_null(memmem(bytes, length, "\xf9\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\1\0\0\0", 16));
    assert_non_null(memmem(bytes, length, "\3\0\0\0one\3\0\0\0two", 14));
    assert_non_null(memmem(bytes, length, "\1\0\0\0a", 5));
    assert_null(memmem(bytes, length, "\1\0\0\0b", 5));
}

static bool stop(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    (void)context, (void)done_bytes, (void)total_bytes;
    return false;
}

static void every_format_can_be_cancelled_and_leaves_nothing(void **state)
{
    struct fixture *fixture = *state;
    open_two_hosts(fixture);
    const struct weft_traces_options stopping = {.size = sizeof stopping, .progress = stop};
    const struct weft_traces *traces = fixture_open(fixture, "in", &stopping);
    const char *parent = fixture_path(fixture, "empty");
    struct weft_convert_options options = {.size = sizeof options,
                                           .path = fixture_path(fixture, "empty/out")};
    for (size_t i = 0; (options.format = weft_convert_format(i, NULL)); i++) {
        assert_int_equal(mkdir(parent, 0777), 0);
        assert_fails(fixture, weft_convert(traces, NULL, &options, &fixture->error),
                     WEFT_ERROR_CANCELLED, "");
        assert_int_equal(rmdir(parent), 0);
    }
}

static bool die(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    (void)context, (void)done_bytes, (void)total_bytes;
    return raise(SIGKILL) == 0;
}

static void a_kill_while_replacing_a_copy_keeps_the_earlier_one(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_traces *traces = open_two_hosts(fixture);
    const struct weft_convert_options options = {.size = sizeof options,
                                                 .format = "ctf",
                                                 .path = fixture_path(fixture, "copy"),
                                                 .flags = WEFT_CONVERT_REPLACE};
    assert_ok(fixture, weft_convert(traces, NULL, &options, &fixture->error));
    const struct weft_traces_options dying = {.size = sizeof dying, .threads = 1, .progress = die};
    const struct weft_traces *doomed = fixture_open(fixture, "in/a", &dying);
    const pid_t child = fork();
    if (child == 0) {
        _exit((int)weft_convert(doomed, NULL, &options, NULL));
    }
    int ending = 0;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL);
    const char *expected = as_csv(fixture, traces);
    assert_string_equal(as_csv(fixture, fixture_open(fixture, "copy", NULL)), expected);
    /* A search passes over what the child left. The two inputs and their copies count once. */
    assert_int_equal(remove(fixture_path(fixture, "events.csv")), 0);
    assert_int_equal(weft_traces_trace_count(fixture_open(fixture, "", NULL)), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_copy_of_one_host_holds_its_events_without_what_is_redacted),
        FIXTURE_TEST(parquet_of_one_host_holds_its_values),
        FIXTURE_TEST(every_format_can_be_cancelled_and_leaves_nothing),
        FIXTURE_TEST(a_kill_while_replacing_a_copy_keeps_the_earlier_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
