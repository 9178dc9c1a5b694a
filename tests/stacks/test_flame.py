"""`weft flame`: its four kinds of time, its choices, and its formats."""

import collections
import gzip
import json
import os
import re
import subprocess
import xml.etree.ElementTree as tree

import pytest

from stacks.programs import MS, Profile, kernel_address, output, stacks
from support.command import PROJECT
from support.kernel_trace import KernelTrace
from support.perf_data import PerfData
from support.scene import ORIGIN_NS, Scene
from support.shop import WORKER, Shop

SVG = "{http://www.w3.org/2000/svg}"


def times(weft, *arguments):
    return stacks(weft, *arguments, column="total_ns")


@pytest.fixture(scope="module")
def profile(app, tmp_path_factory):
    data = Profile(tmp_path_factory.mktemp("profile"), app, "page-faults")
    data.comm(10, 11, "helper")
    data.hit("main", "work", "leaf", period=3 * MS)
    data.hit("main", "work", "leaf")
    data.hit("main", "work", "work", tid=11, pid=10, period=2 * MS)
    data.hit("do_idle", tid=0, cpu=1)
    data.hit("main", "other", event="page-faults", period=7)
    return data.save()


def test_samples_of_one_event_are_weighted_by_period(weft, profile):
    assert weft.rows("flame", profile) == [
        {"stack": "main;work;leaf", "total_ns": 4 * MS, "samples": 2},
        {"stack": "main;work;work", "total_ns": 2 * MS, "samples": 1},
        {"stack": "do_idle", "total_ns": MS, "samples": 1}]
    assert weft.rows("flame", profile, "--event", "page-faults") == [
        {"stack": "main;other", "total_ns": None, "samples": 1, "period": 7}]
    assert "no event 'cycles'" in weft("flame", profile, "--event", "cycles", status=2).stderr


def test_parts_warn_of_an_event_without_stacks_as_the_whole_does(weft, profile, tmp_path):
    bare = PerfData().declare("sched:sched_switch")
    bare.switch(1000, 0, 7, 8)
    bare.switch(9000, 0, 8, 7)
    for path, event in (bare.write(tmp_path / "bare"), "sched_switch"), (profile, "page-faults"):
        question = "flame", "--event", event, path
        for side, time in ("end", "1999ns"), ("begin", "2000ns"):
            weft(*question, f"--{side}", time, "--partial", "-o", tmp_path / side)
        for answer in weft(*question), weft("merge", tmp_path / "end", tmp_path / "begin"):
            assert answer.stderr.count("recorded without stacks") == (path != profile)


def test_table_names_the_call_of_a_stack_without_functions(weft, app, tmp_path):
    data = Profile(tmp_path, app)
    kernel = map(kernel_address, ("schedule", "vfs_read", "ksys_read", "do_syscall_64"))
    data.hit(chain=[2**64 - 128, *kernel, 2**64 - 512, 0x7000])
    assert "  ksys_read;vfs_read\n" in weft("flame", data.save()).stdout


def test_windows_filters_and_roots(weft, profile):
    assert stacks(weft, profile, "--begin", "3000ns", "--end", "3500ns") == {"main;work;leaf": 1}
    for choice in ["--tid", 11], ["--filter", "tid == 11"], ["--filter", "state.tid == 11"]:
        assert stacks(weft, profile, *choice) == {"main;work;work": 1}
    assert stacks(weft, profile, "--no-idle", "--by", "thread") == {
        "app-10;main;work;leaf": 2, "helper-11;main;work;work": 1}
    assert set(stacks(weft, profile, "--no-idle", "--by", "command")) == {
        "app;main;work;leaf", "app;main;work;work"}


def test_a_function_that_calls_itself_counts_once(weft, profile):
    rows = {row["function"]: (row["self_ns"], row["total_ns"], row["samples"])
            for row in weft.rows("flame", profile, "--by", "function", "--no-idle")}
    assert rows == {"leaf": (4 * MS, 4 * MS, 2), "work": (2 * MS, 6 * MS, 1),
                    "main": (0, 6 * MS, 0)}


