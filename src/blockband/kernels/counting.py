"""The first pass: how many rows each cell has."""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.blocking import COPIES, TILE, Cells, fetch_ahead, mark_cells, often_repeats
from blockband.kernels.intrinsics import rarely
from blockband.kernels.jit import inline, kernel, loop
from blockband.kernels.numbers import flipped, key_of
from blockband.kernels.rows import Rows


class Tally(NamedTuple):
    """A cell's count is its `carried` plus its `units`, which as bytes keep more cells in cache."""

    units: Array  # one row of cells, or COPIES of them
    carried: Array
    extents: Array  # each cell's least key and least `flipped` key, or empty
    mass: Array  # each cell's weight, or empty


def extremes_of(extents: Array) -> tuple[Array, Array]:
    """The least and the greatest keys."""
    return extents[:, 0], flipped(extents[:, 1])


@kernel
def add_counts(tally: Tally, cells: Cells, rows: Rows) -> None:
    """Add these rows to the tally."""
    _count_tiles(tally, np.empty(TILE, np.int32), cells, rows)


@loop
def _count_tiles(tally: Tally, tile: Array, cells: Cells, rows: Rows) -> None:
    for start in range(0, len(rows.x), TILE):
        marks = tile[: len(rows.x) - start]
        mark_cells(marks, cells, rows, start)
        if len(tally.units) > 1 and often_repeats(marks[:64]):
            _count(tally, marks, rows, start, COPIES)
        else:
            _count(tally, marks, rows, start, 1)
        if len(tally.extents):
            _widen(tally.extents, marks, rows.x[start:])
        if len(tally.mass):
            weights = rows.weights[start:]
            for i in range(len(marks)):
                tally.mass[np.uint32(marks[i])] += weights[i]


@inline
def _count(tally: Tally, marks: Array, rows: Rows, start: int, copies: int) -> None:
    whole = len(marks) // 8 * 8
    for first in range(0, whole, 8):
        fetch_ahead(rows, start + first)
        for i in range(8):
            cell = np.uint32(marks[np.uint64(first + i)])
            units = tally.units[i & (copies - 1)]
            units[cell] = count = np.uint8(units[cell] + np.uint8(1))
            if rarely(count == 0):
                tally.carried[cell] += 256
    for i in range(whole, len(marks)):
        tally.carried[marks[i]] += 1


@loop
def _widen(extents: Array, marks: Array, x: Array) -> None:
    for i in range(len(marks)):
        cell = np.uint32(marks[i])
        key = key_of(x[i])
        if rarely((key < extents[cell, 0]) | (flipped(key) < extents[cell, 1])):
            extents[cell, 0] = min(extents[cell, 0], key)
            extents[cell, 1] = min(extents[cell, 1], flipped(key))
