"""Blocks that cross none of some given cuts: each side of them is blocked as a group would be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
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
from blockband.rules.balanced import Balanced
from blockband.rules.counts import counts_for
from blockband.rules.edges import OnEdges, layout_on
from blockband.rules.equal_count import EqualCount
from blockband.sources.source import Source
from blockband.sources.viewed import viewed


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
        edges = as_compared(self.edges.for_x(x, "cuts"), x)
        if isinstance(self.rule, EqualCount | Balanced | Auto):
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
        by_side = viewed(source, side.as_groups)
        for y, (whole, _, _) in zip(ys, OnEdges(self.edges).block(source, ys, False), strict=True):
            rule = self.rule
            if isinstance(rule, EqualCount | Balanced):
                sizes = whole.count.reshape(head.group_count, -1)
                totals = counts_for(rule.blocks, source, sizes.sum(axis=1))
                if isinstance(rule, Balanced) and rule.by_weight:
                    sizes = whole.weight.reshape(sizes.shape)
                rule = replace(rule, blocks=_shared_out(totals, sizes))
            ((blocks, layout, slots),) = rule.block(by_side, [y], mapped)
            bounds = np.asarray(blocks.bounds)[:: side.count]
            blocks = replace(blocks, bounds=bounds, dropped=whole.dropped, outside=whole.outside)
            yield Blocked(blocks, Layout(layout.size, finder=partial(side.slots, layout)), slots)


def _shared_out(totals: Array, sizes: Array) -> Array:
    """Among each group's sides, in proportion to their sizes, and at least one each."""
    spare = np.maximum(totals - np.count_nonzero(sizes, axis=1), 0)[:, None]
    claims = (totals[:, None] * sizes / sizes.sum(axis=1, keepdims=True).clip(1e-300) - 1).clip(0)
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

    def as_groups(self, table: Table) -> Table:
        vocabulary = Vocabulary(range(self.count * self.groups))
        return replace(
            table, groups=Column("side", self.codes(table.x_rows()), None, None, vocabulary)
        )

    def slots(self, by_side: Layout, rows: Rows) -> Array:
        return by_side.slots_of(rows._replace(groups=self.codes(rows)))