@pytest.fixture(scope="module")
def handoff(app, tmp_path_factory):
    """Thread 10 waits in work for thread 11, which computes in leaf and other; then for a CPU."""
    data = Profile(tmp_path_factory.mktemp("handoff"), app, "sched:sched_switch",
                   "sched:sched_waking")
    idle = app.chain("do_idle", "__schedule")
    data.switch(1000, 0, 0, 10, state=0, chain=idle)
    data.switch(1000, 1, 0, 11, state=0, chain=idle)
    data.sample("cpu-clock", 1500, 0, 10, period=500, chain=app.chain("main"))
    data.switch(2000, 0, 10, 0, chain=app.chain("main", "work", "schedule"))
    for time, name in (3000, "leaf"), (4000, "leaf"), (5000, "other"):
        data.sample("cpu-clock", time, 1, 11, pid=10, period=500, chain=app.chain("main", name))
    data.sample("sched:sched_waking", 8000, 1, 11, "t10", 10, pid=10, chain=app.chain("main"))
    data.switch(8500, 0, 0, 10, state=0, chain=idle)
    data.switch(9000, 0, 10, 0, chain=app.chain("main", "schedule"))
    data.switch(9000, 1, 11, 0, pid=10, chain=app.chain("main", "schedule"))
    return data.save()


def test_time_off_a_cpu_goes_to_the_stack_that_left_it(weft, handoff):
    rows = weft.rows("flame", "--time", "off", "--end", "8999ns", handoff)
    assert rows == [{"stack": "main;work;schedule", "total_ns": 6500, "samples": 1}]
    assert times(weft, "--time", "off", "--begin", "8200ns", "--end", "8999ns", handoff) == {
        "main;work;schedule": 300}
    assert times(weft, "--time", "wall", "--end", "8999ns", "--filter", "state.tid == 10",
                 handoff) == {"main;work;schedule": 6500, "main": 500}


def test_a_path_puts_the_waker_on_the_waiter_and_shares_runs_among_samples(weft, handoff):
    waiter = "main;work;schedule"
    assert times(weft, "--time", "path", "--tid", 10, "--end", "8999ns", handoff) == {
        "main": 1500, f"{waiter};[waiting for t11];main;leaf": 4000,
        f"{waiter};[waiting for t11];main;other": 2000, f"{waiter};[waiting for a CPU]": 500}


@pytest.mark.parametrize("time", [["cpu"], ["off"], ["wall"], ["path", "--tid", 10]])
def test_windows_merge_to_the_whole(weft, handoff, tmp_path, time):
    windows = ["--end", "4499ns"], ["--begin", "4500ns"]
    for index, window in enumerate(windows):
        weft("flame", "--time", *time, *window, "--partial", "-o", tmp_path / str(index), handoff)
    assert (weft("merge", "--format", "folded", tmp_path / "0", tmp_path / "1").stdout
            == weft("flame", "--time", *time, "--format", "folded", handoff).stdout)


@pytest.fixture(scope="module")
def requests(tmp_path_factory):
    """Thirty requests that sleep for 1 us in a query; but one sleeps for 50 ms."""
    folder = tmp_path_factory.mktemp("requests")
    scene = Scene(folder, names={7: "server"})
    user = KernelTrace(folder / "ust", "box", context="vtid:s32", environment={"domain": "ust"})
    marks = {100: "request_begin", 200: "query_begin", 400: "query_end", 700: "request_end"}
    for name in marks.values():
        user.declare(f"app:{name}", "")
    now = 0
    scene.switch(now, 0, 0, 7, 0)
    for number in range(30):
        sleep = 50 * MS if number == 20 else 1000
        for time, name in marks.items():
            user.emit(0, ORIGIN_NS + now + time + sleep * (time > 300), f"app:{name}", vtid=7)
        scene.switch(now + 300, 0, 7, 0)
        scene.wake_by_timer(now + 250 + sleep, 0, 7)
        scene.switch(now + 300 + sleep, 0, 0, 7, 0)
        now += 700 + sleep
    scene.switch(now, 0, 7, 0)
    scene.finish()
    user.finish()
    return folder


