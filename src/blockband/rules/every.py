"""Blocks of one width, or one period of the calendar, over all the range that the rows take up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockband.core.axis import Axis
from blockband.core.blocks import Scheme
from blockband.core.states import counts_in, taken
from blockband.core.steps import Step, as_step
from blockband.inputs.edges import Edges, as_compared
from blockband.inputs.table import NO_NUMBERS, Table, usable_rows
from blockband.kernels.arrays import Array
from blockband.kernels.ascending import add_ascending
from blockband.kernels.rows import FIRST_SLOT
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Blocked, Totals, tabled
from blockband.rules.counts import require_alone
from blockband.rules.edges import OnEdges, is_untyped, layout_on
from blockband.sources.source import CHUNK, Job, Source

_SAMPLED = 1 << 10
_MARGIN = 64  # parts of a sample's range, of which one is added at each end


@dataclass(slots=True)
class Every:
    step: Step

    @classmethod
    def asked(cls, options: Mapping[str, Any]) -> "Every | None":
        if options["every"] is None:
            return None
        require_alone(options, "every", "blocks", "edges")
        return cls(as_step(options["every"]))

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> list[Blocked]:
        x = source.head().x
        if not (is_untyped(x) and (len(x) or not len(source))):
            self.step.require_fit(x.axis, x.name)
        # Dates usually have no long tail, and so a sample shows their range and saves a pass.
        some = _sampled_dates(source, ys)
        ascending = len(some) > 1 and bool((some[1:] >= some[:-1]).all())
        if ends := _likely_ends(some, x.axis):
            edges, totals, layout = self._measured(ends, source, ys, ascending)
            if _holds_all(totals, len(edges)):
                return self._trimmed(edges, totals, layout, source.head(), ys)
        if ends := source.fold(Ends(ys)):
            return self._trimmed(*self._measured(ends, source, ys, ascending), source.head(), ys)
        # There is no usable row, so any edges serve to count the dropped ones.
        wholes = OnEdges(Edges(np.array([-np.inf, np.inf]))).block(source, ys, mapped)
        return list(map(self._without_blocks, wholes))

    def _measured(
        self, ends: list[Any], source: Source, ys: Sequence[int], ascending: bool
    ) -> tuple[Array, Totals, Layout]:
        head = source.head()
        edges = self.step.edges(ends[0], ends[1], head.x.axis)
        layout = layout_on(as_compared(edges, head.x), head.x.axis, head.group_count)
        if ascending and head.groups is None and edges.dtype == head.x.axis.dtype:
            return edges, source.fold(Ascending(layout, ys, 1, edges.view(np.int64))), layout
        return edges, source.fold(Accumulate(layout, ys, head.group_count)), layout

    def _trimmed(
        self, edges: Array, totals: Totals, layout: Layout, head: Table, ys: Sequence[int]
    ) -> list[Blocked]:
        """From the first block that holds a row, in any group, to the last."""
        found = []
        firsts = np.arange(FIRST_SLOT + 1, layout.size, len(edges) + 1)
        for y, records, dropped in zip(ys, totals.records, totals.dropped, strict=True):
            counts = _by_group(records, len(edges))
            filled = np.flatnonzero(counts[:, 1:-1].any(axis=0))
            kept = np.arange(filled[0], filled[-1] + 1) if len(filled) else filled
            slots = (firsts[:, None] + kept).ravel()
            bounds = len(kept) * np.arange(len(firsts) + 1)
            table = tabled(head, y, taken(records, slots), bounds, dropped)
            table.edges = edges[kept[0] : kept[-1] + 2] if len(kept) else None
            table.outside = counts[:, 0] + counts[:, -1]
            table.scheme = Scheme(every=self.step.name)
            found.append(Blocked(table, layout, slots))
        return found

    def _without_blocks(self, whole: Blocked) -> Blocked:
        none = np.empty(0, np.intp)
        scheme = Scheme(every=self.step.name)
        table = replace(whole.blocks.rearranged(none), edges=None, scheme=scheme)
        return Blocked(table, whole.layout, none)


def _by_group(records: Array, edges: int) -> Array:
    """Each group's rows below the edges, in each block, and above them."""
    return counts_in(records)[FIRST_SLOT:].reshape(-1, edges + 1)


def _holds_all(totals: Totals, edges: int) -> bool:
    """The last block must be empty too, since it alone is closed on the right."""
    return not any(_by_group(own, edges)[:, [0, -2, -1]].any() for own in totals.records)


def _sampled_dates(source: Source, ys: Sequence[int]) -> Array:
    """Some that the first y can use, in their order; or none, where they would be a poor guide."""
    if source.head().x.axis.dtype.kind == "M" and len(source) > _SAMPLED:
        return _usable_x(source.sample(_SAMPLED), ys[0])
    return NO_NUMBERS


def _likely_ends(some: Array, axis: Axis) -> list[Any]:
    """Those of a sample, with a margin, if x's type can hold that."""
    if not len(some):
        return []
    low, high = int(some.min()), int(some.max())
    margin = (high - low) // _MARGIN
    if max(-low, high) + margin >= 2**63:
        return []
    return list(np.array([low - margin, high + margin]).view(axis.dtype))


@dataclass
class Ascending(Accumulate):
    """For rows without groups that likely come in order. From one that does not, it is as usual."""

    edges: Array  # the layout's, as keys

    def __post_init__(self) -> None:
        super().__post_init__()
        self.least_rows = max(self.least_rows, CHUNK)

    def add(self, state: Totals, chunk: Table) -> None:
        for i, y in enumerate(self.ys):
            records = state.records[i]
            done = add_ascending(records[FIRST_SLOT + 1 :], self.edges, chunk.rows(y).columns())
            if done < len(chunk):
                rest = Totals([records], state.dropped[i : i + 1])
                Accumulate(self.layout, [y], 1).add(rest, chunk[done:])


@dataclass
class Ends(Job[list[Any]]):
    """The least and the greatest x that some y can use, if there are any."""

    ys: Sequence[int]
    exact = True

    def start(self) -> list[Any]:
        return []

    def add(self, state: list[Any], chunk: Table) -> None:
        for y in self.ys:
            if len(x := _usable_x(chunk, y)):
                self.merge(state, list(np.array([x.min(), x.max()]).view(chunk.x.axis.dtype)))

    def merge(self, state: list[Any], later: list[Any]) -> list[Any]:
        if both := state + later:
            state[:] = min(both), max(both)
        return state


def _usable_x(chunk: Table, y: int) -> Array:
    rows = chunk.rows(y)
    usable = usable_rows(rows)
    return rows.x if usable.all() else rows.x[usable]
