"""`weft report`, for people and for scripts."""

import csv
import re
from pathlib import Path

import pytest

from support.kernel_trace import KernelTrace, write_ctf
from support.scene import ORIGIN_NS, ROUND_NS, RUNNABLE, SDA, Scene, window
from support.told import sections


@pytest.fixture
def busy(scene):
    """One of everything that the report has a worst of."""
    scene.emit(0, 0, "lttng_statedump_block_device", dev=SDA, diskname="sda")
    scene.switch(100, 0, 0, 1)
    scene.call(200, 500, 0, "read", ret=2048)
    scene.call(600, 700, 0, "read", ret=1024)
    scene.call(800, 3800, 0, "ppoll")
    scene.irq(4000, 4050, 0, "eth0")
    scene.switch(5000, 0, 1, 2, RUNNABLE)
    scene.emit(5100, 0, "kmem_mm_page_alloc", order=3)
    scene.call(5200, 5400, 0, "write", ret=512)
    scene.emit(5500, 0, "block_rq_issue", dev=SDA, sector=8, nr_sector=8, rwbs=1)
    scene.emit(5900, 0, "block_rq_complete", dev=SDA, sector=8, nr_sector=8, rwbs=1)
    scene.switch(6000, 0, 2, 1)
    scene.switch(8000, 0, 1, 0)
    return scene.finish()


def test_report_holds_the_worst_of_each_view(weft, busy):
    told = sections(weft("report", busy).stdout)

    assert told["Missing data"] == ["The tracer reports no loss."]
    assert told["Where the time went"][1].startswith("main (1) 6.900 us")
    assert told["Worst latencies"][1:-1] == [
        "system call: read 300 ns main (1) 1700000000.000000200",
        "system call: write 200 ns worker (2) 1700000000.000005200",
        "wait for a CPU: preempted 1.000 us main (1) 1700000000.000005000",
        "interrupt: eth0 50 ns main (1) 1700000000.000004000",
        "disk request: sda 400 ns worker (2) 1700000000.000005500"]
    assert told["Heaviest users"][1:] == [
        "bytes read 3.000 KiB main (1)", "bytes written 512 B worker (2)",
        "pages allocated 8 worker (2)"]


def test_json_holds_what_each_command_answers(weft, busy):
    report = weft.json("report", busy)

    assert report["events"] == report["hosts"][0]["events"] == weft.json("count", busy)["events"]
    assert report["hosts"][0]["name"] == "box" and report["sync"] is None and report["why"] is None
    for view in "top", "cpus":
        assert report[view]["rows"] == weft.rows(view, busy)
    for key, question in {
        "syscalls": "syscalls --by process --worst 5", "sched": "sched --by process --worst 5",
        "irq": "irq --worst 5", "disks": "io --by disk --worst 5", "io": "io --by process,thread",
        "memory": "memory --by process,thread",
    }.items():
        assert report["worst"][key]["rows"] == weft.rows(*question.split(), busy) != []


def test_tracer_is_not_among_the_worst(weft, scene):
    for tid, name in (8, "lttng-sessiond"), (9, "Client manageme"):
        scene.names[tid] = name
        scene.emit(0, 0, "lttng_statedump_process_state", tid=tid, pid=8, name=name)
    for tid, length in (9, 800), (1, 300):
        scene.run(100, 1000, tid, tid)
        scene.call(110, 110 + length, tid, "write", ret=length)
    told = sections(weft("report", scene.finish()).stdout)

    assert told["Worst latencies"][1].startswith("system call: write 300 ns main (1)")
    assert told["Heaviest users"][1:] == ["bytes written 300 B main (1)"]


def test_csv_holds_the_threads(weft, busy):
    text = weft("report", "--format", "csv", "--sort", "tid:desc", busy).stdout
    assert [row["thread"] for row in csv.DictReader(text.splitlines())] == ["worker", "main"]


def test_several_hosts_are_synchronised_and_their_story_told(weft, service):
    report = weft.json("report", service)
    why = report["why"]

    assert report["sync"]["hosts"] == weft.json("sync", service)["hosts"]
    assert report["top"]["rows"] == weft.rows("top", "--sync", service)
    assert (why["host"], why["thread"], why["syscall"], why["count"]) == (
        "client", "curl", "read", 40)
    assert why["path"]["rows"] == weft.rows("why", service)
    assert why["causes"]["rows"] == weft.rows("why", "--summary", service)
    assert [(row["thread"], row["state"], row["waits"]) for row in why["slow"]["rows"]] == [
        ("httpd", "timer", 3), ("httpd", "disk", 2)]
    assert list(sections(weft("report", service).stdout))[1:] == [
        "Hosts", "Clocks", "Missing data", "Where the time went", "Worst latencies",
        "Heaviest users", "The wait that stands out", "Next, on the same input"]


def test_window_bounds_every_part(weft, service):
    options = *window(20 * ROUND_NS, 25 * ROUND_NS), service / "client"
    report = weft.json("report", *options)
    assert report["events"] == weft.json("count", *options)["events"]
    assert report["why"]["count"] == 5
    assert report["why"]["begin_ns"] == ORIGIN_NS + 22 * ROUND_NS + 2000


