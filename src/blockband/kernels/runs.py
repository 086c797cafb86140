"""The exact accumulator: moments of adjacent rows, in vectorised passes over cached pieces."""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array, Number, Record
from blockband.kernels.intrinsics import bits, blank, from_bits, readonly
from blockband.kernels.jit import inline, loop, routine, summing
from blockband.kernels.numbers import deviation, key_of, moved, shifted
from blockband.kernels.state import STATE, absorb, slope_of
from blockband.kernels.sums import SUMS, centre

PIECE = 1024  # rows; three columns of them fit the first-level cache
CANCELLATION = 32  # the most that a mean square may exceed the variance that it ends up in
PIVOT_TRIES = 3  # a row, then the mean as it measured it, then that mean without its rounding
TIGHT_LINE = 1e-5  # residual / yy below which subtraction would leave the residual too few digits


@loop
def add_run(states: Array, slot: int, x: Array, y: Array, weights: Array) -> None:
    """Merge all these rows into states[slot]. `weights` is empty for unweighted rows."""
    for start in range(0, len(x), PIECE):
        piece = slice(start, start + PIECE)
        part = blank(STATE)
        measure_piece(part, x[piece], y[piece], weights[piece])
        absorb(states, slot, part)


@routine
def add_ordered(
    states: Array, order: Array, bounds: Array, x: Array, y: Array, weights: Array
) -> None:
    """Merge rows order[bounds[i]:bounds[i + 1]] into each states[i]."""
    size = min(PIECE, len(order))
    pieces = np.empty(size, x.dtype), np.empty(size, y.dtype), np.empty(size if len(weights) else 0)
    _add_gathered(states, order, bounds, (x, y, weights), pieces)


@loop
def _add_gathered(states: Array, order: Array, bounds: Array, columns: Any, pieces: Any) -> None:
    (x, y, weights) = columns
    (xs, ys, ws) = pieces
    for slot in range(len(states)):
        for start in range(bounds[slot], bounds[slot + 1], PIECE):
            rows = order[start : min(start + PIECE, bounds[slot + 1])]
            gather(xs, x, rows)
            gather(ys, y, rows)
            if len(weights):
                gather(ws, weights, rows)
            n = len(rows)
            add_run(states, slot, readonly(xs[:n]), readonly(ys[:n]), readonly(ws[:n]))


@inline
def gather(into: Array, values: Array, rows: Array) -> None:
    for i in range(len(rows)):
        into[i] = values[np.uint32(rows[i])]


@loop
def measure_piece(part: Record, x: Array, y: Array, weights: Array) -> None:
    """Fill a blank state from at most PIECE rows."""
    sums, heaviest = blank(SUMS), heaviest_of(weights)
    sums.scale = unit_scale(weights[heaviest]) if len(weights) else 1.0
    x_pivot = x[heaviest]
    y_pivot = y[heaviest]
    plain = sums.plain
    for _ in range(PIVOT_TRIES):
        sums.pivots[0], sums.pivots[1] = bits(x_pivot), bits(y_pivot)
        if len(weights):
            _sum_weighted(sums, x, y, weights, x_pivot, y_pivot)
        else:
            _sum_unweighted(sums, x, y, x_pivot, y_pivot)
        dx, dy = plain[1] / plain[0], plain[2] / plain[0]
        if not (cancels(dx, plain[3] / plain[0]) or cancels(dy, plain[5] / plain[0])):
            break
        x_pivot, y_pivot = moved(x_pivot, dx), moved(y_pivot, dy)
    centre(part, sums, len(weights) > 0, x[0], y[0])
    if part.residual < TIGHT_LINE * part.yy:
        # The residuals also show the rounding in the line itself, which an intercept magnifies.
        slope = slope_of(part.xy, part.xx)
        lift, tilt, part.residual = _residuals(sums, x, y, weights, slope)
        part.y_origin, part.y_offset = shifted(part.y_origin, part.y_offset, lift)
        part.xy = slope * part.xx + tilt
    low = high = key_of(x[0])
    for i in range(len(x)):
        low, high = min(low, key_of(x[i])), max(high, key_of(x[i]))
    part.x_min = low
    part.x_max = high
    part.y_varies = _varies(y)
    part.y_graded = is_graded(y)


