"""What a trace's format declares of it, and the classes that several traces share."""

import json

import pytest

from support.kernel_trace import LTTNG, KernelTrace
from support.rtems_capture import Capture, schedule

PERF = {"domain": "kernel", "tracer_name": "perf"}


def sleeper(folder, hostname, environment=LTTNG, group="", tid="tid"):
    """Thread 7 runs for 100 ns, and then sleeps for 300."""
    trace = KernelTrace(folder, hostname, environment=environment)
    name = f"{group}sched_switch"
    trace.declare(name, f"prev_{tid}:s32 prev_state:s64 next_{tid}:s32")
    trace.declare(f"{group}sched_wakeup", f"{tid}:s32")
    trace.emit(0, 100, name, **{f"next_{tid}": 7})
    trace.emit(0, 200, name, prev_state=1, **{f"prev_{tid}": 7})
    trace.emit(0, 500, f"{group}sched_wakeup", **{tid: 7})
    trace.emit(0, 600, name, **{f"next_{tid}": 7})
    return trace.finish()


def times(weft, folder):
    [row] = [row for row in weft.rows("top", folder) if row["tid"] == 7]
    return row["cpu_ns"], row["blocked_ns"]


def test_a_linux_host_called_rtems_keeps_its_waits(weft, tmp_path):
    assert times(weft, sleeper(tmp_path, "RTEMS")) == (100, 300)


@pytest.mark.parametrize("redacted", [[], ["--redact", "env.*"]])
def test_a_copy_keeps_its_dialect(weft, tmp_path, redacted):
    original = sleeper(tmp_path / "original", "board", PERF, "sched:", "pid")
    weft("convert", "--to", "ctf", original, "-o", tmp_path / "copy", *redacted)
    assert times(weft, tmp_path / "copy") == (100, 300)


def test_a_cut_of_a_perf_trace_starts_from_its_state(weft, tmp_path):
    original = sleeper(tmp_path / "original", "board", PERF, "sched:", "pid")
    weft("convert", "--to", "ctf", original, "-o", tmp_path / "cut", "--begin", "150ns")
    assert times(weft, tmp_path / "cut") == (50, 300)


@pytest.mark.parametrize("redacted", [[], ["--redact", "env.*"]])
def test_a_copy_of_a_capture_is_still_of_rtems(weft, tmp_path, redacted):
    capture = Capture()
    schedule(capture, 200)
    (tmp_path / "capture").write_bytes(capture.data)
    weft("convert", "--to", "ctf", tmp_path / "capture", "-o", tmp_path / "copy", *redacted)
    assert {row["blocked_ns"] for row in weft.rows("top", tmp_path / "copy")} == {None}


def edited(folder, hostname, old="", new=""):
    metadata = sleeper(folder / hostname, hostname) / "metadata"
    assert old in metadata.read_text()
    metadata.write_text(metadata.read_text().replace(old, new))
    return metadata.parent


def events(weft, *arguments):
    text = weft("print", "--format", "jsonl", *arguments).stdout
    return sorted(json.dumps(json.loads(line)) for line in text.splitlines())


@pytest.mark.parametrize("version", ["ctf", "ctf2"])
@pytest.mark.parametrize("old, new", [
    ("", ""),
    ("freq = 1000000000;", "freq = 500000000; offset_s = 7;"),
    ("size = 32; align = 8; signed = true;", "size = 32; align = 8; signed = true; base = 16;"),
    ("size = 64; align = 8; signed = true;", "size = 64; align = 8; byte_order = be;"),
    ("sched_wakeup", "sched_waking"),
], ids=["same", "clock", "base", "alias", "class"])
def test_traces_read_together_as_they_do_alone(weft, tmp_path, old, new, version):
    folders = [edited(tmp_path, "a"), edited(tmp_path, "b", old, new), edited(tmp_path, "c")]
    if version == "ctf2":
        for folder in folders:
            weft("convert", "--to", version, folder, "-o", f"{folder}2")
        folders = [f"{folder}2" for folder in folders]
    alone = sorted(line for folder in folders for line in events(weft, folder))
    assert len(alone) == 12
    assert events(weft, *folders) == alone


def test_a_length_from_the_environment_is_each_trace_s_own(weft, tmp_path):
    for length in 1, 2:
        trace = KernelTrace(tmp_path / f"h{length}", f"h{length}", environment={"n": length})
        trace.declare("bytes", tsdl="u8 values[env.n];")
        trace.emit_bytes(0, length, "bytes", b"\5" * length)
        trace.finish()
    assert [json.loads(line)["fields"] for line in events(weft, tmp_path)] == [
        {"values": [5]}, {"values": [5, 5]}]


def test_an_environment_after_the_classes_is_not_lost(weft, tmp_path):
    for name in "ab":
        with open(sleeper(tmp_path / name, name) / "metadata", "a") as metadata:
            metadata.write('env { hostname = "late"; };')
    assert [row["host"] for row in weft.rows("info", tmp_path)] == ["late", "late-2"]
