#include "kernel/requests.h"

#include <string.h>

#include "base/error.h"
#include "kernel/machine.h"

/* LTTng's form of the letters that the kernel's own tracepoints give. */
enum {
    RWBS_WRITE = 1 << 0,
    RWBS_DISCARD = 1 << 1,
    RWBS_READ = 1 << 2,
    RWBS_BARRIER = 1 << 4, /* a flush, in early LTTng */
    RWBS_FLUSH = 1 << 8,
    RWBS_PREFLUSH = 1 << 10,
};

enum {
    /* Deeper than a disk's queue, so that the oldest has lost its completion. */
    LIKE_REQUEST_LIMIT = 1024
};

#define NO_SECTOR UINT64_MAX

struct request_fields {
    enum request_change change;
    const struct weft_field *device;
    const struct weft_field *sector;
    const struct weft_field *sectors;
    const struct weft_field *flags;
    const struct weft_field *error;
};

struct held {
    struct held *next;
    struct request request;
};

static enum weft_status find_fields(const struct weft_state *state,
                                    const struct weft_class *event_class,
                                    struct request_fields *fields, struct weft_error **error)
{
    TRY(weft_state_find_field(state, event_class, "dev", &fields->device, error));
    TRY(weft_state_find_field(state, event_class, "sector", &fields->sector, error));
    TRY(weft_state_find_field(state, event_class, "nr_sector", &fields->sectors, error));
    TRY(weft_state_find_field(state, event_class, "rwbs", &fields->flags, error));
    TRY(weft_state_find_field(state, event_class, "error", &fields->error, error));
    /* Its name before Linux 4.12. */
    return fields->error
               ? WEFT_OK
               : weft_state_find_field(state, event_class, "errors", &fields->error, error);
}

enum weft_status weft_requests_bind(struct requests *requests, const struct weft_class *event_class,
                                    bool *is_wanted, struct weft_error **error)
{
    struct weft_state *state = requests->state;
    enum request_change change = REQUEST_UNCHANGED;
    if (weft_state_class_is(state, event_class, "block_rq_issue")) {
        change = REQUEST_ISSUED;
        requests->has_issues = true;
    } else if (weft_state_class_is(state, event_class, "block_rq_requeue")) {
        change = REQUEST_REQUEUED;
        requests->has_requeues = true;
    } else if (weft_state_class_is(state, event_class, "block_rq_complete")) {
        change = REQUEST_COMPLETED;
        requests->has_completions = true;
    } else {
        return WEFT_OK;
    }
    *is_wanted = true;
    struct request_fields *fields = ARENA_NEW(&state->arena, struct request_fields);
    if (!fields || !weft_map_put(&requests->fields_by_class, event_class->index, fields)) {
        return weft_fail_memory(error);
    }
    fields->change = change;
    return find_fields(state, event_class, fields, error);
}

static int64_t flags_of(const struct request_fields *fields, const struct weft_event *event)
{
    const char *letters = NULL;
    size_t length = 0;
    if (!weft_event_read_text(event, fields->flags, &letters, &length)) {
        return weft_event_integer(event, fields->flags, 0);
    }
    /* A later F is for forced unit access. */
    return (length > 0 && letters[0] == 'F' ? RWBS_FLUSH : 0) |
           (memchr(letters, 'R', length) ? RWBS_READ : 0) |
           (memchr(letters, 'W', length) ? RWBS_WRITE : 0) |
           (memchr(letters, 'D', length) ? RWBS_DISCARD : 0);
}

/* False for an event about nothing that a disk works on. */
static bool read_request(const struct request_fields *fields, const struct weft_event *event,
                         struct request *request)
{
    const int64_t flags = flags_of(fields, event);
    *request = (struct request){
        .issuer.cpu = -1,
        .issued_ns = WEFT_TIME_UNKNOWN,
        .sector = (uint64_t)weft_event_integer(event, fields->sector, 0),
        .sectors = (uint32_t)weft_event_integer(event, fields->sectors, 0),
        .device = (uint32_t)weft_event_integer(event, fields->device, 0),
        .kind = REQUEST_OTHER,
        .has_failed = weft_event_integer(event, fields->error, 0) != 0,
    };
    if (request->sectors > 0 && request->sector != NO_SECTOR) {
        if (flags & (RWBS_READ | RWBS_WRITE)) {
            request->kind = flags & RWBS_WRITE ? REQUEST_WRITE : REQUEST_READ;
        }
        return true;
    }
    /* One without a place is issued at sector 0, and may complete at the last of all. */
    const bool has_place = request->sector != 0 && request->sector != NO_SECTOR;
    request->sector = NO_SECTOR;
    request->sectors = 0;
    if (flags & (RWBS_BARRIER | RWBS_FLUSH | RWBS_PREFLUSH) && !(has_place && flags & RWBS_WRITE)) {
        request->kind = REQUEST_FLUSH;
        return true;
    }
    /* A write that asked for flushes completes once more, empty, when they are done. */
    return !(flags & (RWBS_READ | RWBS_WRITE | RWBS_DISCARD)) && request->device != 0;
}

