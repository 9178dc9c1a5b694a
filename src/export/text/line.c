#include "export/text/line.h"

#include "decode/field.h"

#define AHEAD_EVENTS ((size_t)3)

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
    /* The position: `spare_bits` before this byte, where most values start. */
    const uint8_t *next;
    uint64_t spare_bits;
    bool is_newer_cpu; /* known as it is compiled */
};

static ALWAYS_INLINE void stand_at(struct pen *pen, const uint8_t *bytes, uint64_t position_bits)
{
    pen->next = bytes + (position_bits + 7) / 8;
    pen->spare_bits = -position_bits % 8;
}

static ALWAYS_INLINE void pass_bytes(struct pen *pen, size_t count)
{
    pen->next += count;
    pen->spare_bits = 0;
}

/* Where the operation's value starts, in the walk's bytes. */
static ALWAYS_INLINE uint64_t place_of(const struct pen *pen, const struct line_writer *writer,
                                       const struct operation *operation)
{
    const uint64_t position_bits = (uint64_t)(pen->next - writer->walk.bytes) * 8 - pen->spare_bits;
    return weft_align_up(position_bits, operation->alignment_mask + 1) + operation->skip_bits;
}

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
    writer->walk.bytes = event->view->bytes;
    stand_at(pen, writer->walk.bytes, event->body_bits);
}

static ALWAYS_INLINE uint64_t take_integer(struct pen *pen, const struct operation *operation,
                                           bool is_signed)
{
    const uint64_t top = weft_load_word(pen->next, false) << operation->unused_bits;
    pass_bytes(pen, operation->size_bytes);
    return is_signed ? (uint64_t)((int64_t)top >> operation->unused_bits)
                     : top >> operation->unused_bits;
}

static ALWAYS_INLINE uint64_t take_any_integer(struct pen *pen, struct line_writer *writer,
                                               const struct operation *operation)
{
    const struct weft_type *type = operation->type;
    const uint64_t position_bits = place_of(pen, writer, operation);
    const uint64_t value = weft_load_number(type, writer->walk.bytes, position_bits);
    stand_at(pen, writer->walk.bytes, position_bits + type->size_bits);
    writer->walk.slots[type->slot] = value;
    return value;
}

static ALWAYS_INLINE char *put_decimal(char *out, uint64_t value, const struct weft_type *type)
{
    const bool is_negative = type->kind == WEFT_KIND_SIGNED && (int64_t)value < 0;
    *out = '-';
    return weft_put_unsigned(out + is_negative, is_negative ? -value : value);
}

static ALWAYS_INLINE void put_hexadecimal(struct pen *pen, uint64_t value)
{
    pen->out = pen->is_newer_cpu ? weft_vector_put_hexadecimal(pen->out, value)
                                 : weft_put_hexadecimal(pen->out, value);
}

/* False, with nothing done, unless the text fits a chunk and needs no escape. A `size` of
 * UINT64_MAX is up to its terminator. */
static ALWAYS_INLINE bool put_short_text(struct pen *pen, const uint8_t *text, uint64_t size)
{
    const size_t plain = pen->is_newer_cpu ? weft_vector_copy_plain_chunk(pen->out, text)
                                           : weft_copy_plain_chunk(pen->out, text);
    if (UNLIKELY(text[plain] != 0) && plain < size) {
        return false;
    }
    pen->out += MINIMUM(plain, size);
    pen->next = text;
    pass_bytes(pen, size == UINT64_MAX ? plain + 1 : (size_t)size);
    return true;
}

static ALWAYS_INLINE bool put_any_short_text(struct pen *pen, const struct line_writer *writer,
                                             const struct operation *operation)
{
    const struct weft_type *type = operation->type;
    return put_short_text(pen, writer->walk.bytes + place_of(pen, writer, operation) / 8,
                          type->extent == EXTENT_TERMINATED
                              ? UINT64_MAX
                              : weft_type_length(type, writer->walk.slots));
}

static ALWAYS_INLINE bool put_known_cpu(struct pen *pen, const struct line_writer *writer,
                                        const struct operation *operation)
{
    const int32_t cpu = writer->event->view->cpu;
    if (LIKELY(cpu >= 0)) {
        pen->out = weft_put_unsigned(pen->out, (uint32_t)cpu);
        stand_at(pen, writer->walk.bytes, place_of(pen, writer, operation));
    }
    return cpu >= 0;
}

static ALWAYS_INLINE bool run_rare(struct pen *pen, struct line_writer *writer,
                                   const struct operation *operation)
{
    put_down(pen, writer);
    writer->walk.position_bits = place_of(pen, writer, operation);
    weft_line_run_rare(writer, operation);
    stand_at(pen, writer->walk.bytes, writer->walk.position_bits);
    return !writer->text->failed && pick_up(pen, writer, operation->room_bytes);
}

static ALWAYS_INLINE char *put_piece(char *out, const struct operation *operation)
{
    weft_copy_chunk(out, operation->literal);
    return out + operation->literal_length;
}

