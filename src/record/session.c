#include "record/session.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/options.h"
#include "record/probes.h"

static bool read_id(const char *name, unsigned *id)
{
    const char *text = secure_getenv(name);
    char *end = NULL;
    const unsigned long long value =
        text && isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : 0;
    *id = (unsigned)value;
    return end && !*end && value < UINT32_MAX;
}

static enum weft_status leave_out(struct session *session, const char *name,
                                  struct weft_error **error)
{
    char known[MESSAGE_BYTES] = "";
    const char *summary = NULL;
    const char *topic = NULL;
    for (size_t i = 0; (topic = weft_record_topic(i, &summary)); i++) {
        if (strcmp(topic, name) == 0) {
            session->leaves_out[i + 1] = true;
            return WEFT_OK;
        }
        (void)snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "",
                       topic);
    }
    return weft_fail(error, WEFT_ERROR_USAGE, "'%s' cannot be left out; these can: %s", name,
                     known);
}

/* Older ssh hands a name to the shell of a ProxyCommand as it is. */
static bool is_host_name(const char *name)
{
    const char *at = strrchr(name, '@');
    const char *host = at ? at + 1 : name;
    for (const char *next = name; *next; next++) {
        if (!isalnum((unsigned char)*next) && !strchr("._-@:%+[]", *next)) {
            return false;
        }
    }
    return *host && *name != '-' && *host != '-' && *host != '.' && strlen(name) < 200;
}

static enum weft_status check_hosts(const char *const *hosts, struct weft_error **error)
{
    for (size_t i = 0; hosts && hosts[i]; i++) {
        if (i == LIMIT_RECORD_HOSTS) {
            return weft_fail(error, WEFT_ERROR_LIMIT, "more than the limit of %d hosts",
                             LIMIT_RECORD_HOSTS);
        }
        if (!is_host_name(hosts[i])) {
            return weft_fail(error, WEFT_ERROR_USAGE, "'%s' is no host; give [USER@]NAME",
                             hosts[i]);
        }
        const char *name = strrchr(hosts[i], '@') ? strrchr(hosts[i], '@') + 1 : hosts[i];
        for (size_t k = 0; k < i; k++) {
            const char *at = strrchr(hosts[k], '@');
            if (strcmp(at ? at + 1 : hosts[k], name) == 0) {
                return weft_fail(error, WEFT_ERROR_USAGE, "the host %s is given twice", name);
            }
        }
    }
    return WEFT_OK;
}

enum weft_status weft_session_begin(struct session *session,
                                    const struct weft_record_options *options,
                                    struct weft_error **error)
{
    *session = (struct session){
        .caller_uid = geteuid(), .caller_gid = getegid(), .niceness = getpriority(PRIO_PROCESS, 0)};
    struct weft_record_options *own = &session->options;
    TRY(weft_options_copy(own, sizeof *own, options, error));
    TRY(weft_options_check_flags(own->flags, WEFT_RECORD_SUDO, error));
    own->command = own->command && own->command[0] ? own->command : NULL;
    own->hosts = own->hosts && own->hosts[0] ? own->hosts : NULL;
    own->system_root = own->system_root ? own->system_root : "";
    unsigned uid = 0;
    unsigned gid = 0;
    if (geteuid() == 0 && read_id("SUDO_UID", &uid) && read_id("SUDO_GID", &gid) && uid != 0) {
        session->is_under_sudo = true;
        session->caller_uid = uid;
        session->caller_gid = gid;
    }
    for (size_t i = 0; own->without && own->without[i]; i++) {
        TRY(leave_out(session, own->without[i], error));
    }
    for (size_t i = 0; own->probes && own->probes[i]; i++) {
        if (!weft_probe_function(own->probes[i])) {
            return weft_fail(error, WEFT_ERROR_USAGE, "'%s' is no probe; give BINARY:FUNCTION",
                             own->probes[i]);
        }
    }
    return check_hosts(own->hosts, error);
}

void weft_session_release(struct session *session)
{
    weft_arena_release(&session->arena);
}

const char *weft_session_text(struct session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = weft_arena_vprintf(&session->arena, format, arguments);
    va_end(arguments);
    session->out_of_memory |= !text;
    return text ? text : "";
}

void weft_session_add_word(struct session *session, word_list *words, const char *word)
{
    if (VECTOR_RESERVE(words, words->count + 2)) {
        words->items[words->count++] = word;
        words->items[words->count] = NULL;
    } else {
        session->out_of_memory = true;
    }
}

void weft_session_warn(const struct session *session, const char *format, ...)
{
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (session->options.warn && !session->out_of_memory) {
        session->options.warn(session->options.context, NULL, text);
    }
}

unsigned weft_session_progress(const struct session *session, enum weft_record_stage stage,
                               const struct weft_record_figures *figures)
{
    const struct weft_record_options *options = &session->options;
    return options->progress ? options->progress(options->context, stage, figures) : 0;
}

int64_t weft_record_now_ns(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return 1000 * NS_PER_MS * now.tv_sec + now.tv_nsec;
}

void weft_close_descriptor(int *descriptor)
{
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}
