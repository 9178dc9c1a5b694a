#include "format/ftrace/options.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/text.h"
#include "format/ftrace/blocks.h"

enum option_id {
    OPTION_DONE = 0,
    OPTION_DATE = 1,
    OPTION_CPU_STATS = 2,
    OPTION_BUFFER = 3,
    OPTION_CLOCK = 4,
    OPTION_UNAME = 5,
    OPTION_OFFSET = 7,
    OPTION_CPU_COUNT = 8,
    OPTION_TIME_SHIFT = 12,
    OPTION_TSC_TO_NS = 14,
    OPTION_TEXT_BUFFER = 22,
};

enum {
    SMALLEST_PAGE_BYTES = 64,
    TIME_SHIFT_INTERPOLATES = 1,
};

static const char *keep_text(struct dat_cursor *cursor, const char *text, size_t length)
{
    const char *kept = weft_arena_copy(&cursor->dat->found->arena, text, length);
    weft_dat_check_memory(cursor, kept);
    return kept;
}

static uint32_t find_instance(struct dat_cursor *cursor, const char *name, size_t length)
{
    struct dat *dat = cursor->dat;
    for (uint32_t i = 0; i < dat->instances.count; i++) {
        const char *known = dat->instances.items[i].name;
        if (strncmp(known, name, length) == 0 && known[length] == '\0') {
            return i;
        }
    }
    if (dat->instances.count == LIMIT_FTRACE_INSTANCES) {
        weft_dat_fail(cursor, WEFT_ERROR_LIMIT, "more instances than the limit of %d",
                      LIMIT_FTRACE_INSTANCES);
    }
    const struct instance instance = {keep_text(cursor, name, length), false};
    weft_dat_check_memory(cursor,
                          cursor->status == WEFT_OK && VECTOR_PUSH(&dat->instances, instance));
    return cursor->status == WEFT_OK ? (uint32_t)dat->instances.count - 1 : 0;
}

void weft_dat_check_page_size(struct dat_cursor *cursor, uint64_t page_bytes)
{
    if (page_bytes < SMALLEST_PAGE_BYTES || (page_bytes & (page_bytes - 1)) != 0) {
        weft_dat_fail(cursor, WEFT_ERROR_DAMAGED, "no page has %" PRIu64 " bytes", page_bytes);
    } else if (page_bytes > LIMIT_FTRACE_PAGE_BYTES) {
        weft_dat_fail(cursor, WEFT_ERROR_LIMIT, "pages are larger than the limit of %d MiB",
                      LIMIT_FTRACE_PAGE_BYTES >> 20);
    }
}

/* `cpu` lacks only its place, which comes next. */
static void take_cpu(struct dat_cursor *cursor, struct cpu_data cpu)
{
    struct dat *dat = cursor->dat;
    const uint64_t offset_bytes = weft_dat_take_number(cursor, 8);
    const uint64_t size_bytes = weft_dat_take_number(cursor, 8);
    if (offset_bytes > INT64_MAX / 2 || size_bytes > INT64_MAX / 2) {
        weft_dat_fail(cursor, WEFT_ERROR_DAMAGED, "the data of CPU %" PRIu32 " fit no file",
                      cpu.cpu);
    }
    if (cpu.cpu >= LIMIT_CPUS || dat->cpus.count == LIMIT_CPUS) {
        weft_dat_fail(cursor, WEFT_ERROR_LIMIT, "more CPUs than the limit of %d", LIMIT_CPUS);
    }
    /* The stated size leaves out the count of chunks. */
    cpu.offset_bytes = offset_bytes + (cpu.is_compressed ? CHUNK_COUNT_BYTES : 0);
    cpu.end_bytes = cpu.offset_bytes + size_bytes;
    if (cursor->status == WEFT_OK && size_bytes > 0) {
        weft_dat_check_memory(cursor, VECTOR_PUSH(&dat->cpus, cpu));
    }
}

void weft_dat_take_cpu_table(struct dat_cursor *cursor, uint32_t instance)
{
    const struct dat *dat = cursor->dat;
    struct cpu_data cpu = {.instance = instance, .page_bytes = dat->page_bytes};
    for (; cpu.cpu < dat->cpu_count && cursor->status == WEFT_OK; cpu.cpu++) {
        take_cpu(cursor, cpu);
    }
}

static void take_buffer_6(struct dat_cursor *option, struct dat_cursor *table, uint32_t instance)
{
    char label[DAT_NAME_BYTES];
    weft_dat_take_name(table, label);
    if (strcmp(label, "flyrecord") != 0) {
        weft_dat_fail(table, WEFT_ERROR_DAMAGED, "an instance does not start with `flyrecord`");
    }
    weft_dat_take_cpu_table(table, instance);
    /* It lies after the events of the instances before it, which are still of use. */
    option->status = weft_is_damage(table->status) ? WEFT_OK : table->status;
}

