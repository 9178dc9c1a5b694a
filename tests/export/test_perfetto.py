"""`weft convert --to perfetto`, decoded by protoc."""

import struct

import pytest

from support import perfetto
from support.kernel_trace import KernelTrace, write_ctf
from support.scene import (DEAD, FLIGHT_NS, NET_RX, ORIGIN_NS, ROUND_NS, RUNNABLE, SLEEPING,
                           UNINTERRUPTIBLE, Scene, window, write_service)

CLOCKED = """
    typealias integer { size = 8; signed = false; } := u8;
    trace { major = 1; minor = 8; byte_order = le; };
    clock { name = c; %s };
    stream { event.header := struct { integer { size = 8; map = clock.c.value; } timestamp; }; };
    event { name = "sample"; fields := struct { %s }; };"""


@pytest.fixture
def exported(weft, program, tmp_path):
    def run(*arguments):
        weft("convert", "--to", "perfetto", "-o", tmp_path / "out.pftrace", *arguments)
        return perfetto.decode(program("protoc"), tmp_path / "out.pftrace")
    return run


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path, names={1: "main", 2: "worker"})


def brief(export):
    return [(each.track, each.name, each.begin_ns - ORIGIN_NS,
             each.end_ns and each.end_ns - ORIGIN_NS) for each in export.slices]


def times(events):
    return [event["timestamp"] - ORIGIN_NS for event in events]


def run_times(weft, *arguments):
    total_ns = {}
    for row in weft.rows("top", *arguments):
        if row["cpu_ns"]:
            key = row["host"], row["tid"]
            total_ns[key] = total_ns.get(key, 0) + row["cpu_ns"]
    return total_ns


@pytest.mark.parametrize("state, reported", [
    (RUNNABLE, 0), (256, 0), (SLEEPING, 1), (128, 1), (UNINTERRUPTIBLE, 2), (DEAD, 16)])
def test_switch_says_who_left_in_which_state(exported, scene, state, reported):
    scene.switch(100, 3, 0, 1)
    scene.switch(200, 3, 1, 2, state)
    scene.switch(300, 3, 2, 0)
    scene.irq(400, 410, 3, "eth0")
    switches = exported(scene.finish()).of_kind("sched_switch")

    assert times(switches) == [100, 200, 300] and switches[1]["cpu"] == 3
    assert switches[1]["sched_switch"] == {
        "prev_comm": "main", "prev_pid": 1, "prev_prio": 120, "prev_state": reported,
        "next_comm": "worker", "next_pid": 2, "next_prio": 120}


def test_wake_comes_after_its_thread_has_left_the_cpu(exported, scene):
    scene.run(100, 200, 0, 1)
    scene.run(100, 700, 1, 2)
    scene.wake(195, 1, 1)
    scene.wake(210, 0, 1, "sched_wakeup")
    scene.run(600, 700, 0, 1)
    [wake] = exported(scene.finish()).of_kind("sched_waking")
    assert (times([wake]), wake["cpu"], wake["on_cpu"], wake["pid"], wake["target_cpu"]) == (
        [210], 1, 2, 1, 0)


def test_child_has_the_name_that_it_took_at_exec(exported, scene):
    scene.run(100, 900, 0, 1)
    scene.fork(200, 0, 1, 5)
    scene.names[5] = "main"
    scene.switch(300, 1, 0, 5)
    scene.emit(400, 1, "sched_process_exec", filename="/bin/ls", tid=5, old_tid=5)
    scene.names[5] = "ls"
    scene.switch(500, 1, 5, 0, DEAD)
    export = exported(scene.finish())

    assert [(task["on_cpu"], task["pid"], task["comm"], task["clone_flags"])
            for task in export.of_kind("task_newtask")] == [(1, 5, "ls", 0)]
    assert {"pid": 5, "tid": 5, "thread_name": "ls"} in [
        track.get("thread") for track in export.tracks.values()]


