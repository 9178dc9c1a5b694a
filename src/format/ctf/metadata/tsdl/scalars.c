/* Integers, reals, strings and enumerations. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "format/ctf/metadata/tsdl/parser.h"

static enum weft_status get_encoding(const struct block *block, int *is_text)
{
    static const struct spelling spellings[] = {
        {"none", 0},  {"UTF8", 1},  {"utf8", 1},  {"UTF-8", 1},
        {"utf-8", 1}, {"ASCII", 1}, {"ascii", 1}, {NULL, 0},
    };
    return weft_tsdl_get_choice(block, "encoding", spellings, "none, UTF8 or ASCII", is_text);
}

static enum weft_status get_base(const struct block *block, struct draft_type *type)
{
    static const struct spelling spellings[] = {
        {"10", 10},  {"decimal", 10}, {"dec", 10}, {"d", 10},
        {"i", 10},   {"u", 10},       {"16", 16},  {"hexadecimal", 16},
        {"hex", 16}, {"x", 16},       {"X", 16},   {"p", 16},
        {"8", 8},    {"octal", 8},    {"oct", 8},  {"o", 8},
        {"2", 2},    {"binary", 2},   {"bin", 2},  {"b", 2},
        {NULL, 0},
    };
    int base = 10;
    TRY(weft_tsdl_get_choice(block, "base", spellings, "2, 8, 10 or 16", &base));
    type->shape.base = (uint8_t)base;
    return WEFT_OK;
}

static enum weft_status get_layout(const struct block *block, uint64_t size_bits,
                                   struct draft_type *type)
{
    uint64_t alignment_bits = size_bits % 8 == 0 ? 8 : 1;
    int order = ORDER_NATIVE;
    TRY(weft_tsdl_get_unsigned(block, "align", &alignment_bits));
    TRY(weft_tsdl_get_byte_order(block, &order));
    type->shape.size_bits = (uint8_t)size_bits;
    type->shape.big_endian = order == ORDER_BIG;
    type->has_native_order = order == ORDER_NATIVE;
    return weft_draft_set_alignment(block->draft, type, alignment_bits, block->offset);
}

static enum weft_status get_clock(struct draft *draft, const struct block *block,
                                  struct draft_type *type)
{
    static const char prefix[] = "clock.";
    const struct attribute *map = NULL;
    TRY(weft_tsdl_find(block, "map", &map));
    if (!map) {
        return WEFT_OK;
    }
    const char *text = map->kind == VALUE_WORDS || map->kind == VALUE_STRING ? map->text->text : "";
    const char *start = weft_starts_with(text, prefix) ? text + strlen(prefix) : "";
    const char *end = strrchr(start, '.');
    if (!end || strcmp(end, ".value") != 0) {
        return weft_tsdl_wrong_value(block, map, "clock.NAME.value");
    }
    struct name *name = NULL;
    TRY(weft_draft_name(draft, start, (size_t)(end - start), &name));
    type->clock_name = name;
    return WEFT_OK;
}

static enum weft_status make_integer(struct draft *draft, const struct block *block,
                                     struct draft_type **type)
{
    uint64_t size_bits = 0;
    bool is_signed = false;
    int is_text = 0;
    TRY(weft_tsdl_require(block, "size"));
    TRY(weft_tsdl_get_unsigned(block, "size", &size_bits));
    if (size_bits == 0 || size_bits > 64) {
        return weft_draft_fail_as(
            draft, size_bits ? WEFT_ERROR_UNSUPPORTED : WEFT_ERROR_INVALID, block->offset,
            "an integer has %" PRIu64 " bits; it must have 1 to 64", size_bits);
    }
    TRY(weft_tsdl_get_boolean(block, "signed", &is_signed));
    TRY(get_encoding(block, &is_text));
    TRY(weft_draft_new_type(draft, is_signed ? WEFT_KIND_SIGNED : WEFT_KIND_UNSIGNED, block->offset,
                            type));
    TRY(get_layout(block, size_bits, *type));
    TRY(get_base(block, *type));
    (*type)->is_character = is_text && size_bits == 8 && (*type)->shape.alignment_bits == 8;
    return get_clock(draft, block, *type);
}

/* LTTng spells out a few dozen integers thousands of times, in most of its metadata's bytes. So
 * their text is remembered, and skipped when it comes again. */
enum weft_status weft_tsdl_parse_integer(struct parser *parser, const struct draft_type **type)
{
    enum {
        LONGEST_REMEMBERED_BYTES = 256
    };
    struct draft *draft = parser->draft;
    struct lexer *lexer = &parser->lexer;
    const char *text = draft->text + lexer->next;
    const char *brace =
        memchr(text, '}', MINIMUM(draft->length - lexer->next, LONGEST_REMEMBERED_BYTES));
    const size_t length = brace ? (size_t)(brace - text) + 1 : 0;
    const struct interned *known = weft_intern_find(&parser->integers, text, length);
    if (known) {
        *type = known->value;
        lexer->next += length;
        return weft_tsdl_advance(lexer);
    }

