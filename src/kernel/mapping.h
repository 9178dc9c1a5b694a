/* A mapping file, which gives the events of an RTOS the names and fields of LTTng's. */
#ifndef WEFT_KERNEL_MAPPING_H
#define WEFT_KERNEL_MAPPING_H

#include "kernel/roles.h"

struct mapped_event {
    const char *name;
    const struct role *role;
    const char *fields[ROLE_FIELD_LIMIT]; /* in the role's order; NULL where there is none */
};

struct event_map {
    const struct mapped_event *events;
    size_t event_count;
    const char *const *idle_names; /* patterns */
    size_t idle_name_count;
    bool is_built_in;
    const int64_t *idle_ids;
    size_t idle_id_count;
    const char *cpu_field; /* or NULL */
};

/* `map` may be NULL. */
const struct mapped_event *weft_event_map_find(const struct event_map *map, const char *name);

bool weft_event_map_is_idle(const struct event_map *map, int64_t tid, const char *name);

#endif
