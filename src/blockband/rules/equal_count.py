"""Blocks of equal count, exactly as a full sort would give them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from blockband.core.checks import whole_number
from blockband.core.errors import blamed_on
from blockband.core.states import counts_in
from blockband.inputs.column import changed_error
from blockband.inputs.table import Table, stack
from blockband.kernels.arrays import Array
from blockband.kernels.rows import ASIDE, FIRST_SLOT, Rows
from blockband.passes.device import Device
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Blocked, Totals, without_empty_blocks
from blockband.passes.ranks import Wanted, count_cells, map_cells
from blockband.rules import argsort
from blockband.rules.counts import (
    CountRule,
    Wish,
    checked_count,
    group_counts,
    only_count,
    splits_ties,
)
from blockband.rules.cuts import Cuts, cut_ranks, layout_at
from blockband.sources.source import CHUNK, Source

_Measured: TypeAlias = tuple[Layout, Array, list[int], Totals]  # with the groups' slots, and the ys


@dataclass(slots=True)
class EqualCount:
    blocks: Wish | CountRule
    split: bool

    @classmethod
    def asked(cls, options: Mapping[str, Any]) -> "EqualCount":
        blocks = options["blocks"]
        if isinstance(blocks, str):
            raise ValueError(f"blocks must be a whole number, 'auto' or 'unique', not {blocks!r}")
        return cls(None if blocks is None else whole_number(blocks, "blocks"), splits_ties(options))

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterable[Blocked]:
        if argsort.suits(source.whole()):
            return argsort.block(source, ys, self.blocks, self.split, mapped)
        if not callable(self.blocks) and source.head().groups is None:
            checked_count(self.blocks, len(source), len(source))  # before any pass is spent
        # Missing values change the ranks, so only ys without any can share a ranking of x alone.
        # The sample says which to try that way, and the counts say whether it held.
        hopeful = _likely_complete(source, ys)
        shared = self._blocked(source, ByX(None), hopeful) if hopeful else {}
        return [shared.get(y) or self._alone(source, y, named=len(ys) > 1) for y in ys]

    def _alone(self, source: Source, y: int, named: bool) -> Blocked:
        with blamed_on(source.head().ys[y].name if named else None):
            found = self._blocked(source, ByX(y), [y])
        if not found:
            raise changed_error()
        return found[y]

    def _blocked(self, source: Source, view: "ByX", ys: Sequence[int]) -> dict[int, Blocked]:
        """Those of the ys whose usable rows are just the rows that the view ranks."""
        find = self._on_device if isinstance(source, Device) else self._in_passes
        layout, bounds, ys, totals = find(source, view, ys)
        head = source.head()
        return {
            y: without_empty_blocks(head, y, layout, records, bounds, dropped, self.split)
            for y, records, dropped in zip(ys, totals.records, totals.dropped, strict=True)
        }

    def _in_passes(self, source: Source, view: "ByX", ys: Sequence[int]) -> _Measured:
        """The algorithm."""
        head = source.head()
        counts, guess = self._count_rules(source)
        wanted = Wanted(
            view, head.group_count, guess, partial(cut_ranks, counts), by_row=self.split
        )

        # 1. Map: a sample shapes fine cells over x.
        plan = map_cells(source, wanted)
        # 2. Count: the rows in each cell put most cells wholly in one block.
        cuts = Cuts(count_cells(source, plan, wanted), counts, self.split)
        # 3. Accumulate: rows go to their slots, but for those of cells that a cut crosses.
        totals = source.fold(Accumulate(cuts.draft, ys, head.group_count))
        ys, totals = _with_all_rows(ys, totals, cuts.ranked)
        if not ys:
            return cuts.draft, cuts.bounds, ys, totals
        # 4. Order: those few rows show where the cuts lie, and are then added too.
        aside = stack(totals.aside) if totals.aside else head[:0]
        layout = cuts.settled(view(aside))
        totals.records = [cuts.with_ties_joined(records, layout) for records in totals.records]
        Accumulate(layout, ys, head.group_count).add_all(totals, aside)
        return layout, cuts.bounds, ys, totals

    def _on_device(self, source: Any, view: "ByX", ys: Sequence[int]) -> _Measured:
        """A device finds the cuts for itself, so no row is set aside."""
        counts = self._count_rules(source)[0]
        found, ranked = source.values_at(view.y, partial(cut_ranks, counts))
        layout = layout_at(found, ranked)
        totals = source.fold(Accumulate(layout, ys, 1))
        return layout, np.array([FIRST_SLOT, layout.size]), *_with_all_rows(ys, totals, ranked)

    def _count_rules(self, source: Source) -> tuple[CountRule, CountRule]:
        """For the groups' exact sizes, and for guesses at them, which must raise no error."""
        if callable(self.blocks):
            return self.blocks, self.blocks
        guess = partial(group_counts, self.blocks)
        if source.head().groups is not None:
            return guess, guess
        return partial(only_count, self.blocks, len(source)), guess


@dataclass(frozen=True)
class ByX:
    """Ranks x among the rows that have one y or, if it is None, among all that have an x."""

    y: int | None

    @property
    def x_only(self) -> bool:
        return self.y is None

    def __call__(self, chunk: Table) -> Rows:
        return chunk.x_rows() if self.y is None else chunk.rows(self.y)


def _likely_complete(source: Source, ys: Sequence[int]) -> list[int]:
    """The ys for which a ranking of x alone is worth a try."""
    if len(ys) == 1 and not (source.head().x.mask is None and source.x_alone_is_cheaper):
        return []
    samples = [source.sample(256)]
    if (whole := source.whole()) is not None:  # one stretch shows rarer gaps, in little time
        start, size = len(whole) // 2, min(max(len(whole) // 256, 2048), CHUNK)
        samples.append(whole[start : start + size])
    return [y for y in ys if not any(_lacks_more_than_x(own, y) for own in samples)]


def _lacks_more_than_x(sample: Table, y: int) -> bool:
    rows = sample.rows(y)
    lacking = np.isnan(rows.y)
    if len(rows.weights):
        lacking |= ~(rows.weights > 0)
    if sample.x.mask is None:  # x alone shows its NaN and NaT, but not its mask
        lacking &= ~sample.x.missing()
    return bool(lacking.any())


def _with_all_rows(ys: Sequence[int], totals: Totals, ranked: int) -> tuple[list[int], Totals]:
    """Only the ys that had as many usable rows as were ranked."""
    held = [i for i, own in enumerate(totals.records) if counts_in(own)[ASIDE:].sum() == ranked]
    records = [totals.records[i] for i in held]
    return [ys[i] for i in held], Totals(records, totals.dropped[held], totals.aside)
