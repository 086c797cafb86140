"""Blocking: from a row's x and group to its cell, and on to its slot."""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Number
from blockband.kernels.cells import BY_ROW, NODE, cell_of, fill_cells, straight_cell, warp
from blockband.kernels.intrinsics import prefetch, rarely
from blockband.kernels.jit import inline, kernel, loop
from blockband.kernels.numbers import key_of
from blockband.kernels.rows import ASIDE, DROPPED, FIRST_SLOT, NO_LABEL, Rows, row_number, screen

TILE = 1024  # rows marked at a time, in loops of their own that vectorise
COPIES = 4  # of a running total, taken in turn where rows would queue for it
DIVIDED = 255  # in a table of bytes: the cell is shared by several slots
DIVIDED_FROM = -1  # in the full table, times the first of those slots
ZOOMS = 1
REFINES = -1  # times a node's number, as the child of a cell
AHEAD = 4 * TILE  # how far ahead columns are fetched


class Cells(NamedTuple):
    """A tree of nodes. Group g starts at nodes[g], or all groups at nodes[0] if it is `shared`."""

    nodes: Array
    shared: bool
    straight: bool  # which of their maps the roots use
    children: Array  # for each cell: 0, or a node that ZOOMS into it or REFINES it
    zooms: int  # levels of straight maps below the roots, for clusters that the sample showed
    refined: bool  # whether, below those, any node goes BY_KEY or BY_ROW


class Blocking(NamedTuple):
    """Cells, and the slots that they feed."""

    cells: Cells
    slots: Array  # for each cell, its slot; or DIVIDED_FROM · s for slots s … last[cell]
    in_bytes: Array  # the same, with DIVIDED, if there are few slots; else empty
    last: Array
    cut_keys: Array  # where each slot begins; while empty, rows of divided cells are set ASIDE
    cut_rows: Array  # for split ties, the first row of that key that belongs to the slot
    stride: int  # with shared cells, how far each group's slots lie from the last group's


NO_CHILDREN, NO_CUTS = np.empty(0, np.int32), np.empty(0, np.int64)
NO_BLOCKING = Blocking(
    Cells(np.zeros(0, NODE), True, True, NO_CHILDREN, 0, False),
    slots=NO_CHILDREN,
    in_bytes=np.empty(0, np.uint8),
    last=NO_CHILDREN,
    cut_keys=NO_CUTS,
    cut_rows=NO_CUTS,
    stride=0,
)
"""For rows whose slots are given."""


@inline
def mark_cells(marks: Array, cells: Cells, rows: Rows, start: int) -> None:
    """Write the cells of rows start … start + len(marks)."""
    tile = slice(start, start + len(marks))
    x, groups = rows.x[tile], rows.groups[tile]
    if cells.shared:
        fill_cells(marks, cells.nodes[0], x, cells.straight)
    else:
        _enter_groups(marks, cells.nodes, x, groups, cells.straight)
    for _ in range(cells.zooms):
        _zoom(marks, cells.nodes, cells.children, x)
    if cells.refined:
        for i in range(len(x)):
            marks[i] = _descend(cells, marks[i], x[i], row_number(rows, start + i))
    for i in range(len(groups)):
        marks[i] = DROPPED if groups[i] <= NO_LABEL else marks[i]
    screen(marks, x, rows.y[tile], rows.weights[tile], rows.timed)


@loop
def _enter_groups(marks: Array, nodes: Array, x: Array, groups: Array, straight: bool) -> None:
    if straight:
        for i in range(len(x)):
            marks[i] = straight_cell(nodes[np.uint32(max(groups[i], 0))], x[i])
    else:
        for i in range(len(x)):
            node = nodes[np.uint32(max(groups[i], 0))]
            marks[i] = cell_of(node, warp(x[i], node.centre, node.knee))


@loop
def _zoom(marks: Array, nodes: Array, children: Array, x: Array) -> None:
    """Go down one level of straight maps. Mapping every row is quicker than branching on each."""
    for i in range(len(x)):
        child = children[np.uint32(marks[i])]
        step = straight_cell(nodes[np.uint32(max(child, 0))], x[i]) - marks[i]
        marks[i] += step & -np.int32(child > 0)


