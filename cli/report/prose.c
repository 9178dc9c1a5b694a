/* The report for people, a section at a time. A section with nothing to say is left out. */
#include "report/prose.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_LINES = 5, /* of one kind of alarm */
    SOURCE_EXIT = 5,
};

static enum weft_status tell_section(const struct findings *findings, struct section section,
                                     struct weft_error **error)
{
    section.has_one_host = weft_table_row_count(FINDING(findings, "hosts")) == 1;
    return weft_cli_tell_section(findings->job, &section, error);
}

static struct weft_cell begin_cell(const struct weft_table *load, size_t row,
                                   char text[PHRASE_BYTES])
{
    const struct weft_cell wall = weft_table_value(load, row, "wall_begin_ns");
    const struct weft_cell begin = wall.kind ? wall : weft_table_value(load, row, "begin_ns");
    return begin.kind ? weft_cell_text(weft_quantity_format(begin.integer, WEFT_UNIT_DATE, text))
                      : begin;
}

static enum weft_status tell_hosts(const struct findings *findings, struct weft_error **error)
{
    struct weft_table *load = FINDING(findings, "load");
    const int64_t events = SUMMARY(findings, "events");
    const size_t hosts = weft_table_row_count(load);
    TRY(weft_cli_printf(findings->job, error, "%s event%s from %s host%s.\n", NUMBER(events),
                        PLURAL(events), NUMBER(hosts), PLURAL(hosts)));
    TRY(findings->rows > 0 && hosts > findings->rows
            ? weft_table_sort(load, "busy_ppm,events", error)
            : WEFT_OK);
    const struct section section = {
        .heading = "Hosts",
        .table = load,
        .rows = findings->rows,
        .columns = {{"name", WEFT_UNIT_LABEL, .source = "host"},
                    {"events", .unit = WEFT_UNIT_COUNT},
                    {"from", WEFT_UNIT_DATE, .make = begin_cell},
                    {"for", WEFT_UNIT_DURATION, .source = "duration_ns"},
                    {"cpus", .unit = WEFT_UNIT_COUNT},
                    {"busy_ppm", .unit = WEFT_UNIT_SHARE},
                    {.title = "kernel"}},
    };
    return tell_section(findings, section, error);
}

static enum weft_status tell_fatal_error(struct job *job, const struct weft_table *errors,
                                         size_t row, struct weft_error **error)
{
    const struct weft_cell source = weft_table_value(errors, row, "source");
    const struct weft_cell code = weft_table_value(errors, row, "code");
    const struct weft_cell cpu = weft_table_value(errors, row, "cpu");
    const char *source_name = weft_table_value(errors, row, "source_name").text;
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
        QUANTITY(weft_table_value(errors, row, "time_ns").integer, WEFT_UNIT_INSTANT),
        cpu.kind ? " on CPU " : "", cpu.kind ? NUMBER(cpu.integer) : "", thread ? ", in " : "",
        thread ? thread : "", is_clean ? " That is a normal end, by exit(0)." : "");
}

