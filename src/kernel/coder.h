/* What snapshots and hindsight share. Structures are saved as they are, but for their pointers:
 * each becomes an index counted from 1. */
#ifndef WEFT_KERNEL_CODER_H
#define WEFT_KERNEL_CODER_H

#include "kernel/snapshot.h"

struct coder {
    struct weft_state *state;
    bool is_packing;
    struct weft_thread *finals; /* that unpacked threads refer to, if not to the state's own */
    const char *next;           /* of the bytes that are being read */
    const char *end;
    bool has_failed;
};

struct snapshot_head {
    struct recording recording;
    int64_t now_ns;
    int64_t next_edge_ns;
    uint64_t tid_serial;
    size_t next_edge;
    size_t provisional_count;
    size_t membership_count;
    size_t thread_count;
    size_t saved_thread_count;
    size_t cpu_count;
    size_t vtid_count;
    size_t request_count;
    size_t disk_count;
    size_t vacated_count;
};

struct coder weft_coder_reading(struct weft_state *state, const struct buffer *bytes);

/* NULL or false past the end, which fails the coder. */
const char *weft_coder_skip(struct coder *coder, size_t length);
bool weft_coder_take(struct coder *coder, void *item, size_t length);

void *weft_packed_index(size_t index);

/* False for NULL, and for an index past `count`, which fails the coder. */
bool weft_unpack_index(struct coder *coder, const void *link, size_t count, size_t *index);

/* These pack or unpack, as the coder says. */
struct weft_thread *weft_code_thread_link(struct coder *coder, const struct weft_thread *link);
struct weft_submode *weft_code_submode_link(struct coder *coder, const struct weft_submode *link);
const char *weft_code_name_link(struct coder *coder, const char *link);
const struct membership *weft_code_membership_link(struct coder *coder,
                                                   const struct membership *link);
void weft_code_activity(struct coder *coder, struct weft_activity *activity);
void weft_code_thread(struct coder *coder, struct weft_thread *thread);
void weft_code_cpu(struct coder *coder, struct cpu *cpu);

/* Restores the state from the snapshot that the coder has come to. */
bool weft_snapshot_read(struct coder *coder);

#endif
