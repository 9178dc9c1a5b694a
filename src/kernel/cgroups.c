#include <inttypes.h>
#include <stdio.h>

#include "kernel/machine.h"

/* The kernel's own ids have neither bit. */
#define ID_OF_PATH (UINT64_C(1) << 62)
#define ID_OF_NAMESPACE (UINT64_C(1) << 61)
#define FIRST_PID_NAMESPACE INT64_C(0xeffffffc)

enum {
    CONTAINER_ID_DIGITS = 64,
    SHORT_ID_DIGITS = 12, /* as `docker ps` and `crictl ps` show it */
};

struct cgroup *weft_state_cgroup_by_id(struct weft_state *state, uint64_t id)
{
    struct cgroups *cgroups = &state->cgroups;
    struct cgroup *cgroup = weft_map_get(&cgroups->by_id, id);
    if (cgroup) {
        return cgroup;
    }
    const struct cgroup made = {id, (uint32_t)cgroups->all.count, NULL, NULL};
    cgroup = weft_arena_copy(&state->arena, &made, sizeof made);
    if (!cgroup || !VECTOR_PUSH(&cgroups->all, cgroup) ||
        !weft_map_put(&cgroups->by_id, id, cgroup)) {
        state->out_of_memory = true;
        return NULL;
    }
    return cgroup;
}

const struct membership *weft_state_add_membership(struct weft_state *state, int64_t since_ns,
                                                   const struct cgroup *cgroup,
                                                   const struct membership *previous)
{
    struct cgroups *cgroups = &state->cgroups;
    if (cgroups->membership_count < cgroups->memberships.count) {
        return cgroups->memberships.items[cgroups->membership_count++];
    }
    /* Two steps of one length make one of twice that, so a search takes logarithmic time. */
    const struct membership *far = previous ? previous->far : NULL;
    const bool doubles =
        far && far->far && previous->depth - far->depth == far->depth - far->far->depth;
    const struct membership made = {since_ns,
                                    cgroup,
                                    previous,
                                    doubles ? far->far : previous,
                                    previous ? previous->depth + 1 : 0,
                                    (uint32_t)cgroups->memberships.count};
    const struct membership *kept = weft_arena_copy(&state->arena, &made, sizeof made);
    if (!kept || !VECTOR_PUSH(&cgroups->memberships, kept)) {
        state->out_of_memory = true;
        return NULL;
    }
    cgroups->membership_count++;
    return kept;
}

void weft_thread_join_cgroup(struct weft_state *state, struct weft_thread *thread,
                             const struct cgroup *cgroup, int64_t since_ns)
{
    const struct membership *last = thread->membership;
    if (cgroup && !thread->is_idle && !(last && last->cgroup == cgroup)) {
        thread->membership = weft_state_add_membership(
            state, last ? MAXIMUM(since_ns, last->since_ns) : since_ns, cgroup, last);
    }
}

void weft_thread_see_cgroup(struct weft_state *state, struct weft_thread *thread, int64_t id)
{
    const struct membership *last = thread->membership;
    if (id > 0 && !(last && last->cgroup->id == (uint64_t)id)) {
        const int64_t since_ns =
            thread->status == WEFT_THREAD_RUNNING ? thread->since_ns : state->now_ns;
        weft_thread_join_cgroup(state, thread, weft_state_cgroup_by_id(state, (uint64_t)id),
                                last ? since_ns : INT64_MIN);
    }
}

static const char *keep_text(struct weft_state *state, const char *text, size_t length)
{
    const struct interned *entry = length > 0 ? weft_intern(&state->names, text, length) : NULL;
    state->out_of_memory |= length > 0 && !entry;
    return entry ? entry->bytes : NULL;
}

void weft_thread_see_pid_namespace(struct weft_state *state, struct weft_thread *thread,
                                   int64_t inode)
{
    struct cgroup *cgroup = inode > 0 && inode <= UINT32_MAX && inode != FIRST_PID_NAMESPACE
                                ? weft_state_cgroup_by_id(state, ID_OF_NAMESPACE | (uint64_t)inode)
                                : NULL;
    if (cgroup && !cgroup->container) {
        char name[32];
        const int length = snprintf(name, sizeof name, "pid:[%" PRId64 "]", inode);
        cgroup->container = keep_text(state, name, (size_t)length);
    }
    weft_thread_join_cgroup(state, thread, cgroup, INT64_MIN);
}

/* Docker, Podman, containerd and CRI-O put an id in the path; LXC and systemd-nspawn a name. */
static const char *container_in(struct weft_state *state, const char *path)
{
    static const char *const prefixes[] = {"/lxc.payload.", "/lxc/", "/systemd-nspawn@",
                                           "/machine-"};
    for (const char *next = path; *next;) {
        const size_t digits = strspn(next, "0123456789abcdef");
        /* Podman's monitor is outside of the container that it is named after. */
        const bool is_monitor = next - path >= 7 && memcmp(next - 7, "conmon-", 7) == 0;
        if (digits == CONTAINER_ID_DIGITS && !is_monitor) {
            return keep_text(state, next, SHORT_ID_DIGITS);
        }
        next += MAXIMUM(digits, 1);
    }
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *name = strstr(path, prefixes[i]);
        if (name) {
            name += strlen(prefixes[i]);
            const size_t length = strcspn(name, "/");
            const char *unit_type = i >= 2 ? memrchr(name, '.', length) : NULL;
            return keep_text(state, name, unit_type ? (size_t)(unit_type - name) : length);
        }
    }
    return NULL;
}

