"""Real texts of ftrace, against their own lines and the trace.dat that they came from."""

import csv
import json
import re
import subprocess
from collections import Counter

import pytest

SETS = ["known-text", "known-text-tgid", "known-text-6.12", "known-report", "explain-text",
        "lost-text",
        "lost-text-pipe"]
EVENT_LINE = re.compile(r"-(\d+) +(?:\([-\d ]+\) )?\[(\d+)\] +(?:\S{4,5} +)?(\d+)\.(\d+): "
                        r"(.*?)(?:\\n\\|\\n\";)?$", re.M)
# trace-cmd prints names for these numbers, or leaves bytes out.
SYMBOLIC = {"function", "mode", "clockid", "flags", "dependency", "cmd", "caller", "ip"}


def events(weft, path):
    return list(map(json.loads, weft("print", "--format", "jsonl", path).stdout.splitlines()))


def report(program, source, target, *arguments):
    with open(target, "wb") as output:
        subprocess.run([program("trace-cmd"), "report", "-t", *arguments, source], stdout=output,
                       check=True)
    return target


@pytest.mark.parametrize("name", SETS)
def test_events_are_the_lines_by_name_cpu_and_span(weft, unpacked, name):
    entry, = json.loads((unpacked(name) / "recording.json").read_text())
    found = events(weft, unpacked(name))
    assert (found[0]["time_ns"], found[-1]["time_ns"]) == (entry["first_ns"], entry["last_ns"])
    assert Counter(str(event["cpu"]) for event in found) == entry["by_cpu"]
    assert Counter(event["event"] for event in found) == entry["by_name"]
    assert weft.json("count", unpacked(name))["names"] == entry["by_name"]


def test_public_files_give_each_line_with_its_values(weft, shared, tmp_path):
    folder = shared / "traces/public-stock"
    subprocess.run(["tar", "--zstd", "-xf", folder / "corpus.tar.zst", "-C", tmp_path,
                    "stock/ftrace-text"], check=True)
    with open(folder / "files.tsv") as table:
        rows = [row
                for row in csv.DictReader(table, delimiter="\t") if "ftrace-text" in row["path"]]
    assert len(rows) == 12
    for row in rows:
        text = (tmp_path / row["path"]).read_text()
        lines = sorted(((int(seconds + fraction.ljust(9, "0")), int(cpu), int(tid), body)
                        for tid, cpu, seconds, fraction, body in EVENT_LINE.findall(text)),
                       key=lambda line: line[:2])
        found = events(weft, tmp_path / row["path"])
        assert len(found) == int(row["events"])
        assert [(e["time_ns"], e["cpu"], e["context"]["common_pid"]) for e in found] == [
            line[:3] for line in lines]
        for event, line in zip(found, lines):
            if "buf" in event.get("fields", {}) and not event["event"].startswith("sys_"):
                assert line[3].endswith(event["fields"]["buf"])
            elif event["event"] != "sched_process_fork":
                for key, value in re.findall(r"(\w+)=(-?\d+|0x\w+)(?=[ ,]|$)", line[3]):
                    number = int(value, 16 if "x" in value else 10)
                    assert event["fields"][key] in (value, number), line


@pytest.mark.parametrize("options", [[], ["-N"], ["-R"], ["-l"]])
def test_a_report_reads_like_its_recording(weft, unpacked, program, tmp_path, options):
    source = unpacked("known-dat7-6.12") / "trace.dat"
    text = report(program, source, tmp_path / "trace.txt", *options)
    for printed, recorded in zip(events(weft, text), events(weft, source), strict=True):
        assert all(printed[key] == recorded[key] for key in ("time_ns", "cpu", "event"))
        recorded["context"]["common_flags"] &= 0x5f  # trace-cmd has no letters for the others
        assert all(recorded["context"][key] == value for key, value in printed["context"].items()
                   if key != "common_comm")
        if recorded["fields"].get("prev_state") == 256 and options in ([], ["-l"]):
            recorded["fields"]["prev_state"] = 0
        for key in printed["fields"].keys() & recorded["fields"].keys() - SYMBOLIC:
            assert printed["fields"][key] == recorded["fields"][key], (printed, recorded)
    for job in "top", "cpus", "syscalls", "sched", "irq", "io":
        assert [row | {"host": 0} for row in weft.rows(job, text)] == [
            row | {"host": 0} for row in weft.rows(job, source)], job


def test_markers_give_the_requests_as_spans(weft, unpacked, program, tmp_path):
    for name in "explain-text", "explain-dat":
        truth = json.loads((unpacked(name) / "truth.json").read_text())
        row, = (row for row in weft.rows("spans", unpacked(name)) if row["span"] == "request")
        assert (row["count"], row["total_ns"]) == (
            truth["request_count"],
            sum(each["end_ns"] - each["begin_ns"] for each in truth["requests"]))
    text = report(program, unpacked("explain-dat") / "trace.dat", tmp_path / "trace.txt")
    assert weft.rows("spans", text) == weft.rows("spans", unpacked("explain-dat"))


def test_losses_are_placed_and_their_time_is_unknown(weft, unpacked):
    for name in "lost-text", "lost-text-pipe":
        truth = json.loads((unpacked(name) / "truth.json").read_text())
        assert weft.rows("info", unpacked(name))[0]["discarded_events"] == truth["lost_events"]
    warnings = "\n".join(weft.json("count", unpacked(name))["warnings"])
    for gap in truth["gaps"]:
        end = f"{gap['next_ns'] // 10**9}.{gap['next_ns'] % 10**9:09}"
        assert re.search(f"{gap['events']} events on CPU {gap['cpu']} between \\S+ and {end}",
                         warnings)
        before = "--begin", f"{gap['next_ns'] - 1_000_000}ns", "--end", f"{gap['next_ns'] - 1}ns"
        row, = (row
                for row in weft.rows("cpus", *before, unpacked(name)) if row["cpu"] == gap["cpu"])
        assert row["unknown_ns"] == 1_000_000
    # CPU 1's buffer starts 27 ms after that of CPU 0.
    rows = weft.rows("cpus", "--end", "+27ms", unpacked("lost-text"))
    assert rows[1]["unknown_ns"] >= 27_000_000


@pytest.mark.parametrize("name", ["known-text-tgid", "lost-text", "lost-text-pipe"])
def test_slices_threads_and_a_copy_change_no_answer(weft, unpacked, tmp_path, name):
    folder = unpacked(name)
    weft("convert", "--to", "ctf", folder, "-o", tmp_path / "copy")
    sliced = {"WEFT_SLICE_BYTES": "20000", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    for job in "top", "syscalls":
        assert weft.rows(job, tmp_path / "copy") == weft.rows(job, folder)
        for window in (), ("--begin", "+200ms", "--end", "+600ms"):
            assert weft.rows(job, "-j", 3, *window, folder, env=sliced) == weft.rows(
                job, "-j", 1, "--no-index", *window, folder)
