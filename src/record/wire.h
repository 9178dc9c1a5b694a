/* What the two ends of a host's ssh say: a line of JSON for each message, with a file's bytes after
 * its line. Nothing of the user's is ever a word for the remote shell.
 *
 *     the host                      the one who asked
 *     weft-record {version}
 *                                   prepare {flags, command, probes, without, ...}
 *     ready                         start, once all are ready
 *     started                       run, once all have started
 *     stamped {key}                 stamp {received, sent}
 *     figures, warning, ended       stop
 *     file {name, bytes}...
 *     done {figures, failure}
 */
#ifndef WEFT_RECORD_WIRE_H
#define WEFT_RECORD_WIRE_H

#include <json-c/json.h>

#include "record/session.h"

#define WIRE_GREETING "weft-record"

enum {
    WIRE_VERSION = 1
};

struct message {
    struct buffer text;
    struct json_object *object;
};

struct message weft_message_begin(const char *type);
void weft_message_add_number(struct message *message, const char *key, int64_t number);
void weft_message_add_text(struct message *message, const char *key, const char *text);
void weft_message_add_words(struct message *message, const char *key, const char *const *words);
void weft_message_add_figures(struct message *message, const struct weft_record_figures *figures);

/* Releases it. Returns 0 or an errno. */
int weft_message_send(struct message message, int descriptor);

/* 0, "" and none for what is missing. */
int64_t weft_message_number(struct json_object *message, const char *key);
const char *weft_message_text(struct json_object *message, const char *key);
void weft_message_words(struct session *session, struct json_object *message, const char *key,
                        word_list *words);
struct weft_record_figures weft_message_figures(struct json_object *message);

/* What has come and is not yet used. Zero is empty. */
struct inbox {
    struct buffer bytes;
    size_t used;
};

/* Reads once. False at the end of the input, on an error, and past the longest line. */
bool weft_inbox_fill(struct inbox *inbox, int descriptor);

/* Lends the next whole line until the next fill; or NULL. */
const char *weft_inbox_line(struct inbox *inbox);

/* NULL if it is no message, or memory runs out. */
struct json_object *weft_message_parse(const char *line);

#endif
