/* The way back from an event's text to its fields: a print format, read in reverse.
 *
 * In a pattern such as `comm={s} pid={d:parent_pid}`, a pair of braces is a value. It has a letter
 * for its notation, and the field's name unless that is the word before it. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_PATTERN_H
#define WEFT_FORMAT_FTRACE_TEXT_PATTERN_H

#include "base/arena.h"
#include "format/ftrace_text/scan.h"

enum notation {
    NOTATION_TEXT = 's',    /* as little as lets the rest match */
    NOTATION_IGNORED = '_', /* the same, but it is no field */
    NOTATION_STACK = 'K',   /* lines of `=> function` */
    NOTATION_SIGNED = 'd',
    NOTATION_UNSIGNED = 'u',
    NOTATION_HEX = 'x',     /* with or without 0x */
    NOTATION_POINTER = 'p', /* hexadecimal that cannot be taken for decimal */
    NOTATION_LONG = 'l',    /* decimal or 0x, and signed at 32 or 64 bits */
    NOTATION_DEVICE = 'D',  /* major,minor */
    NOTATION_IO_PRIORITY = 'I',
    NOTATION_HANDLED = 'H',
    NOTATION_STATE = 'S',        /* the kernel's letters */
    NOTATION_PLUGIN_STATE = 'P', /* those of trace-cmd's plugin */
    NOTATION_ARGUMENTS = 'A',
    NOTATION_RAW_ARGUMENTS = 'R', /* as bytes */
    NOTATION_MICROSECONDS = 'M',  /* function_graph's, as nanoseconds */
    NOTATION_INDENT = 'N',        /* its bar and the spaces around that, as a depth */
};

enum {
    PATTERN_VALUES = 64,
    CALL_ARGUMENTS = 6,
};

struct pattern_value {
    struct literal after;
    const char *name;
    enum notation notation;
};

struct pattern {
    struct literal before;
    const struct pattern_value *values;
    size_t value_count;
};

/* `text` is well formed, and lasts as long as `arena`. False when memory runs out. */
bool weft_pattern_compile(struct arena *arena, const char *text, struct pattern *pattern);

/* Fills `values`, which has room for PATTERN_VALUES. */
bool weft_pattern_match(const struct pattern *pattern, struct text_span text,
                        struct text_span *values);

/* Whether all of `text` is one value in a notation for numbers. */
bool weft_notation_fits(enum notation notation, struct text_span text);

static inline bool weft_notation_is_text(enum notation notation)
{
    return notation == NOTATION_TEXT || notation == NOTATION_IGNORED || notation == NOTATION_STACK;
}

/* These take a value that matched. A task's state in the kernel's letters gets the number that it
 * has from Linux 4.14 on; in the plugin's, the bits that its first versions took them from. */
uint64_t weft_notation_number(enum notation notation, struct text_span text);
void weft_notation_arguments(enum notation notation, struct text_span text,
                             uint64_t arguments[CALL_ARGUMENTS]);

#endif
