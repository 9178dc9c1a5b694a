#include "filter/literals.h"

#include <string.h>
#include <weft/state.h>

#include "base/text.h"
#include "decode/field.h"
#include "filter/glob.h"
#include "filter/names.h"
#include "filter/time.h"

enum weft_status weft_fail_unknown_name(const struct compilation *compilation,
                                        const struct node *word)
{
    struct nearest nearest = {.wanted = word->text};
    weft_nearest_offer_properties(&nearest);
    if (weft_starts_with(word->text, "state.")) {
        return weft_fail_mistake(compilation, word->offset, &nearest,
                                 "the state has nothing named '%s'", word->text);
    }
    static const char *const heads[] = {"$ctx.", "context.", "fields.", "payload.", "packet."};
    for (size_t index = 0; index < COUNT_OF(heads); index++) {
        if (weft_starts_with(word->text, heads[index])) {
            nearest = (struct nearest){.wanted = word->text + strlen(heads[index])};
        }
    }
    for (size_t index = 0; index < weft_traces_class_count(compilation->traces); index++) {
        weft_nearest_offer_fields(&nearest, weft_traces_class(compilation->traces, index));
    }
    return weft_fail_mistake(compilation, word->offset, &nearest, "no event has a field '%s'",
                             word->text);
}

bool weft_property_is_listed(enum property property)
{
    return property == PROPERTY_EVENT || property == PROPERTY_HOST || property == PROPERTY_MODE;
}

/* NULL after the last. */
static const char *listed_value(const struct weft_traces *traces, enum property property,
                                size_t index)
{
    if (property == PROPERTY_MODE) {
        return weft_mode_name((enum weft_mode)index);
    }
    if (property == PROPERTY_HOST) {
        return index < weft_traces_host_count(traces)
                   ? weft_host_name(weft_traces_host(traces, index))
                   : NULL;
    }
    return index < weft_traces_class_count(traces) ? weft_traces_class(traces, index)->name : NULL;
}

static bool is_listed(const struct weft_traces *traces, enum property property,
                      const struct node *literal)
{
    const char *value = NULL;
    for (size_t index = 0; (value = listed_value(traces, property, index)); index++) {
        const char *other = property == PROPERTY_EVENT
                                ? weft_class_short_name(weft_traces_class(traces, index))
                                : value;
        if (weft_literal_matches(literal, value, strlen(value)) ||
            weft_literal_matches(literal, other, strlen(other))) {
            return true;
        }
    }
    return false;
}

bool weft_literal_names_event(const struct weft_traces *traces, const struct node *literal)
{
    return is_listed(traces, PROPERTY_EVENT, literal);
}

/* LTTV writes modes as SYSCALL, USER_MODE and MODE_UNKNOWN. */
static void respell_mode(struct node *literal)
{
    const char *word = literal->text;
    if (strcasecmp(word, "USER_MODE") == 0) {
        word = "user";
    } else if (strcasecmp(word, "MODE_UNKNOWN") == 0) {
        word = "unknown";
    }
    const char *name = NULL;
    for (size_t index = 0; (name = listed_value(NULL, PROPERTY_MODE, index)); index++) {
        if (strcasecmp(word, name) == 0) {
            literal->text = name;
            literal->length = strlen(name);
        }
    }
}

static enum weft_status check_listed(const struct compilation *compilation, enum property property,
                                     struct node *literal)
{
    const char *noun = property == PROPERTY_EVENT ? "event" : "host";
    if (property == PROPERTY_MODE) {
        noun = "mode";
        respell_mode(literal);
    }
    if (literal->pattern || is_listed(compilation->traces, property, literal)) {
        return WEFT_OK;
    }
    struct nearest nearest = {.wanted = literal->text};
    const char *value = NULL;
    for (size_t index = 0; (value = listed_value(compilation->traces, property, index)); index++) {
        weft_nearest_offer(&nearest, value);
    }
    return weft_fail_mistake(compilation, literal->offset, &nearest, "no %s is named '%s'", noun,
                             literal->text);
}

/* Seconds taken for nanoseconds would select all of the trace or nothing. */
static enum weft_status check_count(const struct compilation *compilation,
                                    const struct node *literal, int64_t count)
{
    struct weft_window span;
    TRY(weft_traces_event_span(compilation->traces, &span, compilation->error));
    if (span.begin_ns >= NS_PER_DAY && count >= span.begin_ns / NS_PER_SECOND &&
        count <= span.end_ns / NS_PER_SECOND + 1) {
        return weft_fail_mistake(compilation, literal->offset, NULL,
                                 "a whole number is nanoseconds; for seconds, write %ss",
                                 literal->text);
    }
    return WEFT_OK;
}

static enum weft_status settle_time(const struct compilation *compilation, struct node *literal)
{
    const char *digits = literal->text + (literal->text[0] == '-');
    int64_t time_ns = 0;
    const bool is_count = digits[strspn(digits, "0123456789")] == '\0' &&
                          weft_read_time_amount(literal->text, 1, &time_ns);
    struct weft_error *cause = NULL;
    const enum weft_status status =
        is_count ? WEFT_OK
                 : weft_time_parse(compilation->traces, literal->text, false, &time_ns, &cause);
    if (status == WEFT_ERROR_USAGE) {
        weft_mistake_store(compilation, literal->offset, NULL, "%s", weft_error_cause(cause));
    } else if (status != WEFT_OK) {
        (void)weft_fail_like(compilation->error, cause);
    }
    weft_error_destroy(cause);
    TRY(status);
    literal->number = weft_value_of_integer((uint64_t)time_ns, true);
    return is_count ? check_count(compilation, literal, time_ns) : WEFT_OK;
}

