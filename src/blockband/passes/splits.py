"""Finer blocks from a rule's own: split at any values of x, and then joined as wanted."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import taken
from blockband.inputs.column import frozen
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.intervals import find_parts, room_to_search
from blockband.kernels.rows import DROPPED, FIRST_SLOT, Rows
from blockband.passes.indexes import run_bounds
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Blocked
from blockband.sources.source import Source

_CODE, _INT, _FLOAT = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float64)


@dataclass
class _Finder:
    layout: Layout
    firsts: Array  # each slot's first part; the last place is for the end
    starts: Floats  # the least x of each part
    slots: Array  # each part's new slot

    def __call__(self, rows: Rows) -> Array:
        return parts_of(self.layout.slots_of(rows), rows.x, self.firsts, self.starts, self.slots)


def parts_of(old: Array, x: Array, firsts: Array, starts: Array, slots: Array) -> Array:
    """For each row, the slot of the last of its old slot's parts whose start its x reaches."""
    found = np.empty(len(old), _CODE)
    columns = frozen(old, _CODE), frozen(x, _FLOAT), frozen(firsts, _INT), frozen(starts, _FLOAT)
    find_parts(found, *columns, frozen(slots, _CODE), room_to_search())
    return found


def split_blocks(
    source: Source,
    blocked: Blocked,
    y: int,
    splits: tuple[Array, Floats],
    numbered: Callable[[Blocks, Array], Array],
    parts: Layout | None = None,
) -> Blocked:
    """The new blocks, none of which is empty.

    `splits` are some blocks, and the x at which a new part of each begins. `numbered` is given the
    parts that hold rows and their old blocks; adjacent ones that it numbers alike are joined.
    `parts` may give a quicker way to them, in their order among all the slots.
    """
    blocks, layout, _ = blocked
    old_slots = np.arange(layout.size)[blocked.slots]
    places = np.unique(old_slots[splits[0]] + 1j * splits[1])  # by slot, and then by x
    firsts = np.arange(layout.size + 1) + places.real.searchsorted(np.arange(layout.size + 1))
    least = np.insert(places.imag, firsts[:-1] - np.arange(layout.size), -np.inf)
    finder = _Finder(layout, firsts, least, np.arange(firsts[-1], dtype=np.int32))
    parts = parts or Layout(int(firsts[-1]), finder=finder)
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
