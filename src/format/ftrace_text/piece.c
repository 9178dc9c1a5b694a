/* Lists the lines of one piece of the text. */
#include "format/ftrace_text/piece.h"
#include "base/limits.h"
#include "format/ftrace_text/names.h"

enum {
    REACH_BYTES = LIMIT_FTRACE_TEXT_EVENT_BYTES + 1,
    /* Before a piece, to see whether its first line is the rest of another. */
    LEAD_BYTES = MOST_INSTANCE_BYTES + 2 * MOST_BROKEN_BYTES,
    USUAL_READ_BYTES = LEAD_BYTES + PIECE_BYTES + NAME_REACH_BYTES + 4096,
    MOST_READ_BYTES = LEAD_BYTES + PIECE_BYTES + NAME_REACH_BYTES + 2 * REACH_BYTES + 8,
    RUN_LINES = 4096,
    /* In each piece, for clues to the machine. */
    FIRST_EXAMINED_CALLS = 1 << 16,
    EXAMINED_CALLS = 64,
};

struct event_line {
    struct text_span text;
    struct line_head head;
    uint64_t number;
    unsigned line_count; /* more than 1 for newlines in its task's name */
};

static ALWAYS_INLINE uint64_t offset_of(const struct surveyor *surveyor, const char *byte)
{
    return surveyor->origin_bytes + (uint64_t)(byte - surveyor->bytes);
}

static void find_zero(struct surveyor *surveyor, const char *from)
{
    const char *zero = memchr(from, '\0', (size_t)(surveyor->end - from));
    surveyor->zero = zero ? zero : surveyor->end;
}

static enum weft_status read_up_to(struct surveyor *surveyor, size_t total_bytes)
{
    struct input_file *text = surveyor->recording->text;
    const uint64_t offset_bytes = offset_of(surveyor, surveyor->end);
    const size_t wanted = total_bytes - (size_t)(surveyor->end - surveyor->bytes);
    size_t length = (size_t)MINIMUM(wanted, text->size_bytes - offset_bytes);
    TRY(weft_file_read(surveyor->files, text, offset_bytes, surveyor->end, &length,
                       surveyor->error));
    surveyor->is_at_end = length < wanted;
    surveyor->end += length;
    memset(surveyor->end, '\n', READ_SLACK_BYTES);
    return WEFT_OK;
}

static enum weft_status add_run(struct surveyor *surveyor, struct line_run run)
{
    if (surveyor->findings.runs.count == LIMIT_FTRACE_TEXT_RUNS) {
        return weft_fail_in(surveyor->error, WEFT_ERROR_LIMIT, surveyor->recording->text->path,
                            "its lines fall into more than the limit of %d runs in time order",
                            LIMIT_FTRACE_TEXT_RUNS);
    }
    return VECTOR_PUSH(&surveyor->findings.runs, run) ? WEFT_OK : weft_fail_memory(surveyor->error);
}

static enum weft_status close_run(struct surveyor *surveyor, struct open_run *open)
{
    if (open->lines.count == 0) {
        return WEFT_OK;
    }
    open->run.line_count = (uint16_t)open->lines.count;
    open->lines.count = 0;
    return weft_spill_append(surveyor->recording->lists, open->lines.items,
                             open->run.line_count * sizeof *open->lines.items,
                             &open->run.list_offset)
               ? add_run(surveyor, open->run)
               : weft_fail_memory(surveyor->error);
}

static enum weft_status close_runs(struct surveyor *surveyor)
{
    for (size_t i = 0; i < surveyor->used_cpus.count; i++) {
        struct open_run *open = &surveyor->open_runs.items[surveyor->used_cpus.items[i]];
        TRY(close_run(surveyor, open));
        open->is_used = false;
        open->latest_ns = 0;
    }
    surveyor->used_cpus.count = 0;
    return WEFT_OK;
}

/* WEFT_END if there is no use in going on. */
static enum weft_status note_damage(struct surveyor *surveyor, struct text_damage damage)
{
    struct findings *findings = &surveyor->findings;
    const size_t count = findings->damage.count - surveyor->first_damage;
    if (count > 0) {
        struct text_damage *last = &findings->damage.items[findings->damage.count - 1];
        if (last->offset_bytes + last->size_bytes == damage.offset_bytes) {
            last->size_bytes += damage.size_bytes;
            return WEFT_OK;
        }
    }
    if (!VECTOR_PUSH(&findings->damage, damage)) {
        return weft_fail_memory(surveyor->error);
    }
    return surveyor->recording->salvages && count < LIMIT_FTRACE_TEXT_DAMAGE ? close_runs(surveyor)
                                                                             : WEFT_END;
}

