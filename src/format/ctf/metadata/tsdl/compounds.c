/* Structures, variants, arrays, and the declarations that give types their names. */
#include <string.h>

#include "format/ctf/metadata/tsdl/parser.h"

static const struct {
    enum weft_scope scope;
    const char *words[3];
} scope_prefixes[] = {
    {WEFT_SCOPE_PACKET_HEADER, {"trace", "packet", "header"}},
    {WEFT_SCOPE_PACKET_CONTEXT, {"stream", "packet", "context"}},
    {WEFT_SCOPE_EVENT_HEADER, {"stream", "event", "header"}},
    {WEFT_SCOPE_COMMON_CONTEXT, {"stream", "event", "context"}},
    {WEFT_SCOPE_SPECIFIC_CONTEXT, {"event", "context"}},
    {WEFT_SCOPE_PAYLOAD, {"event", "fields"}},
};

static void take_scope_prefix(struct draft_path *path)
{
    for (size_t i = 0; i < COUNT_OF(scope_prefixes); i++) {
        const char *const *words = scope_prefixes[i].words;
        const size_t count = words[2] ? 3 : 2;
        size_t same = 0;
        while (same < MINIMUM(count, path->step_count) &&
               strcmp(path->steps[same]->text, words[same]) == 0) {
            same++;
        }
        if (same == count) {
            *path = (struct draft_path){true, scope_prefixes[i].scope, path->steps + count,
                                        path->step_count - count, path->offset};
            return;
        }
    }
}

static enum weft_status parse_path(struct parser *parser, const char *wanted,
                                   const struct draft_path **result)
{
    struct draft *draft = parser->draft;
    const size_t first = parser->words.count;
    const size_t offset = parser->lexer.token.offset;
    TRY(weft_tsdl_push_dotted_words(parser, wanted));
    const size_t count = parser->words.count - first;
    parser->words.count = first;

    struct draft_path *path = ARENA_NEW(&draft->arena, struct draft_path);
    struct name **steps =
        weft_arena_copy(&draft->arena, parser->words.items + first, count * sizeof(struct name *));
    if (!path || !steps) {
        return weft_fail_memory(draft->error);
    }
    *path = (struct draft_path){.steps = steps, .step_count = count, .offset = offset};
    *result = path;
    if (steps[0]->number >= KEYWORD_COUNT || (steps[0]->number == KEYWORD_ENV && count == 2)) {
        return WEFT_OK;
    }
    take_scope_prefix(path);
    return path->is_absolute
               ? WEFT_OK
               : weft_draft_fail(draft, offset, "a path that starts with `%s` leads to no scope",
                                 steps[0]->text);
}

static enum weft_status parse_length(struct parser *parser, struct draft_type *array)
{
    struct lexer *lexer = &parser->lexer;
    if (lexer->token.kind == TOKEN_NUMBER) {
        array->shape.length = lexer->token.number;
        return weft_tsdl_advance(lexer);
    }
    const bool is_in_env = weft_tsdl_at_keyword(lexer, KEYWORD_ENV);
    const struct draft_path *path = NULL;
    TRY(parse_path(parser, "a length", &path));
    if (is_in_env) {
        array->env_length = path->steps[1];
    } else {
        array->shape.extent = EXTENT_DYNAMIC;
        array->path = path;
    }
    return WEFT_OK;
}

/* Wraps `*type` in an array for each `[LENGTH]`. The first is the outermost. */
static enum weft_status parse_dimensions(struct parser *parser, size_t depth,
                                         const struct draft_type **type)
{
    struct lexer *lexer = &parser->lexer;
    if (lexer->token.kind != '[') {
        return WEFT_OK;
    }
    struct draft_type *array = NULL;
    TRY(weft_draft_check_depth(parser->draft, depth, lexer->token.offset));
    TRY(weft_draft_new_type(parser->draft, WEFT_KIND_ARRAY, lexer->token.offset, &array));
    TRY(weft_tsdl_advance(lexer));
    TRY(parse_length(parser, array));
    TRY(weft_tsdl_expect(lexer, ']'));
    TRY(parse_dimensions(parser, depth + 1, type));
    const struct draft_member element = {.type = *type};
    *type = array;
    if (element.type->is_character) {
        array->shape.kind = WEFT_KIND_TEXT;
        return WEFT_OK;
    }
    return weft_draft_set_members(parser->draft, array, &element, 1);
}

