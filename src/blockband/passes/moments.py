"""The pass that takes each slot's moments, and the table of blocks that is made from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States, counts_in, empty_records, require_in_range, taken
from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES, Table
from blockband.kernels.arrays import Array
from blockband.kernels.rows import ASIDE, FIRST_SLOT, REFUSED, Rows
from blockband.kernels.scatter import accumulate, queues_for
from blockband.kernels.state import merge_states
from blockband.passes.layout import NO_LAYOUT, Layout
from blockband.sources.source import Job


@dataclass(slots=True)
class Totals:
    """For each y: the slots' states, and each group's dropped rows."""

    records: list[Array]
    dropped: Array
    aside: list[Table] = field(default_factory=list)


@dataclass
class Accumulate(Job[Totals]):
    layout: Layout
    ys: Sequence[int]
    groups: int
    only_adds = True

    def __post_init__(self) -> None:
        self.least_rows = 64 * self.layout.size
        self.is_small = self.layout.size * len(self.ys) <= 4096

    def start(self) -> Totals:
        records = [empty_records(self.layout.size) for _ in self.ys]
        return Totals(records, np.zeros((len(self.ys), self.groups), np.int64))

    def add(self, state: Totals, chunk: Table) -> None:
        given = NO_CODES
        if len(self.ys) > 1 or self.layout.finder:
            given = self.layout.slots_of(chunk.rows(None))
        for i, y in enumerate(self.ys):
            aside = self.add_rows(state, i, chunk.rows(y), given)
            if counts_in(state.records[i])[REFUSED]:
                chunk.refuse()
        aside = np.flatnonzero(given == ASIDE) if len(given) else aside
        if len(aside):
            state.aside.append(chunk[aside])

    def add_rows(self, state: Totals, i: int, rows: Rows, given: Array) -> Array:
        """Add rows to the i-th y's states, and return the indexes of those set aside."""
        given = frozen(given, NO_CODES.dtype)  # writable slots would be another compile
        aside = np.empty(len(rows.x), np.int32)
        queues = queues_for(len(state.records[i]), len(rows.x), len(rows.weights) > 0)
        outputs = state.records[i], state.dropped[i], aside
        n = accumulate(*outputs, given, self.layout.blocking, rows.chunk(), queues)
        return aside[:n].astype(np.int64)

    def merge(self, state: Totals, later: Totals) -> Totals:
        for records, more in zip(state.records, later.records, strict=True):
            counts_in(records)[:FIRST_SLOT] += counts_in(more)[:FIRST_SLOT]
            merge_states(records[FIRST_SLOT:], more[FIRST_SLOT:])
        state.dropped += later.dropped
        state.aside += later.aside
        return state


class Blocked(NamedTuple):
    """What a rule gives for one y: its blocks, and how later passes find their rows."""

    blocks: Blocks
    layout: Layout = NO_LAYOUT
    slots: Array | slice = slice(FIRST_SLOT, None)  # of the table's blocks, in their order

    def by_slot(self) -> States:
        """The blocks' states, each at its slot."""
        records = empty_records(self.layout.size)
        records[self.slots] = self.blocks.records
        return States(records, self.blocks.weighted)


def tabled(
    head: Table, y: int, records: Array, bounds: Array, dropped: Array, split: bool = False
) -> Blocks:
    """The table of these states, with no rows outside it."""
    names = head.x.name, head.ys[y].name
    require_in_range(records, *names)
    weighted = head.weights is not None
    return Blocks(records, weighted, head.x.axis, *names, bounds, dropped, 0 * dropped, split)


def filled_slots(records: Array, bounds: Array) -> tuple[Array | slice, Array]:
    """The slots that hold rows, and where each group's begin among them, given where they did."""
    filled = counts_in(records)[FIRST_SLOT:].nonzero()[0]
    if len(filled) == len(records) - FIRST_SLOT:
        return slice(FIRST_SLOT, None), bounds - FIRST_SLOT
    return filled + FIRST_SLOT, filled.searchsorted(bounds - FIRST_SLOT)


def without_empty_blocks(
    head: Table, y: int, layout: Layout, records: Array, bounds: Array, dropped: Array, split: bool
) -> Blocked:
    """From states by slot, of which group g has bounds[g] … bounds[g + 1] − 1."""
    slots, bounds = filled_slots(records, bounds)
    return Blocked(tabled(head, y, taken(records, slots), bounds, dropped, split), layout, slots)
