import json
import struct
import sys

import numpy
import pytest

from damage import streams
from support.command import PROJECT, Command
from support.kernel_trace import KernelTrace, write_ctf

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def folder(tmp_path):
    trace = KernelTrace(tmp_path / "alpha", "alpha", context="vtid:s32")
    trace.declare("open", "path:string ret:s64 address:x64")
    trace.declare("tick", "n:u8 path:u8")
    trace.emit(0, 10, "open", path="/etc/caf\xe9", ret=-2, address=2**64 - 1, vtid=7)
    trace.emit(1, 20, "tick", n=1, vtid=8)
    trace.emit(0, 30, "open", path=b"\xff", ret=3, address=1, vtid=7)
    trace.emit(1, 2**62 + 1, "tick", n=2, vtid=8)
    return trace.finish()


@pytest.fixture
def traces(package, folder):
    with package.Traces(folder) as opened:
        yield opened


def test_events_are_plain_objects_in_time_order(package, traces):
    events = list(traces.events())
    assert [event.time_ns for event in events] == [10, 20, 30, 2**62 + 1]
    assert events[0] == package.Event(10, "alpha", 0, "open", {"vtid": 7},
                                      {"path": "/etc/caf\xe9", "ret": -2, "address": 2**64 - 1})
    assert (events[1]["n"], events[1]["vtid"], "ret" in events[1]) == (1, 8, False)


def test_columns_are_typed_and_exact(traces):
    columns = traces.columns("time_ns", "cpu", "host", "event", "ret", "address", "vtid")
    assert {name: column.tolist() for name, column in columns.items()} == {
        "time_ns": [10, 20, 30, 2**62 + 1], "cpu": [0, 1, 0, 1], "host": ["alpha"] * 4,
        "event": ["open", "tick"] * 2, "ret": [-2, None, 3, None],
        "address": [2**64 - 1, None, 1, None], "vtid": [7, 8, 7, 8]}
    assert type(columns["time_ns"]) is numpy.ndarray
    assert (columns["ret"].dtype, columns["address"].dtype) == (numpy.int64, numpy.uint64)


def test_text_keeps_bytes_that_are_not_utf8(traces):
    assert traces.columns("path", filter="open")["path"].tolist() == ["/etc/caf\xe9", "\udcff"]


def test_reals_and_elements_of_a_trace_without_time(package, tmp_path):
    write_ctf(tmp_path, "trace { major = 1; minor = 8; byte_order = le; };"
              "event { name = e; fields := struct { integer { size = 8; } v[2];"
              "floating_point { exp_dig = 11; mant_dig = 53; align = 8; } r; }; };",
              struct.pack("<BBd", 4, 5, 0.1))
    columns = package.Traces(tmp_path).columns("v[1]", "r", "time_ns", "cpu")
    assert [column.tolist() for column in columns.values()] == [[5], [0.1], [None], [None]]


def test_an_empty_selection_still_has_types(traces):
    column = traces.columns("address", filter="ret > 99")["address"]
    assert (len(column), column.dtype) == (0, numpy.uint64)


def test_batches_hold_every_row_once(traces):
    assert [batch["event"].tolist() for batch in traces.batches("event", rows=3)] == [
        ["open", "tick", "open"], ["tick"]]


def test_a_window_includes_both_ends(traces):
    assert traces.count(begin=20, end="+20ns") == {"tick": 1, "open": 1}
    assert traces.count(begin=numpy.int64(21), filter="n > 0") == {"tick": 1}


@pytest.mark.parametrize("name, message", [("rett", "nearest: ret"),
                                           ("path", "a number in tick but text in open")])
def test_a_wrong_column_is_explained(package, traces, name, message):
    with pytest.raises(package.Error, match=message) as caught:
        traces.columns(name)
    assert caught.value.status == package.Status.USAGE


