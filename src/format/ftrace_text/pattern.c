#include "format/ftrace_text/pattern.h"

enum {
    MOST_HEX_DIGITS = 16,
    MOST_ERRNO = 4095,
    MINOR_BITS = 20,
    RAW_BYTE_WIDTH = sizeof "00, " - 1,
    STATE_IDLE = 128,
    STATE_PREEMPTED = 256,
};

static const char *const io_classes[] = {"none,", "rt,", "be,", "idle,"};

/* The key in `key=` or `key: `. */
static const char *key_before(struct arena *arena, const char *start, const char *end)
{
    while (end > start && !weft_is_word_byte(end[-1])) {
        end--;
    }
    const char *begin = end;
    while (begin > start && weft_is_word_byte(begin[-1])) {
        begin--;
    }
    return weft_arena_copy(arena, begin, (size_t)(end - begin));
}

bool weft_pattern_compile(struct arena *arena, const char *text, struct pattern *pattern)
{
    size_t count = 0;
    for (const char *next = text; *next; next++) {
        count += *next == '{';
    }
    struct pattern_value *values = weft_arena_array(arena, count + 1, sizeof *values);
    const char *open = strchrnul(text, '{');
    *pattern = (struct pattern){weft_literal(text, (size_t)(open - text)), values, count};
    for (size_t i = 0; values && i < count; i++) {
        const char *close = strchrnul(open, '}');
        values[i].notation = (enum notation)open[1];
        values[i].name = open[2] == ':'
                             ? weft_arena_copy(arena, open + 3, (size_t)(close - open - 3))
                             : key_before(arena, text, open);
        if (!values[i].name) {
            return false;
        }
        open = strchrnul(close, '{');
        values[i].after = weft_literal(close + 1, (size_t)(open - close - 1));
    }
    return values;
}

/* Each of these returns the end of a value, or NULL if none is there. */

/* With many zeros in front, digits are as likely to be octal or hexadecimal. */
static ALWAYS_INLINE const char *skip_decimal(const char *next, const char *largest)
{
    const char *end = weft_skip_between(next, '0', '9');
    const size_t count = (size_t)(end - next);
    const size_t most = strlen(largest);
    const bool fits = LIKELY(count < most) || (count == most && memcmp(next, largest, most) <= 0);
    return count > 0 && fits && (*next != '0' || count <= 3) ? end : NULL;
}

static ALWAYS_INLINE const char *skip_signed(const char *next)
{
    if (UNLIKELY(*next == '-')) {
        return skip_decimal(next + 1, "9223372036854775808");
    }
    return skip_decimal(next, "9223372036854775807");
}

static ALWAYS_INLINE bool has_hex_prefix(const char *next)
{
    return weft_load_word((const uint8_t *)next, false) % 0x10000 == ('0' | 'x' << 8);
}

/* Whatever comes after a value is no digit, so one that is too long fails there. */
static ALWAYS_INLINE const char *skip_hex(const char *next)
{
    if (has_hex_prefix(next)) {
        next += 2;
    }
    const unsigned digits = weft_bytes_between(next, '0', '9') | weft_bytes_between(next, 'a', 'f');
    return digits & 1 ? next + __builtin_ctz(~digits) : NULL;
}

static ALWAYS_INLINE const char *skip_pointer(const char *next)
{
    const char *end = skip_hex(next);
    const bool is_plain =
        has_hex_prefix(next) || (end == next + MOST_HEX_DIGITS &&
                                 (*next == '0' || weft_skip_between(next, '0', '9') < end));
    return is_plain ? end : NULL;
}

static ALWAYS_INLINE const char *skip_arguments(const char *next)
{
    for (int i = 1; i < CALL_ARGUMENTS; i++) {
        next = skip_hex(next);
        if (UNLIKELY(!next || next[0] != ',' || next[1] != ' ')) {
            return NULL;
        }
        next += 2;
    }
    return skip_hex(next);
}

static const char *skip_raw_arguments(const char *next)
{
    for (size_t count = 1; skip_hex(next) == next + 2; count++, next += RAW_BYTE_WIDTH) {
        if (!weft_after(next + 2, ", ")) {
            const bool is_whole = count == CALL_ARGUMENTS * sizeof(uint64_t) ||
                                  count == CALL_ARGUMENTS * sizeof(uint32_t);
            return is_whole ? next + 2 : NULL;
        }
    }
    return NULL;
}

static const char *skip_pair(const char *next)
{
    next = next ? weft_after(skip_decimal(next, "4095"), ",") : NULL;
    return next ? skip_decimal(next, "1048575") : NULL;
}

