"""Plots each request's latency over time, with the slow ones coloured by their cause.

    python3 latency_by_cause.py RECORDING PICTURE.png
"""

import sys

import weft
from matplotlib import pyplot


def main(recording: str, picture: str) -> None:
    traces = weft.Traces(recording, sync=True)
    slow = traces.table("slow", each=True)
    spans = traces.facts("spans")
    for warning in slow.warnings:
        print("warning:", warning, file=sys.stderr)
    if len(spans) == 0:
        sys.exit("The recording has no spans.")

    start_ns = spans["begin_ns"].min()
    figure, axes = pyplot.subplots(figsize=(9, 4), layout="constrained")
    is_outermost = spans["depth"] == 0
    axes.scatter((spans["begin_ns"][is_outermost] - start_ns) / 1e9,
                 spans["duration_ns"][is_outermost] / 1e6, s=6, color="lightgrey", label="all")
    for cause in sorted(set(slow["cause"])):
        chosen = slow["cause"] == cause
        axes.scatter((slow["begin_ns"][chosen] - start_ns) / 1e9, slow["duration_ns"][chosen] / 1e6,
                     label=f"{cause} ({chosen.sum()})")
    axes.set(xlabel="time (s)", ylabel="latency (ms)", yscale="log")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(picture)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
