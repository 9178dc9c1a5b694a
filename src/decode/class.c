#include "decode/class.h"

#include "base/error.h"
#include "decode/field.h"

enum {
    MOST_ENTRIES = 1 << 16
};

size_t weft_schema_class_count(const struct schema *schema)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->streams.count; i++) {
        count += schema->streams.items[i]->events.count;
    }
    return count;
}

static bool compile_scope(struct arena *arena, const struct weft_type *scope, struct plan *plan)
{
    struct planner planner = weft_planner_begin(arena, true);
    weft_planner_pass(&planner, scope);
    return weft_planner_finish(&planner, plan);
}

static bool depends_on_header(const struct weft_type *type)
{
    if (!type) {
        return false;
    }
    bool depends = type->location && type->location->scope == WEFT_SCOPE_EVENT_HEADER;
    for (uint32_t i = 0; i < type->child_count && !depends; i++) {
        depends = depends_on_header(type->children[i].type);
    }
    return depends;
}

static bool any_body_depends_on_header(const struct stream_schema *stream)
{
    bool depends = depends_on_header(stream->common_context);
    for (size_t i = 0; i < stream->events.count && !depends; i++) {
        depends = depends_on_header(stream->events.items[i].specific_context) ||
                  depends_on_header(stream->events.items[i].payload);
    }
    return depends;
}

static enum weft_status find_integer(const struct weft_class *event_class, const char *path,
                                     const struct weft_field **field, struct weft_error **error)
{
    TRY(weft_class_find_field(event_class, path, field, error));
    if (*field && (*field)->type->kind > WEFT_KIND_SIGNED) {
        *field = NULL;
    }
    return WEFT_OK;
}

static enum weft_status compile_class(struct arena *arena, struct weft_class *event_class,
                                      struct weft_error **error)
{
    struct planner planner = weft_planner_begin(arena, true);
    weft_planner_pass_scopes(&planner, event_class, (enum weft_scope)SCOPE_COUNT);
    if (!weft_planner_finish(&planner, &event_class->body)) {
        return weft_fail_memory(error);
    }
    if (event_class->stream_class->packet_cpu) {
        return WEFT_OK;
    }
    const struct weft_field **cpu =
        &event_class->stream_class->event_cpus[weft_class_place(event_class)];
    TRY(find_integer(event_class, "context.cpu_id", cpu, error));
    TRY(*cpu ? WEFT_OK : find_integer(event_class, "perf_cpu", cpu, error));
    return *cpu ? WEFT_OK : find_integer(event_class, "fields.cpu_id", cpu, error);
}

static bool is_whole_bytes(const struct step *step, uint64_t most_bytes)
{
    return step->alignment_bits <= 8 && step->skip_bits % 8 == 0 &&
           step->skip_bits / 8 <= most_bytes;
}

static bool has_role(const struct weft_type *type)
{
    bool has = type && type->roles != 0;
    for (uint32_t i = 0; type && i < type->child_count && !has; i++) {
        has = has_role(type->children[i].type);
    }
    return has;
}

static struct class_entry entry_of(const struct weft_class *event_class)
{
    const struct common_header *header = &event_class->stream_class->common_header;
    const struct step *steps = event_class->body.steps;
    struct class_entry entry = {.class_index = event_class->index, .shape = SHAPE_PLANNED};
    for (enum weft_scope scope = WEFT_SCOPE_COMMON_CONTEXT; scope <= WEFT_SCOPE_PAYLOAD; scope++) {
        if (has_role(weft_class_scope(event_class, scope))) {
            entry.shape = SHAPE_CLOCKED;
        }
    }
    if (entry.shape == SHAPE_CLOCKED || !header->is_packed ||
        !is_whole_bytes(steps, UINT8_MAX - header->size_bytes)) {
        return entry;
    }
    entry.fixed_bytes = (uint32_t)(header->size_bytes + steps[0].skip_bits / 8);
    if (steps[0].kind == STEP_END) {
        entry.shape = SHAPE_FIXED;
        entry.text_sizes = 1;
    } else if (steps[0].kind == STEP_TEXT && steps[0].type->unit_bytes == 1 &&
               steps[1].kind == STEP_END && is_whole_bytes(&steps[1], UINT8_MAX - 1)) {
        entry.shape = SHAPE_ONE_TEXT;
        entry.text_offset_bytes = (uint8_t)entry.fixed_bytes;
        entry.fixed_bytes += (uint32_t)(steps[1].skip_bits / 8);
        entry.text_sizes = ~UINT32_C(1);
    }
    return entry;
}

