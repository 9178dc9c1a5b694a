#include <string.h>

#include <weft/state.h>

#include "decode/field.h"
#include "filter/literals.h"
#include "filter/names.h"

/* Sets of `1 << value_kind`. A compound counts as VALUE_ABSENT. */
enum {
    KINDS_INTEGER = 1 << VALUE_INTEGER,
    KINDS_NUMBER = KINDS_INTEGER | 1 << VALUE_REAL,
    KINDS_TEXT = 1 << VALUE_TEXT,
    KINDS_ALL = KINDS_NUMBER | KINDS_TEXT | 1 << VALUE_ABSENT,
};

/* Whether a name or bit operation is of one of `kinds` in some class. */
static enum weft_status can_be(const struct compilation *compilation, const struct node *value,
                               unsigned kinds, bool *can)
{
    if (value->kind == NODE_BITS || value->property != PROPERTY_FIELD) {
        const enum value_kind kind =
            value->kind == NODE_BITS ? VALUE_INTEGER : weft_property_kind(value->property);
        *can = kinds & 1U << kind;
        return WEFT_OK;
    }
    *can = false;
    for (size_t index = 0; index < weft_traces_class_count(compilation->traces) && !*can; index++) {
        const struct weft_field *field = NULL;
        TRY(weft_name_find_field(compilation, weft_traces_class(compilation->traces, index),
                                 value->text, &field));
        *can = field && kinds & 1U << weft_type_value_kind(field->type);
    }
    return WEFT_OK;
}

static void read_boolean(struct node *word)
{
    const bool is_true = strcasecmp(word->text, "true") == 0;
    if (word->token != TOKEN_NUMBER && (is_true || strcasecmp(word->text, "false") == 0)) {
        word->number = weft_value_of_integer(is_true, false);
    }
}

/* A word that names nothing becomes a literal, which may yet be a label. */
static enum weft_status resolve_names(const struct compilation *compilation, struct node *value)
{
    if (value->kind == NODE_NAME) {
        bool exists = false;
        value->property = weft_property_of(value->text);
        TRY(can_be(compilation, value, KINDS_ALL, &exists));
        value->kind = exists ? NODE_NAME : NODE_LITERAL;
    }
    if (value->kind == NODE_LITERAL) {
        read_boolean(value);
    }
    for (struct node *child = value->first; child; child = child->next) {
        TRY(resolve_names(compilation, child));
    }
    return WEFT_OK;
}

static bool is_unknown_word(const struct node *value)
{
    return value->kind == NODE_LITERAL && value->token == TOKEN_WORD &&
           value->number.kind == VALUE_ABSENT;
}

/* The operands of `value`, whose literals are judged by `whole`. */
static enum weft_status check_operands(const struct compilation *compilation,
                                       const struct node *whole, const struct node *value,
                                       enum node_kind kind)
{
    for (struct node *child = value->first; child; child = child->next) {
        bool is_integer = true;
        if (child->kind == NODE_BITS) {
            TRY(check_operands(compilation, whole, child, kind));
        } else if (child->kind == kind && kind == NODE_LITERAL) {
            TRY(weft_literal_check(compilation, whole, 0, child));
        } else if (child->kind == kind) {
            TRY(can_be(compilation, child, KINDS_INTEGER, &is_integer));
        }
        if (!is_integer) {
            return weft_fail_mistake(compilation, child->offset, NULL,
                                     "bit operators need whole numbers, which '%s' is not",
                                     child->text);
        }
    }
    return WEFT_OK;
}

/* Names go first, since literals are judged by them. A value that names no field takes its labels
 * from `beside`. */
static enum weft_status check_bits(const struct compilation *compilation, const struct node *value,
                                   const struct node *beside)
{
    const bool borrows = !weft_node_first_field(value) && weft_node_first_field(beside);
    TRY(check_operands(compilation, value, value, NODE_NAME));
    return check_operands(compilation, borrows ? beside : value, value, NODE_LITERAL);
}

static enum weft_status check_two_values(const struct compilation *compilation,
                                         const struct node *comparison)
{
    static const unsigned families[] = {KINDS_NUMBER, KINDS_TEXT};
    for (size_t index = 0; index < COUNT_OF(families); index++) {
        bool left_can = false;
        bool right_can = false;
        TRY(can_be(compilation, comparison->first, families[index], &left_can));
        TRY(can_be(compilation, comparison->first->next, families[index], &right_can));
        if (left_can && right_can) {
            return WEFT_OK;
        }
    }
    return weft_fail_mistake(compilation, comparison->offset, NULL,
                             "the two sides are never both numbers, nor both text");
}

