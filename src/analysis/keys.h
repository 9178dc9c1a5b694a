/* The keys that rows are grouped by: their names in --by, their columns and their cells. */
#ifndef WEFT_ANALYSIS_KEYS_H
#define WEFT_ANALYSIS_KEYS_H

#include "engine/analysis/run.h"

/* What a figure is about. Texts are told apart by address at first, so they should be interned, and
 * they must last as long as the run. */
struct weft_subject {
    struct weft_activity activity; /* here the submode may be NULL */
    const char *text;
    const char *detail;
    int64_t number; /* WEFT_NO_NUMBER is null */
};

#define WEFT_NO_NUMBER INT64_MIN

enum weft_key_kind {
    WEFT_KEY_HOST,
    WEFT_KEY_CPU,
    WEFT_KEY_COMMAND, /* all processes of one name */
    WEFT_KEY_PROCESS, /* the columns pid and process */
    WEFT_KEY_THREAD,  /* the columns tid and thread */
    WEFT_KEY_PID,
    WEFT_KEY_MODE,
    WEFT_KEY_SUBMODE,
    WEFT_KEY_SUBMODE_NUMBER,
    WEFT_KEY_TEXT,
    WEFT_KEY_DETAIL,
    WEFT_KEY_NUMBER,
    WEFT_KEY_VALUE,   /* the detail, or if there is none the number */
    WEFT_KEY_INTEGER, /* the number, never null; unsigned if there is a detail */
    KEY_KINDS,
};

enum {
    KINDS_OF_THREAD =
        1 << WEFT_KEY_COMMAND | 1 << WEFT_KEY_PROCESS | 1 << WEFT_KEY_THREAD | 1 << WEFT_KEY_PID,
    KINDS_OF_SUBMODE = 1 << WEFT_KEY_MODE | 1 << WEFT_KEY_SUBMODE | 1 << WEFT_KEY_SUBMODE_NUMBER,
};

/* A list of these ends with a NULL name. Neighbours of one name are chosen together. */
struct weft_key {
    const char *name;
    enum weft_key_kind kind;
    const char *column; /* if it differs from the name */
};

enum {
    KEY_COLUMN_LIMIT = KEY_KINDS + 5
};

struct keys {
    const struct weft_key *chosen[KEY_KINDS];
    size_t count;
    unsigned kinds; /* a bit for each */
};

/* Adds the keys of `offered` that `list` names with commas; NULL names them all. */
enum weft_status weft_keys_choose(struct keys *keys, const struct weft_key *offered,
                                  const char *list, struct weft_error **error);

static inline bool weft_keys_have(const struct keys *keys, enum weft_key_kind kind)
{
    return (keys->kinds >> kind & 1) != 0;
}

/* These put `key` last or first, unless its kind is already chosen. */
void weft_keys_append(struct keys *keys, const struct weft_key *key);
void weft_keys_prepend(struct keys *keys, const struct weft_key *key);

/* Both fill at most KEY_COLUMN_LIMIT entries, and return how many. A column whose name starts with
 * '.' only tells rows apart, and is not for showing. */
size_t weft_keys_columns(const struct keys *keys, struct weft_tally_column *columns);
size_t weft_keys_cells(const struct keys *keys, const struct weft_host *host,
                       const struct weft_subject *subject, struct weft_cell *cells);

#endif
