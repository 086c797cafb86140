"""The moments of adjacent rows, in vectorised passes over cached pieces.

Sums about a pivot can cancel, overflow, or lose a tight line's residual. So each piece's are
checked, and it is measured again about its own means or line if they did.
"""

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.intrinsics import (
    blank,
    copy_record,
    plain,
    rarely,
    readonly,
    stack_floats,
    stretch,
)
from blockband.kernels.jit import inline, loop
from blockband.kernels.numbers import FLOAT, shifted
from blockband.kernels.rows import Columns
from blockband.kernels.shape import TERMS, root
from blockband.kernels.state import STATE, absorb, slope_of
from blockband.kernels.sums import (
    PIECE,
    SUMS,
    TOTALS,
    XX,
    XY,
    YY,
    W,
    X,
    Y,
    centre,
    load_integers,
    pivot_on_heaviest,
    take_paired_sums,
    take_sums,
    unit_scale,
)

CANCELLATION = 32  # the most that a mean square may exceed the variance that it ends up in
PIVOT_TRIES = 3  # a row, then the mean as it measured it, then that mean without its rounding
_TIGHT_LINE = 1e-5  # residual / yy below which subtraction would leave the residual too few digits
_TAME = 1e80  # a mean square between this and its reciprocal has room for fourth powers


@loop
def add_to_running(state: Record, running: Record, piece: Columns) -> None:
    """Add a piece to running sums while they stay sound, which is quicker than `add_piece`."""
    if not running.count:
        copy_record(running, blank(SUMS))
        pivot_on_heaviest(running, piece)
    sums = blank(SUMS)
    copy_record(sums, running)
    take_sums(sums, piece)
    if not _join_if_sound(running, sums, TOTALS if len(piece.weights) else TERMS):
        close_running(state, running, piece)
        add_piece(state, piece)


@loop
def try_pairs(running: Record, pairs: Array) -> bool:
    """`add_to_running` for rows that suit `take_paired_sums`, if that is all it would take."""
    sums = blank(SUMS)
    sums.x.pivot, sums.y.pivot = running.x.pivot, running.y.pivot
    take_paired_sums(sums, pairs)
    return _join_if_sound(running, sums, plain(TERMS))


@inline
def _join_if_sound(running: Record, sums: Record, totals: int) -> bool:
    if rarely(not _are_sound(sums.totals)):
        return False
    running.count += sums.count
    for i in range(totals):
        running.totals[i] += sums.totals[i]
    _widen(running.x, sums.x)
    _widen(running.y, sums.y)
    return True


@inline
def _widen(side: Record, other: Record) -> None:
    side.least, side.greatest = min(side.least, other.least), max(side.greatest, other.greatest)


@loop
def close_running(state: Record, running: Record, like: Columns) -> None:
    """Merge running sums into their state, and empty them."""
    if running.count:
        part = blank(STATE)
        centre(part, running, like)
        absorb(state, part)
        running.count = 0


@inline
def _are_sound(totals: Array) -> bool:
    """If each piece's sums are, so is their total: its variances are at least the pieces' own."""
    unit = 1 / totals[W]
    dx, dy = totals[X] * unit, totals[Y] * unit
    x_square, y_square = totals[XX] * unit, totals[YY] * unit
    xx, xy, yy = x_square - dx * dx, totals[XY] * unit - dx * dy, y_square - dy * dy
    in_range = (1e-50 < unit < 1e50) & _is_tame(x_square) & _is_tame(y_square)
    cancelled = cancels(dx, x_square) | cancels(dy, y_square)
    return bool(in_range & ~cancelled & (xy * xy <= (yy - _TIGHT_LINE * y_square) * xx))


@inline
def _is_tame(mean_square: float) -> bool:
    return (mean_square == 0) | ((mean_square > 1 / _TAME) & (mean_square < _TAME))


@inline
def cancels(mean: float, mean_square: float) -> bool:
    """Whether a pivot lay so far from the mean that the variance would lose digits."""
    return mean_square > CANCELLATION * (mean_square - mean * mean)


