/* What each system call does to files and their descriptors. */
#ifndef WEFT_ANALYSIS_KERNEL_FILE_CALLS_H
#define WEFT_ANALYSIS_KERNEL_FILE_CALLS_H

#include <stdint.h>

enum file_action {
    FILE_NOTHING,
    FILE_READ,
    FILE_WRITE,
    FILE_COPY,      /* reads the first descriptor and writes the second */
    FILE_HIDE,      /* moves bytes, but does not return how many */
    FILE_MULTIPLEX, /* `socketcall`, whose first field says which call it stands for */
    FILE_SYNC,
    FILE_OPEN,      /* the first descriptor, if any, is the directory */
    FILE_MAKE,      /* something without a path */
    FILE_MAKE_PAIR, /* the exit lists the two descriptors */
    FILE_ACCEPT,
    FILE_CONNECT,
    FILE_DUPLICATE,
    FILE_CONTROL, /* the second field is the command */
    FILE_CLOSE,
    FILE_CLOSE_RANGE,
    FILE_CLONE,
    FILE_UNSHARE,
};

enum {
    SYSCALL_ARGUMENTS = 6
};

struct file_call {
    const char *name;
    enum file_action action;
    /* Which arguments the next three fields are, from 1, for a tracer that only lists them. */
    unsigned char places[3];
    const char *first; /* fields of the entry; or NULL */
    const char *second;
    const char *flags;
    const char *label; /* the field with the path, or what to call a thing without one */
};

/* Never NULL. `name` is without `compat_`, and may be NULL. Any unknown call may hide bytes. */
const struct file_call *weft_file_call_named(const char *name);

/* What `socketcall` does with that first argument, which is 0 if unknown. Its descriptor does not
 * show. */
const struct file_call *weft_file_call_multiplexed(uint8_t number);

#endif
