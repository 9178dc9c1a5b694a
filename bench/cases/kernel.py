"""The kernel tables that headline.py leaves out, and the statistics tree written out whole."""

from dataclasses import replace

from frame import Bench

MEMORY_TARGET_MIB = 128
JOBS = ["cpus", "syscalls", "sched", "irq", "io --by file", "memory",
        "stats --by cpu,thread,mode,submode,event --format csv"]


def run(bench: Bench) -> None:
    *tables, whole, dummy = bench.in_turns(
        *(bench.job(*job.split(), "-j", 1, bench.trace) for job in JOBS), peer=bench.dummy_job())
    for table in tables:
        bench.faster(table, dummy)
    bench.faster(replace(whole, name="stats by five keys, every row as CSV"), dummy)
    peak_mib = whole.peak_bytes / 2**20
    bench.note("  its peak memory", f"{peak_mib:.0f} MiB",
               bench.verdict(f"< {MEMORY_TARGET_MIB} MiB", peak_mib < MEMORY_TARGET_MIB))
