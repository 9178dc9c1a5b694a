/* From a record to an event. Most are packed like any tracepoint. Those that hold addresses of
 * strings or of code get the texts that the file has for them. */
#ifndef WEFT_FORMAT_FTRACE_RECORDS_H
#define WEFT_FORMAT_FTRACE_RECORDS_H

#include "format/ftrace/page.h"

enum {
    RECORD_ID_BYTES = 2,
    MOST_COPIED_BYTES = 64,
};

/* Adds a `format` text to the file's. One that cannot be parsed is left out, with a warning. */
enum weft_status weft_dat_add_format(struct dat *dat, const char *system, const struct buffer *text,
                                     uint64_t offset_bytes, struct weft_error **error);

/* Makes `entries`, once all formats are added. False when memory runs out. */
bool weft_dat_list_entries(struct dat *dat);

/* Declares a class for each format, or only for those that the index met. */
enum weft_status weft_dat_declare(struct dat *dat, bool only_met, struct stream_schema *stream,
                                  struct weft_error **error);

/* Appends the event's fields. With a NULL `out`, it only checks them. */
enum weft_status weft_dat_pack(const struct block *block, const struct record *record,
                               struct buffer *out, struct weft_error **error);

#endif
