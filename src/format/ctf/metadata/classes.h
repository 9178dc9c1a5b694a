/* Adds stream and event classes to a schema, under the rules that both CTF versions share. */
#ifndef WEFT_FORMAT_CTF_METADATA_CLASSES_H
#define WEFT_FORMAT_CTF_METADATA_CLASSES_H

#include "format/ctf/metadata/expand.h"

struct draft_stream {
    struct stream_schema *schema;
    struct expanded scopes[SCOPE_COUNT]; /* those that its events may refer to */
    bool has_event_ids;
    struct map event_ids; /* a set */
};

/* Zero is empty. */
struct class_list {
    struct map streams; /* by id */
};

/* Takes the scopes that were expanded last. `offset` is where the class is declared. */
enum weft_status weft_classes_add_stream(struct class_list *classes,
                                         const struct expansion *expansion, uint64_t id,
                                         size_t offset, struct draft_stream **stream);

/* Finds the stream of an event, and readies `expansion` for that event's scopes. */
enum weft_status weft_classes_enter_stream(const struct class_list *classes,
                                           struct expansion *expansion, uint64_t id, size_t offset,
                                           struct draft_stream **stream);

enum weft_status weft_classes_add_event(const struct draft *draft, struct draft_stream *stream,
                                        const struct event_schema *event, size_t offset);

void weft_classes_release(struct class_list *classes);

#endif
