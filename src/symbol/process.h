/* The history of what one process had mapped. Changes come in the order of their times, and each
 * has a serial number above all before it. False means that memory ran out. */
#ifndef WEFT_SYMBOL_PROCESS_H
#define WEFT_SYMBOL_PROCESS_H

#include "symbol/image.h"

struct mapping {
    struct weft_window lifetime;
    uint64_t serial;
    uint64_t base;
    uint64_t size_bytes;
    uint64_t offset_bytes; /* of `base` in the file, if the name says that it goes by offsets */
    struct image_name name;
    struct image *image; /* NULL until it is needed */
};

/* The mappings that one address has been the base of. */
struct region {
    uint64_t base;
    VECTOR(struct mapping) mappings;
};

/* A time in which the mappings stay the same. */
struct epoch {
    int64_t begin_ns;
    uint64_t serial;
    uint64_t birth_serial;        /* earlier mappings are of another program */
    const struct process *parent; /* whose mappings at `fork_ns` it has too; or NULL */
    int64_t fork_ns;
    int64_t leader; /* where LTTng says so, the pid of the thread with this id; else 0 */
};

/* Zero is a process with no history. */
struct process {
    VECTOR(struct region) regions; /* by base */
    uint64_t largest_bytes;
    VECTOR(struct epoch) epochs;
};

/* Begins an epoch that is like the last, and lends it. NULL when memory runs out. */
struct epoch *weft_process_change(struct process *process, int64_t time_ns, uint64_t serial);

/* What is mapped at `base` now; or NULL. */
struct mapping *weft_process_current(const struct process *process, uint64_t base);

/* In the last epoch. */
bool weft_process_map(struct process *process, struct mapping mapping);

/* NULL if the process, which may be NULL, is not known by then. */
const struct epoch *weft_process_epoch(const struct process *process, int64_t time_ns);

/* NULL if nothing is known to have been there then. */
struct mapping *weft_process_find(const struct process *process, uint64_t address, int64_t time_ns);

void weft_process_release(struct process *process);

#endif
