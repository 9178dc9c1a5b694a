/* Which cgroup and container each thread was in, and when. */
#ifndef WEFT_KERNEL_CGROUPS_H
#define WEFT_KERNEL_CGROUPS_H

#include "base/map.h"
#include "base/vector.h"
#include "kernel/thread.h"

/* A PID namespace is one too, with only a container. */
struct cgroup {
    uint64_t id;
    uint32_t index;
    const char *path;      /* or NULL */
    const char *container; /* or NULL */
};

/* It never changes, and a child shares its parent's. */
struct membership {
    int64_t since_ns;
    const struct cgroup *cgroup;
    const struct membership *previous; /* or NULL */
    const struct membership *far;      /* a longer step back, for threads that are moved often */
    uint32_t depth;
    uint32_t index;
};

/* Zero may be released. */
struct cgroups {
    VECTOR(struct cgroup *) all;
    struct map by_id;
    VECTOR(const struct membership *) memberships;
    size_t membership_count; /* of those in use; hindsight knows the later ones too */
};

/* These two are NULL when memory runs out, which the state notes. The first makes a new one. */
struct cgroup *weft_state_cgroup_by_id(struct weft_state *state, uint64_t id);
const struct membership *weft_state_add_membership(struct weft_state *state, int64_t since_ns,
                                                   const struct cgroup *cgroup,
                                                   const struct membership *previous);

/* `since_ns` may be INT64_MIN, for a thread that was there all along. `cgroup` may be NULL. */
void weft_thread_join_cgroup(struct weft_state *state, struct weft_thread *thread,
                             const struct cgroup *cgroup, int64_t since_ns);

/* The thread is found to be in a cgroup, and nothing has said when it came. */
void weft_thread_see_cgroup(struct weft_state *state, struct weft_thread *thread, int64_t id);
void weft_thread_see_pid_namespace(struct weft_state *state, struct weft_thread *thread,
                                   int64_t inode);

/* NULL if it is unknown, or `thread` is. Before the end it is only right with hindsight. */
const struct cgroup *weft_state_cgroup_at(const struct weft_state *state,
                                          const struct weft_thread *thread, int64_t time_ns);

/* When the thread is next moved after `time_ns`; or INT64_MAX. */
int64_t weft_state_next_move_ns(const struct weft_state *state, const struct weft_thread *thread,
                                int64_t time_ns);

void weft_cgroups_release(struct cgroups *cgroups);

#endif
