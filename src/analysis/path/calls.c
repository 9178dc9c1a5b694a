#include "analysis/path/calls.h"

#include <string.h>

#include "base/text.h"

/* Linux's numbers, whatever machine reads the trace. */
enum {
    ON_ZERO = 0,
    ON_EAGAIN = -11,
    ON_ETIME = -62,
    ON_ETIMEDOUT = -110,
    NEVER = 1,
};

struct known_call {
    const char *name;
    enum call_kind kind;
    int timeout_result;
};

static const struct known_call calls[] = {
    {"futex", CALL_LOCKS, ON_ETIMEDOUT},
    {"futex_wait", CALL_LOCKS, ON_ETIMEDOUT},
    {"futex_waitv", CALL_LOCKS, ON_ETIMEDOUT},
    {"restart_syscall", CALL_LOCKS, ON_ETIMEDOUT},
    {"semop", CALL_LOCKS, NEVER},
    {"semtimedop", CALL_LOCKS, ON_EAGAIN},
    {"vfork", CALL_LOCKS, NEVER},

    {"read", CALL_RECEIVES, NEVER},
    {"readv", CALL_RECEIVES, NEVER},
    {"preadv2", CALL_RECEIVES, NEVER},
    {"recv", CALL_RECEIVES, NEVER},
    {"recvfrom", CALL_RECEIVES, NEVER},
    {"recvmsg", CALL_RECEIVES, NEVER},
    {"recvmmsg", CALL_RECEIVES, NEVER},
    {"msgrcv", CALL_RECEIVES, NEVER},
    {"mq_timedreceive", CALL_RECEIVES, ON_ETIMEDOUT},
    {"splice", CALL_RECEIVES, NEVER},
    {"tee", CALL_RECEIVES, NEVER},
    {"ioctl", CALL_RECEIVES, NEVER},
    {"syslog", CALL_RECEIVES, NEVER},
    {"socketcall", CALL_RECEIVES, NEVER},
    {"ipc", CALL_RECEIVES, NEVER},
    {"io_getevents", CALL_RECEIVES, ON_ZERO},
    {"io_pgetevents", CALL_RECEIVES, ON_ZERO},
    {"io_uring_enter", CALL_RECEIVES, ON_ETIME},
    {"unknown", CALL_RECEIVES, NEVER},

    {"poll", CALL_IDLES, ON_ZERO},
    {"ppoll", CALL_IDLES, ON_ZERO},
    {"select", CALL_IDLES, ON_ZERO},
    {"old_select", CALL_IDLES, ON_ZERO},
    {"_newselect", CALL_IDLES, ON_ZERO},
    {"pselect6", CALL_IDLES, ON_ZERO},
    {"epoll_wait", CALL_IDLES, ON_ZERO},
    {"epoll_pwait", CALL_IDLES, ON_ZERO},
    {"epoll_pwait2", CALL_IDLES, ON_ZERO},
    {"nanosleep", CALL_IDLES, ON_ZERO},
    {"clock_nanosleep", CALL_IDLES, ON_ZERO},
    {"rt_sigtimedwait", CALL_IDLES, ON_EAGAIN},
    {"rt_sigsuspend", CALL_IDLES, NEVER},
    {"sigsuspend", CALL_IDLES, NEVER},
    {"pause", CALL_IDLES, NEVER},
    {"sched_yield", CALL_IDLES, NEVER},
    {"accept", CALL_IDLES, NEVER},
    {"accept4", CALL_IDLES, NEVER},
    {"wait4", CALL_IDLES, NEVER},
    {"waitid", CALL_IDLES, NEVER},
    {"waitpid", CALL_IDLES, NEVER},
};

static const struct known_call *find_call(const char *name)
{
    static const struct known_call working = {NULL, CALL_WORKS, NEVER};
    static const struct known_call unnamed = {NULL, CALL_RECEIVES, NEVER};
    if (!name || weft_starts_with(name, "nr")) {
        return &unnamed;
    }
    name = weft_skip_start(name, "compat_");
    /* 32-bit machines have two of many calls, such as futex_time32 and futex_time64. */
    const char *suffix = strstr(name, "_time");
    const bool has_width =
        suffix && (strcmp(suffix, "_time32") == 0 || strcmp(suffix, "_time64") == 0);
    const size_t length = has_width ? (size_t)(suffix - name) : strlen(name);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (calls[i].name[0] == name[0] && strncmp(calls[i].name, name, length) == 0 &&
            calls[i].name[length] == '\0') {
            return &calls[i];
        }
    }
    return &working;
}

enum call_kind weft_call_kind(const char *name)
{
    return find_call(name)->kind;
}

bool weft_call_is_poll(const char *name)
{
    return name && (strstr(name, "poll") || strstr(name, "select")) &&
           weft_call_kind(name) == CALL_IDLES;
}

bool weft_call_has_timeout_result(const struct recording *recording, const struct weft_fact *call)
{
    /* Zero is the commonest result, and where timers are traced there is no need of it. */
    return (call->value < 0 || (call->value == 0 && !recording->has_timers)) &&
           find_call(call->activity.submode->name)->timeout_result == call->value;
}
