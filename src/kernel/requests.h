/* The life of disk requests, from their issue to the driver until it gives them back.
 *
 * Events carry no request's address, so one is known by its disk, kind, sector and size. Merges
 * come before the issue, and so play no part.
 */
#ifndef WEFT_KERNEL_REQUESTS_H
#define WEFT_KERNEL_REQUESTS_H

#include "base/map.h"
#include "kernel/state.h"

enum request_kind {
    REQUEST_READ,
    REQUEST_WRITE,
    REQUEST_FLUSH, /* of the disk's cache */
    REQUEST_OTHER, /* a discard, or a command for the device itself */
};

struct request {
    struct weft_activity issuer;
    int64_t issued_ns; /* WEFT_TIME_UNKNOWN if the trace does not show the issue */
    uint64_t sector;   /* the first that is left; UINT64_MAX for a flush or command */
    uint32_t sectors;  /* that are left */
    uint32_t device;
    enum request_kind kind;
    bool has_failed;  /* in any part so far */
    bool is_selected; /* as given with its issue */
};

enum request_change {
    REQUEST_UNCHANGED,
    REQUEST_ISSUED,
    REQUEST_ADVANCED, /* its front is complete */
    /* After these two it is out of the disk, where it has been since `issued_ns`. */
    REQUEST_REQUEUED,
    REQUEST_COMPLETED,
};

struct request_step {
    enum request_change change;
    struct request request;
    uint32_t moved_sectors; /* that this event completed without error */
};

/* Zero but for `state` is empty. */
struct requests {
    struct weft_state *state;
    struct map fields_by_class;
    struct map queue_by_place; /* of requests in flight that look alike, oldest first */
    uint64_t forgotten_count;  /* dropped from a queue that grew too long */
    bool has_issues;
    bool has_requeues;
    bool has_completions;
};

/* Sets `*is_wanted` if the events of the class must be applied. */
enum weft_status weft_requests_bind(struct requests *requests, const struct weft_class *event_class,
                                    bool *is_wanted, struct weft_error **error);

/* Once the state has advanced to the event. Nothing is paired across a loss. */
enum weft_status weft_requests_apply(struct requests *requests, const struct weft_event *event,
                                     bool is_selected, struct request_step *step,
                                     struct weft_error **error);

/* Calls `visit` for each request that has not been seen to leave its disk, in no order. */
void weft_requests_visit_open(const struct requests *requests,
                              void (*visit)(void *context, const struct request *request),
                              void *context);

void weft_requests_release(struct requests *requests);

#endif
