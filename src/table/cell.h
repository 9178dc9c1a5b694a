/* The values of cells, and their order. */
#ifndef WEFT_TABLE_CELL_H
#define WEFT_TABLE_CELL_H

#include <weft/table.h>

#include "base/wide.h"

static inline bool weft_cell_is_number(struct weft_cell cell)
{
    return cell.kind == WEFT_CELL_SIGNED || cell.kind == WEFT_CELL_UNSIGNED;
}

/* Of a number. */
struct wide weft_cell_widen(struct weft_cell cell);

/* Null if the value needs more than 64 bits. */
struct weft_cell weft_cell_narrow(struct wide value);

/* Numbers, then text, then nulls. */
int weft_cell_compare(struct weft_cell a, struct weft_cell b);

#endif
