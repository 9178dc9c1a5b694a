/* Text from a trace, made safe for where it goes. */
#ifndef WEFT_TABLE_TEXT_H
#define WEFT_TABLE_TEXT_H

#include <weft/table.h>

#include "base/buffer.h"

/* Returns how many columns of a terminal the appended text takes. */
size_t weft_text_append_clean(struct buffer *buffer, const char *text, enum weft_text_use use);

/* Appends a cell of CSV that a spreadsheet takes for text. `scratch` is overwritten. */
void weft_text_append_csv(struct buffer *buffer, const char *text, enum weft_text_use use,
                          struct buffer *scratch);

/* Appends a number as people see it. */
void weft_quantity_append(struct buffer *buffer, struct weft_cell number, enum weft_unit unit);

#endif
