"""Exact quantiles of y in each slot: the same search as for block cuts, with slots as groups."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from blockband.core.blocks import Figure
from blockband.core.limits import require_quantile_room
from blockband.inputs.arrays import unit_of
from blockband.inputs.table import NO_CODES, NO_FLOATS, Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.numbers import keys_of, values_of
from blockband.kernels.rows import FIRST_SLOT, Rows
from blockband.passes.grid import Grid, bare_rows
from blockband.passes.indexes import grouped
from blockband.passes.layout import Layout
from blockband.passes.moments import Blocked
from blockband.passes.ranks import Wanted, count_cells, map_cells
from blockband.passes.search import Targets, settle_targets
from blockband.sources.source import CHUNK, Job, Source

# A weighted level that lands on a step of the distribution takes the value at that step, however
# the sums happened to round.
_STEP_TOLERANCE = 1e-12
AT_ONCE = 120_000  # rows in memory, up to which ordering them all beats counting them first
_ROWS_PER_QUANTILE = 32  # with fewer, the counting passes would set nearly every row aside
_BATCH = 1 << 16  # quantiles that are worked out together


@dataclass(frozen=True)
class ByY:
    layout: Layout
    y: int
    x_only = False

    def __call__(self, chunk: Table) -> Rows:
        slots = self.layout.slots_of(rows := chunk.rows(self.y)) - FIRST_SLOT
        values = rows.y if rows.y.dtype.kind == "f" else chunk.ys[self.y].floats()
        weights = NO_FLOATS if chunk.weights is None else rows.weights
        return bare_rows(values, slots, weights)


Collected = list[tuple[Array, Array, Array]]


@dataclass
class Collect(Job[Collected]):
    """The values, weights and groups of the rows in chosen cells or, with no grid, in any slot."""

    view: ByY
    grid: Grid | None = None
    chosen: Array = field(default_factory=lambda: np.empty(0, bool))
    usual: Array | None = None  # for each cell, NaN or the value whose rows are not wanted

    def chunk_rows(self, table: Table) -> int:
        return 4 * CHUNK

    def start(self) -> Collected:
        return []

    def add(self, state: Collected, chunk: Table) -> None:
        rows = self.view(chunk)
        kept = np.flatnonzero(self._wanted(rows, self.grid) if self.grid else rows.groups >= 0)
        weights = rows.weights[kept] if len(rows.weights) else rows.weights
        state.append((rows.x[kept], weights, rows.groups[kept]))

    def _wanted(self, rows: Rows, grid: Grid) -> Array:
        cells = grid.cells_of(rows)
        wanted: Array = self.chosen.take(cells)
        return wanted if self.usual is None else wanted & (rows.x != self.usual.take(cells))

    def merge(self, state: Collected, later: Collected) -> Collected:
        state += later
        return state


@dataclass
class Ranks:
    """The ranks that the levels need, in slots whose sizes or weights are known only later."""

    levels: Floats  # slots × levels
    weighted: bool
    order: Array = field(init=False)  # of the last targets, among filled slots × ranks

    def targets(self, totals: Array) -> Targets:
        filled = totals.nonzero()[0]
        ranks = _ranks(totals[filled], self.levels[filled], self.weighted)
        self.order = ranks.argsort(axis=1, kind="stable")
        self.order += ranks.shape[1] * np.arange(len(filled))[:, None]
        return Targets(filled.repeat(ranks.shape[1]), ranks.take(self.order.ravel()))

    def fill(self, into: Floats, found: Floats, sizes: Array) -> None:
        """Write the filled slots' quantiles, from the values at the last targets."""
        values = np.empty(self.order.shape)
        values.put(self.order, found)
        filled = sizes.nonzero()[0]
        levels = self.levels[filled]
        into[filled] = values if self.weighted else _interpolated(values, sizes[filled], levels)


