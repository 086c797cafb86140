"""The tree of cells: shaping it to a sample, and dividing cells that prove crowded."""

from dataclasses import dataclass

import numpy as np

from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES, NO_FLOATS, NO_NUMBERS
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.blocking import NO_BLOCKING, slots_under
from blockband.kernels.cells import NO_CELLS, RAMP, SPLIT, SPLITS, ZOOMS, Cells, span_splits
from blockband.kernels.counting import extremes_of
from blockband.kernels.numbers import keys_of, offsets_of
from blockband.kernels.ramps import REACH, SPAN, WORTH_A_RAMP, fit_ramps
from blockband.kernels.rows import FIRST_CELL, Rows
from blockband.passes.indexes import commonest, grouped, running_total

_MOST_RAMPS = 24
_HOPELESS = 8.0  # a cost at which ramps have failed, and zooms must do the work
_FAIR_FOR_GROUPS = 2.5
_HEAVY = 8  # a burden beyond which ramps over keys are worth a try
_KEYS_AS_RAMPS = 3  # the work of turning floats into keys
_MOST_LEVELS = 3  # of zooms
_CROWD = 6  # sample rows in one cell; there are several cells to each sample row
_FEW_TO_FIT = 8


@dataclass(slots=True)
class Grid:
    """Cells, and the order of the leaves, which are the cells that have no child."""

    cells: Cells
    size: int
    leaves: Array | None  # by group, then by x; None while that is the order of all the cells
    bounds: Array  # group g has the leaves at places bounds[g] … bounds[g + 1] − 1

    @classmethod
    def fitted(cls, values: Array, segments: Array, sizes: Array) -> "Grid":
        """Ramps for each group's segment of sorted values. `segments` has the starts and the stops.

        A group gets from one to two times its size in cells: more, the less even they are.
        """
        cells, cost = _roots(values, segments, sizes, by_key=values.dtype.kind != "f")
        if not cells.by_key and _burden(cells, cost) > _HEAVY:
            other = _roots(values, segments, sizes, by_key=True)
            cells, cost = min((cells, cost), other, key=lambda fit: _burden(*fit))
        if cost >= _HOPELESS:
            cells, cost = _roots(values, segments, sizes, cells.by_key, most=1)[0], 0.0
        sizes = (sizes * min(max(cost / 1.5, 1), 2)).astype(np.int64)
        bounds = _number(cells.roots, sizes, FIRST_CELL)
        return cls(cells, int(bounds[-1]), None, bounds - FIRST_CELL)

    @property
    def in_order(self) -> Array | slice:
        """The leaves, as an index."""
        return slice(FIRST_CELL, None) if self.leaves is None else self.leaves

    def leaves_at(self, places: Array) -> Array:
        return places + FIRST_CELL if self.leaves is None else self.leaves[places]

    def cells_of(self, rows: Rows) -> Array:
        return slots_under(NO_BLOCKING._replace(cells=self.cells), rows)

    def zoomed(self, crowded: Array, values: Floats, segments: Array, sizes: Array) -> "Grid":
        """With a ramp under each crowded leaf, fitted to its segment of the values."""
        ramps, _ = _ramps(values, segments, 1)
        bounds = _number(ramps, sizes, self.size)
        old = self.cells
        cells = old._replace(zooms=np.append(old.zooms, ramps), levels=old.levels + 1)
        return self._divided(
            cells, crowded, ZOOMS * np.arange(len(old.zooms), len(cells.zooms)), bounds
        )

    def refined(self, crowded: Array, extents: Array, sizes: Array, n: int) -> "Grid":
        """With crowded leaves split by key or, where they hold one value, by row number."""
        old = self.cells.splits
        splits = np.zeros(len(crowded), SPLIT)
        low, high = extremes_of(extents[crowded])
        splits["by_row"] = tied = low == high
        parent = old[old["base"].searchsorted(crowded, "right") - 1]
        step = parent["first"] + crowded - parent["base"]
        first_row = np.where(parent["by_row"], step << parent["shift"], 0)
        last_row = np.where(parent["by_row"], ((step + 1) << parent["shift"]) - 1, n)
        span_splits(splits, np.where(tied, first_row, low), np.where(tied, last_row, high), sizes)
        bounds = self.size + running_total(splits["last"] - splits["first"] + 1)
        splits["base"] = bounds[:-1]
        cells = self.cells._replace(splits=np.append(old, splits))
        return self._divided(
            cells, crowded, SPLITS * np.arange(len(old), len(cells.splits)), bounds
        )

    def _divided(self, cells: Cells, crowded: Array, added: Array, bounds: Array) -> "Grid":
        """With these children, and their cells, under these leaves, which come in their order."""
        children = np.zeros(bounds[-1], np.int32)
        children[: len(cells.children)] = cells.children
        children[crowded] = added
        first = self.leaves_at(np.arange(self.bounds[-1]))
        places = np.flatnonzero(children[first])
        widths = np.ones(len(first), np.int64)
        first[places] = bounds[:-1]
        widths[places] = np.diff(bounds)
        starts = running_total(widths)
        leaves = np.repeat(first - starts[:-1], widths) + np.arange(starts[-1])
        return Grid(cells._replace(children=children), len(children), leaves, starts[self.bounds])


