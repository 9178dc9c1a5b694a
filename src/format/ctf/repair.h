/* Corrects what opening found, so that reading need not: above all, lists of packets. */
#ifndef WEFT_FORMAT_CTF_REPAIR_H
#define WEFT_FORMAT_CTF_REPAIR_H

#include "trace/set.h"

/* Turns a trace whose metadata is of no use into an empty one, with all its bytes skipped. It takes
 * over `cause`, and fails if that is a lack of memory. */
enum weft_status weft_repair_metadata(struct found_trace *found, struct weft_error *cause,
                                      struct weft_error **error);

/* Fails with the first cause if the above has left nothing to read. */
enum weft_status weft_check_some_metadata(const struct weft_traces *set, struct weft_error **error);

/* Scans every packet, and shortens a damaged one to its last whole event. After this, reading meets
 * no damage, and every hole is known in advance. */
enum weft_status weft_repair_damage(struct stream *stream, struct weft_error **error);

/* Drops what a stream holds from `end_ns` on, with its losses. Its packets state their times. */
enum weft_status weft_repair_cut_short(struct stream *stream, int64_t end_ns,
                                       struct weft_error **error);

/* perf gives the time 0 to its records of what was there before it started. This makes the first
 * packet begin at its first true time. */
enum weft_status weft_repair_first_begin(struct stream *stream, struct weft_error **error);

/* Makes the last packet end no earlier than its last event, where its tracer may have left it open
 * (a crash) or closed it early (LTTng before 2.11). */
enum weft_status weft_repair_last_end(struct stream *stream, struct weft_error **error);

#endif
