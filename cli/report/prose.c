/* The report for people, a section at a time. A section with nothing to say is left out. */
#include <stdio.h>
#include <string.h>

#include "report/findings.h"
#include "report/narration.h"
#include "report/verdicts.h"

enum {
    DEFAULT_ROWS = 10
};

struct teller {
    struct job *job;
    const struct findings *findings;
    struct weft_table *const *tables;
    size_t rows; /* of hosts and of threads; 0 is all */
};

static enum weft_status tell_section(const struct teller *teller, struct section section,
                                     struct weft_error **error)
{
    section.source = teller;
    section.rows = teller->rows;
    section.has_one_host = weft_cli_found_one_host(teller->findings);
    return weft_cli_tell_section(teller->job, &section, error);
}

/* Of the time that is known, unless that is no fair sample: very little of it, or a part without
 * any idling, as in a recording of one process. */
static struct weft_cell busy_share(struct cpu_time time)
{
    const int64_t known_ns = time.whole_ns - time.unknown_ns;
    const int64_t tenth_ns = time.whole_ns / 10;
    const bool is_unfair =
        known_ns < tenth_ns || (time.unknown_ns > tenth_ns && time.busy_ns == known_ns);
    return is_unfair ? (struct weft_cell){0} : weft_cli_share(time.busy_ns, known_ns);
}

static enum weft_status list_hosts(const void *source, struct weft_table *table,
                                   struct weft_error **error)
{
    const struct teller *teller = source;
    const struct weft_table *hosts = teller->tables[FINDING_HOSTS];
    const struct weft_cell none = {0};
    size_t cpu_row = 0;
    for (size_t row = 0; row < weft_table_row_count(hosts); row++) {
        const char *name = weft_cli_text(hosts, row, "name");
        const struct weft_cell begin_ns = weft_cli_cell(hosts, row, "begin_ns");
        const uint64_t end_ns = (uint64_t)weft_cli_cell(hosts, row, "end_ns").integer;
        const struct cpu_time time =
            weft_cli_sum_cpus(teller->tables[FINDING_CPUS], &cpu_row, name);
        const struct weft_cell cells[] = {
            weft_cell_text(name),
            weft_cli_cell(hosts, row, "events"),
            begin_ns,
            begin_ns.kind ? weft_cell_unsigned(end_ns - (uint64_t)begin_ns.integer) : none,
            time.cpus > 0 ? weft_cell_signed(time.cpus) : none,
            busy_share(time),
            weft_cli_cell(hosts, row, "kernel"),
        };
        TRY(weft_table_add_row(table, cells, error));
    }
    const bool is_cut = teller->rows > 0 && weft_table_row_count(table) > teller->rows;
    return is_cut ? weft_table_sort(table, "busy_ppm,events", error) : WEFT_OK;
}

static enum weft_status tell_hosts(const struct teller *teller, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"name", WEFT_UNIT_LABEL, 0},   {"events", WEFT_UNIT_COUNT, 0},
        {"from_ns", WEFT_UNIT_DATE, 0}, {"for_ns", WEFT_UNIT_DURATION, 0},
        {"cpus", WEFT_UNIT_COUNT, 0},   {"busy_ppm", WEFT_UNIT_SHARE, 0},
        {"kernel", WEFT_UNIT_LABEL, 0},
    };
    const int64_t events = teller->findings->events;
    const size_t hosts = weft_table_row_count(teller->tables[FINDING_HOSTS]);
    TRY(weft_cli_printf(teller->job, error, "%s event%s from %s host%s.\n", NUMBER(events),
                        PLURAL(events), NUMBER(hosts), PLURAL(hosts)));
    const struct section section = {.heading = "Hosts",
                                    .columns = columns,
                                    .column_count = COUNT_OF(columns),
                                    .fill = list_hosts};
    return tell_section(teller, section, error);
}

static enum weft_status tell_clocks(const struct teller *teller, struct weft_error **error)
{
    const char *line = teller->findings->clocks;
    if (!line) {
        return WEFT_OK;
    }
    TRY(weft_cli_printf(teller->job, error, "\nClocks\n"));
    while (*line) {
        const int length = (int)strcspn(line, "\n");
        TRY(weft_cli_printf(teller->job, error, "%s%.*s\n", length > 0 ? "  " : "", length, line));
        line += length + (line[length] == '\n');
    }
    return WEFT_OK;
}

