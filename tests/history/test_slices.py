"""No answer depends on the slices, the index or the threads."""

import random

import pytest

from kernel.simulation import Simulation, write_chaos
from support.scene import DEAD, Scene, window as between

WRITERS = {
    "whole": lambda folder, seed: Simulation(folder, seed, steps=600).path,
    "lossy": lambda folder, seed: Simulation(folder, seed, is_lossy=True, steps=600).path,
    "chaos": write_chaos,
}
QUESTIONS = [
    "report", "top", "cpus", "stats --by cpu,thread,mode,submode", "stats --by thread,mode,event",
    "syscalls --by thread,syscall,error", "syscalls --filter event=='*_entry_*'", "irq --raised",
    "irq --filter event=='*_entry'", "sched --by thread,wait,priority", "io --by thread,file",
    "top --filter state.mode==user", "count --filter state.mode==syscall", "memory",
    "io --by disk,direction,thread", "io --by disk --filter event=='*_issue'",
    "io --by thread,syscall --latency",
]


def windows(weft, trace, dice, count):
    """With ends on events, which is where borders lie, and next to them."""
    times = [int(line.split(",")[0]) for line in
             weft("convert", "--to", "csv", trace).stdout.splitlines()[1:] if line[:1].isdigit()]
    for _ in range(count):
        first = dice.randrange(len(times))
        last = min(len(times) - 1, first + dice.choice([0, 3, 100, len(times) // 2]))
        begin_ns, end_ns = sorted(times[at] + dice.choice([-1, 0, 1]) for at in (first, last))
        yield "--begin", f"{begin_ns}ns", "--end", f"{end_ns}ns"


def check(weft, cache, slice_bytes, trace, questions):
    for question in questions:
        arguments = *question, "--format", "json", trace
        plain = weft(*arguments, "-j", 1, "--no-index")
        assert cache(slice_bytes, *arguments, "-j", 3) == (plain.stdout, plain.stderr), question


@pytest.mark.threaded
@pytest.mark.parametrize("seed, slice_bytes", [(0, 1), (1, 1), (2, 700)])
@pytest.mark.parametrize("kind", WRITERS)
def test_built_traces(weft, cache, facts, tmp_path, kind, seed, slice_bytes):
    trace = WRITERS[kind](tmp_path / "trace", seed)
    some = list(windows(weft, trace, random.Random(seed), len(QUESTIONS)))
    questions = [question.split() for question in QUESTIONS]
    check(weft, cache, slice_bytes, trace,
          questions + [(*question, *window) for question, window in zip(questions, some)]
          + [(*facts, *window) for window in some])
    assert cache.indexes() or kind == "chaos"


@pytest.mark.parametrize("name", [
    "workload-known", "kernel-ust", "lost-events", "lost-packets", "snapshot-overwrite",
    "rotation"])
def test_recordings(weft, cache, facts, unpacked, name):
    trace = unpacked(name)
    some = list(windows(weft, trace, random.Random(name), 4))
    check(weft, cache, 500, trace,
          [["report"], ["top"], *((*facts, *window) for window in some),
           *((*question.split(), *some[0]) for question in QUESTIONS)])
    assert cache.indexes()


@pytest.mark.parametrize("kind", WRITERS)
def test_paths_and_pages(weft, cache, tmp_path, kind):
    trace = WRITERS[kind](tmp_path / "trace", 3)
    cache(1, "report", trace)
    some = list(windows(weft, trace, random.Random(3), 6))
    tids = [row["tid"] for row in weft.rows("top", trace) if row["tid"]]
    check(weft, cache, 1, trace,
          [("why", "--thread", tid, *window) for tid, window in zip(tids, some)])
    page = tmp_path / "page.html"
    for window in (), *(window for window in some if window[1] != window[3]):
        pages = []
        for index in (), ("--no-index",):
            cache(1, "view", "-o", page, *window, *index, trace)
            pages.append(page.read_bytes())
            page.unlink()
        assert pages[0] == pages[1], window


@pytest.mark.parametrize("seed, slice_bytes", [(4, 1), (5, 700)])
@pytest.mark.parametrize("kind", WRITERS)
def test_every_wait_of_a_window_is_found_from_a_border(weft, cache, tmp_path, kind, seed,
                                                       slice_bytes):
    """A stored result has all series of waits, of which a report shows one."""
    trace, stored = WRITERS[kind](tmp_path / "trace", seed), tmp_path / "stored"
    cache(slice_bytes, "report", trace)
    for window in windows(weft, trace, random.Random(seed), 12):
        rows = []
        for index in (), ("--no-index",):
            cache(slice_bytes, "report", "--partial", "-o", stored, "-j", 1, *window, *index, trace)
            rows.append(sorted(stored.read_text().splitlines()))
            stored.unlink()
        assert rows[0] == rows[1], window
    check(weft, cache, slice_bytes, trace, [["report"], ["why"]])


def become_the_tracer(scene):
    """The waker has woken before, when its process had another name."""
    for tid in 2, 3:
        scene.emit(1, 1, "lttng_statedump_process_state", tid=tid, pid=3, name="t", status=5)
    scene.run(10, 900, 1, 2)
    scene.run(20, 30, 0, 5)
    scene.wake(40, 1, 5)
    scene.names[3] = "lttng-sessiond"
    scene.run(50, 60, 0, 3)
    scene.wake(800, 1, 1)


def exit_and_wake_early(scene):
    """The waker is gone before its wake takes effect."""
    scene.run(10, 190, 1, 2, DEAD)
    scene.emit(170, 1, "sched_process_exit", comm="t", tid=2)
    scene.wake(180, 1, 1)
    scene.wake(800, 0, 1, "sched_wakeup")


@pytest.mark.parametrize("stage", [become_the_tracer, exit_and_wake_early])
def test_a_waker_is_judged_alike_from_a_border(weft, cache, tmp_path, stage):
    scene = Scene(tmp_path)
    stage(scene)
    scene.run(70, 80, 0, 4)
    scene.run(100, 200, 0, 1)
    scene.wake(110, 0, 4)
    for begin_ns in 300, 400, 500:
        scene.run(begin_ns, begin_ns + 10, 2, 6)
    scene.run(850, 900, 0, 1)
    trace = scene.finish()
    cache(1, "report", trace)
    rows = []
    for index in (), ("--no-index",):
        stored = tmp_path / f"stored{len(index)}"
        cache(1, "report", "--partial", "-o", stored, *between(700, 1000), *index, trace)
        rows.append(sorted(stored.read_text().splitlines()))
    assert rows[0] == rows[1]


@pytest.mark.parametrize("test", ["state.pid > 0", "state.mode == user && state.tid > 0"])
def test_events_of_a_window_have_the_same_state(weft, cache, tmp_path, test):
    for host in 0, 1:
        Simulation(tmp_path / "in" / f"host{host}", host, steps=600)
    cache(1, "top", tmp_path / "in")
    for window in windows(weft, tmp_path / "in", random.Random(0), 5):
        arguments = "print", "--filter", test, *window, tmp_path / "in"
        assert cache(1, *arguments)[0] == weft(*arguments, "--no-index").stdout
