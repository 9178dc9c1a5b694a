/* The keys that rows are grouped by: their names in --by, their columns and their cells. */
#ifndef WEFT_ANALYSIS_KEYS_H
#define WEFT_ANALYSIS_KEYS_H

#include <weft/grouping.h>

#include "engine/analysis/run.h"

enum {
    KEY_KINDS = WEFT_KEY_CELL + WEFT_KEY_CELL_COUNT
};

enum {
    KINDS_OF_CGROUP = 1 << WEFT_KEY_CGROUP | 1 << WEFT_KEY_CONTAINER,
    KINDS_OF_THREAD = KINDS_OF_CGROUP | 1 << WEFT_KEY_COMMAND | 1 << WEFT_KEY_PROCESS |
                      1 << WEFT_KEY_THREAD | 1 << WEFT_KEY_PID,
    KINDS_OF_SUBMODE = 1 << WEFT_KEY_MODE | 1 << WEFT_KEY_SUBMODE | 1 << WEFT_KEY_SUBMODE_NUMBER,
    KINDS_OF_CELL = ((1 << WEFT_KEY_CELL_COUNT) - 1) << WEFT_KEY_CELL,
};

enum {
    KEY_COLUMN_LIMIT = KEY_KINDS + 5
};

/* A thread and what it belongs to, for the lists of keys that analyses offer. */
#define THREAD_KEYS                                                                                \
    {"process", WEFT_KEY_PROCESS, NULL}, {"thread", WEFT_KEY_THREAD, NULL},                        \
        {"command", WEFT_KEY_COMMAND, NULL}, {"cgroup", WEFT_KEY_CGROUP, NULL},                    \
    {                                                                                              \
        "container", WEFT_KEY_CONTAINER, NULL                                                      \
    }

struct keys {
    const struct weft_key *chosen[KEY_KINDS];
    size_t count;
    unsigned kinds; /* a bit for each */
};

/* Adds the keys of `offered` that `list` names with commas; NULL names all but those of cgroups. */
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
                       const struct weft_subject *subject, const struct cgroup *cgroup,
                       struct weft_cell *cells);

#endif
