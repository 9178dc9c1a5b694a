#include "kernel/requests.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/bisect.h"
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
    LIKE_REQUEST_LIMIT = 1024,
    SECTOR_BYTES = 512,
    MINOR_BITS = 20,
    DISK_NAME_BYTES = 63,
};

#define NO_SECTOR UINT64_MAX

/* As weft_state_drops, with the event's own state. */
static bool drops_event(const struct weft_state *state)
{
    return state->keeps && state->kinds & WEFT_FACT_DISK &&
           !state->keeps(state->keeps_context, NULL);
}

static int64_t flags_of(const struct binding *binding, const struct weft_event *event)
{
    const char *letters = NULL;
    size_t length = 0;
    if (!weft_event_read_text(event, binding->fields[REQUEST_FLAGS], &letters, &length)) {
        return weft_event_integer(event, binding->fields[REQUEST_FLAGS], 0);
    }
    /* A later F is for forced unit access. */
    return (length > 0 && letters[0] == 'F' ? RWBS_FLUSH : 0) |
           (memchr(letters, 'R', length) ? RWBS_READ : 0) |
           (memchr(letters, 'W', length) ? RWBS_WRITE : 0) |
           (memchr(letters, 'D', length) ? RWBS_DISCARD : 0);
}

/* False for an event about nothing that a disk works on. */
static bool read_request(const struct binding *binding, const struct weft_event *event,
                         struct request *request)
{
    const int64_t flags = flags_of(binding, event);
    const struct weft_field *error = binding->fields[REQUEST_ERROR];
    *request = (struct request){
        .issuer.cpu = -1,
        .issued_ns = WEFT_TIME_UNKNOWN,
        .sector = (uint64_t)weft_event_integer(event, binding->fields[REQUEST_SECTOR], 0),
        .sectors = (uint32_t)weft_event_integer(event, binding->fields[REQUEST_SECTORS], 0),
        .device = (uint32_t)weft_event_integer(event, binding->fields[REQUEST_DEVICE], 0),
        .kind = WEFT_REQUEST_OTHER,
        .has_failed =
            weft_event_integer(event, error ? error : binding->fields[REQUEST_OLD_ERROR], 0) != 0,
    };
    if (request->sectors > 0 && request->sector != NO_SECTOR) {
        if (flags & (RWBS_READ | RWBS_WRITE)) {
            request->kind = flags & RWBS_WRITE ? WEFT_REQUEST_WRITE : WEFT_REQUEST_READ;
        }
        return true;
    }
    /* One without a place is issued at sector 0, and may complete at the last of all. */
    const bool has_place = request->sector != 0 && request->sector != NO_SECTOR;
    request->sector = NO_SECTOR;
    request->sectors = 0;
    if (flags & (RWBS_BARRIER | RWBS_FLUSH | RWBS_PREFLUSH) && !(has_place && flags & RWBS_WRITE)) {
        request->kind = WEFT_REQUEST_FLUSH;
        return true;
    }
    /* A write that asked for flushes completes once more, empty, when they are done. */
    return !(flags & (RWBS_READ | RWBS_WRITE | RWBS_DISCARD)) && request->device != 0;
}

static uint64_t place_of(const struct request *request)
{
    return request->sector + weft_hash_integer((uint64_t)request->device << 2 | request->kind);
}

static void tell(struct weft_state *state, const struct request *request, int64_t end_ns,
                 uint32_t moved_sectors, unsigned flags)
{
    const struct weft_cause place = {
        WEFT_CAUSE_DISK,          -1, state->now_ns, .source_ns = end_ns, .device = request->device,
        .sector = request->sector};
    struct weft_fact fact =
        weft_fact_of(WEFT_FACT_DISK, request->issuer, request->issued_ns, end_ns);
    fact.activity.submode =
        fact.activity.submode ? fact.activity.submode : state->plain[WEFT_MODE_UNKNOWN];
    fact.flags = (uint8_t)(flags | (request->has_failed ? WEFT_FACT_HAS_FAILED : 0));
    fact.status = (uint8_t)request->kind;
    fact.value = (int64_t)moved_sectors * SECTOR_BYTES;
    fact.cause = &place;
    weft_state_tell(state, &fact);
}

