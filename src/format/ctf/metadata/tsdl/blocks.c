/* The outline of a TSDL text: its blocks, their attributes, and the scopes of type names. */
#include <string.h>

#include "format/ctf/metadata/tsdl/parser.h"
#include "format/ctf/metadata/tsdl/tsdl.h"

static const char *const family_prefixes[FAMILY_COUNT] = {"", "struct ", "variant ", "enum "};

static uint64_t binding_key(enum type_family family, const struct name *name)
{
    return (uint64_t)name->number * FAMILY_COUNT + family;
}

enum weft_status weft_tsdl_open_scope(struct parser *parser)
{
    /* A block, and the attributes of a scalar, are two levels that hold no compound. */
    TRY(weft_draft_check_depth(parser->draft, MAXIMUM(parser->depth, 1) - 1,
                               parser->lexer.token.offset));
    parser->depth++;
    return weft_tsdl_expect(&parser->lexer, '{');
}

enum weft_status weft_tsdl_close_scope(struct parser *parser)
{
    struct binding *binding = parser->newest_binding;
    for (; binding && binding->depth == parser->depth; binding = binding->previous) {
        if (!binding->hidden) {
            weft_map_remove(&parser->bindings, binding->key);
        } else if (!weft_map_put(&parser->bindings, binding->key, binding->hidden)) {
            return weft_fail_memory(parser->draft->error);
        }
    }
    parser->newest_binding = binding;
    parser->depth--;
    return weft_tsdl_expect(&parser->lexer, '}');
}

enum weft_status weft_tsdl_bind(struct parser *parser, enum type_family family,
                                const struct name *name, const struct draft_type *type,
                                size_t offset)
{
    const uint64_t key = binding_key(family, name);
    struct binding *hidden = weft_map_get(&parser->bindings, key);
    if (hidden && hidden->depth == parser->depth) {
        return weft_draft_fail(parser->draft, offset, "type `%s%s` is declared twice",
                               family_prefixes[family], name->text);
    }
    struct binding *binding = ARENA_NEW(&parser->draft->arena, struct binding);
    if (!binding || !weft_map_put(&parser->bindings, key, binding)) {
        return weft_fail_memory(parser->draft->error);
    }
    *binding = (struct binding){key, type, parser->depth, hidden, parser->newest_binding};
    parser->newest_binding = binding;
    return WEFT_OK;
}

enum weft_status weft_tsdl_look_up(const struct parser *parser, enum type_family family,
                                   const struct name *name, size_t offset,
                                   const struct draft_type **type)
{
    const struct binding *binding = weft_map_get(&parser->bindings, binding_key(family, name));
    if (!binding) {
        return weft_draft_fail(parser->draft, offset, "type `%s%s` is not declared",
                               family_prefixes[family], name->text);
    }
    *type = binding->type;
    return WEFT_OK;
}

enum weft_status weft_tsdl_push_word(struct parser *parser, const char *wanted)
{
    if (parser->lexer.token.kind != TOKEN_WORD) {
        return weft_tsdl_unexpected(&parser->lexer, wanted);
    }
    if (!VECTOR_PUSH(&parser->words, parser->lexer.token.name)) {
        return weft_fail_memory(parser->draft->error);
    }
    return weft_tsdl_advance(&parser->lexer);
}

enum weft_status weft_tsdl_push_dotted_words(struct parser *parser, const char *wanted)
{
    TRY(weft_tsdl_push_word(parser, wanted));
    while (parser->lexer.token.kind == '.') {
        TRY(weft_tsdl_advance(&parser->lexer));
        TRY(weft_tsdl_push_word(parser, "a name"));
    }
    return WEFT_OK;
}

enum weft_status weft_tsdl_join_words(struct parser *parser, size_t first, char separator,
                                      struct name **name)
{
    const size_t end = parser->words.count;
    parser->words.count = first;
    if (end == first + 1) {
        *name = parser->words.items[first];
        return WEFT_OK;
    }
    struct buffer *joined = &parser->joined;
    joined->length = 0;
    for (size_t i = first; i < end; i++) {
        weft_buffer_append(joined, &separator, i > first);
        weft_buffer_append_text(joined, parser->words.items[i]->text);
    }
    return joined->failed ? weft_fail_memory(parser->draft->error)
                          : weft_draft_name(parser->draft, joined->bytes, joined->length, name);
}

static enum weft_status parse_dotted_name(struct parser *parser, const char *wanted,
                                          struct name **name)
{
    const size_t first = parser->words.count;
    TRY(weft_tsdl_push_dotted_words(parser, wanted));
    return weft_tsdl_join_words(parser, first, '.', name);
}

