/* perf.data of either byte order and word size, on whatever machine runs this. */
#include <string.h>

#include <weft/cursor.h>

#include "base/buffer.h"
#include "support/fixture.h"

struct writer {
    struct buffer bytes;
    bool big_endian;
    unsigned long_bytes;
};

static void put(struct writer *writer, uint64_t value, unsigned size_bytes)
{
    for (unsigned i = 0; i < size_bytes; i++) {
        const uint8_t byte = (uint8_t)(value >> 8 * (writer->big_endian ? size_bytes - 1 - i : i));
        weft_buffer_append(&writer->bytes, &byte, 1);
    }
}

static void put_zeros(struct writer *writer, size_t count)
{
    while (count-- > 0) {
        put(writer, 0, 1);
    }
}

static void put_text(struct writer *writer, const char *text)
{
    weft_buffer_append(&writer->bytes, text, strlen(text) + 1);
}

static void put_header(struct writer *writer, uint32_t type, unsigned body_bytes)
{
    put(writer, type, 4);
    put(writer, 0, 2);
    put(writer, 8 + body_bytes, 2);
}

static void put_formats(struct writer *writer)
{
    struct buffer text = {0};
    weft_buffer_printf(&text,
                       "name: probe\nID: 300\nformat:\n"
                       "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                       "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                       "\tfield:__data_loc char[] name;\toffset:8;\tsize:4;\tsigned:0;\n"
                       "\tfield:__rel_loc long[] list;\toffset:12;\tsize:4;\tsigned:1;\n"
                       "\tfield:long value;\toffset:16;\tsize:%u;\tsigned:1;\n\nprint fmt: \"\"\n",
                       writer->long_bytes);
    struct writer data = {.big_endian = writer->big_endian};
    put_text(&data, "\x17\x08\x44tracing0.6");
    put(&data, writer->big_endian, 1);
    put(&data, writer->long_bytes, 1);
    put(&data, 4096, 4);
    put_text(&data, "header_page");
    put(&data, 0, 8);
    put_text(&data, "header_event");
    put(&data, 0, 8);
    put(&data, 0, 4);
    put(&data, 1, 4);
    put_text(&data, "test");
    put(&data, 1, 4);
    put(&data, text.length, 8);
    weft_buffer_append(&data.bytes, text.bytes, text.length);

    put_header(writer, 66, 4);
    put(writer, data.bytes.length, 4);
    weft_buffer_append(&writer->bytes, data.bytes.bytes, data.bytes.length);
    weft_buffer_release(&data.bytes);
    weft_buffer_release(&text);
}

static void put_sample(struct writer *writer, uint64_t time_ns, int64_t value)
{
    put_header(writer, 9, 24 + 4 + 44);
    put(writer, 4, 4);
    put(writer, 5, 4);
    put(writer, time_ns, 8);
    put(writer, 3, 4);
    put(writer, 0, 4);
    put(writer, 44, 4);
    put(writer, 300, 2);
    put(writer, 0, 2);
    put(writer, 5, 4);
    put(writer, 4 << 16 | 40, 4);
    put(writer, 2 * writer->long_bytes << 16 | 8, 4);
    put(writer, (uint64_t)value, writer->long_bytes);
    put_zeros(writer, 8 - writer->long_bytes);
    put(writer, 1, writer->long_bytes);
    put(writer, (uint64_t)-2, writer->long_bytes);
    put_zeros(writer, 16 - 2 * writer->long_bytes);
    put_text(writer, "abc");
}

static void write_pipe(struct fixture *fixture, struct writer writer)
{
    weft_buffer_append_text(&writer.bytes, writer.big_endian ? "2ELIFREP" : "PERFILE2");
    put(&writer, 16, 8);
    put_header(&writer, 64, 64);
    put(&writer, 2, 4); /* a tracepoint */
    put(&writer, 64, 4);
    put(&writer, 300, 8);
    put(&writer, 1, 8);
    put(&writer, 2 | 4 | 128 | 1024, 8); /* tid, time, CPU and raw data */
    put_zeros(&writer, 32);
    put_formats(&writer);
    put_sample(&writer, 6000000000, -8);
    put_sample(&writer, 5000000000, -7);
    (void)fixture_write(fixture, "perf.data", writer.bytes.bytes, writer.bytes.length);
    weft_buffer_release(&writer.bytes);
}

static const struct weft_field *field_of(const struct weft_event *event, const char *path)
{
    const struct weft_field *field = NULL;
    assert_int_equal(weft_class_find_field(weft_event_class(event), path, &field, NULL), WEFT_OK);
    return field;
}

static int64_t integer_of(const struct weft_event *event, const char *path)
{
    int64_t value = 0;
    assert_true(weft_event_read_signed(event, field_of(event, path), &value));
    return value;
}

static void every_machine_reads_alike(void **state)
{
    struct fixture *fixture = *state;
    for (unsigned machine = 0; machine < 4; machine++) {
        write_pipe(fixture,
                   (struct writer){.big_endian = machine & 1, .long_bytes = machine & 2 ? 8 : 4});
        struct weft_cursor *cursor = NULL;
        const struct weft_event *event = NULL;
        assert_ok(fixture, weft_cursor_open(fixture_open(fixture, "", NULL), NULL, &cursor,
                                            &fixture->error));
        for (int64_t i = 0; i < 2; i++) {
            const char *name = NULL;
            size_t length = 0;
            assert_ok(fixture, weft_cursor_next(cursor, &event, &fixture->error));
            assert_string_equal(weft_class_name(weft_event_class(event)), "test:probe");
            assert_int_equal(weft_event_time_ns(event), (5 + i) * 1000000000);
            assert_int_equal(weft_event_cpu(event), 3);
            assert_int_equal(integer_of(event, "context.pid"), 4);
            assert_int_equal(integer_of(event, "common_pid"), 5);
            assert_int_equal(integer_of(event, "value"), -7 - i);
            assert_int_equal(integer_of(event, "list[1]"), -2);
            assert_true(weft_event_read_text(event, field_of(event, "name"), &name, &length));
            assert_int_equal(length, 3);
            assert_memory_equal(name, "abc", 3);
        }
        assert_int_equal(weft_cursor_next(cursor, &event, NULL), WEFT_END);
        weft_cursor_close(cursor);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(every_machine_reads_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
