#include "export/text/layout.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "decode/field.h"
#include "symbol/debug_info.h"
#include "trace/set.h"

enum {
    NAMES_PAYLOAD = 1 << 0,
    NAMES_CONTEXT = 1 << 1,
    NAMES_SCOPE = 1 << 2,
    NAMES_HEADER = 1 << 3,
};

enum {
    FIELD_TRACE = 1 << 0,
    FIELD_HOSTNAME = 1 << 1,
    FIELD_DOMAIN = 1 << 2,
    FIELD_PROCNAME = 1 << 3,
    FIELD_VPID = 1 << 4,
    FIELD_LOG_LEVEL = 1 << 5,
    FIELD_EMF = 1 << 6,
};

struct word {
    const char *text;
    unsigned bits;
};

static const struct word name_words[] = {
    {"payload", NAMES_PAYLOAD},
    {"args", NAMES_PAYLOAD},
    {"arg", NAMES_PAYLOAD},
    {"context", NAMES_CONTEXT},
    {"ctx", NAMES_CONTEXT},
    {"scope", NAMES_SCOPE},
    {"header", NAMES_HEADER},
    {"all", ~0U},
    {"none", 0},
    {0},
};

static const struct word field_words[] = {
    {"trace", FIELD_TRACE},
    {"trace:hostname", FIELD_HOSTNAME},
    {"trace:domain", FIELD_DOMAIN},
    {"trace:procname", FIELD_PROCNAME},
    {"trace:vpid", FIELD_VPID},
    {"loglevel", FIELD_LOG_LEVEL},
    {"emf", FIELD_EMF},
    {"callsite", 0}, /* babeltrace2 takes it and shows nothing */
    {"all", ~0U},
    {0},
};

/* Leaves `*bits` as it is if `list` is NULL. */
static enum weft_status read_words(const char *list, const struct word *words, const char *what,
                                   unsigned *bits, struct weft_error **error)
{
    *bits = list ? 0 : *bits;
    for (size_t length = 0; list && *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        const struct word *word = words;
        while (word->text && (strncasecmp(word->text, list, length) != 0 || word->text[length])) {
            word++;
        }
        if (!word->text) {
            return weft_fail(error, WEFT_ERROR_USAGE, "\"%.*s\" is not %s", (int)length, list,
                             what);
        }
        *bits |= word->bits;
    }
    return WEFT_OK;
}

static void compose_title(struct composer *composer, const struct layout *layout, const char *title)
{
    weft_compose_color(composer, layout->notation, COLOR_VALUE);
    weft_compose_text(composer, title);
    weft_compose_color(composer, layout->notation, COLOR_NONE);
    weft_compose_text(composer, " = ");
}

static void compose_time_end(struct composer *composer, const struct layout *layout)
{
    weft_compose_color(composer, layout->notation, COLOR_NONE);
    weft_compose_text(composer, layout->names & NAMES_HEADER ? "" : "] ");
}

static bool compose_stamp_style(struct layout *layout, struct arena *arena)
{
    struct composer composer = weft_composer_begin(arena);
    if (layout->names & NAMES_HEADER) {
        compose_title(&composer, layout, "timestamp");
    } else {
        weft_compose_text(&composer, "[");
    }
    weft_compose_color(&composer, layout->notation, COLOR_TIME);
    layout->stamp.before_time = weft_composer_take_literal(&composer);
    compose_time_end(&composer, layout);
    if (layout->names & NAMES_HEADER) {
        weft_compose_text(&composer, ", ");
        compose_title(&composer, layout, "delta");
    } else {
        weft_compose_text(&composer, "(");
    }
    layout->stamp.before_delta = weft_composer_take_literal(&composer);
    return weft_composer_finish(&composer);
}

enum weft_status weft_layout_choose(struct layout *layout, const struct weft_print_options *options,
                                    bool is_terminal, struct arena *arena,
                                    struct weft_error **error)
{
    *layout = (struct layout){
        .notation = {.quoting = is_terminal ? QUOTE_FOR_TERMINAL : QUOTE_AS_C,
                     .has_color = options->flags & WEFT_PRINT_COLOR},
        .names = NAMES_PAYLOAD | NAMES_CONTEXT,
        .fields = FIELD_HOSTNAME | FIELD_PROCNAME | FIELD_VPID,
        .debug_info = options->debug_info,
        .stamp.flags = options->flags,
    };
    TRY(read_words(options->names, name_words,
                   "a part with names: choose from payload, context, scope, header, all and none",
                   &layout->names, error));
    TRY(read_words(options->fields, field_words,
                   "a field to show: choose from trace, trace:hostname, trace:domain, "
                   "trace:procname, trace:vpid, loglevel, emf, callsite and all",
                   &layout->fields, error));
    return compose_stamp_style(layout, arena) ? WEFT_OK : weft_fail_memory(error);
}