enum weft_status weft_tsdl_parse_number(struct parser *parser, bool *is_negative,
                                        uint64_t *magnitude)
{
    struct lexer *lexer = &parser->lexer;
    const bool has_minus = lexer->token.kind == '-';
    if (has_minus || lexer->token.kind == '+') {
        TRY(weft_tsdl_advance(lexer));
    }
    if (lexer->token.kind != TOKEN_NUMBER) {
        return weft_tsdl_unexpected(lexer, "an integer");
    }
    *magnitude = lexer->token.number;
    *is_negative = has_minus && *magnitude > 0;
    return weft_tsdl_advance(lexer);
}

static enum weft_status parse_value(struct parser *parser, struct attribute *attribute)
{
    switch (parser->lexer.token.kind) {
    case TOKEN_STRING:
        attribute->kind = VALUE_STRING;
        attribute->text = parser->lexer.token.name;
        return weft_tsdl_advance(&parser->lexer);
    case TOKEN_NUMBER:
    case '-':
    case '+':
        attribute->kind = VALUE_NUMBER;
        return weft_tsdl_parse_number(parser, &attribute->is_negative, &attribute->magnitude);
    default:
        attribute->kind = VALUE_WORDS;
        return parse_dotted_name(parser, "a value", &attribute->text);
    }
}

static enum weft_status parse_attribute(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct attribute attribute = {.offset = lexer->token.offset};
    TRY(parse_dotted_name(parser, "an attribute or `}`", &attribute.name));
    if (lexer->token.kind == TOKEN_TYPE_ASSIGN) {
        attribute.kind = VALUE_TYPE;
        TRY(weft_tsdl_advance(lexer));
        TRY(weft_tsdl_parse_type(parser, &attribute.type));
    } else {
        TRY(weft_tsdl_expect(lexer, '='));
        TRY(parse_value(parser, &attribute));
    }
    return VECTOR_PUSH(&parser->attributes, attribute) ? WEFT_OK
                                                       : weft_fail_memory(parser->draft->error);
}

static bool at_named_type(const struct lexer *lexer)
{
    return weft_tsdl_at_keyword(lexer, KEYWORD_STRUCT) ||
           weft_tsdl_at_keyword(lexer, KEYWORD_VARIANT) ||
           weft_tsdl_at_keyword(lexer, KEYWORD_ENUM);
}

/* Each of several types in a row declares its name. */
static enum weft_status parse_named_types(struct parser *parser)
{
    const struct draft_type *type = NULL;
    do {
        TRY(weft_tsdl_parse_type(parser, &type));
    } while (at_named_type(&parser->lexer));
    return WEFT_OK;
}

static enum weft_status parse_block_entry(struct parser *parser)
{
    if (weft_tsdl_at_alias(parser)) {
        return weft_tsdl_parse_alias(parser);
    }
    if (at_named_type(&parser->lexer)) {
        return parse_named_types(parser);
    }
    return parser->lexer.token.kind == ';' ? WEFT_OK : parse_attribute(parser);
}

enum weft_status weft_tsdl_parse_block(struct parser *parser, const char *title,
                                       struct block *block)
{
    const size_t first = parser->attributes.count;
    *block = (struct block){parser->draft, title, parser->lexer.token.offset, 0, NULL, 0};
    TRY(weft_tsdl_open_scope(parser));
    while (parser->lexer.token.kind != '}') {
        TRY(parse_block_entry(parser));
        TRY(weft_tsdl_expect(&parser->lexer, ';'));
    }
    block->end_offset = parser->lexer.token.offset;
    block->count = parser->attributes.count - first;
    parser->attributes.count = first;
    if (block->count > 0) {
        block->attributes = weft_arena_copy(&parser->draft->arena, parser->attributes.items + first,
                                            block->count * sizeof(struct attribute));
        if (!block->attributes) {
            return weft_fail_memory(parser->draft->error);
        }
    }
    return weft_tsdl_close_scope(parser);
}

static void key_all_but(struct parser *parser, size_t begin, size_t end)
{
    struct draft *draft = parser->draft;
    weft_buffer_append(&draft->key, draft->text + parser->keyed_offset,
                       begin - parser->keyed_offset);
    parser->keyed_offset = end;
}

/* Of the head's blocks, the classes depend on the trace but for its UUID, and on clocks' names. */
static void key_head_block(struct parser *parser, const struct root_block *root)
{
    struct draft *draft = parser->draft;
    const struct block *block = &root->block;
    if (root->keyword != KEYWORD_TRACE) {
        key_all_but(parser, block->offset, block->end_offset);
    }
    for (size_t i = 0; i < block->count; i++) {
        const struct attribute *attribute = &block->attributes[i];
        const char *name = attribute->name->text;
        if (attribute->kind != VALUE_STRING && attribute->kind != VALUE_WORDS) {
            continue;
        }
        const char *text = attribute->text->text;
        if (root->keyword == KEYWORD_CLOCK && strcmp(name, "name") == 0) {
            weft_buffer_append(&draft->key, text, strlen(text) + 1);
        } else if (root->keyword == KEYWORD_TRACE && strcmp(name, "uuid") == 0) {
            const size_t end = attribute->offset + strcspn(draft->text + attribute->offset, ";/");
            key_all_but(parser, attribute->offset + strlen(name), end);
        }
    }
}

