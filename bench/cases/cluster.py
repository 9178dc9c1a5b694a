"""Generated hosts on a ring, and one large host, shared among MPI ranks on this machine."""

import os
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from frame import Bench, Unavailable
from support.cluster import write_cluster
from support.mpi import mpirun_arguments

ROUNDS = 200  # about 4,000 events and 400 messages for each host


def statistics(command: list[object]) -> dict[str, int]:
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                             env={**os.environ, "WEFT_MPI_STATS": "1"})
    if process.returncode != 0:
        raise Unavailable(process.stderr.strip())
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", process.stderr)}


def measure_large_host(bench: Bench, launch: list[object], ranks: int) -> None:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        for job in "top", "report":
            bench.weft(job, bench.trace, cache=Path(folder))
            for when, cache in ("first time", None), ("with an index", Path(folder)):
                shared = bench.measure(f"{job}, one large host, {when}, {ranks} ranks", *launch,
                                       job, bench.trace, cache=cache)
                alone = bench.weft(job, "-j", 1, bench.trace, cache=cache)
                bench.within(shared, replace(alone, name="one process"))


def run(bench: Bench) -> None:
    if not (bench.build / "weft-mpi").exists():
        raise Unavailable("built without MPI")
    ranks = max(2, len(os.sched_getaffinity(0)))
    launch: list[object] = ["mpirun", *mpirun_arguments(ranks), bench.build / "weft-mpi"]
    bench.note(f"starting {ranks} ranks",
               f"{bench.measure('', *launch, 'version').seconds * 1e3:.0f} ms")
    for hosts in 10, 100, 1000:
        folder = bench.generated(f"cluster-{hosts}",
                                 lambda path: write_cluster(path, hosts, ROUNDS))
        for job in "info", "top", "sync", "report", "slow --syscall read":
            shared = bench.measure(f"{job}, {hosts:,} hosts, {ranks} ranks", *launch,
                                   *job.split(), folder)
            figures = statistics([*launch, *job.split(), folder])
            alone = bench.weft(*job.split(), "-j", 1, folder)
            bench.within(replace(shared, peak_bytes=figures["peak_rank_bytes"]),
                         replace(alone, name=f"one process, in {alone.peak_bytes >> 20} MiB"))
            bench.note("  exchanged", f"{figures['exchanged_bytes'] / 1024:,.0f} KiB",
                       f"a rank opened at most {figures['most_opened_traces']:,} traces")
    measure_large_host(bench, launch, ranks)
