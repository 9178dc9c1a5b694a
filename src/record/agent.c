/* A host's end of the wire. */
#include <errno.h>

#include "record/capture.h"
#include "record/wire.h"

enum {
    FIGURES_MS = 1000
};

struct agent {
    struct session own; /* from the caller's options, and for the texts of the request */
    int input;
    int output;
    struct inbox inbox;
    word_list command;
    word_list probes;
    word_list without;
    struct capture capture;
    bool is_told_to_stop;
};

static void warn(void *context, const char *host, const char *warning)
{
    (void)host;
    struct message message = weft_message_begin("warning");
    weft_message_add_text(&message, "text", warning);
    (void)weft_message_send(message, ((struct agent *)context)->output);
}

static unsigned progress(void *context, enum weft_record_stage stage,
                         const struct weft_record_figures *figures)
{
    return weft_session_progress(&((struct agent *)context)->own, stage, figures);
}

static enum weft_status send(const struct agent *agent, struct message message,
                             struct weft_error **error)
{
    const int failure = weft_message_send(message, agent->output);
    return failure ? weft_fail_errno(error, failure, NULL, "answer over ssh") : WEFT_OK;
}

static enum weft_status fail_alone(struct weft_error **error)
{
    return weft_fail(error, WEFT_ERROR_CANCELLED, "whoever asked for the recording is gone");
}

static enum weft_status read_request(struct agent *agent, struct weft_record_options *options,
                                     struct weft_error **error)
{
    const char *line = NULL;
    while (!(line = weft_inbox_line(&agent->inbox))) {
        TRY(weft_inbox_fill(&agent->inbox, agent->input) ? WEFT_OK : fail_alone(error));
    }
    struct json_object *request = weft_message_parse(line);
    const bool is_request = strcmp(weft_message_text(request, "type"), "prepare") == 0;
    weft_message_words(&agent->own, request, "command", &agent->command);
    weft_message_words(&agent->own, request, "probes", &agent->probes);
    weft_message_words(&agent->own, request, "without", &agent->without);
    *options = (struct weft_record_options){
        .size = sizeof *options,
        .flags = (size_t)weft_message_number(request, "flags"),
        .command = agent->command.items,
        .probes = agent->probes.items,
        .without = agent->without.items,
        .system_root = agent->own.options.system_root,
        .context = agent,
        .progress = progress,
        .warn = warn,
        .last_bytes = (uint64_t)weft_message_number(request, "last_bytes"),
        .buffer_bytes = (uint64_t)weft_message_number(request, "buffer_bytes")};
    json_object_put(request);
    return agent->own.out_of_memory ? weft_fail_memory(error)
           : is_request             ? WEFT_OK
                        : weft_fail(error, WEFT_ERROR_INVALID, "the input is no request to record");
}

static enum weft_status stamp(struct agent *agent, struct json_object *message,
                              struct weft_error **error)
{
    const int64_t received = weft_message_number(message, "received");
    const int64_t sent = weft_message_number(message, "sent");
    if (received) {
        weft_inventory_stamp(&agent->capture.inventory, received, false);
    }
    struct message answer = weft_message_begin("stamped");
    weft_message_add_number(&answer, "key", sent ? sent : received + 1);
    if (sent) {
        weft_inventory_stamp(&agent->capture.inventory, sent, true);
    }
    return send(agent, answer, error);
}

static enum weft_status obey(struct agent *agent, struct json_object *message,
                             struct weft_error **error)
{
    const char *type = weft_message_text(message, "type");
    if (strcmp(type, "start") == 0) {
        TRY(weft_capture_start(&agent->capture, error));
        return send(agent, weft_message_begin("started"), error);
    }
    if (strcmp(type, "run") == 0) {
        return weft_capture_run(&agent->capture, error);
    }
    if (strcmp(type, "stamp") == 0) {
        return stamp(agent, message, error);
    }
    agent->is_told_to_stop = true;
    return strcmp(type, "stop") == 0
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_INVALID, "a request could not be read");
}

static enum weft_status listen_once(struct agent *agent, struct weft_error **error)
{
    bool is_readable = false;
    TRY(weft_capture_work(&agent->capture, agent->input, &is_readable, error));
    if (is_readable && !weft_inbox_fill(&agent->inbox, agent->input)) {
        agent->capture.begin_ns = 0;
        return fail_alone(error);
    }
    for (const char *line; (line = weft_inbox_line(&agent->inbox));) {
        struct json_object *message = weft_message_parse(line);
        const enum weft_status status = obey(agent, message, error);
        json_object_put(message);
        TRY(status);
    }
    return WEFT_OK;
}

static enum weft_status record(struct agent *agent, struct weft_error **error)
{
    struct capture *capture = &agent->capture;
    int64_t next_figures_ns = 0;
    bool has_said_ended = false;
    TRY(send(agent, weft_message_begin("ready"), error));
    while (!agent->is_told_to_stop) {
        TRY(listen_once(agent, error));
        if (capture->stop_count > 0) {
            return weft_fail(error, WEFT_ERROR_CANCELLED,
                             "a signal there ended its recording early");
        }
        if (!has_said_ended && weft_capture_has_command_ended(capture)) {
            has_said_ended = true;
            TRY(send(agent, weft_message_begin("ended"), error));
        }
        if (capture->begin_ns > 0 && weft_record_now_ns() >= next_figures_ns) {
            next_figures_ns = weft_record_now_ns() + FIGURES_MS * NS_PER_MS;
            struct message message = weft_message_begin("figures");
            weft_message_add_figures(&message, &capture->relay.figures);
            TRY(send(agent, message, error));
        }
    }
    return WEFT_OK;
}

/* What goes wrong here is for the other end to say. */
static enum weft_status serve(struct agent *agent, const struct weft_record_options *options,
                              struct weft_error **error)
{
    struct session session;
    struct weft_error *cause = NULL;
    struct message done = weft_message_begin("done");
    if (weft_session_begin(&session, options, &cause) == WEFT_OK) {
        const struct store store = {.session = &session, .folder = -1, .wire = agent->output};
        if (weft_capture_prepare(&agent->capture, &session, &store, &cause) == WEFT_OK) {
            (void)record(agent, &cause);
        }
        (void)weft_capture_finish(&agent->capture, &cause);
        weft_message_add_figures(&done, &agent->capture.relay.figures);
        weft_capture_release(&agent->capture);
    }
    weft_message_add_text(&done, "failure", cause ? weft_error_message(cause) : "");
    weft_error_destroy(cause);
    weft_session_release(&session);
    return send(agent, done, error);
}

static enum weft_status greet_and_serve(struct agent *agent, struct weft_error **error)
{
    /* A login script may have left a line unfinished. */
    (void)weft_write_all(agent->output, "\n", 1);
    struct message greeting = weft_message_begin(WIRE_GREETING);
    weft_message_add_number(&greeting, "version", WIRE_VERSION);
    TRY(send(agent, greeting, error));
    struct weft_record_options options;
    TRY(read_request(agent, &options, error));
    return serve(agent, &options, error);
}

enum weft_status weft_record_serve(const struct weft_record_options *options, int input, int output,
                                   struct weft_error **error)
{
    struct agent agent = {.input = input, .output = output};
    enum weft_status status = weft_session_begin(&agent.own, options, error);
    status = status == WEFT_OK ? greet_and_serve(&agent, error) : status;
    weft_buffer_release(&agent.inbox.bytes);
    VECTOR_RELEASE(&agent.command);
    VECTOR_RELEASE(&agent.probes);
    VECTOR_RELEASE(&agent.without);
    weft_session_release(&agent.own);
    return status;
}
