"""The exact accumulator: moments of adjacent rows, in vectorised passes over cached pieces."""

from typing import Any

import numpy as np

from blockband.arrays import Array, Number, Record
from blockband.kernels.intrinsics import bits, blank, from_bits, readonly
from blockband.kernels.jit import inline, loop, routine, summing
from blockband.kernels.numbers import deviation, key_of, moved
from blockband.kernels.state import STATE, absorb, slope_of
from blockband.kernels.sums import SUMS, centre

PIECE = 1024  # rows; three columns of them fit the first-level cache
TIGHT_LINE = 1e-5  # residual / yy below which subtraction would leave the residual too few digits


@loop
def add_run(states: Array, slot: int, x: Array, y: Array, weights: Array) -> None:
    """Merge all these rows into states[slot]. `weights` is empty for unweighted rows."""
    for start in range(0, len(x), PIECE):
        piece = slice(start, start + PIECE)
        part = blank(STATE)
        _measure(part, x[piece], y[piece], weights[piece])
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
    (x, y, weights), (xs, ys, ws) = columns, pieces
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


@inline
def _measure(part: Record, x: Array, y: Array, weights: Array) -> None:
    sums = blank(SUMS)
    _find_pivots(sums, part, x, y, weights)
    x_pivot, y_pivot = from_bits(sums.pivots[0], x[0]), from_bits(sums.pivots[1], y[0])
    if len(weights):
        _sum_weighted(sums, x, y, weights, x_pivot, y_pivot)
    else:
        _sum_unweighted(sums, x, y, x_pivot, y_pivot)
    centre(part, sums, len(weights) > 0, x[0], y[0])
    if part.residual < TIGHT_LINE * part.yy:
        slope = slope_of(part.xy, part.xx)
        part.residual = _residual(sums, x, y, weights, x_pivot, y_pivot, slope)
    part.y_varies = _varies(y)
    part.y_graded = is_graded(y)


@summing
def _find_pivots(sums: Record, part: Record, x: Array, y: Array, weights: Array) -> None:
    """Set the pivots to the means, near enough, and note x's extremes."""
    heaviest = np.argmax(weights) if len(weights) else 0
    scale = unit_scale(weights[heaviest]) if len(weights) else 1.0
    x_start, y_start = x[heaviest], y[heaviest]
    low = high = key_of(x_start)
    total = dx = dy = 0.0
    for i in range(len(x)):
        w = _scaled(weights, i, scale)
        total += w
        dx += w * deviation(x[i], x_start)
        dy += w * deviation(y[i], y_start)
        low, high = min(low, key_of(x[i])), max(high, key_of(x[i]))
    sums.pivots[0] = bits(moved(x_start, dx / total))
    sums.pivots[1] = bits(moved(y_start, dy / total))
    sums.scale = scale
    part.x_min, part.x_max = low, high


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
        sx, sy, xx, xy = sx + dx, sy + dy, xx + dx * dx, xy + dx * dy
        yy, yyy = yy + dy * dy, yyy + dy * dy * dy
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
        sw, sx, sy, xx, xy, yy = sw + w, sx + t, sy + u, xx + t * dx, xy + t * dy, yy + u * dy
        ww, wu, uu = ww + w * w, wu + w * u, uu + u * u
        www, wwu, wuu, uuu = www + w * w * w, wwu + w * w * u, wuu + w * u * u, uuu + u * u * u
    for lane, total in enumerate((sw, sx, sy, xx, xy, yy)):
        sums.plain[lane] = total
    for lane, total in enumerate((float(len(x)), ww, wu, uu, www, wwu, wuu, uuu)):
        sums.higher[lane] = total


@summing
def _residual(
    sums: Record, x: Array, y: Array, weights: Array, x_pivot: Number, y_pivot: Number, slope: float
) -> float:
    level = (sums.plain[2] - slope * sums.plain[1]) / sums.plain[0]
    squares = 0.0
    for i in range(len(x)):
        error = deviation(y[i], y_pivot) - slope * deviation(x[i], x_pivot) - level
        squares += _scaled(weights, i, sums.scale) * error * error
    return float(squares / sums.plain[0])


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
