"""The mergeable moments of one block of (x, y) rows, and the one rule that merges them."""

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.intrinsics import blank, copy_record
from blockband.kernels.jit import also_compiled, inline, lean, loop
from blockband.kernels.numbers import shifted
from blockband.kernels.shape import TERMS, Frame, per_root, reframe, root

# All zeros is the empty state. Moments are averages over p = weight / total weight rather than
# sums, so that no scale of weights can overflow them. d is a deviation from the mean.
STATE = np.dtype(
    [
        ("count", "i8"),
        ("weight", "f8"),
        # A mean is origin + offset, which holds about twice the digits of one float.
        ("x_origin", "f8"),
        ("x_offset", "f8"),
        ("y_origin", "f8"),
        ("y_offset", "f8"),
        ("xx", "f8"),  # Σ p·dx²
        ("xy", "f8"),  # Σ p·dx·dy
        ("yy", "f8"),  # Σ p·dy²
        ("residual", "f8"),  # Σ p·(dy − slope·dx)², carried because yy − xy²/xx cancels
        ("squares", "f8", 3),  # Σ p²·dyⁱ, for the effective size and the standard error
        ("cubes", "f8", 4),  # Σ p³·(dy/√yy)ⁱ, for the skew of the mean
        ("powers", "f8", TERMS),  # its shape, for robust errors and the kind of scatter
        ("x_min", "i8"),  # as keys
        ("x_max", "i8"),
        ("y_min", "f8"),
        ("y_max", "f8"),
    ],
    align=True,
)


@inline
def slope_of(xy: float, xx: float) -> float:
    """The least-squares slope, or 0 where x is constant."""
    return xy / xx if xx > 0 else 0.0


@inline
def add_powers(into: Record, part: Record, share: float, shift: float, unit: float) -> None:
    """Add a part's squares and cubes, where its p shrink by `share` and its dy grow by `shift`.

    Its cubes measure dy in this `unit`.
    """
    s0, s1, s2 = part.squares[0], part.squares[1], part.squares[2]
    square = share * share
    into.squares[0] += square * s0
    into.squares[1] += square * (s1 + shift * s0)
    into.squares[2] += square * (s2 + shift * (2 * s1 + shift * s0))
    scale = unit * per_root(into.yy)
    step = shift * per_root(into.yy)
    c0 = part.cubes[0]
    c1 = part.cubes[1] * scale
    c2 = part.cubes[2] * scale * scale
    c3 = part.cubes[3] * scale * scale * scale
    cube = share * share * share
    into.cubes[0] += cube * c0
    into.cubes[1] += cube * (c1 + step * c0)
    into.cubes[2] += cube * (c2 + step * (2 * c1 + step * c0))
    into.cubes[3] += cube * (c3 + step * (3 * c2 + step * (3 * c1 + step * c0)))


@loop
def _add_higher(into: Record, part: Record, share: float, dx: float, dy: float) -> None:
    """Add the higher sums of a part whose means lie dx and dy from those of `into`."""
    add_powers(into, part, share, dy, root(part.yy))
    slope = slope_of(into.xy, into.xx)
    turn = (slope_of(part.xy, part.xx) - slope) * root(part.xx)
    u = per_root(into.xx)
    v = per_root(into.residual)
    frame = Frame(
        root(part.xx) * u, dx * u, root(part.residual) * v, turn * v, (dy - slope * dx) * v
    )
    moved = blank(STATE).powers
    for i in range(TERMS):
        moved[i] = part.powers[i] * (share * share)
    reframe(moved, frame)
    for i in range(TERMS):
        into.powers[i] += moved[i]


@inline
def gap_between(a_origin: float, a_offset: float, b_origin: float, b_offset: float) -> float:
    return (b_origin - a_origin) + (b_offset - a_offset)


@inline
def merged_mean(
    a_origin: float, a_offset: float, b_origin: float, b_offset: float, a: float, b: float
) -> tuple[float, float, float]:
    """The origin and offset of two means with shares a and b, and the gap between the two."""
    gap = gap_between(a_origin, a_offset, b_origin, b_offset)
    # Step from the heavier side, so that a light outlier costs no digits.
    if a >= b:
        origin, offset = shifted(a_origin, a_offset, b * gap)
    else:
        origin, offset = shifted(b_origin, b_offset, -a * gap)
    return origin, offset, gap


