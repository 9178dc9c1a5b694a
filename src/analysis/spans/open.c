#include "analysis/spans/open.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* How far a search goes among spans that overlap, of which an event loop may have thousands. */
    REACH = 32
};

struct lane *weft_open_spans_lane(struct open_spans *spans, uint64_t number)
{
    struct lane *lane = weft_map_get(&spans->lanes, number);
    if (lane) {
        return lane;
    }
    lane = ARENA_NEW(&spans->arena, struct lane);
    if (!lane || !weft_map_put(&spans->lanes, number, lane)) {
        return NULL;
    }
    lane->coming_key = WEFT_NO_NUMBER;
    return lane;
}

static void link_after(struct open_span *span, enum span_list list, struct open_span *older)
{
    span->links[list].older = older;
    if (older) {
        older->links[list].newer = span;
    }
}

/* True if it was the list's latest. */
static bool unlink_from(struct open_span *span, enum span_list list)
{
    const struct span_link link = span->links[list];
    if (link.older) {
        link.older->links[list].newer = link.newer;
    }
    if (link.newer) {
        link.newer->links[list].older = link.older;
    }
    return !link.newer;
}

static bool link_in_map(struct open_span *span, enum span_list list, struct map *map, uint64_t key)
{
    struct open_span *older = weft_map_get(map, key);
    if (!weft_map_put(map, key, span)) {
        return false;
    }
    link_after(span, list, older);
    return true;
}

static void unlink_from_map(struct open_span *span, enum span_list list, struct map *map,
                            uint64_t key)
{
    if (!unlink_from(span, list)) {
        return;
    }
    if (span->links[list].older) {
        weft_map_probe(map, key)->value = span->links[list].older;
    } else {
        weft_map_remove(map, key);
    }
}

static bool nests(const struct open_span *span)
{
    return !(span->span.flags & WEFT_SPAN_IS_ASYNC);
}

static struct open_span **nest_of(const struct open_span *span)
{
    return &span->lane->innermost[(span->span.flags & WEFT_SPAN_IS_OF_KERNEL) != 0];
}

static bool have_one_key(const struct open_span *a, const struct open_span *b)
{
    const struct weft_cell left = a->span.key;
    const struct weft_cell right = b->span.key;
    return left.text && right.text ? strcmp(left.text, right.text) == 0
                                   : left.text == right.text && left.integer == right.integer;
}

/* The latest that is open, but for two things. Requests of one name with different ids only
 * overlap. And of several such, a step is inside the one that has its id. */
static void choose_parent(struct open_spans *spans, struct open_span *span)
{
    struct open_span *parent = NULL;
    struct open_span *other = span->links[LIST_OF_NEST].older;
    span->is_overlapped = false;
    for (size_t steps = 0; other && steps < REACH; steps++) {
        if (weft_holes_interrupt(&spans->holes, other->span.begin_ns, span->span.begin_ns) ||
            (parent && other->span.name != parent->span.name)) {
            break;
        }
        const bool differs = span->has_id && other->has_id && !have_one_key(span, other);
        if (!differs) {
            parent = other;
            break;
        }
        if (other->span.name == span->span.name) {
            span->is_overlapped = true;
        } else if (!parent) {
            parent = other;
        }
        other = other->links[LIST_OF_NEST].older;
    }
    span->span.parent = parent ? &parent->span : NULL;
    span->span.depth = parent ? parent->span.depth + 1 : 0;
}

static uint64_t hash_of(const char *family, const char *key, size_t length)
{
    return weft_hash_bytes(key, length) ^ weft_hash_integer((uintptr_t)family);
}

bool weft_open_spans_add(struct open_spans *spans, struct open_span *span)
{
    link_after(span, LIST_OF_ALL, spans->latest);
    spans->latest = span;
    span->covered_until_ns = span->span.begin_ns;
    if (nests(span)) {
        link_after(span, LIST_OF_NEST, *nest_of(span));
        *nest_of(span) = span;
        choose_parent(spans, span);
    }
    span->hash = span->is_keyed ? hash_of(span->family, span->key, span->key_length) : 0;
    return link_in_map(span, LIST_OF_FAMILY, &span->lane->latest_by_family,
                       (uintptr_t)span->family) &&
           (!span->is_keyed || link_in_map(span, LIST_OF_KEY, &spans->latest_by_hash, span->hash));
}

