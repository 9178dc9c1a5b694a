/* The tables of file descriptors of a host's threads. Every name is interned. */
#ifndef WEFT_ANALYSIS_KERNEL_DESCRIPTORS_H
#define WEFT_ANALYSIS_KERNEL_DESCRIPTORS_H

#include "base/intern.h"
#include "kernel/cut_format.h"

struct descriptor {
    const char *name; /* NULL if unknown */
    bool closes_on_exec;
};

/* Zero but for `state` is empty. */
struct descriptors {
    const struct weft_state *state;
    struct map table_by_thread;
    VECTOR(const struct weft_thread *) children; /* forked, and not yet seen to be dead */
    size_t sweep_count;                          /* how many of those call for a look */
    struct map resumed_tables;                   /* by their numbers in a cut */
    struct map resumed_owners; /* the threads that a cut says were forked in the trace */
    struct intern_set names;
    bool out_of_memory;
};

/* NULL for no text, and when memory runs out. */
const char *weft_descriptors_name(struct descriptors *descriptors, const char *text, size_t length);

struct descriptor weft_descriptors_get(struct descriptors *descriptors,
                                       const struct weft_thread *thread, int64_t number);

/* One without a name is forgotten. */
void weft_descriptors_set(struct descriptors *descriptors, const struct weft_thread *thread,
                          int64_t number, struct descriptor descriptor);

/* Both ends are included. */
void weft_descriptors_close_range(struct descriptors *descriptors, const struct weft_thread *thread,
                                  uint32_t first, uint32_t last, bool only_on_exec);

void weft_descriptors_fork(struct descriptors *descriptors, const struct weft_thread *child,
                           bool shares);
void weft_descriptors_unshare(struct descriptors *descriptors, const struct weft_thread *thread,
                              bool is_for_exec);

/* As records of a cut, and back. */
void weft_descriptors_dump(struct descriptors *descriptors, cut_taker *take, void *context);
void weft_descriptors_resume(struct descriptors *descriptors, const struct cut_record *record);

void weft_descriptors_release(struct descriptors *descriptors);

#endif
