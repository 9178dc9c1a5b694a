/* Spans that begin on one host and end on another.
 *
 * Each host first pairs what it can by itself. This reads the other hosts' marks to learn what they
 * are left with, so it is done only for a host that is left with more than it has paired.
 */
#include <string.h>

#include "analysis/spans/finder.h"
#include "base/error.h"
#include "decode/field.h"
#include "filter/filter.h"
#include "trace/merge.h"

struct leftover {
    int64_t time_ns;
    const struct weft_host *host;
    size_t identity; /* its family and key */
    size_t serial;
    bool is_end;
    bool is_paired;
    bool is_selected;
    int64_t tid;
    size_t older; /* 1 more than the index of the open begin before it; or 0 */
    struct open_span *own_begin;
    struct lone_end *own_end;
};

/* Of a class of the host at hand. */
struct foreign_class {
    struct mark marks[2]; /* as an end, and as a begin */
    const struct weft_field *tid;
};

struct crossing {
    struct weft_spans *spans;
    struct foreign_class *classes;
    bool *wanted_classes;
    struct intern_set identities;
    VECTOR(size_t) latest; /* by identity, as `older` */
    VECTOR(struct leftover) leftovers;
    struct buffer text;
};

static bool add_leftover(struct crossing *crossing, struct leftover leftover, const char *family,
                         const char *key, size_t key_length)
{
    struct buffer *text = &crossing->text;
    text->length = 0;
    weft_buffer_append(text, (const void *)&family, sizeof family);
    weft_buffer_append(text, key, key_length);
    const struct interned *entry =
        text->failed ? NULL : weft_intern(&crossing->identities, text->bytes, text->length);
    if (!entry || (entry->number == crossing->latest.count && !VECTOR_PUSH(&crossing->latest, 0))) {
        return false;
    }
    leftover.identity = entry->number;
    leftover.serial = crossing->leftovers.count;
    return VECTOR_PUSH(&crossing->leftovers, leftover);
}

/* Takes them in time order. Returns the begin that this one ends, if any. */
static struct leftover *pair(struct crossing *crossing, size_t index)
{
    struct leftover *leftover = &crossing->leftovers.items[index];
    size_t *latest = &crossing->latest.items[leftover->identity];
    if (!leftover->is_end) {
        leftover->older = *latest;
        *latest = index + 1;
        return NULL;
    }
    struct leftover *begin = *latest > 0 ? &crossing->leftovers.items[*latest - 1] : NULL;
    if (begin) {
        *latest = begin->older;
        begin->is_paired = leftover->is_paired = true;
    }
    return begin;
}

/* Drops those that are paired, and starts afresh. */
static void sweep(struct crossing *crossing, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < crossing->leftovers.count; i++) {
        const struct leftover leftover = crossing->leftovers.items[i];
        crossing->latest.items[leftover.identity] = 0;
        crossing->leftovers.items[kept] = leftover;
        kept += !leftover.is_paired;
    }
    crossing->leftovers.count = kept;
}

static bool take_event(struct crossing *crossing, const struct foreign_class *own,
                       const struct weft_event *event)
{
    struct weft_spans *spans = crossing->spans;
    const struct weft_filter *filter = spans->run->filter;
    for (const struct mark *mark = own->marks; mark < own->marks + 2; mark++) {
        if (mark->role == MARK_NONE || event->time_ns == WEFT_TIME_UNKNOWN) {
            continue;
        }
        spans->key.length = 0;
        weft_mark_append_key(mark, event, &(struct weft_activity){0}, &spans->key);
        const struct leftover leftover = {
            event->time_ns, weft_event_host(event), .is_end = mark->role == MARK_END,
            .tid = weft_event_integer(event, own->tid, -1),
            .is_selected = !filter || (!weft_filter_needs_state(filter) &&
                                       weft_filter_test(filter, event, NULL))};
        if (spans->key.failed ||
            !add_leftover(crossing, leftover, mark->family, spans->key.bytes, spans->key.length)) {
            return false;
        }
        pair(crossing, crossing->leftovers.count - 1);
    }
    return true;
}

