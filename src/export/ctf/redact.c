#include "export/ctf/redact.h"

#include <string.h>

#include "base/error.h"
#include "filter/glob.h"

static bool matches_an_end(const char *pattern, const char *path)
{
    while (!weft_glob_matches(pattern, path, strlen(path))) {
        const char *dot = strchr(path, '.');
        if (!dot) {
            return false;
        }
        path = dot + 1;
    }
    return true;
}

bool weft_redaction_covers(struct redaction *redaction, const char *path, enum pattern_use use)
{
    bool covers = false;
    for (size_t i = 0; i < redaction->count; i++) {
        if (matches_an_end(redaction->patterns[i], path)) {
            redaction->uses[i] = MAXIMUM(redaction->uses[i], (uint8_t)use);
            covers = true;
        }
    }
    return covers;
}

enum weft_status weft_redaction_check(const struct redaction *redaction, struct weft_error **error)
{
    for (size_t i = 0; i < redaction->count; i++) {
        if (redaction->uses[i] != PATTERN_USED) {
            return weft_fail(error, WEFT_ERROR_USAGE, "cannot redact `%s`: %s",
                             redaction->patterns[i],
                             redaction->uses[i] == PATTERN_UNUSED
                                 ? "no field of the copy has that name"
                                 : "it gives the length or the form of another field");
        }
    }
    return WEFT_OK;
}
