#include "format/ftrace_text/line.h"

#include "base/limits.h"
#include "model/clock.h"

enum {
    TASK_WIDTH = 16,
    LATENCY_TASK_WIDTH = 8,
    MOST_ID_DIGITS = 9,
    MOST_FLAGS = 8,
};

static ALWAYS_INLINE const char *skip_padding(const char *next)
{
    while (*next == ' ') {
        next++;
    }
    return next;
}

/* Each of these returns what follows its column, or NULL if the text is not one. */

static ALWAYS_INLINE const char *read_id(const char *next, uint64_t *id)
{
    const char *end = weft_read_digits(next, id);
    return end > next && end - next <= MOST_ID_DIGITS ? end : NULL;
}

static ALWAYS_INLINE const char *read_tgid(const char *next, struct line_head *head)
{
    uint64_t tgid = 0;
    next = skip_padding(next + 1);
    if (*next == '-') {
        next = weft_skip_between(next, '-', '-');
    } else if ((next = read_id(next, &tgid))) {
        head->tgid = (int32_t)tgid;
    }
    head->columns |= COLUMN_TGID;
    return next && *next == ')' ? skip_padding(next + 1) : NULL;
}

static ALWAYS_INLINE const char *read_flags(const char *next, struct line_head *head)
{
    const unsigned bytes = weft_bytes_between(next, '.', 'z');
    head->flags = (struct text_span){next, next + __builtin_ctz(~bytes)};
    head->columns |= COLUMN_FLAGS;
    const size_t count = weft_span_length(head->flags);
    return count >= 3 && count <= MOST_FLAGS ? skip_padding(head->flags.end) : NULL;
}

/* Seconds; or in the latency format microseconds and a mark for the delay; or a counter's ticks. */
static ALWAYS_INLINE const char *read_time(const char *next, struct line_head *head)
{
    static const uint32_t scales[] = {0,     100000000, 10000000, 1000000, 100000,
                                      10000, 1000,      100,      10,      1};
    uint64_t whole = 0;
    const char *end = weft_read_digits(next, &whole);
    if (UNLIKELY(end == next || end - next > 19)) {
        return NULL;
    }
    if (LIKELY(*end == '.')) {
        uint64_t fraction = 0;
        const char *first = end + 1;
        end = read_id(first, &fraction);
        if (UNLIKELY(!end || whole >= INT64_MAX / NS_PER_SECOND)) {
            return NULL;
        }
        head->time_ns = whole * NS_PER_SECOND + fraction * scales[end - first];
    } else if (end[0] == 'u' && end[1] == 's' && whole < INT64_MAX / 1000) {
        head->time_ns = whole * 1000;
        end += end[2] != '\0' && strchr(" +!#*@$", end[2]) ? 3 : 2;
    } else if (whole < INT64_MAX) {
        head->time_ns = whole;
        head->columns |= COLUMN_TICKS;
    } else {
        return NULL;
    }
    return end[0] == ':' && end[1] == ' ' ? end + 2 : NULL;
}

/* trace-cmd names an instance before the task's column. */
static void split_instance(struct line_head *head, size_t task_width)
{
    const char *colon =
        memmem(head->task.begin, weft_span_length(head->task) - task_width, ": ", 2);
    if (colon) {
        head->columns |= COLUMN_INSTANCE;
        head->instance_end = colon;
        head->task.begin = colon + 2;
    }
}

static ALWAYS_INLINE bool read_columns(const char *begin, const char *dash, struct line_head *head)
{
    uint64_t tid = 0;
    uint64_t cpu = 0;
    head->tgid = -1;
    head->columns = 0;
    head->flags = (struct text_span){begin, begin};
    const char *next = read_id(dash + 1, &tid);
    if (UNLIKELY(!next || *next != ' ')) {
        /* graph.c writes this for a thread that it does not know. */
        if (!(next = weft_after(dash, "-? "))) {
            return false;
        }
        tid = UINT32_MAX;
    }
    next = weft_skip_spaces(next);
    if (*next == '(' && !(next = read_tgid(next, head))) {
        return false;
    }
    const bool is_latency = *next != '[';
    next = read_id(next + !is_latency, &cpu);
    if (UNLIKELY(!next || cpu >= LIMIT_CPUS || (!is_latency && *next != ']'))) {
        return false;
    }
    next = is_latency ? next : skip_padding(next + 1);
    if ((!weft_is_digit(*next) && !(next = read_flags(next, head))) ||
        UNLIKELY(!(next = read_time(next, head)))) {
        return false;
    }
    next = skip_padding(next);
    if (UNLIKELY(next[0] == '(' && next[1] == '+')) { /* trace-cmd's --ts-diff */
        const char *end = weft_skip_between(next + 2, '0', '9');
        next = *end == ')' ? skip_padding(end + 1) : next;
    }
    head->body = next;
    head->tid = (int32_t)tid;
    head->cpu = (uint32_t)cpu;
    head->instance_end = begin;
    head->task = (struct text_span){begin, dash};
    head->task_width = is_latency ? LATENCY_TASK_WIDTH : TASK_WIDTH;
    if (UNLIKELY(weft_span_length(head->task) > head->task_width)) {
        split_instance(head, head->task_width);
    }
    return true;
}

