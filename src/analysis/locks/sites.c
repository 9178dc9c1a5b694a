#include "analysis/locks/sites.h"

#include <string.h>

#include "base/bisect.h"
#include "base/buffer.h"
#include "base/error.h"
#include "trace/set.h"

enum {
    SEEK_BYTES = 512 << 10 /* to read so many costs about as much as a seek on each CPU */
};

enum weft_status weft_sites_open(struct sites *sites, const struct weft_traces *traces,
                                 const struct weft_host *host, struct weft_error **error)
{
    *sites = (struct sites){.traces = traces, .host = host};
    return weft_stacks_create(traces, &sites->stacks, error);
}

void weft_sites_close(struct sites *sites)
{
    weft_stacks_destroy(sites->stacks);
    weft_intern_release(&sites->texts);
    weft_nests_release(&sites->nests);
    weft_intern_release(&sites->pairs);
    VECTOR_RELEASE(&sites->wanted);
    VECTOR_RELEASE(&sites->found);
}

const char *weft_sites_keep(struct sites *sites, const char *text)
{
    const struct interned *entry = text ? weft_intern(&sites->texts, text, strlen(text)) : NULL;
    sites->out_of_memory |= text && !entry;
    return entry ? entry->bytes : NULL;
}

enum weft_status weft_sites_warn(const struct sites *sites, const struct site *site,
                                 struct weft_result *result, struct weft_error **error)
{
    for (size_t i = 0; site->lacks_name && i < weft_stacks_warning_count(sites->stacks); i++) {
        TRY(weft_result_warn(result, weft_stacks_warning(sites->stacks, i), error));
    }
    return WEFT_OK;
}

void weft_sites_want(struct sites *sites, int64_t tid, enum weft_capture_kind kind,
                     struct weft_window when)
{
    sites->out_of_memory |=
        weft_stacks_kinds(sites->stacks, sites->host) & kind &&
        !VECTOR_PUSH(&sites->wanted, (struct sighting_of_stack){tid, when, kind, NULL});
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct sighting_of_stack *)left)->when.begin_ns,
                   ((const struct sighting_of_stack *)right)->when.begin_ns);
}

static int compare_sightings(const void *left, const void *right)
{
    const struct sighting_of_stack *a = left;
    const struct sighting_of_stack *b = right;
    return a->tid != b->tid     ? COMPARE(a->tid, b->tid)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : compare_times(a, b);
}

/* How many of the sorted ones are of an earlier tid or kind, or begin before `time_ns`. */
static size_t count_before(const struct sighting_of_stack *items, size_t count, int64_t tid,
                           uint32_t kind, int64_t time_ns)
{
    const struct sighting_of_stack sought = {tid, {time_ns, time_ns}, kind, NULL};
    return BISECT(i, count, compare_sightings(&items[i], &sought) < 0);
}

static enum weft_status keep_capture(void *context, const struct weft_capture *capture,
                                     struct weft_error **error)
{
    struct sites *sites = context;
    const struct weft_window when = weft_instant(capture->time_ns);
    const size_t count = count_before(sites->wanted.items, sites->wanted.count, capture->tid,
                                      capture->kind, when.end_ns);
    const struct sighting_of_stack *last = count > 0 ? &sites->wanted.items[count - 1] : NULL;
    const bool is_wanted = last && last->tid == capture->tid && last->kind == capture->kind &&
                           capture->time_ns < last->when.end_ns &&
                           (capture->kind != WEFT_CAPTURE_SAMPLE || capture->sampled_ns > 0);
    return !is_wanted || VECTOR_PUSH(&sites->found,
                                     (struct sighting_of_stack){capture->tid, when, capture->kind,
                                                                capture->stack})
               ? WEFT_OK
               : weft_fail_memory(error);
}

/* The time that is quicker to read through than to seek over. */
static enum weft_status measure_gap(const struct sites *sites, uint64_t *gap_ns,
                                    struct weft_error **error)
{
    const struct weft_traces *traces = sites->traces;
    const uint64_t bytes = weft_traces_content_bytes(traces, sites->host);
    struct weft_window span;
    TRY(weft_traces_event_span(traces, &span, error));
    *gap_ns = ((uint64_t)span.end_ns - (uint64_t)span.begin_ns) / (bytes / SEEK_BYTES + 1);
    return WEFT_OK;
}

