/* perf-PID.map, in which a runtime lists the code that it compiled: "START SIZE name" a line. */
#include <inttypes.h>

#include "base/bisect.h"
#include "symbol/stacks.h"

struct compiled {
    uint64_t begin;
    uint64_t end;
    uint64_t reach; /* the greatest end so far */
    const char *name;
};

struct jit_map {
    struct buffer text;
    VECTOR(struct compiled) functions;
};

static int compare_compiled(const void *left, const void *right)
{
    return COMPARE(((const struct compiled *)left)->begin, ((const struct compiled *)right)->begin);
}

static bool index_lines(struct jit_map *map)
{
    for (char *next = map->text.bytes; next;) {
        char *rest = NULL;
        const uint64_t begin = strtoull(strsep(&next, "\n"), &rest, 16);
        const uint64_t size = strtoull(rest, &rest, 16);
        /* The last line may be half written. */
        if (next && size > 0 && rest[0] == ' ' && rest[1] &&
            !VECTOR_PUSH(&map->functions, ((struct compiled){begin, begin + size, 0, rest + 1}))) {
            return false;
        }
    }
    VECTOR_SORT(&map->functions, compare_compiled);
    uint64_t reach = 0;
    for (size_t i = 0; i < map->functions.count; i++) {
        map->functions.items[i].reach = reach = MAXIMUM(reach, map->functions.items[i].end);
    }
    return true;
}

static bool load(struct depots *depots, const struct space *space, struct jit_map *map)
{
    const struct depot *depot = space->trace->depot;
    const char *const places[][2] = {
        {depot->root, "/tmp/"}, {depot->folder, ""}, {depot->is_foreign ? NULL : "", "/tmp/"}};
    for (size_t i = 0; !map->text.bytes && i < COUNT_OF(places); i++) {
        if (!places[i][0]) {
            continue;
        }
        const char *path = weft_arena_printf(&depots->arena, "%s%sperf-%" PRId64 ".map",
                                             places[i][0], places[i][1], space->pid);
        if (!path) {
            return false;
        }
        const char *cause = NULL;
        if (weft_depot_has(depot, path) &&
            (!weft_depots_load(depots, depot, path, &map->text, &cause) ||
             (cause && !weft_depots_warn(depots, "%s: no symbols: %s", path, cause)))) {
            return false;
        }
    }
    return index_lines(map);
}

bool weft_jit_name(struct weft_stacks *stacks, const struct space *space, uint64_t address,
                   const char **name)
{
    const uint64_t key = weft_process_key(space->trace, space->pid);
    struct jit_map *map = weft_map_get(&stacks->jit_maps, key);
    *name = NULL;
    if (!map &&
        (!(map = ARENA_NEW(&stacks->arena, struct jit_map)) ||
         !weft_map_put(&stacks->jit_maps, key, map) || !load(&stacks->depots, space, map))) {
        return false;
    }
    const struct compiled *functions = map->functions.items;
    size_t place = BISECT(i, map->functions.count, functions[i].begin <= address);
    /* The file has no times, so where memory was used twice there is no telling which it was. */
    for (; place > 0 && functions[place - 1].reach > address; place--) {
        const struct compiled *function = &functions[place - 1];
        if (function->end > address && *name && strcmp(*name, function->name) != 0) {
            *name = NULL;
            break;
        }
        *name = function->end > address ? function->name : *name;
    }
    return true;
}

void weft_jit_release(struct map *jit_maps)
{
    for (size_t i = 0; i < jit_maps->capacity; i++) {
        struct jit_map *map = jit_maps->entries[i].value;
        if (map) {
            weft_buffer_release(&map->text);
            VECTOR_RELEASE(&map->functions);
        }
    }
    weft_map_release(jit_maps);
}
