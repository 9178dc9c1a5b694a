#include "export/csv.h"

#include <csv.h>

#include "base/error.h"
#include "decode/field.h"
#include "engine/render.h"
#include "export/text/digits.h"
#include "export/text/line.h"
#include "export/text/object.h"
#include "table/text.h"
#include "trace/set.h"

enum {
    NUMBER_BYTES = 32
};

struct row_plan {
    const char *host; /* as a cell, between its commas */
    const char *event;
    const struct operation *context;
    const struct operation *fields;
};

struct csv_writer {
    enum weft_text_use use;
    struct row_plan *plans; /* by class */
    struct arena arena;
};

static const char *prepare_cell(struct csv_writer *writer, const char *text, const char *after)
{
    struct buffer cell = {0};
    struct buffer scratch = {0};
    weft_buffer_append_text(&cell, ",");
    weft_text_append_csv(&cell, text, writer->use, &scratch);
    weft_buffer_append_text(&cell, after);
    const char *kept = cell.failed ? NULL : weft_arena_text(&writer->arena, cell.bytes);
    weft_buffer_release(&cell);
    weft_buffer_release(&scratch);
    return kept;
}

static enum weft_status prepare(void *context, const struct weft_class *event_class,
                                struct weft_error **error)
{
    struct csv_writer *writer = context;
    struct row_plan *plan = &writer->plans[event_class->index];
    plan->host = prepare_cell(writer, event_class->trace->host->name, ",");
    plan->event = prepare_cell(writer, event_class->name, ",");
    plan->context = weft_object_compile_context(event_class, &writer->arena);
    plan->fields = weft_object_compile_fields(event_class, &writer->arena);
    return plan->host && plan->event && plan->context && plan->fields ? WEFT_OK
                                                                      : weft_fail_memory(error);
}

static void put_number(struct buffer *text, int64_t value, bool is_known)
{
    char *room = weft_buffer_reserve(text, NUMBER_BYTES);
    if (room && is_known) {
        text->length += (size_t)(weft_put_signed(room, value) - room);
    }
}

/* It starts with a brace, so a spreadsheet never takes it for a formula. */
static void put_object(struct buffer *text, struct line_writer *line,
                       const struct operation *program, char after)
{
    struct buffer *json = line->text;
    json->length = 0;
    weft_line_run(line, program);
    const size_t most_bytes = 2 * json->length + 2;
    char *room = weft_buffer_reserve(text, most_bytes + 1);
    text->failed |= json->failed;
    if (room && !json->failed) {
        const size_t length = csv_write(room, most_bytes, json->bytes, json->length);
        room[length] = after;
        text->length += length + 1;
    }
}

static void format(void *context, const struct event_block *block, struct buffer *text)
{
    const struct csv_writer *writer = context;
    struct buffer json = {0};
    struct line_writer line; /* not cleared: the slots are many */
    weft_line_writer_begin(&line, &json, QUOTE_AS_JSON, NULL);
    for (size_t i = 0; i < block->count && !text->failed; i++) {
        const struct weft_event *event = line.event = block->events[i];
        const struct row_plan *plan = &writer->plans[event->class_index];
        const int32_t cpu = weft_cpu_of(event);
        put_number(text, event->time_ns, event->time_ns != WEFT_TIME_UNKNOWN);
        weft_buffer_append_text(text, plan->host);
        put_number(text, cpu, cpu >= 0);
        weft_buffer_append_text(text, plan->event);
        put_object(text, &line, plan->context, ',');
        put_object(text, &line, plan->fields, '\n');
    }
    weft_line_writer_release(&line);
    weft_buffer_release(&json);
}

enum weft_status weft_csv_write(const struct weft_traces *traces,
                                const struct weft_selection *selection, struct weft_output *output,
                                struct weft_error **error)
{
    static const char header[] = "time_ns,host,cpu,event,context,fields\n";
    TRY(weft_output_write(output, header, strlen(header), error));
    struct csv_writer writer = {.use = weft_output_is_terminal(output) ? WEFT_TEXT_FOR_TERMINAL
                                                                       : WEFT_TEXT_FOR_JSON};
    struct renderer renderer = {&writer, prepare, format, {WEFT_TIME_UNKNOWN, 0}};
    writer.plans = weft_arena_array(&writer.arena, traces->class_count, sizeof *writer.plans);
    const enum weft_status status = writer.plans
                                        ? weft_render(traces, selection, &renderer, output, error)
                                        : weft_fail_memory(error);
    weft_arena_release(&writer.arena);
    return status;
}