def test_interrupts_nest_and_own_their_events(exported, scene):
    scene.run(100, 900, 0, 1)
    scene.softirq(200, 500, 0, NET_RX)
    scene.irq(300, 400, 0, "eth0")
    scene.emit(350, 0, "kmem_mm_page_alloc", order=2)
    scene.emit(600, 0, "kmem_mm_page_alloc", order=3)
    export = exported(scene.finish())

    assert [{key: event[key] for key in event if "irq" in key} for event in export.kernel[1:5]] == [
        {"softirq_entry": {"vec": NET_RX}}, {"irq_handler_entry": {"irq": 11, "name": "eth0"}},
        {"irq_handler_exit": {"irq": 11, "ret": 1}}, {"softirq_exit": {"vec": NET_RX}}]
    assert times(export.kernel[1:5]) == [200, 300, 400, 500]
    assert [(each.track, each.fields["order"]) for each in export.slices] == [
        ("box/CPU 0", 2), ("thread 1", 3)]


@pytest.fixture
def calls(scene):
    scene.run(100, 300, 0, 1)
    scene.run(500, 900, 1, 1)
    scene.emit(150, 0, "syscall_exit_write", ret=1)
    scene.emit(200, 0, "syscall_entry_read", fd=3, count=64)
    scene.emit(600, 1, "syscall_exit_read", ret=-11)
    scene.emit(650, 1, "syscall_entry_sync")
    scene.emit(700, 1, "syscall_entry_pause")
    return scene.finish()


def test_call_is_a_slice_with_the_fields_of_both_its_ends(exported, calls):
    export = exported(calls)
    assert brief(export) == [
        ("thread 1", "syscall_exit_write", 150, 150), ("thread 1", "read", 200, 600),
        ("thread 1", "syscall_entry_sync", 650, 650), ("thread 1", "pause", 700, None)]
    assert export.slices[1].fields == {"fd": 3, "count": 64, "ret": -11, "buf": 0}


def test_window_clips_runs_and_calls(exported, calls):
    export = exported(*window(250, 550), calls)
    assert brief(export) == [("thread 1", "read", 250, 550)]
    assert times(export.of_kind("sched_switch")) == [250, 300, 500, 550]


def test_filter_on_events_keeps_a_call_by_either_end(exported, calls):
    export = exported("--filter", "ret < 0", calls)
    assert brief(export) == [("thread 1", "read", 200, 600)] and not export.kernel


def test_lost_events_leave_the_cpu_unknown(exported, scene):
    scene.run(100, 200, 0, 1)
    scene.run(300, 700, 0, 2)
    scene.lose(400, 500, 0, 42)
    export = exported(scene.finish())

    assert [each[1:] for each in brief(export)] == [
        ("unknown", 300, 400), ("unknown", 400, 500), ("events lost", 400, 400),
        ("unknown", 500, 700)]
    assert (export.slices[2].track, export.slices[2].fields) == ("box/CPU 0", {"count": 42})
    assert export.run_times() == {("box", 1): 100}


@pytest.fixture
def program_trace(tmp_path):
    trace = KernelTrace(tmp_path / "ust", "box", environment={"domain": "ust"}, context="vtid:s32")
    for name in "app:job_begin", "app:job_end", "app:lone_begin":
        trace.declare(name, "id:u32")
    return trace


def test_begin_and_end_events_pair_on_their_thread(exported, program_trace):
    for time_ns, name, tid in [(50, "job_end", 7), (100, "job_begin", 7), (150, "job_begin", 8),
                               (200, "job_begin", 7), (250, "lone_begin", 7), (300, "job_end", 7),
                               (400, "job_end", 7), (500, "job_end", 8)]:
        program_trace.emit(0, ORIGIN_NS + time_ns, f"app:{name}", vtid=tid)
    assert brief(exported(program_trace.finish())) == [
        ("thread 7/app:job", "app:job_end", 50, 50), ("thread 7/app:job", "app:job", 100, 400),
        ("thread 8/app:job", "app:job", 150, 500), ("thread 7/app:job", "app:job", 200, 300),
        ("thread 7", "app:lone_begin", 250, 250)]


def test_span_does_not_pair_across_lost_events(exported, program_trace):
    program_trace.emit(0, ORIGIN_NS + 100, "app:job_begin", vtid=7)
    program_trace.lose_events(0, 2, ORIGIN_NS + 200, ORIGIN_NS + 300)
    program_trace.emit(0, ORIGIN_NS + 400, "app:job_end", vtid=7)
    assert [each[1:] for each in brief(exported(program_trace.finish()))] == [
        ("app:job", 100, 100), ("events lost", 200, 200), ("app:job_end", 400, 400)]


