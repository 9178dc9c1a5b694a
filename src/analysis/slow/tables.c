/* The slow spans, one by one and by cause. */
#include <stdio.h>
#include <string.h>

#include "analysis/slow/slow.h"
#include "base/error.h"

enum column {
    HOST,
    SPAN,
    COMMAND,
    KEY,
    TID,
    THREAD,
    BEGIN,
    END,
    DURATION,
    CAUSE,
    CAUSE_NS,
    FUNCTION,
    BY_HOST,
    BY_TID,
    BY_THREAD,
    BY_CGROUP,
    BY_FUNCTION,
    SYSCALL,
    DETAIL,
    BEHIND,
    EXCESS,
    MEDIAN,
    ABOVE,
    PATH_HOST,
    PATH_TID,
    STACK,
    BY_STACK,
    FIRST_PART,
    COUNT = FIRST_PART + CAUSE_COUNT,
    COLUMN_COUNT,
};

enum {
    POOL_NAME_BYTES = 128
};

#define FOR_SCRIPTS WEFT_COLUMN_FOR_SCRIPTS

static const struct weft_column columns[COLUMN_COUNT] = {
    {"host", WEFT_UNIT_LABEL, 0},
    {"span", WEFT_UNIT_LABEL, 0},
    {"command", WEFT_UNIT_LABEL, FOR_SCRIPTS},
    {"key", WEFT_UNIT_LABEL, 0},
    {"tid", WEFT_UNIT_THREAD, 0},
    {"thread", WEFT_UNIT_LABEL, FOR_SCRIPTS},
    {"begin_ns", WEFT_UNIT_INSTANT, 0},
    {"end_ns", WEFT_UNIT_INSTANT, FOR_SCRIPTS},
    {"duration_ns", WEFT_UNIT_DURATION, 0},
    {"cause", WEFT_UNIT_LABEL, 0},
    {"cause_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"function", WEFT_UNIT_LABEL, 0},
    {"by_host", WEFT_UNIT_LABEL, FOR_SCRIPTS},
    {"by_tid", WEFT_UNIT_THREAD, FOR_SCRIPTS},
    {"by_thread", WEFT_UNIT_LABEL, 0},
    {"by_cgroup", WEFT_UNIT_LABEL, 0},
    {"by_function", WEFT_UNIT_LABEL, 0},
    {"syscall", WEFT_UNIT_LABEL, FOR_SCRIPTS},
    {"detail", WEFT_UNIT_LABEL, 0},
    {"behind", WEFT_UNIT_LABEL, FOR_SCRIPTS},
    {"excess_ns", WEFT_UNIT_DURATION, 0},
    {"p50_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"above_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"end_host", WEFT_UNIT_LABEL, FOR_SCRIPTS},
    {"end_tid", WEFT_UNIT_THREAD, FOR_SCRIPTS},
    {"stack", WEFT_UNIT_LABEL, FOR_SCRIPTS},
    {"by_stack", WEFT_UNIT_LABEL, FOR_SCRIPTS},
    {"running_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"preempted_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"throttled_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"lock_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"disk_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"network_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"timer_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"interrupt_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"unknown_ns", WEFT_UNIT_DURATION, FOR_SCRIPTS},
    {"count", WEFT_UNIT_COUNT, 0},
};

static struct weft_cell tid_cell(int64_t tid)
{
    return tid >= 0 ? weft_cell_signed(tid) : (struct weft_cell){0};
}

static void describe(const struct pick *pick, struct weft_cell cells[COLUMN_COUNT])
{
    const char *const *texts = pick->account.texts;
    const struct weft_host *by_host = pick->account.by_host;
    const struct weft_cell known[FIRST_PART] = {
        weft_cell_text(weft_host_name(pick->host)),
        weft_cell_text(pick->kind->name),
        weft_cell_text(pick->kind->command),
        pick->key,
        tid_cell(pick->tid),
        weft_cell_text(texts[TEXT_THREAD]),
        weft_cell_time(pick->path.window.begin_ns),
        weft_cell_time(pick->path.window.end_ns),
        weft_cell_unsigned(weft_length_ns(pick->path.window)),
        weft_cell_text(weft_cause_name(pick->cause)),
        weft_cell_unsigned(pick->ns[pick->cause]),
        weft_cell_text(texts[TEXT_FUNCTION]),
        weft_cell_text(by_host ? weft_host_name(by_host) : NULL),
        tid_cell(by_host ? pick->account.by_tid : -1),
        weft_cell_text(texts[TEXT_BY_THREAD]),
        weft_cell_text(texts[TEXT_BY_CGROUP]),
        weft_cell_text(texts[TEXT_BY_FUNCTION]),
        weft_cell_text(texts[TEXT_SYSCALL]),
        weft_cell_text(texts[TEXT_DETAIL]),
        weft_cell_text(texts[TEXT_BEHIND]),
        weft_cell_unsigned(pick->excess_ns),
        weft_cell_unsigned(pick->kind->median_ns),
        weft_cell_unsigned(pick->kind->above_ns),
        weft_cell_text(weft_host_name(pick->path.host)),
        tid_cell(pick->path.tid),
        weft_cell_text(texts[TEXT_STACK]),
        weft_cell_text(texts[TEXT_BY_STACK]),
    };
    memcpy(cells, known, sizeof known);
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
        cells[FIRST_PART + cause] = weft_cell_unsigned(pick->ns[cause]);
    }
}

