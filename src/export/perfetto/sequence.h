/* The packets of one host: they share a machine, and the names that have been given numbers. */
#ifndef WEFT_EXPORT_PERFETTO_SEQUENCE_H
#define WEFT_EXPORT_PERFETTO_SEQUENCE_H

#include <weft/event.h>

#include "base/intern.h"
#include "export/perfetto/wire.h"

/* Running out of memory sets `out->failed`. */
struct sequence {
    struct buffer *out;
    const struct weft_host *host;
    uint32_t track_count;
    struct intern_set names[2]; /* of events and of annotations */
    struct map by_address[2];   /* the same entries */
};

/* Every host has one track from the start, for what belongs to no CPU or thread. */
uint64_t weft_perfetto_host_track(const struct weft_host *host);

void weft_sequence_start(struct sequence *sequence);
void weft_sequence_release(struct sequence *sequence);

/* Starts a packet of `host` in `out`, for wire_close. The time may be WEFT_TIME_UNKNOWN. */
size_t weft_perfetto_open_packet(struct buffer *out, const struct weft_host *host, int64_t time_ns);

/* As valid UTF-8. */
void weft_perfetto_put_text(struct buffer *buffer, unsigned field, const char *text, size_t length);
void weft_perfetto_put_name(struct buffer *buffer, unsigned field, const char *name);

/* The number of a name, which must last as long as the sequence. `kind` is INTERNED_EVENT_NAMES or
 * INTERNED_ANNOTATION_NAMES. No packet may be open, here and below. */
uint64_t weft_sequence_intern(struct sequence *sequence, enum proto_field kind, const char *name);

/* `parent` may be 0, and `name` NULL. */
void weft_sequence_describe_track(const struct sequence *sequence, uint64_t track, uint64_t parent,
                                  const char *name);

/* Each describes a new track of the host, and returns it. */
uint64_t weft_sequence_add_track(struct sequence *sequence, uint64_t parent, const char *name);
uint64_t weft_sequence_add_process(struct sequence *sequence, int64_t time_ns, uint32_t pid,
                                   const char *name);
uint64_t weft_sequence_add_thread(struct sequence *sequence, int64_t time_ns, uint32_t pid,
                                  uint32_t tid, const char *name);

struct track_event {
    uint64_t track;
    int64_t time_ns;
    enum track_event_type type;
    const char *name;                 /* as for weft_sequence_intern; or NULL */
    const struct buffer *annotations; /* or NULL */
};

void weft_sequence_write(struct sequence *sequence, struct track_event event);

/* Replaces `annotations` with the contexts and the payload of `event`. */
enum weft_status weft_sequence_annotate(struct sequence *sequence, const struct weft_event *event,
                                        struct buffer *annotations, struct weft_error **error);

#endif
