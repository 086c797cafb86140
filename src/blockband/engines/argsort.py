"""The shortcut for few rows in memory, or many small groups of them: one argsort each."""

from itertools import pairwise

import numpy as np

from blockband.engines.counts import Wish, checked_count, group_counts, require_room, wishes
from blockband.engines.grid import grouped, running_total
from blockband.engines.measure import count_groups
from blockband.engines.source import CHUNK
from blockband.engines.threads import map_in_order
from blockband.inputs.table import Table
from blockband.kernels.direct import measure_blocks, measure_groups, usable_rows
from blockband.kernels.state import STATE
from blockband.moments import Blocks, require_in_range

SMALL = 120_000  # rows, up to which one argsort beats the passes
_MANY_GROUPS = 200  # beyond which the passes' tables no longer fit the cache
_LARGEST_GROUP = 1 << 22  # rows that can be ordered without keeping Ctrl-C waiting


def suits(table: Table) -> bool:
    if table.controls or table.clusters is not None:
        return False
    if table.groups is None:
        return len(table) <= SMALL
    if len(table) <= 4 * SMALL:
        return True
    if count_groups(table) < _MANY_GROUPS or len(table) >= 2**31:
        return False
    step = len(table) // 4096 + 1
    return bool(np.bincount(table.groups.values[::step] + 1).max() * step <= _LARGEST_GROUP)


def measure(table: Table, y: int, blocks: Wish, split: bool, threads: int) -> list[Blocks]:
    """The blocks of each group, or of the one that all the rows form."""
    if table.groups is not None:
        return _measure_groups(table, y, blocks, split, threads)
    rows = table.rows(y)
    size = len(rows.x)
    order = np.empty(size, np.int32)
    n = usable_rows(order, rows.x, rows.y, rows.weights, rows.timed)
    if n < 0:
        table.refuse()
    states = np.zeros(checked_count(blocks, size, n), STATE)
    filled = measure_blocks(states, order[:n], rows.x, rows.y, rows.weights, split)
    x_name, y_name, weighted = table.x.name, table.ys[y].name, table.weights is not None
    require_in_range(states, x_name, y_name)
    return [Blocks(states[:filled], table.x.axis, x_name, y_name, weighted, size - n, split)]


def _measure_groups(table: Table, y: int, blocks: Wish, split: bool, threads: int) -> list[Blocks]:
    rows, groups = table.rows(y), count_groups(table)
    order, bounds = grouped(rows.groups, groups)
    sizes, wanted = np.diff(bounds), wishes(blocks, groups)
    starts = running_total(group_counts(blocks, sizes))
    require_room(int(starts[-1]))
    states, (usable, filled) = np.zeros(starts[-1], STATE), np.zeros((2, groups), np.int64)

    def work(stretch: tuple[int, int]) -> None:
        own, ends = slice(*stretch), bounds[stretch[0] : stretch[1] + 1]
        outputs = states, starts[own], usable[own], filled[own]
        measure_groups(*outputs, wanted[own], order, ends, rows, split)

    cuts = np.unique([0, *bounds.searchsorted(np.arange(0, len(order), CHUNK)), groups]).tolist()
    map_in_order(work, pairwise(cuts), threads if len(cuts) > 2 else 1)
    if len(order) < len(rows.x) or usable.min() < 0:  # inf counts even without a label
        table.refuse_if_wrong()
    names, axis, weighted = (
        (table.x.name, table.ys[y].name),
        table.x.axis,
        table.weights is not None,
    )
    require_in_range(states, *names)
    each = zip(starts.tolist(), filled.tolist(), (sizes - usable).tolist(), strict=False)
    return [
        Blocks(states[at : at + n], axis, *names, weighted, lost, split) for at, n, lost in each
    ]
