/* What the report says before all else: that a system died, or was short of CPUs. */
#include <inttypes.h>
#include <stdio.h>

#include "report/findings.h"

enum {
    MOST_LINES = 5,
    SOURCE_EXIT = 5,
};

static enum weft_status tell_fatal_error(struct job *job, const struct weft_table *errors,
                                         size_t row, struct weft_error **error)
{
    const struct weft_cell source = weft_cli_cell(errors, row, "source");
    const struct weft_cell code = weft_cli_cell(errors, row, "code");
    const struct weft_cell cpu = weft_cli_cell(errors, row, "cpu");
    const char *source_name = weft_cli_cell(errors, row, "source_name").text;
    const char *thread = THREAD_CELL(errors, row).text;
    const bool is_clean = source.integer == SOURCE_EXIT && code.kind && code.integer == 0;
    char source_text[PHRASE_BYTES] = "unknown";
    char code_text[PHRASE_BYTES] = "unknown";
    if (source.kind != WEFT_CELL_NULL) {
        (void)snprintf(source_text, sizeof source_text, "%" PRIu64 " (%s)",
                       (uint64_t)source.integer, source_name ? source_name : "not one of RTEMS");
    }
    if (code.kind != WEFT_CELL_NULL) {
        (void)snprintf(code_text, sizeof code_text, "0x%" PRIx64 " (%" PRIu64 ")",
                       (uint64_t)code.integer, (uint64_t)code.integer);
    }
    TRY(weft_cli_tell_line(job, error, "On %s: source %s, code %s,",
                           weft_cli_text(errors, row, "host"), source_text, code_text));
    return weft_cli_tell_line(
        job, error, "at %s%s%s%s%s.%s",
        QUANTITY(weft_cli_cell(errors, row, "time_ns").integer, WEFT_UNIT_INSTANT),
        cpu.kind ? " on CPU " : "", cpu.kind ? NUMBER(cpu.integer) : "", thread ? ", in " : "",
        thread ? thread : "", is_clean ? " That is a normal end, by exit(0)." : "");
}

static enum weft_status tell_queue(struct job *job, const struct weft_table *queues, size_t row,
                                   struct weft_error **error)
{
    const int64_t cpus = weft_cli_cell(queues, row, "cpus").integer;
    const bool is_saturated = weft_cli_cell(queues, row, "saturated").integer;
    TRY(weft_cli_tell_line(
        job, error,
        is_saturated ? "%s was short of CPUs: its %s CPU%s %s %s busy."
                     : "%s was short of CPUs at times, or on some: its %s CPU%s %s %s busy in all.",
        weft_cli_text(queues, row, "host"), NUMBER(cpus), PLURAL(cpus), cpus == 1 ? "was" : "were",
        QUANTITY(weft_cli_cell(queues, row, "busy_ppm").integer, WEFT_UNIT_SHARE)));
    return weft_cli_tell_line(job, error, "Its threads ran for %s, and waited %s for a CPU.",
                              DURATION(weft_cli_cell(queues, row, "cpu_ns").integer),
                              DURATION(weft_cli_cell(queues, row, "wait_cpu_ns").integer));
}

typedef enum weft_status row_teller(struct job *job, const struct weft_table *table, size_t row,
                                    struct weft_error **error);

static enum weft_status tell_rows(struct job *job, const char *heading,
                                  const struct weft_table *table, row_teller *tell,
                                  struct weft_error **error)
{
    const size_t count = weft_table_row_count(table);
    TRY(count > 0 ? weft_cli_printf(job, error, "\n%s\n", heading) : WEFT_OK);
    for (size_t row = 0; row < count && row < MOST_LINES; row++) {
        TRY(tell(job, table, row, error));
    }
    return count > MOST_LINES
               ? weft_cli_tell_line(job, error, "... and %s more", NUMBER(count - MOST_LINES))
               : WEFT_OK;
}

enum weft_status weft_cli_tell_alarms(struct job *job, const struct findings *findings,
                                      struct weft_error **error)
{
    TRY(tell_rows(job, "Fatal error", findings->tables[FINDING_FATAL], tell_fatal_error, error));
    return tell_rows(job, "Short of CPUs", findings->tables[FINDING_QUEUES], tell_queue, error);
}
