/* Copies of events, for use after their batches are gone. */
#ifndef WEFT_DECODE_KEPT_H
#define WEFT_DECODE_KEPT_H

#include "base/buffer.h"
#include "decode/event.h"

/* 0 if the body cannot be walked. */
uint64_t weft_event_body_size_bits(const struct weft_event *event);

/* Appends a multiple of 8 bytes. The copy has no packet head, so only its body can be read. */
void weft_event_keep(const struct weft_event *event, struct buffer *out);

/* Makes `event` and `view` show the copy at `bytes`, and returns what follows it. READ_SLACK_BYTES
 * after that must be readable. */
const char *weft_event_revive(const char *bytes, const struct weft_class *classes,
                              struct weft_event *event, struct packet_view *view);

#endif