/* The part of a line between the stamp and the event's name. */
struct header {
    struct composer *composer;
    const struct layout *layout;
    const char *separator; /* before each item; babeltrace2 has one only after a titled stamp */
    bool has_origin;
};

static void compose_item(struct header *header, unsigned field, const char *title, const char *text)
{
    const struct layout *layout = header->layout;
    if (!(layout->fields & field) || !text) {
        return;
    }
    weft_compose_text(header->composer, header->separator);
    if (layout->names & NAMES_HEADER) {
        compose_title(header->composer, layout, title);
    } else if (header->has_origin) {
        weft_compose_text(header->composer, ":");
    }
    weft_compose_name(header->composer, layout->notation, text);
    if (field == FIELD_TRACE && layout->names & NAMES_HEADER) {
        weft_compose_text(header->composer, ", ");
    }
    header->has_origin |= field != FIELD_TRACE;
}

static void compose_origin(struct header *header, const struct weft_class *event_class)
{
    static const char *const levels[] = {
        "EMERG",        "ALERT",      "CRIT",           "ERR",           "WARNING",
        "NOTICE",       "INFO",       "DEBUG_SYSTEM",   "DEBUG_PROGRAM", "DEBUG_PROCESS",
        "DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",    "DEBUG",
    };
    const struct weft_trace *trace = event_class->trace;
    compose_item(header, FIELD_TRACE, "trace", trace->name);
    compose_item(header, FIELD_HOSTNAME, "trace:hostname", weft_trace_env_text(trace, "hostname"));
    compose_item(header, FIELD_DOMAIN, "trace:domain", weft_trace_env_text(trace, "domain"));
    compose_item(header, FIELD_PROCNAME, "trace:procname", weft_trace_env_text(trace, "procname"));
    char text[48];
    int64_t vpid = 0;
    if (weft_trace_env_integer(trace, "vpid", &vpid)) {
        (void)snprintf(text, sizeof text, "(%" PRId64 ")", vpid);
        compose_item(header, FIELD_VPID, "trace:vpid", text);
    }
    const int level = event_class->schema->log_level;
    if (level >= 0 && level < (int)COUNT_OF(levels)) {
        (void)snprintf(text, sizeof text, "TRACE_%s (%d)", levels[level], level);
        compose_item(header, FIELD_LOG_LEVEL, "loglevel", text);
    }
    compose_item(header, FIELD_EMF, "model.emf.uri", event_class->schema->emf_uri);
}

static void compose_header(struct composer *composer, const struct layout *layout,
                           const struct weft_class *event_class)
{
    const bool has_titles = layout->names & NAMES_HEADER;
    const bool has_time = event_class->stream_class->schema->clock;
    if (has_time && layout->stamp.flags & WEFT_PRINT_NO_DELTA) {
        compose_time_end(composer, layout);
    } else if (has_time && !has_titles) {
        weft_compose_text(composer, ") ");
    }
    struct header header = {composer, layout, has_time && has_titles ? ", " : "", false};
    compose_origin(&header, event_class);
    if (has_titles) {
        weft_compose_text(composer, header.separator);
        compose_title(composer, layout, "name");
    } else if (header.has_origin) {
        weft_compose_text(composer, " ");
    }
    weft_compose_color(composer, layout->notation,
                       event_class->schema->name ? COLOR_EVENT : COLOR_UNKNOWN);
    weft_compose_name(composer, layout->notation, event_class->name);
    weft_compose_color(composer, layout->notation, COLOR_NONE);
    weft_compose_text(composer, has_titles ? ", " : ": ");
}

static void compose_annotation_part(struct composer *composer, struct notation notation,
                                    const char *name, enum annotation_part part, bool is_first)
{
    weft_compose_key(composer, notation, name, is_first);
    weft_compose_color(composer, notation, COLOR_VALUE);
    weft_compose_text(composer, "\"");
    weft_composer_add(composer, (struct operation){.kind = PUT_ANNOTATION, .argument = part});
    weft_compose_text(composer, "\"");
    weft_compose_color(composer, notation, COLOR_NONE);
}

