"""Equal counts within each label, with the labels' j-th blocks pooled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockband.core.blocks import Blocks, Scheme
from blockband.core.checks import whole_number
from blockband.core.limits import require_room, require_two_rows
from blockband.inputs.column import label_count
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.kernels.direct import BY_DEFAULT, block_count, block_of_run
from blockband.kernels.rows import DROPPED, FIRST_SLOT, Rows
from blockband.passes.indexes import grouped, running_total
from blockband.passes.layout import NO_LAYOUT, Layout
from blockband.passes.moments import Blocked, tabled
from blockband.rules.counts import checked_count, splits_ties
from blockband.rules.equal_count import EqualCount
from blockband.sources.source import Job, Source
from blockband.sources.viewed import viewed


@dataclass(slots=True)
class Within:
    """A stratum is the rows of one label in one group; `Table.within` holds their codes."""

    blocks: int | None
    split: bool

    @classmethod
    def asked(cls, options: Mapping[str, Any]) -> "Within | None":
        if options["within"] is None:
            return None
        blocks = options["blocks"]
        fixed = any(options[rival] is not None for rival in ("edges", "every", "like"))
        if fixed or isinstance(blocks, str):
            raise ValueError("within ranks x, so its blocks can only be given by their number")
        return cls(None if blocks is None else whole_number(blocks, "blocks"), splits_ties(options))

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterator[Blocked]:
        head = source.head()
        assert head.within is not None
        count = self._count(source)
        owners, rows = _owners_and_rows(source)
        # As a wish, −count gives even a small stratum a block for each rank that it can tell apart.
        found = EqualCount(-count, self.split).block(viewed(source, _by_stratum), ys, mapped)
        for y, strata in zip(ys, found, strict=True):
            places = count * owners.repeat(np.diff(strata.blocks.bounds))
            places += _numbers(strata.blocks, count)
            order, starts = grouped(places, count * head.group_count)
            pooled = strata.blocks.take(order).pooled(starts[:-1])
            usable = pooled.count.reshape(-1, count).sum(axis=1)
            if head.groups is None:
                require_two_rows(len(source), int(usable[0]))
            bounds = count * np.arange(head.group_count + 1)
            blocks = tabled(head, y, pooled.records, bounds, rows - usable, self.split)
            blocks.scheme = Scheme(within=head.within.name)
            yield Blocked(
                blocks, _pooled_layout(strata, places, len(blocks)) if mapped else NO_LAYOUT
            )

    def _count(self, source: Source) -> int:
        head = source.head()
        count = self.blocks or int(block_count(BY_DEFAULT, len(source) // label_count(head.within)))
        if head.groups is None:
            checked_count(count, len(source), len(source))
        require_room(count * head.group_count)
        return count


def _by_stratum(table: Table) -> Table:
    return replace(table, groups=table.within, within=None)


def _numbers(strata: Blocks, count: int) -> Array:
    """Each block's number among `count`, which its ranks show even if ties emptied others."""
    bounds = np.asarray(strata.bounds)
    lengths = np.diff(bounds)
    before = running_total(strata.count)
    first = before[:-1] - before[bounds[:-1]].repeat(lengths)
    sizes = np.diff(before[bounds]).repeat(lengths)
    return np.asarray(block_of_run(first, first + strata.count - 1, count, sizes))


def _pooled_layout(strata: Blocked, places: Array, blocks: int) -> Layout:
    slots = np.full(strata.layout.size, DROPPED, np.int32)
    slots[strata.slots] = FIRST_SLOT + places
    if strata.layout.listed is not None:
        return Layout(FIRST_SLOT + blocks, listed=slots.take(strata.layout.listed))
    return Layout(FIRST_SLOT + blocks, finder=Pooled(strata.layout, slots))


@dataclass(frozen=True)
class Pooled:
    strata: Layout
    slots: Array  # for each of theirs

    def __call__(self, rows: Rows) -> Array:
        return self.slots.take(self.strata.slots_of(rows._replace(groups=rows.within)))


def _owners_and_rows(source: Source) -> tuple[Array, Array]:
    """Each stratum's group, and each group's rows."""
    head = source.head()
    job = Members(label_count(head.within), head.group_count)
    if head.groups is None:
        return job.start()[0][:-1], np.array([len(source)])
    owners, rows = source.fold(job)
    return owners[:-1], rows[1:]


@dataclass
class Members(Job[tuple[Array, Array]]):
    """Both arrays have a spare place for the rows without a label."""

    strata: int
    groups: int
    exact = True

    def start(self) -> tuple[Array, Array]:
        return np.zeros(self.strata + 1, np.int64), np.zeros(self.groups + 1, np.int64)

    def add(self, state: tuple[Array, Array], chunk: Table) -> None:
        owners, rows = state
        codes = chunk.x_rows()
        owners[codes.within] = codes.groups
        rows += np.bincount(codes.groups + 1, minlength=len(rows))

    def merge(self, state: tuple[Array, Array], later: tuple[Array, Array]) -> tuple[Array, Array]:
        return np.maximum(state[0], later[0]), state[1] + later[1]
