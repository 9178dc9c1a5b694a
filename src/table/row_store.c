/* A row is its length, its cells, and any histogram as it is in memory. A cell is a byte with its
 * kind and the length of its number, then that number or its text. */
#include "table/row_store.h"

#include <string.h>

#include "base/error.h"

enum {
    MOST_BYTES_IN_MEMORY = 4 << 20,
    READ_BYTES = 4 << 10, /* thousands of batches may be read at once */
    KIND_BITS = 2,
};

struct batch_reader {
    struct batch_place unread;
    struct buffer bytes;
    size_t used; /* of those */
    struct stored_row row;
    struct weft_histogram histogram;
    VECTOR(uint64_t) slots;
    struct weft_cell cells[];
};

static void pack_cell(struct buffer *rows, struct weft_cell cell)
{
    char *out = weft_buffer_reserve(rows, 1 + sizeof cell.integer);
    if (!out) {
        return;
    }
    size_t length = 0;
    for (uint64_t rest = weft_cell_is_number(cell) ? (uint64_t)cell.integer : 0; rest; rest >>= 8) {
        out[++length] = (char)rest;
    }
    const bool has_text = cell.kind == WEFT_CELL_TEXT && cell.text;
    out[0] = (char)(length << KIND_BITS | (has_text || weft_cell_is_number(cell) ? cell.kind : 0));
    rows->length += 1 + length;
    if (has_text) {
        weft_buffer_append(rows, cell.text, strlen(cell.text) + 1);
    }
}

static const char *unpack_cell(const char *next, struct weft_cell *cell)
{
    const unsigned head = (unsigned char)*next++;
    uint64_t number = 0;
    for (unsigned i = 0; i < head >> KIND_BITS; i++) {
        number |= (uint64_t)(unsigned char)*next++ << 8 * i;
    }
    *cell = (struct weft_cell){head % (1 << KIND_BITS), (int64_t)number, NULL};
    cell->text = cell->kind == WEFT_CELL_TEXT ? next : NULL;
    return cell->text ? next + strlen(next) + 1 : next;
}

void weft_row_pack(struct buffer *rows, struct stored_row row, size_t width)
{
    const size_t start = rows->length;
    uint32_t length = 0;
    weft_buffer_append(rows, &length, sizeof length);
    for (size_t i = 0; i < width; i++) {
        pack_cell(rows, row.cells[i]);
    }
    if (weft_histogram_count(row.histogram) > 0) {
        weft_buffer_append(rows, row.histogram, sizeof *row.histogram);
        weft_buffer_append(rows, row.histogram->slots, row.histogram->capacity * sizeof(uint64_t));
    }
    length = (uint32_t)(rows->length - start);
    if (!rows->failed) {
        memcpy(rows->bytes + start, &length, sizeof length);
    }
}

static enum weft_status append(struct row_store *store, const struct buffer *rows,
                               batch_places *ranges, struct weft_error **error)
{
    uint64_t begin = 0;
    /* Readers take the pointer without the lock, so it is written only once. */
    if (!store->spill) {
        store->spill = weft_spill_create(MOST_BYTES_IN_MEMORY);
    }
    return store->spill && weft_spill_append(store->spill, rows->bytes, rows->length, &begin) &&
                   VECTOR_PUSH(ranges, (struct batch_place){begin, begin + rows->length})
               ? weft_spill_check_file(store->spill, error)
               : weft_fail_memory(error);
}

enum weft_status weft_row_store_add(struct row_store *store, struct buffer *rows,
                                    batch_places *ranges, struct weft_error **error)
{
    if (rows->failed || rows->length == 0) {
        return rows->failed ? weft_fail_memory(error) : WEFT_OK;
    }
    pthread_mutex_lock(&store->lock);
    const enum weft_status status = append(store, rows, ranges, error);
    pthread_mutex_unlock(&store->lock);
    rows->length = 0;
    return status;
}

void weft_row_store_release(struct row_store *store)
{
    weft_spill_destroy(store->spill);
    pthread_mutex_destroy(&store->lock);
}

