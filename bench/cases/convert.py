"""Writing the kernel trace in other formats, beside merely reading it."""

import tempfile
from pathlib import Path

from frame import Bench, Job

GOALS = {"parquet": 3, "parquet -j 1": None, "ctf -j 1": None}


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        jobs = [Job(f"convert --to {kind}",
                    [bench.build / "weft", "convert", "--to", *kind.split(), "--force",
                     "-o", Path(folder) / str(index), bench.trace])
                for index, kind in enumerate(GOALS)]
        *conversions, reading = bench.in_turns(*jobs, peer=bench.dummy_job())
    for ours, goal in zip(conversions, GOALS.values()):
        bench.faster(ours, reading, at_least=goal)
