"""No output replaces a recording, be it an input or not."""

import gzip
import resource
import struct

import pytest

from damage import streams
from robustness.jobs import contents
from support.kernel_trace import write_ctf
from support.rtems_capture import Capture, dump, schedule

WRITERS = ["count", "print", "top --partial", "convert --to jsonl", "convert --to perfetto",
           "view"]
VICTIMS = ["other/metadata", "other/channel0_1", "bare/stream", "bare/metadata", "net.pcap",
           "capture", "console.log", "old.gz", "link"]


@pytest.fixture
def place(tmp_path):
    streams.build(tmp_path / "trace")
    streams.build(tmp_path / "other", "other")
    write_ctf(tmp_path / "bare", "trace { major = 1; minor = 8; byte_order = le; };"
              "event { name = e; fields := struct { integer { size = 8; } x; }; };", b"\1\2")
    capture = Capture(cpus=2)
    schedule(capture, 30)
    (tmp_path / "capture").write_bytes(capture.data)
    (tmp_path / "console.log").write_bytes(dump(bytes(capture.data)))
    (tmp_path / "old.gz").write_bytes(gzip.compress(capture.data))
    (tmp_path / "net.pcap").write_bytes(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 96, 1))
    (tmp_path / "link").symlink_to("bare/stream")
    return tmp_path


@pytest.fixture
def refused(weft, place):
    def run(*arguments, status=2, cwd=".", **options):
        before = contents(place)
        process = weft(*arguments, status=status, cwd=place / cwd, **options)
        assert contents(place) == before
        return process.stderr
    return run


@pytest.mark.parametrize("victim", VICTIMS)
def test_a_recording_that_is_no_input_is_spared(refused, victim):
    for command in WRITERS:
        assert "would replace" in refused(*command.split(), "-o", victim, "trace")
    assert "would replace" in refused("version", "-o", victim)


def test_a_stream_that_an_input_links_to_is_spared(refused, place):
    (place / "bare/stream").rename(place / "moved.txt")
    (place / "bare/stream").symlink_to("../moved.txt")
    assert "replace an input" in refused("count", "-o", "moved.txt", "bare")


def test_the_files_that_options_name_are_spared(weft, refused, place):
    weft("sync", "--format", "json", "-o", "clocks", "trace", cwd=place)
    weft("count", "--partial", "-o", "part", "trace", cwd=place)
    (place / "alias").symlink_to("clocks")
    assert "--clocks" in refused("count", "--clocks", "clocks", "-o", "alias", "trace")
    assert "replace an input" in refused("merge", "-o", "part", "part")


@pytest.mark.parametrize("folder", ["trace", "bare"])
def test_rtems_spares_the_trace_that_it_is_run_in(refused, folder):
    assert "another recording" in refused("rtems", "../capture", cwd=folder)


def test_rtems_spares_its_configuration_and_streams_without_metadata(refused, place):
    (place / "stream_1").write_text("[EventNames]\n")
    assert "stream_1" in refused("rtems", "-c", "stream_1", "capture")
    (place / "other/metadata").unlink()
    assert "channel0_" in refused("rtems", "-o", "other", "capture")


@pytest.mark.parametrize("folder", ["new", "other/old"])
def test_graphs_appear_whole_or_not_at_all(weft, refused, cluster, place, folder):
    (place / "other/metadata").unlink()
    weft("sync", "--graphs-dir", place / "other/old", cluster)
    sizes = [len(content) for content in contents(place / "other/old").values()]
    (place / "other/old/000-001.svg").write_text("earlier")
    limit = max(sizes) - 1
    assert "cannot write" in refused(
        "sync", "--graphs-dir", folder, cluster, status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    weft("sync", "--graphs-dir", place / folder, cluster)
    assert sorted(map(len, contents(place / folder).values())) == sorted(sizes)
