"""Exact quantiles of y in each slot: the same search as for block cuts, with slots as groups."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from blockband.arrays import Array, Floats
from blockband.engines.grid import Grid
from blockband.engines.layout import Layout
from blockband.engines.ranks import Targets, Wanted, narrow
from blockband.engines.source import CHUNK, Job, Source
from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES, NO_FLOATS, NO_NUMBERS, Table
from blockband.kernels.numbers import values_of
from blockband.kernels.rows import FIRST_SLOT, Rows

# A weighted level that lands on a step of the distribution takes the value at that step, however
# the sums happened to round.
_STEP_TOLERANCE = 1e-12


@dataclass(frozen=True)
class ByY:
    layout: Layout
    y: int
    x_only = False

    def __call__(self, chunk: Table) -> Rows:
        slots = self.layout.slots_of(rows := chunk.rows(self.y))
        slots -= FIRST_SLOT
        values = rows.y if rows.y.dtype.kind == "f" else chunk.ys[self.y].floats()
        weights = NO_FLOATS if chunk.weights is None else rows.weights
        return Rows(values, NO_FLOATS, weights, frozen(slots, slots.dtype), NO_NUMBERS, 0, False)


Collected = list[tuple[Array, Array, Array]]


@dataclass
class Collect(Job[Collected]):
    """The values, weights and groups of the rows in chosen cells."""

    view: ByY
    grid: Grid
    chosen: Array

    def chunk_rows(self, table: Table) -> int:
        return CHUNK

    def start(self) -> Collected:
        return []

    def add(self, state: Collected, chunk: Table) -> None:
        rows = self.view(chunk)
        kept = np.flatnonzero(self.chosen.take(self.grid.cells_of(rows)))
        weights = rows.weights[kept] if len(rows.weights) else rows.weights
        state.append((rows.x[kept], weights, rows.groups[kept]))

    def merge(self, state: Collected, later: Collected) -> Collected:
        state += later
        return state


def find_quantiles(source: Source, layout: Layout, y: int, levels: Floats) -> Floats:
    """Slots × levels, with NaN in empty slots."""
    weighted = source.head().weights is not None
    view, slots = ByY(layout, y), layout.size - FIRST_SLOT
    guess = partial(np.full_like, fill_value=len(levels))
    plans: list[tuple[Array, Array]] = []

    def targets(totals: Array) -> Targets:
        ranks = _ranks(totals[totals > 0], levels, weighted)
        plans.append((ranks, ranks.argsort(axis=1, kind="stable")))
        groups = np.repeat(np.flatnonzero(totals > 0), ranks.shape[1])
        return Targets(groups, np.take_along_axis(*plans[-1], axis=1).ravel())

    search = narrow(source, Wanted(view, slots, guess, targets, weighted))
    chosen = np.zeros(search.grid.size, bool)
    chosen[search.open_cells()[0]] = True
    parts = source.fold(Collect(view, search.grid, chosen)) if chosen.any() else []
    empty = (NO_FLOATS, NO_FLOATS, NO_CODES)
    x, weights, groups = (
        frozen(np.concatenate(part), part[0].dtype) for part in zip(empty, *parts, strict=True)
    )
    found = search.finish(Rows(x, NO_FLOATS, weights, groups, NO_NUMBERS, 0, False))
    ranks, order = plans[-1]
    values = np.empty(ranks.shape)
    np.put_along_axis(values, order, values_of(found.keys, x.dtype).reshape(ranks.shape), axis=1)
    result = np.full((layout.size, len(levels)), np.nan)
    filled = search.sizes > 0
    result[FIRST_SLOT:][filled] = (
        values if weighted else _interpolated(values, search.sizes[filled], levels)
    )
    return result


def _ranks(totals: Array, levels: Floats, weighted: bool) -> Array:
    if weighted:
        return np.outer(totals, levels * (1 - _STEP_TOLERANCE))
    exact = np.outer(totals - 1, levels)
    return np.hstack([np.floor(exact), np.ceil(exact)])


def _interpolated(neighbours: Floats, sizes: Array, levels: Floats) -> Floats:
    """NumPy's default rule, stepping from the nearer neighbour as it does."""
    low, high = np.hsplit(neighbours, 2)
    way = np.outer(sizes - 1, levels) % 1
    return np.where(way < 0.5, low + (high - low) * way, high - (high - low) * (1 - way))
