"""Reads traces through libweft: as events, or much faster as NumPy columns.

    with weft.Traces("my-session") as traces:
        columns = traces.columns("time_ns", "next_tid", filter='event == "sched_switch"')
"""

from weft._columns import Columns
from weft._events import Event
from weft._library import Error, Status
from weft._traces import Traces

__all__ = ["Columns", "Error", "Event", "Status", "Traces"]
