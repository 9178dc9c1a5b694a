/* Damage that salvage meets only while reading, because a file shrank or was rewritten after the
 * set was opened. Any thread may call these. */
#ifndef WEFT_TRACE_READ_DAMAGE_H
#define WEFT_TRACE_READ_DAMAGE_H

#include "trace/reader.h"

/* Notes the failure of `batch`, and moves `reader` on to its next packet. */
void weft_read_damage_skip(struct reader *reader, struct batch *batch);

/* False if the stream has had none so far. */
bool weft_read_damage_loss(const struct stream *stream, struct weft_loss *loss);

/* Whether a stream of this CPU, or of no one CPU, has had any so far. */
bool weft_read_damage_hits_cpu(const struct weft_traces *traces, const struct weft_host *host,
                               int32_t cpu);

#endif
