#include "table/rows.h"

#include <string.h>

const char *rows_of_table(struct fixture *fixture, const struct weft_table *table,
                          enum weft_table_format format, size_t limit)
{
    const struct weft_table_options options = {
        .size = sizeof options, .limit = limit, .format = format};
    struct weft_output *output = NULL;
    assert_ok(fixture, weft_output_open(fixture_path(fixture, "rows"), &output, &fixture->error));
    assert_ok(fixture, weft_table_write(table, &options, output, &fixture->error));
    assert_ok(fixture, weft_output_commit(output, &fixture->error));
    weft_output_close(output);
    return fixture_read(fixture, "rows", NULL);
}

const char *rows_of_tally(struct fixture *fixture, const struct weft_tally *tally)
{
    struct weft_table *table = NULL;
    assert_ok(fixture, weft_tally_to_table(tally, &table, &fixture->error));
    const char *text = rows_of_table(fixture, table, WEFT_TABLE_CSV, 0);
    weft_table_destroy(table);
    return strchr(text, '\n') + 1;
}
