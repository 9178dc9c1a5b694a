"""Real recordings by perf, against `perf script` and against what their programs knew."""

import csv
import json
import re
import subprocess
from collections import Counter

import pytest

KNOWN = ["known-perf", "known-perf-6.12", "known-perf-zstd", "known-perf-pipe"]
SETS = [*KNOWN, "known-perf-process", "lost-perf", "explain-perf-before", "pair-perf"]
SCRIPT_LINE = re.compile(
    r" *(-?\d+) +(?:\[(\d+)\] +)?(?:(\d+)\.(\d{9}): +)?(?:(\d+) +)?(\S+):(?: +(.*))?")


def samples(weft, path, *arguments):
    lines = weft("print", "--format", "jsonl", path, *arguments).stdout.splitlines()
    return [event for event in map(json.loads, lines) if not event["event"].startswith("perf_")]


def script(program, path, fields):
    command = [program("perf"), "script", "-f", "--ns", "-G", "-i", path, "-F", fields]
    process = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return [match for match in map(SCRIPT_LINE.fullmatch, process.stdout.splitlines()) if match]


@pytest.mark.parametrize("name", SETS)
def test_events_are_the_peers_by_name_cpu_and_span(weft, unpacked, name):
    for entry in json.loads((unpacked(name) / "recording.json").read_text()):
        events = samples(weft, unpacked(name) / entry["file"])
        times = [event["time_ns"] for event in events]
        assert times == sorted(times)
        assert (times[0], times[-1]) == (entry["first_ns"], entry["last_ns"])
        assert Counter(str(event["cpu"]) for event in events) == entry["by_cpu"]
        names = Counter(event["event"].split(":")[-1].split("/")[0] for event in events)
        assert names == entry["by_name"]


@pytest.mark.parametrize("name", ["known-perf-6.12", "known-perf-zstd"])
def test_times_threads_and_fields_are_those_of_perf_script(weft, unpacked, program, name):
    path = unpacked(name) / "perf.data"
    lines = sorted(script(program, path, "tid,cpu,time,event,trace"),
                   key=lambda line: (int(line[3] + line[4]), int(line[2])))
    events = samples(weft, path)
    assert [(e["context"]["tid"], e["cpu"], e["time_ns"], e["event"]) for e in events] == [
        (int(line[1]), int(line[2]), int(line[3] + line[4]), line[6]) for line in lines]
    compared = 0
    for event, line in zip(events, lines):
        fields = event["fields"]
        if event["event"] == "raw_syscalls:sys_enter":
            assert line[7] == f"NR {fields['id']} ({', '.join(f'{a:x}' for a in fields['args'])})"
        elif event["event"] == "raw_syscalls:sys_exit":
            assert line[7] == f"NR {fields['id']} = {fields['ret']}"
        elif re.match("sched:sched_(switch|wak|stat|process_ex)|irq:irq_handler_entry", line[6]):
            for key, value in re.findall(r"(\w+)=(\S+)", line[7]):
                if key != "prev_state":
                    assert fields[key] == (value if isinstance(fields[key], str) else int(value))
                    compared += 1
    assert compared > 1000


def test_every_public_file_has_the_peers_count(weft, shared, public_stock):
    with open(shared / "traces/public-stock/files.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t")
                if row["format"].startswith("perf")]
    assert len(rows) == 41
    for row in rows:
        path = public_stock / row["path"]
        if "PERFFILE" in row["note"]:
            assert "PERFFILE" in weft("count", path, status=1).stderr
            continue
        names = weft.json("count", path)["names"]
        counted = sum(count for name, count in names.items() if not name.startswith("perf_"))
        assert counted == len(samples(weft, path)) == int(row["events"]), path


def test_losses_are_placed_and_their_time_is_unknown(weft, unpacked):
    folder = unpacked("lost-perf")
    truth = json.loads((folder / "truth.json").read_text())
    warnings = "\n".join(weft.json("count", folder)["warnings"])
    for gap in truth["gaps"]:
        end = f"{gap['next_ns'] // 10**9}.{gap['next_ns'] % 10**9:09}"
        assert re.search(f"{gap['events']} events on CPU {gap['cpu']} between \\S+ and {end}",
                         warnings)
        before = ("--begin", f"{gap['next_ns'] - 1_000_000}ns", "--end", f"{gap['next_ns'] - 1}ns")
        row, = (row for row in weft.rows("cpus", *before, folder) if row["cpu"] == gap["cpu"])
        assert row["unknown_ns"] == 1_000_000


@pytest.mark.parametrize("name", ["known-perf", "known-perf-process", "lost-perf"])
def test_slices_threads_and_a_copy_change_no_answer(weft, unpacked, tmp_path, name):
    folder = unpacked(name)
    weft("convert", "--to", "ctf", folder, "-o", tmp_path / "copy")
    sliced = {"WEFT_SLICE_BYTES": "20000", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    for job in "top", "cpus", "syscalls", "sched":
        assert weft.rows(job, tmp_path / "copy") == weft.rows(job, folder)
        for window in (), ("--begin", "+1s", "--end", "+2s"):
            assert weft.rows(job, "-j", 3, *window, folder, env=sliced) == weft.rows(
                job, "-j", 1, "--no-index", *window, folder)


@pytest.fixture(scope="module")
def public_stock(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("public-stock")
    subprocess.run(["tar", "--zstd", "-xf", shared / "traces/public-stock/corpus.tar.zst",
                    "-C", folder, "stock/perf"], check=True)
    return folder
