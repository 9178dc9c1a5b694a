/* Binding tests, and folding away those whose outcome is already known. */
#include "decode/field.h"
#include "filter/glob.h"
#include "filter/names.h"
#include "filter/program.h"

static struct test decided(bool holds)
{
    return (struct test){.kind = holds ? TEST_TRUE : TEST_FALSE};
}

static bool is_decided(const struct test *test)
{
    return test->kind == TEST_TRUE || test->kind == TEST_FALSE;
}

/* Tests that are joined one at a time. */
struct junction {
    const struct compilation *compilation;
    enum test_kind kind;
    bool is_flipped; /* the decided ones give the opposite of what none would */
    struct test *first;
    struct test *last;
};

static bool is_settled(const struct junction *junction)
{
    return junction->is_flipped && junction->kind != TEST_ODD;
}

static enum weft_status join(struct junction *junction, const struct test *test)
{
    if (is_decided(test)) {
        junction->is_flipped ^= test->kind == (junction->kind == TEST_ALL ? TEST_FALSE : TEST_TRUE);
        return WEFT_OK;
    }
    struct test *kept = weft_arena_copy(junction->compilation->arena, test, sizeof *test);
    if (!kept) {
        return weft_fail_memory(junction->compilation->error);
    }
    *(junction->last ? &junction->last->next : &junction->first) = kept;
    junction->last = kept;
    return WEFT_OK;
}

static enum weft_status negate(const struct compilation *compilation, struct test *test)
{
    if (is_decided(test)) {
        *test = decided(test->kind == TEST_FALSE);
        return WEFT_OK;
    }
    struct test *kept = weft_arena_copy(compilation->arena, test, sizeof *test);
    *test = (struct test){.kind = TEST_NOT, .first = kept};
    return kept ? WEFT_OK : weft_fail_memory(compilation->error);
}

static enum weft_status close_junction(const struct junction *junction, struct test *test)
{
    if (is_settled(junction) || !junction->first) {
        *test = decided((junction->kind == TEST_ALL) != junction->is_flipped);
        return WEFT_OK;
    }
    *test = junction->first->next ? (struct test){.kind = junction->kind, .first = junction->first}
                                  : *junction->first;
    return junction->is_flipped ? negate(junction->compilation, test) : WEFT_OK;
}

static enum weft_status bind_junction(const struct binding *binding, const struct node *node,
                                      enum test_kind kind, struct test *test)
{
    struct junction junction = {.compilation = binding->compilation, .kind = kind};
    for (const struct node *child = node->first; child && !is_settled(&junction);
         child = child->next) {
        TRY(weft_test_bind(binding, child, test));
        TRY(join(&junction, test));
    }
    return close_junction(&junction, test);
}

static void fold(struct test *test)
{
    const bool has_right = test->kind == TEST_COMPARE;
    const bool is_empty =
        test->kind == TEST_RANGES && test->ranges.count == 0 && test->outcomes == OUTCOME_EQUAL;
    if (test->left.yields == VALUE_ABSENT || (has_right && test->right.yields == VALUE_ABSENT) ||
        is_empty) {
        *test = decided(false);
    } else if (test->left.kind == TERM_CONSTANT &&
               (!has_right || test->right.kind == TERM_CONSTANT)) {
        *test = decided(weft_test_holds(test, &(struct weft_subject){0}));
    }
}

/* For reals, and for the order of texts. */
static enum weft_status compare_with_each(const struct binding *binding, const struct node *node,
                                          const struct weft_type *type, struct test *test)
{
    const struct term left = test->left;
    struct junction junction = {binding->compilation,
                                .kind = node->outcomes == OUTCOME_UNEQUAL ? TEST_ALL : TEST_ANY};
    for (const struct node *literal = node->first->next; literal && !is_settled(&junction);
         literal = literal->next) {
        const struct value value = left.yields == VALUE_TEXT ? weft_value_of_text(literal->text)
                                                             : weft_literal_number(literal, type);
        *test = (struct test){TEST_COMPARE, node->outcomes, .left = left,
                              .right = weft_term_of_constant(value)};
        fold(test);
        TRY(join(&junction, test));
    }
    return close_junction(&junction, test);
}

static enum weft_status bind_literals(const struct binding *binding, const struct node *node,
                                      struct term left, const struct weft_type *type,
                                      struct test *test);