static const char *path_in(struct weft_state *state, const struct weft_event *event,
                           const struct weft_field *field)
{
    const char *path = NULL;
    size_t length = 0;
    return weft_event_read_text(event, field, &path, &length) ? keep_text(state, path, length)
                                                              : NULL;
}

static struct cgroup *name_cgroup(struct weft_state *state, uint64_t id, const char *path)
{
    struct cgroup *cgroup = path ? weft_state_cgroup_by_id(state, id) : NULL;
    if (cgroup && !cgroup->path) {
        cgroup->path = path;
        cgroup->container = container_in(state, path);
    }
    return cgroup;
}

void weft_on_cgroup_name(struct weft_state *state, const struct binding *binding,
                         const struct weft_event *event)
{
    (void)name_cgroup(state, (uint64_t)weft_event_integer(event, binding->fields[CGROUP_ID], 0),
                      path_in(state, event, binding->fields[CGROUP_PATH]));
}

static struct cgroup *cgroup_by_path(struct weft_state *state, const char *path)
{
    return name_cgroup(state, ID_OF_PATH | weft_hash_bytes(path, strlen(path)) >> 3, path);
}

void weft_on_saved_cgroup(struct weft_state *state, const struct binding *binding,
                          const struct weft_event *event)
{
    const int64_t tid = weft_event_integer(event, binding->fields[CGROUP_TID], -1);
    const char *path = path_in(state, event, binding->fields[CGROUP_PATH]);
    struct weft_thread *thread = tid > 0 && path ? weft_state_get_thread(state, tid) : NULL;
    if (thread && !thread->membership) {
        weft_thread_join_cgroup(state, thread, cgroup_by_path(state, path), INT64_MIN);
    }
}

/* Where samples give ids, those of the unified hierarchy are the same. */
static const struct cgroup *cgroup_to_join(struct weft_state *state, const struct binding *binding,
                                           const struct weft_event *event)
{
    const bool is_unified = weft_event_integer(event, binding->fields[CGROUP_ROOT], 0) == 0;
    state->recording.has_unified_cgroups |= is_unified;
    if (!is_unified && (state->recording.has_unified_cgroups || binding->context_cgroup)) {
        return NULL;
    }
    const char *path = path_in(state, event, binding->fields[CGROUP_PATH]);
    if (!path || binding->context_cgroup) {
        return name_cgroup(
            state, (uint64_t)weft_event_integer(event, binding->fields[CGROUP_ID], 0), path);
    }
    return cgroup_by_path(state, path);
}

/* The event does not say if a leader takes its threads along. Outside of Android it nearly always
 * does, as cgroup v2 has no other way for most controllers. */
void weft_on_cgroup_attach(struct weft_state *state, const struct binding *binding,
                           const struct weft_event *event)
{
    const int64_t tid = weft_event_integer(event, binding->fields[CGROUP_TID], -1);
    const struct cgroup *cgroup = tid > 0 ? cgroup_to_join(state, binding, event) : NULL;
    struct weft_thread *moved = cgroup ? weft_state_get_thread(state, tid) : NULL;
    if (!moved) {
        return;
    }
    weft_thread_join_cgroup(state, moved, cgroup, state->now_ns);
    for (size_t i = 0; moved->has_led && i < state->threads.count; i++) {
        struct weft_thread *thread = state->threads.items[i];
        if (thread->leader == moved && thread->status != WEFT_THREAD_DEAD) {
            weft_thread_join_cgroup(state, thread, cgroup, state->now_ns);
        }
    }
}

/* The earliest that begins after `time_ns`; or NULL. */
static const struct membership *first_after(const struct membership *last, int64_t time_ns)
{
    const struct membership *first = last && last->since_ns > time_ns ? last : NULL;
    while (first && first->previous && first->previous->since_ns > time_ns) {
        first = first->far->since_ns > time_ns ? first->far : first->previous;
    }
    return first;
}

const struct cgroup *weft_state_cgroup_at(const struct weft_state *state,
                                          const struct weft_thread *thread, int64_t time_ns)
{
    if (!thread || !state->recording.has_cgroups) {
        return NULL;
    }
    const struct membership *last = weft_state_final_thread(state, thread)->membership;
    const struct membership *next = first_after(last, time_ns);
    const struct membership *found = next ? next->previous : last;
    return found ? found->cgroup : NULL;
}

int64_t weft_state_next_move_ns(const struct weft_state *state, const struct weft_thread *thread,
                                int64_t time_ns)
{
    const struct membership *next =
        thread && state->recording.has_cgroups
            ? first_after(weft_state_final_thread(state, thread)->membership, time_ns)
            : NULL;
    return next ? next->since_ns : INT64_MAX;
}

const char *weft_thread_cgroup(const struct weft_thread *thread, int64_t time_ns)
{
    const struct membership *next = first_after(thread->membership, time_ns);
    const struct membership *found = next ? next->previous : thread->membership;
    return found ? found->cgroup->path : NULL;
}

void weft_cgroups_release(struct cgroups *cgroups)
{
    VECTOR_RELEASE(&cgroups->all);
    VECTOR_RELEASE(&cgroups->memberships);
    weft_map_release(&cgroups->by_id);
}
