#include "report/verdicts.h"

#include <string.h>

enum {
    MOST_NAMES = 3,
    /* Threads queue if they wait for a CPU for one part in so many of the time that they run, */
    QUEUE_PARTS_OF_BUSY = 3,
    /* and of the time that the CPUs could have run. */
    QUEUE_PARTS_OF_WHOLE = 10,
    SATURATED_PPM = 750000,
    NOTABLE_PARTS = 50, /* of the busiest command's time */
};

bool weft_cli_is_of_tracer(const struct weft_table *table, size_t row)
{
    return weft_name_is_tracer(weft_cli_cell(table, row, "thread").text) ||
           weft_name_is_tracer(weft_cli_cell(table, row, "process").text) ||
           weft_name_is_tracer(weft_cli_cell(table, row, "command").text);
}

struct tracer_share weft_cli_tracer_share(const struct weft_table *top)
{
    struct tracer_share share = {0};
    for (size_t row = 0; row < weft_table_row_count(top); row++) {
        if (weft_cli_is_of_tracer(top, row)) {
            share.cpu_ns = weft_cli_sum(share.cpu_ns, weft_cli_cell(top, row, "cpu_ns"));
        } else {
            share.other_rows++;
        }
    }
    return share;
}

/* The CPU time of the next row that has a name, and not the tracer's; 0 past the last. */
static int64_t next_cpu_ns(const struct weft_table *top, size_t *row)
{
    while (*row < weft_table_row_count(top) &&
           (weft_cli_is_of_tracer(top, *row) || !(weft_cli_cell(top, *row, "command").text ||
                                                  weft_cli_cell(top, *row, "thread").text))) {
        ++*row;
    }
    return *row < weft_table_row_count(top) ? weft_cli_cell(top, (*row)++, "cpu_ns").integer : 0;
}

bool weft_cli_commands_say_more(const struct findings *findings, size_t rows)
{
    const struct weft_table *commands = findings->tables[FINDING_COMMANDS];
    size_t command_row = 0;
    size_t thread_row = 0;
    int64_t greatest_ns = 0;
    for (size_t rank = 0; rank < (rows > 0 ? rows : weft_table_row_count(commands)); rank++) {
        const int64_t command_ns = next_cpu_ns(commands, &command_row);
        const int64_t thread_ns = next_cpu_ns(findings->tables[FINDING_TOP], &thread_row);
        greatest_ns = rank == 0 ? command_ns : greatest_ns;
        if (command_ns == 0 || command_ns - thread_ns > greatest_ns / NOTABLE_PARTS) {
            return command_ns > 0;
        }
    }
    return false;
}

bool weft_cli_is_of_host(const struct weft_table *table, size_t row, const char *host)
{
    return row < weft_table_row_count(table) &&
           strcmp(weft_cli_text(table, row, "host"), host) == 0;
}

struct cpu_time weft_cli_sum_cpus(const struct weft_table *cpus, size_t *row, const char *host)
{
    struct cpu_time time = {0};
    int64_t idle_ns = 0;
    for (; weft_cli_is_of_host(cpus, *row, host); ++*row) {
        time.cpus++;
        time.busy_ns = weft_cli_sum(time.busy_ns, weft_cli_cell(cpus, *row, "busy_ns"));
        time.unknown_ns = weft_cli_sum(time.unknown_ns, weft_cli_cell(cpus, *row, "unknown_ns"));
        idle_ns = weft_cli_sum(idle_ns, weft_cli_cell(cpus, *row, "idle_ns"));
    }
    time.whole_ns = weft_cli_sum(weft_cli_sum(idle_ns, weft_cell_signed(time.busy_ns)),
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
        weft_syscall_may_idle(weft_cli_cell(worst, row, "syscall").text)) {
        return true;
    }
    return latency.finding != FINDING_IRQ && weft_cli_is_of_tracer(worst, row);
}

/* The worst of each of a few names, since the worst of all tend to be alike. */
static enum weft_status list_latency(const struct findings *findings, struct latency latency,
                                     struct weft_table *table, struct weft_error **error)
{
    const struct weft_table *worst = findings->tables[latency.finding];
    const char *listed[MOST_NAMES];
    size_t count = 0;
    for (size_t row = 0; row < weft_table_row_count(worst) && count < latency.names; row++) {
        const char *name = weft_cli_text(worst, row, latency.column);
        bool is_new = true;
        for (size_t i = 0; i < count; i++) {
            is_new &= strcmp(listed[i], name) != 0;
        }
        if (!is_new || is_dull(latency, worst, row)) {
            continue;
        }
        listed[count++] = name;
        /* The thread that an interrupt stopped has no part in it. */
        const bool has_thread =
            latency.finding != FINDING_IRQ || !weft_cli_is_of_tracer(worst, row);
        const struct weft_cell none = {0};
        const struct weft_cell cells[] = {
            weft_cell_text(latency.kind),
            weft_cli_cell(worst, row, latency.column),
            weft_cli_cell(worst, row, "duration_ns"),
            weft_cli_cell(worst, row, "begin_ns"),
            weft_cli_cell(worst, row, "host"),
            has_thread ? weft_cli_cell(worst, row, "tid") : none,
            has_thread ? weft_cli_cell(worst, row, "thread") : none,
        };
        TRY(weft_table_add_row(table, cells, error));
    }
    return WEFT_OK;
}

