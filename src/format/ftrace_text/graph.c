/*     10.641301 |   0)   usleep-140   |  d..2. | + 31.126 us   |      ktime_get();
 *
 * Of these columns the time, the task and the flags are optional. Without the task, a banner marks
 * each change of a CPU's thread. Any other event is drawn as a comment in C.
 */
#include "format/ftrace_text/graph.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/map.h"
#include "format/ftrace_text/line.h"
#include "format/ftrace_text/names.h"
#include "format/ftrace_text/pattern.h"
#include "io/scratch.h"
#include "model/clock.h"

enum {
    BLOCK_BYTES = 256 << 10,
    NAME_BYTES = 16,
    MOST_DEPTH = 128, /* the kernel follows calls 50 deep, and since 6.10 as far as a page allows */
};

enum row_kind {
    ROW_NONE,
    ROW_ORNAMENT,
    ROW_BANNER,
    ROW_ENTRY,
    ROW_LEAF,
    ROW_EXIT,
    ROW_COMMENT,
};

struct task {
    int32_t tid; /* -1 if unknown */
    char name[NAME_BYTES];
};

struct row {
    int64_t time_ns; /* -1 if there is none */
    uint32_t cpu;
    struct task task; /* in a banner, the one that leaves */
    struct task coming;
    struct text_span flags;
    struct text_span duration;
    struct text_span drawing; /* from the bar before it */
    size_t depth;
};

/* Of a CPU or a thread. */
struct trail {
    struct task task;
    int64_t now_ns;
    int64_t *entered_ns; /* by depth; of a thread, in a text without times */
};

struct rewriter {
    struct redrawing *redrawing;
    struct weft_error **error;
    struct map trails;
    struct arena arena;
    struct buffer block;
    struct buffer out;
    bool is_in_comment;
    bool has_times;
};

static struct text_span trimmed(const char *begin, const char *end)
{
    begin = MINIMUM(weft_skip_spaces(begin), end);
    while (end > begin && end[-1] == ' ') {
        end--;
    }
    return (struct text_span){begin, end};
}

static bool read_task(struct text_span text, struct task *task)
{
    const char *dash = memrchr(text.begin, '-', weft_span_length(text));
    uint64_t tid = 0;
    if (!dash || dash + 1 == text.end || text.end - dash > 10 ||
        weft_read_digits(dash + 1, &tid) != text.end) {
        return false;
    }
    *task = (struct task){.tid = (int32_t)tid};
    memcpy(task->name, text.begin, MINIMUM((size_t)(dash - text.begin), sizeof task->name - 1));
    return true;
}

/* Seconds, or in a latency tracer microseconds. Returns what follows the column, if it is there. */
static const char *read_time(const char *start, int64_t *time_ns)
{
    uint64_t whole = 0;
    uint64_t fraction = 0;
    const char *end = weft_read_digits(start, &whole);
    const char *next = NULL;
    *time_ns = -1;
    if (end == start || end - start > 10 || whole >= INT64_MAX / NS_PER_SECOND) {
        return start;
    }
    if (*end == '.' && weft_read_digits(end + 1, &fraction) == end + 7 &&
        (next = weft_after(end + 7, " |"))) {
        *time_ns = (int64_t)(whole * NS_PER_SECOND + fraction * 1000);
    } else if ((next = weft_after(end, " us |"))) {
        *time_ns = (int64_t)(whole * 1000);
    }
    return next ? weft_skip_spaces(next) : start;
}

