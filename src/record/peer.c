#include "record/peer.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/perf/state.h"
#include "record/cluster.h"
#include "record/host.h"

enum {
    SSH_PATIENCE_MS = 1000,
    LONGEST_REMARK_BYTES = 64 << 10,
    MOST_LAST_READS = 16,
    EXIT_NOT_FOUND = 127,
};

void weft_cluster_ssh_words(struct session *session, const char *host, word_list *words)
{
    const char *const all[] = {"ssh",
                               "-T",
                               "-o",
                               "ClearAllForwardings=yes",
                               "--",
                               host,
                               session->options.flags & WEFT_RECORD_SUDO
                                   ? "sudo -n weft record --serve"
                                   : "weft record --serve"};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        weft_session_add_word(session, words, all[i]);
    }
}

/* The host goes on, as its other files may still be of use. */
static void note_error(struct peer *peer, struct weft_error *error)
{
    if (error && !peer->failure) {
        peer->failure = weft_session_text(peer->store->session, "%s", weft_error_message(error));
    }
    weft_error_destroy(error);
}

void weft_peer_connect(struct peer *peer, const struct store *store, const char *host)
{
    struct session *session = store->session;
    *peer = (struct peer){.store = store,
                          .host = host,
                          .name = strrchr(host, '@') ? strrchr(host, '@') + 1 : host,
                          .ssh = CHILD_NONE,
                          .requests = -1,
                          .answers = -1,
                          .remarks = -1,
                          .heard_ns = weft_record_now_ns(),
                          .relay = {.file = -1},
                          .file = -1};
    word_list words = {0};
    weft_cluster_ssh_words(session, host, &words);
    struct child_setup setup = {CHILD_SSH, "ssh", words.items, {-1, -1, -1, -1, -1}, false};
    int *ends = setup.descriptors;
    struct weft_error *error = NULL;
    if (weft_make_pipe(&ends[0], &peer->requests, &error) != WEFT_OK ||
        weft_make_pipe(&peer->answers, &ends[1], &error) != WEFT_OK ||
        weft_make_pipe(&peer->remarks, &ends[2], &error) != WEFT_OK ||
        weft_child_start(session, &setup, &peer->ssh, &error) != WEFT_OK) {
        note_error(peer, error);
    }
    for (size_t i = 0; i < CHILD_DESCRIPTORS; i++) {
        weft_close_descriptor(&ends[i]);
    }
    VECTOR_RELEASE(&words);
    if (peer->failure) {
        weft_peer_close(peer, NULL);
    }
}

/* If ssh is gone, reading says why. */
void weft_peer_send(struct peer *peer, struct message message)
{
    if (weft_message_send(message, peer->requests) == ENOMEM) {
        weft_peer_close(peer, "out of memory");
    }
}

static void send_request(struct peer *peer)
{
    const struct weft_record_options *options = &peer->store->session->options;
    struct message request = weft_message_begin("prepare");
    weft_message_add_number(&request, "flags", (int64_t)(options->flags & WEFT_RECORD_STACKS));
    weft_message_add_words(&request, "command", options->command);
    weft_message_add_words(&request, "probes", options->probes);
    weft_message_add_words(&request, "without", options->without);
    weft_message_add_number(&request, "last_bytes", (int64_t)options->last_bytes);
    weft_message_add_number(&request, "buffer_bytes", (int64_t)options->buffer_bytes);
    peer->stage = PEER_PREPARING;
    weft_peer_send(peer, request);
}

static void hear(struct peer *peer, const char *line)
{
    const struct weft_record_options *options = &peer->store->session->options;
    if (line[strspn(line, "\r")]) {
        (void)snprintf(peer->last_remark, sizeof peer->last_remark, "%.*s",
                       (int)strcspn(line, "\r"), line);
    }
    if (options->hear) {
        options->hear(options->context, peer->name, line);
    }
}

