"""The map from row to slot, which a rule makes and every later pass follows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.blocking import DIVIDED_FROM, NO_BLOCKING, Blocking, slots_under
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
        return slots_under(self.blocking, rows)


NO_LAYOUT = Layout(0)


def as_listed(counts: Array, order: Array, rows: int) -> Layout:
    """From how many rows each block has, and the usable rows in the order of their blocks."""
    slots = np.full(rows, DROPPED, np.int32)
    slots[order] = np.arange(FIRST_SLOT, FIRST_SLOT + len(counts), dtype=np.int32).repeat(counts)
    return Layout(FIRST_SLOT + len(counts), listed=slots)


def blocking_on(grid: Grid, begins: Array, divides: Array, spare: int = 0) -> Blocking:
    """Slot i begins at leaf begins[i]: somewhere inside it if divides[i], or else at its start.

    The table has room for the numbers of some `spare` slots too.
    """
    size = FIRST_SLOT + len(begins)
    slots = np.arange(FIRST_SLOT, size, dtype=np.int16 if size + spare < 2**15 else np.int32)
    table = np.zeros(grid.size, slots.dtype)
    table[REFUSED] = REFUSED
    table[DROPPED] = DROPPED
    table[grid.in_order] = slots.repeat(np.append(begins[1:], grid.bounds[-1]) - begins)
    cells = grid.leaves_at(begins[divides])
    leading = run_bounds(cells)[:-1]  # the first of the slots that begin in each divided cell
    first: Array = slots[divides][leading] - 1
    last = np.zeros(size, np.int64)
    last[first] = table[cells[leading]]
    table[cells[leading]] = DIVIDED_FROM * first
    return NO_BLOCKING._replace(cells=grid.cells, slots=table, last=last)


def with_cuts(blocking: Blocking, slots: Array, keys: Array, rows: Array, size: int) -> Blocking:
    """Settled, with each of these slots beginning at its key and row."""
    cut_keys, cut_rows = np.zeros((2, size), np.int64)
    cut_keys[slots] = keys
    cut_rows[slots] = rows
    return blocking._replace(cut_keys=cut_keys, cut_rows=cut_rows)
