"""The critical path on one host, in staged traces."""

import random

import pytest

from support.scene import (BLOCK, DEAD, ORIGIN_NS, RCU, RUNNABLE, SDA, TIMER, UNINTERRUPTIBLE,
                           Scene, reply, request, window)

IDLE = "CPU still idle"


def sleep_until_woken(scene):
    """`main` is off CPU 0 from 200 to 600, where the test wakes it."""
    scene.run(100, 200, 0, 1)
    scene.run(600, 700, 0, 1)


def test_wait_for_a_thread_becomes_its_path(weft, scene, path_of):
    sleep_until_woken(scene)
    scene.run(100, 250, 1, 2)
    scene.wake_by_timer(400, 1, 2)
    scene.run(420, 700, 1, 2)
    scene.wake(500, 1, 1)
    trace = scene.finish()

    assert path_of(trace, 1, 150, 650) == [
        (150, "main", "running", None), (200, "worker", "running", None),
        (250, "worker", "timer", None), (400, "worker", "woken", IDLE),
        (420, "worker", "running", None), (500, "main", "woken", IDLE),
        (600, "main", "running", None)]
    assert [row["depth"] for row in weft.rows("why", "--thread", 1, *window(150, 650), trace)] == [
        0, 1, 1, 1, 1, 0, 0]


def test_wake_after_the_window_still_explains_it(scene, path_of):
    sleep_until_woken(scene)
    scene.wake_by_timer(500, 0, 1)
    assert path_of(scene.finish(), 1, 300, 310) == [(300, "main", "timer", None)]


def test_preemption_names_each_holder(weft, scene, path_of):
    scene.switch(100, 0, 0, 1)
    scene.switch(200, 0, 1, 3, RUNNABLE)
    scene.switch(300, 0, 3, 2)
    scene.switch(450, 0, 2, 1)
    scene.switch(500, 0, 1, 0)
    trace = scene.finish()

    assert path_of(trace, 1, 200, 450) == [(200, "main", "preempted", "CPU held by hog (3)"),
                                           (300, "main", "preempted", "CPU held by worker (2)")]
    assert [row["holder_tid"] for row in weft.rows("why", "--thread", 1, trace)] == [
        None, 3, 2, None]


@pytest.mark.parametrize("context, state, detail", [
    (lambda scene: scene.softirq(490, 510, 1, TIMER), "timer", None),
    (lambda scene: scene.softirq(490, 510, 1, BLOCK), "disk", None),
    (lambda scene: scene.softirq(490, 510, 1, RCU), "interrupt", "RCU"),
    (lambda scene: scene.irq(490, 510, 1, "i8042"), "interrupt", "i8042"),
    (lambda scene: (scene.softirq(480, 520, 1, TIMER), scene.irq(490, 510, 1, "i8042")),
     "interrupt", "i8042"),
])
def test_interrupted_thread_is_not_blamed(scene, path_of, context, state, detail):
    sleep_until_woken(scene)
    scene.run(100, 700, 1, 3)
    context(scene)
    scene.wake(500, 1, 1)
    assert path_of(scene.finish(), 1, 200, 500) == [(200, "main", state, detail)]


def test_wake_from_idle_is_an_interrupt_that_was_not_traced(scene, path_of):
    sleep_until_woken(scene)
    scene.wake(500, 0, 1)
    assert path_of(scene.finish(), 1, 200, 500) == [(200, "main", "interrupt", "not traced")]


@pytest.mark.parametrize("is_named, disk", [(True, "sda"), (False, "8:0")])
def test_disk_wait_names_the_call_and_the_request(weft, scene, is_named, disk):
    sleep_until_woken(scene)
    scene.call(150, 650, 0, "fsync")
    scene.wake_by_disk(500, 0, 1, sector=4096)
    if is_named:
        scene.emit(50, 0, "lttng_statedump_block_device", dev=SDA, diskname="sda")
    [row] = weft.rows("why", "--thread", 1, *window(200, 500), scene.finish())
    assert (row["state"], row["syscall"], row["detail"], row["sector"]) == (
        "disk", "fsync", disk, 4096)


