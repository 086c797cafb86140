"""The first pass: how many rows each cell has."""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.blocking import fetch_ahead
from blockband.kernels.cells import TILE, Cells, mark_cells
from blockband.kernels.intrinsics import rarely, stretch
from blockband.kernels.jit import inline, lean
from blockband.kernels.numbers import flipped, key_of
from blockband.kernels.rows import Chunk, Columns

COPIES = 4  # of the counts, taken in turn, so that tied rows do not wait for one another
_STREAMS = 8


class Tally(NamedTuple):
    """A cell's count is its `carried` plus its `units`, which as bytes keep more cells in cache."""

    units: Array  # one row of cells, or COPIES of them
    carried: Array
    extents: Array  # each cell's least key and least `flipped` key, or empty
    mass: Array  # each cell's weight, or empty


def extremes_of(extents: Array) -> tuple[Array, Array]:
    """The least and the greatest keys."""
    return extents[:, 0], flipped(extents[:, 1])


@lean
def add_counts(tally: Tally, room: Array, cells: Cells, chunk: Chunk) -> None:
    """Add these rows to the tally. `room` is for a TILE of cells."""
    for start in range(0, len(chunk.columns.x), TILE):
        tile = stretch(chunk.columns, start, start + TILE)
        marks = stretch(room, 0, len(tile.x))
        mark_cells(marks, cells, chunk, start)
        _count(tally, marks, tile)
        for i in range(len(marks) if len(tally.extents) else 0):
            _widen(tally.extents, np.uint32(marks[i]), key_of(tile.x[i], tile.x_kind))
        for i in range(len(marks) if len(tally.mass) else 0):
            tally.mass[np.uint32(marks[i])] += tile.weights[i]


@inline
def _count(tally: Tally, marks: Array, tile: Columns) -> None:
    """From several places in turn, so that sorted rows do not wait for one another either."""
    if len(marks) < TILE:
        for cell in marks:
            tally.carried[cell] += 1
        return
    for first in range(TILE // _STREAMS):
        fetch_ahead(tile, first * _STREAMS)
        for stream in range(_STREAMS):
            cell = np.uint32(marks[np.uint64(first + stream * (TILE // _STREAMS))])
            copy = np.uint32(stream & (COPIES - 1) & (len(tally.units) - 1))
            tally.units[copy, cell] = count = np.uint8(tally.units[copy, cell] + np.uint8(1))
            if rarely(count == 0):
                tally.carried[cell] += 256


@inline
def _widen(extents: Array, cell: np.uint32, key: int) -> None:
    if rarely((key < extents[cell, 0]) | (flipped(key) < extents[cell, 1])):
        extents[cell, 0] = min(extents[cell, 0], key)
        extents[cell, 1] = min(extents[cell, 1], flipped(key))
