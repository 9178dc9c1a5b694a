#include "format/ctf/metadata/classes.h"

#include <inttypes.h>
#include <string.h>

static bool holds_role(const struct weft_type *type, enum field_role role)
{
    for (uint32_t i = 0; type && i < type->child_count; i++) {
        if (holds_role(type->children[i].type, role)) {
            return true;
        }
    }
    return type && (type->roles & role);
}

enum weft_status weft_classes_add_stream(struct class_list *classes,
                                         const struct expansion *expansion, uint64_t id,
                                         size_t offset, struct draft_stream **stream)
{
    struct draft *draft = expansion->draft;
    struct schema *schema = draft->schema;
    if (weft_map_get(&classes->streams, id)) {
        return weft_draft_fail(draft, offset, "two stream classes have id %" PRIu64, id);
    }
    if (schema->streams.count == 1 && !holds_role(schema->packet_header, ROLE_STREAM_CLASS_ID)) {
        return weft_draft_fail(draft, offset,
                               "there are several stream classes, but the packet header has no "
                               "field to tell them apart");
    }
    struct stream_schema *added = ARENA_NEW(&schema->arena, struct stream_schema);
    *stream = ARENA_NEW(&draft->arena, struct draft_stream);
    if (!added || !*stream || !VECTOR_PUSH(&schema->streams, added) ||
        !weft_map_put(&classes->streams, id, *stream)) {
        return weft_fail_memory(draft->error);
    }
    *added = (struct stream_schema){
        .id = id,
        .clock = expansion->clock,
        .packet_context = expansion->scopes[WEFT_SCOPE_PACKET_CONTEXT].type,
        .event_header = expansion->scopes[WEFT_SCOPE_EVENT_HEADER].type,
        .common_context = expansion->scopes[WEFT_SCOPE_COMMON_CONTEXT].type,
    };
    (*stream)->schema = added;
    (*stream)->has_event_ids = holds_role(added->event_header, ROLE_EVENT_CLASS_ID);
    memcpy((*stream)->scopes, expansion->scopes, sizeof expansion->scopes);
    return WEFT_OK;
}

enum weft_status weft_classes_enter_stream(const struct class_list *classes,
                                           struct expansion *expansion, uint64_t id, size_t offset,
                                           struct draft_stream **stream)
{
    *stream = weft_map_get(&classes->streams, id);
    if (!*stream) {
        return weft_draft_fail(
            expansion->draft, offset,
            "an event belongs to stream class %" PRIu64 ", which is not declared", id);
    }
    memcpy(expansion->scopes, (*stream)->scopes, sizeof expansion->scopes);
    expansion->clock = (*stream)->schema->clock;
    return WEFT_OK;
}

enum weft_status weft_classes_add_event(const struct draft *draft, struct draft_stream *stream,
                                        const struct event_schema *event, size_t offset)
{
    if (weft_map_get(&stream->event_ids, event->id)) {
        return weft_draft_fail(draft, offset,
                               "two events of stream class %" PRIu64 " have id %" PRIu64,
                               stream->schema->id, event->id);
    }
    /* CTF 2 says that the id is then 0. */
    if (stream->schema->events.count > 0 && !stream->has_event_ids &&
        draft->schema->ctf_version == 1) {
        return weft_draft_fail(draft, offset,
                               "stream class %" PRIu64 " has several events, but its event header "
                               "has no field to tell them apart",
                               stream->schema->id);
    }
    return weft_map_put(&stream->event_ids, event->id, stream) &&
                   VECTOR_PUSH(&stream->schema->events, *event)
               ? WEFT_OK
               : weft_fail_memory(draft->error);
}

void weft_classes_release(struct class_list *classes)
{
    for (size_t i = 0; i < classes->streams.capacity; i++) {
        struct draft_stream *stream = classes->streams.entries[i].value;
        if (stream) {
            weft_map_release(&stream->event_ids);
        }
    }
    weft_map_release(&classes->streams);
}
