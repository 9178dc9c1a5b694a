/* Marks: the classes that begin or end a span, whether by convention or by the user's word. */
#ifndef WEFT_ANALYSIS_SPANS_MARKS_H
#define WEFT_ANALYSIS_SPANS_MARKS_H

#include <weft/spans.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/intern.h"
#include "engine/analysis/run.h"

enum {
    MARK_KEY_LIMIT = 8
};

/* Of an end whose begin is missing, and had the name. */
#define UNKNOWN_NAME "(unknown)"

enum mark_role {
    MARK_NONE,
    MARK_BEGIN,
    MARK_END,
    MARK_ATRACE, /* its text says what it is */
    MARK_NAMING, /* gives the name `label` to the spans of one `key` */
};

/* Which open begin of its family an end closes. */
enum pairing {
    PAIR_BY_THREAD, /* the latest of its thread */
    PAIR_BY_KEY,    /* the latest with an equal key */
    PAIR_BY_ID,     /* the same, but one of its own thread comes first */
    PAIR_BY_HINT,   /* by id on its thread, else by thread, else by id: the key may be none */
    PAIR_BY_FRAME,  /* by key on its thread, and whatever began there since has no end */
};

enum naming {
    NAME_FIXED,
    NAME_BY_ADDRESS, /* `label` names the function, or else `key` is its address or name */
    NAME_BY_KEY,     /* as a MARK_NAMING said */
};

/* What the user said of the begin, or of the end. */
struct side {
    const char *pattern;
    const char *keys[MARK_KEY_LIMIT];
    size_t key_count;
};

struct mark {
    enum mark_role role;
    enum pairing pairing;
    enum naming naming;
    const char *family;           /* interned: only its begins and ends pair up */
    const char *name;             /* interned */
    const char *full_name;        /* with its provider; or NULL */
    uint32_t flags;               /* of its spans */
    bool has_id;                  /* spans of one name with other keys are not inside each other */
    bool is_keyed_by_depth;       /* as the kernel's drawing has no addresses */
    bool is_of_cpu;               /* the kernel's code, whose thread may be unknown */
    const struct weft_field *key; /* shown, and compared unless there is a `side`; or NULL */
    const struct weft_field *label;
    const struct weft_field *duration_ns; /* a begin that has one is a whole span */
    const struct weft_field *call_ns;     /* in an end: the tracer's own two readings of a clock */
    const struct weft_field *return_ns;

    const struct side *side;
    const struct weft_field *keys[MARK_KEY_LIMIT]; /* NULL for what is not a field */
    uint8_t own_keys[MARK_KEY_LIMIT]; /* and which of host, CPU, thread and process that is */
};

/* marks.c */

/* Only a field that holds one value will do. */
enum weft_status weft_class_find_value(const struct weft_class *event_class, const char *name,
                                       const struct weft_field **field, struct weft_error **error);

/* Whether a field or counter of this name tells one request from another. */
bool weft_names_an_id(const char *name, size_t length);

/* The first field of the payload with such a name; or NULL. */
const char *weft_class_id_name(const struct weft_class *event_class);

/* Appends bytes that are equal for equal values, whatever the size and sign of their fields. */
void weft_key_append_field(struct buffer *key, const struct weft_event *event,
                           const struct weft_field *field);
void weft_key_append_integer(struct buffer *key, uint64_t bits);

/* A text is appended to `texts` with a NUL, and the cell's `integer` is its offset there. */
struct weft_cell weft_cell_of_field(const struct weft_event *event, const struct weft_field *field,
                                    struct buffer *texts);

/* sides.c: the events that the user names. */

/* `list` has commas. */
enum weft_status weft_side_set_keys(struct side *side, struct arena *arena, const char *list,
                                    struct weft_error **error);
bool weft_side_needs_state(const struct side *side);
bool weft_side_has_only_fields(const struct side *side);

/* Fails, with the nearest names, unless some class of the set is a mark with every key. */
enum weft_status weft_side_check(const struct side *side, const struct weft_traces *traces,
                                 struct weft_error **error);

/* The part of a matching name from the pattern's first wildcard to its last. */
const char *weft_side_stem(const struct side *side, const char *name, size_t *length);

/* Sets `mark->side`, unless the class lacks a key. */
enum weft_status weft_mark_bind_keys(struct mark *mark, const struct side *side,
                                     const struct weft_class *event_class,
                                     struct weft_error **error);

/* Appends what must be equal in a begin and its end. */
void weft_mark_append_key(const struct mark *mark, const struct weft_event *event,
                          const struct weft_activity *activity, struct buffer *key);

/* conventions.c: the events that name themselves. Zero is ready to be surveyed. */

struct conventions {
    struct intern_set *names;
    struct intern_set stems;
    struct intern_set short_stems;
    struct buffer scratch;
    bool has_own_spans; /* of programs */
    bool has_kernel_spans;
};

/* The kernel's own pairs are sought only on the host of `run`, which may be NULL. */
enum weft_status weft_conventions_survey(struct conventions *conventions,
                                         const struct weft_traces *traces,
                                         const struct weft_run *run, struct weft_error **error);

/* `mark->role` stays MARK_NONE if no convention covers the class. */
enum weft_status weft_conventions_find(struct conventions *conventions,
                                       const struct weft_class *event_class, struct mark *mark,
                                       struct weft_error **error);
void weft_conventions_release(struct conventions *conventions);

#endif
