#include "record/host.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/limits.h"
#include "io/file.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU

enum {
    CAPABILITY_LOCK_MEMORY = 14,
    CAPABILITY_ADMINISTER = 21,
    CAPABILITY_MONITOR = 38,
    USUAL_BUFFER_BYTES = 32 << 20,
    LEAST_BUFFER_BYTES = 512 << 10, /* what the kernel lets anybody lock */
    MEMORY_SHARE = 16,              /* of which the buffers take one part at most */
};

const char *weft_host_read(struct session *session, struct buffer *text, const char *format, ...)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s", session->options.system_root);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(path + strlen(path), sizeof path - strlen(path), format, arguments);
    va_end(arguments);
    text->length = 0;
    const enum weft_status status = weft_file_load(path, LIMIT_METADATA_BYTES, text, NULL);
    session->out_of_memory |= status == WEFT_ERROR_MEMORY;
    text->length = status == WEFT_OK ? text->length : 0;
    return status == WEFT_OK ? text->bytes : "";
}

static bool is_program(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0;
}

const char *weft_find_program(struct session *session, const char *name)
{
    if (strchr(name, '/')) {
        return is_program(name) ? name : NULL;
    }
    const char *folders = getenv("PATH");
    for (const char *next = folders ? folders : "/bin:/usr/bin";; next++) {
        const int length = (int)strcspn(next, ":");
        const char *path =
            weft_session_text(session, "%.*s%s/%s", length, next, length ? "" : ".", name);
        next += length;
        if (is_program(path) || !*next) {
            return is_program(path) ? path : NULL;
        }
    }
}

const char *weft_host_perf_cure(struct session *session)
{
    static const char *const cures[][2] = {
        {"ubuntu", "sudo apt install linux-tools-common linux-tools-$(uname -r)"},
        {"debian", "sudo apt install linux-perf"},
        {"suse", "sudo zypper install perf"},
        {"fedora", "sudo dnf install perf"},
        {"alpine", "sudo apk add perf"},
        {"=arch", "sudo pacman -S perf"},
    };
    struct buffer text = {0};
    const char *release = weft_host_read(session, &text, "/etc/os-release");
    const char *cure = "your distribution's package of it, most often `perf` or `linux-perf`";
    for (size_t i = COUNT_OF(cures); i-- > 0;) {
        cure =
            strstr(release, cures[i][0]) ? weft_session_text(session, "`%s`", cures[i][1]) : cure;
    }
    weft_buffer_release(&text);
    return cure;
}

static uint64_t number_after(const char *text, const char *label, int base)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

/* Returns 0, or why it cannot be read. */
static int find_tracefs(struct session *session, struct recorded_host *host)
{
    static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    int failure = 0;
    for (size_t i = 0; i < COUNT_OF(places) && !host->tracefs; i++) {
        const char *path =
            weft_session_text(session, "%s%s", session->options.system_root, places[i]);
        if (access(weft_session_text(session, "%s/events/sched", path), R_OK | X_OK) == 0) {
            host->tracefs = path;
        } else if (i == 0) {
            failure = errno;
        }
    }
    return host->tracefs ? 0 : failure;
}

static void size_buffers(struct session *session, struct recorded_host *host, bool may_lock)
{
    host->cpu_count = (uint64_t)MAXIMUM(sysconf(_SC_NPROCESSORS_ONLN), 1);
    uint64_t most_bytes =
        MINIMUM(host->memory_bytes / MEMORY_SHARE / host->cpu_count, USUAL_BUFFER_BYTES);
    struct rlimit lockable = {0};
    if (!may_lock && getrlimit(RLIMIT_MEMLOCK, &lockable) == 0) {
        most_bytes = MINIMUM(most_bytes, lockable.rlim_cur / host->cpu_count);
    }
    const uint64_t asked_bytes = session->options.buffer_bytes;
    most_bytes = asked_bytes ? asked_bytes : MAXIMUM(most_bytes, LEAST_BUFFER_BYTES);
    host->buffer_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    while (host->buffer_bytes <= most_bytes / 2) {
        host->buffer_bytes *= 2;
    }
}

