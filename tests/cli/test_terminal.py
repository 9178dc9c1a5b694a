"""Progress, signals and pipes. A full pipe holds the command in mid-work; see also puppet.c."""

import os
import pty
import signal
import subprocess

import pytest

from support.command import BUILD
from support.kernel_trace import KernelTrace


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    trace = KernelTrace(tmp_path_factory.mktemp("long"), events_per_packet=500)
    payload = trace.payload("sched_switch")
    for time_ns in range(100_000):
        trace.emit_bytes(0, time_ns, "sched_switch", payload)
    return trace.finish()


def start(*arguments, **options):
    return subprocess.Popen([BUILD / "weft", *arguments], **{"stderr": subprocess.PIPE, **options})


def drain(terminal):
    shown = b""
    try:
        while chunk := os.read(terminal, 4096):
            shown += chunk
    except OSError:  # as Linux says that the other side has closed
        pass
    os.close(terminal)
    return shown


def puppet(**settings):
    """The environment that loads puppet.c, before a sanitizer's library too."""
    return {**os.environ, "LD_PRELOAD": str(BUILD / "tests/cli/puppet.so"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            **{f"PUPPET_{name.upper()}": str(int(value)) for name, value in settings.items()}}


def shown_while_printing(trace, tmp_path, channel, tick_s):
    reader, errors = channel()
    process = start("print", trace, "-j", "1", "-o", tmp_path / "out", stderr=errors,
                    env=puppet(tick_s=tick_s))
    os.close(errors)
    shown = drain(reader)
    assert process.wait(60) == 0 and (tmp_path / "out").read_bytes().count(b"\n") == 100_000
    return shown


def test_long_work_shows_a_bar_on_a_terminal_and_erases_it(long_trace, tmp_path):
    shown = shown_while_printing(long_trace, tmp_path, pty.openpty, tick_s=1)
    assert shown.startswith(b"\r[") and b"% of " in shown and shown.endswith(b"\r\x1b[K")


def test_quick_work_shows_no_bar(long_trace, tmp_path):
    assert shown_while_printing(long_trace, tmp_path, pty.openpty, tick_s=0) == b""


def test_no_bar_goes_to_a_log(long_trace, tmp_path):
    assert shown_while_printing(long_trace, tmp_path, os.pipe, tick_s=1) == b""


def warnings_on_terminal(folder, losses):
    """Of a count over hosts that each lose so many events."""
    for number, lost in enumerate(losses):
        trace = KernelTrace(folder / f"h{number:02}", f"h{number:02}")
        trace.emit(0, 10, "sched_switch")
        trace.lose_events(0, lost, 20, 30)
        trace.finish()
    terminal, errors = pty.openpty()
    process = start("count", folder, stdout=subprocess.DEVNULL, stderr=errors)
    os.close(errors)
    shown = drain(terminal).decode().split("\x1b[K")[-1]
    assert process.wait(60) == 0
    return shown.splitlines()


def test_terminal_gets_one_warning_for_hosts_that_share_it(tmp_path):
    first, second = warnings_on_terminal(tmp_path, [7, 7, 9, 7, 7])
    assert "h00" in first and " and 3 more: " in first
    assert "h02" in second and " more: " not in second


def test_terminal_is_not_flooded_with_warnings(tmp_path):
    lines = warnings_on_terminal(tmp_path, range(1, 21))
    assert len(lines) == 13 and "and 8 more; add 2>FILE" in lines[-1]


@pytest.mark.threaded
def test_reader_that_leaves_ends_the_command_quietly(long_trace):
    process = start("print", long_trace, "-j", "2", stdout=subprocess.PIPE)
    assert b"sched_switch" in process.stdout.readline()
    process.stdout.close()
    assert process.wait(60) == 0 and process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_a_command_whose_reader_has_stalled(long_trace, number):
    process = start("print", long_trace, stdout=subprocess.PIPE)
    process.stdout.readline()
    process.send_signal(number)
    assert process.wait(60) == -number and process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_leaves_no_file_behind(long_trace, tmp_path, number):
    process = start("print", long_trace, "-o", tmp_path / "out", env=puppet(signal=number))
    assert process.wait(60) == -number
    assert not os.listdir(tmp_path) and process.stderr.read() == b""


def test_a_hangup_under_nohup_changes_nothing(weft, long_trace, tmp_path):
    process = start("print", long_trace, "-o", tmp_path / "out", env=puppet(signal=signal.SIGHUP),
                    preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    assert process.wait(60) == 0
    assert (tmp_path / "out").read_text() == weft("print", long_trace).stdout
