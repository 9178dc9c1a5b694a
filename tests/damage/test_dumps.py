"""Dumps of a RAM buffer, which end in zeros or start inside an event."""

import json
import struct

import pytest

from damage.streams import append, splice
from kernel.script import Script, keyed
from kernel.test_mapping import write_zephyr
from support.kernel_trace import write_ctf

EVENT = 29
RUNS = [(100, "thread_ready", "main"),
        (1000, "thread_switched_out", "idle"), (1010, "thread_switched_in", "main"),
        (3000, "thread_switched_out", "main"), (3010, "thread_switched_in", "sensor"),
        (5000, "thread_switched_out", "sensor"), (5010, "thread_switched_in", "idle")]


def times(process):
    return [json.loads(line)["time_ns"] for line in process.stdout.splitlines()]


def test_zeros_after_the_events_cost_no_run(weft, tmp_path):
    append(write_zephyr(tmp_path, RUNS) / "stream", bytes(800))
    rows = weft.rows("top", "--map", "zephyr", "--salvage", tmp_path, status=3)
    assert keyed(rows, "thread", "cpu_ns") == {"main": 2000, "sensor": 2000}


def test_zeros_after_a_packet_cost_no_run(weft, tmp_path):
    script = Script(tmp_path)
    script.switch(0, 1000, 0, 7)
    script.switch(0, 3000, 7, 8)
    script.switch(0, 6000, 8, 0)
    append(script.finish() / "channel0_0", bytes(800))
    rows = weft.rows("top", "--salvage", tmp_path, status=3)
    assert keyed(rows, "tid", "cpu_ns") == {7: 2000, 8: 3000}


def test_a_run_that_ends_just_before_damage_is_kept(weft, tmp_path):
    script = Script(tmp_path)
    script.switch(0, 1000, 0, 7)
    script.switch(0, 3000, 7, 8)
    script.switch(0, 6000, 8, 0)
    script.switch(1, 9000, 0, 9)
    stream = script.finish() / "channel0_0"
    splice(stream, stream.stat().st_size - 9, 9)
    rows = keyed(weft.rows("top", "--salvage", tmp_path, status=3), "tid", "cpu_ns")
    assert (rows[7], rows.get(8, 0)) == (2000, 0)


@pytest.mark.parametrize("tail", [b"", bytes(99), b"\x77\x77\0\0\x10\1"],
                         ids=["whole", "zeros", "cut"])
@pytest.mark.parametrize("lost", [1, 4, 7, 20, EVENT - 1])
def test_a_ring_that_starts_inside_an_event_is_read_from_the_next(read, tmp_path, lost, tail):
    stream = write_zephyr(tmp_path, RUNS) / "stream"
    stream.write_bytes(stream.read_bytes()[lost:] + tail)
    process = read("--salvage", tmp_path, status=3)
    assert times(process) == [run[0] for run in RUNS[1:]]
    assert f"no whole event starts here; skipped {EVENT - lost} byte" in process.stderr


def test_of_two_places_that_fit_neither_is_guessed(read, tmp_path):
    """The first bytes read as a switch, and their end as an `isr_enter`."""
    stream = write_zephyr(tmp_path, RUNS) / "stream"
    rest = stream.read_bytes()[2 * EVENT:]
    rival = b"\1\0\0\0\x10" + b"\xff" * 19 + b"\2\0\0\0\x1b"
    stream.write_bytes(b"\xff\xff" + rival + rest)
    assert times(read("--salvage", tmp_path, status=3)) == [run[0] for run in RUNS[2:]]


def test_early_damage_does_not_cost_the_events_before_it(read, tmp_path):
    splice(write_zephyr(tmp_path, RUNS) / "stream", EVENT + 4, 1, b"\xff")
    assert times(read("--salvage", tmp_path, status=3)) == [100]


@pytest.mark.parametrize("tail", [b"", bytes(99)], ids=["whole", "zeros"])
def test_a_field_that_looks_like_an_id_misleads_nobody(read, tmp_path, tail):
    """Two bytes further on every event decodes too, but time jumps about."""
    tsdl = """trace { major = 1; minor = 8; byte_order = le; };
        stream { event.header := struct { integer { size = 32; } timestamp;
                                          integer { size = 8; } id; }; };""" + "".join(
        f"event {{ name = e{n}; id = {n}; fields := struct {{ integer {{ size = 64; }} x; }}; }};"
        for n in (1, 2, 3))
    ids = [1, 3, 2, 1, 3, 2, 1]
    stream = b"".join(struct.pack("<IBQ", 1000 * n, ids[n], ids[n] << 8) for n in range(7))
    process = read("--salvage", write_ctf(tmp_path, tsdl, stream[7:] + tail), status=3)
    assert times(process) == [1000 * n for n in range(1, 7)]
