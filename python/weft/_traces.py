"""A trace set, and the questions put to it."""

import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import addressof, byref, c_uint64, c_void_p, pointer, sizeof
from typing import Any

from weft import _columns, _events
from weft._analyses import Analysis, Registry, option_texts
from weft._columns import Columns
from weft._events import Event
from weft._library import Error, Inquiry, call, decode, encode, library
from weft._set import SYNC_KEYWORDS, Source, SyncRequest, Time, TraceSet
from weft._table import Table

Path = str | os.PathLike[str]

_SALVAGE, _NO_INDEX = 1, 2  # enum weft_traces_flag
_BATCH_ROWS = 1 << 16


def _take_sync_request(options: dict[str, object], is_of_sync: bool) -> SyncRequest | None:
    """Removes the options that the command spells --sync-*, or in `weft sync` without that."""
    request = {}
    for keyword in SYNC_KEYWORDS:
        name = keyword if is_of_sync or keyword in ("send", "receive") else "sync_" + keyword
        value = options.pop(name, None)
        if value is not None and (texts := option_texts(name, value)):
            request[keyword] = texts
    return request if options.pop("sync", False) or request else None


@contextmanager
def _inquiry(opened: TraceSet, filter: str | None, begin: Time, end: Time) -> Iterator[Inquiry]:
    with opened.select(filter, begin, end) as selection:
        yield Inquiry(sizeof(Inquiry), opened.traces, pointer(selection), opened.sync)


def _tabulate(opened: TraceSet, function: Any, *arguments: object, sort: str | None = None,
              limit: int = 0) -> Table:
    handle = c_void_p()
    try:
        opened.run(function, *arguments, byref(handle))
        if sort is not None:
            call(library.weft_table_sort, handle, encode(",".join(option_texts("sort", sort))))
        if limit > 0:
            library.weft_table_keep_rows(handle, limit)
        warnings = opened.warnings()
    except BaseException:
        library.weft_table_destroy(handle)
        raise
    return Table(handle, warnings)


