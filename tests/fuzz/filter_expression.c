/* Compiles any expression against a small trace, and applies it. */
#include <stdlib.h>
#include <string.h>

#include "filter/filter.h"
#include "support/fuzz.h"

static const char metadata[] =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8;"
    "trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; offset_s = 1700000000; };"
    "stream { event.context := struct { u8 cpu_id; }; event.header := struct { u8 id;"
    "  integer { size = 8; map = clock.c.value; } timestamp; }; };"
    "event { name = a; id = 0; loglevel = 3; fields := struct { string s; u8 n; u8 v[n];"
    "  integer { size = 8; signed = true; base = 16; } i;"
    "  floating_point { exp_dig = 8; mant_dig = 24; align = 8; } r; }; };"
    "event { name = \"b:c\"; id = 1; fields := struct { enum : u8 { _x, _y = 1 ... 9 } e;"
    "  variant <e> { string _x; struct { u8 m; } _y; } u; u8 s; }; };";

static const char stream[] = "\0\1\0"
                             "ab\0\2\5\6\xff\0\0\xc0\x7f"
                             "\1\2\1\0x\0\7"
                             "\1\3\0\4\5\6";

static const struct weft_traces *open_once(void)
{
    static struct weft_traces *traces;
    if (!traces) {
        fuzz_write("metadata", metadata, sizeof metadata - 1);
        fuzz_write("stream", stream, sizeof stream - 1);
        const char *folder = fuzz_folder();
        const struct weft_traces_options options = {sizeof options, .threads = 1};
        if (weft_traces_open(&folder, 1, &options, &traces, NULL) != WEFT_OK) {
            abort();
        }
    }
    return traces;
}

/* The shortcuts by class and by time must never drop what the full test keeps. */
static void apply(const struct weft_traces *traces, const struct weft_filter *filter)
{
    static const struct filter_state state = {5, 4, -1, "a", NULL, "user", NULL, "/shop", NULL};
    struct weft_cursor *cursor = NULL;
    const struct weft_event *event = NULL;
    size_t count = 0;
    if (weft_cursor_open(traces, NULL, &cursor, NULL) != WEFT_OK) {
        abort();
    }
    for (; weft_cursor_next(cursor, &event, NULL) == WEFT_OK; count++) {
        if (weft_filter_test(filter, event, &state) &&
            (weft_filter_verdict(filter, event->class_index) == FILTER_NEVER ||
             !weft_filter_test_interval(filter, weft_event_host(event), weft_event_cpu(event),
                                        &state))) {
            abort();
        }
    }
    weft_cursor_close(cursor);
    if (count != 3) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct weft_traces *traces = open_once();
    char *expression = strndup((const char *)data, size);
    struct weft_filter *filter = NULL;
    struct weft_error *error = NULL;
    if (weft_filter_create(traces, expression, &filter, &error) == WEFT_OK) {
        apply(traces, filter);
    } else if (!strstr(weft_error_message(error), "column")) {
        abort();
    }
    weft_error_destroy(error);
    weft_filter_destroy(filter);
    free(expression);
    return 0;
}
