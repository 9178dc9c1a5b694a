/* Events as CSV, with the columns that a line of JSON has as keys. */
#ifndef WEFT_EXPORT_CSV_H
#define WEFT_EXPORT_CSV_H

#include "export/format.h"

enum weft_status weft_csv_write(const struct weft_traces *traces,
                                const struct weft_selection *selection, struct weft_output *output,
                                struct weft_error **error);

#endif
