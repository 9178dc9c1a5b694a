/* Reads any mapping file, and follows a small trace by it. */
#include <stdlib.h>

#include "history/history.h"
#include "kernel/state.h"
#include "support/fuzz.h"
#include "trace/set.h"

static const char metadata[] =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8;"
    "trace { major = 1; minor = 8; byte_order = le; };"
    "stream { event.header := struct { u8 id; u8 timestamp; }; };"
    "event { name = a; id = 0; fields := struct { u8 x; u8 y; string s; }; };"
    "event { name = b; id = 1; fields := struct { u8 x; }; };";

static const char stream[] = "\0\1\0\7t\0"
                             "\1\2\3"
                             "\0\3\7\0\0"
                             "\1\4\3";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_write("metadata", metadata, sizeof metadata - 1);
    fuzz_write("stream", stream, sizeof stream - 1);
    const char *folder = fuzz_folder();
    const struct weft_traces_options options = {sizeof options, .threads = 1};
    struct weft_traces *traces = NULL;
    if (weft_traces_open(&folder, 1, &options, &traces, NULL) != WEFT_OK) {
        abort();
    }
    struct weft_state *state = NULL;
    struct history history = {0};
    const struct replay whole = {{INT64_MIN, INT64_MAX}, .tells_all = true};
    /* Hidden, so that it is not taken for a stream. */
    if (weft_traces_map_events(traces, fuzz_write(".mapping", data, size), NULL) == WEFT_OK &&
        (weft_state_create(traces, traces->hosts.items[0], TOPIC_CAUSES, &state, NULL) != WEFT_OK ||
         weft_host_history_open(&history, state, NULL) != WEFT_OK ||
         weft_host_history_replay(&history, &whole, NULL) != WEFT_OK)) {
        abort();
    }
    weft_host_history_close(&history);
    weft_state_destroy(state);
    weft_traces_close(traces);
    return 0;
}
