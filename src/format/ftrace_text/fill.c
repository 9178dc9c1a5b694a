/* Reads a block's lines, packs their fields, and hands them out in time order. */
#include "base/bytes.h"
#include "format/ftrace_text/recording.h"
#include "format/tracepoint/members.h"

enum {
    WINDOW_BYTES = 64 << 10,
    SKIPPED_BYTES = 4 << 10, /* copying as many of other CPUs' costs about as much as a read */
    CONTEXT_BYTES = 16,      /* its numbers and NULs */
};

struct packed_event {
    uint64_t time_ns;
    uint64_t line_offset_bytes;
    size_t offset_bytes; /* in `packed` */
    uint32_t size_bytes;
    uint32_t class_index;
};

/* The block at hand. */
struct text_reader {
    const struct text_recording *recording;
    const struct text_block *block;
    VECTOR(struct listed_line) lines;
    struct buffer text;
    struct buffer packed;
    VECTOR(struct packed_event) events;
    bool needs_sort;
};

void weft_text_release_reader(void *state)
{
    struct text_reader *own = state;
    VECTOR_RELEASE(&own->lines);
    VECTOR_RELEASE(&own->events);
    weft_buffer_release(&own->text);
    weft_buffer_release(&own->packed);
    free(own);
}

static ALWAYS_INLINE char *pack_word(char *out, uint64_t value, size_t size_bytes)
{
    weft_put_64(out, value, false);
    return out + size_bytes;
}

static ALWAYS_INLINE char *pack_text(char *out, struct text_span text)
{
    for (size_t done = 0; done < weft_span_length(text); done += SCAN_BYTES) {
        memcpy(out + done, text.begin + done, SCAN_BYTES);
    }
    out += weft_span_length(text);
    *out = '\0';
    return out + 1;
}

static NEVER_INLINE char *pack_lines(char *out, struct text_span text)
{
    for (const char *next = text.begin; next <= text.end;) {
        const char *newline = weft_find_byte(next, text.end, '\n');
        out = pack_text(out, weft_line_until(next, newline));
        out[-1] = newline < text.end ? '\n' : '\0';
        next = newline + 1;
    }
    return out;
}

static ALWAYS_INLINE char *pack_printed(char *out, struct text_span text)
{
    return UNLIKELY(weft_find_byte(text.begin, text.end, '\r') < text.end) ? pack_lines(out, text)
                                                                           : pack_text(out, text);
}

/* The innermost first, as they are printed. */
static NEVER_INLINE char *pack_stack(char *out, struct text_span text)
{
    char *const start = out;
    const char *next = text.begin;
    while ((next = memmem(next, (size_t)(text.end - next), "=> ", 3))) {
        const char *newline = weft_find_byte(next, text.end, '\n');
        out = pack_text(out, weft_line_until(next + 3, newline));
        out[-1] = ';';
        next = newline;
    }
    out += out == start;
    out[-1] = '\0';
    return out;
}

static ALWAYS_INLINE char *pack_context(char *out, const struct text_recording *recording,
                                        struct text_span line, const struct line_head *head)
{
    const unsigned columns = recording->findings.columns;
    if (columns & COLUMN_FLAGS) {
        weft_line_read_flags(head->flags, recording->found->producer.recorder == RECORDER_TRACE_CMD,
                             (uint8_t *)out, (uint8_t *)out + 1);
        out += 2;
    }
    out = pack_word(out, (uint32_t)head->tid, sizeof head->tid);
    if (columns & COLUMN_TGID) {
        out = pack_word(out, (uint32_t)head->tgid, sizeof head->tgid);
    }
    out = pack_printed(out, weft_line_task_name(head));
    if (columns & COLUMN_INSTANCE) {
        const char *begin = MINIMUM(weft_skip_spaces(line.begin), head->instance_end);
        out = pack_text(out, (struct text_span){begin, head->instance_end});
    }
    return out;
}

static ALWAYS_INLINE char *pack_value(char *out, enum notation notation, enum field_kind kind,
                                      struct text_span text, bool has_new_plugin)
{
    if (kind == FIELD_TEXT) {
        return notation == NOTATION_IGNORED ? out
               : notation == NOTATION_STACK ? pack_stack(out, text)
                                            : pack_printed(out, text);
    }
    if (kind == FIELD_ARGUMENTS) {
        uint64_t arguments[CALL_ARGUMENTS];
        weft_notation_arguments(notation, text, arguments);
        for (size_t i = 0; i < CALL_ARGUMENTS; i++) {
            out = pack_word(out, arguments[i], sizeof *arguments);
        }
        return out;
    }
    uint64_t value = weft_notation_number(notation, text);
    if (notation == NOTATION_PLUGIN_STATE && has_new_plugin && (value == 16 || value == 32)) {
        value ^= 16 | 32;
    }
    return pack_word(out, value, sizeof value);
}

