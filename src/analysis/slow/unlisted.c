/* Spans that may be slow and yet are in no row: those that never end, and a slow majority. */
#include <inttypes.h>
#include <string.h>

#include "analysis/slow/slow.h"
#include "base/error.h"
#include "table/result.h"
#include "trace/set.h"

/* Of the sorted durations, per mille. */
enum {
    STEP = 50,
    LEAST_PART = 100,
    HALF = 500,
    WHOLE = 1000,
};

enum {
    LEAST_QUICK_ONES = 4,
    GAP_RATIO = 3,
};

#define QUANTITY(value, unit)                                                                      \
    weft_quantity_format((int64_t)(value), unit, (char[WEFT_QUANTITY_BYTES]){0})

bool weft_survey_note_unmatched(struct survey *survey, const struct weft_span *span, int64_t end_ns)
{
    if (span->begin_ns == WEFT_TIME_UNKNOWN || !span->activity.thread) {
        return true;
    }
    const char *name = weft_nests_name(&survey->sites.nests, span);
    struct listed_span *first = weft_map_get(&survey->unended, (uintptr_t)name);
    if (first && first->window.begin_ns <= span->begin_ns) {
        return true;
    }
    first = first ? first : ARENA_NEW(&survey->arena, struct listed_span);
    if (first) {
        *first = (struct listed_span){.window = {span->begin_ns, MAXIMUM(span->begin_ns, end_ns)},
                                      .tid = span->activity.thread->tid};
    }
    return name && first && weft_map_put(&survey->unended, (uintptr_t)name, first);
}

static enum weft_status warn_of_unended(struct weft_slow *slow, const struct kind *kind,
                                        struct weft_error **error)
{
    for (size_t i = slow->first_host; i < slow->end_host; i++) {
        const struct survey *survey = &slow->surveys[i];
        const struct interned *name =
            weft_intern_find(&survey->sites.nests.names, kind->name, strlen(kind->name));
        const struct listed_span *span =
            name ? weft_map_get(&survey->unended, (uintptr_t)name->bytes) : NULL;
        if (span && weft_length_ns(span->window) > kind->above_ns) {
            TRY(weft_result_warnf(slow->result, error,
                                  "%s: a '%s' span never ends, so it is in no row; give `weft why` "
                                  "--thread %" PRId64 " --begin %s",
                                  weft_host_name(survey->sites.host), kind->name, span->tid,
                                  QUANTITY(span->window.begin_ns, WEFT_UNIT_INSTANT)));
        }
    }
    return WEFT_OK;
}

/* The upper edge of a tenth or more that are far quicker than all the rest; or 0. */
static int64_t find_quick_ones(const struct weft_histogram *durations)
{
    for (uint32_t part = LEAST_PART; part < HALF; part += STEP) {
        const int64_t quick_ns = weft_histogram_percentile(durations, part).integer;
        const int64_t next_ns = weft_histogram_percentile(durations, part + STEP).integer;
        if (weft_histogram_count(durations) * part / WHOLE >= LEAST_QUICK_ONES &&
            next_ns / GAP_RATIO > quick_ns && next_ns - quick_ns > SLOW_LEAST_EXCESS_NS) {
            return quick_ns;
        }
    }
    return 0;
}

enum weft_status weft_slow_warn_of_unlisted(struct weft_slow *slow, const struct choice *choice,
                                            struct weft_error **error)
{
    /* A fault that hits most spans makes itself typical. So may a cache that misses, so only the
     * user can say that it is one. */
    bool seeks_majority = weft_slow_total(slow) == 0 && choice->above_ns < 0;
    for (size_t i = 0; i < slow->kinds.by_number.count; i++) {
        const struct kind *kind = weft_slow_kind_at(slow, i);
        if (!kind->durations) {
            continue;
        }
        TRY(warn_of_unended(slow, kind, error));
        const int64_t quick_ns = seeks_majority ? find_quick_ones(kind->durations) : 0;
        if (quick_ns > 0) {
            seeks_majority = false;
            TRY(weft_result_warnf(slow->result, error,
                                  "most of '%s' take about %s, but some take %s or less; if those "
                                  "are the typical ones, give --above %" PRId64 "us",
                                  kind->name, QUANTITY(kind->median_ns, WEFT_UNIT_DURATION),
                                  QUANTITY(quick_ns, WEFT_UNIT_DURATION), 2 * quick_ns / 1000 + 1));
        }
    }
    return WEFT_OK;
}
