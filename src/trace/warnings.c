/* Puts a set's losses and oddities into words. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "trace/group.h"

enum {
    MOST_LOSSES_TOLD = 100 /* of one trace; what the tracer did not lose is always told */
};

struct teller {
    void (*visit)(void *context, const char *warning);
    void *context;
    struct buffer text;
};

static void tell(struct teller *teller)
{
    if (!teller->text.failed) {
        teller->visit(teller->context, teller->text.bytes);
        teller->text.length = 0;
    }
}

/* In seconds from the origin, as --begin takes them and --clock-seconds prints them. */
static void append_time(struct buffer *text, const char *before, int64_t time_ns)
{
    const uint64_t magnitude = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
    weft_buffer_printf(text, "%s%s%" PRIu64 ".%09" PRIu64, before, time_ns < 0 ? "-" : "",
                       magnitude / NS_PER_SECOND, magnitude % NS_PER_SECOND);
}

static void tell_loss(struct teller *teller, struct weft_loss loss)
{
    struct buffer *text = &teller->text;
    const char *plural = weft_plural(loss.count);
    if (loss.kind == WEFT_LOSS_EVENTS && loss.count == 0) {
        weft_buffer_printf(text, "%s: the tracer discarded an unknown number of events", loss.path);
    } else if (loss.kind == WEFT_LOSS_EVENTS) {
        weft_buffer_printf(text, "%s: the tracer discarded %" PRIu64 " event%s", loss.path,
                           loss.count, plural);
    } else if (loss.kind == WEFT_LOSS_PACKETS) {
        weft_buffer_printf(text, "%s: %s%slost %" PRIu64 " packet%s", loss.path,
                           loss.cause ? loss.cause : "", loss.cause ? "; " : "", loss.count,
                           plural);
    } else if (loss.count > 0) {
        weft_buffer_printf(text, "%s; skipped %" PRIu64 " byte%s", loss.cause, loss.count, plural);
    } else {
        weft_buffer_printf(text, "%s; skipped what is missing", loss.cause);
    }
    if (loss.cpu >= 0 && (loss.kind != WEFT_LOSS_DAMAGE || loss.count > 0)) {
        weft_buffer_printf(text, " on CPU %" PRId32, loss.cpu);
    }
    const bool has_begin = loss.begin_ns != WEFT_TIME_UNKNOWN;
    const bool has_end = loss.end_ns != WEFT_TIME_UNKNOWN;
    if (has_begin) {
        append_time(text, has_end ? " between " : " after ", loss.begin_ns);
    }
    if (has_end) {
        append_time(text, has_begin ? " and " : " before ", loss.end_ns);
    }
    tell(teller);
}

static bool is_before_beginning(struct weft_loss loss)
{
    return loss.kind == WEFT_LOSS_PACKETS && loss.count == 0;
}

/* Once for a trace, as every stream of a snapshot or a chunk has such a loss. */
static void tell_beginning(struct teller *teller, const struct weft_trace *trace)
{
    struct weft_loss latest = {.end_ns = WEFT_TIME_UNKNOWN};
    size_t count = 0;
    for (size_t i = 0; i < trace->losses.count; i++) {
        const struct weft_loss loss = weft_trace_loss(trace, i);
        count += is_before_beginning(loss);
        latest = is_before_beginning(loss) && loss.end_ns >= latest.end_ns ? loss : latest;
    }
    if (count > 0) {
        weft_buffer_printf(&teller->text, "%s: the start of %zu stream%s is missing: %s",
                           trace->path, count, weft_plural(count), latest.cause);
        append_time(&teller->text, "; all have begun by ", latest.end_ns);
        tell(teller);
    }
}

static void tell_losses(struct teller *teller, const struct weft_trace *trace)
{
    uint64_t untold[] = {[WEFT_LOSS_EVENTS] = 0, [WEFT_LOSS_PACKETS] = 0};
    size_t untold_gaps = 0;
    size_t told = 0;
    const size_t count = weft_trace_loss_count(trace);
    for (size_t i = 0; i < count; i++) {
        const struct weft_loss loss = weft_trace_loss(trace, i);
        if (is_before_beginning(loss)) {
            continue;
        }
        if (told++ < MOST_LOSSES_TOLD || loss.cause) {
            tell_loss(teller, loss);
        } else {
            untold[loss.kind] += loss.count;
            untold_gaps++;
        }
    }
    if (untold_gaps > 0) {
        weft_buffer_printf(
            &teller->text,
            "%s: %zu more gaps hold %" PRIu64 " discarded events and %" PRIu64 " lost packets",
            trace->path, untold_gaps, untold[WEFT_LOSS_EVENTS], untold[WEFT_LOSS_PACKETS]);
        tell(teller);
    }
}

