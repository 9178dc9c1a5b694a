#include "decode/field.h"
#include "decode/unicode.h"
#include "filter/names.h"
#include "filter/program.h"

static bool read_computed(const struct term *term, const struct weft_subject *subject,
                          uint64_t *bits);

static ALWAYS_INLINE bool read_integer(const struct term *term, const struct weft_subject *subject,
                                       uint64_t *bits)
{
    if (term->kind != TERM_FIELD) {
        return read_computed(term, subject, bits);
    }
    if (LIKELY(term->field->is_plain_integer)) {
        *bits = (uint64_t)weft_event_integer(subject->event, term->field, 0);
        return true;
    }
    return weft_event_read_unsigned(subject->event, term->field, bits);
}

static bool read_integer_property(enum property property, const struct weft_subject *subject,
                                  uint64_t *bits)
{
    int64_t number = 0;
    switch (property) {
    case PROPERTY_TIME:
        *bits = (uint64_t)subject->event->time_ns;
        return subject->event->time_ns != WEFT_TIME_UNKNOWN;
    case PROPERTY_CPU:
        number = subject->event ? weft_cpu_of(subject->event) : subject->cpu;
        break;
    default:
        number = weft_filter_state_number(subject->state, property);
        break;
    }
    *bits = (uint64_t)number;
    return number >= 0;
}

int64_t weft_filter_state_number(const struct filter_state *state, enum property property)
{
    return property == PROPERTY_TID   ? state->tid
           : property == PROPERTY_PID ? state->pid
                                      : state->ppid;
}

const char *weft_filter_state_text(const struct filter_state *state, enum property property)
{
    switch (property) {
    case PROPERTY_PROCESS:
        return state->process;
    case PROPERTY_THREAD:
        return state->thread;
    case PROPERTY_MODE:
        return state->mode;
    case PROPERTY_CGROUP:
        return state->cgroup;
    case PROPERTY_CONTAINER:
        return state->container;
    default:
        return state->submode;
    }
}

static uint64_t operate(enum token_kind operation, uint64_t a, uint64_t b)
{
    switch (operation) {
    case TOKEN_AMPERSAND:
        return a & b;
    case TOKEN_BAR:
        return a | b;
    case TOKEN_CARET:
        return a ^ b;
    case TOKEN_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    case TOKEN_SHIFT_RIGHT:
        return b < 64 ? a >> b : 0;
    default:
        return ~a;
    }
}

static bool read_computed(const struct term *term, const struct weft_subject *subject,
                          uint64_t *bits)
{
    if (term->kind == TERM_CONSTANT) {
        *bits = term->constant.integer.low;
        return true;
    }
    if (term->kind == TERM_PROPERTY) {
        return read_integer_property(term->property, subject, bits);
    }
    uint64_t a = 0;
    uint64_t b = 0;
    if (!read_integer(&term->operands[0], subject, &a) ||
        !read_integer(&term->operands[1], subject, &b)) {
        return false;
    }
    *bits = operate(term->operation, a, b);
    return true;
}

/* Text that has to be converted is put in `scratch`. */
static struct value read_value(const struct term *term, const struct weft_subject *subject,
                               struct buffer *scratch)
{
    if (term->kind == TERM_CONSTANT) {
        return term->constant;
    }
    if (term->yields == VALUE_INTEGER) {
        uint64_t bits = 0;
        return read_integer(term, subject, &bits) ? weft_value_of_integer(bits, term->is_signed)
                                                  : (struct value){0};
    }
    if (term->kind == TERM_PROPERTY) {
        return weft_value_of_text(weft_filter_state_text(subject->state, term->property));
    }
    struct value value = {.kind = term->yields};
    const bool is_there = term->yields == VALUE_REAL
                              ? weft_event_read_real(subject->event, term->field, &value.real)
                              : weft_event_read_utf8(subject->event, term->field, scratch,
                                                     &value.text, &value.length, NULL) == WEFT_OK;
    return is_there ? value : (struct value){0};
}

