#include "trace/group.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/intern.h"
#include "trace/format.h"

/* A host while traces are being shared out. Hosts of one identity form a list. */
struct candidate {
    struct weft_host host;
    const struct weft_trace *first_trace;
    struct candidate *next;
};

/* A copy that Weft wrote states its host's name, where that is not the hostname. */
static const char *stated_name(const struct weft_trace *trace)
{
    return weft_trace_env_text(trace, "weft_host");
}

/* Without a clock UUID, only an equal hostname and origin show that two traces share a clock. */
static void append_identity(struct buffer *key, const struct weft_trace *trace)
{
    const char *hostname = trace->producer->hostname;
    const struct clock_schema *clock = weft_schema_clock(trace->schema);
    const char *clock_uid = clock ? clock->uid : NULL;
    weft_key_append(key, hostname);
    weft_key_append(key, clock_uid);
    if (stated_name(trace)) {
        weft_key_append(key, stated_name(trace));
    } else if (trace->folders.items[0]->stands_alone || (!hostname && !clock_uid)) {
        weft_buffer_printf(key, "trace %zu", trace->index);
    } else if (clock && !clock_uid) {
        weft_buffer_printf(key, "%" PRIu64 " %" PRId64, clock->frequency, clock->offset_seconds);
    }
}

bool weft_trace_is_kernel(const struct weft_trace *trace)
{
    return trace->producer->domain == DOMAIN_KERNEL;
}

/* Two kernel traces of the same time would give one CPU two histories. */
static bool overlap(const struct weft_trace *a, const struct weft_trace *b)
{
    const struct weft_window first = weft_trace_packet_span(a);
    const struct weft_window second = weft_trace_packet_span(b);
    return first.begin_ns < second.end_ns && second.begin_ns < first.end_ns;
}

static bool overlaps_any(const struct weft_traces *set, const struct weft_host *host,
                         const struct weft_trace *trace)
{
    for (size_t i = 0; i < set->traces.count; i++) {
        const struct weft_trace *other = set->traces.items[i];
        if (other->host == host && weft_trace_is_kernel(other) && overlap(other, trace)) {
            return true;
        }
    }
    return false;
}

static enum weft_status place_trace(struct weft_traces *set, struct interned *identity,
                                    struct weft_trace *trace, struct weft_error **error)
{
    const bool is_kernel = weft_trace_is_kernel(trace);
    struct candidate *candidate = identity->value;
    struct candidate *last = NULL;
    for (; candidate && is_kernel && overlaps_any(set, &candidate->host, trace);
         candidate = candidate->next) {
        last = candidate;
    }
    if (!candidate) {
        candidate = ARENA_NEW(&set->arena, struct candidate);
        if (!candidate || !VECTOR_PUSH(&set->hosts, &candidate->host)) {
            return weft_fail_memory(error);
        }
        candidate->first_trace = trace;
        if (last) {
            last->next = candidate;
        } else {
            identity->value = candidate;
        }
    }
    trace->host = &candidate->host;
    return WEFT_OK;
}

static const char *folder_name(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/') {
        end--;
    }
    if (end > 0 && path[end - 1] == '.' && realpath(path, resolved)) {
        path = resolved;
        end = strlen(path);
    }
    const char *slash = memrchr(path, '/', end);
    const char *name = slash ? slash + 1 : path;
    return weft_arena_copy(arena, name, (size_t)(path + end - name));
}

static const char *name_by_place(struct arena *arena, const struct weft_trace *trace)
{
    const char *path = trace->path;
    if (weft_format_of(trace)->is_found_in_folders && access(path, F_OK) == 0) {
        const size_t length = (size_t)(weft_file_name(path) - path);
        path = length > 0 ? weft_arena_copy(arena, path, length) : ".";
    }
    return path ? folder_name(arena, path) : NULL;
}

/* Equal names get -2, -3... in the order of their paths. */
static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = *(struct candidate *const *)first;
    const struct candidate *b = *(struct candidate *const *)second;
    const int order = strcmp(a->host.name, b->host.name);
    return order != 0 ? order : strcmp(a->first_trace->path, b->first_trace->path);
}

static bool make_names_unique(struct weft_traces *set, struct intern_set *names)
{
    struct weft_host **hosts = set->hosts.items;
    for (size_t i = 0; i < set->hosts.count; i++) {
        if (!weft_intern(names, hosts[i]->name, strlen(hosts[i]->name))) {
            return false;
        }
    }
    size_t suffix = 1;
    for (size_t i = 1, first = 0; i < set->hosts.count; i++) {
        const char *plain = hosts[first]->name;
        if (strcmp(hosts[i]->name, plain) != 0) {
            first = i;
            suffix = 1;
            continue;
        }
        const char *name = NULL;
        do {
            name = weft_arena_printf(&set->arena, "%s-%zu", plain, ++suffix);
        } while (name && weft_intern_find(names, name, strlen(name)));
        if (!name) {
            return false;
        }
        hosts[i]->name = name;
        hosts[i]->has_namesake = hosts[first]->has_namesake = true;
    }
    return true;
}

static enum weft_status name_hosts(struct weft_traces *set, struct weft_error **error)
{
    for (size_t i = 0; i < set->hosts.count; i++) {
        struct candidate *candidate = (struct candidate *)set->hosts.items[i];
        const char *hostname = stated_name(candidate->first_trace);
        hostname = hostname ? hostname : candidate->first_trace->producer->hostname;
        candidate->host.name =
            hostname && *hostname ? hostname : name_by_place(&set->arena, candidate->first_trace);
        candidate->host.plain_name = candidate->host.name;
        if (!candidate->host.name) {
            return weft_fail_memory(error);
        }
    }
    VECTOR_SORT(&set->hosts, compare_candidates);
    struct intern_set names = {0};
    const bool named = make_names_unique(set, &names);
    weft_intern_release(&names);
    VECTOR_SORT(&set->hosts, compare_candidates);
    for (size_t i = 0; i < set->hosts.count; i++) {
        set->hosts.items[i]->index = i;
    }
    return named ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_group_hosts(struct weft_traces *set, struct weft_error **error)
{
    struct intern_set identities = {0};
    struct buffer key = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; i < set->traces.count && status == WEFT_OK; i++) {
        key.length = 0;
        append_identity(&key, set->traces.items[i]);
        struct interned *identity =
            key.failed ? NULL : weft_intern(&identities, key.bytes, key.length);
        status = identity ? place_trace(set, identity, set->traces.items[i], error)
                          : weft_fail_memory(error);
    }
    weft_buffer_release(&key);
    weft_intern_release(&identities);
    TRY(status);
    TRY(name_hosts(set, error));
    return weft_group_clocks(set, error);
}
