#include "format/tracepoint/tidy.h"

#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

enum {
    MOST_DIGITS = 9
};

static bool take_label(const char **text, const char *label)
{
    const char *at = *text + strspn(*text, " \t");
    const bool is_there = weft_starts_with(at, label);
    *text = is_there ? at + strlen(label) : *text;
    return is_there;
}

static bool copy_number(const char **text, const char *before, const char *label, const char *after,
                        struct buffer *tidy)
{
    if (!take_label(text, label)) {
        return false;
    }
    *text += strspn(*text, " ");
    const size_t length = strspn(*text, DIGITS);
    weft_buffer_printf(tidy, "%s%s%.*s%s", before, label, (int)length, *text, after);
    *text += length;
    return length > 0 && length <= MOST_DIGITS && take_label(text, after);
}

/* Only a plain number is kept as an array's length. */
static void copy_length(const char *bracket, struct buffer *tidy)
{
    const size_t digits = strspn(bracket + 1, DIGITS);
    const bool is_plain = digits <= MOST_DIGITS && bracket[1 + digits] == ']';
    weft_buffer_printf(tidy, "[%.*s]", is_plain ? (int)digits : 0, bracket + 1);
}

/* Keeps the words and a star that are outside brackets. The last word is the name. */
static bool copy_declaration(const char *text, const char *end, struct buffer *tidy)
{
    const char *first = text;
    const bool is_located = take_label(&first, "__data_loc ") || take_label(&first, "__rel_loc ");
    const char *name = NULL;
    const char *bracket = NULL; /* after the name */
    const char *ending = "";    /* of the type */
    size_t type_words = 0;
    for (int depth = 0; text < end;) {
        const size_t length = strspn(text, WORD_BYTES);
        if (length > 0 && depth == 0 && !take_label(&(const char *){text}, "__attribute__(")) {
            if (name) {
                weft_buffer_printf(tidy, "%s%.*s", type_words++ > 0 ? " " : "",
                                   (int)strspn(name, WORD_BYTES), name);
            }
            name = text;
            bracket = NULL;
        }
        ending = depth == 0 && *text == '*' ? " *" : ending;
        bracket = depth == 0 && *text == '[' && !bracket ? text : bracket;
        depth += (*text == '[' || *text == '(') - (depth > 0 && (*text == ']' || *text == ')'));
        text += MAXIMUM(length, 1);
    }
    if (type_words <= is_located) {
        return false;
    }
    weft_buffer_printf(tidy, "%s %.*s", is_located ? "[]" : ending, (int)strspn(name, WORD_BYTES),
                       name);
    if (bracket && !is_located) {
        copy_length(bracket, tidy);
    }
    return true;
}

static bool copy_fields(const char **text, struct buffer *tidy)
{
    while (take_label(text, "field:") || take_label(text, "field special:")) {
        const char *end = *text + strcspn(*text, ";\n");
        weft_buffer_append_text(tidy, "\tfield:");
        if (*end != ';' || !copy_declaration(*text, end, tidy)) {
            return false;
        }
        *text = end + 1;
        if (!copy_number(text, ";\t", "offset:", ";", tidy) ||
            !copy_number(text, "\t", "size:", ";", tidy)) {
            return false;
        }
        const bool is_signed = take_label(text, "signed:1;");
        (void)take_label(text, "signed:0;");
        weft_buffer_printf(tidy, "\tsigned:%d;\n", is_signed);
        if (!take_label(text, "\n") && **text != '\0') {
            return false;
        }
    }
    (void)take_label(text, "\n");
    weft_buffer_append_text(tidy, "\n");
    return true;
}

bool weft_format_tidy(const char *text, struct buffer *tidy)
{
    const bool has_name = take_label(&text, "name: ");
    const size_t length = strcspn(text, "\n");
    weft_buffer_append_text(tidy, "name: event");
    text += length;
    if (!has_name || length == 0 || !take_label(&text, "\n") ||
        !copy_number(&text, "\n", "ID: ", "\n", tidy) || !take_label(&text, "format:\n")) {
        return false;
    }
    weft_buffer_append_text(tidy, "format:\n");
    const bool has_common_fields = copy_fields(&text, tidy);
    const bool has_all = has_common_fields && copy_fields(&text, tidy);
    weft_buffer_append_text(tidy, "print fmt: \"\"\n");
    return has_all && text[strspn(text, "\n")] == '\0';
}
