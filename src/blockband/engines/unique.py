"""One block for each distinct x: find the values, then use them as edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blockband.arrays import Array
from blockband.engines.counts import require_room
from blockband.engines.indexes import run_bounds
from blockband.engines.layout import on_edges
from blockband.engines.measure import Measured, measure_on
from blockband.engines.source import Job, Source
from blockband.inputs.table import Table


@dataclass
class Distinct(Job[list[Array]]):
    """The distinct values of x."""

    groups: int
    x_only = True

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


def measure_unique(source: Source, ys: Sequence[int]) -> list[Measured]:
    axis, groups = source.head().x.axis, source.head().group_count

    def measure(values: Array) -> list[Measured]:
        values = values if len(values) else np.zeros(1, axis.storage)
        edges = np.append(values, values[-1:]).view(axis.dtype)
        return measure_on(source, on_edges(edges, axis, groups), ys)

    # With few distinct values a sample holds them all, which saves a pass.
    sample = source.sample(min(max(len(source) // 32, 1 << 12), 1 << 14))
    values = _distinct(sample)
    if len(sample) == len(source) or len(values) < len(sample) // 8:
        results = measure(_with_likely_gaps(values, groups))
        if all(_one_value_each(result) for result in results):
            return results
    parts = source.fold(Distinct(groups))
    return measure(_sorted_once(np.concatenate([values, *parts])))


def _with_likely_gaps(values: Array, groups: int) -> Array:
    """For whole numbers in a narrow range, all of that range and a margin: rare ones lie there."""
    if values.dtype.kind != "i" or not len(values) or groups > 100:
        return values
    low, high = int(values[0]) - 32, int(values[-1]) + 32
    narrow = high - low < min(2000, 64 + 4 * len(values)) and max(-low, high) < 2**62
    return np.arange(low, high + 1) if narrow else values


def _one_value_each(measured: Measured) -> bool:
    states = measured.states
    return not measured.take_outside().any() and bool((states["x_min"] == states["x_max"]).all())
