"""An index that scouts make is the one that a plain replay makes, and so are all answers."""

import pytest

from history import scenes
from history.busy_host import BusyHost
from kernel.script import Script
from kernel.simulation import Simulation, write_chaos
from support.command import BUILD, Command

CAUSES, RAISES, CONTEXTS = 1, 2, 4
THREADS = 7  # enough for scouts
QUESTIONS = ["report", "why", "top", "cpus --by cpu", "stats --by cpu,thread,mode,submode",
             "syscalls --by thread,syscall,error", "irq --raised", "sched --by thread,wait",
             "io --by disk,thread", "top --filter state.mode==user", "top --by cgroup", "memory"]
RECORDINGS = ["workload-known", "kernel-ust", "lost-events", "lost-packets", "snapshot-overwrite",
              "rotation", "three-vms", "known-perf", "known-perf-zstd", "known-dat7", "known-text",
              "lost-perf", "lost-dat", "explain-perf", "explain-dat"]

pytestmark = pytest.mark.threaded


def compare(trace, slice_bytes, topics):
    """The number of borders, and of the runs that the true state ended with scouts and without."""
    done = Command(BUILD / "tests/history/compare_index")(trace, slice_bytes, topics)
    return [int(word) for word in done.stdout.split()]


def check_indexes(trace, slice_sizes):
    return sum(compare(trace, slice_bytes, topics)[0] for slice_bytes in slice_sizes
               for topics in (0, CAUSES | RAISES | CONTEXTS))


def check_answers(weft, slice_bytes, trace, questions):
    for question in questions:
        arguments = *question.split(), "--format", "json", "--no-index", trace
        plain = weft(*arguments, "-j", 1, status=None)
        scouted = weft(*arguments, "-j", THREADS, status=plain.returncode,
                       env={"WEFT_SLICE_BYTES": str(slice_bytes)})
        assert (scouted.stdout, scouted.stderr) == (plain.stdout, plain.stderr), question


# In the hosts of other seeds a dead thread changes, and then no replay keeps an index.
@pytest.mark.parametrize("seed", sorted({*range(32), 35, 827} - {7, 11, 12, 13, 14, 19, 21, 25}))
def test_every_border_of_a_busy_host(tmp_path, seed):
    assert check_indexes(BusyHost(tmp_path, seed).path, [7, 60, 500]) > 50


@pytest.mark.parametrize("seed", [0, 15])
def test_every_border_of_a_cut(weft, tmp_path, seed):
    """It begins with open calls and raised softirqs."""
    host = BusyHost(tmp_path / "whole", seed)
    weft("convert", "--to", "ctf", "--begin", f"{host.now_ns // 4}ns", "-o", tmp_path / "cut",
         host.path)
    assert check_indexes(tmp_path / "cut", [7, 60]) > 50


@pytest.mark.parametrize("scene", scenes.OF_LTTNG + scenes.OF_PERF, ids=lambda each: each.__name__)
def test_every_border_of_a_scene(tmp_path, scene):
    assert check_indexes(scenes.write_scene(tmp_path, scene), [25, 60]) > 10


def test_a_late_wake_sees_the_last_run_of_its_cpu(tmp_path):
    assert check_indexes(scenes.write_late_wake_of_second_session(tmp_path), [25, 60]) > 10


def test_a_cpu_is_recorded_again_in_a_second_session(weft, tmp_path):
    for session, begin_ns in enumerate([10**9, 5 * 10**9]):
        script = Script(tmp_path / f"session{session}")
        for step in range(4):
            time_ns = begin_ns + step * 10**9 // 2
            for cpu in range(2 + (session == 0)):
                script.wake(cpu, time_ns, 5 + cpu, target_cpu=cpu)
                script.switch(cpu, time_ns + 10, 0, 5 + cpu)
                script.switch(cpu, time_ns + 20, 5 + cpu, 0)
        script.finish()
    assert "is not recorded" not in weft("top", tmp_path).stderr


def test_the_annex_is_the_same_after_an_index_of_other_events(cache, tmp_path):
    trace = scenes.write_scene(tmp_path / "trace",
                               scenes.loss_is_met_at_an_event_that_only_locks_reads)
    cache(1, "locks", trace)
    [index], annexes = cache.indexes(), []
    for threads in 1, THREADS:
        cache(1, "report", "-j", threads, trace)
        [annex] = {*cache.indexes()} - {index}
        annexes.append(annex.read_bytes())
        annex.unlink()
    assert annexes[0] == annexes[1]


@pytest.mark.parametrize("seed", range(3))
def test_every_border_of_a_host_that_makes_no_sense(tmp_path, seed):
    assert check_indexes(Simulation(tmp_path / "lossy", seed, is_lossy=True).path, [1, 30]) > 0
    assert check_indexes(write_chaos(tmp_path / "chaos", seed), [1, 30]) > 0


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_border_of_a_recording(weft, unpacked, name):
    assert check_indexes(unpacked(name), [300, 20_000]) > 0
    check_answers(weft, 3000, unpacked(name), ["report", "top"])


@pytest.mark.parametrize("seed", [*range(6), 28, 35])  # in the last two, execs move a thread twice
def test_answers(weft, tmp_path, seed):
    check_answers(weft, 100, BusyHost(tmp_path, seed).path, QUESTIONS)


@pytest.mark.parametrize("seed", [*range(7), 8])
def test_a_stored_report_is_the_same(cache, tmp_path, seed):
    """It has every series of waits, of which a report shows one."""
    trace, rows = BusyHost(tmp_path / "trace", seed).path, []
    for options in ("-j", 1, "--no-index"), ("-j", THREADS):
        stored = tmp_path / f"stored{len(rows)}"
        cache(100, "report", "--partial", "-o", stored, *options, trace)
        rows.append(stored.read_text())
    assert rows[0] == rows[1]
    assert len(cache.indexes()) == 2


def write_steady(folder, rounds):
    script = Script(folder, events_per_packet=100)
    for time_ns in range(1000, 1000 * rounds, 1000):
        for cpu in range(2):
            script.wake(cpu, time_ns, 10 + cpu, target_cpu=cpu)
            script.switch(cpu, time_ns + 100, 0, 10 + cpu)
            script.call(cpu, time_ns + 200, time_ns + 300, "read")
            script.switch(cpu, time_ns + 400, 10 + cpu, 0)
    return script


def test_scouts_spare_the_true_state_most_switches(tmp_path):
    _, scouted, plain = compare(write_steady(tmp_path, 8000).finish(), 1000, 0)
    assert plain > 30_000
    assert scouted < plain / 5


def test_a_leg_of_too_many_notes_is_left_to_the_fold(tmp_path):
    script = write_steady(tmp_path, 2)
    payload = script.payload("sched_waking", tid=20, comm="t20")
    for time_ns in range(10_000, 110_000):
        script.emit_bytes(0, time_ns, "sched_waking", payload)
    script.switch(0, 200_000, 0, 20)
    assert compare(script.finish(), 400_000, 0)[0] > 3


def test_an_event_after_the_next_packet_began_is_not_lost(weft, cache, tmp_path):
    """No seek would find it."""
    script = write_steady(tmp_path / "trace", 600)
    for packets in script._streams.values():
        for earlier, packet in zip(packets, packets[1:]):
            packet.begin_ns = earlier.begin_ns + 1000
    trace = script.finish()
    check_answers(weft, 100, trace, ["top", "syscalls"])
    cache(100, "top", "-j", 1, trace)
    assert not cache.indexes()
