#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAUSE_MS = 10,
    USER_ENTRY_BYTES = 16 << 10,
    EXIT_NOT_STARTED = 127,
};

/* All that needs memory, which a forked child must not ask for. */
struct surroundings {
    word_list environment;
    gid_t *groups;
    int group_count;
    bool becomes_caller;
    pid_t parent;
};

enum weft_status weft_make_pipe(int *reading, int *writing, struct weft_error **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return weft_fail_errno(error, errno, NULL, "make a pipe");
    }
    *reading = ends[0];
    *writing = ends[1];
    return WEFT_OK;
}

static void take_callers(struct session *session, struct surroundings *surroundings)
{
    char room[USER_ENTRY_BYTES];
    struct passwd entry;
    struct passwd *user = NULL;
    if (getpwuid_r(session->caller_uid, &entry, room, sizeof room, &user) != 0 || !user) {
        return;
    }
    int count = 0;
    (void)getgrouplist(user->pw_name, session->caller_gid, NULL, &count);
    surroundings->groups = weft_arena_array(&session->arena, (size_t)count + 1, sizeof(gid_t));
    session->out_of_memory |= !surroundings->groups;
    if (surroundings->groups &&
        getgrouplist(user->pw_name, session->caller_gid, surroundings->groups, &count) >= 0) {
        surroundings->group_count = count;
    }
    const char *const values[][2] = {
        {"HOME", user->pw_dir}, {"USER", user->pw_name}, {"LOGNAME", user->pw_name}};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        weft_session_add_word(session, &surroundings->environment,
                              weft_session_text(session, "%s=%s", values[i][0], values[i][1]));
    }
}

static void gather(struct session *session, enum child_kind kind, struct surroundings *surroundings)
{
    word_list *environment = &surroundings->environment;
    surroundings->parent = getpid();
    surroundings->becomes_caller = session->is_under_sudo && kind != CHILD_PERF;
    if (surroundings->becomes_caller) {
        take_callers(session, surroundings);
    } else if (kind == CHILD_PERF) {
        /* A user's settings could ask for compression, or for copies of the stack. */
        weft_session_add_word(session, environment, "PERF_CONFIG=/dev/null");
    }
    const size_t own_count = environment->count;
    for (char **entry = environ; *entry; entry++) {
        bool is_replaced = false;
        for (size_t i = 0; i < own_count; i++) {
            const char *own = environment->items[i];
            is_replaced |= strncmp(*entry, own, strcspn(own, "=") + 1) == 0;
        }
        if (!is_replaced) {
            weft_session_add_word(session, environment, *entry);
        }
    }
}

static bool place_descriptors(const int *given)
{
    int moved[CHILD_DESCRIPTORS];
    bool is_done = true;
    for (int i = 0; i < CHILD_DESCRIPTORS; i++) {
        moved[i] = given[i] < 0 ? -1 : fcntl(given[i], F_DUPFD_CLOEXEC, CHILD_DESCRIPTORS);
    }
    for (int i = 0; i < CHILD_DESCRIPTORS; i++) {
        is_done &= given[i] < 0 || dup2(moved[i], i) == i;
    }
    return is_done;
}

/* Over a shared connection, ssh catches even the signals that it was given ignored. */
static void set_signals(enum child_kind kind)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t blocked;
    (void)sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (kind == CHILD_SSH) {
            (void)sigaddset(&blocked, numbers[i]);
        }
        struct sigaction inherited = {0};
        (void)sigaction(numbers[i], NULL, &inherited);
        const bool stays_ignored = kind == CHILD_COMMAND && inherited.sa_handler == SIG_IGN;
        (void)signal(numbers[i], kind == CHILD_SSH || stays_ignored ? SIG_IGN : SIG_DFL);
    }
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    (void)sigprocmask(SIG_SETMASK, &blocked, NULL);
}

/* Returns only on failure. It neither reads nor writes, unless held, as that would be counted to
 * the command. */
