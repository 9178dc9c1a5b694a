/* Which recording a trace's events come from, and which part of it they are. A copy that Weft
 * writes states that in its environment. */
#ifndef WEFT_FORMAT_ORIGIN_H
#define WEFT_FORMAT_ORIGIN_H

#include "trace/set.h"

/* In the metadata of every copy. Its value is the version of the frame and of these entries. */
#define COPY_ENV_ENTRY "weft_copy"
#define OWN_ENV_PREFIX "weft_"

enum {
    COPY_VERSION = 2, /* 1 states no origin and no gaps */
    DIGEST_HEAD_BYTES = 4096,
};

struct digest {
    char text[33];
};

struct origin {
    struct digest recording;
    struct weft_window window; /* on the recording's own clock */
    bool is_stated;
    bool is_filtered; /* it may lack events of its window */
    bool is_retimed;  /* its times are not the recording's */
};

enum weft_status weft_origin_of(const struct weft_trace *trace, struct origin *origin,
                                struct weft_error **error);

/* Adds the entries to the environment of a copy. False when memory runs out. */
bool weft_origin_state(const struct origin *origin, struct schema *copy);

/* Of the environment, without Weft's own entries. */
struct digest weft_digest_environment(const struct schema *schema);

/* Of the environment, identities, and each file's size and first `limit_bytes`, in any order. */
enum weft_status weft_digest_files(const struct found_trace *found, uint64_t limit_bytes,
                                   struct digest *digest, struct weft_error **error);

#endif
