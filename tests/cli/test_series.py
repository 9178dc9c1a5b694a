"""A time series is made a few periods at a time, and is still one table."""

import os
import subprocess

import pytest

from robustness.test_every_point import Outcome, fault_after_failure
from support.kernel_trace import KernelTrace

THREADS = 40
TURNS = 4500
TURN_NS = 1000


def write_turns(folder, hostname):
    """Threads take turns on one CPU. Each reads twice in its turn, and the last one sleeps on."""
    trace = KernelTrace(folder, hostname, events_per_packet=1000)
    for turn in range(TURNS):
        now_ns, tid = turn * TURN_NS, 1 + turn % THREADS
        leaving = 1 + (turn - 1) % THREADS if turn else 999
        trace.emit(0, now_ns, "sched_waking", tid=tid, comm=f"t{tid}")
        trace.emit(0, now_ns, "sched_switch", prev_tid=leaving, prev_comm=f"t{leaving}",
                   prev_state=1, next_tid=tid, next_comm=f"t{tid}")
        for begin_ns in now_ns + 100, now_ns + 600:
            trace.emit(0, begin_ns, "syscall_entry_read", fd=turn % 5)
            trace.emit(0, begin_ns + 1 + turn * 7 % 300, "syscall_exit_read", ret=1 + turn % 11)
    return trace.finish()


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("turns")
    return [write_turns(folder / name, name) for name in "ab"]


@pytest.mark.threaded
@pytest.mark.parametrize("question, showing", [
    *(("top --every 15us", showing) for showing in [
        "", "--limit 0", "--limit 10000", "--format json", "--format csv --limit 10000",
        "--sort blocked:asc,thread:desc", "--sort cpu --format csv", "--sort pid,user --limit 0"]),
    ("top --every 7us --begin 3ns --end 3ms --filter state.tid>9", "--format json"),
    ("top --every 1ms --filter state.tid==5000", ""),
    ("syscalls --every 400ns", "--sort p99 --format json"),
    ("syscalls --every 400ns --histogram", "--limit 0"),
    ("io --every 400ns --by thread,file", "--format csv"),
    ("spans --every 400ns --begin-event syscall_entry_read --end-event syscall_exit_read",
     "--format json"),
    ("cpus --every 300ns", "--format csv"),
])
def test_it_equals_the_table_that_is_made_at_once(weft, hosts, tmp_path, question, showing):
    weft(*question.split(), *hosts, "--partial", "-o", tmp_path / "part")
    whole = weft("merge", *showing.split(), tmp_path / "part")
    steps = weft(*question.split(), *showing.split(), *hosts, "-j", 3)
    assert (steps.stdout.splitlines(), steps.stderr) == (whole.stdout.splitlines(), whole.stderr)


@pytest.mark.threaded
def test_it_is_the_same_from_the_slices_of_an_index(weft, hosts):
    question = "top", "--every", "15us", "--format", "csv", hosts[0]
    for _ in "making it", "using it":
        sliced = weft(*question, "-j", 4, env={"WEFT_SLICE_BYTES": "3000"})
        assert sliced.stdout.splitlines() == weft(*question, "--no-index").stdout.splitlines()


@pytest.mark.unsanitized
def test_memory_does_not_follow_the_rows(weft, program, hosts):
    done = subprocess.run([program("time"), "-f", "%M", weft.path, "top", "--every", "150ns",
                           "--end", "4200us", "--limit", "1", hosts[0]],
                          capture_output=True, text=True, check=True)
    periods = 4_200_000 // 150 + 1
    unborn = sum(turn * TURN_NS // 150 for turn in range(THREADS))
    assert f"and {periods * (THREADS + 1) - unborn - 1:,} more rows" in done.stdout
    assert int(done.stderr.split()[-1]) < 48 * 1024


def test_without_room_for_its_rows_it_leaves_no_file(weft, hosts, tmp_path):
    failed = weft("top", "--every", "1us", "--limit", 0, *hosts, "-o", tmp_path / "out", status=1,
                  env={"TMPDIR": str(tmp_path / "absent")})
    assert "absent: cannot create a temporary file (TMPDIR chooses the folder)" in failed.stderr
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("question", ["top --every 15us --sort cpu", "syscalls --every 400ns"])
def test_failed_allocation_ends_cleanly_or_changes_nothing(build, hosts, tmp_path, question):
    def run(**mishap):
        return Outcome(lambda output: [build / "tests/robustness/weft-failing", *question.split(),
                                       "-j1", hosts[0], "-o", output / "table"], tmp_path, **mishap)
    sound = run()
    assert sound.files
    for number in range(1, sound.allocations + 1, sound.allocations // 40 + 1):
        assert not fault_after_failure(run(FAIL_ALLOCATION=str(number)), sound), number
