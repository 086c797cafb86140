"""The tree of cells: shaping it to a sample, and dividing cells that prove crowded."""

from dataclasses import dataclass

import numpy as np

from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES, NO_FLOATS, NO_NUMBERS
from blockband.kernels.arrays import Array
from blockband.kernels.blocking import NO_CHILDREN, REFINES, ZOOMS, Cells, find_cells
from blockband.kernels.cells import BY_KEY, BY_ROW, NODE, fit_nodes, span_nodes
from blockband.kernels.counting import extremes_of
from blockband.kernels.ordering import arrange
from blockband.kernels.rows import FIRST_CELL, Rows
from blockband.passes.indexes import grouped, run_bounds, running_total

_CROWD = 6  # sample rows in one cell; there are several cells to each sample row
_FEW_TO_FIT = 8


@dataclass(slots=True)
class Grid:
    """Cells, and the order of the leaves, which are the cells that have no node of their own."""

    cells: Cells
    size: int
    leaves: Array  # by group, then by x
    bounds: Array  # group g has leaves[bounds[g]:bounds[g + 1]]

    @classmethod
    def fitted(cls, values: Array, starts: Array, stops: Array, sizes: Array) -> "Grid":
        """One node to a group, shaped to the sorted values[start:stop]."""
        nodes = np.zeros(len(sizes), NODE)
        straight = fit_nodes(nodes, values, starts, stops, sizes)
        bounds = _number(nodes, FIRST_CELL)
        size = int(bounds[-1])
        cells = Cells(nodes, len(nodes) == 1, straight, NO_CHILDREN, 0, False)
        return cls(cells, size, np.arange(FIRST_CELL, size), bounds - FIRST_CELL)

    @property
    def in_order(self) -> Array | slice:
        """`leaves` as an index, which is a quick one while no cell has a node of its own."""
        return self.leaves if len(self.cells.children) else slice(FIRST_CELL, None)

    def cells_of(self, rows: Rows) -> Array:
        cells = np.empty(len(rows.x), np.int32)
        find_cells(cells, self.cells, rows)
        return cells

    def divided(self, crowded: Array, nodes: Array, zoom: bool) -> "Grid":
        """With these nodes under these leaves, which are given in their order."""
        bounds = _number(nodes, self.size)
        children = np.zeros(bounds[-1], np.int32)
        children[: len(self.cells.children)] = self.cells.children
        children[crowded] = (len(self.cells.nodes) + np.arange(len(nodes))) * (
            ZOOMS if zoom else REFINES
        )
        places = np.flatnonzero(children[self.leaves])
        first = self.leaves.copy()
        widths = np.ones(len(self.leaves), np.int64)
        first[places] = bounds[:-1]
        widths[places] = np.diff(bounds)
        starts = running_total(widths)
        leaves = np.repeat(first - starts[:-1], widths) + np.arange(starts[-1])
        cells = self.cells._replace(
            nodes=np.concatenate([self.cells.nodes, nodes]),
            children=children,
            zooms=self.cells.zooms + zoom,
            refined=not zoom,
        )
        return Grid(cells, len(children), leaves, starts[self.bounds])

    def refined(self, crowded: Array, extents: Array, sizes: Array, n: int) -> "Grid":
        """With crowded leaves divided by key or, where they hold one value, by row number."""
        nodes = np.zeros(len(crowded), NODE)
        low, high = extremes_of(extents[crowded])
        tied = low == high
        nodes["knee"] = np.where(tied, BY_ROW, BY_KEY)
        parent = self.cells.nodes[self.cells.nodes["base"].searchsorted(crowded, "right") - 1]
        step = parent["first"] + crowded - parent["base"] - 1
        nested = parent["knee"] == BY_ROW
        first_row = np.where(nested, step << parent["shift"], 0)
        last_row = np.where(nested, ((step + 1) << parent["shift"]) - 1, n)
        span_nodes(nodes, np.where(tied, first_row, low), np.where(tied, last_row, high), sizes)
        return self.divided(crowded, nodes, zoom=False)


def _number(nodes: Array, first_cell: int) -> Array:
    bounds = first_cell + running_total(nodes["last"] - nodes["first"] + 2)
    nodes["base"] = nodes["floor"] = bounds[:-1]
    nodes["ceiling"] = bounds[1:] - 1
    return bounds


def bare_rows(x: Array, groups: Array = NO_CODES, weights: Array = NO_FLOATS) -> Rows:
    """Values to rank, with no y."""
    x, groups = frozen(x, x.dtype), frozen(groups, NO_CODES.dtype)
    return Rows(x, NO_FLOATS, frozen(weights, NO_FLOATS.dtype), groups, NO_NUMBERS, 0, False)


def grid_for_sample(x: Array, groups: Array, sizes: Array) -> tuple[Grid, bool]:
    """A grid with about sizes[g] cells for group g, and whether the sample shows many ties."""
    if not len(x):
        x, groups = np.zeros(1, x.dtype), np.zeros(1, np.int32)
    values, bounds = _sorted_by_group(x, groups, len(sizes))
    starts = bounds[:-1]
    stops = bounds[1:]
    models = values
    if len(sizes) > 1 and (scant := stops - starts < _FEW_TO_FIT).any():
        # A group that the sample barely met borrows the shape of all the groups together.
        pooled, _ = _sorted_by_group(x[:: len(x) // 32 + 1], NO_CODES, 1)
        models = np.concatenate([values, pooled])
        starts, stops = np.where(scant, len(x), starts), np.where(scant, len(models), stops)
    repeats = np.count_nonzero(values[1:] == values[:-1]) / len(values)
    if repeats > 0.5:  # cells that hold one value need no ordering, however many rows they have
        sizes = sizes // 4 + 2
    grid = Grid.fitted(models, starts, stops, sizes)
    sample = bare_rows(values, np.repeat(np.arange(len(sizes)), np.diff(bounds)))
    for _ in range(3):
        finer = _divide_crowds(grid, sample, sizes.sum() / len(values))
        if finer is None:
            break
        grid = finer
    return grid, bool(repeats > 1 / 8)


def _sorted_by_group(x: Array, groups: Array, size: int) -> tuple[Array, Array]:
    order, bounds = grouped(groups if size > 1 else np.zeros(len(x), np.int32), size)
    values = x[order]
    arrange(values, order, bounds, np.arange(len(values)))
    return values, bounds


def _divide_crowds(grid: Grid, sample: Rows, cells_per_row: float) -> Grid | None:
    """Give nodes to the cells where a sorted sample crowds, if that is much of it."""
    cells = grid.cells_of(sample)
    values = sample.x
    crowd = _CROWD * int(1 + 1 / cells_per_row)
    if np.count_nonzero(cells[crowd:] == cells[:-crowd]) <= len(cells) // 100:
        return None
    bounds = run_bounds(cells)
    starts, stops = bounds[:-1], bounds[1:]
    counts = stops - starts
    mixed = values[starts] != values[stops - 1]
    chosen = (counts > crowd) & mixed
    if counts[chosen].sum() <= len(cells) // 50:
        return None
    nodes = np.zeros(np.count_nonzero(chosen), NODE)
    sizes = np.maximum(counts[chosen] * cells_per_row, 16).astype(np.int64)
    fit_nodes(nodes, values.copy(), starts[chosen], stops[chosen], sizes)
    return grid.divided(cells[starts[chosen]], nodes, zoom=True)
