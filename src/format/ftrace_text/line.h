/* What one line is, and the columns before an event's own text. A line is given without its end. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_LINE_H
#define WEFT_FORMAT_FTRACE_TEXT_LINE_H

#include "format/ftrace_text/scan.h"

enum {
    MOST_BROKEN_BYTES = 48, /* of a name or its column, if each newline has gained two CRs */
    MOST_INSTANCE_BYTES = 272,
};

/* Those that a line may lack. */
enum column {
    COLUMN_INSTANCE = 1 << 0,
    COLUMN_TGID = 1 << 1,
    COLUMN_FLAGS = 1 << 2,
    COLUMN_TICKS = 1 << 3, /* in place of a time */
};

struct line_head {
    uint64_t time_ns;
    uint32_t cpu;
    int32_t tid;
    int32_t tgid; /* -1 if unknown */
    unsigned columns;
    unsigned task_width;      /* to which the printer pads */
    const char *instance_end; /* the line's start if it has none */
    struct text_span task;    /* with its padding */
    struct text_span flags;
    const char *body;
};

/* False if the line is not an event. */
bool weft_line_read_head(struct text_span line, struct line_head *head);

/* If a newline in the task's name breaks the columns of the first line of `text`, the dash after
 * that name; else NULL. The line then goes on to the next newline after the dash. */
const char *weft_line_find_broken_task(struct text_span text);

/* Whether the task just fills its column. What follows a newline in a name cannot pass for that. */
static ALWAYS_INLINE bool weft_line_is_aligned(const struct line_head *head)
{
    const size_t length = weft_span_length(head->task);
    return LIKELY(length == head->task_width) ||
           (length > head->task_width &&
            weft_skip_spaces(head->task.begin) + head->task_width >= head->task.end);
}

/* False for a CR that a terminal may have put before a newline. */
static inline bool weft_is_printed(const char *byte)
{
    return byte[0] != '\r' || (byte[1] != '\n' && (byte[1] != '\r' || byte[2] != '\n'));
}

/* Empty where the printer did not know it. */
struct text_span weft_line_task_name(const struct line_head *head);

/* As the kernel's `common_flags` and `common_preempt_count`. */
void weft_line_read_flags(struct text_span letters, bool is_by_trace_cmd, uint8_t *flags,
                          uint8_t *preempt_count);

enum remark_kind {
    REMARK_NONE, /* it is no part of a trace, unless it continues an event */
    REMARK_BLANK,
    REMARK_COMMENT,
    REMARK_PROMPT,
    REMARK_HEADER,  /* the first line that the kernel or trace-cmd prints */
    REMARK_ENTRIES, /* `count` were overwritten, and `kept` were not */
    REMARK_LOSS,    /* `count` on `cpu`; 0 if unknown */
};

struct remark {
    enum remark_kind kind;
    uint32_t cpu;
    uint64_t count;
    uint64_t kept;
};

/* For a line that is not an event. */
struct remark weft_line_read_remark(struct text_span line);

/* Whether text holds the CPU or time of an event, as what is left of one does. */
bool weft_holds_columns(struct text_span text);

bool weft_holds_control_bytes(struct text_span text);

static ALWAYS_INLINE struct text_span weft_line_until(const char *begin, const char *newline)
{
    while (UNLIKELY(newline > begin && newline[-1] == '\r')) {
        newline--;
    }
    return (struct text_span){begin, newline};
}

#endif