@loop
def combine(into: Record, one: Record, other: Record) -> None:
    """Fill a blank state with two others that hold rows: Chan's form of Welford's update."""
    into.count = one.count + other.count
    into.weight = one.weight + other.weight
    a, b = one.weight / into.weight, other.weight / into.weight
    into.x_origin, into.x_offset, dx = merged_mean(
        one.x_origin, one.x_offset, other.x_origin, other.x_offset, a, b
    )
    into.y_origin, into.y_offset, dy = merged_mean(
        one.y_origin, one.y_offset, other.y_origin, other.y_offset, a, b
    )
    into.xx = a * one.xx + b * other.xx + a * b * dx * dx
    into.xy = a * one.xy + b * other.xy + a * b * dx * dy
    into.yy = a * one.yy + b * other.yy + a * b * dy * dy
    # Each term is a square, so a near-perfect line loses nothing to cancellation.
    slope = slope_of(into.xy, into.xx)
    into.residual = (
        a * _residual_about(one, slope)
        + b * _residual_about(other, slope)
        + a * b * (dy - slope * dx) ** 2
    )
    _add_higher(into, one, a, -b * dx, -b * dy)
    _add_higher(into, other, b, a * dx, a * dy)
    into.x_min, into.x_max = min(one.x_min, other.x_min), max(one.x_max, other.x_max)
    into.y_min, into.y_max = min(one.y_min, other.y_min), max(one.y_max, other.y_max)


@inline
def _residual_about(state: Record, slope: float) -> float:
    turn = slope_of(state.xy, state.xx) - slope
    return float(state.residual + state.xx * turn * turn)


@loop
def absorb(state: Record, part: Record) -> None:
    """Merge a part into a state."""
    if state.count == 0:
        copy_record(state, part)
    elif part.count > 0:
        both = blank(STATE)
        combine(both, state, part)
        copy_record(state, both)


@lean
def merge_states(into: Array, parts: Array) -> None:
    """Merge each parts[i] into into[i]."""
    for i in range(len(parts)):
        absorb(into[i], parts[i])


@lean
def pool_states(into: Array, parts: Array, bounds: Array) -> None:
    """Merge parts[bounds[i]:bounds[i + 1]] into each into[i]."""
    for i in range(len(into)):
        for j in range(bounds[i], bounds[i + 1]):
            absorb(into[i], parts[j])


FITS, X_SPREAD, Y_SPREAD, WEIGHT_SUM = range(4)
LEAST_VARIANCE = 1e-290  # and its reciprocal is the most


@also_compiled
def spread_fits(variance: float, varies: bool) -> bool:
    return (LEAST_VARIANCE if varies else 0.0) <= variance < 1 / LEAST_VARIANCE


@lean
def overflow_in(states: Array) -> int:
    """Which quantity, if any, float64 cannot hold over all these states together."""
    weight = xx = yy = x_gap = y_gap = 0.0
    x_varies = y_varies = False
    first = -1
    for i in range(len(states)):
        state = states[i]
        if state.count > 0:
            first = i if first < 0 else first
            base = states[first]
            dx = gap_between(base.x_origin, base.x_offset, state.x_origin, state.x_offset)
            dy = gap_between(base.y_origin, base.y_offset, state.y_origin, state.y_offset)
            x_gap, y_gap = max(x_gap, abs(dx)), max(y_gap, abs(dy))
            weight, xx, yy = weight + state.weight, xx + state.xx, yy + state.yy
            x_varies |= state.x_max != base.x_min
            y_varies |= state.y_min < state.y_max or state.yy > 0 or y_gap > 0
    if not weight < np.inf:
        return WEIGHT_SUM
    if not spread_fits(xx + x_gap * x_gap, x_varies):
        return X_SPREAD
    if not spread_fits(yy + y_gap * y_gap, y_varies):
        return Y_SPREAD
    return FITS
