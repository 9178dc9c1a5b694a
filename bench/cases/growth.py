"""A generated kernel trace, and one ten times as long."""

from dataclasses import replace

from frame import Bench


def run(bench: Bench) -> None:
    short = bench.generated_kernel()
    with bench.tenfold_kernel() as long:
        for job in "count", "print", "top":
            once, tenfold = bench.in_turns(*(bench.job(job, "-j", 1, trace)
                                             for trace in (short, long)))
            bench.within(tenfold, replace(once, name=f"a tenth, in {once.peak_bytes >> 20} MiB"),
                         at_most=11)
