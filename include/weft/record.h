/* weft/record.h: records this machine, or others over ssh, by driving `perf record`.
 *
 * These calls start child processes and wait for them, so SIGCHLD must not be ignored; SIGPIPE and
 * SIGXFSZ must be. While this machine is recorded, the calling thread's priority is raised.
 */
#ifndef WEFT_RECORD_H
#define WEFT_RECORD_H

#include <weft/api.h>

enum weft_record_flag {
    WEFT_RECORD_STACKS = 1 << 0, /* samples and call chains, and the symbols to name them */
    WEFT_RECORD_SUDO = 1 << 1,   /* each host's recorder is started by `sudo -n` */
};

enum weft_record_stage {
    WEFT_RECORD_PREPARING = 0,
    WEFT_RECORD_RECORDING = 1,
    WEFT_RECORD_SAVING = 2,
};

struct weft_record_figures {
    int64_t duration_ns;
    uint64_t size_bytes;
    uint64_t events;
    uint64_t lost_events;
    uint64_t buffer_bytes; /* for each CPU */
};

/* Each list ends with a NULL, or is one. In a callback, a NULL `host` is this machine. */
struct weft_record_options {
    size_t size;
    size_t flags;
    const char *const *command; /* runs on each host, and ends the recording when it ends */
    const char *const *hosts;   /* as ssh takes them; none is this machine */
    const char *const *probes;  /* BINARY:FUNCTION */
    const char *const *without; /* see weft_record_topic */
    const char *system_root;    /* a folder that holds stand-ins for /proc, /sys and /etc */
    void *context;              /* for the callbacks, each of which may be NULL */
    /* Called several times a second. Returns how often the user has asked to stop: once ends the
     * recording, and twice gives up on the hosts that are not done. */
    unsigned (*progress)(void *context, enum weft_record_stage stage,
                         const struct weft_record_figures *figures);
    void (*warn)(void *context, const char *host, const char *warning);
    /* A line that ssh, or the command on that host, wrote. */
    void (*hear)(void *context, const char *host, const char *line);
    /* At the end, for each recording that is kept. */
    void (*report)(void *context, const char *host, const struct weft_record_figures *figures);
    int64_t duration_ns;   /* by default there is no limit */
    uint64_t last_bytes;   /* of the newest events to keep; by default all are kept */
    uint64_t buffer_bytes; /* for each CPU; by default it follows the machine's memory */
};

/* `folder` must be new, or empty and the caller's. Under sudo, the caller is who ran that: they own
 * the folder, and the command and ssh run as them. Whatever could be recorded is kept even after an
 * error, and `report` says so; if nothing was, a new folder is removed. */
WEFT_API enum weft_status weft_record(const struct weft_record_options *options, const char *folder,
                                      struct weft_error **error);

/* Gives the shell commands that record the same by "perf", "trace-cmd" or "lttng", and changes
 * nothing. The caller frees `*script`. */
WEFT_API enum weft_status weft_record_script(const struct weft_record_options *options,
                                             const char *folder, const char *recorder,
                                             char **script, struct weft_error **error);

/* The far end of a host's ssh. It takes what to record from `input`; of the options, only
 * `system_root` and `progress` count. */
WEFT_API enum weft_status weft_record_serve(const struct weft_record_options *options, int input,
                                            int output, struct weft_error **error);

/* The kinds of event that can be left out. NULL past the last. */
WEFT_API const char *weft_record_topic(size_t index, const char **summary);

#endif