def _roots(
    values: Array, segments: Array, sizes: Array, by_key: bool, most: int = _MOST_RAMPS
) -> tuple[Cells, float]:
    """As few ramps as will do, and their cost. Those of groups take a row longer, so are fewer."""
    origin = int(keys_of(values[len(values) // 2, None])[0]) if by_key else 0
    cells = NO_CELLS._replace(by_key=by_key, origin=origin)
    values = _as_ramps_see(cells, values)
    for tried in [most] if len(sizes) == 1 or most == 1 else [1, 2, 4]:
        ramps, costs = _ramps(values, segments, tried)
        if (cost := costs.clip(max=2 * _HOPELESS) @ sizes / sizes.sum()) < _FAIR_FOR_GROUPS:
            break
    used = np.count_nonzero(ramps["scale"].any(axis=0))
    return cells._replace(roots=ramps[:, :used].copy()), cost


def _burden(cells: Cells, cost: float) -> float:
    """The work that a map makes, in ramps. Where it is hopeless, zooms do best on x itself."""
    if cost >= _HOPELESS:
        return 100.0 + cells.by_key
    return float(cells.roots.shape[1] + _KEYS_AS_RAMPS * cells.by_key + cost**2 / WORTH_A_RAMP)


def _as_ramps_see(cells: Cells, values: Array) -> Floats:
    return offsets_of(values, cells.origin) if cells.by_key else values.clip(-REACH, REACH)


def _ramps(values: Floats, segments: Array, most: int) -> tuple[Array, Floats]:
    ramps, costs = np.zeros((segments.shape[1], most), RAMP), np.empty(segments.shape[1])
    fit_ramps(ramps, costs, values, segments, np.empty(most, SPAN), np.empty((3, len(values))))
    return ramps, costs


def _number(ramps: Array, sizes: Array, first_cell: int) -> Array:
    """Make each row of ramps rise by its size, and return the bounds of their cells."""
    bounds = first_cell + running_total(sizes + 1)
    ramps["scale"] *= sizes[:, None]
    ramps["base"][:, 0] = bounds[:-1]
    return bounds


def bare_rows(x: Array, groups: Array = NO_CODES, weights: Array = NO_FLOATS) -> Rows:
    """Values to rank, with no y."""
    x, groups = frozen(x, x.dtype), frozen(groups, NO_CODES.dtype)
    return Rows(x, NO_FLOATS, frozen(weights, NO_FLOATS.dtype), groups, NO_NUMBERS, 0, False)


def sorted_by_group(x: Array, groups: Array, size: int) -> tuple[Rows, Array]:
    """The values in order of group and then of x, and where each group's begin."""
    if size == 1:
        return bare_rows(np.sort(x)), np.array([0, len(x)])
    by_x = x.argsort()
    order, bounds = grouped(groups[by_x], size)
    return bare_rows(x[by_x[order]], groups[by_x[order]]), bounds


def grid_for_sample(sample: Rows, bounds: Array, sizes: Array) -> Grid:
    """A grid with at least sizes[g] cells for group g, from a sample `sorted_by_group`."""
    values = sample.x
    models, segments = values, np.stack([bounds[:-1], bounds[1:]])
    if (scant := np.diff(bounds) < _FEW_TO_FIT).any():
        # A group that the sample barely met borrows the shape of all the groups together.
        pooled = np.sort(values[:: len(values) // 32 + 1])
        pooled = pooled if len(pooled) else np.zeros(1, values.dtype)
        models = np.concatenate([values, pooled])
        segments[:, scant] = [[len(values)], [len(models)]]
    grid = Grid.fitted(models, segments, sizes)
    values = _as_ramps_see(grid.cells, values)
    for _ in range(_MOST_LEVELS if len(values) else 0):
        finer = _zoom_on_crowds(grid, sample, values, sizes.sum() / len(values))
        if finer is None:
            break
        grid = finer
    return grid


def _zoom_on_crowds(grid: Grid, sample: Rows, values: Floats, cells_per_row: float) -> Grid | None:
    """Give ramps to the cells where different values crowd, if that is much of the sample."""
    cells = grid.cells_of(sample)
    crowd = _CROWD * int(1 + 1 / cells_per_row)
    crowding = (cells[crowd:] == cells[:-crowd]) & (values[crowd:] != values[:-crowd])
    if np.count_nonzero(crowding) <= len(cells) // 100:
        return None
    bounds, _, hits = commonest(cells, values)
    strays = np.diff(bounds) - hits
    chosen = np.flatnonzero(strays >= crowd)
    if strays[chosen].sum() <= len(cells) // 50:
        return None
    sizes = np.maximum(strays[chosen] * cells_per_row, 16).astype(np.int64)
    return grid.zoomed(cells[bounds[chosen]], values, bounds[[chosen, chosen + 1],], sizes)
