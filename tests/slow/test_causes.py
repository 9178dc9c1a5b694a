"""Each cause, on a trace that is staged as the kernel would write it."""

import pytest

from support import shop as s
from support.shop import MS, Shop

COLUMNS = "cause", "function", "by_thread", "by_function", "by_cgroup", "detail"
FAULTS = {
    "compute": (s.compute, ("running", "step", None, None, None, None)),
    "sleep": (s.sleep, ("timer", "step", None, None, None, None)),
    "mutex": (s.futex(), ("lock", "step", "janitor", "rebuild", None, "futex 0x601000")),
    "pi": (s.futex(s.LOCK_PI, 0), ("lock", "step", "janitor", "rebuild", None, "futex 0x601000")),
    "convoy": (s.convoy, ("lock", "step", "janitor", "rebuild", None, "futex 0x601000")),
    "future": (s.futex(s.WAIT_BITSET, 0), ("running", "step", "janitor", "rebuild", None, None)),
    "rwsem": (s.rwsem, ("lock", "step", "janitor", "archive", None, f"rwsem {s.RWSEM:#x}")),
    "spin": (s.spin, ("lock", "step", None, None, None, f"spinlock {s.RWSEM:#x}")),
    "fsync": (s.fsync, ("disk", "step", None, None, None, "254:0")),
    "preempt": (s.preempt, ("preempted", "step", "hog", "crunch", "/batch", None)),
    "throttle": (s.throttle, ("throttled", "step", None, None, "/shop", None)),
    "storm": (s.storm, ("interrupt", "step", None, None, None, "NET_RX")),
}


@pytest.mark.parametrize("name", FAULTS)
def test_cause_function_and_culprit(each, write, name):
    fault, expected = FAULTS[name]
    [row] = each(write(Shop().serve(fault)))["rows"]
    assert tuple(row[column] for column in COLUMNS) == expected
    assert (row["key"], row["tid"], row["stack"]) == (21, s.WORKER, "request;step")
    assert row["cause_ns"] >= 44_000_000


