"""Blocks of nearly equal count in one pass: many fine cells, which are pooled only at the end.

A cell holds the x whose keys, as floats, share their leading bits. A group keeps as many bits as
leave it few enough cells with rows. More rows can only take bits away, so any two tables' cells
nest, and neither the rows' order nor that of the merges can change them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from blockband.core.axis import Axis
from blockband.core.blocks import Blocks
from blockband.core.states import empty_records, require_in_range
from blockband.inputs.column import frozen
from blockband.inputs.table import Table, usable_rows
from blockband.kernels.arrays import Array
from blockband.kernels.leading import ALL_BITS, absorb_at, count_gaps, measure_runs
from blockband.kernels.numbers import keys_of, values_of
from blockband.kernels.rows import NO_LABEL, Columns, Rows
from blockband.passes.indexes import grouped, run_bounds, running_total
from blockband.passes.moments import Blocked, tabled
from blockband.rules.counts import group_counts
from blockband.sources.source import Job, Source

CELLS_PER_BLOCK = 1 << 10
MOST_CELLS = 1 << 21  # over all groups
MOST_FOUND_BLOCKS = MOST_CELLS // 8
_TASK_ROWS = 1 << 20


@dataclass(frozen=True)
class FineCells:
    """The rule gives a table whose blocks are the cells."""

    blocks: int  # the most that a group will be cut into

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> list[Blocked]:
        head = source.head()
        self.require_room(head.group_count)
        return [Blocked(source.fold(_Measure(self, head[:0], y))[0]) for y in ys]

    def merged(self, first: Blocks, second: Blocks) -> Blocks:
        """Of tables with the same groups. One without rows has no say in the axis."""
        self.require_room(first.group_count)
        filled = [own for own in (first, second) if len(own)] or [first]
        axis = filled[0].common_axis(filled[-1])
        parts = [own.on_axis(axis) for own in filled]
        lows, highs = (
            _keys(values_of(np.concatenate(ends), axis.storage), axis)
            for ends in zip(*(own.x_keys for own in parts), strict=True)
        )
        groups = np.concatenate([_group_of_each(own) for own in parts])
        order = lows.argsort(kind="stable")  # which is quick for two sorted runs
        cells = self.cells_of(order, lows, highs, groups, first.group_count)
        places = np.empty(len(order), np.int64)
        places[cells.order] = np.arange(cells.bounds[-1]).repeat(np.diff(cells.starts))
        records = empty_records(cells.bounds[-1])
        for own, its_places in zip(parts, np.split(places, [len(parts[0])]), strict=False):
            absorb_at(records, its_places, own.records)
        require_in_range(records, first.x_name, first.y_name)
        dropped = np.add(first.dropped, second.dropped)
        return replace(first, records=records, axis=axis, bounds=cells.bounds, dropped=dropped)

    def cells_of(
        self, order: Array, lows: Array, highs: Array, groups: Array, count: int
    ) -> "Cells":
        """For items that each span a range of keys, such as rows or finer cells.

        `order` lists them by their `lows`.
        """
        if count > 1:
            order = order.take(grouped(groups.take(order), count)[0])
        groups = groups.take(order) if count > 1 else np.zeros(len(order), np.int32)
        least = lows.take(order)
        greatest = least if highs is lows else highs.take(order)
        apart, spans = np.empty(len(order), np.uint8), np.zeros(count, np.uint8)
        gaps = np.zeros((count, ALL_BITS + 1), np.int64)
        count_gaps(apart, gaps, spans, least, greatest, groups)
        cells = 1 + gaps.sum(1, keepdims=True) - gaps.cumsum(1)  # if so many bits are ignored
        most = min(CELLS_PER_BLOCK * self.blocks, MOST_CELLS // max(count, 1))
        ignored = np.maximum((cells > most).sum(1, np.uint8), spans)
        starts = np.flatnonzero(apart > ignored[groups])
        bounds = groups[starts].searchsorted(np.arange(count + 1))
        return Cells(order, np.append(starts, len(order)), bounds)

    def require_room(self, groups: int) -> None:
        if groups * self.blocks > MOST_FOUND_BLOCKS:
            raise ValueError(
                f"{groups:,} groups × {self.blocks:,} blocks are more than the "
                f"{MOST_FOUND_BLOCKS:,} that one pass can find; use fewer, or give edges"
            )


class Cells(NamedTuple):
    order: Array  # of the items
    starts: Array  # where each cell's begin in that order, and where the last one's end
    bounds: Array  # where each group's cells begin


@dataclass
class _Measure(Job[list[Blocks]]):
    """Its state is one table of cells."""

    rule: FineCells
    model: Table
    y: int
    least_rows = _TASK_ROWS // 2

    def chunk_rows(self, table: Table) -> int:
        return _TASK_ROWS

    def start(self) -> list[Blocks]:
        none = np.zeros(self.model.group_count, np.int64)
        return [tabled(self.model, self.y, empty_records(0), running_total(none), none)]

    def add(self, state: list[Blocks], chunk: Table) -> None:
        chunk.refuse_if_wrong()
        rows, count = chunk.rows(self.y), self.model.group_count
        groups = rows.groups if len(rows.groups) else np.zeros(len(chunk), np.int32)
        usable, keys = usable_rows(rows), _keys(rows.x, chunk.x.axis)
        kept = usable.nonzero()[0]
        order = keys.argsort() if usable.all() else kept.take(keys.take(kept).argsort())
        cells = self.rule.cells_of(order, keys, keys, groups, count)
        records = empty_records(cells.bounds[-1])
        measure_runs(records, _in_order(rows, cells.order), cells.starts)
        dropped = np.bincount(groups[~usable & (groups != NO_LABEL)], minlength=count)
        self.merge(state, [tabled(chunk, self.y, records, cells.bounds, dropped)])

    def merge(self, state: list[Blocks], later: list[Blocks]) -> list[Blocks]:
        (first,), (second,) = state, later
        is_blank = not (len(first) or np.any(first.dropped))
        state[0] = second if is_blank else self.rule.merged(first, second)
        return state


def _keys(x: Array, axis: Axis) -> Array:
    """Those of floats, and for times of seconds, so that they last when x's type widens."""
    if axis.seconds < 1:
        per_second = round(1 / axis.seconds)
        whole, rest = np.divmod(x, per_second)
        values = whole + rest / per_second
    else:
        values = x * axis.seconds
    return keys_of(values)


def _in_order(rows: Rows, order: Array) -> Columns:
    x, y, weights = (
        frozen(own.take(order), own.dtype) if len(own) else own
        for own in (rows.x, rows.y, rows.weights)
    )
    return rows._replace(x=x, y=y, weights=weights).columns()


def _group_of_each(table: Blocks) -> Array:
    return np.arange(table.group_count, dtype=np.int32).repeat(np.diff(table.bounds))


def blocks_from(cells: Blocks, blocks: int | None) -> Blocks:
    """Each cell goes to the block of equal count that its middle row would be in."""
    groups = _group_of_each(cells)
    sizes = cells.totals(cells.count)
    counts = group_counts(blocks, sizes)
    middles = cells.count.cumsum() - cells.count / 2 - running_total(sizes)[groups]
    places = (middles * counts[groups] / sizes[groups]).astype(np.int64)
    starts = run_bounds(places + running_total(counts)[groups])[:-1]
    return replace(
        cells, records=cells.pooled(starts).records, bounds=starts.searchsorted(cells.bounds)
    )
