"""Plain sums about a pivot, which are quick to add to, and their conversion to a state."""

import numpy as np

from blockband.kernels.arrays import Number, Record
from blockband.kernels.intrinsics import blank, from_bits, vector_adder
from blockband.kernels.jit import loop
from blockband.kernels.numbers import exact_parts, shifted
from blockband.kernels.state import STATE, add_powers, slope_of

# Three cache lines, of which unweighted rows touch two. dx and dy are deviations from the pivot.
SUMS = np.dtype(
    [
        ("plain", "f8", 8),  # Σ w·(1, dx, dy, dx², dx·dy, dy², dy³), and one idle lane
        ("pivots", "i8", 2),  # of x and y, as the bits of each column's own type
        ("minus_one", "f8"),  # `vector_adder` reads on from the pivots to here
        ("scale", "f8"),  # w is the row's weight times this, which keeps w³ in range
        ("extremes", "i8", 2),  # the least x and the least −x, as bits of floats or as keys
        ("padding", "i8", 2),
        ("higher", "f8", 8),  # with weights only: the count, Σ w²·dyⁱ and Σ w³·dyⁱ
    ],
    align=True,
)

add_plain = vector_adder("", "a", "b", "aa", "ab", "bb", "bbb", "")  # a = dx, b = dy
add_higher = vector_adder("", "aa", "ab", "bb", "aaa", "aab", "abb", "bbb")  # a = w, b = w·dy
NO_PIVOTS = np.array([0.0, 0.0, -1.0, 0.0])

_ROUNDING = 1e-14


@loop
def centre(part: Record, sums: Record, weighted: bool, x: Number, y: Number) -> None:
    """Fill a blank state's moments from sums. x and y only give their columns' types."""
    plain = sums.plain
    unit = 1 / plain[0]
    dx, dy = plain[1] * unit, plain[2] * unit
    part.count = int(sums.higher[0] if weighted else plain[0])
    part.weight = plain[0] / sums.scale
    origin, offset = exact_parts(from_bits(sums.pivots[0], x))
    part.x_origin, part.x_offset = shifted(origin, offset, dx)
    origin, offset = exact_parts(from_bits(sums.pivots[1], y))
    part.y_origin, part.y_offset = shifted(origin, offset, dy)
    part.xx = _variance(plain[3] * unit, dx)
    part.yy = _variance(plain[5] * unit, dy)
    part.xy = plain[4] * unit - dx * dy
    # Not clamped at 0: a merge adds back what is taken off here, rounding and all.
    part.residual = part.yy - part.xy * slope_of(part.xy, part.xx)

    raw = blank(STATE)
    for i in range(3):
        raw.squares[i] = sums.higher[1 + i] if weighted else plain[_Y_POWERS[i]]
    for i in range(4):
        raw.cubes[i] = sums.higher[4 + i] if weighted else plain[_Y_POWERS[i]]
    add_powers(part, raw, unit, -dy)


_Y_POWERS = (0, 2, 5, 6)  # the lanes of `plain` that hold Σ w·dyⁱ


@loop
def _variance(mean_square: float, mean: float) -> float:
    variance = mean_square - mean * mean
    rounding = _ROUNDING * mean_square
    return rounding if variance < rounding else variance
