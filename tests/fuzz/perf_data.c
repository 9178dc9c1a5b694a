/* perf.data, with salvage and without. Reading must give the events that the first walk counted. */
#include <stdlib.h>

#include <weft/cursor.h>

#include "decode/walk.h"
#include "format/perf/recording.h"
#include "support/fuzz.h"

static void read_all(const struct weft_traces *traces)
{
    uint64_t *counts = calloc(weft_traces_class_count(traces) + 1, sizeof *counts);
    struct weft_cursor *cursor = NULL;
    if (!counts || weft_cursor_open(traces, NULL, &cursor, NULL) != WEFT_OK) {
        free(counts);
        return;
    }
    const bool is_counted = weft_count(traces, NULL, counts, NULL) == WEFT_OK;
    const struct weft_event *event = NULL;
    while (weft_cursor_next(cursor, &event, NULL) == WEFT_OK) {
        struct walk walk;
        weft_walk_begin(&walk, event, WEFT_SCOPE_PAYLOAD);
        if (!weft_walk_run(&walk, weft_class_of(event)->body)) {
            abort();
        }
        counts[event->class_index]--;
    }
    for (size_t i = 0; is_counted && i < weft_traces_class_count(traces); i++) {
        if (counts[i] != 0) {
            abort();
        }
    }
    weft_cursor_close(cursor);
    free(counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < PERF_MAGIC_BYTES || !weft_perf_has_magic(data)) {
        return 0;
    }
    const char *path = fuzz_write("perf.data", data, size);
    for (int salvages = 0; salvages < 2; salvages++) {
        const struct weft_traces_options options = {
            .size = sizeof options, .threads = 1, .flags = salvages ? WEFT_TRACES_SALVAGE : 0};
        struct weft_traces *traces = NULL;
        if (weft_traces_open(&path, 1, &options, &traces, NULL) == WEFT_OK) {
            read_all(traces);
            weft_traces_close(traces);
        }
    }
    return 0;
}
