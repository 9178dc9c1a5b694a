"""Counting by event and activity, where most events never enter the merge."""

import random

import pytest

from kernel.script import pick
from support.kernel_trace import KernelTrace

KEYS = "cpu,thread,mode,submode,event"
FILLER = "kmem_mm_page_free"


def test_a_dump_on_one_cpu_changes_the_mode_on_another_at_its_time(weft, tmp_path):
    trace = KernelTrace(tmp_path)
    for cpu in range(3):
        trace.emit(cpu, 10, "sched_switch", prev_tid=0, next_tid=7 + cpu, next_comm="k")
    trace.emit(1, 500, "lttng_statedump_process_state", tid=7, pid=7, type=1)
    trace.emit(1, 500, "lttng_statedump_process_state", tid=9, pid=9, type=1)
    trace.emit(1, 600, "sched_process_exec", filename="/a", tid=7, old_tid=7)
    trace.emit(1, 600, "sched_process_exec", filename="/b", tid=9, old_tid=9)
    for cpu in 0, 2:
        for time_ns in range(100, 1100):
            trace.emit(cpu, time_ns, FILLER)
    rows = weft.rows("stats", "--by", "cpu,mode,event", trace.finish())
    fillers = [row for row in rows if row["event"] == FILLER]
    # Of two events at one time, that of the lower CPU comes first.
    assert sorted(pick(fillers, "cpu", "mode", "events")) == [
        (0, "kernel", 501), (0, "unknown", 499), (2, "kernel", 500), (2, "unknown", 500)]


def test_that_time_holds_past_the_end_that_a_step_back_gives_the_trace(weft, tmp_path):
    trace = KernelTrace(tmp_path)
    for cpu in range(2):
        trace.emit(cpu, 10, "sched_switch", prev_tid=0, next_tid=7 + cpu, next_comm="k")
    trace.emit(1, 15, "lttng_statedump_process_state", tid=7, pid=7, type=1)
    for time_ns in range(100, 5000):
        trace.emit(0, time_ns, FILLER)
        trace.emit(1, time_ns, FILLER)
        if time_ns == 4000:
            trace.emit(1, time_ns, "sched_process_exec", filename="/a", tid=7, old_tid=7)
    for cpu in range(2):
        trace.cut_packet(cpu, 1500)
        trace.emit(cpu, 2000, FILLER)
    rows = weft.rows("stats", "--by", "mode,event", trace.finish())
    assert ("kernel", FILLER, 3901) in pick(rows, "mode", "event", "events")


def write_busy(folder, seed):
    """Long packets with ties, steps back, losses, traps and changes from other CPUs."""
    dice = random.Random(seed)
    trace = KernelTrace(folder)
    trace.declare("x86_exceptions_page_fault_user", "address:x64")
    running, time_ns = [0, 0, 0], 10_000
    for _ in range(30_000):
        cpu, tid = dice.randrange(3), dice.randrange(1, 40)
        time_ns += dice.choice([0, 0, 1, 50])
        kind = dice.choices(range(10), [3000, 1000, 100, 100, 30, 30, 10, 10, 2, 2])[0]
        if kind < 2:
            trace.emit(cpu, time_ns, ("kmem_mm_page_alloc", FILLER)[kind])
        elif kind == 2:
            trace.emit(cpu, time_ns, f"syscall_{dice.choice(['entry', 'exit'])}_read")
        elif kind == 3:
            trace.emit(cpu, time_ns, f"irq_softirq_{dice.choice(['entry', 'exit', 'exit'])}", vec=3)
        elif kind == 4:
            trace.emit(cpu, time_ns, "sched_switch", prev_tid=running[cpu], next_tid=tid)
            running[cpu] = tid
        elif kind == 5:
            trace.emit(cpu, time_ns, "x86_exceptions_page_fault_user")
        elif kind == 6:
            trace.emit(cpu, time_ns, "lttng_statedump_process_state", tid=tid, pid=tid, type=1)
        elif kind == 7:
            tid = dice.choice(running)
            trace.emit(cpu, time_ns, "sched_process_exec", filename="/a", tid=tid, old_tid=tid)
        elif kind == 8:
            trace.emit(cpu, time_ns - 300, dice.choice([FILLER, "syscall_entry_close"]))
        else:
            # Some tracers end a packet before its last events.
            trace.lose_events(cpu, 5, time_ns - dice.choice([0, 5000]), time_ns + 1)
            time_ns += 1
    return trace.finish()


@pytest.mark.parametrize("seed", range(4))
def test_counts_are_those_of_merging_every_event(weft, tmp_path, seed):
    trace = write_busy(tmp_path, seed)
    merged = weft.rows("stats", "--by", KEYS, "--filter", "cpu >= 0", trace)
    assert len(merged) > 500
    for threads in 1, 3:
        assert weft.rows("stats", "--by", KEYS, "-j", threads, trace) == merged


def test_a_short_table_has_the_top_rows_and_counts_the_rest(weft, tmp_path):
    trace = write_busy(tmp_path, 0)
    whole = weft("stats", "--by", KEYS, "--limit", 0, trace).stdout.splitlines()
    short = weft("stats", "--by", KEYS, "--limit", 20, trace).stdout.splitlines()
    assert [line.split() for line in short[:21]] == [line.split() for line in whole[:21]]
    assert f"{len(weft.rows('stats', '--by', KEYS, trace)) - 20:,} more rows" in short[21]
