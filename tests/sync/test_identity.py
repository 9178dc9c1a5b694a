"""Clocks are known by their identities, not by names or paths."""

import json
from pathlib import Path

import pytest

from support.kernel_trace import KernelTrace
from sync.wire import Network, Packet
from sync.world import EPOCH_NS, SECOND, by_name

BOOTS = [f"{digit * 8}-2222-4333-8444-555555555555" for digit in "abc"]
UST = {"domain": "ust", "tracer_name": "lttng-ust"}
AHEAD_NS = 20_000_000
# Written by Weft 0.1.0, for `two_hosts` with the hostname "ubuntu".
OLD_FILE = Path(__file__).with_name("clocks_version_1.json")


def state(folder, uuid=None, clock="", hostname=None):
    """Rewrites what a trace says of its clock and host."""
    text = (folder / "metadata").read_text()
    text = text.replace("clock { ", f"clock {{ {clock} " + (f'uuid = "{uuid}"; ' if uuid else ""))
    if hostname is not None:
        text = text.replace(f'hostname = "{folder.name}";',
                            hostname and f'hostname = "{hostname}";')
    (folder / "metadata").write_text(text)
    return folder


def two_hosts(folder, uuids=BOOTS, **stated):
    network = Network(folder, {"b": lambda true_ns: EPOCH_NS + AHEAD_NS + true_ns})
    return [state(trace, uuid, **stated)
            for trace, uuid in zip(network.converse(Packet()).traces(), uuids)]


def lone_event(folder, time_ns, uuid, clock="", **options):
    trace = KernelTrace(folder, folder.name, **options)
    trace.emit(0, time_ns, "irq_handler_exit")
    return state(trace.finish(), uuid, clock)


def times(weft, *arguments, event="*"):
    lines = weft("print", "--format=jsonl", "--filter", f'event == "{event}"', *arguments).stdout
    return [json.loads(line)["time_ns"] for line in lines.splitlines()]


def save(weft, path, *traces):
    weft("sync", *traces, "-o", path)
    return path


@pytest.mark.parametrize("uuids, hostname", [(BOOTS, "ubuntu"), ([None] * 2, "ubuntu"),
                                             ([None] * 2, ""), (BOOTS[:1] * 2, "ubuntu")])
def test_renamed_folders_keep_their_clocks(weft, tmp_path, uuids, hostname):
    a, b = two_hosts(tmp_path, uuids, hostname=hostname)
    clocks = save(weft, tmp_path / "c.json", a, b)
    expected, of_b = times(weft, "--sync", a, b), times(weft, "--clocks", clocks, b)
    assert expected[1] - expected[0] == pytest.approx(100_000, abs=1000)
    assert of_b[0] == expected[1]
    a = a.rename(tmp_path / "z")
    assert times(weft, "--clocks", clocks, a, b) == expected
    assert weft.json("sync", "--clocks", clocks, a, b)["inversions_after"] == 0


def test_bounds_follow_the_host_to_its_new_name(weft, tmp_path):
    a, b = two_hosts(tmp_path, hostname="ubuntu")
    clocks = save(weft, tmp_path / "c.json", a, b)
    assert "on the clock of ubuntu," in weft("report", "--clocks", clocks, a, b).stdout
    a = a.rename(tmp_path / "z")
    assert "on the clock of ubuntu-2," in weft("report", "--clocks", clocks, a, b).stdout


