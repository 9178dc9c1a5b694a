/* Takes perf's records to a file: only whole ones, so that it can always be read, and with all
 * erased that a probe copied beyond its need. */
#ifndef WEFT_RECORD_RELAY_H
#define WEFT_RECORD_RELAY_H

#include <weft/record.h>

#include "record/newest.h"
#include "record/repeats.h"

struct relay {
    struct splitter splitter;
    struct repeats repeats;
    int file; /* the relay's own; or -1 */
    const char *path;
    uint64_t spare_bytes; /* that it leaves free on the disk */
    struct newest newest; /* takes the records first, if it has a size */
    bool has_failed;      /* from then on, records are dropped */
    struct weft_record_figures figures;
    uint64_t placed_losses;
    uint64_t total_losses;
};

void weft_relay_begin(struct relay *relay, int file, const char *path, uint64_t last_bytes);

/* Passes on what the caller has appended to `splitter.pending`. */
enum weft_status weft_relay_pass(struct relay *relay, struct weft_error **error);

/* Writes the newest, if only those are kept. The figures are then the file's. */
enum weft_status weft_relay_finish(struct relay *relay, struct weft_error **error);
void weft_relay_release(struct relay *relay);

#endif
