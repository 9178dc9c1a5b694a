/* Text files, a line at a time. */
#ifndef WEFT_SYNC_EVIDENCE_LINES_H
#define WEFT_SYNC_EVIDENCE_LINES_H

#include "base/error.h"

struct text_line {
    const char *path;
    uint64_t number;
    char *text; /* without its ending or a byte-order mark; the visitor may change it */
};

typedef enum weft_status line_visitor(void *context, const struct text_line *line,
                                      struct weft_error **error);

/* Leaves out blank lines, and comments: lines that start with '#'. */
enum weft_status weft_visit_lines(const char *path, line_visitor *visit, void *context,
                                  struct weft_error **error);

#define weft_fail_line(error, line, ...)                                                           \
    weft_fail_on_line(error, WEFT_ERROR_INVALID, (line)->path, (line)->number, __VA_ARGS__)

/* Cuts `text` at blanks, and returns how many words there are, which may be more than `most`. */
size_t weft_split_words(char *text, char **words, size_t most);

/* A decimal number times 10 to the `places`, exactly; further places must be 0. False unless that
 * is all of `text`, and within LIMIT_TIME_NS. */
bool weft_parse_decimal(const char *text, unsigned places, int64_t *value);

#endif