static enum weft_status list_missing(const void *source, struct weft_table *table,
                                     struct weft_error **error)
{
    const struct teller *teller = source;
    const struct weft_table *hosts = teller->tables[FINDING_HOSTS];
    const struct weft_table *losses = teller->tables[FINDING_LOSSES];
    size_t cpu_row = 0;
    size_t loss = 0;
    for (size_t row = 0; row < weft_table_row_count(hosts); row++) {
        const char *name = weft_cli_text(hosts, row, "name");
        const struct cpu_time time =
            weft_cli_sum_cpus(teller->tables[FINDING_CPUS], &cpu_row, name);
        const size_t first = loss;
        int64_t lost[WEFT_LOSS_DAMAGE + 1] = {0};
        for (; weft_cli_is_of_host(losses, loss, name); loss++) {
            const uint64_t kind = (uint64_t)weft_cli_cell(losses, loss, "kind").integer;
            if (kind < COUNT_OF(lost)) {
                lost[kind] = weft_cli_sum(lost[kind], weft_cli_cell(losses, loss, "count"));
            }
        }
        const struct weft_cell cells[] = {
            weft_cell_text(name),
            weft_cell_unsigned(loss - first),
            weft_cell_signed(lost[WEFT_LOSS_EVENTS]),
            weft_cell_signed(lost[WEFT_LOSS_PACKETS]),
            weft_cell_signed(lost[WEFT_LOSS_DAMAGE]),
            loss > first ? weft_cli_cell(losses, first, "begin_ns") : (struct weft_cell){0},
            weft_cell_signed(time.unknown_ns),
            weft_cli_share(time.unknown_ns, time.whole_ns),
        };
        if (loss > first || time.unknown_ns > 0) {
            TRY(weft_table_add_row(table, cells, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status tell_missing(const struct teller *teller, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"host", WEFT_UNIT_LABEL, 0},          {"gaps", WEFT_UNIT_COUNT, 0},
        {"lost events", WEFT_UNIT_COUNT, 0},   {"lost packets", WEFT_UNIT_COUNT, 0},
        {"damaged_bytes", WEFT_UNIT_BYTES, 0}, {"first gap", WEFT_UNIT_INSTANT, 0},
        {"unknown_ns", WEFT_UNIT_DURATION, 0}, {"of CPU time", WEFT_UNIT_SHARE, 0},
    };
    const struct weft_table *cpus = teller->tables[FINDING_CPUS];
    bool has_unknown = false;
    for (size_t row = 0; row < weft_table_row_count(cpus); row++) {
        has_unknown |= weft_cli_cell(cpus, row, "unknown_ns").integer > 0;
    }
    const bool has_losses = weft_table_row_count(teller->tables[FINDING_LOSSES]) > 0;
    const struct section section = {
        .heading = has_losses ? "Missing data" : "Missing data\n  The tracer reports no loss.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .fill = list_missing,
        .note =
            has_unknown ? "Unknown is CPU time in which the trace does not show who ran." : NULL,
    };
    return has_losses || has_unknown
               ? tell_section(teller, section, error)
               : weft_cli_printf(teller->job, error, "\n%s\n", section.heading);
}

/* Of threads or of commands. */
static enum weft_status list_times(const struct weft_table *top, struct weft_table *table,
                                   struct weft_error **error)
{
    for (size_t row = 0; row < weft_table_row_count(top); row++) {
        const struct weft_cell thread = THREAD_CELL(top, row);
        const struct weft_cell cells[] = {
            weft_cli_cell(top, row, "host"),
            thread.text ? thread : weft_cli_cell(top, row, "command"),
            weft_cli_cell(top, row, "cpu_ns"),
            weft_cli_cell(top, row, "share_ppm"),
            weft_cli_cell(top, row, "user_ns"),
            weft_cli_cell(top, row, "system_ns"),
            weft_cli_cell(top, row, "wait_cpu_ns"),
            weft_cli_cell(top, row, "blocked_ns"),
        };
        TRY(weft_cli_is_of_tracer(top, row) ? WEFT_OK : weft_table_add_row(table, cells, error));
    }
    return WEFT_OK;
}

static enum weft_status list_threads(const void *source, struct weft_table *table,
                                     struct weft_error **error)
{
    const struct teller *teller = source;
    return list_times(teller->tables[FINDING_TOP], table, error);
}

static enum weft_status list_commands(const void *source, struct weft_table *table,
                                      struct weft_error **error)
{
    const struct teller *teller = source;
    return list_times(teller->tables[FINDING_COMMANDS], table, error);
}

static enum weft_status list_names(const void *source, struct weft_table *table,
                                   struct weft_error **error)
{
    const struct teller *teller = source;
    const struct weft_table *names = teller->tables[FINDING_NAMES];
    for (size_t row = 0; row < weft_table_row_count(names); row++) {
        const struct weft_cell count = weft_cli_cell(names, row, "events");
        const struct weft_cell cells[] = {weft_cli_cell(names, row, "event"), count,
                                          weft_cli_share(count.integer, teller->findings->events)};
        TRY(weft_table_add_row(table, cells, error));
    }
    return WEFT_OK;
}

static enum weft_status tell_events(const struct teller *teller, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"event", WEFT_UNIT_LABEL, 0},
        {"events", WEFT_UNIT_COUNT, 0},
        {"share_ppm", WEFT_UNIT_SHARE, 0},
    };
    const struct section section = {.heading = "What happened",
                                    .columns = columns,
                                    .column_count = COUNT_OF(columns),
                                    .fill = list_names};
    return tell_section(teller, section, error);
}

static enum weft_status tell_time(const struct teller *teller, struct weft_error **error)
{
    struct weft_column columns[] = {
        {"host", WEFT_UNIT_LABEL, 0},
        {"command", WEFT_UNIT_LABEL, 0},
        {"running", WEFT_UNIT_DURATION, 0},
        {"of a CPU", WEFT_UNIT_SHARE, 0},
        {"user", WEFT_UNIT_DURATION, 0},
        {"system", WEFT_UNIT_DURATION, 0},
        {"ready to run", WEFT_UNIT_DURATION, 0},
        {"blocked", WEFT_UNIT_DURATION, 0},
    };
    const struct tracer_share threads = weft_cli_tracer_share(teller->tables[FINDING_TOP]);
    if (threads.other_rows == 0) {
        return tell_events(teller, error);
    }
    struct section section = {.heading = "Where the time went",
                              .columns = columns,
                              .column_count = COUNT_OF(columns) - 1,
                              .fill = list_commands};
    const char *by = weft_cli_value(teller->job, "by");
    /* Commands come first, without their last column: a sum of threads' sleep says nothing. */
    if (by ? teller->findings->ranked == FINDING_COMMANDS
           : !weft_cli_has(teller->job, "sort") &&
                 weft_cli_commands_say_more(teller->findings, teller->rows)) {
        TRY(tell_section(teller, section, error));
        section.heading = NULL;
    }
    char note[PHRASE_BYTES];
    (void)snprintf(note, sizeof note, "Not shown: the tracer itself, which ran for %s.",
                   DURATION(threads.cpu_ns));
    columns[1].name = "thread";
    section.column_count = COUNT_OF(columns);
    section.fill = list_threads;
    section.note = threads.cpu_ns > 0 ? note : NULL;
    return tell_section(teller, section, error);
}

static enum weft_status tell_wait(const struct teller *teller, struct weft_error **error)
{
    const struct weft_table *waits = teller->tables[FINDING_WAITS];
    const struct story *story = &teller->findings->story;
    if (weft_table_row_count(waits) == 0) {
        return WEFT_OK;
    }
    TRY(weft_cli_printf(teller->job, error, "\nThe wait that stands out\n"));
    TRY(weft_cli_introduce_wait(teller->job, waits, error));
    return story->path ? weft_cli_narrate(teller->job, story, NARRATION_BRIEF, error)
                       : weft_cli_printf(teller->job, error,
                                         "  Its path needs the traces: give them to 'weft why'.\n");
}

static enum weft_status tell_next(const struct teller *teller, struct weft_error **error)
{
    static const char on_waits[] =
        "  weft why --thread TID --worst  the path of a thread's longest wait\n";
    static const char on_threads[] =
        "  weft view                      the timeline, in a browser\n"
        "  weft top                       a whole table; likewise syscalls, sched, irq and io\n";
    static const char on_events[] = "  weft print          the events\n"
                                    "  weft info --events  their fields\n"
                                    "  weft spans          the time between pairs of them\n";
    const bool has_waits = weft_table_row_count(teller->tables[FINDING_WAITS]) > 0;
    const bool has_threads = weft_table_row_count(teller->tables[FINDING_TOP]) > 0;
    return weft_cli_printf(teller->job, error, "\nNext, on the same input\n%s%s",
                           has_waits ? on_waits : "", has_threads ? on_threads : on_events);
}

enum weft_status weft_cli_tell_findings(struct job *job, const struct findings *findings,
                                        struct weft_error **error)
{
    const struct teller teller = {job, findings, findings->tables,
                                  weft_cli_has(job, "limit") ? job->limit : DEFAULT_ROWS};
    TRY(tell_hosts(&teller, error));
    TRY(weft_cli_tell_alarms(job, findings, error));
    TRY(tell_clocks(&teller, error));
    TRY(tell_missing(&teller, error));
    TRY(tell_time(&teller, error));
    TRY(weft_cli_tell_worst(job, findings, error));
    TRY(tell_wait(&teller, error));
    return tell_next(&teller, error);
}
