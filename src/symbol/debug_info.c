#include "symbol/debug_info.h"

#include <pthread.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/options.h"
#include "symbol/binary.h"
#include "symbol/process.h"
#include "trace/merge.h"

enum news {
    NEWS_NONE,
    NEWS_STATE_DUMP,
    NEWS_LOAD,
    NEWS_UNLOAD,
    NEWS_BUILD_ID,
    NEWS_DEBUG_LINK,
};

/* dlclose is not here, since it need not unload. */
static const struct {
    const char *event;
    enum news news;
} news_events[] = {
    {"lttng_ust_statedump:start", NEWS_STATE_DUMP},
    {"lttng_ust_statedump:bin_info", NEWS_LOAD},
    {"lttng_ust_statedump:build_id", NEWS_BUILD_ID},
    {"lttng_ust_statedump:debug_link", NEWS_DEBUG_LINK},
    {"lttng_ust_dl:dlopen", NEWS_LOAD},
    {"lttng_ust_dl:dlmopen", NEWS_LOAD},
    {"lttng_ust_dl:build_id", NEWS_BUILD_ID},
    {"lttng_ust_dl:debug_link", NEWS_DEBUG_LINK},
    {"lttng_ust_lib:load", NEWS_LOAD},
    {"lttng_ust_lib:build_id", NEWS_BUILD_ID},
    {"lttng_ust_lib:debug_link", NEWS_DEBUG_LINK},
    {"lttng_ust_lib:unload", NEWS_UNLOAD},
};

struct class_binding {
    const struct weft_field *ip; /* NULL if the class is not covered */
    const struct weft_field *vpid;
    uint32_t trace_number; /* by path, which lasts from one live set to the next */
    enum news news;
};

struct weft_debug_info {
    VECTOR(struct class_binding) classes;
    struct intern_set texts;
    struct map processes;
    bool has_covered_class;
    pthread_mutex_t lock; /* for the images, which are read as they are needed */
    struct images images;
};

/* The payload of an event with news. */
struct report {
    struct weft_debug_info *info;
    struct mapping mapping;
    bool is_in_build_id;
    struct buffer build_id;
};

enum weft_status weft_debug_info_create(const struct weft_debug_info_options *options,
                                        struct weft_debug_info **info, struct weft_error **error)
{
    struct weft_debug_info_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    TRY(weft_options_check_flags(known.flags, WEFT_DEBUG_INFO_FULL_PATH, error));
    TRY(weft_binary_check_support(error));
    *info = calloc(1, sizeof **info);
    if (!*info) {
        return weft_fail_memory(error);
    }
    (*info)->images.options = known;
    pthread_mutex_init(&(*info)->lock, NULL);
    return WEFT_OK;
}

static enum weft_status bind_class(struct weft_debug_info *info,
                                   const struct weft_class *event_class,
                                   struct class_binding *binding, struct weft_error **error)
{
    *binding = (struct class_binding){0};
    TRY(weft_class_find_field(event_class, "context.vpid", &binding->vpid, error));
    if (binding->vpid) {
        TRY(weft_class_find_field(event_class, "context.ip", &binding->ip, error));
    }
    if (!binding->ip) {
        return WEFT_OK;
    }
    for (size_t index = 0; index < COUNT_OF(news_events); index++) {
        if (strcmp(weft_class_name(event_class), news_events[index].event) == 0) {
            binding->news = news_events[index].news;
        }
    }
    const char *path = weft_trace_path(weft_class_trace(event_class));
    const struct interned *trace = weft_intern(&info->texts, path, strlen(path));
    binding->trace_number = trace ? (uint32_t)trace->number : 0;
    info->has_covered_class = true;
    return trace ? WEFT_OK : weft_fail_memory(error);
}

static const struct class_binding *binding_of(const struct weft_debug_info *info,
                                              const struct weft_class *event_class)
{
    return &info->classes.items[weft_class_index(event_class)];
}

static uint64_t process_key(const struct class_binding *binding, const struct weft_event *event)
{
    uint64_t vpid = 0;
    (void)weft_event_read_unsigned(event, binding->vpid, &vpid);
    return (uint64_t)binding->trace_number << 32 | (uint32_t)vpid;
}

static enum weft_status keep_text(struct weft_debug_info *info, const char *bytes, size_t length,
                                  const char **text, struct weft_error **error)
{
    const struct interned *kept = weft_intern(&info->texts, bytes ? bytes : "", length);
    *text = kept ? kept->bytes : "";
    return kept ? WEFT_OK : weft_fail_memory(error);
}

