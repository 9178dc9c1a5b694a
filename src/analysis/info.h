/* info --events: a row for each field of each kind of event. */
#ifndef WEFT_ANALYSIS_INFO_H
#define WEFT_ANALYSIS_INFO_H

#include <weft/analysis.h>

/* `host` may be NULL for all. */
enum weft_status weft_info_collect_fields(const struct weft_traces *traces,
                                          const struct weft_host *host, struct weft_result *result,
                                          struct weft_error **error);

/* The caller destroys `*table`, after a failure too. */
enum weft_status weft_info_tabulate_fields(struct weft_result *result, struct weft_table **table,
                                           struct weft_error **error);

#endif