    struct block block;
    struct draft_type *made = NULL;
    TRY(weft_tsdl_advance(lexer));
    TRY(weft_tsdl_parse_block(parser, "an integer", &block));
    TRY(make_integer(draft, &block, &made));
    *type = made;
    if (draft->text + block.end_offset == brace) {
        struct interned *entry = weft_intern(&parser->integers, text, length);
        if (!entry) {
            return weft_fail_memory(draft->error);
        }
        entry->value = made;
    }
    return WEFT_OK;
}

enum weft_status weft_tsdl_parse_real(struct parser *parser, const struct draft_type **type)
{
    struct block block;
    uint64_t exponent_bits = 0;
    uint64_t mantissa_bits = 0;
    TRY(weft_tsdl_advance(&parser->lexer));
    TRY(weft_tsdl_parse_block(parser, "a floating-point number", &block));
    TRY(weft_tsdl_require(&block, "exp_dig"));
    TRY(weft_tsdl_require(&block, "mant_dig"));
    TRY(weft_tsdl_get_unsigned(&block, "exp_dig", &exponent_bits));
    TRY(weft_tsdl_get_unsigned(&block, "mant_dig", &mantissa_bits));
    if (!(exponent_bits == 8 && mantissa_bits == 24) &&
        !(exponent_bits == 11 && mantissa_bits == 53)) {
        return weft_draft_fail_as(parser->draft, WEFT_ERROR_UNSUPPORTED, block.offset,
                                  "`exp_dig` and `mant_dig` must be 8 and 24, or 11 and 53");
    }
    struct draft_type *real = NULL;
    TRY(weft_draft_new_type(parser->draft, WEFT_KIND_REAL, block.offset, &real));
    *type = real;
    return get_layout(&block, exponent_bits + mantissa_bits, real);
}

enum weft_status weft_tsdl_parse_string(struct parser *parser, const struct draft_type **type)
{
    struct draft_type *string = NULL;
    TRY(weft_draft_new_type(parser->draft, WEFT_KIND_TEXT, parser->lexer.token.offset, &string));
    string->shape.extent = EXTENT_TERMINATED;
    *type = string;
    TRY(weft_tsdl_advance(&parser->lexer));
    if (parser->lexer.token.kind != '{') {
        return WEFT_OK;
    }
    struct block block;
    int is_text = 0;
    TRY(weft_tsdl_parse_block(parser, "a string", &block));
    return get_encoding(&block, &is_text);
}

/* Labels in the order written, each with one range. They wait on the stack of members. */
struct enumerators {
    struct parser *parser;
    struct draft_type *type;
    VECTOR(struct value_range) ranges;
    uint64_t next_value;
};

static enum weft_status parse_enum_value(const struct enumerators *list, uint64_t *value)
{
    const size_t offset = list->parser->lexer.token.offset;
    bool is_negative = false;
    uint64_t magnitude = 0;
    TRY(weft_tsdl_parse_number(list->parser, &is_negative, &magnitude));
    const bool is_signed = list->type->shape.kind == WEFT_KIND_SIGNED;
    if (is_signed ? magnitude > (uint64_t)INT64_MAX + is_negative : is_negative) {
        return weft_draft_fail(
            list->parser->draft, offset, "%s%" PRIu64 " is out of range for %s enumeration",
            is_negative ? "-" : "", magnitude, is_signed ? "a signed" : "an unsigned");
    }
    *value = is_negative ? 0 - magnitude : magnitude;
    return WEFT_OK;
}

static enum weft_status parse_enumerator(struct enumerators *list)
{
    struct parser *parser = list->parser;
    struct lexer *lexer = &parser->lexer;
    if (lexer->token.kind != TOKEN_WORD && lexer->token.kind != TOKEN_STRING) {
        return weft_tsdl_unexpected(lexer, "a label");
    }
    const struct draft_member label = {.name = lexer->token.name, .offset = lexer->token.offset};
    struct value_range range = {list->next_value, list->next_value};
    TRY(weft_tsdl_advance(lexer));
    if (lexer->token.kind == '=') {
        TRY(weft_tsdl_advance(lexer));
        TRY(parse_enum_value(list, &range.low));
        range.high = range.low;
        if (lexer->token.kind == TOKEN_ELLIPSIS) {
            TRY(weft_tsdl_advance(lexer));
            TRY(parse_enum_value(list, &range.high));
        }
    }
    if (!weft_ranges_contain((struct range_set){&range, 1}, range.low,
                             list->type->shape.kind == WEFT_KIND_SIGNED)) {
        return weft_draft_fail(parser->draft, label.offset,
                               "the range of label `%s` ends before it begins", label.name->text);
    }
    list->next_value = range.high + 1;
    return VECTOR_PUSH(&parser->members, label) && VECTOR_PUSH(&list->ranges, range)
               ? WEFT_OK
               : weft_fail_memory(parser->draft->error);
}

