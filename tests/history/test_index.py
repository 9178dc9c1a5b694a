"""The index is a cache: whatever happens to it, only the speed changes."""

import os
import random
import shutil
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kernel.script import Script
from kernel.simulation import Simulation

SLICE_BYTES = 600


@pytest.fixture
def trace(tmp_path):
    return Simulation(tmp_path / "trace", 5).path


@pytest.fixture
def question(weft, trace):
    """About the middle of the trace."""
    [whole] = weft.rows("cpus", "--every", "1h", "--limit", 1, trace)
    begin_ns, length_ns = whole["begin_ns"], whole["end_ns"] - whole["begin_ns"]
    return ("top", "--format", "csv", "--begin", f"{begin_ns + length_ns // 2}ns",
            "--end", f"{begin_ns + length_ns * 6 // 10}ns", trace)


@pytest.fixture
def bytes_read(weft, program, cache):
    def run(slice_bytes, *arguments):
        script = '"$@" > /dev/null; grep rchar /proc/$$/io'
        env = {"XDG_CACHE_HOME": str(cache.folder), "WEFT_SLICE_BYTES": str(slice_bytes)}
        return int(subprocess.check_output([program("bash"), "-c", script, "-", weft.path,
                                            *map(str, arguments)],
                                           env={**os.environ, **env}).split()[1])
    return run


def test_only_its_owner_can_read_it(cache, question):
    cache(SLICE_BYTES, *question)
    [index] = cache.indexes()
    assert stat.S_IMODE(index.stat().st_mode) == 0o600
    assert stat.S_IMODE(index.parent.stat().st_mode) == 0o700


def test_none_is_made_for_a_small_trace_or_when_refused(cache, question):
    cache(0, *question)
    cache(SLICE_BYTES, *question, "--no-index")
    assert not cache.folder.exists()


@pytest.mark.parametrize("command", ["top", "io", "report"])
def test_a_window_reads_only_its_slices(bytes_read, tmp_path, command):
    trace = Simulation(tmp_path / "trace", 5, steps=40_000).path
    question = command, "-j", 1, "--begin", "+1us", "--end", "+2us", trace

    first = bytes_read(20_000, *question)
    size = sum(path.stat().st_size for path in trace.glob("channel*"))
    assert bytes_read(20_000, *question) < first - size / 2


