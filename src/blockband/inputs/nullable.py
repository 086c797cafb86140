"""Floats with nulls, read from Arrow's own buffers a chunk at a time, and never copied whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.nulls import copy_present


@dataclass(frozen=True, slots=True)
class Nullable:
    """Values, and a bit for each that says whether it is present. Reading puts NaN for the rest."""

    values: Array
    bits: Array
    offset: int  # of the first value's bit

    @classmethod
    def of(cls, array: Any) -> "Nullable | Array":
        """From an Arrow array of floats."""
        bits, values = array.buffers()
        dtype = np.dtype(f"f{array.type.byte_width}")
        floats = np.frombuffer(values or b"", dtype, len(array), array.offset * dtype.itemsize)
        return (
            cls(floats, np.frombuffer(bits, np.uint8), array.offset) if array.null_count else floats
        )

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def __len__(self) -> int:
        return len(self.values)

    def part(self, rows: slice) -> "Nullable":
        """Which is not yet read."""
        return Nullable(self.values[rows], self.bits, self.offset + rows.indices(len(self))[0])

    def __getitem__(self, rows: slice | Array) -> Array:
        if not isinstance(rows, slice):
            places = rows + self.offset
            present = self.bits[places >> 3] >> (places & 7) & 1
            return np.where(present, self.values[rows], np.nan)
        part = self.part(rows)
        values = np.empty(len(part), self.dtype)
        copy_present(values, _read_only(part.values), _read_only(self.bits), part.offset)
        return values


def _read_only(values: Array) -> Array:
    view: Array = values.view() if values.flags.aligned else values.copy()
    view.setflags(write=False)
    return view
