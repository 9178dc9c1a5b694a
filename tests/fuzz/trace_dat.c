/* A trace.dat, read as it is and salvaged. Every event that either gives must be whole. */
#include <stdlib.h>

#include <weft/cursor.h>

#include "decode/walk.h"
#include "support/fuzz.h"

static void read_all(const char *path, uint32_t flags)
{
    const struct weft_traces_options options = {
        .size = sizeof options, .threads = 1, .flags = flags};
    struct weft_traces *traces = NULL;
    struct weft_cursor *cursor = NULL;
    if (weft_traces_open(&path, 1, &options, &traces, NULL) == WEFT_OK &&
        weft_cursor_open(traces, NULL, &cursor, NULL) == WEFT_OK) {
        for (const struct weft_event *event = NULL;
             weft_cursor_next(cursor, &event, NULL) == WEFT_OK;) {
            struct walk walk;
            weft_walk_begin(&walk, event, WEFT_SCOPE_PAYLOAD);
            if (!weft_walk_run(&walk, weft_class_of(event)->body)) {
                abort();
            }
        }
    }
    weft_cursor_close(cursor);
    weft_traces_close(traces);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_write("trace.dat", data, size);
    read_all(path, 0);
    read_all(path, WEFT_TRACES_SALVAGE);
    return 0;
}
