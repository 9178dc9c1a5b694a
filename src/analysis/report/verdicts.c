/* What is worth saying about the tables of a report. */
#include <stdlib.h>
#include <string.h>

#include "analysis/path/calls.h"
#include "analysis/path/tracer.h"
#include "analysis/report/report.h"

enum {
    MOST_NAMES = 3,
    /* Threads queue if they wait for a CPU for one part in so many of the time that they run, */
    QUEUE_PARTS_OF_BUSY = 3,
    /* and of the time that the CPUs could have run. */
    QUEUE_PARTS_OF_WHOLE = 10,
    SATURATED_PPM = 750000,
    NOTABLE_PARTS = 50, /* of the busiest command's time */
};

static bool is_of_tracer(const struct weft_table *table, size_t row)
{
    return weft_name_is_tracer(weft_table_value(table, row, "thread").text) ||
           weft_name_is_tracer(weft_table_value(table, row, "process").text) ||
           weft_name_is_tracer(weft_table_value(table, row, "command").text);
}

static enum weft_status leave_tracer_out(const struct weft_table *top, struct weft_table **table,
                                         struct weft_error **error)
{
    const size_t count = weft_table_column_count(top);
    struct weft_column *columns = calloc(count, sizeof *columns);
    struct weft_cell *cells = calloc(count, sizeof *cells);
    for (size_t i = 0; columns && i < count; i++) {
        columns[i] = *weft_table_column(top, i);
    }
    enum weft_status status = columns && cells ? weft_table_create(columns, count, table, error)
                                               : weft_fail_memory(error);
    for (size_t row = 0; status == WEFT_OK && row < weft_table_row_count(top); row++) {
        for (size_t i = 0; i < count; i++) {
            cells[i] = weft_table_cell(top, row, i);
        }
        status = is_of_tracer(top, row) ? WEFT_OK : weft_table_add_row(*table, cells, error);
    }
    free(cells);
    free(columns);
    return status;
}

/* The CPU time of the next row that has a name; 0 past the last. */
static int64_t next_cpu_ns(const struct weft_table *top, size_t *row)
{
    while (*row < weft_table_row_count(top) && !weft_table_value(top, *row, "command").text &&
           !weft_table_value(top, *row, "thread").text) {
        ++*row;
    }
    return *row < weft_table_row_count(top) ? weft_table_value(top, (*row)++, "cpu_ns").integer : 0;
}

/* The first rank, from 1, at which a command ran notably longer than the thread there; or null. */
static struct weft_cell where_commands_differ(const struct weft_report *report)
{
    size_t command_row = 0;
    size_t thread_row = 0;
    int64_t greatest_ns = 0;
    for (size_t rank = 1;; rank++) {
        const int64_t command_ns = next_cpu_ns(report->tables[FINDING_OWN_COMMANDS], &command_row);
        const int64_t thread_ns = next_cpu_ns(report->tables[FINDING_OWN_TOP], &thread_row);
        greatest_ns = rank == 1 ? command_ns : greatest_ns;
        if (command_ns == 0 || command_ns - thread_ns > greatest_ns / NOTABLE_PARTS) {
            return command_ns > 0 ? weft_cell_unsigned(rank) : (struct weft_cell){0};
        }
    }
}

static int64_t sum_column(const struct weft_table *table, const char *column, bool is_only_tracer)
{
    int64_t sum = 0;
    for (size_t row = 0; row < weft_table_row_count(table); row++) {
        if (!is_only_tracer || is_of_tracer(table, row)) {
            sum = weft_report_sum(sum, weft_table_value(table, row, column));
        }
    }
    return sum;
}

static enum weft_status summarise(struct weft_report *report, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"events", WEFT_UNIT_COUNT, 0},
        {"tracer_cpu_ns", WEFT_UNIT_DURATION, 0},
        {"commands_differ_at", WEFT_UNIT_LABEL, 0},
    };
    struct weft_table **tables = report->tables;
    TRY(leave_tracer_out(tables[FINDING_TOP], &tables[FINDING_OWN_TOP], error));
    TRY(leave_tracer_out(tables[FINDING_COMMANDS], &tables[FINDING_OWN_COMMANDS], error));
    const struct weft_cell cells[] = {
        weft_cell_signed(sum_column(tables[FINDING_HOSTS], "events", false)),
        weft_cell_signed(sum_column(tables[FINDING_TOP], "cpu_ns", true)),
        where_commands_differ(report),
    };
    TRY(weft_table_create(columns, COUNT_OF(columns), &tables[FINDING_SUMMARY], error));
    return weft_table_add_row(tables[FINDING_SUMMARY], cells, error);
}

