/* Decides which folders are one trace, and which traces are one host. */
#ifndef WEFT_TRACE_GROUP_H
#define WEFT_TRACE_GROUP_H

#include <string.h>

#include "trace/set.h"

/* Makes the set's traces from its found folders, in the order that breaks ties in time. */
enum weft_status weft_group_traces(struct weft_traces *set, struct weft_error **error);

/* Whether its metadata identifies a trace, which may have other folders too. */
bool weft_can_join(const struct found_trace *found);

/* Of stream and event classes. */
size_t weft_declaration_count(const struct found_trace *found);

/* Of its packets: the same for any order of streams, and on any machine. */
uint64_t weft_trace_fingerprint(const struct weft_trace *trace);

/* Makes the set's hosts, once its traces have their streams. */
enum weft_status weft_group_hosts(struct weft_traces *set, struct weft_error **error);

/* The end of that: gives the hosts their clocks' identities, and the traces their skews. */
enum weft_status weft_group_clocks(struct weft_traces *set, struct weft_error **error);

/* What makes a trace's times count from `origin_ns`, or if that is unknown from its clock's. */
int64_t weft_trace_skew_ns(const struct weft_trace *trace, int64_t origin_ns);

/* Appends a warning if the trace is out of step with another of its clock. */
void weft_trace_describe_skew(const struct weft_trace *trace, struct buffer *text);

bool weft_trace_is_kernel(const struct weft_trace *trace);

/* Either may be NULL. */
static inline bool weft_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* The first clock that a stream class uses, or NULL. */
const struct clock_schema *weft_schema_clock(const struct schema *schema);

/* Appends a text that may be NULL, such that different lists of texts give different keys. */
void weft_key_append(struct buffer *key, const char *text);

#endif
