"""Answers questions about traces through libweft, as tables, NumPy columns or events.

    with weft.Traces("perf.data") as traces:
        print(traces.table("top", by="command"))
        waits = traces.facts("waits", begin="+1s")
"""

from weft._analyses import Analysis
from weft._columns import Columns
from weft._events import Event
from weft._library import Error, Status
from weft._table import Table
from weft._traces import Traces

__all__ = ["Analysis", "Columns", "Error", "Event", "Status", "Table", "Traces"]
