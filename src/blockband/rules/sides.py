"""Blocks that cross none of some given cuts: each side of them is blocked as a group would be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockband.core.blocks import Blocks
from blockband.inputs.column import Column, Vocabulary, frozen
from blockband.inputs.edges import Edges, as_compared, as_edges
from blockband.inputs.table import NO_CODES, Table
from blockband.kernels.arrays import Array
from blockband.kernels.rows import FIRST_SLOT, NO_LABEL, Rows
from blockband.passes.driver import Rule
from blockband.passes.layout import Layout
from blockband.passes.moments import Blocked
from blockband.rules.auto import Auto
from blockband.rules.counts import checked_count, group_counts
from blockband.rules.edges import OnEdges, layout_on
from blockband.rules.equal_count import EqualCount
from blockband.sources.regrouped import regrouped
from blockband.sources.source import Source


@dataclass(slots=True)
class Sides:
    rule: Rule
    edges: Edges  # the cuts, between two open ends

    @classmethod
    def of(cls, rule: Rule, given: Any) -> Rule:
        cuts = list(given) if np.ndim(given) else [given]
        try:
            edges = as_edges([None, *cuts, None])
            inner = edges.values[1:-1]
            if len(set(inner.tolist()) - {np.inf, -np.inf}) < len(inner):
                raise ValueError
        except ValueError:
            raise ValueError(f"cuts must be finite and in rising order, not {given!r}") from None
        except TypeError:
            raise TypeError(f"cuts must be all numbers or all times, not {given!r}") from None
        return cls(rule, edges) if cuts else rule

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterator[Blocked]:
        x = source.head().x
        if x.axis.timed != bool(self.edges.time_axis):
            raise TypeError(f"x holds {x.axis.dtype} values, so the cuts must be of that kind too")
        edges = as_compared(self.edges.for_x(x), x)
        if isinstance(self.rule, EqualCount | Auto):
            found = self._side_by_side(source, ys, mapped, edges)
        else:
            found = iter(self.rule.block(source, ys, mapped))
        for blocked in found:
            blocked.blocks.cuts = edges[1:-1]
            _require_uncrossed(blocked.blocks)
            yield blocked

    def _side_by_side(
        self, source: Source, ys: Sequence[int], mapped: bool, edges: Array
    ) -> Iterator[Blocked]:
        head = source.head()
        side = _Side(layout_on(edges, head.x.axis, 1), len(edges) - 1, head.group_count)
        by_side = regrouped(source, side.column)
        for y, (whole, _, _) in zip(ys, OnEdges(self.edges).block(source, ys, False), strict=True):
            rule = self.rule
            if isinstance(rule, EqualCount):
                sizes = whole.count.reshape(head.group_count, -1)
                rule = replace(rule, blocks=_shared_out(_totals(rule, source, sizes), sizes))
            ((blocks, layout, slots),) = rule.block(by_side, [y], mapped)
            bounds = np.asarray(blocks.bounds)[:: side.count]
            blocks = replace(blocks, bounds=bounds, dropped=whole.dropped, outside=whole.outside)
            sided = _SidedLayout(*layout)
            sided.side = side
            yield Blocked(blocks, sided, slots)


def _totals(rule: EqualCount, source: Source, sizes: Array) -> Array:
    """Each group's blocks."""
    rows = sizes.sum(axis=1)
    if callable(rule.blocks):
        return rule.blocks(rows)
    if source.head().groups is None:
        return np.array([checked_count(rule.blocks, len(source), int(rows[0]))])
    return group_counts(rule.blocks, rows)


def _shared_out(totals: Array, sizes: Array) -> Array:
    """Among each group's sides, in proportion to their rows, and at least one each."""
    spare = np.maximum(totals - np.count_nonzero(sizes, axis=1), 0)[:, None]
    claims = (totals[:, None] * sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1) - 1).clip(0)
    reached = claims.cumsum(axis=1)
    reached = np.rint(spare * reached / np.where(reached[:, -1:] > 0, reached[:, -1:], 1))
    return np.asarray(1 + np.diff(reached, prepend=0), np.int64).ravel()


def _require_uncrossed(blocks: Blocks) -> None:
    filled = blocks.count > 0
    least, greatest = (
        blocks.axis.extremes(keys[filled], ~filled[filled]) for keys in blocks.x_keys
    )
    for cut in () if blocks.cuts is None else blocks.cuts:
        if ((least < cut) & (cut <= greatest)).any():
            raise ValueError(f"a block crosses the cut at {cut}; make that one of the edges")


@dataclass
class _Side:
    """Numbers the sides of each group in turn."""

    between_cuts: Layout
    count: int
    groups: int

    def codes(self, rows: Rows) -> Array:
        sides = self.between_cuts.slots_of(rows) - np.int32(FIRST_SLOT + 1)
        codes = sides + rows.groups * np.int32(self.count) if len(rows.groups) else sides
        return frozen(np.where(sides < 0, NO_LABEL, codes), NO_CODES.dtype)

    def column(self, table: Table) -> Column:
        vocabulary = Vocabulary(range(self.count * self.groups))
        return Column("side", self.codes(table.x_rows()), vocabulary=vocabulary)


class _SidedLayout(Layout):
    side: _Side

    def slots_of(self, rows: Rows) -> Array:
        return super().slots_of(rows._replace(groups=self.side.codes(rows)))
