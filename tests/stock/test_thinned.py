"""Recordings that hold only a part of what their events' names suggest."""

import json

import pytest

from support.perf_data import FREQUENCY, PERIOD, USUAL, PerfData

MS = 1_000_000
SWITCH, ACCOUNT, MIXED = "sched:sched_switch", "sched:sched_stat_runtime", "test:mixed"
FILTERED = "only the switches of some threads"


def table(weft, command, path, *arguments):
    """The rows, and the warnings."""
    result = weft(command, "--format", "json", *arguments, path)
    return json.loads(result.stdout)["rows"], result.stderr


def cpu_ms(weft, path):
    rows, warnings = table(weft, "top", path)
    return {row["tid"]: row["cpu_ns"] / MS for row in rows if row["cpu_ns"]}, warnings


def test_filtered_switches_leave_idle_time_and_waits_unknown(weft, tmp_path):
    data = PerfData().declare(SWITCH)
    for turn, (before, after) in enumerate([(0, 0), (0, 7), (8, 0), (9, 0), (0, 0)]):
        data.switch((10 * turn + 1) * MS, 0, before, 5)
        data.switch((10 * turn + 3) * MS, 0, 5, after)
    path = data.write(tmp_path / "perf.data")
    times, warnings = cpu_ms(weft, path)
    assert times == {5: 10} and FILTERED in warnings
    assert table(weft, "cpus", path)[0][0]["idle_ns"] == 0
    assert [(row["tid"], row["wait_cpu_ns"]) for row in table(weft, "top", path)[0]] == [(5, None)]
    weft("convert", "--to", "ctf", "--begin", "0.030", "-o", tmp_path / "cut", path)
    assert table(weft, "cpus", tmp_path / "cut")[0][0]["idle_ns"] == 0


@pytest.mark.parametrize("returns", [False, True])
def test_a_thread_that_is_never_accounted_is_not_among_the_chosen(weft, tmp_path, returns):
    data = PerfData().declare(SWITCH).declare(ACCOUNT)
    starts = [1, 200, 400] if returns else [1]
    for start in starts:
        data.switch(start * MS, 0, 7, 5)
        data.sample(ACCOUNT, (start + 1) * MS, 0, 5, 5, MS)
        data.switch((start + 2) * MS, 0, 5, 7)
    data.switch(410 * MS, 1, 0, 5)
    times, warnings = cpu_ms(weft, data.write(tmp_path / "perf.data"))
    assert times == {5: 2 * len(starts)} and FILTERED in warnings


@pytest.mark.parametrize("cause", ["stack", "loss", "unseen idle"])
def test_other_gaps_are_not_taken_for_a_filter(weft, tmp_path, cause):
    data = PerfData().declare(SWITCH).declare(MIXED)
    for start in range(1, 50, 10):
        if cause != "unseen idle":
            data.switch(start * MS, 0, 0, 5)
        data.switch((start + 2) * MS, 0, 5, 6)
        if cause == "stack":
            data.sample(MIXED, (start + 2) * MS + 1, 0, 5, 1, "a", 2, "b", 3)
        data.switch((start + 3) * MS, 0, 6, 7)
        data.switch((start + 4) * MS, 0, 7, 8)
        if cause == "loss":
            data.lost((start + 5) * MS, 0, 1)
        data.switch((start + 6) * MS, 0, 9 if cause == "loss" else 8, 0)
    assert FILTERED not in cpu_ms(weft, data.write(tmp_path / "perf.data"))[1]


@pytest.mark.parametrize("options, period, is_whole", [
    ({"period": 99, "flags": [FREQUENCY]}, 3, False),
    ({"period": 99, "flags": [FREQUENCY]}, 1, True),
    ({"period": 3, "parts": USUAL & ~PERIOD}, 3, False),
    ({"period": 3}, 1, True)])
def test_a_sampled_tracepoint_gives_no_times(weft, tmp_path, options, period, is_whole):
    data = PerfData().declare(SWITCH, **options)
    data.switch(1 * MS, 0, 0, 5, period=period)
    data.switch(3 * MS, 0, 5, 0, period=period)
    path = data.write(tmp_path / "perf.data")
    times, warnings = cpu_ms(weft, path)
    assert (times, "was sampled" in warnings) == (({5: 2}, False) if is_whole else ({}, True))
    event = json.loads(weft("print", "--format", "jsonl", path).stdout.splitlines()[0])
    assert (event["context"].get("period", 1), event["fields"]["next_pid"]) == (period, 5)


def test_a_call_whose_exits_were_not_recorded_is_not_system_time(weft, tmp_path):
    read, write, written = (f"syscalls:sys_{name}"
                            for name in ("enter_read", "enter_write", "exit_write"))
    data = PerfData().declare(SWITCH).declare(read).declare(write).declare(written)
    data.switch(1 * MS, 0, 0, 5)
    data.sample(write, 2 * MS, 0, 5, 1)
    data.sample(written, 4 * MS, 0, 5, 1, 10)
    data.sample(read, 5 * MS, 0, 5, 0)
    data.switch(50 * MS, 0, 5, 0)
    [row], _ = table(weft, "top", data.write(tmp_path / "perf.data"))
    assert (row["user_ns"], row["system_ns"], row["unknown_mode_ns"]) == (2 * MS, 2 * MS, 45 * MS)


def test_a_wake_on_a_cpu_that_perf_left_out_begins_no_wait(weft, tmp_path):
    data = PerfData().declare(SWITCH).declare("sched:sched_wakeup")
    data.comm(5, 5, "t5")  # which is on CPU 0
    data.switch(1 * MS, 1, 5, 6)
    data.sample("sched:sched_wakeup", 2 * MS, 1, 6, 5, 0)
    data.switch(90 * MS, 1, 6, 5)
    rows, warnings = table(weft, "sched", data.write(tmp_path / "perf.data"))
    assert rows == [] and "CPU 0 is not recorded" in warnings


@pytest.mark.parametrize("sleeps_in_call", [False, True])
def test_a_filter_on_system_calls_is_told_from_sleeps_outside_them(weft, tmp_path, sleeps_in_call):
    entry, leave = "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"
    data = PerfData().declare(SWITCH).declare(entry).declare(leave)
    for start in range(10 * MS, 300 * MS, 10 * MS):
        data.switch(start, 0, 0, 5)
        if not sleeps_in_call:
            data.sample(entry, start + 1, 0, 5, 1)
        data.sample(leave, start + 2, 0, 5, 1, 0)
        if sleeps_in_call:
            data.sample(entry, start + 3, 0, 5, 1)
        data.switch(start + MS, 0, 5, 0)
    _, warnings = cpu_ms(weft, data.write(tmp_path / "perf.data"))
    assert ("only some system calls" in warnings) != sleeps_in_call


def test_events_that_lag_behind_a_switch_do_not_make_a_busy_recording_partial(weft, tmp_path):
    data = PerfData().declare(SWITCH).declare(MIXED)
    for turn in range(5):
        previous, following = 5 + turn % 2, 6 - turn % 2
        data.switch((turn + 1) * MS, 0, previous, following)
        data.sample(MIXED, (turn + 1) * MS + 1, 0, previous, 1, "a", 2, "b", 3)
    times, warnings = cpu_ms(weft, data.write(tmp_path / "perf.data"))
    assert times == pytest.approx({5: 2, 6: 2}) and "only some threads" not in warnings
