"""Ranks share slow spans and the report's paths, wherever those lead."""

import json

import pytest

from support.scene import write_service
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
