#include "analysis/groups.h"

enum {
    FIRST_BUCKET_BITS = 10,
    BUCKETS_PER_GROUP = 2,
};

static size_t bucket_count(const struct groups *groups)
{
    return (size_t)1 << (64 - groups->bucket_shift);
}

bool weft_groups_start(struct groups *groups, const struct weft_run *run, unsigned kinds)
{
    groups->run = run;
    groups->kinds = kinds;
    groups->bucket_shift = 64 - FIRST_BUCKET_BITS;
    groups->buckets = calloc(bucket_count(groups), sizeof(struct group *));
    return groups->buckets != NULL;
}

void weft_groups_release(struct groups *groups)
{
    for (size_t i = 0; i < groups->all.count; i++) {
        weft_histogram_destroy(groups->all.items[i]->durations);
    }
    weft_histogram_destroy(groups->spare.durations);
    VECTOR_RELEASE(&groups->all);
    weft_arena_release(&groups->arena);
    free(groups->buckets);
}

static void link_group(struct groups *groups, struct group *group)
{
    struct group **bucket =
        &groups->buckets[weft_groups_bucket(groups, &group->subject, group->period_begin_ns)];
    group->same_hash = *bucket;
    *bucket = group;
}

static bool make_room(struct groups *groups)
{
    if (groups->all.count * BUCKETS_PER_GROUP < bucket_count(groups)) {
        return true;
    }
    struct group **buckets = calloc(2 * bucket_count(groups), sizeof(struct group *));
    if (!buckets) {
        return false;
    }
    free(groups->buckets);
    groups->buckets = buckets;
    groups->bucket_shift--;
    for (size_t i = 0; i < groups->all.count; i++) {
        link_group(groups, groups->all.items[i]);
    }
    return true;
}

struct group *weft_groups_add(struct groups *groups, struct weft_subject subject)
{
    struct group *group = make_room(groups) ? ARENA_NEW(&groups->arena, struct group) : NULL;
    if (!group || !VECTOR_PUSH(&groups->all, group)) {
        groups->out_of_memory = true;
        return &groups->spare;
    }
    group->subject = subject;
    group->period_begin_ns = groups->period.begin_ns;
    link_group(groups, group);
    return group;
}