static enum weft_status parse_root_block(struct parser *parser, const char *title)
{
    struct root_block root = {.keyword = (enum keyword)parser->lexer.token.name->number};
    TRY(weft_tsdl_advance(&parser->lexer));
    TRY(weft_tsdl_parse_block(parser, title, &root.block));
    if (root.keyword == KEYWORD_TRACE || root.keyword == KEYWORD_ENV ||
        root.keyword == KEYWORD_CLOCK) {
        parser->draft->is_unshareable |= parser->is_in_body;
        if (!parser->is_in_body) {
            key_head_block(parser, &root);
        }
    }
    return VECTOR_PUSH(&parser->roots, root) ? WEFT_OK : weft_fail_memory(parser->draft->error);
}

static enum weft_status parse_declaration(struct parser *parser)
{
    static const char *const titles[FIRST_C_TYPE_WORD] = {
        [KEYWORD_CALLSITE] = "a call site", [KEYWORD_CLOCK] = "a clock",
        [KEYWORD_ENV] = "the environment",  [KEYWORD_EVENT] = "an event",
        [KEYWORD_STREAM] = "a stream",      [KEYWORD_TRACE] = "the trace",
    };
    const struct token *token = &parser->lexer.token;
    if (token->kind == TOKEN_WORD && token->name->number < COUNT_OF(titles) &&
        titles[token->name->number]) {
        return parse_root_block(parser, titles[token->name->number]);
    }
    if (weft_tsdl_at_alias(parser)) {
        return weft_tsdl_parse_alias(parser);
    }
    if (at_named_type(&parser->lexer)) {
        return parse_named_types(parser);
    }
    return token->kind == ';' ? WEFT_OK
                              : weft_tsdl_unexpected(&parser->lexer, "a declaration of TSDL");
}

static enum weft_status parse_declarations(struct parser *parser)
{
    TRY(weft_tsdl_lexer_start(&parser->lexer, parser->draft));
    TRY(weft_tsdl_advance(&parser->lexer));
    while (parser->lexer.token.kind != TOKEN_END) {
        if (!parser->is_in_body && (weft_tsdl_at_keyword(&parser->lexer, KEYWORD_STREAM) ||
                                    weft_tsdl_at_keyword(&parser->lexer, KEYWORD_EVENT))) {
            const size_t offset = parser->lexer.token.offset;
            parser->is_in_body = true;
            key_all_but(parser, offset, offset);
            TRY(weft_draft_find_lender(parser->draft, offset));
            if (parser->draft->lender) {
                break;
            }
        }
        TRY(parse_declaration(parser));
        TRY(weft_tsdl_expect(&parser->lexer, ';'));
    }
    return WEFT_OK;
}

/* A fault met only once the text has run out is taken for a cut. */
static enum weft_status parse_up_to_cut(struct parser *parser, struct weft_error **cut)
{
    struct draft *draft = parser->draft;
    const enum weft_status status = parse_declarations(parser);
    if (status != WEFT_ERROR_INVALID || parser->lexer.next < draft->length ||
        parser->lexer.token.kind == ';') {
        return status;
    }
    weft_error_destroy(*draft->error);
    *draft->error = NULL;
    (void)weft_fail_on_line(cut, WEFT_ERROR_TRUNCATED, draft->path,
                            weft_draft_line(draft, parser->lexer.token.offset),
                            "the metadata ends inside a declaration, a string or a comment");
    return WEFT_OK;
}

enum weft_status weft_tsdl_read(struct draft *draft, struct weft_error **cut)
{
    struct parser parser = {.draft = draft};
    draft->schema->ctf_version = 1;
    enum weft_status status = parse_up_to_cut(&parser, cut);
    if (status == WEFT_OK) {
        status = weft_tsdl_lower(draft, parser.roots.items, parser.roots.count);
    }
    weft_map_release(&parser.bindings);
    weft_intern_release(&parser.integers);
    weft_buffer_release(&parser.joined);
    VECTOR_RELEASE(&parser.attributes);
    VECTOR_RELEASE(&parser.members);
    VECTOR_RELEASE(&parser.words);
    VECTOR_RELEASE(&parser.roots);
    return status;
}
