"""Packets that a trace should hold and does not."""

import os
import shutil

import pytest

from damage import streams
from damage.streams import PACKET, packets_of, write_index
from kernel.script import Script, keyed


@pytest.fixture(params=["original", "archive", "ctf", "ctf2"])
def form(request, weft, tmp_path):
    def make(trace):
        if request.param == "archive":
            return shutil.make_archive(tmp_path / "packed", "tar", trace)
        if request.param != "original":
            weft("convert", "--to", request.param, "-o", tmp_path / "copy", trace)
            return tmp_path / "copy"
        return trace
    return make


@pytest.mark.parametrize("words", [7, 9])
@pytest.mark.parametrize("kept", [None, 0, 2], ids=["deleted", "emptied", "shortened"])
def test_the_index_shows_what_a_stream_has_lost(weft, trace, stream, form, kept, words):
    for cpu in 0, 1:
        write_index(trace / f"channel0_{cpu}", words)
    assert weft("count", trace).stderr == ""
    first = packets_of(stream.read_bytes(), 16)[kept or 0]
    stream.unlink() if kept is None else os.truncate(stream, kept * PACKET)
    answer = weft.json("info", form(trace))
    lost = 5 - (kept or 0)
    assert answer["rows"][0]["lost_packets"] == lost
    warning, = answer["warnings"]
    assert f"lost {lost} packets on CPU 0 between 0.{first.begin:09} and 0.001009901" in warning


def test_the_index_of_another_recording_is_no_evidence(weft, trace, stream):
    write_index(stream)
    os.truncate(stream, 2 * PACKET)
    streams.overwrite(stream, streams.AT_BEGIN, streams.u64(999))
    assert weft("count", trace).stderr == ""


def two_cpus(folder):
    """Thread 7 runs on CPU 1 between its two runs on CPU 0."""
    script = Script(folder)
    for cpu, begin in (0, 1000), (1, 3000), (0, 7000):
        script.wake(cpu, begin, 7, target_cpu=cpu)
        script.switch(cpu, begin, 0, 7)
        script.switch(cpu, begin + 1000, 7, 0)
    script.cut_packet(1, 5000)
    script.switch(1, 5500, 0, 8)
    script.switch(1, 6000, 8, 0)
    return script.finish()


def test_the_time_of_a_missing_stream_is_unknown(weft, tmp_path, form):
    trace = two_cpus(tmp_path / "trace")
    write_index(trace / "channel0_1")
    os.truncate(trace / "channel0_1", 0)
    trace = form(trace)
    assert keyed(weft.rows("cpus", trace), "cpu", "unknown_ns") == {0: 0, 1: 7000}
    assert keyed(weft.rows("top", trace), "tid", "blocked_ns")[7] == 0
    assert "no loss" not in weft("report", trace).stdout


def test_the_time_before_an_overwritten_start_is_unknown(weft, tmp_path, form):
    stream = two_cpus(tmp_path / "trace") / "channel0_1"
    streams.splice(stream, 0, packets_of(stream.read_bytes(), 16)[0].size)
    trace = form(stream.parent)
    answer = weft.json("top", trace)
    assert keyed(answer["rows"], "tid", "blocked_ns")[7] == 0
    assert any("start of 1 stream is missing" in warning for warning in answer["warnings"])


def test_a_mended_copy_keeps_the_loss_at_its_end(weft, trace, stream, tmp_path):
    os.truncate(stream, 2 * PACKET + 200)
    weft("convert", "--salvage", "--to", "ctf", "-o", tmp_path / "copy", trace, status=3)
    assert "lost 1 packet on CPU 0" in weft("count", tmp_path / "copy").stderr


def test_a_cpu_between_two_others_is_missed(weft, tmp_path):
    script = Script(tmp_path)
    for cpu in 0, 2:
        script.switch(cpu, 1000, 0, 7 + cpu)
    metadata = script.finish() / "metadata"
    metadata.write_text(metadata.read_text().replace(
        "major = 1;", 'major = 1; uuid = "00000000-0000-0000-0000-000000000001";'))
    assert "no stream for CPU 1" in weft("count", tmp_path).stderr