def test_open_spans_serve_as_the_stack(weft, requests):
    assert times(weft, requests) == {"request": 30 * 400, "request;query": 30 * 200,
                                     "[server]": 30 * 100}
    assert times(weft, "--time", "off", requests) == {"request;query": 50 * MS + 29 * 1000}
    assert times(weft, "--span", "query", requests) == {"request;query": 30 * 200}


def test_only_the_slow_spans(weft, requests):
    assert times(weft, "--time", "wall", "--slow", "--span", "request", requests) == {
        "request": 400, "request;query": 50 * MS + 200}
    assert times(weft, "--time", "path", "--above", "1ms", requests) == {
        "request;[running]": 400, "request;query;[running]": 200,
        "request;query;[timer]": 50 * MS - 50, "request;query;[waiting for a CPU]": 50}
    answer = weft.json("flame", "--above", "1s", requests)
    assert answer["rows"] == [] and "no span is slow" in answer["warnings"]


def test_spans_alone_give_their_own_time_even_out_of_order(weft, tmp_path):
    trace = KernelTrace(tmp_path, context="vtid:s32", environment={"domain": "ust"})
    for time, name in (10, "a_begin"), (30, "b_begin"), (70, "a_end"), (150, "b_end"):
        trace.declare(f"app:{name}", "")
        trace.emit(0, time, f"app:{name}", vtid=5)
    assert times(weft, "--time", "wall", trace.finish()) == {"a": 20, "a;b": 40, "b": 80}
    assert times(weft, "--time", "wall", "--end", "39ns", tmp_path) == {"a": 20, "a;b": 10}


def test_only_the_innermost_of_very_many_open_spans_are_frames(weft, tmp_path):
    trace = KernelTrace(tmp_path, context="vtid:s32", environment={"domain": "ust"})
    for name in "app:a_begin", "app:a_end":
        trace.declare(name, "")
    for time in range(600):
        trace.emit(0, time, "app:a_begin" if time < 300 else "app:a_end", vtid=5)
    found = times(weft, "--time", "wall", trace.finish())
    assert {stack.count("a"): time for stack, time in found.items()} == {
        **dict.fromkeys(range(1, 256), 2), 256: 89}


def test_folded_text(weft, profile, tmp_path):
    expected = "do_idle 1000000\nmain;work;leaf 4000000\nmain;work;work 2000000\n"
    assert weft("flame", "--format", "folded", profile).stdout == expected
    weft("flame", "-o", tmp_path / "out.folded", profile)
    assert (tmp_path / "out.folded").read_text() == expected
    assert "whole stacks" in weft("flame", "--format", "svg", "--by", "function", profile,
                                  status=2).stderr


def test_pprof_reads_its_format(weft, profile, tmp_path, program):
    weft("flame", "-o", tmp_path / "out.pprof", profile)
    assert b"nanoseconds" in gzip.decompress((tmp_path / "out.pprof").read_bytes())
    listing = output(program("go"), "tool", "pprof", "-top", tmp_path / "out.pprof")
    rows = {parts[5]: (parts[0], parts[3]) for parts in map(str.split, listing.splitlines())
            if len(parts) == 6 and parts[1].endswith("%")}
    assert rows == {"leaf": ("4ms", "4ms"), "work": ("2ms", "6ms"), "main": ("0", "6ms"),
                    "do_idle": ("1ms", "1ms")}


def frames_of(picture):
    return {frame.find(SVG + "title").text: frame for frame in
            tree.fromstring(picture).find(SVG + "g")}


