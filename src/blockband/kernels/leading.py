"""Cells of the keys that share their leading bits: finding them, and filling their states."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import bits, stretch
from blockband.kernels.jit import inline, lean
from blockband.kernels.rows import Columns
from blockband.kernels.runs import add_piece
from blockband.kernels.state import absorb
from blockband.kernels.sums import PIECE

ALL_BITS = 64


@inline
def _differing_bits(key: int, other: int) -> int:
    """How many of their last bits must be ignored for them to be equal."""
    differ = key ^ other
    length = (bits(float(differ & ~(differ >> 1))) >> 52) - 1022  # so that it cannot round up
    return ALL_BITS if differ < 0 else max(int(length), 0)


@lean
def count_gaps(
    apart: Array, gaps: Array, spans: Array, lows: Array, highs: Array, groups: Array
) -> None:
    """For ranges of keys, in order of their groups and then of their `lows`.

    `apart` gets the bits in which each differs from the last, or more than all for a group's
    first. Each group counts those in `gaps`, and has in `spans` the most within one range.
    """
    for i in range(len(lows)):
        group = np.uint32(groups[i])
        spans[group] = max(spans[group], _differing_bits(lows[i], highs[i]))
        apart[i] = ALL_BITS + 1
        if i and groups[i] == groups[i - 1]:
            apart[i] = gap = _differing_bits(lows[i], lows[i - 1])
            gaps[group, gap] += 1


@lean
def measure_runs(states: Array, columns: Columns, bounds: Array) -> None:
    """Merge the rows bounds[i] … bounds[i + 1] − 1 into each states[i]."""
    for i in range(len(states)):
        for start in range(bounds[i], bounds[i + 1], PIECE):
            add_piece(states[i], stretch(columns, start, min(start + PIECE, bounds[i + 1])))


@lean
def absorb_at(states: Array, places: Array, parts: Array) -> None:
    """Merge each parts[i] into states[places[i]]."""
    for i in range(len(parts)):
        absorb(states[places[i]], parts[i])