/* NULL if the line is not what the survey saw. */
static ALWAYS_INLINE char *pack_line(const struct text_recording *recording,
                                     const struct form *form, struct text_span line,
                                     uint64_t *time_ns, char *out)
{
    struct line_head head;
    struct text_span values[PATTERN_VALUES];
    if (UNLIKELY(!weft_line_read_head(line, &head) ||
                 !weft_literal_is_at(&form->label->printed, head.body) ||
                 !weft_pattern_match(
                     &form->pattern,
                     weft_label_fields(form->label, (struct text_span){head.body, line.end}),
                     values))) {
        return NULL;
    }
    *time_ns = head.time_ns;
    out = pack_context(out, recording, line, &head);
    for (size_t i = 0; i < form->pattern.value_count; i++) {
        out = pack_value(out, form->pattern.values[i].notation, form->text_class->kinds[i],
                         values[i], recording->findings.clues.states & SAW_NEW_PLUGIN);
    }
    return out;
}

static enum weft_status fail_changed(const struct text_reader *own, uint64_t offset_bytes,
                                     struct weft_error **error)
{
    return weft_fail_at(error, WEFT_ERROR_DAMAGED, own->recording->text->path, offset_bytes,
                        "the file has changed since it was opened");
}

/* With one read. */
static enum weft_status pack_window(const struct reader *reader, const struct line_run *run,
                                    const struct listed_line *lines, size_t count,
                                    struct weft_error **error)
{
    struct text_reader *own = reader->format_state;
    const struct text_recording *recording = own->recording;
    const struct weft_trace *trace = reader->stream->trace;
    struct form *const *forms = recording->catalogues[run->catalogue].forms.items;
    const uint32_t start = lines[0].offset_bytes;
    const size_t wanted = lines[count - 1].offset_bytes + lines[count - 1].size_bytes - start;
    size_t length = wanted;
    char *text = weft_buffer_reserve(&own->text, wanted + READ_SLACK_BYTES);
    if (!text || !VECTOR_RESERVE(&own->events, own->events.count + count)) {
        return weft_fail_memory(error);
    }
    TRY(weft_file_read(trace->set->files, recording->text, run->offset_bytes + start, text, &length,
                       error));
    if (length < wanted || memchr(text, '\0', length)) {
        return fail_changed(own, run->offset_bytes + start, error);
    }
    memset(text + length, '\n', READ_SLACK_BYTES);
    for (const struct listed_line *line = lines; line < lines + count; line++) {
        const struct form *form = forms[line->form];
        char *begin = text + (line->offset_bytes - start);
        char *out = weft_buffer_reserve(
            &own->packed, line->size_bytes + CONTEXT_BYTES + SCAN_BYTES +
                              (form->pattern.value_count + CALL_ARGUMENTS) * sizeof(uint64_t));
        if (UNLIKELY(!out)) {
            return weft_fail_memory(error);
        }
        begin[line->size_bytes] = '\n';
        struct packed_event *event = &own->events.items[own->events.count];
        *event =
            (struct packed_event){.line_offset_bytes = run->offset_bytes + line->offset_bytes,
                                  .offset_bytes = own->packed.length,
                                  .class_index = trace->first_class_index + form->text_class->id};
        const char *end =
            pack_line(recording, form, (struct text_span){begin, begin + line->size_bytes},
                      &event->time_ns, out);
        if (UNLIKELY(!end || event->time_ns < run->first_ns || event->time_ns > run->last_ns)) {
            return fail_changed(own, event->line_offset_bytes, error);
        }
        event->size_bytes = (uint32_t)(end - out);
        own->packed.length += event->size_bytes;
        own->needs_sort |= own->events.count++ > 0 && event->time_ns < event[-1].time_ns;
    }
    return WEFT_OK;
}

static enum weft_status pack_run(const struct reader *reader, const struct line_run *run,
                                 struct weft_error **error)
{
    struct text_reader *own = reader->format_state;
    const struct text_recording *recording = own->recording;
    if (!VECTOR_RESERVE(&own->lines, run->line_count)) {
        return weft_fail_memory(error);
    }
    struct listed_line *lines = own->lines.items;
    if (!weft_spill_read(recording->lists, run->list_offset, lines,
                         run->line_count * sizeof *lines)) {
        return weft_spill_check(recording->lists, error);
    }
    struct form *const *forms = recording->catalogues[run->catalogue].forms.items;
    const bool *wanted = reader->keeps_roll ? NULL : reader->wanted_classes;
    const uint32_t first_class = reader->stream->trace->first_class_index;
    size_t count = 0;
    for (size_t i = 0; i < run->line_count; i++) {
        lines[count] = lines[i];
        count += !wanted || wanted[first_class + forms[lines[i].form]->text_class->id];
    }
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && lines[end].offset_bytes - lines[first].offset_bytes < WINDOW_BYTES &&
               lines[end].offset_bytes - lines[end - 1].offset_bytes < SKIPPED_BYTES) {
            end++;
        }
        TRY(pack_window(reader, run, lines + first, end - first, error));
    }
    return WEFT_OK;
}