static bool holds_ranges(const struct test *test, const struct weft_subject *subject)
{
    uint64_t bits = 0;
    if (!read_integer(&test->left, subject, &bits)) {
        return false;
    }
    bool is_inside = false;
    for (size_t index = 0; index < test->ranges.count && !is_inside; index++) {
        /* Distances from the low end serve signed and unsigned ranges alike. */
        const struct value_range range = test->ranges.items[index];
        is_inside = bits - range.low <= range.high - range.low;
    }
    return is_inside == (test->outcomes == OUTCOME_EQUAL);
}

static bool holds_patterns(const struct test *test, const struct weft_subject *subject)
{
    struct buffer scratch = {0};
    const struct value value = read_value(&test->left, subject, &scratch);
    if (value.kind != VALUE_TEXT) {
        return false;
    }
    const struct node *literal = test->literals;
    while (literal && !weft_literal_matches(literal, value.text, value.length)) {
        literal = literal->next;
    }
    weft_buffer_release(&scratch);
    return (literal != NULL) == (test->outcomes == OUTCOME_EQUAL);
}

static bool holds_comparison(const struct test *test, const struct weft_subject *subject)
{
    struct buffer scratch[2] = {0};
    const struct value left = read_value(&test->left, subject, &scratch[0]);
    const struct value right = read_value(&test->right, subject, &scratch[1]);
    const bool holds = weft_value_compare(&left, &right) & test->outcomes;
    weft_buffer_release(&scratch[0]);
    weft_buffer_release(&scratch[1]);
    return holds;
}

static bool is_present(const struct term *term, const struct weft_subject *subject)
{
    return term->kind == TERM_FIELD ? weft_event_has(subject->event, term->field)
                                    : read_value(term, subject, NULL).kind != VALUE_ABSENT;
}

static bool holds_junction(const struct test *test, const struct weft_subject *subject)
{
    bool holds = false;
    for (const struct test *child = test->first; child; child = child->next) {
        if (test->kind == TEST_ODD) {
            holds ^= weft_test_holds(child, subject);
            continue;
        }
        holds = weft_test_holds(child, subject);
        if (holds == (test->kind == TEST_ANY)) {
            break;
        }
    }
    return holds;
}

bool weft_test_holds(const struct test *test, const struct weft_subject *subject)
{
    switch (test->kind) {
    case TEST_RANGES:
        return holds_ranges(test, subject);
    case TEST_PATTERNS:
        return holds_patterns(test, subject);
    case TEST_COMPARE:
        return holds_comparison(test, subject);
    case TEST_PRESENT:
        return is_present(&test->left, subject);
    case TEST_ANY:
    case TEST_ODD:
    case TEST_ALL:
        return holds_junction(test, subject);
    case TEST_NOT:
        return !weft_test_holds(test->first, subject);
    default:
        return test->kind == TEST_TRUE;
    }
}

enum test_kind weft_test_judge(const struct test *test, const struct weft_subject *subject)
{
    if (test->kind == TEST_UNDECIDED) {
        return TEST_UNDECIDED;
    }
    if (test->kind < TEST_ANY || test->kind > TEST_NOT) {
        return weft_test_holds(test, subject) ? TEST_TRUE : TEST_FALSE;
    }
    size_t counts[TEST_UNDECIDED + 1] = {0};
    for (const struct test *child = test->first; child; child = child->next) {
        counts[weft_test_judge(child, subject)]++;
    }
    if (test->kind == TEST_ANY && counts[TEST_TRUE] > 0) {
        return TEST_TRUE;
    }
    if (test->kind == TEST_ALL && counts[TEST_FALSE] > 0) {
        return TEST_FALSE;
    }
    if (counts[TEST_UNDECIDED] > 0) {
        return TEST_UNDECIDED;
    }
    const bool holds =
        test->kind == TEST_ALL || (counts[TEST_TRUE] % 2 == 1) != (test->kind == TEST_NOT);
    return holds ? TEST_TRUE : TEST_FALSE;
}
