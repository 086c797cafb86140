"""Where equal-count blocks begin: first to within a cell, and then exactly."""

import numpy as np

from blockband.core.limits import require_room
from blockband.core.states import counts_in
from blockband.kernels.arrays import Array
from blockband.kernels.blocking import NO_BLOCKING, TIE
from blockband.kernels.direct import block_of_run, first_rank
from blockband.kernels.numbers import HIGHEST_KEY
from blockband.kernels.rows import FIRST_SLOT, Rows
from blockband.kernels.state import pool_states
from blockband.passes.indexes import running_total
from blockband.passes.layout import (
    BEFORE_ALL_ROWS,
    PAST_ALL_ROWS,
    Layout,
    blocking_on,
    with_cuts,
)
from blockband.passes.search import Found, Search, Targets
from blockband.rules.counts import CountRule


def cut_ranks(counts: CountRule, sizes: Array) -> Targets:
    """The rank at which each block but a group's first begins."""
    blocks = counts(sizes)
    require_room(int(blocks.sum()))
    groups = np.repeat(np.arange(len(sizes)), blocks - 1)
    block = np.arange(len(groups)) - running_total(blocks - 1)[groups] + 1
    return Targets(groups, first_rank(block, blocks[groups], sizes[groups]))


def layout_at(found: Found, n: int) -> Layout:
    """Only the cuts, from what lies at the `cut_ranks` of n rows. Ties stay together."""
    begun = np.arange(1, len(found.keys) + 1)
    joins = block_of_run(found.first, found.last, len(begun) + 1, n) >= begun
    size = FIRST_SLOT + len(begun) + 1
    rows = np.where(joins, BEFORE_ALL_ROWS, PAST_ALL_ROWS)
    return Layout(size, with_cuts(NO_BLOCKING, FIRST_SLOT + begun, found.keys, rows, size))


class Cuts:
    """A search for `cut_ranks`, as a `draft` layout that sets the undecided rows aside."""

    def __init__(self, search: Search, counts: CountRule, split: bool) -> None:
        self._search = search
        self._split = split
        self._counts = counts(search.sizes)
        firsts = running_total(self._counts)  # of each group's blocks
        group = search.targets.groups
        begun = np.arange(len(group)) + group + 1  # the block that each cut begins
        self._slots = FIRST_SLOT + begun
        self._within_group = begun - firsts[group]
        self.bounds = FIRST_SLOT + firsts  # of each group's slots
        self.ranked = int(search.sizes.sum())

        begins = np.empty(firsts[-1], np.int64)
        begins[firsts[:-1]] = search.grid.bounds[:-1]
        # A one-valued leaf goes whole to one side of its cut.
        stays_before = ~search.open & ~self._joins(search.without_rows())
        begins[begun] = search.places + stays_before
        divides = np.zeros(firsts[-1], bool)
        divides[begun] = search.open
        self._size = int(self.bounds[-1])
        self._blocking = blocking_on(search.grid, begins, divides, len(search.ties.cells))
        self.draft = (
            self._with_tie_slots() if len(search.ties.cells) else Layout(self._size, self._blocking)
        )

    def _with_tie_slots(self) -> Layout:
        """After the blocks' slots, one for the usual value of each tied cell."""
        cells, rows = self._search.ties
        size = self._size + len(cells)
        slots = self._blocking.slots.copy()
        slots[cells] = np.arange(self._size, size)
        ties = np.zeros(size, TIE)
        ties["bits"][self._size :] = rows.x.view(np.int64)
        either_zero = (rows.x == 0) & (rows.x.dtype.kind == "f")
        ties["cares"][self._size :] = np.where(either_zero, HIGHEST_KEY, -1)
        return Layout(size, self._blocking._replace(slots=slots, ties=ties))

    def _joins(self, found: Found) -> Array:
        """Whether the run of equal x at each cut goes to the block after the cut, or later."""
        group = self._search.targets.groups
        blocks = self._counts[group]
        n = self._search.sizes[group]
        return np.asarray(block_of_run(found.first, found.last, blocks, n) >= self._within_group)

    def settled(self, aside: Rows) -> Layout:
        """The layout in full, given the rows that the draft set aside."""
        found = self._search.finish(aside)
        size = self._size
        rows = found.rows
        if not self._split:
            rows = np.where(self._joins(found), BEFORE_ALL_ROWS, PAST_ALL_ROWS)
        return Layout(size, with_cuts(self._blocking, self._slots, found.keys, rows, size))

    def with_ties_joined(self, records: Array, layout: Layout) -> Array:
        """The settled layout's states, from the draft's.

        Cells that prove to hold only their tie are no longer divided, which later passes gain by.
        """
        blocks, ties = records[: self._size], records[self._size :]
        if len(ties):
            homes = layout.slots_of(self._search.ties.rows)
            pool_states(blocks, ties, homes.searchsorted(np.arange(self._size + 1)))
            cells = self._search.ties.cells
            pure = counts_in(ties) == self._search.counts[cells]
            layout.blocking.slots[cells[pure]] = homes[pure]
        return blocks