static void take_buffer_7(struct dat_cursor *option, struct dat_cursor *table, uint32_t instance)
{
    struct dat *dat = option->dat;
    const struct section section = weft_dat_take_section_header(table);
    if (section.id != SECTION_BUFFER) {
        weft_dat_fail(table, WEFT_ERROR_DAMAGED, "the section before this is no buffer");
    }
    option->status = table->status;
    char clock[DAT_NAME_BYTES];
    weft_dat_take_name(option, clock);
    struct cpu_data cpu = {.instance = instance, .is_compressed = section.is_compressed};
    cpu.page_bytes = (uint32_t)weft_dat_take_number(option, 4);
    const uint64_t count = weft_dat_take_number(option, 4);
    if (count > 0) {
        weft_dat_check_page_size(option, cpu.page_bytes);
    }
    /* trace-cmd 3.1 states the wrong one for an instance, and the right one in an option. */
    if (count > 0 && !dat->clock.name && *clock) {
        dat->clock.name = keep_text(option, clock, strlen(clock));
    }
    for (uint64_t i = 0; i < count && option->status == WEFT_OK; i++) {
        cpu.cpu = (uint32_t)weft_dat_take_number(option, 4);
        take_cpu(option, cpu);
    }
}

static void take_buffer(struct dat_cursor *option)
{
    struct dat *dat = option->dat;
    struct weft_error *failure = NULL;
    struct dat_cursor table =
        weft_dat_cursor(dat, weft_dat_take_number(option, 8), "an instance's header", &failure);
    char name[DAT_NAME_BYTES];
    weft_dat_take_name(option, name);
    const uint32_t instance = find_instance(option, name, strlen(name));
    if (dat->instances.items[instance].is_described) {
        weft_dat_fail(option, WEFT_ERROR_DAMAGED, "an instance is described twice");
    }
    const size_t cpu_count = dat->cpus.count;
    if (option->status == WEFT_OK) {
        (dat->version == 6 ? take_buffer_6 : take_buffer_7)(option, &table, instance);
    }
    if (failure) {
        (void)weft_fail_like(option->status == WEFT_OK ? &dat->found->damage : option->error,
                             failure);
        weft_error_destroy(failure);
    }
    dat->instances.items[instance].is_described |= option->status == WEFT_OK;
    dat->cpus.count = option->status == WEFT_OK ? dat->cpus.count : cpu_count;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* Those of an instance follow one that only names it. */
static void read_stats(struct dat_cursor *option, const char *text)
{
    static const char naming[] = "\nBuffer: ";
    struct dat *dat = option->dat;
    if (weft_starts_with(text, naming)) {
        const char *name = text + strlen(naming);
        dat->stats_instance =
            find_instance(option, name, MINIMUM(strcspn(name, "\n"), DAT_NAME_BYTES - 1));
    }
    if (!strstr(text, "CPU: ") || !strstr(text, "\noverrun: ")) {
        return;
    }
    const struct cpu_stats stats = {
        .events = number_after(text, "\nentries: ") + number_after(text, "\nread events: "),
        .overrun = number_after(text, "\noverrun: "),
        .dropped =
            number_after(text, "\ndropped events: ") + number_after(text, "\ncommit overrun: ")};
    struct cpu_stats *kept = weft_arena_copy(&dat->found->arena, &stats, sizeof stats);
    const uint64_t key =
        (uint64_t)dat->stats_instance << 32 | (uint32_t)number_after(text, "CPU: ");
    weft_dat_check_memory(option, kept && weft_map_put(&dat->stats, key, kept));
}

/* "Linux HOSTNAME RELEASE MACHINE" */
static void read_uname(struct dat_cursor *option, const char *text)
{
    struct producer *producer = &option->dat->found->producer;
    const char *first = strchr(text, ' ');
    const char *last = strrchr(text, ' ');
    const char *middle = first ? memrchr(first, ' ', (size_t)(last - first)) : NULL;
    if (middle && middle > first) {
        producer->hostname = keep_text(option, first + 1, (size_t)(middle - first - 1));
        producer->kernel_release = keep_text(option, middle + 1, (size_t)(last - middle - 1));
        producer->architecture = keep_text(option, last + 1, strlen(last + 1));
    }
}

static void add_offset(struct dat_cursor *option, const char *text, int64_t unit_ns)
{
    int64_t *total_ns = &option->dat->clock.offset_ns;
    int64_t offset_ns = 0;
    if (__builtin_mul_overflow(strtoll(text, NULL, 0), unit_ns, &offset_ns) ||
        __builtin_add_overflow(*total_ns, offset_ns, total_ns)) {
        weft_dat_fail(option, WEFT_ERROR_DAMAGED,
                      "the clock's offset does not fit 64 bits of nanoseconds");
    }
}

void weft_dat_read_clock_name(struct dat_cursor *cursor, const char *text)
{
    const char *chosen = strchr(text, '[');
    if (chosen) {
        cursor->dat->clock.name = keep_text(cursor, chosen + 1, strcspn(chosen + 1, "]"));
    }
}

static void read_text_option(struct dat_cursor *option, enum option_id id, const char *text)
{
    if (id == OPTION_CPU_STATS) {
        read_stats(option, text);
    } else if (id == OPTION_UNAME) {
        read_uname(option, text);
    } else if (id == OPTION_CLOCK) {
        option->dat->has_clock_option = true;
        weft_dat_read_clock_name(option, text);
    } else {
        option->dat->clock.has_date |= id == OPTION_DATE;
        add_offset(option, text, id == OPTION_DATE ? 1000 : 1);
    }
}

/* Room for as many as the option says next, if it is long enough to hold them. */
static void *take_count(struct dat_cursor *option, size_t least_bytes, size_t item_size,
                        size_t *count)
{
    const uint64_t stated = weft_dat_take_number(option, 4);
    if (stated > MINIMUM(option->end - option->position, LIMIT_METADATA_BYTES) / least_bytes) {
        weft_dat_fail(option, WEFT_ERROR_DAMAGED, "an option counts more than it holds");
    }
    void *items = option->status == WEFT_OK
                      ? weft_arena_array(&option->dat->found->arena, (size_t)stated + 1, item_size)
                      : NULL;
    weft_dat_check_memory(option, items);
    *count = items ? (size_t)stated : 0;
    return items;
}

static int compare_samples(const void *left, const void *right)
{
    const struct guest_sample *a = left;
    const struct guest_sample *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->offset, b->offset);
}

