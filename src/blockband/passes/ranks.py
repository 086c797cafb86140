"""Exact order statistics in a few passes, for block cuts and quantiles alike.

Rows are counted into cells until the cells that hold the wanted ranks are small or one-valued.
Only the rows of those open cells are then set aside and ordered.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np

from blockband.inputs.column import changed_error
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.kernels.blocking import COPIES, Cells
from blockband.kernels.counting import Tally, add_counts, extremes_of
from blockband.kernels.direct import usable_rows
from blockband.kernels.numbers import HIGHEST_KEY
from blockband.kernels.ordering import LEFT_OUT, arrange, find_positions, find_runs
from blockband.kernels.rows import NO_LABEL, REFUSED, Rows
from blockband.passes.grid import Grid, grid_for_sample
from blockband.passes.indexes import grouped, run_bounds
from blockband.sources.source import Job, Source

_CACHED_CELLS, _MOST_CELLS = 1 << 18, 1 << 21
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
    with_extents: bool
    with_mass: bool
    count_type: type

    def __post_init__(self) -> None:
        self.least_rows = 4 * self.size
        self.x_only = self.view.x_only
        self.exact = not self.with_mass

    def start(self) -> Tally:
        copies = COPIES if self.with_extents and self.size < 1 << 18 else 1
        return Tally(
            np.zeros((copies, self.size), np.uint8),
            np.zeros(self.size, np.uint32),
            np.full((self.size if self.with_extents else 0, 2), HIGHEST_KEY),
            np.zeros(self.size if self.with_mass else 0),
        )

    def add(self, state: Tally, chunk: Table) -> None:
        add_counts(state, self.cells, self.view(chunk))
        if state.carried[REFUSED] or state.units[:, REFUSED].any():
            chunk.refuse()

    def merge(self, state: Tally, later: Tally) -> Tally:
        carried: Array = state.carried.astype(self.count_type, copy=False)
        for counts in (later.carried, *later.units):
            carried += counts
        np.minimum(state.extents, later.extents, out=state.extents)
        return Tally(state.units, carried, state.extents, state.mass + later.mass)


class Targets(NamedTuple):
    """Ranks within groups, sorted by both. With weights, a rank is the weight ahead of a row."""

    groups: Array
    ranks: Array


class Found(NamedTuple):
    """For each target: the key there, the first and last rank of its equals, and its row."""

    keys: Array
    first: Array
    last: Array
    rows: Array


@dataclass(slots=True)
class Search:
    """Targets, each traced to the leaf that holds it."""

    grid: Grid
    tally: Tally
    counts: Array  # rows in each cell
    sizes: Array  # rows in each group
    targets: Targets
    places: Array  # in grid.leaves
    before: Array  # the rank at which that leaf begins
    open: Array  # whether its rows must be seen

    @property
    def cells(self) -> Array:
        return np.asarray(self.grid.leaves[self.places])

    def open_cells(self) -> tuple[Array, Array]:
        """The open cells in order, and how many targets each holds."""
        cells = self.cells[self.open]
        bounds = run_bounds(cells)
        return cells[bounds[:-1]], np.diff(bounds)

    def without_rows(self) -> Found:
        """The answers for the targets that are not open."""
        cells = self.cells
        first = self.before.astype(np.int64)
        keys = self.tally.extents[cells, 0] if len(self.tally.extents) else np.zeros_like(first)
        return Found(keys, first, first + self.counts[cells] - 1, np.zeros_like(first))

    def finish(self, aside: Rows) -> Found:
        """All the answers, given the rows of the open cells."""
        found = self.without_rows()
        cells, held = self.open_cells()
        segment_of = np.full(self.grid.size, LEFT_OUT, np.int32)
        segment_of[cells] = np.arange(len(cells))
        order, bounds = grouped(segment_of[self.grid.cells_of(aside)], len(cells))
        if not np.array_equal(np.diff(bounds), self.counts[cells]):
            raise changed_error()
        values = aside.x[order]
        segments = np.repeat(np.arange(len(cells)), held)
        within = (self.targets.ranks - self.before)[self.open]
        places = settle_targets(
            values,
            aside.weights if len(self.tally.mass) else None,
            order,
            bounds,
            Targets(segments, within),
        )
        runs = np.empty((3, len(places)), np.int64)
        find_runs(values, bounds, places, runs)
        to_rank = found.first[self.open] - bounds[segments]
        found.keys[self.open] = runs[0]
        found.first[self.open], found.last[self.open] = runs[1:] + to_rank
        if len(aside.numbers):
            found.rows[self.open] = aside.numbers[order[places]]
        return found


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
    with_extents: bool  # whether ties make it worth noting each cell's least and greatest key
    budget: int  # rows that may be set aside


def map_cells(source: Source, wanted: Wanted) -> Plan:
    """Shape cells to a sample."""
    # More cells cost time in each pass, and fewer leave more rows to order: √(rows · targets)
    # of them balances the two.
    n = len(source)
    typical = np.array([n // wanted.groups + 1])
    balance = math.isqrt(n * wanted.groups * int(wanted.per_group(typical)[0]))
    sample = source.sample(min(balance // 16 + 64, _MOST_SAMPLED))
    x, groups = without_missing(wanted.view(sample))
    share = np.bincount(groups, minlength=wanted.groups) + 0.5
    rows = (share * (n / share.sum())).astype(np.int64) + 1
    cells = np.sqrt(rows * wanted.per_group(rows).astype(float))
    cells *= np.clip(_CACHED_CELLS / cells.sum(), 2, 4)
    sizes = np.maximum(cells * min(1, _MOST_CELLS / cells.sum()), 2).astype(np.int64)
    budget = min(max(6 * balance, _LEAST_BUDGET), _MOST_BUDGET)
    return Plan(*grid_for_sample(x, groups, sizes), budget)


def count_cells(source: Source, plan: Plan, wanted: Wanted) -> Search:
    """Count, and count again with finer cells, until few enough rows are left to set aside."""
    n = len(source)
    grid, with_extents, budget = plan
    count_type = np.uint32 if n < 2**32 else np.int64
    while True:
        job = Count(wanted.view, grid.cells, grid.size, with_extents, wanted.weighted, count_type)
        search = _trace(grid, source.fold(job), wanted)
        cells, held = search.open_cells()
        counts = search.counts[cells]
        allowed = max(budget, 16 * len(search.places))
        if counts.sum(dtype=np.int64) <= allowed:
            return search
        if with_extents:
            goal = allowed / 2 / len(search.places)
            crowded = counts > goal * held
            sizes = np.clip(8.0 * counts[crowded] / goal, 16, 1 << 16).astype(np.int64)
            grid = grid.refined(cells[crowded], search.tally.extents, sizes, n)
        with_extents = True


def without_missing(rows: Rows) -> tuple[Array, Array]:
    """The values and groups of the rows that have nothing missing."""
    order = np.empty(len(rows.x), np.int32)
    order = order[: max(usable_rows(order, rows.x, rows.y, rows.weights, rows.timed), 0)]
    if not len(rows.groups):
        return rows.x[order], np.zeros(len(order), np.int32)
    order = order[rows.groups[order] > NO_LABEL]
    return rows.x[order], rows.groups[order]


def _trace(grid: Grid, tally: Tally, wanted: Wanted) -> Search:
    by_cell = reduce(np.add, tally.units, tally.carried)
    counts = by_cell[grid.in_order].astype(float)
    sizes = np.add.reduceat(counts, grid.bounds[:-1]).astype(np.int64)
    mass = tally.mass[grid.in_order] if wanted.weighted else counts
    targets = wanted.targets(np.add.reduceat(mass, grid.bounds[:-1]) if wanted.weighted else sizes)
    places, before = _cover(mass, grid.bounds, targets)
    is_open = np.ones(len(places), bool)
    if len(tally.extents) and not wanted.by_row:
        low, high = extremes_of(tally.extents[grid.leaves[places]])
        is_open = low != high
    return Search(grid, tally, by_cell, sizes, targets, places, before, is_open)


def settle_targets(
    values: Array, weights: Array | None, order: Array, bounds: Array, targets: Targets
) -> Array:
    """Reorder the segments of `values`, and their rows in `order`; return the targets' places."""
    if weights is not None:
        arrange(values, order, bounds, np.arange(len(order)))
        return _cover(weights[order], bounds, targets)[0]
    places = bounds[targets.groups] + targets.ranks.astype(np.int64)
    arrange(values, order, bounds, places)
    return np.asarray(places)


def _cover(mass: Array, bounds: Array, targets: Targets) -> tuple[Array, Array]:
    places = np.empty(len(targets.ranks), np.int64)
    before = np.empty(len(targets.ranks))
    find_positions(mass, bounds, targets.groups, targets.ranks.astype(float), places, before)
    return places, before