static enum row_kind read_drawing(const char *bar, const char *end, struct row *row)
{
    const struct text_span call = trimmed(bar + 1, end);
    const bool has_duration = row->duration.begin < row->duration.end;
    row->drawing = (struct text_span){bar, call.end};
    row->depth = (size_t)MAXIMUM(call.begin - bar - 3, 0) / 2;
    if (call.begin == call.end) {
        return ROW_NONE;
    }
    if (weft_after(call.begin, "/* ")) {
        row->drawing.begin = MINIMUM(call.begin + strlen("/* "), call.end);
        return ROW_COMMENT;
    }
    if (*call.begin == '}') {
        return has_duration ? ROW_EXIT : ROW_NONE;
    }
    if (!memchr(call.begin, '(', weft_span_length(call))) {
        return ROW_NONE;
    }
    return has_duration                                      ? ROW_LEAF
           : memchr(call.begin, '{', weft_span_length(call)) ? ROW_ENTRY
                                                             : ROW_NONE;
}

static enum row_kind read_row(struct text_span line, struct row *row)
{
    const char *next = weft_skip_spaces(line.begin);
    if (weft_after(next, "------------------------------------------") == line.end ||
        weft_after(next, "(Overruns: ")) {
        return ROW_ORNAMENT;
    }
    *row = (struct row){.task.tid = -1};
    uint64_t cpu = 0;
    const char *start = read_time(next, &row->time_ns);
    next = weft_read_digits(start, &cpu);
    if (next == start || next - start > 5 || cpu >= LIMIT_CPUS || *next++ != ')') {
        return ROW_NONE;
    }
    row->cpu = (uint32_t)cpu;
    for (const char *bar = NULL; (bar = weft_find_byte(next, line.end, '|')) < line.end;
         next = bar + 1) {
        const struct text_span column = trimmed(next, bar);
        if (weft_after(column.begin, "==========>") || weft_after(column.begin, "<==========")) {
            return ROW_ORNAMENT;
        }
        if (column.begin == column.end || weft_notation_fits(NOTATION_MICROSECONDS, column)) {
            row->duration = column;
            return read_drawing(bar, line.end, row);
        }
        if (row->task.tid < 0 && read_task(column, &row->task)) {
            continue;
        }
        if (row->flags.begin || weft_span_length(column) > 8) {
            return ROW_NONE;
        }
        row->flags = column;
    }
    const char *arrow = memmem(next, (size_t)(line.end - next), " => ", 4);
    return arrow && read_task(trimmed(next, arrow), &row->task) &&
                   read_task(trimmed(arrow + 3, line.end), &row->coming)
               ? ROW_BANNER
               : ROW_NONE;
}

bool weft_graph_has_line(struct text_span line, bool *is_event)
{
    struct row row;
    const enum row_kind kind = read_row(line, &row);
    *is_event = kind > ROW_BANNER;
    return kind != ROW_NONE;
}

/* An idle or unknown thread goes by its CPU. NULL when memory runs out. */
static struct trail *find_trail(struct rewriter *rewriter, int32_t tid, uint32_t cpu)
{
    const uint64_t key = tid > 0 ? (uint64_t)tid << 32 : cpu;
    struct trail *trail = weft_map_get(&rewriter->trails, key);
    if (!trail && (trail = ARENA_NEW(&rewriter->arena, struct trail))) {
        trail->task.tid = -1;
        return weft_map_put(&rewriter->trails, key, trail) ? trail : NULL;
    }
    return trail;
}

/* A CPU's first banner says whose the lines before it are. */
static bool survey_line(struct rewriter *rewriter, struct text_span line)
{
    struct row row;
    const enum row_kind kind = read_row(line, &row);
    rewriter->has_times |= kind > ROW_BANNER && row.time_ns >= 0;
    if (kind != ROW_BANNER) {
        return true;
    }
    struct trail *cpu = find_trail(rewriter, -1, row.cpu);
    if (cpu && cpu->task.tid < 0) {
        cpu->task = row.task;
    }
    return cpu != NULL;
}

