/* Saves what names the addresses of a recording's call chains. */
#ifndef WEFT_RECORD_SYMBOLS_H
#define WEFT_RECORD_SYMBOLS_H

#include "record/store.h"

/* The kernel's symbols, and each binary that a chain in the file `recording` passes through. */
enum weft_status weft_save_symbols(const struct store *store, int recording,
                                   struct weft_error **error);

#endif
