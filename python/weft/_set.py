"""One open set of traces, on one choice of clocks."""

import operator
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import addressof, byref, c_int, c_int64, c_void_p, cast, pointer, sizeof
from dataclasses import dataclass
from typing import Any

from weft._library import (TIME_GREATEST, TIME_UNKNOWN, Error, Selection, Status, SyncOptions,
                           TracesOptions, WarningVisitor, Window, call, decode, encode, library,
                           owned, text_array)

Time = int | str | None
SyncRequest = Mapping[str, Sequence[str]]

SYNC_KEYWORDS = ("reference", "address", "send", "receive", "analysis", "reduction", "max_drift",
                 "rate_tolerance")
_STEADY_CLOCKS = 16  # enum weft_sync_flag


@dataclass(frozen=True, slots=True)
class Source:
    paths: list[str]
    evidence: list[str]
    clocks: str | None
    mapping: str | None
    flags: int
    threads: int
    sync_modules: list[int]
    symfs: bytes | None
    kallsyms: bytes | None


def _number(request: SyncRequest, keyword: str) -> float:
    try:
        return float(request[keyword][-1]) if keyword in request else 0
    except ValueError:
        raise Error(f"{keyword} takes a number of ppm, not {request[keyword][-1]!r}") from None


def _close(traces: c_void_p, sync: c_void_p, *_borrowed: object) -> None:
    library.weft_traces_close(traces)
    library.weft_sync_destroy(sync)


class TraceSet:
    """Closes once nothing refers to it, so that none is closed under a reader."""

    def __init__(self, source: Source, sync: SyncRequest | None) -> None:
        self.traces = c_void_p()
        self.sync = c_void_p()
        self._is_cancelled = c_int()
        self._cancelling = threading.Lock()
        # At exit, a thread may still be reading for an iterator that was left unfinished.
        weakref.finalize(self, _close, self.traces, self.sync, self._is_cancelled,
                         source).atexit = False
        options = TracesOptions(sizeof(TracesOptions), source.flags, source.threads,
                                cast(library.weft_progress_until_flag, c_void_p),
                                addressof(self._is_cancelled), 0, source.symfs, source.kallsyms)
        self.run(library.weft_traces_open, text_array(source.paths), len(source.paths),
                 byref(options), byref(self.traces))
        if source.mapping is not None:
            call(library.weft_traces_map_events, self.traces, encode(source.mapping))
        if source.clocks is not None:
            call(library.weft_sync_apply_file, encode(source.clocks), self.traces, byref(self.sync))
        elif sync is not None:
            self._synchronise(source, sync)

    def _synchronise(self, source: Source, request: SyncRequest) -> None:
        tolerance = _number(request, "rate_tolerance")
        analysis, reduction = (encode(request[keyword][-1]) if keyword in request else None
                               for keyword in ("analysis", "reduction"))
        options = SyncOptions(
            sizeof(SyncOptions),
            _STEADY_CLOCKS if "rate_tolerance" in request and tolerance == 0 else 0,
            int(_number(request, "max_drift")), analysis, reduction,
            text_array(request.get("reference", ())), text_array(source.evidence),
            *(text_array(request.get(keyword, ())) for keyword in ("send", "receive", "address")),
            modules=(c_void_p * (len(source.sync_modules) + 1))(*source.sync_modules),
            rate_tolerance_ppm=tolerance)
        self.run(library.weft_sync_run, self.traces, byref(options), byref(self.sync))
        call(library.weft_sync_apply, self.sync, self.traces)

    def run(self, function: Any, *arguments: object) -> None:
        """As `call`, but on another thread, so that Ctrl-C reaches this one and ends the work."""
        failures: list[Error] = []
        is_over = threading.Event()
        claim = threading.Lock()  # Ctrl-C may come at any point of starting the thread.

        def work() -> None:
            if not claim.acquire(blocking=False):
                return
            try:
                call(function, *arguments)
            except Error as failure:
                failures.append(failure)
            finally:
                is_over.set()

        try:
            threading.Thread(target=work, daemon=True).start()
            # A signal that comes just before a wait, or to another thread, does not end it.
            while not is_over.wait(0.1):
                pass
        finally:
            if not claim.acquire(blocking=False):
                self._cancel(is_over)
        if failures and failures[0].status == Status.CANCELLED:
            with self._cancelling:  # That was meant for another thread's call.
                pass
            self.run(function, *arguments)
        elif failures:
            raise failures[0]

    def _cancel(self, is_over: threading.Event) -> None:
        """The arguments must outlive the call, however often Ctrl-C is pressed."""
        while not is_over.is_set():
            with self._cancelling:
                self._is_cancelled.value = 1
                try:
                    is_over.wait()
                except KeyboardInterrupt:
                    pass
                finally:
                    self._is_cancelled.value = 0

    def warnings(self) -> list[str]:
        found: list[str] = []
        call(library.weft_traces_visit_warnings, self.traces,
             WarningVisitor(lambda _, warning: found.append(decode(warning))), None)
        count = library.weft_sync_warning_count(self.sync) if self.sync else 0
        found += (decode(library.weft_sync_warning(self.sync, index)) for index in range(count))
        return list(dict.fromkeys(found))

    def _time_ns(self, time: int | str) -> int:
        if not isinstance(time, str):
            return operator.index(time)
        parsed = c_int64()
        call(library.weft_time_parse, self.traces, encode(time), False, byref(parsed))
        return parsed.value

    @contextmanager
    def select(self, filter: str | None, begin: Time, end: Time) -> Iterator[Selection]:
        begin_ns = TIME_UNKNOWN if begin is None else self._time_ns(begin)
        end_ns = TIME_GREATEST if end is None else self._time_ns(end) + 1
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
