/* Measures each side, and matches the two by name. */
#include <string.h>

#include <weft/stacks.h>

#include "analysis/diff/diff.h"
#include "base/error.h"

static const char *const side_names[] = {"before", "after"};

struct sampler {
    struct map by_frame; /* to its pieces */
    struct intern_set by_name;
};

/* The function that the code was compiled into. Offsets differ from build to build, so code without
 * a name goes by its binary. */
static struct interned *name_leaf(struct sampler *sampler, const struct weft_frame *leaf)
{
    const char *name = leaf->name;
    size_t length = strlen(name);
    if (!leaf->is_named) {
        const char *offset = strrchr(name, '+');
        name = offset ? name : leaf->origin == WEFT_FRAME_KERNEL ? "(kernel)" : "(unknown)";
        length = offset ? (size_t)(offset - name) : strlen(name);
    }
    struct interned *entry = weft_intern(&sampler->by_name, name, length);
    if (entry && !entry->value) {
        entry->value = ARENA_NEW(&sampler->by_name.arena, struct pieces);
    }
    return entry && entry->value ? entry : NULL;
}

static enum weft_status take_sample(void *context, const struct weft_capture *sample,
                                    struct weft_error **error)
{
    struct sampler *sampler = context;
    if (sample->sampled_ns <= 0 || sample->tid == 0) {
        return WEFT_OK;
    }
    size_t depth = sample->stack->frame_count - 1;
    while (depth > 0 && sample->stack->frames[depth]->is_inlined) {
        depth--;
    }
    const struct weft_frame *leaf = sample->stack->frames[depth];
    struct interned *entry = weft_map_get(&sampler->by_frame, (uintptr_t)leaf);
    if (!entry && (!(entry = name_leaf(sampler, leaf)) ||
                   !weft_map_put(&sampler->by_frame, (uintptr_t)leaf, entry))) {
        return weft_fail_memory(error);
    }
    return weft_pieces_add(entry->value, sample->sampled_ns) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status measure_functions(const struct weft_inquiry *side,
                                          struct weft_result *result, struct weft_tally *tally,
                                          struct weft_error **error)
{
    const struct weft_capture_choice choice = {.size = sizeof choice, .kinds = WEFT_CAPTURE_SAMPLE};
    struct sampler sampler = {0};
    struct weft_stacks *stacks = NULL;
    TRY(weft_stacks_create(side->traces, &stacks, error));
    enum weft_status status =
        weft_stacks_visit(stacks, side->selection, &choice, take_sample, &sampler, error);
    if (status == WEFT_OK && sampler.by_name.by_number.count > 0) {
        status = weft_pieces_store(&(struct pieces){0}, MEASURE_FUNCTION, NULL, NULL, tally, error);
    }
    for (size_t i = 0; i < sampler.by_name.by_number.count; i++) {
        const struct interned *entry = sampler.by_name.by_number.items[i];
        const struct pieces *pieces = entry->value;
        if (status == WEFT_OK) {
            status = weft_pieces_store(pieces, MEASURE_FUNCTION, entry->bytes, NULL, tally, error);
        }
        weft_histogram_destroy(pieces ? pieces->lengths : NULL);
    }
    for (size_t i = 0; status == WEFT_OK && i < weft_stacks_warning_count(stacks); i++) {
        status = weft_result_warn(result, weft_stacks_warning(stacks, i), error);
    }
    weft_stacks_destroy(stacks);
    weft_map_release(&sampler.by_frame);
    weft_intern_release(&sampler.by_name);
    return status;
}

static enum weft_status find_length(const struct weft_inquiry *side, int64_t *length_ns,
                                    struct weft_error **error)
{
    struct weft_window span;
    TRY(weft_traces_event_span(side->traces, &span, error));
    const struct weft_window *window = side->selection ? side->selection->window : NULL;
    span.begin_ns = window ? MAXIMUM(span.begin_ns, window->begin_ns) : span.begin_ns;
    span.end_ns = window ? MINIMUM(span.end_ns, window->end_ns) : span.end_ns;
    if (span.end_ns <= span.begin_ns ||
        __builtin_sub_overflow(span.end_ns, span.begin_ns, length_ns)) {
        *length_ns = 0;
    }
    return WEFT_OK;
}

static enum weft_status measure_side(const struct weft_question *question,
                                     const struct weft_inquiry *side, struct weft_result *result,
                                     struct weft_tally **tally, struct weft_error **error)
{
    const struct weft_question own = {&weft_measures_analysis, question->arguments,
                                      question->argument_count, NULL};
    TRY(weft_analysis_collect(side->traces, &own, 1, side->selection, NULL, result, error));
    TRY(weft_result_open_tally(result, "diff/" MEASURES_TALLY, weft_measure_columns, COLUMN_COUNT,
                               0, tally, error));
    return measure_functions(side, result, *tally, error);
}

static void write_key(struct buffer *key, enum measure measure, const char *name,
                      const char *command)
{
    key->length = 0;
    weft_buffer_printf(key, "%c%s%c%s", 'a' + measure, name ? name : "", '\0',
                       command ? command : "");
}

const struct item *weft_comparison_find(struct comparison *comparison, enum measure measure,
                                        const char *name, const char *command)
{
    struct buffer *key = &comparison->key;
    write_key(key, measure, name, command);
    const struct interned *entry =
        key->failed ? NULL : weft_intern_find(&comparison->items, key->bytes, key->length);
    return entry ? entry->value : NULL;
}

struct matcher {
    struct comparison *comparison;
    int side;
};

static int64_t count_far_pieces(const struct weft_histogram *pieces, int64_t other_max_ns)
{
    uint64_t count = 0;
    for (uint32_t bits = 66 - (uint32_t)__builtin_clzll((uint64_t)other_max_ns | 1); bits < 64;
         bits++) {
        count += weft_histogram_count_of_width(pieces, bits);
    }
    return (int64_t)count;
}

static enum weft_status match_row(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    const struct matcher *matcher = context;
    struct comparison *comparison = matcher->comparison;
    const enum measure measure = (enum measure)row->cells[COLUMN_MEASURE].integer;
    const char *name = row->cells[COLUMN_NAME].text;
    const char *command = row->cells[COLUMN_COMMAND].text;
    if (!name && !command) {
        comparison->recorded[matcher->side] |= 1U << measure;
        return WEFT_OK;
    }
    struct buffer *key = &comparison->key;
    write_key(key, measure, name, command);
    struct interned *entry =
        key->failed ? NULL : weft_intern(&comparison->items, key->bytes, key->length);
    if (entry && !entry->value) {
        entry->value = ARENA_NEW(&comparison->items.arena, struct item);
    }
    struct item *item = entry ? entry->value : NULL;
    if (!item) {
        return weft_fail_memory(error);
    }
    const struct weft_histogram *pieces = row->histograms[COLUMN_PIECES];
    item->measure = measure;
    item->name = name ? entry->bytes + 1 : NULL;
    item->command = command ? entry->bytes + strlen(entry->bytes) + 1 : NULL;
    item->sides[matcher->side] = (struct figure){
        (int64_t)weft_histogram_count(pieces),
        MAXIMUM(weft_histogram_total(pieces).integer, 0),
        row->cells[COLUMN_SCATTER].integer,
        weft_histogram_percentile(pieces, 500).integer,
        weft_histogram_percentile(pieces, 990).integer,
        weft_histogram_greatest(pieces).integer,
        count_far_pieces(pieces, item->sides[!matcher->side].max_ns),
    };
    return WEFT_OK;
}

static enum weft_status measure(struct comparison *comparison, const struct weft_question *question,
                                const struct weft_inquiry *after, struct weft_result *results[2],
                                struct weft_error **error)
{
    const struct weft_inquiry *sides[] = {after->before, after};
    struct weft_tally *tallies[2];
    for (int side = BEFORE; side <= AFTER; side++) {
        TRY(find_length(sides[side], &comparison->length_ns[side], error));
        if (comparison->length_ns[side] == 0) {
            return weft_fail(error, WEFT_ERROR_USAGE,
                             "there is nothing %s to compare: no time of the recording is selected",
                             side_names[side]);
        }
    }
    for (int side = BEFORE; side <= AFTER; side++) {
        TRY(weft_result_create(&results[side], error));
        TRY(measure_side(question, sides[side], results[side], &tallies[side], error));
    }
    /* The first comes again, as each is held against the other's longest piece. */
    for (int turn = 0; turn < 3; turn++) {
        TRY(weft_tally_visit(tallies[turn % 2], match_row, &(struct matcher){comparison, turn % 2},
                             error));
    }
    return WEFT_OK;
}

enum weft_status weft_comparison_measure(struct comparison *comparison,
                                         const struct weft_question *question,
                                         const struct weft_inquiry *after, struct weft_table *table,
                                         struct weft_error **error)
{
    struct weft_result *results[2] = {0};
    enum weft_status status = measure(comparison, question, after, results, error);
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; status == WEFT_OK && i < weft_result_warning_count(results[side]); i++) {
            status = weft_table_warn(table, error, "%s", weft_result_warning(results[side], i));
        }
        weft_result_destroy(results[side]);
    }
    return status;
}

void weft_comparison_release(struct comparison *comparison)
{
    weft_intern_release(&comparison->items);
    weft_intern_release(&comparison->workers);
    weft_buffer_release(&comparison->key);
}