/* Lays the calls end to end, so that each is inside its caller. False when memory runs out. */
static bool make_up_time(struct rewriter *rewriter, enum row_kind kind, struct trail *cpu,
                         struct row *row)
{
    struct trail *thread = find_trail(rewriter, row->task.tid, row->cpu);
    if (thread && !thread->entered_ns) {
        thread->entered_ns = weft_arena_array(&rewriter->arena, MOST_DEPTH, sizeof(int64_t));
    }
    if (!thread || !thread->entered_ns) {
        return false;
    }
    int64_t *entered_ns = &thread->entered_ns[MINIMUM(row->depth, MOST_DEPTH - 1)];
    const int64_t duration_ns =
        kind == ROW_ENTRY ? 0 : (int64_t)weft_notation_number(NOTATION_MICROSECONDS, row->duration);
    row->time_ns = MINIMUM(MAXIMUM(cpu->now_ns, thread->now_ns) + 1, INT64_MAX / 2);
    if (kind == ROW_EXIT) {
        row->time_ns = MAXIMUM(row->time_ns, *entered_ns + duration_ns);
    }
    *entered_ns = kind == ROW_ENTRY ? row->time_ns : 0;
    cpu->now_ns = thread->now_ns = row->time_ns + (kind == ROW_LEAF ? duration_ns : 0);
    return true;
}

/* The end of a comment is on a later line if its text has newlines. */
static void put_comment(struct rewriter *rewriter, struct text_span text)
{
    const size_t length = weft_span_length(text);
    rewriter->is_in_comment = length < 2 || memcmp(text.end - 2, "*/", 2) != 0;
    text.end -= rewriter->is_in_comment ? 0 : 2 + (length > 2 && text.end[-3] == ' ');
    if (rewriter->has_times) {
        weft_buffer_append(&rewriter->out, text.begin, weft_span_length(text));
    }
}

/* What a program wrote, or trace_printk, is drawn bare. */
static bool names_its_event(const char *text)
{
    const char *end = text;
    while (weft_is_word_byte(*end)) {
        end++;
    }
    return (end > text && *end == ':') || weft_after(text, "<stack trace>") ||
           (weft_after(text, "sys_") && (*end == '(' || weft_after(end, " ->")));
}

static void put_event(struct rewriter *rewriter, enum row_kind kind, const struct row *row)
{
    struct buffer *out = &rewriter->out;
    if (row->task.tid < 0) {
        weft_buffer_printf(out, "%16s-?", "<...>");
    } else {
        weft_buffer_printf(out, "%16s-%" PRId32, row->task.name, row->task.tid);
    }
    weft_buffer_printf(out, " [%03" PRIu32 "] %.*s %" PRId64 ".%09" PRId64 ": ", row->cpu,
                       (int)weft_span_length(row->flags), row->flags.begin ? row->flags.begin : "",
                       row->time_ns / NS_PER_SECOND, row->time_ns % NS_PER_SECOND);
    if (kind == ROW_COMMENT) {
        weft_buffer_append_text(out,
                                names_its_event(row->drawing.begin) ? "" : "tracing_mark_write: ");
        put_comment(rewriter, row->drawing);
        return;
    }
    weft_buffer_append_text(out, kind == ROW_EXIT ? "funcgraph_exit: " : "funcgraph_entry: ");
    weft_buffer_append(out, row->duration.begin, weft_span_length(row->duration));
    weft_buffer_append(out, row->drawing.begin, weft_span_length(row->drawing));
}

/* What is left as it is will be read, or found damaged, as in any other text. */
static void put_other(struct rewriter *rewriter, struct text_span line)
{
    struct line_head head;
    const struct remark remark = weft_line_read_remark(line);
    if (rewriter->is_in_comment) {
        put_comment(rewriter, line);
    } else if (remark.kind == REMARK_ENTRIES) {
        /* The header counts two events for a leaf. */
        weft_buffer_printf(&rewriter->out, "# entries-in-buffer/entries-written: 0/%" PRIu64,
                           remark.count);
    } else if (!rewriter->has_times && weft_line_read_head(line, &head)) {
        rewriter->redrawing->left_out_count++;
    } else if (rewriter->has_times || !weft_after(line.begin, " => ")) {
        weft_buffer_append(&rewriter->out, line.begin, weft_span_length(line));
    }
}