def test_fields_keep_their_types_and_nesting(exported, tmp_path):
    members = """integer { size = 64; signed = true; } low; integer { size = 64; } high;
        floating_point { exp_dig = 11; mant_dig = 53; align = 8; } real;
        enum : u8 { off, on } mode; struct { u8 pair[2]; string text; } inner; string long_text;"""
    stream = struct.pack("<BqQdB2B", 9, -2**63, 2**64 - 1, 0.25, 1, 4, 5) + b"\xc3\xa9\xff\0"
    trace = write_ctf(tmp_path / "in", CLOCKED % ("", members), stream + b"x" * 20000 + b"\0")
    [instant] = exported(trace).slices
    assert (instant.name, instant.begin_ns) == ("sample", 9)
    assert instant.fields == {"low": -2**63, "high": 2**64 - 1, "real": 0.25, "mode": "on",
                              "inner": {"pair": [4, 5], "text": "é\ufffd"},
                              "long_text": "x" * 20000}


@pytest.mark.parametrize("metadata, cause", [
    (CLOCKED % ("offset_s = -5;", "u8 x;"), "--clock-offset"),
    (CLOCKED.replace("map = clock.c.value; } timestamp", "} other") % ("", "u8 x;"), "no times"),
])
def test_times_that_perfetto_cannot_hold_are_refused(weft, tmp_path, metadata, cause):
    trace = write_ctf(tmp_path / "in", metadata, b"\1\2")
    refused = weft("convert", "--to", "perfetto", "-o", tmp_path / "out", trace, status=1)
    assert cause in refused.stderr and not (tmp_path / "out").exists()


def test_only_an_interrupt_that_no_handler_took_is_unhandled(exported, tmp_path):
    made = KernelTrace(tmp_path / "in")
    made.emit(0, 10, "sched_switch", prev_tid=0, next_tid=5, next_comm="five")
    for result in range(3):
        made.emit(0, 100 + 100 * result, "irq_handler_entry", irq=11, name="eth0")
        made.emit(0, 150 + 100 * result, "irq_handler_exit", irq=11, ret=result)
    exits = exported(made.finish()).of_kind("irq_handler_exit")
    assert [each["ret"] for each in exits] == [0, 1, 1]


def test_packets_flow_between_hosts_on_one_clock(exported, tmp_path):
    service = write_service(tmp_path / "in", 20, {}, {})
    export = exported("--sync", "--sync-reference", "client", *window(0, 5 * ROUND_NS), service)

    assert export.machines == {0: "client", 1: "server"}
    assert sorted((flow["from"].track, flow["to"].track) for flow in export.flows.values()) == (
        5 * [("packets/client", "packets/server")] + 5 * [("packets/server", "packets/client")])
    for flow in export.flows.values():
        assert flow["to"].begin_ns - flow["from"].begin_ns == pytest.approx(FLIGHT_NS, rel=0.1)
    assert not exported("--filter", 'event == "sched_*"', service).flows


@pytest.mark.parametrize("options", [
    (), ("--begin", "+1s", "--end", "+2s"), ("--filter", "state.tid == 101")])
def test_run_times_are_those_of_top(weft, exported, cluster, options):
    expected = run_times(weft, *options, cluster / "node1")
    assert expected and exported(*options, cluster / "node1").run_times() == expected


@pytest.mark.threaded
def test_threads_change_nothing(weft, cluster):
    one, three = (weft("convert", "--to", "perfetto", "-j", jobs, cluster, text=False).stdout
                  for jobs in (1, 3))
    assert one == three


@pytest.mark.parametrize("name", ["workload-known", "snapshot-overwrite", "kernel-ust"])
def test_recording_gives_its_run_times_and_calls(weft, exported, unpacked, name):
    export = exported(unpacked(name))
    [reads] = [row for row in weft.rows("syscalls", unpacked(name)) if row["syscall"] == "read"]
    durations_ns = [each.end_ns - each.begin_ns for each in export.slices
                    if each.name == "read" and each.end_ns]

    assert export.run_times() == run_times(weft, unpacked(name))
    assert (len(durations_ns), sum(durations_ns)) == (reads["count"], reads["total_ns"])
