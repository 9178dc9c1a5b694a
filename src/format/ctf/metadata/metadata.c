#include "format/ctf/metadata/metadata.h"

#include <string.h>

#include "base/limits.h"
#include "base/utf8.h"
#include "format/ctf/metadata/json/json.h"
#include "format/ctf/metadata/packets.h"
#include "format/ctf/metadata/tsdl/tsdl.h"

/* Drops the byte order mark that some editors add, and the zeros of space that was reserved for the
 * file. */
static void trim_text(struct draft *draft)
{
    const size_t bom_length = weft_bom_length(draft->text, draft->length);
    draft->text += bom_length;
    draft->length -= bom_length;
    while (draft->length > 0 && draft->text[draft->length - 1] == '\0') {
        draft->length--;
    }
}

/* Parsing costs by the item, not the byte. Both languages end an item with ; or a comma. */
static enum weft_status check_item_count(const struct draft *draft)
{
    if (draft->length <= LIMIT_METADATA_ITEMS) {
        return WEFT_OK;
    }
    size_t count = 0;
    for (size_t i = 0; i < draft->length && count <= LIMIT_METADATA_ITEMS; i++) {
        count += draft->text[i] == ';' || draft->text[i] == ',';
    }
    if (count > LIMIT_METADATA_ITEMS) {
        return weft_fail_in(draft->error, WEFT_ERROR_LIMIT, draft->path,
                            "the metadata has more than the limit of %d declarations, attributes "
                            "and labels",
                            LIMIT_METADATA_ITEMS);
    }
    return WEFT_OK;
}

/* A cut is stored in `cut`, and what came before it is still used. */
static enum weft_status parse_text(struct draft *draft, struct weft_error **cut)
{
    trim_text(draft);
    if (draft->length == 0) {
        return weft_fail_in(draft->error, WEFT_ERROR_INVALID, draft->path, "the metadata is empty");
    }
    TRY(check_item_count(draft));
    TRY(weft_json_is_metadata(draft) ? weft_json_read(draft, cut) : weft_tsdl_read(draft, cut));
    if (draft->lender) {
        return weft_schema_borrow(draft->schema, draft->lender) ? WEFT_OK
                                                                : weft_fail_memory(draft->error);
    }
    return weft_schema_seal(draft->schema, draft->path, draft->error);
}

static enum weft_status parse_packets(struct draft *draft, const struct metadata_input *input,
                                      struct weft_error **cut)
{
    struct buffer text = {0};
    struct weft_error *fault = NULL;
    enum weft_status status = weft_metadata_join_packets(input, &text, &fault);
    if (status == WEFT_ERROR_TRUNCATED) {
        *cut = fault;
        fault = NULL;
    }
    if (fault) {
        weft_fail_like(draft->error, fault);
        weft_error_destroy(fault);
    } else {
        draft->text = text.bytes;
        draft->length = text.length;
        status = parse_text(draft, cut);
    }
    weft_buffer_release(&text);
    return status;
}

/* A cut explains any other fault, such as a declaration that is missing, so it is the one told. */
static enum weft_status settle(const struct metadata_input *input, const struct weft_error *fault,
                               const struct weft_error *cut, struct weft_error **error)
{
    if (cut && (fault || !input->cut)) {
        return weft_fail_like(error, cut);
    }
    if (fault) {
        return weft_fail_like(error, fault);
    }
    if (cut) {
        weft_fail_like(input->cut, cut);
    }
    return WEFT_OK;
}

enum weft_status weft_metadata_parse(const struct metadata_input *input, struct schema **schema,
                                     struct weft_error **error)
{
    *schema = NULL;
    if (input->length > LIMIT_METADATA_BYTES) {
        return weft_fail_in(error, WEFT_ERROR_LIMIT, input->path,
                            "the metadata is larger than the limit of %d MiB",
                            LIMIT_METADATA_BYTES >> 20);
    }
    struct weft_error *fault = NULL;
    struct weft_error *cut = NULL;
    struct draft draft = {
        .schema = weft_schema_create(),
        .path = input->path,
        .text = input->bytes,
        .length = input->length,
        .error = &fault,
        .cache = input->cache,
    };
    if (!draft.schema) {
        return weft_fail_memory(error);
    }
    if (weft_metadata_has_packets(input)) {
        parse_packets(&draft, input, &cut);
    } else {
        parse_text(&draft, &cut);
    }
    const enum weft_status status = settle(input, fault, cut, error);
    if (draft.claim) {
        const bool can_lend = status == WEFT_OK && !cut && !draft.is_unshareable;
        weft_schema_cache_settle(draft.cache, draft.claim, can_lend ? draft.schema : NULL);
    }
    weft_error_destroy(fault);
    weft_error_destroy(cut);
    weft_draft_release(&draft);
    if (status == WEFT_OK) {
        *schema = draft.schema;
    } else {
        weft_schema_destroy(draft.schema);
    }
    return status;
}
