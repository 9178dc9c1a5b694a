#include "analysis/kernel/file_calls.h"

#include <string.h>

#include "base/compiler.h"
#include "base/text.h"

static const struct file_call calls[] = {
    {"read", FILE_READ, .first = "fd", .places = {1}},
    {"pread64", FILE_READ, .first = "fd", .places = {1}},
    {"readv", FILE_READ, .first = "fd", .places = {1}},
    {"preadv", FILE_READ, .first = "fd", .places = {1}},
    {"preadv2", FILE_READ, .first = "fd", .places = {1}},
    {"pread", FILE_READ, .first = "fd", .places = {1}},
    {"preadv64", FILE_READ, .first = "fd", .places = {1}},
    {"preadv64v2", FILE_READ, .first = "fd", .places = {1}},
    {"mq_timedreceive", FILE_READ, .first = "mqdes", .places = {1}},
    {"mq_timedreceive_time32", FILE_READ, .first = "mqdes", .places = {1}},
    {"mq_timedreceive_time64", FILE_READ, .first = "mqdes", .places = {1}},
    {"msgrcv", .action = FILE_READ},
    {"process_vm_readv", .action = FILE_READ},
    {"recv", FILE_READ, .first = "fd", .places = {1}},
    {"recvfrom", FILE_READ, .first = "fd", .places = {1}},
    {"recvmsg", FILE_READ, .first = "fd", .places = {1}},
    {"write", FILE_WRITE, .first = "fd", .places = {1}},
    {"pwrite64", FILE_WRITE, .first = "fd", .places = {1}},
    {"writev", FILE_WRITE, .first = "fd", .places = {1}},
    {"pwritev", FILE_WRITE, .first = "fd", .places = {1}},
    {"pwritev2", FILE_WRITE, .first = "fd", .places = {1}},
    {"pwrite", FILE_WRITE, .first = "fd", .places = {1}},
    {"pwritev64", FILE_WRITE, .first = "fd", .places = {1}},
    {"pwritev64v2", FILE_WRITE, .first = "fd", .places = {1}},
    {"vmsplice", FILE_WRITE, .first = "fd", .places = {1}},
    {"process_vm_writev", .action = FILE_WRITE},
    {"send", FILE_WRITE, .first = "fd", .places = {1}},
    {"sendto", FILE_WRITE, .first = "fd", .places = {1}},
    {"sendmsg", FILE_WRITE, .first = "fd", .places = {1}},
    {"sendfile", FILE_COPY, .first = "in_fd", .second = "out_fd", .places = {2, 1}},
    {"sendfile64", FILE_COPY, .first = "in_fd", .second = "out_fd", .places = {2, 1}},
    {"splice", FILE_COPY, .first = "fd_in", .second = "fd_out", .places = {1, 3}},
    {"copy_file_range", FILE_COPY, .first = "fd_in", .second = "fd_out", .places = {1, 3}},
    {"tee", FILE_COPY, .first = "fdin", .second = "fdout", .places = {1, 2}},
    {"io_uring_setup", .action = FILE_HIDE},
    {"io_uring_enter", .action = FILE_HIDE},
    {"io_submit", .action = FILE_HIDE},
    {"recvmmsg", .action = FILE_HIDE},
    {"recvmmsg_time32", .action = FILE_HIDE},
    {"recvmmsg_time64", .action = FILE_HIDE},
    {"sendmmsg", .action = FILE_HIDE},
    {"msgsnd", .action = FILE_HIDE},
    {"mq_timedsend", .action = FILE_HIDE},
    {"mq_timedsend_time32", .action = FILE_HIDE},
    {"mq_timedsend_time64", .action = FILE_HIDE},
    {"socketcall", FILE_MULTIPLEX, .first = "call", .places = {1}},
    {"fsync", FILE_SYNC, .first = "fd", .places = {1}},
    {"fdatasync", FILE_SYNC, .first = "fd", .places = {1}},
    {"sync_file_range", FILE_SYNC, .first = "fd", .places = {1}},
    {"sync_file_range2", FILE_SYNC, .first = "fd", .places = {1}},

    {"open", FILE_OPEN, .flags = "flags", .label = "filename", .places = {0, 0, 2}},
    {"openat", FILE_OPEN, .first = "dfd", .flags = "flags", .label = "filename",
     .places = {1, 0, 3}},
    {"openat2", FILE_OPEN, .first = "dfd", .label = "filename", .places = {1}},
    {"creat", FILE_OPEN, .label = "pathname"},
    {"socket", FILE_MAKE, .flags = "type", .label = "socket", .places = {0, 0, 2}},
    {"eventfd", FILE_MAKE, .label = "anon_inode:[eventfd]"},
    {"eventfd2", FILE_MAKE, .flags = "flags", .label = "anon_inode:[eventfd]", .places = {0, 0, 2}},
    {"signalfd", FILE_MAKE, .label = "anon_inode:[signalfd]"},
    {"signalfd4", FILE_MAKE, .flags = "flags", .label = "anon_inode:[signalfd]",
     .places = {0, 0, 4}},
    {"timerfd_create", FILE_MAKE, .flags = "flags", .label = "anon_inode:[timerfd]",
     .places = {0, 0, 2}},
    {"epoll_create", FILE_MAKE, .label = "anon_inode:[eventpoll]"},
    {"epoll_create1", FILE_MAKE, .flags = "flags", .label = "anon_inode:[eventpoll]",
     .places = {0, 0, 1}},
    {"inotify_init", FILE_MAKE, .label = "anon_inode:inotify"},
    {"inotify_init1", FILE_MAKE, .flags = "flags", .label = "anon_inode:inotify",
     .places = {0, 0, 1}},
    {"memfd_create", FILE_MAKE, .label = "memfd"},
    {"pipe", FILE_MAKE_PAIR, .label = "pipe"},
    {"pipe2", FILE_MAKE_PAIR, .flags = "flags", .label = "pipe"},
    {"socketpair", FILE_MAKE_PAIR, .flags = "type", .label = "socket"},
    {"accept", FILE_ACCEPT, .label = "socket"},
    {"accept4", FILE_ACCEPT, .flags = "flags", .label = "socket", .places = {0, 0, 4}},
    {"connect", FILE_CONNECT, .first = "fd", .places = {1}},

    {"dup", FILE_DUPLICATE, .first = "fildes", .places = {1}},
    {"dup2", FILE_DUPLICATE, .first = "oldfd", .places = {1}},
    {"dup3", FILE_DUPLICATE, .first = "oldfd", .flags = "flags", .places = {1, 0, 3}},
    {"fcntl", FILE_CONTROL, .first = "fd", .second = "cmd", .flags = "arg", .places = {1, 2, 3}},
    {"fcntl64", FILE_CONTROL, .first = "fd", .second = "cmd", .flags = "arg", .places = {1, 2, 3}},
    {"close", FILE_CLOSE, .first = "fd", .places = {1}},
    {"close_range", FILE_CLOSE_RANGE, .first = "fd", .second = "max_fd", .flags = "flags",
     .places = {1, 2, 3}},
    {"clone", FILE_CLONE, .first = "clone_flags", .flags = "flags",
     .places = {1}}, /* renamed in LTTng 2.13 */
    {"unshare", FILE_UNSHARE, .flags = "unshare_flags", .places = {0, 0, 1}},
};

