"""weft sync on traces, the clock file, and the options of the other commands."""

import csv
import json
import re

import pytest

from support.kernel_trace import KernelTrace
from sync.wire import Packet
from sync.world import EPOCH_NS, at, by_name, write_list

POINTS = [{"local_ns": 0, "synced_ns": 5}, {"local_ns": 10, "synced_ns": 15}]


def events(weft, *arguments):
    lines = weft("print", "--format=jsonl", "--filter", 'event == "net_*"', *arguments).stdout
    return [(event["host"], event["time_ns"]) for event in map(json.loads, lines.splitlines())]


@pytest.fixture(scope="module")
def clock_file(weft, cluster, tmp_path_factory):
    path = tmp_path_factory.mktemp("clocks") / "clocks.json"
    assert weft("sync", cluster, "-o", path).stdout == ""
    return path


def test_clock_file_covers_each_trace(weft, cluster, clock_file):
    clocks = json.loads(clock_file.read_text())
    assert (clocks["version"], clocks["messages"], clocks["inversions_after"]) == (2, 1800, 0)
    for row in weft.rows("info", cluster):
        points = by_name(clocks)[row["host"]]["points"]
        assert points[0]["local_ns"] <= row["begin_ns"]
        assert row["end_ns"] - 1 <= points[-1]["local_ns"]


def test_sync_and_clocks_map_events_as_the_file_says(weft, cluster, clock_file):
    hosts = by_name(json.loads(clock_file.read_text()))
    expected = sorted((host, at(hosts[host], time_ns)) for host, time_ns in events(weft, cluster))
    assert sorted(events(weft, cluster, "--sync")) == expected
    assert sorted(events(weft, cluster, "--clocks", clock_file)) == expected


def test_report_tells_the_same_from_the_file(weft, cluster, clock_file):
    assert weft("report", cluster, "--clocks", clock_file).stdout.split("Clocks")[1][:600] \
        == weft("report", cluster).stdout.split("Clocks")[1][:600]


@pytest.mark.threaded
def test_threads_and_order_of_traces_change_nothing(weft, cluster, clock_file):
    folders = sorted(cluster.iterdir(), reverse=True)
    for threads in 1, 2, 5:
        process = weft("sync", *folders, "-j", threads, "--format=json")
        assert process.stdout == clock_file.read_text()


def test_csv_has_the_points_of_the_clock_file(weft, cluster, clock_file):
    rows = csv.DictReader(weft("sync", cluster, "--format", "csv").stdout.splitlines())
    assert [(row["host"], int(row["local_ns"]), int(row["max_ns"])) for row in rows] == [
        (host["name"], point["local_ns"], point["max_ns"])
        for host in json.loads(clock_file.read_text())["hosts"] for point in host["points"]]


def test_eval_judges_saved_clocks(weft, cluster, clock_file):
    assert weft.json("sync", cluster, "--analysis=eval")["inversions_after"] > 0
    judged = weft.json("sync", cluster, "--clocks", clock_file)
    assert judged["inversions_after"] == 0
    assert all(15_000 < row["min_ns"] < 25_000 for row in judged["latencies"])
    assert "Latencies" in weft("count", cluster, "--sync-analysis", "eval").stderr


def test_round_trips_may_name_addresses(weft, network, tmp_path):
    (tmp_path / "rtt").write_text("10.0.0.1 10.0.0.2 0.3\n10.0.0.2 10.0.0.1 0.1\n")
    for inputs in network.converse(Packet()).traces(), network.captures():
        rows = weft.json("sync", *inputs, "--eval-rtt-file", tmp_path / "rtt")["latencies"]
        assert [row["too_fast"] for row in rows] == [50, 0]


def test_statistics_tell_each_stage(weft, network):
    traces = network.converse(Packet()).traces()
    text = " ".join(weft("sync", *traces, "--stats", "--reduction=accuracy").stdout.split())
    for row in ("total 200", "a 100 100 100 0 0 0", "tcp 100 100 100 0", "a b 50 50 2 2 accurate",
                "a a - 0.000000000 +0.000 ppm b a a "):
        assert row in text
    assert re.search(r"Time: real .*, user .*, system .*s$", text)
    assert "Factors of hosts" in weft("sync", *traces, "--stats", "--format=json").stderr
    assert "Factors of hosts" in weft("count", *traces, "--sync-stats").stderr


def test_null_reads_and_counts_only(weft, cluster):
    total = weft.json("count", cluster)["events"]
    assert f"total {total:,} " in " ".join(weft("sync", "--null", cluster).stdout.split())
    assert weft.json("sync", "--null", cluster)["messages"] == 0
    assert events(weft, cluster, "--sync-null") == events(weft, cluster)