static void become(const struct session *session, const struct child_setup *setup,
                   const struct surroundings *surroundings, int gate)
{
    char byte = 0;
    set_signals(setup->kind);
    if (setup->is_held && read(gate, &byte, 1) != 1) {
        _exit(EXIT_NOT_STARTED);
    }
    if (setup->kind == CHILD_PERF) {
        if (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
            getppid() != surroundings->parent) {
            return;
        }
    } else {
        (void)setpriority(PRIO_PROCESS, 0, session->niceness);
    }
    if (surroundings->becomes_caller &&
        (setgroups((size_t)surroundings->group_count, surroundings->groups) != 0 ||
         setgid(session->caller_gid) != 0 || setuid(session->caller_uid) != 0)) {
        return;
    }
    char *const *environment = (char *const *)surroundings->environment.items;
    if (place_descriptors(setup->descriptors)) {
        (void)execvpe(setup->path, (char *const *)setup->words,
                      environment ? environment : environ);
    }
}

static enum weft_status spawn(const struct session *session, const struct child_setup *setup,
                              const struct surroundings *surroundings, struct child *child,
                              struct weft_error **error)
{
    int gate = -1;
    int verdict = -1;
    enum weft_status status = weft_make_pipe(&child->verdict, &verdict, error);
    if (status == WEFT_OK && setup->is_held) {
        status = weft_make_pipe(&gate, &child->gate, error);
    }
    const pid_t pid = status == WEFT_OK ? fork() : -1;
    if (pid == 0) {
        weft_close_descriptor(&child->gate);
        verdict = fcntl(verdict, F_DUPFD_CLOEXEC, CHILD_DESCRIPTORS);
        become(session, setup, surroundings, gate);
        const int failure = errno;
        (void)!write(verdict, &failure, sizeof failure);
        _exit(EXIT_NOT_STARTED);
    }
    if (status == WEFT_OK && pid < 0) {
        status = weft_fail_errno(error, errno, setup->path, "start");
    }
    child->pid = MAXIMUM(pid, 0);
    weft_close_descriptor(&gate);
    weft_close_descriptor(&verdict);
    return status;
}

enum weft_status weft_child_start(struct session *session, const struct child_setup *setup,
                                  struct child *child, struct weft_error **error)
{
    struct surroundings surroundings = {0};
    gather(session, setup->kind, &surroundings);
    child->path = setup->path;
    const enum weft_status status = session->out_of_memory
                                        ? weft_fail_memory(error)
                                        : spawn(session, setup, &surroundings, child, error);
    VECTOR_RELEASE(&surroundings.environment);
    return status != WEFT_OK || setup->is_held ? status : weft_child_let_go(child, error);
}

enum weft_status weft_child_let_go(struct child *child, struct weft_error **error)
{
    int failure = 0;
    if (child->gate >= 0) {
        (void)!write(child->gate, "", 1);
    }
    const ssize_t length = TEMP_FAILURE_RETRY(read(child->verdict, &failure, sizeof failure));
    weft_close_descriptor(&child->gate);
    weft_close_descriptor(&child->verdict);
    if (length > 0) {
        weft_child_end(child);
        return weft_fail_errno(error, failure, child->path, "start");
    }
    return WEFT_OK;
}

bool weft_child_await(struct child *child, int patience_ms)
{
    for (; child->pid > 0; patience_ms -= PAUSE_MS) {
        if (waitpid(child->pid, &child->status, WNOHANG) != 0) {
            child->pid = 0;
        } else if (patience_ms <= 0) {
            return false;
        } else {
            (void)usleep(1000 * PAUSE_MS);
        }
    }
    return true;
}

void weft_child_end(struct child *child)
{
    weft_close_descriptor(&child->gate);
    weft_close_descriptor(&child->verdict);
    if (child->pid > 0 && kill(child->pid, SIGKILL) == 0) {
        (void)TEMP_FAILURE_RETRY(waitpid(child->pid, &child->status, 0));
    }
    child->pid = 0;
}

const char *weft_child_fate(struct session *session, const struct child *child)
{
    return WIFSIGNALED(child->status)
               ? weft_session_text(session, "was killed by signal %d", WTERMSIG(child->status))
               : weft_session_text(session, "exited with status %d", WEXITSTATUS(child->status));
}
