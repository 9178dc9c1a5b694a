#include "kernel/mapping.h"

#include <fnmatch.h>
#include <json-c/json.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"
#include "base/utf8.h"
#include "io/file.h"
#include "trace/set.h"

enum {
    MAPPING_VERSION = 1,
    MAPPING_BYTES_LIMIT = 1 << 20,
};

/* Zephyr has renamed the events for a thread that becomes ready or is aborted, so both are here. */
static const char zephyr_mapping[] =
    "{'version': 1, 'idle': ['idle', 'idle [0-9]*'], 'events': {"
    "'thread_switched_out': {'as': 'sched_switch', 'prev_tid': 'thread_id', 'prev_comm': 'name'},"
    "'thread_switched_in': {'as': 'sched_switch', 'next_tid': 'thread_id', 'next_comm': 'name'},"
    "'thread_ready': {'as': 'sched_waking', 'tid': 'thread_id', 'comm': 'name'},"
    "'thread_sched_ready': {'as': 'sched_waking', 'tid': 'thread_id', 'comm': 'name'},"
    "'thread_create': {'as': 'sched_process_fork', 'child_tid': 'thread_id', 'child_comm': 'name'},"
    "'thread_abort': {'as': 'sched_process_exit', 'tid': 'thread_id'},"
    "'thread_sched_abort': {'as': 'sched_process_exit', 'tid': 'thread_id'},"
    "'isr_enter': {'as': 'irq_handler_entry'},"
    "'isr_exit': {'as': 'irq_handler_exit'},"
    "'isr_exit_to_scheduler': {'as': 'irq_handler_exit'}}}";

struct reader {
    struct weft_traces *traces;
    const char *path;
    struct weft_error **error;
};

#define REFUSE(reader, ...)                                                                        \
    weft_fail_in((reader)->error, WEFT_ERROR_INVALID, (reader)->path, __VA_ARGS__)

static enum weft_status copy_text(const struct reader *reader, struct json_object *value,
                                  const char *key, const char **text)
{
    if (!json_object_is_type(value, json_type_string)) {
        return REFUSE(reader, "\"%s\" must be text", key);
    }
    const char *start = json_object_get_string(value);
    start += strspn(start, " \t");
    size_t length = strlen(start);
    while (length > 0 && strchr(" \t", start[length - 1])) {
        length--;
    }
    *text = weft_arena_copy(&reader->traces->arena, start, length);
    return *text ? WEFT_OK : weft_fail_memory(reader->error);
}

static enum weft_status refuse_field(const struct reader *reader, const struct mapped_event *event,
                                     const char *key)
{
    struct buffer known = {0};
    for (size_t i = 0; i < ROLE_FIELD_LIMIT && event->role->fields[i]; i++) {
        weft_buffer_printf(&known, "%s%s", i > 0 ? ", " : "", event->role->fields[i]);
    }
    const enum weft_status status =
        REFUSE(reader, "%s: %s has no field \"%s\"; it has %s", event->name, event->role->name, key,
               known.bytes ? known.bytes : "none");
    weft_buffer_release(&known);
    return status;
}

static enum weft_status read_event(const struct reader *reader, struct json_object *object,
                                   struct mapped_event *event)
{
    const char *role_name = json_object_get_string(json_object_object_get(object, "as"));
    event->role = role_name ? weft_role_named(role_name) : NULL;
    if (!event->role || !event->role->handle) {
        return REFUSE(reader,
                      "%s: \"as\" must name an event of LTTng's that the state follows, such as "
                      "sched_switch, sched_waking, irq_handler_entry or irq_handler_exit",
                      event->name);
    }
    json_object_object_foreach(object, key, value)
    {
        size_t i = 0;
        while (i < ROLE_FIELD_LIMIT && event->role->fields[i] &&
               strcmp(event->role->fields[i], key) != 0) {
            i++;
        }
        if (i < ROLE_FIELD_LIMIT && event->role->fields[i]) {
            TRY(copy_text(reader, value, key, &event->fields[i]));
        } else if (strcmp(key, "as") != 0) {
            return refuse_field(reader, event, key);
        }
    }
    if (event->role->handle == weft_on_switch && !event->fields[SWITCH_PREV_TID] &&
        !event->fields[SWITCH_NEXT_TID]) {
        return REFUSE(reader, "%s: a switch needs \"next_tid\" or \"prev_tid\"", event->name);
    }
    return WEFT_OK;
}

static enum weft_status read_events(const struct reader *reader, struct json_object *object,
                                    struct event_map *map)
{
    if (!json_object_is_type(object, json_type_object)) {
        return REFUSE(reader, "\"events\" must be an object, with a member for each event");
    }
    struct arena *arena = &reader->traces->arena;
    struct mapped_event *events =
        weft_arena_array(arena, (size_t)json_object_object_length(object) + 1, sizeof *events);
    if (!events) {
        return weft_fail_memory(reader->error);
    }
    map->events = events;
    json_object_object_foreach(object, name, value)
    {
        struct mapped_event *event = &events[map->event_count++];
        event->name = weft_arena_text(arena, name);
        TRY(event->name ? read_event(reader, value, event) : weft_fail_memory(reader->error));
    }
    return WEFT_OK;
}

static enum weft_status read_idle(const struct reader *reader, struct json_object *list,
                                  struct event_map *map)
{
    if (!json_object_is_type(list, json_type_array)) {
        return REFUSE(reader, "\"idle\" must be a list of thread names and ids");
    }
    const size_t count = json_object_array_length(list);
    const char **names = weft_arena_array(&reader->traces->arena, count + 1, sizeof *names);
    int64_t *ids = weft_arena_array(&reader->traces->arena, count + 1, sizeof *ids);
    if (!names || !ids) {
        return weft_fail_memory(reader->error);
    }
    map->idle_names = names;
    map->idle_ids = ids;
    for (size_t i = 0; i < count; i++) {
        struct json_object *item = json_object_array_get_idx(list, i);
        if (json_object_is_type(item, json_type_int)) {
            ids[map->idle_id_count++] = json_object_get_int64(item);
        } else {
            TRY(copy_text(reader, item, "idle", &names[map->idle_name_count++]));
        }
    }
    return WEFT_OK;
}

