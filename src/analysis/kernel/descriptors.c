#include "analysis/kernel/descriptors.h"

#include <string.h>

#include "kernel/machine.h"

enum {
    LEAST_SWEEP_COUNT = 16,
    SLOT_BITS = 4,
    SLOT_COUNT = 1 << SLOT_BITS,
};

/* Of a radix tree from numbers to names. A fork shares its parent's, and a change copies only the
 * nodes on its way. `shift` is how many bits of a number lie below a node's own: 0 in a leaf. */
struct node {
    size_t user_count;
    union {
        struct node *child;
        const char *name;
    } slots[SLOT_COUNT];
};

/* A number is in at most one tree, so that exec drops one whole. */
struct table {
    struct node *staying;
    struct node *closing;
    int shift; /* of both roots */
    size_t user_count;
    int64_t valid_ns; /* no hole has passed between its entries and this time */
};

const char *weft_descriptors_name(struct descriptors *descriptors, const char *text, size_t length)
{
    if (length == 0) {
        return NULL;
    }
    const struct interned *entry = weft_intern(&descriptors->names, text, strnlen(text, length));
    descriptors->out_of_memory |= !entry;
    return entry ? entry->bytes : NULL;
}

static struct node *share_node(struct node *node)
{
    if (node) {
        node->user_count++;
    }
    return node;
}

static void leave_node(struct node *node, int shift)
{
    if (node && --node->user_count == 0) {
        for (size_t i = 0; shift > 0 && i < SLOT_COUNT; i++) {
            leave_node(node->slots[i].child, shift - SLOT_BITS);
        }
        free(node);
    }
}

/* Makes `*place` a node that nothing else uses. False when memory runs out. */
static bool own_node(struct node **place, int shift)
{
    struct node *shared = *place;
    if (shared && shared->user_count == 1) {
        return true;
    }
    struct node *node = calloc(1, sizeof *node);
    if (!node) {
        return false;
    }
    if (shared) {
        *node = *shared;
        shared->user_count--;
        for (size_t i = 0; shift > 0 && i < SLOT_COUNT; i++) {
            (void)share_node(node->slots[i].child);
        }
    }
    node->user_count = 1;
    *place = node;
    return true;
}

static const char *find(const struct node *node, int shift, uint32_t number)
{
    for (; node && shift > 0; shift -= SLOT_BITS) {
        node = node->slots[(number >> shift) % SLOT_COUNT].child;
    }
    return node ? node->slots[number % SLOT_COUNT].name : NULL;
}

/* False when memory runs out. */
static bool put(struct node **place, int shift, uint32_t number, const char *name)
{
    if (find(*place, shift, number) == name) {
        return true;
    }
    for (; own_node(place, shift); shift -= SLOT_BITS) {
        if (shift == 0) {
            (*place)->slots[number % SLOT_COUNT].name = name;
            return true;
        }
        place = &(*place)->slots[(number >> shift) % SLOT_COUNT].child;
    }
    return false;
}

/* Moves the numbers `first` to `last`, counted from the node's least, or drops them if `to` is
 * NULL. False when memory runs out. */
static bool move_range(struct node **from, struct node **to, int shift, int64_t first, int64_t last)
{
    const int64_t slot_width = INT64_C(1) << shift;
    const int64_t greatest = slot_width * SLOT_COUNT - 1;
    if (!*from || last < 0 || first > greatest) {
        return true;
    }
    if (first <= 0 && last >= greatest && !(to && *to)) {
        if (to) {
            *to = share_node(*from);
        }
        leave_node(*from, shift);
        *from = NULL;
        return true;
    }
    bool is_done = own_node(from, shift) && (!to || own_node(to, shift));
    for (int64_t i = 0; is_done && i < SLOT_COUNT; i++) {
        if (shift > 0) {
            is_done = move_range(&(*from)->slots[i].child, to ? &(*to)->slots[i].child : NULL,
                                 shift - SLOT_BITS, first - i * slot_width, last - i * slot_width);
        } else if (i >= first && i <= last && (*from)->slots[i].name) {
            if (to) {
                (*to)->slots[i].name = (*from)->slots[i].name;
            }
            (*from)->slots[i].name = NULL;
        }
    }
    return is_done;
}

