"""The map from row to slot, which a rule makes and every later pass follows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.blocking import (
    DIVIDED,
    DIVIDED_FROM,
    NO_BLOCKING,
    NO_CUTS,
    Blocking,
    find_slots,
)
from blockband.kernels.numbers import HIGHEST_KEY
from blockband.kernels.rows import DROPPED, FIRST_SLOT, REFUSED, Rows
from blockband.passes.grid import Grid
from blockband.passes.indexes import run_bounds

# As a cut's row: the slot begins before, or after, every row that has the cut's key.
BEFORE_ALL_ROWS = 0
PAST_ALL_ROWS = HIGHEST_KEY


class Layout(NamedTuple):
    """How rows find their slots, of which there are `size`."""

    size: int
    blocking: Blocking = NO_BLOCKING
    listed: Array | None = None  # every row's slot, in place of a blocking
    outer: int = 0  # how many of the slots lie beyond given edges, and so are no block
    finder: Callable[[Rows], Array] | None = None  # gives the slots, in place of a blocking

    def slots_of(self, rows: Rows) -> Array:
        if self.finder is not None:
            return self.finder(rows)
        if self.listed is not None:
            return self.listed[rows.first_row : rows.first_row + len(rows.x)]
        slots = np.empty(len(rows.x), np.int32)
        find_slots(slots, self.blocking, rows)
        return slots


NO_LAYOUT = Layout(0)


def as_listed(counts: Array, order: Array, rows: int) -> Layout:
    """From how many rows each block has, and the usable rows in the order of their blocks."""
    slots = np.full(rows, DROPPED, np.int32)
    slots[order] = np.arange(FIRST_SLOT, FIRST_SLOT + len(counts), dtype=np.int32).repeat(counts)
    return Layout(FIRST_SLOT + len(counts), listed=slots)


def blocking_on(grid: Grid, begins: Array, divides: Array) -> Blocking:
    """Slot i begins at leaf begins[i]: somewhere inside it if divides[i], or else at its start."""
    slots = np.arange(FIRST_SLOT, FIRST_SLOT + len(begins), dtype=np.int32)
    last = np.zeros(grid.size, np.int32)
    last[REFUSED] = REFUSED
    last[DROPPED] = DROPPED
    last[grid.in_order] = slots.repeat(np.append(begins[1:], len(grid.leaves)) - begins)
    first = last.copy()
    cells = grid.leaves[begins[divides]]
    leading = run_bounds(cells)[:-1]  # the first of the slots that begin in each divided cell
    first[cells[leading]] = DIVIDED_FROM * (slots[divides][leading] - 1)
    in_bytes = np.empty(0, np.uint8)
    if slots[-1] < DIVIDED:
        in_bytes = np.minimum(first.view(np.uint32), DIVIDED).astype(np.uint8)
    return Blocking(grid.cells, first, in_bytes, last, NO_CUTS, NO_CUTS, 0)


def with_cuts(blocking: Blocking, slots: Array, keys: Array, rows: Array, size: int) -> Blocking:
    """Settled, with each of these slots beginning at its key and row."""
    cut_keys, cut_rows = np.zeros((2, size), np.int64)
    cut_keys[slots] = keys
    cut_rows[slots] = rows
    return blocking._replace(cut_keys=cut_keys, cut_rows=cut_rows)
