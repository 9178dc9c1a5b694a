/* The parts of a trace.dat. Version 6 has them in a fixed order; version 7 has the same ones in
 * sections, which a chain of options points to. */
#include <inttypes.h>

#include "base/limits.h"
#include "format/ftrace/options.h"
#include "format/ftrace/records.h"

static void expect_name(struct dat_cursor *cursor, const char *expected)
{
    struct dat_cursor start = *cursor;
    char name[DAT_NAME_BYTES];
    weft_dat_take_name(cursor, name);
    if (cursor->status == WEFT_OK && strcmp(name, expected) != 0) {
        weft_dat_fail(&start, WEFT_ERROR_DAMAGED, "expected `%s` here", expected);
        cursor->status = start.status;
    }
}

/* Such as the `size:` of `commit;`. 0 if it is not there. */
static uint64_t field_attribute(const char *text, const char *field, const char *attribute)
{
    const char *line = strstr(text, field);
    const char *found = line ? strstr(line, attribute) : NULL;
    return found ? strtoull(found + strlen(attribute), NULL, 10) : 0;
}

/* The size of `commit` is that of the kernel's `long`, which need not be user space's. */
static void take_headers(struct dat_cursor *cursor, struct buffer *text)
{
    struct dat *dat = cursor->dat;
    expect_name(cursor, "header_page");
    if (weft_dat_take_text(cursor, weft_dat_take_number(cursor, 8), text)) {
        const uint64_t long_bytes = text->length > 0
                                        ? field_attribute(text->bytes, " commit;", "size:")
                                        : dat->abi.long_bytes;
        const uint64_t data_bytes =
            text->length > 0 ? field_attribute(text->bytes, " data;", "offset:") : 8 + long_bytes;
        if ((long_bytes != 4 && long_bytes != 8) ||
            (data_bytes != 8 + long_bytes && data_bytes != 16)) {
            weft_dat_fail(cursor, WEFT_ERROR_DAMAGED,
                          "the header of pages, described before this, is not the kernel's");
        }
        dat->abi.long_bytes = (uint8_t)long_bytes;
        dat->page_header_bytes = (uint32_t)data_bytes;
    }
    expect_name(cursor, "header_event");
    (void)weft_dat_take_part(cursor, weft_dat_take_number(cursor, 8));
}

static uint64_t take_item_count(struct dat_cursor *cursor)
{
    const uint64_t count = weft_dat_take_number(cursor, 4);
    if (count > UINT16_MAX) {
        weft_dat_fail(cursor, WEFT_ERROR_DAMAGED, "%" PRIu64 " formats are more than there are ids",
                      count);
    }
    return count;
}

static void take_system(struct dat_cursor *cursor, const char *system, struct buffer *text)
{
    for (uint64_t left = take_item_count(cursor); left > 0 && cursor->status == WEFT_OK; left--) {
        const uint64_t place = weft_dat_place(cursor);
        if (weft_dat_take_text(cursor, weft_dat_take_number(cursor, 8), text) && text->length > 0) {
            cursor->status = weft_dat_add_format(cursor->dat, system, text, place, cursor->error);
        }
        if (++cursor->dat->format_count > UINT16_MAX) {
            weft_dat_fail(cursor, WEFT_ERROR_DAMAGED, "there are more formats than ids");
        }
    }
}

static void take_ftrace_formats(struct dat_cursor *cursor, struct buffer *text)
{
    take_system(cursor, "ftrace", text);
}

static void take_event_formats(struct dat_cursor *cursor, struct buffer *text)
{
    cursor->dat->system_count = (uint32_t)take_item_count(cursor);
    for (uint32_t i = 0; i < cursor->dat->system_count && cursor->status == WEFT_OK; i++) {
        char system[DAT_NAME_BYTES];
        weft_dat_take_name(cursor, system);
        take_system(cursor, system, text);
    }
}

static void pass_symbols(struct dat_cursor *cursor, struct buffer *text)
{
    (void)text;
    cursor->dat->places[SECTION_KALLSYMS] = cursor->position;
    (void)weft_dat_take_part(cursor, weft_dat_take_number(cursor, 4));
}

