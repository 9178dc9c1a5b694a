#include "analysis/kernel/books.h"

#include <string.h>

#include "analysis/keys.h"

enum {
    BUNDLE_EVENTS = 256,
    OWNERS_AT_ONCE = 16,
    BUNDLE_ROOM = BUNDLE_EVENTS + SIGHTING_SPARE_CLASSES + OWNERS_AT_ONCE,
};

NEVER_INLINE struct book *weft_books_find(struct books *books, const struct weft_thread *thread,
                                          int32_t cpu)
{
    const uint64_t owner = (thread ? thread->index + UINT64_C(1) : 0) << 32 | (uint32_t)cpu;
    struct book *book = weft_map_get(&books->by_owner, owner);
    if (book) {
        return book;
    }
    book = ARENA_NEW(&books->arena, struct book);
    if (!book || !VECTOR_PUSH(&books->all, book) || !weft_counts_grow(&book->counts) ||
        !weft_map_put(&books->by_owner, owner, book)) {
        return NULL;
    }
    book->thread = thread;
    book->cpu = cpu;
    return book;
}

static ALWAYS_INLINE struct book *book_for(struct books *books, const struct sighting *sighting,
                                           unsigned kinds)
{
    const struct weft_thread *thread = kinds & KINDS_OF_THREAD ? sighting->thread : NULL;
    const int32_t cpu = kinds & 1 << WEFT_KEY_CPU ? sighting->cpu : -1;
    struct book **recent = &books->recent[(uint32_t)sighting->cpu % RECENT_BOOKS];
    if (UNLIKELY(!*recent || (*recent)->thread != thread || (*recent)->cpu != cpu)) {
        *recent = weft_books_find(books, thread, cpu);
    }
    return *recent;
}

/* That of the host's first class. */
static ALWAYS_INLINE uint64_t first_key_of(const struct sighting *sighting, unsigned kinds)
{
    const uint64_t submode = kinds & KINDS_OF_SUBMODE && sighting->submode
                                 ? BOOK_FIRST_SUBMODE + sighting->submode->index
                                 : BOOK_NO_SUBMODE;
    return submode << 32;
}

static bool count_without_classes(struct books *books, const struct sighting *sightings,
                                  size_t count)
{
    for (const struct sighting *next = sightings; next < sightings + count; next++) {
        struct book *book = book_for(books, next, books->kinds);
        if (!book ||
            !weft_counts_add(&book->counts, first_key_of(next, books->kinds), next->event_count)) {
            return false;
        }
    }
    return true;
}

/* Some sightings. Many of their counts are not in the cache, so they are counted in stages
 * without branches, in which the processor can wait for many at once. */
struct bundle {
    struct {
        struct counts *counts;
        uint64_t key_base; /* to which a class index is added */
    } owners[BUNDLE_EVENTS];
    uint8_t owner_of[BUNDLE_ROOM]; /* by event */
    const uint32_t *class_indexes;
    size_t event_count;
};

/* Returns the first sighting that is left; NULL when memory runs out. */
static const struct sighting *fill_bundle(struct books *books, struct bundle *bundle,
                                          const struct sighting *sighting,
                                          const struct sighting *end)
{
    const unsigned kinds = books->kinds;
    size_t count = 0;
    for (size_t owner = 0; sighting < end && count < BUNDLE_EVENTS; sighting++, owner++) {
        struct book *book = book_for(books, sighting, kinds);
        if (UNLIKELY(!book)) {
            return NULL;
        }
        bundle->owners[owner].counts = &book->counts;
        bundle->owners[owner].key_base = first_key_of(sighting, kinds) - books->classes.first;
        uint8_t owners[OWNERS_AT_ONCE];
        memset(owners, (int)owner, sizeof owners);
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

static bool count_bundle(const struct bundle *bundle)
{
    const size_t count = bundle->event_count;
    struct count_slot *homes[BUNDLE_ROOM];
    uint64_t keys[BUNDLE_ROOM];
    for (size_t i = 0; i < count; i++) {
        keys[i] = bundle->owners[bundle->owner_of[i]].key_base + bundle->class_indexes[i];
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
        fits =
            weft_counts_add(bundle->owners[bundle->owner_of[missed[i]]].counts, keys[missed[i]], 1);
    }
    return fits;
}

bool weft_books_count(struct books *books, const struct sighting *sightings, size_t count,
                      const uint32_t *class_indexes)
{
    if (!(books->kinds & 1 << WEFT_KEY_TEXT)) {
        return count_without_classes(books, sightings, count);
    }
    struct bundle bundle;
    bundle.class_indexes = class_indexes;
    for (const struct sighting *next = sightings; next < sightings + count;) {
        next = fill_bundle(books, &bundle, next, sightings + count);
        if (!next || !count_bundle(&bundle)) {
            return false;
        }
        bundle.class_indexes += bundle.event_count;
    }
    return true;
}

void weft_books_release(struct books *books)
{
    for (size_t i = 0; i < books->all.count; i++) {
        free(books->all.items[i]->counts.slots);
    }
    VECTOR_RELEASE(&books->all);
    weft_map_release(&books->by_owner);
    weft_arena_release(&books->arena);
}
