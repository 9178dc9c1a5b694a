#include "symbol/debug_info.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/error.h"
#include "base/options.h"
#include "symbol/stacks.h"

struct weft_debug_info {
    struct weft_stacks *stacks;
    pthread_mutex_t lock; /* for the files, which are read as they are needed */
    bool shows_full_paths;
    bool has_callers;
    bool has_stacks;
};

enum weft_status weft_debug_info_create(const struct weft_debug_info_options *options,
                                        struct weft_debug_info **info, struct weft_error **error)
{
    struct weft_debug_info_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    TRY(weft_options_check_flags(known.flags, WEFT_DEBUG_INFO_FULL_PATH, error));
    TRY(weft_binary_check_support(error));
    struct weft_stacks *stacks = calloc(1, sizeof *stacks);
    *info = stacks ? calloc(1, sizeof **info) : NULL;
    if (!*info) {
        free(stacks);
        return weft_fail_memory(error);
    }
    stacks->depots.symfs = known.target_prefix;
    stacks->images.debug_folder = known.folder;
    stacks->images.lack = "debug info";
    (*info)->stacks = stacks;
    (*info)->shows_full_paths = known.flags & WEFT_DEBUG_INFO_FULL_PATH;
    pthread_mutex_init(&(*info)->lock, NULL);
    return WEFT_OK;
}

enum weft_status weft_debug_info_learn(struct weft_debug_info *info,
                                       const struct weft_traces *traces,
                                       const struct weft_window *window, struct weft_error **error)
{
    TRY(weft_stacks_serve(info->stacks, traces, error));
    for (size_t i = 0; i < traces->hosts.count; i++) {
        TRY(weft_stacks_learn(info->stacks, traces->hosts.items[i], window, error));
    }
    for (size_t i = 0; i < traces->class_count; i++) {
        info->has_callers |= weft_debug_info_covers(info, &traces->classes[i]);
        info->has_stacks |= weft_debug_info_has_stack(info, &traces->classes[i]);
    }
    return WEFT_OK;
}

/* NULL for a class of a set that was not learnt. */
static const struct code_class *code_of(const struct weft_debug_info *info,
                                        const struct weft_class *event_class)
{
    const struct weft_trace *trace = event_class->trace;
    return trace->set == info->stacks->traces && trace->index < info->stacks->trace_count &&
                   info->stacks->code_traces[trace->index]
               ? weft_code_class(info->stacks, event_class)
               : NULL;
}

bool weft_debug_info_covers(const struct weft_debug_info *info,
                            const struct weft_class *event_class)
{
    const struct code_class *code = code_of(info, event_class);
    return code && code->caller;
}

bool weft_debug_info_has_stack(const struct weft_debug_info *info,
                               const struct weft_class *event_class)
{
    const struct code_class *code = code_of(info, event_class);
    return code && code->has_stack;
}

static const char *shown_path(const struct weft_debug_info *info, const char *path)
{
    return info->shows_full_paths ? path : weft_file_name(path);
}

/* A tracepoint is inlined code, so the line that calls such code is the one of interest. Some
 * text is NULL when memory runs out. */
static struct annotation describe(const struct weft_debug_info *info, const struct mapping *mapping,
                                  uint64_t address)
{
    struct arena *arena = &info->stacks->arena;
    const struct image *image = mapping->image;
    struct annotation annotation = {"", "", ""};
    if (image->is_unconfirmed) {
        return annotation;
    }
    annotation.bin = weft_arena_printf(arena, "%s%c%#" PRIx64, shown_path(info, image->path),
                                       mapping->name.addressing == BY_ADDRESS ? '@' : '+', address);
    struct code_place place = {0};
    if (image->debug && !weft_binary_locate(image->debug, address, &place)) {
        return (struct annotation){0};
    }
    if (place.function) {
        annotation.func = weft_arena_printf(arena, "%s+%#" PRIx64, place.function,
                                            address - place.function_address);
    }
    const struct source_line line = place.call.path ? place.call : place.line;
    if (line.path) {
        annotation.src =
            weft_arena_printf(arena, "%s:%" PRIu64, shown_path(info, line.path), line.number);
    }
    return annotation;
}

/* NULL when memory runs out. */
static const struct annotation *annotate(struct weft_debug_info *info, struct mapping *mapping,
                                         uint64_t address)
{
    struct weft_stacks *stacks = info->stacks;
    if (!mapping->image && !(mapping->image = weft_images_find(&stacks->images, &mapping->name))) {
        return NULL;
    }
    struct map *annotations = &mapping->image->annotations;
    struct annotation *annotation = weft_map_get(annotations, address);
    if (annotation || !(annotation = ARENA_NEW(&stacks->arena, struct annotation))) {
        return annotation;
    }
    *annotation = describe(info, mapping, address);
    const bool is_whole = annotation->bin && annotation->func && annotation->src;
    return is_whole && weft_map_put(annotations, address, annotation) ? annotation : NULL;
}

bool weft_debug_info_find(struct weft_debug_info *info, const struct weft_event *event,
                          struct annotation *annotation)
{
    const struct code_class *code = weft_code_class(info->stacks, weft_class_of(event));
    const struct space space = weft_user_space(info->stacks, code, event);
    uint64_t address = 0;
    struct mapping *mapping = weft_event_read_unsigned(event, code->caller, &address)
                                  ? weft_process_find(space.process, address, event->time_ns)
                                  : NULL;
    *annotation = (struct annotation){"", "", ""};
    if (!mapping) {
        return true;
    }
    pthread_mutex_lock(&info->lock);
    const struct annotation *found = annotate(info, mapping, weft_mapping_place(mapping, address));
    pthread_mutex_unlock(&info->lock);
    if (found) {
        *annotation = *found;
    }
    return found != NULL;
}

const char *weft_debug_info_stack(struct weft_debug_info *info, const struct weft_event *event)
{
    struct weft_stacks *stacks = info->stacks;
    const struct code_class *code = weft_code_class(stacks, weft_class_of(event));
    const struct weft_stack *stack = NULL;
    const char *text = NULL;
    pthread_mutex_lock(&info->lock);
    if (weft_stacks_of(stacks, code, event, WEFT_CAPTURE_ALL_INLINED, &stack)) {
        text = stack ? weft_stacks_text(stacks, stack) : "";
    }
    pthread_mutex_unlock(&info->lock);
    return text;
}

static bool has_nothing(const struct weft_debug_info *info)
{
    return !info->has_stacks && (!info->has_callers || info->stacks->processes.count == 0);
}

size_t weft_debug_info_warning_count(const struct weft_debug_info *info)
{
    return has_nothing(info) ? 1 : weft_stacks_warning_count(info->stacks);
}

const char *weft_debug_info_warning(const struct weft_debug_info *info, size_t index)
{
    if (!has_nothing(info)) {
        return weft_stacks_warning(info->stacks, index);
    }
    return info->has_callers
               ? "no debug info: record what is mapped with "
                 "`lttng enable-event -u 'lttng_ust_statedump:*,lttng_ust_lib:*'`"
               : "no debug info: record the contexts with `lttng add-context -u -t ip -t vpid`";
}

void weft_debug_info_destroy(struct weft_debug_info *info)
{
    if (info) {
        weft_stacks_destroy(info->stacks);
        pthread_mutex_destroy(&info->lock);
        free(info);
    }
}
