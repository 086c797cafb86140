"""Plain sums about a pivot, which are quick to take, and their conversion to a state."""

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.intrinsics import (
    bits,
    blank,
    from_bits,
    plain,
    readonly,
    stack_floats,
    stretch,
)
from blockband.kernels.jit import inline, loop
from blockband.kernels.lanes import summer
from blockband.kernels.numbers import FLOAT, fill_offsets, float_at, integer_at, key_of, shifted
from blockband.kernels.rows import Columns
from blockband.kernels.shape import POWERS, TERMS, Frame, per_root, reframe, term
from blockband.kernels.state import STATE, add_powers, slope_of

PIECE = 1024  # rows; three columns of them fit the first-level cache

# Deviations are taken from an origin, which is exact for integers, and then from a pivot.
SIDE = np.dtype([("origin", "i8"), ("pivot", "f8"), ("least", "i8"), ("greatest", "i8")])
W, X, Y, XX, XY, YY = range(6)
SQUARED = YY + 1  # where Σ w²·dxⁱ·dyʲ begin, in the order of POWERS
CUBED = SQUARED + TERMS  # and Σ w³·dyʲ
TOTALS = CUBED + 4
SUMS = np.dtype(
    [
        ("count", "i8"),
        ("scale", "f8"),  # w is the row's weight times this, which keeps w³ in range
        ("x", SIDE),
        ("y", SIDE),
        ("totals", "f8", TOTALS),  # first Σ w·dxⁱ·dyʲ; without weights, only the first TERMS
    ],
    align=True,
)
_Y_POWERS = tuple(term(0, j) for j in range(4))
_ROUNDING = 1e-14

_take_unweighted = summer([(0, i, j) for i, j in POWERS[X:]])
_take_weighted = summer(
    [(1, i, j) for i, j in POWERS[:SQUARED]]
    + [(2, i, j) for i, j in POWERS]
    + [(3, 0, j) for j in range(4)]
)


@loop
def pivot_on_heaviest(sums: Record, piece: Columns) -> None:
    """Choose the origins, pivots and scale."""
    row = heaviest_of(piece.weights)
    sums.scale = unit_scale(piece.weights[row]) if len(piece.weights) else 1.0
    pivot_on(sums.x, piece.x[row], piece.x_kind)
    pivot_on(sums.y, piece.y[row], piece.y_kind)


@inline
def pivot_on(side: Record, raw: float, kind: int) -> None:
    side.origin = 0 if kind == FLOAT else key_of(raw, kind)
    side.pivot = raw if kind == FLOAT else 0.0
    side.least = side.greatest = key_of(raw, kind)


@inline
def heaviest_of(weights: Array) -> int:
    """The place of a weight within a millionth of the largest, in a loop that vectorises."""
    best = 0
    for i in range(len(weights)):
        best = max(best, (bits(weights[i]) >> 32 << 32) + i)
    return best & 0xFFFFFFFF


@inline
def unit_scale(weight: float) -> float:
    """A power of two near 1 / weight, so that scaling by it is exact."""
    return float(from_bits(max(2046 - (bits(weight) >> 52), 1) << 52, weight))


@loop
def take_sums(sums: Record, piece: Columns) -> None:
    """Write the count, totals and extremes of 1 … PIECE rows."""
    x, y, w, n = piece.x, piece.y, piece.weights, len(piece.x)
    x_room, y_room = stack_floats(PIECE), stack_floats(PIECE)
    if piece.x_kind != FLOAT:
        load_integers(x_room, sums.x, x, piece.x_kind)
        x = readonly(stretch(x_room, 0, n))
    if piece.y_kind != FLOAT:
        load_integers(y_room, sums.y, y, piece.y_kind)
        y = readonly(stretch(y_room, 0, n))
    totals, a, b = sums.totals, sums.x.pivot, sums.y.pivot
    if len(w):
        ends = _take_weighted(totals, (x, y, w), n, a, b, sums.scale)
    else:
        totals[W] = n
        ends = _take_unweighted(stretch(totals, X, TOTALS), (x, y), n, a, b, 1.0)
    sums.count = n
    _note_floats(sums.x, ends[0], ends[1], piece.x_kind)
    _note_floats(sums.y, ends[2], ends[3], piece.y_kind)


