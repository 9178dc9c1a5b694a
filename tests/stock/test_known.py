"""The known workload on stock kernels, against what its program counted."""

import json

import pytest

KNOWN = ["known-perf", "known-perf-6.12", "known-perf-zstd", "known-perf-pipe",
         "known-dat6", "known-dat7", "known-dat7-6.12", "known-dat7-instance",
         "known-text", "known-text-tgid", "known-text-6.12", "known-report"]


@pytest.mark.parametrize("name", [*KNOWN, "known-perf-process"])
def test_known_calls_bytes_and_processes(weft, unpacked, name):
    folder = unpacked(name)
    calls = {(row["tid"], row["syscall"]): row
             for row in weft.rows("syscalls", "--by", "thread,syscall", folder)}
    threads = {row["tid"]: row for row in weft.rows("top", folder)}
    moved = {row["tid"]: row for row in weft.rows("io", "--by", "thread", folder)}
    for task in json.loads((folder / "expected.json").read_text())["tasks"]:
        tid = task["tid"]
        assert (threads[tid]["thread"], threads[tid]["pid"]) == (task["comm"], task["pid"])
        for call, count in task["syscalls"].items():
            assert call.startswith("exit") or calls[tid, call]["count"] == count
        errors = {name: row["errors"]
                  for (caller, name), row in calls.items() if caller == tid and row["errors"]}
        assert errors == task["failed_syscalls"]
        row = moved.get(tid, {"read_bytes": 0, "written_bytes": 0})
        assert (row["read_bytes"], row["written_bytes"]) == (task["bytes_read"],
                                                             task["bytes_written"])
        if name in KNOWN:
            assert threads[tid]["blocked_ns"] >= task["requested_sleep_ns"] * 0.99
        else:
            assert threads[tid]["blocked_ns"] is threads[tid]["wait_cpu_ns"] is None


@pytest.mark.parametrize("name", KNOWN)
def test_known_wakeups(weft, unpacked, name):
    expected = json.loads((unpacked(name) / "expected.json").read_text())
    tids = {task["comm"]: task["tid"] for task in expected["tasks"]}
    for wakeup in expected["wakeups"]:
        rows = weft.rows("stats", "--by", "thread,submode,event", unpacked(name), "--filter",
                         f"sched_waking && fields.pid == {tids[wakeup['wakee']]}")
        counts = {(row["tid"], row["submode"]): row["events"] for row in rows}
        assert counts[tids[wakeup["waker"]], wakeup["syscall"]] == wakeup["count"]
