#include <string.h>

#include "analysis/built_in.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/options.h"
#include "base/vector.h"

static const struct weft_analysis *const built_in[] = {
    &weft_top_analysis,   &weft_cpus_analysis,  &weft_stats_analysis,  &weft_syscalls_analysis,
    &weft_sched_analysis, &weft_irq_analysis,   &weft_io_analysis,     &weft_memory_analysis,
    &weft_spans_analysis, &weft_flame_analysis, &weft_locks_analysis,  &weft_slow_analysis,
    &weft_tasks_analysis, &weft_diff_analysis,  &weft_info_analysis,   &weft_count_analysis,
    &weft_sync_analysis,  &weft_why_analysis,   &weft_report_analysis,
};

struct weft_registry {
    VECTOR(const struct weft_analysis *) analyses;
    struct arena arena;
};

enum weft_status weft_registry_create(struct weft_registry **registry, struct weft_error **error)
{
    *registry = calloc(1, sizeof **registry);
    enum weft_status status = *registry ? WEFT_OK : weft_fail_memory(error);
    for (size_t i = 0; status == WEFT_OK && i < COUNT_OF(built_in); i++) {
        status = weft_registry_add(*registry, built_in[i], error);
    }
    if (status != WEFT_OK) {
        weft_registry_destroy(*registry);
        *registry = NULL;
    }
    return status;
}

void weft_registry_destroy(struct weft_registry *registry)
{
    if (registry) {
        VECTOR_RELEASE(&registry->analyses);
        weft_arena_release(&registry->arena);
        free(registry);
    }
}

enum weft_status weft_registry_add(struct weft_registry *registry,
                                   const struct weft_analysis *analysis, struct weft_error **error)
{
    struct weft_analysis *copy = ARENA_NEW(&registry->arena, struct weft_analysis);
    if (!copy) {
        return weft_fail_memory(error);
    }
    TRY(weft_options_copy(copy, sizeof *copy, analysis, error));
    copy->size = sizeof *copy;
    if (!copy->name || copy->name[0] == '\0') {
        return weft_fail(error, WEFT_ERROR_USAGE, "an analysis needs a name");
    }
    if (weft_registry_find(registry, copy->name)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "there is already an analysis named '%s'",
                         copy->name);
    }
    return VECTOR_PUSH(&registry->analyses, copy) ? WEFT_OK : weft_fail_memory(error);
}

size_t weft_registry_count(const struct weft_registry *registry)
{
    return registry->analyses.count;
}

const struct weft_analysis *weft_registry_at(const struct weft_registry *registry, size_t index)
{
    return index < registry->analyses.count ? registry->analyses.items[index] : NULL;
}

const struct weft_analysis *weft_registry_find(const struct weft_registry *registry,
                                               const char *name)
{
    for (size_t i = 0; i < registry->analyses.count; i++) {
        if (strcmp(registry->analyses.items[i]->name, name) == 0) {
            return registry->analyses.items[i];
        }
    }
    return NULL;
}
