/* The pages of the kernel's ring buffer, and the entries in them. */
#ifndef WEFT_FORMAT_FTRACE_PAGE_H
#define WEFT_FORMAT_FTRACE_PAGE_H

#include "format/ftrace/blocks.h"

#define COMMIT_FOLLOWS_LOSS (UINT32_C(1) << 31)
#define COMMIT_COUNTS_LOSS (UINT32_C(1) << 30)
#define ENTRY_OVERRUNS_PAGE "an entry runs past the data of its page"

enum {
    COMMIT_LENGTH_BITS = 27,
    DELTA_BITS = 27,
    TYPE_BITS = 5,
    ABSOLUTE_TIME_BITS = 59,

    TYPE_LONG_RECORD = 0,
    TYPE_PADDING = 29, /* those between are the length of a record, in words */
    TYPE_TIME_EXTENSION = 30,
    TYPE_ABSOLUTE_TIME = 31,
};

struct page_walk {
    const uint8_t *next;
    const uint8_t *end;
    uint64_t time;
};

struct page {
    struct page_walk walk;
    bool is_cut; /* its data go on past the walk's end */
    bool follows_loss;
    uint64_t lost_events; /* 0 if the page had no room to say */
};

struct record {
    const uint8_t *entry;
    const uint8_t *bytes;
    size_t size_bytes;
};

/* The page at `start` in the block, of which no more is taken than lies before `end`. Returns what
 * is wrong with it, or NULL. */
static inline const char *weft_page_open(const struct block *block, size_t start, size_t end,
                                         struct page *page)
{
    const struct tracepoint_abi abi = block->dat->abi;
    const uint8_t *bytes = (const uint8_t *)block->pages.bytes + start;
    const size_t header_bytes = block->dat->page_header_bytes;
    const size_t present = MINIMUM(end - start, block->cpu->page_bytes);
    *page = (struct page){.walk = {bytes, bytes, 0}, .is_cut = true};
    if (present < header_bytes) {
        return NULL;
    }
    const uint64_t time = weft_load_word(bytes, abi.big_endian);
    const uint64_t commit = weft_dat_load(bytes + sizeof time, abi.long_bytes, abi.big_endian);
    const size_t used = header_bytes + (size_t)(commit & weft_low_mask(COMMIT_LENGTH_BITS));
    if (used > block->cpu->page_bytes) {
        return "a page declares more data than it can hold";
    }
    if (time == 0 && commit == 0) {
        return "a page starts with nothing but zeros";
    }
    if (time > INT64_MAX) {
        return "a page's time does not fit 63 bits";
    }
    page->walk = (struct page_walk){bytes + header_bytes, bytes + MINIMUM(used, present), time};
    page->is_cut = used > present;
    page->follows_loss = commit & COMMIT_FOLLOWS_LOSS;
    if (page->follows_loss && (commit & COMMIT_COUNTS_LOSS) && used + abi.long_bytes <= present) {
        page->lost_events = weft_dat_load(bytes + used, abi.long_bytes, abi.big_endian);
    }
    return NULL;
}

/* For the types that are followed by a `word`. */
static ALWAYS_INLINE uint64_t weft_entry_length(uint32_t type, uint32_t delta, uint64_t word,
                                                size_t rest)
{
    const uint64_t length = type > TYPE_PADDING ? 8 : 4 + weft_align_up(word, 4);
    /* Padding that is not a discarded record has no length. */
    return type == TYPE_PADDING && delta == 0 && (word == 0 || length > rest) ? rest : length;
}

struct entry_header {
    uint32_t type;
    uint32_t delta;
};

static ALWAYS_INLINE struct entry_header weft_entry_header(const uint8_t *entry, bool big_endian)
{
    const uint32_t word = (uint32_t)weft_dat_load(entry, 4, big_endian);
    return big_endian ? (struct entry_header){word >> DELTA_BITS, word & ((1U << DELTA_BITS) - 1)}
                      : (struct entry_header){word & ((1U << TYPE_BITS) - 1), word >> TYPE_BITS};
}

/* Moves past the next record, and sets the walk's time to its own. False if there is none; the walk
 * is then at its end, or else at an entry that runs past it. */
static ALWAYS_INLINE bool weft_page_next(struct page_walk *walk, bool big_endian,
                                         struct record *record)
{
    while (walk->next < walk->end) {
        const uint8_t *entry = walk->next;
        const size_t rest = (size_t)(walk->end - entry);
        const uint32_t type = weft_entry_header(entry, big_endian).type;
        const uint32_t delta = weft_entry_header(entry, big_endian).delta;
        if (LIKELY(type - 1 < TYPE_PADDING - 1)) {
            *record = (struct record){entry, entry + 4, (size_t)type * 4};
            if (UNLIKELY(record->size_bytes + 4 > rest)) {
                return false;
            }
            walk->next = record->bytes + record->size_bytes;
            walk->time += delta;
            return true;
        }
        const uint64_t word = weft_dat_load(entry + 4, 4, big_endian);
        const uint64_t length = weft_entry_length(type, delta, word, rest);
        if (length > rest || (type == TYPE_LONG_RECORD && word < 4)) {
            return false;
        }
        walk->next += length;
        if (type == TYPE_ABSOLUTE_TIME) {
            walk->time &= ~weft_low_mask(ABSOLUTE_TIME_BITS);
        }
        walk->time += delta + (type > TYPE_PADDING ? word << DELTA_BITS : 0);
        if (type == TYPE_LONG_RECORD) {
            *record = (struct record){entry, entry + 8, (size_t)length - 8};
            return true;
        }
    }
    return false;
}

static ALWAYS_INLINE uint32_t weft_record_id(const struct record *record, bool big_endian)
{
    return (uint32_t)weft_dat_load(record->bytes, sizeof(uint16_t), big_endian);
}

#endif
