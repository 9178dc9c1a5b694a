/* One read from a stream, with the events found in it. A batch holds all that its events refer to,
 * so it can be filled by one thread and used by another. */
#ifndef WEFT_TRACE_BATCH_H
#define WEFT_TRACE_BATCH_H

#include "decode/roll.h"
#include "trace/stream.h"

struct batch {
    struct batch *next; /* for its holder's lists */

    struct weft_event *events; /* with a spare one past its capacity */
    size_t event_count;
    enum weft_status status;  /* what follows the events: WEFT_OK, WEFT_END or a failure */
    struct weft_error *error; /* the failure */
    uint64_t scanned_bytes;
    uint64_t all_cycles; /* as the scan left it */
    struct oddity oddities[ODDITY_KINDS];

    size_t read_bytes; /* how much a read takes, unless one event needs more */
    size_t event_capacity;
    struct buffer bytes;
    struct packet_view *views;
    size_t view_count;
    size_t view_capacity;
    VECTOR(uint64_t) slots;
    struct roll roll;
};

/* NULL when memory runs out. */
struct batch *weft_batch_create(size_t read_bytes);
void weft_batch_destroy(struct batch *batch);

/* There must be room. The caller says where its bytes are, and its head if the packet has one. */
struct packet_view *weft_batch_add_view(struct batch *batch, const struct stream *stream,
                                        const struct packet *packet);

/* Empties the roll, which has no memory until then. False when that runs out. */
bool weft_batch_open_roll(struct batch *batch);

/* Fails if the machine did. Damage passes, for whoever only looks ahead. */
enum weft_status weft_batch_check_machine(const struct batch *batch, struct weft_error **error);

/* About how much memory a batch takes. */
size_t weft_batch_footprint(size_t read_bytes);

#endif
