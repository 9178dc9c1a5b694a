/* What one CPU's events took from other CPUs in the first reading of a capture: threads' names, and
 * times that it could not tell itself. With these, its items can be read again alone. */
#ifndef WEFT_FORMAT_RTEMS_NOTES_H
#define WEFT_FORMAT_RTEMS_NOTES_H

#include <stdint.h>

#include "base/vector.h"

enum {
    RTEMS_COMM_BYTES = 16
};

struct noted_name {
    uint32_t thread_key;
    uint64_t first_switch; /* of the CPU's, that had this name */
    char name[RTEMS_COMM_BYTES];
};

struct cpu_notes {
    VECTOR(struct noted_name) names; /* by thread and switch, once sorted */
    VECTOR(uint64_t) times;
};

void weft_rtems_notes_sort(struct cpu_notes *notes);

/* NULL if the thread had no name by then. */
const char *weft_rtems_noted_name(const struct cpu_notes *notes, uint32_t thread_key,
                                  uint64_t switch_number);

#endif
