#include "filter/names.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "decode/field.h"
#include "filter/glob.h"

struct property_name {
    const char *name;
    enum property property;
};

static const struct property_name own_names[] = {
    {"event", PROPERTY_EVENT},
    {"loglevel", PROPERTY_LOG_LEVEL},
    {"trace.path", PROPERTY_TRACE},
    {"time", PROPERTY_TIME},
    {"host", PROPERTY_HOST},
    {"cpu", PROPERTY_CPU},
    {"state.tid", PROPERTY_TID},
    {"state.pid", PROPERTY_PID},
    {"state.ppid", PROPERTY_PPID},
    {"state.process", PROPERTY_PROCESS},
    {"state.thread", PROPERTY_THREAD},
    {"state.mode", PROPERTY_MODE},
    {"state.submode", PROPERTY_SUBMODE},
    {"state.cgroup", PROPERTY_CGROUP},
    {"state.container", PROPERTY_CONTAINER},
};

/* Those of LTTV and of Weft's JSON. */
static const struct property_name other_names[] = {
    {"event.name", PROPERTY_EVENT},
    {"event.time", PROPERTY_TIME},
    {"time_ns", PROPERTY_TIME},
    {"trace.name", PROPERTY_TRACE},
    {"state.cpu", PROPERTY_CPU},
    {"state.comm", PROPERTY_THREAD},
    {"state.process_name", PROPERTY_PROCESS},
    {"state.execution_mode", PROPERTY_MODE},
    {"state.execution_submode", PROPERTY_SUBMODE},
};

static enum property search(const struct property_name *names, size_t count, const char *name)
{
    for (size_t index = 0; index < count; index++) {
        if (strcmp(names[index].name, name) == 0) {
            return names[index].property;
        }
    }
    return PROPERTY_FIELD;
}

enum property weft_property_of(const char *name)
{
    const enum property own = search(own_names, COUNT_OF(own_names), name);
    return own != PROPERTY_FIELD ? own : search(other_names, COUNT_OF(other_names), name);
}

enum value_kind weft_property_kind(enum property property)
{
    const bool is_text = property == PROPERTY_EVENT || property == PROPERTY_TRACE ||
                         property == PROPERTY_HOST || property >= PROPERTY_PROCESS;
    return is_text ? VALUE_TEXT : VALUE_INTEGER;
}

void weft_nearest_offer_properties(struct nearest *nearest)
{
    for (size_t index = 0; index < COUNT_OF(own_names); index++) {
        weft_nearest_offer(nearest, own_names[index].name);
    }
}

/* What follows "`head`." in `name`, or NULL. */
static const char *after_head(const char *name, const char *head)
{
    const size_t length = strlen(head);
    return strncmp(name, head, length) == 0 && name[length] == '.' ? name + length + 1 : NULL;
}

/* A path that is ill-formed is only one more name that the class lacks. */
static enum weft_status find_path(const struct compilation *compilation,
                                  const struct weft_class *event_class, const char *prefix,
                                  const char *rest, const struct weft_field **field)
{
    if (*field || !rest) {
        return WEFT_OK;
    }
    struct buffer path = {0};
    weft_buffer_append_text(&path, prefix);
    weft_buffer_append_text(&path, rest);
    /* LTTng records $app.PROVIDER:NAME as the context _app_PROVIDER_NAME. */
    for (size_t index = 0; strstr(prefix, "_app_") && index < path.length; index++) {
        if (index >= strlen(prefix) && strchr(".:", path.bytes[index])) {
            path.bytes[index] = '_';
        }
    }
    const bool failed = path.failed || weft_class_find_field(event_class, path.bytes, field,
                                                             NULL) == WEFT_ERROR_MEMORY;
    weft_buffer_release(&path);
    return failed ? weft_fail_memory(compilation->error) : WEFT_OK;
}

enum weft_status weft_name_find_field(const struct compilation *compilation,
                                      const struct weft_class *event_class, const char *name,
                                      const struct weft_field **field)
{
    const struct {
        const char *head;
        const char *prefix;
    } forms[] = {
        {event_class->name, ""}, {weft_class_short_name(event_class), ""},
        {"$ctx", "context."},    {"$app", "context._app_"},
        {"payload", "fields."},  {"event.field", "fields."},
    };
    *field = NULL;
    TRY(find_path(compilation, event_class, "", name, field));
    for (size_t index = 0; index < COUNT_OF(forms); index++) {
        TRY(find_path(compilation, event_class, forms[index].prefix,
                      after_head(name, forms[index].head), field));
    }
    /* LTTV's event.field.[CHANNEL.]EVENT.FIELD */
    const char *rest = after_head(name, "event.field");
    const char *dot = rest ? strchr(rest, '.') : NULL;
    if (dot) {
        TRY(find_path(compilation, event_class, "", after_head(rest, event_class->name), field));
        TRY(find_path(compilation, event_class, "", after_head(dot + 1, event_class->name), field));
    }
    return WEFT_OK;
}