static struct text_damage damage_to(const struct surveyor *surveyor, struct text_span line,
                                    uint64_t number, const char *cause)
{
    const char *newline = line.end + strspn(line.end, "\r");
    const bool is_cut = newline == surveyor->end && surveyor->is_at_end;
    const size_t size_bytes = (size_t)(newline - line.begin) + (newline < surveyor->end);
    struct text_damage damage = {
        offset_of(surveyor, line.begin), size_bytes, number, WEFT_ERROR_DAMAGED, cause, 0};
    if (memchr(line.begin, '\0', size_bytes)) {
        damage.cause = "the line holds NUL bytes";
    } else if (weft_span_length(line) > LIMIT_FTRACE_TEXT_EVENT_BYTES) {
        damage.status = WEFT_ERROR_LIMIT;
        damage.cause = "the line is longer than the limit of 64 KiB";
    } else if (is_cut) {
        damage.status = WEFT_ERROR_TRUNCATED;
        damage.cause = "the last line has no end, so it may have been cut";
    }
    return damage;
}

/* A late line gets a run apart from its neighbours, lest that overlap all that came between. */
static NEVER_INLINE enum weft_status begin_run(struct surveyor *surveyor,
                                               const struct line_head *head, uint64_t offset_bytes)
{
    if (!VECTOR_REACH(&surveyor->open_runs, head->cpu, (struct open_run){0})) {
        return weft_fail_memory(surveyor->error);
    }
    struct open_run *open = &surveyor->open_runs.items[head->cpu];
    if (!open->is_used && !VECTOR_PUSH(&surveyor->used_cpus, head->cpu)) {
        return weft_fail_memory(surveyor->error);
    }
    TRY(close_run(surveyor, open));
    open->is_used = true;
    open->is_late = head->time_ns < MAXIMUM(open->latest_ns, 1);
    open->run = (struct line_run){
        .offset_bytes = offset_bytes,
        .first_ns = head->time_ns,
        .cpu = head->cpu,
        .catalogue = (uint16_t)(surveyor->catalogue - surveyor->recording->catalogues)};
    return WEFT_OK;
}

static ALWAYS_INLINE bool extends_run(const struct surveyor *surveyor, const struct line_head *head)
{
    if (UNLIKELY(head->cpu >= surveyor->open_runs.count)) {
        return false;
    }
    const struct open_run *open = &surveyor->open_runs.items[head->cpu];
    return open->lines.count - 1 < RUN_LINES - 1 && head->time_ns >= open->run.last_ns &&
           (LIKELY(!open->is_late) || head->time_ns < MAXIMUM(open->latest_ns, 1));
}

static NEVER_INLINE enum weft_status
refuse_event(struct surveyor *surveyor, const struct event_line *event, enum weft_status status)
{
    if (status == WEFT_ERROR_DAMAGED) {
        return note_damage(surveyor, damage_to(surveyor, event->text, event->number,
                                               "the event's fields are garbled"));
    }
    return status == WEFT_ERROR_MEMORY ? weft_fail_memory(surveyor->error)
                                       : weft_text_fail_kinds(surveyor->recording, surveyor->error);
}

static ALWAYS_INLINE enum weft_status list_event(struct surveyor *surveyor,
                                                 const struct event_line *event)
{
    const struct line_head *head = &event->head;
    struct text_span values[PATTERN_VALUES];
    struct form *form = NULL;
    const enum weft_status status = weft_catalogue_form(
        surveyor->catalogue, (struct text_span){head->body, event->text.end}, values, &form);
    if (UNLIKELY(status != WEFT_OK)) {
        return refuse_event(surveyor, event, status);
    }
    const uint64_t offset_bytes = offset_of(surveyor, event->text.begin);
    if (UNLIKELY(form->count++ == 0)) {
        form->first_offset_bytes = offset_bytes;
    }
    if (form->clue != CLUE_NONE) {
        weft_clues_note(&surveyor->findings.clues, form, values, &surveyor->calls_left);
    }
    surveyor->findings.columns |= head->columns;
    /* systrace adds a marker at time 0. */
    if (UNLIKELY(head->time_ns == 0) && form->label->traits & TRAIT_FREE_TEXT) {
        surveyor->findings.has_undated_events = true;
    }
    if (UNLIKELY(!extends_run(surveyor, head))) {
        TRY(begin_run(surveyor, head, offset_bytes));
    }
    struct open_run *open = &surveyor->open_runs.items[head->cpu];
    const struct listed_line line = {(uint32_t)(offset_bytes - open->run.offset_bytes),
                                     (uint16_t)weft_span_length(event->text), form->number};
    open->run.last_ns = head->time_ns;
    open->run.size_bytes += line.size_bytes;
    open->latest_ns = MAXIMUM(open->latest_ns, head->time_ns);
    return VECTOR_PUSH(&open->lines, line) ? WEFT_OK : weft_fail_memory(surveyor->error);
}

