"""What users give as an input: archives, compressed files, and single files of a trace."""

import bz2
import gzip
import io
import lzma
import os
import random
import shutil
import tarfile

import pytest

from damage import streams
from support.rtems_capture import Capture, schedule


@pytest.fixture
def trace(tmp_path):
    return streams.build(tmp_path / "session" / "kernel")


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    yield {"TMPDIR": str(tmp_path / "scratch")}
    assert not list((tmp_path / "scratch").iterdir())


def pack(trace, kind):
    root = trace.parents[1]
    return root / shutil.make_archive(root / "packed", kind, root, "session")


def add(archive, name, content=b"", **properties):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    for key, value in properties.items():
        setattr(member, key, value)
    archive.addfile(member, io.BytesIO(content))


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "xztar", "zip"])
def test_an_archive_reads_as_its_folder(weft, trace, scratch, kind):
    (trace / "._channel0_0").write_bytes(b"\0\5\x16\7")
    process = weft("print", pack(trace, kind), env=scratch)
    assert (process.stdout, process.stderr) == (weft("print", trace).stdout, "")


def test_a_folder_of_archives_is_read_unless_it_has_a_trace(weft, tmp_path):
    for host in "ab":
        shutil.make_archive(tmp_path / "all" / host, "gztar", streams.build(tmp_path / host, host))
    assert [row["host"] for row in weft.rows("info", tmp_path / "all")] == ["a", "b"]
    streams.build(tmp_path / "all" / "c", "c")
    assert [row["host"] for row in weft.rows("info", tmp_path / "all")] == ["c"]


@pytest.mark.parametrize("ending, module", [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_of_a_trace_are_read(weft, trace, ending, module):
    expected = weft("print", trace).stdout
    for name in "channel0_1", "metadata":
        (trace / f"{name}.{ending}").write_bytes(module.compress((trace / name).read_bytes()))
        (trace / name).unlink()
        process = weft("print", trace)
        assert (process.stdout, process.stderr) == (expected, "")


def test_a_capture_is_read_compressed_or_in_an_archive(weft, tmp_path):
    capture = Capture(cpus=2)
    schedule(capture, 300)
    (tmp_path / "capture").write_bytes(capture.data)
    (tmp_path / "capture.gz").write_bytes(gzip.compress(capture.data))
    with tarfile.open(tmp_path / "run.tar", "w") as archive:
        for name, content in ("README", b"Run 7.\n"), ("capture", capture.data), ("z", b"\0" * 99):
            add(archive, name, bytes(content))
    for name in "capture.gz", "run.tar":
        assert weft("print", tmp_path / name).stdout == weft("print", tmp_path / "capture").stdout


def test_names_and_links_stay_inside_the_archive(weft, trace, tmp_path, scratch):
    with tarfile.open(tmp_path / "odd.tar", "w") as archive:
        add(archive, "../escaped", b"x")
        add(archive, f"{tmp_path}/absolute", b"x")
        add(archive, "./t/metadata", b"replaced by the next")
        add(archive, "t/metadata", (trace / "metadata").read_bytes())
        add(archive, "t/outside_0", type=tarfile.SYMTYPE, linkname=str(trace / "channel0_1"))
        add(archive, "t/channel0_0", type=tarfile.SYMTYPE, linkname="../kept/zero")
        add(archive, "kept/zero", (trace / "channel0_0").read_bytes())
    assert weft.json("count", tmp_path / "odd.tar", env=scratch)["events"] == streams.EVENTS
    assert sorted(os.listdir(tmp_path)) == ["odd.tar", "scratch", "session"]


def test_damage_inside_is_named_by_the_archive(weft, trace, scratch):
    streams.overwrite(trace / "channel0_0", streams.PACKET, b"junk")
    archive = pack(trace, "gztar")
    assert f"{archive}/session/kernel/channel0_0: byte {streams.PACKET}:" in weft(
        "count", archive, status=1, env=scratch).stderr


def test_a_cut_archive_is_damage(weft, trace, tmp_path):
    with tarfile.open(tmp_path / "cut.tgz", "w:gz") as archive:
        for name in "metadata", "channel0_0":
            add(archive, name, (trace / name).read_bytes())
        add(archive, "more/noise", random.Random(1).randbytes(400_000))
    os.truncate(tmp_path / "cut.tgz", 300_000)
    assert "cut.tgz: cannot unpack" in weft("count", tmp_path / "cut.tgz", status=1).stderr
    assert weft.json("count", "--salvage", tmp_path / "cut.tgz",
                     status=3)["events"] == streams.EVENTS


def test_a_changed_byte_in_gzip_data_is_damage(weft, trace):
    archive = pack(trace, "tar")
    content = gzip.compress(archive.read_bytes(), compresslevel=0)
    archive.write_bytes(content.replace(b'"tick"', b'"tock"'))
    assert "gzip data is damaged" in weft("count", archive, status=1).stderr


def test_expansion_is_limited(weft, tmp_path, scratch):
    header = tarfile.TarInfo("t/channel0_0")
    header.size = 1 << 32
    (tmp_path / "big.tgz").write_bytes(gzip.compress(header.tobuf() + bytes(1 << 20)))
    (tmp_path / "big.bz2").write_bytes(bz2.compress(b"x" * (1 << 20)) * 300)
    for name in "big.tgz", "big.bz2":
        assert "limit of 256 MiB" in weft("count", tmp_path / name, status=1, env=scratch).stderr


def test_an_archive_without_a_trace_is_refused(weft, tmp_path):
    (tmp_path / "notes.gz").write_bytes(gzip.compress(b"No trace.\n"))
    assert "no trace found" in weft("count", tmp_path / "notes.gz", status=1).stderr


@pytest.mark.parametrize("names", [["metadata"], ["channel0_1"],
                                   ["channel0_0", "channel0_1", "index", "metadata"]])
def test_a_file_of_a_trace_stands_for_the_trace(weft, trace, names):
    (trace / "index").mkdir()
    expected = weft("print", trace).stdout
    assert weft("print", *(trace / name for name in names)).stdout == expected
    assert weft("print", *names, cwd=trace).stdout == expected


def test_only_the_file_systems_own_folder_may_be_unreadable(weft, program, trace):
    def count(status):
        """Root reads everything, unless it gives that power up."""
        drop = [program("setpriv"), "--bounding-set=-all"] if os.getuid() == 0 else ["env"]
        return type(weft)(drop[0])(*drop[1:], weft.path, "count", trace.parent, status=status)
    (trace.parent / "lost+found").mkdir(0)
    assert count(0).stderr == ""
    (trace.parent / "ust").mkdir(0)
    assert "ust: cannot list" in count(1).stderr
