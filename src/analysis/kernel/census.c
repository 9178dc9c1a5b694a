#include "analysis/kernel/census.h"

#include "analysis/kernel/lookalikes.h"
#include "base/error.h"
#include "base/pool.h"
#include "trace/set.h"

enum {
    PAGE_SIGHTINGS = 1024,
    PAGE_CLASSES = 4096,
    PAGE_COUNT = 32,
};

struct page {
    size_t count;
    struct sighting sightings[PAGE_SIGHTINGS];
    uint32_t class_indexes[PAGE_CLASSES + SIGHTING_SPARE_CLASSES];
};

/* The pages form a ring, so that the pass need not wait for each to be counted. */
struct census {
    /* While this is pending, it alone may touch the members down to `out_of_memory`. */
    struct task task;
    struct books books;
    bool out_of_memory;

    struct page pages[PAGE_COUNT];
    atomic_size_t filled_count;
    atomic_size_t counted_count;
    struct sighting_log log;
    struct weft_grouping *grouping;
};

static void count_pages(struct task *task)
{
    struct census *census = (struct census *)task;
    for (; census->counted_count < census->filled_count; census->counted_count++) {
        const struct page *page = &census->pages[census->counted_count % PAGE_COUNT];
        census->out_of_memory =
            census->out_of_memory ||
            !weft_books_count(&census->books, page->sightings, page->count, page->class_indexes);
    }
}

static void open_page(struct census *census)
{
    struct page *page = &census->pages[census->filled_count % PAGE_COUNT];
    census->log.next = page->sightings;
    census->log.end = page->sightings + PAGE_SIGHTINGS;
    census->log.next_class = page->class_indexes;
    census->log.class_end = page->class_indexes + PAGE_CLASSES;
}

/* Returns once no more than `most_waiting` pages are left to count. */
static void close_page(struct census *census, size_t most_waiting)
{
    struct pool *pool = census->grouping->run->pool;
    struct page *page = &census->pages[census->filled_count % PAGE_COUNT];
    page->count = (size_t)(census->log.next - page->sightings);
    census->filled_count++;
    if (!census->task.pending) {
        weft_pool_submit(pool, &census->task);
    }
    while (census->filled_count - census->counted_count > most_waiting) {
        weft_pool_wait(pool, &census->task);
        if (census->counted_count < census->filled_count) {
            weft_pool_submit(pool, &census->task);
        }
    }
}

static void turn_page(struct sighting_log *log)
{
    struct census *census = (struct census *)(void *)((char *)log - offsetof(struct census, log));
    close_page(census, PAGE_COUNT - 1);
    open_page(census);
}

enum weft_status weft_census_start(struct weft_grouping *grouping, struct census **census,
                                   struct weft_error **error)
{
    struct census *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->task.run = count_pages;
    made->books.kinds = grouping->keys.kinds;
    made->books.classes = weft_host_classes(grouping->run->traces, grouping->run->host);
    made->grouping = grouping;
    made->log.turn_page = turn_page;
    open_page(made);
    if (weft_run_log_sightings(grouping->run, &made->log)) {
        *census = made;
    } else {
        free(made);
    }
    return WEFT_OK;
}

void weft_census_destroy(struct census *census)
{
    if (census) {
        weft_pool_wait(census->grouping->run->pool, &census->task);
        weft_books_release(&census->books);
        free(census);
    }
}

static struct weft_subject subject_of(const struct census *census, const struct book *book,
                                      uint64_t key)
{
    const struct weft_run *run = census->grouping->run;
    struct weft_subject subject = {
        .activity = {.cpu = book->cpu, .thread = book->thread},
        .text = run->traces->classes[census->books.classes.first + (uint32_t)key].name};
    if (key >> 32 != BOOK_NO_SUBMODE) {
        subject.activity.submode =
            weft_state_submode_at(run->state, (size_t)(key >> 32) - BOOK_FIRST_SUBMODE);
    }
    return subject;
}

enum weft_status weft_census_finish(struct census *census, size_t count_index,
                                    struct weft_error **error)
{
    struct weft_grouping *grouping = census->grouping;
    close_page(census, 0);
    weft_pool_wait(grouping->run->pool, &census->task);
    const uint64_t least_count = grouping->row_limit > 0 && !census->out_of_memory
                                     ? weft_join_lookalikes(&census->books, grouping)
                                     : 1;
    if (census->out_of_memory || least_count == 0) {
        return weft_fail_memory(error);
    }
    size_t left_out_count = 0;
    for (size_t i = 0; i < census->books.all.count; i++) {
        struct book *book = census->books.all.items[i];
        const struct count_slot *slot = book->counts.slots;
        for (const struct count_slot *end = slot + weft_counts_slot_count(&book->counts);
             slot < end; slot++) {
            if (slot->count < least_count) {
                left_out_count += slot->count > 0;
                continue;
            }
            struct group group = {.subject = subject_of(census, book, slot->key)};
            group.numbers[count_index] = (int64_t)slot->count;
            TRY(weft_grouping_store_group(grouping, &group, error));
        }
        free(book->counts.slots);
        book->counts = (struct counts){0};
    }
    return weft_grouping_leave_out(grouping, left_out_count, error);
}