static enum weft_status tell_queue(struct job *job, const struct weft_table *queues, size_t row,
                                   struct weft_error **error)
{
    const int64_t cpus = weft_table_value(queues, row, "cpus").integer;
    const bool is_saturated = weft_table_value(queues, row, "saturated").integer;
    TRY(weft_cli_tell_line(
        job, error,
        is_saturated ? "%s was short of CPUs: its %s CPU%s %s %s busy."
                     : "%s was short of CPUs at times, or on some: its %s CPU%s %s %s busy in all.",
        weft_cli_text(queues, row, "host"), NUMBER(cpus), PLURAL(cpus), cpus == 1 ? "was" : "were",
        QUANTITY(weft_table_value(queues, row, "busy_ppm").integer, WEFT_UNIT_SHARE)));
    return weft_cli_tell_line(job, error, "Its threads ran for %s, and waited %s for a CPU.",
                              DURATION(weft_table_value(queues, row, "cpu_ns").integer),
                              DURATION(weft_table_value(queues, row, "wait_cpu_ns").integer));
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

static enum weft_status tell_clocks(const struct findings *findings, struct weft_error **error)
{
    const char *line = findings->clocks;
    if (!line) {
        return WEFT_OK;
    }
    TRY(weft_cli_printf(findings->job, error, "\nClocks\n"));
    while (*line) {
        const int length = (int)strcspn(line, "\n");
        TRY(weft_cli_printf(findings->job, error, "%s%.*s\n", length > 0 ? "  " : "", length,
                            line));
        line += length + (line[length] == '\n');
    }
    return WEFT_OK;
}

static enum weft_status tell_missing(const struct findings *findings, struct weft_error **error)
{
    const struct weft_table *cpus = FINDING(findings, "cpus");
    bool has_unknown = false;
    for (size_t row = 0; row < weft_table_row_count(cpus); row++) {
        has_unknown |= weft_table_value(cpus, row, "unknown_ns").integer > 0;
    }
    const bool has_losses = weft_table_row_count(FINDING(findings, "losses")) > 0;
    const struct section section = {
        .heading = has_losses ? "Missing data" : "Missing data\n  The tracer reports no loss.",
        .table = FINDING(findings, "missing"),
        .rows = findings->rows,
        .columns = {{.title = "host"},
                    {"gaps", .unit = WEFT_UNIT_COUNT},
                    {"lost events", WEFT_UNIT_COUNT, .source = "lost_events"},
                    {"lost packets", WEFT_UNIT_COUNT, .source = "lost_packets"},
                    {"damaged_bytes", .unit = WEFT_UNIT_BYTES},
                    {"first gap", WEFT_UNIT_INSTANT, .source = "first_gap_ns"},
                    {"unknown_ns", .unit = WEFT_UNIT_DURATION},
                    {"of CPU time", WEFT_UNIT_SHARE, .source = "unknown_ppm"}},
        .note =
            has_unknown ? "Unknown is CPU time in which the trace does not show who ran." : NULL,
    };
    return has_losses || has_unknown
               ? tell_section(findings, section, error)
               : weft_cli_printf(findings->job, error, "\n%s\n", section.heading);
}

static enum weft_status tell_events(const struct findings *findings, struct weft_error **error)
{
    const struct section section = {
        .heading = "What happened",
        .table = FINDING(findings, "events"),
        .rows = findings->rows,
        .columns = {{.title = "event"},
                    {"events", .unit = WEFT_UNIT_COUNT},
                    {"share_ppm", .unit = WEFT_UNIT_SHARE}},
    };
    return tell_section(findings, section, error);
}

static enum weft_status tell_time(const struct findings *findings, struct weft_error **error)
{
    struct weft_table *threads = FINDING(findings, "top_without_tracer");
    struct weft_table *commands = FINDING(findings, "commands_without_tracer");
    if (weft_table_row_count(threads) == 0) {
        return tell_events(findings, error);
    }
    const char *order = weft_cli_value(findings->job, "sort");
    TRY(order ? weft_table_sort(findings->ranks_commands ? commands : threads, order, error)
              : WEFT_OK);
    struct section section = {
        .heading = "Where the time went",
        .table = commands,
        .rows = findings->rows,
        .columns = {{.title = "host"},
                    {.title = "command"},
                    {"running", WEFT_UNIT_DURATION, .source = "cpu_ns"},
                    {"of a CPU", WEFT_UNIT_SHARE, .source = "share_ppm"},
                    {"user_ns", .unit = WEFT_UNIT_DURATION},
                    {"system_ns", .unit = WEFT_UNIT_DURATION},
                    {"ready to run", WEFT_UNIT_DURATION, .source = "wait_cpu_ns"}},
    };
    const size_t rank = (size_t)SUMMARY(findings, "commands_differ_at");
    if (weft_cli_has(findings->job, "by")
            ? findings->ranks_commands
            : !order && rank > 0 && (findings->rows == 0 || rank <= findings->rows)) {
        TRY(tell_section(findings, section, error));
        section.heading = NULL;
    }
    const int64_t tracer_ns = SUMMARY(findings, "tracer_cpu_ns");
    char note[PHRASE_BYTES];
    (void)snprintf(note, sizeof note, "Not shown: the tracer itself, which ran for %s.",
                   DURATION(tracer_ns));
    section.table = threads;
    section.columns[1] = (struct section_column){"thread", .make = weft_cli_thread_cell};
    /* Commands lack this, as a sum of threads' sleep says nothing. */
    section.columns[7] = (struct section_column){"blocked_ns", .unit = WEFT_UNIT_DURATION};
    section.note = tracer_ns > 0 ? note : NULL;
    return tell_section(findings, section, error);
}

static struct weft_cell make_what(const struct weft_table *table, size_t row,
                                  char text[PHRASE_BYTES])
{
    const char *name = weft_cli_text(table, row, "name");
    (void)snprintf(text, PHRASE_BYTES, "%s%s%s", weft_cli_text(table, row, "kind"),
                   name[0] ? ": " : "", name);
    return weft_cell_text(text);
}

static struct weft_cell make_amount(const struct weft_table *table, size_t row,
                                    char text[PHRASE_BYTES])
{
    const struct weft_cell bytes = weft_table_value(table, row, "bytes");
    const int64_t amount =
        bytes.kind ? bytes.integer : weft_table_value(table, row, "pages").integer;
    return weft_cell_text(
        weft_quantity_format(amount, bytes.kind ? WEFT_UNIT_BYTES : WEFT_UNIT_COUNT, text));
}

static struct weft_cell make_user(const struct weft_table *table, size_t row,
                                  char text[PHRASE_BYTES])
{
    const int64_t threads = weft_table_value(table, row, "threads").integer;
    (void)snprintf(text, PHRASE_BYTES, "%.100s, in %s threads",
                   weft_cli_text(table, row, "command"), NUMBER(threads));
    return threads > 1 ? weft_cell_text(text) : weft_cli_thread_cell(table, row, text);
}

static enum weft_status tell_worst(const struct findings *findings, struct weft_error **error)
{
    const struct section of_latencies = {
        .heading = "Worst latencies",
        .table = FINDING(findings, "latencies"),
        .columns = {{"what", .make = make_what},
                    {"took", WEFT_UNIT_DURATION, .source = "duration_ns"},
                    {.title = "host"},
                    {"thread", .make = weft_cli_thread_cell},
                    {"from", WEFT_UNIT_INSTANT, .source = "begin_ns"}},
        .note = weft_table_row_count(FINDING(findings, "syscalls")) > 0
                    ? "Not shown: the tracer itself, calls that only wait, and reads that waited "
                      "for work."
                    : NULL,
    };
    const struct section of_uses = {
        .heading = "Heaviest users",
        .table = FINDING(findings, "users"),
        .columns = {{"most", WEFT_UNIT_LABEL, .source = "kind"},
                    {"amount", .make = make_amount},
                    {.title = "host"},
                    {"by", .make = make_user}},
    };
    TRY(tell_section(findings, of_latencies, error));
    return tell_section(findings, of_uses, error);
}

static enum weft_status tell_wait(const struct findings *findings, struct weft_error **error)
{
    const struct weft_table *waits = FINDING(findings, "waits");
    const struct weft_report *report = findings->report;
    if (weft_table_row_count(waits) == 0) {
        return WEFT_OK;
    }
    TRY(weft_cli_printf(findings->job, error, "\nThe wait that stands out\n"));
    TRY(weft_cli_introduce_wait(findings->job, waits, error));
    return weft_report_path(report)
               ? weft_cli_narrate(findings->job, report, NARRATION_BRIEF, error)
               : weft_cli_printf(findings->job, error,
                                 "  Its path needs the traces: give them to 'weft why'.\n");
}

static enum weft_status tell_spans(const struct findings *findings, struct weft_error **error)
{
    const struct weft_table *compared = FINDING(findings, "compared_spans");
    if (weft_table_row_count(FINDING(findings, "span_counts")) == 0) {
        return WEFT_OK;
    }
    TRY(weft_cli_printf(findings->job, error, "Slow requests\n"));
    TRY(compared ? weft_cli_tell_slow(findings->job, compared, FINDING(findings, "slow_spans"),
                                      findings->rows, error)
                 : weft_cli_tell_line(findings->job, error,
                                      "Their paths need the traces: give them to 'weft slow'."));
    return weft_cli_printf(findings->job, error, "\n");
}

static enum weft_status tell_next(const struct findings *findings, struct weft_error **error)
{
    static const char on_waits[] =
        "  weft why --thread TID --worst  the path of a thread's longest wait\n";
    static const char on_threads[] =
        "  weft view                      the timeline, in a browser\n"
        "  weft top                       a whole table; likewise syscalls, sched, irq and io\n";
    static const char on_events[] = "  weft print          the events\n"
                                    "  weft info --events  their fields\n"
                                    "  weft spans          the time between pairs of them\n";
    static const char on_spans[] =
        "  weft slow --each               every slow request, with its cause and culprit\n";
    const struct weft_table *slow = FINDING(findings, "slow_spans");
    const bool has_slow = slow && weft_table_row_count(slow) > 0 &&
                          weft_table_row_count(FINDING(findings, "top")) > 0;
    const bool has_waits = weft_table_row_count(FINDING(findings, "waits")) > 0;
    const bool has_threads = weft_table_row_count(FINDING(findings, "top")) > 0;
    return weft_cli_printf(findings->job, error, "\nNext, on the same input\n%s%s%s",
                           has_slow ? on_spans : "", has_waits ? on_waits : "",
                           has_threads ? on_threads : on_events);
}

enum weft_status weft_cli_tell_findings(const struct findings *findings, struct weft_error **error)
{
    struct job *job = findings->job;
    TRY(tell_spans(findings, error));
    TRY(tell_hosts(findings, error));
    TRY(tell_rows(job, "Fatal error", FINDING(findings, "fatal"), tell_fatal_error, error));
    TRY(tell_rows(job, "Short of CPUs", FINDING(findings, "cpu_queues"), tell_queue, error));
    TRY(tell_clocks(findings, error));
    TRY(tell_missing(findings, error));
    TRY(tell_time(findings, error));
    TRY(tell_worst(findings, error));
    TRY(tell_wait(findings, error));
    return tell_next(findings, error);
}