def test_the_picture_has_each_frame_on_its_caller(weft, profile):
    frames = frames_of(weft("flame", "--no-idle", "--format", "svg", profile).stdout)
    assert {title: (float(frame.get("x")[:-1]), float(frame.get("width")[:-1]), int(frame.get("y")))
            for title, frame in frames.items()} == {
        "all (6.000 ms, 100.00%)": (0, 100, 88), "main (6.000 ms, 100.00%)": (0, 100, 70),
        "work (6.000 ms, 100.00%)": (0, 100, 52), "leaf (4.000 ms, 66.67%)": (0, 66.66667, 34),
        "work (2.000 ms, 33.33%)": (66.66667, 33.33333, 34)}


def test_a_name_stays_text_in_the_picture(weft, app, tmp_path):
    data = Profile(tmp_path, app)
    (tmp_path / "perf-10.map").write_bytes(b"7000 10 </svg><script>&]]>\x1b\xff\xef\xbf\xbf\n")
    data.hit(chain=[2**64 - 512, 0x7001])
    frames = frames_of(weft("flame", "--format", "svg", data.save()).stdout)
    assert "</svg><script>&]]>?\\xff? (1.000 ms, 100.00%)" in frames
    page = weft("flame", "--format", "html", tmp_path / "perf.data").stdout
    assert page.count("<script>") == 1 and not re.search(r"(src|href)=", page)


@pytest.mark.unsanitized
def test_search_and_zoom_in_a_browser(weft, profile, tmp_path, program):
    program(PROJECT / "viewer/node_modules/.bin/playwright-core")
    for name in "out.svg", "out.html":
        weft("flame", "-o", tmp_path / name, profile)
    environment = {**os.environ, "CHROMIUM": program("chromium"), "FOLDER": tmp_path}
    process = subprocess.run([program("node"), PROJECT / "viewer/tests/flame.test.js"], text=True,
                             env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                             timeout=300)
    assert process.returncode == 0, process.stdout


@pytest.mark.parametrize("name", ["explain-perf", "explain-perf-before"])
def test_stacks_equal_perf_scripts(weft, unpacked, program, name):
    folder = unpacked(name)
    text = subprocess.run([program("perf"), "script", "-f", "-i", "perf.data",
                           "-F", "event,ip,sym", "--symfs", "root",
                           "--kallsyms", "kallsyms"], cwd=folder, check=True, text=True,
                          capture_output=True).stdout
    expected = collections.Counter(
        ";".join(line.split(maxsplit=1)[1] for line in reversed(frames.splitlines()))
        for frames in re.findall(r"cpu-clock.*\n((?:\t.*\n)+)", text))
    found = collections.Counter()
    for stack, count in stacks(weft, folder, "--no-inline").items():
        found[re.sub(r"[^;]+\+0x\w+", "[unknown]", stack)] += count
    assert found == expected != {}


@pytest.mark.parametrize("name", ["explain-perf", "explain-dat", "explain-text"])
def test_paths_of_the_slow_requests_add_up_and_name_their_functions(weft, unpacked, name):
    slow = json.loads((unpacked(name) / "truth.json").read_text())["slow"]
    found = times(weft, unpacked(name), "--time", "path", "--slow")
    assert sum(found.values()) == sum(each["end_ns"] - each["begin_ns"] for each in slow)
    for function in {each["function"] for each in slow}:
        planted = sum(each["end_ns"] - each["begin_ns"] for each in slow
                      if each["function"] == function)
        shown = sum(time for stack, time in found.items() if function in stack.split(";"))
        assert 0.75 * planted < shown < 1.25 * planted


def test_deep_spans_keep_their_root_and_their_leaf(weft, tmp_path):
    shop = Shop()
    for depth in range(300):
        shop.slice(10**6 + depth, 2 * 10**6 - depth, 0, WORKER, f"f{depth}")
    trace = shop.write(tmp_path / "trace.txt")
    outer = [f"f{depth}" for depth in range(255)]
    assert set(times(weft, trace)) == {";".join([*outer[:depth], f"f{depth}"])
                                       for depth in range(300)}
