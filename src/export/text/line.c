#include "export/text/line.h"

#include "decode/field.h"

#define AHEAD_EVENTS ((ptrdiff_t)3)

void weft_line_writer_begin(struct line_writer *writer, struct buffer *text, enum quoting quoting,
                            struct weft_debug_info *debug_info)
{
    writer->text = text;
    writer->quoting = quoting;
    writer->debug_info = debug_info;
    writer->utf8 = writer->scratch = (struct buffer){0};
}

void weft_line_writer_release(struct line_writer *writer)
{
    weft_buffer_release(&writer->utf8);
    weft_buffer_release(&writer->scratch);
}

/* What the hot loop keeps in registers. */
struct pen {
    char *out;
    const char *limit; /* LINE_SPARE_BYTES before the end of the buffer */
    const uint8_t *bytes;
    uint64_t position_bits;
};

static ALWAYS_INLINE bool pick_up(struct pen *pen, struct line_writer *writer, size_t room_bytes)
{
    pen->out = weft_buffer_reserve(writer->text, room_bytes + LINE_SPARE_BYTES);
    if (UNLIKELY(!pen->out)) {
        return false;
    }
    pen->limit = writer->text->bytes + writer->text->capacity - LINE_SPARE_BYTES;
    return true;
}

static ALWAYS_INLINE void put_down(const struct pen *pen, struct line_writer *writer)
{
    writer->text->length = (size_t)(pen->out - writer->text->bytes);
}

static ALWAYS_INLINE void enter_body(struct pen *pen, struct line_writer *writer,
                                     const struct weft_event *event,
                                     const struct operation *program)
{
    writer->event = event;
    if (UNLIKELY(program->needs_slots)) {
        weft_walk_begin(&writer->walk, event, WEFT_SCOPE_PAYLOAD);
    }
    writer->walk.limit_bits = event->view->limit_bits;
    pen->bytes = event->view->bytes;
    pen->position_bits = event->body_bits;
}

static ALWAYS_INLINE uint64_t take_integer(struct pen *pen, const struct operation *operation,
                                           bool is_signed)
{
    const uint64_t offset = (pen->position_bits + 7) / 8;
    const uint64_t top = weft_load_word(pen->bytes + offset, false) << operation->unused_bits;
    pen->position_bits = offset * 8 + operation->skip_bits;
    return is_signed ? (uint64_t)((int64_t)top >> operation->unused_bits)
                     : top >> operation->unused_bits;
}

static ALWAYS_INLINE void move(struct pen *pen, const struct operation *operation)
{
    pen->position_bits += operation->alignment_mask;
    pen->position_bits &= ~operation->alignment_mask;
    pen->position_bits += operation->skip_bits;
}

static ALWAYS_INLINE uint64_t take_any_integer(struct pen *pen, struct line_writer *writer,
                                               const struct weft_type *type)
{
    const uint64_t value = weft_load_number(type, pen->bytes, pen->position_bits);
    pen->position_bits += type->size_bits;
    writer->walk.slots[type->slot] = value;
    return value;
}

static ALWAYS_INLINE char *put_decimal(char *out, uint64_t value, const struct weft_type *type)
{
    const bool is_negative = type->kind == WEFT_KIND_SIGNED && (int64_t)value < 0;
    *out = '-';
    return weft_put_unsigned(out + is_negative, is_negative ? -value : value);
}

/* False, with nothing done, unless the text fits a chunk and needs no escape. */
static ALWAYS_INLINE bool put_short_text(struct pen *pen, const struct weft_type *type,
                                         const uint64_t *slots)
{
    const uint8_t *text = pen->bytes + pen->position_bits / 8;
    const bool is_terminated = type->extent == EXTENT_TERMINATED;
    const uint64_t size = is_terminated ? UINT64_MAX : weft_type_length(type, slots);
    const size_t plain = weft_copy_plain_chunk(pen->out, text);
    if (UNLIKELY(plain < size && text[plain] != 0)) {
        return false;
    }
    pen->out += MINIMUM(plain, size);
    pen->position_bits += 8 * (is_terminated ? plain + 1 : size);
    return true;
}

static ALWAYS_INLINE bool put_known_cpu(struct pen *pen, const struct weft_event *event)
{
    const int32_t cpu = event->view->cpu;
    if (LIKELY(cpu >= 0)) {
        pen->out = weft_put_unsigned(pen->out, (uint32_t)cpu);
    }
    return cpu >= 0;
}

static ALWAYS_INLINE bool run_rare(struct pen *pen, struct line_writer *writer,
                                   const struct operation *operation)
{
    put_down(pen, writer);
    writer->walk.bytes = pen->bytes;
    writer->walk.position_bits = pen->position_bits;
    weft_line_run_rare(writer, operation);
    pen->bytes = writer->walk.bytes;
    pen->position_bits = writer->walk.position_bits;
    return !writer->text->failed && pick_up(pen, writer, operation->room_bytes);
}

