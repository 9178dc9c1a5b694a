#include "analysis/kernel/census.h"

#include "analysis/kernel/counts.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/pool.h"
#include "run/analysis/sightings.h"
#include "source/set.h"

enum {
    PAGE_SIGHTINGS = 1024,
    PAGE_CLASSES = 4096,
    PAGE_COUNT = 2,
    RECENT_BOOKS = 256,
    BUNDLE_EVENTS = 256,
    BUNDLE_ROOM = BUNDLE_EVENTS + SIGHTING_SPARE_CLASSES + 16,
};

/* One thread's counts on one CPU, by submode and class. They stay in the cache while it runs. */
struct book {
    const struct weft_thread *thread;
    int32_t cpu;
    struct counts counts;
};

struct page {
    struct sighting sightings[PAGE_SIGHTINGS];
    uint32_t class_indexes[PAGE_CLASSES + SIGHTING_SPARE_CLASSES];
};

struct census {
    /* While this is pending, it alone may touch the members down to `out_of_memory`. */
    struct task task;
    const struct page *full_page;
    size_t full_count;
    unsigned kinds; /* of key */
    VECTOR(struct book *) books;
    struct map book_by_owner;
    struct book *recent[RECENT_BOOKS]; /* by CPU */
    struct arena arena;
    bool out_of_memory;

    struct page pages[PAGE_COUNT];
    size_t open_page;
    struct sighting_log log;
    struct sheet *sheet;
};

static ALWAYS_INLINE uint64_t key_of(const struct submode *submode, uint32_t class_index)
{
    return (submode ? submode->index + UINT64_C(2) : 1) << 32 | class_index;
}

static const struct submode *submode_in(const struct census *census, uint64_t key)
{
    return key >> 32 > 1 ? weft_state_submode_at(census->sheet->run->state, (size_t)(key >> 32) - 2)
                         : NULL;
}

static const struct weft_class *class_in(const struct census *census, uint64_t key)
{
    return &census->sheet->run->traces->classes[(uint32_t)key];
}

/* NULL when memory runs out. */
static NEVER_INLINE struct book *find_book(struct census *census, const struct weft_thread *thread,
                                           int32_t cpu)
{
    const uint64_t owner = (thread ? thread->index + UINT64_C(1) : 0) << 32 | (uint32_t)cpu;
    struct book *book = weft_map_get(&census->book_by_owner, owner);
    if (book) {
        return book;
    }
    book = ARENA_NEW(&census->arena, struct book);
    if (!book || !VECTOR_PUSH(&census->books, book) || !weft_counts_grow(&book->counts) ||
        !weft_map_put(&census->book_by_owner, owner, book)) {
        census->out_of_memory = true;
        return NULL;
    }
    book->thread = thread;
    book->cpu = cpu;
    return book;
}

static ALWAYS_INLINE struct book *book_for(struct census *census, const struct sighting *sighting,
                                           unsigned kinds)
{
    const struct weft_thread *thread = kinds & KINDS_OF_THREAD ? sighting->thread : NULL;
    const int32_t cpu = kinds & 1 << KEY_CPU ? sighting->cpu : -1;
    struct book **recent = &census->recent[(uint32_t)sighting->cpu % RECENT_BOOKS];
    if (UNLIKELY(!*recent || (*recent)->thread != thread || (*recent)->cpu != cpu)) {
        *recent = find_book(census, thread, cpu);
    }
    return *recent;
}

/* Some sightings of a page. Their counts are mostly not in the cache, so they are counted in stages
 * without branches, in which the processor can wait for many at once. */
struct bundle {
    struct {
        struct counts *counts;
        uint64_t first_key;
    } owners[BUNDLE_EVENTS];
    uint8_t owner_of[BUNDLE_ROOM]; /* by event */
    const uint32_t *class_indexes;
    size_t event_count;
};

/* Returns the first sighting that is left; NULL when memory runs out. */
static const struct sighting *fill_bundle(struct census *census, struct bundle *bundle,
                                          const struct sighting *sighting, const struct sighting *end)
{
    const unsigned kinds = census->kinds;
    size_t count = 0;
    for (size_t owner = 0; sighting < end && count < BUNDLE_EVENTS; sighting++, owner++) {
        struct book *book = book_for(census, sighting, kinds);
        if (UNLIKELY(!book)) {
            return NULL;
        }
        bundle->owners[owner].counts = &book->counts;
        bundle->owners[owner].first_key = key_of(kinds & KINDS_OF_SUBMODE ? sighting->submode : NULL, 0);
        uint8_t owners[16]; memset(owners, (int)owner, sizeof owners);
        size_t done = 0;
        do {
            memcpy(bundle->owner_of + count + done, owners, sizeof owners);
            done += sizeof owners;
        } while (UNLIKELY(done < sighting->event_count));
        count += sighting->event_count;
    }
    bundle->event_count = count;
    return sighting;
}

