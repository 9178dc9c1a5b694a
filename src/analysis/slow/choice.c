/* Which spans are compared, which of them are slow, and which stand for the typical ones. */
#include <string.h>

#include "analysis/slow/slow.h"
#include "base/error.h"
#include "trace/set.h"

enum {
    LEAST_FOR_A_MEDIAN = 8,
    MEDIANS = 3,
    SPREADS = 8,
    TYPICAL_PICKS = 32,
};

struct choosing {
    struct weft_slow *slow;
    const struct choice *choice;
    struct map by_name;     /* a host's own copy of it; not for calls */
    struct map taken_nests; /* to `slow` if a span in it is taken, else to this */
    const char *only_command;
};

struct kind *weft_slow_kind_named(struct weft_slow *slow, const char *name, const char *command)
{
    const char *key[] = {weft_slow_keep(slow, name), weft_slow_keep(slow, command)};
    struct interned *entry = weft_intern(&slow->kinds, (const void *)key, sizeof key);
    if (entry && !entry->value) {
        const struct kind kind = {key[0], key[1], entry->number, .above_ns = UINT64_MAX};
        entry->value = weft_arena_copy(&slow->arena, &kind, sizeof kind);
    }
    slow->out_of_memory |= !entry || !entry->value;
    return slow->out_of_memory ? NULL : entry->value;
}

static struct kind *kind_of_name(struct choosing *choosing, const char *name)
{
    struct kind *kind = weft_map_get(&choosing->by_name, (uintptr_t)name);
    if (!kind && (kind = weft_slow_kind_named(choosing->slow, name, NULL))) {
        choosing->slow->out_of_memory |= !weft_map_put(&choosing->by_name, (uintptr_t)name, kind);
    }
    return kind;
}

/* NULL if it is left out. */
static struct kind *kind_of(struct choosing *choosing, const struct survey *survey,
                            const struct listed_span *span)
{
    if (!choosing->choice->is_of_calls) {
        return kind_of_name(choosing, span->name);
    }
    const struct notes *notes = weft_survey_notes(survey, span->tid);
    if (!notes || notes->is_tracer ||
        (choosing->choice->takes_only_waits && span->has_stayed_on_cpu) ||
        (choosing->choice->host && (survey->sites.host != choosing->choice->host ||
                                    notes->command != choosing->only_command))) {
        return NULL;
    }
    return weft_slow_kind_named(choosing->slow, span->name, notes->command);
}

/* A span inside another that is compared explains that, and is no request of its own. */
static bool is_inside_taken(struct choosing *choosing, const struct nest *nest)
{
    const void *known = nest ? weft_map_get(&choosing->taken_nests, (uintptr_t)nest) : choosing;
    if (known) {
        return known == choosing->slow;
    }
    bool is_taken = false;
    for (const struct nest *each = nest; each && !is_taken; each = each->outer) {
        const struct kind *kind = kind_of_name(choosing, each->name);
        is_taken = kind && kind->is_taken;
    }
    choosing->slow->out_of_memory |= !weft_map_put(&choosing->taken_nests, (uintptr_t)nest,
                                                   is_taken ? (void *)choosing->slow : choosing);
    return is_taken;
}

static struct kind *taken_kind(struct choosing *choosing, const struct survey *survey,
                               const struct listed_span *span)
{
    struct kind *kind = kind_of(choosing, survey, span);
    return kind && kind->is_taken && !is_inside_taken(choosing, span->outer) ? kind : NULL;
}

static enum weft_status count_span(void *context, struct survey *survey,
                                   const struct listed_span *span, struct weft_error **error)
{
    (void)error;
    struct kind *kind = kind_of(context, survey, span);
    if (kind) {
        kind->listed++;
    }
    return WEFT_OK;
}

