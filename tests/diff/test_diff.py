"""A server is staged twice, with noise, and with one thing changed."""

import random
import re
import subprocess

import pytest

from support.kernel_trace import KernelTrace
from support.perf_data import PerfData
from support.scene import ORIGIN_NS, RUNNABLE, SLEEPING, UNINTERRUPTIBLE, Scene, write_service

US = 1000
SERVER, DAEMON = 10, 20


def serve(folder, seed, count=200, pause_us=900, work_us=lambda number: 500,
          sync_us=lambda number: 0, has_spans=True):
    """It idles in read, works, and may wait for a disk. A daemon goes with the clock."""
    chance = random.Random(seed)
    scene = Scene(folder, names={SERVER + seed: "httpd", DAEMON: f"kworker/{seed}:1"})
    tid, now, spans = SERVER + seed, 10 * US, []
    scene.switch(0, 0, 0, tid, RUNNABLE)
    for number in range(count):
        pause = int(pause_us * US * chance.uniform(0.5, 1.5))
        scene.call(now, now + pause + 30, 0, "read", ret=1)
        scene.switch(now + 10, 0, tid, 0, SLEEPING)
        scene.wake(now + pause, 0, tid)
        scene.switch(now + pause + 20, 0, 0, tid, RUNNABLE)
        begin = now + pause + 40
        now = begin + int(work_us(number) * US * chance.uniform(0.8, 1.2))
        if sync := sync_us(number) * US:
            scene.call(now, now + sync + 30, 0, "fsync")
            scene.switch(now + 10, 0, tid, 0, UNINTERRUPTIBLE)
            scene.wake(now + sync, 0, tid)
            scene.switch(now + sync + 20, 0, 0, tid, RUNNABLE)
            now += sync + 40
        spans.append((begin, now))
        now += 10
    for tick in range(US, now - 1000 * US, 1000 * US):
        scene.run(tick, tick + 200 * US, 1, DAEMON)
    scene.finish()
    if has_spans:
        program = KernelTrace(folder / "ust", "box", context="vpid:s32 vtid:s32",
                              environment={"domain": "ust", "tracer_name": "lttng-ust"})
        for name in "app:request_begin", "app:request_end":
            program.declare(name, "")
        for begin, end in spans:
            program.emit(0, ORIGIN_NS + begin, "app:request_begin", vpid=tid, vtid=tid)
            program.emit(0, ORIGIN_NS + end, "app:request_end", vpid=tid, vtid=tid)
        program.finish()
    return folder


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return serve(tmp_path_factory.mktemp("before"), 1)


def changes(rows):
    return [(row["table"], row["name"], row["column"]) for row in rows]


@pytest.mark.parametrize("options", [{}, {"count": 600}, {"pause_us": 5000}], ids=str)
def test_other_noise_length_or_load_is_no_change(weft, tmp_path, before, options):
    assert weft.rows("diff", before, serve(tmp_path, 2, **options)) == []
    assert "Nothing changed" in weft("diff", before, tmp_path).stdout


def test_a_small_change_in_every_request_is_scaled_to_like_work(weft, tmp_path, before):
    rows = weft.rows("diff", before, serve(tmp_path, 2, count=400, work_us=lambda number: 600))
    assert sorted(changes(rows)) == [("spans", "request", "total_ns"), ("top", "httpd", "cpu_ns")]
    for row in rows:
        assert row["before"] == pytest.approx(400 * 500 * US, rel=0.02)
        assert row["after"] == pytest.approx(400 * 600 * US, rel=0.02)
    assert all(row["change_ns"] < 0 for row in weft.rows("diff", tmp_path, before))
    unscaled = weft.rows("diff", "--scale", "none", before, tmp_path)
    assert unscaled[0]["before"] == pytest.approx(200 * 500 * US, rel=0.02)
    weft("diff", "--fail-if", "change_ns > 0", before, tmp_path, status=4)


def test_a_few_stalls_lead_and_idle_sleep_is_left_out(weft, tmp_path, before):
    rows = weft.rows("diff", before, serve(tmp_path, 2, pause_us=9000,
                                           sync_us=lambda number: 20_000 * (number % 50 == 7)))
    assert sorted(changes(rows)) == [
        ("spans", "request", "p99_ns"), ("spans", "request", "total_ns"),
        ("syscalls", "fsync", "total_ns"), ("top", "httpd", "uninterruptible_ns")]
    assert [row["weight_ns"] for row in rows] == sorted((row["weight_ns"] for row in rows),
                                                        reverse=True)
    call, = (row for row in rows if row["name"] == "fsync")
    assert (call["command"], call["before"], call["after"]) == ("httpd", 0, 4 * (20_000 * US + 30))


def test_without_spans_a_slower_answer_shows_in_the_median(weft, tmp_path):
    sides = [serve(tmp_path / str(seed), seed, pause_us=pause_us, has_spans=False)
             for seed, pause_us in [(1, 900), (2, 2700)]]
    first = weft.rows("diff", *sides)[0]
    assert changes([first]) == [("syscalls", "read", "p50_ns")]
    assert first["after"] / first["before"] == pytest.approx(3, rel=0.2)


