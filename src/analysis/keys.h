/* The keys that rows are grouped by: their names in --by, their columns and their cells. */
#ifndef WEFT_ANALYSIS_KEYS_H
#define WEFT_ANALYSIS_KEYS_H

#include "run/analysis/run.h"

/* What a figure is about. Texts are told apart by address at first, so they should be interned, and
 * they must last as long as the run. */
struct subject {
    struct activity activity; /* here the submode may be NULL */
    const char *text;
    const char *detail;
    int64_t number; /* NO_NUMBER is null */
};

#define NO_NUMBER INT64_MIN

enum key_kind {
    KEY_HOST,
    KEY_CPU,
    KEY_COMMAND, /* all processes of one name */
    KEY_PROCESS, /* the columns pid and process */
    KEY_THREAD,  /* the columns tid and thread */
    KEY_PID,
    KEY_MODE,
    KEY_SUBMODE,
    KEY_SUBMODE_NUMBER,
    KEY_TEXT,
    KEY_DETAIL,
    KEY_NUMBER,
    KEY_VALUE,   /* the detail, or if there is none the number */
    KEY_INTEGER, /* the number, never null; unsigned if there is a detail */
    KEY_KINDS,
};

enum {
    KINDS_OF_THREAD = 1 << KEY_COMMAND | 1 << KEY_PROCESS | 1 << KEY_THREAD | 1 << KEY_PID,
    KINDS_OF_SUBMODE = 1 << KEY_MODE | 1 << KEY_SUBMODE | 1 << KEY_SUBMODE_NUMBER,
};

/* A list of these ends with a NULL name. Neighbours of one name are chosen together. */
struct key {
    const char *name;
    enum key_kind kind;
    const char *column; /* if it differs from the name */
};

enum {
    KEY_COLUMN_LIMIT = KEY_KINDS + 5
};

struct keys {
    const struct key *chosen[KEY_KINDS];
    size_t count;
    unsigned kinds; /* a bit for each */
};

/* Adds the keys of `offered` that `list` names with commas; NULL names them all. */
enum weft_status weft_keys_choose(struct keys *keys, const struct key *offered, const char *list,
                                  struct weft_error **error);

static inline bool weft_keys_have(const struct keys *keys, enum key_kind kind)
{
    return (keys->kinds >> kind & 1) != 0;
}

/* These put `key` last or first, unless its kind is already chosen. */
void weft_keys_append(struct keys *keys, const struct key *key);
void weft_keys_prepend(struct keys *keys, const struct key *key);

/* Both fill at most KEY_COLUMN_LIMIT entries, and return how many. A column whose name starts with
 * '.' only tells rows apart, and is not for showing. */
size_t weft_keys_columns(const struct keys *keys, struct weft_tally_column *columns);
size_t weft_keys_cells(const struct keys *keys, const struct weft_host *host,
                       const struct subject *subject, struct weft_cell *cells);

#endif
