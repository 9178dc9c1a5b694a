"""`slow` beside `top`, on one thread and with no index, and how its memory grows."""

from pathlib import Path

import generate
from frame import Bench

SPANS = 100_000


def trace_of(bench: Bench, count: int) -> Path:
    return bench.generated(f"requests-{count}", lambda path: generate.requests(path, count))


def run(bench: Bench) -> None:
    trace = trace_of(bench, SPANS)
    [compared] = bench.json("slow", "--compared", trace)["rows"]
    slow, top = bench.in_turns(bench.job("slow", "-j", 1, trace), bench.job("top", "-j", 1, trace))
    bench.within(slow, top, 3, f"slow: {compared['slow']:,} of {compared['count']:,} spans")
    # The spills of spans and of paths each keep some megabytes before they go to a file.
    larger = [bench.weft("slow", "-j", 1, *options, trace_of(bench, 10 * SPANS))
              for options in ((), ("--above", "0ns", "--end", "+20s"))]
    for what, measurement in zip(("ten times the spans", "every span of 20 s as slow"), larger):
        bench.note(f"slow: memory, {what}", f"{measurement.peak_bytes / 2**20:.0f} MiB")