static enum weft_status resolve_sides(const struct compilation *compilation,
                                      struct node *comparison)
{
    struct node *left = comparison->first;
    struct node *right = left->next;
    TRY(resolve_names(compilation, left));
    if (left->kind == NODE_NAME && weft_property_is_listed(left->property) &&
        right->kind == NODE_NAME) {
        right->kind = NODE_LITERAL;
    }
    TRY(resolve_names(compilation, right));
    for (struct node *value = right->next; value; value = value->next) {
        TRY(resolve_names(compilation, value));
    }
    if (left->kind == NODE_LITERAL && right->kind != NODE_LITERAL) {
        comparison->first = right;
        comparison->outcomes = weft_outcomes_mirror(comparison->outcomes);
        right->next = left;
        left->next = NULL;
    }
    return WEFT_OK;
}

static enum weft_status check_comparison(const struct compilation *compilation,
                                         struct node *comparison)
{
    TRY(resolve_sides(compilation, comparison));
    struct node *left = comparison->first;
    if (is_unknown_word(left)) {
        return weft_fail_unknown_name(compilation, left);
    }
    if (left->kind == NODE_LITERAL && left->number.kind == VALUE_ABSENT) {
        return weft_fail_mistake(compilation, left->offset, NULL,
                                 "neither side is a name; names go without quotes");
    }
    TRY(check_bits(compilation, left, left));
    if (left->next->kind != NODE_LITERAL) {
        TRY(check_bits(compilation, left->next, left));
        return check_two_values(compilation, comparison);
    }
    for (struct node *literal = left->next; literal; literal = literal->next) {
        TRY(weft_literal_check(compilation, left, comparison->outcomes, literal));
    }
    return WEFT_OK;
}

/* An event's name on its own is short for `event == NAME`. */
static enum weft_status check_lone_value(const struct compilation *compilation, struct node *test)
{
    struct node *value = test->first;
    TRY(resolve_names(compilation, value));
    if (value->kind != NODE_LITERAL ||
        (test->kind == NODE_TRUTH && value->number.kind != VALUE_ABSENT)) {
        return check_bits(compilation, value, value);
    }
    if (test->kind == NODE_HAS) {
        return weft_fail_unknown_name(compilation, value);
    }
    if (!weft_literal_names_event(compilation->traces, value)) {
        struct nearest nearest = {.wanted = value->text};
        weft_nearest_offer_events(&nearest, compilation->traces);
        for (size_t index = 0; index < weft_traces_class_count(compilation->traces); index++) {
            weft_nearest_offer_fields(&nearest, weft_traces_class(compilation->traces, index));
        }
        return weft_fail_mistake(compilation, value->offset, &nearest,
                                 "no event or field is named '%s'", value->text);
    }
    struct node *event = ARENA_NEW(compilation->arena, struct node);
    if (!event) {
        return weft_fail_memory(compilation->error);
    }
    *event = (struct node){.kind = NODE_NAME, .next = value, .property = PROPERTY_EVENT};
    test->kind = NODE_COMPARE;
    test->outcomes = OUTCOME_EQUAL;
    test->first = event;
    return WEFT_OK;
}

static bool names_mode(const struct node *value)
{
    bool is_mode = false;
    for (int mode = 0; value->kind == NODE_NAME && mode <= WEFT_MODE_IDLE; mode++) {
        is_mode |= strcasecmp(value->text, weft_mode_name(mode)) == 0;
    }
    return is_mode;
}

/* `tid == 322 || 318` would always hold. `before` is the test that `test` follows, or NULL. */
static enum weft_status refuse_shorthand(const struct compilation *compilation,
                                         const struct node *before, const struct node *test)
{
    if (test->kind != NODE_TRUTH) {
        return WEFT_OK;
    }
    const struct node *value = test->first;
    const struct node *name = before && before->kind == NODE_COMPARE ? before->first : NULL;
    const bool has_name = name && name->kind == NODE_NAME && name->next->kind == NODE_LITERAL;
    const bool is_constant = value->kind == NODE_LITERAL && value->number.kind != VALUE_ABSENT;
    if (!is_constant && !(has_name && name->property == PROPERTY_MODE && names_mode(value))) {
        return WEFT_OK;
    }
    return weft_fail_mistake(compilation, value->offset, NULL,
                             "'%s' is compared with nothing; for one of several values, write "
                             "%s in (%s, %s)",
                             value->text, has_name ? name->text : "NAME",
                             has_name ? name->next->text : "VALUE", value->text);
}

enum weft_status weft_syntax_check(const struct compilation *compilation, struct node *test)
{
    if (test->kind == NODE_COMPARE) {
        return check_comparison(compilation, test);
    }
    if (test->kind == NODE_TRUTH || test->kind == NODE_HAS) {
        return check_lone_value(compilation, test);
    }
    const struct node *before = NULL;
    for (struct node *child = test->first; child; before = child, child = child->next) {
        TRY(refuse_shorthand(compilation, before, child));
        TRY(weft_syntax_check(compilation, child));
    }
    return WEFT_OK;
}

bool weft_node_uses(const struct node *node, enum property first, enum property last)
{
    bool uses = node->kind == NODE_NAME && node->property >= first && node->property <= last;
    for (const struct node *child = node->first; child && !uses; child = child->next) {
        uses = weft_node_uses(child, first, last);
    }
    return uses;
}