@inline
def cancels(mean: float, mean_square: float) -> bool:
    """Whether a pivot lay so far from the mean that the variance would lose digits."""
    return mean_square > CANCELLATION * (mean_square - mean * mean)


@inline
def heaviest_of(weights: Array) -> int:
    """The place of a weight within a millionth of the largest, in a loop that vectorises."""
    best = 0
    for i in range(len(weights)):
        best = max(best, (bits(weights[i]) >> 32 << 32) + i)
    return best & 0xFFFFFFFF


@inline
def unit_scale(weight: float) -> Number:
    """A power of two near 1 / weight, so that scaling by it is exact."""
    return from_bits(max(2046 - (bits(weight) >> 52), 1) << 52, weight)


@inline
def _scaled(weights: Array, i: int, scale: float) -> float:
    return float(weights[i] * scale) if len(weights) else 1.0


@summing
def _sum_unweighted(sums: Record, x: Array, y: Array, x_pivot: Number, y_pivot: Number) -> None:
    sx = sy = xx = xy = yy = yyy = 0.0
    for i in range(len(x)):
        dx, dy = deviation(x[i], x_pivot), deviation(y[i], y_pivot)
        sx = sx + dx
        sy = sy + dy
        xx = xx + dx * dx
        xy = xy + dx * dy
        yy = yy + dy * dy
        yyy = yyy + dy * dy * dy
    for lane, total in enumerate((float(len(x)), sx, sy, xx, xy, yy, yyy)):
        sums.plain[lane] = total


@summing
def _sum_weighted(
    sums: Record, x: Array, y: Array, weights: Array, x_pivot: Number, y_pivot: Number
) -> None:
    sw = sx = sy = xx = xy = yy = ww = wu = uu = www = wwu = wuu = uuu = 0.0
    for i in range(len(x)):
        w = _scaled(weights, i, sums.scale)
        dx, dy = deviation(x[i], x_pivot), deviation(y[i], y_pivot)
        t, u = w * dx, w * dy
        sw = sw + w
        sx = sx + t
        sy = sy + u
        xx = xx + t * dx
        xy = xy + t * dy
        yy = yy + u * dy
        ww, wu, uu = ww + w * w, wu + w * u, uu + u * u
        www, wwu, wuu, uuu = www + w * w * w, wwu + w * w * u, wuu + w * u * u, uuu + u * u * u
    for lane, total in enumerate((sw, sx, sy, xx, xy, yy)):
        sums.plain[lane] = total
    for lane, total in enumerate((float(len(x)), ww, wu, uu, www, wwu, wuu, uuu)):
        sums.higher[lane] = total


@summing
def _residuals(
    sums: Record, x: Array, y: Array, weights: Array, slope: float
) -> tuple[float, float, float]:
    """Their mean, their covariance with x, and their mean square."""
    x_pivot, y_pivot = from_bits(sums.pivots[0], x[0]), from_bits(sums.pivots[1], y[0])
    weight = sums.plain[0]
    x_mean, y_mean = sums.plain[1] / weight, sums.plain[2] / weight
    total = products = squares = 0.0
    for i in range(len(x)):
        dx = deviation(deviation(x[i], x_pivot), x_mean)
        error = deviation(deviation(y[i], y_pivot), y_mean) - slope * dx
        share = _scaled(weights, i, sums.scale) * error
        total = total + share
        products = products + share * dx
        squares = squares + share * error
    return total / weight, products / weight, squares / weight


@inline
def _varies(y: Array) -> bool:
    for i in range(len(y)):  # noqa: SIM110 (Numba has no any() of a generator)
        if y[i] != y[0]:
            return True
    return False


@inline
def is_graded(y: Array) -> bool:
    """Whether some value is neither 0 nor 1. NaN does not count."""
    for start in range(0, len(y), 64):
        found = False
        for value in y[start : start + 64]:
            found |= (value != 0) & (value != 1) & (value == value)
        if found:
            return True
    return False