/* A search of every class for a field that a literal can meet. */
struct fitting {
    const struct compilation *compilation;
    const struct node *literal;
    unsigned outcomes;
    bool fits;
    bool met_text;
    bool met_number;
    struct nearest labels;
};

static bool fits_number(struct fitting *fitting, const struct weft_type *type)
{
    const enum value_kind kind = weft_literal_number(fitting->literal, type).kind;
    if (kind == VALUE_INTEGER || (kind == VALUE_REAL && fitting->outcomes != 0)) {
        return true;
    }
    for (size_t index = 0; index < type->label_count; index++) {
        if (weft_is_equality(fitting->outcomes) && type->kind != WEFT_KIND_BITS &&
            weft_literal_matches_label(fitting->literal, &type->labels[index])) {
            return true;
        }
        weft_nearest_offer(&fitting->labels, type->labels[index].name);
    }
    return false;
}

static enum weft_status try_field(struct fitting *fitting, const struct weft_class *event_class,
                                  const struct weft_field *field)
{
    if (!field || fitting->fits) {
        return WEFT_OK;
    }
    const struct weft_type *type = field->type;
    for (size_t index = 0; type->kind == WEFT_KIND_VARIANT && index < type->child_count; index++) {
        const struct weft_field *option = NULL;
        TRY(weft_variant_find_option(fitting->compilation, event_class, field, index, &option));
        TRY(try_field(fitting, event_class, option));
    }
    if (weft_type_value_kind(type) == VALUE_TEXT) {
        fitting->met_text = true;
        fitting->fits = fitting->literal->token != TOKEN_WORD && fitting->outcomes != 0;
    } else if (!weft_type_is_compound(type)) {
        fitting->met_number = true;
        fitting->fits = fits_number(fitting, type);
    }
    return WEFT_OK;
}

static enum weft_status fail_not_number(const struct compilation *compilation,
                                        const struct node *literal)
{
    if (literal->token == TOKEN_WORD) {
        return weft_fail_unknown_name(compilation, literal);
    }
    if (literal->number.kind == VALUE_REAL) {
        return weft_fail_mistake(compilation, literal->offset, NULL,
                                 "bit operators need whole numbers");
    }
    return weft_fail_mistake(compilation, literal->offset, NULL,
                             "expected a number of up to 64 bits, not '%s'", literal->text);
}

static enum weft_status fail_to_fit(const struct fitting *fitting, const struct node *name)
{
    const struct node *literal = fitting->literal;
    if (fitting->labels.count > 0 && literal->token != TOKEN_NUMBER) {
        return weft_fail_mistake(
            fitting->compilation, literal->offset, &fitting->labels, "'%s' has no label '%s'%s",
            name->text, literal->text,
            weft_is_equality(fitting->outcomes) ? "" : " that stands for one number");
    }
    if (fitting->met_text && literal->token == TOKEN_WORD) {
        return weft_fail_mistake(fitting->compilation, literal->offset, NULL,
                                 "no event has a field '%s'; to mean text, write \"%s\"",
                                 literal->text, literal->text);
    }
    if (fitting->met_number) {
        return fail_not_number(fitting->compilation, literal);
    }
    return weft_fail_mistake(fitting->compilation, name->offset, NULL,
                             "'%s' holds other fields; name one, as in %s.MEMBER or %s[0]",
                             name->text, name->text, name->text);
}

static enum weft_status check_beside_field(const struct compilation *compilation,
                                           const struct node *name, unsigned outcomes,
                                           const struct node *literal)
{
    struct fitting fitting = {compilation, literal, outcomes, .labels.wanted = literal->text};
    const size_t class_count = weft_traces_class_count(compilation->traces);
    for (size_t index = 0; index < class_count && !fitting.fits; index++) {
        const struct weft_class *event_class = weft_traces_class(compilation->traces, index);
        const struct weft_field *field = NULL;
        TRY(weft_name_find_field(compilation, event_class, name->text, &field));
        TRY(try_field(&fitting, event_class, field));
    }
    return fitting.fits ? WEFT_OK : fail_to_fit(&fitting, name);
}

enum weft_status weft_literal_check(const struct compilation *compilation,
                                    const struct node *subject, unsigned outcomes,
                                    struct node *literal)
{
    const struct node *field = weft_node_first_field(subject);
    if (field) {
        return check_beside_field(compilation, field, outcomes, literal);
    }
    if (subject->kind == NODE_NAME) {
        if (subject->property == PROPERTY_TIME) {
            return settle_time(compilation, literal);
        }
        if (weft_property_is_listed(subject->property) && weft_is_equality(outcomes)) {
            return check_listed(compilation, subject->property, literal);
        }
        if (weft_property_kind(subject->property) == VALUE_TEXT) {
            return WEFT_OK;
        }
    }
    const enum value_kind kind = literal->number.kind;
    const bool fits = kind == VALUE_INTEGER || (kind == VALUE_REAL && outcomes != 0);
    return fits ? WEFT_OK : fail_not_number(compilation, literal);
}
