/* ftrace's text is scanned by words and packed in one byte order, on whatever machine runs this. */
#include <string.h>

#include <weft/cursor.h>

#include "format/ftrace_text/scan.h"
#include "support/fixture.h"

static void every_byte_is_found_in_its_range_and_place(void **state)
{
    (void)state;
    static const char ranges[][2] = {{'0', '9'}, {' ', ' '}, {'.', 'z'}, {'\t', '\t'}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        for (int value = 0; value < 256 * SCAN_BYTES; value++) {
            uint8_t bytes[SCAN_BYTES] = {0};
            const int byte = value % 256;
            bytes[value / 256] = (uint8_t)byte;
            const unsigned is_inside = byte >= ranges[i][0] && byte <= ranges[i][1];
            assert_int_equal(weft_bytes_between((const char *)bytes, ranges[i][0], ranges[i][1]),
                             is_inside << value / 256);
        }
    }
}

static void close_cursor(void *cursor)
{
    weft_cursor_close(cursor);
}

static const struct weft_field *find(struct fixture *fixture, const struct weft_event *event,
                                     const char *path)
{
    const struct weft_field *field = NULL;
    assert_ok(fixture,
              weft_class_find_field(weft_event_class(event), path, &field, &fixture->error));
    return field;
}

static int64_t read_integer(struct fixture *fixture, const struct weft_event *event,
                            const char *path)
{
    int64_t value = 0;
    assert_true(weft_event_read_signed(event, find(fixture, event, path), &value));
    return value;
}

static void columns_and_fields_keep_their_values(void **state)
{
    struct fixture *fixture = *state;
    fixture_write_text(
        fixture, "trace.txt",
        "     Web Content-70000   (  69999) [259] d.h2. 5000000000.000001: sys_enter: NR 202 "
        "(7f0102030405, 81, 0, 0, 0, a)\n"
        "          <idle>-0       (-------) [259] d..2. 5000000000.000002: sched_switch: "
        "a:1 b:7 [-1] D ==> swapper/259:0 [120]\n"
        "          <idle>-0       (-------) [259] d..2. 5000000000.000003: own: at=0x1ffffffff\n");
    struct weft_cursor *cursor = NULL;
    assert_ok(fixture, weft_cursor_open(fixture_open(fixture, "trace.txt", NULL), NULL, &cursor,
                                        &fixture->error));
    fixture_defer(fixture, close_cursor, cursor);

    const struct weft_event *event = NULL;
    assert_ok(fixture, weft_cursor_next(cursor, &event, &fixture->error));
    assert_int_equal(weft_event_time_ns(event), INT64_C(5000000000000001000));
    assert_int_equal(read_integer(fixture, event, "packet.cpu_id"), 259);
    assert_int_equal(read_integer(fixture, event, "context.common_pid"), 70000);
    assert_int_equal(read_integer(fixture, event, "context.common_tgid"), 69999);
    assert_int_equal(read_integer(fixture, event, "context.common_flags"), 0x09);
    assert_int_equal(read_integer(fixture, event, "args[0]"), INT64_C(0x7f0102030405));
    assert_int_equal(read_integer(fixture, event, "args[5]"), 10);

    assert_ok(fixture, weft_cursor_next(cursor, &event, &fixture->error));
    const char *text = NULL;
    size_t length = 0;
    assert_true(weft_event_read_text(event, find(fixture, event, "prev_comm"), &text, &length));
    assert_int_equal(length, strlen("a:1 b"));
    assert_memory_equal(text, "a:1 b", length);
    assert_int_equal(read_integer(fixture, event, "prev_prio"), -1);
    assert_int_equal(read_integer(fixture, event, "prev_state"), 2);

    assert_ok(fixture, weft_cursor_next(cursor, &event, &fixture->error));
    assert_int_equal(read_integer(fixture, event, "at"), INT64_C(0x1ffffffff));
    assert_int_equal(weft_cursor_next(cursor, &event, &fixture->error), WEFT_END);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_is_found_in_its_range_and_place),
        FIXTURE_TEST(columns_and_fields_keep_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
