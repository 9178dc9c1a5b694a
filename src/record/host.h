/* What this machine has, and what it lets this process record. */
#ifndef WEFT_RECORD_HOST_H
#define WEFT_RECORD_HOST_H

#include "record/session.h"

enum reach {
    REACH_NOTHING,
    REACH_COMMAND, /* samples of the command */
    REACH_CPUS,    /* samples and switches of all CPUs */
    REACH_TRACEPOINTS,
};

struct recorded_host {
    const char *perf;    /* NULL if it is not installed */
    const char *tracefs; /* NULL if it cannot be read */
    enum reach reach;
    const char *obstacle; /* to more reach, with its cure; or NULL */
    int paranoia;
    unsigned kernel_version; /* 601 for 6.1 */
    bool has_cgroups;        /* that perf can name */
    bool is_contained;       /* its pids are not the kernel's */
    uint64_t buffer_bytes;   /* for each CPU */
    uint64_t cpu_count;
    uint64_t memory_bytes; /* that is available */
};

void weft_host_examine(struct session *session, struct recorded_host *host);

/* The command that installs perf here. */
const char *weft_host_perf_cure(struct session *session);

/* Reads a file of the system into `text`, in place of what that held. It is empty on failure. */
const char *weft_host_read(struct session *session, struct buffer *text, const char *format, ...)
    PRINTF_LIKE(3);

/* As the shell would; NULL if there is none. */
const char *weft_find_program(struct session *session, const char *name);

#endif
