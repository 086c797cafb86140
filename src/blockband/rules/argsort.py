"""Equal counts for few rows in memory, or many small groups of them: one argsort each."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.errors import blamed_on
from blockband.core.limits import require_room
from blockband.core.states import empty_records, range_error, taken
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.kernels.direct import (
    BY_DEFAULT,
    NO_ROW,
    UNMEASURED,
    measure_groups,
    measure_rows,
    measure_same_blocks,
)
from blockband.kernels.rows import FIRST_SLOT
from blockband.passes.indexes import grouped, running_total
from blockband.passes.layout import as_listed
from blockband.passes.moments import Blocked, filled_slots, tabled
from blockband.passes.ranks import without_missing
from blockband.rules.counts import CountRule, Wish, checked_count, group_counts, wishes
from blockband.sources.source import CHUNK, Source
from blockband.sources.threads import map_in_order

SMALL = 120_000  # rows, up to which one argsort beats the passes
_MANY_GROUPS = 200  # beyond which the passes' tables no longer fit the cache
_TASK = CHUNK // 2  # rows
_LARGEST_GROUP = 1 << 22  # rows that can be ordered without keeping Ctrl-C waiting


def suits(table: Table | None) -> bool:
    if table is None:
        return False
    if table.groups is None:
        return len(table) <= SMALL
    if len(table) <= 4 * SMALL:
        return True
    if table.group_count < _MANY_GROUPS or len(table) >= 2**31:
        return False
    step = len(table) // 4096 + 1
    return bool(
        np.bincount(table.groups.values[::step] + np.int64(1)).max() * step <= _LARGEST_GROUP
    )


def block(
    source: Source, ys: Sequence[int], blocks: Wish | CountRule, split: bool, mapped: bool
) -> Iterator[Blocked]:
    """As `EqualCount.block`, for a source that this `suits`."""
    table = source.head()
    if callable(blocks):
        wished = ((y, blocks(_usable_sizes(table, y))) for y in ys)
        return (next(block(source, [y], wish, split, mapped)) for y, wish in wished)
    if table.groups is None:
        return _ungrouped(table, ys, blocks, split, mapped)
    return (_grouped(source, y, blocks, split, mapped) for y in ys)


def _usable_sizes(table: Table, y: int) -> Array:
    """How many rows of each group have nothing missing."""
    return np.bincount(without_missing(table.rows(y))[1], minlength=table.group_count)


def _ungrouped(
    table: Table, ys: Sequence[int], blocks: Wish, split: bool, mapped: bool
) -> Iterator[Blocked]:
    """Those ys that lack no row share one order."""
    size = len(table)
    most = checked_count(blocks, size, size)
    wanted = BY_DEFAULT if blocks is None else most
    complete = None
    for y in ys:
        names = table.x.name, table.ys[y].name
        columns = table.rows(y).columns()
        records = empty_records(most)
        n = UNMEASURED
        if complete:
            model, order = complete
            n, filled, fault = measure_same_blocks(records, model, order, columns)
        if n == UNMEASURED:
            order = np.empty(size, np.int32)
            n, filled, fault = measure_rows(records, order, columns, wanted, split)
        records = records[:filled]
        if n == size:
            complete = records, order
        elif n == UNMEASURED:
            table.refuse()
        else:
            with blamed_on(names[1] if len(ys) > 1 else None):
                checked_count(blocks, size, n)
        if fault:
            raise range_error(fault, *names)
        weighted = table.weights is not None
        found = Blocks(
            records, weighted, table.x.axis, *names, (0, filled), (size - n,), (0,), split
        )
        yield Blocked(found, as_listed(found.count, order[:n], size)) if mapped else Blocked(found)


def _grouped(source: Source, y: int, blocks: Wish, split: bool, mapped: bool) -> Blocked:
    table = source.head()
    rows = table.rows(y)
    groups = table.group_count
    order, bounds = grouped(rows.groups, groups, source.threads)
    sizes = bounds[1:] - bounds[:-1]
    wanted = wishes(blocks, groups)
    starts = FIRST_SLOT + running_total(group_counts(blocks, sizes))
    require_room(int(starts[-1]) - FIRST_SLOT)
    records = empty_records(starts[-1])
    usable = np.zeros(groups, np.int64)

    def work(stretch: tuple[int, int]) -> None:
        own = slice(*stretch)
        ends = bounds[own.start : own.stop + 1]
        outputs = records, starts[own], usable[own]
        room = np.empty((3, ends[-1] - ends[0])), np.empty(sizes[own].max(), np.int32)
        measure_groups(*outputs, wanted[own], order, ends, rows.columns(), room, split, mapped)

    cuts = sorted({0, *bounds.searchsorted(np.arange(0, len(order), _TASK)).tolist(), groups})
    map_in_order(work, pairwise(cuts), source.threads)
    if len(order) < len(rows.x) or usable.min() == UNMEASURED:  # inf counts even without a label
        table.refuse_if_wrong()
    slots, firsts = filled_slots(records, starts)
    found = tabled(table, y, taken(records, slots), firsts, sizes - usable, split)
    if not mapped:
        return Blocked(found)
    return Blocked(found, as_listed(found.count, order[order != NO_ROW], len(table)))