static ALWAYS_INLINE uint64_t key_at(const struct bundle *bundle, size_t event)
{
    return bundle->owners[bundle->owner_of[event]].first_key | bundle->class_indexes[event];
}

static bool count_bundle(const struct bundle *bundle)
{
    const size_t count = bundle->event_count;
    struct count_slot *homes[BUNDLE_ROOM];
    uint64_t keys[BUNDLE_ROOM];
    for (size_t i = 0; i < count; i++) {
        keys[i] = key_at(bundle, i);
        homes[i] = weft_counts_home(*bundle->owners[bundle->owner_of[i]].counts, keys[i]);
        __builtin_prefetch(homes[i]);
    }
    uint16_t missed[BUNDLE_ROOM];
    size_t missed_count = 0;
    for (size_t i = 0; i < count; i++) {
        missed[missed_count] = (uint16_t)i;
        missed_count += !weft_counts_try(homes[i], keys[i]);
    }
    bool fits = true;
    for (size_t i = 0; i < missed_count && fits; i++) {
        fits = weft_counts_add(bundle->owners[bundle->owner_of[missed[i]]].counts, keys[missed[i]], 1);
    }
    return fits;
}

static void count_page(struct task *task)
{
    struct census *census = (struct census *)task;
    const struct sighting *sighting = census->full_page->sightings;
    const struct sighting *end = sighting + census->full_count;
    struct bundle bundle;
    bundle.class_indexes = census->full_page->class_indexes;
    while (!census->out_of_memory && sighting < end) {
        sighting = fill_bundle(census, &bundle, sighting, end);
        census->out_of_memory = !sighting || !count_bundle(&bundle);
        bundle.class_indexes += sighting ? bundle.event_count : 0;
    }
}

static void open_page(struct census *census, size_t index)
{
    struct page *page = &census->pages[index];
    census->open_page = index;
    census->log.next = page->sightings;
    census->log.end = page->sightings + PAGE_SIGHTINGS;
    census->log.next_class = page->class_indexes;
    census->log.class_end = page->class_indexes + PAGE_CLASSES;
}

static void turn_page(struct sighting_log *log)
{
    struct census *census = (struct census *)(void *)((char *)log - offsetof(struct census, log));
    struct pool *pool = census->sheet->run->pool;
    weft_pool_wait(pool, &census->task);
    census->full_page = &census->pages[census->open_page];
    census->full_count = (size_t)(log->next - census->full_page->sightings);
    weft_pool_submit(pool, &census->task);
    open_page(census, (census->open_page + 1) % PAGE_COUNT);
}

enum weft_status weft_census_start(struct sheet *sheet, struct census **census,
                                   struct weft_error **error)
{
    struct census *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->task.run = count_page;
    made->kinds = sheet->keys.kinds;
    made->sheet = sheet;
    made->log.turn_page = turn_page;
    open_page(made, 0);
    if (weft_run_log_sightings(sheet->run, &made->log)) {
        *census = made;
    } else {
        free(made);
    }
    return WEFT_OK;
}

void weft_census_destroy(struct census *census)
{
    if (census) {
        weft_pool_wait(census->sheet->run->pool, &census->task);
        for (size_t i = 0; i < census->books.count; i++) {
            free(census->books.items[i]->counts.slots);
        }
        VECTOR_RELEASE(&census->books);
        weft_map_release(&census->book_by_owner);
        weft_arena_release(&census->arena);
        free(census);
    }
}

/* Threads, submodes or classes that the chosen keys show alike. The first stands for the rest. */
struct lookalikes {
    struct map by_member;       /* to an entry of the set */
    struct intern_set by_cells; /* the value is the first member */
};

/* `subject` has nothing but the member. NULL when memory runs out. */
static NEVER_INLINE struct interned *meet(const struct sheet *sheet, struct lookalikes *alikes,
                                          const void *member, const struct subject *subject)
{
    struct weft_cell cells[KEY_COLUMN_LIMIT];
    const size_t count = weft_keys_cells(&sheet->keys, sheet->run->host, subject, cells);
    struct buffer bytes = {0};
    for (size_t i = 0; i < count; i++) {
        const int64_t head[] = {cells[i].kind, cells[i].integer};
        weft_buffer_append(&bytes, head, sizeof head);
        if (cells[i].text) {
            weft_buffer_append(&bytes, cells[i].text, strlen(cells[i].text) + 1);
        }
    }
    const size_t known_count = alikes->by_cells.by_number.count;
    struct interned *entry =
        bytes.failed ? NULL : weft_intern(&alikes->by_cells, bytes.bytes, bytes.length);
    weft_buffer_release(&bytes);
    if (entry && entry->number == known_count) {
        entry->value = (void *)member;
    }
    return entry && weft_map_put(&alikes->by_member, (uintptr_t)member, entry) ? entry : NULL;
}

