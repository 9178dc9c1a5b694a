/* Reading a survey back. */
#include <string.h>

#include "analysis/slow/survey.h"
#include "base/error.h"

static enum weft_status visit_page(struct survey *survey, const struct buffer *page,
                                   listed_span_visitor *visit, void *context,
                                   struct weft_error **error)
{
    for (size_t at = 0; at < page->length;) {
        const struct listed_span *span = (const void *)(page->bytes + at);
        TRY(visit(context, survey, span, error));
        at += sizeof *span + span->key_bytes;
    }
    return WEFT_OK;
}

enum weft_status weft_survey_visit(struct survey *survey, listed_span_visitor *visit, void *context,
                                   struct weft_error **error)
{
    struct buffer page = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < survey->spilled_spans.count; i++) {
        const struct spilled_spans spilled = survey->spilled_spans.items[i];
        page.length = 0;
        char *room = weft_buffer_reserve(&page, spilled.length);
        page.length = spilled.length;
        status = !room ? weft_fail_memory(error)
                 : weft_spill_read(survey->spill, spilled.offset, room, spilled.length)
                     ? visit_page(survey, &page, visit, context, error)
                     : weft_spill_check(survey->spill, error);
    }
    weft_buffer_release(&page);
    TRY(status);
    return visit_page(survey, &survey->latest_spans, visit, context, error);
}

bool weft_survey_find(const struct survey *survey, int64_t tid, enum note_kind kind,
                      struct weft_window window, struct weft_window *span, struct label *label)
{
    const struct notes *notes = weft_survey_notes(survey, tid);
    return notes && window.begin_ns < window.end_ns &&
           weft_track_find(notes->tracks[kind], window.begin_ns, span, label) &&
           span->begin_ns < window.end_ns;
}

const struct nest *weft_survey_nest_at(const struct survey *survey, int64_t tid, int64_t time_ns)
{
    struct weft_window span;
    struct label label;
    return weft_survey_find(survey, tid, NOTE_NEST, weft_instant(time_ns), &span, &label)
               ? weft_nests_at(&survey->sites.nests, label.name)
               : NULL;
}

void weft_survey_release(struct survey *survey)
{
    for (size_t i = 0; i < survey->notes.capacity; i++) {
        const struct notes *notes = survey->notes.entries[i].value;
        for (size_t kind = 0; notes && kind < NOTE_KINDS; kind++) {
            if (notes->tracks[kind]) {
                weft_track_release(notes->tracks[kind]);
            }
        }
    }
    weft_tracks_close(&survey->tracks);
    weft_map_release(&survey->notes);
    weft_map_release(&survey->timer_functions);
    weft_track_release(&survey->period_timers);
    weft_lock_watch_release(&survey->locks);
    weft_sites_close(&survey->sites);
    weft_buffer_release(&survey->latest_spans);
    VECTOR_RELEASE(&survey->spilled_spans);
    weft_map_release(&survey->unended);
    weft_arena_release(&survey->arena);
}
