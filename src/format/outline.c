#include "format/outline.h"

#include "base/error.h"
#include "base/intern.h"
#include "format/origin.h"
#include "format/repeats.h"
#include "trace/group.h"

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return weft_hash_integer(hash + (text ? weft_hash_bytes(text, strlen(text)) : 1));
}

static uint64_t hash_type(uint64_t hash, const struct weft_type *type)
{
    if (!type) {
        return weft_hash_integer(hash + 1);
    }
    const uint64_t facts[] = {type->kind,   type->size_bits,   type->roles,      type->extent,
                              type->length, type->label_count, type->child_count};
    hash = weft_hash_integer(hash + weft_hash_bytes((const char *)facts, sizeof facts));
    for (uint32_t i = 0; i < type->label_count; i++) {
        hash = hash_text(hash, type->labels[i].name);
    }
    for (uint32_t i = 0; i < type->child_count; i++) {
        hash = hash_type(hash_text(hash, type->children[i].name), type->children[i].type);
    }
    return hash;
}

static uint64_t hash_classes(const struct schema *schema)
{
    uint64_t hash = hash_type(0, schema->packet_header);
    for (size_t i = 0; i < schema->streams.count; i++) {
        const struct stream_schema *stream = schema->streams.items[i];
        hash = hash_type(hash + (stream->clock != NULL), stream->packet_context);
        hash = hash_type(hash_type(hash, stream->event_header), stream->common_context);
        for (size_t k = 0; k < stream->events.count; k++) {
            const struct event_schema *event = &stream->events.items[k];
            hash = hash_text(hash + (uint64_t)event->log_level, event->name);
            hash = hash_type(hash_type(hash, event->specific_context), event->payload);
        }
    }
    return hash;
}

/* All but the environment. */
static void wire_folder(struct wire *wire, struct found_trace *found, struct schema *schema,
                        struct clock_schema *clock)
{
    struct producer *producer = &found->producer;
    const char **texts[] = {
        &found->format_name, &schema->name_space, &schema->name,      &schema->uid,
        &clock->uid,         &producer->hostname, &producer->boot_id, &producer->kernel_release};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        weft_wire_text(wire, texts[i]);
    }
    WIRE(wire, found->outline);
    WIRE(wire, found->stands_alone);
    WIRE(wire, schema->ctf_version);
    WIRE(wire, clock->frequency); /* 0 if there is no clock */
    WIRE(wire, clock->offset_seconds);
    WIRE(wire, clock->offset_cycles);
    WIRE(wire, producer->dialect);
    WIRE(wire, producer->domain);
    WIRE(wire, producer->has_raw_clock);
}

static void wire_entry(struct wire *wire, struct env_entry *entry)
{
    weft_wire_text(wire, &entry->name);
    weft_wire_text(wire, &entry->text);
    WIRE(wire, entry->integer);
}

enum weft_status weft_outline_write(struct wire *wire, struct found_trace *found, struct map *kinds,
                                    struct weft_error **error)
{
    struct schema *schema = found->schema;
    struct folder_outline *outline = &found->outline;
    const uintptr_t types = (uintptr_t)weft_schema_owner(schema);
    const uint64_t *classes = weft_map_get(kinds, types);
    if (!classes) {
        const uint64_t hash = hash_classes(schema);
        classes = weft_arena_copy(&found->arena, &hash, sizeof hash);
        TRY(classes && weft_map_put(kinds, types, (void *)classes) ? WEFT_OK
                                                                   : weft_fail_memory(error));
    }
    outline->kind = weft_hash_integer(weft_hash_integer(*classes + found->producer.dialect) +
                                      found->producer.domain);
    outline->class_count = weft_schema_class_count(schema);
    outline->declaration_count = weft_declaration_count(found);
    if (found->series != 0) {
        outline->likeness = found->series;
    } else if (weft_may_be_duplicate(found)) {
        struct digest digest;
        TRY(weft_digest_files(found, 0, &digest, error));
        outline->likeness = hash_text(0, digest.text) | 1;
    }
    const struct clock_schema *own_clock = weft_schema_clock(schema);
    struct clock_schema clock = own_clock ? *own_clock : (struct clock_schema){0};
    wire_folder(wire, found, schema, &clock);
    WIRE(wire, schema->env.count);
    for (size_t i = 0; i < schema->env.count; i++) {
        wire_entry(wire, &schema->env.items[i]);
    }
    return WEFT_OK;
}

static bool read_schema(struct wire *wire, struct found_trace *found, struct schema *schema)
{
    struct clock_schema *clock = ARENA_NEW(&schema->arena, struct clock_schema);
    struct stream_schema *stream = ARENA_NEW(&schema->arena, struct stream_schema);
    if (!clock || !stream || !VECTOR_PUSH(&schema->streams, stream)) {
        return false;
    }
    wire_folder(wire, found, schema, clock);
    stream->clock = clock->frequency > 0 ? clock : NULL;
    size_t count = 0;
    WIRE(wire, count);
    if (!VECTOR_RESERVE(&schema->env, count)) {
        return false;
    }
    while (schema->env.count < count) {
        wire_entry(wire, &schema->env.items[schema->env.count++]);
    }
    return true;
}

enum weft_status weft_outline_read(struct wire *wire, struct found_trace *found,
                                   struct weft_error **error)
{
    struct found_trace known = {0};
    struct found_trace *read = found->schema ? &known : found;
    read->schema = weft_schema_create();
    read->is_outlined = true;
    const bool fits = read->schema && read_schema(wire, read, read->schema);
    found->outline = read->outline;
    weft_schema_destroy(known.schema);
    return fits ? WEFT_OK : weft_fail_memory(error);
}