static int compare_tids(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static enum weft_status visit_near_ones(struct sites *sites,
                                        const struct sighting_of_stack *by_time, int64_t *tids,
                                        struct weft_error **error)
{
    uint64_t gap_ns = 0;
    TRY(measure_gap(sites, &gap_ns, error));
    for (size_t next = 0; next < sites->wanted.count;) {
        struct weft_window window = by_time[next].when;
        struct weft_capture_choice choice = {.size = sizeof choice, .tids = tids};
        size_t count = 0;
        for (; next < sites->wanted.count &&
               (by_time[next].when.begin_ns <= window.end_ns ||
                (uint64_t)by_time[next].when.begin_ns - (uint64_t)window.end_ns <= gap_ns);
             next++) {
            window.end_ns = MAXIMUM(window.end_ns, by_time[next].when.end_ns);
            choice.kinds |= by_time[next].kind;
            tids[count++] = by_time[next].tid;
        }
        qsort(tids, count, sizeof *tids, compare_tids);
        for (size_t i = 0; i < count; i++) {
            if (i == 0 || tids[i] != tids[choice.tid_count - 1]) {
                tids[choice.tid_count++] = tids[i];
            }
        }
        const struct weft_selection selection = {sizeof selection, &window, NULL, sites->host};
        TRY(weft_stacks_visit(sites->stacks, &selection, &choice, keep_capture, sites, error));
    }
    return WEFT_OK;
}

/* Two captures of one thread may share a time. Their stacks then give the order. */
static int compare_found(const void *left, const void *right)
{
    const int order = compare_sightings(left, right);
    return order != 0 ? order
                      : COMPARE(((const struct sighting_of_stack *)left)->stack->number,
                                ((const struct sighting_of_stack *)right)->stack->number);
}

enum weft_status weft_sites_read(struct sites *sites, struct weft_error **error)
{
    const size_t count = sites->wanted.count;
    if (count == 0) {
        return WEFT_OK;
    }
    struct sighting_of_stack *wanted = sites->wanted.items;
    struct sighting_of_stack *by_time = calloc(count, sizeof *by_time);
    int64_t *tids = calloc(count, sizeof *tids);
    enum weft_status status = by_time && tids ? WEFT_OK : weft_fail_memory(error);
    if (status == WEFT_OK) {
        memcpy(by_time, wanted, count * sizeof *by_time);
        qsort(by_time, count, sizeof *by_time, compare_times);
        VECTOR_SORT(&sites->wanted, compare_sightings);
        /* So that the last to begin before a capture tells whether any holds it. */
        for (size_t i = 1; i < count; i++) {
            if (wanted[i].tid == wanted[i - 1].tid && wanted[i].kind == wanted[i - 1].kind) {
                wanted[i].when.end_ns = MAXIMUM(wanted[i].when.end_ns, wanted[i - 1].when.end_ns);
            }
        }
        status = visit_near_ones(sites, by_time, tids, error);
    }
    free(by_time);
    free(tids);
    VECTOR_RELEASE(&sites->wanted);
    VECTOR_SORT(&sites->found, compare_found);
    return status;
}

const struct sighting_of_stack *weft_sites_find(const struct sites *sites, int64_t tid,
                                                enum weft_capture_kind kind,
                                                struct weft_window when, size_t *count)
{
    const struct sighting_of_stack *found = sites->found.items;
    const size_t first = count_before(found, sites->found.count, tid, kind, when.begin_ns);
    *count = count_before(found, sites->found.count, tid, kind, when.end_ns) - first;
    return *count > 0 ? &found[first] : NULL;
}

const struct weft_stack *weft_sites_stack_at(const struct sites *sites, int64_t tid,
                                             enum weft_capture_kind kind, int64_t time_ns)
{
    size_t count = 0;
    const struct sighting_of_stack *found =
        weft_sites_find(sites, tid, kind, weft_instant(time_ns), &count);
    return found ? found->stack : NULL;
}

const struct site *weft_sites_site(struct sites *sites, const struct weft_stack *stack,
                                   const struct nest *nest)
{
    static const struct site nowhere = {0};
    const struct weft_frame *function = weft_stack_function(stack);
    nest = function ? NULL : nest;
    const void *key[] = {stack, nest};
    struct interned *entry = weft_intern(&sites->pairs, (const void *)key, sizeof key);
    if (entry && entry->value) {
        return entry->value;
    }
    struct site *site = entry ? entry->value = ARENA_NEW(&sites->pairs.arena, struct site) : NULL;
    sites->out_of_memory |= !site;
    if (!site || (!stack && !nest)) {
        return site ? site : &nowhere;
    }
    const char *chain = stack ? weft_stacks_text(sites->stacks, stack) : "";
    struct buffer text = {.failed = !chain};
    weft_append_nest(&text, nest, UINT32_MAX);
    weft_buffer_append(&text, ";", stack && nest);
    weft_buffer_append_text(&text, chain ? chain : "");
    sites->out_of_memory |= text.failed;
    site->stack = text.failed ? NULL : weft_sites_keep(sites, text.bytes);
    site->function = weft_sites_keep(sites, function ? function->name : nest ? nest->name : NULL);
    site->lacks_name = stack && !(function && function->is_named);
    weft_buffer_release(&text);
    return site;
}
