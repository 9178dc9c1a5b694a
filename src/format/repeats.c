#include "format/repeats.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "format/ctf/repair.h"
#include "format/origin.h"
#include "trace/group.h"
#include "trace/reader.h"

static enum weft_status leave_out(struct found_trace *found, const char *holder,
                                  struct weft_error **error)
{
    const char *cause =
        weft_arena_printf(&found->arena, "left out, as its events are also in %s", holder);
    found->is_left_out = true;
    return cause ? weft_found_warn(found, found->path, cause, error) : weft_fail_memory(error);
}

static bool is_joined_by_packets(const struct found_trace *found)
{
    const struct weft_type *header = found->schema->packet_header;
    bool has_ids = false;
    for (uint32_t i = 0; header && i < header->child_count; i++) {
        has_ids |= (header->children[i].type->roles & ROLE_STREAM_ID) != 0;
    }
    return has_ids && weft_can_join(found);
}

bool weft_may_be_duplicate(const struct found_trace *found)
{
    return found->files.count > 0 && !found->is_live && !is_joined_by_packets(found);
}

struct suspect {
    struct found_trace *found;
    struct digest digest;
    size_t order;
};

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left;
    const struct suspect *b = right;
    const int order = strcmp(a->digest.text, b->digest.text);
    return order != 0 ? order : COMPARE(a->order, b->order);
}

/* Those that look alike are compared again and more deeply, so only true copies are read whole. */
static enum weft_status sift(struct suspect *suspects, size_t count, size_t depth,
                             struct weft_error **error)
{
    static const uint64_t limits_bytes[] = {0, DIGEST_HEAD_BYTES, UINT64_MAX};
    for (size_t i = 1; depth == COUNT_OF(limits_bytes) && i < count; i++) {
        TRY(leave_out(suspects[i].found, suspects[0].found->path, error));
    }
    if (count < 2 || depth == COUNT_OF(limits_bytes)) {
        return WEFT_OK;
    }
    for (size_t i = 0; i < count; i++) {
        TRY(weft_digest_files(suspects[i].found, limits_bytes[depth], &suspects[i].digest, error));
    }
    qsort(suspects, count, sizeof *suspects, compare_suspects);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && strcmp(suspects[end].digest.text, suspects[first].digest.text) == 0) {
            end++;
        }
        TRY(sift(suspects + first, end - first, depth + 1, error));
    }
    return WEFT_OK;
}

enum weft_status weft_leave_out_duplicates(struct weft_traces *set, struct weft_error **error)
{
    struct suspect *suspects = calloc(set->found.count + 1, sizeof *suspects);
    size_t count = 0;
    for (size_t i = 0; suspects && i < set->found.count; i++) {
        struct found_trace *found = set->found.items[i];
        if (weft_may_be_duplicate(found)) {
            suspects[count++] = (struct suspect){.found = found, .order = i};
        }
    }
    const enum weft_status status =
        suspects ? sift(suspects, count, 0, error) : weft_fail_memory(error);
    free(suspects);
    return status;
}

struct part {
    struct weft_trace *trace;
    struct origin origin;
    struct digest environment;
    bool is_copy;
};

static const struct stream *twin_of(const struct stream *stream, const struct weft_trace *other)
{
    for (size_t i = 0; stream->stream_class && i < other->streams.count; i++) {
        const struct stream *twin = &other->streams.items[i];
        if (twin->packets.count > 0 && twin->id == stream->id &&
            twin->stream_class->schema->id == stream->stream_class->schema->id) {
            return twin;
        }
    }
    return NULL;
}

/* Leaves in `batch` the first events of the window, if there are any. */
static enum weft_status read_first(const struct stream *stream, struct weft_window window,
                                   struct batch *batch, struct weft_error **error)
{
    struct reader reader = weft_reader_for(stream, &window);
    do {
        weft_reader_fill(&reader, batch);
    } while (batch->status == WEFT_OK && batch->event_count == 0);
    weft_reader_release(&reader);
    return weft_batch_check_machine(batch, error);
}