def test_answer_is_the_same_however_the_work_is_cut(each, write, tmp_path):
    trace = write(Shop().serve(*(fault for name, (fault, _) in FAULTS.items() if name != "spin"),
                               typical=30))
    answer = each(trace)
    assert len(answer["rows"]) == len(FAULTS) - 1
    sliced = {"WEFT_SLICE_BYTES": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    for jobs in 1, 3:
        assert each("-j", jobs, trace, env=sliced) == answer


def test_lock_says_what_its_holder_waited_for(weft, each, write):
    trace = write(Shop().serve(s.rwsem))
    assert [row["behind"] for row in each(trace)["rows"]] == ["disk"]
    assert "held by janitor in archive, itself waiting for a disk" in weft("slow", trace).stdout


@pytest.mark.parametrize(("call", "result", "then", "holder"), [
    (s.FUTEX, -512, s.futex(), "janitor"), (s.FUTEX, -4, None, None), (s.FLOCK, -512, None, None),
    (s.FLOCK, -512, s.futex(), None)])
def test_sender_of_a_signal_holds_no_lock(each, write, call, result, then, holder):
    # Text tells whose numbers its calls have by the arguments of a futex.
    _, row = each(write(Shop().serve(s.futex(), s.signalled(call, result, then))))["rows"]
    assert (row["cause"], row["by_thread"]) == ("lock", holder)


def test_wait_that_another_request_ends_is_for_a_lock(each, write):
    rows = each(write(Shop().serve(s.latch, s.futex(s.WAIT_BITSET, 0, "request"))))["rows"]
    assert [(row["cause"], row["by_thread"]) for row in rows if row["tid"] == s.WORKER] == [
        ("lock", "other"), ("lock", "janitor")]


@pytest.mark.parametrize(("faults", "cause"), [
    ([s.beside_hog(3 * MS), s.beside_hog(1 * MS), s.beside_hog(4 * MS)], "throttled"),
    ([s.beside_hog(3 * MS), s.beside_hog(30 * MS), s.beside_hog(45 * MS)], "preempted"),
    ([s.beside_hog(3 * MS, leaves="S")] * 3, "preempted"),
])
def test_on_a_busy_cpu_throttling_shows_in_waits_that_follow_its_timer(each, write, faults, cause):
    assert [row["cause"] for row in each(write(Shop().serve(*faults)))["rows"]] == [cause] * 3


@pytest.mark.parametrize(("rival", "priorities", "expected"), [
    (s.HOG, (49, 120), ("throttled", "real-time budget", None)),
    (0, (-1, 120), ("throttled", "real-time budget", None)),
    (s.HOG, (49, 9), ("preempted", None, "/batch")),
    (s.HOG, (100, 139), ("preempted", None, "/batch"))])
def test_real_time_thread_that_gives_way_is_throttled(each, write, rival, priorities, expected):
    def fault(shop, begin, end):
        shop.switch(begin, 0, s.WORKER, rival, priorities=priorities)
        shop.switch(end, 0, rival, s.WORKER, priorities=priorities[::-1])
    [row] = each(write(Shop().serve(fault)))["rows"]
    assert (row["cause"], row["detail"], row["by_cgroup"]) == expected
    assert row["cause_ns"] == 50_000_000


def test_idle_cpu_proves_throttling_without_timers(each, write):
    [row] = each(write(Shop().serve(s.throttle), "hrtimer"))["rows"]
    assert (row["cause"], row["throttled_ns"]) == ("throttled", 50_000_000)


@pytest.mark.parametrize(("moved", "cause"), [(s.WORKER, "unknown"), (s.HOG, "throttled")])
def test_cpu_that_idles_later_proves_throttling_unless_the_thread_moved(each, write, moved, cause):
    def fault(shop, begin, end):
        shop.switch(begin, 0, s.WORKER, s.HOG)
        shop.event(begin + 50, 4, 0, f"sched_migrate_task: comm={s.NAMES[moved]} pid={moved} "
                   "prio=120 orig_cpu=0 dest_cpu=4")
        shop.switch(begin + 100, 0, s.HOG, 0, "S")
        shop.switch(end, 0, 0, s.WORKER)
    assert [row["cause"] for row in each(write(Shop().serve(fault)))["rows"]] == [cause]


@pytest.mark.parametrize(("fault", "without", "advice"), [
    (s.futex(), ("sys_",), "raw_syscalls"),
    (s.fsync, ("block_rq",), "block_rq_complete"),
    (s.fsync, ("sched_waking",), "sched_waking"),
    (s.sleep, ("hrtimer", "sys_"), "timer:"),
    (s.compute, ("sched_switch",), "sched_switch"),
])
def test_missing_events_make_the_cause_unknown(each, write, fault, without, advice):
    answer = each(write(Shop().serve(fault), *without))
    assert [(row["cause"], row["function"]) for row in answer["rows"]] == [("unknown", "step")]
    assert any(advice in warning for warning in answer["warnings"])


def test_deep_sleep_that_a_program_ends_is_a_lock_only_where_contention_is_recorded(each, write):
    shop = Shop().serve(s.rwsem)
    shop.lines = [line for line in shop.lines if "contention_" not in line[1]]
    answer = each(write(shop))
    assert [(row["cause"], row["by_thread"]) for row in answer["rows"]] == [("unknown", "janitor")]
    s.spin(shop, 900_000, 900_001)
    [row] = each(write(shop))["rows"]
    assert (row["cause"], row["by_thread"], row["detail"]) == ("lock", "janitor", "in the kernel")
    assert any("lock:contention_begin" in warning for warning in answer["warnings"])


def test_cause_and_function_are_those_of_the_excess(each, write):
    shop = Shop()
    for fault in [None] * 20 + [s.sleep, s.compute]:
        shop.request(fault, delay=30 * MS, work=40 * MS)
    rows = each("--above", "60ms", write(shop))["rows"]
    assert [(row["cause"], row["function"]) for row in rows] == [("timer", "step"),
                                                                 ("running", "step")]
    assert all(abs(row["excess_ns"] - 30_000_000) < 10_000 for row in rows)


def retries(address=s.MUTEX, value=0, is_idle=False):
    """Two waits time out, and the janitor soon ends the third, which is for `address`."""
    def fault(shop, begin, end):
        middle, last = (begin + end) // 2, end - 500
        for start, stop in (begin, middle - 20), (middle, last - 20):
            shop.call(start - 2, stop + 2, 0, s.WORKER, s.FUTEX, s.MUTEX, s.WAIT_BITSET, value,
                      result=-110)
            shop.off_cpu(start, stop, "S")
            shop.timer(stop - 1, 0, 0, "hrtimer_wakeup", s.WORKER)
        shop.call(last - 2, end + 2, 0, s.WORKER, s.FUTEX, address, s.WAIT_BITSET, value)
        shop.off_cpu(last, end, "S")
        if is_idle:
            shop.busy(begin - 200, begin - 100, s.JANITOR, "rebuild")
            shop.wake(last - 10, 0, s.WORKER, s.JANITOR)
        shop.busy(last if is_idle else begin - 100, end + 100, s.JANITOR, "rebuild")
        shop.call(end - 3, end + 1, 1, s.JANITOR, s.FUTEX, address, s.WAKE, 1)
        shop.wake(end - 1, 1, s.JANITOR, s.WORKER)
    return fault


@pytest.mark.parametrize(("fault", "expected"), [
    (retries(), ("running", "janitor")), (retries(value=2), ("lock", "janitor")),
    (retries(s.MUTEX + 64), ("timer", None)), (retries(is_idle=True), ("timer", None))])
def test_timeouts_on_one_futex_are_a_wait_for_who_ends_them(each, write, fault, expected):
    [row] = each(write(Shop().serve(fault)))["rows"]
    assert (row["cause"], row["by_thread"]) == expected
    assert row["cause_ns"] >= 49_000_000


@pytest.mark.parametrize(("function", "cause", "detail"), [
    ("balance_dirty_pages", "throttled", "too many dirty pages"),
    ("__mem_cgroup_handle_over_high", "throttled", "over its cgroup's memory.high"),
    ("msleep", "timer", "a pause that the kernel imposed"),
    (None, "timer", "a pause that the kernel imposed")])
def test_sleep_that_the_kernel_imposes_says_why(each, write, function, cause, detail):
    def fault(shop, begin, end):
        shop.off_cpu(begin, end, "D")
        if function:
            shop.event(begin, 0, s.WORKER, f"<stack trace>\n => schedule\n => {function}")
        shop.timer(end - 1, 0, 0, "process_timeout", s.WORKER)
    [row] = each(write(Shop().serve(fault)))["rows"]
    assert (row["cause"], row["detail"], row["by_cgroup"]) == (cause, detail, None)
    assert row["cause_ns"] == 49_999_000