/* A marker or a stack takes any line that is not the wreck of another. An unknown event, whose
 * print format may hold newlines, takes those that are indented. */
static enum weft_status continue_event(struct surveyor *surveyor, struct event_line *event,
                                       struct text_span line, bool *is_taken)
{
    const struct label *label = weft_catalogue_label(
        surveyor->catalogue, (struct text_span){event->head.body, event->text.end});
    if (!label) {
        return weft_fail_memory(surveyor->error);
    }
    const bool is_indented = line.begin[0] == ' ' || line.begin[0] == '\t';
    *is_taken = (label->traits & TRAIT_FREE_TEXT || (!label->is_spelt && is_indented)) &&
                line.end < surveyor->end &&
                line.end - event->text.begin <= LIMIT_FTRACE_TEXT_EVENT_BYTES &&
                !weft_holds_columns(line) && !weft_holds_control_bytes(line);
    event->text.end = *is_taken ? line.end : event->text.end;
    return WEFT_OK;
}

static enum weft_status note_loss(struct surveyor *surveyor, struct text_span line,
                                  struct remark remark)
{
    if (remark.cpu < surveyor->open_runs.count) {
        TRY(close_run(surveyor, &surveyor->open_runs.items[remark.cpu]));
    }
    return add_run(surveyor, (struct line_run){.offset_bytes = offset_of(surveyor, line.begin),
                                               .lost_before = remark.count,
                                               .cpu = remark.cpu});
}

/* For a line that goes on past what was read. It is the last that its piece takes. */
static enum weft_status note_long_line(struct surveyor *surveyor, struct text_span line)
{
    struct text_damage damage = damage_to(surveyor, line, surveyor->line_count, "");
    const char *newline = NULL;
    while (surveyor->recording->salvages && !newline && !surveyor->is_at_end) {
        surveyor->origin_bytes = offset_of(surveyor, surveyor->end);
        surveyor->end = surveyor->bytes;
        TRY(read_up_to(surveyor, PIECE_BYTES));
        newline = memchr(surveyor->bytes, '\n', (size_t)(surveyor->end - surveyor->bytes));
        damage.size_bytes =
            offset_of(surveyor, newline ? newline + 1 : surveyor->end) - damage.offset_bytes;
    }
    return note_damage(surveyor, damage);
}

/* `*pending` is the event before, which is listed once nothing more can belong to it. */
static NEVER_INLINE enum weft_status take_other(struct surveyor *surveyor, struct text_span line,
                                                struct event_line **pending)
{
    const struct remark remark = weft_span_length(line) <= LIMIT_FTRACE_TEXT_EVENT_BYTES
                                     ? weft_line_read_remark(line)
                                     : (struct remark){.kind = REMARK_NONE};
    const bool is_cut = line.end == surveyor->end && line.begin < line.end;
    bool is_taken = remark.kind == REMARK_BLANK && !is_cut;
    if (*pending && remark.kind == REMARK_NONE) {
        TRY(continue_event(surveyor, *pending, line, &is_taken));
    }
    if (is_taken) {
        return WEFT_OK;
    }
    TRY(*pending ? list_event(surveyor, *pending) : WEFT_OK);
    *pending = NULL;
    switch (remark.kind) {
    case REMARK_LOSS:
        return note_loss(surveyor, line, remark);
    case REMARK_ENTRIES:
        surveyor->findings.stated_events += remark.kept;
        surveyor->findings.overwritten_events += remark.count;
        return WEFT_OK;
    case REMARK_BLANK:
    case REMARK_NONE:
        return note_damage(surveyor, damage_to(surveyor, line, surveyor->line_count,
                                               "the line is not an event as ftrace prints one"));
    default:
        return WEFT_OK;
    }
}

static NEVER_INLINE enum weft_status read_on(struct surveyor *surveyor, const char *next,
                                             const char **newline)
{
    if (!surveyor->is_at_end && surveyor->end < surveyor->bytes + MOST_READ_BYTES) {
        TRY(read_up_to(surveyor, MOST_READ_BYTES));
        find_zero(surveyor, next);
    }
    *newline = rawmemchr(next, '\n');
    return WEFT_OK;
}

/* A last line with no end may have been cut anywhere, or an editor may have dropped its newline.
 * It is taken for whole if an earlier line of its event ends in the same `key=value`. */