/* The kernel's own names for calls whose arguments a 32-bit program passes in halves. */
static const char *without_machine(const char *name)
{
    static const char *const prefixes[] = {"ia32_", "x86_", "aarch32_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (weft_starts_with(name, prefixes[i])) {
            return name + strlen(prefixes[i]);
        }
    }
    return name;
}

const struct file_call *weft_file_call_named(const char *name)
{
    static const struct file_call other = {.action = FILE_NOTHING};
    static const struct file_call nameless = {"calls without a name", .action = FILE_HIDE};
    if (!name || strcmp(name, "unknown") == 0 || strncmp(name, "nr", 2) == 0) {
        return &nameless;
    }
    name = without_machine(name);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (strcmp(calls[i].name, name) == 0) {
            return &calls[i];
        }
    }
    return &other;
}

const struct file_call *weft_file_call_multiplexed(uint8_t number)
{
    static const struct file_call unseen = {"socketcall", .action = FILE_HIDE};
    static const char *const names[] = {
        [9] = "send",     [10] = "recv",    [11] = "sendto",   [12] = "recvfrom",
        [16] = "sendmsg", [17] = "recvmsg", [19] = "recvmmsg", [20] = "sendmmsg",
    };
    if (number == 0) {
        return &unseen;
    }
    return weft_file_call_named(number < COUNT_OF(names) && names[number] ? names[number] : "");
}
