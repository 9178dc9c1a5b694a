"""Real recordings by trace-cmd, against `trace-cmd report` and against what their programs knew."""

import json
import re
import subprocess
from collections import Counter

import pytest

KNOWN = ["known-dat6", "known-dat7", "known-dat7-6.12", "known-dat7-instance"]
PUBLIC = ["labsisop/sched_rr_trace.dat", "lisa/example_rtapp.dat", "trappy/trace.dat",
          "trappy/trace_stats.dat"]
REPORT_LINE = re.compile(r"^.*-(\d+) +\[(\d+)\] +(\d+)\.(\d{9}): (\w+): *(.*)", re.MULTILINE)


def events(weft, path, *arguments):
    return list(map(json.loads,
                    weft("print", "--format", "jsonl", path, *arguments).stdout.splitlines()))


def report(program, path, *arguments):
    # Where a file's clock option is empty, trace-cmd 3.1.6 parses stray heap bytes. If they
    # happen to look like a clock's name, it takes that for a counter and prints no seconds.
    for _ in range(5):
        text = subprocess.run([program("trace-cmd"), "report", "-t", *arguments, path],
                              capture_output=True, text=True, check=True).stdout
        if REPORT_LINE.search(text):
            break
    return text


def is_shown_as(value, text):
    if isinstance(value, str):
        return value == text or re.fullmatch("(0x)?[0-9a-f]{8,}", text)
    if isinstance(value, list):
        shown = bytes.fromhex(text[len("ARRAY["):-1].replace(",", ""))
        return b"".join(each.to_bytes(8, "little")
                        for each in value)[:len(shown)] == shown[:8 * len(value)]
    # The peer extends some signs, and has names for some addresses.
    values = {value, value % 2**64, value % 2**32, value - 2**32, value - 2**64}
    return (text.lstrip("0") or "0") in {f"{each:{base}}" for each in values for base in "dx"} | {
        f"x{each:x}" for each in values} or (value > 2**63 and re.fullmatch(r"[a-z_][\w.]+", text))


def compare_with_report(weft, program, path):
    lines = REPORT_LINE.findall(report(program, path, "-R"))
    found = events(weft, path)
    assert [(e["context"]["common_pid"], e["cpu"], e["time_ns"], e["event"]) for e in found] == [
        (int(line[0]), int(line[1]), int(line[2] + line[3]), line[4]) for line in lines]
    compared = 0
    for event, line in zip(found, lines):
        fields = event["fields"]
        names = [name for name in fields if not re.search("^_|_symbols?$", name)]
        shown = re.fullmatch(" ".join(f"{name}=(.*?)" for name in names) + " *", line[5])
        for name, text in zip(names, shown.groups() if event["event"] != "bprint" else ()):
            assert is_shown_as(fields[name], text) or name == "cmd", (event, line)
            compared += 1
    return compared


