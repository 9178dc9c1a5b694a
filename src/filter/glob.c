#include "filter/glob.h"

#include <string.h>

#include "trace/set.h"

static const char *skip_character(const char *text, const char *end)
{
    do {
        text++;
    } while (text < end && weft_continues_character(*text));
    return text;
}

/* Only the last star is ever retried, which bounds the work by the product of the two lengths. */
bool weft_glob_matches(const char *pattern, const char *text, size_t length)
{
    const char *const end = text + length;
    const char *after_star = NULL;
    const char *retry = NULL;
    while (text < end) {
        const bool escaped = pattern[0] == '\\' && pattern[1] != '\0';
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?') {
            pattern++;
            text = skip_character(text, end);
        } else if (*pattern != '\0' && pattern[escaped] == *text) {
            pattern += 1 + escaped;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = retry = skip_character(retry, end);
        } else {
            return false;
        }
    }
    while (*pattern == '*') {
        pattern++;
    }
    return *pattern == '\0';
}

const char *weft_class_short_name(const struct weft_class *event_class)
{
    /* In a counter's name, as in `cycles:u`, what follows the colon is no name. */
    const char *colon = strchr(event_class->name, ':');
    return colon && event_class->trace->producer->dialect == DIALECT_LINUX &&
                   colon[1 + strspn(colon + 1, "ukhpPGHISDWe")] != '\0'
               ? colon + 1
               : event_class->name;
}

bool weft_glob_matches_class(const char *pattern, const struct weft_class *event_class)
{
    const char *name = weft_class_short_name(event_class);
    return weft_glob_matches(pattern, event_class->name, strlen(event_class->name)) ||
           (name != event_class->name && weft_glob_matches(pattern, name, strlen(name)));
}
