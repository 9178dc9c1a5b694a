"""What the report chooses to say, and what it leaves out."""

import pytest

from support.kernel_trace import KernelTrace
from support.scene import DEAD, RUNNABLE, SDA, UNINTERRUPTIBLE, Scene, ask
from support.told import sections


def worst_calls(weft, trace):
    return [(row["name"], row["duration_ns"])
            for row in weft.json("report", trace)["latencies"]["rows"]
            if row["kind"] == "system call"]


@pytest.mark.parametrize("name", ["shop-ust", "Client manageme", "lttng-consumerd", "perf"])
def test_tracer_is_never_the_headline(weft, scene, name):
    scene.names[2] = name
    ask(scene, 1, 100, [1000] * 3)
    ask(scene, 2, 100, [10**6] * 30, "write")
    scene.run(10**8, 10**9, 2, 2)
    trace = scene.finish()
    told = sections(weft("report", trace).stdout)

    assert weft.json("report", trace)["why"]["tid"] == 1
    assert name not in str(told)
    assert told["Where the time went"][-1].startswith(
        "Not shown: the tracer itself, which ran for 9")


def test_wait_for_the_tracer_does_not_stand_out(weft, scene):
    scene.names[102] = "lttng"
    ask(scene, 1, 100, [1000] * 3)
    ask(scene, 2, 100, [10**6] * 30)
    assert weft.json("report", scene.finish())["why"]["tid"] == 1


def test_worst_call_is_found_behind_any_number_of_idle_ones(weft, scene):
    scene.run(0, 10**7, 0, 1)
    for number in range(1100):
        scene.call(5000 * number + 1, 5000 * number + 4000, 0, "epoll_wait")
    scene.call(9 * 10**6, 9 * 10**6 + 300, 0, "fsync")
    scene.call(9 * 10**6 + 500, 9 * 10**6 + 700, 0, "epoll_ctl")
    assert worst_calls(weft, scene.finish()) == [("fsync", 300), ("epoll_ctl", 200)]


def test_read_counts_if_it_waited_for_a_disk_and_not_if_for_work(weft, scene):
    ask(scene, 1, 100, [10**6])
    scene.run(100, 200, 2, 2, UNINTERRUPTIBLE)
    scene.call(150, 950, 2, "read")
    scene.wake_by_disk(800, 2, 2)
    scene.run(900, 1000, 2, 2)
    assert worst_calls(weft, scene.finish()) == [("read", 800)]


def test_read_counts_if_it_waited_for_a_reply(weft, service):
    assert [name for name, _ in worst_calls(weft, service)] == ["read", "fsync"]


def test_command_of_many_short_threads_is_ranked(weft, scene):
    scene.run(0, 500, 0, 1)
    for tid in range(10, 40):
        scene.names[tid] = "tar"
        scene.run(100 * tid, 100 * tid + 50, 0, tid, DEAD)
        scene.call(100 * tid + 1, 100 * tid + 2, 0, "write", ret=100)
    scene.call(1, 2, 0, "write", ret=1000)
    trace = scene.finish()
    told = sections(weft("report", trace).stdout)
    by_command = weft.rows("top", "--by", "command", trace)

    assert told["Where the time went"][1].startswith("tar 1.500 us")
    assert told["Heaviest users"][1:] == ["bytes written 2.930 KiB tar, in 30 threads"]
    assert weft.json("report", trace)["commands"]["rows"] == by_command
    assert weft.json("report", "--by", "command", trace)["top"]["rows"] == by_command


@pytest.fixture
def crowded(scene):
    """Nine threads take turns on the one CPU, while `main` waits for the first of them."""
    scene.switch(0, 0, 0, 1)
    scene.switch(100, 0, 1, 10, UNINTERRUPTIBLE)
    for turn in range(18):
        scene.switch(200 + 100 * turn, 0, 10 + turn % 9, 10 + (turn + 1) % 9, RUNNABLE)
    scene.wake(2000, 0, 1)
    scene.switch(2000, 0, 10, 1, RUNNABLE)
    scene.switch(2100, 0, 1, 0)
    return scene.finish()


def test_causes_are_added_up_by_kind(weft, crowded):
    kinds = weft.json("report", crowded)["why"]["kinds"]["rows"]
    assert kinds == [{"kind": "wait_cpu", "total_ns": 1600}, {"kind": "running", "total_ns": 300}]
    assert "by kind: 84.2% waiting for a CPU, 15.8% running." in weft("report", crowded).stdout


def test_host_that_is_short_of_cpus_is_said_to_be(weft, crowded):
    assert sections(weft("report", crowded).stdout)["Short of CPUs"][0] == (
        "box was short of CPUs: its 1 CPU was 100.0% busy.")


def test_busy_host_without_a_queue_is_not_short_of_cpus(weft, scene):
    scene.run(0, 1000, 0, 1)
    assert weft.json("report", scene.finish())["cpu_queues"]["rows"] == []


