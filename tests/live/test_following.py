"""Kernel sessions and awkward relays, which a test cannot have from the real daemons."""

import contextlib
import json
import signal
import socket
import struct

import pytest

from live.scripted_relay import (ATTACH, CONNECT, INDEX, LIST, METADATA, PACKET, STREAMS,
                                 ScriptedRelay)
from robustness.test_every_point import FAILURES, Outcome, fault_after_failure
from support.kernel_trace import KernelTrace

COPY_PACKET_HEAD = struct.Struct("<I7Q")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """Two CPUs, whose packets end at different times, switch from 1 us until about 11 us."""
    made = KernelTrace(tmp_path_factory.mktemp("kernel"), events_per_packet=7)
    for step in range(100):
        for cpu in 0, 1:
            leaving, coming = (10 * cpu + 1 + turn % 3 for turn in (step, step + 1))
            made.emit(cpu, 1000 + 100 * step + 30 * cpu, "sched_switch", prev_tid=leaving,
                      prev_comm=f"t{leaving}", next_tid=coming, next_comm=f"t{coming}")
        if step == 40:
            made.lose_events(1, 9, 5050, 5060)
    return made.finish()


@pytest.fixture
def relay(trace):
    made = ScriptedRelay(trace)
    yield made
    made.close()


def advance(relay, viewer, *times_ns):
    """Returns once the command has done all that it will for each time."""
    for relay.now_ns in times_ns:
        rounds = relay.rounds
        viewer.until(lambda: relay.rounds > rounds + 2, "the next request")


def run_through(relay, viewer):
    advance(relay, viewer, 2500, 4000, 6000, 9000)
    early = viewer.stdout
    relay.destroy()
    return early, viewer.finish()


@pytest.mark.threaded
@pytest.mark.parametrize("command", [
    "print", "print --format jsonl", "print --begin +3us --end +9.5us",
    "print --filter state.tid==12", "top --every 1us --format csv --sort begin_ns",
    "cpus --every 700ns --begin 1500ns --format csv --sort begin_ns"])
def test_output_comes_in_steps_and_equals_that_of_the_stored_trace(
        weft, trace, relay, view, command):
    viewer = view(*command.split(), relay.url)
    early, whole = run_through(relay, viewer)
    assert whole == weft(*command.split(), trace).stdout
    assert 0 < len(early) < len(whole)
    assert viewer.stderr.count("discarded 9 events on CPU 1") == 1


@pytest.mark.parametrize("command", ["top", "count --format csv", "cpus --begin +1us"])
def test_a_table_comes_at_the_end(weft, trace, relay, view, command):
    early, whole = run_through(relay, view(*command.split(), relay.url))
    assert early == ""
    assert whole.replace(relay.url.split("/host")[0] + "/kernel", str(trace)) == weft(
        *command.split(), trace).stdout


@pytest.mark.parametrize("minor, version", [(4, "ctf"), (13, "ctf"), (15, "ctf2"), (16, "ctf2")])
def test_each_version_of_the_relay_gives_its_sessions(weft, trace, tmp_path, minor, version):
    weft("convert", "--to", version, "-o", tmp_path / "copy", trace)
    with contextlib.closing(ScriptedRelay(tmp_path / "copy", minor, COPY_PACKET_HEAD)) as relay:
        relay.destroy()
        assert weft("print", relay.url).stdout == weft("print", trace).stdout


def test_a_file_gets_a_time_series_as_one_table(weft, trace, relay, view, tmp_path):
    options = ["top", "--every", "1us"]
    run_through(relay, view(*options, "--format", "json", "-o", tmp_path / "top", relay.url))
    assert json.loads((tmp_path / "top").read_text())["rows"] == weft.rows(*options, trace)


@pytest.mark.parametrize("command", ["print", "top"])
def test_the_end_of_the_window_ends_the_following(weft, trace, relay, view, command):
    relay.now_ns = 5000
    assert view(command, "--end", "+2us", relay.url).finish() == weft(
        command, "--end", "+2us", trace).stdout


def test_ctrl_c_gives_the_table_of_what_arrived(weft, trace, relay, view):
    viewer = view("top", relay.url)
    advance(relay, viewer, 20000)
    assert viewer.finish(signal.SIGINT) == weft("top", trace).stdout


def test_a_file_is_kept_when_the_relay_goes_away(weft, trace, relay, view, tmp_path):
    viewer = view("top", "-o", tmp_path / "top", relay.url)
    advance(relay, viewer, 20000)
    relay.replies[INDEX] = [None]
    viewer.finish(status=1)
    assert "closed the connection" in viewer.stderr
    assert (tmp_path / "top").read_text() == weft("top", trace).stdout


def test_packets_wait_for_the_rest_of_their_metadata(weft, trace, relay, view):
    relay.metadata_limit -= 20
    viewer = view("print", relay.url)
    advance(relay, viewer, 5000)
    assert viewer.stdout == ""
    relay.metadata_limit += 20
    assert run_through(relay, viewer)[1] == weft("print", trace).stdout


def test_metadata_that_never_comes_is_an_error(weft, relay):
    relay.metadata_limit = 0
    relay.destroy()
    assert "before the relay had sent the metadata" in weft("print", relay.url, status=1).stderr


