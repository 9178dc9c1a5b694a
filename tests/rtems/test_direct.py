"""Other commands, on a capture that was not converted first."""

import os
import random
from collections import Counter

import pytest
from pytest import approx

from support.rtems_capture import CLASSIC, WRAP, Capture, dump, schedule, switch


@pytest.fixture(scope="module")
def lossy():
    capture = Capture(cpus=2, names={CLASSIC + index: f"T{index}  " for index in range(6)})
    schedule(capture, 2000)
    capture.block([], cpu=1, lost=25)
    schedule(capture, 100, first_tick=90 * WRAP)
    return capture


@pytest.mark.parametrize("command", [
    "print", "print --format jsonl", "top --format csv", "cpus --format csv", "irq --format csv"])
def test_a_capture_reads_as_its_conversion(weft, convert, saved, lossy, command):
    expected = weft(*command.split(), convert(lossy).folder).stdout
    assert expected.count("\n") > 1
    assert weft(*command.split(), saved(lossy)).stdout == expected
    assert weft(*command.split(), saved(dump(lossy.data, True))).stdout == expected


def test_an_overflow_is_a_loss_of_events(weft, saved, lossy):
    path = saved(lossy)
    [row] = weft.rows("info", path)
    assert (row["path"], row["host"], row["format"], row["streams"], row["discarded_events"]) == (
        str(path), "RTEMS", "RTEMS", 2, 25)
    assert "discarded 25 events on CPU 1" in weft("count", path).stderr


def test_top_gives_the_time_between_switches(weft, saved):
    capture = Capture()
    switches = schedule(capture, 2000)
    expected = Counter()
    for (begin, _, thread), (end, _, _) in zip(switches, switches[1:]):
        expected[thread] += end - begin
    rows = weft.rows("top", saved(capture), "--begin", f"{switches[0][0]}ns",
                     "--end", f"{switches[-1][0] - 1}ns")
    assert {row["tid"]: row["cpu_ns"] for row in rows} == approx(
        {thread: time for thread, time in expected.items() if thread >= CLASSIC}, abs=1000)


def test_a_run_that_ends_just_before_a_loss_counts_and_the_next_does_not(weft, saved):
    capture, one, two = Capture(frequency=10**9), CLASSIC, CLASSIC + 1
    capture.block(capture.anchor(1000) + switch(1000, two, one) + switch(3000, one, two))
    capture.block(capture.anchor(8000) + switch(9000, two, one), lost=5)
    times = {row["tid"]: row["cpu_ns"] for row in weft.rows("top", saved(capture))}
    assert times == approx({one: 2000, two: 0}, abs=2)


def test_two_boards_are_two_hosts(weft, saved, records):
    other = Capture(cpus=2)
    schedule(other, 2000)
    rows = weft.rows("info", saved(records), saved(other))
    assert len({row["host"] for row in rows}) == 2


def test_damage_fails_unless_salvaged(weft, saved, records):
    whole, cut = weft("print", saved(records)).stdout, saved(records + b"\1\2\3")
    assert f"{cut}: byte {len(records)}" in weft("count", cut, status=1).stderr
    salvaged = weft("print", "--salvage", cut, status=3)
    assert salvaged.stdout == whole and "skipped 3 bytes" in salvaged.stderr


def test_doubts_about_time_are_warnings(weft, saved):
    result = weft.json("count", saved(Capture().block([(5, "USER_0", 0)])))
    assert "a guess" in result["warnings"][0]


@pytest.mark.parametrize("content, cause", [
    (b"", "not a trace"), (b"some text\n" * 500, "not a trace"),
    (bytes(Capture(frequency=0).data), "FREQUENCY cannot be 0")], ids=["empty", "text", "header"])
def test_another_file_is_refused(weft, saved, content, cause):
    assert cause in weft("count", saved(content), status=1).stderr


def test_a_pipe_is_refused_without_waiting(weft, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "saved to a file first" in weft("count", tmp_path / "pipe", status=1).stderr


def test_only_wrapped_records_need_a_temporary_file_and_none_is_left(weft, saved, records, folder):
    wrapped, absent = saved(dump(records, True)), {"TMPDIR": str(folder / "absent")}
    expected = weft("count", wrapped, env={"TMPDIR": str(folder)}).stdout
    assert list(folder.iterdir()) == []
    assert weft("count", saved(records), env=absent).stdout == expected
    assert "absent" in weft("count", wrapped, env=absent, status=1).stderr


def unruly(seed):
    """CPUs that rename each other's threads, lose items, step back, and may lack anchors."""
    dice = random.Random(seed)
    capture = Capture(version=(10, 9, 5)[seed % 3], cpus=4, ring=256, bits=dice.choice([32, 64]))
    anchor_chances, tick = [0.05, 0.002, 0], 5 * WRAP
    for _ in range(400):
        cpu, items = dice.randrange(3), []
        lost = dice.choice([0] * 8 + [9])
        while len(items) < 255:
            tick += dice.randrange(-50, WRAP // 500)
            one, other = CLASSIC + dice.randrange(9), CLASSIC + dice.randrange(9)
            items += capture.anchor(tick) * (dice.random() < anchor_chances[(cpu + seed // 3) % 3])
            items += dice.choice([switch(tick, one, other)] * 5 + [
                [(tick, "USER_0", 1)],
                [(tick, "THREAD_ID", one), *capture.name(tick, f"n{tick % 999:03}")]])
        capture.block(items[:255 if lost else dice.randrange(200)], cpu, lost)
    return capture


@pytest.mark.parametrize("seed", range(6))
def test_a_long_capture_is_entered_anywhere(weft, convert, saved, seed):
    capture = unruly(seed)
    path, converted = saved(capture), convert(capture).folder
    whole = weft("print", "--clock-seconds", converted).stdout
    assert weft("print", "--clock-seconds", path).stdout == whole
    lines = whole.splitlines()
    for line in lines[::len(lines) // 4]:
        begin = "--begin", line[1:line.index("]")].replace(".", "") + "ns"
        assert weft("print", path, *begin).stdout == weft("print", converted, *begin).stdout != ""


def test_a_capture_beside_its_conversion_counts_once(weft, convert, saved, lossy):
    both = weft.json("count", saved(lossy), convert(lossy).folder)
    assert both["events"] == weft.json("count", saved(lossy))["events"]