/* Has so many bytes at hand that are not yet used. */
static enum weft_status fill(struct row_store *store, struct batch_reader *reader, size_t length,
                             struct weft_error **error)
{
    struct buffer *bytes = &reader->bytes;
    if (bytes->length - reader->used >= length) {
        return WEFT_OK;
    }
    reader->unread.begin -= bytes->length - reader->used;
    length =
        (size_t)MINIMUM(MAXIMUM(length, READ_BYTES - 1), reader->unread.end - reader->unread.begin);
    bytes->length = reader->used = 0;
    if (!weft_buffer_reserve(bytes, length)) {
        return weft_fail_memory(error);
    }
    if (!weft_spill_read(store->spill, reader->unread.begin, bytes->bytes, length)) {
        return weft_spill_check(store->spill, error);
    }
    bytes->length = length;
    reader->unread.begin += length;
    return WEFT_OK;
}

static enum weft_status read_row(const struct row_merge *merge, struct batch_reader *reader,
                                 struct weft_error **error)
{
    uint32_t length = 0;
    TRY(fill(merge->store, reader, sizeof length, error));
    memcpy(&length, reader->bytes.bytes + reader->used, sizeof length);
    TRY(fill(merge->store, reader, length, error));
    const char *next = reader->bytes.bytes + reader->used + sizeof length;
    reader->used += length;
    for (size_t i = 0; i < merge->width; i++) {
        next = unpack_cell(next, &reader->cells[i]);
    }
    reader->row = (struct stored_row){reader->cells, NULL};
    if (next < reader->bytes.bytes + reader->used) {
        struct weft_histogram *histogram = &reader->histogram;
        memcpy(histogram, next, sizeof *histogram);
        if (!VECTOR_RESERVE(&reader->slots, (size_t)histogram->capacity + 1)) {
            return weft_fail_memory(error);
        }
        histogram->slots = memcpy(reader->slots.items, next + sizeof *histogram,
                                  histogram->capacity * sizeof(uint64_t));
        reader->row.histogram = histogram;
    }
    return WEFT_OK;
}

static void destroy_reader(struct batch_reader *reader)
{
    weft_buffer_release(&reader->bytes);
    VECTOR_RELEASE(&reader->slots);
    free(reader);
}

static bool precedes(const struct row_merge *merge, const struct batch_reader *a,
                     const struct batch_reader *b)
{
    for (size_t i = 0; i < merge->key_count; i++) {
        const struct sort_key *key = &merge->keys[i];
        const struct weft_cell ours = a->cells[key->column];
        const struct weft_cell theirs = b->cells[key->column];
        const int sign = weft_cell_compare(ours, theirs);
        if (sign != 0) {
            const bool has_null = ours.kind == WEFT_CELL_NULL || theirs.kind == WEFT_CELL_NULL;
            return (sign < 0) != (key->descending && !has_null);
        }
    }
    return a->unread.end < b->unread.end;
}

static void sift_down(struct row_merge *merge, size_t place)
{
    struct batch_reader **heap = merge->heap.items;
    for (size_t child = 0; (child = 2 * place + 1) < merge->heap.count; place = child) {
        child += child + 1 < merge->heap.count && precedes(merge, heap[child + 1], heap[child]);
        if (!precedes(merge, heap[child], heap[place])) {
            break;
        }
        struct batch_reader *parent = heap[place];
        heap[place] = heap[child];
        heap[child] = parent;
    }
    merge->row = merge->heap.count > 0 ? heap[0]->row : (struct stored_row){0};
}

enum weft_status weft_row_merge_start(struct row_merge *merge, const struct batch_place *ranges,
                                      size_t count, struct weft_error **error)
{
    for (size_t i = 0; i < count; i++) {
        struct batch_reader *reader =
            calloc(1, sizeof *reader + merge->width * sizeof *reader->cells);
        if (!reader || !VECTOR_PUSH(&merge->heap, reader)) {
            free(reader);
            return weft_fail_memory(error);
        }
        reader->unread = ranges[i];
        TRY(read_row(merge, reader, error));
    }
    for (size_t place = count; place > 0; place--) {
        sift_down(merge, place - 1);
    }
    return WEFT_OK;
}

enum weft_status weft_row_merge_next(struct row_merge *merge, struct weft_error **error)
{
    struct batch_reader *reader = merge->heap.items[0];
    if (reader->used < reader->bytes.length || reader->unread.begin < reader->unread.end) {
        TRY(read_row(merge, reader, error));
    } else {
        merge->heap.items[0] = merge->heap.items[--merge->heap.count];
        destroy_reader(reader);
    }
    sift_down(merge, 0);
    return WEFT_OK;
}

void weft_row_merge_release(struct row_merge *merge)
{
    for (size_t i = 0; i < merge->heap.count; i++) {
        destroy_reader(merge->heap.items[i]);
    }
    VECTOR_RELEASE(&merge->heap);
}