void weft_requests_add(struct weft_state *state, const struct request *request)
{
    struct map *queues = &state->requests.queue_by_place;
    const uint64_t place = place_of(request);
    struct queued_request *first = weft_map_get(queues, place);
    struct queued_request *added = malloc(sizeof *added);
    if (!added || (!first && !weft_map_put(queues, place, added))) {
        free(added);
        state->out_of_memory = true;
        return;
    }
    *added = (struct queued_request){NULL, *request};
    state->requests.count++;
    if (!first) {
        return;
    }
    struct queued_request *last = first;
    size_t count = 1;
    for (; last->next; last = last->next) {
        count++;
    }
    last->next = added;
    if (count >= LIKE_REQUEST_LIMIT) {
        weft_map_probe(queues, place)->value = first->next;
        state->requests.count--;
        tell(state, &first->request, WEFT_TIME_UNKNOWN, 0, 0);
        free(first);
    }
}

/* Removes the request that `seen` is all of, or else the front of. NULL if there is none. */
static struct queued_request *take(struct weft_state *state, const struct request *seen,
                                   bool prefers_newest)
{
    struct requests *requests = &state->requests;
    const uint64_t place = place_of(seen);
    struct queued_request *first = weft_map_get(&requests->queue_by_place, place);
    struct queued_request **best = NULL;
    bool is_best_whole = false;
    for (struct queued_request **link = &first; *link; link = &(*link)->next) {
        const struct request *open = &(*link)->request;
        const bool is_whole = open->sectors == seen->sectors;
        if (open->device == seen->device && open->kind == seen->kind &&
            open->sectors >= seen->sectors && !weft_state_hole_since(state, open->issued_ns) &&
            (!best || (is_whole == is_best_whole ? prefers_newest : is_whole))) {
            best = link;
            is_best_whole = is_whole;
        }
    }
    if (!best) {
        return NULL;
    }
    struct queued_request *held = *best;
    *best = held->next;
    requests->count--;
    if (first) {
        weft_map_probe(&requests->queue_by_place, place)->value = first;
    } else {
        (void)weft_map_remove(&requests->queue_by_place, place);
    }
    return held;
}

void weft_on_request_issue(struct weft_state *state, const struct binding *binding,
                           const struct weft_event *event)
{
    struct request request;
    if (!state->recording.has_disk_completions || !read_request(binding, event, &request)) {
        return;
    }
    request.issuer = weft_state_activity(state, event);
    request.issued_ns = state->now_ns;
    request.is_unselected = drops_event(state);
    /* The thread that an interrupt finds on the CPU has nothing to do with the request. */
    const struct cpu *cpu = weft_state_known_cpu(state, request.issuer.cpu);
    if ((cpu && cpu->depth > 0) || (request.issuer.thread && request.issuer.thread->is_idle)) {
        request.issuer.thread = NULL;
    }
    weft_requests_add(state, &request);
}

static unsigned selection_of(const struct weft_state *state, const struct request *request)
{
    return (request->is_unselected || request->issued_ns == WEFT_TIME_UNKNOWN) && drops_event(state)
               ? WEFT_FACT_IS_UNSELECTED
               : 0;
}

void weft_on_request_requeue(struct weft_state *state, const struct binding *binding,
                             const struct weft_event *event)
{
    struct request seen;
    struct queued_request *held =
        read_request(binding, event, &seen) ? take(state, &seen, true) : NULL;
    if (held) {
        tell(state, &held->request, state->now_ns, 0,
             WEFT_FACT_IS_CUT | selection_of(state, &held->request));
        free(held);
    }
}