static enum weft_status read_map(const struct reader *reader, struct json_object *root,
                                 struct event_map *map)
{
    if (json_object_get_int64(json_object_object_get(root, "version")) != MAPPING_VERSION) {
        return REFUSE(reader, "a mapping must have \"version\": %d", MAPPING_VERSION);
    }
    json_object_object_foreach(root, key, value)
    {
        if (strcmp(key, "idle") == 0) {
            TRY(read_idle(reader, value, map));
        } else if (strcmp(key, "cpu") == 0) {
            TRY(copy_text(reader, value, key, &map->cpu_field));
        } else if (strcmp(key, "version") != 0 && strcmp(key, "events") != 0) {
            return REFUSE(reader, "a mapping has version, events, idle and cpu, but no \"%s\"",
                          key);
        }
    }
    return read_events(reader, json_object_object_get(root, "events"), map);
}

static enum weft_status check_field(const struct reader *reader,
                                    const struct weft_class *event_class, const char *name)
{
    const struct weft_field *field = NULL;
    TRY(weft_class_find_field(event_class, name, &field, reader->error));
    return field ? WEFT_OK
                 : REFUSE(reader, "the event %s of %s has no field \"%s\"", event_class->name,
                          event_class->trace->path, name);
}

static enum weft_status check_class(const struct reader *reader, const struct mapped_event *event,
                                    const struct weft_class *event_class)
{
    for (size_t i = 0; i < ROLE_FIELD_LIMIT; i++) {
        /* Older tracers leave out names, without which the figures still hold. */
        const char *wanted = event->role->fields[i];
        if (event->fields[i] && !strstr(wanted, "comm") && !strstr(wanted, "name")) {
            TRY(check_field(reader, event_class, event->fields[i]));
        }
    }
    return WEFT_OK;
}

static enum weft_status check_against_traces(const struct reader *reader,
                                             const struct event_map *map)
{
    bool is_used = false;
    for (size_t i = 0; i < reader->traces->class_count; i++) {
        const struct weft_class *event_class = &reader->traces->classes[i];
        const struct mapped_event *event = weft_event_map_find(map, event_class->name);
        if (event) {
            is_used = true;
            TRY(check_class(reader, event, event_class));
        }
        if (event && event->role->handle == weft_on_switch && map->cpu_field) {
            TRY(check_field(reader, event_class, map->cpu_field));
        }
    }
    return is_used ? WEFT_OK
                   : REFUSE(reader, "the traces declare none of the events of this mapping; "
                                    "`weft info --events` lists theirs");
}

static enum weft_status parse(const struct reader *reader, const char *text, size_t length)
{
    const size_t bom_length = weft_bom_length(text, length);
    text += bom_length;
    length -= bom_length;
    struct event_map *map = ARENA_NEW(&reader->traces->arena, struct event_map);
    struct json_tokener *tokener = map ? json_tokener_new() : NULL;
    if (!tokener) {
        return weft_fail_memory(reader->error);
    }
    struct json_object *root = NULL;
    enum weft_status status = WEFT_OK;
    if (!weft_json_parse(tokener, text, length + 1, &root)) {
        status = weft_fail_memory(reader->error);
    } else if (!root) {
        uint64_t line = 1;
        for (size_t i = 0; i < json_tokener_get_parse_end(tokener) && i < length; i++) {
            line += text[i] == '\n';
        }
        status = weft_fail_on_line(reader->error, WEFT_ERROR_INVALID, reader->path, line,
                                   "a mapping must be a JSON object: %s",
                                   json_tokener_error_desc(json_tokener_get_error(tokener)));
    }
    json_tokener_free(tokener);
    status = status == WEFT_OK ? read_map(reader, root, map) : status;
    json_object_put(root);
    TRY(status);
    TRY(check_against_traces(reader, map));
    reader->traces->event_map = map;
    return WEFT_OK;
}

enum weft_status weft_traces_map_events(struct weft_traces *traces, const char *name,
                                        struct weft_error **error)
{
    const struct reader reader = {traces, name, error};
    if (strcasecmp(name, "zephyr") == 0) {
        TRY(parse(&reader, zephyr_mapping, strlen(zephyr_mapping)));
        ((struct event_map *)traces->event_map)->is_built_in = true;
        return WEFT_OK;
    }
    struct buffer text = {0};
    enum weft_status status = weft_file_load(name, MAPPING_BYTES_LIMIT, &text, error);
    if (status == WEFT_OK) {
        status = parse(&reader, text.bytes ? text.bytes : "", text.length);
    }
    weft_buffer_release(&text);
    return status;
}

const struct mapped_event *weft_event_map_find(const struct event_map *map, const char *name)
{
    for (size_t i = 0; map && i < map->event_count; i++) {
        if (strcmp(map->events[i].name, name) == 0) {
            return &map->events[i];
        }
    }
    return NULL;
}

bool weft_event_map_is_idle(const struct event_map *map, int64_t tid, const char *name)
{
    for (size_t i = 0; i < map->idle_id_count; i++) {
        if (map->idle_ids[i] == tid) {
            return true;
        }
    }
    for (size_t i = 0; name && i < map->idle_name_count; i++) {
        if (fnmatch(map->idle_names[i], name, FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return !map->idle_ids && tid == 0;
}
