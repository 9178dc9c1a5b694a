/* A roll lists events by class and time alone, for whoever counts all events but reads only some.
 *
 * Storing and merging an event costs several times as much. So a scan with a roll may list an
 * unwanted event in place of storing it. It stores every event that it does not list, wanted or
 * not, and the last of each run that it lists. Time never goes back within such a run.
 */
#ifndef WEFT_DECODE_ROLL_H
#define WEFT_DECODE_ROLL_H

#include "decode/event.h"

enum {
    ROLL_SLACK = 8 /* so many more class indexes may be read */
};

struct roll {
    const struct weft_event *stored;
    uint32_t *ends; /* by stored event: its place in the roll plus one; 0 if it is not listed too */
    uint32_t *class_indexes;
    uint64_t *cycles;
    uint32_t count;

    /* For whoever reads it: how many listed and how many stored events that one has had. */
    uint32_t listed_done;
    uint32_t stored_done;
};

#endif