def test_the_flame_graph_is_scaled_to_like_work(weft, tmp_path, before):
    after = serve(tmp_path / "after", 2, count=400, work_us=lambda number: 750)
    lines = weft("diff", "--format", "folded", "--span", "request", before,
                 after).stdout.splitlines()
    (stack, earlier, later), = (line.rsplit(" ", 2) for line in lines)
    assert "request" in stack and int(later) / int(earlier) == pytest.approx(1.5, rel=0.03)
    weft("diff", "-o", tmp_path / "change.svg", before, after)
    assert "<svg" in (tmp_path / "change.svg").read_text()


def test_samples_alone_compare_commands_and_functions(weft, tmp_path):
    for name, stride in ("before", 4), ("after", 1):
        data = PerfData().declare("cpu-clock")
        data.comm(7, 7, "httpd")
        for tick in range(0, 401, stride):
            data.sample("cpu-clock", (tick + 1) * 10**6, 0, 7, period=10**6)
        data.write(tmp_path / name / "perf.data")
    rows = weft.rows("diff", tmp_path / "before", tmp_path / "after")
    assert sorted((row["table"], row["before"], row["after"]) for row in rows) == [
        ("flame", 101 * 10**6, 401 * 10**6), ("top", 101 * 10**6, 401 * 10**6)]


def test_two_windows(weft, tmp_path):
    folder = serve(tmp_path, 1, count=400, work_us=lambda number: 500 if number < 200 else 1000)
    assert ("spans", "request", "total_ns") in changes(
        weft.rows("diff", "--before", ",+250ms", "--after", "+320ms,", folder))
    assert weft.rows("diff", "--before", "+0s,+100ms", "--after", "+100ms,+250ms", folder) == []


def test_what_one_side_lacks_is_no_change(weft, tmp_path, before):
    answer = weft.json("diff", before, serve(tmp_path, 2, has_spans=False))
    assert answer["rows"] == []
    assert "spans are not compared, as they were recorded only before" in answer["warnings"]


@pytest.mark.parametrize("options, message", [
    ([], "two inputs"), (["--before", "+0s", "--after", ","], "BEGIN,END"),
    (["--before", "+90s,+91s", "--after", ","], "nothing before")])
def test_mistakes(weft, before, options, message):
    assert message in weft("diff", *options, before, status=2).stderr


def test_the_first_input_is_never_written_over(weft, tmp_path, before):
    target = next((before / "box").glob("channel*"))
    content = target.read_bytes()
    weft("diff", "-o", target, before, serve(tmp_path, 2), status=2)
    assert target.read_bytes() == content


@pytest.mark.parametrize("name, planted", [
    ("explain-perf", {"compress_reply", "rebuild_index", "crunch_numbers"}),
    ("explain-dat",
     {"compress_reply", "commit_order", "write_audit", "lookup_cache", "render_page"})])
def test_recorded_faults(weft, unpacked, name, planted):
    rows = weft.rows("diff", unpacked(f"{name}-before"), unpacked(name))
    assert changes(rows)[0] == ("spans", "request", "total_ns")
    names = {row["name"] for row in rows}
    assert names >= planted | {"fsync", "futex", "hog"}
    assert not names & {"parse_request", "read", "clock_nanosleep", "loadgen"}


def test_two_recordings_of_the_same_faults_are_alike(weft, unpacked):
    assert weft.rows("diff", unpacked("explain-dat"), unpacked("explain-text")) == []


def test_each_side_is_put_on_one_clock(weft, tmp_path):
    service = write_service(tmp_path, 40, {}, {})
    for options, names in ((), {"curl"}), (("--sync",), {"curl", "httpd"}):
        rows = weft.rows("diff", "--all", "--end", "+1s", *options, service, service)
        assert {row["name"] for row in rows if row["table"] == "top"} == names


def test_markers_that_were_never_written_are_not_missed(weft, tmp_path, before):
    bare = serve(tmp_path / "bare", 2, has_spans=False)
    assert any("spans are not" in text for text in weft.json("diff", bare, before)["warnings"])
    unused = KernelTrace(serve(tmp_path / "unused", 3, has_spans=False) / "ust", "box")
    unused.declare("app:job_begin", "id:u64")
    unused.declare("app:job_end", "id:u64")
    unused.finish()
    assert weft.json("diff", bare, tmp_path / "unused")["warnings"] == []


def test_change_as_a_page_and_for_pprof(weft, tmp_path, before, program):
    after = serve(tmp_path / "after", 2, sync_us=lambda number: 700)
    for name in "change.html", "change.pprof":
        weft("diff", "--time", "off", "--span", "request", "-o", tmp_path / name, before, after)
    assert re.search(r"<title>request \(0 ns before, 140\.\d ms after, new\)",
                     (tmp_path / "change.html").read_text())
    listing = subprocess.run([program("go"), "tool", "pprof", "-top", tmp_path / "change.pprof"],
                             check=True, capture_output=True, text=True).stdout
    assert re.search(r"140(\.\d+)?ms .* request", listing)