@loop
def add_piece(state: Record, piece: Columns) -> None:
    """Merge 1 … PIECE rows into a state."""
    sums, part = blank(SUMS), blank(STATE)
    pivot_on_heaviest(sums, piece)
    totals = sums.totals
    dx = dy = 0.0
    for _ in range(PIVOT_TRIES):
        sums.x.pivot += dx
        sums.y.pivot += dy
        take_sums(sums, piece)
        dx, dy = totals[X] / totals[W], totals[Y] / totals[W]
        if not (cancels(dx, totals[XX] / totals[W]) or cancels(dy, totals[YY] / totals[W])):
            break
    centre(part, sums, piece)
    for about_line in range(2):
        if needs_second_look(part, about_line):
            _look_again(part, sums, piece, about_line)
    absorb(state, part)


@inline
def needs_second_look(part: Record, about_line: int) -> bool:
    """To keep its higher sums in range or, `about_line`, to keep the digits of its residual."""
    if about_line:
        return bool(part.residual < _TIGHT_LINE * part.yy)
    return not (_is_tame(part.xx) and _is_tame(part.yy))


@inline
def second_frame(part: Record, about_line: int) -> tuple[float, float, float]:
    """The slope, x_unit and y_unit of a second look, at dx·x_unit and (dy − slope·dx)·y_unit."""
    slope = slope_of(part.xy, part.xx) if about_line else 0.0
    return slope, unit_scale(root(part.xx)), unit_scale(root(part.yy))


@inline
def amend(part: Record, rest: Record, about_line: int) -> None:
    """Take what a second look found. Its frame does not affect the shape."""
    slope, x_unit, y_unit = second_frame(part, about_line)
    for i in range(TERMS):
        part.powers[i] = rest.powers[i]
    if not about_line:
        for j in range(4):
            part.cubes[j] = rest.cubes[j]
        return
    # The residuals also show the rounding in the line itself, which an intercept magnifies.
    part.y_origin, part.y_offset = shifted(part.y_origin, part.y_offset, rest.y_origin / y_unit)
    part.xy = slope * part.xx + rest.xy / x_unit / y_unit
    part.residual = max(rest.residual, 0.0) / y_unit / y_unit


@loop
def _look_again(part: Record, sums: Record, piece: Columns, about_line: int) -> None:
    slope, x_unit, y_unit = second_frame(part, about_line)
    n = len(piece.x)
    dx, dy = stretch(stack_floats(PIECE), 0, n), stretch(stack_floats(PIECE), 0, n)
    _deviate(dx, sums.x, piece.x, piece.x_kind, sums.totals[X] / sums.totals[W])
    _deviate(dy, sums.y, piece.y, piece.y_kind, sums.totals[Y] / sums.totals[W])
    for i in range(n):
        dx[i], dy[i] = dx[i] * x_unit, (dy[i] - slope * dx[i]) * y_unit
    floating = plain(FLOAT)
    framed = Columns(readonly(dx), floating, readonly(dy), floating, piece.weights)
    again, rest = blank(SUMS), blank(STATE)
    again.scale = sums.scale
    take_sums(again, framed)
    centre(rest, again, framed)
    amend(part, rest, about_line)


@loop
def _deviate(into: Array, side: Record, raw: Array, kind: int, mean: float) -> None:
    if kind != FLOAT:
        load_integers(into, side, raw, kind)
    pivot = side.pivot
    for i in range(len(into)):
        into[i] = ((raw[i] if kind == FLOAT else into[i]) - pivot) - mean


@loop
def add_listed(state: Record, columns: Columns, rows: Array) -> None:
    """Merge the rows at these indexes into a state."""
    x, y, weights = stack_floats(PIECE), stack_floats(PIECE), stack_floats(PIECE)
    for start in range(0, len(rows), PIECE):
        own = stretch(rows, start, start + PIECE)
        add_piece(state, gathered(x, y, weights, columns, own))


@loop
def gathered(x: Array, y: Array, weights: Array, columns: Columns, rows: Array) -> Columns:
    """Those rows of the columns, in the room given. Only a `loop` may call this."""
    gather(x, columns.x, rows)
    gather(y, columns.y, rows)
    if len(columns.weights):
        gather(weights, columns.weights, rows)
    return stretch(like(columns, x, y, weights), 0, len(rows))  # type: ignore[no-any-return]


@inline
def like(columns: Columns, x: Array, y: Array, weights: Array) -> Columns:
    """Other values, as columns of the same sort. Only a `loop` may call this."""
    weights = readonly(weights) if len(columns.weights) else columns.weights
    return Columns(readonly(x), columns.x_kind, readonly(y), columns.y_kind, weights)


@loop
def gather(into: Array, values: Array, rows: Array) -> None:
    for i in range(len(rows)):
        into[i] = values[np.uint32(rows[i])]
