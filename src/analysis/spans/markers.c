#include "analysis/spans/markers.h"

#include <string.h>

#include "base/compiler.h"
#include "decode/class.h"

enum weft_status weft_marker_find_text(const struct weft_class *event_class,
                                       const struct weft_field **text, struct weft_error **error)
{
    /* The kernel's text names one after the function that took it, or `0`. */
    static const char *const names[] = {"print", "ftrace:print", "tracing_mark_write", "0"};
    *text = NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(event_class->name, names[i]) == 0) {
            return weft_class_find_field(event_class, "fields.buf", text, error);
        }
    }
    return WEFT_OK;
}

/* B|PID|NAME is ended by E or E|..., and S|PID|NAME|COOKIE by the same with F. */
bool weft_marker_parse(const char *text, size_t length, struct marker *marker)
{
    length -= length > 0 && text[length - 1] == '\n';
    if (length == 0 || (length > 1 && text[1] != '|')) {
        return false;
    }
    *marker = (struct marker){.is_begin = text[0] == 'B' || text[0] == 'S'};
    if (text[0] == 'E') {
        return true;
    }
    const char *bar = length > 2 ? memchr(text + 2, '|', length - 2) : NULL;
    if (!bar) {
        return false;
    }
    marker->name = bar + 1;
    marker->name_length = (size_t)(text + length - marker->name);
    if (text[0] != 'S' && text[0] != 'F') {
        return text[0] == 'B';
    }
    const char *cookie = memrchr(marker->name, '|', marker->name_length);
    marker->name_length = cookie ? (size_t)(cookie - marker->name) : 0;
    marker->identity = text + 2;
    marker->identity_length = length - 2;
    return cookie;
}