/* A build id is an array of bytes in CTF 1.8, and a BLOB in CTF 2. */
static void read_build_id(struct report *report, const struct weft_value *value)
{
    if (value->step == WEFT_STEP_VALUE && value->depth > 1) {
        weft_buffer_printf(&report->build_id, "%02x", (uint8_t)value->integer);
    }
    for (size_t index = 0; index < value->length; index++) {
        weft_buffer_printf(&report->build_id, "%02x", (uint8_t)value->bytes[index]);
    }
}

static enum weft_status read_field(void *context, const struct weft_value *value,
                                   struct weft_error **error)
{
    struct report *report = context;
    struct mapping *mapping = &report->mapping;
    const char *name = value->depth == 1 && value->name ? value->name : "";
    if (value->depth <= 1) {
        report->is_in_build_id = strcmp(name, "build_id") == 0;
    }
    if (report->is_in_build_id) {
        read_build_id(report, value);
    } else if (strcmp(name, "baddr") == 0) {
        mapping->base = value->integer;
    } else if (strcmp(name, "memsz") == 0) {
        mapping->size_bytes = value->integer;
    } else if (strcmp(name, "is_pic") == 0) {
        mapping->name.is_position_independent = value->integer != 0;
    } else if (strcmp(name, "crc") == 0) {
        mapping->name.link_checksum = (uint32_t)value->integer;
    } else if (strcmp(name, "path") == 0) {
        return keep_text(report->info, value->bytes, value->length, &mapping->name.path, error);
    } else if (strcmp(name, "filename") == 0) {
        return keep_text(report->info, value->bytes, value->length, &mapping->name.link_name,
                         error);
    }
    return WEFT_OK;
}

static enum weft_status read_mapping(struct weft_debug_info *info, const struct weft_event *event,
                                     struct mapping *mapping, struct weft_error **error)
{
    struct report report = {
        .info = info,
        .mapping.lifetime = {weft_event_time_ns(event), INT64_MAX},
        .mapping.name = {"", "", "", 0, true},
    };
    enum weft_status status =
        weft_event_visit(event, WEFT_SCOPE_PAYLOAD, read_field, &report, error);
    if (status == WEFT_OK) {
        status = report.build_id.failed
                     ? weft_fail_memory(error)
                     : keep_text(info, report.build_id.bytes, report.build_id.length,
                                 &report.mapping.name.build_id, error);
    }
    weft_buffer_release(&report.build_id);
    *mapping = report.mapping;
    return status;
}

/* False when memory runs out. */
static bool apply(struct process *process, enum news news, const struct mapping *told)
{
    struct mapping *current = weft_process_current(process, told->base);
    if (news == NEWS_STATE_DUMP) {
        weft_process_unmap_all(process, told->lifetime.begin_ns);
    } else if (news == NEWS_LOAD) {
        /* The vDSO has no size. One load may be told twice, by dlopen and by lttng_ust_lib. */
        const bool is_new = told->size_bytes > 0 && *told->name.path &&
                            (!current || current->name.path != told->name.path);
        return !is_new || weft_process_map(process, *told);
    } else if (current && news == NEWS_UNLOAD) {
        current->lifetime.end_ns = told->lifetime.begin_ns;
    } else if (current && news == NEWS_BUILD_ID) {
        current->name.build_id = told->name.build_id;
        current->image = NULL;
    } else if (current) {
        current->name.link_name = told->name.link_name;
        current->name.link_checksum = told->name.link_checksum;
        current->image = NULL;
    }
    return true;
}