/* A variant stands for whichever option it holds. */
static enum weft_status bind_options(const struct binding *binding, const struct node *node,
                                     const struct weft_field *variant, struct test *test)
{
    struct junction junction = {.compilation = binding->compilation, .kind = TEST_ANY};
    for (size_t index = 0; index < variant->type->child_count; index++) {
        const struct weft_field *option = NULL;
        TRY(weft_variant_find_option(binding->compilation, binding->event_class, variant, index,
                                     &option));
        if (option) {
            TRY(bind_literals(binding, node, weft_term_of_field(option), option->type, test));
            TRY(join(&junction, test));
        }
    }
    return close_junction(&junction, test);
}

/* `type` is that of the first field in `left`, or NULL. */
static enum weft_status bind_literals(const struct binding *binding, const struct node *node,
                                      struct term left, const struct weft_type *type,
                                      struct test *test)
{
    const struct node *literals = node->first->next;
    const bool is_unequal = node->outcomes == OUTCOME_UNEQUAL;
    *test = (struct test){.outcomes = is_unequal ? OUTCOME_UNEQUAL : OUTCOME_EQUAL, .left = left};
    if (left.kind == TERM_FIELD && left.field->type->kind == WEFT_KIND_VARIANT) {
        return bind_options(binding, node, left.field, test);
    }
    if (left.yields == VALUE_INTEGER) {
        test->kind = TEST_RANGES;
        TRY(weft_ranges_bind(binding->compilation, literals,
                             is_unequal ? OUTCOME_EQUAL : node->outcomes, type, left.is_signed,
                             &test->ranges));
    } else if (left.yields == VALUE_TEXT && weft_is_equality(node->outcomes)) {
        test->kind = TEST_PATTERNS;
        test->literals = literals;
    } else if (left.yields != VALUE_ABSENT) {
        return compare_with_each(binding, node, type, test);
    }
    fold(test);
    return WEFT_OK;
}

/* If the value names a field, `*type` becomes that of the first. Literals may be its labels. */
static enum weft_status bind_side(const struct binding *binding, const struct node *value,
                                  const struct weft_type **type, struct term *term)
{
    const struct node *name = weft_node_first_field(value);
    if (name) {
        TRY(weft_term_bind(binding, name, NULL, term));
        *type = term->kind == TERM_FIELD ? term->field->type : NULL;
    }
    return name == value ? WEFT_OK : weft_term_bind(binding, value, *type, term);
}

/* An event goes by its short name if one of the literals means that. */
static void choose_event_name(const struct binding *binding, const struct node *literals,
                              struct term *name)
{
    const char *text = weft_class_short_name(binding->event_class);
    for (const struct node *literal = literals; literal; literal = literal->next) {
        if (weft_literal_matches(literal, text, strlen(text))) {
            *name = weft_term_of_constant(weft_value_of_text(text));
        }
    }
}

static enum weft_status bind_leaf(const struct binding *binding, const struct node *node,
                                  struct test *test)
{
    const struct weft_type *type = NULL;
    struct term left;
    TRY(bind_side(binding, node->first, &type, &left));
    *test = (struct test){TEST_COMPARE, node->outcomes, .left = left};
    if (node->kind == NODE_COMPARE && node->first->next->kind == NODE_LITERAL) {
        if (node->first->kind == NODE_NAME && node->first->property == PROPERTY_EVENT) {
            choose_event_name(binding, node->first->next, &left);
        }
        return bind_literals(binding, node, left, type, test);
    }
    if (node->kind == NODE_COMPARE) {
        TRY(bind_side(binding, node->first->next, &type, &test->right));
    } else if (node->kind == NODE_TRUTH && left.yields != VALUE_ABSENT) {
        test->outcomes = OUTCOME_UNEQUAL;
        test->right = weft_term_of_constant(
            left.yields == VALUE_TEXT ? weft_value_of_text("") : weft_value_of_integer(0, false));
    } else if (left.kind == TERM_FIELD) {
        test->kind = left.field->is_fixed ? TEST_TRUE : TEST_PRESENT;
        return WEFT_OK;
    } else {
        test->kind = TEST_PRESENT;
    }
    fold(test);
    return WEFT_OK;
}

enum weft_status weft_test_bind(const struct binding *binding, const struct node *node,
                                struct test *test)
{
    switch (node->kind) {
    case NODE_ANY:
        return bind_junction(binding, node, TEST_ANY, test);
    case NODE_ODD:
        return bind_junction(binding, node, TEST_ODD, test);
    case NODE_ALL:
        return bind_junction(binding, node, TEST_ALL, test);
    case NODE_NOT:
        TRY(weft_test_bind(binding, node->first, test));
        return negate(binding->compilation, test);
    default:
        if (!binding->event_class && weft_node_uses(node, PROPERTY_FIELD, PROPERTY_TIME)) {
            *test = (struct test){.kind = TEST_UNDECIDED};
            return WEFT_OK;
        }
        return bind_leaf(binding, node, test);
    }
}
