"""The same state from other tracers, other versions of them, and user space."""

import struct

import pytest

from kernel.script import TIMES, Script, keyed, pick, warnings
from support.kernel_trace import LTTNG

OLD_LTTNG = {**LTTNG, "tracer_minor": 10, "tracer_patchlevel": 5}
PERF = {"domain": "kernel", "tracer_name": "perf", "machine": "x86_64"}
USER_SPACE = {"domain": "ust", "tracer_name": "lttng-ust"}
RUNNABLE, BLOCKED, NEITHER = (50, 0), (0, 50), (0, 0)


@pytest.mark.parametrize("release, environment, waits", [
    ("3.2.0", LTTNG, {0: RUNNABLE, 512: RUNNABLE, 1: BLOCKED, 130: BLOCKED, 64: NEITHER}),
    ("4.4.0-21", LTTNG, {2048: RUNNABLE, 512: BLOCKED, 1026: BLOCKED, 256: NEITHER, 64: NEITHER}),
    ("4.15.0", OLD_LTTNG, {4096: RUNNABLE, 64: BLOCKED, 128: NEITHER}),
    ("6.1.0", LTTNG, {256: RUNNABLE, 2: BLOCKED, 4: BLOCKED, 64: BLOCKED, 128: BLOCKED,
                      16: NEITHER, 32: NEITHER, 8192: NEITHER}),
])
def test_prev_state_is_read_by_version(weft, tmp_path, release, environment, waits):
    script = Script(tmp_path, kernel_release=release, environment=environment)
    script.declare("sched_waking")
    for cpu, state in enumerate(waits):
        script.switch(cpu, 100, state + 1, 0, state)
    script.tick(0, 150)
    assert keyed(weft.rows("top", script.finish()), "tid", "wait_cpu_ns", "blocked_ns") == {
        state + 1: wait for state, wait in waits.items()}


def test_old_lttng_has_other_names_and_one_exit_for_all_calls(weft, script):
    for name, fields in [("sys_read", ""), ("compat_sys_read", ""), ("exit_syscall", "ret:s64"),
                         ("softirq_entry", "vec:u32"), ("softirq_exit", "vec:u32"),
                         ("mm_page_alloc", "order:u32")]:
        script.declare(name, fields)
    script.switch(0, 100, 0, 7)
    for time_ns, name, values in [
        (110, "sys_read", {}), (115, "exit_syscall", {"ret": 64}),
        (120, "compat_sys_read", {}), (128, "exit_syscall", {"ret": -2}),
        (130, "softirq_entry", {"vec": 9}), (133, "softirq_exit", {"vec": 9}),
        (140, "mm_page_alloc", {"order": 2}),
    ]:
        script.emit(0, time_ns, name, **values)
    trace = script.finish()
    assert keyed(weft.rows("syscalls", trace), "syscall", "total_ns", "errors") == {
        "read": (5, 0), "compat_read": (8, 1)}
    assert pick(weft.rows("irq", trace), "name", "total_ns") == [("RCU", 3)]
    assert pick(weft.rows("io", trace), "tid", "read_bytes") == [(7, 64)]
    assert pick(weft.rows("memory", trace), "allocated_pages", "freed_pages") == [(4, None)]


def test_dump_with_a_field_dropped_and_values_without_labels(weft, script):
    script.declare("lttng_statedump_process_state", tsdl="""
        s32 _tid; s32 _pid; comm _name; enum : s32 { USER } _type; enum : s32 { NEW } _status;""")
    script.emit_bytes(0, 100, "lttng_statedump_process_state",
                      struct.pack("<ii16sii", 7, 7, b"worker", 1, 5))
    script.wake(0, 120, 7)
    script.switch(0, 125, 0, 7)
    script.tick(0, 135)
    run = weft("stats", "--by", "thread,mode", "--filter", "state.pid == 7", "--format", "csv",
               script.finish())
    assert run.stdout.splitlines()[1:] == ["7,t7,kernel,1,10,5,20,0"]
    assert len(run.stderr.splitlines()) == 1  # of the system calls that it lacks