static bool is_of_host(const struct weft_table *table, size_t row, const char *host)
{
    return row < weft_table_row_count(table) &&
           strcmp(weft_report_text(table, row, "host"), host) == 0;
}

struct cpu_time {
    int64_t cpus;
    int64_t busy_ns;
    int64_t unknown_ns;
    int64_t whole_ns;
};

/* Every table that has hosts lists them in one order, so `*row` only moves forward. */
static struct cpu_time sum_cpus(const struct weft_table *cpus, size_t *row, const char *host)
{
    struct cpu_time time = {0};
    int64_t idle_ns = 0;
    for (; is_of_host(cpus, *row, host); ++*row) {
        time.cpus++;
        time.busy_ns = weft_report_sum(time.busy_ns, weft_table_value(cpus, *row, "busy_ns"));
        time.unknown_ns =
            weft_report_sum(time.unknown_ns, weft_table_value(cpus, *row, "unknown_ns"));
        idle_ns = weft_report_sum(idle_ns, weft_table_value(cpus, *row, "idle_ns"));
    }
    time.whole_ns = weft_report_sum(weft_report_sum(idle_ns, weft_cell_signed(time.busy_ns)),
                                    weft_cell_signed(time.unknown_ns));
    return time;
}

struct latency {
    enum finding finding;
    const char *kind;
    const char *column; /* that names an occurrence */
    size_t names;       /* to list, at most */
};

static bool is_dull(struct latency latency, const struct weft_table *worst, size_t row)
{
    if (latency.finding == FINDING_SYSCALLS &&
        weft_call_kind(weft_table_value(worst, row, "syscall").text) != CALL_WORKS) {
        return true;
    }
    return latency.finding != FINDING_IRQ && is_of_tracer(worst, row);
}

/* The worst of each of a few names, since the worst of all tend to be alike. */
static enum weft_status list_latency(const struct weft_report *report, struct latency latency,
                                     struct weft_table *table, struct weft_error **error)
{
    const struct weft_table *worst = report->tables[latency.finding];
    const char *listed[MOST_NAMES];
    size_t count = 0;
    for (size_t row = 0; row < weft_table_row_count(worst) && count < latency.names; row++) {
        const char *name = weft_report_text(worst, row, latency.column);
        bool is_new = true;
        for (size_t i = 0; i < count; i++) {
            is_new &= strcmp(listed[i], name) != 0;
        }
        if (!is_new || is_dull(latency, worst, row)) {
            continue;
        }
        listed[count++] = name;
        /* The thread that an interrupt stopped has no part in it. */
        const bool has_thread = latency.finding != FINDING_IRQ || !is_of_tracer(worst, row);
        const struct weft_cell none = {0};
        const struct weft_cell cells[] = {
            weft_cell_text(latency.kind),
            weft_table_value(worst, row, latency.column),
            weft_table_value(worst, row, "duration_ns"),
            weft_table_value(worst, row, "begin_ns"),
            weft_table_value(worst, row, "host"),
            has_thread ? weft_table_value(worst, row, "tid") : none,
            has_thread ? weft_table_value(worst, row, "thread") : none,
        };
        TRY(weft_table_add_row(table, cells, error));
    }
    return WEFT_OK;
}

