#include "format/rtems/config.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/file.h"

enum {
    LARGEST_CONFIG_BYTES = 1 << 20
};

struct config_reader {
    const char *path;
    const char *next;
    uint64_t line;
    struct renaming *renaming;
    enum weft_status status;
    struct weft_error **error;
};

static int refuse(struct config_reader *reader, const char *text, const char *cause)
{
    reader->status = weft_fail_on_line(reader->error, WEFT_ERROR_INVALID, reader->path,
                                       reader->line, "\"%.40s\" %s", text, cause);
    return 0;
}

/* A comment starts the line or follows a blank. The parser knows only `;` there. */
static size_t length_before_comment(const char *line, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr(";#", line[i]) && (i == 0 || isblank((unsigned char)line[i - 1]))) {
            return i;
        }
    }
    return length;
}

/* Drops the indentation, which the parser would take to continue the line before. */
static char *next_line(char *line, int size, void *context)
{
    struct config_reader *reader = context;
    if (*reader->next == '\0' || reader->status != WEFT_OK) {
        return NULL;
    }
    reader->line++;
    const char *start = reader->next + strspn(reader->next, " \t");
    const size_t length = strcspn(start, "\r\n");
    reader->next = start + length + (start[length] == '\r');
    reader->next += *reader->next == '\n';
    const size_t kept = length_before_comment(start, length);
    if (kept >= (size_t)size) {
        refuse(reader, start, "starts a line that is too long");
        return NULL;
    }
    memcpy(line, start, kept);
    line[kept] = '\0';
    return line;
}

static bool is_printable(const char *text)
{
    while (*text && !iscntrl((unsigned char)*text)) {
        text++;
    }
    return *text == '\0';
}

static int take_entry(void *context, const char *section, const char *key, const char *name)
{
    struct config_reader *reader = context;
    if (strcasecmp(section, "EventNames") != 0) {
        return refuse(reader, key, "is not in [EventNames], the only section");
    }
    char *end = NULL;
    const unsigned long event = strtoul(key, &end, 0);
    if (!isdigit((unsigned char)*key) || *end || event >= WEFT_RTEMS_EVENT_COUNT) {
        return refuse(reader, key, "is not an event number from 0 to 1023");
    }
    if (*name == '\0' || !is_printable(name)) {
        return refuse(reader, key, "needs a name, without control characters");
    }
    reader->renaming->names[event] = weft_arena_text(&reader->renaming->arena, name);
    reader->status = reader->renaming->names[event] ? WEFT_OK : weft_fail_memory(reader->error);
    return reader->status == WEFT_OK;
}

/* Text that was pasted from a page has no-break spaces. */
static void make_spaces_plain(char *text)
{
    char *kept = text;
    for (; *text; text++) {
        const bool is_no_break = text[0] == '\xc2' && text[1] == '\xa0';
        *kept++ = (char)(is_no_break ? ' ' : *text);
        text += is_no_break;
    }
    *kept = '\0';
}

static enum weft_status parse(const char *path, struct buffer *text, struct renaming *renaming,
                              struct weft_error **error)
{
    if (strlen(text->bytes) < text->length) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, path, "not UTF-8 text: it holds a NUL");
    }
    make_spaces_plain(text->bytes);
    struct config_reader reader = {path, text->bytes, 0, renaming, WEFT_OK, error};
    const int bad_line = ini_parse_stream(next_line, &reader, take_entry, &reader);
    if (reader.status == WEFT_OK && bad_line != 0) {
        return weft_fail_on_line(error, WEFT_ERROR_INVALID, path, (uint64_t)MAXIMUM(bad_line, 0),
                                 "expected [EventNames] or NUMBER = name");
    }
    return reader.status;
}

enum weft_status weft_rtems_config_load(const char *path, struct renaming *renaming,
                                        struct weft_error **error)
{
    struct buffer text = {0};
    enum weft_status status = weft_file_load(path, LARGEST_CONFIG_BYTES, &text, error);
    if (status == WEFT_OK) {
        status = parse(path, &text, renaming, error);
    }
    weft_buffer_release(&text);
    return status;
}
