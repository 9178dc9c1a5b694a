"""The same events count once, however often the inputs hold them."""

import shutil
from pathlib import Path

import pytest

from damage import streams
from damage.streams import all_but, numbers
from kernel.script import Script, keyed
from support.rtems_capture import Capture, schedule

# `streams.build`, from 1002000 ns to 1004999 ns, as Weft 0.1.0 wrote it.
VERSION_1 = Path(__file__).parent / "version-1"


def between(first, end):
    return [*range(first, end), *range(1000 + first, 1000 + end)]


@pytest.fixture
def trace(tmp_path):
    return streams.build(tmp_path / "session" / "kernel")


@pytest.fixture
def read(weft):
    return lambda *inputs, **options: weft("print", "--format", "jsonl", *inputs, **options)


@pytest.fixture
def copy(weft, trace, tmp_path):
    def write(name, first=None, end=None, *options, source=trace):
        window = [] if first is None else ["--begin", f"{streams.time_ns(first)}ns",
                                           "--end", f"{streams.time_ns(end) - 1}ns"]
        weft("convert", "--to", "ctf", *window, *options, "-o", tmp_path / name, source)
        return tmp_path / name
    return write


def test_a_capture_counts_once(weft, tmp_path):
    capture = Capture(cpus=2)
    schedule(capture, 300)
    for name in "a", "b":
        (tmp_path / name).write_bytes(capture.data)
    (tmp_path / "converted").mkdir()
    weft("rtems", "-o", "converted", "a", cwd=tmp_path)
    for other in "a", "b", "converted":
        process = weft("print", "a", other, cwd=tmp_path)
        assert process.stdout == weft("print", "a", cwd=tmp_path).stdout
        assert f"{other}: left out, as its events are also in a" in process.stderr


def test_a_copied_folder_counts_once_but_one_other_byte_makes_another(read, trace, tmp_path):
    for stream in trace.glob("channel*"):
        streams.append(stream, stream.read_bytes()[-streams.PACKET:] * 9)
    twin = shutil.copytree(trace, tmp_path / "twin")
    (twin / "notes.txt").write_text("a backup")
    once = numbers(read(trace))
    assert numbers(read(trace, twin)) == once
    streams.overwrite(twin / "channel0_0", (twin / "channel0_0").stat().st_size - 1, b"\0")
    assert numbers(read(trace, twin)) == sorted(once * 2)


@pytest.mark.parametrize("arguments", [
    (), (20, 50), (20, 50, "--filter", "n > 30"), (None, None, "--clock-offset", "7"),
    (None, None, "--redact", "hostname")], ids=str)
def test_a_copy_in_its_originals_folder_is_left_out(read, copy, trace, arguments):
    copy("session/a-copy", *arguments)
    process = read(trace.parent)
    assert process.stdout == read(trace).stdout
    assert "a-copy: left out" in process.stderr


def test_a_cut_of_a_cut_knows_the_original(read, copy, trace):
    inner = copy("inner", 30, 40, source=copy("outer", 20, 50))
    assert numbers(read(inner, trace)) == all_but(0, 0)
    assert numbers(read(inner, inner.parent / "outer")) == between(20, 50)


def test_cuts_that_overlap_are_joined(read, copy):
    cuts = copy("c", 10, 47), copy("b", 33, 70), copy("a", 40, 75), copy("d", 90, 95)
    assert numbers(read(*cuts)) == sorted(between(10, 75) + between(90, 95))


def test_overlaps_that_cannot_be_resolved_are_refused(read, copy):
    low, high = (copy(name, 10, 50, "--filter", test)
                 for name, test in (("low", "n < 40"), ("high", "n > 20")))
    assert "would count twice" in read(low, high, status=1).stderr


def test_the_copy_of_another_recording_stays(read, copy, tmp_path):
    other = streams.build(tmp_path / "other", "other")
    assert len(numbers(read(copy("cut", 20, 50), other))) == 260


def test_a_copy_of_version_1_opens_and_is_known_by_its_events(read, trace):
    assert numbers(read(VERSION_1)) == between(20, 50)
    assert numbers(read(VERSION_1, trace)) == all_but(0, 0)


@pytest.mark.parametrize("second, busy_ns, unknown_ns", [(3500, 4000, 0), (6500, 3000, 3000)])
def test_the_state_runs_through_cuts_and_not_between_them(weft, tmp_path, second, busy_ns,
                                                          unknown_ns):
    """One thread runs in every other microsecond."""
    script = Script(tmp_path / "trace")
    for step in range(10):
        script.switch(0, 1000 * step, *((0, 7) if step % 2 else (7, 0)))
    trace = script.finish()
    for name, begin, end in ("b", 1000, 3999), ("a", second, 8999):
        weft("convert", "--to", "ctf", "--begin", f"{begin}ns", "--end", f"{end}ns",
             "-o", tmp_path / name, trace)
    rows = weft.rows("cpus", tmp_path / "a", tmp_path / "b")
    assert keyed(rows, "cpu", "busy_ns", "unknown_ns") == {0: (busy_ns, unknown_ns)}


def test_a_file_of_messages_counts_once(weft, tmp_path):
    for name in "a.csv", "b.csv":
        (tmp_path / name).write_text("sender,receiver,send_ns,receive_ns\n" + "".join(
            f"a,b,{time},{time + 510}\nb,a,{time + 600},{time + 112}\n" for time in (1000, 2000)))
    process = weft("sync", "a.csv", "b.csv", "a.csv", cwd=tmp_path)
    assert process.stdout == weft("sync", "a.csv", cwd=tmp_path).stdout
    assert "b.csv: left out" in process.stderr