static void take_symbols(struct dat_cursor *cursor, struct buffer *text)
{
    (void)text;
    struct address_table *symbols = &cursor->dat->symbols;
    if (weft_dat_take_text(cursor, weft_dat_take_number(cursor, 4), &symbols->text)) {
        weft_dat_check_memory(cursor, weft_addresses_index_symbols(symbols));
    }
}

static void take_strings(struct dat_cursor *cursor, struct buffer *text)
{
    (void)text;
    struct address_table *strings = &cursor->dat->strings;
    if (weft_dat_take_text(cursor, weft_dat_take_number(cursor, 4), &strings->text)) {
        weft_dat_check_memory(cursor, weft_addresses_index_strings(strings));
    }
}

static int compare_tasks(const void *left, const void *right)
{
    const struct task_name *a = left;
    const struct task_name *b = right;
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->name, b->name);
}

/* Lines of "TID NAME". */
static void take_task_names(struct dat_cursor *cursor, struct buffer *text)
{
    struct dat *dat = cursor->dat;
    if (!weft_dat_take_text(cursor, weft_dat_take_number(cursor, 8), text)) {
        return;
    }
    char *next = weft_arena_copy(&dat->found->arena, text->bytes, text->length);
    weft_dat_check_memory(cursor, next);
    while (next && cursor->status == WEFT_OK) {
        char *rest = NULL;
        const long long tid = strtoll(strsep(&next, "\n"), &rest, 10);
        if (tid > 0 && tid <= INT32_MAX && *rest == ' ' && strcmp(rest, " <...>") != 0) {
            const struct task_name task = {(int32_t)tid, rest + 1};
            weft_dat_check_memory(cursor, VECTOR_PUSH(&dat->task_names, task));
        }
    }
    VECTOR_SORT(&dat->task_names, compare_tasks);
}

struct part {
    enum section_id id;
    const char *subject;
    void (*take)(struct dat_cursor *cursor, struct buffer *text);
};

static const struct part parts[] = {
    {SECTION_HEADERS, "the headers", take_headers},
    {SECTION_FTRACE_FORMATS, "ftrace's formats", take_ftrace_formats},
    {SECTION_EVENT_FORMATS, "the events' formats", take_event_formats},
    {SECTION_KALLSYMS, "the kernel's symbols", pass_symbols},
    {SECTION_PRINTK_FORMATS, "the printk formats", take_strings},
    {SECTION_CMDLINES, "the names of tasks", take_task_names},
};

static enum weft_status read_part(struct dat *dat, const struct part *part,
                                  struct weft_error **error)
{
    if (dat->places[part->id] == 0) {
        return WEFT_OK;
    }
    struct buffer room = {0};
    struct buffer text = {0};
    struct dat_cursor cursor = weft_dat_cursor(dat, dat->places[part->id], part->subject, error);
    if (dat->version > 6) {
        cursor = weft_dat_take_section(&cursor, part->id, &room);
    }
    part->take(&cursor, &text);
    weft_buffer_release(&room);
    weft_buffer_release(&text);
    return cursor.status;
}

/* The events can do without it, so its damage is put off. */
static enum weft_status put_off_damage(struct weft_error **kept, enum weft_status status,
                                       struct weft_error *failure, struct weft_error **error)
{
    if (status != WEFT_OK) {
        (void)weft_fail_like(weft_is_damage(status) ? kept : error, failure);
    }
    weft_error_destroy(failure);
    if (weft_is_damage(status)) {
        return *kept ? WEFT_OK : weft_fail_memory(error);
    }
    return status;
}

enum weft_status weft_dat_need_symbols(struct dat *dat, struct weft_error **error)
{
    static const struct part part = {SECTION_KALLSYMS, "the kernel's symbols", take_symbols};
    if (dat->has_symbols) {
        return WEFT_OK;
    }
    pthread_mutex_lock(&dat->lock);
    struct weft_error *failure = NULL;
    enum weft_status status = dat->has_symbols ? WEFT_OK : read_part(dat, &part, &failure);
    status = dat->salvages && weft_is_damage(status) ? WEFT_OK : status;
    dat->has_symbols = status == WEFT_OK;
    pthread_mutex_unlock(&dat->lock);
    status = status == WEFT_OK ? WEFT_OK : weft_fail_like(error, failure);
    weft_error_destroy(failure);
    return status;
}