static enum weft_status judge_latencies(struct weft_report *report, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"kind", WEFT_UNIT_LABEL, 0},           {"name", WEFT_UNIT_LABEL, 0},
        {"duration_ns", WEFT_UNIT_DURATION, 0}, {"begin_ns", WEFT_UNIT_INSTANT, 0},
        {"host", WEFT_UNIT_LABEL, 0},           {"tid", WEFT_UNIT_THREAD, 0},
        {"thread", WEFT_UNIT_LABEL, 0},
    };
    /* A stored result of 0.1 does not say which calls were idle. */
    const bool knows_idle = weft_table_row_count(report->tables[FINDING_CALLS]) > 0;
    const struct latency latencies[] = {
        {knows_idle ? FINDING_CALLS : FINDING_SYSCALLS, "system call", "syscall", MOST_NAMES},
        {FINDING_SCHED, "wait for a CPU", "wait", 1},
        {FINDING_IRQ, "interrupt", "name", 1},
        {FINDING_DISKS, "disk request", "disk", 1},
    };
    struct weft_table **table = &report->tables[FINDING_LATENCIES];
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t i = 0; i < COUNT_OF(latencies); i++) {
        TRY(list_latency(report, latencies[i], *table, error));
    }
    return WEFT_OK;
}

/* Sums a column by host and command, leaving the tracer out unless `takes_tracer`: host, command,
 * amount, threads, and the row of one of those. */
static enum weft_status sum_rows(const struct weft_table *rows, const char *command,
                                 const char *amount, bool takes_tracer, struct weft_table **table,
                                 struct weft_error **error)
{
    static const struct weft_tally_column columns[] = {
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"command", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"amount", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"threads", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"row", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LEAST},
    };
    struct weft_tally *sums = NULL;
    TRY(weft_tally_create(columns, COUNT_OF(columns), 0, &sums, error));
    enum weft_status status = WEFT_OK;
    for (size_t row = 0; status == WEFT_OK && row < weft_table_row_count(rows); row++) {
        const struct weft_cell cells[COUNT_OF(columns)] = {
            weft_table_value(rows, row, "host"), weft_table_value(rows, row, command),
            weft_table_value(rows, row, amount), weft_cell_signed(1), weft_cell_unsigned(row)};
        if (cells[2].integer > 0 && weft_table_value(rows, row, "tid").kind != WEFT_CELL_NULL &&
            (takes_tracer || !is_of_tracer(rows, row))) {
            status = weft_tally_add(sums, cells, NULL, error);
        }
    }
    if (status == WEFT_OK) {
        status = weft_tally_to_table(sums, table, error);
    }
    weft_tally_destroy(sums);
    return status;
}

struct use {
    enum finding finding;
    const char *kind;
    const char *column;
};

static enum weft_status list_use(const struct weft_report *report, struct use use,
                                 struct weft_table *table, struct weft_error **error)
{
    const struct weft_table *users = report->tables[use.finding];
    struct weft_table *commands = NULL;
    TRY(sum_rows(users, "process", use.column, false, &commands, error));
    enum weft_status status = weft_table_sort(commands, "amount", error);
    if (status == WEFT_OK && weft_table_row_count(commands) > 0) {
        const struct weft_cell none = {0};
        const struct weft_cell amount = weft_table_value(commands, 0, "amount");
        const size_t row = (size_t)weft_table_value(commands, 0, "row").integer;
        const struct weft_cell cells[] = {
            weft_cell_text(use.kind),
            use.finding == FINDING_IO ? amount : none,
            use.finding == FINDING_IO ? none : amount,
            weft_table_value(commands, 0, "host"),
            weft_table_value(commands, 0, "command"),
            weft_table_value(commands, 0, "threads"),
            weft_table_value(users, row, "tid"),
            weft_table_value(users, row, "thread"),
        };
        status = weft_table_add_row(table, cells, error);
    }
    weft_table_destroy(commands);
    return status;
}

static enum weft_status judge_users(struct weft_report *report, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"kind", WEFT_UNIT_LABEL, 0},    {"bytes", WEFT_UNIT_BYTES, 0},
        {"pages", WEFT_UNIT_COUNT, 0},   {"host", WEFT_UNIT_LABEL, 0},
        {"command", WEFT_UNIT_LABEL, 0}, {"threads", WEFT_UNIT_COUNT, 0},
        {"tid", WEFT_UNIT_THREAD, 0},    {"thread", WEFT_UNIT_LABEL, 0},
    };
    static const struct use uses[] = {
        {FINDING_IO, "bytes read", "read_bytes"},
        {FINDING_IO, "bytes written", "written_bytes"},
        {FINDING_MEMORY, "pages allocated", "allocated_pages"},
    };
    struct weft_table **table = &report->tables[FINDING_USERS];
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        TRY(list_use(report, uses[i], *table, error));
    }
    return WEFT_OK;
}