static bool has_room(const struct table *table, int64_t number)
{
    return (uint64_t)number >> table->shift < SLOT_COUNT;
}

/* Puts a level above both roots. False when memory runs out. */
static bool heighten(struct table *table)
{
    struct node *staying = NULL;
    struct node *closing = NULL;
    if (!own_node(&staying, 0) || !own_node(&closing, 0)) {
        free(staying);
        return false;
    }
    staying->slots[0].child = table->staying;
    closing->slots[0].child = table->closing;
    table->staying = staying;
    table->closing = closing;
    table->shift += SLOT_BITS;
    return true;
}

static void empty_table(struct table *table)
{
    leave_node(table->staying, table->shift);
    leave_node(table->closing, table->shift);
    table->staying = table->closing = NULL;
}

static void leave_table(struct table *table)
{
    if (table && --table->user_count == 0) {
        empty_table(table);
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

static bool was_forked(const struct descriptors *descriptors, const struct weft_thread *thread)
{
    return thread->parent || weft_map_get(&descriptors->resumed_owners, thread->index);
}

/* A thread that is older than the trace is taken to share its leader's. */
static struct table *table_of(struct descriptors *descriptors, const struct weft_thread *thread)
{
    const struct weft_thread *owner =
        was_forked(descriptors, thread) || !thread->leader ? thread : thread->leader;
    struct table *table = weft_map_get(&descriptors->table_by_thread, owner->index);
    if (!table) {
        return use_table(descriptors, owner, new_table(descriptors));
    }
    /* Any descriptor may have been closed and opened again in a hole. */
    if (weft_state_hole_since(descriptors->state, table->valid_ns)) {
        empty_table(table);
    }
    table->valid_ns = descriptors->state->now_ns;
    return table;
}

struct descriptor weft_descriptors_get(struct descriptors *descriptors,
                                       const struct weft_thread *thread, int64_t number)
{
    const struct table *table = table_of(descriptors, thread);
    if (!table || !has_room(table, number)) {
        return (struct descriptor){0};
    }
    const char *closing = find(table->closing, table->shift, (uint32_t)number);
    return (struct descriptor){
        closing ? closing : find(table->staying, table->shift, (uint32_t)number), closing != NULL};
}

static void set(struct descriptors *descriptors, struct table *table, int64_t number,
                struct descriptor descriptor)
{
    if (!table || (uint64_t)number > UINT32_MAX) {
        return;
    }
    bool is_done = true;
    while (is_done && !has_room(table, number)) {
        is_done = heighten(table);
    }
    const bool closes = descriptor.closes_on_exec;
    descriptors->out_of_memory |=
        !is_done ||
        !put(&table->staying, table->shift, (uint32_t)number, closes ? NULL : descriptor.name) ||
        !put(&table->closing, table->shift, (uint32_t)number, closes ? descriptor.name : NULL);
}

void weft_descriptors_set(struct descriptors *descriptors, const struct weft_thread *thread,
                          int64_t number, struct descriptor descriptor)
{
    set(descriptors, table_of(descriptors, thread), number, descriptor);
}

/* Gives `thread` a table of its own, with the entries of `source`. */
static void copy_table(struct descriptors *descriptors, const struct table *source,
                       const struct weft_thread *thread, bool is_for_exec)
{
    struct table *copy = source ? new_table(descriptors) : NULL;
    if (copy) {
        copy->shift = source->shift;
        copy->staying = share_node(source->staying);
        copy->closing = is_for_exec ? NULL : share_node(source->closing);
    }
    (void)use_table(descriptors, thread, copy);
}

void weft_descriptors_close_range(struct descriptors *descriptors, const struct weft_thread *thread,
                                  uint32_t first, uint32_t last, bool only_on_exec)
{
    struct table *table = table_of(descriptors, thread);
    descriptors->out_of_memory |=
        table && !(move_range(&table->staying, only_on_exec ? &table->closing : NULL, table->shift,
                              first, last) &&
                   (only_on_exec || move_range(&table->closing, NULL, table->shift, first, last)));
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

void weft_descriptors_unshare(struct descriptors *descriptors, const struct weft_thread *thread,
                              bool is_for_exec)
{
    copy_table(descriptors, table_of(descriptors, thread), thread, is_for_exec);
}

static void dump_node(const struct node *node, int shift, int64_t first, struct cut_record *record,
                      cut_taker *take, void *context)
{
    for (int64_t i = 0; node && i < SLOT_COUNT; i++) {
        if (shift > 0) {
            dump_node(node->slots[i].child, shift - SLOT_BITS, first + (i << shift), record, take,
                      context);
        } else if (node->slots[i].name) {
            record->values[CUT_FILE_NUMBER].integer = first + i;
            record->values[CUT_FILE_NAME].text = node->slots[i].name;
            take(context, record);
        }
    }
}

void weft_descriptors_dump(struct descriptors *descriptors, cut_taker *take, void *context)
{
    const struct weft_state *state = descriptors->state;
    struct map first_users = {0}; /* by table, which is numbered by that thread's tid */
    for (size_t i = 0; i < state->threads.count; i++) {
        struct weft_thread *thread = state->threads.items[i];
        const struct table *table = weft_map_get(&descriptors->table_by_thread, i);
        const bool is_own = was_forked(descriptors, thread);
        if (!table || weft_state_find_thread(state, thread->tid) != thread ||
            (is_own && thread->status == WEFT_THREAD_DEAD)) {
            continue;
        }
        const struct weft_thread *first = weft_map_get(&first_users, (uintptr_t)table);
        descriptors->out_of_memory |=
            !first && !weft_map_put(&first_users, (uintptr_t)table, thread);
        take(context, CUT_RECORD(CUT_FILE_TABLE, state->now_ns, CUT_NUMBER(thread->tid),
                                 CUT_NUMBER(first ? first->tid : thread->tid), CUT_NUMBER(is_own)));
        if (!first && !weft_state_hole_since(state, table->valid_ns)) {
            struct cut_record record = {CUT_FILE, state->now_ns, {CUT_NUMBER(thread->tid)}};
            dump_node(table->staying, table->shift, 0, &record, take, context);
            record.values[CUT_FILE_CLOSES_ON_EXEC].integer = true;
            dump_node(table->closing, table->shift, 0, &record, take, context);
        }
    }
    weft_map_release(&first_users);
}

static void resume_table(struct descriptors *descriptors, const struct cut_value *values)
{
    const uint64_t number = (uint64_t)values[CUT_TABLE_NUMBER].integer;
    struct table *table = weft_map_get(&descriptors->resumed_tables, number);
    if (!table) {
        table = new_table(descriptors);
        if (!table || !weft_map_put(&descriptors->resumed_tables, number, table)) {
            free(table);
            descriptors->out_of_memory = true;
            return;
        }
        table->user_count = 1;
    }
    const struct weft_thread *thread =
        weft_state_find_thread(descriptors->state, values[CUT_TABLE_TID].integer);
    if (thread && use_table(descriptors, thread, table) && values[CUT_TABLE_IS_OWN].integer) {
        descriptors->out_of_memory |=
            !weft_map_put(&descriptors->resumed_owners, thread->index, descriptors);
    }
}

void weft_descriptors_resume(struct descriptors *descriptors, const struct cut_record *record)
{
    const struct cut_value *values = record->values;
    if (record->class_index == CUT_FILE_TABLE) {
        resume_table(descriptors, values);
    } else if (record->class_index == CUT_FILE) {
        const char *name = values[CUT_FILE_NAME].text;
        set(descriptors,
            weft_map_get(&descriptors->resumed_tables,
                         (uint64_t)values[CUT_FILE_TABLE_NUMBER].integer),
            values[CUT_FILE_NUMBER].integer,
            (struct descriptor){weft_descriptors_name(descriptors, name, strlen(name)),
                                values[CUT_FILE_CLOSES_ON_EXEC].integer > 0});
    }
}

void weft_descriptors_release(struct descriptors *descriptors)
{
    for (size_t i = 0; i < descriptors->table_by_thread.capacity; i++) {
        leave_table(descriptors->table_by_thread.entries[i].value);
    }
    for (size_t i = 0; i < descriptors->resumed_tables.capacity; i++) {
        leave_table(descriptors->resumed_tables.entries[i].value);
    }
    weft_map_release(&descriptors->resumed_tables);
    weft_map_release(&descriptors->resumed_owners);
    weft_map_release(&descriptors->table_by_thread);
    VECTOR_RELEASE(&descriptors->children);
    weft_intern_release(&descriptors->names);
}
