/* A folder of Parquet files: a table for each event name, and two of the kernel's state. */
#ifndef WEFT_EXPORT_PARQUET_PARQUET_H
#define WEFT_EXPORT_PARQUET_PARQUET_H

#include "export/format.h"

enum weft_status weft_parquet_write(const struct conversion_request *request, const char *folder,
                                    struct weft_error **error);

/* Only the files of an earlier export count. */
bool weft_parquet_owns_file(int folder, const char *name);

#endif
