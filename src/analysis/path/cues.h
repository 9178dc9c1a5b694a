/* What facts and events say about waiting, in a form that needs no state. */
#ifndef WEFT_ANALYSIS_PATH_CUES_H
#define WEFT_ANALYSIS_PATH_CUES_H

#include "analysis/path/calls.h"
#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

enum cue_kind {
    CUE_RUN,
    CUE_LOST_RUN,
    CUE_WAIT,
    CUE_TIMEOUT, /* of a call */
    CUE_EXIT,
    /* A packet that the thread sent. */
    CUE_REPLY,
    CUE_REQUEST,
    CUE_PERHAPS_REQUEST,
};

enum {
    FACTS_OF_CUES = WEFT_FACT_RUN | WEFT_FACT_WAIT | WEFT_FACT_SYSCALL
};

/* Threads are indexes. */
struct cue {
    int64_t begin_ns;
    int64_t end_ns;
    int64_t call_begin_ns; /* the thread's */
    uint32_t thread;

    /* The rest is of a wait. */
    uint32_t waker;
    int64_t waker_pid;
    const struct weft_submode *submode;
    uint8_t kind;
    uint8_t cause; /* an enum weft_cause_kind, if it was woken */
    bool is_blocked;
    bool was_woken;
    bool is_cut;
    bool is_uninterruptible;
    bool is_waker_dead;
    bool is_waker_tracer;
};

struct judged_name {
    const char *name;
    const char *process_name;
    bool is_tracer;
};

/* Zero but for `state` is new. */
struct cues {
    struct weft_state *state;
    struct map sends_by_class;
    VECTOR(struct judged_name) names; /* by thread index */
    bool has_probe; /* of sent packets, which knows their ports where net_dev_queue does not */
    struct arena arena;
};

/* If it sets `*is_wanted`, every event of the class is for weft_cue_of_event, before the state. */
enum weft_status weft_cues_bind(struct cues *cues, const struct weft_class *event_class,
                                bool *is_wanted, struct weft_error **error);
void weft_cues_release(struct cues *cues);

/* These are false if it is no cue. */
bool weft_cue_of_event(const struct cues *cues, const struct weft_event *event, struct cue *cue);
bool weft_cue_of_fact(struct cues *cues, const struct weft_fact *fact, struct cue *cue);

#endif
