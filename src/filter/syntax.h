/* An expression as a tree, and the stages that make it: scan, parse, then check against a set. */
#ifndef WEFT_FILTER_SYNTAX_H
#define WEFT_FILTER_SYNTAX_H

#include <weft/filter.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/intern.h"
#include "filter/nearest.h"
#include "filter/value.h"

/* What every stage shares. */
struct compilation {
    const struct weft_traces *traces;
    const char *expression;
    struct arena *arena;
    struct intern_set *range_sets;
    struct weft_error **error;
};

/* Says what is wrong at byte `offset` of the expression. `nearest` may be NULL. */
void weft_mistake_store(const struct compilation *compilation, size_t offset,
                        const struct nearest *nearest, const char *format, ...) PRINTF_LIKE(4);
#define weft_fail_mistake(...) (weft_mistake_store(__VA_ARGS__), WEFT_ERROR_USAGE)

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_NUMBER, /* anything that starts like one, such as 14:03:09 */
    TOKEN_QUOTED,
    TOKEN_COMPARISON,
    TOKEN_IN,
    TOKEN_OR,
    TOKEN_AND,
    TOKEN_NOT,
    TOKEN_BAR,
    TOKEN_CARET,
    TOKEN_AMPERSAND,
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_TILDE,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_COMMA,
};

struct token {
    enum token_kind kind;
    unsigned outcomes; /* of a comparison */
    size_t offset;
    size_t length;
};

/* Replaces `token`, which starts as zero, with the one after it. */
enum weft_status weft_token_advance(const struct compilation *compilation, struct token *token);

/* What a name stands for. */
enum property {
    PROPERTY_FIELD,
    PROPERTY_EVENT,
    PROPERTY_LOG_LEVEL,
    PROPERTY_TRACE,
    PROPERTY_TIME,
    PROPERTY_HOST, /* time between events has this one and the rest */
    PROPERTY_CPU,
    PROPERTY_TID, /* this one and the rest are kernel state */
    PROPERTY_PID,
    PROPERTY_PPID,
    PROPERTY_PROCESS,
    PROPERTY_THREAD,
    PROPERTY_MODE,
    PROPERTY_SUBMODE,
    PROPERTY_CGROUP,
    PROPERTY_CONTAINER,
};

enum node_kind {
    /* Tests */
    NODE_ANY,
    NODE_ODD,
    NODE_ALL,
    NODE_NOT,
    NODE_COMPARE, /* the first child with the second, or with each of a list of literals */
    NODE_TRUTH,   /* a value on its own */
    NODE_HAS,
    /* Values */
    NODE_BITS,
    NODE_NAME,
    NODE_LITERAL,
};

struct node {
    enum node_kind kind;
    size_t offset;
    struct node *first; /* child */
    struct node *next;  /* sibling */

    unsigned outcomes;      /* that satisfy a comparison */
    enum token_kind token;  /* the operator of NODE_BITS, or how a name or literal was written */
    enum property property; /* of a name, once checked */

    const char *text; /* a name, or a literal without its quotes and escapes */
    size_t length;
    const char *pattern; /* of a literal with wildcards; else NULL */
    struct value number; /* of a literal; absent if it does not read as one */
};

static inline bool weft_node_is_test(const struct node *node)
{
    return node->kind < NODE_BITS;
}

static inline bool weft_is_equality(unsigned outcomes)
{
    return outcomes == OUTCOME_EQUAL || outcomes == OUTCOME_UNEQUAL;
}

/* Whether a checked tree names a property from `first` to `last`. */
bool weft_node_uses(const struct node *node, enum property first, enum property last);

enum weft_status weft_syntax_parse(const struct compilation *compilation, struct node **root);

/* Settles what each name and time means, puts literals on the right, and refuses whatever could
 * only be a mistake. */
enum weft_status weft_syntax_check(const struct compilation *compilation, struct node *test);

#endif