/* The table is dense, so a few classes with large ids are left to the search. */
static bool build_entries(struct arena *arena, struct stream_class *stream_class)
{
    const struct common_header *header = &stream_class->common_header;
    uint64_t id_limit = MINIMUM(MOST_ENTRIES, 2048 + 16 * stream_class->class_count);
    id_limit = header->exists ? MINIMUM(id_limit, header->id_limit) : id_limit;

    size_t count = stream_class->class_count;
    while (count > 0 && stream_class->classes[count - 1].schema->id >= id_limit) {
        count--;
    }
    if (count == 0) {
        return true;
    }
    const uint32_t entry_count = (uint32_t)stream_class->classes[count - 1].schema->id + 1;
    struct class_entry *entries = weft_arena_array(arena, entry_count, sizeof *entries);
    for (size_t id = 0; entries && id < entry_count; id++) {
        entries[id].shape = SHAPE_UNDECLARED;
    }
    for (size_t i = 0; entries && i < count; i++) {
        entries[stream_class->classes[i].schema->id] = entry_of(&stream_class->classes[i]);
    }
    stream_class->entries = entries;
    stream_class->entry_count = entry_count;
    return entries;
}

static enum weft_status compile_stream_class(struct decoder *decoder,
                                             struct stream_class *stream_class,
                                             struct weft_class *classes, struct weft_error **error)
{
    const struct stream_schema *schema = stream_class->schema;
    stream_class->body_has_header = any_body_depends_on_header(schema);
    if (!stream_class->body_has_header) {
        stream_class->common_header = weft_common_header(schema->event_header);
    }
    if (!compile_scope(&decoder->arena, schema->packet_context, &stream_class->packet_context) ||
        !compile_scope(&decoder->arena, schema->event_header, &stream_class->event_header)) {
        return weft_fail_memory(error);
    }
    const size_t count = stream_class->class_count;
    stream_class->fields = &decoder->fields;
    stream_class->field_lists = weft_arena_array(&decoder->arena, count, sizeof(void *));
    if (!stream_class->field_lists) {
        return weft_fail_memory(error);
    }
    TRY(count > 0 ? find_integer(classes, "packet.cpu_id", &stream_class->packet_cpu, error)
                  : WEFT_OK);
    if (!stream_class->packet_cpu &&
        !(stream_class->event_cpus = weft_arena_array(&decoder->arena, count, sizeof(void *)))) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < stream_class->class_count; i++) {
        TRY(compile_class(&decoder->arena, &classes[i], error));
    }
    return build_entries(&decoder->arena, stream_class) ? WEFT_OK : weft_fail_memory(error);
}

static bool begin_decoder(struct decoder *decoder, const struct schema *schema)
{
    *decoder = (struct decoder){.schema = schema,
                                .stream_class_count = schema->streams.count,
                                .fields = {.lock = PTHREAD_MUTEX_INITIALIZER}};
    decoder->stream_classes =
        weft_arena_array(&decoder->arena, schema->streams.count, sizeof(struct stream_class));
    return decoder->stream_classes;
}

enum weft_status weft_decoder_compile(struct decoder *decoder, const struct schema *schema,
                                      const struct weft_trace *trace, struct weft_class *classes,
                                      uint32_t first_index, struct weft_error **error)
{
    if (!begin_decoder(decoder, schema) ||
        !compile_scope(&decoder->arena, schema->packet_header, &decoder->packet_header)) {
        return weft_fail_memory(error);
    }
    uint32_t index = first_index;
    for (size_t i = 0; i < schema->streams.count; i++) {
        const struct stream_schema *stream = schema->streams.items[i];
        struct stream_class *stream_class = &decoder->stream_classes[i];
        struct weft_class *own_classes = &classes[index];
        *stream_class = (struct stream_class){.trace_schema = schema,
                                              .schema = stream,
                                              .classes = own_classes,
                                              .class_count = stream->events.count};
        for (size_t k = 0; k < stream->events.count; k++) {
            const struct event_schema *event = &stream->events.items[k];
            own_classes[k] = (struct weft_class){.index = index++,
                                                 .name = event->name ? event->name : "<unknown>",
                                                 .schema = event,
                                                 .stream_class = stream_class,
                                                 .trace = trace};
        }
        TRY(compile_stream_class(decoder, stream_class, own_classes, error));
    }
    return WEFT_OK;
}

