"""Names for the frames of each format's stacks."""

import platform
import shutil
import struct
import subprocess
import tarfile

import pytest

from stacks.programs import (APP, BASE, KERNEL, KERNEL_FUNCTIONS, TEXT, USER, Binary, Profile,
                             kallsyms, kernel_address, output, stacks)
from support.kernel_trace import KernelTrace
from support.perf_data import CALLCHAIN, USER_REGISTERS, USER_STACK, USUAL, PerfData
from support.trace_dat import Dat


def warnings(weft, *arguments):
    return "\n".join(weft.json("flame", *arguments)["warnings"])


@pytest.mark.parametrize("order", "<>")
def test_chains_are_named_from_the_files_beside_the_recording(weft, app, tmp_path, order):
    profile = Profile(tmp_path, app, order=order)
    profile.hit("main", "work", "leaf")
    profile.hit("main", "other", "do_syscall_64", "vfs_read")
    answer = weft.json("flame", profile.save())
    assert [row["stack"] for row in answer["rows"]] == ["main;other;do_syscall_64;vfs_read",
                                                        "main;work;leaf"]
    assert answer["warnings"] == []


def test_the_files_are_found_in_an_archive_and_by_options(weft, app, tmp_path):
    profile = Profile(tmp_path / "run", app)
    profile.hit("main", "vfs_read")
    path = profile.save()
    with tarfile.open(tmp_path / "run.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "run", "run")
    (tmp_path / "run/root").rename(tmp_path / "binaries")
    (tmp_path / "run/kallsyms").rename(tmp_path / "symbols")
    assert stacks(weft, tmp_path / "run.tar.gz") == {"main;vfs_read": 1}
    assert stacks(weft, path, "--symfs", tmp_path / "binaries",
                  "--kallsyms", tmp_path / "symbols") == {"main;vfs_read": 1}
    assert stacks(weft, path) == {f"app+{app.at('main', 0):#x};[kernel.kallsyms]+0x208": 1}
    assert "absent: cannot open" in weft("flame", path, "--symfs", "absent", status=1).stderr


@pytest.mark.parametrize("in_record", [False, True])
def test_another_build_gives_offsets(weft, app, tmp_path, in_record):
    profile = Profile(tmp_path, app)
    if in_record:
        profile.build_ids.clear()
        profile.mmap(10, BASE, 0x10000, 0, "/bin/app", build_id=app.build_id)
    profile.hit("leaf")
    path = profile.save()
    assert stacks(weft, path) == {"leaf": 1}
    Binary(tmp_path / "other", APP.replace("sink--", "sink -= 9"), app.compiler).install(tmp_path)
    assert stacks(weft, path) == {f"app+{app.at('leaf', 0):#x}": 1}
    assert "build id is not that" in warnings(weft, path)


def test_without_a_build_id_this_machine_serves_only_its_own_recordings(weft, app, tmp_path):
    data = PerfData().declare("cpu-clock", USUAL | CALLCHAIN)
    binary = shutil.copy(app.path, tmp_path / "app")
    data.mmap(10, BASE, 0x10000, 0, binary)
    data.sample("cpu-clock", 5, 0, 10, chain=app.chain("leaf"))
    unnamed = {f"app+{app.at('leaf', 0):#x}": 1}
    assert stacks(weft, data.write(tmp_path / "perf.data")) == unnamed
    data.hostname = ""
    path = data.write(tmp_path / "perf.data")
    assert stacks(weft, path) == {"leaf": 1}
    shutil.copy(app.path, binary)
    assert stacks(weft, path) == unnamed


def test_kallsyms_of_another_boot_is_moved_and_of_another_kernel_is_refused(weft, app, tmp_path):
    profile = Profile(tmp_path, app)
    profile.hit("vfs_read")
    path = profile.save()
    (tmp_path / "kallsyms").write_text(kallsyms(shift=0x200000))
    assert stacks(weft, path) == {"vfs_read": 1}
    for text, cause in (kallsyms(spacing=0x80), "another kernel"), ("0000 T _text\n", "only root"):
        (tmp_path / "kallsyms").write_text(text)
        assert stacks(weft, path) == {"[kernel.kallsyms]+0x208": 1}
        assert cause in warnings(weft, path)


def test_a_module_is_not_named_after_its_neighbour(weft, app, tmp_path):
    profile = Profile(tmp_path, app)
    first, second = TEXT + 0x40000000, TEXT + 0x40001000
    profile.mmap(-1, first, 0x1000, 0, "/lib/modules/first.ko")
    profile.mmap(-1, second, 0x1000, 0, "/lib/modules/second.ko")
    profile.hit(chain=[KERNEL, second + 4, first + 4])
    (tmp_path / "kallsyms").write_text(
        kallsyms() + f"{second + 0x2000:x} t last\t[third]\n{first:x} t probe\t[first]\n")
    assert stacks(weft, profile.save()) == {"probe;second.ko+0x4": 1}


def test_a_call_that_ends_a_function_is_of_that_function(weft, app, tmp_path):
    profile = Profile(tmp_path, app)
    end = BASE + app.symbols["work"] + app.sizes["work"]
    profile.hit(chain=[KERNEL, kernel_address("do_idle"), kernel_address("schedule") - 8,
                       USER, app.at("leaf"), end, 0x1234])
    assert stacks(weft, profile.save()) == {"[unknown];work;leaf;vfs_read;do_idle": 1}


def test_names_are_demangled(weft, app, tmp_path):
    profile = Profile(tmp_path, app)
    profile.hit(*(name for name in sorted(app.symbols) if "4shop" in name))
    assert stacks(weft, profile.save()) == {
        "shop::load::<[u8: 4]>;shop::Index<long>::add;shop::Store::touch": 1}


def test_inlined_functions_are_frames_but_leave_the_leaf_as_perf_has_it(weft, app, tmp_path):
    profile = Profile(tmp_path, app)
    profile.hit("main", "in_helper")
    profile.hit("main", "after_helper", "leaf")
    path = profile.save()
    assert set(stacks(weft, path)) == {"main;work", "main;work;helper;leaf"}
    assert set(stacks(weft, path, "--inline")) == {"main;work;helper", "main;work;helper;leaf"}
    assert set(stacks(weft, path, "--no-inline")) == {"main;work", "main;work;leaf"}


@pytest.mark.parametrize("place", ["id", "link"])
def test_a_stripped_binary_is_named_by_its_debug_file(weft, app, tmp_path, place, program):
    profile = Profile(tmp_path, app)
    profile.hit("leaf")
    path, binary, digits = profile.save(), tmp_path / "root/bin/app", app.build_id.hex()
    debug = tmp_path / "root" / ("bin/.debug/app.debug" if place == "link" else
                                 f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")
    debug.parent.mkdir(parents=True)
    output(program("objcopy"), "--only-keep-debug", binary, debug)
    output("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary)
    assert stacks(weft, path) == {"leaf": 1}
    debug.unlink()
    assert stacks(weft, path) == {f"app+{app.at('leaf', 0):#x}": 1}


def test_mappings_follow_fork_exec_and_mmap(weft, app, tmp_path):
    profile = Profile(tmp_path, app)
    profile.hit("main")
    profile.other(7, profile.pack("iiiiQ", 11, 10, 11, 10, 0), profile.time + 1)
    profile.mmap(10, BASE, 0x10000, 0, "/lib/new.so", time=profile.time + 2)
    profile.hit("work")
    profile.hit("leaf", tid=11)
    profile.other(3, profile.pack("ii16s", 11, 11, b"sh"), profile.time + 1, misc=1 << 13)
    profile.hit("other", tid=11)
    assert set(stacks(weft, profile.save())) == {"main", f"new.so+{app.at('work', 0):#x}", "leaf",
                                                 "[unknown]"}


def test_compiled_code_is_named_by_its_map_unless_that_has_two_names(weft, app, tmp_path):
    profile = Profile(tmp_path, app)
    profile.mmap(10, 0x7000, 0x1000, 0, "//anon")
    (tmp_path / "root/tmp").mkdir()
    (tmp_path / "root/tmp/perf-10.map").write_text(
        "7000 10 Lshop/Cart;::add\n7100 20 old\n0x7110 0x20 new\n")
    for address in 0x7004, 0x7104, 0x7114, 0x7200:
        profile.hit(chain=[USER, address])
    assert set(stacks(weft, profile.save())) == {"Lshop/Cart:::add", "old", "[jit]+0x114",
                                                 "[jit]+0x200"}


# It writes its registers and stack as the kernel would copy them, and then its mappings.
DUMPER = r"""
#include <stdio.h>
#include <string.h>
#define NAMED __attribute__((noinline))
static char copy[4096];
NAMED void inner(int size)
{
    volatile char room[size];
    unsigned long registers[3];
    room[0] = 0;
    __asm__ volatile("mov %%rbp, %0; mov %%rsp, %1; lea 0(%%rip), %2"
                     : "=m"(registers[0]), "=m"(registers[1]), "=r"(registers[2]));
    memcpy(copy, (void *)registers[1], sizeof copy);
    fwrite(registers, 8, 3, stdout);
    fwrite(copy, 1, sizeof copy, stdout);
}
static inline __attribute__((always_inline)) void helper(int size) { inner(size); putchar('\n'); }
NAMED void outer(int size) { volatile char room[200]; room[0] = 0; helper(size); }
extern char __executable_start;
int main(int count, char **arguments)
{
    volatile char room[4096];
    room[0] = 0;
    outer(40 * count);
    return printf("%p", &__executable_start) < 0;
}
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program reads x86's registers")
def test_copies_of_a_stack_are_unwound(weft, app, tmp_path):
    dumper = Binary(tmp_path / "dumper", DUMPER, app.compiler, "-fomit-frame-pointer")
    dumper.install(tmp_path)
    dump = subprocess.run([dumper.path], check=True, capture_output=True).stdout
    registers, stack = struct.unpack("<3Q", dump[:24]), dump[24:24 + 4096]
    data = PerfData().declare("cpu-clock", USUAL | CALLCHAIN | USER_REGISTERS | USER_STACK,
                              registers=0b111 << 6)
    data.architecture = "x86_64"
    data.mmap(10, int(dump[24 + 4096:], 16), 0x10000, 0, "/bin/app")
    data.sample("cpu-clock", 5, 0, 10, registers=registers, stack=stack,
                chain=[KERNEL, kernel_address("vfs_read")])
    data.sample("cpu-clock", 6, 0, 10, registers=registers, stack=stack[:8])
    (tmp_path / "kallsyms").write_text(kallsyms())
    assert stacks(weft, data.write(tmp_path / "perf.data")) == {
        "main;outer;helper;inner;vfs_read": 1, "inner": 1}


def test_print_names_stacks_when_asked(weft, app, tmp_path):
    profile = Profile(tmp_path, app)
    profile.hit("main", "vfs_read")
    path = profile.save()
    assert "stack" not in weft("print", path).stdout
    for option in ["--debug-info"], ["--symfs", tmp_path / "root"]:
        assert weft("print", *option, path).stdout.endswith('{ stack = "main;vfs_read" }\n')


def test_a_copy_in_ctf_keeps_its_names(weft, app, tmp_path):
    profile = Profile(tmp_path / "run", app)
    profile.hit("main", "vfs_read")
    weft("convert", "--to", "ctf", profile.save(), "-o", tmp_path / "copy")
    assert stacks(weft, tmp_path / "copy", "--symfs", tmp_path / "run/root",
                  "--kallsyms", tmp_path / "run/kallsyms") == {"main;vfs_read": 1}


def test_a_stack_of_trace_dat_is_of_the_event_before_it_at_its_level(weft, tmp_path):
    dat = Dat()
    names = [*KERNEL_FUNCTIONS[:-1], "trace_event_raw_event_sched_switch", "_etext"]
    dat.symbols = {TEXT + 0x100 * index: name for index, name in enumerate(names)}

    def stack(time, *functions, **context):
        dat.emit(0, time, "kernel_stack", size=len(functions), **context,
                 caller=[TEXT + 0x100 * names.index(name) + 8 for name in reversed(functions)])

    dat.emit(0, 100, "sched_switch", pid=5, prev_pid=5, next_pid=6)
    dat.emit(0, 101, "irq_handler_entry", pid=5, name="disk", common_flags=8)
    stack(102, "do_idle", pid=5, common_flags=8)
    stack(103, "vfs_read", "schedule", "trace_event_raw_event_sched_switch", pid=5)
    dat.emit(0, 104, "user_stack", pid=5, tgid=5, caller=[0x20, 0x10])
    dat.emit(0, 200, "sched_switch", pid=6, prev_pid=6, next_pid=5)
    dat.emit(0, 201, "sys_enter", pid=5)
    stack(202, "do_syscall_64", pid=5)
    path = dat.write(tmp_path / "trace.dat")
    expected = {"0x10;0x20;vfs_read;schedule": 1}
    assert stacks(weft, path, "--event", "sched_switch") == expected
    assert stacks(weft, path, "--event", "sched_switch", "--end", "100ns") == expected
    assert stacks(weft, path, "--event", "sched_switch", "--filter", "prev_pid == 6") == {}
    assert stacks(weft, path, "--event", "irq_handler_entry") == {"do_idle": 1}


@pytest.mark.parametrize("form", ["{}", "{}+0x5a/0xd0 [module]", "{} (ffffffff81a5b59a)"])
def test_stacks_of_ftraces_text(weft, tmp_path, form):
    head = "            work-5       [000] d..2.     1.00000"
    frames = "".join(f" => {form.format(name)}\n"
                     for name in ("__traceiter_sched_switch", "schedule", "vfs_read"))
    (tmp_path / "trace.txt").write_text(
        f"# tracer: nop\n{head}1: sched_switch: prev_comm=work prev_pid=5 prev_prio=120 "
        f"prev_state=S ==> next_comm=x next_pid=6 next_prio=120\n{head}2: <stack trace>\n{frames}"
        f"{head}3: <user stack trace>\n => /usr/lib/libc.so.6[+0xf8]\n =>  <00007f0012345678>\n")
    assert stacks(weft, tmp_path, "--event", "sched_switch") == {
        "0x7f0012345678;libc.so.6+0xf8;vfs_read;schedule": 1}


def test_lttngs_callstacks_take_mappings_from_user_space(weft, app, tmp_path):
    kernel = KernelTrace(tmp_path / "kernel", context="placeholder:u8")

    def emit(time, event, in_kernel=(), in_user=(), **values):
        chains = b"".join(struct.pack(f"<B{len(chain)}Q", len(chain), *chain) for chain in (
            [kernel_address(name) for name in in_kernel], [app.at(name) for name in in_user]))
        kernel.emit_bytes(0, time, event, chains + kernel.payload(event, **values)[1:])

    kernel.declare("lock", "address:u64")
    emit(50, "sched_process_fork", parent_tid=10, parent_pid=10, child_tid=12, child_pid=10)
    emit(100, "sched_switch", ["do_idle"], prev_tid=0, next_tid=12)
    emit(150, "lock", ["vfs_read"], ["other", "main"])
    emit(200, "sched_switch", ["schedule", "vfs_read"], ["leaf", "main"], prev_tid=12, next_tid=0)
    metadata = kernel.finish() / "metadata"
    metadata.write_text(metadata.read_text().replace("u8 _placeholder;", "".join(
        f"u8 __callstack_{part}_length; u64 _callstack_{part}[__callstack_{part}_length];"
        for part in ("kernel", "user"))))
    user = KernelTrace(tmp_path / "ust/uid/0/64-bit", context="vpid:s32",
                       environment={"domain": "ust", "tracer_name": "lttng-ust"})
    user.declare("lttng_ust_statedump:bin_info", "baddr:u64 memsz:u64 path:string is_pic:u8")
    user.emit(0, 10, "lttng_ust_statedump:bin_info", vpid=10, baddr=BASE, memsz=0x10000,
              path="/bin/app", is_pic=1)
    user.finish()
    app.install(tmp_path)
    (tmp_path / "kallsyms").write_text(kallsyms())
    assert stacks(weft, tmp_path, "--event", "sched_switch") == {
        "do_idle": 1, "main;leaf;vfs_read;schedule": 1}
    assert stacks(weft, tmp_path, "--event", "lock", "--tid", 12) == {"main;other;vfs_read": 1}


@pytest.mark.parametrize(("names", "function"), [
    (["os.(*File).Sync", "runtime/internal/syscall.Syscall6"], "main"),
    (["fmt.Sprintf", "slices.Sort[a/b.T]"], "main"),
    (["go.uber.org/zap.New", "net/http.Get"], "go.uber.org/zap.New"),
    (["shop/os.Open"], "shop/os.Open"), (["sort.part.0"], "sort.part.0"),
    (["runtime.mcall", "runtime.schedule"], None)])
def test_gos_library_is_not_the_program(weft, app, tmp_path, names, function):
    binary = Binary(tmp_path / "go", APP, app.compiler)
    own = ["work", "leaf"][:len(names)]
    output("objcopy", "--strip-debug",
           *(f"--redefine-sym={old}={new}" for old, new in zip(own, names, strict=True)),
           binary.path)
    profile = Profile(tmp_path / "run", binary, "sched:sched_switch", "raw_syscalls:sys_enter",
                      "raw_syscalls:sys_exit")
    profile.architecture = "x86_64"
    profile.switch(1000, 0, 0, 10)
    profile.sample("raw_syscalls:sys_enter", 2000, 0, 10, 74)
    profile.sample("cpu-clock", 3000, 0, 10, chain=binary.chain("main", *own))
    profile.sample("raw_syscalls:sys_exit", 9500, 0, 10, 74, 0)
    [row] = weft.rows("slow", "--syscall", "*", "--above", "1us", profile.save())
    assert (row["function"], row["stack"]) == (function, ";".join(["main", *names]))
