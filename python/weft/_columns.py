"""Columns as NumPy arrays, which the library fills in place."""

from collections.abc import Iterator, Sequence
from ctypes import byref, c_size_t, c_void_p, string_at
from typing import Any

import numpy
from numpy.typing import NDArray

from weft._library import Selection, call, decode, library, text_array
from weft._set import TraceSet

Columns = dict[str, NDArray[Any]]

_UNSIGNED, _SIGNED, _REAL, _TEXT, _BLOB = 0, 1, 4, 5, 6  # enum weft_kind
_ITEM_TYPES = {_UNSIGNED: "u8", _SIGNED: "i8", _REAL: "f8", _TEXT: "i8", _BLOB: "i8"}
_ma: Any = numpy.ma  # which has no types of its own


def _addresses(arrays: Sequence[NDArray[Any]]) -> object:
    return (c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


def _distinct_texts(columns: c_void_p, column: int, kind: int) -> NDArray[Any]:
    count = library.weft_columns_text_count(columns, column)
    texts = numpy.empty(max(count, 1), object)  # a missing value has the index 0
    length = c_size_t()
    for index in range(count):
        address = library.weft_columns_text(columns, column, index, byref(length))
        content = string_at(address, length.value)
        texts[index] = decode(content) if kind == _TEXT else content
    return texts


def masked(values: NDArray[Any], missing: NDArray[Any]) -> NDArray[Any]:
    array: NDArray[Any] = _ma.MaskedArray(values, missing) if missing.any() else values
    return array


def _read_batch(columns: c_void_p, names: Sequence[str], rows: int) -> tuple[Columns, int]:
    kinds = [library.weft_columns_kind(columns, column) for column in range(len(names))]
    items = [numpy.empty(rows, _ITEM_TYPES[kind]) for kind in kinds]
    missing = [numpy.empty(rows, bool) for _ in kinds]
    count = c_size_t()
    call(library.weft_columns_read, columns, rows, _addresses(items), _addresses(missing),
         byref(count))
    batch = {}
    for column, (name, kind) in enumerate(zip(names, kinds)):
        values = items[column][:count.value]
        if kind in (_TEXT, _BLOB):
            values = _distinct_texts(columns, column, kind)[values]
        batch[name] = masked(values, missing[column][:count.value])
    return batch, count.value


def read_batches(opened: TraceSet, selection: Selection, names: Sequence[str], rows: int,
                 at_least_one: bool = False) -> Iterator[Columns]:
    """With `at_least_one`, an empty selection gives an empty batch, which shows the types."""
    columns = c_void_p()
    try:
        opened.run(library.weft_columns_open, opened.traces, byref(selection), text_array(names),
                   len(names), byref(columns))
        batch, count = _read_batch(columns, names, rows)
        if count == 0 and at_least_one:
            yield batch
        while count > 0:
            yield batch
            batch, count = _read_batch(columns, names, rows)
    finally:
        library.weft_columns_close(columns)


def join(batches: Sequence[Columns]) -> Columns:
    joined = {}
    for name in list(batches[0]):
        parts = [batch.pop(name) for batch in batches]  # popped, to free them as it goes
        is_masked = any(isinstance(part, _ma.MaskedArray) for part in parts)
        joined[name] = (_ma if is_masked else numpy).concatenate(parts)
    return joined
