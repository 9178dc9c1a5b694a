#include "trace/group.h"

#include <string.h>

#include "base/error.h"
#include "base/intern.h"

const struct clock_schema *weft_schema_clock(const struct schema *schema)
{
    for (size_t i = 0; i < schema->streams.count; i++) {
        if (schema->streams.items[i]->clock) {
            return schema->streams.items[i]->clock;
        }
    }
    return NULL;
}

void weft_key_append(struct buffer *key, const char *text)
{
    weft_buffer_printf(key, "%s%s%c", text ? "+" : "-", text ? text : "", '\0');
}

bool weft_can_join(const struct found_trace *found)
{
    const struct schema *schema = found->schema;
    return !found->stands_alone && schema->uid && (schema->ctf_version == 1 || schema->name);
}

/* Where to keep the trace that `found` belongs to; NULL when memory runs out. */
static void **place_of(struct intern_set *identities, const struct found_trace *found)
{
    const struct schema *schema = found->schema;
    const struct clock_schema *clock = weft_schema_clock(schema);
    struct buffer key = {0};
    weft_key_append(&key, schema->name_space);
    weft_key_append(&key, schema->name);
    weft_key_append(&key, schema->uid);
    weft_key_append(&key, weft_schema_env_text(schema, "hostname"));
    weft_key_append(&key, clock ? clock->uid : NULL);
    struct interned *entry = key.failed ? NULL : weft_intern(identities, key.bytes, key.length);
    weft_buffer_release(&key);
    return entry ? &entry->value : NULL;
}

size_t weft_declaration_count(const struct found_trace *found)
{
    return found->is_outlined
               ? (size_t)found->outline.declaration_count
               : found->schema->streams.count + weft_schema_class_count(found->schema);
}

static bool add_folder(struct weft_traces *set, struct intern_set *identities,
                       struct found_trace *found)
{
    void *own_place = NULL;
    void **place = weft_can_join(found) ? place_of(identities, found) : &own_place;
    if (!place) {
        return false;
    }
    if (!*place) {
        *place = ARENA_NEW(&set->arena, struct weft_trace);
        if (!*place || !VECTOR_PUSH(&set->traces, *place)) {
            return false;
        }
    }
    struct weft_trace *trace = *place;
    /* Metadata only grows during a session, so the fullest describes every chunk. */
    if (!trace->fullest || weft_declaration_count(found) > weft_declaration_count(trace->fullest)) {
        trace->fullest = found;
        trace->schema = found->schema;
        trace->producer = &found->producer;
    }
    return VECTOR_PUSH(&trace->folders, found);
}

/* The deepest folder that holds all of a trace's folders, or else its first. */
static const char *common_path(struct weft_trace *trace)
{
    const char *first = trace->folders.items[0]->path;
    size_t length = strlen(first);
    for (size_t i = 1; i < trace->folders.count; i++) {
        const char *other = trace->folders.items[i]->path;
        while (length > 0 && (strncmp(first, other, length) != 0 ||
                              (first[length] != '/' && first[length] != '\0') ||
                              (other[length] != '/' && other[length] != '\0'))) {
            length--;
        }
    }
    return length > 0 ? weft_arena_copy(&trace->arena, first, length) : first;
}

static bool describe(struct weft_traces *set, struct weft_trace *trace)
{
    const struct found_trace *first = trace->folders.items[0];
    const char *hostname = weft_schema_env_text(trace->schema, "hostname");
    const char *below = trace->folders.count == 1 ? first->path_below_input : "";
    trace->set = set;
    trace->kept = ALL_TIME;
    trace->path = common_path(trace);
    trace->name = weft_arena_printf(&trace->arena, "%s%s%s", hostname ? hostname : "",
                                    hostname && *below ? "/" : "", below);
    trace->format = first->format_name;
    return trace->path && trace->name;
}

/* A text that is there comes before one that is not. */
static int compare_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : COMPARE(a == NULL, b == NULL);
}

/* A copy that Weft wrote has new folders and no UUID, so it states the place of its original. */
static int64_t tie_rank(const struct weft_trace *trace)
{
    int64_t rank = 0;
    return weft_trace_env_integer(trace, "weft_tie_rank", &rank) ? rank : 0;
}

static int compare_traces(const void *first, const void *second)
{
    const struct weft_trace *a = *(struct weft_trace *const *)first;
    const struct weft_trace *b = *(struct weft_trace *const *)second;
    int order = COMPARE(tie_rank(a), tie_rank(b));
    order = order != 0 ? order : compare_texts(a->schema->name_space, b->schema->name_space);
    order = order != 0 ? order : strcmp(a->name, b->name);
    order = order != 0 ? order : compare_texts(a->schema->uid, b->schema->uid);
    return order != 0 ? order : strcmp(a->folders.items[0]->path, b->folders.items[0]->path);
}

enum weft_status weft_group_traces(struct weft_traces *set, struct weft_error **error)
{
    struct intern_set identities = {0};
    bool done = true;
    for (size_t i = 0; i < set->found.count && done; i++) {
        done =
            set->found.items[i]->is_left_out || add_folder(set, &identities, set->found.items[i]);
    }
    weft_intern_release(&identities);
    for (size_t i = 0; i < set->traces.count && done; i++) {
        done = describe(set, set->traces.items[i]);
    }
    if (!done) {
        return weft_fail_memory(error);
    }
    VECTOR_SORT(&set->traces, compare_traces);
    for (size_t i = 0; i < set->traces.count; i++) {
        set->traces.items[i]->index = i;
    }
    return WEFT_OK;
}