/* The pen has the program's room. False if memory runs out. */
static ALWAYS_INLINE bool run(struct pen *pen, struct line_writer *writer,
                              const struct operation *program)
{
    for (const struct operation *operation = program;; operation++) {
        pen->out = weft_put_literal(pen->out, operation->literal);
        switch (operation->kind) {
        case PUT_END:
            move(pen, operation);
            return true;
        case PUT_UNSIGNED:
            pen->out = weft_put_unsigned(pen->out, take_integer(pen, operation, false));
            continue;
        case PUT_SIGNED:
            pen->out = weft_put_signed(pen->out, (int64_t)take_integer(pen, operation, true));
            continue;
        case PUT_HEXADECIMAL:
            pen->out = weft_put_hexadecimal(pen->out, take_integer(pen, operation, false));
            continue;
        case PUT_ANY_DECIMAL:
            move(pen, operation);
            pen->out = put_decimal(pen->out, take_any_integer(pen, writer, operation->type),
                                   operation->type);
            continue;
        case PUT_ANY_HEXADECIMAL:
            move(pen, operation);
            pen->out =
                weft_put_hexadecimal(pen->out, take_any_integer(pen, writer, operation->type));
            continue;
        case PUT_TEXT:
            move(pen, operation);
            if (LIKELY(put_short_text(pen, operation->type, writer->walk.slots))) {
                continue;
            }
            break;
        case PUT_CPU:
            move(pen, operation);
            if (LIKELY(put_known_cpu(pen, writer->event))) {
                continue;
            }
            break;
        default:
            move(pen, operation);
            break;
        }
        if (!run_rare(pen, writer, operation)) {
            return false;
        }
    }
}

static ALWAYS_INLINE void run_part(struct line_writer *writer, const struct operation *part)
{
    struct pen pen = {.bytes = writer->walk.bytes, .position_bits = writer->walk.position_bits};
    if (pick_up(&pen, writer, part->room_bytes) && run(&pen, writer, part)) {
        put_down(&pen, writer);
        writer->walk.position_bits = pen.position_bits;
    }
}

static FOR_NEWER_CPU_BUT_AVX2 void run_part_on_newer_cpu(struct line_writer *writer,
                                                         const struct operation *part)
{
    run_part(writer, part);
}

void weft_line_run_part(struct line_writer *writer, const struct operation *part)
{
    if (HAS_NEWER_CPU()) {
        run_part_on_newer_cpu(writer, part);
    } else {
        run_part(writer, part);
    }
}

void weft_line_run(struct line_writer *writer, const struct operation *program)
{
    weft_walk_begin(&writer->walk, writer->event, WEFT_SCOPE_PAYLOAD);
    weft_line_run_part(writer, program);
}

/* Among thousands of streams each event is far from the last, and so are its view and its bytes. */
static ALWAYS_INLINE void fetch_ahead(const struct weft_event *const *events,
                                      const struct operation *const *programs)
{
    const struct operation *program = programs[events[1]->class_index];
    __builtin_prefetch(program);
    __builtin_prefetch(program + 1);
    const struct weft_event *near = events[AHEAD_EVENTS];
    __builtin_prefetch(near->view->bytes + near->body_bits / 8);
    __builtin_prefetch(events[2 * AHEAD_EVENTS]->view);
    __builtin_prefetch(events[3 * AHEAD_EVENTS]);
}

/* Most lines open with a long literal and the CPU. Returns the first operation that is left. */
static ALWAYS_INLINE const struct operation *
put_opening(struct pen *pen, const struct weft_event *event, const struct operation *program)
{
    const int32_t cpu = event->view->cpu;
    if (UNLIKELY(!program->is_opening || cpu < 0)) {
        return program;
    }
    weft_copy_chunk(pen->out, program->literal.bytes);
    weft_copy_chunk(pen->out + LITERAL_CHUNK_BYTES, program->literal.bytes + LITERAL_CHUNK_BYTES);
    pen->out = weft_put_unsigned(pen->out + program->literal.length, (uint32_t)cpu);
    return program + 1;
}

static ALWAYS_INLINE void put_block(struct line_writer *writer, const struct event_block *block,
                                    struct stamper *stamper,
                                    const struct operation *const *programs)
{
    struct pen pen = {0};
    if (!pick_up(&pen, writer, 0)) {
        return;
    }
    const struct weft_event *const *end = block->events + block->count;
    for (const struct weft_event *const *event = block->events; event < end; event++) {
        if (LIKELY(end - event > 3 * AHEAD_EVENTS)) {
            fetch_ahead(event, programs);
        }
        const struct operation *program = programs[(*event)->class_index];
        if (UNLIKELY(pen.limit - pen.out < (ptrdiff_t)program->room_bytes)) {
            put_down(&pen, writer);
            if (!pick_up(&pen, writer, program->room_bytes)) {
                return;
            }
        }
        pen.out = weft_put_stamp(stamper, pen.out, *event);
        enter_body(&pen, writer, *event, program);
        if (!run(&pen, writer, put_opening(&pen, *event, program))) {
            return;
        }
    }
    put_down(&pen, writer);
}

static FOR_NEWER_CPU_BUT_AVX2 void put_block_on_newer_cpu(struct line_writer *writer,
                                                          const struct event_block *block,
                                                          struct stamper *stamper,
                                                          const struct operation *const *programs)
{
    put_block(writer, block, stamper, programs);
}

void weft_line_put_block(struct line_writer *writer, const struct event_block *block,
                         struct stamper *stamper, const struct operation *const *programs)
{
    if (block->count > 0 && HAS_NEWER_CPU()) {
        put_block_on_newer_cpu(writer, block, stamper, programs);
    } else if (block->count > 0) {
        put_block(writer, block, stamper, programs);
    }
}