/* Of the time that is known, unless that is no fair sample: very little of it, or a part without
 * any idling, as in a recording of one process. */
static struct weft_cell busy_share(struct cpu_time time)
{
    const int64_t known_ns = time.whole_ns - time.unknown_ns;
    const int64_t tenth_ns = time.whole_ns / 10;
    const bool is_unfair =
        known_ns < tenth_ns || (time.unknown_ns > tenth_ns && time.busy_ns == known_ns);
    return is_unfair ? (struct weft_cell){0} : weft_report_share(time.busy_ns, known_ns);
}

static enum weft_status list_load(const struct weft_report *report, size_t row,
                                  struct cpu_time time, size_t *date, struct weft_error **error)
{
    const struct weft_table *hosts = report->tables[FINDING_HOSTS];
    const struct weft_table *dates = report->tables[FINDING_DATES];
    const struct weft_cell none = {0};
    const struct weft_cell begin_ns = weft_table_value(hosts, row, "begin_ns");
    const uint64_t end_ns = (uint64_t)weft_table_value(hosts, row, "end_ns").integer;
    const struct weft_cell cells[] = {
        weft_table_value(hosts, row, "name"),
        weft_table_value(hosts, row, "events"),
        begin_ns,
        begin_ns.kind ? weft_cell_unsigned(end_ns - (uint64_t)begin_ns.integer) : none,
        time.cpus > 0 ? weft_cell_signed(time.cpus) : none,
        busy_share(time),
        weft_table_value(hosts, row, "kernel"),
        is_of_host(dates, *date, weft_report_text(hosts, row, "name"))
            ? weft_table_value(dates, (*date)++, "wall_begin_ns")
            : none,
    };
    return weft_table_add_row(report->tables[FINDING_LOAD], cells, error);
}

static enum weft_status list_missing(const struct weft_report *report, const char *name,
                                     struct cpu_time time, size_t *loss, struct weft_error **error)
{
    const struct weft_table *losses = report->tables[FINDING_LOSSES];
    const size_t first = *loss;
    int64_t lost[WEFT_LOSS_DAMAGE + 1] = {0};
    for (; is_of_host(losses, *loss, name); ++*loss) {
        const uint64_t kind = (uint64_t)weft_table_value(losses, *loss, "kind").integer;
        if (kind < COUNT_OF(lost)) {
            lost[kind] = weft_report_sum(lost[kind], weft_table_value(losses, *loss, "count"));
        }
    }
    const struct weft_cell cells[] = {
        weft_cell_text(name),
        weft_cell_unsigned(*loss - first),
        weft_cell_signed(lost[WEFT_LOSS_EVENTS]),
        weft_cell_signed(lost[WEFT_LOSS_PACKETS]),
        weft_cell_signed(lost[WEFT_LOSS_DAMAGE]),
        *loss > first ? weft_table_value(losses, first, "begin_ns") : (struct weft_cell){0},
        weft_cell_signed(time.unknown_ns),
        weft_report_share(time.unknown_ns, time.whole_ns),
    };
    return *loss > first || time.unknown_ns > 0
               ? weft_table_add_row(report->tables[FINDING_MISSING], cells, error)
               : WEFT_OK;
}

static enum weft_status list_queue(const struct weft_report *report, const char *name,
                                   struct cpu_time time, int64_t wait_ns, struct weft_error **error)
{
    const int64_t known_ns = time.whole_ns - time.unknown_ns;
    const struct weft_cell busy_ppm = weft_report_share(time.busy_ns, known_ns);
    const struct weft_cell cells[] = {
        weft_cell_text(name),
        weft_cell_signed(time.cpus),
        weft_cell_signed(time.busy_ns),
        weft_cell_signed(wait_ns),
        busy_ppm,
        weft_cell_signed(busy_ppm.integer >= SATURATED_PPM),
    };
    /* There is no verdict on CPUs that are mostly unknown. Nor is there a queue for them unless
     * one could have been half busy. */
    const bool has_queue = time.cpus > 0 && time.busy_ns >= known_ns / time.cpus / 2 &&
                           wait_ns > time.busy_ns / QUEUE_PARTS_OF_BUSY &&
                           wait_ns > known_ns / QUEUE_PARTS_OF_WHOLE && known_ns > time.unknown_ns;
    return has_queue ? weft_table_add_row(report->tables[FINDING_QUEUES], cells, error) : WEFT_OK;
}

