#include "format/ftrace_text/forms.h"

#include "base/error.h"
#include "base/limits.h"
#include "format/ftrace_text/line.h"

#define PLAIN_PATTERN "{s:text}"

enum {
    MOST_NAME_BYTES = 128,
    USUAL_TEXT_BYTES = 24,
};

static enum clue_kind clue_of(const struct form *form)
{
    if (form->is_learnt) {
        return CLUE_NONE;
    }
    if (strcmp(form->label->event, "sched_switch") == 0) {
        return CLUE_STATE;
    }
    return strcmp(form->label->event, "sys_enter") == 0 ? CLUE_CALL : CLUE_NONE;
}

static struct form *add_form(struct catalogue *catalogue, const struct label *label,
                             const char *pattern, bool is_learnt)
{
    struct arena *arena = &catalogue->patterns.arena;
    struct form *form = ARENA_NEW(arena, struct form);
    if (!form || !weft_pattern_compile(arena, pattern, &form->pattern) ||
        !VECTOR_PUSH(&catalogue->forms, form)) {
        return NULL;
    }
    form->label = label;
    form->number = (uint16_t)(catalogue->forms.count - 1);
    form->is_learnt = is_learnt;
    form->clue = clue_of(form);
    return form;
}

/* An event's name is a prefix and a part of the line. */
struct naming {
    const char *prefix;
    struct text_span rest;
    size_t label_bytes;
};

static struct naming name_event(struct text_span body)
{
    const char *end = body.begin;
    while ((weft_is_word_byte(*end) || *end == '.') && end - body.begin < MOST_NAME_BYTES) {
        end++;
    }
    const size_t length = (size_t)(end - body.begin);
    const struct text_span nothing = {body.begin, body.begin};
    if (length > 0 && end[0] == ':') {
        return (struct naming){"", {body.begin, end}, length + 1};
    }
    const char *call = weft_after(body.begin, "sys_");
    if (call && end[0] == '(') {
        return (struct naming){"sys_enter_", {call, end}, length + 1};
    }
    if (call && weft_after(end, " ->")) {
        return (struct naming){"sys_exit_", {call, end}, length + 3};
    }
    if (weft_after(body.begin, "<stack trace>")) {
        return (struct naming){"kernel_stack", nothing, 0};
    }
    if (weft_after(body.begin, "<user stack trace>")) {
        return (struct naming){"user_stack", nothing, 0};
    }
    const bool is_function =
        length > 0 && (end == body.end || memmem(end, (size_t)(body.end - end), " <-", 3));
    return (struct naming){is_function ? "function" : "unnamed", nothing, 0};
}

/* Its key is what is printed, a NUL, and the event's name. */
static struct label *add_label(struct catalogue *catalogue, const struct interned *key)
{
    struct label *label = ARENA_NEW(&catalogue->labels.arena, struct label);
    if (!label) {
        return NULL;
    }
    label->printed = weft_literal(key->bytes, strlen(key->bytes));
    label->event = key->bytes + label->printed.length + 1;
    const struct spellings *spellings = weft_spellings_of(label->event);
    label->is_spelt = spellings;
    label->traits = spellings ? spellings->traits : 0;
    for (size_t i = 0; spellings && i < MOST_SPELLINGS && spellings->patterns[i]; i++) {
        if (!(label->spelt[i] = add_form(catalogue, label, spellings->patterns[i], false))) {
            return NULL;
        }
    }
    return label;
}

static NEVER_INLINE struct label *find_label(struct catalogue *catalogue, struct text_span body)
{
    const struct naming naming = name_event(body);
    char bytes[3 * MOST_NAME_BYTES];
    char *end = mempcpy(bytes, body.begin, naming.label_bytes);
    *end++ = '\0';
    end = mempcpy(stpcpy(end, naming.prefix), naming.rest.begin, weft_span_length(naming.rest));
    struct interned *key = weft_intern(&catalogue->labels, bytes, (size_t)(end - bytes));
    if (key && !key->value) {
        key->value = add_label(catalogue, key);
    }
    return key ? key->value : NULL;
}

static ALWAYS_INLINE struct label *label_of(struct catalogue *catalogue, struct text_span body)
{
    /* The columns come before the body, so the word that ends at the colon can always be read. */
    const char *colon = weft_find_byte(body.begin, body.end, ':');
    const size_t length = (size_t)(colon - body.begin) + 1;
    const uint64_t tail =
        weft_load_word((const uint8_t *)colon - 7, false) >> 8 * (8 - MINIMUM(length, sizeof tail));
    struct label **recent = &catalogue->recent_labels[(tail + length) * HASH_FACTOR >> 56];
    if (LIKELY(*recent && weft_literal_is_at(&(*recent)->printed, body.begin))) {
        return *recent;
    }
    struct label *label = find_label(catalogue, body);
    if (label && label->printed.length > 0) {
        *recent = label;
    }
    return label;
}

struct label *weft_catalogue_label(struct catalogue *catalogue, struct text_span body)
{
    return label_of(catalogue, body);
}