@inline
def _descend(cells: Cells, cell: int, value: Number, row: int) -> int:
    while cells.children[np.uint32(cell)]:
        node = cells.nodes[np.uint32(REFINES * cells.children[np.uint32(cell)])]
        cell = cell_of(node, row if node.knee == BY_ROW else key_of(value))
    return cell


@inline
def mark_slots(marks: Array, aside: Array, blocking: Blocking, rows: Rows, start: int) -> int:
    """Write the slots of rows start … start + len(marks); list and count those set `aside`."""
    mark_cells(marks, blocking.cells, rows, start)
    divided = _look_up(marks, aside, blocking.slots, blocking.in_bytes, start)
    settled = len(blocking.cut_keys) > 0
    for index in aside[:divided]:
        cell = marks[index - start]
        marks[index - start] = _search(blocking, cell, rows, index) if settled else ASIDE
    if blocking.stride:
        groups = rows.groups[start : start + len(marks)]
        for i in range(len(marks)):
            marks[i] += groups[i] * blocking.stride if marks[i] >= FIRST_SLOT else 0
    return 0 if settled else divided


@loop
def _look_up(marks: Array, divided: Array, slots: Array, in_bytes: Array, start: int) -> int:
    """Turn cells into slots, but for the divided ones, whose rows are listed and counted."""
    n = 0
    whole = len(marks) // 8 * 8 if len(in_bytes) else 0
    for first in range(0, whole, 8):
        for step in range(8):
            i = np.uint64(first + step)
            slot = in_bytes[np.uint32(marks[i])]
            if rarely(slot == DIVIDED):
                divided[np.uint64(n)] = start + first + step
                n = n + 1
            else:
                marks[i] = slot
    for row in range(whole, len(marks)):
        slot = slots[np.uint32(marks[np.uint64(row)])]
        if rarely(slot < 0):
            divided[np.uint64(n)] = start + row
            n = n + 1
        else:
            marks[np.uint64(row)] = slot
    return n


@inline
def _search(blocking: Blocking, cell: int, rows: Rows, index: int) -> int:
    """The last of a divided cell's slots that begins at or before this row."""
    low, high = np.int64(DIVIDED_FROM * blocking.slots[cell]), np.int64(blocking.last[cell])
    key = key_of(rows.x[index])
    row = row_number(rows, index)
    while low < high:
        middle = (low + high + 1) >> 1
        cut = blocking.cut_keys[middle]
        reached = (key > cut) | ((key == cut) & (row >= blocking.cut_rows[middle]))
        low, high = (middle, high) if reached else (low, middle - 1)
    return int(low)


@kernel
def find_cells(marks: Array, cells: Cells, rows: Rows) -> None:
    """Write every row's cell."""
    for start in range(0, len(marks), TILE):
        mark_cells(marks[start : start + TILE], cells, rows, start)


@kernel
def find_slots(marks: Array, blocking: Blocking, rows: Rows) -> None:
    """Write every row's slot."""
    aside = np.empty(TILE, np.int64)
    for start in range(0, len(marks), TILE):
        for i in range(0, TILE, 8):
            fetch_ahead(rows, start + i)
        mark_slots(marks[start : start + TILE], aside, blocking, rows, start)


@inline
def fetch_ahead(rows: Rows, index: int) -> None:
    """Fetch one cache line of each column; call it for every eighth row."""
    prefetch(rows.x, index + AHEAD)
    if len(rows.y):
        prefetch(rows.y, index + AHEAD)
    if len(rows.weights):
        prefetch(rows.weights, index + AHEAD)


@inline
def often_repeats(marks: Array) -> bool:
    """Whether rows would queue to update the same place, each waiting for the one before."""
    repeats = 0
    for i in range(len(marks) - 1):
        repeats += marks[i] == marks[i + 1]
    return repeats > len(marks) // 20
