/* What the names and literals of an expression mean for one class. */
#ifndef WEFT_FILTER_NAMES_H
#define WEFT_FILTER_NAMES_H

#include "filter/syntax.h"
#include "model/type.h"

/* PROPERTY_FIELD for a name that is not built in. */
enum property weft_property_of(const char *name);
enum value_kind weft_property_kind(enum property property);

/* Of a property of the state, by its kind. An unknown is -1 or NULL. */
struct filter_state;
int64_t weft_filter_state_number(const struct filter_state *state, enum property property);
const char *weft_filter_state_text(const struct filter_state *state, enum property property);

void weft_nearest_offer_properties(struct nearest *nearest);

/* As weft_class_find_field, but also takes EVENT.FIELD and the prefixes of LTTng and LTTV. */
enum weft_status weft_name_find_field(const struct compilation *compilation,
                                      const struct weft_class *event_class, const char *name,
                                      const struct weft_field **field);

/* The field of one option of a variant; NULL if the option has no name. */
enum weft_status weft_variant_find_option(const struct compilation *compilation,
                                          const struct weft_class *event_class,
                                          const struct weft_field *variant, size_t index,
                                          const struct weft_field **option);

/* VALUE_ABSENT for a compound. */
enum value_kind weft_type_value_kind(const struct weft_type *type);

/* The first field that a value names, whose labels its literals may use; or NULL. */
const struct node *weft_node_first_field(const struct node *value);

bool weft_literal_matches(const struct node *literal, const char *text, size_t length);
bool weft_literal_matches_label(const struct node *literal, const struct type_label *label);

/* The number that a literal means beside a field of `type`, which may be NULL: its own, that of a
 * label with one value, or the mask of a bit map's flag. */
struct value weft_literal_number(const struct node *literal, const struct weft_type *type);

#endif