/* The clock's name follows the table of CPUs. Some writers leave it out. */
static void peek_clock_name(struct dat_cursor *cursor, struct buffer *text)
{
    struct dat_cursor ahead = *cursor;
    ahead.error = NULL;
    const uint64_t size_bytes = weft_dat_take_number(&ahead, 8);
    if (size_bytes < DAT_NAME_BYTES && weft_dat_take_text(&ahead, size_bytes, text)) {
        weft_dat_read_clock_name(cursor, text->bytes);
    }
    weft_dat_check_memory(cursor, !text->failed);
}

static enum weft_status read_version_6(struct dat_cursor *cursor)
{
    struct dat *dat = cursor->dat;
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        cursor->subject = parts[i].subject;
        parts[i].take(cursor, &text);
    }
    cursor->subject = "the options";
    dat->cpu_count = (uint32_t)weft_dat_take_number(cursor, 4);
    char label[DAT_NAME_BYTES];
    weft_dat_take_name(cursor, label);
    if (strcmp(label, "options  ") == 0) {
        (void)weft_dat_take_options(cursor);
        weft_dat_take_name(cursor, label);
    }
    if (strcmp(label, "latency  ") == 0) {
        weft_dat_fail(cursor, WEFT_ERROR_UNSUPPORTED, DAT_HOLDS_TEXT);
    } else if (strcmp(label, "flyrecord") != 0) {
        weft_dat_fail(cursor, WEFT_ERROR_DAMAGED, "expected `flyrecord` before this");
    }
    cursor->subject = "the table of CPUs";
    weft_dat_take_cpu_table(cursor, 0);
    if (dat->has_clock_option) {
        peek_clock_name(cursor, &text);
    }
    weft_buffer_release(&text);
    return cursor->status;
}

/* Sets `*reached` to the end of the last section that is whole. */
static enum weft_status read_option_chain(struct dat *dat, uint64_t offset_bytes, uint64_t *reached,
                                          struct weft_error **error)
{
    struct buffer room = {0};
    enum weft_status status = WEFT_OK;
    while (offset_bytes != 0 && status == WEFT_OK) {
        struct dat_cursor cursor = weft_dat_cursor(dat, offset_bytes, "the options", error);
        if (offset_bytes < *reached) {
            weft_dat_fail(&cursor, WEFT_ERROR_DAMAGED, "the chain of options leads back to here");
        }
        struct dat_cursor options = weft_dat_take_section(&cursor, SECTION_OPTIONS, &room);
        offset_bytes = weft_dat_take_options(&options);
        status = options.status;
        *reached = status == WEFT_OK ? cursor.position : *reached;
    }
    weft_buffer_release(&room);
    return status;
}

/* The last options describe a buffer, and only the sections' descriptions follow them. */
static enum weft_status check_end(struct dat *dat, uint64_t offset_bytes, bool *lacks_buffer,
                                  struct weft_error **error)
{
    struct dat_cursor cursor = weft_dat_cursor(dat, offset_bytes, "its last section", error);
    const struct section section =
        cursor.position < cursor.end ? weft_dat_take_section_header(&cursor) : (struct section){0};
    bool has_buffer = false;
    for (size_t i = 0; i < dat->instances.count; i++) {
        has_buffer |= dat->instances.items[i].is_described;
    }
    *lacks_buffer = !has_buffer || section.id == SECTION_BUFFER;
    if (*lacks_buffer) {
        weft_dat_fail(&cursor, WEFT_ERROR_TRUNCATED,
                      "no option says where the events are, as when trace-cmd is killed");
    } else if (section.id == SECTION_STRINGS) {
        (void)weft_dat_take_part(&cursor, section.size_bytes);
    }
    return cursor.status;
}

static void take_compression(struct dat_cursor *cursor)
{
    static const char *const names[] = {
        [COMPRESSION_NONE] = "none", [COMPRESSION_ZSTD] = "zstd", [COMPRESSION_ZLIB] = "zlib"};
    char name[DAT_NAME_BYTES];
    weft_dat_take_name(cursor, name);
    size_t found = 0;
    while (found < COUNT_OF(names) && strcmp(name, names[found]) != 0) {
        found++;
    }
    if (found == COUNT_OF(names)) {
        weft_dat_fail(cursor, WEFT_ERROR_UNSUPPORTED, "its compression is neither zstd nor zlib");
    }
    cursor->dat->compression = (enum compression)(found % COUNT_OF(names));
    weft_dat_take_name(cursor, name); /* its version */
}

