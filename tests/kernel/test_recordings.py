"""Real recordings: the laws, known workloads, and what other tools make of them."""

import json
import os
import re
import subprocess
from collections import Counter

import pytest

from kernel import laws
from kernel.script import keyed, pick, sums, total, warnings

BASIC = "corpus/valid/lttng-ref-traces/basic-kernel-analysis"
PERF = "corpus/valid/tracecompass/perf-taskset2"
ROTATED = "corpus/valid/babeltrace/ctf{}-lttng-tracefile-rotation"
# The reference is slow, so by default it gets only these.
SMALL = [PERF, "corpus/valid/lttng-ref-traces/picotrace", ROTATED.format(1), "snapshot-overwrite"]
LARGER = [BASIC, "corpus/valid/tracecompass/flipping-endianness", "workload-known", "lost-events",
          "lost-packets", "rotation", "tracefile-rotation", "kernel-ust/kernel"]
LARGEST = ["corpus/valid/tracecompass/many-threads"]
IS_THOROUGH = bool(os.environ.get("WEFT_THOROUGH"))
# babeltrace2's Python reader refuses these, whose times step back.
UNORDERED = ["corpus/valid/ctf-testsuite/stream-lttng-modules-trace",
             "corpus/valid/tracecompass/synctraces/scp_dest"]


@pytest.fixture(scope="session")
def recording(unpacked):
    def find(name):
        archive, _, rest = name.partition("/")
        return unpacked(archive) / rest
    return find


@pytest.mark.parametrize("name",
                         SMALL + LARGER + UNORDERED + ["pair/server"] + LARGEST * IS_THOROUGH)
def test_laws_hold(weft, recording, name):
    laws.check_time_is_accounted_for(weft, recording(name))
    laws.check_windows_add_up(weft, recording(name), 0.4)


@pytest.mark.threaded
@pytest.mark.parametrize("name", [BASIC, "lost-events", "kernel-ust", UNORDERED[1]])
def test_threads_change_nothing(weft, recording, name):
    laws.check_threads_change_nothing(weft, recording(name))


@pytest.mark.parametrize("name", [BASIC, PERF, "lost-events", "lost-packets", "rotation",
                                  "snapshot-overwrite", "pair/server"])
def test_cut_keeps_its_window(weft, recording, tmp_path, name):
    laws.check_cut_keeps_its_window(weft, recording(name), tmp_path / "cut", (0.3, 0.7))


@pytest.mark.parametrize("name", SMALL + (LARGER + LARGEST) * IS_THOROUGH)
@pytest.mark.unsanitized
def test_figures_are_those_of_the_reference(weft, shared, recording, name):
    pytest.importorskip("bt2")
    trace = recording(name)
    reference = json.loads(subprocess.check_output(
        ["/usr/bin/python3", shared / "tools/kernel_reference.py", trace], timeout=600))

    def same(rows, expected, *columns):
        assert Counter(pick(rows, *columns)) == Counter(pick(expected, *columns))

    same(weft.rows("cpus", trace), reference["cpus"], "cpu", "busy_ns", "idle_ns", "unknown_ns")
    same(weft.rows("top", trace), reference["threads"], "tid", "cpu_ns")
    if any(reference["lost"].values()):
        return
    same(weft.rows("syscalls", trace),
         [{"syscall": call, **row} for call, row in reference["syscalls"].items()],
         "syscall", "count", "errors", "total_ns")
    same(weft.rows("sched", "--by", "wait", trace),
         [{"wait": kind, **row} for kind, row in reference["waits"].items() if row["count"]],
         "wait", "count", "total_ns")
    for figure in "read_bytes", "written_bytes":
        assert sums(weft.rows("io", trace), "tid", figure) == sums(reference["threads"], "tid",
                                                                   figure)
    disks = weft.rows("io", "--by", "disk", trace)
    assert total(disks, "total_ns") == reference["block"]["total_ns"]


@pytest.mark.parametrize("host", ["client", "server"])
def test_thread_that_ran_on_a_cpu_outside_the_trace_did_not_wait(weft, recording, host):
    assert weft.rows("sched", "--worst", 1, recording(f"pair/{host}"))[0]["duration_ns"] < 10**8


def test_ctf_2_gives_what_its_twin_does(weft, recording):
    for job in ["top"], ["sched"], ["stats", "--by", "cpu,thread,event"]:
        old, new = (weft.rows(*job, recording(ROTATED.format(version))) for version in (1, 2))
        assert old == new != []


