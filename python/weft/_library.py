"""The part of the C API that the package uses."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import (POINTER, byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32,
                    c_uint64, c_void_p)
from enum import IntEnum
from pathlib import Path
from typing import Any

SONAME = "libweft.so.0"
TIME_UNKNOWN = -2**63
TIME_GREATEST = 2**63 - 1


class Status(IntEnum):
    """enum weft_status."""

    OK = 0
    END = 1
    MEMORY = 2
    SYSTEM = 3
    USAGE = 4
    INVALID = 5
    DAMAGED = 6
    TRUNCATED = 7
    UNSUPPORTED = 8
    LIMIT = 9
    CANCELLED = 10
    CLOSED = 11


class Error(Exception):
    """A failure of the library. The message names the file, the place and the cause."""

    def __init__(self, message: str, status: Status = Status.USAGE) -> None:
        super().__init__(message)
        self.status = status


class Window(ctypes.Structure):
    _fields_ = [("begin_ns", c_int64), ("end_ns", c_int64)]


class Selection(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("window", POINTER(Window)), ("filter", c_void_p),
                ("host", c_void_p)]


class TracesOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("flags", c_uint32), ("threads", c_uint32),
                ("progress", c_void_p), ("progress_context", c_void_p), ("slice_bytes", c_uint64),
                ("symfs", c_char_p), ("kallsyms", c_char_p), ("team", c_void_p)]


class SyncOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("flags", c_uint32), ("max_drift_ppm", c_uint32),
                ("analysis", c_char_p), ("reduction", c_char_p),
                ("references", POINTER(c_char_p)), ("evidence", POINTER(c_char_p)),
                ("sends", POINTER(c_char_p)), ("receives", POINTER(c_char_p)),
                ("addresses", POINTER(c_char_p)), ("round_trips_path", c_char_p),
                ("modules", POINTER(c_void_p)), ("team", c_void_p), ("clocks", c_void_p),
                ("rate_tolerance_ppm", c_double)]


class AnalysisOption(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("argument", c_char_p), ("help", c_char_p)]


class AnalysisEntry(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("name", c_char_p), ("summary", c_char_p),
                ("description", c_char_p), ("examples", c_char_p),
                ("options", POINTER(AnalysisOption)), ("context_bytes", c_size_t),
                ("functions", c_void_p * 8), ("flags", c_size_t)]


class Argument(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("value", c_char_p)]


class Question(ctypes.Structure):
    _fields_ = [("analysis", c_void_p), ("arguments", POINTER(Argument)),
                ("argument_count", c_size_t), ("label", c_char_p)]


class Inquiry(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("traces", c_void_p), ("selection", POINTER(Selection)),
                ("clocks", c_void_p), ("before", c_void_p)]


class Column(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("unit", c_uint32), ("flags", c_uint32)]


class Cell(ctypes.Structure):
    _fields_ = [("kind", c_int), ("integer", c_int64), ("text", c_char_p)]


WarningVisitor = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

# The result, then the arguments. Handles and other pointers to objects are all `_P`.
_P = c_void_p
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "error_message": (c_char_p, _P),
    "error_destroy": (None, _P),
    "traces_open": (c_int, _P, c_size_t, _P, _P, _P),
    "traces_close": (None, _P),
    "traces_host_count": (c_size_t, _P),
    "traces_host": (_P, _P, c_size_t),
    "traces_class_count": (c_size_t, _P),
    "traces_class": (_P, _P, c_size_t),
    "traces_visit_warnings": (c_int, _P, WarningVisitor, _P, _P),
    "host_name": (c_char_p, _P),
    "class_name": (c_char_p, _P),
    "sync_apply_file": (c_int, c_char_p, _P, _P, _P),
    "time_parse": (c_int, _P, c_char_p, c_bool, _P, _P),
    "filter_create": (c_int, _P, c_char_p, _P, _P),
    "filter_destroy": (None, _P),
    "count": (c_int, _P, _P, _P, _P),
    "output_open_descriptor": (c_int, c_int, c_char_p, _P, _P),
    "output_close": (None, _P),
    "print_jsonl": (c_int, _P, _P, _P, _P),
    "columns_open": (c_int, _P, _P, _P, c_size_t, _P, _P),
    "columns_close": (None, _P),
    "columns_kind": (c_int, _P, c_size_t),
    "columns_read": (c_int, _P, c_size_t, _P, _P, _P, _P),
    "columns_text_count": (c_size_t, _P, c_size_t),
    "columns_text": (_P, _P, c_size_t, c_size_t, _P),
    "traces_map_events": (c_int, _P, c_char_p, _P),
    "sync_is_evidence": (c_bool, c_char_p),
    "sync_run": (c_int, _P, _P, _P, _P),
    "sync_apply": (c_int, _P, _P, _P),
    "sync_destroy": (None, _P),
    "sync_warning_count": (c_size_t, _P),
    "sync_warning": (c_char_p, _P, c_size_t),
    "registry_create": (c_int, _P, _P),
    "registry_destroy": (None, _P),
    "registry_count": (c_size_t, _P),
    "registry_at": (POINTER(AnalysisEntry), _P, c_size_t),
    "plugin_open": (c_int, c_char_p, _P, _P),
    "plugin_close": (None, _P),
    "plugin_add_analyses": (c_int, _P, _P, _P),
    "plugin_sync_modules": (POINTER(_P), _P),
    "analysis_answer": (c_int, _P, _P, _P, _P),
    "facts_tabulate": (c_int, _P, _P, c_char_p, _P, _P),
    "table_destroy": (None, _P),
    "table_sort": (c_int, _P, c_char_p, _P),
    "table_keep_rows": (None, _P, c_size_t),
    "table_row_count": (c_size_t, _P),
    "table_column_count": (c_size_t, _P),
    "table_column": (POINTER(Column), _P, c_size_t),
    "table_cell": (Cell, _P, c_size_t, c_size_t),
    "table_read_column": (c_int, _P, c_size_t, _P, _P),
    "table_export_arrow": (c_int, _P, _P, _P),
    "table_warning_count": (c_size_t, _P),
    "table_warning": (c_char_p, _P, c_size_t),
    "quantity_format": (_P, c_int64, c_int, _P),
}


def _load() -> ctypes.CDLL:
    # The build puts a link beside this file wherever the loader would not find the library.
    beside = Path(__file__).with_name(SONAME)
    path = os.environ.get("WEFT_LIBRARY") or (str(beside) if beside.exists() else SONAME)
    try:
        loaded = ctypes.CDLL(path)
    except OSError as cause:
        raise ImportError(f"{cause}; install Weft, or set WEFT_LIBRARY to its library") from None
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(loaded, "weft_" + name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()


def lend_to_plugins() -> None:
    """They take the library's functions from whoever loads them."""
    ctypes.CDLL(library._name, ctypes.RTLD_GLOBAL)


def decode(text: bytes) -> str:
    return text.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    if "\0" in text:
        raise Error(f"{text!r} holds a NUL character")
    return text.encode("utf-8", "surrogateescape")


def text_array(texts: Sequence[str]) -> "ctypes.Array[c_char_p]":
    """It ends with a NULL."""
    return (c_char_p * (len(texts) + 1))(*map(encode, texts))


def call(function: Any, *arguments: object) -> bool:
    """Adds the error argument, and raises what it gets. False means WEFT_END."""
    error = c_void_p()
    status = Status(function(*arguments, byref(error)))
    if status in (Status.OK, Status.END):
        return status == Status.OK
    message = library.weft_error_message(error).decode("utf-8", "backslashreplace")
    library.weft_error_destroy(error)
    raise Error(message, status)


@contextmanager
def owned(create: Any, destroy: Any, *arguments: object) -> Iterator[c_void_p]:
    """The handle that `create` stores through its last argument before the error."""
    handle = c_void_p()
    call(create, *arguments, byref(handle))
    try:
        yield handle
    finally:
        destroy(handle)