static enum weft_status measure_span(void *context, struct survey *survey,
                                     const struct listed_span *span, struct weft_error **error)
{
    struct kind *kind = taken_kind(context, survey, span);
    if (kind && !kind->durations) {
        kind->durations = weft_histogram_create();
    }
    return !kind || (kind->durations &&
                     weft_histogram_add(kind->durations, weft_length_ns(span->window)))
               ? WEFT_OK
               : weft_fail_memory(error);
}

static uint64_t percentile(const struct kind *kind, uint32_t per_mille)
{
    return (uint64_t)weft_histogram_percentile(kind->durations, per_mille).integer;
}

/* The spread below the median stands in for that above it when many are slow. */
static void set_threshold(struct kind *kind, int64_t above_ns)
{
    const uint64_t median_ns = kind->median_ns = percentile(kind, 500);
    const uint64_t low_ns = percentile(kind, 250);
    const uint64_t high_ns = percentile(kind, 750);
    if (above_ns >= 0) {
        kind->above_ns = (uint64_t)above_ns;
    } else if (weft_histogram_count(kind->durations) >= LEAST_FOR_A_MEDIAN &&
               median_ns < UINT64_MAX / 4 / SPREADS) {
        const uint64_t spread_ns = MINIMUM(high_ns - median_ns, 2 * (median_ns - low_ns));
        kind->above_ns =
            median_ns +
            MAXIMUM(MAXIMUM((MEDIANS - 1) * median_ns, SPREADS * spread_ns), SLOW_LEAST_EXCESS_NS);
    }
    /* Percentiles are rounded, and must not miss the spans that they came from. */
    kind->least_typical_ns = high_ns < kind->above_ns ? low_ns - low_ns / 128 : 0;
    kind->greatest_typical_ns = high_ns < kind->above_ns ? high_ns + high_ns / 128 : UINT64_MAX;
}

static bool is_typical(const struct kind *kind, uint64_t duration_ns)
{
    return duration_ns >= kind->least_typical_ns && duration_ns <= kind->greatest_typical_ns &&
           (uint64_t)weft_histogram_greatest(kind->durations).integer > kind->above_ns;
}

static enum weft_status count_typical(void *context, struct survey *survey,
                                      const struct listed_span *span, struct weft_error **error)
{
    (void)error;
    struct kind *kind = taken_kind(context, survey, span);
    const uint64_t duration_ns = weft_length_ns(span->window);
    if (kind && duration_ns <= kind->above_ns && is_typical(kind, duration_ns)) {
        kind->typical_seen++;
    }
    return WEFT_OK;
}

