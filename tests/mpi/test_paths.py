"""Ranks share slow spans and the report's paths, wherever those lead."""

import json

import pytest

from support.scene import Scene, reply, request, write_service
from support.shop import Shop, fsync, futex, preempt, sleep

MS = 1_000_000


def json_of(output):
    """Warnings may follow it."""
    return json.JSONDecoder().raw_decode(output)[0]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """The client's 20 slow calls wait for the server."""
    return write_service(tmp_path_factory.mktemp("service"), 120,
                         {6 * n: 5 * MS + n for n in range(1, 20, 2)},
                         {6 * n: 7 * MS + n for n in range(0, 20, 2)})


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    """The last has too few requests for a median of its own."""
    folder = tmp_path_factory.mktemp("shops")
    for name, faults, typical in (("a", (futex(), sleep), 70), ("b", (), 90),
                                  ("c", (fsync, futex(), preempt), 1)):
        Shop().serve(*faults, typical=typical).write(folder / name / "trace.txt")
    return folder


@pytest.mark.parametrize("options", [[], ["--each", "--format", "json"], ["--compared"]])
def test_spans_of_all_hosts_are_compared(same, shops, options):
    assert ("request" if "--compared" in options else "lock") in same(3, "slow", *options, shops)


def test_report_has_the_slow_spans_of_all_hosts(same, shops):
    report = json_of(same(2, "report", "--format", "json", shops))
    causes = {row["cause"] for row in report["slow"]["rows"]}
    assert causes == {"lock", "timer", "disk", "preempted"}


@pytest.mark.parametrize("options", [[], ["--syscall", "read", "--filter", "state.tid == 10"]])
def test_slow_calls_lead_to_a_host_of_another_rank(same, service, options):
    answer = json_of(same(2, "slow", *options, "--format", "json", service))
    assert {(row["cause"], row["by_host"], row["count"]) for row in answer["rows"]} == {
        ("timer", "server", 10), ("disk", "server", 10)}


@pytest.mark.parametrize("has_clock_file", [False, True])
def test_slow_waits_of_a_report_are_shared(weft, same, service, tmp_path, has_clock_file):
    """A clock file has no packets, so the ranks must match them for the paths."""
    weft("sync", "-o", tmp_path / "clocks.json", service)
    options = ["--clocks", tmp_path / "clocks.json"] if has_clock_file else []
    report = json_of(same(3, "report", *options, "--format", "json", service))
    assert {(row["state"], row["host"], row["waits"]) for row in report["why"]["slow"]["rows"]} == {
        ("timer", "server", 10), ("disk", "server", 10)}


def write_local_calls(folder, host, slow_count, period_ns):
    """Each slow reply over loopback is the same packet, which only a search near it can match."""
    scene = Scene(folder, host, {1: "client", 2: "server"})
    for number in range(60):
        start_ns = number * (period_ns if number < slow_count else 200 * MS)
        is_slow = number < slow_count
        end_ns = start_ns + (5 * MS + number if is_slow else 10_000)
        scene.run(start_ns, start_ns + 2000, 0, 1)
        scene.send(start_ns + 1000, 0, request(number))
        scene.call(start_ns + 1500, end_ns + 1500, 0, "read")
        scene.run(start_ns, end_ns, 1, 2)
        scene.send(end_ns - 500, 1, reply(0 if is_slow else number))
        scene.receive(end_ns, 0, reply(0 if is_slow else number), 1)
        scene.run(end_ns + 1000, end_ns + 2000, 0, 1)
    scene.finish()


@pytest.mark.parametrize("hosts, slow_count, period_ns",
                         [("ab", 2, 200 * MS), ("a", 20, 200 * MS), ("a", 20, 50 * MS)])
def test_loopback_packets_are_matched_alike(same, tmp_path, hosts, slow_count, period_ns):
    for host in hosts:
        write_local_calls(tmp_path, host, slow_count if host == "a" else 0, period_ns)
    assert json_of(same(3, "report", "--format", "json", tmp_path))["why"]["slow"]["rows"]
