"""Rows of a .npy file, which is read rather than mapped: a map is fatal if the file shrinks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from blockband.inputs.names import match_name
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.readers.parts import Part, Reading, Stamp, unreadable_if, wanted
from blockband.readers.paths import File

_PART = 1 << 21  # bytes
_COLUMN_ROWS = 1 << 17


def read_parts(given: list[File], reading: Reading) -> list[list[Part]]:
    """A 2-D array's columns go by position, and a structured array's by name."""
    files = [_File(file.source, reading.selection) for file in given]
    for file in files:
        reading.check(next(file.read(0, 0, False)))
    return [file.parts() for file in files]


class _File:
    def __init__(self, path: Path, selection: Selection) -> None:
        self._path = path
        self._stamp = Stamp(path)
        with unreadable_if(path, ValueError):
            # Only the header is read: NumPy has no other public way that takes every version.
            array = np.lib.format.open_memmap(path, "r")
        self._dtype, self._shape, self._offset = array.dtype, array.shape, array.offset
        self._by_column = not array.flags.c_contiguous
        if array.ndim != (1 if array.dtype.names else 2):
            raise ValueError(
                f"{path} must hold rows × columns or named fields, not shape {array.shape}"
            )
        names = list(array.dtype.names or map(str, range(array.shape[1])))
        self._selection = selection.mapped(
            lambda _, name: (names if self._dtype.names else range(len(names)))[
                match_name(str(name), names)
            ]
        )
        self._row_bytes = array.strides[0] if not self._by_column else 0

    def parts(self) -> list[Part]:
        rows = self._shape[0]
        step = max(_PART // self._row_bytes, 1) if self._row_bytes else _COLUMN_ROWS
        spans = [(start, min(step, rows - start)) for start in range(0, max(rows, 1), step)]
        return [Part(count, partial(self.read, start, count)) for start, count in spans]

    def read(self, start: int, count: int, x_only: bool) -> Iterator[Table]:
        selection = wanted(self._selection, x_only)
        with self._stamp.unchanged():
            columns = self._columns(selection.names(), start, count)
        yield selection.table(columns)

    def _columns(self, names: list[str | int], start: int, count: int) -> dict[str | int, Array]:
        if self._by_column:
            return {j: self._values(int(j) * self._shape[0] + start, count) for j in names}
        if self._dtype.names:
            rows = self._values(start, count)
        else:
            width = self._shape[1]
            rows = self._values(start * width, count * width).reshape(count, width).T
        return {name: np.ascontiguousarray(rows[name]) for name in names}

    def _values(self, first: int, count: int) -> Array:
        offset = self._offset + first * self._dtype.itemsize
        return np.fromfile(self._path, self._dtype, count, offset=offset)
