"""Real binaries, and recordings that point into them."""

import re
import shutil
import subprocess

from support.perf_data import CALLCHAIN, USUAL, PerfData

KERNEL, USER = 2**64 - 128, 2**64 - 512
BASE = 0x555500000000
TEXT = 0xffffffff81000000
MS = 1_000_000
KERNEL_FUNCTIONS = ["_text", "do_syscall_64", "vfs_read", "schedule", "__schedule", "do_idle",
                    "ksys_read", "_etext"]

# The compiler needs no C++ or Rust to give a function such a name.
APP = r"""
#define NAMED __attribute__((noinline))
volatile int sink;
NAMED void leaf(void) { sink++; }
static inline __attribute__((always_inline)) void helper(void)
{
    __asm__ volatile(".globl in_helper\nin_helper: nop\n.globl after_helper\nafter_helper: nop");
}
NAMED void work(void) { sink++; helper(); leaf(); }
NAMED void other(void) { sink--; }
NAMED void cxx(void) __asm__("_ZN4shop5IndexIlE3addEi");
NAMED void cxx(void) { sink += 2; }
NAMED void rust(void) __asm__("_ZN4shop5Store5touch17h0123456789abcdefE");
NAMED void rust(void) { sink += 3; }
NAMED void rust0(void) __asm__("_RINvCs1_4shop4loadAhj4_E");
NAMED void rust0(void) { sink += 4; }
int main(void) { work(); return 0; }
"""


def output(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True,
                          text=True).stdout


class Binary:
    """Position independent, so that its code's offsets in the file are its addresses."""

    def __init__(self, path, source, compiler, *flags):
        self.path, self.compiler = path, compiler
        subprocess.run([compiler, "-xc", "-", "-O1", "-g", "-fpie", "-pie", "-Wl,--build-id=sha1",
                        "-o", path, *flags], input=source.encode(), check=True)
        listed = [line.split() for line in output("nm", "-S", "--defined-only", path).splitlines()]
        self.symbols = {parts[-1]: int(parts[0], 16) for parts in listed}
        self.sizes = {parts[-1]: int(parts[1], 16) for parts in listed if len(parts) == 4}
        notes = output("readelf", "-n", path)
        self.build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])

    def at(self, name, base=BASE):
        return base + self.symbols[name] + (name in self.sizes)

    def chain(self, *names, base=BASE):
        """From the root to the leaf. A name of the kernel is in the kernel's part."""
        kernel = [kernel_address(name) for name in reversed(names) if name in KERNEL_FUNCTIONS]
        user = [self.at(name, base) for name in reversed(names) if name not in KERNEL_FUNCTIONS]
        return ([KERNEL, *kernel] if kernel else []) + ([USER, *user] if user else [])

    def install(self, folder):
        target = folder / "root/bin/app"
        target.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(self.path, target)


def kernel_address(name):
    return TEXT + 0x100 * KERNEL_FUNCTIONS.index(name) + 8


def kallsyms(shift=0, spacing=0x100):
    return "".join(f"{TEXT + shift + spacing * index:016x} T {name}\n"
                   for index, name in enumerate(KERNEL_FUNCTIONS))


class Profile(PerfData):
    """Process 10 runs /bin/app, with `root` and `kallsyms` beside the recording."""

    def __init__(self, folder, app, *events, **options):
        super().__init__(**options)
        self.folder, self.app, self.time = folder, app, 1000
        self.declare("cpu-clock", USUAL | CALLCHAIN, period=MS)
        for event in events:
            self.declare(event, USUAL | CALLCHAIN, config=2)
        self.mmap(-1, TEXT, 0x100 * (len(KERNEL_FUNCTIONS) - 1), TEXT, "[kernel.kallsyms]_text")
        self.mmap(10, BASE, 0x10000, 0, "/bin/app")
        self.comm(10, 10, "app")
        self.build_ids["/bin/app"] = app.build_id
        app.install(folder)
        (folder / "kallsyms").write_text(kallsyms())

    def hit(self, *names, chain=None, tid=10, pid=None, period=MS, event="cpu-clock", cpu=0):
        self.time += 1000
        self.sample(event, self.time, cpu, tid, pid=pid, period=period,
                    chain=chain or self.app.chain(*names))

    def save(self):
        return self.write(self.folder / "perf.data")


def stacks(weft, *arguments, column="samples", **options):
    return {row["stack"]: row[column] for row in weft.rows("flame", *arguments, **options)}
