"""Traces that show only a part: unpaired events, several sessions, and a choice of threads."""

import pytest

from kernel.script import DEAD, Script, keyed, pick, sums, total, warnings
from support.kernel_trace import LTTNG

PERF = {"domain": "kernel", "tracer_name": "perf", "machine": "x86_64"}


def modes(weft, trace):
    return sums(weft.rows("stats", "--by", "mode", trace), "mode", "time_ns")


@pytest.mark.parametrize("entry", ["irq_handler_entry", "irq_softirq_entry"])
@pytest.mark.parametrize("go_on", [
    lambda script: script.switch(0, 900, 7, 0),
    lambda script: script.call(0, 900, 900, "read"),
    lambda script: script.tick(0, 900)])
def test_interrupt_without_an_exit_does_not_take_the_rest_of_the_run(weft, tmp_path, entry, go_on):
    script = Script(tmp_path, environment={**LTTNG, "kernel_version": "#1 SMP"})
    script.switch(0, 100, 0, 7)
    script.call(0, 110, 120, "read")
    script.emit(0, 130, entry)
    go_on(script)
    trace = script.finish()
    assert modes(weft, trace) == {"user": 20, "syscall": 10, "unknown": 770}
    assert pick(weft.rows("top", trace), "cpu_ns", "system_ns") == [(800, 10)]
    assert "does not show their exit: 1" in warnings(weft.json("irq", trace))


def test_calls_without_an_exit_are_counted_and_their_mode_is_unknown(weft, script):
    script.switch(0, 100, 0, 7)
    script.emit(0, 110, "syscall_entry_read")
    script.call(0, 500, 510, "write")
    script.emit(0, 520, "syscall_entry_exit_group")
    script.switch(0, 520, 7, 8, DEAD)
    script.emit(0, 520, "syscall_entry_read")
    trace = script.finish()
    assert modes(weft, trace) == {"user": 20, "syscall": 10, "unknown": 390}
    assert "does not show their exit: 2" in warnings(weft.json("syscalls", trace))


def test_return_from_a_signal_is_not_stretched_for_want_of_its_exit(weft, tmp_path):
    script = Script(tmp_path, kernel_release="6.1.0-9-amd64")
    script.declare("syscall_entry_unknown", "id:s32")
    script.switch(0, 100, 0, 7)
    script.emit(0, 110, "syscall_entry_unknown", id=15)
    script.irq(0, 500, 510)
    script.call(0, 900, 920, "read")
    trace = script.finish()
    assert modes(weft, trace) == {"user": 790, "irq": 10, "syscall": 20}
    assert weft.json("syscalls", trace)["warnings"] == []


def test_first_lttng_has_one_pair_of_events_for_all_calls(weft, tmp_path):
    script = Script(tmp_path, kernel_release="2.6.38-amd64")
    script.declare("sys_enter", "id:s64")
    script.declare("sys_exit", "id:s64 ret:s64")
    script.switch(0, 100, 0, 7)
    script.emit(0, 110, "sys_enter", id=1)
    script.emit(0, 130, "sys_exit", id=1)
    assert pick(weft.rows("syscalls", script.finish()), "syscall", "total_ns") == [("write", 20)]


@pytest.mark.parametrize("leader_leaves_ns, leader_tid", [(120, 10), (145, 11)])
def test_thread_that_executes_takes_the_tid_of_its_leader(weft, script, leader_leaves_ns,
                                                          leader_tid):
    script.dump(0, 100, 11, pid=10)
    script.switch(0, 100, 0, 11)
    script.switch(1, 100, 0, 10)
    script.emit(0, 110, "syscall_entry_execve")
    script.switch(1, leader_leaves_ns, leader_tid, 0, DEAD)
    if leader_tid == 10:
        script.switch(0, 130, 10, 0)
        script.switch(0, 130, 0, 10)
    script.execute(0, 140, 10, "/bin/new", old_tid=11)
    script.emit(0, 150, "syscall_exit_execve")
    script.switch(0, 200, 10, 0)
    trace = script.finish()
    answer = weft.json("top", trace)
    assert keyed(answer["rows"], "thread", "cpu_ns") == {"new": 100, "t10": leader_leaves_ns - 100}
    assert "contradict" not in warnings(answer)
    assert pick(weft.rows("syscalls", trace), "syscall", "total_ns") == [("execve", 40)]


