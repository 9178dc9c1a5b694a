/* The fuzzer's seeds, which support/trace_dat.py's `sample` made, on any machine. */
#include <string.h>

#include <weft/cursor.h>

#include "io/file.h"
#include "support/fixture.h"

static const char *const seeds[] = {"6-little-64", "6-big-32", "7-big-64", "7-zstd-little-32",
                                    "7-zlib-big-64"};

static const struct {
    int64_t time_ns;
    const char *field;
    const char *text; /* NULL for a number */
    int64_t number;
} expected[] = {
    {1000, "fields.next_pid", NULL, 7},
    {1100, "fields.name", "disk", 0},
    {1200, "fields.caller_symbols", "first second", 0},
    {INT64_C(1) << 33, "fields.buf", "ab has -3 of 10000000000", 0},
    {(INT64_C(1) << 33) + 1, "packet.instance", "other", 0},
    {INT64_C(1) << 34, "fields.ret", NULL, -2},
    {(INT64_C(1) << 34) + 1, "fields.str", "constant", 0},
};

static size_t copy_seed(struct fixture *fixture, const char *name)
{
    struct buffer seed = {0};
    const char *path = weft_arena_printf(&fixture->arena, SEED_FOLDER "/trace_dat/%s", name);
    assert_ok(fixture, weft_file_load(path, 1 << 20, &seed, &fixture->error));
    fixture_write(fixture, name, seed.bytes, seed.length);
    const size_t length = seed.length;
    weft_buffer_release(&seed);
    return length;
}

static void check_event(struct fixture *fixture, const struct weft_event *event, size_t index)
{
    const struct weft_field *field = NULL;
    assert_int_equal(weft_event_time_ns(event), expected[index].time_ns);
    assert_ok(fixture, weft_class_find_field(weft_event_class(event), expected[index].field, &field,
                                             &fixture->error));
    const char *text = NULL;
    size_t length = 0;
    int64_t number = 0;
    if (expected[index].text) {
        assert_true(weft_event_read_text(event, field, &text, &length));
        assert_int_equal(length, strlen(expected[index].text));
        assert_memory_equal(text, expected[index].text, length);
    } else {
        assert_true(weft_event_read_signed(event, field, &number));
        assert_int_equal(number, expected[index].number);
    }
}

static void every_layout_gives_the_same_events(void **state)
{
    struct fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        copy_seed(fixture, seeds[i]);
        const struct weft_traces *traces = fixture_open(fixture, seeds[i], NULL);
        struct weft_cursor *cursor = NULL;
        const struct weft_event *event = NULL;
        assert_ok(fixture, weft_cursor_open(traces, NULL, &cursor, &fixture->error));
        for (size_t k = 0; k < COUNT_OF(expected); k++) {
            assert_ok(fixture, weft_cursor_next(cursor, &event, &fixture->error));
            check_event(fixture, event, k);
        }
        assert_int_equal(weft_cursor_next(cursor, &event, NULL), WEFT_END);
        weft_cursor_close(cursor);
        assert_int_equal(weft_trace_loss(weft_traces_trace(traces, 0), 0).count, 5);
    }
}

static void a_cut_anywhere_is_an_error_with_a_place(void **state)
{
    struct fixture *fixture = *state;
    const struct weft_traces_options options = {.size = sizeof options, .threads = 1};
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        const char *path = fixture_path(fixture, seeds[i]);
        for (size_t length = copy_seed(fixture, seeds[i]) - 1; length > 200; length -= 173) {
            fixture_truncate(fixture, seeds[i], length);
            struct weft_traces *traces = NULL;
            uint64_t counts[32];
            enum weft_status status =
                weft_traces_open(&path, 1, &options, &traces, &fixture->error);
            status = status == WEFT_OK ? weft_count(traces, NULL, counts, &fixture->error) : status;
            weft_traces_close(traces);
            assert_fails(fixture, status, WEFT_ERROR_TRUNCATED, ": byte ");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_layout_gives_the_same_events),
        FIXTURE_TEST(a_cut_anywhere_is_an_error_with_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
