"""Blocking: from a row's x and group to its cell, and on to its slot."""

from typing import NamedTuple

import numpy as np

from blockband.arrays import Array, Number
from blockband.kernels.cells import BY_ROW, cell_of, fill_cells, warp
from blockband.kernels.intrinsics import prefetch
from blockband.kernels.jit import inline, kernel, loop
from blockband.kernels.numbers import key_of
from blockband.kernels.rows import ASIDE, DROPPED, FIRST_SLOT, Rows, row_number, screen

TILE = 256  # rows labelled at a time, in loops of their own that vectorise
AHEAD = 3 * TILE  # how far ahead columns are fetched


class Cells(NamedTuple):
    """A tree of nodes. Group g starts at nodes[g], or all groups at nodes[0] if it is `shared`."""

    nodes: Array
    children: Array  # for each cell, its own node or 0; empty if no cell has one
    shared: bool


class Blocking(NamedTuple):
    """Cells, and the slots that they feed."""

    cells: Cells
    slots: Array  # for each cell, its slot; or ~s if it is divided among slots s … last[cell]
    last: Array
    cut_keys: Array  # where each slot begins; while empty, rows of divided cells are set ASIDE
    cut_rows: Array  # for split ties, the first row of that key that belongs to the slot
    stride: int  # with shared cells, how far each group's slots lie from the last group's


@loop
def label_cells(labels: Array, cells: Cells, rows: Rows, start: int) -> None:
    """Write the cells of rows start … start + len(labels)."""
    tile = slice(start, start + len(labels))
    x, groups = rows.x[tile], rows.groups[tile]
    if cells.shared:
        fill_cells(labels, cells.nodes[0], x)
    else:
        for i in range(len(x)):
            node = cells.nodes[np.uint64(max(groups[i], 0))]
            labels[i] = cell_of(node, warp(x[i], node.centre, node.knee))
    if len(cells.children):
        for i in range(len(x)):
            labels[i] = _descend(cells, labels[i], x[i], row_number(rows, start + i))
    for i in range(len(groups)):
        labels[i] = DROPPED if groups[i] < 0 else labels[i]
    screen(labels, x, rows.y[tile], rows.weights[tile], rows.timed)


@inline
def _descend(cells: Cells, cell: int, value: Number, row: int) -> int:
    while cells.children[np.uint64(cell)]:
        node = cells.nodes[np.uint64(cells.children[np.uint64(cell)])]
        cell = cell_of(node, row if node.knee == BY_ROW else warp(value, node.centre, node.knee))
    return cell


@loop
def label_slots(labels: Array, blocking: Blocking, rows: Rows, start: int) -> bool:
    """Write the slots of rows start … start + len(labels); say whether any is ASIDE."""
    label_cells(labels, blocking.cells, rows, start)
    any_aside = False
    for i in range(len(labels)):
        slot = blocking.slots[np.uint64(labels[i])]
        if slot < 0:
            if len(blocking.cut_keys):
                slot = _search(blocking, ~slot, blocking.last[labels[i]], rows, start + i)
            else:
                slot, any_aside = ASIDE, True
        labels[i] = slot
    if blocking.stride:
        groups = rows.groups[start : start + len(labels)]
        for i in range(len(labels)):
            labels[i] += groups[i] * blocking.stride if labels[i] >= FIRST_SLOT else 0
    return any_aside


@inline
def _search(blocking: Blocking, low: int, high: int, rows: Rows, index: int) -> int:
    """The last slot in low … high that begins at or before this row."""
    key, row = key_of(rows.x[index]), row_number(rows, index)
    while low < high:
        middle = (low + high + 1) >> 1
        cut = blocking.cut_keys[middle]
        reached = (key > cut) | ((key == cut) & (row >= blocking.cut_rows[middle]))
        low, high = (middle, high) if reached else (low, middle - 1)
    return low


@kernel
def find_cells(labels: Array, cells: Cells, rows: Rows) -> None:
    """Write every row's cell."""
    for start in range(0, len(labels), TILE):
        label_cells(labels[start : start + TILE], cells, rows, start)


@kernel
def find_slots(labels: Array, blocking: Blocking, rows: Rows) -> None:
    """Write every row's slot."""
    for start in range(0, len(labels), TILE):
        for i in range(0, TILE, 8):
            fetch_ahead(rows, start + i)
        label_slots(labels[start : start + TILE], blocking, rows, start)


@inline
def fetch_ahead(rows: Rows, index: int) -> None:
    """Fetch one cache line of each column; call it for every eighth row."""
    prefetch(rows.x, index + AHEAD)
    if len(rows.y):
        prefetch(rows.y, index + AHEAD)
    if len(rows.weights):
        prefetch(rows.weights, index + AHEAD)


@kernel
def count_cells(counts: Array, extents: Array, mass: Array, cells: Cells, rows: Rows) -> None:
    """Add up each cell's rows and, where those arrays are not empty, its key range and weight."""
    tile = np.empty(TILE, np.int32)
    for start in range(0, len(rows.x), TILE):
        labels = tile[: len(rows.x) - start]
        label_cells(labels, cells, rows, start)
        _count(counts, extents, mass, labels, rows, start)


@loop
def _count(
    counts: Array, extents: Array, mass: Array, labels: Array, rows: Rows, start: int
) -> None:
    whole = len(labels) // 8 * 8
    for first in range(0, whole, 8):
        fetch_ahead(rows, start + first)
        for i in range(8):
            counts[np.uint64(labels[np.uint64(first + i)])] += 1
    for i in range(whole, len(labels)):
        counts[labels[i]] += 1
    if len(extents):
        x = rows.x[start:]
        for i in range(len(labels)):
            cell, key = np.uint64(labels[i]), key_of(x[i])
            if key < extents[cell, 0]:
                extents[cell, 0] = key
            if key > extents[cell, 1]:
                extents[cell, 1] = key
    if len(mass):
        weights = rows.weights[start:]
        for i in range(len(labels)):
            mass[np.uint64(labels[i])] += weights[i]
