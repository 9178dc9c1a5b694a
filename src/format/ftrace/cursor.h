/* Reads the numbers and texts of a trace.dat's headers. After a failure it gives zeros and empty
 * texts, so a parser checks `status` only where it would loop or keep something. */
#ifndef WEFT_FORMAT_FTRACE_CURSOR_H
#define WEFT_FORMAT_FTRACE_CURSOR_H

#include "format/ftrace/dat.h"

enum {
    DAT_NAME_BYTES = 256,
    SECTION_HEADER_BYTES = 16,
};

struct dat_cursor {
    struct dat *dat;
    const char *subject; /* for errors: "the event formats" */
    uint64_t position;
    uint64_t end;
    const char *unpacked;  /* what positions count in; NULL for the file */
    uint64_t packed_place; /* where that came from */
    enum weft_status status;
    struct weft_error **error;
};

struct section {
    uint16_t id;
    bool is_compressed;
    uint64_t size_bytes;
};

struct dat_cursor weft_dat_cursor(struct dat *dat, uint64_t offset_bytes, const char *subject,
                                  struct weft_error **error);

/* The nearest offset in the file. */
uint64_t weft_dat_place(const struct dat_cursor *cursor);

/* These keep an earlier failure. */
void weft_dat_fail(struct dat_cursor *cursor, enum weft_status status, const char *format, ...)
    PRINTF_LIKE(3);
void weft_dat_check_memory(struct dat_cursor *cursor, bool fits);

/* Passes over `size_bytes`, and returns a cursor that holds just them. */
struct dat_cursor weft_dat_take_part(struct dat_cursor *cursor, uint64_t size_bytes);

uint64_t weft_dat_take_number(struct dat_cursor *cursor, size_t size_bytes);

/* Up to and with a NUL. */
void weft_dat_take_name(struct dat_cursor *cursor, char name[DAT_NAME_BYTES]);

/* Replaces what `text` holds. A NUL follows. False on failure. */
bool weft_dat_take_text(struct dat_cursor *cursor, uint64_t size_bytes, struct buffer *text);

struct section weft_dat_take_section_header(struct dat_cursor *cursor);

/* Passes over a section, and returns a cursor in its content, which may be kept in `room`. */
struct dat_cursor weft_dat_take_section(struct dat_cursor *cursor, enum section_id id,
                                        struct buffer *room);

#endif