def perf_script(folder, **environment):
    script = Script(folder, environment={**PERF, **environment})
    for name, fields in {
        "sched:sched_switch": "prev_comm:string prev_pid:s32 prev_state:s64 next_comm:string "
                              "next_pid:s32",
        "sched:sched_wakeup": "comm:string pid:s32",
        "sched:sched_process_fork": "parent_pid:s32 child_comm:string child_pid:s32",
        "raw_syscalls:sys_enter": "id:s64",
        "raw_syscalls:sys_exit": "id:s64 ret:s64",
        "irq_vectors:local_timer_entry": "",
        "irq_vectors:local_timer_exit": "",
        "block:block_rq_issue": "dev:u32 sector:u64 nr_sector:u32 rwbs:string",
        "block:block_rq_complete": "dev:u32 sector:u64 nr_sector:u32 rwbs:string",
    }.items():
        script.declare(name, "perf_tid:s32 perf_pid:s32 " + fields)
    for time_ns, name, values in [
        (100, "sched:sched_switch", dict(next_pid=7, next_comm="dd")),
        (110, "raw_syscalls:sys_enter", dict(id=0)),
        (112, "block:block_rq_issue", dict(dev=8 << 20, nr_sector=8, rwbs="RA")),
        (115, "sched:sched_switch", dict(perf_pid=6, prev_pid=7, prev_comm="dd", prev_state=2)),
        (120, "irq_vectors:local_timer_entry", {}),
        (124, "irq_vectors:local_timer_exit", {}),
        (142, "block:block_rq_complete", dict(dev=8 << 20, nr_sector=8, rwbs="RA")),
        (145, "sched:sched_wakeup", dict(pid=7, comm="dd")),
        (147, "sched:sched_switch", dict(next_pid=7, next_comm="dd")),
        (150, "raw_syscalls:sys_exit", dict(id=0, ret=4096)),
        (160, "raw_syscalls:sys_enter", dict(id=9999)),
        (161, "raw_syscalls:sys_exit", dict(id=9999, ret=-38)),
    ]:
        script.emit(0, time_ns, name, **values)
    return script.finish()


def test_perf_gives_every_table(weft, tmp_path):
    trace = perf_script(tmp_path)
    assert pick(weft.rows("top", trace), "pid", "tid", "thread", *TIMES, "user_ns") == [
        (6, 7, "dd", 29, 2, 30, 20)]
    assert keyed(weft.rows("syscalls", trace), "syscall", "total_ns") == {"read": 40, "nr9999": 1}
    assert pick(weft.rows("irq", trace), "name", "total_ns") == [("local_timer", 4)]
    assert pick(weft.rows("io", "--by", "disk", trace), "disk", "read_bytes", "total_ns") == [
        ("8:0", 4096, 30)]
    assert pick(weft.rows("io", "--by", "file", trace), "file", "read_bytes") == [(None, 4096)]


@pytest.mark.parametrize("machine, name", [
    ("aarch64", "io_setup"), ("riscv32", "io_setup"), ("armv7l", "restart_syscall"),
    ("i686", "restart_syscall"), ("vax", "nr0")])
def test_perf_numbers_calls_by_machine(weft, tmp_path, machine, name):
    assert weft.rows("syscalls", perf_script(tmp_path, machine=machine))[0]["syscall"] == name


@pytest.mark.parametrize("release, declared, word, prefix, number, name", [
    ("6.1.0-9-amd64", None, 64, "", 285, "fallocate"),
    ("6.1.0-9-amd64", None, 64, "compat_", 377, "compat_copy_file_range"),
    ("6.1.0-9-arm64", None, 64, "", 285, "copy_file_range"),
    ("6.1.0-9-arm64", None, 64, "compat_", 391, "compat_copy_file_range"),
    ("6.1.0-9-armmp", None, 32, "", 391, "copy_file_range"),
    ("6.1.0-9-riscv64", None, 64, "", 259, "riscv_flush_icache"),
    ("6.1.0-9-powerpc64le", None, 64, "", 326, "nr326"),
    ("6.8.0-generic", "open", 64, "", 285, "fallocate"),
    ("6.8.0-generic", "iopl", 32, "", 377, "copy_file_range"),
    ("6.8.0-generic", None, 64, "", 285, "nr285"),
    ("6.8.0-generic", None, 64, "", 451, "cachestat"),
])
def test_call_that_lttng_lacks_is_named_by_its_number(weft, tmp_path, release, declared, word,
                                                      prefix, number, name):
    script = Script(tmp_path, kernel_release=release)
    script.declare(f"syscall_entry_{declared or 'read'}")
    script.declare(f"{prefix}syscall_entry_unknown", "id:s32")
    script.declare(f"{prefix}syscall_exit_unknown", f"id:s32 ret:s{word}")
    script.switch(0, 100, 0, 7)
    script.emit(0, 110, f"{prefix}syscall_entry_unknown", id=number)
    script.emit(0, 130, f"{prefix}syscall_exit_unknown", id=number)
    assert pick(weft.rows("syscalls", script.finish()), "syscall", "total_ns") == [(name, 20)]


