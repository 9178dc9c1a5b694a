/* The processes that a recording starts: perf, ssh and the user's command. */
#ifndef WEFT_RECORD_CHILD_H
#define WEFT_RECORD_CHILD_H

#include "record/session.h"

enum child_kind {
    CHILD_COMMAND, /* the caller's, in all ways as if a shell had started it */
    CHILD_PERF,    /* out of the terminal's reach, and it dies with this process */
    CHILD_SSH,     /* the caller's; it may ask the terminal for a password, but outlives Ctrl-C */
};

enum {
    CHILD_DESCRIPTORS = 5
};

struct child {
    const char *path;
    pid_t pid; /* 0 unless it is running */
    int status;
    int gate;    /* these two are open while it is held */
    int verdict; /* gives the errno of a failed start */
};

#define CHILD_NONE ((struct child){.gate = -1, .verdict = -1})

struct child_setup {
    enum child_kind kind;
    const char *path;
    const char *const *words;
    int descriptors[CHILD_DESCRIPTORS]; /* what become 0, 1...; -1 leaves that one as it is */
    bool is_held;                       /* until weft_child_let_go */
};

enum weft_status weft_child_start(struct session *session, const struct child_setup *setup,
                                  struct child *child, struct weft_error **error);
enum weft_status weft_child_let_go(struct child *child, struct weft_error **error);

/* Whether it has ended, or does so within that time. */
bool weft_child_await(struct child *child, int patience_ms);

/* Kills it if it is still there. */
void weft_child_end(struct child *child);

/* "exited with status 1", or "was killed by signal 9". */
const char *weft_child_fate(struct session *session, const struct child *child);

/* Both ends close on exec. */
enum weft_status weft_make_pipe(int *reading, int *writing, struct weft_error **error);

#endif
