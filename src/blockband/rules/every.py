"""Blocks of one width, or one period of the calendar, over all the range that the rows take up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockband.core.blocks import Scheme
from blockband.core.steps import Step, as_step
from blockband.inputs.edges import Edges
from blockband.inputs.table import Table, usable_rows
from blockband.kernels.arrays import Array
from blockband.passes.moments import Blocked
from blockband.rules.counts import require_alone
from blockband.rules.edges import OnEdges, is_untyped
from blockband.sources.source import Job, Source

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
        found = self._between(_likely_ends(source, ys), source, ys)
        if found is None or not all(map(_holds_all, found)):
            found = self._between(source.fold(Ends(ys)), source, ys)
        if found is None:  # there is no usable row, so any edges serve to count the dropped ones
            found = OnEdges(Edges(np.array([-np.inf, np.inf]))).block(source, ys, mapped)
        return [self._trimmed(blocked) for blocked in found]

    def _between(self, ends: list[Any], source: Source, ys: Sequence[int]) -> list[Blocked] | None:
        if not ends:
            return None
        edges = self.step.edges(min(ends), max(ends), source.head().x.axis)
        return OnEdges(Edges(edges)).block(source, ys, False)

    def _trimmed(self, blocked: Blocked) -> Blocked:
        """From the first block that holds a row, in any group, to the last."""
        table = blocked.blocks
        assert table.edges is not None
        filled = np.flatnonzero(table.count.reshape(table.group_count, -1).any(axis=0))
        kept = np.arange(filled[0], filled[-1] + 1) if len(filled) else filled
        edges = table.edges[kept[0] : kept[-1] + 2] if len(kept) else None
        slots = np.arange(blocked.layout.size)[blocked.slots].reshape(table.group_count, -1)
        table = replace(table.rearranged(kept), edges=edges, scheme=Scheme(every=self.step.name))
        return Blocked(table, blocked.layout, slots[:, kept].ravel())


def _holds_all(blocked: Blocked) -> bool:
    """The last block must be empty too, since it alone is closed on the right."""
    table = blocked.blocks
    return not (np.any(table.outside) or table.count[np.asarray(table.bounds[1:]) - 1].any())


def _likely_ends(source: Source, ys: Sequence[int]) -> list[Any]:
    """Those of a sample, with a margin; or nothing, where they would be a poor guess."""
    axis = source.head().x.axis
    if not (axis.dtype.kind == "M" and len(source) > _SAMPLED):
        return []
    if not (ends := Ends(ys).run([source.sample(_SAMPLED)])):
        return []
    low, high = np.array(ends).view(np.int64).tolist()
    margin = (high - low) // _MARGIN
    if max(-low, high) + margin >= 2**63:
        return []
    return list(np.array([low - margin, high + margin]).view(axis.dtype))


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
