/* What is worth saying about the tables of a report. Nothing here writes prose. */
#ifndef WEFT_CLI_REPORT_VERDICTS_H
#define WEFT_CLI_REPORT_VERDICTS_H

#include "report/findings.h"

/* Makes three tables from the others:
 *
 * FINDING_LATENCIES: kind, name, duration_ns, begin_ns, host, tid, thread.
 * FINDING_USERS: kind, bytes or pages, host, command, threads, and the tid and thread of one.
 * FINDING_QUEUES, of the hosts on which threads queued for CPUs, the worst first: host, cpus,
 * cpu_ns, wait_cpu_ns, busy_ppm, and saturated, which is 1 if the CPUs were seldom idle. */
enum weft_status weft_cli_judge_findings(struct findings *findings, struct weft_error **error);

/* By the row's thread, process or command. */
bool weft_cli_is_of_tracer(const struct weft_table *table, size_t row);

struct tracer_share {
    int64_t cpu_ns;
    size_t other_rows;
};

/* Of a table of `top`. */
struct tracer_share weft_cli_tracer_share(const struct weft_table *top);

/* Whether the first `rows` commands (0 is all) rank otherwise than the threads do. */
bool weft_cli_commands_say_more(const struct findings *findings, size_t rows);

/* False past the last row. */
bool weft_cli_is_of_host(const struct weft_table *table, size_t row, const char *host);

struct cpu_time {
    int64_t cpus;
    int64_t busy_ns;
    int64_t unknown_ns;
    int64_t whole_ns;
};

/* Every table that has hosts lists them in one order, so `*row` only moves forward. */
struct cpu_time weft_cli_sum_cpus(const struct weft_table *cpus, size_t *row, const char *host);

#endif
