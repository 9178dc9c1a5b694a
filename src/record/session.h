/* What the parts of one recording share: the options, the caller, and texts that last until its
 * end. A failed allocation sets `out_of_memory`, which is checked before anything is started. */
#ifndef WEFT_RECORD_SESSION_H
#define WEFT_RECORD_SESSION_H

#include <sys/types.h>

#include <weft/record.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"
#include "record/events.h"

#define NS_PER_MS INT64_C(1000000)

enum {
    TICK_MS = 100, /* between two calls of `progress` */
    MESSAGE_BYTES = 2048,
};

typedef VECTOR(const char *) word_list;

struct session {
    struct weft_record_options options;
    bool leaves_out[RECORD_TOPIC_COUNT];
    uid_t caller_uid;
    gid_t caller_gid;
    bool is_under_sudo;
    int niceness; /* at the start */
    struct arena arena;
    bool out_of_memory;
};

/* Checks the options. Release the session even on failure. */
enum weft_status weft_session_begin(struct session *session,
                                    const struct weft_record_options *options,
                                    struct weft_error **error);
void weft_session_release(struct session *session);

/* Never NULL. */
const char *weft_session_text(struct session *session, const char *format, ...) PRINTF_LIKE(2);

/* Keeps a NULL after the last word. */
void weft_session_add_word(struct session *session, word_list *words, const char *word);

/* The first is about this machine. */
void weft_session_warn(const struct session *session, const char *format, ...) PRINTF_LIKE(2);
unsigned weft_session_progress(const struct session *session, enum weft_record_stage stage,
                               const struct weft_record_figures *figures);

static inline bool weft_session_has_stacks(const struct session *session)
{
    return session->options.flags & WEFT_RECORD_STACKS;
}

/* On the recording's clock. */
int64_t weft_record_now_ns(void);

/* Accepts -1, and leaves that. */
void weft_close_descriptor(int *descriptor);

#endif
