/* How values are written: as babeltrace2 does, or as JSON. */
#ifndef WEFT_EXPORT_TEXT_NOTATION_H
#define WEFT_EXPORT_TEXT_NOTATION_H

#include "export/text/program.h"

struct notation {
    enum quoting quoting; /* QUOTE_AS_JSON selects JSON in all else too */
    bool has_color;
    bool shows_names; /* of members, and the indexes of elements */
};

enum color {
    COLOR_VALUE,
    COLOR_MEMBER,
    COLOR_TIME,
    COLOR_EVENT,
    COLOR_UNKNOWN,
    COLOR_NONE,
};

void weft_compose_text(struct composer *composer, const char *text);
void weft_compose_color(struct composer *composer, struct notation notation, enum color color);
void weft_compose_quoted(struct composer *composer, struct notation notation, const char *text);

/* A name from a trace, without quotes. Only for a terminal is it escaped. */
void weft_compose_name(struct composer *composer, struct notation notation, const char *name);

/* What stands before a member's value. */
void weft_compose_key(struct composer *composer, struct notation notation, const char *name,
                      bool is_first);

void weft_compose_value(struct composer *composer, struct notation notation,
                        const struct weft_type *type);

/* The members of a structure, without its braces. Returns how many are shown. */
size_t weft_compose_members(struct composer *composer, struct notation notation,
                            const struct weft_type *structure);

/* Whether it is for the reader alone. */
bool weft_type_is_hidden(const struct weft_type *type);

/* Goes to where the contexts of an event start. */
void weft_compose_body_start(struct composer *composer, const struct weft_class *event_class);

#endif
