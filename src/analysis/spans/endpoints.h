/* Marks: the classes that begin or end a span, and the keys that their events give. */
#ifndef WEFT_ANALYSIS_SPANS_ENDPOINTS_H
#define WEFT_ANALYSIS_SPANS_ENDPOINTS_H

#include "base/buffer.h"
#include "engine/analysis/run.h"

enum {
    MARK_KEY_LIMIT = 8
};

/* What the user said of the begin, or of the end. */
struct side {
    const char *pattern;
    const char *keys[MARK_KEY_LIMIT];
    size_t key_count;
    const char *shown; /* a field that rows are grouped by; or NULL */
};

struct mark {
    const struct side *side;
    const struct weft_field *keys[MARK_KEY_LIMIT]; /* NULL for what is not a field */
    uint8_t own_keys[MARK_KEY_LIMIT]; /* and which of host, CPU, thread and process that is */
    const struct weft_field *shown;
};

/* `list` has commas. */
enum weft_status weft_side_set_keys(struct side *side, struct arena *arena, const char *list,
                                    struct weft_error **error);
bool weft_side_needs_state(const struct side *side);

/* Fails, with the nearest names, unless some class of the set is a mark with every field. */
enum weft_status weft_side_check(const struct side *side, const struct weft_traces *traces,
                                 struct weft_error **error);

/* The part of a matching name from the pattern's first wildcard to its last. */
const char *weft_side_stem(const struct side *side, const char *name, size_t *length);

/* `mark->side` stays NULL if the class's name does not match, or it lacks a key. */
enum weft_status weft_mark_bind(struct mark *mark, const struct side *side,
                                const struct weft_class *event_class, struct weft_error **error);

/* Appends bytes that are equal for equal keys, whatever the size and sign of their fields. */
void weft_mark_append_key(const struct mark *mark, const struct weft_event *event,
                          const struct weft_activity *activity, struct buffer *key);

#endif
