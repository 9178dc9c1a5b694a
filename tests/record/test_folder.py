"""What ends up in the folder, and how a recording ends."""

import json
import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
import tarfile
import time

import pytest

from support.perf_data import CALLCHAIN, USUAL
from support.stand_ins import MARKER, PACKET, raw_clocked, switches


def printed(weft, path, name):
    lines = weft("print", "--format", "jsonl", path).stdout.splitlines()
    return [event["fields"] for event in map(json.loads, lines) if event["event"] == name]


def test_the_folder_is_private_and_explains_itself_as_an_archive_too(weft, record, tmp_path):
    said = record("--", "sh", "-c", "exit 3").splitlines()
    assert said[0] == "weft: warning: the command exited with status 3"
    assert "recorded 20 events" in said[1] and said[2] == "weft: next: weft report run"
    folder = tmp_path / "run"
    assert {path.name: path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())} == {
        "run": 0o700, "perf.data": 0o600, "state.json": 0o600}
    state = json.loads((folder / "state.json").read_text())
    offset_ns = time.time_ns() - time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    assert abs(state["realtime_offset_ns"] - offset_ns) < 10**9
    with tarfile.open(tmp_path / "run.tar", "w") as archive:
        archive.add(folder, "run")
        archive.add(weft.path, "run/root/weft")
    for path in folder, tmp_path / "run.tar":
        assert printed(weft, path, "perf_state_file") == [
            {"pid": 5, "fd": 3, "flags": 0o2000001, "filename": '/var/"log"\n'}]
        assert printed(weft, path, "perf_state_disk") == [
            {"dev": 254 << 20 | 16, "diskname": "vdb"}]
        assert "/shop" in [row["cgroup"] for row in weft.rows("top", "--by", "cgroup", path)]
        row, = weft.rows("info", path)
        assert row["wall_begin_ns"] == row["begin_ns"] + state["realtime_offset_ns"]


def test_the_report_gives_the_wall_clocks_date_or_none(weft, record, tmp_path):
    record("--", "true")
    state = tmp_path / "run/state.json"
    state.write_text(json.dumps({**json.loads(state.read_text()), "realtime_offset_ns": 10**18}))

    def report(*options):
        return weft("report", *options, tmp_path / "run", env={"TZ": "UTC"}).stdout

    assert "2001-09-09T01:46:40.000001000" in report()
    assert "2001-09-09T01:46:40.000001500" in report("--begin", "+500ns")
    state.unlink()
    assert " 0.000001000 " in report() and "1970" not in report()


@pytest.mark.parametrize("change, status, said", [
    (lambda text: text.replace('"version": 1', '"version": 2'), 1, "of version 2"),
    (lambda text: text[:-20], 1, "it is cut"),
    (lambda text: text.replace("[5,3,", "[5,-3,"), 1, 'row 1 of "files"'),
    (lambda text: text.replace('"box"', '"other"'), 0, "of another recording"),
    (lambda text: "[1, 2]", 0, ""),
])
def test_a_state_that_cannot_be_used(weft, record, tmp_path, change, status, said):
    record("--", "true")
    state = tmp_path / "run/state.json"
    state.write_text(change(state.read_text()))
    process = weft("count", tmp_path / "run", status=status)
    assert said in process.stderr and "perf_state" not in process.stdout
    if "version" not in said:
        assert "sched_switch" in weft("count", "--salvage", tmp_path / "run").stdout


def test_nothing_is_replaced(record, tmp_path):
    (tmp_path / "run").mkdir()
    record("--", "true")
    before = (tmp_path / "run/perf.data").read_bytes()
    assert "replaces nothing" in record("--", "true", status=2)
    assert (tmp_path / "run/perf.data").read_bytes() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_the_folder_and_the_command_are_the_callers(weft, machine, tmp_path):
    said = weft("record", "-o", tmp_path / "run", "--", "/usr/bin/id", "-u",
                env={**machine.env, "SUDO_UID": "4321", "SUDO_GID": "4322"}).stdout
    assert said == "4321\n"
    for path in tmp_path / "run", tmp_path / "run/perf.data":
        assert (path.stat().st_uid, path.stat().st_gid) == (4321, 4322)


def ipv4(protocol, options=0, fragment=0):
    return struct.pack("!BxH2xHxB2x8s", 0x45 + options, 200, fragment, protocol, b"addressS") \
        + b"opts" * options


def ipv6(protocol):
    return struct.pack("!B3xHBx32s", 0x60, 160, protocol, b"a" * 32)


