/* A table for each kind of fact. */
#ifndef WEFT_EXPORT_PARQUET_FACT_TABLES_H
#define WEFT_EXPORT_PARQUET_FACT_TABLES_H

#include <weft/cursor.h>

#include "base/intern.h"
#include "export/parquet/tables.h"

#define STATE_FOLDER "state"

/* That folder must exist, and `texts` must outlast the tables. */
enum weft_status weft_parquet_add_facts(struct parquet_tables *tables,
                                        const struct weft_traces *traces,
                                        const struct weft_selection *selection,
                                        struct intern_set *texts, struct weft_error **error);

#endif