/* `waits` has the time that each host's threads were ready to run, if they ever were. */
static enum weft_status list_hosts(const struct weft_report *report, const struct weft_table *waits,
                                   struct weft_error **error)
{
    const struct weft_table *hosts = report->tables[FINDING_HOSTS];
    size_t cpu_row = 0;
    size_t wait_row = 0;
    size_t loss_row = 0;
    size_t date_row = 0;
    for (size_t row = 0; row < weft_table_row_count(hosts); row++) {
        const char *name = weft_report_text(hosts, row, "name");
        const struct cpu_time time = sum_cpus(report->tables[FINDING_CPUS], &cpu_row, name);
        const int64_t wait_ns = is_of_host(waits, wait_row, name)
                                    ? weft_table_value(waits, wait_row++, "amount").integer
                                    : 0;
        TRY(list_load(report, row, time, &date_row, error));
        TRY(list_missing(report, name, time, &loss_row, error));
        TRY(list_queue(report, name, time, wait_ns, error));
    }
    return weft_table_sort(report->tables[FINDING_QUEUES], "saturated:desc,wait_cpu_ns", error);
}

static enum weft_status judge_hosts(struct weft_report *report, struct weft_error **error)
{
    static const struct weft_column load[] = {
        {"host", WEFT_UNIT_LABEL, 0},    {"events", WEFT_UNIT_COUNT, 0},
        {"begin_ns", WEFT_UNIT_DATE, 0}, {"duration_ns", WEFT_UNIT_DURATION, 0},
        {"cpus", WEFT_UNIT_COUNT, 0},    {"busy_ppm", WEFT_UNIT_SHARE, 0},
        {"kernel", WEFT_UNIT_LABEL, 0},  {"wall_begin_ns", WEFT_UNIT_DATE, 0},
    };
    static const struct weft_column missing[] = {
        {"host", WEFT_UNIT_LABEL, 0},          {"gaps", WEFT_UNIT_COUNT, 0},
        {"lost_events", WEFT_UNIT_COUNT, 0},   {"lost_packets", WEFT_UNIT_COUNT, 0},
        {"damaged_bytes", WEFT_UNIT_BYTES, 0}, {"first_gap_ns", WEFT_UNIT_INSTANT, 0},
        {"unknown_ns", WEFT_UNIT_DURATION, 0}, {"unknown_ppm", WEFT_UNIT_SHARE, 0},
    };
    static const struct weft_column queues[] = {
        {"host", WEFT_UNIT_LABEL, 0},      {"cpus", WEFT_UNIT_COUNT, 0},
        {"cpu_ns", WEFT_UNIT_DURATION, 0}, {"wait_cpu_ns", WEFT_UNIT_DURATION, 0},
        {"busy_ppm", WEFT_UNIT_SHARE, 0},  {"saturated", WEFT_UNIT_LABEL, 0},
    };
    struct weft_table **tables = report->tables;
    struct weft_table *waits = NULL;
    TRY(weft_table_create(load, COUNT_OF(load), &tables[FINDING_LOAD], error));
    TRY(weft_table_create(missing, COUNT_OF(missing), &tables[FINDING_MISSING], error));
    TRY(weft_table_create(queues, COUNT_OF(queues), &tables[FINDING_QUEUES], error));
    TRY(sum_rows(tables[FINDING_TOP], "host", "wait_cpu_ns", true, &waits, error));
    const enum weft_status status = list_hosts(report, waits, error);
    weft_table_destroy(waits);
    return status;
}

enum weft_status weft_report_judge(struct weft_report *report, struct weft_error **error)
{
    TRY(summarise(report, error));
    TRY(judge_latencies(report, error));
    TRY(judge_users(report, error));
    return judge_hosts(report, error);
}