enum weft_status weft_decoder_share(struct decoder *decoder, const struct decoder *like,
                                    const struct schema *schema, const struct weft_trace *trace,
                                    struct weft_class *classes, uint32_t first_index,
                                    struct weft_error **error)
{
    if (!begin_decoder(decoder, schema)) {
        return weft_fail_memory(error);
    }
    decoder->packet_header = like->packet_header;
    uint32_t index = first_index;
    for (size_t i = 0; i < schema->streams.count; i++) {
        const struct stream_class *original = &like->stream_classes[i];
        struct stream_class *stream_class = &decoder->stream_classes[i];
        struct class_entry *entries = weft_arena_copy(&decoder->arena, original->entries,
                                                      original->entry_count * sizeof *entries);
        if (!entries) {
            return weft_fail_memory(error);
        }
        for (size_t id = 0; id < original->entry_count; id++) {
            if (entries[id].shape != SHAPE_UNDECLARED) {
                entries[id].class_index =
                    entries[id].class_index - original->classes->index + index;
            }
        }
        *stream_class = *original;
        stream_class->trace_schema = schema;
        stream_class->schema = schema->streams.items[i];
        stream_class->classes = &classes[index];
        stream_class->entries = original->entries ? entries : NULL;
        for (size_t k = 0; k < original->class_count; k++, index++) {
            classes[index] = original->classes[k];
            classes[index].index = index;
            classes[index].stream_class = stream_class;
            classes[index].trace = trace;
        }
    }
    return WEFT_OK;
}

void weft_decoder_release(struct decoder *decoder)
{
    weft_arena_release(&decoder->fields.arena);
    weft_arena_release(&decoder->arena);
}

static int compare_stream_id(const void *id, const void *stream_class)
{
    return COMPARE(*(const uint64_t *)id, ((const struct stream_class *)stream_class)->schema->id);
}

const struct stream_class *weft_decoder_stream_class(const struct decoder *decoder, uint64_t id)
{
    return bsearch(&id, decoder->stream_classes, decoder->stream_class_count,
                   sizeof(struct stream_class), compare_stream_id);
}

static int compare_event_id(const void *id, const void *event_class)
{
    return COMPARE(*(const uint64_t *)id, ((const struct weft_class *)event_class)->schema->id);
}

const struct weft_class *weft_stream_class_event(const struct stream_class *stream_class,
                                                 uint64_t id)
{
    return bsearch(&id, stream_class->classes, stream_class->class_count, sizeof(struct weft_class),
                   compare_event_id);
}

void weft_planner_pass_scopes(struct planner *planner, const struct weft_class *event_class,
                              enum weft_scope end)
{
    for (enum weft_scope scope = weft_body_scope(event_class->stream_class); scope < end; scope++) {
        weft_planner_pass(planner, weft_class_scope(event_class, scope));
    }
}

const char *weft_class_name(const struct weft_class *event_class)
{
    return event_class->name;
}

size_t weft_class_index(const struct weft_class *event_class)
{
    return event_class->index;
}

const struct weft_trace *weft_class_trace(const struct weft_class *event_class)
{
    return event_class->trace;
}

const struct weft_type *weft_class_scope(const struct weft_class *event_class,
                                         enum weft_scope scope)
{
    const struct stream_class *stream_class = event_class->stream_class;
    switch (scope) {
    case WEFT_SCOPE_PACKET_HEADER:
        return stream_class->trace_schema->packet_header;
    case WEFT_SCOPE_PACKET_CONTEXT:
        return stream_class->schema->packet_context;
    case WEFT_SCOPE_EVENT_HEADER:
        return stream_class->schema->event_header;
    case WEFT_SCOPE_COMMON_CONTEXT:
        return stream_class->schema->common_context;
    case WEFT_SCOPE_SPECIFIC_CONTEXT:
        return event_class->schema->specific_context;
    case WEFT_SCOPE_PAYLOAD:
        return event_class->schema->payload;
    default:
        return NULL;
    }
}