/* Pushes the words of a type's name, such as `unsigned long *`. */
static enum weft_status push_type_words(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    do {
        if (lexer->token.kind == '*') {
            lexer->token.kind = TOKEN_WORD;
            TRY(weft_draft_name(parser->draft, "*", 1, &lexer->token.name));
        }
        if (lexer->token.kind == TOKEN_WORD && lexer->token.name->number < FIRST_C_TYPE_WORD) {
            return weft_tsdl_unexpected(lexer, "a name that is not a keyword");
        }
        TRY(weft_tsdl_push_word(parser, "a type"));
    } while (lexer->token.kind == TOKEN_WORD || lexer->token.kind == '*');
    return WEFT_OK;
}

static enum weft_status look_up_words(struct parser *parser, size_t first, size_t offset,
                                      const struct draft_type **type)
{
    struct name *name = NULL;
    TRY(weft_tsdl_join_words(parser, first, ' ', &name));
    return weft_tsdl_look_up(parser, FAMILY_ALIAS, name, offset, type);
}

static bool at_type_keyword(const struct lexer *lexer)
{
    return lexer->token.kind == TOKEN_WORD && lexer->token.name->number < FIRST_C_TYPE_WORD;
}

static enum weft_status take_declared_name(struct parser *parser, struct draft_member *declared)
{
    declared->name = parser->words.items[--parser->words.count];
    if (declared->name->number < KEYWORD_COUNT || declared->name->text[0] == '*') {
        return weft_draft_fail(parser->draft, declared->offset,
                               "`%s` is reserved and cannot be a name", declared->name->text);
    }
    return WEFT_OK;
}

static enum weft_status parse_declared_name(struct parser *parser, struct draft_member *declared)
{
    declared->offset = parser->lexer.token.offset;
    TRY(weft_tsdl_push_word(parser, "a name"));
    return take_declared_name(parser, declared);
}

/* A type and the first name after it. There is no name if the type only declares its own. */
static enum weft_status parse_type_and_name(struct parser *parser, struct draft_member *declared)
{
    if (at_type_keyword(&parser->lexer)) {
        TRY(weft_tsdl_parse_type(parser, &declared->type));
        return parser->lexer.token.kind == ';' ? WEFT_OK : parse_declared_name(parser, declared);
    }
    const size_t first = parser->words.count;
    declared->offset = parser->lexer.token.offset;
    TRY(push_type_words(parser));
    if (parser->words.count == first + 1) {
        return weft_tsdl_unexpected(&parser->lexer, "a name");
    }
    TRY(take_declared_name(parser, declared));
    return look_up_words(parser, first, declared->offset, &declared->type);
}

/* `TYPE a, b[2]`: pushes a member for each name. */
static enum weft_status parse_declarators(struct parser *parser)
{
    struct draft_member declared = {0};
    TRY(parse_type_and_name(parser, &declared));
    while (declared.name) {
        struct draft_member member = declared;
        TRY(parse_dimensions(parser, 0, &member.type));
        member.shown = member.name->text + (member.name->text[0] == '_');
        if (!VECTOR_PUSH(&parser->members, member)) {
            return weft_fail_memory(parser->draft->error);
        }
        if (parser->lexer.token.kind != ',') {
            break;
        }
        TRY(weft_tsdl_advance(&parser->lexer));
        TRY(parse_declared_name(parser, &declared));
    }
    return WEFT_OK;
}