@pytest.fixture(scope="module")
def public_dat(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("public-dat")
    subprocess.run(["tar", "--zstd", "-xf", shared / "traces/public-stock/corpus.tar.zst", "-C",
                    folder,
                    "stock/trace-dat"], check=True)
    return folder / "stock/trace-dat"


@pytest.mark.parametrize("name", [*KNOWN, "lost-dat", "explain-dat", "pair-dat"])
def test_counts_are_the_peers(weft, unpacked, name):
    for entry in json.loads((unpacked(name) / "recording.json").read_text()):
        path = unpacked(name) / entry["file"]
        assert weft.json("count", path)["names"] == entry["by_name"]
        rows = weft.rows("stats", "--by", "cpu", path)
        assert {str(row["cpu"]): row["events"] for row in rows if row["events"]} == entry["by_cpu"]


@pytest.mark.parametrize("name", ["known-dat7-6.12", "known-dat7-instance"])
def test_times_threads_and_fields_are_those_of_trace_cmd(weft, unpacked, program, name):
    assert compare_with_report(weft, program, unpacked(name) / "trace.dat") > 10_000


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files_read_as_by_trace_cmd(weft, program, public_dat, name):
    assert compare_with_report(weft, program, public_dat / name) > 20
    texts = {"bprint": "{ip_symbol}: {buf}", "function": "{ip_symbol}"}
    lines = REPORT_LINE.findall(report(program, public_dat / name))
    for event, line in zip(events(weft, public_dat / name), lines, strict=True):
        # Of two names for one address, the peer may take the other: a section's, or sys_ for SyS_.
        if event["event"] in texts and not line[5].endswith("_text_start"):
            assert texts[event["event"]].format(**event["fields"]).split("\n")[0].lower() == line[
                5].lower()


def test_stacks_and_markers_are_those_of_trace_cmd(weft, unpacked, program):
    path = unpacked("explain-dat") / "trace.dat"
    text = report(program, path)
    stacks = [event["fields"] for event in events(weft, path, "--filter", "kernel_stack")]
    assert [frame for stack in stacks
            for frame in zip(stack["caller_symbols"].split(), stack["caller"])] == [
        (name, int(address, 16))
                for name, address in re.findall(r"^=> (\S+) \((\w+)\)", text, re.MULTILINE)]
    assert [event["fields"]["buf"]
            for event in events(weft, path, "--filter", "print")] == re.findall(
        "tracing_mark_write: (.*)", text)


def test_version_7_by_trace_cmd_convert_reads_like_its_source(weft, program, public_dat, tmp_path):
    source = public_dat / "trappy/trace.dat"
    subprocess.run([program("trace-cmd"), "convert", "-i", source, "-o", tmp_path / "new.dat",
                    "--file-version", "7",
                    "--compression", "zstd"], capture_output=True, check=True)
    assert [event | {"host": ""} for event in events(weft, tmp_path / "new.dat")] == [
        event | {"host": ""} for event in events(weft, source)]


@pytest.mark.parametrize("name", ["known-dat6", "known-dat7", "known-dat7-instance"])
def test_cut_recording_keeps_its_first_cpu_and_the_start_of_its_second(weft, unpacked, tmp_path,
                                                                       name):
    whole = unpacked(name) / "trace.dat"
    (tmp_path / "cut.dat").write_bytes(whole.read_bytes()[:-10_000])
    assert "the file ends" in weft("count", tmp_path / "cut.dat", status=1).stderr
    kept, recorded = (weft("print", "--format", "jsonl", "--salvage", path,
                           status=None).stdout.splitlines()
                      for path in (tmp_path / "cut.dat", whole))
    lost = (Counter(recorded) - Counter(kept))
    assert len(kept) + lost.total() == len(recorded)
    assert 0 < lost.total() < 3000
    assert list(lost.elements()) == [line for line in recorded if '"cpu":1' in line][-lost.total():]


def test_losses_are_placed_and_their_time_is_unknown(weft, unpacked):
    folder = unpacked("lost-dat")
    truth = json.loads((folder / "truth.json").read_text())
    assert weft.rows("info", folder)[0]["discarded_events"] == truth["lost_events"]
    warnings = "\n".join(weft.json("count", folder)["warnings"])
    for gap in truth["gaps"]:
        end = f"{gap['next_ns'] // 10**9}.{gap['next_ns'] % 10**9:09}"
        assert re.search(
            f"{gap['events']} events on CPU {gap['cpu']} (between \\S+ and|before) {end}", warnings)
        before = "--begin", f"{gap['next_ns'] - 1_000_000}ns", "--end", f"{gap['next_ns'] - 1}ns"
        row, = (row for row in weft.rows("cpus", *before, folder) if row["cpu"] == gap["cpu"])
        assert row["unknown_ns"] == 1_000_000


@pytest.mark.parametrize("name", ["known-dat7", "known-dat7-instance", "lost-dat"])
def test_slices_threads_and_a_copy_change_no_answer(weft, unpacked, tmp_path, name):
    folder = unpacked(name)
    weft("convert", "--to", "ctf", folder, "-o", tmp_path / "copy")
    sliced = {"WEFT_SLICE_BYTES": "20000", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    for job in "top", "cpus", "syscalls", "sched":
        assert weft.rows(job, tmp_path / "copy") == weft.rows(job, folder)
        for window in (), ("--begin", "+1s", "--end", "+2s"):
            assert weft.rows(job, "-j", 3, *window, folder, env=sliced) == weft.rows(
                job, "-j", 1, "--no-index", *window, folder)