def test_advice_for_a_trace_of_perf_is_in_its_words(weft, tmp_path):
    trace = perf_script(tmp_path)
    said = "".join(warnings(weft.json(*job, trace))
                   for job in (["irq"], ["memory"], ["io", "--by", "interface"]))
    for events in "'irq:softirq_*'", "kmem:mm_page_alloc", "net:netif_receive_skb":
        assert f"`perf record -a -e {events}" in said
    assert "lttng" not in said


@pytest.mark.parametrize("release, is_faulty", [
    ("4.13.9", False), ("4.14.101", True), ("4.14.102", False),
    ("4.19.8", True), ("4.19.9", False),
])
def test_perf_on_a_kernel_with_a_wrong_prev_state_is_warned_of(weft, tmp_path, release, is_faulty):
    answer = weft.json("top", perf_script(tmp_path, kernel_release=release))
    assert ("wrong prev_state" in warnings(answer)) == is_faulty


def user_space(folder, *events):
    script = Script(folder / "ust", environment=USER_SPACE,
                    context="vtid:s32 vpid:s32 procname:comm")
    script.declare("app:step", "")
    for cpu, time_ns, vtid in events:
        script.emit(cpu, time_ns, "app:step", vtid=vtid, vpid=vtid, procname=f"app{vtid}")
    return script.finish()


def steps_by_thread(weft, folder):
    rows = weft.rows("stats", "--by", "thread,mode,event", "--filter", 'event == "app:*"', folder)
    return keyed(rows, "tid,thread,mode", "events")


def test_user_space_trace_alone_names_its_threads(weft, tmp_path):
    user_space(tmp_path, (0, 100, 7), (1, 110, 8), (1, 120, 7))
    assert steps_by_thread(weft, tmp_path) == {(7, "app7", "user"): 2, (8, "app8", "user"): 1}


def test_threads_of_containers_are_found_by_their_vtid(weft, tmp_path):
    script = Script(tmp_path / "kernel")
    script.declare("lttng_statedump_process_pid_ns", "tid:s32 vtid:s32")
    script.declare("sched_process_fork", tsdl="s32 _child_tid; u8 _n; s32 _vtids[_n];")
    script.emit(0, 100, "lttng_statedump_process_pid_ns", tid=70, vtid=1)
    script.emit(0, 100, "lttng_statedump_process_pid_ns", tid=70, vtid=70)
    script.emit_bytes(0, 101, "sched_process_fork", struct.pack("<iBii", 80, 2, 80, 1))
    script.emit_bytes(0, 102, "sched_process_fork", struct.pack("<iBii", 90, 2, 90, 2))
    for cpu, tid in enumerate([70, 80, 90]):
        script.switch(cpu, 110, 0, tid)
    script.tick(0, 200)
    script.finish()
    # The last has moved since it read its CPU's number.
    user_space(tmp_path, (0, 120, 1), (1, 130, 1), (1, 140, 1), (0, 150, 2))
    assert steps_by_thread(weft, tmp_path) == {
        (70, "t70", "user"): 1, (80, "t80", "user"): 2, (90, "t90", "user"): 1}


def test_calls_are_paired_by_context_where_there_are_no_switches(weft, tmp_path):
    script = Script(tmp_path, context="tid:s32 procname:comm")
    script.emit(0, 100, "syscall_entry_futex", tid=7, procname="a")
    script.emit(0, 110, "syscall_entry_futex", tid=8, procname="b")
    script.emit(1, 130, "syscall_exit_futex", tid=7, procname="a")
    script.lose_events(1, 1, 140, 150)
    script.emit(0, 160, "syscall_exit_futex", tid=8, procname="b")
    rows = weft.rows("syscalls", "--by", "thread", script.finish())
    assert pick(rows, "tid", "thread", "total_ns") == [(7, "a", 30)]
