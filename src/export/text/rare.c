/* The operations that leave the hot loop. */
#include "decode/field.h"
#include "export/text/line.h"

static void put_array(struct line_writer *writer, const struct operation *operation)
{
    const uint64_t count = weft_type_length(operation->type, writer->walk.slots);
    const bool is_json = writer->quoting == QUOTE_AS_JSON;
    char *out = NULL;
    for (uint64_t i = 0; i < count && (out = weft_buffer_reserve(writer->text, LINE_SPARE_BYTES));
         i++) {
        *out = ',';
        out += i > 0;
        *out = ' ';
        out += !is_json;
        if (operation->argument) {
            *out++ = '[';
            out = stpcpy(weft_put_unsigned(out, i), "] = ");
        }
        writer->text->length = (size_t)(out - writer->text->bytes);
        weft_line_run_part(writer, operation->inner[0]);
    }
}

/* An optional that holds only an absent one is shown as absent itself. */
static int64_t choose(const struct weft_type *type, const uint64_t *slots)
{
    const int64_t chosen = weft_type_select(type, slots[type->source->slot]);
    const bool is_nested = chosen >= 0 && type->kind == WEFT_KIND_OPTIONAL &&
                           type->children[0].type->kind == WEFT_KIND_OPTIONAL;
    return is_nested ? choose(type->children[0].type, slots) : chosen;
}

static void put_choice(struct line_writer *writer, const struct operation *operation)
{
    const struct weft_type *type = operation->type;
    const int64_t chosen = choose(type, writer->walk.slots);
    weft_line_run_part(writer, operation->inner[chosen >= 0 ? chosen : type->child_count]);
}

static void put_annotation(struct line_writer *writer, enum annotation_part part)
{
    struct annotation *found = &writer->annotation;
    if (part == ANNOTATION_BIN && !weft_debug_info_find(writer->debug_info, writer->event, found)) {
        *found = (struct annotation){0};
    }
    const char *text = part == ANNOTATION_STACK
                           ? weft_debug_info_stack(writer->debug_info, writer->event)
                           : (const char *[]){found->bin, found->func, found->src}[part];
    if (text) {
        weft_quote(writer->text, text, strlen(text), writer->quoting, &writer->scratch);
    } else {
        writer->text->failed = true;
    }
}

static void put_cpu(struct line_writer *writer, bool is_packet_field)
{
    const struct weft_event *event = writer->event;
    uint64_t cpu = (uint64_t)weft_cpu_of(event);
    if (is_packet_field) {
        weft_event_read_unsigned(event, weft_class_of(event)->stream_class->packet_cpu, &cpu);
    }
    char *out = weft_buffer_reserve(writer->text, LINE_SPARE_BYTES);
    if (out) {
        out = is_packet_field || cpu != UINT64_MAX ? weft_put_unsigned(out, cpu)
                                                   : stpcpy(out, "null");
        writer->text->length = (size_t)(out - writer->text->bytes);
    }
}

void weft_line_run_rare(struct line_writer *writer, const struct operation *operation)
{
    switch (operation->kind) {
    case PUT_LABELS:
        weft_line_put_labels(writer, operation);
        break;
    case PUT_FLAGS:
        weft_line_put_flags(writer, operation);
        break;
    case PUT_ARRAY:
        put_array(writer, operation);
        break;
    case PUT_CHOICE:
        put_choice(writer, operation);
        break;
    case PUT_ANNOTATION:
        put_annotation(writer, operation->argument);
        break;
    case PUT_CPU:
        put_cpu(writer, operation->argument);
        break;
    case GO_TO_PACKET:
        weft_walk_begin(&writer->walk, writer->event, WEFT_SCOPE_PACKET_CONTEXT);
        break;
    case GO_TO_BODY:
        weft_walk_begin(&writer->walk, writer->event, WEFT_SCOPE_PAYLOAD);
        break;
    case PASS_HIDDEN:
        weft_walk_run(&writer->walk, operation->hidden);
        break;
    default:
        weft_line_put_value(writer, operation->type);
    }
}
