"""Plain sums about a pivot, which are quick to add to, and their conversion to a state."""

import numpy as np

from blockband.kernels.arrays import Number, Record
from blockband.kernels.intrinsics import blank, from_bits
from blockband.kernels.jit import inline, loop
from blockband.kernels.lanes import LANES, add_eight, add_sixteen
from blockband.kernels.numbers import exact_parts, shifted
from blockband.kernels.shape import POWERS, TERMS, Frame, per_root, reframe
from blockband.kernels.state import STATE, add_powers, slope_of

# Six cache lines, of which unweighted rows touch three. dx and dy are deviations from the pivot.
SUMS = np.dtype(
    [
        ("plain", "f8", 16),  # Σ w·dxⁱ·dyʲ, in the order of LANES; with weights, the first eight
        ("extremes", "i8", 4),  # the least x, y, −x and −y, as bits of floats; or x's as keys
        ("pivots", "i8", 2),  # of x and y, as the bits of each column's own type
        ("scale", "f8"),  # w is the row's weight times this, which keeps w³ in range
        ("count", "f8"),  # with weights only, as are the next two
        ("squared", "f8", 16),  # Σ w²·dxⁱ·dyʲ
        ("cubed", "f8", 8),  # Σ w³·dyʲ, and four idle lanes
    ],
    align=True,
)
W, X, Y, XX, XY, YY = map(LANES.index, POWERS[:6])
_LANE_OF_TERM = np.array([LANES.index(powers) for powers in POWERS])
_Y_POWERS = (W, Y, YY, LANES.index((0, 3)))
NO_PIVOTS = np.zeros(2)

_ROUNDING = 1e-14


@inline
def add_deviations(sums: Record, dx: float, dy: float, w: float, weighted: bool) -> None:
    """Add one row."""
    if not weighted:
        add_sixteen(sums.plain, dx, dy, NO_PIVOTS, 1.0)
        return
    add_eight(sums.plain, dx, dy, NO_PIVOTS, w)
    add_sixteen(sums.squared, dx, dy, NO_PIVOTS, w * w)
    sums.count += 1
    cube = w * w * w
    for j in range(4):
        sums.cubed[j] += cube
        cube *= dy


@loop
def centre(part: Record, sums: Record, weighted: bool, x: Number, y: Number) -> None:
    """Fill a blank state's moments from sums. x and y only give their columns' types."""
    plain = sums.plain
    unit = 1 / plain[W]
    dx = plain[X] * unit
    dy = plain[Y] * unit
    part.count = int(sums.count if weighted else plain[W])
    part.weight = plain[W] / sums.scale
    origin, offset = exact_parts(from_bits(sums.pivots[0], x))
    part.x_origin, part.x_offset = shifted(origin, offset, dx)
    origin, offset = exact_parts(from_bits(sums.pivots[1], y))
    part.y_origin, part.y_offset = shifted(origin, offset, dy)
    part.xx = _variance(plain[XX] * unit, dx)
    part.yy = _variance(plain[YY] * unit, dy)
    part.xy = plain[XY] * unit - dx * dy
    # Not clamped at 0: a merge adds back what is taken off here, rounding and all.
    part.residual = part.yy - part.xy * slope_of(part.xy, part.xx)
    _centre_higher(part, sums, weighted, unit, dx, dy)


@inline
def _centre_higher(
    part: Record, sums: Record, weighted: bool, unit: float, dx: float, dy: float
) -> None:
    squared = sums.squared if weighted else sums.plain
    raw = blank(STATE)
    for j in range(3):
        raw.squares[j] = squared[_Y_POWERS[j]]
    for j in range(4):
        raw.cubes[j] = sums.cubed[j] if weighted else squared[_Y_POWERS[j]]
    add_powers(part, raw, unit, -dy, 1.0)

    for i in range(TERMS):
        part.powers[i] = squared[_LANE_OF_TERM[i]] * (unit * unit)
    slope = slope_of(part.xy, part.xx)
    u = per_root(part.xx)
    v = per_root(part.residual)
    reframe(part.powers, Frame(u, -dx * u, v, -slope * v, (slope * dx - dy) * v))


@loop
def _variance(mean_square: float, mean: float) -> float:
    variance = mean_square - mean * mean
    rounding = _ROUNDING * mean_square
    return rounding if variance < rounding else variance
