#include <stdio.h>
#include <stdlib.h>

#include "analysis/info.h"
#include "base/error.h"
#include "engine/count.h"

enum field_column {
    COLUMN_EVENT,
    COLUMN_POSITION,
    COLUMN_FIELD,
    COLUMN_TYPE,
    COLUMN_COUNT,
};

struct lister {
    struct weft_tally *tally;
    struct weft_cell cells[COLUMN_COUNT];
};

/* Hosts and traces mostly declare the same events, and each distinct field is listed once. */
static enum weft_status open_tally(struct weft_result *result, struct weft_tally **tally,
                                   struct weft_error **error)
{
    static const struct weft_tally_column columns[COLUMN_COUNT] = {
        {"event", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"position", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"field", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"type", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    };
    return weft_result_open_tally(result, "fields", columns, COLUMN_COUNT, 0, tally, error);
}

static enum weft_status add_field(struct lister *lister, const char *path,
                                  const struct weft_type *type, struct weft_error **error)
{
    static const char *const kinds[] = {
        [WEFT_KIND_UNSIGNED] = "uint",   [WEFT_KIND_SIGNED] = "int",
        [WEFT_KIND_BOOLEAN] = "bool",    [WEFT_KIND_BITS] = "bits",
        [WEFT_KIND_REAL] = "float",      [WEFT_KIND_TEXT] = "string",
        [WEFT_KIND_BLOB] = "blob",       [WEFT_KIND_STRUCTURE] = "struct",
        [WEFT_KIND_ARRAY] = "array",     [WEFT_KIND_OPTIONAL] = "optional",
        [WEFT_KIND_VARIANT] = "variant",
    };
    char name[32];
    /* A precision of 0 prints nothing for a size of 0. */
    (void)snprintf(name, sizeof name, "%s%.0u", kinds[weft_type_kind(type)],
                   (unsigned)weft_type_size_bits(type));
    lister->cells[COLUMN_POSITION].integer++;
    lister->cells[COLUMN_FIELD] = weft_cell_text(path);
    lister->cells[COLUMN_TYPE] = weft_cell_text(name);
    return weft_tally_add(lister->tally, lister->cells, NULL, error);
}

/* Lists what `type` holds, at any depth. The library bounds the depth. */
static enum weft_status add_children(struct lister *lister, const char *path,
                                     const struct weft_type *type, struct weft_error **error)
{
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; type && status == WEFT_OK && i < weft_type_child_count(type); i++) {
        const char *name = weft_type_child_name(type, i);
        const char *joint = weft_type_kind(type) == WEFT_KIND_ARRAY ? "[]" : "";
        char *child_path = NULL;
        if (asprintf(&child_path, "%s%s%s", path, name && path[0] ? "." : joint, name ? name : "") <
            0) {
            return weft_fail_memory(error);
        }
        const struct weft_type *child = weft_type_child(type, i);
        const enum weft_kind kind = weft_type_kind(child);
        /* The rows of their content say all that there is to say of these two. */
        if ((kind != WEFT_KIND_STRUCTURE && kind != WEFT_KIND_ARRAY) ||
            weft_type_child_count(child) == 0) {
            status = add_field(lister, child_path, child, error);
        }
        if (status == WEFT_OK) {
            status = add_children(lister, child_path, child, error);
        }
        free(child_path);
    }
    return status;
}

static enum weft_status add_class(struct weft_tally *tally, const struct weft_class *event_class,
                                  struct weft_error **error)
{
    struct lister lister = {tally,
                            {weft_cell_text(weft_class_name(event_class)), weft_cell_signed(0)}};
    TRY(add_children(&lister, "", weft_class_scope(event_class, WEFT_SCOPE_PAYLOAD), error));
    TRY(add_children(&lister, "context", weft_class_scope(event_class, WEFT_SCOPE_COMMON_CONTEXT),
                     error));
    TRY(add_children(&lister, "context", weft_class_scope(event_class, WEFT_SCOPE_SPECIFIC_CONTEXT),
                     error));
    const bool has_fields = lister.cells[COLUMN_POSITION].integer > 0;
    return has_fields ? WEFT_OK : weft_tally_add(tally, lister.cells, NULL, error);
}

enum weft_status weft_info_collect_fields(const struct weft_traces *traces,
                                          const struct weft_host *host, struct weft_result *result,
                                          struct weft_error **error)
{
    struct weft_tally *tally = NULL;
    TRY(open_tally(result, &tally, error));
    const struct class_range classes = weft_selected_classes(traces, host);
    for (size_t i = classes.first; i < classes.first + classes.count; i++) {
        const struct weft_class *event_class = weft_traces_class(traces, i);
        if (!host || weft_trace_host(weft_class_trace(event_class)) == host) {
            TRY(add_class(tally, event_class, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status add_row(void *table, const struct weft_tally_row *row,
                                struct weft_error **error)
{
    const struct weft_cell cells[] = {row->cells[COLUMN_EVENT], row->cells[COLUMN_FIELD],
                                      row->cells[COLUMN_TYPE]};
    return weft_table_add_row(table, cells, error);
}

enum weft_status weft_info_tabulate_fields(struct weft_result *result, struct weft_table **table,
                                           struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"event", WEFT_UNIT_LABEL, 0},
        {"field", WEFT_UNIT_LABEL, 0},
        {"type", WEFT_UNIT_LABEL, 0},
    };
    struct weft_tally *tally = NULL;
    TRY(open_tally(result, &tally, error));
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    return weft_tally_visit(tally, add_row, *table, error);
}
