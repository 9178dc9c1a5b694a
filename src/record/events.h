/* The events that the analyses need, in each recorder's words. Both what `weft record` records and
 * what an analysis advises come from here. */
#ifndef WEFT_RECORD_EVENTS_H
#define WEFT_RECORD_EVENTS_H

#include "trace/producer.h"

enum record_topic {
    RECORD_ALWAYS,
    RECORD_SYSCALLS,
    RECORD_INTERRUPTS,
    RECORD_DISKS,
    RECORD_NETWORK,
    RECORD_LOCKS,
    RECORD_MEMORY,
    RECORD_POWER,
    RECORD_MARKERS,
    RECORD_SDT,
    RECORD_TOPIC_COUNT,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the rows read best in this order */
struct wanted_events {
    enum record_topic topic;
    const char *lttng;       /* arguments of `lttng enable-event --kernel`; or NULL */
    const char *tracepoints; /* patterns, parted by commas; or NULL */
    const char *tracefs;     /* for set_event, if there is a pattern that it does not take */
    const char *trace_cmd;   /* if it has a shorter way */
    const char *chained;     /* the one whose call chains say why a thread waited; or NULL */
    bool excludes_recorder;  /* whose own work would cause more of them */
};

/* NULL past the last. */
const struct wanted_events *weft_wanted_events(size_t index);

/* Appends the command by which `recorder` records what LTTng's `events` give. */
struct buffer;
void weft_write_advice(struct buffer *out, enum recorder recorder, const char *events);

#endif
