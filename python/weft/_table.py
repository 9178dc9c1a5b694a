"""An answer: columns for NumPy, a stream for Arrow, and a look for people."""

import ctypes
import html
import sys
import weakref
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_void_p, create_string_buffer
from typing import Any, NoReturn

import numpy
from numpy.typing import NDArray

from weft._columns import masked
from weft._library import Cell, call, decode, library

_NULL, _UNSIGNED, _TEXT = 0, 2, 3  # enum weft_cell_kind
_FOR_PEOPLE = 2  # enum weft_column_flag
_QUANTITY_BYTES = 40
_SHOWN_ROWS = 20
_CAPSULE_NAME = b"arrow_array_stream"

_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi))


class _ArrowStream(ctypes.Structure):
    _fields_ = [("methods", c_void_p * 3), ("release", ctypes.CFUNCTYPE(None, c_void_p)),
                ("owned", c_void_p)]


# A capsule's destructor may run while an exception is pending, when no Python code can. So each
# stream is kept here until its capsule is in nobody else's hands.
_exports: list[tuple[object, _ArrowStream]] = []


def _release_dropped_exports() -> None:
    for _ in range(len(_exports)):
        try:
            export = _exports.pop(0)
        except IndexError:  # another thread has the rest
            return
        if sys.getrefcount(export[0]) > 2:
            _exports.append(export)
        elif export[1].release:
            export[1].release(byref(export[1]))


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


class Table:
    """Its columns, by name, are NumPy arrays, masked where a value is unknown."""

    def __init__(self, handle: c_void_p, warnings: list[str]) -> None:
        """Tables come from `Traces.table` and `Traces.facts`."""
        self._handle = handle
        weakref.finalize(self, library.weft_table_destroy, handle)
        own = [decode(library.weft_table_warning(handle, index))
               for index in range(library.weft_table_warning_count(handle))]
        self.warnings = list(dict.fromkeys(own + warnings))
        self._all = [library.weft_table_column(handle, index).contents
                     for index in range(library.weft_table_column_count(handle))]
        self._indexes = {decode(column.name): index for index, column in enumerate(self._all)
                         if not column.flags & _FOR_PEOPLE}
        self._arrays: dict[str, NDArray[Any]] = {}

    @property
    def columns(self) -> list[str]:
        return list(self._indexes)

    def keys(self) -> list[str]:
        return self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._indexes)

    def __contains__(self, name: object) -> bool:
        return name in self._indexes

    def __len__(self) -> int:
        """How many rows it has."""
        count: int = library.weft_table_row_count(self._handle)
        return count

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._indexes:
            raise KeyError(f"{name!r}; the columns are {', '.join(self._indexes)}")
        if name not in self._arrays:
            self._arrays[name] = self._read(self._indexes[name])
        return self._arrays[name]

    def __array__(self, *arguments: object, **options: object) -> NoReturn:
        """Else pandas.DataFrame(table) would hold only the names of the columns."""
        raise TypeError("a table is no single array; use pandas.DataFrame.from_arrow(table), or "
                        "before pandas 3, pandas.DataFrame(dict(table))")

    def rows(self) -> list[dict[str, Any]]:
        """As the command's JSON has them."""
        return [dict(zip(self, row)) for row in zip(*(self[name].tolist() for name in self))]

    def _value(self, row: int, column: int) -> int | str | None:
        cell: Cell = library.weft_table_cell(self._handle, row, column)
        if cell.kind in (_NULL, _TEXT):
            return decode(cell.text) if cell.kind == _TEXT else None
        return int(cell.integer % 2**64 if cell.kind == _UNSIGNED else cell.integer)

    def _read(self, column: int) -> NDArray[Any]:
        items = numpy.empty(len(self), "i8")
        missing = numpy.empty(len(self), bool)
        kind = library.weft_table_read_column(self._handle, column, items.ctypes.data,
                                              missing.ctypes.data)
        if kind != _TEXT:
            return masked(items.view("u8") if kind == _UNSIGNED else items, missing)
        _, first_rows, codes = numpy.unique(items, return_index=True, return_inverse=True)
        values = numpy.empty(len(first_rows), object)
        values[:] = [self._value(row, column) for row in first_rows.tolist()]
        return masked(values[codes], missing)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        _release_dropped_exports()
        stream = _ArrowStream()
        call(library.weft_table_export_arrow, self._handle, byref(stream))
        capsule: object = _new_capsule(ctypes.addressof(stream), _CAPSULE_NAME, None)
        _exports.append((capsule, stream))
        return capsule

    def _shown(self, row: int, column: int) -> str:
        value = self._value(row, column)
        if not isinstance(value, int):
            return "-" if value is None else _printable(value)
        text = create_string_buffer(_QUANTITY_BYTES)
        library.weft_quantity_format(value, self._all[column].unit, text)
        return decode(text.value)

    def _look(self) -> tuple[list[list[str]], list[str]]:
        """The heading and the first rows, and the lines below them."""
        heading = list(map(_printable, self))
        rows = [[self._shown(row, index) for index in self._indexes.values()]
                for row in range(min(len(self), _SHOWN_ROWS))]
        rest = [f"... and {len(self) - len(rows):,} more rows"] if len(self) > len(rows) else []
        return [heading, *rows], rest + [f"warning: {_printable(each)}" for each in self.warnings]

    def __repr__(self) -> str:
        rows, notes = self._look()
        widths = [max(map(len, column)) for column in zip(*rows)]
        return "\n".join(["  ".join(map(str.rjust, row, widths)) for row in rows] + notes)

    def _repr_html_(self) -> str:
        rows, notes = self._look()
        lines = ("".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in row)
                 for tag, row in zip(["th"] + ["td"] * len(rows), rows))
        # Jupyter would read text between two dollar signs as mathematics.
        return ('<div class="tex2jax_ignore mathjax_ignore"><table>'
                + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
                + "".join(f"<p>{html.escape(note)}</p>" for note in notes) + "</div>")
