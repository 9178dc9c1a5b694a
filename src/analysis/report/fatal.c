/* Finds the fatal errors of RTEMS, each of which is a record of its source and one of its code. */
#include <string.h>

#include <weft/facts.h>

#include "analysis/report/report.h"

enum record_column {
    RECORD_HOST,
    RECORD_CPU,
    RECORD_TIME,
    RECORD_IS_CODE,
    RECORD_DATA,
    RECORD_TID,
    RECORD_THREAD,
    RECORD_COLUMNS,
};

struct finder {
    struct weft_run *run;
    struct weft_tally *records;
};

/* The data of one class's hook. */
struct record_class {
    const struct finder *finder;
    const struct weft_field *data;
    bool is_code;
};

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_tally_column columns[RECORD_COLUMNS] = {
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"cpu", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"time_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_KEY},
        {"is_code", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"data", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"tid", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"thread", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    };
    struct finder *finder = context;
    finder->run = run;
    weft_run_use_facts(run, WEFT_FACTS_ADD_UP, NULL);
    return weft_run_open_tally(run, "records", columns, RECORD_COLUMNS, 0, &finder->records, error);
}

static enum weft_status note_record(void *data, const struct weft_event *event,
                                    struct weft_error **error)
{
    const struct record_class *record = data;
    const struct weft_run *run = record->finder->run;
    const struct weft_thread *thread = weft_state_thread(weft_run_state(run), event);
    const struct weft_cell none = {0};
    uint64_t value = 0;
    const bool has_value = weft_event_read_unsigned(event, record->data, &value);
    const struct weft_cell cells[RECORD_COLUMNS] = {
        weft_cell_text(weft_host_name(weft_run_host(run))),
        weft_event_cpu(event) >= 0 ? weft_cell_signed(weft_event_cpu(event)) : none,
        weft_cell_time(weft_event_time_ns(event)),
        weft_cell_signed(record->is_code),
        has_value ? weft_cell_unsigned(value) : none,
        thread ? weft_cell_signed(weft_thread_tid(thread)) : none,
        weft_cell_text(thread ? weft_thread_name(thread) : NULL),
    };
    return weft_tally_add(record->finder->records, cells, NULL, error);
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    const bool is_code = strcmp(weft_class_name(event_class), "FATAL_CODE") == 0;
    if (!is_code && strcmp(weft_class_name(event_class), "FATAL_SOURCE") != 0) {
        return WEFT_OK;
    }
    struct record_class *record = weft_run_allocate(run, sizeof *record);
    if (!record) {
        return weft_fail_memory(error);
    }
    *record = (struct record_class){.finder = context, .is_code = is_code};
    TRY(weft_class_find_field(event_class, "data", &record->data, error));
    return weft_run_hook_class(run, event_class, WEFT_BEFORE_STATE, note_record, record, error);
}

/* RTEMS's Internal_errors_Source. */
static const char *source_name(struct weft_cell source)
{
    static const char *const names[] = {
        "INTERNAL_ERROR_CORE",
        "INTERNAL_ERROR_RTEMS_API",
        "INTERNAL_ERROR_POSIX_API",
        "RTEMS_FATAL_SOURCE_BDBUF",
        "RTEMS_FATAL_SOURCE_APPLICATION",
        "RTEMS_FATAL_SOURCE_EXIT",
        "RTEMS_FATAL_SOURCE_BSP",
        "RTEMS_FATAL_SOURCE_ASSERT",
        "RTEMS_FATAL_SOURCE_STACK_CHECKER",
        "RTEMS_FATAL_SOURCE_EXCEPTION",
        "RTEMS_FATAL_SOURCE_SMP",
        "RTEMS_FATAL_SOURCE_PANIC",
        "RTEMS_FATAL_SOURCE_INVALID_HEAP_FREE",
        "RTEMS_FATAL_SOURCE_HEAP",
        "RTEMS_FATAL_SOURCE_SPURIOUS_INTERRUPT",
    };
    return source.kind != WEFT_CELL_NULL && (uint64_t)source.integer < COUNT_OF(names)
               ? names[source.integer]
               : NULL;
}

static bool is_code_for(const struct weft_table *records, size_t row, size_t source_row)
{
    return row < weft_table_row_count(records) &&
           weft_table_cell(records, row, RECORD_IS_CODE).integer &&
           weft_table_cell(records, row, RECORD_CPU).integer ==
               weft_table_cell(records, source_row, RECORD_CPU).integer &&
           strcmp(weft_report_text(records, row, "host"),
                  weft_report_text(records, source_row, "host")) == 0;
}

static enum weft_status pair_records(const struct weft_table *records, struct weft_table **table,
                                     struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"host", WEFT_UNIT_LABEL, 0},        {"cpu", WEFT_UNIT_LABEL, 0},
        {"time_ns", WEFT_UNIT_INSTANT, 0},   {"tid", WEFT_UNIT_THREAD, 0},
        {"thread", WEFT_UNIT_LABEL, 0},      {"source", WEFT_UNIT_LABEL, 0},
        {"source_name", WEFT_UNIT_LABEL, 0}, {"code", WEFT_UNIT_LABEL, 0},
    };
    const struct weft_cell none = {0};
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t row = 0; row < weft_table_row_count(records); row++) {
        const size_t first = row;
        const bool has_source = !weft_table_cell(records, first, RECORD_IS_CODE).integer;
        const struct weft_cell source =
            has_source ? weft_table_cell(records, first, RECORD_DATA) : none;
        row += has_source && is_code_for(records, first + 1, first);
        const struct weft_cell cells[COUNT_OF(columns)] = {
            weft_table_cell(records, first, RECORD_HOST),
            weft_table_cell(records, first, RECORD_CPU),
            weft_table_cell(records, first, RECORD_TIME),
            weft_table_cell(records, first, RECORD_TID),
            weft_table_cell(records, first, RECORD_THREAD),
            source,
            weft_cell_text(source_name(source)),
            row > first || !has_source ? weft_table_cell(records, row, RECORD_DATA) : none,
        };
        TRY(weft_table_add_row(*table, cells, error));
    }
    return WEFT_OK;
}

static enum weft_status present(void *context, struct weft_run *run, struct weft_table **table,
                                struct weft_error **error)
{
    (void)run;
    const struct finder *finder = context;
    struct weft_table *records = NULL;
    TRY(weft_tally_to_table(finder->records, &records, error));
    const enum weft_status status = pair_records(records, table, error);
    weft_table_destroy(records);
    return status;
}

const struct weft_analysis weft_fatal_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "fatal",
    .summary = "the fatal errors of RTEMS",
    .context_bytes = sizeof(struct finder),
    .prepare = prepare,
    .bind = bind,
    .present = present,
};