def test_thread_woken_on_its_way_out_keeps_its_waker(scene, path_of):
    sleep_until_woken(scene)
    scene.run(100, 700, 1, 2)
    scene.wake(195, 1, 1)
    scene.wake(210, 0, 1, "sched_wakeup")
    assert path_of(scene.finish(), 1, 200, 600) == [(200, "worker", "running", None),
                                                    (210, "main", "woken", IDLE)]


def test_time_before_birth_is_the_parents_and_after_death_unknown(scene, path_of):
    scene.run(100, 900, 0, 1)
    scene.fork(300, 0, 1, 2)
    scene.wake(310, 0, 2, "sched_wakeup_new")
    scene.run(400, 500, 1, 2, DEAD)
    assert path_of(scene.finish(), 2, 0, 600) == [
        (0, "main", "unknown", "before its trace"), (100, "main", "running", None),
        (310, "worker", "woken", IDLE), (400, "worker", "running", None),
        (500, "worker", "unknown", "after its exit")]


def test_reused_tid_means_the_thread_that_had_it_in_the_window(scene, path_of):
    scene.run(100, 900, 0, 1)
    scene.run(100, 200, 1, 2, DEAD)
    scene.fork(300, 0, 1, 2)
    scene.wake(310, 0, 2, "sched_wakeup_new")
    scene.names[2] = "heir"
    scene.run(400, 500, 1, 2)
    trace = scene.finish()
    assert path_of(trace, 2, 120, 180) == [(120, "worker", "running", None)]
    assert path_of(trace, 2, 420, 480) == [(420, "heir", "running", None)]


def test_wait_without_a_wake_is_unknown(scene, path_of):
    sleep_until_woken(scene)
    scene.run(800, 900, 0, 2)
    assert [(begin, state) for begin, _, state, _ in path_of(scene.finish(), 1, 150, 1000)] == [
        (150, "running"), (200, "unknown"), (600, "running"), (700, "unknown"), (900, "unknown")]


def test_nothing_is_followed_across_lost_events(scene, path_of):
    sleep_until_woken(scene)
    scene.run(100, 700, 1, 2)
    scene.lose(300, 400, 1, 5)
    scene.wake(500, 1, 1)
    steps = path_of(scene.finish(), 1, 200, 500)
    assert {(thread, state) for _, thread, state, _ in steps} == {("main", "unknown")}


def test_loopback_packet_leads_to_its_sender(weft, scene, path_of):
    sleep_until_woken(scene)
    scene.run(100, 700, 1, 2)
    scene.send(400, 1, request(1))
    scene.receive(498, 0, request(1), 1)
    trace = scene.finish()

    assert path_of(trace, 1, 200, 500) == [(200, "worker", "running", None),
                                           (400, "main", "network", "within the host")]
    assert weft.rows("why", "--thread", 1, *window(400, 500), trace)[0]["uncertainty_ns"] == 0


@pytest.mark.parametrize("flight_ns", [98, 300_000_000])
def test_loopback_packet_in_a_long_trace_is_found_however_long_it_flew(scene, path_of, flight_ns):
    at_ns = 10**9
    scene.run(100, 200, 0, 1)
    scene.run(100, 3 * at_ns, 1, 2)
    scene.send(at_ns - flight_ns, 1, request(1))
    scene.receive(at_ns, 0, request(1), 1)
    scene.run(at_ns + 100, 3 * at_ns, 0, 1)
    assert path_of(scene.finish(), 1, at_ns - 50, at_ns) == [
        (at_ns - 50, "main", "network", "within the host")]


def test_packet_sent_by_a_softirq_leads_to_what_that_received(scene, path_of):
    sleep_until_woken(scene)
    scene.run(100, 700, 1, 2)
    scene.send(300, 1, request(1))
    scene.receive(400, 1, request(1))
    scene.send(401, 1, reply(1))
    scene.receive(498, 0, reply(1), 1)
    assert [step[:3] for step in path_of(scene.finish(), 1, 200, 500)] == [
        (200, "worker", "running"), (300, "main", "network"), (401, "main", "network")]


