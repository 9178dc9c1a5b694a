#include "analysis/kernel/event_field.h"

#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "filter/glob.h"
#include "trace/set.h"

enum {
    PATTERN_BYTES = 512
};

/* Both halves may hold dots. This gives the next one, after `dot`, that ends the class's name. */
static const char *next_split(const char *name, const char *dot,
                              const struct weft_class *event_class)
{
    char pattern[PATTERN_BYTES];
    for (dot = strchr(dot ? dot + 1 : name, '.'); dot && dot - name < PATTERN_BYTES;
         dot = strchr(dot + 1, '.')) {
        memcpy(pattern, name, (size_t)(dot - name));
        pattern[dot - name] = '\0';
        if (weft_glob_matches_class(pattern, event_class)) {
            return dot;
        }
    }
    return NULL;
}

static bool is_integer(const struct weft_type *type)
{
    return weft_type_kind(type) <= WEFT_KIND_BITS;
}

enum weft_status weft_event_field_find(const char *name, const struct weft_class *event_class,
                                       const struct weft_field **field, struct weft_error **error)
{
    for (const char *dot = NULL; (dot = next_split(name, dot, event_class)) != NULL;) {
        TRY(weft_class_find_field(event_class, dot + 1, field, error));
        if (*field && is_integer(weft_field_type(*field))) {
            return WEFT_OK;
        }
    }
    *field = NULL;
    return WEFT_OK;
}

static enum weft_status refuse_field(const char *option, const char *name,
                                     const struct weft_class *event_class,
                                     struct weft_error **error)
{
    const struct weft_type *payload = weft_class_scope(event_class, WEFT_SCOPE_PAYLOAD);
    struct buffer names = {0};
    for (size_t i = 0; payload && i < weft_type_child_count(payload); i++) {
        if (is_integer(weft_type_child(payload, i))) {
            weft_buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "",
                               weft_type_child_name(payload, i));
        }
    }
    const enum weft_status status =
        names.failed
            ? weft_fail_memory(error)
            : weft_fail(error, WEFT_ERROR_USAGE, "--%s: %s has no integer field '%s'; it has %s",
                        option, event_class->name, next_split(name, NULL, event_class) + 1,
                        names.length > 0 ? names.bytes : "none");
    weft_buffer_release(&names);
    return status;
}

enum weft_status weft_event_field_check(const char *option, const char *name,
                                        const struct weft_traces *traces, struct weft_error **error)
{
    const struct weft_class *named = NULL;
    for (size_t i = 0; i < traces->class_count; i++) {
        const struct weft_field *field = NULL;
        TRY(weft_event_field_find(name, &traces->classes[i], &field, error));
        if (field) {
            return WEFT_OK;
        }
        if (!named && next_split(name, NULL, &traces->classes[i])) {
            named = &traces->classes[i];
        }
    }
    return named ? refuse_field(option, name, named, error)
                 : weft_fail(error, WEFT_ERROR_USAGE,
                             "--%s takes EVENT.FIELD, and '%s' starts with no event's name; `weft "
                             "info --events` lists them",
                             option, name);
}