struct pair {
    const char *start; /* of what separates it from the value before */
    struct text_span key;
    const char *value;
};

static bool ends_with(struct text_span text, const char *ending)
{
    const size_t length = strlen(ending);
    return weft_span_length(text) >= length && memcmp(text.end - length, ending, length) == 0;
}

/* The first from `next` on. `sign` comes between a key and its value. */
static bool find_pair(struct text_span text, const char *next, const char *sign, struct pair *pair)
{
    static const char *const separators[] = {" ==> ", ", ", ",", " "};
    for (const char *end = next; (end = weft_find_byte(end, text.end, *sign)) < text.end; end++) {
        const char *begin = end;
        while (begin > next && weft_is_word_byte(begin[-1])) {
            begin--;
        }
        *pair = (struct pair){begin, {begin, end}, weft_after(end, sign)};
        if (!pair->value || begin == end || weft_is_digit(*begin) ||
            end - begin > MOST_NAME_BYTES) {
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(separators) && pair->start == begin; i++) {
            if (ends_with((struct text_span){next, begin}, separators[i])) {
                pair->start -= strlen(separators[i]);
            }
        }
        if (pair->start < begin || begin == text.begin) {
            return true;
        }
    }
    return false;
}

static enum notation notation_of(struct text_span key, struct text_span value, bool is_argument)
{
    static const enum notation numbers[] = {NOTATION_POINTER, NOTATION_SIGNED, NOTATION_UNSIGNED};
    if (is_argument) {
        return weft_notation_fits(NOTATION_HEX, value) ? NOTATION_HEX : NOTATION_TEXT;
    }
    if (ends_with(key, "prev_state") && weft_notation_fits(NOTATION_STATE, value)) {
        return NOTATION_STATE;
    }
    const bool is_name = ends_with(key, "comm") || ends_with(key, "name") || ends_with(key, "path");
    for (size_t i = 0; i < COUNT_OF(numbers) && !is_name; i++) {
        if (weft_notation_fits(numbers[i], value)) {
            return numbers[i];
        }
    }
    return NOTATION_TEXT;
}

/* A probe's text starts with its place. For a return, the kernel prints the caller first and with
 * 0x, and trace-cmd prints it last and without. */
static const char *pattern_of_start(struct text_span text)
{
    if (weft_span_length(text) < 3 || text.begin[0] != '(' || text.end[-1] != ')' ||
        memchr(text.begin, ')', weft_span_length(text) - 1)) {
        return PLAIN_PATTERN;
    }
    const char *arrow = memmem(text.begin, weft_span_length(text), " <- ", 4);
    if (!arrow) {
        const char *space = memchr(text.begin, ' ', weft_span_length(text));
        return !space || space[1] == '[' ? "({s:__probe_ip})" : PLAIN_PATTERN;
    }
    return memmem(text.begin, (size_t)(arrow - text.begin), "0x", 2)
               ? "({s:__probe_ret_ip} <- {s:__probe_func})"
               : "({s:__probe_func} <- {s:__probe_ret_ip})";
}

/* With the option `fields`, the kernel prints a number twice: `pid=0x1c1 (449)`. */
static bool write_repeated_number(struct buffer *pattern, struct text_span key,
                                  struct text_span value)
{
    const char *gap = memmem(value.begin, weft_span_length(value), " (", 2);
    if (!gap || !ends_with(value, ")") || !weft_after(value.begin, "0x") ||
        !weft_notation_fits(NOTATION_HEX, (struct text_span){value.begin, gap})) {
        return false;
    }
    const struct text_span decimal = {gap + 2, value.end - 1};
    const bool is_signed = weft_notation_fits(NOTATION_SIGNED, decimal);
    if (!is_signed && !weft_notation_fits(NOTATION_UNSIGNED, decimal)) {
        return false;
    }
    weft_buffer_append_text(pattern, is_signed ? "{_:0x} ({d:" : "{_:0x} ({u:");
    weft_buffer_append(pattern, key.begin, weft_span_length(key));
    weft_buffer_append_text(pattern, "})");
    return true;
}

/* Anything else that comes before the first pair is the field `text`. */
static void write_pairs(struct buffer *pattern, struct text_span text, const char *sign)
{
    struct pair pair;
    bool has_pair = find_pair(text, text.begin, sign, &pair);
    const struct text_span start = {text.begin, has_pair ? pair.start : text.end};
    if (start.end > start.begin) {
        weft_buffer_append_text(pattern, pattern_of_start(start));
    }
    for (size_t count = 3; has_pair; count++) {
        const struct pair own = pair;
        has_pair = count < PATTERN_VALUES && find_pair(text, own.value, sign, &pair);
        const struct text_span value = {own.value, has_pair ? pair.start : text.end};
        const char braces[] = {'{', (char)notation_of(own.key, value, *sign == ':'), '}'};
        weft_buffer_append(pattern, own.start, (size_t)(own.value - own.start));
        /* Such a number takes two of a pattern's values. */
        if (count + 1 < PATTERN_VALUES && write_repeated_number(pattern, own.key, value)) {
            count++;
        } else {
            weft_buffer_append(pattern, braces, sizeof braces);
        }
    }
}

