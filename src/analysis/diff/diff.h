/* Two recordings, measured under the same names. */
#ifndef WEFT_ANALYSIS_DIFF_DIFF_H
#define WEFT_ANALYSIS_DIFF_DIFF_H

#include <weft/analysis.h>

#include "base/buffer.h"
#include "base/intern.h"

/* Each is a sum of pieces of time. */
enum measure {
    MEASURE_SPAN,
    MEASURE_OUTER_SPAN, /* one that is inside no other, by command: the work that was done */
    MEASURE_CALL,       /* without its idle sleep */
    MEASURE_IDLE_CALL,  /* the whole of one that has some */
    MEASURE_CPU,
    MEASURE_WAIT_CPU,
    MEASURE_UNINTERRUPTIBLE,
    MEASURE_BLOCKED_IN_SPAN,
    MEASURE_FUNCTION,
    MEASURE_COUNT,
};

enum measure_column {
    COLUMN_MEASURE,
    COLUMN_NAME,    /* null if the command is all */
    COLUMN_COMMAND, /* or null */
    COLUMN_SCATTER,
    COLUMN_PIECES,
    COLUMN_COUNT,
};

extern const struct weft_analysis_option weft_diff_options[];

/* measures.c: fills a tally of those columns from facts and spans. A row with no name and no
 * command says that a host records its measure. */
extern const struct weft_analysis weft_measures_analysis;
extern const struct weft_tally_column weft_measure_columns[COLUMN_COUNT];
#define MEASURES_TALLY "measures"

/* Zero is none. */
struct pieces {
    struct weft_histogram *lengths;
    double count;
    double mean_ns;
    double squares; /* of the distances from that */
};

/* False when memory runs out. */
bool weft_pieces_add(struct pieces *pieces, int64_t length_ns);
enum weft_status weft_pieces_store(const struct pieces *pieces, enum measure measure,
                                   const char *name, const char *command, struct weft_tally *tally,
                                   struct weft_error **error);

enum {
    BEFORE,
    AFTER,
    WIDTH_COUNT = 65,
};

struct figure {
    int64_t count;
    int64_t total_ns;
    int64_t scatter_ns; /* at least the root of the pieces' squares */
    int64_t p50_ns;
    int64_t p99_ns;
    int64_t max_ns;
    int64_t far_count; /* of pieces over twice as long as any on the other side */
};

struct item {
    enum measure measure;
    const char *name;
    const char *command;
    struct figure sides[2];
};

struct comparison {
    struct intern_set items;   /* each to its item */
    struct intern_set workers; /* the commands whose time goes with the work, not with the clock */
    struct buffer key;
    unsigned recorded[2]; /* a bit for each measure */
    int64_t length_ns[2];
    double scale; /* of work, from before to after */
    double time_scale;
    const char *work_name; /* of the span that counts it; or NULL */
    int64_t work_counts[2];
    bool is_scaled_by_calls;
    bool lists_all;
    double budget_ns; /* that a change is held against */
};

/* sides.c. Warnings go to `table`. */
enum weft_status weft_comparison_measure(struct comparison *comparison,
                                         const struct weft_question *question,
                                         const struct weft_inquiry *after, struct weft_table *table,
                                         struct weft_error **error);
const struct item *weft_comparison_find(struct comparison *comparison, enum measure measure,
                                        const char *name, const char *command);
void weft_comparison_release(struct comparison *comparison);

static inline struct item *weft_comparison_item(const struct comparison *comparison, size_t index)
{
    return comparison->items.by_number.items[index]->value;
}

static inline bool weft_comparison_has(const struct comparison *comparison, enum measure measure)
{
    return (comparison->recorded[BEFORE] & comparison->recorded[AFTER]) >> measure & 1;
}

/* work.c: sets the scales and the budget. `by` is the argument `scale`, or NULL. */
enum weft_status weft_comparison_scale(struct comparison *comparison, const char *by,
                                       struct weft_error **error);

/* noise.c: whether an item's total, median or 99th percentile changed by more than noise. */
bool weft_total_has_changed(const struct comparison *comparison, const struct item *item);
bool weft_median_has_changed(const struct comparison *comparison, const struct item *item);
bool weft_tail_has_changed(const struct comparison *comparison, const struct item *item);

#endif
