/* The one pass over all lines: shares out the pieces, and joins what was found in them. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/pool.h"
#include "format/ftrace_text/piece.h"

enum {
    LISTS_MEMORY_BYTES = 4 << 20
};

static bool gather(struct findings *all, const struct findings *part)
{
    bool fits = VECTOR_RESERVE(&all->runs, all->runs.count + part->runs.count);
    for (size_t i = 0; fits && i < part->runs.count; i++) {
        fits = VECTOR_PUSH(&all->runs, part->runs.items[i]);
    }
    for (size_t i = 0; fits && i < part->damage.count; i++) {
        fits = VECTOR_PUSH(&all->damage, part->damage.items[i]);
    }
    weft_clues_add(&all->clues, &part->clues);
    all->columns |= part->columns;
    all->stated_events += part->stated_events;
    all->overwritten_events += part->overwritten_events;
    all->lacks_last_newline |= part->lacks_last_newline;
    all->has_undated_events |= part->has_undated_events;
    return fits;
}

static void release_surveyor(struct surveyor *surveyor)
{
    for (size_t i = 0; i < surveyor->open_runs.count; i++) {
        VECTOR_RELEASE(&surveyor->open_runs.items[i].lines);
    }
    VECTOR_RELEASE(&surveyor->open_runs);
    VECTOR_RELEASE(&surveyor->used_cpus);
    VECTOR_RELEASE(&surveyor->findings.runs);
    VECTOR_RELEASE(&surveyor->findings.damage);
    free(surveyor->bytes);
}

static int compare_damage(const void *left, const void *right)
{
    const struct text_damage *a = left;
    const struct text_damage *b = right;
    return COMPARE(a->offset_bytes, b->offset_bytes);
}

/* Numbers its lines, and fails at the first unless it is to be salvaged. */
static enum weft_status settle_damage(struct text_recording *recording,
                                      const struct text_survey *survey, struct weft_error **error)
{
    VECTOR_SORT(&recording->findings.damage, compare_damage);
    uint64_t lines_before = recording->lines_before;
    size_t piece = 0;
    for (size_t i = 0; i < recording->findings.damage.count; i++) {
        struct text_damage *damage = &recording->findings.damage.items[i];
        for (; piece < damage->piece; piece++) {
            lines_before += survey->line_counts[piece];
        }
        const bool is_in_file = recording->text != &recording->unwrapped;
        const struct error_place place = {recording->text->path,
                                          is_in_file ? (int64_t)damage->offset_bytes : -1,
                                          lines_before + damage->line};
        if (!recording->salvages) {
            weft_error_store(error, damage->status, place, "%s", damage->cause);
            return damage->status;
        }
        if (i == LIMIT_FTRACE_TEXT_DAMAGE) {
            weft_error_store(error, WEFT_ERROR_LIMIT, place,
                             "it is damaged in more than the limit of %d places",
                             LIMIT_FTRACE_TEXT_DAMAGE);
            return WEFT_ERROR_LIMIT;
        }
        damage->cause = weft_arena_printf(&recording->found->arena, "%s: line %" PRIu64 ": %s",
                                          place.path, place.line, damage->cause);
        if (!damage->cause) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status run_survey(struct text_recording *recording, struct text_survey *survey,
                                   struct file_cache *files, struct weft_error **error)
{
    const size_t threads = recording->catalogue_count;
    for (size_t i = 0; i < threads; i++) {
        survey->surveyors[i] = (struct surveyor){
            .recording = recording, .files = files, .catalogue = &recording->catalogues[i]};
    }
    enum weft_status status = weft_parallel_for((uint32_t)threads, survey->piece_count,
                                                weft_text_survey_piece, survey, error);
    status = status == WEFT_END ? WEFT_OK : status;
    for (size_t i = 0; i < threads; i++) {
        if (status == WEFT_OK && !gather(&recording->findings, &survey->surveyors[i].findings)) {
            status = weft_fail_memory(error);
        }
        release_surveyor(&survey->surveyors[i]);
    }
    return status == WEFT_OK ? settle_damage(recording, survey, error) : status;
}

enum weft_status weft_text_survey(struct text_recording *recording, const struct weft_traces *set,
                                  struct weft_error **error)
{
    const uint64_t size_bytes = recording->text->size_bytes - recording->start_bytes;
    struct text_survey survey = {.piece_count =
                                     (size_t)((size_bytes + PIECE_BYTES - 1) / PIECE_BYTES)};
    /* Several traces are described at once, each on a thread. */
    const size_t threads =
        MAXIMUM(MINIMUM(set->options.threads / set->found.count, survey.piece_count), 1);
    survey.surveyors = calloc(threads, sizeof *survey.surveyors);
    survey.line_counts = calloc(survey.piece_count + 1, sizeof *survey.line_counts);
    recording->lists = weft_spill_create(LISTS_MEMORY_BYTES);
    recording->catalogues = calloc(threads, sizeof *recording->catalogues);
    recording->catalogue_count = recording->catalogues ? threads : 0;
    const enum weft_status status =
        survey.surveyors && survey.line_counts && recording->lists && recording->catalogues
            ? run_survey(recording, &survey, set->files, error)
            : weft_fail_memory(error);
    free(survey.surveyors);
    free(survey.line_counts);
    return status;
}