static enum weft_status list_each(const struct weft_slow *slow, struct weft_table **table,
                                  struct weft_error **error)
{
    TRY(weft_table_create(columns, COUNT, table, error));
    for (size_t i = 0; i < slow->slow.count; i++) {
        struct weft_cell cells[COLUMN_COUNT];
        describe(slow->slow.items[i], cells);
        TRY(weft_table_add_row(*table, cells, error));
    }
    return weft_table_sort(*table, "duration_ns", error);
}

struct group {
    const struct pick *worst;
    uint64_t count;
    uint64_t excess_ns;
    bool has_several_culprits;
};

/* The threads of a pool differ only in a number at the end. */
static size_t length_without_number(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && name[length - 1] >= '0' && name[length - 1] <= '9') {
        length--;
    }
    return length;
}

/* Of code without a name only the binary is known, as samples fall on any offset in it. */
static size_t length_without_offset(const char *function, bool lacks_name)
{
    const char *offset = lacks_name ? strstr(function, "+0x") : NULL;
    return offset ? (size_t)(offset - function) : strlen(function);
}

static size_t length_in_key(const struct pick *pick, enum column column, const char *text)
{
    const bool has_slept = pick->cause == CAUSE_LOCK || pick->cause == CAUSE_DISK ||
                           pick->cause == CAUSE_NETWORK || pick->cause == CAUSE_TIMER;
    return column == BY_THREAD     ? length_without_number(text)
           : column == BY_FUNCTION ? length_without_offset(text, pick->account.by_lacks_name)
           : column == FUNCTION && !has_slept
               ? length_without_offset(text, pick->account.lacks_name)
               : strlen(text);
}

static bool add_to_group(struct intern_set *groups, struct buffer *key, const struct pick *pick)
{
    static const enum column keys[] = {SPAN,    COMMAND,   CAUSE,     FUNCTION,
                                       BY_HOST, BY_THREAD, BY_CGROUP, BY_FUNCTION};
    struct weft_cell cells[COLUMN_COUNT];
    describe(pick, cells);
    key->length = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *text = cells[keys[i]].text ? cells[keys[i]].text : "";
        weft_buffer_append(key, text, length_in_key(pick, keys[i], text));
        weft_buffer_append(key, "", 1);
    }
    const char *limit = pick->cause == CAUSE_THROTTLED ? cells[DETAIL].text : NULL;
    weft_buffer_append_text(key, limit ? limit : "");
    const char *by = pick->account.texts[TEXT_BY_THREAD];
    const bool is_numbered = by && by[length_without_number(by)];
    weft_buffer_append(key, &(int64_t){is_numbered ? pick->account.by_pid : INT64_MIN},
                       sizeof(int64_t));
    struct interned *entry = key->failed ? NULL : weft_intern(groups, key->bytes, key->length);
    if (entry && !entry->value) {
        entry->value = ARENA_NEW(&groups->arena, struct group);
    }
    struct group *group = entry ? entry->value : NULL;
    if (group) {
        const bool is_worst = !group->worst || weft_length_ns(pick->path.window) >
                                                   weft_length_ns(group->worst->path.window);
        group->has_several_culprits |= is_numbered && group->worst &&
                                       strcmp(by, group->worst->account.texts[TEXT_BY_THREAD]) != 0;
        group->worst = is_worst ? pick : group->worst;
        group->count++;
        group->excess_ns += pick->excess_ns;
    }
    return group != NULL;
}