def test_merged_parts_give_all_but_the_path(weft, service, tmp_path):
    parts = [tmp_path / f"part{number}" for number in range(1, 6)]
    for number, part in enumerate(parts, 1):
        weft("report", "--partial", "--part", f"{number}/5", "--format", "json", "-o", part,
             service)
    whole = weft.json("report", service)
    whole["why"].update(causes=None, path=None, slow=None, kinds=None, slow_kinds=None)

    assert weft.json("merge", *parts) == whole
    told = sections(weft("merge", "--format", "table", *parts).stdout)
    assert told["Clocks"] == sections(weft("report", service).stdout)["Clocks"]
    assert "give them to 'weft why'" in told["The wait that stands out"][-1]


def test_parts_that_release_0_1_stored_still_merge(weft):
    """Weft 0.1.0 wrote them of write_service(folder, 4, sleeps={}, syncs={2: 4_000_000})."""
    parts = sorted((Path(__file__).parent / "stored").glob("report-0.1-part*"))
    report = weft.json("merge", "--format", "json", *parts)
    told = sections(weft("merge", "--format", "table", *parts).stdout)

    assert len(parts) == 2
    assert [host["name"] for host in report["hosts"]] == ["client", "server"]
    assert (report["why"]["thread"], report["why"]["count"]) == ("curl", 4)
    assert report["why"]["begin_ns"] == ORIGIN_NS + 2 * ROUND_NS + 2000
    assert report["latencies"]["rows"][0]["name"] == "fsync"
    assert told["Clocks"][0].startswith("2 hosts on the clock of client")


def test_loss_is_counted_and_its_time_is_not_idle(weft, scene):
    scene.run(0, 100, 0, 1)
    scene.run(200, 1000, 0, 2)
    scene.lose(400, 500, 0, 42)
    told = sections(weft("report", scene.finish()).stdout)

    assert told["Missing data"][:2] == ["gaps lost events first gap unknown of CPU time",
                                        "1 42 1700000000.000000400 800 ns 80.0%"]
    assert " 50.0% " in told["Hosts"][1]


def test_hosts_without_packets_are_said_to_stay_apart(weft, tmp_path):
    for host, busy_ns in ("a", 100), ("b", 900), ("c", 500):
        scene = Scene(tmp_path, host)
        scene.run(0, busy_ns, 0, 1)
        scene.irq(990, 1000, 0, "eth0")
        scene.finish()
    report = weft("report", "--limit", 2, tmp_path)
    told = sections(report.stdout)

    assert [line.split()[0] for line in told["Hosts"][1:]] == ["b", "c", "..."]
    assert "net_dev_queue" in report.stdout + report.stderr


def test_trace_without_kernel_events_gets_its_counts_and_one_piece_of_advice(weft, tmp_path):
    trace = KernelTrace(tmp_path, environment={"domain": "ust", "tracer_name": "lttng-ust"})
    for name in "app:tick", "app:tock":
        trace.declare(name, "")
    for time_ns, name in enumerate(["app:tock", "app:tick", "app:tock", "app:tock"]):
        trace.emit(0, time_ns, name)
    report = weft("report", trace.finish())
    told = sections(report.stdout)

    assert list(told) == ["4 events from 1 host.", "Hosts", "Missing data", "What happened",
                          "Next, on the same input"]
    assert told["What happened"][1:] == ["app:tock 3 75.0%", "app:tick 1 25.0%"]
    assert re.fullmatch(r"weft: warning: .*sched_switch.*\n", report.stderr)


@pytest.mark.parametrize("stream, headline", [(b"", "0 events"), (b"\1", "1 event")])
def test_trace_without_times_is_reported(weft, tmp_path, stream, headline):
    trace = write_ctf(tmp_path, """trace { major = 1; minor = 8; byte_order = le; };
        event { name = "e"; fields := struct { integer { size = 8; } x; }; };""", stream)
    assert weft("report", trace).stdout.startswith(f"{headline} from 1 host.\n")
    assert weft.json("report", trace)["hosts"][0]["begin_ns"] is None


def test_names_stay_text(weft, scene):
    scene.names[1] = b"\x1b[2J\n\xff=1"
    scene.run(100, 200, 0, 1)
    scene.wake_by_disk(300, 0, 1)
    scene.run(400, 500, 0, 1)
    trace = scene.finish()
    text = weft("report", trace).stdout

    assert "\x1b" not in text and text.count(r"\x1b[2J\x0a\xff=1 (1)") >= 3
    assert weft.json("report", trace)["why"]["thread"] == "\x1b[2J\n\ufffd=1"


@pytest.mark.threaded
def test_threads_change_nothing(weft, service):
    assert weft("report", "-j", 1, service).stdout == weft("report", "-j", 4, service).stdout


def test_summed_causes_that_differ_only_in_the_call_name_it(weft, scene):
    scene.switch(100, 0, 0, 1)
    for start, name in (1000, "read"), (2000, "write"), (3000, "read"):
        scene.emit(start, 0, f"syscall_entry_{name}")
        scene.switch(start + 100, 0, 1, 2, RUNNABLE)
        scene.switch(start + 500, 0, 2, 1, RUNNABLE)
        scene.emit(start + 600, 0, f"syscall_exit_{name}")
    scene.switch(4000, 0, 1, 0)
    text = weft("why", "--thread", 1, *window(1000, 3600), scene.finish()).stdout
    summed = text.split("summed by cause")[1]
    assert "in read, preempted" in summed and "in write, preempted" in summed
