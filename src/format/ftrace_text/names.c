#include "format/ftrace_text/names.h"

#include "format/ftrace_text/line.h"

enum {
    MOST_NAME_BYTES = 15
};

static bool is_line_end(const char *next)
{
    return next[strspn(next, "\r")] == '\n';
}

/* comm=NAME pid=7. A blank line is not taken for the end of a name. */
static bool ends_pair(const char *next)
{
    if (is_line_end(next)) {
        return next[-1] != '\n' && next[-1] != '\r';
    }
    const char *key = weft_after(next + (*next == ','), " ");
    const char *end = key;
    while (end && weft_is_word_byte(*end)) {
        end++;
    }
    return end != key && *end == '=';
}

/* [NAME], as the events of disks have it. */
static bool ends_brackets(const char *next)
{
    return *next == ']' && (next[1] == ' ' || is_line_end(next + 1));
}

/* NAME:7 [120], by trace-cmd's plugin. */
static bool ends_task(const char *next)
{
    if (*next != ':' || !weft_is_digit(next[1])) {
        return false;
    }
    next = weft_after(weft_skip_between(next + 1, '0', '9'), " [");
    return next && *weft_skip_between(next + (*next == '-'), '0', '9') == ']';
}

/* NAME-7, in a row or a banner of function_graph. */
static bool ends_drawn_task(const char *next)
{
    if (*next != '-' || !weft_is_digit(next[1])) {
        return false;
    }
    next = weft_skip_spaces(weft_skip_between(next + 1, '0', '9'));
    return *next == '|' || weft_after(next, "=> ") || is_line_end(next);
}

static const struct setting {
    const char *before;
    bool (*ends)(const char *next);
} settings[] = {{"comm=", ends_pair}, {"[", ends_brackets}, {" ", ends_task}};

static const struct setting drawn_task = {" ", ends_drawn_task};

/* Of several places where it may begin, the latest leaves the most room for its rest. */
static bool is_inside(struct text_span text, const char *newline, const struct setting *setting)
{
    const size_t before_bytes = strlen(setting->before);
    size_t length = 1;
    for (const char *begin = newline;; length += weft_is_printed(--begin)) {
        if (length > MOST_NAME_BYTES || (size_t)(begin - text.begin) < before_bytes ||
            newline - begin > MOST_BROKEN_BYTES) {
            return false;
        }
        if (memcmp(begin - before_bytes, setting->before, before_bytes) == 0) {
            break;
        }
    }
    for (const char *next = newline + 1;
         length <= MOST_NAME_BYTES && next < text.end && next - newline <= MOST_BROKEN_BYTES;
         length += weft_is_printed(next++)) {
        if (setting->ends(next)) {
            return true;
        }
    }
    return false;
}

bool weft_name_goes_on(struct text_span text, const char *newline)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (is_inside(text, newline, &settings[i])) {
            return true;
        }
    }
    return false;
}

bool weft_path_goes_on(struct text_span text, const char *newline)
{
    const char *last_key = weft_after(text.begin, "sched_process_exec:")   ? " old_pid="
                           : weft_after(text.begin, "sched_prepare_exec:") ? " comm="
                                                                           : NULL;
    if (!last_key) {
        return false;
    }
    const size_t length = (size_t)MINIMUM(text.end - text.begin, NAME_REACH_BYTES);
    const char *end = memmem(text.begin, length, last_key, strlen(last_key));
    return end && end > newline && !weft_holds_columns((struct text_span){newline, end});
}

/* A short task in the next row is near enough to pass for the end of a name. */
static bool parts_rows(struct text_span text, const char *newline)
{
    const struct text_span line = weft_line_until(text.begin, newline);
    const size_t length = weft_span_length(line);
    const char *cpu = weft_skip_spaces(newline + 1);
    return *text.begin == '#' ||
           (weft_is_digit(*cpu) && *weft_skip_between(cpu, '0', '9') == ')') ||
           (memchr(line.begin, '|', length) && strchr(";{}/", line.end[-1]));
}

const char *weft_names_find_newline(struct text_span text)
{
    const char *dash = weft_line_find_broken_task(text);
    const char *newline = rawmemchr(dash ? dash : text.begin, '\n');
    while (newline < text.end &&
           (weft_name_goes_on(text, newline) ||
            (is_inside(text, newline, &drawn_task) && !parts_rows(text, newline)))) {
        newline = rawmemchr(newline + 1, '\n');
    }
    return newline;
}
