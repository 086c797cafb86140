"""Steps on totals that are kept for each pair of two numbers, such as a cluster and a block."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import prefetch
from blockband.kernels.jit import lean

_AHEAD = 16  # rows


@lean
def number_pairs(pairs: Array, slots: Array, clusters: Array, starts: Array, steps: Array) -> None:
    """Write starts[slot] + steps[slot]·cluster. Rows that lack a cluster must have a step of 0."""
    for i in range(len(pairs)):
        slot = np.uint32(slots[i])
        pairs[i] = starts[slot] + steps[slot] * clusters[i]


@lean
def unpack_distinct(packed: Array, places: Array, shift: int) -> int:
    """From sorted (pair << shift) + row: leave the distinct pairs in front, and count them.

    Each row's place among them is written too.
    """
    count, last, rows = 0, -1, (1 << shift) - 1
    for i in range(len(packed)):
        prefetch(places, packed[min(i + _AHEAD, len(packed) - 1)] & rows)
        pair, row = packed[i] >> shift, packed[i] & rows
        count += pair != last
        packed[np.uint64(count - 1)] = last = pair
        places[np.uint64(row)] = count - 1
    return count


@lean
def add_at(totals: Array, places: Array, rows: Array) -> None:
    """Add each row to totals[its place]."""
    for i in range(len(rows)):
        prefetch(totals, places[min(i + _AHEAD, len(rows) - 1)] * totals.shape[1])
        own = totals[np.uint64(places[i])]
        for k in range(len(own)):
            own[k] += rows[i, k]