/* Whether, in every stream, the copy's first event in the other's time is one of the other's. */
static enum weft_status compare_events(const struct weft_trace *copy,
                                       const struct weft_trace *other, struct batch *batch,
                                       bool *are_same, struct weft_error **error)
{
    *are_same = false;
    for (size_t i = 0; i < copy->streams.count; i++) {
        const struct stream *twin = twin_of(&copy->streams.items[i], other);
        const struct weft_window span = twin ? weft_stream_packet_span(twin) : ALL_TIME;
        if (!twin || !twin->stream_class->schema->clock) {
            continue;
        }
        TRY(read_first(&copy->streams.items[i], span.end_ns == WEFT_TIME_UNKNOWN ? ALL_TIME : span,
                       batch, error));
        const char *name = batch->event_count > 0 ? weft_class_of(batch->events)->name : NULL;
        if (!name || weft_starts_with(name, OWN_ENV_PREFIX)) {
            continue;
        }
        const int64_t time_ns = batch->events->time_ns;
        TRY(read_first(twin, (struct weft_window){time_ns, time_ns + 1}, batch, error));
        *are_same = batch->event_count > 0;
        if (!*are_same) {
            break;
        }
    }
    return WEFT_OK;
}

static bool overlap(struct weft_window a, struct weft_window b)
{
    return MAXIMUM(a.begin_ns, b.begin_ns) < MINIMUM(a.end_ns, b.end_ns);
}

static bool contains(struct weft_window outer, struct weft_window inner)
{
    return outer.begin_ns <= inner.begin_ns && outer.end_ns >= inner.end_ns;
}

static bool share_classes(const struct weft_trace *a, const struct weft_trace *b)
{
    for (size_t i = 0; i < a->class_count; i++) {
        const bool is_own = weft_starts_with(a->classes[i].name, OWN_ENV_PREFIX);
        for (size_t k = 0; !is_own && k < b->class_count; k++) {
            if (strcmp(a->classes[i].name, b->classes[k].name) == 0) {
                return true;
            }
        }
    }
    return false;
}

enum relation {
    UNRELATED,
    COPY_IS_WITHIN,
    OTHER_IS_WITHIN,
    CAN_BE_JOINED,
    ENTANGLED,
};

/* A copy of version 1 does not say what it is of, so its events must show that. */
static enum weft_status relate_by_events(const struct part *copy, const struct part *other,
                                         enum relation *relation, struct weft_error **error)
{
    struct batch *batch = weft_batch_create(READ_BYTES);
    bool are_same = false;
    const enum weft_status status =
        batch ? compare_events(copy->trace, other->trace, batch, &are_same, error)
              : weft_fail_memory(error);
    weft_batch_destroy(batch);
    if (are_same) {
        const bool is_within =
            !other->is_copy && overlap(other->origin.window, weft_trace_packet_span(copy->trace));
        *relation = is_within ? COPY_IS_WITHIN : ENTANGLED;
    }
    return status;
}

static enum weft_status relate(const struct part *copy, const struct part *other,
                               enum relation *relation, struct weft_error **error)
{
    const struct origin *a = &copy->origin;
    const struct origin *b = &other->origin;
    *relation = UNRELATED;
    if (strcmp(a->recording.text, b->recording.text) != 0) {
        const bool is_suspect =
            !a->is_stated && strcmp(copy->environment.text, other->environment.text) == 0;
        return is_suspect ? relate_by_events(copy, other, relation, error) : WEFT_OK;
    }
    if (!overlap(a->window, b->window)) {
        return WEFT_OK;
    }
    if (!b->is_filtered && contains(b->window, a->window)) {
        *relation = COPY_IS_WITHIN;
    } else if (!a->is_filtered && contains(a->window, b->window)) {
        *relation = OTHER_IS_WITHIN;
    } else if (!a->is_filtered && !b->is_filtered) {
        *relation = a->is_retimed || b->is_retimed || !b->is_stated ? ENTANGLED : CAN_BE_JOINED;
    } else if (overlap(weft_trace_packet_span(copy->trace), weft_trace_packet_span(other->trace)) &&
               share_classes(copy->trace, other->trace)) {
        *relation = ENTANGLED;
    }
    return WEFT_OK;
}

