"""Blocking: from a row's cell to its slot."""

from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.cells import NO_CELLS, TILE, Cells, mark_cells
from blockband.kernels.intrinsics import bits, plain, prefetch, rarely, stretch
from blockband.kernels.jit import inline, lean, loop
from blockband.kernels.numbers import key_of
from blockband.kernels.rows import ASIDE, DROPPED, FIRST_SLOT, Chunk, Columns, Rows, row_number

DIVIDED_FROM = -1  # in the table, times the first of the slots that share a cell
AHEAD = 4 * TILE  # how far ahead columns are fetched
SLACK = 8  # cells by which even slots may begin early or late

# A slot takes only rows whose x has these bits where it `cares`. The others are set ASIDE.
TIE = np.dtype([("bits", "i8"), ("cares", "i8")])


class Blocking(NamedTuple):
    """Cells, and the slots that they feed."""

    cells: Cells
    slots: Array  # for each cell, its slot; or DIVIDED_FROM · s for slots s … last[s]
    last: Array
    cut_keys: Array  # where each slot begins; while empty, rows of divided cells are set ASIDE
    cut_rows: Array  # for split ties, the first row of that key that belongs to the slot
    ties: Array  # one for each slot, or empty
    stride: int  # with shared cells, how far each group's slots lie from the last group's
    shift: int = 0  # for even slots, in place of the table: slot s begins at cell s << shift


_NONE = np.empty(0, np.int64)
NO_BLOCKING = Blocking(NO_CELLS, np.empty(0, np.int16), _NONE, _NONE, _NONE, np.empty(0, TIE), 0)
"""With no table and no shift, a row's slot is its cell."""


@loop
def mark_slots(marks: Array, aside: Array, blocking: Blocking, chunk: Chunk, start: int) -> int:
    """Write the slots of at most TILE rows from `start`; list and count those set `aside`."""
    mark_cells(marks, blocking.cells, chunk, start)
    n_aside = plain(0)
    if blocking.shift:
        _shift(marks, blocking, chunk, start)
    elif len(blocking.slots):
        n_aside = _by_table(marks, aside, blocking, chunk, start)
    groups = stretch(chunk.groups, start, start + len(marks) if blocking.stride else 0)
    for i in range(len(groups)):
        marks[i] += groups[i] * blocking.stride if marks[i] >= FIRST_SLOT else 0
    return int(n_aside)


@inline
def _shift(marks: Array, blocking: Blocking, chunk: Chunk, start: int) -> None:
    """Turn cells into even slots. A row that is in doubt is compared with its nearest cut."""
    shift, doubts = np.int32(blocking.shift), np.int32(0)
    within = np.int32((1 << shift) - 1)
    for i in range(len(marks)):
        doubts = np.int32(doubts + _is_in_doubt(marks[i], within))
    x = stretch(chunk.columns.x, start, start + len(marks))
    every = doubts > len(marks) // 8  # or else the branch would often be mispredicted
    for i in range(len(marks) if doubts else 0):
        if (marks[i] > DROPPED) if every else _is_in_doubt(marks[i], within):
            nearest = np.uint32((marks[i] + within // 2) >> shift)
            key = key_of(x[i], chunk.columns.x_kind)
            slot = nearest - 1 + _reaches(blocking, nearest, key, plain(0))
            marks[i] = slot << shift
    for i in range(len(marks)):
        marks[i] = marks[i] >> shift if marks[i] > DROPPED else marks[i]


@inline
def _is_in_doubt(cell: np.int32, within: np.int32) -> Any:
    return (np.int32((cell + SLACK) & within) <= 2 * SLACK) & (cell > DROPPED)


@inline
def _by_table(marks: Array, aside: Array, blocking: Blocking, chunk: Chunk, start: int) -> int:
    x = stretch(chunk.columns.x, start, start + len(marks))
    if len(blocking.ties):
        divided = _look_up(marks, aside, blocking, x, plain(True))
    else:
        divided = _look_up(marks, aside, blocking, x, plain(False))
    settled = len(blocking.cut_keys) > 0
    for j in range(divided):
        i: Any = np.int64(aside[j])
        aside[j] = start + i
        marks[i] = _search(blocking, marks[i], chunk, start + i) if settled else ASIDE
    return 0 if settled else divided


@inline
def _look_up(marks: Array, divided: Array, blocking: Blocking, x: Array, tied: bool) -> int:
    """Turn cells into slots, but for the rows that are in doubt, which are listed and counted."""
    n = plain(0)
    whole = len(marks) // 8 * 8
    for first in range(0, whole, 8):
        for step in range(8):
            n = _look_up_row(marks, divided, n, blocking, x, first + step, tied)
    for row in range(whole, len(marks)):
        n = _look_up_row(marks, divided, n, blocking, x, row, tied)
    return int(n)


@inline
def _look_up_row(
    marks: Array, divided: Array, n: int, blocking: Blocking, x: Array, row: int, tied: bool
) -> int:
    i = np.uint64(row)
    slot = blocking.slots[np.uint32(marks[i])]
    if rarely(slot < 0 or (tied and _strays(blocking.ties, np.uint32(slot), x[i]))):
        divided[np.uint64(n)] = row
        return n + 1
    marks[i] = slot
    return n


@inline
def _strays(ties: Array, slot: np.uint32, raw: float) -> bool:
    return bool((bits(raw) ^ ties[slot].bits) & ties[slot].cares)


@inline
def _search(blocking: Blocking, cell: int, chunk: Chunk, index: int) -> int:
    """The last of a divided cell's slots that begins at or before this row."""
    low = np.int64(DIVIDED_FROM * blocking.slots[cell])
    high = blocking.last[low]
    key = key_of(chunk.columns.x[index], chunk.columns.x_kind)
    row = row_number(chunk, index)
    while low < high:
        middle = (low + high + 1) >> 1
        low, high = (middle, high) if _reaches(blocking, middle, key, row) else (low, middle - 1)
    return int(low)


@inline
def _reaches(blocking: Blocking, slot: Any, key: int, row: int) -> bool:
    """Whether the slot begins at or before this row."""
    cut = blocking.cut_keys[slot]
    return bool((key > cut) | ((key == cut) & (row >= blocking.cut_rows[slot])))


def slots_under(blocking: Blocking, rows: Rows) -> Array:
    """Every row's slot."""
    slots = np.empty(len(rows.x), np.int32)
    _find_slots(slots, np.empty(TILE, np.int32), blocking, rows.chunk())
    return slots


@lean
def _find_slots(marks: Array, aside: Array, blocking: Blocking, chunk: Chunk) -> None:
    for start in range(0, len(marks), TILE):
        for i in range(0, TILE, 8):
            fetch_ahead(chunk.columns, start + i)
        mark_slots(stretch(marks, start, start + TILE), aside, blocking, chunk, start)


@inline
def fetch_ahead(columns: Columns, index: int) -> None:
    """Fetch one cache line of each column; call it for every eighth row."""
    prefetch(columns.x, index + AHEAD)
    if len(columns.y):
        prefetch(columns.y, index + AHEAD)
    if len(columns.weights):
        prefetch(columns.weights, index + AHEAD)