@pytest.mark.parametrize("headers, length", [
    (ipv4(6) + b"t" * 14, 200), (ipv4(17) + b"u" * 8, 200), (ipv4(1, options=2) + b"i" * 8, 200),
    (ipv4(17, fragment=185), 200), (ipv4(47), 200), (ipv6(6) + b"t" * 14, 200),
    (ipv6(0) + b"\x11\0option" + b"u" * 8, 200), (ipv6(44), 200), (b"", 200),
    (ipv4(6) + b"t" * 4, 24),
], ids=range(10))
def test_only_headers_stay_of_a_packet(weft, record, machine, tmp_path, headers, length):
    data = raw_clocked(PACKET)
    data.sample(PACKET, 100, 0, 7, 0, length, *struct.unpack("8Q", headers.ljust(64, b"\xaa")))
    machine.write({"stream": data.piped()})
    record("--", "true")
    fields, = printed(weft, tmp_path / "run", "weft:packet_out")
    assert struct.pack("8Q", *(fields[f"h{word}"] for word in range(8))) == headers.ljust(64, b"\0")


def test_only_what_was_written_stays_of_a_marker(weft, record, machine, tmp_path):
    data = raw_clocked(MARKER)
    data.sample(MARKER, 100, 0, 7, 9, "B|7|slicePASSWORD")
    data.sample(MARKER, 300, 0, 7, 4, "E|7\n")
    machine.write({"stream": data.piped()})
    record("--", "true")
    assert b"PASS" not in (tmp_path / "run/perf.data").read_bytes()
    assert [(row["span"], row["total_ns"]) for row in weft.rows("spans", tmp_path / "run")] == [
        ("slice", 200)]


@pytest.mark.parametrize("options", [[], ["--last", "1M"]])
def test_nothing_stays_of_earlier_events_between_fields(weft, record, machine, tmp_path, options):
    data = raw_clocked("task:task_rename", "test:mixed")
    data.sample("task:task_rename", 100, 0, 7, "sixteen letters.", "new\0PASSWORD")
    data.sample("test:mixed", 200, 0, 7, 1, "near", -2, "far", 3)
    stream = data.piped()
    assert b"\xee" * 3 in stream and stream.endswith(b"\0\0")
    machine.write({"stream": stream[:-1] + b"\xee"})
    record(*options, "--", "true")
    kept = (tmp_path / "run/perf.data").read_bytes()
    assert b"PASS" not in kept and b"\xee" not in kept
    assert printed(weft, tmp_path / "run", "task:task_rename") == [
        {"oldcomm": "sixteen letters.", "newcomm": "new"}]
    assert printed(weft, tmp_path / "run", "test:mixed") == [
        {"small": 1, "near": "near", "wide": -2, "far": "far", "last": 3}]


def test_what_perf_writes_twice_is_kept_once(weft, record, machine, tmp_path):
    data = raw_clocked("sched:sched_switch")
    for times in [10, 20, 40, 30], [40, 30, 50], [50, 60], [55, 70]:
        for cpu in 0, 1:
            for now in times:
                data.switch(now, cpu, 7, 8)
        data.records.append(data.record(68, b""))
    machine.write({"stream": data.piped()})
    assert "recorded 16 events" in record("--", "true")
    assert len(printed(weft, tmp_path / "run", "sched:sched_switch")) == 16


def test_a_loss_is_told_with_its_cure(record, machine):
    data = switches()
    data.lost(5000, 0, 1234)
    machine.write({"stream": data.piped()})
    assert "1,234 more were lost, as the buffers filled; try --buffer 128M" in record("--", "true")


def test_last_keeps_the_newest_of_all_cpus_and_the_tasks_that_matter(weft, record, machine,
                                                                     tmp_path):
    data = raw_clocked("sched:sched_switch")
    # 20 maps a library, forks 21 and exits. 30 comes and goes.
    for step, (kind, body) in enumerate([
            (3, data.pack("ii16s", 20, 20, b"daemon")),
            (1, data.pack("iiQQQ8s", 20, 20, 4096, 4096, 0, b"/lib")),
            (7, data.pack("iiiiQ", 21, 20, 21, 20, 0)), (4, data.pack("iiiiQ", 20, 1, 20, 1, 0)),
            (3, data.pack("ii16s", 30, 30, b"brief")), (4, data.pack("iiiiQ", 30, 1, 30, 1, 0))]):
        data.other(kind, body, time=1 + step)
    for begin in range(100, 12_100, 500):
        for cpu in 0, 1:
            for now in range(begin, begin + 500):
                data.switch(now, cpu, 7 + 2 * cpu + now % 2, 8 + 2 * cpu - now % 2)
        data.records.append(data.record(68, b""))
    machine.write({"stream": data.piped()})
    said = record("--last", "1M", "--", "true")
    folder = tmp_path / "run"
    assert 0.99 * 2**20 < (folder / "perf.data").stat().st_size <= 2**20
    row, = weft.rows("info", folder)
    assert row["end_ns"] == 12_099
    assert f"recorded {2 * (12_100 - row['begin_ns']):,} events" in said
    assert [fields["comm"] for fields in printed(weft, folder, "perf_comm")] == ["daemon"]
    assert [fields["filename"] for fields in printed(weft, folder, "perf_mmap")] == ["/lib"]