static enum weft_status parse_typedef(struct parser *parser)
{
    const size_t first = parser->members.count;
    TRY(parse_declarators(parser));
    if (parser->members.count == first) {
        return weft_tsdl_unexpected(&parser->lexer, "a name");
    }
    for (size_t i = first; i < parser->members.count; i++) {
        const struct draft_member *alias = &parser->members.items[i];
        TRY(weft_tsdl_bind(parser, FAMILY_ALIAS, alias->name, alias->type, alias->offset));
    }
    parser->members.count = first;
    return WEFT_OK;
}

static enum weft_status parse_typealias(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    const struct draft_type *type = NULL;
    TRY(weft_tsdl_parse_type(parser, &type));
    TRY(parse_dimensions(parser, 0, &type));
    if (lexer->token.kind != TOKEN_TYPE_ASSIGN) {
        return weft_tsdl_unexpected(lexer, "`:=`");
    }
    TRY(weft_tsdl_advance(lexer));
    const size_t offset = lexer->token.offset;
    const size_t first = parser->words.count;
    struct name *name = NULL;
    TRY(push_type_words(parser));
    TRY(weft_tsdl_join_words(parser, first, ' ', &name));
    return weft_tsdl_bind(parser, FAMILY_ALIAS, name, type, offset);
}

enum weft_status weft_tsdl_parse_alias(struct parser *parser)
{
    const bool is_typedef = weft_tsdl_at_keyword(&parser->lexer, KEYWORD_TYPEDEF);
    TRY(weft_tsdl_advance(&parser->lexer));
    return is_typedef ? parse_typedef(parser) : parse_typealias(parser);
}

/* Beside `a`, `_a` must keep its underscore to stay distinct, and then so must `__a`. */
static void keep_clashing_underscores(const struct draft *draft, struct draft_type *type)
{
    uint32_t escaped = 0;
    for (uint32_t i = 0; i < type->member_count; i++) {
        escaped += type->members[i].name->text[0] == '_';
    }
    for (uint32_t i = 0; escaped < type->member_count && i < type->member_count; i++) {
        const char *text = type->members[i].name->text;
        const char *bare = text + strspn(text, "_");
        const struct name *plain = bare > text ? weft_draft_find_name(draft, bare) : NULL;
        const struct name *once = plain ? weft_draft_find_name(draft, bare - 1) : NULL;
        if (once && weft_draft_find_member(draft, type, plain) >= 0 &&
            weft_draft_find_member(draft, type, once) >= 0) {
            type->members[i].shown = text;
        }
    }
}

static enum weft_status parse_members(struct parser *parser, struct draft_type *type)
{
    struct lexer *lexer = &parser->lexer;
    const size_t first = parser->members.count;
    TRY(weft_tsdl_open_scope(parser));
    while (lexer->token.kind != '}') {
        if (lexer->token.kind != ';') {
            TRY(weft_tsdl_at_alias(parser) ? weft_tsdl_parse_alias(parser)
                                           : parse_declarators(parser));
        }
        TRY(weft_tsdl_expect(lexer, ';'));
    }
    if (parser->members.count > first) {
        TRY(weft_draft_set_members(parser->draft, type, parser->members.items + first,
                                   parser->members.count - first));
    }
    parser->members.count = first;
    keep_clashing_underscores(parser->draft, type);
    return weft_tsdl_close_scope(parser);
}

enum weft_status weft_tsdl_parse_tag_name(struct parser *parser, struct name **name)
{
    TRY(weft_tsdl_advance(&parser->lexer));
    struct draft_member declared = {0};
    if (parser->lexer.token.kind == TOKEN_WORD) {
        TRY(parse_declared_name(parser, &declared));
    }
    *name = declared.name;
    return WEFT_OK;
}

static enum weft_status parse_alignment(struct parser *parser, struct draft_type *structure)
{
    struct lexer *lexer = &parser->lexer;
    TRY(weft_tsdl_advance(lexer));
    TRY(weft_tsdl_expect(lexer, '('));
    if (lexer->token.kind != TOKEN_NUMBER) {
        return weft_tsdl_unexpected(lexer, "an alignment in bits");
    }
    TRY(weft_draft_set_alignment(parser->draft, structure, lexer->token.number,
                                 lexer->token.offset));
    TRY(weft_tsdl_advance(lexer));
    return weft_tsdl_expect(lexer, ')');
}

