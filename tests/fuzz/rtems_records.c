/* A capture in any wrapping. Whatever converts must then read without damage. */
#include <stdlib.h>

#include <weft/cursor.h>

#include "format/rtems/capture.h"
#include "support/fuzz.h"

enum {
    MOST_CPUS = 64 /* each costs time to read back */
};

static enum weft_status drop_packet(void *context, uint32_t cpu, const void *bytes, size_t length,
                                    struct weft_error **error)
{
    (void)context;
    (void)bytes;
    (void)length;
    return cpu < MOST_CPUS ? WEFT_OK : weft_fail(error, WEFT_ERROR_LIMIT, "too many CPUs");
}

static void read_back(const char *path)
{
    const struct weft_traces_options options = {.size = sizeof options, .threads = 1};
    struct weft_traces *traces = NULL;
    if (weft_traces_open(&path, 1, &options, &traces, NULL) != WEFT_OK) {
        abort();
    }
    uint64_t *counts = calloc(weft_traces_class_count(traces), sizeof *counts);
    if (!counts || weft_count(traces, NULL, counts, NULL) != WEFT_OK) {
        abort();
    }
    free(counts);
    weft_traces_close(traces);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct weft_rtems_options options = {.input_path = fuzz_write("capture", data, size)};
    struct conversion conversion = {0};
    const enum weft_status status = weft_rtems_capture_convert(
        &options, NULL, NULL, (struct packet_sink){drop_packet, NULL}, &conversion, NULL);
    if (status == WEFT_OK && !conversion.damage) {
        read_back(options.input_path);
    }
    weft_rtems_conversion_release(&conversion);
    return 0;
}