def test_old_file_opens_unless_it_is_ambiguous(weft, tmp_path):
    a, b = two_hosts(tmp_path, hostname="ubuntu")
    expected = times(weft, "--sync", "--sync-rate-tolerance=0", a, b)
    assert times(weft, "--clocks", OLD_FILE, a, b) == expected
    assert times(weft, "--clocks", OLD_FILE, a.rename(tmp_path / "z"), b) == expected
    part = state(lone_event(tmp_path / "part", EPOCH_NS + SECOND // 4, BOOTS[1]), hostname="ubuntu")
    assert "nothing tells which" in weft("count", "--clocks", OLD_FILE, part, status=1).stderr


def test_file_of_another_boot_is_refused(weft, tmp_path):
    clocks = save(weft, tmp_path / "c.json", *two_hosts(tmp_path / "first"))
    again = two_hosts(tmp_path / "second", BOOTS[::-1])
    assert f'{clocks}: there is no clock for host "a": the clocks are of another recording' \
        in weft("count", "--clocks", clocks, *again, status=1).stderr


def test_traces_of_one_boot_take_one_offset(weft, tmp_path):
    kernel = lone_event(tmp_path / "k/box", 3000, BOOTS[0], "offset = 1000000;")
    user = lone_event(tmp_path / "u/box", 2000, BOOTS[0], "offset = 1050000;", environment=UST)
    assert times(weft, user, kernel) == [1_003_000, 1_052_000]
    assert "0.000050000 s too late" in weft("count", user, kernel).stderr
    clocks = save(weft, tmp_path / "c.json", user, kernel)
    weft("convert", "--sync", "--to=ctf", "-o", tmp_path / "copy", user, kernel)
    for inputs in [user, kernel, "--sync"], [user, kernel, "--clocks", clocks], [tmp_path / "copy"]:
        assert times(weft, *inputs) == [1_002_000, 1_003_000]
        assert weft("count", *inputs).stderr == ""
    assert times(weft, user, "--clocks", clocks) == [1_002_000]


@pytest.mark.parametrize("options", [[], ["--sync-reduction=accuracy"], ["--sync-reference=a"]])
def test_container_has_the_clock_of_its_machine(weft, tmp_path, options):
    a, b = two_hosts(tmp_path)
    true_ns = EPOCH_NS + SECOND // 4
    pod = lone_event(tmp_path / "pod", true_ns + AHEAD_NS, BOOTS[1], "offset = 7000000;",
                     environment=UST)
    clocks = save(weft, tmp_path / "c.json", a, b)
    for inputs in ["--sync", *options, a, b, pod], ["--clocks", clocks, b, pod]:
        time_ns, = times(weft, *inputs, event="irq_*")
        assert time_ns - true_ns == pytest.approx(0, abs=1000)
        assert weft("count", *inputs).stderr == ""


def test_messages_of_a_container_count_for_its_machine(weft, tmp_path):
    def record(name, uuid, ahead_ns, event, delay_ns):
        trace = KernelTrace(tmp_path / name, name, environment=UST)
        trace.declare(event[0], "id:u64")
        trace.declare(event[1], "id:u64")
        for index in range(20):
            start_ns = EPOCH_NS + ahead_ns + index * 10**7
            trace.emit(0, start_ns + delay_ns, event[0], id=index + event[2])
            if name == "far":
                trace.emit(0, start_ns + 200_000, event[1], id=index + 100)
        return state(trace.finish(), uuid)

    traces = [record("asker", BOOTS[0], 0, ("tx", "rx", 0), 0),
              record("far", BOOTS[1], AHEAD_NS, ("rx", "tx", 0), 100_000),
              record("hearer", BOOTS[0], 0, ("rx", "tx", 100), 300_000)]
    hosts = by_name(weft.json("sync", "--send=tx.id", "--receive=rx.id", *traces))
    assert hosts["asker"]["points"] == hosts["hearer"]["points"]
    assert 100_000 <= hosts["far"]["max_error_ns"] < 200_000


@pytest.mark.parametrize("uuid, environment", [
    (BOOTS[0], {"tracer_name": "barectf"}), ("00000000-0000-0000-0000-000000000000", UST),
    (None, UST), (BOOTS[0], {"tracer_name": "lttng-modules", "domain": "kernel"})])
def test_constant_uuid_joins_no_machines(weft, tmp_path, uuid, environment):
    traces = []
    for name in "one", "two":
        trace = KernelTrace(tmp_path / name, name, environment=environment)
        for time_ns in 1000, 2000:
            trace.emit(0, time_ns, "irq_handler_exit")
        traces.append(state(trace.finish(), uuid))
    assert len(weft.json("sync", *traces)["islands"]) == 2


@pytest.mark.parametrize("descriptions, options, ppm", [
    (["CLOCK_MONOTONIC_RAW", "mono_raw"], [], 5), (["raw", "Monotonic Clock"], [], 50),
    (["drawn", "drawn"], [], 50), (["raw", "raw"], ["--rate-tolerance=12.5"], 12.5)])
def test_raw_clocks_get_less_tolerance(weft, tmp_path, descriptions, options, ppm):
    traces = [state(trace, clock=f'description = "{text}";')
              for trace, text in zip(two_hosts(tmp_path), descriptions)]
    assert weft.json("sync", *traces, *options)["islands"][0]["rate_tolerance_ppm"] == ppm
