/* One column: where each class keeps its value, and what type holds them all. */
#ifndef WEFT_ENGINE_COLUMNS_COLUMN_H
#define WEFT_ENGINE_COLUMNS_COLUMN_H

#include <weft/columns.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "filter/syntax.h"

enum column_source {
    SOURCE_TIME,
    SOURCE_CPU,
    SOURCE_HOST,
    SOURCE_EVENT,
    SOURCE_FIELD,
    SOURCE_STATE,
};

struct column {
    enum column_source source;
    enum weft_kind kind;
    const struct weft_field **by_class; /* of SOURCE_FIELD */
    enum property property;             /* of SOURCE_STATE */
    const struct filter_state *state;
    struct intern_set texts;
    struct buffer scratch;
};

/* Release `column`, which starts as zero, even on failure. */
enum weft_status weft_column_bind(struct column *column, const struct weft_traces *traces,
                                  const struct weft_selection *selection, const char *name,
                                  struct weft_error **error);
void weft_column_release(struct column *column);

#endif
