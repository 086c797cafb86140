"""One block for each distinct x: find the values, then use them as edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from blockband.core.limits import require_room, require_two_rows
from blockband.core.states import States
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.kernels.rows import FIRST_SLOT
from blockband.passes.indexes import run_bounds
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Blocked, Totals, without_empty_blocks
from blockband.rules.counts import refuse_split_ties
from blockband.rules.edges import layout_on, rows_outside
from blockband.sources.source import Job, Source


class Unique:
    @classmethod
    def asked(cls, options: Mapping[str, Any]) -> "Unique | None":
        if not (isinstance(options["blocks"], str) and options["blocks"] == "unique"):
            return None
        refuse_split_ties(options, 'blocks="unique"')
        return cls()

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> list[Blocked]:
        layout, totals = _accumulate_by_value(source, ys)
        head = source.head()
        bounds = np.linspace(FIRST_SLOT, layout.size, head.group_count + 1).round().astype(int)
        found = []
        for y, records, dropped in zip(ys, totals.records, totals.dropped, strict=True):
            found.append(without_empty_blocks(head, y, layout, records, bounds, dropped, False))
            if head.groups is None:
                usable = int(found[-1].blocks.count.sum())
                require_two_rows(usable + int(dropped[0]), usable)
        return found


def _accumulate_by_value(source: Source, ys: Sequence[int]) -> tuple[Layout, Totals]:
    axis = source.head().x.axis
    groups = source.head().group_count

    def accumulate(values: Array) -> tuple[Layout, Totals]:
        values = values if len(values) else np.zeros(1, axis.storage)
        layout = layout_on(np.append(values, values[-1:]).view(axis.dtype), axis, groups)
        return layout, source.fold(Accumulate(layout, ys, groups))

    # With few distinct values a sample holds them all, which saves a pass.
    sample = source.sample(min(max(len(source) // 32, 1 << 12), 1 << 14))
    values = _distinct(sample)
    if len(sample) == len(source) or len(values) < len(sample) // 8:
        layout, totals = accumulate(_with_likely_gaps(values, groups))
        if all(_one_value_each(records, groups) for records in totals.records):
            return layout, totals
    return accumulate(_sorted_once(np.concatenate([values, *source.fold(Distinct(groups))])))


def _one_value_each(records: Array, groups: int) -> bool:
    least, greatest = States(records, weighted=False).x_keys
    return not rows_outside(records, groups).any() and bool((least == greatest).all())


def _with_likely_gaps(values: Array, groups: int) -> Array:
    """For whole numbers in a narrow range, all of that range and a margin: rare ones lie there."""
    if values.dtype.kind != "i" or not len(values) or groups > 100:
        return values
    low, high = int(values[0]) - 32, int(values[-1]) + 32
    narrow = high - low < min(2000, 64 + 4 * len(values)) and max(-low, high) < 2**62
    return np.arange(low, high + 1) if narrow else values


@dataclass
class Distinct(Job[list[Array]]):
    """The distinct values of x."""

    groups: int
    x_only = True
    only_adds = True

    def start(self) -> list[Array]:
        return []

    def add(self, state: list[Array], chunk: Table) -> None:
        self.merge(state, [_distinct(chunk)])

    def merge(self, state: list[Array], later: list[Array]) -> list[Array]:
        state += later
        if state and sum(map(len, state)) > 2 * len(state[0]):
            state[:] = [_sorted_once(np.concatenate(state))]
            require_room(len(state[0]) * self.groups)
        return state


def _distinct(table: Table) -> Array:
    values = table.x.exact()[~table.x.missing()]
    return _sorted_once(values[np.isfinite(values)])


def _sorted_once(values: Array) -> Array:
    values = np.sort(values)
    return np.asarray(values[run_bounds(values)[:-1]])
