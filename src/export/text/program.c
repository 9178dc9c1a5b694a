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

static void push_with_piece(struct composer *composer, struct operation operation, size_t start)
{
    operation.literal_length =
        (uint8_t)MINIMUM(composer->literal.length - start, LITERAL_CHUNK_BYTES);
    if (operation.literal_length > 0) {
        memcpy(operation.literal, composer->literal.bytes + start, operation.literal_length);
    }
    composer->failed |= composer->literal.failed || !VECTOR_PUSH(&composer->operations, operation);
}

static void push(struct composer *composer, struct operation operation)
{
    const size_t length = composer->literal.length;
    const bool is_opening = operation.kind == PUT_CPU && operation.alignment_mask == 0 &&
                            operation.skip_bits == 0 && length <= 2 * (size_t)LITERAL_CHUNK_BYTES;
    size_t start = 0;
    if (is_opening) {
        push_with_piece(composer, (struct operation){.kind = PUT_NOTHING, .is_opening = true}, 0);
        start = MINIMUM(length, LITERAL_CHUNK_BYTES);
    }
    for (; length - start > LITERAL_CHUNK_BYTES; start += LITERAL_CHUNK_BYTES) {
        push_with_piece(composer, (struct operation){.kind = PUT_NOTHING}, start);
    }
    push_with_piece(composer, operation, start);
    composer->literal.length = 0;
}

static void quicken(struct operation *operation)
{
    const struct weft_type *type = operation->type;
    if (operation->alignment_mask != 7 || operation->skip_bits != 0) {
        return;
    }
    if (operation->kind == PUT_TEXT && type->extent == EXTENT_TERMINATED) {
        operation->kind = PUT_STRING;
    } else if (operation->kind == PUT_TEXT && type->extent == EXTENT_STATIC &&
               type->length <= LITERAL_CHUNK_BYTES) {
        operation->kind = PUT_CHARACTERS;
        operation->size_bytes = (uint8_t)type->length;
    }
    if ((operation->kind != PUT_ANY_DECIMAL && operation->kind != PUT_ANY_HEXADECIMAL) ||
        type->size_bits % 8 != 0 || type->big_endian || type->reversed_bits || type->slot != 0) {
        return;
    }
    if (operation->kind == PUT_ANY_HEXADECIMAL) {
        operation->kind = PUT_HEXADECIMAL;
    } else {
        operation->kind = type->kind == WEFT_KIND_SIGNED ? PUT_SIGNED : PUT_UNSIGNED;
    }
    operation->unused_bits = (uint8_t)(64 - type->size_bits);
    operation->size_bytes = (uint8_t)(type->size_bits / 8);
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
    quicken(&operation);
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
        room_bytes += operation->literal_length + (size_t)COMMON_VALUE_BYTES;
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