static const char *read_io_class(const char *next, uint64_t *io_class)
{
    for (*io_class = 0; *io_class < COUNT_OF(io_classes); ++*io_class) {
        const char *rest = weft_after(next, io_classes[*io_class]);
        if (rest) {
            return rest;
        }
    }
    /* trace-cmd may not know their names. */
    next += has_hex_prefix(next) ? 2 : 0;
    return weft_is_digit(*next) ? weft_after(weft_read_digits(next, io_class), ",") : NULL;
}

static ALWAYS_INLINE const char *skip_state(const char *next)
{
    const char *end = next;
    while (weft_is_letter(*end) || *end == '|' || *end == '+' || *end == '?') {
        end++;
    }
    return end > next ? end : NULL;
}

/* A mark for its size may come first. */
static const char *read_microseconds(const char *next, uint64_t *duration_ns)
{
    next += *next != '\0' && strchr("+!#*@$", *next) && next[1] == ' ' ? 2 : 0;
    const char *end = weft_read_digits(next, duration_ns);
    if (end == next || end - next > 12) {
        return NULL;
    }
    end += *end == '.';
    for (int i = 0; i < 3; i++) {
        *duration_ns = *duration_ns * 10 + (weft_is_digit(*end) ? (uint64_t)(*end++ - '0') : 0);
    }
    return weft_after(weft_skip_spaces(end), "us");
}

static const char *read_indent(const char *next, uint64_t *depth)
{
    next = weft_after(weft_skip_spaces(next), "|  ");
    const char *end = next ? weft_skip_spaces(next) : NULL;
    *depth = end ? (uint64_t)(end - next) / 2 : 0;
    return end;
}

static NEVER_INLINE const char *skip_rare(enum notation notation, const char *next)
{
    uint64_t value = 0;
    switch (notation) {
    case NOTATION_DEVICE:
        return skip_pair(next);
    case NOTATION_IO_PRIORITY:
        return skip_pair(read_io_class(next, &value));
    case NOTATION_MICROSECONDS:
        return read_microseconds(next, &value);
    case NOTATION_INDENT:
        return read_indent(next, &value);
    case NOTATION_HANDLED:
        return weft_after(next, *next == 'u' ? "unhandled" : "handled");
    default:
        return skip_raw_arguments(next);
    }
}

static ALWAYS_INLINE const char *skip_number(enum notation notation, const char *next)
{
    if (notation == NOTATION_SIGNED) {
        return skip_signed(next);
    }
    switch (notation) {
    case NOTATION_LONG:
        return UNLIKELY(has_hex_prefix(next)) ? skip_hex(next) : skip_signed(next);
    case NOTATION_UNSIGNED:
        return skip_decimal(next, "18446744073709551615");
    case NOTATION_HEX:
        return skip_hex(next);
    case NOTATION_POINTER:
        return skip_pointer(next);
    case NOTATION_ARGUMENTS:
        return skip_arguments(next);
    case NOTATION_STATE:
    case NOTATION_PLUGIN_STATE:
        return skip_state(next);
    default:
        return skip_rare(notation, next);
    }
}

static ALWAYS_INLINE const char *skip_text(const struct literal *after, const char *next,
                                           const char *end)
{
    if (after->length == 0) {
        return next <= end ? end : NULL;
    }
    for (; (next = weft_find_byte(next, end, after->text[0])) < end; next++) {
        if (weft_literal_is_at(after, next)) {
            return next;
        }
    }
    return NULL;
}

/* As with a shell's wildcards, only the latest text need be tried at a greater length. */
bool weft_pattern_match(const struct pattern *pattern, struct text_span text,
                        struct text_span *values)
{
    if (!weft_literal_is_at(&pattern->before, text.begin)) {
        return false;
    }
    const char *next = text.begin + pattern->before.length;
    size_t latest_text = SIZE_MAX;
    for (size_t i = 0;; i++) {
        const char *end = NULL;
        if (i == pattern->value_count) {
            if (LIKELY(next == text.end) || weft_skip_spaces(next) == text.end) {
                return true;
            }
        } else if (weft_notation_is_text(pattern->values[i].notation)) {
            values[i].begin = next;
            latest_text = i;
            if (!(end = skip_text(&pattern->values[i].after, next, text.end))) {
                return false;
            }
        } else {
            values[i].begin = next;
            end = skip_number(pattern->values[i].notation, next);
            if (UNLIKELY(end && !weft_literal_is_at(&pattern->values[i].after, end))) {
                end = NULL;
            }
        }
        if (UNLIKELY(!end)) {
            i = latest_text;
            if (i == SIZE_MAX ||
                !(end = skip_text(&pattern->values[i].after, values[i].end + 1, text.end))) {
                return false;
            }
        }
        values[i].end = end;
        next = end + pattern->values[i].after.length;
    }
}

