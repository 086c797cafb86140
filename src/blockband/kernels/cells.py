"""The monotone map from a row's x and group to its fine cell.

A ramp is flat, then rises in a straight line, then is flat again. A sum of a few follows any
mixture of scales, and needs no table, so it vectorises. A cell that is still crowded has a child:
one more ramp if the sample showed the crowd, or an exact split if only a count did.
"""

from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.intrinsics import bits, readonly, stack_floats, stretch
from blockband.kernels.jit import inline, lean, loop
from blockband.kernels.numbers import fill_offsets, key_of
from blockband.kernels.rows import DROPPED, NO_LABEL, Chunk, row_number, screen

TILE = 1024  # rows marked at a time, in loops of their own that vectorise
ZOOMS = 1
SPLITS = -1  # times a number from 1, as the child of a cell

RAMP = np.dtype([("low", "f8"), ("high", "f8"), ("scale", "f8"), ("base", "i8")])
# The cell is base + (key >> shift) − first, where (key >> shift) is kept within first … last.
SPLIT = np.dtype([(name, "i8") for name in ("shift", "first", "last", "base", "by_row")])


class Cells(NamedTuple):
    """`base` is the number of the first cell under a root, a zoom or a split."""

    roots: Array  # groups × ramps, or one row that all groups share
    by_key: bool  # whether ramps take keys less the origin: for integers, or as a logarithm
    origin: int
    children: Array  # for each cell: 0, or one of the next two
    zooms: Array
    splits: Array  # by key, or for equal values by row number
    levels: int  # of zooms


_NO_RAMP = np.zeros(1, RAMP)
NO_CELLS = Cells(_NO_RAMP[None], False, 0, np.empty(0, np.int32), _NO_RAMP, np.zeros(1, SPLIT), 0)


@loop
def mark_cells(marks: Array, cells: Cells, chunk: Chunk, start: int) -> None:
    """Write the cells of at most TILE rows from `start`."""
    tile = stretch(chunk.columns, start, start + len(marks))
    groups = stretch(chunk.groups, start, start + len(marks))
    x, room = tile.x, stack_floats(TILE)
    if cells.by_key:
        fill_offsets(room, x, tile.x_kind, cells.origin)
        x = readonly(stretch(room, 0, len(marks)))
    if len(cells.roots) == 1:
        _climb(marks, cells.roots[0], x)
    else:
        _climb_by_group(marks, cells.roots, x, groups)
    for _ in range(cells.levels):
        _zoom(marks, cells, x)
    for i in range(len(x) if len(cells.splits) > 1 else 0):
        key = key_of(tile.x[i], tile.x_kind)
        marks[i] = _descend(cells, marks[i], key, row_number(chunk, start + i))
    for i in range(len(groups)):
        marks[i] = DROPPED if groups[i] <= NO_LABEL else marks[i]
    screen(marks, tile)


@inline
def _height(value: float, low: float, high: float, scale: float) -> float:
    value = value if value > low else low  # in this form NaN is clamped too
    return ((value if value < high else high) - low) * scale


@inline
def _climb(marks: Array, ramps: Array, x: Array) -> None:
    heights = stack_floats(TILE)
    for j in range(1, len(ramps)):
        low, high, scale = ramps[j].low, ramps[j].high, ramps[j].scale
        for i in range(len(x)):
            heights[i] = _height(x[i], low, high, scale) + (heights[i] if j > 1 else 0.0)
    low, high, scale, base = ramps[0].low, ramps[0].high, ramps[0].scale, ramps[0].base
    for i in range(len(x)):
        rest = heights[i] if len(ramps) > 1 else -0.0
        marks[i] = np.int32(_height(x[i], low, high, scale) + rest) + base


@inline
def _climb_by_group(marks: Array, roots: Array, x: Array, groups: Array) -> None:
    """Each ramp's whole steps are added, which is as monotone as adding their heights."""
    for j in range(roots.shape[1]):
        for i in range(len(x)):
            step = _cell_on(roots[np.uint32(max(groups[i], 0)), j], x[i])
            marks[i] = step + (marks[i] if j else 0)


@inline
def _cell_on(ramp: Record, value: float) -> Any:
    return np.int32(_height(value, ramp.low, ramp.high, ramp.scale)) + ramp.base


@inline
def _zoom(marks: Array, cells: Cells, x: Array) -> None:
    """Go down one level. Mapping every row is quicker than branching on each."""
    for i in range(len(x)):
        child = cells.children[np.uint32(marks[i])]
        step = _cell_on(cells.zooms[np.uint32(max(child, 0))], x[i]) - marks[i]
        marks[i] += step & -np.int32(child > 0)


@inline
def _descend(cells: Cells, cell: int, key: int, row: int) -> int:
    while cells.children[np.uint32(cell)]:
        split = cells.splits[np.uint32(SPLITS * cells.children[np.uint32(cell)])]
        step = min(max((row if split.by_row else key) >> split.shift, split.first), split.last)
        cell = split.base + (step - split.first)
    return cell


@inline
def shift_for(low: int, high: int, size: int) -> int:
    """The least shift that leaves low … high at most `size` (two or more) values."""
    width = np.uint64(high) - np.uint64(low)
    shift = max((bits(float(width) / size) >> 52) - 1023, 0)
    while np.uint64(high >> shift) - np.uint64(low >> shift) >= np.uint64(size):
        shift += 1
    return int(shift)


@lean
def span_splits(splits: Array, lows: Array, highs: Array, sizes: Array) -> None:
    """Make each split cover low … high with at most `size` cells."""
    for i in range(len(splits)):
        splits[i].shift = shift = shift_for(lows[i], highs[i], sizes[i])
        splits[i].first, splits[i].last = lows[i] >> shift, highs[i] >> shift