static enum weft_status pick_span(void *context, struct survey *survey,
                                  const struct listed_span *span, struct weft_error **error)
{
    struct weft_slow *slow = ((struct choosing *)context)->slow;
    struct kind *kind = taken_kind(context, survey, span);
    const uint64_t duration_ns = weft_length_ns(span->window);
    const bool is_slow = kind && duration_ns > kind->above_ns;
    if (is_slow) {
        kind->slow_count++;
        kind->excess_ns += duration_ns - MINIMUM(duration_ns, kind->median_ns);
    } else if (kind && is_typical(kind, duration_ns)) {
        /* About half are typical. Those picked are spread over the recording. */
        const uint64_t stride = weft_histogram_count(kind->durations) / 2 / TYPICAL_PICKS + 1;
        if (kind->typical_seen++ % stride != 0) {
            return WEFT_OK;
        }
    } else {
        return WEFT_OK;
    }
    const char *key = span->key_bytes > 0 ? weft_slow_keep(slow, (const char *)(span + 1)) : NULL;
    const struct pick pick = {
        .kind = kind,
        .host = survey->sites.host,
        .tid = span->tid,
        .path = {span->end_host, span->end_tid, span->window},
        .key = {(enum weft_cell_kind)span->key_kind, span->key, key},
        .serial = slow->picks.count,
        .is_slow = is_slow,
        .cause = CAUSE_UNKNOWN,
    };
    return VECTOR_PUSH(&slow->picks, pick) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status visit_hosts(struct choosing *choosing, listed_span_visitor *visit,
                                    struct weft_error **error)
{
    const struct weft_slow *slow = choosing->slow;
    for (size_t i = slow->first_host; i < slow->end_host; i++) {
        TRY(weft_survey_visit(&slow->surveys[i], visit, choosing, error));
    }
    return slow->out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}

/* A name that is seldom met, such as that of main(), must not hide the spans inside it. */
static void take_kinds(const struct choosing *choosing)
{
    const struct weft_slow *slow = choosing->slow;
    bool has_many = false;
    for (size_t i = 0; i < slow->kinds.by_number.count; i++) {
        has_many |= weft_slow_kind_at(slow, i)->listed >= LEAST_FOR_A_MEDIAN;
    }
    const bool takes_all = !has_many || choosing->choice->is_named || choosing->choice->is_of_calls;
    for (size_t i = 0; i < slow->kinds.by_number.count; i++) {
        weft_slow_kind_at(slow, i)->is_taken =
            takes_all || weft_slow_kind_at(slow, i)->listed >= LEAST_FOR_A_MEDIAN;
    }
}

static enum weft_status choose(struct choosing *choosing, struct weft_error **error)
{
    struct weft_slow *slow = choosing->slow;
    TRY(visit_hosts(choosing, count_span, error));
    TRY(weft_slow_share_kinds(slow, error));
    weft_map_release(&choosing->by_name);
    take_kinds(choosing);
    TRY(visit_hosts(choosing, measure_span, error));
    TRY(weft_slow_share_durations(slow, error));
    for (size_t i = 0; i < slow->kinds.by_number.count; i++) {
        if (weft_slow_kind_at(slow, i)->durations) {
            set_threshold(weft_slow_kind_at(slow, i), choosing->choice->above_ns);
        }
    }
    TRY(slow->team ? visit_hosts(choosing, count_typical, error) : WEFT_OK);
    TRY(SLOW_SUM(slow, typical_seen, OF_EARLIER_RANKS, error));
    TRY(visit_hosts(choosing, pick_span, error));
    TRY(SLOW_SUM(slow, slow_count, OF_ALL_RANKS, error));
    return SLOW_SUM(slow, excess_ns, OF_ALL_RANKS, error);
}

static int compare_picks(const void *left, const void *right)
{
    const struct pick *a = left;
    const struct pick *b = right;
    return a->path.window.begin_ns != b->path.window.begin_ns
               ? COMPARE(a->path.window.begin_ns, b->path.window.begin_ns)
               : COMPARE(a->serial, b->serial);
}

enum weft_status weft_slow_order_picks(struct weft_slow *slow, struct weft_error **error)
{
    VECTOR_SORT(&slow->picks, compare_picks);
    for (size_t i = 0; i < slow->picks.count; i++) {
        if (slow->picks.items[i].is_slow && !VECTOR_PUSH(&slow->slow, &slow->picks.items[i])) {
            return weft_fail_memory(error);
        }
    }
    return slow->out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}

uint64_t weft_slow_total(const struct weft_slow *slow)
{
    uint64_t total = 0;
    for (size_t i = 0; i < slow->kind_count; i++) {
        total += weft_slow_kind_at(slow, i)->slow_count;
    }
    return total;
}

enum weft_status weft_slow_choose(struct weft_slow *slow, const struct choice *choice,
                                  struct weft_error **error)
{
    const struct notes *only =
        choice->host ? weft_survey_notes(weft_slow_survey(slow, choice->host), choice->tid) : NULL;
    slow->is_of_calls = choice->is_of_calls;
    struct choosing choosing = {slow, choice, .only_command = only ? only->command : NULL};
    const enum weft_status status = choose(&choosing, error);
    weft_map_release(&choosing.by_name);
    weft_map_release(&choosing.taken_nests);
    TRY(status);
    TRY(weft_slow_order_picks(slow, error));
    return weft_slow_warn_of_unlisted(slow, choice, error);
}
