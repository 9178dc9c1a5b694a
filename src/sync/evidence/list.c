/* A list of messages: CSV with a header that names four columns, among any others. */
#include <csv.h>
#include <string.h>

#include "sync/evidence/evidence.h"
#include "sync/evidence/lines.h"

enum column {
    COLUMN_SENDER,
    COLUMN_RECEIVER,
    COLUMN_SEND,
    COLUMN_RECEIVE,
    COLUMNS
};

static const char *const column_names[COLUMNS] = {"sender", "receiver", "send_ns", "receive_ns"};

struct list {
    struct gathering *gathering;
    struct csv_parser parser;
    size_t places[COLUMNS]; /* from 1; all 0 until the header is found */
    size_t width;           /* the header's */
    uint64_t row_count;

    /* Of the line in hand */
    const struct text_line *line;
    size_t place;
    size_t last_filled;
    size_t titles[COLUMNS]; /* the places of cells that name a column */
    const char *repeated_title;
    struct buffer cells[COLUMNS];
};

static bool ends_with(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

static bool recognise(const char *path, const char *head, size_t length)
{
    (void)length;
    return ends_with(path, ".csv") || ends_with(path, ".tsv") ||
           (strcasestr(head, "sender") && strcasestr(head, "receiver") &&
            strcasestr(head, "send_ns"));
}

/* Letter case does not matter, nor a blank or a dash for the underscore. */
static bool is_title(const char *cell, const char *name)
{
    for (; *name; name++, cell++) {
        if (*name == '_' ? !*cell || !strchr("_ -", *cell) : (*cell | 0x20) != *name) {
            return false;
        }
    }
    return *cell == '\0';
}

static void take_cell(void *bytes, size_t length, void *context)
{
    struct list *list = context;
    char empty[] = "";
    char *cell = length > 0 ? bytes : empty;
    /* libcsv trims blanks only outside quotes. */
    for (; *cell == ' '; length--) {
        cell++;
    }
    while (length > 0 && cell[length - 1] == ' ') {
        cell[--length] = '\0';
    }
    list->place++;
    list->last_filled = length > 0 ? list->place : list->last_filled;
    for (size_t i = 0; i < COLUMNS; i++) {
        if (list->places[i] == list->place) {
            weft_buffer_append(&list->cells[i], cell, length);
        } else if (list->width == 0 && is_title(cell, column_names[i])) {
            list->repeated_title = list->titles[i] ? column_names[i] : list->repeated_title;
            list->titles[i] = list->place;
        }
    }
}

static enum weft_status split(struct list *list, struct weft_error **error)
{
    const char *text = list->line->text;
    const size_t length = strlen(text);
    list->place = list->last_filled = 0;
    list->repeated_title = NULL;
    for (size_t i = 0; i < COLUMNS; i++) {
        list->titles[i] = list->cells[i].length = 0;
    }
    bool fits = csv_parse(&list->parser, text, length, take_cell, NULL, list) == length;
    csv_fini(&list->parser, take_cell, NULL, list);
    for (size_t i = 0; i < COLUMNS; i++) {
        fits &= !list->cells[i].failed;
    }
    return fits ? WEFT_OK : weft_fail_memory(error);
}

/* Any line before the header is a title. The separator is the one under which it is a header. */
static enum weft_status seek_header(struct list *list, struct weft_error **error)
{
    for (const char *separator = ",;\t| "; *separator; separator++) {
        csv_set_delim(&list->parser, (unsigned char)*separator);
        TRY(split(list, error));
        size_t missing = 0;
        const char *example = NULL;
        for (size_t i = 0; i < COLUMNS; i++) {
            missing += list->titles[i] == 0;
            example = list->titles[i] == 0 && !example ? column_names[i] : example;
        }
        if (missing == 0 && list->repeated_title) {
            return weft_fail_line(error, list->line, "two columns are named %s",
                                  list->repeated_title);
        }
        if (missing == 0) {
            memcpy(list->places, list->titles, sizeof list->places);
            list->width = list->place;
            return WEFT_OK;
        }
        if (missing <= COLUMNS / 2 && *separator != ' ') {
            return weft_fail_line(error, list->line, "the header has no column %s", example);
        }
    }
    return WEFT_OK;
}

static enum weft_status read_time(const struct list *list, enum column column, int64_t *time_ns,
                                  struct weft_error **error)
{
    const char *cell = list->cells[column].bytes;
    if (weft_parse_decimal(cell, 0, time_ns)) {
        return WEFT_OK;
    }
    return weft_fail_line(
        error, list->line, "%s is \"%.40s\", not a whole number of nanoseconds below 9e18%s",
        column_names[column], cell,
        strcasestr(cell, "e+") ? "; a spreadsheet rounds long numbers, unless they are text" : "");
}

static enum weft_status take_row(struct list *list, struct weft_error **error)
{
    const struct buffer *cells = list->cells;
    if (list->last_filled > list->width) {
        return weft_fail_line(error, list->line, "the row has %zu cells, but the header has %zu",
                              list->last_filled, list->width);
    }
    for (size_t i = 0; i < COLUMNS; i++) {
        if (cells[i].length == 0) {
            return weft_fail_line(error, list->line, "the row has no %s", column_names[i]);
        }
    }
    /* As in files that were joined end to end. */
    if (is_title(cells[COLUMN_SEND].bytes, column_names[COLUMN_SEND])) {
        return WEFT_OK;
    }
    struct weft_message message = {.send_cpu = -1, .receive_cpu = -1};
    TRY(read_time(list, COLUMN_SEND, &message.send_ns, error));
    TRY(read_time(list, COLUMN_RECEIVE, &message.receive_ns, error));
    TRY(weft_gathering_name(list->gathering, cells[COLUMN_SENDER].bytes,
                            cells[COLUMN_SENDER].length, &message.sender, error));
    TRY(weft_gathering_name(list->gathering, cells[COLUMN_RECEIVER].bytes,
                            cells[COLUMN_RECEIVER].length, &message.receiver, error));
    list->row_count++;
    return weft_spool_add(&list->gathering->listed, &message, 1, error);
}

static enum weft_status take_line(void *context, const struct text_line *line,
                                  struct weft_error **error)
{
    struct list *list = context;
    list->line = line;
    if (list->width == 0) {
        return seek_header(list, error);
    }
    TRY(split(list, error));
    return list->last_filled > 0 ? take_row(list, error) : WEFT_OK;
}

static enum weft_status read_list(struct gathering *gathering, const struct input_file *file,
                                  struct weft_error **error)
{
    struct list list = {.gathering = gathering};
    csv_init(&list.parser, CSV_APPEND_NULL);
    const enum weft_status status = weft_visit_lines(file->path, take_line, &list, error);
    csv_free(&list.parser);
    for (size_t i = 0; i < COLUMNS; i++) {
        weft_buffer_release(&list.cells[i]);
    }
    if (status != WEFT_OK || list.row_count > 0) {
        return status;
    }
    return weft_fail_in(error, WEFT_ERROR_INVALID, file->path, "%s",
                        list.width > 0
                            ? "the list has no messages"
                            : "no header names the columns sender, receiver, send_ns and "
                              "receive_ns");
}

const struct evidence_module weft_list_evidence = {
    .name = "list",
    .summary = "CSV with the columns sender, receiver, send_ns and receive_ns",
    .recognise = recognise,
    .name_hosts = read_list,
};
