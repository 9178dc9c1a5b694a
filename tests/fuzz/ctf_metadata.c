/* Metadata in either language, plain or in packets, is refused with a cause or can be compiled. */
#include <stdlib.h>

#include "decode/class.h"
#include "format/ctf/metadata/metadata.h"
#include "support/fuzz.h"

static void compile(const struct schema *schema)
{
    struct decoder decoder = {0};
    struct weft_class *classes = calloc(weft_schema_class_count(schema) + 1, sizeof *classes);
    if (!classes || weft_decoder_compile(&decoder, schema, NULL, classes, 0, NULL) != WEFT_OK) {
        abort();
    }
    weft_decoder_release(&decoder);
    free(classes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct weft_error *cut = NULL;
    struct weft_error *error = NULL;
    struct schema *schema = NULL;
    const struct metadata_input input = {"metadata", (const char *)data, size, &cut, NULL};
    const enum weft_status status = weft_metadata_parse(&input, &schema, &error);
    if (status == WEFT_OK) {
        compile(schema);
    } else if (schema || !error || weft_error_status(error) != status || !weft_error_path(error)) {
        abort();
    }
    weft_schema_destroy(schema);
    weft_error_destroy(error);
    weft_error_destroy(cut);
    return 0;
}