@dataclass(frozen=True)
class Quantiles:
    levels: Floats
    name = "quantiles"

    @classmethod
    def at(cls, given: Any, blocks: int = 1) -> "Quantiles":
        """`blocks` is how many there are sure to be."""
        levels = np.atleast_1d(given)
        if levels.dtype.kind not in "fiu" or levels.ndim != 1 or unit_of(given):
            raise TypeError(f"quantiles must be numbers such as [0.025, 0.5, 0.975], not {given!r}")
        if not len(levels) or not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"quantiles must be one or more levels from 0 to 1, not {given!r}")
        require_quantile_room(blocks, len(levels))
        return cls(np.array(levels, float))

    def find(self, source: Source, blocked: Blocked, y: int) -> Figure:
        values = quantiles_in(source, ByY(blocked.layout, y), self.levels)
        levels = self.levels.tolist()
        return Figure([f"q{level:.15g}" for level in levels], values, levels)


def quantiles_in(source: Source, view: ByY, levels: Floats) -> Floats:
    """Slots × levels, of the values that the view gives. Each slot may have its own levels."""
    layout = view.layout
    slots = layout.size - FIRST_SLOT
    count = levels.shape[-1]
    require_quantile_room(slots - layout.outer, count)
    levels = np.broadcast_to(levels, (layout.size, count))[FIRST_SLOT:]
    ranks = Ranks(levels, source.head().weights is not None)
    few = (len(source) <= AT_ONCE and source.whole() is not None) or layout.listed is not None
    dense = len(source) <= min(_ROWS_PER_QUANTILE * slots * count, 2**31 - 1)
    values = np.full((layout.size, count), np.nan)
    if few or dense:
        rows = view(source.head()) if few else _joined(source.fold(Collect(view)))
        _select_at_once(values[FIRST_SLOT:], rows, ranks)
    else:
        _select_in_passes(values[FIRST_SLOT:], source, view, ranks)
    return values


def _select_at_once(into: Floats, rows: Rows, every: Ranks) -> None:
    """Fill slots × levels, a batch of slots at a time: the targets take far more room than that."""
    order, bounds = grouped(rows.groups, len(into))
    weights = rows.weights if every.weighted else None
    step = max(_BATCH // into.shape[1], 1)
    for first in range(0, len(into), step):
        ranks = Ranks(every.levels[first : first + step], every.weighted)
        ends = bounds[first : first + step + 1]
        own = order[ends[0] : ends[-1]]
        keys = keys_of(rows.x.take(own))
        totals = sizes = ends[1:] - ends[:-1]
        if weights is not None:
            totals = np.bincount(rows.groups[own] - first, weights[own], len(sizes))
        places = settle_targets(keys, True, weights, own, ends - ends[0], ranks.targets(totals))
        ranks.fill(into[first:], values_of(keys[places], rows.x.dtype), sizes)


def _select_in_passes(into: Floats, source: Source, view: ByY, ranks: Ranks) -> None:
    guess = partial(np.full_like, fill_value=into.shape[1])
    wanted = Wanted(view, len(into), guess, ranks.targets, ranks.weighted)
    search = count_cells(source, map_cells(source, wanted), wanted)
    chosen = np.zeros(search.grid.size, bool)
    chosen[search.open_cells()[0]] = True
    job = Collect(view, search.grid, chosen)
    if len(search.ties.cells):
        job.usual = np.full(search.grid.size, np.nan)
        job.usual[search.ties.cells] = search.ties.rows.x
    aside = _joined(source.fold(job) if chosen.any() else [])
    ranks.fill(into, values_of(search.finish(aside).keys, aside.x.dtype), search.sizes)


def _joined(parts: Collected) -> Rows:
    empty = (NO_FLOATS, NO_FLOATS, NO_CODES)
    x, weights, groups = map(np.concatenate, zip(empty, *parts, strict=True))
    return bare_rows(x, groups, weights)


def _ranks(totals: Array, levels: Floats, weighted: bool) -> Array:
    if weighted:
        return totals[:, None] * (levels * (1 - _STEP_TOLERANCE))
    exact = (totals[:, None] - 1) * levels
    return np.concatenate([np.floor(exact), np.ceil(exact)], axis=1)


def _interpolated(neighbours: Floats, sizes: Array, levels: Floats) -> Floats:
    """NumPy's default rule, stepping from the nearer neighbour as it does."""
    low, high = neighbours[:, : levels.shape[1]], neighbours[:, levels.shape[1] :]
    way = (sizes[:, None] - 1) * levels % 1
    gap = high - low
    return np.asarray(np.where(way < 0.5, low + gap * way, high - gap * (1 - way)))