static enum weft_status find_marks(struct crossing *crossing, const struct weft_host *host,
                                   bool *has_marks, struct weft_error **error)
{
    static const char *const tids[] = {"context.tid", "context.common_pid", "context.vtid"};
    struct weft_spans *spans = crossing->spans;
    const struct weft_traces *traces = spans->run->traces;
    const struct class_range classes = weft_host_classes(traces, host);
    free(crossing->classes);
    crossing->classes = calloc(classes.count + 1, sizeof *crossing->classes);
    for (size_t i = 0; crossing->classes && i < 2 * classes.count; i++) {
        const struct weft_class *event_class = &traces->classes[classes.first + i / 2];
        struct foreign_class *own = &crossing->classes[i / 2];
        struct mark *mark = &own->marks[i % 2];
        TRY(weft_spans_find_mark(spans, event_class, i % 2 == 0, mark, error));
        if (mark->role == MARK_NONE || !weft_spans_may_cross(spans, mark)) {
            mark->role = MARK_NONE;
        } else if (weft_holes_add_class(&spans->open.holes, event_class)) {
            *has_marks = crossing->wanted_classes[event_class->index] = true;
            for (size_t k = 0; !own->tid && k < COUNT_OF(tids); k++) {
                TRY(weft_class_find_value(event_class, tids[k], &own->tid, error));
            }
        } else {
            return weft_fail_memory(error);
        }
    }
    return crossing->classes ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status read_host(struct crossing *crossing, const struct weft_host *host,
                                  struct weft_error **error)
{
    const struct weft_run *run = crossing->spans->run;
    bool has_marks = false;
    TRY(find_marks(crossing, host, &has_marks, error));
    if (!has_marks) {
        return WEFT_OK;
    }
    const size_t first_class = weft_host_classes(run->traces, host).first;
    const size_t first = crossing->leftovers.count;
    const struct merge_request request = {
        .host = host, .wanted_classes = crossing->wanted_classes, .pool = run->pool};
    struct merge *merge = NULL;
    enum weft_status status = weft_merge_open(run->traces, &request, &merge, error);
    struct event_run events = {0};
    while (status == WEFT_OK && (status = weft_merge_next(merge, &events, error)) == WEFT_OK) {
        for (size_t i = 0; status == WEFT_OK && i < events.count; i++) {
            const struct weft_event *event = events.events[i];
            if (!take_event(crossing, &crossing->classes[event->class_index - first_class],
                            event)) {
                status = weft_fail_memory(error);
            }
        }
    }
    weft_merge_close(merge);
    sweep(crossing, first);
    return status == WEFT_END ? WEFT_OK : status;
}

static bool add_own(struct crossing *crossing)
{
    struct weft_spans *spans = crossing->spans;
    bool fits = true;
    for (size_t i = 0; fits && i < spans->lone_ends.count; i++) {
        struct lone_end *end = &spans->lone_ends.items[i];
        fits = add_leftover(
            crossing,
            (struct leftover){end->span.end_ns, spans->run->host, .is_end = true, .own_end = end},
            end->family, end->key, end->key_length);
    }
    for (struct open_span *span = spans->open.latest; fits && span;
         span = span->links[LIST_OF_ALL].older) {
        fits = !weft_spans_may_cross(spans, span->mark) ||
               add_leftover(
                   crossing,
                   (struct leftover){span->span.begin_ns, spans->run->host, .own_begin = span},
                   span->family, span->key, span->key_length);
    }
    return fits;
}

static int compare_leftovers(const void *left, const void *right)
{
    const struct leftover *a = left;
    const struct leftover *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
           : a->is_end != b->is_end ? COMPARE(a->is_end, b->is_end)
           : a->host != b->host     ? COMPARE(weft_host_index(a->host), weft_host_index(b->host))
                                    : COMPARE(a->serial, b->serial);
}

static enum weft_status cross(struct crossing *crossing, struct weft_error **error)
{
    struct weft_spans *spans = crossing->spans;
    const struct weft_traces *traces = spans->run->traces;
    if (!crossing->wanted_classes || !add_own(crossing)) {
        return weft_fail_memory(error);
    }
    if (crossing->leftovers.count <= spans->paired_count) {
        return WEFT_OK;
    }
    TRY(weft_traces_check_open(traces, NULL, error));
    for (size_t i = 0; i < traces->hosts.count; i++) {
        const struct weft_host *host = traces->hosts.items[i];
        TRY(host != spans->run->host ? read_host(crossing, host, error) : WEFT_OK);
    }
    VECTOR_SORT(&crossing->leftovers, compare_leftovers);
    for (size_t i = 0; i < crossing->leftovers.count; i++) {
        const struct leftover *end = &crossing->leftovers.items[i];
        const struct leftover *begin = pair(crossing, i);
        if (begin && end->own_end) {
            end->own_end->is_selected = false;
        } else if (begin && begin->own_begin) {
            begin->own_begin->span.end_host = end->host;
            begin->own_begin->span.end_tid = end->tid;
            TRY(weft_spans_tell_end(spans, begin->own_begin, end->time_ns, end->is_selected,
                                    error));
            weft_open_spans_remove(&spans->open, begin->own_begin);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_spans_cross_hosts(struct weft_spans *spans, struct weft_error **error)
{
    const struct weft_traces *traces = spans->run->traces;
    if (traces->hosts.count == 1) {
        return WEFT_OK;
    }
    struct crossing crossing = {spans,
                                .wanted_classes = calloc(traces->class_count + 1, sizeof(bool))};
    const enum weft_status status = cross(&crossing, error);
    free(crossing.classes);
    free(crossing.wanted_classes);
    weft_intern_release(&crossing.identities);
    VECTOR_RELEASE(&crossing.latest);
    VECTOR_RELEASE(&crossing.leftovers);
    weft_buffer_release(&crossing.text);
    return status;
}
