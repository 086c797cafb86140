"""The pass that counts the rows in each pixel of a picture."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockband.inputs.column import Column, frozen
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.pixels import TILE, count_pixels
from blockband.sources.source import CHUNK, Job

_FLOAT = np.dtype(np.float64)


class Scale(NamedTuple):
    """Even pixels from `low` to `high`, both included. Times are in their own steps."""

    low: float  # as a logarithm to base 10 if `log`, as is the next
    high: float
    pixels: int
    log: bool = False


@dataclass
class CountPixels(Job[Floats]):
    """Its state is layers × (up.pixels · across.pixels + 1), of counts or of weights.

    A layer's pixels run row by row from the bottom left. Its last holds what is out of view.
    """

    across: Scale
    up: Scale
    y: int
    layers: Array  # int32: that of each group's code, or −1 for none; and −1 last, for NO_LABEL
    weighted: bool
    only_adds = True

    def __post_init__(self) -> None:
        self.shape = int(self.layers.max()) + 1, self.up.pixels * self.across.pixels + 1
        self.least_rows = self.shape[0] * self.shape[1]
        self.exact = not self.weighted

    def chunk_rows(self, table: Table) -> int:
        as_given = table.x.is_ready(_FLOAT) and not (self.across.log or self.up.log)
        return super().chunk_rows(table) if as_given else CHUNK

    def start(self) -> Floats:
        return np.zeros(self.shape)

    def add(self, state: Floats, chunk: Table) -> None:
        rows = chunk.rows(None)
        x, y = scaled(chunk.x, self.across.log), scaled(chunk.ys[self.y], self.up.log)
        columns = x, y, rows.weights, rows.groups
        room = np.empty(TILE, np.int32)
        count_pixels(state, room, columns, self.layers, self.across[:3], self.up[:3])

    def merge(self, state: Floats, later: Floats) -> Floats:
        state += later
        return state


def scaled(column: Column, log: bool) -> Floats:
    """As a `Scale` measures it: NaN where missing, and −inf where a log axis has no place."""
    if column.axis.timed or column.vocabulary is not None:
        values = np.where(column.missing(), np.nan, column.exact())
    else:
        values = column.floats()
    with np.errstate(divide="ignore"):
        return frozen(np.log10(np.maximum(values, 0)) if log else values, _FLOAT)
