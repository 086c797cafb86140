"""The pass that counts each block's y in buckets, for quantiles that merge."""

from dataclasses import dataclass

import numpy as np

from blockband.core.blocks import SKETCH, Figure
from blockband.core.limits import require_sketch_room
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.kernels.buckets import PAGE, PAGES, count_buckets, note_pages
from blockband.passes.layout import Layout
from blockband.passes.moments import Blocked
from blockband.sources.source import CHUNK, Job, Source
from blockband.stats.sketch import merged_sketch, pages_of, sketch_of, widened

_ROWS_PER_BLOCK = 1 << 14  # that repay a sketch of their own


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

    def chunk_rows(self, table: Table) -> int:
        return CHUNK

    def start(self) -> list[Figure]:
        return [sketch_of(np.empty(0, np.int64), np.zeros((self.size, 0, PAGE)))]

    def add(self, state: list[Figure], chunk: Table) -> None:
        slots = self.layout.slots_of(rows := chunk.rows(self.y))
        y = rows.y if rows.y.dtype.kind == "f" else chunk.ys[self.y].floats()
        used = np.zeros(PAGES, bool)
        used[pages_of(state[0])] = True
        note_pages(used, self.blocks, slots, y)
        if len(pages := used.nonzero()[0]) > len(state[0].settings):
            state[0] = widened(state[0], pages)
        places = np.full(PAGES, -1, np.int32)
        places[pages] = np.arange(len(pages))
        count_buckets(state[0].values, places, self.blocks, slots, y, rows.weights)

    def merge(self, state: list[Figure], later: list[Figure]) -> list[Figure]:
        return [merged_sketch(state[0], later[0])]
