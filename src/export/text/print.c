#include "base/error.h"
#include "base/options.h"
#include "export/text/layout.h"
#include "export/text/line.h"
#include "export/text/object.h"
#include "trace/set.h"

struct printer {
    const struct layout *layout; /* NULL for JSON */
    struct weft_debug_info *debug_info;
    const struct operation **programs; /* by class */
    struct arena arena;
};

static enum weft_status compile(void *context, const struct weft_class *event_class,
                                struct weft_error **error)
{
    struct printer *printer = context;
    const struct operation *program =
        printer->layout ? weft_layout_compile(printer->layout, event_class, &printer->arena)
                        : weft_object_compile(event_class, &printer->arena);
    printer->programs[event_class->index] = program;
    return program ? WEFT_OK : weft_fail_memory(error);
}

static void format(void *context, const struct event_block *block, struct buffer *text)
{
    static const char object_start[sizeof OBJECT_START + LITERAL_CHUNK_BYTES] = OBJECT_START;
    static const struct stamp_style object_stamp = {
        .flags = WEFT_PRINT_NO_DELTA,
        .is_integer = true,
        .before_time = {object_start, sizeof OBJECT_START - 1},
    };
    const struct printer *printer = context;
    const struct layout *layout = printer->layout;
    struct stamper stamper = {.style = layout ? &layout->stamp : &object_stamp,
                              .previous = block->before};
    struct line_writer writer; /* not cleared: the slots are many */
    weft_line_writer_begin(&writer, text, layout ? layout->notation.quoting : QUOTE_AS_JSON,
                           printer->debug_info);
    weft_line_put_block(&writer, block, &stamper, printer->programs);
    weft_line_writer_release(&writer);
}

static enum weft_status print(const struct weft_traces *traces,
                              const struct weft_selection *selection, struct printer *printer,
                              int64_t *previous_ns, struct weft_output *output,
                              struct weft_error **error)
{
    struct renderer renderer = {printer, compile, format, {*previous_ns, 0}};
    printer->programs = calloc(traces->class_count + 1, sizeof(struct operation *));
    const enum weft_status status = printer->programs
                                        ? weft_render(traces, selection, &renderer, output, error)
                                        : weft_fail_memory(error);
    *previous_ns = renderer.last.time_ns;
    free(printer->programs);
    return status;
}

enum weft_status weft_print(const struct weft_traces *traces,
                            const struct weft_selection *selection,
                            const struct weft_print_options *options, struct weft_output *output,
                            struct weft_error **error)
{
    struct weft_print_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    TRY(weft_options_check_flags(known.flags, WEFT_PRINT_COLOR, error));
    struct layout layout;
    struct printer printer = {.layout = &layout, .debug_info = known.debug_info};
    /* A time does not tell the cycles of the line before. */
    const bool continues = known.previous_ns && !(known.flags & WEFT_PRINT_CLOCK_CYCLES);
    int64_t no_time_ns = WEFT_TIME_UNKNOWN;
    enum weft_status status =
        weft_layout_choose(&layout, &known, weft_output_is_terminal(output), &printer.arena, error);
    if (status == WEFT_OK) {
        status = print(traces, selection, &printer, continues ? known.previous_ns : &no_time_ns,
                       output, error);
    }
    weft_arena_release(&printer.arena);
    return status;
}

enum weft_status weft_print_jsonl(const struct weft_traces *traces,
                                  const struct weft_selection *selection,
                                  struct weft_output *output, struct weft_error **error)
{
    struct printer printer = {0};
    int64_t no_time_ns = WEFT_TIME_UNKNOWN;
    const enum weft_status status = print(traces, selection, &printer, &no_time_ns, output, error);
    weft_arena_release(&printer.arena);
    return status;
}