static NEVER_INLINE bool is_whole_last_line(struct surveyor *surveyor, struct event_line *last)
{
    const struct text_span text = last->text;
    const size_t length = weft_span_length(text);
    const char *pair = memrchr(text.begin, ' ', length);
    if (!surveyor->is_at_end || !pair || length > LIMIT_FTRACE_TEXT_EVENT_BYTES ||
        memchr(text.begin, '\0', length) || !weft_line_read_head(text, &last->head)) {
        return false;
    }
    const size_t pair_bytes = (size_t)(text.end - pair);
    const size_t name_bytes = strcspn(last->head.body, " \n");
    const char *next = memchr(pair, '=', pair_bytes) ? surveyor->first : text.begin;
    for (const char *newline = NULL; next < text.begin; next = newline + 1) {
        newline = rawmemchr(next, '\n');
        const struct text_span line = weft_line_until(next, newline);
        struct line_head head;
        if (weft_span_length(line) > pair_bytes &&
            memcmp(line.end - pair_bytes, pair, pair_bytes) == 0 &&
            weft_line_read_head(line, &head) &&
            strncmp(head.body, last->head.body, name_bytes) == 0) {
            surveyor->findings.lacks_last_newline = true;
            return true;
        }
    }
    return false;
}

/* For a line that is not plainly an event. It may be the first of several that its task's name
 * makes, or hold a NUL, or have no end. */
static NEVER_INLINE void read_odd_line(struct surveyor *surveyor, struct event_line *line,
                                       const char **newline, bool *is_event)
{
    const char *begin = line->text.begin;
    const char *dash = weft_line_find_broken_task((struct text_span){begin, surveyor->end});
    for (; dash && *newline < dash; line->line_count++) {
        *newline = rawmemchr(*newline + 1, '\n');
    }
    line->text = weft_line_until(begin, *newline);
    if (*newline >= surveyor->zero) {
        find_zero(surveyor, *newline);
        *is_event = *newline == surveyor->end && is_whole_last_line(surveyor, line);
    } else if (dash) {
        *is_event = weft_span_length(line->text) <= LIMIT_FTRACE_TEXT_EVENT_BYTES &&
                    weft_line_read_head(line->text, &line->head);
    }
}

/* `*newline` is `surveyor->end` for a line that has no end there. */
static ALWAYS_INLINE enum weft_status read_line(struct surveyor *surveyor, const char *next,
                                                struct event_line *line, const char **newline,
                                                bool *is_event)
{
    *newline = rawmemchr(next, '\n');
    if (UNLIKELY(surveyor->end - *newline < NAME_REACH_BYTES)) {
        TRY(read_on(surveyor, next, newline));
    }
    line->line_count = 1;
    line->text = weft_line_until(next, *newline);
    *is_event = *newline < surveyor->zero &&
                weft_span_length(line->text) <= LIMIT_FTRACE_TEXT_EVENT_BYTES &&
                weft_line_read_head(line->text, &line->head);
    if (UNLIKELY(!*is_event || !weft_line_is_aligned(&line->head))) {
        read_odd_line(surveyor, line, newline, is_event);
    }
    return WEFT_OK;
}

/* Whether a piece may begin with this event. What follows a newline in a name can look like one. */
static NEVER_INLINE bool is_border(const struct surveyor *surveyor, const struct event_line *event)
{
    if (weft_line_is_aligned(&event->head)) {
        return true;
    }
    const char *begin = event->text.begin;
    const struct text_span around = {begin - LEAD_BYTES, surveyor->end};
    for (const char *next = around.begin + 1; next < begin; next++) {
        const char *dash = next[-1] == '\n'
                               ? weft_line_find_broken_task((struct text_span){next, around.end})
                               : NULL;
        if (dash && dash >= begin) {
            return false;
        }
    }
    return !weft_name_goes_on(around, begin - 1);
}

static enum weft_status skip_to_piece(struct surveyor *surveyor, const char **next)
{
    /* The file may have shrunk. */
    *next = (const char *)rawmemchr(MINIMUM(surveyor->first - 1, surveyor->end), '\n') + 1;
    find_zero(surveyor, MINIMUM(*next, surveyor->end));
    while (*next < surveyor->end && *next < surveyor->first + REACH_BYTES) {
        struct event_line line;
        const char *newline = NULL;
        bool is_event = false;
        TRY(read_line(surveyor, *next, &line, &newline, &is_event));
        if (is_event && newline < surveyor->end && is_border(surveyor, &line)) {
            break;
        }
        *next = newline + 1;
    }
    return WEFT_OK;
}

