import pytest

from support import shop as s
from support.shop import Shop

COLUMNS = "pid", "lock", "kind", "count", "function", "holder_thread", "holder_function"


def test_futexes_and_kernel_locks_by_address(weft, write):
    rows = weft.rows("locks", write(Shop().serve(s.futex(), s.rwsem, s.futex())))
    assert [tuple(row[column] for column in COLUMNS) for row in rows] == [
        (10, "0x601000", "futex", 2, "step", "janitor", "rebuild"),
        (10, f"{s.RWSEM:#x}", "rwsem", 1, "step", "janitor", "archive")]
    assert (rows[0]["total_ns"], rows[0]["max_ns"]) == (100_008_000, 50_004_000)
    assert (rows[0]["stack"], rows[0]["holder_stack"]) == ("request;step", "rebuild")


@pytest.mark.parametrize("waits", [
    [(s.WAIT_BITSET, 0)] * 3,
    [(s.WAIT, counter) for counter in range(7)],
    [(s.WAIT_BITSET, 0xFFFFFFFF)],
    [(0x109, 4242)],
    [(s.WAIT, 2)] * 9,
], ids=["glibc", "counter", "parked", "join", "musl"])
def test_idle_worker_is_no_contention(weft, write, waits):
    trace = write(Shop().serve(*(s.futex(*wait) for wait in waits), typical=0))
    assert weft.rows("locks", trace) == []
    assert [(row["kind"], row["count"]) for row in weft.rows("locks", "--all", trace)] == [
        ("condition", len(waits))]


def test_each_pair_of_waiter_and_holder(weft, write):
    trace = write(Shop().serve(*[s.convoy] * 9, typical=0))
    rows = weft.rows("locks", "--by", "thread", "--sort", "tid", trace)
    assert [(row["tid"], row["holder_tid"], row["count"]) for row in rows] == [
        (s.WORKER, s.OTHER, 9), (s.OTHER, s.JANITOR, 9)]
    [row] = weft.rows("locks", "--filter", f"state.tid == {s.OTHER}", trace)
    assert (row["thread"], row["count"]) == ("other", 9)


def test_sender_of_a_signal_holds_no_lock(weft, write):
    def killed(shop, begin, end):
        s.rwsem(shop, begin, end)
        shop.lines = [(time, line.replace("(ret=0)", "(ret=-4)")) for time, line in shop.lines]
    trace = write(Shop().serve(s.signalled(s.FUTEX, -512, s.futex()), killed))
    assert [(row["kind"], row["holder_thread"])
            for row in weft.rows("locks", "--by", "thread", trace)] == [
        ("rwsem", None), ("futex", None), ("futex", "janitor")]


def test_mutex_that_spins_and_then_sleeps_is_one_wait(weft, write):
    def mutex(shop, begin, end):
        for time, text in ((begin, "begin: 00000000000000a0 (flags=SPIN|MUTEX)"),
                           (begin + 1, "begin: 00000000000000b0 (flags=SPIN)"),
                           (begin + 3, "end: 00000000000000b0 (ret=0)"),
                           (begin + 5, "begin: 00000000000000a0 (flags=MUTEX)"),
                           (end, "end: 00000000000000a0 (ret=0)")):
            shop.event(time, 0, s.WORKER, f"contention_{text}")
    rows = weft.rows("locks", write(Shop().serve(mutex)))
    assert [(row["kind"], row["count"], row["total_ns"]) for row in rows] == [
        ("mutex", 1, 50_000_000), ("spinlock", 1, 2000)]


def test_missing_events_are_named(weft, write):
    warnings = " ".join(weft.json("locks", write(Shop().serve(), "sys_"))["warnings"])
    assert "raw_syscalls" in warnings and "lock:contention_begin" in warnings


def test_parts_merge_into_the_whole(weft, write, tmp_path):
    trace = write(Shop().serve(s.futex(), s.rwsem, s.convoy, typical=0))
    for name, window in ("a", ("--end", "1.3")), ("b", ("--begin", "1.300000001")):
        weft("locks", "--partial", *window, "-o", tmp_path / name, trace)
    assert weft.rows("merge", tmp_path / "a", tmp_path / "b") == weft.rows("locks", trace)


@pytest.mark.parametrize(("value", "options", "count"), [
    (2, (), 1), (0, (), 0), (2, ("--end", "6"), 0), (2, ("--filter", "state.tid == 20"), 0)])
def test_wait_that_never_ends_is_named(weft, write, value, options, count):
    warnings = weft.json("locks", *options, write(Shop().serve().hang(value)))["warnings"]
    assert warnings.count("box: at the end, worker (11) still waits for futex 0x601000, "
                          "since 5.000005000") == count
