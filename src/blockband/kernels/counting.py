"""The first pass: how many rows each cell has."""

from typing import NamedTuple

import numpy as np

from blockband.arrays import Array
from blockband.kernels.blocking import COPIES, TILE, Cells, fetch_ahead, label_cells, often_repeats
from blockband.kernels.intrinsics import rarely
from blockband.kernels.jit import inline, kernel, loop
from blockband.kernels.numbers import key_of
from blockband.kernels.rows import Rows


class Tally(NamedTuple):
    """A cell's count is its `carried` plus its `units`, which as bytes keep more cells in cache."""

    units: Array  # one row of cells, or COPIES of them
    carried: Array
    extents: Array  # each cell's least key and least ~key, or empty
    mass: Array  # each cell's weight, or empty


@kernel
def count_cells(tally: Tally, cells: Cells, rows: Rows) -> None:
    """Add these rows to the tally."""
    _count_tiles(tally, np.empty(TILE, np.int32), cells, rows)


@loop
def _count_tiles(tally: Tally, tile: Array, cells: Cells, rows: Rows) -> None:
    for start in range(0, len(rows.x), TILE):
        labels = tile[: len(rows.x) - start]
        label_cells(labels, cells, rows, start)
        if len(tally.units) > 1 and often_repeats(labels[:64]):
            _count(tally, labels, rows, start, COPIES)
        else:
            _count(tally, labels, rows, start, 1)
        if len(tally.extents):
            _widen(tally.extents, labels, rows.x[start:])
        if len(tally.mass):
            weights = rows.weights[start:]
            for i in range(len(labels)):
                tally.mass[np.uint32(labels[i])] += weights[i]


@inline
def _count(tally: Tally, labels: Array, rows: Rows, start: int, copies: int) -> None:
    whole = len(labels) // 8 * 8
    for first in range(0, whole, 8):
        fetch_ahead(rows, start + first)
        for i in range(8):
            cell, units = np.uint32(labels[np.uint64(first + i)]), tally.units[i & (copies - 1)]
            units[cell] = count = np.uint8(units[cell] + np.uint8(1))
            if rarely(count == 0):
                tally.carried[cell] += 256
    for i in range(whole, len(labels)):
        tally.carried[labels[i]] += 1


@loop
def _widen(extents: Array, labels: Array, x: Array) -> None:
    for i in range(len(labels)):
        cell = np.uint32(labels[i])
        key = key_of(x[i])
        if rarely((key < extents[cell, 0]) | (~key < extents[cell, 1])):
            extents[cell, 0] = min(extents[cell, 0], key)
            extents[cell, 1] = min(extents[cell, 1], ~key)
