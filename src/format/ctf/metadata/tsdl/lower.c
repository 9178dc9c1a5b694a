/* From the root blocks of a TSDL text, in whatever order they came, to a schema. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "format/ctf/metadata/classes.h"
#include "format/ctf/metadata/tsdl/parser.h"

enum {
    UUID_TEXT_LENGTH = 36,
    LOWEST_LOG_LEVEL = 14,
};

struct lowering {
    struct draft *draft;
    struct schema *schema;
    struct expansion expansion;
    struct class_list classes;
    struct map env;
    bool has_trace;
    bool has_stream_without_id;
};

static bool parse_uuid(const char *text, uint8_t bytes[16])
{
    for (int i = 0; i < 16; i++, text += 2) {
        if ((i == 4 || i == 6 || i == 8 || i == 10) && *text++ != '-') {
            return false;
        }
        if (weft_tsdl_digit_value(text[0]) > 15 || weft_tsdl_digit_value(text[1]) > 15) {
            return false;
        }
        bytes[i] = (uint8_t)(weft_tsdl_digit_value(text[0]) << 4 | weft_tsdl_digit_value(text[1]));
    }
    return *text == '\0';
}

/* `*uid` becomes the UUID in lower case, if the block has one. */
static enum weft_status get_uuid(const struct lowering *lowering, const struct block *block,
                                 uint8_t bytes[16], const char **uid)
{
    const struct attribute *uuid = NULL;
    TRY(weft_tsdl_find(block, "uuid", &uuid));
    if (!uuid) {
        return WEFT_OK;
    }
    if (uuid->kind != VALUE_STRING || !parse_uuid(uuid->text->text, bytes)) {
        return weft_tsdl_wrong_value(block, uuid, "a UUID in quotes");
    }
    char *text = weft_arena_text(&lowering->schema->arena, uuid->text->text);
    if (!text) {
        return weft_fail_memory(lowering->draft->error);
    }
    for (int i = 0; i < UUID_TEXT_LENGTH; i++) {
        text[i] |= 0x20; /* which digits and dashes already have */
    }
    *uid = text;
    return WEFT_OK;
}

static enum weft_status lower_env(struct lowering *lowering, const struct block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        const struct attribute *attribute = &block->attributes[i];
        struct env_entry *entry = ARENA_NEW(&lowering->draft->arena, struct env_entry);
        if (!entry) {
            return weft_fail_memory(lowering->draft->error);
        }
        entry->name = attribute->name->text;
        if (attribute->kind == VALUE_TYPE) {
            return weft_tsdl_wrong_value(block, attribute, "a string or an integer");
        }
        if (attribute->kind == VALUE_NUMBER) {
            entry->integer =
                (int64_t)(attribute->is_negative ? 0 - attribute->magnitude : attribute->magnitude);
        } else {
            entry->text = attribute->text->text;
        }
        if (!VECTOR_PUSH(&lowering->schema->env, *entry) ||
            !weft_map_put(&lowering->env, attribute->name->number, entry)) {
            return weft_fail_memory(lowering->draft->error);
        }
    }
    return WEFT_OK;
}

/* Whole seconds move out of the offset in cycles, which may be negative. */
static enum weft_status get_clock_offset(const struct block *block, struct clock_schema *clock)
{
    const struct attribute *offset = NULL;
    TRY(weft_tsdl_get_signed(block, "offset_s", &clock->offset_seconds));
    TRY(weft_tsdl_find(block, "offset", &offset));
    if (!offset) {
        return WEFT_OK;
    }
    if (offset->kind != VALUE_NUMBER) {
        return weft_tsdl_wrong_value(block, offset, "an integer");
    }
    uint64_t seconds = offset->magnitude / clock->frequency;
    clock->offset_cycles = offset->magnitude % clock->frequency;
    if (offset->is_negative && clock->offset_cycles > 0) {
        seconds++;
        clock->offset_cycles = clock->frequency - clock->offset_cycles;
    }
    int64_t *total = &clock->offset_seconds;
    const bool overflows = offset->is_negative ? __builtin_sub_overflow(*total, seconds, total)
                                               : __builtin_add_overflow(*total, seconds, total);
    return overflows ? weft_tsdl_wrong_value(block, offset, "within 2^63 seconds") : WEFT_OK;
}

