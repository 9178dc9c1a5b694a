#include "analysis/groups.h"

#include <string.h>

#include "base/error.h"
#include "table/series.h"

enum {
    FIRST_BUCKET_BITS = 10,
    BUCKETS_PER_GROUP = 2,
    MOST_GROUPS_OF_SERIES = 8192,
    GROUP_HEAD_CELLS = 9,
    GROUP_CELLS = GROUP_HEAD_CELLS + WEFT_GROUP_NUMBERS,
};

static size_t bucket_count(const struct groups *groups)
{
    return (size_t)1 << (64 - groups->bucket_shift);
}

bool weft_groups_start(struct groups *groups, const struct weft_run *run, unsigned kinds)
{
    groups->run = run;
    groups->kinds = kinds;
    groups->is_by_thread = run->period_ns == 0 && kinds & KINDS_OF_THREAD &&
                           !(kinds & (KINDS_OF_CGROUP | ~(KINDS_OF_THREAD | 1U << WEFT_KEY_HOST)));
    groups->bucket_shift = 64 - FIRST_BUCKET_BITS;
    groups->buckets = calloc(bucket_count(groups), sizeof(struct group *));
    return groups->buckets != NULL;
}

static void drop_all(struct groups *groups)
{
    for (size_t i = 0; i < groups->all.count; i++) {
        weft_histogram_destroy(groups->all.items[i]->durations);
    }
    groups->all.count = 0;
    weft_arena_release(&groups->arena);
}

void weft_groups_release(struct groups *groups)
{
    drop_all(groups);
    weft_histogram_destroy(groups->spare.durations);
    weft_error_destroy(groups->failure);
    weft_buffer_release(&groups->batch);
    VECTOR_RELEASE(&groups->set_aside);
    VECTOR_RELEASE(&groups->all);
    VECTOR_RELEASE(&groups->by_thread);
    free(groups->buckets);
}

static void link_group(struct groups *groups, struct group *group)
{
    if (group->repeat_count > 0) {
        return;
    }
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

/* What a subject points to lasts as long as the run, so its addresses are stored. */
static void pack_group(const struct group *group, struct buffer *batch)
{
    const struct weft_subject *subject = &group->subject;
    struct weft_cell cells[GROUP_CELLS] = {
        weft_cell_signed(subject->activity.cpu),
        weft_cell_unsigned((uintptr_t)subject->activity.thread),
        weft_cell_unsigned((uintptr_t)subject->activity.submode),
        weft_cell_unsigned((uintptr_t)subject->text),
        weft_cell_unsigned((uintptr_t)subject->detail),
        weft_cell_signed(subject->number),
        weft_cell_signed(group->period_begin_ns),
        weft_cell_signed(group->repeat_count),
        weft_cell_unsigned((uintptr_t)group->cgroup),
    };
    for (size_t i = 0; i < WEFT_GROUP_NUMBERS; i++) {
        cells[GROUP_HEAD_CELLS + i] = weft_cell_signed(group->numbers[i]);
    }
    weft_row_pack(batch, (struct stored_row){cells, group->durations}, GROUP_CELLS);
}

static const void *address_in(struct weft_cell cell)
{
    return (const void *)(uintptr_t)cell.integer; /* NOLINT(performance-no-int-to-ptr) */
}

/* False when memory runs out. */
static bool unpack_group(struct stored_row row, struct group *group)
{
    const struct weft_cell *cells = row.cells;
    *group = (struct group){
        .subject = {{(int32_t)cells[0].integer, address_in(cells[1]), address_in(cells[2])},
                    address_in(cells[3]),
                    address_in(cells[4]),
                    cells[5].integer},
        .period_begin_ns = cells[6].integer,
        .repeat_count = cells[7].integer,
        .cgroup = address_in(cells[8]),
        .durations = row.histogram ? weft_histogram_create() : NULL,
    };
    for (size_t i = 0; i < WEFT_GROUP_NUMBERS; i++) {
        group->numbers[i] = cells[GROUP_HEAD_CELLS + i].integer;
    }
    return !row.histogram ||
           (group->durations && weft_histogram_merge(group->durations, row.histogram));
}

static void set_aside(struct groups *groups)
{
    for (size_t i = 0; i < groups->all.count; i++) {
        pack_group(groups->all.items[i], &groups->batch);
    }
    if (!groups->failure) {
        (void)weft_row_store_add(&groups->series->store, &groups->batch, &groups->set_aside,
                                 &groups->failure);
    }
    groups->batch.length = 0;
    drop_all(groups);
    memset(groups->buckets, 0, bucket_count(groups) * sizeof(struct group *));
}

static struct group *add(struct groups *groups, const struct group *added)
{
    if (groups->series && groups->all.count >= MOST_GROUPS_OF_SERIES) {
        set_aside(groups);
    }
    struct group *group = make_room(groups) ? ARENA_NEW(&groups->arena, struct group) : NULL;
    if (!group || !VECTOR_PUSH(&groups->all, group)) {
        groups->out_of_memory = true;
        return &groups->spare;
    }
    *group = *added;
    link_group(groups, group);
    return group;
}

struct group *weft_groups_add(struct groups *groups, struct weft_subject subject,
                              const struct cgroup *cgroup)
{
    struct group *group = add(groups, &(struct group){.subject = subject,
                                                      .cgroup = cgroup,
                                                      .period_begin_ns = groups->period.begin_ns});
    const struct weft_thread *thread = subject.activity.thread;
    if (groups->is_by_thread && thread) {
        if (VECTOR_REACH(&groups->by_thread, thread->index, NULL)) {
            groups->by_thread.items[thread->index] = group;
        } else {
            groups->out_of_memory = true;
        }
    }
    return group;
}

struct group *weft_groups_add_repeated(struct groups *groups, const struct weft_subject *subject,
                                       int64_t begin_ns, int64_t count)
{
    return add(groups, &(struct group){.subject = weft_groups_narrow(groups, subject),
                                       .cgroup = weft_groups_cgroup(groups, subject, begin_ns),
                                       .period_begin_ns = begin_ns,
                                       .repeat_count = count - 1});
}

static int compare_periods(const void *left, const void *right)
{
    return COMPARE((*(struct group *const *)left)->period_begin_ns,
                   (*(struct group *const *)right)->period_begin_ns);
}

void weft_groups_sort(struct groups *groups)
{
    VECTOR_SORT(&groups->all, compare_periods);
}

static bool take_group(struct groups *groups, struct stored_row row)
{
    struct group *group = ARENA_NEW(&groups->arena, struct group);
    return group && VECTOR_PUSH(&groups->all, group) && unpack_group(row, group);
}

enum weft_status weft_groups_take_back(struct groups *groups, struct weft_error **error)
{
    if (groups->failure || groups->set_aside.count == 0) {
        return groups->failure ? weft_fail_like(error, groups->failure) : WEFT_END;
    }
    drop_all(groups);
    struct row_merge merge = {&groups->series->store, .width = GROUP_CELLS};
    enum weft_status status =
        weft_row_merge_start(&merge, &groups->set_aside.items[--groups->set_aside.count], 1, error);
    while (status == WEFT_OK && merge.row.cells) {
        status = take_group(groups, merge.row) ? weft_row_merge_next(&merge, error)
                                               : weft_fail_memory(error);
    }
    weft_row_merge_release(&merge);
    return status;
}
