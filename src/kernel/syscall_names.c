#include "kernel/syscall_names.h"

#include <string.h>

#include "base/text.h"
#include "trace/set.h"

/* Names of consecutive numbers, each followed by a space. */
struct syscall_run {
    int64_t first;
    const char *names;
};

#include "kernel/syscall_tables.inc"

/* Each 32-bit one follows the 64-bit one whose kernel also runs its programs. */
enum abi {
    ABI_X86_64 = 1 << 0,
    ABI_I386 = 1 << 1,
    ABI_ARM64 = 1 << 2,
    ABI_ARM = 1 << 3,
    ABI_RISCV64 = 1 << 4,
    ABI_RISCV32 = 1 << 5,
    ABI_COMMON = 1 << 6, /* since Linux 5.1, a new call has one number nearly everywhere */
    ABIS_X86 = ABI_X86_64 | ABI_I386,
    ABIS_ARM = ABI_ARM64 | ABI_ARM,
    ABIS_RISCV = ABI_RISCV64 | ABI_RISCV32,
    ABIS_64 = ABI_X86_64 | ABI_ARM64 | ABI_RISCV64,
    ABIS_32 = ABIS_64 << 1,
};

static const struct syscall_run *const tables[] = {
    x86_64_calls, i386_calls, arm64_calls, arm_calls, riscv64_calls, riscv32_calls, common_calls,
};

struct clue {
    const char *text;
    unsigned abis;
};

/* Parts of what `uname -m` gives, and of many a kernel's release. The first that fits holds. */
static const struct clue machines[] = {
    {"x86_64", ABI_X86_64}, {"amd64", ABI_X86_64},    {"i386", ABI_I386},
    {"i486", ABI_I386},     {"i586", ABI_I386},       {"i686", ABI_I386},
    {"-686-pae", ABI_I386}, {"aarch64", ABI_ARM64},   {"arm64", ABI_ARM64},
    {"arm", ABIS_ARM},      {"riscv64", ABI_RISCV64}, {"riscv32", ABI_RISCV32},
    {"ppc", ABI_COMMON},    {"powerpc", ABI_COMMON},  {"s390", ABI_COMMON},
    {"sparc", ABI_COMMON},  {"loong", ABI_COMMON},    {"mips", 0},
    {"alpha", 0},
};

/* Beginnings of the names of LTTng's events that only some machines have. */
static const struct clue events[] = {
    {"x86_", ABIS_X86},
    {"kvm_x86_", ABIS_X86},
    {"syscall_entry_arch_prctl", ABIS_X86},
    {"syscall_entry_modify_ldt", ABIS_X86},
    {"syscall_entry_iopl", ABIS_X86},
    {"syscall_entry_arm", ABIS_ARM},
    {"syscall_entry_pciconfig_", ABIS_ARM},
    {"compat_syscall_entry_pciconfig_", ABIS_ARM},
};

static const struct clue *machine_in(const char *text)
{
    for (size_t i = 0; text && i < COUNT_OF(machines); i++) {
        if (strstr(text, machines[i].text)) {
            return &machines[i];
        }
    }
    return NULL;
}

static unsigned abis_of_events(const struct weft_trace *trace)
{
    unsigned abis = ABIS_64 | ABIS_32;
    bool has_open = false;
    size_t call_count = 0;
    for (size_t i = 0; i < trace->class_count; i++) {
        const char *name = trace->classes[i].name;
        has_open |= strcmp(name, "syscall_entry_open") == 0;
        call_count += weft_starts_with(name, "syscall_entry_");
        for (size_t k = 0; k < COUNT_OF(events); k++) {
            if (weft_starts_with(name, events[k].text)) {
                abis &= events[k].abis;
            }
        }
    }
    /* Younger machines have only `openat`. */
    const unsigned young = ABI_ARM64 | ABIS_RISCV;
    if (has_open) {
        return abis & ~young;
    }
    return call_count >= FEW_SYSCALLS && abis & young ? abis & young : abis;
}

unsigned weft_syscall_abis(const struct weft_trace *trace, unsigned word_bits, bool is_compat)
{
    const char *machine = trace->producer->architecture;
    const struct clue *clue = machine_in(machine ? machine : trace->producer->kernel_release);
    if (clue ? clue->abis == 0 : machine != NULL) {
        return 0;
    }
    unsigned abis = clue ? clue->abis : abis_of_events(trace);
    if (is_compat) {
        return (abis & ABIS_64) << 1 | ABI_COMMON;
    }
    /* perf states the machine, but widens all words. */
    if (machine && abis == ABIS_ARM) {
        abis = ABI_ARM;
    } else if (!machine && word_bits > 0) {
        abis &= word_bits == 64 ? ABIS_64 : ABIS_32;
    }
    return abis | ABI_COMMON;
}

unsigned weft_syscall_compat_abis(unsigned abis)
{
    return abis & ABIS_64 && !(abis & ABIS_32) ? (abis & ABIS_64) << 1 | ABI_COMMON : 0;
}

void weft_syscall_judge_exec(unsigned abis, int64_t number, bool *is_compat)
{
    const int64_t execve_32 = 11;
    const int64_t execve_64 = 59;
    if (abis == (ABI_X86_64 | ABI_COMMON) && (number == execve_32 || number == execve_64)) {
        *is_compat = number == execve_32;
    }
}

static const char *name_in(const struct syscall_run *run, int64_t number)
{
    while (run[1].names && run[1].first <= number) {
        run++;
    }
    const char *name = number >= run->first ? run->names : "";
    for (int64_t at = run->first; at < number && *name; at++) {
        name += strcspn(name, " ") + 1;
    }
    return *name ? name : NULL;
}

const char *weft_syscall_name(unsigned abis, int64_t number, size_t *length)
{
    const char *agreed = NULL;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const char *name = abis >> i & 1 ? name_in(tables[i], number) : NULL;
        if (name && agreed && strncmp(name, agreed, *length + 1) != 0) {
            return NULL;
        }
        if (name) {
            agreed = name;
            *length = strcspn(name, " ");
        }
    }
    return agreed;
}