/* Whether a printer could have padded a name that begins at `name`, from `column` on. */
static bool fills_column(const char *column, const char *name, const struct line_head *head)
{
    size_t length = 0;
    for (const char *next = name; next < head->task.end; next++) {
        length += weft_is_printed(next);
    }
    return length <= MINIMUM(head->task_width, TASK_WIDTH - 1) &&
           head->task.end - column >= (ptrdiff_t)head->task_width;
}

/* The rest of such a name, with the columns, would pass for a line by itself. */
static bool read_broken_head(struct text_span text, struct line_head *head)
{
    const char *name = weft_skip_spaces(text.begin);
    const char *word_end = weft_find_byte(name, text.end, ' ');
    const bool may_be_instance = word_end > name && word_end < text.end && word_end[-1] == ':' &&
                                 word_end - text.begin < MOST_INSTANCE_BYTES &&
                                 weft_find_byte(name, word_end, '\n') == word_end;
    const char *later_name = may_be_instance ? weft_skip_spaces(word_end) : name;
    const char *end = later_name + MINIMUM(text.end - later_name, MOST_BROKEN_BYTES);
    const char *dash = later_name < end ? weft_find_byte(later_name, end, '\n') : end;
    for (; (dash = weft_find_byte(dash, end, '-')) < end; dash++) {
        if (!read_columns(text.begin, dash, head)) {
            continue;
        }
        if (fills_column(text.begin, name, head)) {
            head->columns &= ~(unsigned)COLUMN_INSTANCE;
            head->task.begin = head->instance_end = text.begin;
            return true;
        }
        if (may_be_instance && fills_column(word_end + 1, later_name, head)) {
            return true;
        }
    }
    return false;
}

const char *weft_line_find_broken_task(struct text_span text)
{
    struct line_head head;
    return read_broken_head(text, &head) ? head.task.end : NULL;
}

static NEVER_INLINE bool read_unaligned_head(struct text_span line, struct line_head *head)
{
    if (read_broken_head(line, head)) {
        return true;
    }
    if (line.begin[0] == '#' && (line.begin[1] == ' ' || line.begin[1] == '#')) {
        return false;
    }
    for (const char *dash = line.begin; (dash = weft_find_byte(dash, line.end, '-')) < line.end;
         dash++) {
        if (read_columns(line.begin, dash, head)) {
            return true;
        }
    }
    return false;
}

/* A name may hold anything, even what looks like columns. So the usual place is tried first. */
bool weft_line_read_head(struct text_span line, struct line_head *head)
{
    return LIKELY(weft_span_length(line) > TASK_WIDTH && line.begin[TASK_WIDTH] == '-' &&
                  line.begin[0] != '#' &&
                  read_columns(line.begin, line.begin + TASK_WIDTH, head)) ||
           read_unaligned_head(line, head);
}

struct text_span weft_line_task_name(const struct line_head *head)
{
    struct text_span name = head->task;
    name.begin = weft_skip_spaces(weft_skip_between(name.begin, '\t', '\t'));
    /* The kernel prints <...>, and systrace the tid in those brackets. */
    if (*name.begin == '<' && name.end[-1] == '>' &&
        weft_skip_between(name.begin + 1, '.', '9') == name.end - 1) {
        name.begin = name.end;
    }
    return name;
}

static uint8_t depth_of(char digit)
{
    return (uint8_t)(weft_is_digit(digit)           ? digit - '0'
                     : digit >= 'a' && digit <= 'f' ? digit - 'a' + 10
                                                    : 0);
}