static void tell_oddity(struct teller *teller, const struct stream *stream, enum oddity_kind kind)
{
    pthread_mutex_lock(weft_traces_lock(stream->trace->set));
    const struct oddity oddity = stream->oddities[kind];
    pthread_mutex_unlock(weft_traces_lock(stream->trace->set));
    if (!oddity.packet ||
        (kind == ODDITY_FALSE_WRAP && stream->trace->producer->has_ordered_stamps)) {
        return;
    }
    struct buffer *text = &teller->text;
    weft_buffer_printf(text, "%s: byte %" PRIu64 ": time %s", oddity.packet->file->path,
                       oddity.packet->offset_bytes + oddity.position_bits / 8,
                       kind == ODDITY_STEP_BACK ? "goes back" : "jumps");
    append_time(text, " from ", weft_stream_time_ns(stream, oddity.from_cycles));
    append_time(text, " to ", weft_stream_time_ns(stream, oddity.to_cycles));
    if (kind == ODDITY_FALSE_WRAP) {
        weft_buffer_append_text(text,
                                ", almost exactly one period of its timestamp: two stamps may "
                                "be swapped, which looks like a wrap");
    }
    tell(teller);
}

static void tell_growth(struct teller *teller, const struct input_file *file)
{
    struct stat facts;
    if (stat(file->path, &facts) == 0 && (uint64_t)facts.st_size > file->size_bytes) {
        weft_buffer_printf(&teller->text,
                           "%s: byte %" PRIu64 ": the file grew while it was being read, and was "
                           "read only up to here",
                           file->path, file->size_bytes);
        tell(teller);
    }
}

static void tell_trace(struct teller *teller, const struct weft_trace *trace)
{
    for (size_t i = 0; i < trace->folders.count; i++) {
        const struct found_trace *folder = trace->folders.items[i];
        for (size_t k = 0; k < folder->warnings.count; k++) {
            teller->visit(teller->context, folder->warnings.items[k]);
        }
        for (size_t k = 0; folder->metadata_path && k < folder->files.count; k++) {
            tell_growth(teller, &folder->files.items[k]);
        }
    }
    for (size_t i = 0; i < trace->warnings.count; i++) {
        teller->visit(teller->context, trace->warnings.items[i]);
    }
    weft_trace_describe_skew(trace, &teller->text);
    if (teller->text.length > 0) {
        tell(teller);
    }
    tell_losses(teller, trace);
    tell_beginning(teller, trace);
    for (size_t i = 0; i < trace->streams.count; i++) {
        tell_oddity(teller, &trace->streams.items[i], ODDITY_STEP_BACK);
        tell_oddity(teller, &trace->streams.items[i], ODDITY_FALSE_WRAP);
    }
}

enum weft_status weft_traces_warn(struct weft_traces *traces, struct weft_error **error,
                                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = weft_arena_vprintf(&traces->arena, format, arguments);
    va_end(arguments);
    return kept && VECTOR_PUSH(&traces->warnings, kept) ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_traces_visit_warnings(const struct weft_traces *traces,
                                            void (*visit)(void *context, const char *warning),
                                            void *context, struct weft_error **error)
{
    struct teller teller = {visit, context, {0}};
    for (size_t i = 0; i < traces->warnings.count; i++) {
        visit(context, traces->warnings.items[i]);
    }
    for (size_t i = 0; i < traces->found.count; i++) {
        const struct found_trace *found = traces->found.items[i];
        for (size_t k = 0; found->is_left_out && k < found->warnings.count; k++) {
            visit(context, found->warnings.items[k]);
        }
    }
    for (size_t i = 0; i < traces->traces.count; i++) {
        if (!traces->traces.items[i]->outline) {
            tell_trace(&teller, traces->traces.items[i]);
        }
    }
    const bool failed = teller.text.failed;
    weft_buffer_release(&teller.text);
    return failed ? weft_fail_memory(error) : WEFT_OK;
}