bool weft_notation_fits(enum notation notation, struct text_span text)
{
    return skip_number(notation, text.begin) == text.end;
}

static ALWAYS_INLINE uint64_t hex_of(const char *next, const char *end)
{
    uint64_t value = 0;
    for (next += has_hex_prefix(next) ? 2 : 0; next < end; next++) {
        value = value << 4 | (uint64_t)((*next & 15) + (*next >> 6) * 9);
    }
    return value;
}

static ALWAYS_INLINE uint64_t decimal_of(const char *next)
{
    uint64_t value = 0;
    weft_read_digits(next + (*next == '-'), &value);
    return *next == '-' ? -value : value;
}

/* What a 32-bit kernel's calls return for a failure is negative. */
static uint64_t long_of(struct text_span text)
{
    const uint64_t value = hex_of(text.begin, text.end);
    return value <= UINT32_MAX && value > UINT32_MAX - MOST_ERRNO ? value | ~(uint64_t)UINT32_MAX
                                                                  : value;
}

static uint64_t pair_of(const char *next, unsigned shift)
{
    uint64_t high = 0;
    next = weft_read_digits(next, &high);
    return high << shift | decimal_of(next + 1);
}

/* Older kernels add K, W and N to the letter that counts, and have x for a dead task. */
static uint64_t state_of(struct text_span text)
{
    static const char letters[] = "SDTtXZPI";
    const char *letter = strchr(letters, text.begin[0] == 'x' ? 'X' : text.begin[0]);
    if (text.end[-1] == '+') {
        return STATE_PREEMPTED;
    }
    if (text.end[-1] == 'N') {
        return STATE_IDLE;
    }
    return letter ? UINT64_C(1) << (letter - letters) : text.begin[0] == 'R' ? 0 : UINT64_MAX;
}

static uint64_t plugin_state_of(struct text_span text)
{
    static const uint8_t bits[128] = {['S'] = 1,  ['D'] = 2,  ['T'] = 4,  ['t'] = 8,   ['Z'] = 16,
                                      ['X'] = 32, ['x'] = 64, ['P'] = 64, ['W'] = 128, ['I'] = 128};
    uint64_t state = 0;
    for (const char *next = text.begin; next < text.end; next++) {
        state |= bits[(uint8_t)*next];
    }
    return state != 0 || text.begin[0] == 'R' ? state : UINT64_MAX;
}

uint64_t weft_notation_number(enum notation notation, struct text_span text)
{
    uint64_t value = 0;
    switch (notation) {
    case NOTATION_MICROSECONDS:
        return read_microseconds(text.begin, &value) ? value : 0;
    case NOTATION_INDENT:
        return read_indent(text.begin, &value) ? value : 0;
    case NOTATION_HEX:
    case NOTATION_POINTER:
        return hex_of(text.begin, text.end);
    case NOTATION_LONG:
        return has_hex_prefix(text.begin) ? long_of(text) : decimal_of(text.begin);
    case NOTATION_DEVICE:
        return pair_of(text.begin, MINOR_BITS);
    case NOTATION_IO_PRIORITY: {
        const char *hint = read_io_class(text.begin, &value);
        return hint ? value << 13 | pair_of(hint, 3) : 0;
    }
    case NOTATION_HANDLED:
        return text.begin[0] == 'h';
    case NOTATION_STATE:
        return state_of(text);
    case NOTATION_PLUGIN_STATE:
        return plugin_state_of(text);
    default:
        return decimal_of(text.begin);
    }
}

void weft_notation_arguments(enum notation notation, struct text_span text,
                             uint64_t arguments[CALL_ARGUMENTS])
{
    const size_t word_bytes = (weft_span_length(text) + 2) / RAW_BYTE_WIDTH / CALL_ARGUMENTS;
    const char *next = text.begin;
    for (size_t i = 0; i < CALL_ARGUMENTS; i++) {
        arguments[i] = 0;
        if (notation == NOTATION_ARGUMENTS) {
            const char *end = weft_find_byte(next, text.end, ',');
            arguments[i] = hex_of(next, end);
            next = end + 2;
            continue;
        }
        for (size_t k = 0; k < word_bytes; k++, next += RAW_BYTE_WIDTH) {
            arguments[i] |= hex_of(next, next + 2) << 8 * k;
        }
    }
}
