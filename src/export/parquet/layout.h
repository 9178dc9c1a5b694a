/* Which column each field of a class goes to. All classes of one name share a table. */
#ifndef WEFT_EXPORT_PARQUET_LAYOUT_H
#define WEFT_EXPORT_PARQUET_LAYOUT_H

#include "decode/class.h"
#include "export/parquet/tables.h"

#define NO_COLUMN UINT32_MAX

/* Shaped like its type. Every number, text and BLOB has a column, except the reader's own. */
struct field_layout {
    const struct weft_type *type; /* NULL for a scope that is absent */
    struct field_layout *parts;
    uint32_t column;
    struct cell cell; /* these two are the column's */
    struct cell is_given;
};

/* Members of the body's scopes. Most are integers that lie in the trace just as in their cells, so
 * one step copies all that are neighbours. */
struct member_step {
    uint32_t alignment_mask;
    uint32_t offset_bytes; /* in the row */
    uint32_t size_bytes;
    const struct field_layout *other; /* NULL for such integers */
};

struct class_layout {
    struct parquet_table *table; /* NULL until an event of this name is exported */
    const char *name;            /* NULL if the class is not exported */
    uint32_t host_index;
    uint32_t step_count;
    const struct member_step *steps;
    bool is_plain; /* the steps only copy, and nothing else is needed */
    bool needs_slots;
    bool has_packet_columns;

    const struct weft_class *event_class;
    struct class_layout *next_of_name;
    struct field_layout *scopes;
};

/* Completes `first` and those that follow it, and adds their columns to its table. */
enum weft_status weft_lay_out_classes(struct class_layout *first, struct arena *arena,
                                      struct weft_error **error);

/* Puts the event's fields into the open row, and says how much its lists and strings take. */
enum weft_status weft_shred_event(const struct class_layout *layout, const struct weft_event *event,
                                  size_t *bytes, struct weft_error **error);

#endif
