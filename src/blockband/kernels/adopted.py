"""States from sums that were taken elsewhere, by the steps that `runs.add_piece` takes.

`pivots` holds one row for each block: the x and y that its sums are about.
"""

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.intrinsics import blank, plain
from blockband.kernels.jit import inline, lean
from blockband.kernels.numbers import FLOAT, key_of
from blockband.kernels.rows import Columns
from blockband.kernels.runs import amend, cancels, needs_second_look, second_frame
from blockband.kernels.state import STATE
from blockband.kernels.sums import XX, YY, W, X, Y, centre, pivot_on

FRAME = 5  # the mean dx and dy, the slope, and the units of x and y


@lean
def centre_all(states: Array, sums: Array, pivots: Columns) -> tuple[bool, bool]:
    """Fill blank states. Say whether every pivot served, and whether any needs a second look."""
    sound, doubtful = True, False
    for i in range(len(sums)):
        if sums[i].count:
            _about(sums[i].x, pivots.x[i], pivots.x_kind)
            _about(sums[i].y, pivots.y[i], pivots.y_kind)
            centre(states[i], sums[i], pivots)
            sound &= _serves(sums[i].x, sums[i].totals, X, XX, pivots.x[i], pivots.x_kind)
            sound &= _serves(sums[i].y, sums[i].totals, Y, YY, pivots.y[i], pivots.y_kind)
            for about_line in range(2):
                doubtful |= needs_second_look(states[i], about_line)
    return sound, doubtful


@inline
def _about(side: Record, pivot: float, kind: int) -> None:
    least, greatest = side.least, side.greatest
    pivot_on(side, pivot, kind)
    side.least, side.greatest = least, greatest


@inline
def _serves(side: Record, totals: Array, first: int, second: int, pivot: float, kind: int) -> bool:
    """A pivot beyond the rows, which need not be one of them, may also overflow or underflow."""
    mean, mean_square = totals[first] / totals[W], totals[second] / totals[W]
    among_rows = side.least <= key_of(pivot, kind) <= side.greatest
    return not cancels(mean, mean_square) and bool(among_rows or 0 < mean_square < np.inf)


@lean
def frame_doubtful(frames: Array, states: Array, sums: Array, about_line: int) -> None:
    """Fill in the FRAME of each block that needs a second look."""
    for i in range(len(states)):
        if states[i].count and needs_second_look(states[i], about_line):
            totals = sums[i].totals
            frames[i, 0], frames[i, 1] = totals[X] / totals[W], totals[Y] / totals[W]
            frames[i, 2], frames[i, 3], frames[i, 4] = second_frame(states[i], about_line)


@lean
def amend_doubtful(states: Array, again: Array, pivots: Columns, about_line: int) -> None:
    """With the sums in those frames."""
    for i in range(len(states)):
        if states[i].count and needs_second_look(states[i], about_line):
            rest = blank(STATE)
            floating = plain(FLOAT)
            centre(rest, again[i], Columns(pivots.x, floating, pivots.y, floating, pivots.weights))
            amend(states[i], rest, about_line)
