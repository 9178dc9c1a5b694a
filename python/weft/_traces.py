"""A trace set, and the selections made of it."""

import operator
import os
import weakref
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_int64, c_uint64, c_void_p, pointer, sizeof

from weft import _columns, _events
from weft._columns import Columns
from weft._events import Event
from weft._library import (TIME_GREATEST, TIME_UNKNOWN, Error, Selection, TracesOptions,
                           WarningVisitor, Window, call, decode, encode, library, owned,
                           text_array)

Path = str | os.PathLike[str]
Time = int | str | None

_SALVAGE = 1  # enum weft_traces_flag
_BATCH_ROWS = 1 << 16


class _Handle:
    """Closes the set once nothing refers to it, so that none is closed under a reader."""

    def __init__(self, paths: list[str], options: TracesOptions) -> None:
        self.traces = c_void_p()
        call(library.weft_traces_open, text_array(paths), len(paths), byref(options),
             byref(self.traces))
        # At exit, a thread may still be reading for an iterator that was left unfinished.
        weakref.finalize(self, library.weft_traces_close, self.traces).atexit = False

    def time_ns(self, time: int | str) -> int:
        if not isinstance(time, str):
            return operator.index(time)
        parsed = c_int64()
        call(library.weft_time_parse, self.traces, encode(time), False, byref(parsed))
        return parsed.value

    @contextmanager
    def select(self, filter: str | None, begin: Time, end: Time) -> Iterator[Selection]:
        begin_ns = TIME_UNKNOWN if begin is None else self.time_ns(begin)
        end_ns = TIME_GREATEST if end is None else self.time_ns(end) + 1
        window = Window(*(max(TIME_UNKNOWN, min(ns, TIME_GREATEST)) for ns in (begin_ns, end_ns)))
        selection = Selection(sizeof(Selection))
        if begin is not None or end is not None:
            selection.window = pointer(window)
        with ExitStack() as stack:
            if filter is not None:
                selection.filter = stack.enter_context(owned(
                    library.weft_filter_create, library.weft_filter_destroy, self.traces,
                    encode(filter)))
            yield selection


class Traces:
    """The traces found in `paths`, on the clock of the file `clocks` if one is given.

    Methods that read take `filter`, an expression as for --filter, and `begin` and `end`, which are
    both included and are nanoseconds or text as for --begin, such as "+1.5s".
    """

    def __init__(self, *paths: Path, clocks: Path | None = None, salvage: bool = False,
                 threads: int = 0) -> None:
        options = TracesOptions(sizeof(TracesOptions), _SALVAGE if salvage else 0, threads)
        self._open: _Handle | None = _Handle([os.fsdecode(path) for path in paths], options)
        if clocks is not None:
            call(library.weft_sync_apply_file, encode(os.fsdecode(clocks)), self._open.traces, None)

    def close(self) -> None:
        """Iterators that were already made can still be finished."""
        self._open = None

    def __enter__(self) -> "Traces":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _handle(self) -> _Handle:
        if self._open is None:
            raise Error("the traces are closed")
        return self._open

    @property
    def hosts(self) -> list[str]:
        handle = self._handle()
        return [decode(library.weft_host_name(library.weft_traces_host(handle.traces, index)))
                for index in range(library.weft_traces_host_count(handle.traces))]

    @property
    def warnings(self) -> list[str]:
        """Doubts about the clocks, lost and skipped data, and the oddities met so far."""
        handle = self._handle()
        found: list[str] = []
        call(library.weft_traces_visit_warnings, handle.traces,
             WarningVisitor(lambda _, warning: found.append(decode(warning))), None)
        return found

    def count(self, *, filter: str | None = None, begin: Time = None,
              end: Time = None) -> Counter[str]:
        """How many events there are of each name."""
        handle = self._handle()
        counts = (c_uint64 * library.weft_traces_class_count(handle.traces))()
        with handle.select(filter, begin, end) as selection:
            call(library.weft_count, handle.traces, byref(selection), counts)
        names: Counter[str] = Counter()
        for index, count in enumerate(counts):
            if count:
                event_class = library.weft_traces_class(handle.traces, index)
                names[decode(library.weft_class_name(event_class))] += count
        return names

    def events(self, *, filter: str | None = None, begin: Time = None,
               end: Time = None) -> Generator[Event, None, None]:
        """The events in time order."""
        def generate(handle: _Handle) -> Generator[Event, None, None]:
            with handle.select(filter, begin, end) as selection:
                yield from _events.read_events(handle.traces, selection)
        return generate(self._handle())

    def columns(self, *names: str, filter: str | None = None, begin: Time = None,
                end: Time = None) -> Columns:
        """An array for each of `time_ns`, `cpu`, `host`, `event` or a field, with a row per event.

        An array is masked if some events lack its value.
        """
        handle = self._handle()
        with handle.select(filter, begin, end) as selection:
            return _columns.join(list(_columns.read_batches(
                handle.traces, selection, names, _BATCH_ROWS, at_least_one=True)))

    def batches(self, *names: str, rows: int = _BATCH_ROWS, filter: str | None = None,
                begin: Time = None, end: Time = None) -> Generator[Columns, None, None]:
        """As `columns`, but at most `rows` at a time, for traces larger than memory."""
        def generate(handle: _Handle) -> Generator[Columns, None, None]:
            with handle.select(filter, begin, end) as selection:
                yield from _columns.read_batches(handle.traces, selection, names, rows)
        return generate(self._handle())
