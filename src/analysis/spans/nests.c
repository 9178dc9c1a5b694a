#include "analysis/spans/nests.h"

#include <string.h>

#include "base/limits.h"

void weft_nests_release(struct nests *nests)
{
    weft_intern_release(&nests->all);
    weft_intern_release(&nests->names);
    weft_map_release(&nests->copies);
}

const char *weft_nests_name(struct nests *nests, const struct weft_span *span)
{
    struct interned *copy = weft_map_get(&nests->copies, (uintptr_t)span->name);
    if (UNLIKELY(!copy)) {
        copy = weft_intern(&nests->names, span->name, strlen(span->name));
        nests->out_of_memory |= !copy || !weft_map_put(&nests->copies, (uintptr_t)span->name, copy);
    }
    return nests->out_of_memory ? NULL : copy->bytes;
}

static const struct nest *enter(struct nests *nests, const struct nest *outer,
                                const struct weft_span *span)
{
    const void *key[] = {outer, span->name};
    struct interned *entry = weft_intern(&nests->all, (const void *)key, sizeof key);
    if (entry && !entry->value) {
        const struct nest nest = {outer, weft_nests_name(nests, span), outer ? outer->depth + 1 : 1,
                                  (uint32_t)entry->number + 1};
        entry->value = weft_arena_copy(&nests->all.arena, &nest, sizeof nest);
    }
    nests->out_of_memory |= !entry || !entry->value;
    return nests->out_of_memory ? NULL : entry->value;
}

static const struct nest *build(struct nests *nests, const struct weft_span *span,
                                const struct weft_span *left_out)
{
    const struct weft_span *open[LIMIT_NESTED_SPANS];
    size_t count = 0;
    for (; span && count < LIMIT_NESTED_SPANS; span = span->parent) {
        open[count] = span;
        count += span != left_out && (count == 0 || span->depth + 1 < LIMIT_NESTED_SPANS);
    }
    const struct nest *nest = NULL;
    while (count > 0) {
        nest = enter(nests, nest, open[--count]);
    }
    return nest;
}

const struct nest *weft_nests_of(struct nests *nests, const struct weft_span *innermost)
{
    return build(nests, innermost, NULL);
}

const struct nest *weft_nests_after(struct nests *nests, const struct nest *nest,
                                    const struct weft_spans *spans, const struct weft_span *changed,
                                    bool is_opening)
{
    const struct weft_span *innermost = weft_spans_innermost(spans, changed->activity.thread);
    if (innermost == changed && changed->depth < LIMIT_NESTED_SPANS) {
        if (is_opening && (nest ? nest->depth : 0) == changed->depth) {
            return enter(nests, nest, changed);
        }
        if (!is_opening && nest && nest->depth == changed->depth + 1) {
            return nest->outer;
        }
    }
    if (innermost == changed && changed->depth >= LIMIT_NESTED_SPANS && changed->parent && nest &&
        nest->depth == LIMIT_NESTED_SPANS) {
        return enter(nests, nest->outer, is_opening ? changed : changed->parent);
    }
    /* Spans need not close in order, nor at all. */
    return build(nests, innermost, is_opening ? NULL : changed);
}

const struct nest *weft_nests_at(const struct nests *nests, uint32_t number)
{
    return number > 0 && number <= nests->all.by_number.count
               ? nests->all.by_number.items[number - 1]->value
               : NULL;
}

void weft_append_frame(struct buffer *text, const char *name, bool is_in_brackets)
{
    weft_buffer_append(text, ";", text->length > 0);
    weft_buffer_append(text, "[", is_in_brackets);
    const size_t start = text->length;
    weft_buffer_append_text(text, *name ? name : "?");
    for (size_t i = start; i < text->length; i++) {
        const uint8_t byte = (uint8_t)text->bytes[i];
        text->bytes[i] = (char)(byte == ';' ? ':' : byte < ' ' || byte == 0x7f ? '?' : byte);
    }
    weft_buffer_append(text, "]", is_in_brackets);
}

void weft_append_nest(struct buffer *text, const struct nest *nest, uint32_t most_frames)
{
    if (nest && most_frames > 0) {
        weft_append_nest(text, nest->outer, most_frames - 1);
        weft_append_frame(text, nest->name, false);
    }
}