static enum weft_status list_groups(const struct intern_set *groups, struct weft_table **table,
                                    struct weft_error **error)
{
    /* From HOST on, they are of the worst. */
    static const enum column order[] = {
        SPAN,   COMMAND, CAUSE,  FUNCTION, BY_HOST,   BY_THREAD, BY_CGROUP, BY_FUNCTION, COUNT,
        EXCESS, MEDIAN,  ABOVE,  HOST,     KEY,       TID,       BEGIN,     END,         DURATION,
        BY_TID, SYSCALL, DETAIL, BEHIND,   PATH_HOST, PATH_TID,  STACK,     BY_STACK};
    struct weft_column chosen[COUNT_OF(order)];
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        chosen[i] = columns[order[i]];
    }
    TRY(weft_table_create(chosen, COUNT_OF(order), table, error));
    for (size_t row = 0; row < groups->by_number.count; row++) {
        const struct group *group = groups->by_number.items[row]->value;
        struct weft_cell all[COLUMN_COUNT];
        struct weft_cell cells[COUNT_OF(order)];
        describe(group->worst, all);
        char pool[POOL_NAME_BYTES];
        if (group->has_several_culprits) {
            (void)snprintf(
                pool, sizeof pool, "%.*s*",
                (int)MINIMUM(length_without_number(all[BY_THREAD].text), sizeof pool - 2),
                all[BY_THREAD].text);
            all[BY_THREAD].text = pool;
        }
        all[COUNT] = weft_cell_unsigned(group->count);
        all[EXCESS] = weft_cell_unsigned(group->excess_ns);
        for (size_t i = 0; i < COUNT_OF(order); i++) {
            cells[i] = all[order[i]];
        }
        TRY(weft_table_add_row(*table, cells, error));
    }
    return weft_table_sort(*table, "excess_ns", error);
}

static enum weft_status list_causes(const struct weft_slow *slow, struct weft_table **table,
                                    struct weft_error **error)
{
    struct intern_set groups = {0};
    struct buffer key = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < slow->slow.count; i++) {
        fits = add_to_group(&groups, &key, slow->slow.items[i]);
    }
    const enum weft_status status =
        fits ? list_groups(&groups, table, error) : weft_fail_memory(error);
    weft_buffer_release(&key);
    weft_intern_release(&groups);
    return status;
}

static enum weft_status list_kinds(const struct weft_slow *slow, struct weft_table **table,
                                   struct weft_error **error)
{
    static const struct weft_column own[] = {
        {"span", WEFT_UNIT_LABEL, 0},         {"kind", WEFT_UNIT_LABEL, FOR_SCRIPTS},
        {"command", WEFT_UNIT_LABEL, 0},      {"count", WEFT_UNIT_COUNT, 0},
        {"p50_ns", WEFT_UNIT_DURATION, 0},    {"max_ns", WEFT_UNIT_DURATION, 0},
        {"above_ns", WEFT_UNIT_DURATION, 0},  {"slow", WEFT_UNIT_COUNT, 0},
        {"excess_ns", WEFT_UNIT_DURATION, 0},
    };
    TRY(weft_table_create(own, COUNT_OF(own), table, error));
    for (size_t i = 0; i < slow->kinds.by_number.count; i++) {
        const struct kind *kind = weft_slow_kind_at(slow, i);
        const struct weft_cell cells[] = {
            weft_cell_text(kind->name),
            weft_cell_text(slow->is_of_calls ? "syscall" : "span"),
            weft_cell_text(kind->command),
            weft_cell_unsigned(weft_histogram_count(kind->durations)),
            weft_cell_unsigned(kind->median_ns),
            weft_histogram_greatest(kind->durations),
            kind->above_ns < UINT64_MAX ? weft_cell_unsigned(kind->above_ns)
                                        : (struct weft_cell){0},
            weft_cell_unsigned(kind->slow_count),
            weft_cell_unsigned(kind->excess_ns),
        };
        TRY(kind->durations ? weft_table_add_row(*table, cells, error) : WEFT_OK);
    }
    return weft_table_sort(*table, "excess_ns,count", error);
}

enum weft_status weft_slow_tabulate(const struct weft_slow *slow, enum weft_slow_view view,
                                    struct weft_table **table, struct weft_error **error)
{
    *table = NULL;
    enum weft_status status =
        view == WEFT_SLOW_CAUSES ? list_causes(slow, table, error)
        : view == WEFT_SLOW_EACH ? list_each(slow, table, error)
        : view == WEFT_SLOW_COMPARED
            ? list_kinds(slow, table, error)
            : weft_fail(error, WEFT_ERROR_USAGE, "no such view of slow spans");
    for (size_t i = 0; status == WEFT_OK && i < weft_result_warning_count(slow->result); i++) {
        status = weft_table_warn(*table, error, "%s", weft_result_warning(slow->result, i));
    }
    if (status != WEFT_OK) {
        weft_table_destroy(*table);
        *table = NULL;
    }
    return status;
}
