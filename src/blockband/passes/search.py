"""Wanted ranks, each traced to the cell that holds it, and then to its row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockband.inputs.column import changed_error
from blockband.kernels.arrays import Array
from blockband.kernels.counting import Tally
from blockband.kernels.numbers import keys_of
from blockband.kernels.ordering import LEFT_OUT, arrange, find_positions, find_runs
from blockband.kernels.rows import Rows
from blockband.passes.grid import Grid, bare_rows
from blockband.passes.indexes import grouped, run_bounds, running_total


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


class Ties(NamedTuple):
    """The usual value of some open cells. Its rows need not be seen, since the count gives them."""

    cells: Array
    rows: Rows  # one for each cell


NO_TIES = Ties(np.empty(0, np.int64), bare_rows(np.empty(0)))


@dataclass(slots=True)
class Search:
    grid: Grid
    tally: Tally
    counts: Array  # rows in each cell
    sizes: Array  # rows in each group
    targets: Targets
    places: Array  # among the leaves
    before: Array  # the rank at which that leaf begins
    open: Array  # whether its rows must be seen
    ties: Ties = NO_TIES

    @property
    def cells(self) -> Array:
        return self.grid.leaves_at(self.places)

    def open_cells(self) -> tuple[Array, Array]:
        """The open cells in order, and how many targets each holds."""
        cells = self.cells[self.open]
        bounds = run_bounds(cells)
        return cells[bounds[:-1]], np.diff(bounds)

    def places_among(self, cells: Array) -> Array:
        """For every cell, its place among these; LEFT_OUT for the rest."""
        places = np.full(self.grid.size, LEFT_OUT, np.int32)
        places[cells] = np.arange(len(cells))
        return places

    def without_rows(self) -> Found:
        """The answers for the targets that are not open."""
        cells = self.cells
        first = self.before.astype(np.int64)
        keys = self.tally.extents[cells, 0] if len(self.tally.extents) else np.zeros_like(first)
        return Found(keys, first, first + self.counts[cells] - 1, np.zeros_like(first))

    def finish(self, aside: Rows) -> Found:
        """All the answers, given the rows of the open cells but for their ties."""
        cells, held = self.open_cells()
        # One more row stands for all of each cell's ties.
        own = self.places_among(cells)[np.append(self.grid.cells_of(aside), self.ties.cells)]
        order, bounds = grouped(own, len(cells))
        keys = np.append(keys_of(aside.x), keys_of(self.ties.rows.x))[order]
        rows, weights = self._stood_for(aside, own, cells, np.diff(bounds))
        segments = np.repeat(np.arange(len(cells)), held)
        within = Targets(segments, (self.targets.ranks - self.before)[self.open])
        places = settle_targets(keys, aside.x.dtype.kind == "f", weights, order, bounds, within)
        runs = np.empty((2, len(places)), np.int64)
        find_runs(keys, bounds, segments, places, runs)
        starts, first, stop = bounds[segments], runs[0], runs[1] + 1
        if rows is not None:
            starts, first, stop = running_total(rows[order])[[starts, first, stop],]
        found = self.without_rows()
        to_rank = found.first[self.open] - starts
        found.keys[self.open] = keys[places]
        found.first[self.open], found.last[self.open] = first + to_rank, stop - 1 + to_rank
        if len(aside.numbers) and rows is None:
            found.rows[self.open] = aside.numbers[order[places]]
        return found

    def _stood_for(
        self, aside: Rows, segments: Array, cells: Array, seen: Array
    ) -> tuple[Array | None, Array | None]:
        """How many rows each stands for, and how much weight; None where all stand for one."""
        n = len(aside.x)
        tied = segments[n:]
        unseen = self.counts[cells] - seen
        if (segments < 0).any() or unseen.min(initial=0) < 0 or unseen.sum() > unseen[tied].sum():
            raise changed_error()
        weighted = len(self.tally.mass) > 0
        if not len(tied):
            return None, aside.weights if weighted else None
        rows = np.append(np.ones(n, np.int64), unseen[tied] + 1)
        if not weighted:
            return rows, rows.astype(float)
        rest = self.tally.mass[cells] - np.bincount(segments[:n], aside.weights, len(cells))
        return rows, np.append(aside.weights, rest[tied].clip(np.finfo(float).tiny))


def settle_targets(
    keys: Array,
    floating: bool,
    weights: Array | None,
    order: Array,
    bounds: Array,
    targets: Targets,
) -> Array:
    """Reorder the segments of `keys`, and their rows in `order`; return the targets' places."""
    if weights is not None:
        arrange(keys, floating, order, bounds, np.arange(len(order)))
        return cover(weights[order], bounds, targets)[0]
    places = bounds[targets.groups] + targets.ranks.astype(np.int64)
    arrange(keys, floating, order, bounds, places)
    return np.asarray(places)


def cover(mass: Array, bounds: Array, targets: Targets) -> tuple[Array, Array]:
    """The item of its group's `mass` that each target falls in, and the mass ahead of that item."""
    places = np.empty(len(targets.ranks), np.int64)
    before = np.empty(len(targets.ranks))
    find_positions(mass, bounds, targets.groups, targets.ranks.astype(float), places, before)
    return places, before
