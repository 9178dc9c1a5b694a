"""Recordings of stock kernels, on one thread and with no index, beside their own tools."""

import shutil
import tempfile
from pathlib import Path

from frame import Bench, Unavailable
from support import shared
from support.perf_data import PerfData

MEMORY_TARGET_MIB = 64
GENERATED_SWITCHES = 300_000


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
    for job, peer, at_least in (("count", ("report", "--stats"), 5), ("top", ("sched", "latency"), 7),
                                ("print", ("script",), 20)):
        ours = bench.weft(job, "-j", 1, path)
        theirs = bench.peer(f"perf {' '.join(peer)}", "perf", peer[0], "-f", "-i", path, *peer[1:])
        bench.faster(ours, theirs, at_least=at_least, name=f"{job}, perf.data")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        for count in GENERATED_SWITCHES, 10 * GENERATED_SWITCHES:
            write_switches(Path(folder) / "perf.data", count)
            peak_mib = bench.weft("top", "-j", 1, Path(folder)).peak_bytes / 2**20
            bench.note(f"top, perf.data of {count:,} events", f"{peak_mib:.0f} MiB",
                       bench.verdict(f"< {MEMORY_TARGET_MIB} MiB", peak_mib < MEMORY_TARGET_MIB))


def run(bench: Bench) -> None:
    if not shared.FOLDER.is_dir() or not shutil.which("perf"):
        raise Unavailable("needs the shared recordings, and perf")
    measure_perf(bench)
