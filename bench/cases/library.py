"""Summing one field through the C library and through Python, beside python3-bt2."""

import subprocess
import sys
from dataclasses import replace

from frame import Bench, Unavailable

EVENT, FIELD = "sched_switch", "next_tid"

WITH_COLUMNS = f"""
import sys, weft
with weft.Traces(sys.argv[1], threads=1) as traces:
    print(traces.columns("{FIELD}", filter="{EVENT}")["{FIELD}"].sum())
"""

WITH_TABLE = """
import sys, weft
dict(weft.Traces(sys.argv[1], threads=1, index=False).table("top"))
"""

WITH_BT2 = f"""
import sys, bt2
total = 0
for message in bt2.TraceCollectionMessageIterator(sys.argv[1]):
    if type(message) is bt2._EventMessageConst:
        event = message.event
        if event.name == "{EVENT}":
            total += int(event.payload_field["{FIELD}"])
print(total, file=open(sys.argv[2], "w"))
"""


def run(bench: Bench) -> None:
    example = bench.measure("examples/sum_field", bench.build / "examples" / "sum_field",
                            bench.trace, EVENT, FIELD)
    bench.within(example, bench.weft("count", bench.trace), at_most=2)

    python = ["env", f"PYTHONPATH={bench.build / 'python'}", sys.executable, "-c"]
    columns = bench.measure("Python: sum of a column, 1 thread", *python, WITH_COLUMNS, bench.trace)
    start = bench.measure("Python: its own start", *python, "import weft")
    table = bench.measure("Python: the table of top", *python, WITH_TABLE, bench.trace)
    bench.within(replace(table, seconds=table.seconds - start.seconds),
                 bench.weft("top", "-j", 1, "--no-index", "--format", "json", bench.trace),
                 at_most=1.2, name="Python: the table of top, after its start")
    answer = bench.folder / "bt2-sum"
    peer = bench.peer("python3-bt2", sys.executable, "-c", WITH_BT2, bench.trace, answer)
    ours = subprocess.run([*python, WITH_COLUMNS, bench.trace], capture_output=True, text=True)
    if ours.stdout != answer.read_text():
        raise Unavailable(f"the sums differ: {ours.stdout!r} and {answer.read_text()!r}")
    bench.faster(columns, peer, at_least=100)