/* A label may be written many times. Each becomes one member, whose ranges lie side by side. */
static enum weft_status gather_labels(struct enumerators *list, const struct draft_member *written)
{
    struct draft *draft = list->parser->draft;
    const size_t count = list->ranges.count;
    struct draft_member *distinct = weft_arena_array(&draft->arena, count, sizeof *distinct);
    struct value_range *ranges = weft_arena_array(&draft->schema->arena, count, sizeof *ranges);
    struct type_label *labels = weft_arena_array(&draft->schema->arena, count, sizeof *labels);
    if (!distinct || !ranges || !labels) {
        return weft_fail_memory(draft->error);
    }
    uint32_t label_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct name *name = written[i].name;
        if (name->seen_in != list->type->serial) {
            name->seen_in = list->type->serial;
            name->seen_at = label_count;
            distinct[label_count++] = written[i];
        }
        distinct[name->seen_at].ranges.count++;
    }
    const struct value_range *free_ranges = ranges;
    for (uint32_t i = 0; i < label_count; i++) {
        distinct[i].ranges.items = free_ranges;
        labels[i] = (struct type_label){distinct[i].name->text, {free_ranges, 0}};
        free_ranges += distinct[i].ranges.count;
    }
    for (size_t i = 0; i < count; i++) {
        struct range_set *set = &labels[written[i].name->seen_at].ranges;
        ranges[(size_t)(set->items - ranges) + set->count++] = list->ranges.items[i];
    }
    list->type->shape.labels = labels;
    list->type->shape.label_count = label_count;
    return weft_draft_set_members(draft, list->type, distinct, label_count);
}

static enum weft_status parse_enumerators(struct enumerators *list)
{
    struct parser *parser = list->parser;
    struct lexer *lexer = &parser->lexer;
    const size_t first = parser->members.count;
    TRY(weft_tsdl_expect(lexer, '{'));
    do {
        TRY(parse_enumerator(list));
        if (lexer->token.kind != '}') {
            TRY(weft_tsdl_expect(lexer, ','));
        }
    } while (lexer->token.kind != '}');
    parser->members.count = first;
    TRY(gather_labels(list, parser->members.items + first));
    return weft_tsdl_advance(lexer);
}

static enum weft_status parse_container(struct parser *parser, size_t offset,
                                        const struct draft_type **container)
{
    struct lexer *lexer = &parser->lexer;
    if (lexer->token.kind != ':') {
        return weft_tsdl_look_up(parser, FAMILY_ALIAS, weft_draft_find_name(parser->draft, "int"),
                                 offset, container);
    }
    TRY(weft_tsdl_advance(lexer));
    if (weft_tsdl_at_keyword(lexer, KEYWORD_ENUM)) {
        return weft_tsdl_unexpected(lexer, "an integer type");
    }
    return weft_tsdl_parse_type(parser, container);
}

enum weft_status weft_tsdl_parse_enum(struct parser *parser, const struct draft_type **type)
{
    const struct token *token = &parser->lexer.token;
    const size_t offset = token->offset;
    struct name *name = NULL;
    TRY(weft_tsdl_parse_tag_name(parser, &name));
    if (name && token->kind != ':' && token->kind != '{') {
        return weft_tsdl_look_up(parser, FAMILY_ENUM, name, offset, type);
    }
    const struct draft_type *container = NULL;
    TRY(parse_container(parser, offset, &container));
    if (container->shape.kind > WEFT_KIND_SIGNED || container->shape.label_count > 0) {
        return weft_draft_fail(parser->draft, offset, "an enumeration must be based on an integer");
    }
    struct enumerators list = {.parser = parser};
    TRY(weft_draft_new_type(parser->draft, container->shape.kind, offset, &list.type));
    list.type->shape = container->shape;
    list.type->has_native_order = container->has_native_order;
    list.type->clock_name = container->clock_name;
    const enum weft_status status = parse_enumerators(&list);
    VECTOR_RELEASE(&list.ranges);
    TRY(status);
    *type = list.type;
    return name ? weft_tsdl_bind(parser, FAMILY_ENUM, name, *type, offset) : WEFT_OK;
}