static void judge(struct session *session, struct recorded_host *host, bool is_privileged,
                  int tracefs_failure, const char *lockdown)
{
    const bool is_locked_down = strstr(lockdown, "[confidentiality]");
    if (is_privileged || host->paranoia <= 0) {
        const bool may_trace = host->tracefs && (is_privileged || host->paranoia < 0);
        host->reach = may_trace ? REACH_TRACEPOINTS : REACH_CPUS;
    } else {
        host->reach =
            host->paranoia <= 2 && session->options.command ? REACH_COMMAND : REACH_NOTHING;
    }
    if (is_locked_down) {
        host->reach = MINIMUM(host->reach, REACH_COMMAND);
        host->reach = session->options.command ? host->reach : REACH_NOTHING;
        host->paranoia = MAXIMUM(host->paranoia, 2);
        host->obstacle = "the kernel is in lockdown; boot it without `lockdown=confidentiality`";
    } else if (!is_privileged && geteuid() == 0 && host->reach < REACH_TRACEPOINTS) {
        host->obstacle = "root lacks CAP_SYS_ADMIN here, as in a container; record on its host, or "
                         "start it with --privileged --pid=host";
    } else if (!is_privileged && host->paranoia >= 0) {
        host->obstacle =
            weft_session_text(session,
                              "kernel.perf_event_paranoid is %d, so this user may not "
                              "trace; run `sudo weft record`, or with --host add --sudo",
                              host->paranoia);
    } else if (tracefs_failure == ENOENT) {
        host->obstacle =
            "tracefs is not mounted; run `sudo mount -t tracefs nodev /sys/kernel/tracing`";
    } else if (tracefs_failure != 0) {
        host->obstacle = "this user may not read /sys/kernel/tracing; run `sudo weft record`, or "
                         "with --host add --sudo";
    }
}

void weft_host_examine(struct session *session, struct recorded_host *host)
{
    struct buffer text = {0};
    *host = (struct recorded_host){.perf = weft_find_program(session, "perf")};
    const char *release = weft_host_read(session, &text, "/proc/sys/kernel/osrelease");
    host->kernel_version =
        (unsigned)(100 * number_after(release, "", 10) + number_after(release, ".", 10));
    host->has_cgroups = host->kernel_version >= 507 &&
                        strstr(weft_host_read(session, &text, "/proc/cgroups"), "perf_event");
    struct stat pids;
    host->is_contained =
        stat(weft_session_text(session, "%s/proc/self/ns/pid", session->options.system_root),
             &pids) == 0 &&
        pids.st_ino != FIRST_PID_NAMESPACE;
    const char *level = weft_host_read(session, &text, "/proc/sys/kernel/perf_event_paranoid");
    const bool has_perf_events = *level;
    host->paranoia = (int)strtol(level, NULL, 10);

    const uint64_t capabilities =
        number_after(weft_host_read(session, &text, "/proc/self/status"), "CapEff:", 16);
    const bool perf_has_own =
        host->perf && getxattr(host->perf, "security.capability", NULL, 0) > 0;
    /* Debian's level 3 yields only to the greater capability. */
    const bool is_privileged = capabilities >> CAPABILITY_ADMINISTER & 1 || perf_has_own ||
                               (capabilities >> CAPABILITY_MONITOR & 1 && host->paranoia <= 2);
    host->memory_bytes =
        1024 * number_after(weft_host_read(session, &text, "/proc/meminfo"), "MemAvailable:", 10);
    size_buffers(session, host, capabilities >> CAPABILITY_LOCK_MEMORY & 1 || host->paranoia < 0);
    const int tracefs_failure = find_tracefs(session, host);
    judge(session, host, is_privileged, tracefs_failure,
          weft_host_read(session, &text, "/sys/kernel/security/lockdown"));
    if (!has_perf_events) {
        host->reach = REACH_NOTHING;
        host->obstacle = "this kernel has no perf events; boot one with CONFIG_PERF_EVENTS";
    }
    weft_buffer_release(&text);
}
