/* Sharing work among the processes of a team, which all run one build and make these calls at once.
 * With a NULL team nothing is sent, so one code serves a single process and many. */
#ifndef WEFT_BASE_TEAM_H
#define WEFT_BASE_TEAM_H

#include <weft/sync.h>

#include "base/buffer.h"

/* Fills `copy`. `*team` becomes that, or NULL if `given` is. */
enum weft_status weft_team_copy(struct weft_sync_team *copy, const struct weft_sync_team *given,
                                const struct weft_sync_team **team, struct weft_error **error);

static inline bool weft_team_owns(const struct weft_sync_team *team, uint64_t key)
{
    return !team || key % team->rank_count == team->rank;
}

static inline bool weft_team_leads(const struct weft_sync_team *team)
{
    return !team || team->rank == 0;
}

/* Sends `outgoing[r]` to each rank r, and appends to `received` what each sent. Needs a team. */
enum weft_status weft_team_send(const struct weft_sync_team *team, const struct buffer *outgoing,
                                struct buffer *received, struct weft_error **error);

/* Replaces the items of a vector with those of every rank, in the order of the ranks. Returns the
 * items, and sets `*status`. */
void *weft_team_gather(const struct weft_sync_team *team, void *items, size_t item_bytes,
                       size_t *count, size_t *capacity, enum weft_status *status,
                       struct weft_error **error);
#define TEAM_GATHER(team, vector, status, error)                                                   \
    ((vector)->items = weft_team_gather(team, (vector)->items, sizeof *(vector)->items,            \
                                        &(vector)->count, &(vector)->capacity, status, error))

/* Each of `values` becomes its sum over the ranks. */
enum weft_status weft_team_sum(const struct weft_sync_team *team, uint64_t *values, size_t count,
                               struct weft_error **error);

/* Records of any length. A wire is written, shared, and then read by the same calls, so one
 * function describes a record for both sides. Zero is an empty one. */
struct wire {
    struct buffer buffer;
    size_t offset;
    bool is_shared;
};

void weft_wire_bytes(struct wire *wire, void *bytes, size_t length);
#define WIRE(wire, value) weft_wire_bytes(wire, &(value), sizeof(value))

/* It may be NULL. What is read lies in the wire. */
void weft_wire_text(struct wire *wire, const char **text);

enum audience {
    TO_ALL,
    TO_LEADER, /* the others read nothing */
};

/* Leaves in it what every rank wrote, in the order of the ranks. */
enum weft_status weft_wire_share(struct wire *wire, const struct weft_sync_team *team,
                                 enum audience audience, struct weft_error **error);

static inline bool weft_wire_has_more(const struct wire *wire)
{
    return wire->offset < wire->buffer.length;
}

#endif
