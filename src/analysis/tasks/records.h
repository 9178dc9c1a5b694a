/* What an RTOS records of its threads beyond their switches: stacks, priorities and mutexes. */
#ifndef WEFT_ANALYSIS_TASKS_RECORDS_H
#define WEFT_ANALYSIS_TASKS_RECORDS_H

#include "analysis/tasks/schedule.h"

/* Zero is empty. */
struct rtos_records {
    struct schedule schedule;
    struct map holders; /* of mutexes */
    struct task *last_blocked;
    size_t last_block; /* among its waits */
    bool has_mutexes;
    bool has_false_stacks;
};

enum weft_status weft_rtos_records_bind(struct rtos_records *records, struct weft_run *run,
                                        const struct weft_class *event_class,
                                        struct weft_error **error);
void weft_rtos_records_release(struct rtos_records *records);

#endif
