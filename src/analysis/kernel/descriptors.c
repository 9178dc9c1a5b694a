#include "analysis/kernel/descriptors.h"

#include <string.h>

#include "kernel/machine.h"

enum {
    LEAST_SWEEP_COUNT = 16
};

struct table {
    struct map by_number; /* to one of the two descriptors that each name has */
    size_t user_count;
    int64_t valid_ns; /* no hole has passed between its entries and this time */
};

const char *weft_descriptors_name(struct descriptors *descriptors, const char *text, size_t length)
{
    if (length == 0) {
        return NULL;
    }
    struct interned *entry = weft_intern(&descriptors->names, text, strnlen(text, length));
    if (entry && !entry->value) {
        struct descriptor *pair = weft_arena_array(&descriptors->names.arena, 2, sizeof *pair);
        for (int i = 0; pair && i < 2; i++) {
            pair[i] = (struct descriptor){entry->bytes, i == 1};
        }
        entry->value = pair;
    }
    descriptors->out_of_memory |= !entry || !entry->value;
    return entry && entry->value ? entry->bytes : NULL;
}

static void put(struct descriptors *descriptors, struct table *table, uint64_t number,
                struct descriptor descriptor)
{
    const struct interned *entry =
        (const struct interned *)(const void *)(descriptor.name - offsetof(struct interned, bytes));
    struct descriptor *pair = entry->value;
    descriptors->out_of_memory |=
        !weft_map_put(&table->by_number, number, &pair[descriptor.closes_on_exec]);
}

static void leave_table(struct table *table)
{
    if (table && --table->user_count == 0) {
        weft_map_release(&table->by_number);
        free(table);
    }
}

/* NULL, which `table` may be, when memory runs out. */
static struct table *use_table(struct descriptors *descriptors, const struct weft_thread *thread,
                               struct table *table)
{
    struct table *former = weft_map_get(&descriptors->table_by_thread, thread->index);
    if (table) {
        table->user_count++;
    }
    if (!table || !weft_map_put(&descriptors->table_by_thread, thread->index, table)) {
        descriptors->out_of_memory = true;
        leave_table(table);
        return NULL;
    }
    leave_table(former);
    return table;
}

static struct table *new_table(const struct descriptors *descriptors)
{
    struct table *table = calloc(1, sizeof *table);
    if (table) {
        table->valid_ns = descriptors->state->now_ns;
    }
    return table;
}

/* A thread that is older than the trace is taken to share its leader's. */
static struct table *table_of(struct descriptors *descriptors, const struct weft_thread *thread)
{
    const struct weft_thread *owner = thread->parent || !thread->leader ? thread : thread->leader;
    struct table *table = weft_map_get(&descriptors->table_by_thread, owner->index);
    if (!table) {
        return use_table(descriptors, owner, new_table(descriptors));
    }
    /* Any descriptor may have been closed and opened again in a hole. */
    if (weft_state_hole_since(descriptors->state, table->valid_ns)) {
        weft_map_release(&table->by_number);
    }
    table->valid_ns = descriptors->state->now_ns;
    return table;
}

struct descriptor weft_descriptors_get(struct descriptors *descriptors,
                                       const struct weft_thread *thread, int64_t number)
{
    const struct table *table = table_of(descriptors, thread);
    const struct descriptor *found =
        table ? weft_map_get(&table->by_number, (uint64_t)number) : NULL;
    return found ? *found : (struct descriptor){0};
}

void weft_descriptors_set(struct descriptors *descriptors, const struct weft_thread *thread,
                          int64_t number, struct descriptor descriptor)
{
    struct table *table = number >= 0 ? table_of(descriptors, thread) : NULL;
    if (table && descriptor.name) {
        put(descriptors, table, (uint64_t)number, descriptor);
    } else if (table) {
        (void)weft_map_remove(&table->by_number, (uint64_t)number);
    }
}

/* Gives `thread` a table of its own, with the entries of `source`. */
static void copy_table(struct descriptors *descriptors, const struct table *source,
                       const struct weft_thread *thread, bool is_for_exec)
{
    struct table *copy = source ? new_table(descriptors) : NULL;
    for (size_t i = 0; copy && i < source->by_number.capacity; i++) {
        const struct map_entry entry = source->by_number.entries[i];
        const struct descriptor *descriptor = entry.value;
        if (descriptor && !(is_for_exec && descriptor->closes_on_exec)) {
            put(descriptors, copy, entry.key, *descriptor);
        }
    }
    (void)use_table(descriptors, thread, copy);
}

void weft_descriptors_close_range(struct descriptors *descriptors, const struct weft_thread *thread,
                                  uint64_t first, uint64_t last, bool only_on_exec)
{
    struct table *table = table_of(descriptors, thread);
    if (!table) {
        return;
    }
    struct map former = table->by_number;
    table->by_number = (struct map){0};
    for (size_t i = 0; i < former.capacity; i++) {
        const struct map_entry entry = former.entries[i];
        const struct descriptor *descriptor = entry.value;
        const bool is_in_range = entry.key >= first && entry.key <= last;
        if (descriptor && (!is_in_range || only_on_exec)) {
            put(descriptors, table, entry.key,
                (struct descriptor){descriptor->name, descriptor->closes_on_exec || is_in_range});
        }
    }
    weft_map_release(&former);
}

/* So that memory follows the processes alive, and not all that ever were. */
static void sweep(struct descriptors *descriptors)
{
    size_t alive = 0;
    for (size_t i = 0; i < descriptors->children.count; i++) {
        const struct weft_thread *child = descriptors->children.items[i];
        if (child->status == WEFT_THREAD_DEAD) {
            leave_table(weft_map_remove(&descriptors->table_by_thread, child->index));
        } else {
            descriptors->children.items[alive++] = child;
        }
    }
    descriptors->children.count = alive;
    descriptors->sweep_count = 2 * alive + LEAST_SWEEP_COUNT;
}

void weft_descriptors_fork(struct descriptors *descriptors, const struct weft_thread *child,
                           bool shares)
{
    if (descriptors->children.count >= descriptors->sweep_count) {
        sweep(descriptors);
    }
    descriptors->out_of_memory |= !VECTOR_PUSH(&descriptors->children, child);
    struct table *inherited = table_of(descriptors, child->parent);
    if (shares) {
        (void)use_table(descriptors, child, inherited);
    } else {
        copy_table(descriptors, inherited, child, false);
    }
}

void weft_descriptors_exec(struct descriptors *descriptors, const struct weft_thread *thread)
{
    copy_table(descriptors, table_of(descriptors, thread), thread, true);
}

void weft_descriptors_release(struct descriptors *descriptors)
{
    for (size_t i = 0; i < descriptors->table_by_thread.capacity; i++) {
        leave_table(descriptors->table_by_thread.entries[i].value);
    }
    weft_map_release(&descriptors->table_by_thread);
    VECTOR_RELEASE(&descriptors->children);
    weft_intern_release(&descriptors->names);
}
