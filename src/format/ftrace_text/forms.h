/* A form is an event's name with a pattern for its text. Where no spelling is known, the pattern is
 * learnt from the `key=value` pairs of a line. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_FORMS_H
#define WEFT_FORMAT_FTRACE_TEXT_FORMS_H

#include <weft/api.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "format/ftrace_text/pattern.h"
#include "format/ftrace_text/spellings.h"

enum {
    RECENT_FORMS = 4,
    RECENT_LABELS = 256,
};

enum clue_kind {
    CLUE_NONE,
    CLUE_STATE,
    CLUE_CALL,
};

struct form {
    struct pattern pattern;
    const struct label *label;
    uint16_t number;
    bool is_learnt;
    enum clue_kind clue;
    uint64_t count;
    uint64_t first_offset_bytes; /* of a line, once `count` is above 0 */
    const struct text_class *text_class;
};

/* What comes before an event's fields: `sched_switch:`, `sys_read(`, or nothing. */
struct label {
    struct literal printed;
    const char *event;
    unsigned traits;
    bool is_spelt;
    struct form *spelt[MOST_SPELLINGS + 1];
    struct form *learnt[RECENT_FORMS]; /* the latest first */
};

/* The forms that one thread has met. Zero is an empty one. */
struct catalogue {
    struct label *recent_labels[RECENT_LABELS];
    struct intern_set labels;
    struct intern_set patterns; /* each after its label's address */
    VECTOR(struct form *) forms;
    struct buffer scratch;
};

/* `body` is all of an event after its time. NULL when memory runs out. */
struct label *weft_catalogue_label(struct catalogue *catalogue, struct text_span body);

static ALWAYS_INLINE struct text_span weft_label_fields(const struct label *label,
                                                        struct text_span body)
{
    return (struct text_span){weft_skip_spaces(body.begin + label->printed.length), body.end};
}

/* Fills `values` too. Fails, with no message, for memory, for too many forms, or with
 * WEFT_ERROR_DAMAGED. */
enum weft_status weft_catalogue_form(struct catalogue *catalogue, struct text_span body,
                                     struct text_span *values, struct form **form);

/* So that a line's form does not depend on what else its thread has read. */
void weft_catalogue_forget_recent(struct catalogue *catalogue);

void weft_catalogue_release(struct catalogue *catalogue);

#endif