def test_packet_from_elsewhere_is_all_network(weft, scene, path_of):
    sleep_until_woken(scene)
    scene.receive(498, 0, request(1), 1)
    trace = scene.finish()

    assert path_of(trace, 1, 200, 500) == [(200, "main", "network", "from an unknown sender")]
    assert "sending is in no trace" in weft("why", "--thread", 1, trace).stderr


@pytest.mark.parametrize("wake, advice", [
    (None, "record sched_waking"),
    ("sched_wakeup", "without sched_waking"),
    ("sched_waking", "record irq_* and timer_*"),
])
def test_missing_events_are_named(weft, tmp_path, wake, advice):
    scene = Scene(tmp_path, declared=())
    sleep_until_woken(scene)
    if wake:
        scene.wake(500, 0, 1, wake)
    [warning] = weft.json("why", "--thread", 1, scene.finish())["warnings"]
    assert advice in warning


def test_long_chain_is_followed_to_its_end(weft, scene):
    length = 5000
    for tid in range(1, length + 1):
        scene.run(10 * tid, 10 * tid + 5, 0, tid)
        turn_ns = 10**6 + 10 * (length - tid)
        scene.run(turn_ns, turn_ns + 5, 0, tid)
        if tid > 1:
            scene.wake(turn_ns + 2, 0, tid - 1)
    scene.wake_by_timer(10**6 - 5, 0, length)
    rows = weft.rows("why", "--thread", 1, *window(10**5, 2 * 10**6), scene.finish())
    assert (rows[0]["tid"], rows[0]["state"], rows[0]["depth"]) == (length, "timer", length - 1)


@pytest.mark.parametrize("seed", range(8))
def test_steps_tile_any_window_of_a_trace_that_makes_no_sense(scene, path_of, seed):
    dice = random.Random(seed)
    running = [0, 0, 0]
    for time_ns in range(100, 6000, 10):
        cpu, tid, choice = dice.randrange(3), dice.randrange(1, 6), dice.random()
        if choice < 0.45:
            following = dice.choice([0, tid, tid])
            state = dice.choice([RUNNABLE, 1, 1, UNINTERRUPTIBLE])
            scene.switch(time_ns, cpu, running[cpu] if choice > 0.02 else tid, following, state)
            running[cpu] = following
        elif choice < 0.85:
            scene.wake(time_ns, cpu, tid)
        elif choice < 0.99:
            scene.send(time_ns - dice.randrange(-50, 90), dice.randrange(3), request(time_ns))
            scene.receive(time_ns, cpu, request(time_ns), tid)
        else:
            scene.fork(time_ns, cpu, running[cpu] or 1, tid)
    trace = scene.finish()

    for tid in range(1, 6):
        begin_ns = dice.randrange(3000)
        assert len(path_of(trace, tid, begin_ns, begin_ns + dice.randrange(1, 4000))) > 0


def test_summary_ranks_the_sums_of_the_steps(weft, scene):
    for start_ns, sleep_ns in (0, 300), (1000, 500):
        scene.run(start_ns + 100, start_ns + 200, 0, 1)
        scene.wake_by_timer(start_ns + 200 + sleep_ns, 0, 1)
    scene.run(2000, 2100, 0, 1)
    rows = weft.rows("why", "--thread", 1, "--summary", scene.finish())
    assert [(row["state"], row["total_ns"], row["segments"]) for row in rows] == [
        ("woken", 900, 2), ("timer", 800, 2), ("running", 300, 3)]


def test_window_defaults_to_the_life_of_the_thread(weft, scene):
    scene.run(100, 900, 0, 1)
    scene.fork(300, 0, 1, 2)
    scene.run(400, 500, 1, 2, DEAD)
    rows = weft.rows("why", "--thread", 2, scene.finish())
    assert (rows[0]["begin_ns"], rows[-1]["end_ns"]) == (ORIGIN_NS + 300, ORIGIN_NS + 500)