static bool is_lttng_clock(const struct lowering *lowering, const struct clock_schema *clock)
{
    const struct name *key = weft_draft_find_name(lowering->draft, "tracer_name");
    const struct env_entry *tracer = key ? weft_map_get(&lowering->env, key->number) : NULL;
    return tracer && tracer->text && weft_starts_with(tracer->text, "lttng") &&
           strcmp(clock->name, "monotonic") == 0;
}

static enum weft_status lower_clock(struct lowering *lowering, const struct block *block)
{
    struct clock_schema *clock = ARENA_NEW(&lowering->schema->arena, struct clock_schema);
    if (!clock) {
        return weft_fail_memory(lowering->draft->error);
    }
    uint8_t uuid[16];
    clock->frequency = NS_PER_SECOND;
    TRY(weft_tsdl_require(block, "name"));
    TRY(weft_tsdl_get_text(block, "name", &clock->name));
    TRY(weft_tsdl_get_text(block, "description", &clock->description));
    TRY(get_uuid(lowering, block, uuid, &clock->uid));
    TRY(weft_tsdl_get_unsigned(block, "freq", &clock->frequency));
    if (clock->frequency == 0) {
        return weft_draft_fail(lowering->draft, block->offset, "a clock has a frequency of 0");
    }
    TRY(weft_tsdl_get_unsigned(block, "precision", &clock->precision_cycles));
    TRY(get_clock_offset(block, clock));
    TRY(weft_tsdl_get_boolean(block, "absolute", &clock->from_unix_epoch));
    /* LTTng's offset counts from the epoch, though its metadata does not say so. */
    clock->from_unix_epoch |= is_lttng_clock(lowering, clock);

    struct name *name = NULL;
    TRY(weft_draft_name(lowering->draft, clock->name, strlen(clock->name), &name));
    if (name->clock) {
        return WEFT_OK; /* metadata that is written again repeats its clock */
    }
    name->clock = clock;
    return VECTOR_PUSH(&lowering->schema->clocks, clock) ? WEFT_OK
                                                         : weft_fail_memory(lowering->draft->error);
}

static enum weft_status lower_scope(struct lowering *lowering, const struct block *block,
                                    const char *name, enum weft_scope scope,
                                    struct weft_type **type)
{
    const struct draft_type *declared = NULL;
    TRY(weft_tsdl_get_type(block, name, &declared));
    TRY(weft_expand_scope(&lowering->expansion, scope, declared, type));
    return weft_tsdl_assign_roles(&lowering->expansion);
}

static enum weft_status check_version(const struct block *block)
{
    uint64_t major = 0;
    uint64_t minor = 0;
    TRY(weft_tsdl_require(block, "major"));
    TRY(weft_tsdl_require(block, "minor"));
    TRY(weft_tsdl_get_unsigned(block, "major", &major));
    TRY(weft_tsdl_get_unsigned(block, "minor", &minor));
    if (major != 1 || minor != 8) {
        return weft_draft_fail_as(block->draft, WEFT_ERROR_UNSUPPORTED, block->offset,
                                  "the trace has version %" PRIu64 ".%" PRIu64
                                  "; TSDL is read only as CTF 1.8",
                                  major, minor);
    }
    return WEFT_OK;
}

static enum weft_status lower_trace(struct lowering *lowering, const struct block *block)
{
    struct schema *schema = lowering->schema;
    if (lowering->has_trace) {
        return weft_draft_fail(lowering->draft, block->offset, "the trace is declared twice");
    }
    lowering->has_trace = true;
    TRY(check_version(block));
    int order = ORDER_NATIVE;
    TRY(weft_tsdl_get_byte_order(block, &order));
    if (order == ORDER_NATIVE) {
        return weft_draft_fail(lowering->draft, block->offset,
                               "the trace needs a `byte_order` of le, be or network");
    }
    lowering->expansion.native_is_big_endian = order == ORDER_BIG;
    TRY(get_uuid(lowering, block, schema->uuid, &schema->uid));
    schema->has_uuid = schema->uid != NULL;
    return lower_scope(lowering, block, "packet.header", WEFT_SCOPE_PACKET_HEADER,
                       &schema->packet_header);
}

