#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum {
    FIRST_BLOCK_BYTES = 1024,
    LARGEST_BLOCK_BYTES = 256 << 10,
};

struct arena_block {
    struct arena_block *older;
    size_t size_bytes;
    uint64_t words[];
};

void *weft_arena_array(struct arena *arena, size_t count, size_t item_size)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2) {
        return NULL;
    }
    size = (size + 7) & ~(size_t)7;

    struct arena_block *block = arena->newest;
    if (!block || size > block->size_bytes - arena->used_bytes) {
        const size_t doubled = block ? 2 * block->size_bytes : FIRST_BLOCK_BYTES;
        const size_t block_size = MAXIMUM(size, MINIMUM(doubled, LARGEST_BLOCK_BYTES));
        block = calloc(1, sizeof *block + block_size);
        if (!block) {
            return NULL;
        }
        block->older = arena->newest;
        block->size_bytes = block_size;
        *arena = (struct arena){block, 0};
    }
    void *memory = (char *)block->words + arena->used_bytes;
    arena->used_bytes += size;
    return memory;
}

void *weft_arena_copy(struct arena *arena, const void *bytes, size_t length)
{
    void *copy = weft_arena_array(arena, length + 1, 1);
    if (copy && length > 0) {
        memcpy(copy, bytes, length);
    }
    return copy;
}

char *weft_arena_text(struct arena *arena, const char *text)
{
    return weft_arena_copy(arena, text, strlen(text));
}

char *weft_arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    struct buffer text = {0};
    weft_buffer_vprintf(&text, format, arguments);
    char *copy = text.failed ? NULL : weft_arena_copy(arena, text.bytes, text.length);
    weft_buffer_release(&text);
    return copy;
}

char *weft_arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = weft_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void weft_arena_adopt(struct arena *arena, struct arena *other)
{
    if (!other->newest) {
        return;
    }
    struct arena_block *oldest = other->newest;
    while (oldest->older) {
        oldest = oldest->older;
    }
    oldest->older = arena->newest;
    *arena = *other;
    *other = (struct arena){0};
}

void weft_arena_release(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->used_bytes = 0;
}
