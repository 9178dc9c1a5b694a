/* ftrace's text in any wrapping, salvaged. It must give, whole, the events that were counted. */
#include <stdlib.h>

#include <weft/cursor.h>

#include "decode/walk.h"
#include "format/ftrace_text/format.h"
#include "support/fuzz.h"

static void read_all(const struct weft_traces *traces)
{
    uint64_t *counts = calloc(weft_traces_class_count(traces) + 1, sizeof *counts);
    struct weft_cursor *cursor = NULL;
    if (!counts || weft_count(traces, NULL, counts, NULL) != WEFT_OK ||
        weft_cursor_open(traces, NULL, &cursor, NULL) != WEFT_OK) {
        abort();
    }
    const struct weft_event *event = NULL;
    for (int64_t last_ns = 0; weft_cursor_next(cursor, &event, NULL) == WEFT_OK;) {
        struct walk walk;
        weft_walk_begin(&walk, event, WEFT_SCOPE_PAYLOAD);
        if (!weft_walk_run(&walk, weft_class_of(event)->body) || event->time_ns < last_ns) {
            abort();
        }
        last_ns = event->time_ns;
        counts[event->class_index]--;
    }
    for (size_t i = 0; i < weft_traces_class_count(traces); i++) {
        if (counts[i] != 0) {
            abort();
        }
    }
    weft_cursor_close(cursor);
    free(counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_write("trace.txt", data, size);
    const struct weft_traces_options options = {
        .size = sizeof options, .threads = 1, .flags = WEFT_TRACES_SALVAGE};
    struct weft_traces *traces = NULL;
    if (weft_traces_open(&path, 1, &options, &traces, NULL) == WEFT_OK &&
        weft_format_of(traces->traces.items[0]) == &weft_ftrace_text_format) {
        read_all(traces);
    }
    weft_traces_close(traces);
    return 0;
}