void weft_on_request_complete(struct weft_state *state, const struct binding *binding,
                              const struct weft_event *event)
{
    weft_state_note_completion(state, binding, event);
    struct request seen;
    if (!read_request(binding, event, &seen)) {
        return;
    }
    /* Where requeues do not show, an older issue may be that of this very request. And in kernels
     * whose flushes are writes, many a flush has no completion. */
    const bool may_have_stale =
        !state->recording.has_disk_requeues ||
        (seen.kind == WEFT_REQUEST_FLUSH && flags_of(binding, event) & RWBS_WRITE);
    struct queued_request *held = take(state, &seen, may_have_stale);
    struct request request = held ? held->request : seen;
    free(held);
    request.has_failed |= seen.has_failed;
    const bool is_over = seen.sectors == request.sectors;
    tell(state, &request, state->now_ns, seen.has_failed ? 0 : seen.sectors,
         (is_over ? WEFT_FACT_IS_WHOLE : 0) | selection_of(state, &request));
    if (!is_over) {
        request.sector += seen.sectors;
        request.sectors -= seen.sectors;
        weft_requests_add(state, &request);
    }
}

void weft_requests_abandon(struct weft_state *state)
{
    const struct map *queues = &state->requests.queue_by_place;
    for (size_t i = 0; i < queues->capacity; i++) {
        for (const struct queued_request *held = queues->entries[i].value; held;
             held = held->next) {
            tell(state, &held->request, WEFT_TIME_UNKNOWN, 0, 0);
        }
    }
}

static size_t count_disks_before(const struct requests *requests, uint64_t device)
{
    return BISECT(i, requests->disks.count, requests->disks.items[i].device < device);
}

void weft_state_name_disk(struct weft_state *state, uint32_t device, const char *text,
                          size_t length)
{
    struct requests *requests = &state->requests;
    if (length == 0) {
        return;
    }
    const struct interned *name =
        weft_intern(&state->names, text, MINIMUM(length, DISK_NAME_BYTES));
    if (!name || !VECTOR_RESERVE(&requests->disks, requests->disks.count + 1)) {
        state->out_of_memory = true;
        return;
    }
    const size_t index = count_disks_before(requests, device);
    struct disk_name *disk = &requests->disks.items[index];
    if (!weft_state_disk_name(state, device)) {
        memmove(disk + 1, disk, (requests->disks.count++ - index) * sizeof *disk);
    }
    *disk = (struct disk_name){device, name->bytes};
}

void weft_on_disk_dump(struct weft_state *state, const struct binding *binding,
                       const struct weft_event *event)
{
    const uint32_t device = (uint32_t)weft_event_integer(event, binding->fields[DISK_DEVICE], 0);
    const char *text = NULL;
    size_t length = 0;
    if (weft_event_read_text(event, binding->fields[DISK_NAME], &text, &length)) {
        weft_state_name_disk(state, device, text, length);
    }
}

const char *weft_state_disk_name(const struct weft_state *state, uint64_t device)
{
    const struct requests *requests = &state->requests;
    const size_t index = count_disks_before(requests, device);
    return index < requests->disks.count && requests->disks.items[index].device == device
               ? requests->disks.items[index].name
               : NULL;
}

const char *weft_disk_label(const struct weft_state *state, uint64_t device,
                            char text[WEFT_QUANTITY_BYTES])
{
    const char *name = weft_state_disk_name(state, device);
    (void)snprintf(text, WEFT_QUANTITY_BYTES, "%" PRIu64 ":%" PRIu64, device >> MINOR_BITS,
                   device & ((UINT64_C(1) << MINOR_BITS) - 1));
    return name ? name : text;
}

void weft_requests_release(struct requests *requests)
{
    for (size_t i = 0; i < requests->queue_by_place.capacity; i++) {
        struct queued_request *next = requests->queue_by_place.entries[i].value;
        while (next) {
            struct queued_request *held = next;
            next = held->next;
            free(held);
        }
    }
    weft_map_release(&requests->queue_by_place);
    VECTOR_RELEASE(&requests->disks);
    *requests = (struct requests){0};
}

const char *weft_request_kind_name(enum weft_request_kind kind)
{
    static const char *const names[] = {"read", "write", "flush", "other"};
    return (size_t)kind < COUNT_OF(names) ? names[kind] : NULL;
}
