/* The begin and end events, and their keys, as the user names them. */
#include <string.h>

#include "analysis/spans/marks.h"
#include "decode/field.h"
#include "filter/glob.h"
#include "filter/names.h"

enum weft_status weft_side_set_keys(struct side *side, struct arena *arena, const char *list,
                                    struct weft_error **error)
{
    char *names = weft_arena_text(arena, list);
    if (!names) {
        return weft_fail_memory(error);
    }
    char *rest = NULL;
    for (char *name = strtok_r(names, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        if (side->key_count == MARK_KEY_LIMIT) {
            return weft_fail(error, WEFT_ERROR_USAGE, "a key has at most %d fields",
                             MARK_KEY_LIMIT);
        }
        side->keys[side->key_count++] = name;
    }
    return side->key_count ? WEFT_OK : weft_fail(error, WEFT_ERROR_USAGE, "the key is empty");
}

static const char *const own_keys[] = {"host", "cpu", "state.tid", "state.pid"};

enum own_key {
    OWN_HOST,
    OWN_CPU,
    OWN_THREAD,
    OWN_PROCESS,
    OWN_NONE,
};

static enum own_key own_key_of(const char *name)
{
    enum own_key key = OWN_HOST;
    while (key < OWN_NONE && strcmp(name, own_keys[key]) != 0) {
        key++;
    }
    return key;
}

bool weft_side_needs_state(const struct side *side)
{
    for (size_t index = 0; index < side->key_count; index++) {
        const enum own_key key = own_key_of(side->keys[index]);
        if (key == OWN_THREAD || key == OWN_PROCESS) {
            return true;
        }
    }
    return false;
}

bool weft_side_has_only_fields(const struct side *side)
{
    for (size_t index = 0; index < side->key_count; index++) {
        if (own_key_of(side->keys[index]) != OWN_NONE) {
            return false;
        }
    }
    return true;
}

static bool matches(const struct side *side, const struct weft_class *event_class)
{
    return weft_glob_matches_class(side->pattern, event_class);
}

static enum weft_status check_field(const struct side *side, const struct weft_traces *traces,
                                    const char *name, struct weft_error **error)
{
    struct nearest nearest = {.wanted = name};
    for (size_t index = 0; index < weft_traces_class_count(traces); index++) {
        const struct weft_class *event_class = weft_traces_class(traces, index);
        const struct weft_field *field = NULL;
        if (matches(side, event_class)) {
            TRY(weft_class_find_value(event_class, name, &field, error));
            if (field) {
                return WEFT_OK;
            }
            weft_nearest_offer_fields(&nearest, event_class);
        }
    }
    struct buffer complaint = {0};
    weft_buffer_printf(&complaint, "%s has no number or text named", side->pattern);
    const enum weft_status status = complaint.failed
                                        ? weft_fail_memory(error)
                                        : weft_fail_unknown(error, complaint.bytes, &nearest);
    weft_buffer_release(&complaint);
    return status;
}

enum weft_status weft_side_check(const struct side *side, const struct weft_traces *traces,
                                 struct weft_error **error)
{
    bool exists = false;
    for (size_t index = 0; index < weft_traces_class_count(traces) && !exists; index++) {
        exists = matches(side, weft_traces_class(traces, index));
    }
    if (!exists) {
        struct nearest nearest = {.wanted = side->pattern};
        weft_nearest_offer_events(&nearest, traces);
        return weft_fail_unknown(error, "no event is named", &nearest);
    }
    for (size_t index = 0; index < side->key_count; index++) {
        if (own_key_of(side->keys[index]) == OWN_NONE) {
            TRY(check_field(side, traces, side->keys[index], error));
        }
    }
    return WEFT_OK;
}

const char *weft_side_stem(const struct side *side, const char *name, size_t *length)
{
    const size_t head = strcspn(side->pattern, "*?\\");
    const size_t pattern_length = strlen(side->pattern);
    size_t tail = 0;
    while (head + tail < pattern_length &&
           !strchr("*?\\", side->pattern[pattern_length - tail - 1])) {
        tail++;
    }
    *length = strlen(name) - head - tail;
    return name + head;
}

enum weft_status weft_mark_bind_keys(struct mark *mark, const struct side *side,
                                     const struct weft_class *event_class,
                                     struct weft_error **error)
{
    for (size_t index = 0; index < side->key_count; index++) {
        mark->own_keys[index] = (uint8_t)own_key_of(side->keys[index]);
        if (mark->own_keys[index] == OWN_NONE) {
            TRY(weft_class_find_value(event_class, side->keys[index], &mark->keys[index], error));
            if (!mark->keys[index]) {
                return WEFT_OK;
            }
        }
    }
    mark->side = side;
    return WEFT_OK;
}

static int64_t own_value(enum own_key key, const struct weft_activity *activity)
{
    const struct weft_thread *thread = activity->thread;
    switch (key) {
    case OWN_CPU:
        return activity->cpu;
    case OWN_THREAD:
        /* Every CPU's idle thread has tid 0. */
        if (thread && thread->tid == 0) {
            return INT64_MAX - (uint32_t)activity->cpu;
        }
        return thread ? thread->tid : -1;
    case OWN_PROCESS:
        return thread ? thread->pid : -1;
    default:
        return 0;
    }
}

void weft_mark_append_key(const struct mark *mark, const struct weft_event *event,
                          const struct weft_activity *activity, struct buffer *key)
{
    if (!mark->side && mark->pairing != PAIR_BY_THREAD) {
        weft_key_append_field(key, event, mark->key);
    }
    for (size_t index = 0; mark->side && index < mark->side->key_count; index++) {
        if (mark->keys[index]) {
            weft_key_append_field(key, event, mark->keys[index]);
        } else {
            weft_key_append_integer(key, (uint64_t)own_value(mark->own_keys[index], activity));
        }
    }
}