static void compose_annotation(struct composer *composer, struct notation notation, bool is_first)
{
    weft_compose_key(composer, notation, "debug_info", is_first);
    weft_compose_text(composer, "{");
    compose_annotation_part(composer, notation, "bin", ANNOTATION_BIN, true);
    compose_annotation_part(composer, notation, "func", ANNOTATION_FUNC, false);
    compose_annotation_part(composer, notation, "src", ANNOTATION_SRC, false);
    weft_compose_text(composer, " }");
}

static size_t count_shown_members(const struct weft_type *structure)
{
    size_t count = 0;
    for (uint32_t i = 0; structure && i < structure->child_count; i++) {
        count += !weft_type_is_hidden(structure->children[i].type);
    }
    return count;
}

/* LTTng's packets show their CPU alone, which the reader has at hand. */
static bool shows_only_cpu(const struct weft_class *event_class)
{
    const struct weft_field *cpu = event_class->stream_class->packet_cpu;
    return cpu && cpu->type->kind == WEFT_KIND_UNSIGNED && cpu->type->base == 10 &&
           cpu->type->label_count == 0 && !weft_type_is_hidden(cpu->type) &&
           count_shown_members(weft_class_scope(event_class, WEFT_SCOPE_PACKET_CONTEXT)) == 1;
}

static size_t compose_members(struct composer *composer, struct notation notation,
                              const struct weft_class *event_class, enum weft_scope scope)
{
    if (scope == WEFT_SCOPE_PACKET_CONTEXT && shows_only_cpu(event_class)) {
        weft_compose_key(composer, notation, "cpu_id", true);
        weft_compose_color(composer, notation, COLOR_VALUE);
        weft_composer_add(composer, (struct operation){.kind = PUT_CPU, .argument = true});
        weft_compose_color(composer, notation, COLOR_NONE);
        return 1;
    }
    if (scope == WEFT_SCOPE_PACKET_CONTEXT) {
        weft_composer_add(composer, (struct operation){.kind = GO_TO_PACKET});
    }
    return weft_compose_members(composer, notation, weft_class_scope(event_class, scope));
}

static void compose_scope(struct composer *composer, const struct layout *layout,
                          const struct weft_class *event_class, enum weft_scope scope,
                          bool is_first)
{
    static const char *const titles[] = {
        [WEFT_SCOPE_PACKET_CONTEXT] = "stream.packet.context",
        [WEFT_SCOPE_COMMON_CONTEXT] = "stream.event.context",
        [WEFT_SCOPE_SPECIFIC_CONTEXT] = "event.context",
        [WEFT_SCOPE_PAYLOAD] = "event.fields",
    };
    struct notation notation = layout->notation;
    notation.shows_names =
        layout->names & (scope == WEFT_SCOPE_PAYLOAD ? NAMES_PAYLOAD : NAMES_CONTEXT);
    weft_compose_text(composer, is_first ? "" : ", ");
    if (layout->names & NAMES_SCOPE) {
        compose_title(composer, layout, titles[scope]);
    }
    weft_compose_text(composer, "{");
    const size_t shown = compose_members(composer, notation, event_class, scope);
    if (scope == WEFT_SCOPE_COMMON_CONTEXT && layout->debug_info &&
        weft_debug_info_covers(layout->debug_info, event_class)) {
        compose_annotation(composer, notation, shown == 0);
    }
    weft_compose_text(composer, " }");
}

const struct operation *weft_layout_compile(const struct layout *layout,
                                            const struct weft_class *event_class,
                                            struct arena *arena)
{
    struct composer composer = weft_composer_begin(arena);
    compose_header(&composer, layout, event_class);
    size_t shown = 0;
    if (count_shown_members(weft_class_scope(event_class, WEFT_SCOPE_PACKET_CONTEXT)) > 0) {
        compose_scope(&composer, layout, event_class, WEFT_SCOPE_PACKET_CONTEXT, shown++ == 0);
    }
    weft_compose_body_start(&composer, event_class);
    for (enum weft_scope scope = WEFT_SCOPE_COMMON_CONTEXT; scope <= WEFT_SCOPE_PAYLOAD; scope++) {
        if (weft_class_scope(event_class, scope)) {
            compose_scope(&composer, layout, event_class, scope, shown++ == 0);
        }
    }
    if (layout->debug_info && weft_debug_info_has_stack(layout->debug_info, event_class)) {
        struct notation notation = layout->notation;
        notation.shows_names = layout->names & NAMES_CONTEXT;
        weft_compose_text(&composer, shown == 0 ? "{" : ", {");
        compose_annotation_part(&composer, notation, "stack", ANNOTATION_STACK, true);
        weft_compose_text(&composer, " }");
    }
    weft_compose_text(&composer, "\n");
    return weft_composer_finish(&composer);
}
