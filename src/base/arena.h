/* Memory for things that die together. Zero is an empty arena. NULL means out of memory. */
#ifndef WEFT_BASE_ARENA_H
#define WEFT_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "base/compiler.h"

struct arena {
    struct arena_block *newest;
    size_t used_bytes; /* of the newest block */
};

/* Zeroed, and aligned for pointers and 64-bit numbers. */
void *weft_arena_array(struct arena *arena, size_t count, size_t item_size);
#define ARENA_NEW(arena, type) ((type *)weft_arena_array(arena, 1, sizeof(type)))

/* A NUL follows the copy, so this also cuts strings. */
void *weft_arena_copy(struct arena *arena, const void *bytes, size_t length);
char *weft_arena_text(struct arena *arena, const char *text);
char *weft_arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *weft_arena_vprintf(struct arena *arena, const char *format, va_list arguments);

/* Moves all that `other` holds into `arena`, and leaves it empty. */
void weft_arena_adopt(struct arena *arena, struct arena *other);

void weft_arena_release(struct arena *arena);

#endif
