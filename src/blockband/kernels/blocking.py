"""Blocking: from a row's x and group to its cell, and on to its slot."""

from typing import NamedTuple

import numpy as np

from blockband.arrays import Array, Number
from blockband.kernels.cells import BY_ROW, NODE, cell_of, fill_cells, straight_cell, warp
from blockband.kernels.intrinsics import prefetch, rarely
from blockband.kernels.jit import inline, kernel, loop
from blockband.kernels.numbers import key_of
from blockband.kernels.rows import ASIDE, DROPPED, FIRST_SLOT, Rows, row_number, screen

TILE = 1024  # rows labelled at a time, in loops of their own that vectorise
COPIES = 4  # of a running total, taken in turn where rows would queue for it
DIVIDED = 255
AHEAD = 4 * TILE  # how far ahead columns are fetched


class Cells(NamedTuple):
    """A tree of nodes. Group g starts at nodes[g], or all groups at nodes[0] if it is `shared`."""

    nodes: Array
    shared: bool
    straight: bool  # which of their maps the roots use
    children: Array  # for each cell: 0, a node to zoom into, or minus a node that refines it
    zooms: int  # levels of straight maps below the roots, for clusters that the sample showed
    refined: bool  # whether, below those, any node goes BY_KEY or BY_ROW


class Blocking(NamedTuple):
    """Cells, and the slots that they feed."""

    cells: Cells
    slots: Array  # for each cell, its slot; or ~s if it is divided among slots s … last[cell]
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
def label_cells(labels: Array, cells: Cells, rows: Rows, start: int) -> None:
    """Write the cells of rows start … start + len(labels)."""
    tile = slice(start, start + len(labels))
    x, groups = rows.x[tile], rows.groups[tile]
    if cells.shared:
        fill_cells(labels, cells.nodes[0], x, cells.straight)
    else:
        _enter_groups(labels, cells.nodes, x, groups, cells.straight)
    for _ in range(cells.zooms):
        _zoom(labels, cells.nodes, cells.children, x)
    if cells.refined:
        for i in range(len(x)):
            labels[i] = _descend(cells, labels[i], x[i], row_number(rows, start + i))
    for i in range(len(groups)):
        labels[i] = DROPPED if groups[i] < 0 else labels[i]
    screen(labels, x, rows.y[tile], rows.weights[tile], rows.timed)


@loop
def _enter_groups(labels: Array, nodes: Array, x: Array, groups: Array, straight: bool) -> None:
    if straight:
        for i in range(len(x)):
            labels[i] = straight_cell(nodes[np.uint32(max(groups[i], 0))], x[i])
    else:
        for i in range(len(x)):
            node = nodes[np.uint32(max(groups[i], 0))]
            labels[i] = cell_of(node, warp(x[i], node.centre, node.knee))


@loop
def _zoom(labels: Array, nodes: Array, children: Array, x: Array) -> None:
    """Go down one level of straight maps. Mapping every row is quicker than branching on each."""
    for i in range(len(x)):
        child = children[np.uint32(labels[i])]
        step = straight_cell(nodes[np.uint32(max(child, 0))], x[i]) - labels[i]
        labels[i] += step & -np.int32(child > 0)


@inline
def _descend(cells: Cells, cell: int, value: Number, row: int) -> int:
    while cells.children[np.uint32(cell)]:
        node = cells.nodes[np.uint32(-cells.children[np.uint32(cell)])]
        cell = cell_of(node, row if node.knee == BY_ROW else key_of(value))
    return cell


@inline
def label_slots(labels: Array, aside: Array, blocking: Blocking, rows: Rows, start: int) -> int:
    """Write the slots of rows start … start + len(labels); list and count those set `aside`."""
    label_cells(labels, blocking.cells, rows, start)
    divided = _look_up(labels, aside, blocking.slots, blocking.in_bytes, start)
    settled = len(blocking.cut_keys) > 0
    for index in aside[:divided]:
        cell = labels[index - start]
        labels[index - start] = _search(blocking, cell, rows, index) if settled else ASIDE
    if blocking.stride:
        groups = rows.groups[start : start + len(labels)]
        for i in range(len(labels)):
            labels[i] += groups[i] * blocking.stride if labels[i] >= FIRST_SLOT else 0
    return 0 if settled else divided


@loop
def _look_up(labels: Array, divided: Array, slots: Array, in_bytes: Array, start: int) -> int:
    """Turn cells into slots, but for the divided ones, whose rows are listed and counted."""
    n, whole = 0, len(labels) // 8 * 8 if len(in_bytes) else 0
    for first in range(0, whole, 8):
        for step in range(8):
            i = np.uint64(first + step)
            slot = in_bytes[np.uint32(labels[i])]
            if rarely(slot == DIVIDED):
                divided[np.uint64(n)], n = start + first + step, n + 1
            else:
                labels[i] = slot
    for row in range(whole, len(labels)):
        slot = slots[np.uint32(labels[np.uint64(row)])]
        if rarely(slot < 0):
            divided[np.uint64(n)], n = start + row, n + 1
        else:
            labels[np.uint64(row)] = slot
    return n


@inline
def _search(blocking: Blocking, cell: int, rows: Rows, index: int) -> int:
    """The last of a divided cell's slots that begins at or before this row."""
    low, high = np.int64(~blocking.slots[cell]), np.int64(blocking.last[cell])
    key, row = key_of(rows.x[index]), row_number(rows, index)
    while low < high:
        middle = (low + high + 1) >> 1
        cut = blocking.cut_keys[middle]
        reached = (key > cut) | ((key == cut) & (row >= blocking.cut_rows[middle]))
        low, high = (middle, high) if reached else (low, middle - 1)
    return int(low)


@kernel
def find_cells(labels: Array, cells: Cells, rows: Rows) -> None:
    """Write every row's cell."""
    for start in range(0, len(labels), TILE):
        label_cells(labels[start : start + TILE], cells, rows, start)


@kernel
def find_slots(labels: Array, blocking: Blocking, rows: Rows) -> None:
    """Write every row's slot."""
    aside = np.empty(TILE, np.int64)
    for start in range(0, len(labels), TILE):
        for i in range(0, TILE, 8):
            fetch_ahead(rows, start + i)
        label_slots(labels[start : start + TILE], aside, blocking, rows, start)


@inline
def fetch_ahead(rows: Rows, index: int) -> None:
    """Fetch one cache line of each column; call it for every eighth row."""
    prefetch(rows.x, index + AHEAD)
    if len(rows.y):
        prefetch(rows.y, index + AHEAD)
    if len(rows.weights):
        prefetch(rows.weights, index + AHEAD)


@inline
def often_repeats(labels: Array) -> bool:
    """Whether rows would queue to update the same place, each waiting for the one before."""
    repeats = 0
    for i in range(len(labels) - 1):
        repeats += labels[i] == labels[i + 1]
    return repeats > len(labels) // 20