static void write_pattern(struct buffer *pattern, const struct label *label, struct text_span text)
{
    const bool is_call = weft_after(label->event, "sys_enter_") && !weft_after(text.begin, "__");
    const bool is_closed = is_call && ends_with(text, ")");
    text.end -= is_closed;
    write_pairs(pattern, text, is_call ? ": " : "=");
    weft_buffer_append_text(pattern, is_closed ? ")" : "");
}

/* Without `text`, the form that takes anything. NULL when memory runs out. */
static struct form *learn(struct catalogue *catalogue, const struct label *label,
                          const struct text_span *text)
{
    struct buffer *key = &catalogue->scratch;
    const uintptr_t address = (uintptr_t)label;
    key->length = 0;
    weft_buffer_append(key, &address, sizeof address);
    if (text) {
        write_pattern(key, label, *text);
    } else {
        weft_buffer_append_text(key, PLAIN_PATTERN);
    }
    struct interned *entry =
        key->failed ? NULL : weft_intern(&catalogue->patterns, key->bytes, key->length);
    if (entry && !entry->value) {
        entry->value = add_form(catalogue, label, entry->bytes + sizeof address, true);
    }
    return entry ? entry->value : NULL;
}

static NEVER_INLINE enum weft_status learn_form(struct catalogue *catalogue, struct label *label,
                                                struct text_span text, struct text_span *values,
                                                struct form **form)
{
    *form = learn(catalogue, label, &text);
    if (*form && !weft_pattern_match(&(*form)->pattern, text, values)) {
        *form = learn(catalogue, label, NULL);
    }
    if (!*form) {
        return WEFT_ERROR_MEMORY;
    }
    if (label->learnt[0] != *form) {
        memmove(label->learnt + 1, label->learnt, (RECENT_FORMS - 1) * sizeof(struct form *));
        label->learnt[0] = *form;
    }
    return WEFT_OK;
}

/* Then the line may have pairs that the form has not. */
static ALWAYS_INLINE bool hides_pairs(const struct pattern *pattern, const struct text_span *values)
{
    for (size_t i = 0; i < pattern->value_count; i++) {
        if (pattern->values[i].notation == NOTATION_TEXT &&
            weft_find_byte(values[i].begin, values[i].end, '=') < values[i].end) {
            return true;
        }
    }
    return false;
}

/* Where bytes are missing, a name can reach into the remains of a later line. */
static ALWAYS_INLINE bool hides_line(const struct pattern *pattern, const struct text_span *values)
{
    for (size_t i = 0; i < pattern->value_count; i++) {
        if (UNLIKELY(weft_span_length(values[i]) > USUAL_TEXT_BYTES) &&
            pattern->values[i].notation == NOTATION_TEXT && weft_holds_columns(values[i])) {
            return true;
        }
    }
    return false;
}

enum weft_status weft_catalogue_form(struct catalogue *catalogue, struct text_span body,
                                     struct text_span *values, struct form **form)
{
    struct label *label = label_of(catalogue, body);
    if (UNLIKELY(!label)) {
        return WEFT_ERROR_MEMORY;
    }
    if (UNLIKELY(catalogue->forms.count > UINT16_MAX)) {
        return WEFT_ERROR_LIMIT;
    }
    const struct text_span text = weft_label_fields(label, body);
    for (size_t i = 0; (*form = label->spelt[i]); i++) {
        if (weft_pattern_match(&(*form)->pattern, text, values)) {
            return label->traits & TRAIT_NEEDED && hides_line(&(*form)->pattern, values)
                       ? WEFT_ERROR_DAMAGED
                       : WEFT_OK;
        }
    }
    if (UNLIKELY(label->traits & TRAIT_NEEDED) &&
        (weft_holds_control_bytes(text) || weft_holds_columns(text))) {
        return WEFT_ERROR_DAMAGED;
    }
    for (size_t i = 0; i < RECENT_FORMS && (*form = label->learnt[i]); i++) {
        if (weft_pattern_match(&(*form)->pattern, text, values) &&
            !hides_pairs(&(*form)->pattern, values)) {
            return WEFT_OK;
        }
    }
    return learn_form(catalogue, label, text, values, form);
}

void weft_catalogue_forget_recent(struct catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->labels.by_number.count; i++) {
        struct label *label = catalogue->labels.by_number.items[i]->value;
        if (label) {
            memset(label->learnt, 0, sizeof label->learnt);
        }
    }
}

void weft_catalogue_release(struct catalogue *catalogue)
{
    weft_intern_release(&catalogue->labels);
    weft_intern_release(&catalogue->patterns);
    VECTOR_RELEASE(&catalogue->forms);
    weft_buffer_release(&catalogue->scratch);
}