static uint64_t place_of(const struct request *request)
{
    return request->sector + weft_hash_integer((uint64_t)request->device << 2 | request->kind);
}

/* Takes `held`. */
static enum weft_status hold(struct requests *requests, struct held *held,
                             struct weft_error **error)
{
    const uint64_t place = place_of(&held->request);
    struct held *first = weft_map_get(&requests->queue_by_place, place);
    held->next = NULL;
    if (!first) {
        if (weft_map_put(&requests->queue_by_place, place, held)) {
            return WEFT_OK;
        }
        free(held);
        return weft_fail_memory(error);
    }
    struct held *last = first;
    size_t count = 1;
    for (; last->next; last = last->next) {
        count++;
    }
    last->next = held;
    if (count >= LIKE_REQUEST_LIMIT) {
        weft_map_probe(&requests->queue_by_place, place)->value = first->next;
        requests->forgotten_count++;
        free(first);
    }
    return WEFT_OK;
}

/* Removes the request that `seen` is all of, or else the front of. NULL if there is none. */
static struct held *take(struct requests *requests, const struct request *seen, bool prefers_newest)
{
    const uint64_t place = place_of(seen);
    struct held *first = weft_map_get(&requests->queue_by_place, place);
    struct held **best = NULL;
    bool is_best_whole = false;
    for (struct held **link = &first; *link; link = &(*link)->next) {
        const struct request *open = &(*link)->request;
        const bool is_whole = open->sectors == seen->sectors;
        if (open->device == seen->device && open->kind == seen->kind &&
            open->sectors >= seen->sectors &&
            !weft_state_hole_since(requests->state, open->issued_ns) &&
            (!best || (is_whole == is_best_whole ? prefers_newest : is_whole))) {
            best = link;
            is_best_whole = is_whole;
        }
    }
    if (!best) {
        return NULL;
    }
    struct held *held = *best;
    *best = held->next;
    if (first) {
        weft_map_probe(&requests->queue_by_place, place)->value = first;
    } else {
        (void)weft_map_remove(&requests->queue_by_place, place);
    }
    return held;
}

static enum weft_status issue(struct requests *requests, const struct weft_event *event,
                              struct request *request, struct weft_error **error)
{
    request->issuer = weft_state_activity(requests->state, event);
    request->issued_ns = requests->state->now_ns;
    if (!requests->has_completions) {
        return WEFT_OK;
    }
    struct held *held = malloc(sizeof *held);
    if (!held) {
        return weft_fail_memory(error);
    }
    held->request = *request;
    return hold(requests, held, error);
}

enum weft_status weft_requests_apply(struct requests *requests, const struct weft_event *event,
                                     bool is_selected, struct request_step *step,
                                     struct weft_error **error)
{
    const struct request_fields *fields =
        weft_map_get(&requests->fields_by_class, event->class_index);
    *step = (struct request_step){0};
    if (!fields || !read_request(fields, event, &step->request)) {
        return WEFT_OK;
    }
    step->change = fields->change;
    if (fields->change == REQUEST_ISSUED) {
        step->request.is_selected = is_selected;
        return issue(requests, event, &step->request, error);
    }
    const struct request seen = step->request;
    const bool is_requeue = fields->change == REQUEST_REQUEUED;
    step->moved_sectors = is_requeue || seen.has_failed ? 0 : seen.sectors;
    /* Where requeues do not show, an older issue may be that of this very request. And in kernels
     * whose flushes are writes, many a flush has no completion. */
    const bool may_have_stale = !requests->has_requeues || (seen.kind == REQUEST_FLUSH &&
                                                            flags_of(fields, event) & RWBS_WRITE);
    struct held *held = take(requests, &seen, is_requeue || may_have_stale);
    if (!held) {
        step->change = is_requeue ? REQUEST_UNCHANGED : REQUEST_COMPLETED;
        return WEFT_OK;
    }
    held->request.has_failed |= seen.has_failed;
    step->request = held->request;
    if (is_requeue || seen.sectors == held->request.sectors) {
        free(held);
        return WEFT_OK;
    }
    step->change = REQUEST_ADVANCED;
    held->request.sector += seen.sectors;
    held->request.sectors -= seen.sectors;
    return hold(requests, held, error);
}

void weft_requests_visit_open(const struct requests *requests,
                              void (*visit)(void *context, const struct request *request),
                              void *context)
{
    for (size_t i = 0; i < requests->queue_by_place.capacity; i++) {
        for (const struct held *held = requests->queue_by_place.entries[i].value; held;
             held = held->next) {
            visit(context, &held->request);
        }
    }
}

void weft_requests_release(struct requests *requests)
{
    for (size_t i = 0; i < requests->queue_by_place.capacity; i++) {
        struct held *next = requests->queue_by_place.entries[i].value;
        while (next) {
            struct held *held = next;
            next = held->next;
            free(held);
        }
    }
    weft_map_release(&requests->queue_by_place);
    weft_map_release(&requests->fields_by_class);
}
