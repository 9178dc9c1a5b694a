/* Showing a result. Each writer appends to `out`, whose `failed` tells of memory running out. */
#ifndef WEFT_SYNC_REPORT_REPORT_H
#define WEFT_SYNC_REPORT_REPORT_H

#include "sync/sync.h"
#include "table/table.h"
#include "table/text.h"

/* Says what was assumed, left out or not joined. */
enum weft_status weft_sync_add_warnings(struct weft_sync *sync, struct weft_error **error);

void weft_sync_write_json(struct buffer *out, const struct weft_sync *sync);
void weft_sync_write_summary(struct buffer *out, const struct weft_sync *sync);
void weft_sync_write_text(struct buffer *out, const struct weft_sync *sync);
void weft_sync_write_csv(struct buffer *out, const struct weft_sync *sync);
void weft_sync_write_statistics(struct buffer *out, const struct weft_sync *sync);

/* What the first stage read. */
void weft_sync_write_packets(struct buffer *out, const struct weft_sync *sync);

/* Sentences on what limits the accuracy. */
void weft_sync_write_limits(struct buffer *out, const struct weft_sync *sync);

/* The greatest distance from a host's map to one of its bounds; -1 if a bound is missing. */
int64_t weft_host_error_ns(const struct sync_host *host);

/* What its map adds to its first time, and how much faster than the common clock it runs. */
int64_t weft_host_offset_ns(const struct sync_host *host);
double weft_host_drift_ppm(const struct sync_host *host);

/* As the tables write them. The text lasts to the end of the block. */
#define QUANTITY(value, unit)                                                                      \
    weft_quantity_format((int64_t)(value), WEFT_UNIT_##unit, (char[WEFT_QUANTITY_BYTES]){0})

/* Appends sentences as lines that fit a terminal, with control characters escaped. */
void weft_say(struct buffer *out, const char *format, ...) PRINTF_LIKE(2);

/* A table inside a text. Its calls do nothing once `out` has failed. */
struct listing {
    struct buffer *out;
    struct weft_table *table;
};

struct listing weft_listing_begin(struct buffer *out, const struct weft_column *columns,
                                  size_t count);
void weft_listing_add(struct listing listing, const struct weft_cell *cells);

/* Writes at most `limit` rows, or with 0 all, and frees the table. */
void weft_listing_end(struct listing listing, enum weft_table_format format, size_t limit);

#endif