class Traces:
    """The traces found in `paths`; on one clock with `sync`, or with the file `clocks`.

    Methods that read take `filter`, an expression as for --filter, and `begin` and `end`, which are
    both included and are nanoseconds or text as for --begin, such as "+1.5s".
    """

    def __init__(self, *paths: Path, clocks: Path | None = None, salvage: bool = False,
                 threads: int = 0, sync: bool = False, map: Path | None = None, index: bool = True,
                 plugins: Iterable[Path] = (), symfs: Path | None = None,
                 kallsyms: Path | None = None) -> None:
        listed = [plugins] if isinstance(plugins, (str, os.PathLike)) else plugins
        self._registry = Registry([os.fsdecode(path) for path in listed])
        names = [os.fsdecode(path) for path in paths]
        evidence = [name for name in names if library.weft_sync_is_evidence(encode(name))]
        self._source = Source(
            [name for name in names if name not in evidence], evidence,
            None if clocks is None else os.fsdecode(clocks),
            None if map is None else os.fsdecode(map),
            (_SALVAGE if salvage else 0) | (0 if index else _NO_INDEX), threads,
            self._registry.sync_modules,
            *(None if path is None else os.fsencode(path) for path in (symfs, kallsyms)))
        self._request: SyncRequest | None = {} if sync or evidence else None
        self._open: TraceSet | None = self._open_set(self._request)
        self._synced: tuple[SyncRequest, TraceSet] | None = None

    def _open_set(self, request: SyncRequest | None) -> TraceSet:
        if request is not None and self._source.clocks is not None:
            raise Error("synchronising finds new clocks, so it cannot go with `clocks`")
        return TraceSet(self._source, request)

    def _on_clocks(self, request: SyncRequest | None, needs_one_clock: bool) -> TraceSet:
        """Clocks that one question needs must not move the times of the next."""
        opened = self._handle()
        if request is None and needs_one_clock and not opened.sync and len(self.hosts) > 1:
            request = {}
        if request is None or request == self._request:
            return opened
        synced = self._synced
        if synced is None or synced[0] != request:
            synced = self._synced = request, self._open_set(request)
        return synced[1]

    def close(self) -> None:
        """Tables, and iterators that were already made, can still be used."""
        self._open = self._synced = None

    def __enter__(self) -> "Traces":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _handle(self) -> TraceSet:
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
        return self._handle().warnings()

    def count(self, *, filter: str | None = None, begin: Time = None,
              end: Time = None) -> Counter[str]:
        """How many events there are of each name."""
        handle = self._handle()
        counts = (c_uint64 * library.weft_traces_class_count(handle.traces))()
        with handle.select(filter, begin, end) as selection:
            handle.run(library.weft_count, handle.traces, byref(selection), counts)
        names: Counter[str] = Counter()
        for index, count in enumerate(counts):
            if count:
                event_class = library.weft_traces_class(handle.traces, index)
                names[decode(library.weft_class_name(event_class))] += count
        return names

    def events(self, *, filter: str | None = None, begin: Time = None,
               end: Time = None) -> Generator[Event, None, None]:
        """The events in time order."""
        def generate(handle: TraceSet) -> Generator[Event, None, None]:
            with handle.select(filter, begin, end) as selection:
                yield from _events.read_events(handle.traces, selection)
        return generate(self._handle())

    def columns(self, *names: str, filter: str | None = None, begin: Time = None,
                end: Time = None) -> Columns:
        """An array for each of `time_ns`, `cpu`, `host`, `event`, `state.*` or a field.

        There is a row for each event. An array is masked if some events lack its value.
        """
        handle = self._handle()
        with handle.select(filter, begin, end) as selection:
            return _columns.join(list(_columns.read_batches(
                handle, selection, names, _BATCH_ROWS, at_least_one=True)))

    def batches(self, *names: str, rows: int = _BATCH_ROWS, filter: str | None = None,
                begin: Time = None, end: Time = None) -> Generator[Columns, None, None]:
        """As `columns`, but at most `rows` at a time, for traces larger than memory."""
        def generate(handle: TraceSet) -> Generator[Columns, None, None]:
            with handle.select(filter, begin, end) as selection:
                yield from _columns.read_batches(handle, selection, names, rows)
        return generate(self._handle())

    @property
    def analyses(self) -> dict[str, Analysis]:
        """What `table` takes."""
        return self._registry.describe()

    def table(self, command: str, /, *, filter: str | None = None, begin: Time = None,
              end: Time = None, sort: str | None = None, limit: int = 0,
              before: "Traces | Path | tuple[Time, Time] | None" = None,
              **options: object) -> Table:
        """What `weft COMMAND --format json` gives, with its options as keywords.

        A flag is True, and a duration is text or nanoseconds. For `diff`, `before` is other traces
        or their path, or the begin and end of a window of these.
        """
        if isinstance(before, (str, os.PathLike)):
            before = Traces(before)
        request = _take_sync_request(options, command == "sync")
        question = self._registry.question(command, options)
        needs_one_clock = self._registry.needs_one_clock(command) or (
            command == "flame" and options.get("time") == "path")
        opened = self._on_clocks(request, needs_one_clock)
        with ExitStack() as stack:
            inquiry = stack.enter_context(_inquiry(opened, filter, begin, end))
            if before is not None:
                earlier = stack.enter_context(
                    _inquiry(before._on_clocks(request, needs_one_clock), filter, begin, end)
                    if isinstance(before, Traces) else _inquiry(opened, filter, *before))
                inquiry.before = addressof(earlier)
            table = _tabulate(opened, library.weft_analysis_answer, byref(question),
                              byref(inquiry), sort=sort, limit=limit)
        return table

    def facts(self, kind: str, *, filter: str | None = None, begin: Time = None,
              end: Time = None) -> Table:
        """A row for each of the `runs`, `waits`, `syscalls`, `spans` or other facts."""
        opened = self._handle()
        with opened.select(filter, begin, end) as selection:
            return _tabulate(opened, library.weft_facts_tabulate, opened.traces, byref(selection),
                             encode(kind))