/* False, with nothing done, if it is left to weft_line_run_rare. */
static ALWAYS_INLINE bool put_less_common(struct pen *pen, struct line_writer *writer,
                                          const struct operation *operation)
{
    if (LIKELY(operation->kind == PUT_ANY_DECIMAL)) {
        pen->out = put_decimal(pen->out, take_any_integer(pen, writer, operation), operation->type);
        return true;
    }
    if (LIKELY(operation->kind == PUT_CHARACTERS)) {
        return put_short_text(pen, pen->next, operation->size_bytes);
    }
    switch (operation->kind) {
    case PUT_NOTHING:
        return true;
    case PUT_ANY_HEXADECIMAL:
        put_hexadecimal(pen, take_any_integer(pen, writer, operation));
        return true;
    case PUT_TEXT:
        return put_any_short_text(pen, writer, operation);
    case PUT_CPU:
        return put_known_cpu(pen, writer, operation);
    default:
        return false;
    }
}

/* The pen has the program's room. Returns its PUT_END, or NULL if memory runs out.
 * The common kinds are tested in turn, since a jump through a table takes longer than several
 * tests, even when it is foreseen. */
static ALWAYS_INLINE const struct operation *run(struct pen *pen, struct line_writer *writer,
                                                 const struct operation *program)
{
    for (const struct operation *operation = program;; operation++) {
        pen->out = put_piece(pen->out, operation);
        if (operation->kind == PUT_UNSIGNED) {
            pen->out = weft_put_unsigned(pen->out, take_integer(pen, operation, false));
        } else if (operation->kind == PUT_HEXADECIMAL) {
            put_hexadecimal(pen, take_integer(pen, operation, false));
        } else if (operation->kind == PUT_END) {
            return operation;
        } else if (operation->kind == PUT_SIGNED) {
            pen->out = weft_put_signed(pen->out, (int64_t)take_integer(pen, operation, true));
        } else {
            const bool is_done = operation->kind == PUT_STRING
                                     ? put_short_text(pen, pen->next, UINT64_MAX)
                                     : put_less_common(pen, writer, operation);
            if (UNLIKELY(!is_done) && !run_rare(pen, writer, operation)) {
                return NULL;
            }
        }
    }
}

static ALWAYS_INLINE void run_part(struct line_writer *writer, const struct operation *part,
                                   bool is_newer_cpu)
{
    struct pen pen = {.is_newer_cpu = is_newer_cpu};
    stand_at(&pen, writer->walk.bytes, writer->walk.position_bits);
    const struct operation *end =
        pick_up(&pen, writer, part->room_bytes) ? run(&pen, writer, part) : NULL;
    if (end) {
        put_down(&pen, writer);
        writer->walk.position_bits = place_of(&pen, writer, end);
    }
}

static FOR_NEWER_CPU void run_part_on_newer_cpu(struct line_writer *writer,
                                                const struct operation *part)
{
    run_part(writer, part, true);
}

void weft_line_run_part(struct line_writer *writer, const struct operation *part)
{
    if (HAS_NEWER_CPU()) {
        run_part_on_newer_cpu(writer, part);
    } else {
        run_part(writer, part, false);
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
static ALWAYS_INLINE const struct operation *put_opening(struct pen *pen, uint32_t cpu,
                                                         const struct operation *program)
{
    if (UNLIKELY(!program->is_opening || cpu >= COUNT_OF(weft_small_numbers))) {
        return program;
    }
    pen->out = weft_put_small(put_piece(put_piece(pen->out, program), program + 1), cpu);
    return program + 2;
}

static ALWAYS_INLINE void put_block(struct line_writer *writer, const struct event_block *block,
                                    struct stamper *stamper,
                                    const struct operation *const *programs, bool is_newer_cpu)
{
    struct pen pen = {.is_newer_cpu = is_newer_cpu};
    if (!pick_up(&pen, writer, 0)) {
        return;
    }
    const struct weft_event *const *end = block->events + block->count;
    const struct weft_event *const *fetching_end =
        block->is_scattered ? end - MINIMUM(block->count, 3 * AHEAD_EVENTS) : block->events;
    for (const struct weft_event *const *next = block->events; next < end; next++) {
        if (UNLIKELY(next < fetching_end)) {
            fetch_ahead(next, programs);
        }
        const struct weft_event *event = *next;
        const struct operation *program = programs[event->class_index];
        if (UNLIKELY(pen.limit - pen.out < (ptrdiff_t)program->room_bytes)) {
            put_down(&pen, writer);
            if (!pick_up(&pen, writer, program->room_bytes)) {
                return;
            }
        }
        pen.out = weft_put_stamp(stamper, pen.out, event, is_newer_cpu);
        const uint32_t cpu = (uint32_t)event->view->cpu;
        enter_body(&pen, writer, event, program);
        if (!run(&pen, writer, put_opening(&pen, cpu, program))) {
            return;
        }
    }
    put_down(&pen, writer);
}

static FOR_NEWER_CPU void put_block_on_newer_cpu(struct line_writer *writer,
                                                 const struct event_block *block,
                                                 struct stamper *stamper,
                                                 const struct operation *const *programs)
{
    put_block(writer, block, stamper, programs, true);
}

void weft_line_put_block(struct line_writer *writer, const struct event_block *block,
                         struct stamper *stamper, const struct operation *const *programs)
{
    if (block->count > 0 && HAS_NEWER_CPU()) {
        put_block_on_newer_cpu(writer, block, stamper, programs);
    } else if (block->count > 0) {
        put_block(writer, block, stamper, programs, false);
    }
}
