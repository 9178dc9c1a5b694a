"""A step goes on from the state of the one before, and old packets are freed."""

import contextlib
from pathlib import Path

import pytest

from kernel.script import ASLEEP, DEAD, Script
from live.scripted_relay import ScriptedRelay
from live.test_following import advance

ROUNDS = 1200
ROUND_NS = 1000
STEPS = 8


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """On CPU 0, thread 1 forks a child in each round. On CPU 1, thread 2 spends most of the trace
    in one call, and thread 3 is blocked until a loss. Thread 4 never leaves CPU 2."""
    script = Script(tmp_path_factory.mktemp("kernel"), events_per_packet=10)
    script.switch(0, 1000, 0, 1)
    script.switch(1, 1000, 3, 2, ASLEEP)
    script.switch(2, 1000, 0, 4)
    script.emit(1, 1001, "syscall_exit_close")
    for number in range(1, ROUNDS):
        now_ns, child = number * ROUND_NS, 100 + number % 50
        script.emit(0, now_ns + 10, "syscall_entry_clone")
        script.fork(0, now_ns + 20, 1, child)
        script.wake(0, now_ns + 30, child, "sched_wakeup_new")
        script.switch(0, now_ns + 40, 1, child, ASLEEP)
        script.wake(0, now_ns + 50, 1)
        script.switch(0, now_ns + 60, child, 1, DEAD)
        script.emit(0, now_ns + 70, "syscall_exit_clone", ret=child)
        for cpu in 1, 2:
            script.emit(cpu, now_ns + 100, "irq_handler_entry", irq=cpu, name="tick")
            script.emit(cpu, now_ns + 200, "irq_handler_exit", irq=cpu)
        if number == 200:
            script.lose_events(0, 5, now_ns + 300, now_ns + 400)
        if number == 300:
            script.emit(1, now_ns + 300, "syscall_entry_write")
        if number == 1100:
            script.emit(1, now_ns + 300, "syscall_exit_write", ret=7)
            script.wake(1, now_ns + 400, 3)
    return script.finish()


def follow(view, trace, command, after_step=lambda process: None):
    with contextlib.closing(ScriptedRelay(trace)) as relay:
        viewer = view(*command.split(), relay.url)
        for step in range(1, STEPS + 1):
            advance(relay, viewer, step * ROUNDS * ROUND_NS // (STEPS + 1))
            after_step(viewer.process)
        relay.destroy()
        return viewer.finish()


@pytest.mark.parametrize("command", [
    "top --every 10us --format csv --end +1190us",
    "syscalls --every 10us --format csv --filter event=='*_entry_clone'",
    "io --every 10us --format csv",
    "print --filter state.tid==2&&time>+500us",
])
def test_steps_give_the_output_of_the_stored_trace(weft, view, trace, command):
    stored = weft(*command.split(), trace).stdout.splitlines()
    assert follow(view, trace, command).splitlines() == stored and len(stored) > 1


def test_a_span_may_last_for_many_steps(weft, view, trace):
    command = "spans --every 10us --format csv --begin-event *_entry_write --end-event *_exit_write"
    [_, row] = weft(*command.split(), trace).stdout.splitlines()
    assert row in follow(view, trace, command).splitlines()


@pytest.mark.parametrize("command", ["top --every 10us", "print --filter state.tid==2"])
def test_a_step_reads_and_keeps_no_more_as_the_session_grows(view, trace, command):
    read_bytes, kept_bytes = [], []

    def measure(process):
        folder = Path(f"/proc/{process.pid}")
        read_bytes.append(int((folder / "io").read_text().split()[1]))
        kept_bytes.append(sum(path.stat().st_size for path in (folder / "fd").iterdir()
                              if path.readlink().name.endswith("(deleted)")))

    follow(view, trace, command, measure)
    step_bytes = sum(path.stat().st_size for path in trace.iterdir()) / (STEPS + 1)
    assert max(kept_bytes) < 3.5 * step_bytes
    assert read_bytes[-1] - read_bytes[-2] < 1.5 * (read_bytes[3] - read_bytes[2])
