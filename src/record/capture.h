/* The recording of this machine, in the steps that several hosts take together. */
#ifndef WEFT_RECORD_CAPTURE_H
#define WEFT_RECORD_CAPTURE_H

#include "record/child.h"
#include "record/inventory.h"
#include "record/probes.h"
#include "record/relay.h"

struct capture {
    struct session *session;
    const struct store *store;
    struct recorded_host host;
    struct probes probes;
    struct relay relay;
    struct inventory inventory;
    struct child perf;
    struct child command;
    const char *program; /* of the command */
    int records;         /* these four lead to perf */
    int control;
    int answers;
    int complaints;
    int nothing; /* /dev/null */
    enum weft_record_stage stage;
    int64_t begin_ns; /* 0 until it has started */
    int64_t next_read_ns;
    int64_t next_flush_ns;
    bool has_answer;
    bool has_run;
    bool is_state_saved;
    unsigned stop_count; /* as `progress` last gave it */
};

/* Release the capture even on failure. Then perf is running, but its events are off. */
enum weft_status weft_capture_prepare(struct capture *capture, struct session *session,
                                      const struct store *store, struct weft_error **error);
enum weft_status weft_capture_start(struct capture *capture, struct weft_error **error);

/* Starts the command, if there is one. */
enum weft_status weft_capture_run(struct capture *capture, struct weft_error **error);

/* Works for a tick at most, or until `other`, which may be -1, can be read. */
enum weft_status weft_capture_work(struct capture *capture, int other, bool *is_readable,
                                   struct weft_error **error);
bool weft_capture_has_command_ended(struct capture *capture);

/* Stops, and saves whatever was recorded, also after an error. Nothing is kept if the relay's
 * figures then have no events. */
enum weft_status weft_capture_finish(struct capture *capture, struct weft_error **error);
void weft_capture_release(struct capture *capture);

#endif
