"""Blocks between given edges, which all groups share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from blockband.core.axis import Axis
from blockband.core.limits import require_room
from blockband.core.states import counts_in, taken
from blockband.inputs.column import Column
from blockband.inputs.edges import Edges, as_compared, as_edges, place_edges
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.kernels.blocking import NO_BLOCKING, SLACK, Blocking, slots_under
from blockband.kernels.cells import NO_CELLS, RAMP
from blockband.kernels.numbers import keys_of
from blockband.kernels.rows import FIRST_CELL, FIRST_SLOT
from blockband.passes.grid import Grid, bare_rows
from blockband.passes.layout import BEFORE_ALL_ROWS, PAST_ALL_ROWS, Layout, blocking_on, with_cuts
from blockband.passes.moments import Accumulate, Blocked, tabled
from blockband.rules.counts import require_alone
from blockband.sources.source import Source


@dataclass(slots=True)
class OnEdges:
    edges: Edges
    compared: Callable[[Array, Column], Array] = as_compared

    @classmethod
    def asked(cls, options: Mapping[str, Any]) -> "OnEdges | None":
        if options["edges"] is None:
            return None
        require_alone(options, "edges", "blocks")
        edges = as_edges(options["edges"])
        require_room(len(edges.values) - 1)
        return cls(edges)

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> list[Blocked]:
        head = typed_head(source, self.edges.time_axis)
        edges = self.edges.for_x(head.x)
        layout = layout_on(self.compared(edges, head.x), head.x.axis, head.group_count)
        totals = source.fold(Accumulate(layout, ys, head.group_count))
        slots, bounds = _inner_slots(len(edges) - 1, head.group_count)
        found = []
        for y, records, dropped in zip(ys, totals.records, totals.dropped, strict=True):
            blocks = tabled(head, y, taken(records, slots), bounds, dropped)
            blocks.edges = edges
            blocks.outside = rows_outside(records, head.group_count)
            found.append(Blocked(blocks, layout, slots))
        return found


def typed_head(source: Source, axis: Axis | None) -> Table:
    """The source's head. If its x has no type to go by, it takes that of this time axis."""
    head = source.head()
    if axis and source.whole() is not None and is_untyped(head.x):
        head.x = head.x.like(Column("", np.empty(0, axis.dtype), tz=axis.tz))
    return head


def is_untyped(x: Column) -> bool:
    """A batch with no x in it has no type to go by."""
    return x.values.dtype.kind == "f" and x.is_blank()


def _inner_slots(blocks: int, groups: int) -> tuple[Array | slice, Array]:
    """The slots between the edges, and where each group's begin among those."""
    if groups == 1:
        return slice(FIRST_SLOT + 1, -1), np.array([0, blocks])
    slots = FIRST_SLOT + np.arange(groups * (blocks + 2)).reshape(groups, -1)
    return slots[:, 1:-1].ravel(), blocks * np.arange(groups + 1)


def rows_outside(records: Array, groups: int) -> Array:
    """Each group's rows in the slots below and above the edges."""
    counts = counts_in(records)[FIRST_SLOT:].reshape(groups, -1)
    return np.asarray(counts[:, 0] + counts[:, -1])


def layout_on(edges: Array, axis: Axis, groups: int) -> Layout:
    """Each group has a slot for each block, one below them and one above."""
    require_room((len(edges) - 1) * groups)
    if edges.dtype.kind == "O" or len(edges) > 4096:
        return _layout(edges, axis, groups)
    return _known_layout(edges.tobytes(), edges.dtype, axis, groups)


@lru_cache(maxsize=8)  # a stream of small chunks brings the same edges again and again
def _known_layout(content: bytes, dtype: np.dtype[Any], axis: Axis, groups: int) -> Layout:
    return _layout(np.frombuffer(content, dtype), axis, groups)


def _layout(edges: Array, axis: Axis, groups: int) -> Layout:
    values, falls_short = place_edges(edges, axis)
    width = len(values) + 1
    keys = keys_of(values)
    rows = np.where(falls_short, PAST_ALL_ROWS, BEFORE_ALL_ROWS)
    blocking = _if_even(values) or _with_table(values, falls_short)
    blocking = with_cuts(blocking, FIRST_SLOT + np.arange(1, width), keys, rows, FIRST_SLOT + width)
    blocking = blocking._replace(stride=width if groups > 1 else 0)
    return Layout(FIRST_SLOT + width * groups, blocking, outer=2 * groups)


def _if_even(edges: Array) -> Blocking | None:
    """Evenly spaced floats need no table, only one ramp whose cells' upper bits are the slots."""
    first, last, blocks = float(edges[0]), float(edges[-1]), len(edges) - 1
    shift = min(30 - (FIRST_SLOT + blocks + 2).bit_length(), 20)
    margin = (last - first) / blocks / 4
    if edges.dtype.kind != "f" or shift < 8 or not 1e-290 < margin < 1e290:
        return None
    quarter = 1 << shift - 2
    starts = (FIRST_SLOT + 1 + np.arange(blocks + 1)) << shift
    expected = np.r_[starts[0] - quarter, starts, starts[-1] + quarter]
    probes = np.r_[first - margin, edges, last + margin]
    ramp = np.array([[(probes[0], probes[-1], quarter / margin, expected[0])]], RAMP)
    blocking = NO_BLOCKING._replace(cells=NO_CELLS._replace(roots=ramp))
    is_even = np.abs(slots_under(blocking, bare_rows(probes)) - expected).max() <= SLACK
    return blocking._replace(shift=shift) if is_even else None


def _with_table(values: Array, falls_short: Array) -> Blocking:
    grid, leaves, inside = _grid_for_edges(values, falls_short)
    return blocking_on(grid, np.append(0, leaves), np.append(False, inside))


def _grid_for_edges(values: Array, falls_short: Array) -> tuple[Grid, Array, Array]:
    """A grid, each edge's leaf, and whether the edge lies inside that leaf or at its start."""
    finite = np.nan_to_num(values)
    least, greatest = -np.inf, np.inf
    if values.dtype.kind != "f":
        least, greatest = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
    below = (values == least) & ~falls_short
    above = (values == greatest) & (falls_short | (values.dtype.kind == "f"))
    closed = ~(below | above)
    # Among many, the ends may be far away.
    inner = finite[1:-1] if len(finite) > 3 else finite[closed] if closed.any() else finite
    size = min(max(256 * len(values), 4096), max(1 << 16, 4 * len(values)))
    grid = Grid.fitted(inner, np.array([[0], [len(inner)]]), np.array([size]))
    cells = grid.cells_of(bare_rows(finite))
    leaves, inside = cells - FIRST_CELL, closed
    if values.dtype.kind != "f":
        # The whole numbers on either side of an edge often have a cell each, which needs no search.
        across = grid.cells_of(bare_rows(np.where(falls_short, values + 1, values - 1)))
        apart = np.where(falls_short, across > cells, across < cells)
        leaves, inside = leaves + (apart & falls_short), closed & ~apart
    # An open end parts no rows, so those in the outermost cells need no search either.
    leaves[below], leaves[above] = 0, grid.bounds[-1]
    return grid, leaves, inside
