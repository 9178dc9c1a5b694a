#include "export/text/notation.h"

#include "decode/class.h"
#include "table/text.h"

enum {
    MOST_UNROLLED_ELEMENTS = 16 /* an address, or a system call's arguments */
};

void weft_compose_text(struct composer *composer, const char *text)
{
    weft_buffer_append_text(&composer->literal, text);
}

void weft_compose_color(struct composer *composer, struct notation notation, enum color color)
{
    static const char *const codes[] = {
        [COLOR_VALUE] = "\033[1m",
        [COLOR_MEMBER] = "\033[36m",
        [COLOR_TIME] = "\033[1m\033[1m\033[33m",
        [COLOR_EVENT] = "\033[1m\033[1m\033[35m",
        [COLOR_UNKNOWN] = "\033[1m\033[1m\033[31m",
        [COLOR_NONE] = "\033[0m",
    };
    weft_compose_text(composer, notation.has_color ? codes[color] : "");
}

void weft_compose_quoted(struct composer *composer, struct notation notation, const char *text)
{
    struct buffer scratch = {0};
    weft_compose_text(composer, "\"");
    weft_quote(&composer->literal, text, strlen(text), notation.quoting, &scratch);
    weft_compose_text(composer, "\"");
    weft_buffer_release(&scratch);
}

void weft_compose_name(struct composer *composer, struct notation notation, const char *name)
{
    if (notation.quoting == QUOTE_FOR_TERMINAL) {
        weft_text_append_clean(&composer->literal, name, WEFT_TEXT_FOR_TERMINAL);
    } else {
        weft_compose_text(composer, name);
    }
}

static bool is_json(struct notation notation)
{
    return notation.quoting == QUOTE_AS_JSON;
}

void weft_compose_key(struct composer *composer, struct notation notation, const char *name,
                      bool is_first)
{
    weft_compose_text(composer, is_first ? "" : ",");
    if (is_json(notation)) {
        weft_compose_quoted(composer, notation, name);
        weft_compose_text(composer, ":");
        return;
    }
    weft_compose_text(composer, " ");
    if (notation.shows_names) {
        weft_compose_color(composer, notation, COLOR_MEMBER);
        weft_compose_name(composer, notation, name);
        weft_compose_color(composer, notation, COLOR_NONE);
        weft_compose_text(composer, " = ");
    }
}

bool weft_type_is_hidden(const struct weft_type *type)
{
    return type->roles != 0 && !type->is_source;
}

size_t weft_compose_members(struct composer *composer, struct notation notation,
                            const struct weft_type *structure)
{
    size_t shown = 0;
    weft_planner_align(&composer->passed, structure->alignment_bits);
    for (uint32_t i = 0; i < structure->child_count; i++) {
        const struct type_child *member = &structure->children[i];
        if (weft_type_is_hidden(member->type)) {
            weft_planner_pass(&composer->passed, member->type);
        } else {
            weft_compose_key(composer, notation, member->name, shown++ == 0);
            weft_compose_value(composer, notation, member->type);
        }
    }
    return shown;
}

static struct operation operation_for(struct notation notation, const struct weft_type *type)
{
    struct operation operation = {.kind = PUT_VALUE, .type = type};
    const bool is_integer = type->kind <= WEFT_KIND_SIGNED && type->size_bits > 0;
    const bool is_signed = type->kind == WEFT_KIND_SIGNED;
    const unsigned base = is_json(notation) ? 10 : type->base;
    if (type->kind == WEFT_KIND_TEXT && type->unit_bytes == 1) {
        operation.kind = PUT_TEXT;
    } else if (is_integer && base == 16 && !is_signed) {
        operation.kind = PUT_ANY_HEXADECIMAL;
    } else if (is_integer && base == 10) {
        operation.kind = PUT_ANY_DECIMAL;
    }
    return operation;
}

static void compose_scalar(struct composer *composer, struct notation notation,
                           const struct weft_type *type)
{
    const struct operation operation = operation_for(notation, type);
    const char *quote = type->kind == WEFT_KIND_TEXT ? "\"" : "";
    weft_compose_color(composer, notation, COLOR_VALUE);
    weft_compose_text(composer, operation.kind == PUT_ANY_HEXADECIMAL ? "0x" : quote);
    weft_composer_add(composer, operation);
    weft_compose_text(composer, quote);
    weft_compose_color(composer, notation, COLOR_NONE);
}

static const struct literal *compose_labels(struct composer *outer, struct notation notation,
                                            const struct weft_type *type)
{
    struct composer composer = weft_composer_begin(outer->arena);
    struct literal *labels = weft_arena_array(outer->arena, type->label_count + 1U, sizeof *labels);
    for (uint32_t i = 0; labels && i <= type->label_count; i++) {
        if (i < type->label_count) {
            weft_compose_color(&composer, notation, COLOR_VALUE);
            weft_compose_quoted(&composer, notation, type->labels[i].name);
        } else {
            weft_compose_color(&composer, notation, COLOR_UNKNOWN);
            weft_compose_text(&composer, "<unknown>");
        }
        weft_compose_color(&composer, notation, COLOR_NONE);
        labels[i] = weft_composer_take_literal(&composer);
    }
    outer->failed |= !weft_composer_finish(&composer) || !labels;
    return labels;
}

