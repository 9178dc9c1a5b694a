/* An expression bound to one class: names are handles, and what the class decides is gone. */
#ifndef WEFT_FILTER_PROGRAM_H
#define WEFT_FILTER_PROGRAM_H

#include "filter/filter.h"
#include "filter/syntax.h"
#include "model/type.h"

enum term_kind {
    TERM_CONSTANT,
    TERM_FIELD,
    TERM_PROPERTY,
    TERM_BITS,
};

struct term {
    enum term_kind kind;
    enum value_kind yields; /* in events that have it; VALUE_ABSENT if none gives a value */
    bool is_signed;
    union {
        struct value constant;
        const struct weft_field *field;
        enum property property;
        struct {
            enum token_kind operation;
            const struct term *operands; /* two; the second of ~ is unused */
        };
    };
};

enum test_kind {
    TEST_FALSE,
    TEST_TRUE,
    TEST_UNDECIDED, /* needs an event, where there is only time */
    TEST_ANY,
    TEST_ODD,
    TEST_ALL,
    TEST_NOT,
    TEST_RANGES,   /* an integer is in `ranges` */
    TEST_PATTERNS, /* a text matches one of `literals` */
    TEST_COMPARE,
    TEST_PRESENT,
};

struct test {
    enum test_kind kind;
    unsigned outcomes; /* for ranges and patterns: OUTCOME_EQUAL, or else they must not match */
    struct test *first;
    struct test *next;
    struct term left;
    union {
        struct range_set ranges;
        const struct node *literals;
        struct term right;
    };
};

/* What a test is about. `event` is NULL for time. */
struct weft_subject {
    const struct weft_event *event;
    int32_t cpu; /* where there is no event */
    const struct filter_state *state;
};

/* What an expression is bound to. `event_class` is NULL for the time of `host`. */
struct binding {
    const struct compilation *compilation;
    const struct weft_class *event_class;
    const struct weft_host *host;
};

enum weft_status weft_test_bind(const struct binding *binding, const struct node *node,
                                struct test *test);

/* Binds a value. Its literals may be labels of `labelled`, which may be NULL. */
enum weft_status weft_term_bind(const struct binding *binding, const struct node *value,
                                const struct weft_type *labelled, struct term *term);
struct term weft_term_of_field(const struct weft_field *field);
struct term weft_term_of_constant(struct value value);

/* The integers of the term's kind that satisfy `outcomes` beside one of a list of literals. */
enum weft_status weft_ranges_bind(const struct compilation *compilation,
                                  const struct node *literals, unsigned outcomes,
                                  const struct weft_type *labelled, bool is_signed,
                                  struct range_set *ranges);

bool weft_test_holds(const struct test *test, const struct weft_subject *subject);

/* TEST_FALSE, TEST_TRUE or TEST_UNDECIDED. */
enum test_kind weft_test_judge(const struct test *test, const struct weft_subject *subject);

#endif
