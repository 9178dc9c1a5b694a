/* Reads any bytes as a stream. The first byte picks the metadata, and whether to salvage. */
#include <stdlib.h>
#include <string.h>

#include <weft/filter.h>
#include <weft/print.h>

#include "base/compiler.h"
#include "support/fuzz.h"

#define INTEGERS                                                                                   \
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8;"                                         \
    "typealias integer { size = 16; } := u16; typealias integer { size = 32; } := u32;"            \
    "clock { name = c; offset_s = 1700000000; };"                                                  \
    "typealias integer { size = 64; map = clock.c.value; } := t64;"
#define EVENTS                                                                                     \
    "event { name = fixed; id = 0; fields := struct { u32 a;"                                      \
    "  integer { size = 16; base = 16; } b; }; };"                                                 \
    "event { name = text; id = 1; fields := struct { u8 a; string s; u16 b; }; };"                 \
    "event { name = nested; id = 2; fields := struct { enum : u8 { x, y, z = 2 ... 9 } e;"         \
    "  variant <e> { string x; struct { u8 n; u16 v[n]; } y; struct { } z; } u; }; };"             \
    "event { name = bits; id = 3; fields := struct { integer { size = 3; } n;"                     \
    "  integer { size = 61; signed = true; align = 1; } v[n];"                                     \
    "  floating_point { exp_dig = 8; mant_dig = 24; align = 32; } r; }; };"                        \
    "event { name = names; id = 4; fields := struct { u32 n; struct { } none[n];"                  \
    "  integer { size = 8; encoding = UTF8; } s[n]; string t[2]; }; };"
#define BYTE "\"length\":8,\"byte-order\":\"little-endian\""
#define MEMBER(name, kind, rest)                                                                   \
    "{\"name\":\"" name "\",\"field-class\":{\"type\":\"" kind "\"" rest "}}"

static const char *const metadata[] = {
    /* As LTTng's. */
    INTEGERS
    "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };"
    "stream { packet.context := struct { t64 timestamp_begin; t64 timestamp_end;"
    "  u32 content_size; u32 packet_size; u8 packet_seq_num; u8 events_discarded; u32 cpu_id; };"
    "  event.header := struct { enum : integer { size = 5; } { compact = 0 ... 30, extended } id;"
    "    variant <id> { struct { integer { size = 27; map = clock.c.value; } timestamp; } compact;"
    "      struct { u32 id; t64 timestamp; } extended; } v; } align(8); };" EVENTS,
    /* One packet without a head, as a small RTOS writes. */
    INTEGERS "trace { major = 1; minor = 8; byte_order = be; };"
             "stream { event.header := struct { u8 id;"
             "  integer { size = 16; map = clock.c.value; } timestamp; }; };" EVENTS,
    /* Aligned, and without a clock. */
    INTEGERS "trace { major = 1; minor = 8; byte_order = le; };"
             "stream { packet.context := struct { u16 packet_size; u8 board; };"
             "  event.header := struct { u8 id; } align(32); };" EVENTS,
    /* What only CTF 2 has. */
    "\x1e{\"type\":\"preamble\",\"version\":2}\x1e{\"type\":\"data-stream-class\"}"
    "\x1e{\"type\":\"event-record-class\",\"payload-field-class\":{\"type\":\"structure\","
    "\"member-classes\":["
    // clang-format off
    MEMBER("n", "variable-length-unsigned-integer", "") ","
    MEMBER("i", "variable-length-signed-integer", "") ","
    MEMBER("is", "fixed-length-boolean", "," BYTE) ","
    MEMBER("map", "fixed-length-bit-map", "," BYTE ",\"flags\":{\"a\":[[0,2]],\"b\":[[7,7]]}") ","
    MEMBER("blob", "dynamic-length-blob", ",\"length-field-location\":{\"path\":[\"n\"]}") ","
    MEMBER("maybe", "optional", ",\"selector-field-location\":{\"path\":[\"is\"]},"
           "\"field-class\":{\"type\":\"null-terminated-string\",\"encoding\":\"utf-16be\"}")
    // clang-format on
    "]}}",
};

static void require(bool holds)
{
    if (!holds) {
        abort();
    }
}

static enum weft_status accept_value(void *context, const struct weft_value *value,
                                     struct weft_error **error)
{
    (void)context;
    (void)error;
    require(value->step != WEFT_STEP_VALUE || value->begin_bits <= value->end_bits);
    return WEFT_OK;
}

/* Every event that the scan lets through must decode in full. */
static enum weft_status walk(const struct weft_traces *traces, uint64_t *count)
{
    struct weft_cursor *cursor = NULL;
    const struct weft_event *event = NULL;
    enum weft_status status = weft_cursor_open(traces, NULL, &cursor, NULL);
    while (status == WEFT_OK && (status = weft_cursor_next(cursor, &event, NULL)) == WEFT_OK) {
        require(weft_event_visit(event, WEFT_SCOPE_PAYLOAD, accept_value, NULL, NULL) == WEFT_OK);
        ++*count;
    }
    weft_cursor_close(cursor);
    return status == WEFT_END ? WEFT_OK : status;
}

/* Selecting by class takes another way through the scan than counting all. */
static void check_selection(const struct weft_traces *traces, const uint64_t *all_counts)
{
    struct weft_filter *filter = NULL;
    if (weft_filter_create(traces, "event == \"text\"", &filter, NULL) == WEFT_OK) {
        const struct weft_selection selection = {sizeof selection, .filter = filter};
        uint64_t counts[5] = {0};
        require(weft_count(traces, &selection, counts, NULL) == WEFT_OK);
        require(counts[0] == 0 && counts[1] == all_counts[1]);
    }
    weft_filter_destroy(filter);
}

static void read_every_way(const struct weft_traces *traces)
{
    uint64_t walked = 0;
    uint64_t counts[5] = {0};
    const enum weft_status status = walk(traces, &walked);
    require(weft_count(traces, NULL, counts, NULL) == status);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        walked -= counts[i];
    }
    require(status != WEFT_OK || walked == 0);
    if (status == WEFT_OK) {
        check_selection(traces, counts);
    }

    struct weft_output *output = NULL;
    require(weft_output_open("/dev/null", &output, NULL) == WEFT_OK);
    require(weft_print(traces, NULL, NULL, output, NULL) == status);
    require(weft_print_jsonl(traces, NULL, output, NULL) == status);
    weft_output_close(output);
    struct weft_window span;
    (void)weft_traces_event_span(traces, &span, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0) {
        return 0;
    }
    const char *text = metadata[data[0] % COUNT_OF(metadata)];
    fuzz_write("metadata", text, strlen(text));
    fuzz_write("stream", data + 1, size - 1);
    const char *folder = fuzz_folder();
    const struct weft_traces_options options = {
        sizeof options, .flags = data[0] & 0x80 ? WEFT_TRACES_SALVAGE : 0, .threads = 1};
    struct weft_traces *traces = NULL;
    require(weft_traces_open(&folder, 1, &options, &traces, NULL) == WEFT_OK || size > 1);
    if (traces) {
        read_every_way(traces);
    }
    weft_traces_close(traces);
    return 0;
}
