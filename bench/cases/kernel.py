"""The kernel tables that headline.py leaves out, and the statistics tree written out whole."""

from dataclasses import replace
from itertools import count
from pathlib import Path

from frame import Bench
from support.kernel_trace import KernelTrace

MEMORY_TARGET_MIB = 128
JOBS = ["cpus", "syscalls", "sched", "irq", "io --by file", "memory",
        "stats --by cpu,thread,mode,submode,event --format csv"]


def write_forks(path: Path) -> None:
    """A process opens 10,000 files. Each of its 20,000 children closes one, execs and reads."""
    trace, times = KernelTrace(path), count(1000, 100)

    def call(name: str, result: int, **arguments: object) -> None:
        trace.emit(0, next(times), f"syscall_entry_{name}", **arguments)
        trace.emit(0, next(times), f"syscall_exit_{name}", ret=result)

    trace.emit(0, next(times), "sched_switch", next_tid=7)
    for fd in range(10_000):
        call("openat", fd, filename=f"/data/{fd}", flags=fd % 2 * 0o2000000)
    for child in range(100, 20_100):
        trace.emit(0, next(times), "sched_process_fork", parent_tid=7, parent_pid=7,
                   child_tid=child, child_pid=child)
        trace.emit(0, next(times), "sched_switch", prev_tid=7, next_tid=child)
        call("close", 0, fd=child % 10_000)
        trace.emit(0, next(times), "sched_process_exec", tid=child, old_tid=child, filename="/job")
        call("read", 1, fd=(child + 2) % 10_000)
        trace.emit(0, next(times), "sched_switch", prev_tid=child, prev_state=16, next_tid=7)
    trace.finish()


def run(bench: Bench) -> None:
    *tables, whole, dummy = bench.in_turns(
        *(bench.job(*job.split(), "-j", 1, bench.trace) for job in JOBS), peer=bench.dummy_job())
    for table in tables:
        bench.faster(table, dummy)
    bench.faster(replace(whole, name="stats by five keys, every row as CSV"), dummy)
    peak_mib = whole.peak_bytes / 2**20
    bench.note("  its peak memory", f"{peak_mib:.0f} MiB",
               bench.verdict(f"< {MEMORY_TARGET_MIB} MiB", peak_mib < MEMORY_TARGET_MIB))
    forks = bench.generated("forks", write_forks)
    by_file, top = bench.in_turns(bench.job("io", "--by", "file", "-j", 1, forks),
                                  bench.job("top", "-j", 1, forks))
    bench.within(by_file, top, 3, "io --by file, 20,000 forks with 10,000 files")
