#include "export/text/object.h"

#include "export/text/notation.h"
#include "trace/set.h"

static const struct notation json = {.quoting = QUOTE_AS_JSON};

static bool is_in_later_context(const struct weft_class *event_class, enum weft_scope scope,
                                const char *name)
{
    for (scope = MAXIMUM(scope + 1, WEFT_SCOPE_COMMON_CONTEXT); scope < WEFT_SCOPE_PAYLOAD;
         scope++) {
        const struct weft_type *later = weft_class_scope(event_class, scope);
        if (later && weft_type_find_child(later, name, strlen(name)) >= 0) {
            return true;
        }
    }
    return false;
}

/* The CPU has a key of its own. */
static bool is_shown(const struct type_child *member, enum weft_scope scope)
{
    return !weft_type_is_hidden(member->type) &&
           !(scope == WEFT_SCOPE_PACKET_CONTEXT && strcmp(member->name, "cpu_id") == 0);
}

static bool shows_packet(const struct weft_class *event_class)
{
    const struct weft_type *structure = weft_class_scope(event_class, WEFT_SCOPE_PACKET_CONTEXT);
    for (uint32_t i = 0; structure && i < structure->child_count; i++) {
        if (is_shown(&structure->children[i], WEFT_SCOPE_PACKET_CONTEXT)) {
            return true;
        }
    }
    return false;
}

/* The three contexts share one object, in which the more specific keeps a name that two have. */
static void compose_context(struct composer *composer, const struct weft_class *event_class,
                            enum weft_scope scope, size_t *shown)
{
    const struct weft_type *structure = weft_class_scope(event_class, scope);
    const bool is_packet = scope == WEFT_SCOPE_PACKET_CONTEXT;
    if (!structure) {
        return;
    }
    weft_planner_align(&composer->passed, structure->alignment_bits);
    for (uint32_t i = 0; i < structure->child_count; i++) {
        const struct type_child *member = &structure->children[i];
        const char *name = member->name;
        if (!is_shown(member, scope)) {
            weft_planner_pass(&composer->passed, member->type);
            continue;
        }
        if (is_in_later_context(event_class, scope, name)) {
            name =
                weft_arena_printf(composer->arena, "%s.%s", is_packet ? "packet" : "stream", name);
            composer->failed |= !name;
        }
        weft_compose_key(composer, json, name ? name : "", (*shown)++ == 0);
        weft_compose_value(composer, json, member->type);
    }
}

static void compose_contexts(struct composer *composer, const struct weft_class *event_class)
{
    size_t shown = 0;
    weft_compose_text(composer, "{");
    if (shows_packet(event_class)) {
        weft_composer_add(composer, (struct operation){.kind = GO_TO_PACKET});
        compose_context(composer, event_class, WEFT_SCOPE_PACKET_CONTEXT, &shown);
    }
    weft_compose_body_start(composer, event_class);
    compose_context(composer, event_class, WEFT_SCOPE_COMMON_CONTEXT, &shown);
    compose_context(composer, event_class, WEFT_SCOPE_SPECIFIC_CONTEXT, &shown);
    weft_compose_text(composer, "}");
}

static void compose_fields(struct composer *composer, const struct weft_class *event_class)
{
    const struct weft_type *payload = weft_class_scope(event_class, WEFT_SCOPE_PAYLOAD);
    weft_compose_text(composer, "{");
    if (payload) {
        weft_compose_members(composer, json, payload);
    }
    weft_compose_text(composer, "}");
}

const struct operation *weft_object_compile(const struct weft_class *event_class,
                                            struct arena *arena)
{
    struct composer composer = weft_composer_begin(arena);
    weft_compose_key(&composer, json, "host", false);
    weft_compose_quoted(&composer, json, event_class->trace->host->name);
    weft_compose_key(&composer, json, "cpu", false);
    weft_composer_add(&composer, (struct operation){.kind = PUT_CPU});
    weft_compose_key(&composer, json, "event", false);
    weft_compose_quoted(&composer, json, event_class->name);
    weft_compose_key(&composer, json, "context", false);
    compose_contexts(&composer, event_class);
    weft_compose_key(&composer, json, "fields", false);
    compose_fields(&composer, event_class);
    weft_compose_text(&composer, "}\n");
    return weft_composer_finish(&composer);
}

const struct operation *weft_object_compile_context(const struct weft_class *event_class,
                                                    struct arena *arena)
{
    struct composer composer = weft_composer_begin(arena);
    compose_contexts(&composer, event_class);
    return weft_composer_finish(&composer);
}

const struct operation *weft_object_compile_fields(const struct weft_class *event_class,
                                                   struct arena *arena)
{
    struct composer composer = weft_composer_begin(arena);
    weft_planner_pass_scopes(&composer.passed, event_class, WEFT_SCOPE_PAYLOAD);
    compose_fields(&composer, event_class);
    return weft_composer_finish(&composer);
}