enum weft_status weft_variant_find_option(const struct compilation *compilation,
                                          const struct weft_class *event_class,
                                          const struct weft_field *variant, size_t index,
                                          const struct weft_field **option)
{
    const char *name = variant->type->children[index].name;
    *option = NULL;
    if (!name) {
        return WEFT_OK;
    }
    const char *path = weft_arena_printf(compilation->arena, "%s.%s", variant->path, name);
    const char *scope = variant->scope == WEFT_SCOPE_PACKET_CONTEXT ? "packet." : "context.";
    scope = variant->scope == WEFT_SCOPE_PAYLOAD ? "fields." : scope;
    return path ? find_path(compilation, event_class, scope, path, option)
                : weft_fail_memory(compilation->error);
}

enum value_kind weft_type_value_kind(const struct weft_type *type)
{
    if (weft_type_is_compound(type)) {
        return VALUE_ABSENT;
    }
    if (weft_type_is_integer(type)) {
        return VALUE_INTEGER;
    }
    return type->kind == WEFT_KIND_REAL ? VALUE_REAL : VALUE_TEXT;
}

const struct node *weft_node_first_field(const struct node *value)
{
    const struct node *found = NULL;
    if (value->kind == NODE_NAME && value->property == PROPERTY_FIELD) {
        return value;
    }
    for (const struct node *child = value->first; child && !found; child = child->next) {
        found = weft_node_first_field(child);
    }
    return found;
}

bool weft_literal_matches(const struct node *literal, const char *text, size_t length)
{
    if (literal->pattern) {
        return weft_glob_matches(literal->pattern, text, length);
    }
    return literal->length == length && memcmp(literal->text, text, length) == 0;
}

/* LTTng starts the labels of its variants' selectors with an underscore. */
bool weft_literal_matches_label(const struct node *literal, const struct type_label *label)
{
    const size_t length = strlen(label->name);
    return literal->token != TOKEN_NUMBER &&
           (weft_literal_matches(literal, label->name, length) ||
            (label->name[0] == '_' && weft_literal_matches(literal, label->name + 1, length - 1)));
}

static struct value label_number(const struct weft_type *type, struct range_set ranges)
{
    if (type->kind == WEFT_KIND_BITS) {
        uint64_t mask = 0;
        for (unsigned bit = 0; bit < 64; bit++) {
            mask |= (uint64_t)weft_ranges_contain(ranges, bit, false) << bit;
        }
        return weft_value_of_integer(mask, false);
    }
    if (ranges.count != 1 || ranges.items[0].low != ranges.items[0].high) {
        return (struct value){0};
    }
    return weft_value_of_integer(ranges.items[0].low, type->kind == WEFT_KIND_SIGNED);
}

/* So that a value can be copied from the output, which shows these two in the field's own size. */
static struct value as_printed(const struct node *literal, const struct weft_type *type)
{
    struct value number = literal->number;
    if (number.kind == VALUE_REAL && type->kind == WEFT_KIND_REAL && type->size_bits == 32 &&
        fabs(number.real) <= FLT_MAX) {
        number.real = (float)number.real;
    } else if (number.kind == VALUE_INTEGER && type->kind == WEFT_KIND_SIGNED && type->base != 10 &&
               type->size_bits > 0 && literal->text[0] == '0' &&
               number.integer.low >> (type->size_bits - 1) == 1) {
        number = weft_value_of_integer(number.integer.low | ~weft_low_mask(type->size_bits), true);
    }
    return number;
}

struct value weft_literal_number(const struct node *literal, const struct weft_type *type)
{
    if (!type) {
        return literal->number;
    }
    for (size_t index = 0; index < type->label_count && !literal->pattern; index++) {
        if (weft_literal_matches_label(literal, &type->labels[index])) {
            return label_number(type, type->labels[index].ranges);
        }
    }
    return as_printed(literal, type);
}