def test_host_without_packets_is_told_what_to_record(weft, network, tmp_path):
    quiet = KernelTrace(tmp_path / "quiet", "quiet")
    quiet.emit(0, EPOCH_NS, "irq_handler_exit")
    traces = *network.converse(Packet()).traces(), quiet.finish()
    assert [host["island"] for host in weft.json("sync", *traces)["hosts"]] == [0, 0, 1]
    assert re.search("on quiet.*net_dev_queue and net_if_receive_skb", weft("sync", *traces).stderr)


def test_help_lists_the_modules(weft):
    for command in "sync", "print":
        text = weft(command, "--help").stdout
        assert all(re.search(rf"\n +{name} ", text)
                   for name in ("chull", "linreg", "eval", "global", "accuracy"))


@pytest.mark.parametrize("arguments, cause", [
    ("sync --analysis hull", 'no analysis "hull"; choose from chull, linreg, eval'),
    ("sync --reduction tree", 'no reduction "tree"; choose from global, accuracy'),
    ("sync --rate-tolerance -1", "takes a number of ppm from 0"),
    ("count --sync-rate-tolerance 5ppm", "--sync-rate-tolerance takes a number"),
    ("sync --reference node9", 'no host "node9"; there are node1, node2, node3'),
    ("count --sync-reference node1 --sync-reference node2", "are in one island"),
    ("count --sync --clocks {clocks}", "cannot go with --clocks"),
    ("count --clock-offset 5 --clocks {clocks}", "--clock-offset moves"),
    ("count --clock-offset-ns 5 --clocks {clocks}", "--clock-offset-ns moves"),
    ("sync --analysis chull --clocks {clocks}", "not corrected"),
])
def test_wrong_usage(weft, cluster, clock_file, arguments, cause):
    assert cause in weft(*arguments.format(clocks=clock_file).split(), cluster, status=2).stderr


def test_evidence_is_refused_beside_a_clock_file(weft, cluster, clock_file, tmp_path):
    path = write_list(tmp_path / "m.csv", [("node1", "node2", 1, 2)])
    assert f"{path} only serves" in weft("count", cluster, path, "--clocks", clock_file,
                                         status=2).stderr


@pytest.mark.parametrize("shift_ns", [-10**12, 10**12])
def test_clock_file_of_another_time_is_refused(weft, cluster, clock_file, tmp_path, shift_ns):
    clocks = json.loads(clock_file.read_text())
    for point in by_name(clocks)["node2"]["points"]:
        point.update({key: time_ns + shift_ns for key, time_ns in point.items()})
    other = tmp_path / "other.json"
    other.write_text(json.dumps(clocks))
    for command in "report", "count", "sync":
        assert "of another recording: a trace of node2 lies outside" \
            in weft(command, cluster, "--clocks", other, status=1).stderr


def test_output_may_not_replace_a_list(weft, cluster, tmp_path):
    path = write_list(tmp_path / "m.csv", [("node1", "node2", 1, 2)])
    for arguments in ["sync"], ["convert", "--to", "csv", cluster]:
        assert "replace an input" in weft(*arguments, path, "-o", path, status=2).stderr


def test_clock_file_written_by_hand_needs_only_points(weft, cluster, tmp_path):
    hosts = [{"name": f"node{index}", "points": POINTS} for index in (3, 1, 2)]
    (tmp_path / "c.json").write_text("\ufeff" + json.dumps({"version": 1, "hosts": hosts}))
    assert events(weft, cluster, "--clocks", tmp_path / "c.json") \
        == [(host, time_ns + 5) for host, time_ns in events(weft, cluster)]


@pytest.mark.parametrize("content, cause", [
    ("{", "not a clock file, which is JSON"),
    ([], "not a clock file"),
    ({"version": 3}, "has version 3"),
    ([{"points": POINTS}], "host 1 has no name"),
    ([{"name": "a", "points": POINTS[:1]}], "fewer than two points"),
    ([{"name": "a", "points": POINTS[::-1]}], "point 2 is not later"),
    ([{"name": "a", "points": [{"local_ns": 1.5, "synced_ns": 2**63}]}], "64-bit integers"),
    ([{"name": "a", "points": POINTS, "island": -1}], "island is out of range"),
    ([{"name": "a", "points": POINTS}] * 2, "is there twice"),
    ([{"name": "a", "points": POINTS}], 'no clock for host "node1"'),
])
def test_bad_clock_file_is_refused(weft, cluster, tmp_path, content, cause):
    content = {"version": 1, "hosts": content} if isinstance(content, list) else content
    (tmp_path / "c.json").write_text(content if isinstance(content, str) else json.dumps(content))
    assert cause in weft("count", cluster, "--clocks", tmp_path / "c.json", status=1).stderr