static bool rewrite_line(struct rewriter *rewriter, struct text_span line)
{
    struct row row;
    const enum row_kind kind = read_row(line, &row);
    if (kind == ROW_NONE || (kind > ROW_BANNER && rewriter->has_times && row.time_ns < 0)) {
        put_other(rewriter, line);
        return true;
    }
    rewriter->is_in_comment = false;
    if (kind == ROW_ORNAMENT) {
        return true;
    }
    struct trail *cpu = find_trail(rewriter, -1, row.cpu);
    if (!cpu) {
        return false;
    }
    if (kind == ROW_BANNER) {
        cpu->task = row.coming;
        return true;
    }
    if (kind == ROW_COMMENT && !rewriter->has_times) {
        rewriter->redrawing->left_out_count++;
        put_comment(rewriter, row.drawing);
        return true;
    }
    row.task = row.task.tid < 0 ? cpu->task : row.task;
    if (!rewriter->has_times && !make_up_time(rewriter, kind, cpu, &row)) {
        return false;
    }
    put_event(rewriter, kind, &row);
    return true;
}

/* Returns how much of the block it has taken; the rest is the start of a line. */
static size_t take_lines(struct rewriter *rewriter, size_t length, bool is_survey, bool *fits)
{
    const char *const start = rewriter->block.bytes;
    const char *const end = start + length;
    /* The rest of a name may be in the next block. */
    const char *const limit = length == BLOCK_BYTES ? end - MOST_BROKEN_BYTES : end;
    const char *next = start;
    for (const char *newline = NULL;
         (newline = weft_names_find_newline((struct text_span){next, end})) < limit;
         next = newline + 1) {
        const struct text_span line = weft_line_until(next, newline);
        *fits &= is_survey ? survey_line(rewriter, line) : rewrite_line(rewriter, line);
        weft_buffer_append(&rewriter->out, "\n", !is_survey);
    }
    /* A line that is too long, or has no end, is passed on for the survey to complain of. */
    if (next == start) {
        weft_buffer_append(&rewriter->out, start, is_survey ? 0 : length);
        return length;
    }
    return (size_t)(next - start);
}

static enum weft_status read_text(struct rewriter *rewriter, bool is_survey)
{
    struct redrawing *redrawing = rewriter->redrawing;
    struct buffer *out = &rewriter->out;
    char *block = weft_buffer_reserve(&rewriter->block, BLOCK_BYTES + READ_SLACK_BYTES);
    bool fits = block != NULL;
    size_t taken = 1;
    for (uint64_t offset_bytes = redrawing->start_bytes;
         fits && taken > 0 && offset_bytes < redrawing->text->size_bytes; offset_bytes += taken) {
        size_t length = (size_t)MINIMUM(BLOCK_BYTES, redrawing->text->size_bytes - offset_bytes);
        TRY(weft_file_read(NULL, redrawing->text, offset_bytes, block, &length, rewriter->error));
        memset(block + length, '\n', READ_SLACK_BYTES);
        taken = take_lines(rewriter, length, is_survey, &fits);
        fits &= !out->failed;
        if (fits && out->length > 0) {
            TRY(weft_scratch_append(redrawing->descriptor, out->bytes, out->length,
                                    rewriter->error));
        }
        redrawing->size_bytes += out->length;
        out->length = 0;
    }
    return fits ? WEFT_OK : weft_fail_memory(rewriter->error);
}

enum weft_status weft_graph_rewrite(struct redrawing *redrawing, struct weft_error **error)
{
    struct rewriter rewriter = {.redrawing = redrawing, .error = error};
    enum weft_status status = read_text(&rewriter, true);
    status = status == WEFT_OK ? read_text(&rewriter, false) : status;
    redrawing->lacks_times = !rewriter.has_times;
    weft_map_release(&rewriter.trails);
    weft_arena_release(&rewriter.arena);
    weft_buffer_release(&rewriter.block);
    weft_buffer_release(&rewriter.out);
    return status;
}
