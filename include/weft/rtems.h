/* weft/rtems.h: from RTEMS event records to a CTF trace that passes for an LTTng kernel trace.
 * To read a capture without keeping its conversion, give it to weft_traces_open. */
#ifndef WEFT_RTEMS_H
#define WEFT_RTEMS_H

#include <weft/api.h>

#define WEFT_RTEMS_EVENT_COUNT 1024
#define WEFT_RTEMS_NAME_BYTES 40

/* With none of these, a file's encoding is told from its content and a connection has none. */
enum weft_rtems_flag {
    WEFT_RTEMS_BASE64 = 1 << 0,
    WEFT_RTEMS_ZLIB = 1 << 1,
    WEFT_RTEMS_LOG = 1 << 2, /* console text that holds a dump between markers */
};

struct weft_rtems_options {
    size_t size;
    size_t flags;
    const char *input_path;  /* NULL connects to the target instead */
    const char *host;        /* by default 127.0.0.1 */
    size_t port;             /* by default 1234 */
    size_t dump;             /* which dump of a log, from 1; by default the first, with a warning */
    uint64_t limit_bytes;    /* of input, before any decoding */
    const char *config_path; /* an INI file whose section [EventNames] renames events */
    void *context;           /* for the callbacks */
    /* Lends, until its next call, the text for a code address. NULL means out of memory. */
    const char *(*describe_code)(void *context, uint64_t address);
    /* Asked at least ten times a second. True ends the input after what has already arrived. */
    bool (*should_stop)(void *context);
    void (*warn)(void *context, const char *warning);
};

/* Writes `metadata` and a `stream_N` for each CPU into a folder that exists, in place of an earlier
 * conversion. A folder that holds any other trace is refused. Input that goes wrong part way is an
 * error, but the events before that place are kept, and a warning says so. After any other error
 * the folder is as it was. */
WEFT_API enum weft_status weft_rtems_convert(const struct weft_rtems_options *options,
                                             const char *folder, struct weft_error **error);

/* The name of an event, below WEFT_RTEMS_EVENT_COUNT, in the newest record format. */
WEFT_API void weft_rtems_event_name(uint32_t event, char name[WEFT_RTEMS_NAME_BYTES]);

#endif
