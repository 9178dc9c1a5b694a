/* The patterns of fields to blank, and which of them have matched. */
#ifndef WEFT_EXPORT_CTF_REDACT_H
#define WEFT_EXPORT_CTF_REDACT_H

#include <weft/api.h>

enum pattern_use {
    PATTERN_UNUSED,
    PATTERN_MET_SOURCE, /* only a length or selector, which must stay */
    PATTERN_USED,
};

struct redaction {
    const char *const *patterns;
    size_t count;
    uint8_t *uses; /* by pattern */
};

/* Whether a pattern matches `path`, or an end of it that follows a dot. Notes `use` if so. */
bool weft_redaction_covers(struct redaction *redaction, const char *path, enum pattern_use use);

/* Fails for a pattern that blanked nothing, since its user believes something hidden. */
enum weft_status weft_redaction_check(const struct redaction *redaction, struct weft_error **error);

#endif