static void compose_labelled(struct composer *composer, struct notation notation,
                             const struct weft_type *type)
{
    struct operation operation = {.type = type, .labels = compose_labels(composer, notation, type)};
    if (type->kind == WEFT_KIND_BITS) {
        compose_scalar(composer, notation, type);
        operation.kind = PUT_FLAGS;
        operation.type = NULL; /* which would align again */
        weft_composer_add(composer, operation);
        return;
    }
    weft_compose_text(composer, "( ");
    operation.kind = PUT_LABELS;
    weft_composer_add(composer, operation);
    weft_compose_text(composer, " : container = ");
    compose_scalar(composer, notation, type);
    weft_compose_text(composer, " )");
}

/* An element, an option or an optional's content. A NULL `child` is their absence. */
static const struct operation *compose_part(struct composer *outer, struct notation notation,
                                            const struct weft_type *compound,
                                            const struct type_child *child)
{
    struct composer composer = weft_composer_begin(outer->arena);
    if (!child) {
        weft_compose_text(&composer, is_json(notation) ? "null" : "<none>");
    } else if (compound->kind == WEFT_KIND_ARRAY || (is_json(notation) && !child->name)) {
        weft_compose_value(&composer, notation, child->type);
    } else {
        struct notation unnamed = notation;
        unnamed.shows_names = false;
        weft_compose_text(&composer, "{");
        weft_compose_key(&composer, unnamed, child->name, true);
        weft_compose_value(&composer, notation, child->type);
        weft_compose_text(&composer, is_json(notation) ? "}" : " }");
    }
    const struct operation *program = weft_composer_finish(&composer);
    outer->failed |= !program;
    outer->needs_slots |= composer.needs_slots;
    return program;
}

static void compose_parts(struct composer *composer, struct notation notation,
                          const struct weft_type *type)
{
    const bool is_array = type->kind == WEFT_KIND_ARRAY;
    const struct operation **inner =
        weft_arena_array(composer->arena, type->child_count + 1U, sizeof(struct operation *));
    composer->failed |= !inner;
    for (uint32_t i = 0; inner && i < type->child_count + !is_array; i++) {
        inner[i] = compose_part(composer, notation, type,
                                i < type->child_count ? &type->children[i] : NULL);
    }
    weft_compose_text(composer, is_array ? "[" : "");
    weft_composer_add(composer, (struct operation){.kind = is_array ? PUT_ARRAY : PUT_CHOICE,
                                                   .argument = notation.shows_names,
                                                   .type = type,
                                                   .inner = inner});
    if (is_array) {
        weft_compose_text(composer, is_json(notation) ? "]" : " ]");
    }
}

static bool is_short_array(const struct weft_type *type)
{
    return type->kind == WEFT_KIND_ARRAY && type->extent == EXTENT_STATIC &&
           type->length <= MOST_UNROLLED_ELEMENTS && type->length > 0 &&
           type->children[0].type->kind <= WEFT_KIND_SIGNED &&
           type->children[0].type->label_count == 0;
}

static void compose_unrolled(struct composer *composer, struct notation notation,
                             const struct weft_type *array)
{
    weft_planner_align(&composer->passed, array->alignment_bits);
    weft_compose_text(composer, "[");
    for (unsigned i = 0; i < array->length; i++) {
        weft_compose_text(composer, i > 0 ? "," : "");
        weft_compose_text(composer, is_json(notation) ? "" : " ");
        if (notation.shows_names) {
            weft_buffer_printf(&composer->literal, "[%u] = ", i);
        }
        compose_scalar(composer, notation, array->children[0].type);
    }
    weft_compose_text(composer, is_json(notation) ? "]" : " ]");
}

void weft_compose_value(struct composer *composer, struct notation notation,
                        const struct weft_type *type)
{
    if (type->kind == WEFT_KIND_STRUCTURE) {
        weft_compose_text(composer, "{");
        weft_compose_members(composer, notation, type);
        weft_compose_text(composer, is_json(notation) ? "}" : " }");
    } else if (is_short_array(type)) {
        compose_unrolled(composer, notation, type);
    } else if (weft_type_is_compound(type)) {
        compose_parts(composer, notation, type);
    } else if (type->label_count > 0 && !is_json(notation)) {
        compose_labelled(composer, notation, type);
    } else {
        compose_scalar(composer, notation, type);
    }
}

void weft_compose_body_start(struct composer *composer, const struct weft_class *event_class)
{
    /* Whatever is left of the packet's context need not be passed. */
    VECTOR_RELEASE(&composer->passed.steps);
    composer->passed = weft_planner_begin(composer->arena, false);
    if (composer->is_in_packet) {
        weft_composer_add(composer, (struct operation){.kind = GO_TO_BODY});
    }
    weft_planner_pass_scopes(&composer->passed, event_class, WEFT_SCOPE_COMMON_CONTEXT);
}