def test_known_workload(weft, recording):
    trace = recording("workload-known")
    expected = json.loads((trace / "expected.json").read_text())
    top = keyed(weft.rows("top", trace), "tid", "thread", "pid", "blocked_ns", "cpu_ns")
    io = keyed(weft.rows("io", trace), "tid", "read_bytes", "written_bytes")
    events = weft.rows("stats", "--by", "thread,event", trace)
    calls = weft.rows("syscalls", "--by", "thread,syscall", trace)
    for task in expected["tasks"]:
        tid = task["tid"]
        assert top[tid][:2] == (task["comm"], task["pid"])
        assert top[tid][2] >= 0.99 * task["requested_sleep_ns"]
        assert io.get(tid, (0, 0)) == (task["bytes_read"], task["bytes_written"])
        entries = {row["event"].removeprefix("syscall_entry_"): row["events"] for row in events
                   if row["tid"] == tid and row["event"].startswith("syscall_entry_")}
        assert entries == task["syscalls"]
        own_calls = [row for row in calls if row["tid"] == tid]
        assert sums(own_calls, "syscall", "errors") == task["failed_syscalls"]
        if task["comm"] == "wk-spin":
            assert top[tid][3] // 100_000 in (1001, 1002)
    tids = {task["comm"]: task["tid"] for task in expected["tasks"]}
    for wakeup in expected["wakeups"]:
        rows = weft.rows("stats", "--by", "thread,submode,event", "--filter",
                         f'event == "sched_waking" && tid == {tids[wakeup["wakee"]]}', trace)
        counts = sums(rows, "tid,submode", "events")
        assert counts[tids[wakeup["waker"]], wakeup["syscall"]] == wakeup["count"]


def test_user_space_events_belong_to_the_threads_that_the_kernel_ran(weft, recording):
    trace = recording("kernel-ust")
    steps = 'event == "shop:request_begin"'
    rows = weft.rows("stats", "--by", "thread,mode,event", "--filter", steps, trace)
    by_context = weft.rows("stats", "--histogram", "shop:request_begin.context.vtid", trace)
    assert keyed(rows, "tid", "events") == keyed(by_context, "value", "events")
    assert total(rows, "events") == 200 and {*pick(rows, "mode")} == {"user"}


def test_basic_kernel_analysis(weft, recording):
    def rows(*job):
        return weft.rows(*job, recording(BASIC))

    assert pick(rows("cpus"), "busy_ns", "unknown_ns") == [(509_019_858, 0), (809_700_437, 0)]
    assert pick(rows("top")[:3], "tid", "thread", "cpu_ns") == [
        (13665, "dd", 236_699_521), (13674, "cc1", 128_626_222), (13666, "gzip", 80_030_720)]

    answer = weft.json("syscalls", recording(BASIC))
    calls = answer["rows"]
    assert (len(calls), total(calls, "count"), total(calls, "errors")) == (93, 27_136, 4_200)
    assert keyed(calls, "syscall", "count", "total_ns")["read"] == (1_842, 499_629_752)
    assert "their entry: 86" in warnings(answer)

    io = rows("io")
    assert (total(io, "read_bytes"), total(io, "written_bytes")) == (13_433_844, 6_266_827)
    assert pick(io[:1], "thread", "read_bytes", "written_bytes") == [("dd", 2_100_979, 2_097_242)]
    assert pick(rows("io", "--by", "disk,direction"), "disk", "count", "written_bytes",
                "total_ns") == [("vda", 93, 1_984 * 512, 45_397_324), ("vda", 2, 0, 6_512_436)]
    assert keyed(rows("sched", "--by", "wait"), "wait", "count", "max_ns") == {
        "woken": (906, 4_584_191), "preempted": (352, 12_018_372)}
    assert keyed(rows("irq", "--by", "mode"), "mode", "count", "total_ns") == {
        "irq": (250, 4_474_488), "softirq": (1_957, 33_986_053)}
    wakers = keyed(rows("stats", "--by", "mode,event", "--filter", 'event == "sched_waking"'),
                   "mode", "events")
    assert [wakers.pop(mode) for mode in ("softirq", "irq", "idle")] == [307, 78, 79]
    assert sum(wakers.values()) == 443


def test_where_lttng_analyses_differs_the_events_decide(weft, recording):
    trace = recording(BASIC)

    def events(expression):
        lines = weft("print", "--format", "jsonl", "--filter", expression, trace).stdout
        return [*map(json.loads, lines.splitlines())]

    # It counts 91,443 ns before CPU 1's first switch as busy; that switch leaves the idle thread.
    first_switch = events('event == "sched_switch" && cpu == 1')[0]
    assert first_switch["fields"]["prev_tid"] == 0
    assert first_switch["time_ns"] - laws.span_of(weft, trace)[0] == 91_443
    assert weft.rows("cpus", trace)[1]["busy_ns"] == 809_791_880 - 91_443

    # It calls these bash, gcc and bash, which they were until they executed.
    names = keyed(weft.rows("top", trace), "tid", "thread")
    for tid in 13665, 13674, 13666:
        path = events(f'event == "sched_process_exec" && tid == {tid}')[-1]["fields"]["filename"]
        assert names[tid] == re.sub(".*/", "", path)

    # It finds no softirq, as it knows only their old names.
    softirqs = weft.rows("irq", "--filter", 'state.mode == "softirq"', trace)
    assert total(softirqs, "count") == len(events('event == "irq_softirq_exit"')) > 0

    # It prints 0 bytes received, though reception was not recorded.
    assert pick(weft.rows("io", "--by", "interface", trace), "read_bytes", "written_bytes") == [
        (None, 20_256)]
