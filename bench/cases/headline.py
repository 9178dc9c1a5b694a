"""The main jobs on one kernel trace."""

import os
from dataclasses import replace
from pathlib import Path

import generate
from frame import Bench, Job, Measurement, Unavailable

MEMORY_TARGET_MIB = 64
STATS = ["stats", "--by", "cpu,thread,mode,submode,event"]


def compare_two_threads(bench: Bench, job: list[str]) -> Measurement:
    one, two = bench.in_turns(*(bench.job(*job, "-j", threads, bench.trace) for threads in (1, 2)))
    bench.faster(two, replace(one, name="-j 1"), at_least=1.7, name=f"{job[0]} -j 2")
    return two


def compare_seek(bench: Bench) -> None:
    rows = [row for row in bench.json("info", bench.trace)["rows"] if row["end_ns"] is not None]
    if not rows:
        return
    first_ns, last_ns = min(row["begin_ns"] for row in rows), max(row["end_ns"] for row in rows)
    begin_ns = last_ns - (last_ns - first_ns) // 50
    window, info = bench.in_turns(
        bench.job("print", "-j", 1, "--begin", f"{begin_ns}ns",
                  "--end", f"{begin_ns + 1_000_000}ns", bench.trace),
        bench.job("info", "-j", 1, bench.trace))
    bench.within(window, info, at_most=1.5, name="print of 1 ms near the end")


def compare_older_tools(bench: Bench, count: Measurement, text: Measurement) -> None:
    bench.faster(count, bench.peer("babeltrace 1.5 -o dummy", "babeltrace", "-o", "dummy",
                                   bench.trace))
    bench.faster(text, bench.peer("babeltrace 1.5", "babeltrace", bench.trace))
    # lttng-cputop would take minutes on the whole trace, and needs a folder called "kernel".
    small = bench.generated("small", lambda path: generate.kernel(path / "kernel", 280_000))
    bench.faster(bench.weft("top", "-j", 1, small),
                 bench.peer("lttng-cputop", "lttng-cputop", "--no-progress", small),
                 at_least=300, name="top -j 1, 280,000 generated events")


def compare_cold(bench: Bench, files: list[Path]) -> None:
    jobs = [bench.job(job, "-j", 1, bench.trace) for job in ("count", "top")]
    *ours, cat = bench.in_turns(*(replace(job, cold_files=files)
                                  for job in (*jobs, Job("cat", ["cat", *files]))))
    for each in ours:
        bench.within(each, cat, name=f"{each.name}, cold page cache")


def compare_dense(bench: Bench) -> None:
    """Most of the generated trace's events change the kernel's state."""
    dense = bench.generated_kernel()
    *ours, dummy = bench.in_turns(*(bench.job(job, "-j", 1, dense) for job in ("top", "report")),
                                  peer=bench.dummy_job(dense))
    for each in ours:
        bench.faster(each, dummy, name=f"{each.name}, dense in switches and calls")


def run(bench: Bench) -> None:
    files = [path for path in bench.trace.rglob("*") if path.is_file()]
    tables = (["report"], ["top"], STATS, ["count"])
    report, top, stats, count, cat, dummy = bench.in_turns(
        *(bench.job(*job, "-j", 1, bench.trace) for job in tables),
        Job("cat", ["cat", *files]), peer=bench.dummy_job())
    text, their_text = bench.in_turns(bench.job("print", "-j", 1, bench.trace),
                                      peer=Job("babeltrace2", ["babeltrace2", bench.trace]))
    bench.faster(report, dummy, at_least=15)
    bench.faster(top, dummy, at_least=32)
    bench.faster(stats, dummy, at_least=22)
    bench.faster(count, dummy, at_least=65)
    bench.faster(text, their_text, at_least=40)
    bench.within(count, cat)
    compare_cold(bench, files)
    compare_dense(bench)
    compare_seek(bench)

    runs = [report, top, stats, count, text]
    if len(os.sched_getaffinity(0)) > 1:
        runs += [compare_two_threads(bench, job) for job in (*tables, ["print"])]
    peak_mib = max(run.peak_bytes for run in runs) / 2**20
    bench.note("peak memory of these", f"{peak_mib:.0f} MiB",
               bench.verdict(f"< {MEMORY_TARGET_MIB} MiB", peak_mib < MEMORY_TARGET_MIB))
    try:
        compare_older_tools(bench, count, text)
    except Unavailable as reason:
        bench.note("older tools", "-", str(reason))