def test_only_the_binaries_in_call_chains_are_saved(record, machine, tmp_path):
    data = raw_clocked().declare("cpu-clock", USUAL | CALLCHAIN)
    paths = [os.path.realpath(machine.bin / name) for name in ("sh", "sleep", "true")]
    for index, path in enumerate(paths):
        inode = os.stat(path).st_ino + (index == 2)
        data.other(10, data.pack("iiQQQ8xQ16x256s", 0, 0, index + 1 << 20, 4096, 0, inode,
                                 path.encode()))
    data.sample("cpu-clock", 100, 0, 7, chain=[2**64 - 128, 2 << 20, 2**64 - 512, 1 << 20, 3 << 20])
    machine.write({"stream": data.piped()})
    said = record("--stacks", "--", "true")
    saved = [path for path in (tmp_path / "run/root").rglob("*") if path.is_file()]
    assert [path for path in saved if ".build-id" not in path.parts] == [
        tmp_path / f"run/root{paths[0]}"]
    assert f"{paths[2]} is not saved" in said and "kptr_restrict" in said


def test_a_full_disk_leaves_a_readable_recording(weft, record, machine, tmp_path):
    machine.write({"stream": switches(30_000).piped()})
    said = record("--", "sleep", "100", status=1,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21)))
    assert "the recording ends early" in said and machine.probe_lines()[-1].startswith("-:")
    count = weft.json("count", tmp_path / "run")["names"]["sched:sched_switch"]
    assert f"recorded {count:,} events" in said and count > 5000


def test_when_perf_fails_its_words_are_given_and_the_probes_removed(record, machine, tmp_path):
    machine.write({"complaint": "Error:\n  unknown option `control'\n\n Usage: perf record\n"})
    assert record("--", "true", status=1) == (
        "weft: perf exited with status 1: Error: unknown option `control'; "
        "Weft needs perf 5.9 or later\n")
    assert machine.probe_lines()[-1].startswith("-:") and not (tmp_path / "run").exists()


@pytest.mark.parametrize("ending, is_told", [
    ("os._exit(0)", False), ("os._exit(1)", True), ("os.kill(os.getpid(), 9)", True),
    ("signal.signal(2, signal.SIG_DFL); signal.pthread_sigmask(signal.SIG_UNBLOCK, [2]); "
     "signal.raise_signal(2)", False)], ids=range(4))
def test_a_perf_that_fails_as_it_ends_is_told(record, machine, ending, is_told):
    perf = machine.bin / "perf"
    perf.write_text(perf.read_text().replace("os._exit(0)", ending))
    said = record("--", "true")
    assert "recorded 20 events" in said and ("the last events may be missing" in said) == is_told


def test_the_command_has_the_limits_and_the_priority_that_weft_was_given(weft, machine, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (99, 500))

    said = weft("record", "-o", tmp_path / "run", "--", "sh", "-c", "ulimit -n; /usr/bin/nice",
                env=machine.env, preexec_fn=limit).stdout
    assert said.split() == ["99", str(os.nice(0))]


def test_the_duration_ends_the_command(record):
    assert "recorded 20 events" in record("--duration", "200ms", "--", "sleep", "1000")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_ends_it_well_and_a_terminal_shows_progress(weft, machine, tmp_path, number):
    ours, terminal = pty.openpty()
    with subprocess.Popen([weft.path, "record", "-o", tmp_path / "run"], stderr=terminal,
                          env={**os.environ, **machine.env}) as process:
        os.close(terminal)
        shown = b""
        while b"s: 20 events" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(number)
        assert process.wait() == 0
    os.close(ours)
    assert b"Ctrl-C ends it" in shown and machine.probe_lines()[-1].startswith("-:")
    assert weft.rows("info", tmp_path / "run")


@pytest.mark.parametrize("arguments", ["--stacks --last 1M -- true", "--host here -- true"])
def test_a_failed_allocation_leaves_no_probe_and_no_leak(build, machine, tmp_path, arguments):
    def run(number):
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        machine.write({"sys/kernel/tracing/kprobe_events": ""})
        process = subprocess.run(
            [build / "tests/robustness/weft-failing", "record", "-o", "run", *arguments.split()],
            env={**os.environ, **machine.env, "LC_ALL": "C", "FAIL_ALLOCATION": str(number),
                 "ALLOCATION_REPORT": tmp_path / "counts"},
            cwd=tmp_path, capture_output=True, timeout=60)
        assert process.returncode in (0, 1), (number, process.stderr)
        return map(int, (tmp_path / "counts").read_text().split())

    allocations, usual_leaks = run(0)
    step = allocations // int(os.environ.get("WEFT_FAILURES", 12)) + 1
    for number in range(1, allocations, step):
        _, leaks = run(number)
        assert leaks <= usual_leaks, number
        if "--host" not in arguments:
            added = {line[2:].split()[0] for line in machine.probe_lines() if line[0] == "p"}
            assert added == {line[2:] for line in machine.probe_lines() if line[0] == "-"}, number
