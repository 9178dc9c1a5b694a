/* Names for the system calls that a tracer knows only by number, which depends on the machine. */
#ifndef WEFT_KERNEL_SYSCALL_NAMES_H
#define WEFT_KERNEL_SYSCALL_NAMES_H

#include <weft/traces.h>

enum {
    /* Tracing every call declares some 300, even on the oldest kernels. */
    FEW_SYSCALLS = 100
};

/* A set of numberings, each a bit: those that the trace's calls may follow. `is_compat` asks for
 * those of 32-bit programs on a 64-bit kernel. `word_bits` is 0 if unknown. */
unsigned weft_syscall_abis(const struct weft_trace *trace, unsigned word_bits, bool is_compat);

/* Those of its 32-bit programs, if `abis` are surely a 64-bit kernel's; else 0. */
unsigned weft_syscall_compat_abis(unsigned abis);

/* On x86 an exec returns under the number that the new program knows it by. If `number` is such a
 * one, sets `*is_compat`. */
void weft_syscall_judge_exec(unsigned abis, int64_t number, bool *is_compat);

/* The name, which does not end in a NUL, if all of `abis` that use the number agree; else NULL. */
const char *weft_syscall_name(unsigned abis, int64_t number, size_t *length);

#endif