static enum weft_status judge_latencies(struct findings *findings, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"kind", WEFT_UNIT_LABEL, 0},           {"name", WEFT_UNIT_LABEL, 0},
        {"duration_ns", WEFT_UNIT_DURATION, 0}, {"begin_ns", WEFT_UNIT_INSTANT, 0},
        {"host", WEFT_UNIT_LABEL, 0},           {"tid", WEFT_UNIT_THREAD, 0},
        {"thread", WEFT_UNIT_LABEL, 0},
    };
    /* A stored result of 0.1 does not say which calls were idle. */
    const bool knows_idle = weft_table_row_count(findings->tables[FINDING_CALLS]) > 0;
    const struct latency latencies[] = {
        {knows_idle ? FINDING_CALLS : FINDING_SYSCALLS, "system call", "syscall", MOST_NAMES},
        {FINDING_SCHED, "wait for a CPU", "wait", 1},
        {FINDING_IRQ, "interrupt", "name", 1},
        {FINDING_DISKS, "disk request", "disk", 1},
    };
    struct weft_table **table = &findings->tables[FINDING_LATENCIES];
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t i = 0; i < COUNT_OF(latencies); i++) {
        TRY(list_latency(findings, latencies[i], *table, error));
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
            weft_cli_cell(rows, row, "host"), weft_cli_cell(rows, row, command),
            weft_cli_cell(rows, row, amount), weft_cell_signed(1), weft_cell_unsigned(row)};
        if (cells[2].integer > 0 && weft_cli_cell(rows, row, "tid").kind != WEFT_CELL_NULL &&
            (takes_tracer || !weft_cli_is_of_tracer(rows, row))) {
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

static enum weft_status list_use(const struct findings *findings, struct use use,
                                 struct weft_table *table, struct weft_error **error)
{
    const struct weft_table *users = findings->tables[use.finding];
    struct weft_table *commands = NULL;
    TRY(sum_rows(users, "process", use.column, false, &commands, error));
    enum weft_status status = weft_table_sort(commands, "amount", error);
    if (status == WEFT_OK && weft_table_row_count(commands) > 0) {
        const struct weft_cell none = {0};
        const struct weft_cell amount = weft_cli_cell(commands, 0, "amount");
        const size_t row = (size_t)weft_cli_cell(commands, 0, "row").integer;
        const struct weft_cell cells[] = {
            weft_cell_text(use.kind),
            use.finding == FINDING_IO ? amount : none,
            use.finding == FINDING_IO ? none : amount,
            weft_cli_cell(commands, 0, "host"),
            weft_cli_cell(commands, 0, "command"),
            weft_cli_cell(commands, 0, "threads"),
            weft_cli_cell(users, row, "tid"),
            weft_cli_cell(users, row, "thread"),
        };
        status = weft_table_add_row(table, cells, error);
    }
    weft_table_destroy(commands);
    return status;
}

static enum weft_status judge_users(struct findings *findings, struct weft_error **error)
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
    struct weft_table **table = &findings->tables[FINDING_USERS];
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        TRY(list_use(findings, uses[i], *table, error));
    }
    return WEFT_OK;
}

/* `waits` has the time that each host's threads were ready to run, if they ever were. */
static enum weft_status list_queues(const struct findings *findings, const struct weft_table *waits,
                                    struct weft_table *table, struct weft_error **error)
{
    const struct weft_table *hosts = findings->tables[FINDING_HOSTS];
    size_t cpu_row = 0;
    size_t wait_row = 0;
    for (size_t row = 0; row < weft_table_row_count(hosts); row++) {
        const char *name = weft_cli_text(hosts, row, "name");
        const struct cpu_time time =
            weft_cli_sum_cpus(findings->tables[FINDING_CPUS], &cpu_row, name);
        const int64_t known_ns = time.whole_ns - time.unknown_ns;
        const int64_t wait_ns = weft_cli_is_of_host(waits, wait_row, name)
                                    ? weft_cli_cell(waits, wait_row++, "amount").integer
                                    : 0;
        const struct weft_cell busy_ppm = weft_cli_share(time.busy_ns, known_ns);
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
        if (time.cpus > 0 && time.busy_ns >= known_ns / time.cpus / 2 &&
            wait_ns > time.busy_ns / QUEUE_PARTS_OF_BUSY &&
            wait_ns > known_ns / QUEUE_PARTS_OF_WHOLE && known_ns > time.unknown_ns) {
            TRY(weft_table_add_row(table, cells, error));
        }
    }
    return weft_table_sort(table, "saturated:desc,wait_cpu_ns", error);
}

static enum weft_status judge_queues(struct findings *findings, struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"host", WEFT_UNIT_LABEL, 0},      {"cpus", WEFT_UNIT_COUNT, 0},
        {"cpu_ns", WEFT_UNIT_DURATION, 0}, {"wait_cpu_ns", WEFT_UNIT_DURATION, 0},
        {"busy_ppm", WEFT_UNIT_SHARE, 0},  {"saturated", WEFT_UNIT_LABEL, 0},
    };
    struct weft_table **table = &findings->tables[FINDING_QUEUES];
    struct weft_table *waits = NULL;
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    TRY(sum_rows(findings->tables[FINDING_TOP], "host", "wait_cpu_ns", true, &waits, error));
    const enum weft_status status = list_queues(findings, waits, *table, error);
    weft_table_destroy(waits);
    return status;
}

enum weft_status weft_cli_judge_findings(struct findings *findings, struct weft_error **error)
{
    TRY(judge_latencies(findings, error));
    TRY(judge_users(findings, error));
    return judge_queues(findings, error);
}