def test_idle_host_is_not_short_of_cpus(weft, scene):
    scene.run(0, 10, 0, 1)
    scene.wake(20, 0, 1)
    scene.run(9000, 9010, 0, 1)
    assert weft.json("report", scene.finish())["cpu_queues"]["rows"] == []


def test_idle_worker_that_a_disk_wakes_does_not_stand_out(weft, scene):
    ask(scene, 1, 100, [1000])
    scene.run(100, 200, 2, 2)
    scene.wake_by_disk(90000, 2, 2)
    scene.run(91000, 92000, 2, 2)
    assert weft.json("report", scene.finish())["why"]["tid"] == 1


def test_wait_for_a_child_to_exit_does_not_stand_out_without_system_calls(weft, scene):
    scene.run(100, 200, 0, 1, UNINTERRUPTIBLE)
    scene.wake_by_disk(900, 0, 1)
    scene.run(1000, 1100, 0, 1)
    scene.run(10, 20, 2, 3)
    scene.run(100, 200, 1, 2)
    scene.wake(150, 1, 3)
    scene.run(300, 10**6, 2, 3, DEAD)
    scene.emit(10**6 - 20, 2, "sched_process_exit", comm="hog", tid=3)
    scene.wake(10**6 - 10, 2, 2)
    scene.run(10**6, 10**6 + 100, 1, 2)
    assert weft.json("report", scene.finish())["why"]["tid"] == 1


def test_all_slow_waits_count(weft, scene):
    waits_ns = [3000] * 1010 + [2500] * 1300 + [100] * 2400
    now_ns = 100
    scene.run(50, 60, 1, 2)
    for wait_ns in waits_ns:
        scene.run(now_ns, now_ns + 10, 0, 1, UNINTERRUPTIBLE)
        if wait_ns == 2500:
            scene.emit(now_ns + 5, 0, "block_rq_issue", dev=SDA, sector=64, nr_sector=8, rwbs=1)
        now_ns += 10 + wait_ns
        (scene.wake_by_disk if wait_ns == 2500 else scene.wake_by_timer)(now_ns - 5, 0, 1)
    scene.run(now_ns, now_ns + 10, 0, 1)
    slow = weft.json("report", scene.finish())["why"]["slow"]["rows"]
    assert [(row["state"], row["waits"]) for row in slow] == [("disk", 1300), ("timer", 1010)]


def test_fatal_error_is_shown_with_its_source_and_code(weft, tmp_path):
    trace = KernelTrace(tmp_path, "board")
    for time_ns, name, data in (100, "FATAL_SOURCE", 9), (101, "FATAL_CODE", 0x4001F2A8):
        trace.declare(name, "data:x64")
        trace.emit(0, time_ns, name, data=data)
    trace = trace.finish()
    [fatal] = weft.json("report", trace)["fatal"]["rows"]

    assert (fatal["source"], fatal["code"], fatal["time_ns"]) == (9, 0x4001F2A8, 100)
    assert "source 9 (RTEMS_FATAL_SOURCE_EXCEPTION), code 0x4001f2a8" in weft(
        "report", trace).stdout


def test_warnings_come_most_serious_first_and_grouped(weft, tmp_path):
    for host in "a", "b", "z":
        scene = Scene(tmp_path, host)
        scene.run(0, 1000, 0, 1)
        for begin_ns in (200, 400, 600) if host == "z" else ():
            scene.irq(begin_ns - 20, begin_ns - 10, 0, "eth0")
            scene.lose(begin_ns, begin_ns + 50, 0, 7)
        scene.finish()
    lines = weft("report", tmp_path).stderr.splitlines()

    assert "discarded 7 events" in lines[0] and lines[0].endswith("(and 2 more like it)")
    assert "warning: a, b and z: user and system time are unknown" in lines[-1]
    assert ["discarded" in text for text in weft.json("report", tmp_path)["warnings"][:4]] == [
        True, True, True, False]


@pytest.mark.parametrize(("earlier", "call", "stands_out"), [
    (20, "read", True), (2, "read", False), (20, "futex", False)])
def test_request_to_a_busy_server_wakes_nobody_and_still_counts(weft, scene, tmp_path, earlier,
                                                                call, stands_out):
    ask(scene, 1, 100, [1000] * earlier)
    scene.wake_by_timer(99_000, 101, 101)
    scene.run(99_100, 900_100, 101, 101)
    scene.wake_by_timer(99_900, 1, 1)
    scene.run(100_000, 100_030, 1, 1)
    scene.call(100_020, 900_035, 1, call)
    scene.wake(900_000, 101, 1)
    scene.run(900_030, 900_060, 1, 1)
    trace = scene.finish()
    why = weft.json("report", trace)["why"]
    assert (why["duration_ns"], why["count"]) == (
        (800_000, earlier + 1) if stands_out else (1000, earlier))
    sliced = {"WEFT_SLICE_BYTES": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    for jobs in 1, 3:
        assert weft.json("report", "-j", jobs, trace, env=sliced)["why"] == why
