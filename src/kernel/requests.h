/* The life of disk requests, from their issue to the driver until it gives them back.
 *
 * Events carry no request's address, so one is known by its disk, kind, sector and size. Merges
 * come before the issue, and so play no part. Nothing is paired across a loss.
 */
#ifndef WEFT_KERNEL_REQUESTS_H
#define WEFT_KERNEL_REQUESTS_H

#include "base/map.h"
#include "base/vector.h"
#include "kernel/state.h"

struct request {
    struct weft_activity issuer;
    int64_t issued_ns; /* WEFT_TIME_UNKNOWN if the trace does not show the issue */
    uint64_t sector;   /* the first that is left; UINT64_MAX for a flush or command */
    uint32_t sectors;  /* that are left */
    uint32_t device;
    enum weft_request_kind kind;
    bool has_failed;    /* in any part so far */
    bool is_unselected; /* the filter dropped its issue */
};

struct queued_request {
    struct queued_request *next;
    struct request request;
};

struct disk_name {
    uint64_t device;
    const char *name; /* among the state's names */
};

/* Zero is empty. */
struct requests {
    struct map queue_by_place; /* of requests in flight that look alike, oldest first */
    size_t count;
    VECTOR(struct disk_name) disks; /* by device */
};

/* Puts one in flight. */
void weft_requests_add(struct weft_state *state, const struct request *request);

/* Tells each request that has not been seen to leave its disk. */
void weft_requests_abandon(struct weft_state *state);
void weft_requests_release(struct requests *requests);

void weft_state_name_disk(struct weft_state *state, uint32_t device, const char *text,
                          size_t length);

/* The disk's name, or else its numbers, which are put in `text`. */
const char *weft_disk_label(const struct weft_state *state, uint64_t device,
                            char text[WEFT_QUANTITY_BYTES]);

#endif
