"""The pass that counts each block's y in buckets, for quantiles that merge."""

from dataclasses import dataclass

import numpy as np

from blockband.core.blocks import SKETCH, Figure
from blockband.core.limits import require_sketch_room
from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES, Table
from blockband.kernels.arrays import Array
from blockband.kernels.buckets import PAGE, PAGES, count_buckets, note_pages
from blockband.passes.layout import Layout
from blockband.passes.moments import Blocked
from blockband.sources.source import Job, Source
from blockband.stats.sketch import merged_sketch, pages_of, sketch_of, widened

_ROWS_PER_BLOCK = 1 << 12  # that repay a sketch of their own
_SAMPLE_STEP = 32


class Sketch:
    name = SKETCH

    def find(self, source: Source, blocked: Blocked, y: int) -> Figure:
        size = len(blocked.blocks)
        require_sketch_room(size)
        blocks = np.full(blocked.layout.size, -1, np.int32)
        blocks[blocked.slots] = np.arange(size)
        return source.fold(CountBuckets(blocked.layout, y, blocks, size))[0]


@dataclass
class CountBuckets(Job[list[Figure]]):
    """Its state is one sketch, which a new page replaces."""

    layout: Layout
    y: int
    blocks: Array  # of each slot, or −1
    size: int

    def __post_init__(self) -> None:
        self.least_rows = _ROWS_PER_BLOCK * self.size

    def start(self) -> list[Figure]:
        return [sketch_of(np.empty(0, np.int64), np.zeros((self.size, 0, PAGE)))]

    def add(self, state: list[Figure], chunk: Table) -> None:
        rows = chunk.rows(self.y)
        slots, weights = frozen(self.layout.slots_of(rows), NO_CODES.dtype), rows.weights
        y = rows.y if rows.y.dtype.kind == "f" else chunk.ys[self.y].floats()
        # A sample shows most of the pages, which saves a pass to find them.
        self._widen(state, slots, y, np.arange(0, len(y), _SAMPLE_STEP))
        while len(left := self._count(state[0], slots, y, weights)):
            self._widen(state, slots, y, left)
            slots, y = frozen(slots[left], slots.dtype), frozen(y[left], y.dtype)
            weights = frozen(weights[left], weights.dtype) if len(weights) else weights

    def _widen(self, state: list[Figure], slots: Array, y: Array, rows: Array) -> None:
        """Make room for these rows."""
        used = np.zeros(PAGES, bool)
        used[pages_of(state[0])] = True
        note_pages(used, self.blocks, slots, y, rows)
        if len(pages := used.nonzero()[0]) > len(state[0].settings):
            state[0] = widened(state[0], pages)

    def _count(self, sketch: Figure, slots: Array, y: Array, weights: Array) -> Array:
        """Returns the rows that it had no room for."""
        places, left = np.full(PAGES, -1, np.int32), np.empty(len(y), np.int64)
        places[pages_of(sketch)] = np.arange(len(sketch.settings))
        return left[: count_buckets(sketch.values, places, self.blocks, slots, y, weights, left)]

    def merge(self, state: list[Figure], later: list[Figure]) -> list[Figure]:
        return [merged_sketch(state[0], later[0])]
