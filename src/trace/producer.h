/* What a format declares of whatever made a trace. Nothing above it reads that out of names. */
#ifndef WEFT_TRACE_PRODUCER_H
#define WEFT_TRACE_PRODUCER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whose names and meanings the kernel's events have. */
enum dialect {
    DIALECT_NONE,
    DIALECT_LTTNG,
    DIALECT_LINUX, /* its own tracepoints, as perf names them */
    DIALECT_RTEMS,
};

enum trace_domain {
    DOMAIN_UNKNOWN,
    DOMAIN_KERNEL,
    DOMAIN_USER_SPACE,
};

/* Whose words to use in advice on what to record. */
enum recorder {
    RECORDER_UNKNOWN,
    RECORDER_PERF,
    RECORDER_TRACE_CMD,
    RECORDER_TRACEFS,
};

/* From a table beside the events. It serves a thread of which they say nothing. */
struct task_name {
    int32_t tid;
    const char *name;
};

/* The entry of an environment that says `has_new_states`, so that a copy in CTF does too. */
#define NEW_STATES_ENV_ENTRY "has_new_task_states"

/* A text is NULL if it is unknown, and lasts as long as the found trace. */
struct producer {
    enum dialect dialect;
    enum trace_domain domain;
    const char *hostname;
    const char *architecture; /* as `uname -m` has it */
    const char *kernel_release;
    const char *kernel_build; /* as `uname -v` has it */
    bool has_new_states; /* `prev_state` is numbered as from Linux 4.14, whatever the release */
    enum recorder recorder;
    const struct task_name *task_names; /* in the order of their tids */
    size_t task_name_count;

    /* Of the clock, whose frequency and offset are in the schema. */
    const char *boot_id;     /* whatever has the same reads the same clock */
    bool has_raw_clock;      /* nothing slews it */
    bool has_ordered_stamps; /* so a step of almost one period is real */
    bool has_undated_events; /* at cycle 0, for what was there before the start */
};

#endif
