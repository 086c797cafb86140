"""Exact order statistics in a few passes, for block cuts and quantiles alike.

Rows are counted into cells until those that hold the wanted ranks are small, but for one tied
value each. Only the other rows of those open cells are then set aside and ordered.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from blockband.inputs.table import Table, usable_rows
from blockband.kernels.arrays import Array
from blockband.kernels.cells import TILE, Cells
from blockband.kernels.counting import COPIES, Tally, add_counts, extremes_of
from blockband.kernels.numbers import HIGHEST_KEY
from blockband.kernels.rows import REFUSED, Rows
from blockband.passes.grid import Grid, bare_rows, grid_for_sample, sorted_by_group
from blockband.passes.indexes import commonest
from blockband.passes.search import Search, Targets, Ties, cover
from blockband.sources.source import Job, Source

_CACHED_CELLS, _MOST_CELLS = 1 << 17, 1 << 20  # before the grid adds any for unevenness
_SAMPLED_PER_GROUP = 128
_MOST_SAMPLED = 1 << 17
_LEAST_BUDGET, _MOST_BUDGET = 1 << 16, 1 << 22  # rows set aside


class View(Protocol):
    """Which values are ranked, within which groups."""

    @property
    def x_only(self) -> bool: ...

    def __call__(self, chunk: Table) -> Rows: ...


@dataclass
class Count(Job[Tally]):
    view: View
    cells: Cells
    size: int
    copies: int
    with_extents: bool
    with_mass: bool
    count_type: type

    def __post_init__(self) -> None:
        self.least_rows = self.size * self.copies
        self.x_only = self.view.x_only
        self.exact = not self.with_mass

    def start(self) -> Tally:
        return Tally(
            np.zeros((self.copies, self.size), np.uint8),
            np.zeros(self.size, np.uint32),
            np.full((self.size if self.with_extents else 0, 2), HIGHEST_KEY),
            np.zeros(self.size if self.with_mass else 0),
        )

    def add(self, state: Tally, chunk: Table) -> None:
        add_counts(state, np.empty(TILE, np.int32), self.cells, self.view(chunk).chunk())
        if state.carried[REFUSED] or state.units[:, REFUSED].any():
            chunk.refuse()

    def run(self, tables: Iterable[Table]) -> Tally:
        return self.carried(super().run(tables))  # on the worker, which leaves less to merge

    def carried(self, state: Tally) -> Tally:
        """With no units left."""
        counts: Array = state.carried.astype(self.count_type, copy=False)
        for units in state.units:
            counts += units
        return state._replace(units=np.empty((0, 0), np.uint8), carried=counts)

    def merge(self, state: Tally, later: Tally) -> Tally:
        state = self.carried(state)
        np.add(state.carried, self.carried(later).carried, out=state.carried)
        np.minimum(state.extents, later.extents, out=state.extents)
        np.add(state.mass, later.mass, out=state.mass)
        return state


@dataclass(slots=True)
class Wanted:
    """What to search for."""

    view: View
    groups: int
    per_group: Callable[[Array], Array]  # about how many targets groups of these sizes have
    targets: Callable[[Array], Targets]  # from the groups' exact sizes, or weights if `weighted`
    weighted: bool = False
    by_row: bool = False  # whether equal values rank by row number


class Plan(NamedTuple):
    """How to begin counting."""

    grid: Grid
    repeats: float  # the share of the sample that repeats another row's value
    copies: int  # of the counts
    budget: int  # rows that may be set aside


def map_cells(source: Source, wanted: Wanted) -> Plan:
    """Shape cells to a sample."""
    # More cells cost time in each pass, and fewer leave more rows to order: √(rows · targets)
    # of them balances the two.
    n = len(source)
    typical = np.array([n // wanted.groups + 1])
    balance = math.isqrt(n * wanted.groups * int(wanted.per_group(typical)[0]))
    # A target beyond its group's sample would fall in one cell with the whole tail.
    into_tails = min(_SAMPLED_PER_GROUP * wanted.groups, n // 100)
    sample, bounds = _sorted_sample(source, wanted, max(balance // 16 + 64, into_tails))
    share = np.diff(bounds) + 0.5
    rows = (share * (n / share.sum())).astype(np.int64) + 1
    cells = np.sqrt(rows * wanted.per_group(rows).astype(float))
    cells *= min(max(_CACHED_CELLS / cells.sum(), 1.5), 3, _MOST_CELLS / cells.sum())
    repeats = _share_equal(sample.x, 1)
    if repeats > 0.5:  # ties need no ordering, so few values need few cells
        cells /= 2
    grid = grid_for_sample(sample, bounds, cells.astype(np.int64) + 2)
    queued = _share_equal(sample.x, len(sample.x) // 16 + 1) > 1 / 32 and grid.size < 1 << 18
    budget = min(max(6 * balance, n // 40, _LEAST_BUDGET), _MOST_BUDGET)
    return Plan(grid, repeats, COPIES if queued else 1, budget)


def _sorted_sample(source: Source, wanted: Wanted, size: int) -> tuple[Rows, Array]:
    sample = wanted.view(source.sample(min(size, _MOST_SAMPLED)))
    return sorted_by_group(*without_missing(sample), wanted.groups)


def _share_equal(values: Array, apart: int) -> float:
    return np.count_nonzero(values[apart:] == values[:-apart]) / max(len(values), 1)


def count_cells(source: Source, plan: Plan, wanted: Wanted) -> Search:
    """Count, and count again with finer cells, until few enough rows are left to set aside."""
    n = len(source)
    grid = plan.grid
    with_extents = wanted.by_row and plan.repeats > 1 / 8
    count_type = np.uint32 if n < 2**32 else np.int64
    while True:
        options = plan.copies, with_extents, wanted.weighted, count_type
        job = Count(wanted.view, grid.cells, grid.size, *options)
        search = _trace(grid, job.carried(source.fold(job)), wanted)
        cells, held = search.open_cells()
        aside = search.counts[cells].astype(np.int64)
        allowed = max(plan.budget, 16 * len(search.places))
        if plan.repeats > 0.01 and not wanted.by_row and aside.sum() > min(n // 200, allowed):
            search.ties = _find_ties(source, wanted, search, aside, allowed)
        if aside.sum() <= allowed:
            return search
        if with_extents:
            goal = allowed / 2 / len(search.places)
            crowded = aside > goal * held
            sizes = np.clip(8.0 * aside[crowded] / goal, 16, 1 << 16).astype(np.int64)
            grid = grid.refined(cells[crowded], search.tally.extents, sizes, n)
        with_extents = True


def _find_ties(source: Source, wanted: Wanted, search: Search, aside: Array, allowed: int) -> Ties:
    """The values that a sample repeats in open cells. `aside` becomes a guess at the rest."""
    n = int(search.sizes.sum())
    # Enough to meet a typical open cell several times, and to show that few other rows are in it.
    size = n * len(aside) * max(6 / aside.sum(), 1 / allowed)
    sample, _ = _sorted_sample(source, wanted, int(size) + 256)
    cells = search.grid.cells_of(sample)
    places = search.places_among(search.open_cells()[0])[cells]
    inside = np.flatnonzero(places >= 0)
    bounds, usual, hits = commonest(places[inside], sample.x[inside])
    rows, strays = inside[usual[hits > 1]], (np.diff(bounds) - hits)[hits > 1]
    guess = (strays + 0.5) * n / max(len(cells), 1)
    aside[places[rows]] = np.minimum(aside[places[rows]], guess)
    groups = sample.groups[rows] if len(sample.groups) else sample.groups
    return Ties(cells[rows], bare_rows(sample.x[rows], groups))


def without_missing(rows: Rows) -> tuple[Array, Array]:
    """The values and groups of the rows that have nothing missing."""
    usable = usable_rows(rows)
    x = rows.x[usable]
    return x, rows.groups[usable] if len(rows.groups) else np.zeros(len(x), np.int32)


def _trace(grid: Grid, tally: Tally, wanted: Wanted) -> Search:
    counts = tally.carried[grid.in_order].astype(float)
    sizes = np.add.reduceat(counts, grid.bounds[:-1]).astype(np.int64)
    mass = tally.mass[grid.in_order] if wanted.weighted else counts
    targets = wanted.targets(np.add.reduceat(mass, grid.bounds[:-1]) if wanted.weighted else sizes)
    places, before = cover(mass, grid.bounds, targets)
    is_open = np.ones(len(places), bool)
    if len(tally.extents) and not wanted.by_row:
        low, high = extremes_of(tally.extents[grid.leaves_at(places)])
        is_open = low != high
    return Search(grid, tally, tally.carried, sizes, targets, places, before, is_open)
