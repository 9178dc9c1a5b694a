#include <weft/symbols.h>

#include <inttypes.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "symbol/binary.h"

enum {
    MOST_REMEMBERED_ADDRESSES = 1 << 17
};

struct weft_symbols {
    struct binary *binary;
    struct map descriptions;
    struct arena arena;
};

enum weft_status weft_symbols_open(const char *path, struct weft_symbols **symbols,
                                   struct weft_error **error)
{
    struct binary *binary = NULL;
    TRY(weft_binary_open(&(struct input_file){.path = path}, &binary, error));
    *symbols = calloc(1, sizeof **symbols);
    if (!*symbols) {
        weft_binary_close(binary);
        return weft_fail_memory(error);
    }
    (*symbols)->binary = binary;
    return WEFT_OK;
}

static void forget(struct weft_symbols *symbols)
{
    weft_map_release(&symbols->descriptions);
    weft_arena_release(&symbols->arena);
}

const char *weft_symbols_describe(struct weft_symbols *symbols, uint64_t address)
{
    char *text = weft_map_get(&symbols->descriptions, address);
    if (text) {
        return text;
    }
    if (symbols->descriptions.count == MOST_REMEMBERED_ADDRESSES) {
        forget(symbols);
    }
    struct code_place place;
    if (!weft_binary_locate(symbols->binary, address, &place)) {
        return NULL;
    }
    text = weft_arena_printf(&symbols->arena, "%s%s%s:%" PRIu64,
                             place.function ? place.function : "", place.function ? " at " : "",
                             place.line.path ? weft_file_name(place.line.path) : "<invalid>",
                             place.line.number);
    return text && weft_map_put(&symbols->descriptions, address, text) ? text : NULL;
}

void weft_symbols_close(struct weft_symbols *symbols)
{
    if (symbols) {
        forget(symbols);
        weft_binary_close(symbols->binary);
        free(symbols);
    }
}
