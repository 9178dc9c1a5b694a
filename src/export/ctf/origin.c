/* What a copy says of its original, in its environment. */
#include <inttypes.h>
#include <weft/cursor.h>

#include "base/error.h"
#include "export/ctf/copy.h"
#include "format/ctf/missing.h"

static struct weft_window window_of(const struct trace_copy *copy)
{
    const struct weft_window kept = copy->trace->kept;
    const struct weft_window chosen = copy->selection->window ? *copy->selection->window : ALL_TIME;
    return (struct weft_window){MAXIMUM(kept.begin_ns, chosen.begin_ns),
                                MINIMUM(kept.end_ns, chosen.end_ns)};
}

/* Packet numbers carry the others. */
static bool needs_stating(const struct stream *stream, const struct stream_loss *loss)
{
    if (loss->kind != WEFT_LOSS_DAMAGE) {
        return loss->cause && loss->count > 0;
    }
    if (stream->packets.count == 0 || loss->count == 0) {
        return false;
    }
    const struct packet *first = stream->packets.items;
    const struct packet *last = first + stream->packets.count - 1;
    return (!loss->has_begin && loss->has_end) ||
           (last->skipped && last->skipped->cause == loss->cause && loss->has_begin);
}

static const char *spell_time(const struct trace_copy *copy, const struct stream *stream,
                              bool is_known, uint64_t cycles)
{
    const struct stream_class_copy *stream_class =
        &copy->stream_classes[stream->stream_class - copy->trace->decoder.stream_classes];
    if (stream_class->counts_ns) {
        const struct weft_window window = window_of(copy);
        const int64_t time_ns = weft_stream_time_ns(stream, cycles);
        cycles = weft_copy_cycles(stream_class,
                                  MINIMUM(MAXIMUM(time_ns, window.begin_ns), window.end_ns));
    }
    return is_known ? weft_arena_printf(&copy->schema->arena, "%" PRIu64, cycles) : "-";
}

static bool state_gap(struct trace_copy *copy, const struct stream *stream, size_t index)
{
    const struct stream_loss *loss = &stream->losses.items[index];
    const struct weft_loss timed = weft_stream_loss(stream, index);
    const struct weft_window window = window_of(copy);
    if (!needs_stating(stream, loss) || timed.begin_ns >= window.end_ns ||
        (loss->has_end && timed.end_ns < window.begin_ns)) {
        return true;
    }
    struct arena *arena = &copy->schema->arena;
    const char *begin = spell_time(copy, stream, loss->has_begin, loss->begin_cycles);
    const char *end = spell_time(copy, stream, loss->has_end, loss->end_cycles);
    const char *name = weft_arena_printf(arena, GAP_ENV_PREFIX "%zu", copy->schema->env.count);
    const char *text =
        begin && end
            ? weft_arena_printf(arena, "%" PRIu64 " %" PRIu64 " %" PRId32 " %" PRIu64 " %s %s",
                                stream->stream_class->schema->id, stream->id, stream->cpu,
                                loss->kind == WEFT_LOSS_DAMAGE ? 1 : loss->count, begin, end)
            : NULL;
    return name && text && VECTOR_PUSH(&copy->schema->env, (struct env_entry){name, text, 0});
}

enum weft_status weft_copy_state_origin(struct trace_copy *copy, struct weft_error **error)
{
    const struct weft_trace *trace = copy->trace;
    const struct weft_window window = window_of(copy);
    struct origin origin;
    TRY(weft_origin_of(trace, &origin, error));
    origin.is_retimed |= trace->host->map.count > 0 || trace->set->shift_ns != 0;
    origin.is_filtered |=
        copy->selection->filter || (origin.is_retimed && !weft_window_is_whole(window));
    if (!origin.is_retimed) {
        origin.window.begin_ns = MAXIMUM(origin.window.begin_ns, window.begin_ns);
        origin.window.end_ns = MINIMUM(origin.window.end_ns, window.end_ns);
    }
    bool fits = weft_origin_state(&origin, copy->schema);
    for (size_t i = 0; i < trace->streams.count; i++) {
        for (size_t k = 0; fits && k < trace->streams.items[i].losses.count; k++) {
            fits = state_gap(copy, &trace->streams.items[i], k);
        }
    }
    return fits ? WEFT_OK : weft_fail_memory(error);
}
