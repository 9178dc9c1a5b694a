"""--partial, --part and weft merge."""

import shutil

import pytest

from support.cluster import ORIGIN_NS

QUESTIONS = [
    "count", "info", "info --events", "top", "cpus", "syscalls", "syscalls --by thread,syscall",
    "sched", "irq", "io", "memory", "stats --by host,cpu,thread,mode,submode",
    "stats --by event --sum syscall_exit_read.ret", "top --begin +0.5s --end +2s",
    "count --filter state.tid==101", "top --sync", "cpus --every 400ms", "report",
    "spans --begin-event syscall_entry_read --end-event syscall_exit_read",
]


@pytest.fixture
def store(weft, tmp_path):
    def run(*arguments, **options):
        path = tmp_path / f"{len(list(tmp_path.glob('*.part')))}.part"
        weft(*arguments, "--partial", "-o", path, **options)
        return path
    return run


@pytest.mark.parametrize("question", QUESTIONS)
def test_parts_in_any_order_give_the_answer_of_one_run(weft, cluster, store, question):
    parts = [store(*question.split(), cluster, "--part", f"{k}/7") for k in (3, 7, 1, 5, 2, 6, 4)]
    for form in "table", "json":
        merged, whole = (weft(*arguments, "--format", form)
                         for arguments in (["merge", *parts], [*question.split(), cluster]))
        assert (merged.stdout, merged.stderr) == (whole.stdout, whole.stderr)


@pytest.mark.parametrize("command", ["count", "top", "cpus", "syscalls", "stats"])
def test_hosts_read_apart_give_the_answer_of_one_run(weft, cluster, store, command):
    parts = [store(command, host) for host in cluster.iterdir()]
    assert weft.json("merge", *parts) == weft.json(command, cluster)


def test_windows_that_touch_give_the_answer_of_one_run(weft, cluster, store):
    cut_ns = ORIGIN_NS + 1_234_567_890
    parts = [store("top", cluster, "--end", f"{cut_ns}ns"),
             store("top", cluster, "--begin", f"{cut_ns + 1}ns")]
    assert weft.json("merge", *parts) == weft.json("top", cluster)


def test_merged_result_can_be_merged_again_then_sorted(weft, cluster, store):
    first, second, third = (store("top", cluster, "--part", f"{k}/3") for k in (1, 2, 3))
    view = "--sort", "tid,host", "--limit", 4
    assert weft.rows("merge", third, store("merge", first, second), *view) \
        == weft.rows("top", cluster, *view)


def test_a_missing_share_is_refused_unless_salvaged(weft, ticks, store):
    parts = [store("count", ticks, "--part", f"{k}/3") for k in (1, 3)]
    for given in parts, [store("merge", *parts)]:
        refused = weft("merge", *given, status=1)
        assert "only 2 of 3 parts" in refused.stderr and "2/3" in refused.stderr
        assert not refused.stdout
    salvaged = weft.json("merge", "--salvage", *parts, status=3)
    warnings = " ".join(salvaged["warnings"])
    assert "only 2 of 3 parts" in warnings and "no part covers" in warnings
    whole, middle = weft.json("count", ticks), weft.json("count", "--part", "2/3", ticks)
    assert 0 < salvaged["events"] == whole["events"] - middle["events"] < whole["events"]


def test_a_gap_between_windows_is_refused(weft, ticks, store):
    parts = store("count", ticks, "--end", "+5s"), store("count", ticks, "--begin", "+10s")
    assert "no part covers" in weft("merge", *parts, status=1).stderr


@pytest.mark.parametrize("first, second, cause", [
    ("count --part 1/2", "count --part 1/2", "given twice"),
    ("count --end +10s", "count --begin +10s", "overlaps"),
    ("count --part 1/2", "info --part 2/2", "command: 'info', not 'count'"),
    ("count --part 1/2", "count --part 2/2 --filter number>1", "--filter"),
    ("count --part 1/2", "count --part 2/2 --end 1700000040", "traces or window"),
    ("stats --part 1/2 --by cpu", "stats --part 2/2 --by host", "--by"),
])
def test_parts_that_do_not_fit_are_refused(weft, ticks, store, first, second, cause):
    parts = [store(*arguments.split(), ticks) for arguments in (first, second)]
    refused = weft("merge", *parts, status=1)
    assert cause in refused.stderr and parts[1].name in refused.stderr and not refused.stdout


def test_shares_of_other_traces_are_refused(weft, cluster, store):
    parts = [store("count", cluster / f"node{k}", "--part", f"{k}/2") for k in (1, 2)]
    assert "traces or window" in weft("merge", *parts, status=1).stderr


def test_shares_of_a_copy_elsewhere_fit(weft, ticks, store, tmp_path):
    copy = shutil.copytree(ticks, tmp_path / "copy")
    parts = store("count", ticks, "--part", "1/2"), store("count", copy, "--part", "2/2")
    assert weft.json("merge", *parts)["events"] == 50


@pytest.mark.parametrize("window", ["--begin +1s", "--end +1s", "--timerange 0,+1s"])
def test_windows_from_other_first_events_are_refused(weft, cluster, store, window):
    parts = [store("count", cluster / host, *window.split()) for host in ("node1", "node2")]
    assert "origin of +TIME" in weft("merge", *parts, status=1).stderr


def test_parts_on_other_clocks_are_refused(weft, cluster, store, tmp_path):
    clocks, parts = tmp_path / "clocks.json", []
    for k in 1, 2:
        weft("sync", cluster, "--reference", f"node{k}", "-o", clocks)
        parts.append(store("count", cluster, "--clocks", clocks, "--part", f"{k}/2"))
    assert "clock file" in weft("merge", *parts, status=1).stderr


def test_other_versions_and_other_files_are_refused(weft, ticks, store):
    part = store("count", ticks)
    part.write_text(part.read_text().replace('"weft_partial":1', '"weft_partial":2'))
    assert "has version 2" in weft("merge", part, status=1).stderr
    assert "not a partial result" in weft("merge", ticks / "metadata", status=1).stderr


def test_damage_in_one_part_makes_the_merge_exit_3(weft, cluster, store, tmp_path):
    damaged = shutil.copytree(cluster / "node2", tmp_path / "node2")
    stream = damaged / "channel0_0"
    stream.write_bytes(stream.read_bytes()[:-3])
    parts = store("count", cluster / "node1"), store("count", damaged, "--salvage", status=3)
    assert "channel0_0" in weft("merge", *parts, status=3).stderr
