#include "analysis/kernel/lookalikes.h"

#include "base/buffer.h"
#include "base/intern.h"
#include "trace/set.h"

struct joining {
    struct books *books;
    const struct weft_grouping *grouping;
    uint32_t *first_submodes; /* by the upper half of a key */
    uint32_t *first_classes;  /* by the lower */
    VECTOR(struct count_slot) moved;
    size_t rows_by_top_bit[64]; /* of their counts, which may grow afterwards */
    bool out_of_memory;
};

/* The first `member` that came with a subject that looks like this one. */
static const void *first_alike(struct joining *joining, struct intern_set *seen, const void *member,
                               const struct weft_subject *subject)
{
    const struct weft_grouping *grouping = joining->grouping;
    struct weft_cell cells[KEY_COLUMN_LIMIT];
    const size_t count =
        weft_keys_cells(&grouping->keys, grouping->run->host, subject, NULL, cells);
    struct buffer bytes = {0};
    for (size_t i = 0; i < count; i++) {
        const int64_t head[] = {cells[i].kind, cells[i].integer};
        weft_buffer_append(&bytes, head, sizeof head);
        if (cells[i].text) {
            weft_buffer_append(&bytes, cells[i].text, strlen(cells[i].text) + 1);
        }
    }
    const size_t known_count = seen->by_number.count;
    struct interned *entry = bytes.failed ? NULL : weft_intern(seen, bytes.bytes, bytes.length);
    weft_buffer_release(&bytes);
    if (entry && entry->number == known_count) {
        entry->value = (void *)member;
    }
    joining->out_of_memory |= !entry;
    return entry ? entry->value : member;
}

static void compare_submodes(struct joining *joining, size_t count)
{
    struct intern_set seen = {0};
    for (size_t i = BOOK_NO_SUBMODE; i < count; i++) {
        const struct weft_submode *submode =
            i < BOOK_FIRST_SUBMODE
                ? NULL
                : weft_state_submode_at(joining->grouping->run->state, i - BOOK_FIRST_SUBMODE);
        submode = first_alike(joining, &seen, submode,
                              &(struct weft_subject){.activity.submode = submode});
        joining->first_submodes[i] =
            submode ? BOOK_FIRST_SUBMODE + submode->index : BOOK_NO_SUBMODE;
    }
    weft_intern_release(&seen);
}

static void compare_classes(struct joining *joining)
{
    struct intern_set seen = {0};
    const struct class_range range = joining->books->classes;
    const struct weft_class *classes = joining->grouping->run->traces->classes;
    for (size_t i = 0; i < range.count; i++) {
        const struct weft_class *own = &classes[range.first + i];
        const struct weft_class *first =
            first_alike(joining, &seen, own, &(struct weft_subject){.text = own->name});
        joining->first_classes[i] = first->index - (uint32_t)range.first;
    }
    weft_intern_release(&seen);
}

/* Moves each count to `first`, and there to the first key that looks like its own. */
static void join_book(struct joining *joining, struct book *book, struct book *first)
{
    struct count_slot *slot = book->counts.slots;
    joining->moved.count = 0;
    for (const struct count_slot *end = slot + weft_counts_slot_count(&book->counts); slot < end;
         slot++) {
        const uint64_t key = (uint64_t)joining->first_submodes[slot->key >> 32] << 32 |
                             joining->first_classes[(uint32_t)slot->key];
        if (UNLIKELY(key != slot->key || first != book) && slot->count > 0) {
            joining->out_of_memory |=
                !VECTOR_PUSH(&joining->moved, ((struct count_slot){key, slot->count}));
            slot->count = 0;
        }
        joining->rows_by_top_bit[63 - __builtin_clzll(slot->count | 1)]++;
    }
    for (size_t i = 0; i < joining->moved.count; i++) {
        const struct count_slot moved = joining->moved.items[i];
        joining->out_of_memory |= !weft_counts_add(&first->counts, moved.key, moved.count);
    }
}

static void join_books(struct joining *joining)
{
    struct intern_set seen = {0};
    for (size_t i = 0; i < joining->books->all.count && !joining->out_of_memory; i++) {
        struct book *book = joining->books->all.items[i];
        const struct weft_thread *thread = first_alike(
            joining, &seen, book->thread, &(struct weft_subject){.activity.thread = book->thread});
        struct book *first = weft_books_find(joining->books, thread, book->cpu);
        joining->out_of_memory |= !first;
        if (first) {
            join_book(joining, book, first);
        }
    }
    weft_intern_release(&seen);
}

uint64_t weft_join_lookalikes(struct books *books, const struct weft_grouping *grouping)
{
    const struct weft_state *state = grouping->run->state;
    const size_t submode_count = BOOK_FIRST_SUBMODE + (state ? weft_state_submode_count(state) : 0);
    struct joining joining = {.books = books,
                              .grouping = grouping,
                              .first_submodes = calloc(submode_count, sizeof(uint32_t)),
                              .first_classes = calloc(books->classes.count + 1, sizeof(uint32_t))};
    joining.out_of_memory = !joining.first_submodes || !joining.first_classes;
    if (!joining.out_of_memory) {
        compare_submodes(&joining, submode_count);
        compare_classes(&joining);
        join_books(&joining);
    }
    free(joining.first_submodes);
    free(joining.first_classes);
    VECTOR_RELEASE(&joining.moved);

    size_t reached = 0;
    unsigned bit = 63;
    while (bit > 0 && (reached += joining.rows_by_top_bit[bit]) <= grouping->row_limit) {
        bit--;
    }
    return joining.out_of_memory ? 0 : UINT64_C(1) << bit;
}
