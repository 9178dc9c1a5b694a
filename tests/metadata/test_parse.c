/* Both languages give one model, whatever the machine's byte order or word size. */
#include <string.h>

#include "base/buffer.h"
#include "format/ctf/metadata/metadata.h"
#include "support/fixture.h"

static const char tsdl[] =
    "trace { major = 1; minor = 8; byte_order = be; };\n"
    "clock { name = c; freq = 5000000000; offset_s = -4294967297; };\n"
    "stream { event.header := struct { integer { size = 27; map = clock.c.value; } t; }; };\n"
    "event { name = e; id = 4294967296; fields := struct {\n"
    "    enum : integer { size = 64; signed = 1; } { a = -9223372036854775808 ... -1 } _n;\n"
    "    variant <_n> { string a[3]; } v; }; };\n";

static const char json[] =
    "\x1e{'type': 'preamble', 'version': 2}\n"
    "\x1e{'type': 'clock-class', 'id': 'c', 'frequency': 5000000000,\n"
    "     'offset-from-origin': {'seconds': -4294967297}}\n"
    "\x1e{'type': 'data-stream-class', 'default-clock-class-id': 'c',\n"
    "     'event-record-header-field-class': {'type': 'structure', 'member-classes': [\n"
    "      {'name': 't', 'field-class': {'type': 'fixed-length-unsigned-integer', 'length': 27,\n"
    "       'byte-order': 'big-endian', 'roles': ['default-clock-timestamp']}}]}}\n"
    "\x1e{'type': 'event-record-class', 'name': 'e', 'id': 4294967296,\n"
    "     'payload-field-class': {'type': 'structure', 'member-classes': [\n"
    "      {'name': 'n', 'field-class': {'type': 'fixed-length-signed-integer', 'length': 64,\n"
    "       'byte-order': 'big-endian', 'mappings': {'a': [[-9223372036854775808, -1]]}}},\n"
    "      {'name': 'v', 'field-class': {'type': 'variant',\n"
    "       'selector-field-location': {'path': ['n']}, 'options': [{'name': 'a',\n"
    "       'selector-field-ranges': [[-9223372036854775808, -1]], 'field-class': {'length': 3,\n"
    "       'type': 'static-length-array',\n"
    "       'element-field-class': {'type': 'null-terminated-string'}}}]}}]}}\n";

static const char *with_double_quotes(struct fixture *fixture, const char *text)
{
    char *copy = weft_arena_text(&fixture->arena, text);
    for (char *quote = copy; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    return copy;
}

static void check_model(struct fixture *fixture, const char *bytes, size_t length)
{
    const struct metadata_input input = {"metadata", bytes, length, NULL, NULL};
    struct schema *schema = NULL;
    assert_ok(fixture, weft_metadata_parse(&input, &schema, &fixture->error));
    const struct stream_schema *stream = schema->streams.items[0];
    assert_true(stream->clock->frequency == UINT64_C(5000000000));
    assert_true(stream->clock->offset_seconds == -INT64_C(4294967297));
    const struct weft_type *stamp = stream->event_header->children[0].type;
    assert_true(stamp->roles == ROLE_CLOCK && stamp->size_bits == 27 && stamp->big_endian);

    const struct event_schema *event = stream->events.items;
    assert_true(event->id == UINT64_C(1) << 32);
    assert_string_equal(event->payload->children[0].name, "n");
    const struct weft_type *choice = event->payload->children[1].type;
    assert_ptr_equal(choice->source, event->payload->children[0].type);
    assert_string_equal(weft_type_label(choice->source, (uint64_t)INT64_MIN), "a");
    assert_true(weft_type_select(choice, UINT64_MAX) == 0 && weft_type_select(choice, 0) == -1);
    assert_int_equal(choice->children[0].type->length, 3);
    assert_int_equal(weft_type_child(choice->children[0].type, 0)->extent, EXTENT_TERMINATED);
    weft_schema_destroy(schema);
}

static void put_word(struct buffer *out, size_t word, bool big_endian)
{
    for (unsigned i = 0; i < 4; i++) {
        weft_buffer_append(out, &(char){(char)(word >> 8 * (big_endian ? 3 - i : i))}, 1);
    }
}

/* Seven bytes of text a packet, so that words straddle them, and one of padding. */
static void check_in_packets(struct fixture *fixture, const char *text, int major, bool big_endian)
{
    const size_t header_bytes = major == 1 ? 37 : 44;
    struct buffer packets = {0};
    for (size_t length = 0; (length = strnlen(text, 7)) > 0; text += length) {
        put_word(&packets, 0x75D11D57, big_endian);
        weft_buffer_append(&packets, "the UUID, then a sum", 20);
        put_word(&packets, 8 * (header_bytes + length), big_endian);
        put_word(&packets, 8 * (header_bytes + length + 1), big_endian);
        weft_buffer_append(&packets, major == 1 ? "\0\0\0\1\10" : "\0\0\0\2\0", 5);
        if (major == 2) {
            weft_buffer_append(&packets, "\0\0\0", 3);
            put_word(&packets, 8 * header_bytes, big_endian);
        }
        weft_buffer_append(&packets, text, length);
        weft_buffer_append_text(&packets, "#");
    }
    check_model(fixture, packets.bytes, packets.length);
    weft_buffer_release(&packets);
}

static void both_languages_give_one_model_plain_or_in_packets(void **state)
{
    for (int major = 1; major <= 2; major++) {
        const char *text = major == 1 ? tsdl : with_double_quotes(*state, json);
        check_model(*state, text, strlen(text));
        check_in_packets(*state, text, major, false);
        check_in_packets(*state, text, major, true);
    }
}

/* The copy has no byte to spare, so that a sanitizer sees a read past the cut. */
static void text_cut_anywhere_in_its_last_event_says_so_and_keeps_the_rest(void **state)
{
    struct fixture *fixture = *state;
    const char *const texts[] = {tsdl, with_double_quotes(fixture, json)};
    const char *const last_events[] = {strstr(tsdl, "\nevent {"), strrchr(texts[1], '\x1e')};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const size_t first_length = (size_t)(last_events[i] - texts[i]) + strlen("\nevent {");
        for (size_t length = first_length; length < strlen(texts[i]) - 2; length++) {
            char *bytes = malloc(length);
            assert_non_null(bytes);
            struct metadata_input input = {"m", memcpy(bytes, texts[i], length), length, NULL,
                                           NULL};
            struct schema *schema = NULL;
            assert_fails(fixture, weft_metadata_parse(&input, &schema, &fixture->error),
                         WEFT_ERROR_TRUNCATED, "m: line");

            struct weft_error *cut = NULL;
            input.cut = &cut;
            assert_ok(fixture, weft_metadata_parse(&input, &schema, &fixture->error));
            assert_non_null(cut);
            assert_int_equal(schema->clocks.count, 1);
            assert_int_equal(schema->streams.items[0]->events.count, 0);
            weft_error_destroy(cut);
            weft_schema_destroy(schema);
            free(bytes);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(both_languages_give_one_model_plain_or_in_packets),
        FIXTURE_TEST(text_cut_anywhere_in_its_last_event_says_so_and_keeps_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