void weft_line_read_flags(struct text_span letters, bool is_by_trace_cmd, uint8_t *flags,
                          uint8_t *preempt_count)
{
    static const uint8_t masked[128] = {['d'] = 0x01, ['X'] = 0x02, ['b'] = 0x80, ['D'] = 0x81};
    static const uint8_t rescheduling[128] = {
        ['n'] = 0x04, ['p'] = 0x20, ['N'] = 0x24, ['l'] = 0x02,
        ['b'] = 0x06, ['L'] = 0x22, ['B'] = 0x26};
    static const uint8_t interrupts[128] = {
        ['h'] = 0x08, ['s'] = 0x10, ['H'] = 0x18, ['z'] = 0x40, ['Z'] = 0x48};
    const size_t count = weft_span_length(letters);
    *flags = *preempt_count = 0;
    if (count == 0) {
        return;
    }
    /* PREEMPT_RT adds a column for lazy rescheduling before that of interrupts. */
    const char *context = letters.begin + (count >= 6 ? 3 : 2);
    *flags = masked[(uint8_t)letters.begin[0]] | rescheduling[(uint8_t)letters.begin[1]] |
             interrupts[(uint8_t)*context];
    /* trace-cmd has only N, which the kernel keeps for when the preemption count agrees. */
    *flags &= is_by_trace_cmd ? 0xdf : 0xff;
    *preempt_count = (uint8_t)((count >= 4 ? depth_of(context[1]) : 0) |
                               (count >= 5 ? depth_of(letters.end[-1]) << 4 : 0));
}

static const char *after_first(struct text_span line, const char *text)
{
    const char *found = memmem(line.begin, weft_span_length(line), text, strlen(text));
    return found ? found + strlen(text) : NULL;
}

/* Few enough digits that sums of them do not overflow. */
static const char *read_count(const char *next, uint64_t *count)
{
    const char *end = next ? weft_read_digits(next, count) : NULL;
    return end && end > next && end - next <= 13 ? end : NULL;
}

static bool read_loss(struct text_span line, struct remark *remark)
{
    uint64_t cpu = 0;
    const char *next = weft_after(read_count(after_first(line, "CPU:"), &cpu), " [");
    const char *kernels = weft_after(next, "LOST ");
    next = kernels ? kernels : next;
    uint64_t count = 0;
    if (next && weft_is_digit(*next)) {
        next = weft_after(read_count(next, &count), " ");
    }
    *remark = (struct remark){.kind = REMARK_LOSS, .cpu = (uint32_t)cpu, .count = count};
    return cpu < LIMIT_CPUS && weft_after(next, kernels ? "EVENTS]" : "EVENTS DROPPED]") &&
           !weft_holds_columns(line);
}

static struct remark read_comment(struct text_span line)
{
    uint64_t kept = 0;
    uint64_t written = 0;
    const char *next = weft_after(line.begin, "# latency: ")
                           ? after_first(line, ", #")
                           : weft_after(line.begin, "# entries-in-buffer/entries-written: ");
    if (read_count(weft_after(read_count(next, &kept), "/"), &written) && written >= kept) {
        return (struct remark){.kind = REMARK_ENTRIES, .count = written - kept, .kept = kept};
    }
    return (struct remark){.kind = weft_after(line.begin, "# tracer: ") ? REMARK_HEADER
                                                                        : REMARK_COMMENT};
}

static bool is_prompt(struct text_span line)
{
    const bool has_sign = after_first(line, "$ ") || after_first(line, "# ") ||
                          after_first(line, "% ") || line.end[-1] == '$' || line.end[-1] == '#';
    return (has_sign || weft_after(line.begin, "^C")) && line.begin[0] != ' ' &&
           !weft_holds_columns(line) && !weft_holds_control_bytes(line);
}

struct remark weft_line_read_remark(struct text_span line)
{
    struct remark remark;
    uint64_t number = 0;
    if (line.begin + strspn(line.begin, " \t") == line.end) {
        return (struct remark){.kind = REMARK_BLANK};
    }
    if (line.begin[0] == '#' && !weft_holds_control_bytes(line)) {
        return read_comment(line);
    }
    if (read_loss(line, &remark)) {
        return remark;
    }
    if (read_count(weft_after(line.begin, "cpus="), &number) == line.end) {
        return (struct remark){.kind = REMARK_HEADER};
    }
    const bool is_comment =
        weft_after(read_count(weft_after(line.begin, "CPU "), &number), " is empty") == line.end ||
        read_count(weft_after(line.begin, "version = "), &number) == line.end;
    return (struct remark){.kind = is_comment        ? REMARK_COMMENT
                                   : is_prompt(line) ? REMARK_PROMPT
                                                     : REMARK_NONE};
}

bool weft_holds_columns(struct text_span text)
{
    for (const char *next = text.begin; next < text.end; next++) {
        if (*next == '.' || *next == '[') {
            const char *end = weft_skip_between(next + 1, '0', '9');
            const bool is_time = *next == '.' && end - next > 6 && end[0] == ':';
            const bool is_cpu = *next == '[' && end - next == 4 && next[1] == '0' && end[0] == ']';
            if (is_time || is_cpu) {
                return true;
            }
        }
    }
    return false;
}

bool weft_holds_control_bytes(struct text_span text)
{
    for (const char *next = text.begin; next < text.end; next++) {
        if ((uint8_t)*next < ' ' && (*next == '\0' || !strchr("\t\n\r\a\033", *next))) {
            return true;
        }
    }
    return false;
}
