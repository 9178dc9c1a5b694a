#include "record/wire.h"

#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "io/file.h"
#include "table/json.h"

enum {
    READ_BYTES = 256 << 10,
    LONGEST_LINE_BYTES = 16 << 20,
};

struct message weft_message_begin(const char *type)
{
    struct message message = {.object = json_object_new_object()};
    weft_message_add_text(&message, "type", type);
    return message;
}

void weft_message_add_number(struct message *message, const char *key, int64_t number)
{
    weft_json_add(&message->text, message->object, key, json_object_new_int64(number));
}

void weft_message_add_text(struct message *message, const char *key, const char *text)
{
    weft_json_add(&message->text, message->object, key, json_object_new_string(text));
}

void weft_message_add_words(struct message *message, const char *key, const char *const *words)
{
    struct json_object *list =
        weft_json_add(&message->text, message->object, key, json_object_new_array());
    for (; words && *words; words++) {
        weft_json_add(&message->text, list, NULL, json_object_new_string(*words));
    }
}

void weft_message_add_figures(struct message *message, const struct weft_record_figures *figures)
{
    weft_message_add_number(message, "duration_ns", figures->duration_ns);
    weft_message_add_number(message, "size_bytes", (int64_t)figures->size_bytes);
    weft_message_add_number(message, "events", (int64_t)figures->events);
    weft_message_add_number(message, "lost_events", (int64_t)figures->lost_events);
    weft_message_add_number(message, "buffer_bytes", (int64_t)figures->buffer_bytes);
}

struct weft_record_figures weft_message_figures(struct json_object *message)
{
    return (struct weft_record_figures){weft_message_number(message, "duration_ns"),
                                        (uint64_t)weft_message_number(message, "size_bytes"),
                                        (uint64_t)weft_message_number(message, "events"),
                                        (uint64_t)weft_message_number(message, "lost_events"),
                                        (uint64_t)weft_message_number(message, "buffer_bytes")};
}

int weft_message_send(struct message message, int descriptor)
{
    weft_json_append(&message.text, message.object);
    weft_buffer_append_text(&message.text, "\n");
    const int failure = message.text.failed
                            ? ENOMEM
                            : weft_write_all(descriptor, message.text.bytes, message.text.length);
    weft_buffer_release(&message.text);
    return failure;
}

int64_t weft_message_number(struct json_object *message, const char *key)
{
    const int64_t number = json_object_get_int64(json_object_object_get(message, key));
    return MAXIMUM(number, 0);
}

static const char *text_of(struct json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

const char *weft_message_text(struct json_object *message, const char *key)
{
    return text_of(json_object_object_get(message, key));
}

void weft_message_words(struct session *session, struct json_object *message, const char *key,
                        word_list *words)
{
    struct json_object *list = json_object_object_get(message, key);
    for (size_t i = 0;
         json_object_is_type(list, json_type_array) && i < json_object_array_length(list); i++) {
        weft_session_add_word(
            session, words,
            weft_session_text(session, "%s", text_of(json_object_array_get_idx(list, i))));
    }
}

bool weft_inbox_fill(struct inbox *inbox, int descriptor)
{
    struct buffer *bytes = &inbox->bytes;
    if (inbox->used > 0) {
        bytes->length -= inbox->used;
        memmove(bytes->bytes, bytes->bytes + inbox->used, bytes->length);
        inbox->used = 0;
    }
    char *room = bytes->length < LONGEST_LINE_BYTES ? weft_buffer_reserve(bytes, READ_BYTES) : NULL;
    const ssize_t length = room ? TEMP_FAILURE_RETRY(read(descriptor, room, READ_BYTES)) : 0;
    bytes->length += (size_t)MAXIMUM(length, 0);
    return length > 0;
}

const char *weft_inbox_line(struct inbox *inbox)
{
    const size_t left = inbox->bytes.length - inbox->used;
    char *line = left > 0 ? inbox->bytes.bytes + inbox->used : NULL;
    char *end = line ? memchr(line, '\n', left) : NULL;
    if (!end) {
        return NULL;
    }
    *end = '\0';
    inbox->used += (size_t)(end + 1 - line);
    return line;
}

struct json_object *weft_message_parse(const char *line)
{
    struct json_tokener *tokener = *line == '{' ? json_tokener_new() : NULL;
    struct json_object *message = NULL;
    if (tokener) {
        (void)weft_json_parse(tokener, line, strlen(line), &message);
        json_tokener_free(tokener);
    }
    return message;
}