static void take_time_shift(struct dat_cursor *option)
{
    struct dat_clock *clock = &option->dat->clock;
    (void)weft_dat_take_number(option, 8); /* the host's trace */
    clock->interpolates = weft_dat_take_number(option, 4) & TIME_SHIFT_INTERPOLATES;
    clock->guest_cpus = take_count(option, 4, sizeof *clock->guest_cpus, &clock->guest_cpu_count);
    for (size_t i = 0; i < clock->guest_cpu_count; i++) {
        struct guest_cpu *cpu = &clock->guest_cpus[i];
        cpu->samples = take_count(option, 3 * sizeof(uint64_t), sizeof *cpu->samples, &cpu->count);
        for (size_t k = 0; k < 3 * cpu->count; k++) {
            struct guest_sample *sample = &cpu->samples[k % cpu->count];
            uint64_t *columns[] = {&sample->time, &sample->offset, &sample->scale};
            *columns[k / cpu->count] = weft_dat_take_number(option, 8);
        }
    }
    const bool has_fractions = option->position < option->end;
    for (size_t i = 0; i < clock->guest_cpu_count && option->status == WEFT_OK; i++) {
        struct guest_cpu *cpu = &clock->guest_cpus[i];
        for (size_t k = 0; has_fractions && k < cpu->count; k++) {
            cpu->samples[k].fraction_bits = weft_dat_take_number(option, 8);
        }
        qsort(cpu->samples, cpu->count, sizeof *cpu->samples, compare_samples);
    }
}

static void take_option(struct dat_cursor *option, uint64_t id)
{
    struct dat *dat = option->dat;
    struct buffer text = {0};
    switch (id) {
    case OPTION_DATE:
    case OPTION_CPU_STATS:
    case OPTION_CLOCK:
    case OPTION_UNAME:
    case OPTION_OFFSET:
        if (weft_dat_take_text(option, option->end - option->position, &text)) {
            read_text_option(option, (enum option_id)id, text.bytes);
        }
        weft_buffer_release(&text);
        break;
    case OPTION_BUFFER:
        take_buffer(option);
        break;
    case OPTION_CPU_COUNT:
        if (dat->version > 6) {
            dat->cpu_count = (uint32_t)weft_dat_take_number(option, 4);
        }
        break;
    case OPTION_TIME_SHIFT:
        take_time_shift(option);
        break;
    case OPTION_TSC_TO_NS: /* trace-cmd does not use the offset that follows */
        dat->clock.multiplier = (uint32_t)weft_dat_take_number(option, 4);
        dat->clock.shift = (uint32_t)weft_dat_take_number(option, 4);
        break;
    case OPTION_TEXT_BUFFER:
        weft_dat_fail(option, WEFT_ERROR_UNSUPPORTED, DAT_HOLDS_TEXT);
        break;
    default:
        if (dat->version > 6 && id >= SECTION_HEADERS && id < SECTION_IDS) {
            dat->places[id] = weft_dat_take_number(option, 8);
        }
    }
}

uint64_t weft_dat_take_options(struct dat_cursor *cursor)
{
    for (size_t count = 0; cursor->status == WEFT_OK; count++) {
        const uint64_t id = weft_dat_take_number(cursor, 2);
        if (id == OPTION_DONE && cursor->dat->version == 6) {
            break;
        }
        struct dat_cursor option = weft_dat_take_part(cursor, weft_dat_take_number(cursor, 4));
        if (id == OPTION_DONE) {
            const uint64_t next = weft_dat_take_number(&option, 8);
            cursor->status = option.status;
            return next;
        }
        if (count == LIMIT_METADATA_ITEMS) {
            weft_dat_fail(&option, WEFT_ERROR_LIMIT, "more options than the limit of %d",
                          LIMIT_METADATA_ITEMS);
        }
        take_option(&option, id);
        cursor->status = option.status;
    }
    return 0;
}
