/* The tallies of `flame`, and its tables. */
#include <string.h>

#include "analysis/flame/flame.h"
#include "base/wide.h"

static const struct weft_tally_column stack_columns[FLAME_COLUMNS] = {
    [COLUMN_STACK] = {"stack", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    [COLUMN_TOTAL] = {"total_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
    [COLUMN_SAMPLES] = {"samples", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    [COLUMN_PERIOD] = {"period", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    [COLUMN_IDLE] = {"idle_samples", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    [COLUMN_BRIEF] = {"brief", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
};

static const struct weft_tally_column pool_columns[POOL_COLUMNS] = {
    [POOL_PREFIX] = {"prefix", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    [POOL_STACK] = {"stack", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    [POOL_TOTAL] = {"total_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
    [POOL_SAMPLES] = {"samples", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    [POOL_BRIEF] = {"brief", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
};

static const struct weft_tally_column event_columns[EVENT_COLUMNS] = {
    [EVENT_HOST] = {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    [EVENT_WITH_STACKS] = {"with_stacks", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    [EVENT_WITHOUT_STACKS] = {"without_stacks", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
};

static enum weft_status open_tally(const struct flame *flame, const char *name,
                                   const struct weft_tally_column *columns, size_t column_count,
                                   struct weft_tally **tally, struct weft_error **error)
{
    struct buffer path = {0};
    weft_buffer_printf(&path, "%s/%s", flame->question->label ? flame->question->label : "flame",
                       name);
    const enum weft_status status = path.failed
                                        ? weft_fail_memory(error)
                                        : weft_result_open_tally(flame->result, path.bytes, columns,
                                                                 column_count, 0, tally, error);
    weft_buffer_release(&path);
    return status;
}

enum weft_status weft_flame_open_tallies(struct flame *flame, struct weft_error **error)
{
    TRY(open_tally(flame, "stacks", stack_columns, FLAME_COLUMNS, &flame->stack_tally, error));
    TRY(open_tally(flame, "pools", pool_columns, POOL_COLUMNS, &flame->pool_tally, error));
    return open_tally(flame, "event", event_columns, EVENT_COLUMNS, &flame->event_tally, error);
}

struct function {
    uint64_t self;
    uint64_t total;
    uint64_t samples;
    size_t last_row; /* as a function that calls itself counts once */
};

struct presenting {
    const struct flame *flame;
    struct weft_tally *stacks; /* with the pools shared out */
    struct weft_table *table;
    struct buffer text;
    struct {
        uint64_t total_ns;
        uint64_t samples;
        uint64_t samples_done;
    } pool;

    bool is_untimed;
    uint64_t weight;
    uint64_t samples;
    uint64_t idle_samples;
    size_t row_count;
    struct intern_set functions;
};

static uint64_t part_of(uint64_t whole, uint64_t part, uint64_t parts)
{
    return parts > 0 ? weft_wide_divide(weft_wide_multiply_unsigned(whole, part), parts).low : 0;
}

static const char *text_of(struct weft_cell cell)
{
    return cell.text ? cell.text : "";
}

static enum weft_status share_pool(void *context, const struct weft_tally_row *row,
                                   struct weft_error **error)
{
    struct presenting *presenting = context;
    const char *prefix = text_of(row->cells[POOL_PREFIX]);
    const char *stack = text_of(row->cells[POOL_STACK]);
    const uint64_t samples = (uint64_t)row->cells[POOL_SAMPLES].integer;
    uint64_t total_ns = (uint64_t)row->cells[POOL_TOTAL].integer;
    const char *brief = text_of(row->cells[POOL_BRIEF]);
    const char *brief_leaf = "";
    if (!*stack) {
        presenting->pool.total_ns = total_ns;
        presenting->pool.samples = samples;
        presenting->pool.samples_done = 0;
        if (samples > 0) {
            return WEFT_OK;
        }
        brief_leaf = *brief ? ";[running]" : "[running]";
        stack = "[running]";
    } else {
        const uint64_t whole_ns = presenting->pool.total_ns;
        total_ns = part_of(whole_ns, presenting->pool.samples_done, presenting->pool.samples);
        presenting->pool.samples_done += samples;
        total_ns =
            part_of(whole_ns, presenting->pool.samples_done, presenting->pool.samples) - total_ns;
    }
    struct buffer *text = &presenting->text;
    text->length = 0;
    weft_buffer_printf(text, "%s%s%s%c%s%s", prefix, *prefix ? ";" : "", stack, 0, brief,
                       brief_leaf);
    if (text->failed) {
        return weft_fail_memory(error);
    }
    const struct weft_cell cells[FLAME_COLUMNS] = {
        [COLUMN_STACK] = weft_cell_text(text->bytes),
        [COLUMN_TOTAL] = weft_cell_unsigned(total_ns),
        [COLUMN_SAMPLES] = weft_cell_unsigned(samples),
        [COLUMN_BRIEF] = weft_cell_text(text->bytes + strlen(text->bytes) + 1),
    };
    return weft_tally_add(presenting->stacks, cells, NULL, error);
}

static uint64_t weight_of(const struct weft_tally_row *row)
{
    return (uint64_t)row->cells[COLUMN_TOTAL].integer + (uint64_t)row->cells[COLUMN_PERIOD].integer;
}

static enum weft_status sum_up(void *context, const struct weft_tally_row *row,
                               struct weft_error **error)
{
    (void)error;
    struct presenting *presenting = context;
    presenting->is_untimed |= row->cells[COLUMN_PERIOD].kind != WEFT_CELL_NULL;
    presenting->weight += weight_of(row);
    presenting->samples += (uint64_t)row->cells[COLUMN_SAMPLES].integer;
    presenting->idle_samples += (uint64_t)row->cells[COLUMN_IDLE].integer;
    return WEFT_OK;
}

static struct weft_cell share_of(const struct presenting *presenting, uint64_t weight)
{
    return weft_cell_unsigned(part_of(1000000, weight, presenting->weight));
}

static enum weft_status add_stack(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    const struct presenting *presenting = context;
    const struct weft_cell *own = row->cells;
    struct weft_cell cells[6] = {own[COLUMN_STACK], own[COLUMN_TOTAL], own[COLUMN_SAMPLES],
                                 own[COLUMN_PERIOD]};
    cells[3 + presenting->is_untimed] = share_of(presenting, weight_of(row));
    cells[4 + presenting->is_untimed] = own[COLUMN_BRIEF];
    return weft_table_add_row(presenting->table, cells, error);
}

static enum weft_status list_stacks(struct presenting *presenting, struct weft_error **error)
{
    const bool is_untimed = presenting->is_untimed;
    struct weft_column columns[6] = {
        {"stack", WEFT_UNIT_LABEL, WEFT_COLUMN_FOR_SCRIPTS},
        {"total_ns", WEFT_UNIT_DURATION, is_untimed ? WEFT_COLUMN_FOR_SCRIPTS : 0},
        {"samples", WEFT_UNIT_COUNT, 0},
        {"period", WEFT_UNIT_COUNT, 0},
    };
    columns[3 + is_untimed] =
        (struct weft_column){"share_ppm", WEFT_UNIT_SHARE, WEFT_COLUMN_FOR_PEOPLE};
    columns[4 + is_untimed] =
        (struct weft_column){"frames", WEFT_UNIT_LABEL, WEFT_COLUMN_FOR_PEOPLE};
    TRY(weft_table_create(columns, 5 + is_untimed, &presenting->table, error));
    TRY(weft_tally_visit(presenting->stacks, add_stack, presenting, error));
    TRY(weft_table_sort(presenting->table, is_untimed ? "period" : "total_ns", error));
    return presenting->weight > 0
               ? weft_table_add_footnote(
                     presenting->table,
                     "These are a few frames of each stack; -o FILE.svg draws them all.", error)
               : WEFT_OK;
}

static enum weft_status add_to_functions(void *context, const struct weft_tally_row *row,
                                         struct weft_error **error)
{
    struct presenting *presenting = context;
    presenting->row_count++;
    for (const char *name = text_of(row->cells[COLUMN_STACK]); *name;) {
        const size_t length = strcspn(name, ";");
        struct interned *entry = weft_intern(&presenting->functions, name, length);
        if (entry && !entry->value) {
            entry->value = ARENA_NEW(&presenting->functions.arena, struct function);
        }
        struct function *function = entry ? entry->value : NULL;
        if (!function) {
            return weft_fail_memory(error);
        }
        function->total += function->last_row != presenting->row_count ? weight_of(row) : 0;
        function->last_row = presenting->row_count;
        name += length + (name[length] != '\0');
        if (!*name) {
            function->self += weight_of(row);
            function->samples += (uint64_t)row->cells[COLUMN_SAMPLES].integer;
        }
    }
    return WEFT_OK;
}

static enum weft_status list_functions(struct presenting *presenting, struct weft_error **error)
{
    const bool is_untimed = presenting->is_untimed;
    const uint32_t unit = is_untimed ? WEFT_UNIT_COUNT : WEFT_UNIT_DURATION;
    const struct weft_column columns[] = {
        {"function", WEFT_UNIT_LABEL, 0},
        {is_untimed ? "self_period" : "self_ns", unit, 0},
        {"share_ppm", WEFT_UNIT_SHARE, WEFT_COLUMN_FOR_PEOPLE},
        {is_untimed ? "period" : "total_ns", unit, 0},
        {"samples", WEFT_UNIT_COUNT, 0},
    };
    TRY(weft_table_create(columns, COUNT_OF(columns), &presenting->table, error));
    TRY(weft_tally_visit(presenting->stacks, add_to_functions, presenting, error));
    for (size_t i = 0; i < presenting->functions.by_number.count; i++) {
        const struct interned *entry = presenting->functions.by_number.items[i];
        const struct function *function = entry->value;
        const struct weft_cell cells[] = {
            weft_cell_text(entry->bytes), weft_cell_unsigned(function->self),
            share_of(presenting, function->self), weft_cell_unsigned(function->total),
            weft_cell_unsigned(function->samples)};
        TRY(weft_table_add_row(presenting->table, cells, error));
    }
    /* Waits all end in the scheduler, so what they are under tells more. */
    const bool is_cpu = presenting->flame->time == TIME_CPU;
    return weft_table_sort(presenting->table,
                           is_untimed ? "self_period,period,function"
                           : is_cpu   ? "self_ns,total_ns,function"
                                      : "total_ns,self_ns,function",
                           error);
}

static enum weft_status find_stackless(void *context, const struct weft_tally_row *row,
                                       struct weft_error **error)
{
    (void)error;
    bool *is_found = context;
    *is_found |=
        row->cells[EVENT_WITH_STACKS].integer == 0 && row->cells[EVENT_WITHOUT_STACKS].integer > 0;
    return WEFT_OK;
}

static enum weft_status present(struct presenting *presenting, struct weft_error **error)
{
    const struct flame *flame = presenting->flame;
    TRY(weft_tally_visit(flame->pool_tally, share_pool, presenting, error));
    TRY(weft_tally_visit(presenting->stacks, sum_up, presenting, error));
    TRY(flame->key == BY_FUNCTION ? list_functions(presenting, error)
                                  : list_stacks(presenting, error));
    bool is_stackless = false;
    TRY(weft_tally_visit(flame->event_tally, find_stackless, &is_stackless, error));
    if (is_stackless) {
        TRY(weft_table_warn(presenting->table, error, "that event was recorded without stacks"));
    }
    if ((flame->time == TIME_OFF || flame->time == TIME_WALL) && !flame->is_chosen &&
        flame->tid < 0 && presenting->weight > 0) {
        return weft_table_add_footnote(
            presenting->table,
            "Threads that only wait for work count too; --slow, --span or --tid leaves them out.",
            error);
    }
    if (presenting->idle_samples == 0) {
        return WEFT_OK;
    }
    char share[WEFT_QUANTITY_BYTES];
    weft_quantity_format((int64_t)part_of(1000000, presenting->idle_samples, presenting->samples),
                         WEFT_UNIT_SHARE, share);
    presenting->text.length = 0;
    weft_buffer_printf(&presenting->text,
                       "%s of the samples are of idle CPUs; --no-idle leaves them out.", share);
    return presenting->text.failed
               ? weft_fail_memory(error)
               : weft_table_add_footnote(presenting->table, presenting->text.bytes, error);
}

enum weft_status weft_flame_tabulate(struct flame *flame, struct weft_table **table,
                                     struct weft_error **error)
{
    struct presenting presenting = {.flame = flame};
    struct weft_tally *copy = NULL;
    enum weft_status status = WEFT_OK;
    if (flame->time == TIME_PATH) {
        TRY(weft_tally_create(stack_columns, FLAME_COLUMNS, 0, &copy, error));
        status = weft_tally_merge(copy, flame->stack_tally, error);
    }
    presenting.stacks = copy ? copy : flame->stack_tally;
    status = status == WEFT_OK ? present(&presenting, error) : status;
    if (status == WEFT_OK) {
        *table = presenting.table;
    } else {
        weft_table_destroy(presenting.table);
    }
    weft_tally_destroy(copy);
    weft_buffer_release(&presenting.text);
    weft_intern_release(&presenting.functions);
    return status;
}