void weft_peer_read_remarks(struct peer *peer)
{
    struct inbox *inbox = &peer->remark_inbox;
    if (!weft_inbox_fill(inbox, peer->remarks)) {
        weft_close_descriptor(&peer->remarks);
    }
    for (const char *line; (line = weft_inbox_line(inbox));) {
        hear(peer, line);
    }
    if (inbox->bytes.length - inbox->used > (peer->remarks < 0 ? 0 : LONGEST_REMARK_BYTES)) {
        inbox->bytes.bytes[inbox->bytes.length] = '\0';
        hear(peer, inbox->bytes.bytes + inbox->used);
        inbox->used = inbox->bytes.length;
    }
}

static void read_last_remarks(struct peer *peer)
{
    for (int i = 0; i < MOST_LAST_READS && peer->remarks >= 0 &&
                    poll(&(struct pollfd){peer->remarks, POLLIN, 0}, 1, 0) > 0;
         i++) {
        weft_peer_read_remarks(peer);
    }
}

static void end_file(struct peer *peer, bool is_whole)
{
    if (peer->file >= 0 && !is_whole) {
        weft_store_remove(peer->store, peer->file_name);
    }
    weft_close_descriptor(&peer->file);
    peer->is_recording = false;
}

/* What a host sends is no more trusted than a trace is. */
static void begin_file(struct peer *peer, const char *name, uint64_t size_bytes)
{
    const struct store *store = peer->store;
    peer->is_recording = strcmp(name, RECORDING_FILE_NAME) == 0;
    if (!peer->is_recording && strcmp(name, STATE_FILE_NAME) != 0 &&
        strcmp(name, KALLSYMS_FILE_NAME) != 0 &&
        strncmp(name, BINARIES_FOLDER_NAME "/", strlen(BINARIES_FOLDER_NAME "/")) != 0) {
        weft_peer_close(peer, "it sent a file that is no part of a recording");
        return;
    }
    struct weft_error *error = NULL;
    peer->stage = PEER_SENDING;
    peer->left_bytes = size_bytes;
    peer->file_name = weft_session_text(store->session, "%s/%s", peer->name, name);
    if (weft_store_create(store, peer->file_name, &peer->file, &error) != WEFT_OK) {
        peer->is_recording = false;
    } else if (peer->is_recording && peer->relay.file < 0) {
        weft_relay_begin(&peer->relay, peer->file,
                         weft_session_text(store->session, "%s/%s", store->path, peer->file_name),
                         0);
        peer->file = -1;
    }
    note_error(peer, error);
    if (size_bytes == 0) {
        end_file(peer, true);
    }
}

static void take_file_bytes(struct peer *peer)
{
    struct inbox *inbox = &peer->inbox;
    const char *bytes = inbox->bytes.bytes + inbox->used;
    const size_t length = (size_t)MINIMUM(peer->left_bytes, inbox->bytes.length - inbox->used);
    struct weft_error *error = NULL;
    const int failure = peer->file >= 0 ? weft_write_all(peer->file, bytes, length) : 0;
    if (failure != 0) {
        (void)weft_fail_errno(&error, failure, peer->file_name, "write");
        end_file(peer, false);
    } else if (peer->is_recording) {
        weft_buffer_append(&peer->relay.splitter.pending, bytes, length);
        (void)(peer->relay.splitter.pending.failed ? weft_fail_memory(&error)
                                                   : weft_relay_pass(&peer->relay, &error));
    }
    note_error(peer, error);
    inbox->used += length;
    peer->left_bytes -= length;
    peer->fetched_bytes += length;
    if (peer->left_bytes == 0) {
        end_file(peer, true);
    }
}

