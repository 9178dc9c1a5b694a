"""weft-mpi on loopback gives what weft gives."""

import os
import re
import shutil

import pytest

from damage.streams import overwrite
from support.perf_data import PerfData
from sync.wire import Network, Packet


@pytest.fixture
def damaged(cluster, tmp_path):
    """The last host's last event is cut."""
    stream = shutil.copytree(cluster, tmp_path / "cluster") / "node3/channel0_1"
    stream.write_bytes(stream.read_bytes()[:-3])
    return tmp_path / "cluster"


@pytest.mark.parametrize("ranks", [1, 2, 5])
@pytest.mark.parametrize("question", [
    "count --format json", "stats --by host,cpu,thread,mode,submode --format csv",
    "top --sync --begin +1s --format json", "syscalls", "cpus --every 400ms", "sync --format json",
    "sync", "report", "report --format json",
])
def test_output_is_that_of_one_process(weft, on_ranks, cluster, ranks, question):
    shared, alone = on_ranks(ranks, *question.split(), cluster), weft(*question.split(), cluster)
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)


@pytest.mark.parametrize("ranks", [2, 5])
def test_one_host_is_cut_in_time(weft, on_ranks, cluster, tmp_path, ranks):
    question = "sched", "--format", "json", cluster / "node1"
    shared = on_ranks(ranks, *question, "-o", tmp_path / "out", env={"WEFT_MPI_STATS": "1"})

    assert (tmp_path / "out").read_text() == weft(*question).stdout
    assert int(re.search(r"exchanged_bytes=(\d+)", shared.stderr)[1]) > 0


@pytest.mark.parametrize("slice_bytes", ["1", "3000"])
def test_ranks_that_see_one_cache_send_no_index(weft, on_ranks, cluster, tmp_path, slice_bytes):
    environment = {"XDG_CACHE_HOME": str(tmp_path), "WEFT_SLICE_BYTES": slice_bytes,
                   "WEFT_MPI_STATS": "1"}
    for command in "top", "syscalls":
        question = command, "--format", "json", cluster / "node1"
        shared = on_ranks(3, *question, env=environment)
        assert shared.stdout == weft(*question).stdout
        [index] = (tmp_path / "weft").iterdir()
        assert int(re.search(r"exchanged_bytes=(\d+)", shared.stderr)[1]) < index.stat().st_size


@pytest.mark.parametrize("command", ["top", "report"])
def test_one_rank_makes_the_index_for_all(weft, on_ranks, cluster, tmp_path, command):
    """Each has a cache of its own, as on several nodes."""
    apart = "sh", "-c", 'XDG_CACHE_HOME="$CACHES/$OMPI_COMM_WORLD_RANK" exec "$@"', "sh"
    question = command, "--format", "json", cluster / "node1"
    shared = on_ranks(3, *question, through=apart,
                      env={"CACHES": str(tmp_path), "WEFT_SLICE_BYTES": "3000"})

    assert shared.stdout == weft(*question).stdout
    assert os.listdir(tmp_path) == ["0"]


@pytest.mark.parametrize("command", ["count", "sync", "report"])
def test_bad_input_of_one_rank_ends_the_job_with_its_error(weft, on_ranks, damaged, command):
    folder = damaged.parent / "output"
    folder.mkdir()
    failed = on_ranks(5, command, damaged, "-o", folder / "out", status=1)

    assert failed.stderr.count("channel0_1: byte") == 1
    assert not failed.stdout and not os.listdir(folder)


@pytest.mark.parametrize("ranks", [2, 3, 5])
@pytest.mark.parametrize("command", ["count", "top", "sync"])
def test_of_two_faults_that_of_the_first_host_is_told(same, cluster, tmp_path, command, ranks):
    """The last host's is met sooner."""
    folder = shutil.copytree(cluster, tmp_path / "cluster")
    for name, percent in ("node1/channel0_1", 95), ("node3/channel0_0", 3):
        overwrite(folder / name, (folder / name).stat().st_size * percent // 100, b"\xfe" * 300)
    assert "node1/channel0_1: byte" in same(ranks, command, folder, status=1)


@pytest.mark.parametrize("command", ["count", "top", "sync", "report"])
def test_salvage_by_one_rank_exits_3(weft, on_ranks, damaged, command):
    question = command, "--salvage", "--format", "json", damaged
    shared, alone = on_ranks(2, *question, status=3), weft(*question, status=3)
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)


@pytest.mark.parametrize("name, ranks", [("pair", 5), ("mesh6", 2), ("lossy", 5), ("islands", 5),
                                         ("lost-events", 5), ("kernel-ust", 2)])
def test_report_of_a_recording_is_that_of_one_process(weft, on_ranks, unpacked, name, ranks):
    question = "report", "--format", "json", unpacked(name)
    assert on_ranks(ranks, *question).stdout == weft(*question).stdout


@pytest.mark.parametrize("arguments, status, cause", [
    ("print", 2, "not shared among ranks"),
    ("count --sort size", 2, "cannot sort by 'size'"),
    ("count -o /dev/full", 1, "No space left"),
])
def test_failure_is_told_once(on_ranks, cluster, arguments, status, cause):
    assert on_ranks(2, *arguments.split(), cluster, status=status).stderr.count(cause) == 1


def test_cut_capture_is_reported_whichever_rank_reads_it(weft, on_ranks, tmp_path):
    captures = Network(tmp_path).converse(Packet()).captures()
    for path in captures:
        path.write_bytes(path.read_bytes()[:-5])
    arguments = "sync", "--format", "json", *captures
    shared = on_ranks(2, *arguments).stdout
    assert shared == weft(*arguments).stdout and shared.count("ends within a packet") == 2


def switches(first_ns, command=()):
    data = PerfData().declare("sched:sched_switch")
    data.command = command
    for index in range(2000):
        data.switch(first_ns + 1000 * index, 0, 7 + index % 2, 8 - index % 2)
    return data


def test_flame_of_one_host_says_that_an_event_has_no_stacks(weft, on_ranks, tmp_path):
    question = "flame", "--event", "sched_switch", switches(1000).write(tmp_path / "perf.data")
    shared, alone = on_ranks(3, *question), weft(*question)
    assert "recorded without stacks" in shared.stderr
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)


def test_rotated_files_of_perf_are_one_host(weft, on_ranks, tmp_path):
    for index in range(3):
        data = switches(1000 + 2_000_000 * index, ("perf", "record", "--switch-output"))
        data.write(tmp_path / f"perf.data.{index}")
    assert on_ranks(3, "cpus", tmp_path).stdout == weft("cpus", tmp_path).stdout
    assert len(weft.rows("cpus", tmp_path)) == 1
