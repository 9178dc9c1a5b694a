/* The end of a Parquet file, which says what its columns are and where their chunks lie. */
#ifndef WEFT_EXPORT_PARQUET_FOOTER_H
#define WEFT_EXPORT_PARQUET_FOOTER_H

#include "export/parquet/pages.h"

#define PARQUET_MAGIC "PAR1"

/* A key in every footer. Its value is the version of the tables' layout. */
#define EXPORT_KEY "weft_export"

/* Zero has no column. */
struct footer {
    VECTOR(struct table_column) columns;
    struct buffer row_groups;
    size_t row_group_count;
    uint64_t row_count;
};

/* `chunks` has an entry for each column. Their pages follow each other from `offset_bytes` on. */
void weft_footer_add_row_group(struct footer *footer, const struct chunk_summary *chunks,
                               size_t row_count, uint64_t offset_bytes);

void weft_footer_write(const struct footer *footer, struct buffer *out);
void weft_footer_release(struct footer *footer);

#endif
