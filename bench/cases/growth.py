"""A generated kernel trace, and one ten times as long."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import generate
from frame import GENERATED_EVENTS, Bench, Unavailable


def run(bench: Bench) -> None:
    short = bench.generated_kernel()
    needed_bytes = 11 * sum(path.stat().st_size for path in short.iterdir())
    if shutil.disk_usage(bench.folder).free < needed_bytes:
        raise Unavailable(f"needs {needed_bytes >> 20} MiB in {bench.folder}")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        long = generate.kernel(Path(folder), 10 * GENERATED_EVENTS)
        for job in "count", "print", "top":
            once, tenfold = bench.in_turns(*(bench.job(job, "-j", 1, trace)
                                             for trace in (short, long)))
            bench.within(tenfold, replace(once, name=f"a tenth, in {once.peak_bytes >> 20} MiB"),
                         at_most=11)
