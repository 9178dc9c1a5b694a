"""Several hosts, through a stand-in for ssh."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import termios
import time

import pytest

from support.stand_ins import Machine, raw_clocked


@pytest.fixture
def hosts(weft, machine, tmp_path):
    """Their events span the next minutes, so that their stamps lie among them."""
    now = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    made = [Machine(tmp_path, weft.path, name) for name in ("web", "db")]
    for index, host in enumerate(made):
        data = raw_clocked("sched:sched_switch")
        data.switch(now + index, 0, 7, 8)
        data.switch(now + 200 * 10**9, 0, 8, 7)
        host.write({"stream": data.piped()})
    return made


def test_words_stay_text_and_quiet_hosts_get_bounds(weft, record, hosts, tmp_path):
    hosts[0].write({"login": "printf 'Welcome\\n{half a line'"})
    words = "a b", "$(x)", "'\"; *", "\udcff"
    said = record("--host", "me@web", "--host", "db", "--", "sh", "-c",
                  'printf "<%s>" "$@" > "$WEFT_SYSTEM_ROOT/words"; echo hello; sleep 2',
                  "sh", *words)
    for host in hosts:
        assert (host.root / "words").read_text(errors="surrogateescape") == f"<{'><'.join(words)}>"
        assert f"weft: {host.root.name}: hello\n" in said
        assert f"weft: {host.root.name}: recorded 2 events" in said
        assert host.probe_lines()[-1].startswith("-:")
    clocks = weft.json("sync", tmp_path / "run")
    # The command outlasts the first exchange, so that a second closes the recording.
    assert clocks["messages"] >= 4 and clocks["hosts"][1]["max_error_ns"] > 0


@pytest.mark.parametrize("fault, cause", [
    ({"login": "exit 255"}, "db: ssh exited with status 255"),
    ({"login": "PATH=/absent"}, "not found; install it there"),
    ({"complaint": "no room"}, "db: perf exited with status 1: no room"),
    ({"login": """echo '{"type": "weft-record", "version": 9}'; exit"""}, "the same version"),
])
def test_a_host_that_fails_is_named_and_the_others_are_kept(weft, record, hosts, tmp_path, fault,
                                                            cause):
    hosts[1].write(fault)
    said = record("--host", "db", "--host", "web", "--duration", "100ms", status=1)
    assert cause in said.splitlines()[-1] and "next: weft report run" in said
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["web"]
    assert len(weft.rows("info", tmp_path / "run")) == 1


def test_a_host_cleans_up_when_whoever_asked_is_gone(weft, machine):
    with subprocess.Popen([weft.path, "record", "--serve"], env={**os.environ, **machine.env},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        for request, answer in ("prepare", "ready"), ("start", "started"):
            print(json.dumps({"type": request}), file=host.stdin, flush=True)
            assert any(answer in line for line in host.stdout)
        host.stdin.close()
        assert "is gone" in host.stdout.read()
    assert machine.probe_lines()[-1].startswith("-:")


# As the client of a ControlMaster does, it ends at SIGINT even if that was ignored.
SHARED_SSH = """#!/usr/bin/python3 -SB
import os, signal, subprocess
signal.signal(signal.SIGINT, signal.SIG_DFL)
ours, theirs = os.pipe()
subprocess.Popen(["weft", "record", "--serve"], stdin=ours, start_new_session=True)
while request := os.read(0, 4096):
    os.write(theirs, request)
"""


def start(weft, machine, tmp_path, **options):
    return subprocess.Popen([weft.path, "record", "-o", tmp_path / "run", "--host", "web"],
                            env={**os.environ, **machine.env}, stderr=subprocess.PIPE, text=True,
                            start_new_session=True, **options)


def test_ctrl_c_spares_a_shared_connection(weft, machine, hosts, tmp_path):
    (machine.bin / "ssh").write_text(SHARED_SSH)
    with start(weft, machine, tmp_path) as process:
        assert "Ctrl-C ends it" in process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert "web: recorded 20 events" in process.stderr.read() and process.wait() == 0


@pytest.mark.parametrize("insists", [False, True])
def test_only_a_later_ctrl_c_gives_up(weft, machine, hosts, tmp_path, insists):
    hosts[0].write({"login": 'echo $$ > "$WEFT_SYSTEM_ROOT/pid"; exec weft record --serve'})
    with start(weft, machine, tmp_path) as process:
        assert "Ctrl-C ends it" in process.stderr.readline()
        host = int((hosts[0].root / "pid").read_text())
        os.kill(host, signal.SIGSTOP)
        for _ in range(1000 if insists else 2):
            if process.poll() is None:
                process.send_signal(signal.SIGINT)
                time.sleep(0.02)
        if not insists:
            os.kill(host, signal.SIGCONT)
        assert ("before it was done" if insists else "recorded 2 events") in process.stderr.read()
        assert process.wait() == int(insists)


def test_ctrl_c_at_a_password_prompt_leaves_the_echo_on(weft, machine, hosts, tmp_path):
    hosts[0].write({"login": "/bin/stty -echo < /dev/tty; echo password: >&2; exec sleep 100"})
    ours, terminal = pty.openpty()
    with start(weft, machine, tmp_path, stdin=terminal,
               preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY)) as process:
        assert "password:" in process.stderr.readline()
        os.write(ours, b"\x03")
        assert process.wait() == 1
    assert termios.tcgetattr(ours)[3] & termios.ECHO
    os.close(ours)
    os.close(terminal)


def sending(name, content, size):
    messages = {"type": "weft-record", "version": 1}, {"type": "file", "name": name, "bytes": size}
    return {"said": "".join(json.dumps(message) + "\n" for message in messages).encode() + content,
            "login": 'exec /bin/cat "$WEFT_SYSTEM_ROOT/said"'}


@pytest.mark.parametrize("name", ["../../out", "root/../../../out", "root//out", "notes"])
def test_a_file_of_a_wrong_name_is_not_written(record, hosts, tmp_path, name):
    hosts[0].write(sending(name, b"x", 1))
    assert "web: " in record("--host", "web", status=1)
    assert not [*tmp_path.rglob("out"), *tmp_path.rglob("notes")]


def test_a_recording_that_is_cut_on_its_way_can_be_read(weft, record, hosts, tmp_path):
    stream = (hosts[0].root / "stream").read_bytes()
    hosts[0].write(sending("perf.data", stream[:-9], len(stream)))
    assert "web: recorded 1 events" in record("--host", "web", status=1)
    assert weft.json("count", tmp_path / "run")["events"] == 1


def test_a_dry_run_reaches_no_host(weft, machine, hosts):
    script = weft("record", "--dry-run", "--host", "web", "--sudo", env=machine.env).stdout
    assert "ssh -T -o ClearAllForwardings=yes -- web 'sudo -n weft record --serve'" in script
    assert "perf record" in script and hosts[0].probe_lines() == []
