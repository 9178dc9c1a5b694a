/* A partial result that is accepted can be shown, and stored in a form that is accepted again. */
#include <stdlib.h>

#include "support/fuzz.h"
#include "table/result.h"

static enum weft_status read_figures(void *context, const struct weft_tally_row *row,
                                     struct weft_error **error)
{
    (void)error;
    const struct weft_tally *tally = context;
    for (size_t i = 0; i < tally->column_count; i++) {
        (void)weft_histogram_percentile(row->histograms[i], 500);
        (void)weft_histogram_mean(row->histograms[i]);
    }
    return WEFT_OK;
}

static void show(struct weft_tally *tally)
{
    struct weft_table *table = NULL;
    struct weft_output *output = NULL;
    (void)weft_tally_visit(tally, read_figures, tally, NULL);
    if (weft_tally_to_table(tally, &table, NULL) == WEFT_OK &&
        weft_output_open("/dev/null", &output, NULL) == WEFT_OK) {
        for (uint32_t format = WEFT_TABLE_ALIGNED; format <= WEFT_TABLE_CSV; format++) {
            const struct weft_table_options options = {.size = sizeof options, .format = format};
            (void)weft_table_write(table, &options, output, NULL);
        }
    }
    weft_output_close(output);
    weft_table_destroy(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct weft_result *result = NULL;
    if (weft_result_decode((const char *)data, size, "input", &result, NULL) != WEFT_OK) {
        return 0;
    }
    for (size_t i = 0; i < result->tallies.by_number.count; i++) {
        show(result->tallies.by_number.items[i]->value);
    }
    char *bytes = NULL;
    size_t length = 0;
    struct weft_result *copy = NULL;
    if (weft_result_encode(result, &bytes, &length, NULL) != WEFT_OK ||
        weft_result_decode(bytes, length, "copy", &copy, NULL) != WEFT_OK) {
        abort();
    }
    (void)weft_result_merge(result, copy, NULL);
    weft_result_destroy(copy);
    weft_result_destroy(result);
    free(bytes);
    return 0;
}
