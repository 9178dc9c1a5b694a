"""Recordings of stock kernels, on one thread and with no index, beside their own tools."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from frame import Bench, Unavailable
from support import shared
from support.perf_data import PerfData
from support.trace_dat import Dat

MEMORY_TARGET_MIB = 64
GENERATED_SWITCHES = 300_000
GENERATED_PAGES = 16_384


def write_switches(path: Path, count: int) -> None:
    """Four CPUs, whose buffers are copied in turn."""
    data = PerfData().declare("sched:sched_switch")
    data.switch(0, 0, 5, 5)
    record = data.records.pop()
    with open(path, "wb") as output:
        output.write(data.piped())
        for index in range(count):
            place = data.pack("QI", 1000 * (index + 1), index // 1000 % 4)
            output.write(record[:32] + place + record[44:])


def measure_perf(bench: Bench) -> None:
    path = shared.unpack("bench-perf") / "perf.data"
    for job, peer, at_least in (("count", ("report", "--stats"), 5),
                                ("top", ("sched", "latency"), 7), ("print", ("script",), 20)):
        ours = bench.weft(job, "-j", 1, path)
        theirs = bench.peer(f"perf {' '.join(peer)}", "perf", peer[0], "-f", "-i", path, *peer[1:])
        bench.faster(ours, theirs, at_least=at_least, name=f"{job}, perf.data")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        for count in GENERATED_SWITCHES, 10 * GENERATED_SWITCHES:
            write_switches(Path(folder) / "perf.data", count)
            note_memory(bench, f"top, perf.data of {count:,} events", Path(folder))


def write_pages(path: Path, page_count: int, is_filtered: bool) -> None:
    """Four CPUs, each of which has the same page of switches again and again."""
    dat = Dat(version=6)
    for index in range(58):
        dat.emit(3, 1000 * index, "sched_switch", pid=6 if is_filtered else 5, prev_pid=5,
                 next_pid=5)
    dat.cpu(3).end_page()
    page, = dat.cpu(3).pages
    front = dat.front()
    dat.add_table(front, [page_count // 4 * len(page)] * 4)
    with open(path, "wb") as output:
        output.write(front)
        for index in range(page_count):
            output.write(dat.pack("Q", 60_000 * (1 + index % (page_count // 4))) + page[8:])


def note_memory(bench: Bench, name: str, path: Path) -> None:
    peak_mib = bench.weft("top", "-j", 1, path).peak_bytes / 2**20
    bench.note(name, f"{peak_mib:.0f} MiB",
               bench.verdict(f"< {MEMORY_TARGET_MIB} MiB", peak_mib < MEMORY_TARGET_MIB))


def measure_dat(bench: Bench) -> None:
    path = shared.unpack("bench-dat") / "trace.dat"
    for job, peer, at_least in ("top", ("report", "--profile"), 10), ("print", ("report",), 25):
        ours = bench.weft(job, "-j", 1, path)
        theirs = bench.peer(f"trace-cmd {' '.join(peer)}", "trace-cmd", *peer, "-i", path)
        bench.faster(ours, theirs, at_least=at_least, name=f"{job}, trace.dat")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        for times, kind in (1, ""), (10, ""), (10, "filtered "):
            count = times * GENERATED_PAGES
            write_pages(Path(folder) / "trace.dat", count, bool(kind))
            note_memory(bench, f"top, {kind}trace.dat of {count >> 8:,} MiB", Path(folder))


def write_lines(path: Path, count: int) -> None:
    """Four CPUs, which take turns."""
    with open(path, "w", encoding="ascii") as output:
        output.writelines(
            f"            work-5       [{index % 4:03}] d..2. {index / 1e6 + 1:12.6f}: "
            "sched_switch: prev_comm=work prev_pid=5 prev_prio=120 prev_state=R ==> "
            "next_comm=work next_pid=5 next_prio=120\n"
            for index in range(count))


def measure_text(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        path = Path(folder) / "trace.txt"
        with open(path, "wb") as output:
            subprocess.run(["trace-cmd", "report", "-i", shared.unpack("bench-dat") / "trace.dat"],
                           stdout=output, check=True)
        ours = bench.weft("count", "-j", 1, path)
        bench.within(ours, bench.peer("wc -l", "wc", "-l", path), at_most=15,
                     name="count, ftrace text")
        note_memory(bench, "top, ftrace text", path)
        for count in GENERATED_SWITCHES, 10 * GENERATED_SWITCHES:
            write_lines(path, count)
            note_memory(bench, f"top, ftrace text of {count:,} events", path)


def run(bench: Bench) -> None:
    if not shared.FOLDER.is_dir() or not all(map(shutil.which, ("perf", "trace-cmd"))):
        raise Unavailable("needs the shared recordings, perf and trace-cmd")
    measure_perf(bench)
    measure_dat(bench)
    measure_text(bench)
