"""A rank opens a share of the traces, and answers as if it had them all."""

import re
import shutil

import pytest

from support.cluster import ORIGIN_NS, write_cluster
from support.kernel_trace import KernelTrace

MS = 1_000_000


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    return write_cluster(tmp_path_factory.mktemp("ring"), 9, 30)


def write_host(folder, name, first_ms, *events):
    trace = KernelTrace(folder, name)
    for event in events:
        trace.declare(event, "id:s32")
    for step in range(20):
        time_ns = ORIGIN_NS + (first_ms + 10 * step) * MS
        trace.emit(0, time_ns, "sched_switch", prev_comm="t", prev_tid=1 + step % 2,
                   next_comm="t", next_tid=2 - step % 2)
        for event in events:
            trace.emit(0, time_ns + 1, event, id=step)
    trace.lose_events(0, 7, time_ns + 2, time_ns + 3)
    return trace.finish()


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Hosts are not in the order of their folders, and three have one name. The last folder has the
    first event, and a class of its own."""
    folder = tmp_path_factory.mktemp("mixed")
    for index, name in enumerate(["web", "zoo", "web", "db", "web"]):
        write_host(folder / str(index), name, 100 + index)
    write_host(folder / "5", "cache", 0, "evicted")
    return folder


@pytest.mark.parametrize("question", ["top --begin +10ms --every 100ms", "sync", "report",
                                      "slow --syscall read"])
def test_a_rank_opens_its_share_and_few_more(weft, on_ranks, ring, question):
    arguments = *question.split(), "--format", "json", ring
    shared = on_ranks(3, *arguments, env={"WEFT_MPI_STATS": "1"})

    assert shared.stdout == weft(*arguments).stdout
    assert int(re.search(r"most_opened_traces=(\d+)", shared.stderr)[1]) <= 5


@pytest.mark.parametrize("question, expected", [
    (["info"], "web-3"),
    (["count", "--filter", 'event == evicted && id > 3 || host == "web-2"'], "evicted"),
    (["top", "--begin", "+150ms", "--clock-offset", "2"], "discarded 7 events"),
    (["cpus", "--every", "70ms", "--stream-intersection"], "zoo"),
    (["count", "--begin", "+1000s"], "lies outside the traces"),
])
def test_what_other_ranks_have_counts(same, mixed, question, expected):
    assert expected in same(3, *question, mixed)


def test_a_mistaken_name_is_compared_with_those_of_all_ranks(same, mixed):
    assert "evicted" in same(2, "count", "--filter", "event == evicte", mixed, status=2)


def test_clock_file_is_applied_to_hosts_that_are_not_opened(weft, same, ring, tmp_path):
    weft("sync", "-o", tmp_path / "clocks.json", ring)
    same(2, "cpus", "--clocks", tmp_path / "clocks.json", "--begin", "+20ms", "--every", "50ms",
         ring)


def test_a_duplicate_in_another_share_is_left_out(same, mixed, tmp_path):
    folder = shutil.copytree(mixed, tmp_path / "twice")
    shutil.copytree(folder / "0", folder / "6")
    assert "left out" in same(2, "count", folder)


def test_a_copy_in_another_share_is_left_out(weft, same, mixed, tmp_path):
    weft("convert", "--to", "ctf", "-o", tmp_path / "copy", mixed / "1")
    assert "left out" in same(2, "count", mixed, tmp_path / "copy")


def test_the_first_of_two_bad_folders_is_told(same, mixed, tmp_path):
    folder = shutil.copytree(mixed, tmp_path / "bad")
    for name in "2", "5":
        (folder / name / "metadata").write_text("/* CTF 1.8 */ trace {")
    assert "2/metadata" in same(3, "count", folder, status=1)


@pytest.mark.parametrize("command", [["spans"], ["slow", "--above", "1ms", "--each"]])
def test_spans_end_on_hosts_of_other_ranks(same, tmp_path, command):
    """Rank 0 has no cause to open the last host, as an earlier one declares the same classes."""
    write_host(tmp_path / "a", "a", 0, "asked")
    write_host(tmp_path / "b", "b", 1000, "answered")
    write_host(tmp_path / "c", "c", 0)
    write_host(tmp_path / "d", "d", 15, "answered")
    answer = same(2, *command, "--begin-event", "asked", "--end-event", "answered", "--key", "id",
                  "--format", "csv", tmp_path)
    assert "15000000" in answer


def test_ties_do_not_follow_the_order_in_which_a_rank_opened_traces(same, tmp_path):
    """The second rank opens the last two folders, and then the second for its host."""
    folders = ["a kernel other", "z kernel asked", "z ust answered", "b kernel other"]
    for index, (host, domain, event) in enumerate(map(str.split, folders)):
        trace = KernelTrace(tmp_path / str(index), host, environment={"domain": domain})
        for name in "asked", "answered", "other":
            trace.declare(name, "id:s32")
        for step in range(3):
            trace.emit(0, ORIGIN_NS + step * MS, event, id=1)
        trace.finish()
    same(2, "spans", "--begin-event", "asked", "--end-event", "answered", "--key", "id", tmp_path)