static enum weft_status lower_stream(struct lowering *lowering, const struct block *block)
{
    uint64_t id = 0;
    TRY(weft_tsdl_get_unsigned(block, "id", &id));
    lowering->has_stream_without_id |= !weft_tsdl_has(block, "id");
    if (lowering->has_stream_without_id && lowering->schema->streams.count > 0) {
        return weft_draft_fail(lowering->draft, block->offset,
                               "there are several streams, so each needs an `id`");
    }
    if (!lowering->has_stream_without_id && !lowering->schema->packet_header) {
        return weft_draft_fail(lowering->draft, block->offset,
                               "a stream has an `id`, but the trace has no packet header");
    }
    struct weft_type *type = NULL;
    struct draft_stream *stream = NULL;
    lowering->expansion.clock = NULL;
    TRY(lower_scope(lowering, block, "packet.context", WEFT_SCOPE_PACKET_CONTEXT, &type));
    TRY(lower_scope(lowering, block, "event.header", WEFT_SCOPE_EVENT_HEADER, &type));
    TRY(lower_scope(lowering, block, "event.context", WEFT_SCOPE_COMMON_CONTEXT, &type));
    return weft_classes_add_stream(&lowering->classes, &lowering->expansion, id, block->offset,
                                   &stream);
}

static enum weft_status get_log_level(const struct block *block, int *log_level)
{
    const struct attribute *level = NULL;
    TRY(weft_tsdl_find(block, "loglevel", &level));
    const bool is_known = level && level->kind == VALUE_NUMBER && !level->is_negative &&
                          level->magnitude <= LOWEST_LOG_LEVEL;
    *log_level = is_known ? (int)level->magnitude : -1;
    return WEFT_OK;
}

static enum weft_status lower_event(struct lowering *lowering, const struct block *block)
{
    uint64_t stream_id = lowering->schema->streams.items[0]->id;
    struct draft_stream *stream = NULL;
    if (lowering->schema->streams.count > 1) {
        TRY(weft_tsdl_require(block, "stream_id"));
    }
    TRY(weft_tsdl_get_unsigned(block, "stream_id", &stream_id));
    TRY(weft_classes_enter_stream(&lowering->classes, &lowering->expansion, stream_id,
                                  block->offset, &stream));

    struct event_schema event = {0};
    if (stream->schema->events.count > 0) {
        TRY(weft_tsdl_require(block, "id"));
    }
    TRY(weft_tsdl_require(block, "name"));
    TRY(weft_tsdl_get_text(block, "name", &event.name));
    TRY(weft_tsdl_get_unsigned(block, "id", &event.id));
    TRY(weft_tsdl_get_text(block, "model.emf.uri", &event.emf_uri));
    TRY(get_log_level(block, &event.log_level));
    TRY(lower_scope(lowering, block, "context", WEFT_SCOPE_SPECIFIC_CONTEXT,
                    &event.specific_context));
    TRY(lower_scope(lowering, block, "fields", WEFT_SCOPE_PAYLOAD, &event.payload));
    stream->schema->clock = lowering->expansion.clock;
    return weft_classes_add_event(lowering->draft, stream, &event, block->offset);
}

static enum weft_status
lower_each(struct lowering *lowering, const struct root_block *roots, size_t count,
           enum keyword keyword, enum weft_status (*lower)(struct lowering *, const struct block *))
{
    for (size_t i = 0; i < count; i++) {
        if (roots[i].keyword == keyword) {
            TRY(lower(lowering, &roots[i].block));
        }
    }
    return WEFT_OK;
}

static enum weft_status lower_roots(struct lowering *lowering, const struct root_block *roots,
                                    size_t count)
{
    struct draft *draft = lowering->draft;
    TRY(lower_each(lowering, roots, count, KEYWORD_ENV, lower_env));
    TRY(lower_each(lowering, roots, count, KEYWORD_CLOCK, lower_clock));
    TRY(lower_each(lowering, roots, count, KEYWORD_TRACE, lower_trace));
    if (!lowering->has_trace) {
        return weft_draft_fail(draft, draft->length - 1, "the metadata has no `trace` block");
    }
    if (draft->lender) {
        return WEFT_OK;
    }
    TRY(lower_each(lowering, roots, count, KEYWORD_STREAM, lower_stream));
    if (lowering->schema->streams.count == 0) {
        const struct block implied = {.draft = draft, .title = "a stream"};
        TRY(lower_stream(lowering, &implied));
    }
    return lower_each(lowering, roots, count, KEYWORD_EVENT, lower_event);
}

enum weft_status weft_tsdl_lower(struct draft *draft, const struct root_block *roots, size_t count)
{
    struct lowering lowering = {.draft = draft, .schema = draft->schema};
    lowering.expansion.draft = draft;
    lowering.expansion.env = &lowering.env;
    const enum weft_status status = lower_roots(&lowering, roots, count);
    weft_classes_release(&lowering.classes);
    weft_map_release(&lowering.env);
    return status;
}