static enum weft_status take_news(struct weft_debug_info *info, const struct class_binding *binding,
                                  const struct weft_event *event, struct weft_error **error)
{
    struct mapping told;
    TRY(read_mapping(info, event, &told, error));
    const uint64_t key = process_key(binding, event);
    struct process *process = weft_map_get(&info->processes, key);
    if (!process) {
        process = ARENA_NEW(&info->images.arena, struct process);
        if (!process || !weft_map_put(&info->processes, key, process)) {
            return weft_fail_memory(error);
        }
    }
    return apply(process, binding->news, &told) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status read_news(struct weft_debug_info *info, const struct weft_traces *traces,
                                  const struct weft_window *window, struct weft_error **error)
{
    bool *has_news = calloc(info->classes.count, sizeof *has_news);
    if (!has_news) {
        return weft_fail_memory(error);
    }
    for (size_t index = 0; index < info->classes.count; index++) {
        has_news[index] = info->classes.items[index].news != NEWS_NONE;
    }
    const struct merge_request request = {.window = window, .wanted_classes = has_news};
    struct merge *merge = NULL;
    enum weft_status status = weft_merge_open(traces, &request, &merge, error);
    while (status == WEFT_OK) {
        struct event_run run = {0};
        status = weft_merge_next(merge, &run, error);
        for (size_t index = 0; status == WEFT_OK && index < run.count; index++) {
            const struct weft_event *event = run.events[index];
            status = take_news(info, binding_of(info, weft_event_class(event)), event, error);
        }
    }
    weft_merge_close(merge);
    free(has_news);
    return status;
}

enum weft_status weft_debug_info_learn(struct weft_debug_info *info,
                                       const struct weft_traces *traces,
                                       const struct weft_window *window, struct weft_error **error)
{
    const size_t class_count = weft_traces_class_count(traces);
    if (!VECTOR_RESERVE(&info->classes, class_count)) {
        return weft_fail_memory(error);
    }
    bool has_news = false;
    for (info->classes.count = 0; info->classes.count < class_count; info->classes.count++) {
        struct class_binding *binding = &info->classes.items[info->classes.count];
        TRY(bind_class(info, weft_traces_class(traces, info->classes.count), binding, error));
        has_news = has_news || binding->news != NEWS_NONE;
    }
    /* Damage is for the reader of the events to report, after those before it. */
    struct weft_error *failure = NULL;
    enum weft_status status = has_news ? read_news(info, traces, window, &failure) : WEFT_END;
    const bool is_done =
        status == WEFT_END || status == WEFT_ERROR_DAMAGED || status == WEFT_ERROR_TRUNCATED;
    status = is_done ? WEFT_OK : weft_fail_like(error, failure);
    weft_error_destroy(failure);
    return status;
}

bool weft_debug_info_covers(const struct weft_debug_info *info,
                            const struct weft_class *event_class)
{
    return weft_class_index(event_class) < info->classes.count &&
           binding_of(info, event_class)->ip != NULL;
}

bool weft_debug_info_find(struct weft_debug_info *info, const struct weft_event *event,
                          struct annotation *annotation)
{
    const struct class_binding *binding = binding_of(info, weft_event_class(event));
    const struct process *process = weft_map_get(&info->processes, process_key(binding, event));
    uint64_t address = 0;
    struct mapping *mapping = process && weft_event_read_unsigned(event, binding->ip, &address)
                                  ? weft_process_find(process, address, weft_event_time_ns(event))
                                  : NULL;
    *annotation = (struct annotation){"", "", ""};
    if (!mapping) {
        return true;
    }
    address -= mapping->name.is_position_independent ? mapping->base : 0;
    pthread_mutex_lock(&info->lock);
    if (!mapping->image) {
        mapping->image = weft_images_find(&info->images, &mapping->name);
    }
    const struct annotation *found =
        mapping->image ? weft_images_annotate(&info->images, mapping->image, address) : NULL;
    pthread_mutex_unlock(&info->lock);
    if (found) {
        *annotation = *found;
    }
    return found != NULL;
}

size_t weft_debug_info_warning_count(const struct weft_debug_info *info)
{
    return info->processes.count == 0 ? 1 : info->images.warnings.count;
}

const char *weft_debug_info_warning(const struct weft_debug_info *info, size_t index)
{
    if (!info->has_covered_class) {
        return "no debug info: record the contexts with `lttng add-context -u -t ip -t vpid`";
    }
    if (info->processes.count == 0) {
        return "no debug info: record what is mapped with "
               "`lttng enable-event -u 'lttng_ust_statedump:*,lttng_ust_lib:*'`";
    }
    return info->images.warnings.items[index];
}

void weft_debug_info_destroy(struct weft_debug_info *info)
{
    if (!info) {
        return;
    }
    for (size_t index = 0; index < info->processes.capacity; index++) {
        if (info->processes.entries[index].value) {
            weft_process_release(info->processes.entries[index].value);
        }
    }
    weft_map_release(&info->processes);
    weft_images_release(&info->images);
    weft_intern_release(&info->texts);
    VECTOR_RELEASE(&info->classes);
    pthread_mutex_destroy(&info->lock);
    free(info);
}