static enum weft_status leave_out_trace(const struct weft_trace *trace,
                                        const struct weft_trace *holder, struct weft_error **error)
{
    for (size_t i = 0; i < trace->folders.count; i++) {
        TRY(leave_out(trace->folders.items[i], holder->path, error));
    }
    return WEFT_OK;
}

/* Each stream of the earlier cut ends where its twin in the later begins. */
static enum weft_status join_cuts(const struct weft_trace *earlier, const struct weft_trace *later,
                                  struct weft_error **error)
{
    for (size_t i = 0; i < earlier->streams.count; i++) {
        const struct stream *twin = twin_of(&earlier->streams.items[i], later);
        if (twin && twin->is_seekable) {
            TRY(weft_repair_cut_short(&earlier->streams.items[i],
                                      weft_stream_packet_span(twin).begin_ns, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status settle_pair(const struct part *copy, const struct part *other, bool joins,
                                    bool *has_left_out, struct weft_error **error)
{
    enum relation relation = UNRELATED;
    TRY(relate(copy, other, &relation, error));
    if (relation == COPY_IS_WITHIN || relation == OTHER_IS_WITHIN) {
        *has_left_out = true;
        return relation == COPY_IS_WITHIN ? leave_out_trace(copy->trace, other->trace, error)
                                          : leave_out_trace(other->trace, copy->trace, error);
    }
    if (joins && relation == ENTANGLED) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, copy->trace->path,
                            "it may share events with %s, which would count twice; give only one "
                            "of them, or their original",
                            other->trace->path);
    }
    return joins && relation == CAN_BE_JOINED &&
                   copy->origin.window.begin_ns < other->origin.window.begin_ns
               ? join_cuts(copy->trace, other->trace, error)
               : WEFT_OK;
}

static bool is_left_out(const struct part *part)
{
    return part->trace->folders.items[0]->is_left_out;
}

static enum weft_status settle_pairs(const struct part *parts, size_t count, bool joins,
                                     bool *has_left_out, struct weft_error **error)
{
    for (size_t i = count; i-- > 0;) {
        for (size_t k = 0; parts[i].is_copy && !is_left_out(&parts[i]) && k < count; k++) {
            if (k != i && !is_left_out(&parts[k])) {
                TRY(settle_pair(&parts[i], &parts[k], joins, has_left_out, error));
            }
        }
    }
    return WEFT_OK;
}

static enum weft_status settle_parts(struct weft_traces *set, struct part *parts,
                                     bool *has_left_out, struct weft_error **error)
{
    const size_t count = set->traces.count;
    for (size_t i = 0; i < count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        parts[i] = (struct part){.trace = trace,
                                 .environment = weft_digest_environment(trace->schema),
                                 .is_copy = weft_schema_env(trace->schema, COPY_ENV_ENTRY)};
        TRY(weft_origin_of(trace, &parts[i].origin, error));
    }
    TRY(settle_pairs(parts, count, false, has_left_out, error));
    return *has_left_out ? WEFT_OK : settle_pairs(parts, count, true, has_left_out, error);
}

enum weft_status weft_settle_copies(struct weft_traces *set, bool *has_left_out,
                                    struct weft_error **error)
{
    bool has_copy = false;
    for (size_t i = 0; i < set->traces.count; i++) {
        has_copy |= weft_schema_env(set->traces.items[i]->schema, COPY_ENV_ENTRY) != NULL;
    }
    *has_left_out = false;
    if (!has_copy || set->traces.count < 2) {
        return WEFT_OK;
    }
    struct part *parts = calloc(set->traces.count, sizeof *parts);
    const enum weft_status status =
        parts ? settle_parts(set, parts, has_left_out, error) : weft_fail_memory(error);
    free(parts);
    return status;
}