def test_retries_and_streams_offered_twice_change_nothing(weft, trace, relay):
    relay.replies = {PACKET: [struct.pack(">III", 2, 0, 0)] * 3, STREAMS: [relay.streams()]}
    relay.destroy()
    assert weft("print", relay.url).stdout == weft("print", trace).stdout


@pytest.mark.parametrize("flag", [1, 2], ids=["new metadata", "new stream"])
def test_a_packet_that_is_refused_with_news_is_asked_for_again(weft, trace, relay, flag):
    relay.replies[PACKET] = [struct.pack(">III", 3, 0, flag)]
    relay.destroy()
    assert weft("print", relay.url).stdout == weft("print", trace).stdout


@pytest.mark.parametrize("status", [3, 4], ids=["unknown", "hung up"])
def test_the_metadata_may_end_before_the_packets(weft, trace, relay, view, status):
    relay.replies[METADATA] = [struct.pack(">QI", len(relay.metadata), 1) + relay.metadata,
                               struct.pack(">QI", 0, status)]
    assert run_through(relay, view("print", relay.url))[1] == weft("print", trace).stdout


def test_events_that_come_after_their_time_are_reported(relay, view):
    viewer = view("print", relay.url)
    advance(relay, viewer, 3000)
    relay.replies[INDEX] = [struct.pack(">7Q2I", 0, 0, 0, 0, 3000, 0, 0, 5, 0)] * 2
    advance(relay, viewer, 3000)
    run_through(relay, viewer)
    assert "to 3000ns are left out" in viewer.stderr


def test_ctrl_c_is_heard_while_the_relay_is_silent(weft, trace, relay, view):
    viewer = view("print", relay.url)
    advance(relay, viewer, 20000)
    relay.replies[INDEX] = [b""]
    viewer.until(lambda: not relay.replies[INDEX], "the request")
    assert viewer.finish(signal.SIGINT, status=1) == weft("print", trace).stdout
    assert "does not answer" in viewer.stderr


def test_failed_allocation_ends_cleanly_or_changes_nothing(build, tmp_path):
    made = KernelTrace(tmp_path / "kernel", events_per_packet=2)
    for step in range(5):
        made.emit(0, 1000 + step, "sched_switch", prev_tid=step + 1, next_tid=step + 2)
    folder = made.finish()

    def run(**mishap):
        with contextlib.closing(ScriptedRelay(folder)) as relay:
            relay.destroy()
            return Outcome(lambda output: [build / "tests/robustness/weft-failing", "print", "-j1",
                                           relay.url, "-o", output / "text"], tmp_path, **mishap)
    sound = run()
    assert sound.files["text"].count(b"sched_switch") == 5
    for number in range(1, sound.allocations + 1, sound.allocations // FAILURES + 1):
        assert not fault_after_failure(run(FAIL_ALLOCATION=str(number)), sound), number


def test_a_filter_that_never_makes_sense_fails_at_the_end(weft, relay):
    relay.destroy()
    assert "bogus" in weft("print", "--filter", "bogus == 1", relay.url, status=2).stderr


@pytest.mark.parametrize("command, reply, cause", [
    (CONNECT, b"HTTP/1.1 400 Bad Request\r\n", "not the live port"),
    (LIST, struct.pack(">I", 0), "the relay has none"),
    (LIST, struct.pack(">I", 2**31), "the limit is"),
    (ATTACH, struct.pack(">II", 1, 2**31), "the limit is"),
    (ATTACH, struct.pack(">II", 5, 0), "would not attach"),
    (INDEX, struct.pack(">7Q2I", *[0] * 7, 4, 0), "would not give the next packet"),
    (PACKET, struct.pack(">III", 3, 0, 0), "would not send a packet"),
    (PACKET, struct.pack(">III", 1, 2**31, 0), "the limit is"),
    (METADATA, struct.pack(">QI", 2**60, 1), "the limit is"),
    (METADATA, struct.pack(">QI", 20, 1) + b"/* CTF 1.8 */ } } };", "line 1"),
    (STREAMS, struct.pack(">II", 3, 0), "would not list streams"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_reply_is_an_error(weft, relay, command, reply, cause):
    relay.replies[command] = [reply]
    relay.destroy()
    assert cause in weft("print", relay.url, status=1).stderr


@pytest.mark.parametrize("ending", ["/session", "/host/name", "/host/name/", "/host/a/b/c", "x/"])
def test_a_malformed_url_is_wrong_usage(weft, relay, ending):
    url = relay.url.split("/host")[0] + ending
    assert "net://RELAY[:PORT]/host/HOSTNAME/SESSION" in weft("print", url, status=2).stderr


def test_wrong_usage_is_refused_before_waiting(weft, trace, relay):
    assert "only input" in weft("print", relay.url, trace, status=2).stderr
    assert "column" in weft("print", "--filter", "a ==", relay.url, status=2).stderr
    assert "above zero" in weft("top", "--every", "0s", relay.url, status=2).stderr


def test_a_refused_connection_is_an_error(weft):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"net://127.0.0.1:{deaf.getsockname()[1]}/host/host/session"
        assert f"{url}: cannot connect" in weft("print", url, status=1).stderr
