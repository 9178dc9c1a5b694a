/* What a later reader lacks of this machine, as format/perf/state.c reads it. */
#ifndef WEFT_RECORD_INVENTORY_H
#define WEFT_RECORD_INVENTORY_H

#include "base/intern.h"
#include "record/store.h"

enum state_list {
    STATE_THREADS,
    STATE_CGROUPS,
    STATE_FILES,
    STATE_DISKS,
    STATE_LIST_COUNT,
};

struct clock_stamp {
    int64_t time_ns;
    int64_t key;
    bool is_sent;
};

/* Zero is empty. */
struct inventory {
    struct intern_set rows[STATE_LIST_COUNT]; /* as JSON; with a value if a second look saw it */
    size_t size_bytes;
    unsigned looks;
    int64_t realtime_offset_ns;
    VECTOR(struct clock_stamp) stamps;
};

/* After a second look, only what both saw is saved: it held for all the time between. */
void weft_inventory_look(struct session *session, struct inventory *inventory);

/* Notes that a message came from another host's recorder, or is about to go to one. */
void weft_inventory_stamp(struct inventory *inventory, int64_t key, bool is_sent);

enum weft_status weft_inventory_save(const struct inventory *inventory, const struct store *store,
                                     struct weft_error **error);
void weft_inventory_release(struct inventory *inventory);

#endif