/* A copy of a named type, for the use to change. It keeps the serial, which finds its members. */
static enum weft_status copy_type(struct parser *parser, const struct draft_type *original,
                                  struct draft_type **copy)
{
    TRY(weft_draft_new_type(parser->draft, original->shape.kind, original->offset, copy));
    **copy = *original;
    return WEFT_OK;
}

static enum weft_status parse_struct(struct parser *parser, const struct draft_type **type)
{
    struct lexer *lexer = &parser->lexer;
    const size_t offset = lexer->token.offset;
    struct name *name = NULL;
    struct draft_type *structure = NULL;
    TRY(weft_tsdl_parse_tag_name(parser, &name));
    if (name && lexer->token.kind != '{') {
        TRY(weft_tsdl_look_up(parser, FAMILY_STRUCT, name, offset, type));
        if (!weft_tsdl_at_keyword(lexer, KEYWORD_ALIGN)) {
            return WEFT_OK;
        }
        TRY(copy_type(parser, *type, &structure));
    } else {
        TRY(weft_draft_new_type(parser->draft, WEFT_KIND_STRUCTURE, offset, &structure));
        TRY(parse_members(parser, structure));
        TRY(name ? weft_tsdl_bind(parser, FAMILY_STRUCT, name, structure, offset) : WEFT_OK);
    }
    *type = structure;
    return weft_tsdl_at_keyword(lexer, KEYWORD_ALIGN) ? parse_alignment(parser, structure)
                                                      : WEFT_OK;
}

static enum weft_status parse_tag(struct parser *parser, const struct draft_path **tag)
{
    if (parser->lexer.token.kind != '<') {
        return WEFT_OK;
    }
    TRY(weft_tsdl_advance(&parser->lexer));
    TRY(parse_path(parser, "the name of a tag", tag));
    return weft_tsdl_expect(&parser->lexer, '>');
}

static enum weft_status parse_variant(struct parser *parser, const struct draft_type **type)
{
    const size_t offset = parser->lexer.token.offset;
    struct name *name = NULL;
    const struct draft_path *tag = NULL;
    struct draft_type *variant = NULL;
    TRY(weft_tsdl_parse_tag_name(parser, &name));
    TRY(parse_tag(parser, &tag));
    if (name && parser->lexer.token.kind != '{') {
        TRY(weft_tsdl_look_up(parser, FAMILY_VARIANT, name, offset, type));
        TRY(copy_type(parser, *type, &variant));
    } else {
        TRY(weft_draft_new_type(parser->draft, WEFT_KIND_VARIANT, offset, &variant));
        TRY(parse_members(parser, variant));
        TRY(name ? weft_tsdl_bind(parser, FAMILY_VARIANT, name, variant, offset) : WEFT_OK);
    }
    variant->path = tag ? tag : variant->path;
    *type = variant;
    return variant->member_count > 0
               ? WEFT_OK
               : weft_draft_fail(parser->draft, offset, "a variant has no options");
}

enum weft_status weft_tsdl_parse_type(struct parser *parser, const struct draft_type **type)
{
    const struct token token = parser->lexer.token;
    switch (token.kind == TOKEN_WORD ? token.name->number : KEYWORD_COUNT) {
    case KEYWORD_INTEGER:
        return weft_tsdl_parse_integer(parser, type);
    case KEYWORD_FLOATING_POINT:
        return weft_tsdl_parse_real(parser, type);
    case KEYWORD_STRING:
        return weft_tsdl_parse_string(parser, type);
    case KEYWORD_ENUM:
        return weft_tsdl_parse_enum(parser, type);
    case KEYWORD_STRUCT:
        return parse_struct(parser, type);
    case KEYWORD_VARIANT:
        return parse_variant(parser, type);
    default: {
        const size_t first = parser->words.count;
        TRY(push_type_words(parser));
        return look_up_words(parser, first, token.offset, type);
    }
    }
}
