/* Counting the rows of a table that match an expression of the filters' language. */
#include "filter/names.h"
#include "filter/syntax.h"
#include "table/table.h"

struct matcher {
    struct compilation compilation;
    const struct weft_table *table;
    size_t row;
    bool has_met_null;
};

static size_t column_of(const struct matcher *matcher, const struct node *node)
{
    return node->kind == NODE_NAME
               ? weft_table_find_column(matcher->table, node->text, node->length)
               : matcher->table->column_count;
}

static bool is_column(const struct matcher *matcher, const struct node *node)
{
    return column_of(matcher, node) < matcher->table->column_count;
}

static enum weft_status fail_no_column(const struct matcher *matcher, const struct node *node)
{
    struct nearest nearest = {.wanted = node->text ? node->text : ""};
    for (size_t i = 0; i < matcher->table->column_count; i++) {
        weft_nearest_offer(&nearest, matcher->table->columns[i].name);
    }
    return node->kind == NODE_NAME
               ? weft_fail_mistake(&matcher->compilation, node->offset, &nearest,
                                   "the table has no column '%s'", node->text)
               : weft_fail_mistake(&matcher->compilation, node->offset, NULL,
                                   "expected the name of a column");
}

static struct value read_bytes(const char *text)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    const size_t digits = strspn(text, "0123456789.");
    char amount[32];
    for (size_t i = 0; digits < sizeof amount && i < COUNT_OF(units); i++) {
        if (strcasecmp(text + digits, units[i]) == 0) {
            memcpy(amount, text, digits);
            amount[digits] = '\0';
            const struct value count = weft_value_read_number(amount);
            const double real = count.kind == VALUE_REAL ? count.real : (double)count.integer.low;
            return (struct value){count.kind == VALUE_ABSENT ? VALUE_ABSENT : VALUE_REAL,
                                  .real = real * (double)(UINT64_C(1) << 10 * i)};
        }
    }
    return (struct value){0};
}

/* A test that could never hold would pass every check in silence. */
static enum weft_status check_operand(const struct matcher *matcher, const struct node *subject,
                                      struct node *operand)
{
    const uint32_t unit = matcher->table->columns[column_of(matcher, subject)].unit;
    if (is_column(matcher, operand) || (operand->kind != NODE_BITS && unit == WEFT_UNIT_LABEL)) {
        return WEFT_OK;
    }
    if (operand->kind != NODE_LITERAL) {
        return fail_no_column(matcher, operand);
    }
    if (operand->number.kind == VALUE_ABSENT && unit == WEFT_UNIT_BYTES) {
        operand->number = read_bytes(operand->text);
    }
    return operand->number.kind != VALUE_ABSENT
               ? WEFT_OK
               : weft_fail_mistake(&matcher->compilation, operand->offset, NULL,
                                   "%s is a number, such as 250, 5ms or 4KiB", subject->text);
}

static enum weft_status check(const struct matcher *matcher, struct node *test)
{
    struct node *first = test->first;
    if (test->kind <= NODE_NOT) {
        for (struct node *child = first; child; child = child->next) {
            TRY(check(matcher, child));
        }
        return WEFT_OK;
    }
    if (first->kind == NODE_LITERAL && first->next && !first->next->next) {
        test->first = first->next;
        test->first->next = first;
        first->next = NULL;
        test->outcomes = weft_outcomes_mirror(test->outcomes);
        first = test->first;
    }
    TRY(is_column(matcher, first) ? WEFT_OK : fail_no_column(matcher, first));
    for (struct node *operand = first->next; operand; operand = operand->next) {
        TRY(check_operand(matcher, first, operand));
    }
    return WEFT_OK;
}

static struct value value_of(const struct matcher *matcher, const struct node *name)
{
    const struct weft_cell cell =
        weft_table_cell(matcher->table, matcher->row, column_of(matcher, name));
    return cell.kind == WEFT_CELL_NULL || cell.kind == WEFT_CELL_TEXT
               ? weft_value_of_text(cell.kind == WEFT_CELL_TEXT ? cell.text : NULL)
               : weft_value_of_integer((uint64_t)cell.integer, cell.kind == WEFT_CELL_SIGNED);
}

static enum outcome compare(const struct matcher *matcher, const struct value *left,
                            const struct node *operand)
{
    struct value right = operand->number;
    if (is_column(matcher, operand)) {
        right = value_of(matcher, operand);
    } else if (left->kind == VALUE_TEXT) {
        right = weft_literal_matches(operand, left->text, left->length)
                    ? *left
                    : weft_value_of_text(operand->text);
    }
    return weft_value_compare(left, &right);
}

static bool holds_of_value(struct matcher *matcher, const struct node *test)
{
    const struct value left = value_of(matcher, test->first);
    matcher->has_met_null |= left.kind == VALUE_ABSENT && test->kind != NODE_HAS;
    if (left.kind == VALUE_ABSENT || test->kind == NODE_HAS) {
        return left.kind != VALUE_ABSENT;
    }
    if (test->kind == NODE_TRUTH) {
        return left.kind == VALUE_TEXT ? left.length > 0 : left.integer.low != 0;
    }
    const bool is_negated = test->outcomes == OUTCOME_UNEQUAL;
    bool has_any = false;
    for (const struct node *operand = test->first->next; operand; operand = operand->next) {
        has_any |=
            (compare(matcher, &left, operand) & (is_negated ? OUTCOME_EQUAL : test->outcomes)) != 0;
    }
    return has_any != is_negated;
}

static bool holds(struct matcher *matcher, const struct node *test)
{
    if (test->kind > NODE_NOT) {
        return holds_of_value(matcher, test);
    }
    size_t count = 0;
    size_t held_count = 0;
    for (const struct node *child = test->first; child; child = child->next, count++) {
        held_count += holds(matcher, child);
    }
    return test->kind == NODE_ANY   ? held_count > 0
           : test->kind == NODE_ALL ? held_count == count
                                    : (held_count % 2 == 1) != (test->kind == NODE_NOT);
}

enum weft_status weft_table_count_matches(const struct weft_table *table, const char *expression,
                                          size_t *count, size_t *unknown_count,
                                          struct weft_error **error)
{
    struct arena arena = {0};
    struct matcher matcher = {{NULL, expression, &arena, NULL, error}, .table = table};
    struct node *root = NULL;
    enum weft_status status = weft_syntax_parse(&matcher.compilation, &root);
    status = status == WEFT_OK ? check(&matcher, root) : status;
    *count = *unknown_count = 0;
    for (; status == WEFT_OK && matcher.row < weft_table_row_count(table); matcher.row++) {
        matcher.has_met_null = false;
        const bool is_match = holds(&matcher, root);
        *count += is_match;
        *unknown_count += !is_match && matcher.has_met_null;
    }
    weft_arena_release(&arena);
    return status;
}
