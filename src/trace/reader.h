/* Reads a range of a stream's packets into batches, in memory that does not follow packet size. */
#ifndef WEFT_TRACE_READER_H
#define WEFT_TRACE_READER_H

#include "trace/batch.h"

enum {
    READ_BYTES = 64 << 10 /* with its events, a read stays in a core's own cache */
};

/* Set the first group, leave the rest zero, and release it at the end. */
struct reader {
    const struct stream *stream;
    size_t packet_index;
    size_t packet_end;
    struct weft_window window;  /* events outside it are dropped */
    const bool *wanted_classes; /* NULL wants them all */
    /* Drops no unwanted event, but lists some in the batch's roll: only without a window, and only
     * those of the stream's own CPU. */
    bool keeps_roll;
    /* Or NULL; only without `wanted_classes`. Events that are not of `kept_classes`, of which NULL
     * has none, may be counted here rather than stored, by class from the trace's first on. The
     * reader clears it once it has counted those that it stores as well. */
    uint64_t *counts;
    struct weft_window counted; /* all time, or else a part of `window` in an indexed trace */
    const bool *kept_classes;

    uint64_t position_bits; /* of the next event in its packet; 0 before the head is read */
    uint64_t cycles;
    bool has_cycles;
    void *format_state; /* whatever else the format keeps between batches */
};

/* A reader of the packets that may hold events inside `window`, which may be NULL. */
struct reader weft_reader_for(const struct stream *stream, const struct weft_window *window);

/* Fails if `window` limits time and the stream's events have none. */
enum weft_status weft_reader_check_window(const struct stream *stream,
                                          const struct weft_window *window,
                                          struct weft_error **error);

/* How many bytes it has yet to read. */
uint64_t weft_reader_remaining_bytes(const struct reader *reader);

/* Whether all that is left of the packet at hand is to be counted. */
bool weft_reader_counts_packet(const struct reader *reader);

/* Makes one read, which may yield no event. Call it until `batch->status` is not WEFT_OK. */
void weft_reader_fill(struct reader *reader, struct batch *batch);

void weft_reader_release(struct reader *reader);

#endif
