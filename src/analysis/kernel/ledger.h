/* Charges a host's time, on the CPUs and off them, to the groups of a grouping. */
#ifndef WEFT_ANALYSIS_KERNEL_LEDGER_H
#define WEFT_ANALYSIS_KERNEL_LEDGER_H

#include "analysis/grouping.h"

/* The numbers of a group. */
enum {
    LEDGER_ON_CPU,
    LEDGER_WAIT_CPU,
    LEDGER_BLOCKED,
    LEDGER_NUMBERS,
};

/* A thread's numbers, which are found with no hashing, and reach its groups at the end. */
struct account {
    int64_t numbers[LEDGER_NUMBERS][MODE_COUNT];
};

struct ledger {
    struct weft_grouping *grouping;
    struct weft_window window;
    const struct weft_submode *const *plain; /* by mode */
    bool sums_by_mode;                       /* so a run needs one group for each mode */
    bool takes_sums;                         /* from the state, since no window clips them */
    bool uses_accounts;                      /* nor are CPUs told apart */
    VECTOR(struct account) accounts;         /* by thread */
    VECTOR(struct open_run *) runs;          /* by CPU */
};

/* In `prepare`, after the grouping's. Groups are then also told apart by `kinds` of key. */
void weft_ledger_prepare(struct ledger *ledger, struct weft_grouping *grouping, unsigned topics,
                         unsigned kinds);
enum weft_status weft_ledger_start(struct ledger *ledger, struct weft_error **error);

/* For `convert`. The filter judges time only now, when modes and names are final. */
bool weft_ledger_keeps(const struct ledger *ledger, const struct group *group);

/* Before the grouping finishes. Warns if the filter has tests that say nothing about time. */
enum weft_status weft_ledger_finish(struct ledger *ledger, struct weft_error **error);
void weft_ledger_release(struct ledger *ledger);

#endif