static void take_message(struct peer *peer, struct json_object *message)
{
    static const char *const steps[] = {
        [PEER_READY] = "ready", [PEER_STARTED] = "started", [PEER_ENDED] = "ended"};
    struct session *session = peer->store->session;
    const struct weft_record_options *options = &session->options;
    const char *type = weft_message_text(message, "type");
    if (peer->stage == PEER_CONNECTING) {
        if (weft_message_number(message, "version") == WIRE_VERSION) {
            send_request(peer);
        } else {
            weft_peer_close(peer,
                            "its Weft records in another way; install the same version on both");
        }
    } else if (peer->stage < PEER_ENDED && strcmp(type, steps[peer->stage + 1]) == 0) {
        peer->stage++;
    } else if (strcmp(type, "stamped") == 0) {
        peer->on_stamp(peer->context, weft_message_number(message, "key"));
    } else if (strcmp(type, "warning") == 0) {
        if (options->warn) {
            options->warn(options->context, peer->name, weft_message_text(message, "text"));
        }
    } else if (strcmp(type, "figures") == 0) {
        peer->figures = weft_message_figures(message);
    } else if (strcmp(type, "file") == 0) {
        begin_file(peer, weft_message_text(message, "name"),
                   (uint64_t)weft_message_number(message, "bytes"));
    } else if (strcmp(type, "done") == 0) {
        const char *failure = weft_message_text(message, "failure");
        peer->figures = weft_message_figures(message);
        weft_close_descriptor(&peer->requests);
        (void)weft_child_await(&peer->ssh, SSH_PATIENCE_MS);
        weft_peer_close(peer, *failure ? weft_session_text(session, "%s", failure) : NULL);
    } else {
        weft_peer_close(peer, "something other than Weft writes to its end of ssh");
    }
}

static void lose_connection(struct peer *peer)
{
    struct session *session = peer->store->session;
    if (!weft_child_await(&peer->ssh, SSH_PATIENCE_MS)) {
        weft_child_end(&peer->ssh);
    }
    read_last_remarks(peer);
    const bool lacks_weft = peer->stage == PEER_CONNECTING && WIFEXITED(peer->ssh.status) &&
                            WEXITSTATUS(peer->ssh.status) == EXIT_NOT_FOUND;
    weft_peer_close(peer, weft_session_text(
                              session, "ssh %s%s%s%s", weft_child_fate(session, &peer->ssh),
                              *peer->last_remark ? ": " : "", peer->last_remark,
                              lacks_weft ? "; install it there, on the PATH that ssh gives" : ""));
}

void weft_peer_read_answers(struct peer *peer)
{
    struct inbox *inbox = &peer->inbox;
    if (!weft_inbox_fill(inbox, peer->answers)) {
        lose_connection(peer);
        return;
    }
    peer->heard_ns = weft_record_now_ns();
    while (peer->stage != PEER_DONE && inbox->used < inbox->bytes.length) {
        if (peer->left_bytes > 0) {
            take_file_bytes(peer);
            continue;
        }
        const char *line = weft_inbox_line(inbox);
        if (!line) {
            return;
        }
        /* What comes before the greeting is a login script's. */
        if (peer->stage > PEER_CONNECTING ||
            (*line == '{' && strstr(line, "\"" WIRE_GREETING "\""))) {
            struct json_object *message = weft_message_parse(line);
            take_message(peer, message);
            json_object_put(message);
        }
    }
}

void weft_peer_close(struct peer *peer, const char *failure)
{
    if (peer->stage == PEER_DONE) {
        return;
    }
    struct session *session = peer->store->session;
    peer->stage = PEER_DONE;
    peer->failure = peer->failure ? peer->failure : failure;
    end_file(peer, false);
    read_last_remarks(peer);
    weft_close_descriptor(&peer->requests);
    weft_close_descriptor(&peer->answers);
    weft_close_descriptor(&peer->remarks);
    weft_child_end(&peer->ssh);
    peer->figures.size_bytes = peer->relay.figures.size_bytes;
    peer->figures.events = peer->relay.figures.events;
    peer->figures.lost_events = peer->relay.figures.lost_events;
    if (peer->figures.events == 0) {
        peer->failure = peer->failure ? peer->failure : "it sent no recording";
        weft_store_remove(peer->store,
                          weft_session_text(session, "%s/" RECORDING_FILE_NAME, peer->name));
        weft_store_remove(peer->store,
                          weft_session_text(session, "%s/" STATE_FILE_NAME, peer->name));
    }
    weft_relay_release(&peer->relay);
    weft_buffer_release(&peer->inbox.bytes);
    weft_buffer_release(&peer->remark_inbox.bytes);
}
