"""Real recordings, beside the faults that were planted in them."""

import json
import shutil
import subprocess
from collections import Counter

import pytest

from support.command import PROJECT

CAUSES = {"mutex": "lock", "kernel_lock": "lock", "fsync": "disk", "compute": "running",
          "preempted": "preempted", "throttled": "throttled"}


def check_shop(weft, each, folder, has_stacks):
    truth = json.loads((folder / "truth.json").read_text())
    rows = each(folder)["rows"]
    assert [row["key"] for row in rows] == [slow["request"] for slow in truth["slow"]]
    for row, slow in zip(rows, truth["slow"]):
        assert (row["tid"], row["cause"], row["function"], row["by_tid"], row["by_thread"]) == (
            slow["tid"], CAUSES[slow["cause"]], slow["function"], slow.get("by_tid"),
            slow.get("by_comm"))
        assert row["by_function"] == (slow.get("by_function") if has_stacks else None)
        assert row["by_cgroup"] == slow.get("by_cgroup", row["by_cgroup"])
        assert (row["begin_ns"], row["end_ns"]) == (slow["begin_ns"], slow["end_ns"])
        assert row["cause_ns"] > 0.75 * row["duration_ns"]
    locks = {(row["kind"], row["count"], row["function"], row["holder_thread"]): row["lock"]
             for row in weft.rows("locks", folder)}
    for slow in truth["slow"]:
        if slow["cause"] == "mutex":
            assert locks["futex", 4, "lookup_cache", "janitor"] == slow["lock_address"]
            assert ("rwsem", 4, "write_audit", "janitor") in locks


def test_demo(weft, each, tmp_path):
    subprocess.run(["tar", "--zstd", "-xf", PROJECT / "examples/shop.tar.zst", "-C", tmp_path],
                   check=True)
    check_shop(weft, each, tmp_path / "shop", True)
    assert weft.json("locks", tmp_path / "shop")["warnings"] == []

    shutil.rmtree(tmp_path / "shop/root")
    nameless = weft.json("slow", tmp_path / "shop")
    assert [(row["function"][:8], row["count"]) for row in nameless["rows"]] == [
        ("shopd+0x", 4)] * 6
    assert any("shopd: no symbols" in text for text in nameless["warnings"])


@pytest.mark.parametrize("name", ["dat", "text", "perf-before", "dat-before"])
def test_shop(weft, each, unpacked, name):
    check_shop(weft, each, unpacked(f"explain-{name}"), False)


def test_lttng_requests(each, unpacked):
    row = max(each(unpacked("kernel-ust"))["rows"], key=lambda row: row["duration_ns"])
    assert (row["key"], row["cause"], row["syscall"]) == (65, "timer", "clock_nanosleep")


def test_stalls_on_another_host(weft, tmp_path):
    subprocess.run(["tar", "--zstd", "-xf", PROJECT / "examples/pair.tar.zst", "-C", tmp_path],
                   check=True)
    rows = weft.rows("slow", tmp_path)
    assert {(row["cause"], row["syscall"], row["count"]) for row in rows
            if row["by_host"] == "server"} == {("disk", "fsync", 21),
                                               ("timer", "clock_nanosleep", 19)}


def test_postgres(each):
    """record_postgres.sh made it. Each query's text names its fault. Not every such query meets
    the fault, and the first of a kind also computes its plan."""
    rows = each(PROJECT / "tests/slow/postgres.txt.zst")["rows"]
    found = Counter((row["key"].split("*")[1], row["cause"]) for row in rows)
    assert found == {
        ("timer", "timer"): 3, ("holder", "timer"): 3, ("running", "running"): 3,
        ("disk", "disk"): 3, ("lock", "lock"): 3, ("throttled", "throttled"): 6,
        ("throttled-busy", "throttled"): 6, ("preempted", "preempted"): 3,
        ("typical", "running"): 1, ("disk", "running"): 1}
    holders = [row["tid"] for row in rows if "holder" in row["key"]]
    assert [row["by_tid"] for row in rows if row["cause"] == "lock"] == holders
    assert {row["by_cgroup"] for row in rows if row["cause"] == "throttled"} == {"/db"}
    assert {row["by_thread"] for row in rows if row["cause"] == "preempted"} == {"cruncher"}
