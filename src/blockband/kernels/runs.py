"""The exact accumulator: moments of adjacent rows, in vectorised passes over cached pieces."""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array, Number, Record
from blockband.kernels.intrinsics import bits, blank, copy_record, from_bits, readonly
from blockband.kernels.jit import inline, loop, routine, summing
from blockband.kernels.lanes import LANES, lesser
from blockband.kernels.numbers import deviation, key_of, moved, shifted
from blockband.kernels.shape import TERMS, root
from blockband.kernels.state import STATE, absorb, slope_of
from blockband.kernels.sums import SUMS, XX, YY, W, X, Y, add_deviations, centre

PIECE = 1024  # rows; three columns of them fit the first-level cache
CANCELLATION = 32  # the most that a mean square may exceed the variance that it ends up in
PIVOT_TRIES = 3  # a row, then the mean as it measured it, then that mean without its rounding
TIGHT_LINE = 1e-5  # residual / yy below which subtraction would leave the residual too few digits
TAME = 1e80  # a mean square between this and its reciprocal has room for fourth powers
_AS_THEY_ARE = 0.0, 0.0, 0.0, 1.0, 1.0  # as a frame
_LANE_COUNT = len(LANES)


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
    sums = blank(SUMS)
    heaviest = heaviest_of(weights)
    sums.scale = unit_scale(weights[heaviest]) if len(weights) else 1.0
    x_pivot = x[heaviest]
    y_pivot = y[heaviest]
    plain = sums.plain
    for _ in range(PIVOT_TRIES):
        sums.pivots[0], sums.pivots[1] = bits(x_pivot), bits(y_pivot)
        if len(weights):
            _sum_in_frame(sums, sums, x, y, weights, _AS_THEY_ARE)
        else:
            _sum_unweighted(sums, x, y, x_pivot, y_pivot)
        dx, dy = plain[X] / plain[W], plain[Y] / plain[W]
        if not (cancels(dx, plain[XX] / plain[W]) or cancels(dy, plain[YY] / plain[W])):
            break
        x_pivot, y_pivot = moved(x_pivot, dx), moved(y_pivot, dy)
    centre(part, sums, len(weights) > 0, x[0], y[0])
    if not (is_tame(part.xx) and is_tame(part.yy)):
        _rescale(part, sums, x, y, weights)
    if part.residual < TIGHT_LINE * part.yy:
        _refine_line(part, sums, x, y, weights)
    _note_extremes(part, x, y)


@inline
def is_tame(mean_square: float) -> bool:
    return mean_square == 0 or 1 / TAME < mean_square < TAME


@inline
def _rescale(part: Record, sums: Record, x: Array, y: Array, weights: Array) -> None:
    """Take the higher sums again, in units that keep them in range."""
    scaled = blank(STATE)
    _measure_about_line(scaled, part, sums, x, y, weights, 0.0)
    for j in range(4):
        part.cubes[j] = scaled.cubes[j]


@inline
def _refine_line(part: Record, sums: Record, x: Array, y: Array, weights: Array) -> None:
    """The residuals also show the rounding in the line itself, which an intercept magnifies."""
    rest = blank(STATE)
    slope = slope_of(part.xy, part.xx)
    x_unit, y_unit = _measure_about_line(rest, part, sums, x, y, weights, slope)
    part.y_origin, part.y_offset = shifted(part.y_origin, part.y_offset, rest.y_origin / y_unit)
    part.xy = slope * part.xx + rest.xy / x_unit / y_unit
    part.residual = max(rest.residual, 0.0) / y_unit / y_unit


@loop
def _measure_about_line(
    rest: Record, part: Record, sums: Record, x: Array, y: Array, weights: Array, slope: float
) -> tuple[float, float]:
    """Fill `rest` with the state of dx and dy − slope·dx, times the two scales that this returns.

    `part` takes its shape, which neither change affects.
    """
    x_unit, y_unit = unit_scale(root(part.xx)), unit_scale(root(part.yy))
    means = sums.plain[X] / sums.plain[W], sums.plain[Y] / sums.plain[W]
    again = blank(SUMS)
    again.scale = sums.scale
    _sum_in_frame(again, sums, x, y, weights, (*means, slope, x_unit, y_unit))
    centre(rest, again, len(weights) > 0, x_unit, y_unit)
    for i in range(TERMS):
        part.powers[i] = rest.powers[i]
    return x_unit, y_unit


@inline
def _note_extremes(part: Record, x: Array, y: Array) -> None:
    part.y_min, part.y_max = _float_extremes(y)
    if isinstance(x[0], float):
        least, greatest = _float_extremes(x)
        part.x_min, part.x_max = key_of(least), key_of(greatest)
    else:
        low = high = key_of(x[0])
        for i in range(len(x)):
            low, high = min(low, key_of(x[i])), max(high, key_of(x[i]))
        part.x_min, part.x_max = low, high


@inline
def _float_extremes(values: Array) -> tuple[float, float]:
    low = negated_high = np.inf
    for i in range(len(values)):
        low = lesser(low, float(values[i]))
        negated_high = lesser(negated_high, -float(values[i]))
    return low, -negated_high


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


@summing
def _sum_unweighted(sums: Record, x: Array, y: Array, x_pivot: Number, y_pivot: Number) -> None:
    """As `add_deviations`, but across rows rather than across lanes, which is twice as quick."""
    sx = sy = sxx = syy = sxy = xxyy = xxx = yyy = xxxx = yyyy = xxy = xyy = xxxy = xyyy = 0.0
    for i in range(len(x)):
        dx, dy = deviation(x[i], x_pivot), deviation(y[i], y_pivot)
        xx, xy, yy = dx * dx, dx * dy, dy * dy
        sx, sy = sx + dx, sy + dy
        sxx, sxy, syy = sxx + xx, sxy + xy, syy + yy
        xxx, xxy, xyy, yyy = xxx + xx * dx, xxy + xx * dy, xyy + yy * dx, yyy + yy * dy
        xxxx, xxyy, yyyy = xxxx + xx * xx, xxyy + xx * yy, yyyy + yy * yy
        xxxy, xyyy = xxxy + xx * xy, xyyy + yy * xy
    n = float(len(x))
    totals = sx, sy, sxx, syy, n, n, sxy, xxyy, xxx, yyy, xxxx, yyyy, xxy, xyy, xxxy, xyyy
    for lane in range(_LANE_COUNT):
        sums.plain[lane] = totals[lane]


@loop
def _sum_in_frame(
    into: Record, pivoted: Record, x: Array, y: Array, weights: Array, frame: Any
) -> None:
    """Take the sums of deviations from a line through two means, each times its scale."""
    x_mean, y_mean, slope, x_unit, y_unit = frame
    x_pivot, y_pivot = from_bits(pivoted.pivots[0], x[0]), from_bits(pivoted.pivots[1], y[0])
    sums = blank(SUMS)  # which can stay in registers
    copy_record(sums, into)
    sums.count = 0.0
    for lane in range(_LANE_COUNT):
        sums.plain[lane] = sums.squared[lane] = sums.cubed[lane // 2] = 0.0
    for i in range(len(x)):
        dx = deviation(x[i], x_pivot) - x_mean
        error = (deviation(y[i], y_pivot) - y_mean) - slope * dx
        w = weights[i] * sums.scale if len(weights) else 1.0
        add_deviations(sums, dx * x_unit, error * y_unit, w, len(weights) > 0)
    copy_record(into, sums)