static int compare_events(const void *left, const void *right)
{
    const struct packed_event *a = left;
    const struct packed_event *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->line_offset_bytes, b->line_offset_bytes);
}

static enum weft_status load_block(const struct reader *reader, const struct text_block *block,
                                   struct weft_error **error)
{
    struct text_reader *own = reader->format_state;
    own->packed.length = own->events.count = 0;
    own->needs_sort = false;
    own->block = NULL;
    for (size_t i = 0; i < block->run_count; i++) {
        TRY(pack_run(reader, &own->recording->findings.runs.items[block->first_run + i], error));
    }
    if (own->needs_sort) {
        VECTOR_SORT(&own->events, compare_events);
    }
    own->block = block;
    return WEFT_OK;
}

/* A reader's position counts its block's events. */
static bool hand_out(struct reader *reader, struct batch *batch)
{
    const struct text_reader *own = reader->format_state;
    const uint64_t origin_ns = (uint64_t)weft_stream_local_ns(reader->stream, 0);
    struct buffer *bytes = &batch->bytes;
    for (;
         reader->position_bits < own->events.count && batch->event_count < batch->event_capacity &&
         (bytes->length < batch->read_bytes || batch->event_count == 0);
         reader->position_bits++) {
        const struct packed_event *event = &own->events.items[reader->position_bits];
        char *out = weft_buffer_reserve(bytes, event->size_bytes + READ_SLACK_BYTES);
        if (UNLIKELY(!out)) {
            return false;
        }
        memcpy(out, own->packed.bytes + event->offset_bytes, event->size_bytes);
        batch->events[batch->event_count++] =
            (struct weft_event){(int64_t)(origin_ns + event->time_ns), event->time_ns, batch->views,
                                event->class_index, (uint32_t)bytes->length * 8};
        bytes->length += event->size_bytes;
        batch->all_cycles = reader->cycles = event->time_ns;
    }
    return true;
}

void weft_text_add_counts(const struct weft_trace *trace, uint64_t *counts)
{
    const struct text_recording *recording = trace->folders.items[0]->format_state;
    for (size_t i = 0; i < trace->class_count; i++) {
        const struct text_class *text_class = recording->classes.by_number.items[i]->value;
        counts[i] += text_class->count;
    }
}

enum weft_status weft_text_fill(struct reader *reader, struct batch *batch)
{
    const struct stream *stream = reader->stream;
    const struct text_recording *recording = stream->trace->folders.items[0]->format_state;
    if (!reader->format_state) {
        reader->format_state = calloc(1, sizeof(struct text_reader));
    }
    struct text_reader *own = reader->format_state;
    batch->bytes.length = 0;
    if (!own || (reader->keeps_roll && !weft_batch_open_roll(batch)) ||
        !weft_buffer_reserve(&batch->bytes, CPU_HEAD_BYTES + READ_SLACK_BYTES)) {
        return weft_fail_memory(&batch->error);
    }
    own->recording = recording;
    const struct text_cpu *cpu = &recording->cpus.items[stream - stream->trace->streams.items];
    if (own->block != &cpu->blocks.items[reader->packet_index]) {
        TRY(load_block(reader, &cpu->blocks.items[reader->packet_index], &batch->error));
    }
    pack_word(batch->bytes.bytes, (uint32_t)stream->cpu, CPU_HEAD_BYTES);
    batch->bytes.length = CPU_HEAD_BYTES;
    if (!hand_out(reader, batch)) {
        batch->event_count = 0;
        return weft_fail_memory(&batch->error);
    }
    const struct packet *packet = &stream->packets.items[reader->packet_index];
    struct packet_view *view = weft_batch_add_view(batch, stream, packet);
    view->head = view->bytes = (const uint8_t *)batch->bytes.bytes;
    view->limit_bits = (uint64_t)batch->bytes.length * 8;
    memset(batch->bytes.bytes + batch->bytes.length, 0, READ_SLACK_BYTES);
    if (reader->position_bits >= own->events.count) {
        batch->scanned_bytes = packet->content_bits / 8;
        reader->packet_index++;
        reader->position_bits = 0;
    }
    return WEFT_OK;
}