def test_sessions_of_one_boot_leave_the_time_between_them_unknown(weft, tmp_path):
    """A session's packets reach from its creation to its destruction, far past its events."""
    for name, begin_ns in ("first", 1000), ("second", 5000):
        script = Script(tmp_path / name)
        script.switch(0, begin_ns, 7, 8)
        script.switch(0, begin_ns + 10, 8, 7)
        script.tick(0, begin_ns + 30)
        script.cover(0, begin_ns - 900, begin_ns + 2500)
        script.finish()
    assert keyed(weft.rows("top", tmp_path), "tid", "cpu_ns") == {7: 40, 8: 20}
    assert pick(weft.rows("cpus", tmp_path), "unknown_ns") == [3970]


def test_call_is_not_paired_from_one_session_to_the_next(weft, tmp_path):
    for time_ns, side in (100, "entry"), (900, "exit"):
        script = Script(tmp_path / side, context="tid:s32")
        script.emit(0, time_ns, f"syscall_{side}_read", tid=7)
        script.finish()
    assert weft.rows("syscalls", tmp_path) == []


def test_sessions_that_overlap_do_not_share_a_history(weft, tmp_path):
    for name, begin_ns in ("a", 1000), ("b", 5000), ("c", 1002):
        script = Script(tmp_path / name)
        script.switch(0, begin_ns, 0, 7)
        script.call(0, begin_ns + 10, begin_ns + 20, "read", 8)
        script.switch(0, begin_ns + 60, 7, 0)
        script.finish()
    assert keyed(weft.rows("top", tmp_path), "host", "cpu_ns") == {"host": 120, "host-2": 60}
    assert keyed(weft.rows("io", tmp_path), "host", "read_bytes") == {"host": 16, "host-2": 8}


def test_in_a_recording_of_one_process_events_belong_to_the_thread_they_name(weft, tmp_path):
    script = Script(tmp_path, environment=PERF)
    script.declare("sched:sched_switch", "perf_tid:s32 prev_pid:s32 prev_state:s64 next_pid:s32")
    script.declare("sched:sched_wakeup", "perf_tid:s32 pid:s32")
    script.declare("raw_syscalls:sys_enter", "perf_tid:s32 id:s64")
    script.declare("raw_syscalls:sys_exit", "perf_tid:s32 id:s64 ret:s64")
    for time_ns, name, values in [
        (100, "sched:sched_wakeup", dict(pid=15)),
        (110, "raw_syscalls:sys_enter", {}),
        (120, "sched:sched_switch", dict(prev_pid=7, prev_state=1)),
        (500, "raw_syscalls:sys_exit", dict(ret=64)),
        (530, "sched:sched_switch", dict(prev_pid=7, next_pid=15)),
        (900, "raw_syscalls:sys_enter", {}),
        (910, "raw_syscalls:sys_exit", dict(ret=1)),
        (920, "sched:sched_switch", dict(prev_pid=7, prev_state=1, next_pid=15)),
    ]:
        script.emit(0, time_ns, name, perf_tid=7, **values)
    for time_ns in 1000, 2_001_000:
        script.emit(1, time_ns, "sched:sched_wakeup", perf_tid=8, pid=16)
    trace = script.finish()
    assert pick(weft.rows("io", trace), "tid", "read_bytes") == [(7, 65)]
    assert pick(weft.rows("syscalls", trace), "count", "total_ns") == [(2, 400)]
    assert sums(weft.rows("stats", "--by", "thread", trace), "tid", "events") == {7: 8, 8: 2}
    answer = weft.json("top", trace)
    assert sums(answer["rows"], "tid", "cpu_ns") == {7: 70, 8: 2_000_000}
    assert total(answer["rows"], "wait_cpu_ns") == 0
    assert "`perf record -a`" in warnings(answer) and "contradict" not in warnings(answer)
    assert pick(weft.rows("cpus", trace), "busy_ns", "idle_ns")[0] == (70, 0)
    hosts = weft("report", trace).stdout.partition("Hosts\n")[2].partition("\n\n")[0]
    assert "cpus" in hosts and "%" not in hosts
