#include "analysis/spans/markers.h"

#include <string.h>

#include <weft/facts.h>

/* Takes what comes before the first bar, or all if there is none. */
static struct atrace_text take_first(struct atrace_text *rest)
{
    const char *bar = memchr(rest->bytes, '|', rest->length);
    const struct atrace_text first = {rest->bytes,
                                      bar ? (size_t)(bar - rest->bytes) : rest->length};
    rest->bytes += first.length + (bar != NULL);
    rest->length -= first.length + (bar != NULL);
    return first;
}

/* Takes what comes after the last bar. Its bytes are NULL if there is none. */
static struct atrace_text take_last(struct atrace_text *rest)
{
    const char *bar = memrchr(rest->bytes, '|', rest->length);
    if (!bar) {
        return (struct atrace_text){0};
    }
    const struct atrace_text last = {bar + 1, (size_t)(rest->bytes + rest->length - bar - 1)};
    rest->length -= last.length + 1;
    return last;
}

static int64_t number_of(struct atrace_text text)
{
    const bool is_negative = text.length > 0 && text.bytes[0] == '-';
    int64_t number = 0;
    for (size_t i = is_negative; i < text.length; i++) {
        if (text.bytes[i] < '0' || text.bytes[i] > '9' ||
            __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, text.bytes[i] - '0', &number)) {
            return WEFT_NO_NUMBER;
        }
    }
    return text.length == is_negative ? WEFT_NO_NUMBER : is_negative ? -number : number;
}

/*   B|PID|NAME                  E, or E|...
 *   S|PID|NAME|COOKIE           F|PID|NAME|COOKIE
 *   G|PID|TRACK|NAME|COOKIE     H|PID|TRACK|COOKIE, in which some releases repeat the name
 *   C|PID|NAME|VALUE */
struct atrace_marker weft_atrace_parse(const char *text, size_t length)
{
    struct atrace_marker marker = {.value = WEFT_NO_NUMBER};
    length -= length > 0 && text[length - 1] == '\n';
    if (length == 0 || (length > 1 && text[1] != '|')) {
        return marker;
    }
    const char letter = text[0];
    if (letter == 'E' || length < 3 || !memchr(text + 2, '|', length - 2)) {
        marker.kind = letter == 'E' ? ATRACE_END : ATRACE_OTHER;
        return marker;
    }
    marker.name = (struct atrace_text){text + 2, length - 2};
    marker.pid = take_first(&marker.name);
    if (letter == 'B') {
        marker.kind = ATRACE_BEGIN;
        return marker;
    }
    marker.cookie = take_last(&marker.name);
    marker.value = number_of(marker.cookie);
    marker.track = letter == 'G' || letter == 'H' ? take_first(&marker.name) : marker.name;
    marker.name = marker.name.length > 0 ? marker.name : marker.track;
    marker.kind = !marker.cookie.bytes             ? ATRACE_OTHER
                  : letter == 'S' || letter == 'G' ? ATRACE_ASYNC_BEGIN
                  : letter == 'F' || letter == 'H' ? ATRACE_ASYNC_END
                  : letter == 'C'                  ? ATRACE_COUNTER
                                                   : ATRACE_OTHER;
    return marker;
}
