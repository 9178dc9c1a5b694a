"""A cause is charged only where it is possible, and for the time in which it was at work."""

import pytest

from support.scene import NET_RX, SDA, SLEEPING, UNINTERRUPTIBLE, Scene, request

ETIMEDOUT = -110
NO_TIMERS = ("sched_switch", "sched_waking", "irq_handler_entry", "irq_handler_exit",
             "irq_softirq_entry", "irq_softirq_exit")
NAMES = {1: "main", 2: "worker", 3: "hog"}


def staged(tmp_path, declared=NO_TIMERS, state=SLEEPING):
    """With all system calls traced, `main` is off CPU 0 from 200 to 600; `hog` is in user mode."""
    scene = Scene(tmp_path, names=NAMES, declared=declared)
    for number in range(100):
        scene.trace.declare(f"syscall_entry_other{number}", "")
    scene.run(100, 200, 0, 1, state)
    scene.run(600, 700, 0, 1)
    scene.run(100, 700, 1, 3)
    scene.call(110, 120, 1, "read")
    return scene


@pytest.mark.parametrize("call, result, is_in_call, expected", [
    ("futex", ETIMEDOUT, False, ("main", "timer")),
    ("futex", ETIMEDOUT, True, ("main", "timer")),
    ("nanosleep", 0, True, ("main", "timer")),
    ("epoll_wait", 0, True, ("main", "timer")),
    ("epoll_wait", 1, True, ("hog", "running")),
    ("futex", 0, True, ("hog", "running")),
    ("futex", 0, False, ("main", "unknown")),
])
def test_untraced_timer_is_not_the_thread_that_it_interrupted(tmp_path, path_of, call, result,
                                                              is_in_call, expected):
    scene = staged(tmp_path)
    scene.call(150, 650, 0, call, ret=result)
    if is_in_call:
        scene.call(490, 510, 1, "write")
    scene.wake(500, 1, 1)
    assert [step[1:3] for step in path_of(scene.finish(), 1, 200, 500)] == [expected]


def test_timeout_explains_only_the_last_wait_of_its_call(tmp_path, path_of):
    scene = staged(tmp_path)
    scene.call(150, 950, 0, "futex", ret=ETIMEDOUT)
    scene.call(490, 510, 1, "write")
    scene.wake(500, 1, 1)
    scene.wake(800, 0, 1)
    scene.run(900, 1000, 0, 1)
    trace = scene.finish()
    assert path_of(trace, 1, 200, 500) == [(200, "hog", "running", None)]
    assert path_of(trace, 1, 700, 800) == [(700, "main", "timer", None)]


@pytest.mark.parametrize("declared, state", [
    ((*NO_TIMERS, "timer_hrtimer_expire_entry"), SLEEPING), (NO_TIMERS, UNINTERRUPTIBLE)])
def test_page_fault_may_wake_where_no_hidden_timer_could(tmp_path, path_of, declared, state):
    scene = staged(tmp_path, declared, state)
    scene.wake(500, 1, 1)
    assert path_of(scene.finish(), 1, 200, 500) == [(200, "hog", "running", None)]


@pytest.mark.parametrize("woken_ns, expected", [
    (390, ("main", "network")), (500, ("hog", "running"))])
def test_reception_without_an_exit_ends_with_its_call(tmp_path, path_of, woken_ns, expected):
    scene = staged(tmp_path)
    scene.trace.declare("net_if_receive_skb_entry", "skbaddr:x64")
    scene.call(300, 400, 1, "write")
    scene.emit(310, 1, "net_if_receive_skb_entry")
    scene.call(490, 510, 1, "futex")
    scene.wake(woken_ns, 1, 1)
    assert [step[1:3] for step in path_of(scene.finish(), 1, 200, woken_ns)] == [expected]


def test_time_inside_the_receivers_softirq_is_not_the_networks(scene, path_of):
    scene.run(100, 200, 0, 1)
    scene.run(100, 400, 1, 2)
    scene.send(300, 1, request(1))
    scene.softirq(990, 9100, 0, NET_RX)
    scene.packet(1000, 0, "net_if_receive_skb", request(1))
    scene.wake(9000, 0, 1)
    scene.run(9200, 9300, 0, 1)
    assert path_of(scene.finish(), 1, 200, 9000) == [
        (200, "worker", "running", None), (300, "main", "network", "within the host"),
        (1000, "main", "interrupt", "NET_RX")]


def wait_over_two_requests(scene, state, second_ns):
    """`main` is woken at 9000 by the second. The first is in flight from 3000 to 4000."""
    scene.emit(0, 0, "lttng_statedump_block_device", dev=SDA, diskname="sda")
    scene.run(100, 200, 0, 1, state)
    requests = ("issue", 3000, 8), ("complete", 4000, 8), ("issue", second_ns, 64)
    for event, time_ns, sector in requests:
        scene.emit(time_ns, 1, f"block_rq_{event}", dev=SDA, sector=sector, nr_sector=8, rwbs=1)
    scene.wake_by_disk(9000, 0, 1)
    scene.run(9200, 9300, 0, 1)
    return scene.finish()


def test_disk_is_charged_only_while_it_has_requests(scene, path_of):
    trace = wait_over_two_requests(scene, UNINTERRUPTIBLE, 8000)
    idle = "main", "unknown", "disk sda had no request"
    assert path_of(trace, 1, 200, 9000) == [
        (200, *idle), (3000, "main", "disk", "sda"), (4000, *idle), (8000, "main", "disk", "sda")]
    assert path_of(trace, 1, 3500, 4500) == [(3500, "main", "disk", "sda"), (4000, *idle)]


def test_idle_worker_waits_only_for_the_request_that_woke_it(scene, path_of):
    assert path_of(wait_over_two_requests(scene, SLEEPING, 8000), 1, 200, 9000) == [
        (200, "main", "unknown", "before a request to disk sda"), (8000, "main", "disk", "sda")]


def test_moment_between_two_requests_is_the_disks(scene, path_of):
    trace = wait_over_two_requests(scene, UNINTERRUPTIBLE, 4020)
    assert path_of(trace, 1, 3000, 9000) == [(3000, "main", "disk", "sda")]
