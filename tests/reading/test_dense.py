"""Packets dense with events, which are counted and selected a stretch at a time."""

import json
import os
import random
import struct
from collections import Counter

import pytest

from support.kernel_trace import write_ctf

NAMES = ["none", "number", "text"]
STAMP = "integer {{ size = {}; align = 1; map = clock.c.value; }} timestamp;"
ID = "integer {{ size = {}; align = 1; }} id;"
HEADERS = {
    "large": (ID.format(16) + STAMP.format(32), lambda i, t: struct.pack("<HI", i, t % 2**32)),
    "compact": (ID.format(5) + STAMP.format(27),
                lambda i, t: struct.pack("<I", i | t % 2**27 << 5)),
    "wide": (ID.format(8) + STAMP.format(64), lambda i, t: struct.pack("<BQ", i, t)),
    "narrow": (ID.format(8) + STAMP.format(16), lambda i, t: struct.pack("<BH", i, t % 2**16)),
    "stamp first": (STAMP.format(64) + ID.format(8), lambda i, t: struct.pack("<QB", t, i)),
}


def dense_events(count=40_000):
    dice = random.Random(count)
    events, time_ns = [], 1000
    for _ in range(count):
        time_ns += dice.choice([0, 1, 70, 9000])
        events.append((time_ns, dice.choices(NAMES, (1, 6, 3))[0]))
    return events


def encode(header, events):
    def payload(time_ns, name):
        return {"none": b"", "number": b"\1\0\2\0", "text": b"t" * (time_ns % 40) + b"\0"}[name]

    return [HEADERS[header][1](NAMES.index(name), time_ns) + payload(time_ns, name)
            for time_ns, name in events]


def write(folder, header, parts, clock=""):
    return write_ctf(folder, f"""
        trace {{ major = 1; minor = 8; byte_order = le; }};
        clock {{ name = c; {clock} }};
        stream {{ event.header := struct {{ {HEADERS[header][0]} }} align(8); }};
        event {{ name = none; id = 0; }};
        event {{ name = number; id = 1; fields := struct {{ integer {{ size = 32; }} n; }}; }};
        event {{ name = text; id = 2; fields := struct {{ string s; }}; }};
        """, b"".join(parts))


def counts_of(weft, *arguments):
    return weft.json("count", *arguments)["names"]


@pytest.mark.parametrize("header", HEADERS)
def test_counts_and_selections_are_exact(weft, tmp_path, header):
    events = dense_events()
    trace = write(tmp_path, header, encode(header, events))
    assert counts_of(weft, trace) == Counter(name for _, name in events)

    end_ns = events[30_000][0]
    assert counts_of(weft, "--end", f"{end_ns}ns", trace) == Counter(
        name for time_ns, name in events if time_ns <= end_ns)

    lines = weft("print", "--format", "jsonl", "--filter", 'event == "text"', trace).stdout
    assert [json.loads(line)["time_ns"] for line in lines.splitlines()] == [
        time_ns for time_ns, name in events if name == "text"]


@pytest.mark.parametrize("header", ["large", "wide"])
def test_counting_notices_one_step_back(weft, tmp_path, header):
    events = dense_events()
    events[25_000] = (events[24_999][0] - 5, "number")
    trace = write(tmp_path, header, encode(header, events))
    warning = weft("count", trace).stderr
    assert "byte " in warning
    assert warning == weft("print", trace).stderr


def test_counting_notices_a_run_of_zeros(weft, tmp_path):
    parts = encode("large", dense_events())
    trace = write(tmp_path, "large", [*parts[:25_000], bytes(60), *parts[25_000:]])
    error = weft("count", trace, status=1).stderr
    assert "zeros" in error and str(sum(map(len, parts[:25_000]))) in error


def test_counting_notices_times_that_overflow(weft, tmp_path):
    events = dense_events()
    offset = 2**63 - events[25_000][0]
    trace = write(tmp_path, "large", encode("large", events), f"offset = {offset};")
    error = weft("count", trace, status=1).stderr
    assert "does not fit 64 bits" in error
    assert error == weft("print", trace, status=1).stderr


@pytest.mark.threaded
def test_a_failed_count_warns_of_nothing_after_the_failure(weft, tmp_path):
    events = dense_events()
    trace = write(tmp_path, "wide", [*encode("wide", events), b"\xff" * 20])
    (trace / "stream2").write_bytes(b"".join(encode("wide", [(9, "none"), (5, "none")])))
    for threads in 1, 2, 8:
        error = weft("count", "-j", threads, trace, status=1).stderr
        assert "not declared" in error and "warning" not in error


@pytest.mark.parametrize("cached_bytes", [0, 100_000])
def test_a_trace_that_is_not_all_in_the_page_cache_reads_the_same(weft, tmp_path, cached_bytes):
    events = dense_events()
    trace = write(tmp_path, "large", encode("large", events))
    for path in trace.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), cached_bytes, 0, os.POSIX_FADV_DONTNEED)
    assert counts_of(weft, trace) == Counter(name for _, name in events)
