/* Facts as rows, with everything named: what Python and Parquet give. */
#ifndef WEFT_ANALYSIS_FACT_ROWS_H
#define WEFT_ANALYSIS_FACT_ROWS_H

#include <weft/facts.h>

enum fact_list_index {
    LIST_RUNS,
    LIST_MODES,
    LIST_FREQUENCIES,
    LIST_IDLE_STATES,
    LIST_WAITS,
    LIST_SAMPLES,
    LIST_SYSCALLS,
    LIST_INTERRUPTS,
    LIST_DISK_REQUESTS,
    LIST_PACKETS,
    LIST_SPANS,
    LIST_COUNT,
};

enum {
    FACT_COLUMN_LIMIT = 16
};

struct fact_column {
    const char *name;
    enum weft_unit unit;
    bool is_text; /* else a signed number */
};

const char *weft_fact_list_name(size_t list);

/* Returns how many it has filled in. */
size_t weft_fact_list_columns(size_t list, struct fact_column columns[FACT_COLUMN_LIMIT]);

/* The cells are lent for the call. */
typedef enum weft_status fact_row_taker(void *context, size_t list, const struct weft_cell *cells,
                                        struct weft_error **error);

struct fact_request {
    const struct weft_traces *traces;
    const struct weft_selection *selection;
    unsigned lists; /* a bit for each */
    fact_row_taker *take;
    void *context;
};

/* Host by host, each fact as it becomes final. The warnings go to `result`. */
enum weft_status weft_fact_rows_list(const struct fact_request *request, struct weft_result *result,
                                     struct weft_error **error);

#endif
