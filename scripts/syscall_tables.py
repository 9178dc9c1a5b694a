"""Prints src/kernel/syscall_tables.inc, from the kernel's headers for user space.

Usage: syscall_tables.py USR [INCLUDE]

USR holds Debian's linux-libc-dev-{amd64,i386,arm64,armhf,riscv64}-cross, as /usr does once they are
installed. INCLUDE may hold a newer kernel's headers, for x86-64 and what all machines share.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

FIRST_COMMON_NUMBER = 424
NAMES_PER_RUN = 100  # C promises strings of only 4,095 bytes
NO_CALLS = {"syscalls", "arch_specific_syscall"}
# The folder of each table's headers, its word size, and what its compiler would define.
ABIS: dict[str, tuple[str, int, list[str]]] = {
    "x86_64": ("x86_64-linux-gnu", 8, ["__x86_64__", "__LP64__"]),
    "i386": ("i686-linux-gnu", 4, ["__i386__"]),
    "arm64": ("aarch64-linux-gnu", 8, ["__LP64__"]),
    "arm": ("arm-linux-gnueabihf", 4, ["__ARM_EABI__"]),
    "riscv64": ("riscv64-linux-gnu", 8, ["__LP64__"]),
    "riscv32": ("riscv64-linux-gnu", 4, []),
}


def read_names(include: Path, word_bytes: int, macros: list[str]) -> dict[int, str]:
    def preprocess(option: str, text: str) -> str:
        command = ["cpp", "-undef", "-nostdinc", f"-I{include}", option,
                   f"-D__SIZEOF_POINTER__={word_bytes}", *(f"-D{macro}" for macro in macros)]
        return subprocess.run(command, input="#include <asm/unistd.h>\n" + text, text=True,
                              stdout=subprocess.PIPE, check=True).stdout

    calls = sorted(set(re.findall(r"#define __NR_([a-z_]\w*) ", preprocess("-dM", ""))) - NO_CALLS)
    sums = preprocess("-P", "".join(f'"{call}" __NR_{call}\n' for call in calls))
    return {sum(map(int, re.findall(r"\d+", terms))): call
            for call, terms in re.findall(r'^"(\w+)" ([\d ()+]+)$', sums, re.MULTILINE)}


def print_table(abi: str, names: dict[int, str]) -> None:
    print(f"static const struct syscall_run {abi}_calls[] = {{")
    runs: list[tuple[int, list[str]]] = []
    for number, name in sorted(names.items()):
        if number - 1 not in names or len(runs[-1][1]) == NAMES_PER_RUN:
            runs.append((number, []))
        runs[-1][1].append(name)
    for first, run in runs:
        lines = "\n     ".join(f'"{line} "' for line in textwrap.wrap(" ".join(run), 85))
        print(f"    {{{first}, {lines}}},")
    print("    {0, NULL},\n};")


def main() -> None:
    usr = Path(sys.argv[1])
    tables = {abi: read_names(usr / folder / "include", word_bytes, macros)
              for abi, (folder, word_bytes, macros) in ABIS.items()}
    if sys.argv[2:]:
        tables["x86_64"] = read_names(Path(sys.argv[2]), *ABIS["x86_64"][1:])
    newest = tables["x86_64"]
    print("/* Written by scripts/syscall_tables.py, for syscall_names.c. */")
    for abi, names in tables.items():
        print_table(abi, {key: name for key, name in names.items() if key < FIRST_COMMON_NUMBER})
    print_table("common", {key: name for key, name in newest.items() if key >= FIRST_COMMON_NUMBER})


if __name__ == "__main__":
    main()
