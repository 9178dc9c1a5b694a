/* Tables and tallies as text, so that a test can state a whole answer. */
#ifndef WEFT_TESTS_RESULT_ROWS_H
#define WEFT_TESTS_RESULT_ROWS_H

#include <weft/tally.h>

#include "support/fixture.h"

#define NUMBER(value) weft_cell_signed(value)
#define TEXT(value) weft_cell_text(value)
#define NOTHING ((struct weft_cell){0})
#define CELLS(...) ((const struct weft_cell[]){__VA_ARGS__})

const char *rows_of_table(struct fixture *fixture, const struct weft_table *table,
                          enum weft_table_format format, size_t limit);

/* As CSV, without the header. */
const char *rows_of_tally(struct fixture *fixture, const struct weft_tally *tally);

#endif
