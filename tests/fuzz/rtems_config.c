/* The INI file of event names. Whatever it accepts must give metadata that parses. */
#include <stdlib.h>

#include "format/ctf/metadata/metadata.h"
#include "format/rtems/metadata.h"
#include "support/fuzz.h"

static void check_metadata(const struct renaming *renaming)
{
    struct vocabulary vocabulary;
    weft_rtems_vocabulary_load(&vocabulary, RTEMS_NEWEST_VERSION);
    struct buffer text = {0};
    if (weft_rtems_metadata_write(&vocabulary, renaming, &text, NULL) != WEFT_OK) {
        abort();
    }
    const struct metadata_input input = {"metadata", text.bytes, text.length, NULL, NULL};
    struct schema *schema = NULL;
    if (weft_metadata_parse(&input, &schema, NULL) != WEFT_OK) {
        abort();
    }
    weft_schema_destroy(schema);
    weft_buffer_release(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct renaming renaming = {0};
    if (weft_rtems_config_load(fuzz_write("names.ini", data, size), &renaming, NULL) == WEFT_OK) {
        check_metadata(&renaming);
    }
    weft_arena_release(&renaming.arena);
    return 0;
}