@pytest.mark.parametrize("is_annex", [False, True])
def test_a_cut_or_corrupt_one_changes_nothing(cache, question, is_annex):
    if is_annex:
        question = "report", *question[3:]
    expected = cache(SLICE_BYTES, *question)
    assert len(cache.indexes()) == 1 + is_annex
    index = min(cache.indexes(), key=lambda path: path.stat().st_size)
    whole, dice = index.read_bytes(), random.Random(0)
    damaged = [b"", whole[:len(whole) // 2], whole[:-1], whole + b"\0", bytes(len(whole))]
    for start in range(0, len(whole), len(whole) // 40):
        length = min(len(whole) // 40, len(whole) - start)
        damaged.append(whole[:start] + dice.randbytes(length) + whole[start + length:])
    for content in damaged:
        index.write_bytes(content)
        assert cache(SLICE_BYTES, *question) == expected


def test_one_of_another_trace_or_build_is_not_believed(cache, question, tmp_path):
    expected = cache(SLICE_BYTES, *question)
    [index] = cache.indexes()
    cache(SLICE_BYTES, "top", Simulation(tmp_path / "other", 6).path)
    [other] = set(cache.indexes()) - {index}
    shutil.copy(other, index)
    assert cache(SLICE_BYTES, *question) == expected


def test_another_build_makes_its_own(weft, program, cache, question, tmp_path):
    cache(SLICE_BYTES, *question)
    notes = subprocess.check_output([program("readelf"), "-n", weft.path], text=True)
    build_id = bytes.fromhex(notes.split("Build ID: ")[1].split()[0])
    other = tmp_path / "weft"
    other.write_bytes(weft.path.read_bytes().replace(build_id, build_id[::-1]))
    other.chmod(0o700)
    cache.weft = type(weft)(other)
    cache(SLICE_BYTES, *question)
    assert len(cache.indexes()) == 2


def test_a_trace_that_changed_in_place_gets_its_new_answer(weft, cache, trace, question):
    before = cache(SLICE_BYTES, *question)[0]
    name = before.splitlines()[1].split(",")[3].encode()
    for path in trace.glob("channel*"):
        times = path.stat()
        path.write_bytes(path.read_bytes().replace(name + b"\0", b"X" + name[1:] + b"\0"))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert before != cache(SLICE_BYTES, *question)[0] == weft(*question, "--no-index").stdout


def test_another_clock_gets_another_index(weft, cache, trace):
    cache(SLICE_BYTES, "top", trace)
    moved = "syscalls", "--worst", 5, "--clock-offset", 3, "--begin", "+20us", trace
    assert cache(SLICE_BYTES, *moved)[0] == weft(*moved, "--no-index").stdout


def test_processes_may_make_it_at_once(weft, cache, question):
    with ThreadPoolExecutor(6) as pool:
        answers = set(pool.map(lambda _: cache(SLICE_BYTES, *question)[0], range(12)))
    assert answers == {weft(*question, "--no-index").stdout}
    assert len(cache.indexes()) == 1


def test_a_cache_that_cannot_be_written_is_no_error(weft, cache, question):
    plain = weft(*question, "--no-index")
    cache.folder.write_text("not a folder")
    assert cache(SLICE_BYTES, *question) == (plain.stdout, plain.stderr)


def test_a_full_disk_is_no_error_and_leaves_nothing(weft, program, cache, question):
    env = {"XDG_CACHE_HOME": str(cache.folder), "WEFT_SLICE_BYTES": str(SLICE_BYTES)}
    limited = type(weft)(program("bash"))("-c", 'ulimit -f 8; exec "$@"', "-", weft.path, *question,
                                          env=env)
    assert limited.stdout == weft(*question, "--no-index").stdout
    assert not cache.indexes()


def test_the_least_recently_used_make_room(cache, question):
    (cache.folder / "weft").mkdir(parents=True)
    for age, name in enumerate(["newer.index", "older.index", "notes.txt"], 1):
        with open(cache.folder / "weft" / name, "wb") as file:
            file.truncate(600 << 20)
        os.utime(file.name, (10**9 - age, 10**9 - age))
    cache(SLICE_BYTES, *question)
    assert {"newer.index", "notes.txt"} < {path.name for path in cache.indexes()}
    assert len(cache.indexes()) == 3


def test_opening_takes_a_long_list_of_packets_from_the_cache(bytes_read, cache, tmp_path):
    script = Script(tmp_path / "trace", events_per_packet=2)
    for time_ns in range(1000, 601_000, 1000):
        script.switch(0, time_ns, 0, 5)
        script.switch(0, time_ns + 300, 5, 0)
    trace = script.finish()
    stream, question = trace / "channel0_0", ("top", "--format", "csv", trace)
    answer = cache(SLICE_BYTES, *question)
    [index] = cache.indexes()

    time.sleep(max(0, stream.stat().st_ctime + 3.1 - time.time()))  # so that a change would show
    before = bytes_read(SLICE_BYTES, "info", trace)
    assert cache(SLICE_BYTES, *question) == answer
    [listing] = set(cache.indexes()) - {index}
    assert bytes_read(SLICE_BYTES, "info", trace) < before - stream.stat().st_size / 3
    assert cache(SLICE_BYTES, *question) == answer

    whole = listing.read_bytes()
    for spoilt in b"", whole[:-72], whole[:500] + b"\x55" + whole[501:]:
        listing.write_bytes(spoilt)
        assert cache(SLICE_BYTES, *question) == answer
        assert listing.read_bytes()[8:80] == whole[8:80]

    times = stream.stat()
    stream.write_bytes(stream.read_bytes().replace(b"\xc1\x1f\xfc\xc1", b"oops", 1))
    os.utime(stream, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "magic number" in cache(SLICE_BYTES, "info", trace, status=None)[1]
