"""The shortcut for few rows in memory, or many small groups of them: one argsort each."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from blockband.arrays import Array
from blockband.engines.counts import (
    Wish,
    checked_count,
    group_counts,
    require_room,
    wishes,
)
from blockband.engines.indexes import grouped, running_total
from blockband.engines.layout import Layout, as_listed
from blockband.engines.measure import Measured
from blockband.engines.ranks import without_missing
from blockband.engines.source import CHUNK
from blockband.engines.threads import map_in_order
from blockband.errors import blamed_on
from blockband.inputs.table import Table
from blockband.kernels.direct import measure_groups, measure_rows, measure_same_blocks
from blockband.kernels.rows import FIRST_SLOT
from blockband.kernels.state import STATE
from blockband.moments import Blocks, range_error

SMALL = 120_000  # rows, up to which one argsort beats the passes
_MANY_GROUPS = 200  # beyond which the passes' tables no longer fit the cache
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


def usable_sizes(table: Table, y: int) -> Array:
    """How many rows of each group have nothing missing."""
    return np.bincount(without_missing(table.rows(y))[1], minlength=table.group_count)


def measure_ungrouped(
    table: Table, ys: Sequence[int], blocks: Wish, split: bool
) -> Iterator[tuple[Blocks, Array]]:
    """For each y: its blocks, and their rows in order. Those ys that lack no row share an order."""
    size, axis, weighted = len(table), table.x.axis, table.weights is not None
    most, complete = checked_count(blocks, size, size), None
    wanted = 0 if blocks is None else most
    for y in ys:
        rows, names = table.rows(y), (table.x.name, table.ys[y].name)
        columns, states = (rows.x, rows.y, rows.weights, rows.timed), np.zeros(most, STATE)
        n = -1
        if complete:
            model, order = complete
            n, filled, fault = measure_same_blocks(states, model, order, *columns)
        if n < 0:
            order = np.empty(size, np.int32)
            n, filled, fault = measure_rows(states, order, *columns, wanted, split)
        if n == size:
            complete = states[:filled], order
        elif n < 0:
            table.refuse()
        else:
            with blamed_on(names[1] if len(ys) > 1 else None):
                checked_count(blocks, size, n)
        if fault:
            raise range_error(fault, *names)
        yield Blocks(states[:filled], axis, *names, weighted, size - n, split), order[:n]


def measure(
    table: Table, ys: Sequence[int], blocks: Wish, split: bool, threads: int, with_slots: bool
) -> Iterator[Measured]:
    """For each y, in slots. Only `with_slots` can their layouts tell a row's."""
    if table.groups is not None:
        for y in ys:
            yield _measure_groups(table, y, blocks, split, threads, with_slots)
        return
    for found, order in measure_ungrouped(table, ys, blocks, split):
        states = np.zeros(FIRST_SLOT + len(found.states), STATE)
        states[FIRST_SLOT:] = found.states
        starts, stops = np.array([[FIRST_SLOT], [len(states)]])
        layout = as_listed(starts, stops, states["count"], order, len(table))
        yield Measured(layout, states, np.array([found.dropped]))


def _measure_groups(
    table: Table, y: int, blocks: Wish, split: bool, threads: int, with_slots: bool
) -> Measured:
    rows, groups = table.rows(y), table.group_count
    order, bounds = grouped(rows.groups, groups)
    sizes, wanted = bounds[1:] - bounds[:-1], wishes(blocks, groups)
    starts = FIRST_SLOT + running_total(group_counts(blocks, sizes))
    require_room(int(starts[-1]) - FIRST_SLOT)
    states, (usable, filled) = np.zeros(starts[-1], STATE), np.zeros((2, groups), np.int64)

    def work(stretch: tuple[int, int]) -> None:
        own, ends = slice(*stretch), bounds[stretch[0] : stretch[1] + 1]
        outputs = states, starts[own], usable[own], filled[own]
        measure_groups(*outputs, wanted[own], order, ends, rows, split, with_slots)

    cuts = sorted({0, *bounds.searchsorted(np.arange(0, len(order), CHUNK // 4)).tolist(), groups})
    map_in_order(work, pairwise(cuts), threads)
    if len(order) < len(rows.x) or usable.min() < 0:  # inf counts even without a label
        table.refuse_if_wrong()
    starts, stops = starts[:-1], starts[:-1] + filled
    if with_slots:
        layout = as_listed(starts, stops, states["count"], order[order >= 0], len(table))
    else:
        layout = Layout(starts, stops, len(states))
    return Measured(layout, states, sizes - usable)
