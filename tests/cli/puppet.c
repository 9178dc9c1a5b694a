/* Preloaded into the command, so that tests need not race it.
 *
 * PUPPET_TICK_S: the clock gains this many seconds each time it is read, and none in between.
 * PUPPET_SIGNAL: this signal comes right after the first write to a regular file.
 */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define OVERRIDE __attribute__((visibility("default")))

static int setting(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those of libc are reserved */
OVERRIDE int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    static atomic_int readings;
    *now = (struct timespec){.tv_sec = (time_t)readings++ * setting("PUPPET_TICK_S")};
    return 0;
}

OVERRIDE ssize_t write(int descriptor, const void *bytes, size_t length)
{
    static atomic_bool has_signalled;
    const ssize_t written = syscall(SYS_write, descriptor, bytes, length);
    struct stat file;
    if (written > 0 && fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) &&
        !atomic_exchange(&has_signalled, 1)) {
        (void)raise(setting("PUPPET_SIGNAL"));
    }
    return written;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