static ALWAYS_INLINE const void *first_alike(struct census *census, struct lookalikes *alikes,
                                             const void *member, const struct subject *subject)
{
    const struct interned *entry = weft_map_get(&alikes->by_member, (uintptr_t)member);
    entry = LIKELY(entry) ? entry : meet(census->sheet, alikes, member, subject);
    census->out_of_memory |= !entry;
    return entry ? entry->value : member;
}

enum {
    ALIKE_THREADS,
    ALIKE_SUBMODES,
    ALIKE_CLASSES,
    ALIKE_KINDS,
};

static uint64_t first_alike_key(struct census *census, struct lookalikes *alikes, uint64_t key)
{
    const struct submode *submode = submode_in(census, key);
    submode = first_alike(census, &alikes[ALIKE_SUBMODES], submode,
                          &(struct subject){.activity.submode = submode});
    const struct weft_class *own = class_in(census, key);
    const struct weft_class *first =
        first_alike(census, &alikes[ALIKE_CLASSES], own, &(struct subject){.text = own->name});
    return key_of(submode, first->index);
}

/* Moves each count to the first book and key that look like its own. */
static void join_book(struct census *census, struct lookalikes *alikes, struct book *book)
{
    const struct weft_thread *thread = first_alike(census, &alikes[ALIKE_THREADS], book->thread,
                                                   &(struct subject){.activity.thread = book->thread});
    struct book *first = find_book(census, thread, book->cpu);
    VECTOR(struct count_slot) moved = {0};
    for (size_t i = 0; first && i < weft_counts_slot_count(&book->counts); i++) {
        struct count_slot *slot = &book->counts.slots[i];
        const uint64_t key = slot->count > 0 ? first_alike_key(census, alikes, slot->key) : 0;
        if (key != 0 && (key != slot->key || first != book)) {
            census->out_of_memory |= !VECTOR_PUSH(&moved, ((struct count_slot){key, slot->count}));
            slot->count = 0;
        }
    }
    for (size_t i = 0; first && i < moved.count; i++) {
        census->out_of_memory |=
            !weft_counts_add(&first->counts, moved.items[i].key, moved.items[i].count);
    }
    VECTOR_RELEASE(&moved);
}

/* Leaves a count in just one slot for each row of the table. */
static void join_lookalikes(struct census *census)
{
    struct lookalikes alikes[ALIKE_KINDS] = {0};
    for (size_t i = 0; i < census->books.count && !census->out_of_memory; i++) {
        join_book(census, alikes, census->books.items[i]);
    }
    for (size_t i = 0; i < ALIKE_KINDS; i++) {
        weft_map_release(&alikes[i].by_member);
        weft_intern_release(&alikes[i].by_cells);
    }
}

/* A count that more than `row_limit` rows reach, so that no lesser one can be shown; or 1. */
static uint64_t least_shown_count(const struct census *census, size_t row_limit)
{
    size_t rows_by_top_bit[64] = {0};
    for (size_t i = 0; i < census->books.count; i++) {
        const struct counts counts = census->books.items[i]->counts;
        for (size_t k = 0; k < weft_counts_slot_count(&counts); k++) {
            rows_by_top_bit[63 - __builtin_clzll(counts.slots[k].count | 1)]++;
        }
    }
    size_t reached = 0;
    unsigned bit = 63;
    while (bit > 0 && (reached += rows_by_top_bit[bit]) <= row_limit) {
        bit--;
    }
    return UINT64_C(1) << bit;
}

enum weft_status weft_census_finish(struct census *census, size_t count_index,
                                    struct weft_error **error)
{
    struct sheet *sheet = census->sheet;
    turn_page(&census->log);
    weft_pool_wait(sheet->run->pool, &census->task);
    uint64_t least_count = 1;
    if (sheet->row_limit > 0) {
        join_lookalikes(census);
        least_count = least_shown_count(census, sheet->row_limit);
    }
    if (census->out_of_memory) {
        return weft_fail_memory(error);
    }
    size_t left_out_count = 0;
    for (size_t i = 0; i < census->books.count; i++) {
        struct book *book = census->books.items[i];
        const struct count_slot *slot = book->counts.slots;
        for (const struct count_slot *end = slot + weft_counts_slot_count(&book->counts); slot < end; slot++) {
            if (slot->count < least_count) {
                left_out_count += slot->count > 0;
                continue;
            }
            struct group group = {
                .subject.activity = {book->cpu, book->thread, submode_in(census, slot->key)}};
            group.subject.text = class_in(census, slot->key)->name;
            group.numbers[count_index] = (int64_t)slot->count;
            TRY(weft_sheet_store(sheet, &group, error));
        }
        free(book->counts.slots);
        book->counts = (struct counts){0};
    }
    return weft_sheet_leave_out(sheet, left_out_count, error);
}
