#include "export/text/program.h"

struct composer weft_composer_begin(struct arena *arena)
{
    return (struct composer){.arena = arena, .passed = weft_planner_begin(arena, false)};
}

struct literal weft_composer_take_literal(struct composer *composer)
{
    const size_t length = composer->literal.length;
    char *bytes = weft_arena_array(composer->arena, length + 2 * (size_t)LITERAL_CHUNK_BYTES, 1);
    if (bytes && length > 0) {
        memcpy(bytes, composer->literal.bytes, length);
    }
    composer->failed |= !bytes || composer->literal.failed;
    composer->literal.length = 0;
    return (struct literal){bytes, length};
}

static void push(struct composer *composer, struct operation operation)
{
    operation.literal = weft_composer_take_literal(composer);
    composer->failed |= !VECTOR_PUSH(&composer->operations, operation);
}

static void quicken(struct operation *operation, size_t literal_length)
{
    const struct weft_type *type = operation->type;
    operation->is_opening = operation->kind == PUT_CPU && operation->alignment_mask == 0 &&
                            operation->skip_bits == 0 &&
                            literal_length <= 2 * (size_t)LITERAL_CHUNK_BYTES;
    if ((operation->kind != PUT_ANY_DECIMAL && operation->kind != PUT_ANY_HEXADECIMAL) ||
        operation->alignment_mask != 7 || operation->skip_bits != 0 || type->big_endian ||
        type->reversed_bits || type->slot != 0) {
        return;
    }
    if (operation->kind == PUT_ANY_HEXADECIMAL) {
        operation->kind = PUT_HEXADECIMAL;
    } else {
        operation->kind = type->kind == WEFT_KIND_SIGNED ? PUT_SIGNED : PUT_UNSIGNED;
    }
    operation->unused_bits = (uint8_t)(64 - type->size_bits);
    operation->skip_bits = type->size_bits;
}

void weft_composer_add(struct composer *composer, struct operation operation)
{
    struct planner *passed = &composer->passed;
    if (operation.type) {
        weft_planner_align(passed, operation.type->alignment_bits);
        composer->needs_slots |= operation.type->source != NULL;
    }
    if (passed->steps.count > 0 || passed->failed) {
        struct operation pass = {.kind = PASS_HIDDEN};
        composer->failed |= !weft_planner_finish(passed, &pass.hidden);
        composer->needs_slots = true;
        push(composer, pass);
    } else {
        operation.alignment_mask = passed->open.alignment_bits - 1;
        operation.skip_bits = passed->open.skip_bits;
    }
    quicken(&operation, composer->literal.length);
    composer->is_in_packet |= operation.kind == GO_TO_PACKET;
    push(composer, operation);
    *passed = weft_planner_begin(composer->arena, false);
}

const struct operation *weft_composer_finish(struct composer *composer)
{
    weft_composer_add(composer, (struct operation){.kind = PUT_END});
    size_t room_bytes = 0;
    for (size_t i = composer->operations.count; i-- > 0;) {
        struct operation *operation = &composer->operations.items[i];
        room_bytes += operation->literal.length + COMMON_VALUE_BYTES;
        operation->room_bytes = room_bytes;
        operation->needs_slots = composer->needs_slots;
    }
    const struct operation *program =
        composer->failed ? NULL
                         : weft_arena_copy(composer->arena, composer->operations.items,
                                           composer->operations.count * sizeof *program);
    VECTOR_RELEASE(&composer->operations);
    weft_buffer_release(&composer->literal);
    return program;
}
