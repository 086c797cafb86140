"""Finer blocks from a rule's own: split at any values of x, and then joined as wanted."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import taken
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.rows import DROPPED, FIRST_SLOT, Rows
from blockband.passes.indexes import run_bounds
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Blocked
from blockband.sources.source import Source


@dataclass
class _Finder:
    """A split is the complex number slot + x·i, which NumPy orders by slot and then by x."""

    layout: Layout
    splits: Array
    firsts: Array  # each slot's first part; the last place is for the end
    slots: Array  # each part's new slot

    def __call__(self, rows: Rows) -> Array:
        old = self.layout.slots_of(rows).astype(np.intp)
        slots = self.slots.take(self.firsts[:-1]).take(old)
        divided = (np.diff(self.firsts) > 1).take(old).nonzero()[0]
        places = np.empty(len(divided), complex)
        places.real, places.imag = old[divided], rows.x[divided]
        slots[divided] = self.slots.take(old[divided] + self.splits.searchsorted(places, "right"))
        return slots


def split_blocks(
    source: Source,
    blocked: Blocked,
    y: int,
    splits: tuple[Array, Floats],
    numbered: Callable[[Blocks, Array], Array],
) -> Blocked:
    """The new blocks, none of which is empty.

    `splits` are some blocks, and the x at which a new part of each begins. `numbered` is given the
    parts that hold rows and their old blocks; adjacent ones that it numbers alike are joined.
    """
    blocks, layout, _ = blocked
    old_slots = np.arange(layout.size)[blocked.slots]
    places = np.unique(old_slots[splits[0]] + 1j * splits[1])
    firsts = np.arange(layout.size + 1) + places.real.searchsorted(np.arange(layout.size + 1))
    finder = _Finder(layout, places, firsts, np.arange(firsts[-1], dtype=np.int32))
    parts = Layout(int(firsts[-1]), finder=finder)
    records = source.fold(Accumulate(parts, [y], source.head().group_count)).records[0]

    block_of_slot = np.full(layout.size, -1)
    block_of_slot[old_slots] = np.arange(len(old_slots))
    owners = block_of_slot.repeat(np.diff(firsts))
    every = replace(blocks, records=records, edges=None)
    filled = ((every.count > 0) & (owners >= 0)).nonzero()[0]
    owners = owners[filled]
    table = replace(
        every, records=taken(records, filled), bounds=owners.searchsorted(blocks.bounds)
    )
    numbers = numbered(table, owners)
    starts = np.union1d(run_bounds(numbers), run_bounds(owners))

    slots = np.full(parts.size, DROPPED, np.int32)
    slots[filled] = FIRST_SLOT + np.arange(len(starts) - 1).repeat(np.diff(starts))
    bounds = starts.searchsorted(table.bounds)
    table = replace(table, records=table.pooled(starts[:-1]).records, bounds=bounds)
    joined = Layout(FIRST_SLOT + len(table), finder=replace(finder, slots=slots))
    return Blocked(table, joined)