static enum weft_status read_version_7(struct dat_cursor *cursor, struct weft_error **error)
{
    struct dat *dat = cursor->dat;
    take_compression(cursor);
    const uint64_t first_options = weft_dat_take_number(cursor, 8);
    TRY(cursor->status);

    uint64_t reached = cursor->position;
    bool lacks_buffer = true;
    struct weft_error *failure = NULL;
    enum weft_status status = read_option_chain(dat, first_options, &reached, &failure);
    status = status == WEFT_OK ? check_end(dat, reached, &lacks_buffer, &failure) : status;
    TRY(put_off_damage(&dat->found->damage, status, failure, error));
    if (dat->places[SECTION_HEADERS] == 0) {
        return dat->found->damage ? weft_fail_like(error, dat->found->damage)
                                  : weft_fail_at(error, WEFT_ERROR_DAMAGED, dat->file->path,
                                                 first_options, "no option points to the headers");
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].id < SECTION_KALLSYMS) {
            TRY(read_part(dat, &parts[i], error));
        } else if (parts[i].id > SECTION_KALLSYMS) {
            failure = NULL;
            status = read_part(dat, &parts[i], &failure);
            TRY(put_off_damage(&dat->found->damage, status, failure, error));
        }
    }
    return lacks_buffer && dat->salvages ? weft_dat_recover_buffer(dat, reached, error) : WEFT_OK;
}

static int compare_places(const void *left, const void *right)
{
    return COMPARE(((const struct cpu_data *)left)->offset_bytes,
                   ((const struct cpu_data *)right)->offset_bytes);
}

/* In this order trace-cmd prints events that have the same time. */
static int compare_cpus(const void *left, const void *right)
{
    const struct cpu_data *a = left;
    const struct cpu_data *b = right;
    return a->instance != b->instance ? COMPARE(a->instance, b->instance)
           : a->cpu != b->cpu         ? COMPARE(a->cpu, b->cpu)
                                      : compare_places(a, b);
}

/* Were CPUs to share bytes, events would count twice. */
static enum weft_status order_cpus(struct dat *dat, struct weft_error **error)
{
    VECTOR_SORT(&dat->cpus, compare_places);
    for (size_t i = 1; i < dat->cpus.count; i++) {
        struct cpu_data *before = &dat->cpus.items[i - 1];
        const uint64_t offset_bytes = before[1].offset_bytes;
        if (before->end_bytes > offset_bytes && offset_bytes < dat->file->size_bytes) {
            before->end_bytes = offset_bytes;
            (void)weft_fail_at(&dat->found->damage, WEFT_ERROR_DAMAGED, dat->file->path,
                               offset_bytes, "the data of CPUs %" PRIu32 " and %" PRIu32 " overlap",
                               before->cpu, before[1].cpu);
            if (!dat->found->damage) {
                return weft_fail_memory(error);
            }
        }
    }
    VECTOR_SORT(&dat->cpus, compare_cpus);
    return WEFT_OK;
}

enum weft_status weft_dat_read_container(struct dat *dat, struct weft_error **error)
{
    struct dat_cursor cursor = weft_dat_cursor(dat, DAT_MAGIC_BYTES, "its header", error);
    char version[DAT_NAME_BYTES];
    weft_dat_take_name(&cursor, version);
    if (strcmp(version, "6") != 0 && strcmp(version, "7") != 0) {
        weft_dat_fail(&cursor, WEFT_ERROR_UNSUPPORTED, "a trace.dat must be of version 6 or 7");
    }
    dat->version = version[0] - '0';
    dat->abi.big_endian = weft_dat_take_number(&cursor, 1) != 0;
    dat->abi.long_bytes = (uint8_t)weft_dat_take_number(&cursor, 1);
    dat->page_bytes = (uint32_t)weft_dat_take_number(&cursor, 4);
    weft_dat_check_page_size(&cursor, dat->page_bytes);
    weft_dat_check_memory(&cursor, VECTOR_PUSH(&dat->instances, (struct instance){"", false}));
    TRY(cursor.status);
    TRY(dat->version == 6 ? read_version_6(&cursor) : read_version_7(&cursor, error));
    return weft_dat_list_entries(dat) ? order_cpus(dat, error) : weft_fail_memory(error);
}
