#include "record/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "format/perf/state.h"
#include "io/file.h"

enum {
    REMOVAL_TRIES = 20, /* perf's events may outlive it for a moment */
    REMOVAL_PAUSE_US = 50000,
};

const char *weft_probe_function(const char *wish)
{
    for (size_t i = strlen(wish); i-- > 1;) {
        if (wish[i] == ':' && wish[i - 1] != ':' && wish[i + 1] != ':') {
            return wish[i + 1] ? wish + i + 1 : NULL;
        }
    }
    return NULL;
}

static const char *file_name(bool is_in_kernel)
{
    return is_in_kernel ? "kprobe_events" : "uprobe_events";
}

const char *weft_probe_file(const struct probes *probes, bool is_in_kernel)
{
    const char *tracefs = probes->host->tracefs;
    return weft_session_text(probes->session, "%s/%s", tracefs ? tracefs : "/sys/kernel/tracing",
                             file_name(is_in_kernel));
}

bool weft_probes_are_possible(const struct probes *probes, bool is_in_kernel, const char *subject)
{
    const char *path = weft_probe_file(probes, is_in_kernel);
    if (!probes->host->tracefs || access(path, probes->owner ? W_OK : F_OK) == 0) {
        return true;
    }
    if (subject && errno == ENOENT) {
        weft_session_warn(
            probes->session,
            "%s are left out, as this kernel has no %s; boot one with CONFIG_%s_EVENTS", subject,
            is_in_kernel ? "kprobes" : "uprobes", is_in_kernel ? "KPROBE" : "UPROBE");
    } else if (subject) {
        weft_session_warn(probes->session,
                          "%s are left out, as this user may not write to %s; run `sudo weft "
                          "record`, or with --host add --sudo",
                          subject, path);
    }
    return false;
}

void weft_probes_push(struct probes *probes, struct probe probe)
{
    probes->session->out_of_memory |= !VECTOR_PUSH(&probes->all, probe);
}

const char *weft_probe_definition(const struct probes *probes, const struct probe *probe)
{
    struct session *session = probes->session;
    const char *binary = !probe->binary ? ""
                         : probes->owner
                             ? weft_session_text(session, "/proc/self/fd/%d:", probe->descriptor)
                             : weft_session_text(session, "%s:", probe->binary);
    return weft_session_text(session, "%c:%s/%s %s%s%s", probe->is_return ? 'r' : 'p', probe->group,
                             probe->name, binary, probe->place, probe->arguments);
}

bool weft_probe_is_first(const struct probes *probes, const struct probe *probe)
{
    for (const struct probe *other = probes->all.items; other < probe; other++) {
        if (!other->was_refused && strcmp(other->name, probe->name) == 0 &&
            strcmp(other->group, probe->group) == 0) {
            return false;
        }
    }
    return !probe->was_refused;
}

/* Returns an errno. It allocates nothing, so removal cannot fail for that. Opening the file with
 * O_TRUNC would remove everybody's probes. */
PRINTF_LIKE(3)
static int tell_kernel(const struct probes *probes, bool is_in_kernel, const char *format, ...)
{
    char path[PATH_MAX];
    char line[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", probes->host->tracefs, file_name(is_in_kernel));
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof line) {
        return E2BIG;
    }
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    const int failure = descriptor < 0 ? errno : weft_write_all(descriptor, line, (size_t)length);
    weft_close_descriptor(&descriptor);
    return failure;
}

/* One that is in use cannot be removed, whatever this says. */
static bool is_orphan(const struct probes *probes, const char *group, struct buffer *text)
{
    if (weft_probe_group_shown(group) == group) {
        return false;
    }
    const long pid = strtol(group + strlen(PROBE_GROUP_PREFIX), NULL, 10);
    const char *end = strrchr(weft_host_read(probes->session, text, "/proc/%ld/stat", pid), ')');
    return pid == getpid() || !end || strncmp(end, ") Z", 3) == 0;
}

static void remove_orphans(const struct probes *probes, bool is_in_kernel)
{
    struct buffer list = {0};
    struct buffer text = {0};
    const bool is_listed =
        weft_file_load(weft_probe_file(probes, is_in_kernel), INT_MAX, &list, NULL) == WEFT_OK;
    for (char *rest = is_listed ? list.bytes : NULL; rest;) {
        char *line = strsep(&rest, "\n");
        (void)strsep(&line, ":");
        const char *group = strsep(&line, "/");
        const char *name = strsep(&line, " ");
        if (name && is_orphan(probes, group, &text) && !probes->session->out_of_memory) {
            (void)tell_kernel(probes, is_in_kernel, "-:%s/%s\n", group, name);
        }
    }
    weft_buffer_release(&list);
    weft_buffer_release(&text);
}

void weft_probes_add(struct probes *probes)
{
    if (!probes->host->tracefs) {
        return;
    }
    remove_orphans(probes, true);
    remove_orphans(probes, false);
    for (size_t i = 0; i < probes->all.count; i++) {
        struct probe *probe = &probes->all.items[i];
        const char *definition = weft_probe_definition(probes, probe);
        if (probes->session->out_of_memory) {
            return;
        }
        const int failure = tell_kernel(probes, !probe->binary, "%s\n", definition);
        probe->is_added = failure == 0;
        probe->was_refused = failure != 0;
        /* A kernel without IPv6 sends no such packets. */
        if (failure != 0 && !(failure == ENOENT && strncmp(probe->place, "ip6_", 4) == 0)) {
            weft_session_warn(
                probes->session,
                "%s are left out, as the kernel refused their probe (%s); %s/error_log "
                "says why",
                probe->subject, strerror(failure), probes->host->tracefs);
        }
    }
}

static void remove_probe(const struct probes *probes, const struct probe *probe, int *tries)
{
    int failure = 0;
    while ((failure = tell_kernel(probes, !probe->binary, "-:%s/%s\n", probe->group,
                                  probe->name)) == EBUSY &&
           ++*tries < REMOVAL_TRIES) {
        (void)usleep(REMOVAL_PAUSE_US);
    }
    if (failure != 0 && failure != ENOENT) {
        weft_session_warn(
            probes->session,
            "the probe %s/%s stays until the next recording, as it cannot be removed: %s",
            probe->group, probe->name, strerror(failure));
    }
}

void weft_probes_release(struct probes *probes)
{
    int tries = 0;
    for (size_t i = 0; i < probes->all.count; i++) {
        const struct probe *probe = &probes->all.items[i];
        if (probe->is_added && weft_probe_is_first(probes, probe)) {
            remove_probe(probes, probe, &tries);
        }
    }
    for (size_t i = 0; i < probes->descriptors.count; i++) {
        close(probes->descriptors.items[i]);
    }
    VECTOR_RELEASE(&probes->all);
    VECTOR_RELEASE(&probes->descriptors);
}
