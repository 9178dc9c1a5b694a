/* Brings a host to the start of a cut, with what its index may lack: raised softirqs, disk requests
 * and open files. It keeps those in an annex. */
#ifndef WEFT_EXPORT_CTF_CUT_START_H
#define WEFT_EXPORT_CTF_CUT_START_H

#include "analysis/kernel/files.h"
#include "history/history.h"

/* Zero may be released. It must last as long as the state is fed. */
struct cut_start {
    struct history *history;
    struct files files;
    bool *is_dump;                  /* by class */
    const struct weft_event *event; /* at hand; or NULL */
};

/* Leaves the state at `time_ns`, and gives `take` the records of those things. */
enum weft_status weft_cut_start_reach(struct cut_start *start, struct history *history,
                                      int64_t time_ns, cut_taker *take, void *context,
                                      struct weft_error **error);
void weft_cut_start_release(struct cut_start *start);

#endif