@inline
def take_paired_sums(sums: Record, pairs: Array) -> None:
    """Likewise for unweighted floats that lie as (x, y, x, y, …), in a multiple of eight rows."""
    sums.totals[W] = sums.count = len(pairs) // 2
    into = stretch(sums.totals, X, TOTALS)
    ends = _take_unweighted(into, (pairs,), sums.count, sums.x.pivot, sums.y.pivot, 1.0)
    _note_floats(sums.x, ends[0], ends[1], plain(FLOAT))
    _note_floats(sums.y, ends[2], ends[3], plain(FLOAT))


@loop
def load_integers(into: Array, side: Record, raw: Array, kind: int) -> None:
    """Write them less the side's origin, and note their extremes."""
    side.least, side.greatest = fill_offsets(into, raw, kind, side.origin)


@inline
def _note_floats(side: Record, least: float, greatest: float, kind: int) -> None:
    if kind == FLOAT:
        side.least, side.greatest = key_of(least, kind), key_of(greatest, kind)


@loop
def centre(part: Record, sums: Record, like: Columns) -> None:
    """Fill a blank state from sums over columns of this sort."""
    totals = sums.totals
    unit = 1 / totals[W]
    dx = totals[X] * unit
    dy = totals[Y] * unit
    part.count = sums.count
    part.weight = totals[W] / sums.scale
    part.x_origin, part.x_offset = _mean(sums.x, like.x_kind, dx)
    part.y_origin, part.y_offset = _mean(sums.y, like.y_kind, dy)
    part.x_min, part.x_max = sums.x.least, sums.x.greatest
    part.y_min = _as_float(sums.y.least, like.y_kind)
    part.y_max = _as_float(sums.y.greatest, like.y_kind)
    part.xx = _variance(totals[XX] * unit, dx)
    part.yy = _variance(totals[YY] * unit, dy)
    part.xy = totals[XY] * unit - dx * dy
    # Not clamped at 0: a merge adds back what is taken off here, rounding and all.
    part.residual = part.yy - part.xy * slope_of(part.xy, part.xx)
    _centre_higher(part, totals, SQUARED if len(like.weights) else 0, dx, dy)


@inline
def _mean(side: Record, kind: int, step: float) -> tuple[float, float]:
    origin, offset = side.pivot, 0.0
    if kind != FLOAT:
        origin, offset = integer_at(side.origin, kind)
        origin, offset = shifted(origin, offset, side.pivot)
    return shifted(origin, offset, step)


@inline
def _as_float(key: int, kind: int) -> float:
    return float(float_at(key) if kind == FLOAT else integer_at(key, kind)[0])


@inline
def _centre_higher(part: Record, totals: Array, squared: int, dx: float, dy: float) -> None:
    """The sums under w² begin at `squared`: without weights, they are the first."""
    unit = 1 / totals[W]
    raw = blank(STATE)
    for j in range(3):
        raw.squares[j] = totals[squared + _Y_POWERS[j]]
    for j in range(4):
        raw.cubes[j] = totals[CUBED + j if squared else _Y_POWERS[j]]
    add_powers(part, raw, unit, -dy, 1.0)

    for i in range(TERMS):
        part.powers[i] = totals[squared + i] * (unit * unit)
    slope = slope_of(part.xy, part.xx)
    u = per_root(part.xx)
    v = per_root(part.residual)
    reframe(part.powers, Frame(u, -dx * u, v, -slope * v, (slope * dx - dy) * v))


@inline
def _variance(mean_square: float, mean: float) -> float:
    variance = mean_square - mean * mean
    rounding = _ROUNDING * mean_square
    return rounding if variance < rounding else variance
