/* Declares the frame that packets.c writes. It is LTTng's, with the large event header, since
 * that is what other tools know best. */
#include "export/ctf/frame.h"

#include <string.h>

#include "export/ctf/copy.h"

enum {
    MOST_OWN_MEMBERS = 6
};

struct weft_type *weft_frame_scalar(struct arena *arena, enum weft_kind kind, unsigned size_bits,
                                    unsigned roles)
{
    struct weft_type *type = ARENA_NEW(arena, struct weft_type);
    if (type) {
        *type = (struct weft_type){
            .kind = kind,
            .alignment_bits = 8,
            .size_bits = (uint8_t)size_bits,
            .base = 10,
            .roles = (uint16_t)roles,
            .extent = kind == WEFT_KIND_TEXT ? EXTENT_TERMINATED : EXTENT_STATIC,
            .unit_bytes = 1,
        };
    }
    return type;
}

struct weft_type *weft_frame_structure(struct arena *arena, size_t capacity)
{
    struct weft_type *type = weft_frame_scalar(arena, WEFT_KIND_STRUCTURE, 0, 0);
    if (type) {
        type->children = weft_arena_array(arena, capacity, sizeof *type->children);
    }
    return type && type->children ? type : NULL;
}

struct weft_type *weft_frame_add(struct weft_type *compound, const char *name,
                                 struct weft_type *type)
{
    if (!compound || !name || !type) {
        return NULL;
    }
    compound->children[compound->child_count++] = (struct type_child){.name = name, .type = type};
    return compound;
}

static struct weft_type *add_unsigned(struct arena *arena, struct weft_type *structure,
                                      const char *name, unsigned size_bits, unsigned roles)
{
    return weft_frame_add(structure, name,
                          weft_frame_scalar(arena, WEFT_KIND_UNSIGNED, size_bits, roles));
}

static struct weft_type *add_carried(struct weft_type *header, const struct carried_fields *carried)
{
    for (size_t i = 0; i < carried->types.count; i++) {
        struct copied_type *copied = carried->types.items[i];
        const struct field_location *location =
            weft_map_get(&carried->locations, (uintptr_t)copied->original);
        header = weft_frame_add(header, location->names[0], &copied->type);
    }
    return header;
}

bool weft_copy_frame_trace(struct trace_copy *copy)
{
    struct arena *arena = &copy->schema->arena;
    struct weft_type *header =
        weft_frame_structure(arena, MOST_OWN_MEMBERS + copy->carried.types.count);
    header = add_unsigned(arena, header, "magic", 32, ROLE_MAGIC);
    header = add_unsigned(arena, header, "stream_id", 64, ROLE_STREAM_CLASS_ID);
    header = add_unsigned(arena, header, "stream_instance_id", 64, ROLE_STREAM_ID);
    copy->schema->packet_header = add_carried(header, &copy->carried);
    return copy->schema->packet_header;
}

/* In CTF 2 an ordinary member may have the name that the frame would use. */
static const char *free_name(struct trace_copy *copy, const struct copied_type *kept,
                             const char *name)
{
    while (name && kept && copy->ctf_version == 2 &&
           weft_type_find_child(&kept->type, name, strlen(name)) >= 0) {
        name = weft_arena_printf(&copy->schema->arena, "weft_%s", name);
    }
    return name;
}

static struct weft_type *declare_packet_context(struct trace_copy *copy,
                                                const struct stream_class_copy *stream_class)
{
    const bool has_clock = stream_class->schema->clock;
    const struct {
        const char *name;
        enum field_role role;
        bool is_there;
    } members[MOST_OWN_MEMBERS] = {
        {"timestamp_begin", ROLE_CLOCK, has_clock},
        {"timestamp_end", ROLE_PACKET_END, has_clock},
        {"content_size", ROLE_CONTENT_SIZE, true},
        {"packet_size", ROLE_PACKET_SIZE, true},
        {"packet_seq_num", ROLE_PACKET_NUMBER, stream_class->has_numbers},
        {"events_discarded", ROLE_DISCARDED_EVENTS, stream_class->has_discards},
    };
    struct arena *arena = &copy->schema->arena;
    const struct copied_type *kept = stream_class->packet_context;
    const uint32_t kept_count = kept ? kept->type.child_count : 0;
    struct weft_type *context = weft_frame_structure(arena, MOST_OWN_MEMBERS + kept_count);
    for (size_t i = 0; i < MOST_OWN_MEMBERS; i++) {
        if (members[i].is_there) {
            context = add_unsigned(arena, context, free_name(copy, kept, members[i].name), 64,
                                   members[i].role);
        }
    }
    for (uint32_t i = 0; i < kept_count; i++) {
        context = weft_frame_add(context, kept->type.children[i].name, kept->type.children[i].type);
    }
    return context;
}

static struct weft_type *add_timed_forms(struct arena *arena, struct weft_type *header,
                                         unsigned id_bits)
{
    static const struct value_range ranges[] = {{0, EXTENDED_HEADER_ID - 1},
                                                {EXTENDED_HEADER_ID, EXTENDED_HEADER_ID}};
    static const struct type_label labels[] = {{"compact", {&ranges[0], 1}},
                                               {"extended", {&ranges[1], 1}}};
    static const char *const id_name = "id";
    static const struct field_location id_location = {WEFT_SCOPE_EVENT_HEADER, &id_name, 1};

    struct weft_type *id = weft_frame_scalar(arena, WEFT_KIND_UNSIGNED, 16, ROLE_EVENT_CLASS_ID);
    struct weft_type *compact = weft_frame_structure(arena, 1);
    compact = add_unsigned(arena, compact, "timestamp", 32, ROLE_CLOCK);
    struct weft_type *extended = weft_frame_structure(arena, 2);
    extended = add_unsigned(arena, extended, id_name, id_bits, ROLE_EVENT_CLASS_ID);
    extended = add_unsigned(arena, extended, "timestamp", 64, ROLE_CLOCK);
    struct weft_type *form = weft_frame_structure(arena, COUNT_OF(labels));
    form = weft_frame_add(weft_frame_add(form, labels[0].name, compact), labels[1].name, extended);
    if (!id || !form) {
        return NULL;
    }
    id->labels = labels;
    id->label_count = COUNT_OF(labels);
    form->kind = WEFT_KIND_VARIANT;
    form->source = id;
    form->location = &id_location;
    form->children[0].ranges = labels[0].ranges;
    form->children[1].ranges = labels[1].ranges;
    return weft_frame_add(weft_frame_add(header, id_name, id), "v", form);
}

bool weft_copy_frame_stream_class(struct trace_copy *copy, struct stream_class_copy *stream_class)
{
    struct arena *arena = &copy->schema->arena;
    struct stream_schema *schema = stream_class->schema;
    const uint64_t last_id =
        schema->events.count > 0 ? schema->events.items[schema->events.count - 1].id : 0;
    stream_class->id_bits = last_id > UINT32_MAX ? 64 : 32;

    struct weft_type *header =
        weft_frame_structure(arena, MOST_OWN_MEMBERS + stream_class->carried.types.count);
    header = schema->clock
                 ? add_timed_forms(arena, header, stream_class->id_bits)
                 : add_unsigned(arena, header, "id", stream_class->id_bits, ROLE_EVENT_CLASS_ID);
    schema->event_header = add_carried(header, &stream_class->carried);
    schema->packet_context = declare_packet_context(copy, stream_class);
    return schema->event_header && schema->packet_context;
}