static bool has_key(const struct open_span *span, const struct span_sought *sought)
{
    return span->family == sought->family && span->key_length == sought->key->length &&
           memcmp(span->key, sought->key->bytes, span->key_length) == 0;
}

static bool is_of_one_process(const struct open_span *span, const struct weft_thread *thread)
{
    const struct weft_thread *own = span->span.activity.thread;
    return own && thread && own->pid == thread->pid;
}

struct open_span *weft_open_spans_find(const struct open_spans *spans,
                                       const struct span_sought *sought)
{
    struct open_span *latest =
        weft_map_get(&sought->lane->latest_by_family, (uintptr_t)sought->family);
    if (sought->pairing == PAIR_BY_THREAD ||
        (sought->pairing != PAIR_BY_KEY && latest && has_key(latest, sought))) {
        return latest;
    }
    struct open_span *span = weft_map_get(
        &spans->latest_by_hash, hash_of(sought->family, sought->key->bytes, sought->key->length));
    struct open_span *foreign = NULL;
    for (size_t steps = 0; span && steps < REACH; span = span->links[LIST_OF_KEY].older) {
        if (!has_key(span, sought)) {
            continue;
        }
        if (sought->pairing == PAIR_BY_KEY || span->lane == sought->lane) {
            return span;
        }
        if (!foreign || (!is_of_one_process(foreign, sought->thread) &&
                         is_of_one_process(span, sought->thread))) {
            foreign = span;
        }
        steps++;
    }
    return sought->pairing == PAIR_BY_HINT && latest ? latest : foreign;
}

void weft_open_span_end(struct open_span *span, int64_t end_ns)
{
    const int64_t duration_ns = end_ns - span->span.begin_ns;
    span->span.end_ns = end_ns;
    span->span.self_ns = duration_ns - MINIMUM(span->covered_ns, duration_ns);
    struct open_span *parent = (struct open_span *)span->span.parent;
    if (!parent || span->is_overlapped) {
        return;
    }
    /* A tracer's own readings may disagree a little with the times of its events. */
    const int64_t from_ns = span->mark->flags & WEFT_SPAN_IS_FUNCTION
                                ? span->span.begin_ns
                                : MAXIMUM(span->span.begin_ns, parent->covered_until_ns);
    if (end_ns > from_ns &&
        __builtin_add_overflow(parent->covered_ns, end_ns - from_ns, &parent->covered_ns)) {
        parent->covered_ns = INT64_MAX;
    }
    parent->covered_until_ns = MAXIMUM(parent->covered_until_ns, end_ns);
}

void weft_open_spans_remove(struct open_spans *spans, struct open_span *span)
{
    if (nests(span) && unlink_from(span, LIST_OF_NEST)) {
        *nest_of(span) = span->links[LIST_OF_NEST].older;
    }
    /* What outlasts it was not inside it. */
    struct open_span *later = span->links[LIST_OF_NEST].newer;
    for (size_t steps = 0; later && steps < REACH; steps++) {
        const struct weft_span *parent = later->span.parent;
        if (parent == &span->span || (later->is_overlapped && steps == 0)) {
            choose_parent(spans, later);
        } else if (parent) {
            later->span.depth = parent->depth + 1;
        }
        later = later->links[LIST_OF_NEST].newer;
    }
    unlink_from_map(span, LIST_OF_FAMILY, &span->lane->latest_by_family, (uintptr_t)span->family);
    if (span->is_keyed) {
        unlink_from_map(span, LIST_OF_KEY, &spans->latest_by_hash, span->hash);
    }
    if (unlink_from(span, LIST_OF_ALL)) {
        spans->latest = span->links[LIST_OF_ALL].older;
    }
    free(span);
}

void weft_open_spans_release(struct open_spans *spans)
{
    while (spans->latest) {
        struct open_span *span = spans->latest;
        spans->latest = span->links[LIST_OF_ALL].older;
        free(span);
    }
    for (size_t i = 0; i < spans->lanes.capacity; i++) {
        struct lane *lane = spans->lanes.entries[i].value;
        if (lane) {
            weft_map_release(&lane->latest_by_family);
        }
    }
    weft_map_release(&spans->lanes);
    weft_map_release(&spans->latest_by_hash);
    weft_holes_release(&spans->holes);
    weft_arena_release(&spans->arena);
}