/* Whether `line` is the rest of a name among the fields of `event`. */
static NEVER_INLINE bool is_rest_of_name(const struct surveyor *surveyor,
                                         const struct event_line *event, struct text_span line,
                                         bool is_event)
{
    const struct text_span text = {event->head.body, surveyor->end};
    return line.end - event->text.begin <= LIMIT_FTRACE_TEXT_EVENT_BYTES &&
           (weft_name_goes_on(text, line.begin - 1) ||
            (!is_event && weft_path_goes_on(text, line.begin - 1)));
}

/* If the rest is damaged, so is the whole event. */
static NEVER_INLINE enum weft_status join_name(struct surveyor *surveyor, struct event_line *event,
                                               struct text_span line, bool *is_whole)
{
    event->text.end = line.end;
    *is_whole = line.end + strspn(line.end, "\r") < surveyor->end &&
                !memchr(line.begin, '\0', weft_span_length(line));
    return *is_whole ? WEFT_OK
                     : note_damage(surveyor, damage_to(surveyor, event->text, event->number, ""));
}

static enum weft_status scan_lines(struct surveyor *surveyor, const char *next)
{
    const char *const border = surveyor->first + PIECE_BYTES;
    struct event_line lines[2];
    struct event_line *line = lines;
    struct event_line *pending = NULL;
    const char *newline = next - 1;
    for (; newline < surveyor->end && next < border + REACH_BYTES; next = newline + 1) {
        bool is_event = false;
        TRY(read_line(surveyor, next, line, &newline, &is_event));
        if (UNLIKELY(is_event && next >= border && newline < surveyor->end) &&
            is_border(surveyor, line)) {
            break;
        }
        line->number = surveyor->line_count + 1;
        surveyor->line_count += line->line_count;
        if (UNLIKELY(!is_event || !weft_line_is_aligned(&line->head)) && pending &&
            line->line_count == 1 && is_rest_of_name(surveyor, pending, line->text, is_event)) {
            bool is_whole = false;
            TRY(join_name(surveyor, pending, line->text, &is_whole));
            pending = is_whole ? pending : NULL;
        } else if (LIKELY(is_event)) {
            TRY(LIKELY(pending) ? list_event(surveyor, pending) : WEFT_OK);
            pending = line;
            line = line == lines ? lines + 1 : lines;
        } else if (newline == surveyor->end && !surveyor->is_at_end) {
            TRY(pending ? list_event(surveyor, pending) : WEFT_OK);
            return note_long_line(surveyor, line->text);
        } else {
            struct event_line *before = pending;
            TRY(take_other(surveyor, line->text, &before));
            pending = before;
        }
    }
    return pending ? list_event(surveyor, pending) : WEFT_OK;
}

enum weft_status weft_text_survey_piece(void *context, size_t index, uint32_t worker,
                                        struct weft_error **error)
{
    const struct text_survey *survey = context;
    struct surveyor *surveyor = &survey->surveyors[worker];
    if (!surveyor->bytes && !(surveyor->bytes = malloc(MOST_READ_BYTES + READ_SLACK_BYTES))) {
        return weft_fail_memory(error);
    }
    surveyor->error = error;
    surveyor->origin_bytes =
        surveyor->recording->start_bytes + (uint64_t)index * PIECE_BYTES - LEAD_BYTES;
    surveyor->first = surveyor->bytes + LEAD_BYTES;
    memset(surveyor->bytes, '\n', LEAD_BYTES);
    surveyor->end = surveyor->bytes + (index == 0 ? LEAD_BYTES : 0);
    surveyor->line_count = 0;
    surveyor->first_damage = surveyor->findings.damage.count;
    surveyor->calls_left = index == 0 ? FIRST_EXAMINED_CALLS : EXAMINED_CALLS;
    weft_catalogue_forget_recent(surveyor->catalogue);
    TRY(read_up_to(surveyor, USUAL_READ_BYTES));
    const char *next = surveyor->first;
    if (index == 0) {
        find_zero(surveyor, next);
    } else {
        TRY(skip_to_piece(surveyor, &next));
    }
    /* A long line of an earlier piece may cover all of this one. */
    const enum weft_status status =
        next < surveyor->first + PIECE_BYTES ? scan_lines(surveyor, next) : WEFT_OK;
    survey->line_counts[index] = surveyor->line_count;
    for (size_t i = surveyor->first_damage; i < surveyor->findings.damage.count; i++) {
        surveyor->findings.damage.items[i].piece = index;
    }
    return status == WEFT_OK ? close_runs(surveyor) : status;
}
