#include "model/schema.h"

#include <string.h>

#include "base/error.h"
#include "base/limits.h"

struct schema *weft_schema_create(void)
{
    return calloc(1, sizeof(struct schema));
}

void weft_schema_destroy(struct schema *schema)
{
    if (!schema) {
        return;
    }
    for (size_t i = 0; !schema->lender && i < schema->streams.count; i++) {
        VECTOR_RELEASE(&schema->streams.items[i]->events);
    }
    VECTOR_RELEASE(&schema->streams);
    VECTOR_RELEASE(&schema->clocks);
    VECTOR_RELEASE(&schema->env);
    weft_arena_release(&schema->arena);
    free(schema);
}

enum weft_status weft_schema_new_type(struct schema *schema, enum weft_kind kind, const char *path,
                                      struct weft_type **type, struct weft_error **error)
{
    if (++schema->type_count > LIMIT_TYPE_COUNT) {
        return weft_fail_in(error, WEFT_ERROR_LIMIT, path,
                            "declares more than the limit of %d fields, once aliases are expanded",
                            LIMIT_TYPE_COUNT);
    }
    *type = ARENA_NEW(&schema->arena, struct weft_type);
    if (!*type) {
        return weft_fail_memory(error);
    }
    **type = (struct weft_type){.kind = kind, .alignment_bits = 1, .base = 10, .unit_bytes = 1};
    return WEFT_OK;
}

struct sealing {
    struct schema *schema;
    const char *path;
    struct weft_error **error;
};

static enum weft_status give_slot(const struct sealing *sealing, struct weft_type *source,
                                  uint16_t *last_slot)
{
    struct weft_type *owner = source;
    while (owner->slot_sharer) {
        owner = owner->slot_sharer;
    }
    if (owner->slot == 0) {
        if (*last_slot == LIMIT_SLOTS) {
            return weft_fail_in(sealing->error, WEFT_ERROR_LIMIT, sealing->path,
                                "an event has more than the limit of %d lengths and selectors",
                                LIMIT_SLOTS);
        }
        owner->slot = ++*last_slot;
        sealing->schema->slot_count = MAXIMUM(sealing->schema->slot_count, owner->slot);
    }
    source->slot = owner->slot;
    return WEFT_OK;
}

static enum weft_status seal_type(const struct sealing *sealing, struct weft_type *type, int depth,
                                  uint16_t *last_slot)
{
    if (!type) {
        return WEFT_OK;
    }
    if (depth > LIMIT_TYPE_DEPTH) {
        return weft_fail_in(sealing->error, WEFT_ERROR_LIMIT, sealing->path,
                            "types nest deeper than the limit of %d", LIMIT_TYPE_DEPTH);
    }
    if (type->is_source) {
        TRY(give_slot(sealing, type, last_slot));
    }
    if (type->kind == WEFT_KIND_TEXT || type->kind == WEFT_KIND_BLOB ||
        (weft_type_is_integer(type) && type->size_bits == 0)) {
        type->alignment_bits = MAXIMUM(type->alignment_bits, 8);
    }
    for (uint32_t i = 0; i < type->child_count; i++) {
        struct weft_type *child = type->children[i].type;
        TRY(seal_type(sealing, child, depth + 1, last_slot));
        if (type->kind == WEFT_KIND_STRUCTURE || type->kind == WEFT_KIND_ARRAY) {
            type->alignment_bits = MAXIMUM(type->alignment_bits, child->alignment_bits);
        }
    }
    struct schema *schema = sealing->schema;
    schema->largest_alignment_bits = MAXIMUM(schema->largest_alignment_bits, type->alignment_bits);
    return WEFT_OK;
}

static int compare_streams(const void *a, const void *b)
{
    return COMPARE((*(struct stream_schema *const *)a)->id,
                   (*(struct stream_schema *const *)b)->id);
}

static int compare_events(const void *a, const void *b)
{
    return COMPARE(((const struct event_schema *)a)->id, ((const struct event_schema *)b)->id);
}

/* Classes that are never decoded together reuse the same slots. */
static enum weft_status seal_events(const struct sealing *sealing, struct stream_schema *stream)
{
    uint16_t stream_slots = sealing->schema->packet_slots;
    TRY(seal_type(sealing, stream->event_header, 0, &stream_slots));
    TRY(seal_type(sealing, stream->common_context, 0, &stream_slots));
    VECTOR_SORT(&stream->events, compare_events);
    for (size_t i = 0; i < stream->events.count; i++) {
        uint16_t last_slot = stream_slots;
        TRY(seal_type(sealing, stream->events.items[i].specific_context, 0, &last_slot));
        TRY(seal_type(sealing, stream->events.items[i].payload, 0, &last_slot));
    }
    return WEFT_OK;
}

enum weft_status weft_schema_seal(struct schema *schema, const char *path,
                                  struct weft_error **error)
{
    const struct sealing sealing = {schema, path, error};
    uint16_t header_slots = 0;
    schema->largest_alignment_bits = 8;
    TRY(seal_type(&sealing, schema->packet_header, 0, &header_slots));
    schema->packet_slots = header_slots;

    VECTOR_SORT(&schema->streams, compare_streams);
    for (size_t i = 0; i < schema->streams.count; i++) {
        uint16_t last_slot = header_slots;
        TRY(seal_type(&sealing, schema->streams.items[i]->packet_context, 0, &last_slot));
        schema->packet_slots = MAXIMUM(schema->packet_slots, last_slot);
    }
    for (size_t i = 0; i < schema->streams.count; i++) {
        TRY(seal_events(&sealing, schema->streams.items[i]));
    }
    return WEFT_OK;
}

bool weft_schema_borrow(struct schema *schema, const struct schema *lender)
{
    schema->lender = lender;
    schema->packet_header = lender->packet_header;
    schema->type_count = lender->type_count;
    schema->packet_slots = lender->packet_slots;
    schema->slot_count = lender->slot_count;
    schema->largest_alignment_bits = lender->largest_alignment_bits;
    /* A clock that is only implied. */
    for (size_t i = schema->clocks.count; i < lender->clocks.count; i++) {
        if (!VECTOR_PUSH(&schema->clocks, lender->clocks.items[i])) {
            return false;
        }
    }
    for (size_t i = 0; i < lender->streams.count; i++) {
        struct stream_schema *stream =
            weft_arena_copy(&schema->arena, lender->streams.items[i], sizeof *stream);
        if (!stream || !VECTOR_PUSH(&schema->streams, stream)) {
            return false;
        }
        for (size_t k = 0; k < lender->clocks.count; k++) {
            if (stream->clock == lender->clocks.items[k]) {
                stream->clock = schema->clocks.items[k];
            }
        }
    }
    return true;
}

const struct env_entry *weft_schema_env(const struct schema *schema, const char *name)
{
    for (size_t i = schema->env.count; i > 0; i--) {
        if (strcmp(schema->env.items[i - 1].name, name) == 0) {
            return &schema->env.items[i - 1];
        }
    }
    return NULL;
}

const char *weft_schema_env_text(const struct schema *schema, const char *name)
{
    const struct env_entry *entry = weft_schema_env(schema, name);
    return entry ? entry->text : NULL;
}
