/* Finds where events start at several places of a packet at once.
 *
 * An event's start is known only from the size of the one before, so one walk waits on a chain of
 * loads. Hence several walks run side by side, all but the first from a guessed place. A mark says
 * only "an event that starts here ends there": the scan uses those that it arrives at, so a wrong
 * guess costs time and never changes a result.
 */
#ifndef WEFT_DECODE_MARKS_H
#define WEFT_DECODE_MARKS_H

#include "decode/walk.h"

enum {
    MARK_WALKS = 5,
    MARK_STEPS = 804, /* no power of two, which would have the walks share cache sets */
};

/* The marks of one walk. An event ends at the next one's start. */
struct trail {
    /* With anything above their mask. Zero where an event was not measured, since the hot loops
     * stop at such a stamp in any case. */
    uint64_t stamps[MARK_STEPS];
    uint32_t class_indexes[MARK_STEPS];
    uint32_t starts[MARK_STEPS + 1]; /* in bytes of the view, increasing */
    uint32_t count;
    uint32_t end_bytes; /* where the next walk starts */
};

struct marks {
    struct trail trails[MARK_WALKS];
    uint32_t end_bytes;  /* of the part of the view that has been tried */
    uint32_t part_bytes; /* how much the trails should have room for, going by the last; or 0 */
};

/* Marks the next part of a view whose stream class has a packed header. `walk` is scratch space
 * that is set to the view's bytes. */
void weft_mark_events(struct marks *marks, const struct stream_class *stream_class,
                      const struct packet_view *view, size_t position_bytes, struct walk *walk);

#endif
