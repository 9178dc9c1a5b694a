/* The rows of a time series, which come in any order and fill its tally a few periods at a time. */
#ifndef WEFT_TABLE_SERIES_H
#define WEFT_TABLE_SERIES_H

#include "table/row_store.h"
#include "table/tally.h"

/* A stored row has the tally's cells, which begin with those of its period, and then how many more
 * periods it stands for. So a long wait is one row. Any histogram is of the tally's last column. */
struct series {
    struct weft_tally *tally; /* NULL until an analysis takes the series */
    const char *name;         /* of that */
    struct row_store store;
    batch_places batches; /* each in the order of time */
    struct row_merge merge;
    VECTOR(struct weft_cell *) repeated; /* rows, each as it will be in the next period */
};

/* NULL when memory runs out. */
struct series *weft_series_create(void);
void weft_series_destroy(struct series *series);

/* Replaces the rows of the tally with those of the next periods. */
enum weft_status weft_series_step(struct series *series, bool *is_last, struct weft_error **error);

#endif
