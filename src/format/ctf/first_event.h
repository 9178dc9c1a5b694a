/* A dump of a ring buffer has no packets, and starts wherever the tracer last wrote. */
#ifndef WEFT_FORMAT_CTF_FIRST_EVENT_H
#define WEFT_FORMAT_CTF_FIRST_EVENT_H

#include "trace/stream.h"

/* If such a stream starts inside an event, this moves its start to the first place that is an
 * event's however the bytes before it are read, and notes the loss. */
enum weft_status weft_skip_to_first_event(struct stream *stream, struct weft_error **error);

#endif
