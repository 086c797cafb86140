"""Blocks of equal weight, or of equal count where each row stands for many."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.checks import choice
from blockband.core.errors import Advice, AdvisedError
from blockband.core.limits import require_room
from blockband.inputs.column import Column
from blockband.inputs.edges import as_edges
from blockband.inputs.table import Table, usable_rows
from blockband.kernels.arrays import Array, Floats
from blockband.passes.driver import Rule
from blockband.passes.layout import Layout
from blockband.passes.moments import Blocked
from blockband.passes.splits import split_blocks
from blockband.rules.counts import CountRule, Wish, counts_for
from blockband.rules.edges import OnEdges, layout_on
from blockband.rules.equal_count import EqualCount
from blockband.sources.memory import InMemory
from blockband.sources.source import CHUNK, Job, Source
from blockband.sources.viewed import Repeated, counted, viewed

_ONE_BLOCK = OnEdges(as_edges([None, None]))


@dataclass(slots=True)
class Balanced:
    blocks: Wish | CountRule
    by_weight: bool

    @classmethod
    def instead_of(cls, rule: Rule, options: Mapping[str, Any]) -> Rule:
        """That rule itself, unless these options ask for this one."""
        by_weight = choice(options["balance"], "balance", ("count", "weight")) == "weight"
        if options["ties"] == "split" and (by_weight or options["counts"] is not None):
            other = 'balance="weight"' if by_weight else "counts"
            raise ValueError(f'ties="split" cannot go with {other}')
        if by_weight and options["weights"] is None:
            advice = Advice.naming("give {}", "weights")
            raise AdvisedError("blocks of equal weight need weights", advice)
        if isinstance(rule, EqualCount) and (by_weight or options["counts"] is not None):
            return cls(rule.blocks, by_weight)
        if by_weight:
            raise ValueError('balance="weight" needs a number of blocks, and no other way to block')
        return rule

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterator[Blocked]:
        once = source.once if isinstance(source, Repeated) else source
        no_rows = InMemory(source.head()[:0], 1)
        for y, whole in zip(ys, _ONE_BLOCK.block(no_rows, ys, True), strict=True):
            whole.blocks.dropped, sizes = once.fold(_Sizes(y, source.head().group_count)).T.copy()
            counts = counts_for(self.blocks, source, sizes)
            require_room(int(counts.sum()))
            rows = viewed(once, partial(_x_as_y, y, self.by_weight))
            groups, values = _quantiles(rows, whole.layout, whole.slots, counts * (sizes > 0))
            # The rows at each quantile are a part of their own, which may go to either side.
            splits = np.tile(groups, 2), np.append(values, np.nextafter(values, np.inf))
            parts = _between(splits[1], source.head())
            yield split_blocks(source, whole, y, splits, partial(self._numbered, counts), parts)

    def _numbered(self, counts: Array, parts: Blocks, groups: Array) -> Array:
        """As with equal counts, tied rows go to the block that their middle lies in."""
        if self.by_weight:
            sizes = parts.weight / np.bincount(groups, parts.weight)[groups]
            before = sizes.cumsum() - sizes
            middles = before - before[groups.searchsorted(groups)] + sizes / 2
            return np.asarray(np.minimum(counts[groups] * middles, counts[groups] - 1), np.int64)
        sizes = parts.count
        first = sizes.cumsum() - sizes
        first -= first[groups.searchsorted(groups)]
        return np.asarray(
            counts[groups] * (2 * first + sizes - 1) // (2 * parts.totals(sizes)[groups])
        )


@dataclass
class _Sizes(Job[Array]):
    """Each group's dropped rows and usable ones, as any counts repeat them."""

    y: int
    groups: int
    exact = True

    def start(self) -> Array:
        return np.zeros((self.groups, 2), np.int64)

    def chunk_rows(self, table: Table) -> int:
        return CHUNK

    def add(self, state: Array, chunk: Table) -> None:
        chunk.refuse_if_wrong()
        table, counts = (chunk, None) if chunk.counts is None else counted(chunk)
        usable = usable_rows(rows := table.rows(self.y))
        if table.groups is None:
            lost = np.flatnonzero(~usable)
            total, dropped = (
                (len(usable), len(lost)) if counts is None else (counts.sum(), counts[lost].sum())
            )
            state[0] += dropped, total - dropped
            return
        places = 2 * (rows.groups.astype(np.int64) + 1) + usable  # after those of no label
        state += np.bincount(places, counts, state.size + 2)[2:].reshape(-1, 2).astype(np.int64)

    def merge(self, state: Array, later: Array) -> Array:
        return np.asarray(state + later)


def _quantiles(rows: Source, layout: Layout, slots: Any, counts: Array) -> tuple[Array, Floats]:
    """The x at each j/k of each group's weight, and their groups."""
    from blockband.passes.quantiles import ByY, quantiles_in  # late, for a quick start

    groups = np.arange(len(counts)).repeat(np.maximum(counts - 1, 0))
    shares = (np.arange(len(groups)) - groups.searchsorted(groups) + 1) / counts[groups]
    levels, places = np.unique(shares, return_inverse=True)
    if not len(levels):
        return groups, levels
    return groups, quantiles_in(rows, ByY(layout, 0), levels)[slots][groups, places]


def _between(splits: Floats, head: Table) -> Layout | None:
    """The parts of one block of floats are those that edges would make."""
    if head.groups is not None or head.x.values.dtype.kind != "f":
        return None
    return layout_on(np.r_[-np.inf, np.unique(splits), np.inf], head.x.axis, 1)


def equal_counts(source: Source, blocks: Wish | CountRule, split: bool = False) -> Rule:
    """The rule that finds them quickest for this source."""
    return Balanced(blocks, False) if isinstance(source, Repeated) else EqualCount(blocks, split)


def _x_as_y(y: int, by_weight: bool, table: Table) -> Table:
    """With what each row counts for as its weight, which is 0 if it cannot be used."""
    rows = table.rows(y)
    weights = rows.y == rows.y
    if len(rows.weights):
        weights = weights * (rows.weights if by_weight else rows.weights > 0)
    if table.counts is not None:
        weights = weights * table.counts.floats()
    as_y = Column(table.x.name, rows.x.astype(float, copy=False))
    x = replace(table.x, values=rows.x.view(table.x.axis.dtype))
    weight = Column("weights", weights.astype(float, copy=False))
    return replace(table, x=x, ys=[as_y], weights=weight, counts=None)
