/* Events joined by the values of some of their fields. */
#include <string.h>

#include "decode/field.h"
#include "sync/evidence/evidence.h"
#include "sync/limits.h"

struct key {
    uint64_t channel; /* tells the keys of one pair of events from another's */
    size_t field_count;
    const struct weft_field *fields[LIMIT_KEY_FIELDS];
};

static bool sight(const struct event_binding *binding, const struct weft_event *event,
                  struct sighting *sighting, struct ip_packet *packet, uint64_t *counters)
{
    (void)packet;
    const struct key *key = binding->data;
    uint64_t values[LIMIT_KEY_FIELDS + 1] = {weft_hash_integer(key->channel)};
    for (size_t i = 0; i < key->field_count; i++) {
        const char *text = NULL;
        size_t length = 0;
        if (weft_event_read_text(event, key->fields[i], &text, &length)) {
            values[i + 1] = weft_hash_bytes(text, length);
        } else if (!weft_event_read_unsigned(event, key->fields[i], &values[i + 1])) {
            return false;
        }
    }
    counters[HOST_KEYED]++;
    sighting->matcher = MATCHER_KEY;
    sighting->flow = weft_hash_bytes(values, (key->field_count + 1) * sizeof *values);
    return true;
}

/* What follows "EVENT." if `spec` names this class; else NULL. */
static const char *fields_of(const char *spec, const struct weft_class *event_class)
{
    const char *name = weft_class_name(event_class);
    const size_t length = strlen(name);
    return strncmp(spec, name, length) == 0 && spec[length] == '.' ? spec + length + 1 : NULL;
}

static bool can_be_key(const struct weft_field *field)
{
    return field && (weft_type_is_integer(field->type) || field->type->kind == WEFT_KIND_TEXT ||
                     field->type->kind == WEFT_KIND_BLOB);
}

/* Binds nothing unless the class has all the fields. */
static enum weft_status bind_key(struct binder *binder, const char *spec, uint64_t channel,
                                 bool is_send, struct weft_error **error)
{
    const char *fields = fields_of(spec, binder->event_class);
    if (!fields) {
        return WEFT_OK;
    }
    char *rest = weft_arena_text(binder->arena, fields);
    struct key *key = ARENA_NEW(binder->arena, struct key);
    if (!rest || !key) {
        return weft_fail_memory(error);
    }
    key->channel = channel;
    while (rest) {
        const char *path = strsep(&rest, ",");
        const struct weft_field **field = &key->fields[key->field_count++];
        TRY(weft_class_find_field(binder->event_class, path + strspn(path, " "), field, error));
        if (!can_be_key(*field)) {
            return WEFT_OK;
        }
    }
    return weft_binder_add(binder, (struct event_binding){sight, key, is_send, NULL})
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status bind_given(struct binder *binder, struct weft_error **error)
{
    const struct weft_sync_options *options = binder->options;
    for (size_t i = 0; options->sends && options->sends[i]; i++) {
        TRY(bind_key(binder, options->sends[i], i + 1, true, error));
        TRY(bind_key(binder, options->receives[i], i + 1, false, error));
    }
    return WEFT_OK;
}

/* These probes record neither addresses nor lengths. */
static enum weft_status bind_sockets(struct binder *binder, struct weft_error **error)
{
    TRY(bind_key(binder, "inet_sock_local_out.seq,ack_seq,flags", 0, true, error));
    return bind_key(binder, "inet_sock_local_in.seq,ack_seq,flags", 0, false, error);
}

static enum weft_status bind_stamps(struct binder *binder, struct weft_error **error)
{
    TRY(bind_key(binder, "perf_state_sent.key", UINT64_MAX, true, error));
    return bind_key(binder, "perf_state_received.key", UINT64_MAX, false, error);
}

static size_t count_fields(const char *spec)
{
    size_t count = 1;
    for (; *spec; spec++) {
        count += *spec == ',';
    }
    return count;
}

static enum weft_status check_spec(const struct weft_traces *traces, const char *spec,
                                   struct weft_error **error)
{
    if (!strchr(spec, '.') || count_fields(spec) > LIMIT_KEY_FIELDS) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "\"%s\" is not EVENT.FIELD, with at most %d fields parted by commas", spec,
                         LIMIT_KEY_FIELDS);
    }
    struct arena arena = {0};
    struct binder binder = {.arena = &arena};
    bool has_event = false;
    enum weft_status status = WEFT_OK;
    const size_t class_count = traces ? weft_traces_class_count(traces) : 0;
    for (size_t i = 0; status == WEFT_OK && !binder.bindings && i < class_count; i++) {
        binder.event_class = weft_traces_class(traces, i);
        has_event |= fields_of(spec, binder.event_class) != NULL;
        status = bind_key(&binder, spec, 0, false, error);
    }
    weft_arena_release(&arena);
    if (status != WEFT_OK || binder.bindings) {
        return status;
    }
    return weft_fail(error, WEFT_ERROR_USAGE, "\"%s\": %s", spec,
                     has_event ? "the event has no such field that is an integer or a text"
                               : "no trace has that event");
}

enum weft_status weft_check_keys(const struct gathering *gathering, struct weft_error **error)
{
    const struct weft_sync_options *options = gathering->options;
    for (size_t i = 0;; i++) {
        const char *send = options->sends ? options->sends[i] : NULL;
        const char *receive = options->receives ? options->receives[i] : NULL;
        if (!send && !receive) {
            return WEFT_OK;
        }
        if (!send || !receive || count_fields(send) != count_fields(receive)) {
            return weft_fail(error, WEFT_ERROR_USAGE,
                             "each send event needs a receive event, with as many fields");
        }
        TRY(check_spec(gathering->traces, send, error));
        TRY(check_spec(gathering->traces, receive, error));
    }
}

const struct evidence_module weft_key_evidence = {
    .name = "events",
    .summary = "any two events that carry the same key",
    .bind = bind_given,
};

const struct evidence_module weft_socket_evidence = {
    .name = "sockets",
    .summary = "the add-on probes inet_sock_local_out and inet_sock_local_in",
    .bind = bind_sockets,
};

const struct evidence_module weft_stamp_evidence = {
    .name = "stamps",
    .summary = "the messages that `weft record` passes between its hosts",
    .bind = bind_stamps,
};
