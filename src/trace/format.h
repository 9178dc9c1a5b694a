/* What a format implements. It finds its traces, describes them with the model's classes, lists the
 * blocks of their streams, and fills batches from them. Reading makes no call for an event. */
#ifndef WEFT_TRACE_FORMAT_H
#define WEFT_TRACE_FORMAT_H

#include "model/schema_cache.h"
#include "trace/reader.h"
#include "trace/set.h"

struct address_table;

/* A thread's registers in user space, and the top of its stack, as perf copies them. */
struct user_dump {
    uint64_t register_mask;   /* by perf's numbers */
    const uint8_t *registers; /* 64 bits for each bit of the mask */
    const uint8_t *stack;
    uint32_t stack_bytes;
    bool is_32_bit;
    bool big_endian;
};

/* In the order of their calls. */
struct format {
    /* Its files are also found in folders, by `recognise`. One that names no host takes the name of
     * its folder. */
    bool is_found_in_folders;

    /* For a format held in one file. Leaves `*recognised` false, and succeeds, for another's.
     * `file` has its size, lasts only for the call, and may be a member: read it with
     * weft_file_read. */
    enum weft_status (*open)(const struct input_file *file, struct found_trace *found,
                             bool *recognised, struct weft_error **error);
    /* The same question alone, and quickly. */
    enum weft_status (*recognise)(const char *path, bool *recognised, struct weft_error **error);

    /* Sets `schema`, `format_name` and `producer`. Any thread calls it. `cache` may be NULL. */
    enum weft_status (*describe)(const struct weft_traces *set, struct found_trace *found,
                                 struct schema_cache *cache, struct weft_error **error);

    /* Optional, once all are described: where several of a `series` are one recording, makes one
     * of them hold it all, and leaves out the others. */
    enum weft_status (*join_chunks)(struct weft_traces *set, struct weft_error **error);

    /* Optional, where `files` are not on disk: gives `take` the first `limit_bytes` of one. They
     * tell whether two inputs are one recording. */
    enum weft_status (*read_file)(const struct found_trace *found, size_t index,
                                  uint64_t limit_bytes,
                                  void (*take)(void *context, const void *bytes, size_t length),
                                  void *context, struct weft_error **error);

    /* Gives streams to all the set's traces of this format, and to each its `packets`. Those are
     * the blocks at which reading can start, with or without a header in the file. A format that
     * counts discards states their running total; any other loss goes in `losses`. It is called
     * again if the traces have to be made anew. */
    enum weft_status (*list_streams)(struct weft_traces *set, struct weft_error **error);

    /* Optional, on any thread: corrects that list where it takes reading. */
    enum weft_status (*repair_stream)(struct stream *stream, struct weft_error **error);

    /* Fills an empty batch from `packet_index`, before `packet_end`, and moves the reader on. A
     * seek is a reader with that index and `position_bits` 0. The events must be whole in
     * `batch->bytes`, however they got there, with READ_SLACK_BYTES after them. It sets their
     * `cycles`, and their `time_ns` as the scan does; the caller applies clocks and the window.
     * A failure goes in `batch->error`, and follows the events so far. */
    enum weft_status (*fill)(struct reader *reader, struct batch *batch);

    /* Optional, where opening has counted the events: adds to `counts`, by class of the trace. */
    void (*add_counts)(const struct weft_trace *trace, uint64_t *counts);

    /* Optional, for stacks: the kernel's symbols, where the recording holds them; and what is too
     * bulky to be a field of an event, which is false if it has none. */
    enum weft_status (*kernel_symbols)(const struct found_trace *found,
                                       const struct address_table **symbols,
                                       struct weft_error **error);
    bool (*user_dump)(const struct weft_event *event, struct user_dump *dump);

    /* Each is given a `format_state` that is not NULL: a reader's, or a found trace's. */
    void (*release_reader)(void *state);
    void (*release_found)(void *state);
};

/* For `list_streams` of a format with one class of stream. Copies both lists. Returns NULL when
 * memory runs out. */
struct stream *weft_trace_add_stream(struct weft_trace *trace, uint64_t id, int32_t cpu,
                                     const struct packet *packets, size_t packet_count,
                                     const struct stream_loss *losses, size_t loss_count);

static inline const struct format *weft_format_of(const struct weft_trace *trace)
{
    return trace->folders.items[0]->format;
}

#endif