def test_other_mistakes_are_errors_too(package, traces, tmp_path):
    with pytest.raises(package.Error, match="absent: cannot open"):
        package.Traces(tmp_path / "absent")
    with pytest.raises(package.Error, match="column 6"):
        next(traces.events(filter="ret >"))
    with pytest.raises(package.Error, match="at least one row"):
        next(traces.batches("ret", rows=0))


def test_an_iterator_outlives_the_closing(package, traces):
    events = traces.events()
    traces.close()
    assert len(list(events)) == 4
    with pytest.raises(package.Error, match="closed"):
        traces.count()


def test_leaving_early_stops_the_reading(package, tmp_path):
    trace = KernelTrace(tmp_path)
    for number in range(5000):
        trace.emit(0, number, "sched_waking")
    events = package.Traces(trace.finish()).events()
    assert next(events).time_ns == 0
    events.close()


def test_damage_is_raised_after_the_events_before_it(package, tmp_path):
    streams.overwrite(streams.build(tmp_path) / "channel0_0", streams.event_offset(45), b"\7")
    traces = package.Traces(tmp_path)
    for items, numbers_in in [(traces.events(filter="cpu == 0"), lambda event: [event["n"]]),
                              (traces.batches("n", filter="cpu == 0"), lambda batch: batch["n"])]:
        seen = []
        with pytest.raises(package.Error, match="event id 7") as caught:
            for item in items:
                seen.extend(numbers_in(item))
        assert (seen, caught.value.status) == (list(range(45)), package.Status.DAMAGED)

    salvaged = package.Traces(tmp_path, salvage=True)
    assert sorted(salvaged.columns("n")["n"]) == streams.all_but(45, 60)
    assert "skipped" in salvaged.warnings[0]


def test_a_clock_file_moves_the_times(package, folder, tmp_path):
    points = [{"local_ns": ns, "synced_ns": ns + 5, "min_ns": None, "max_ns": None}
              for ns in (0, 100)]
    (tmp_path / "clocks.json").write_text(json.dumps({
        "version": 1, "model": "linear", "messages": 0, "inversions_before": 0,
        "inversions_after": 0, "outliers": 0, "links": [],
        "hosts": [{"name": "alpha", "island": 0, "reference": False, "points": points}]}))
    traces = package.Traces(folder, clocks=tmp_path / "clocks.json")
    assert traces.hosts == ["alpha"]
    assert traces.columns("time_ns", end=99)["time_ns"].tolist() == [15, 25, 35]
    assert traces.warnings == []


def test_a_clock_file_brings_its_warnings_unless_it_is_of_another_recording(package, folder,
                                                                            tmp_path):
    def write(*times_ns):
        points = [{"local_ns": ns, "synced_ns": ns + 5} for ns in times_ns]
        path = tmp_path / "clocks.json"
        path.write_text(json.dumps({"version": 1, "hosts": [{"name": "alpha", "points": points}],
                                    "warnings": ["the clock of alpha made a step"]}))
        return path

    assert package.Traces(folder, clocks=write(0, 100)).warnings \
        == ["the clock of alpha made a step"]
    with pytest.raises(package.Error, match="another recording: a trace of alpha lies outside"):
        package.Traces(folder, clocks=write(-2000, -1000))


def test_the_example_in_the_manual_runs(build, tmp_path):
    trace = KernelTrace(tmp_path / "trace")
    trace.declare("net_dev_queue", "len:u32")
    trace.emit(0, 0, "net_dev_queue", len=60)
    trace.emit(0, 5, "net_dev_queue", len=1500)
    trace.emit(1, 10**9, "sched_switch", next_comm="nginx")
    trace.finish()
    code = (PROJECT / "docs" / "python.md").read_text().split("```python")[2].split("```")[0]
    process = Command(sys.executable)("-B", "-c", code, cwd=tmp_path,
                                      env={"PYTHONPATH": str(build / "python")})
    assert process.stdout == "1560 bytes in 2 packets\n1000000000 host 1 nginx\n"
