"""The tuned accumulator: rows in any order, each added to its slot's sums in one vector step.

Sums about a pivot can cancel. So after each batch they are checked, and a slot that fails has its
rows of that batch measured again by the exact accumulator.
"""

import numpy as np

from blockband.arrays import Array, Number, Record
from blockband.kernels.blocking import TILE, Blocking, fetch_ahead, label_slots
from blockband.kernels.intrinsics import bits, blank, from_bits
from blockband.kernels.jit import inline, kernel, loop, routine
from blockband.kernels.numbers import deviation, key_of
from blockband.kernels.ordering import group_rows
from blockband.kernels.rows import ASIDE, DROPPED, FIRST_SLOT, Rows, screen
from blockband.kernels.runs import TIGHT_LINE, add_ordered, is_graded, unit_scale
from blockband.kernels.state import STATE, absorb
from blockband.kernels.sums import SUMS, add_higher, add_plain, centre

_BATCH_PER_SLOT = 256  # rows between checks: enough to repay one, too few for rounding to build up
_LEAST_PER_SLOT = 8  # with fewer rows than this the exact accumulator is quicker
_CANCELLATION = 32  # the most that a sum of squares may exceed the variance it ends up in
_SUMS_BYTES = SUMS.itemsize


@kernel
def accumulate(
    states: Array, dropped: Array, aside: Array, given: Array, blocking: Blocking, rows: Rows
) -> int:
    """Merge rows into their slots' states. The slots below FIRST_SLOT get only a count.

    The slots are found here unless they are `given`. Rows set aside are listed in `aside`, and
    their number is returned. `dropped`, unless empty, counts each group's dropped rows.
    """
    n = len(rows.x)
    tuned = n >= _LEAST_PER_SLOT * len(states)
    batch = min(n, _BATCH_PER_SLOT * len(states)) if tuned else n
    buffer = np.empty(batch, np.int32)
    sums = _aligned_sums(len(states) if tuned else 0)
    redo = np.ones(len(states), np.bool_)
    for slot in range(len(sums)):
        _unseed(sums[slot])
    n_aside = 0
    for start in range(0, n, max(batch, 1)):
        slots = buffer[: n - start]
        n_aside += _add_batch(sums, slots, aside[n_aside:], given, blocking, rows, start)
        part = slice(start, start + batch)
        if len(dropped):
            _count_dropped(dropped, slots, rows.groups[part])
        if not tuned or not _fold(states, sums, redo, rows, rows.y[part]):
            _redo(states, redo, slots, rows.x[part], rows.y[part], rows.weights[part])
    return n_aside


@routine
def _aligned_sums(size: int) -> Array:
    space = np.zeros(size * _SUMS_BYTES + 64, np.uint8)
    skip = -np.int64(space.ctypes.data) % 64
    return space[skip : skip + size * _SUMS_BYTES].view(SUMS)


@loop
def _add_batch(
    sums: Array, slots: Array, aside: Array, given: Array, blocking: Blocking, rows: Rows, at: int
) -> int:
    n_aside = 0
    for offset in range(0, len(slots), TILE):
        start, labels = at + offset, slots[offset : offset + TILE]
        if len(given):
            tile = slice(start, start + len(labels))
            known = given[tile]
            for i in range(len(labels)):
                labels[i] = known[i]
            screen(labels, rows.x[:0], rows.y[tile], rows.weights[:0], False)
        elif label_slots(labels, blocking, rows, start):
            for i in range(len(labels)):
                aside[n_aside] = start + i
                n_aside += labels[i] == ASIDE
        if len(sums):
            _add_tile(sums, labels, rows, start)
    return n_aside


@loop
def _add_tile(sums: Array, slots: Array, rows: Rows, start: int) -> None:
    x, y, weights = rows.x[start:], rows.y[start:], rows.weights[start:]
    whole = len(slots) // 8 * 8
    for first in range(0, whole, 8):
        fetch_ahead(rows, start + first)
        if len(weights):
            for i in range(8):
                _add_row(sums, slots, x, y, weights, np.uint64(first + i), True)
        else:
            for i in range(8):
                _add_row(sums, slots, x, y, weights, np.uint64(first + i), False)
    for i in range(whole, len(slots)):
        _add_row(sums, slots, x, y, weights, np.uint64(i), len(weights) > 0)


@inline
def _add_row(
    all_sums: Array, slots: Array, xs: Array, ys: Array, ws: Array, i: np.uint64, weighted: bool
) -> None:
    sums, x, y = all_sums[np.uint32(slots[i])], xs[i], ys[i]
    if x < from_bits(sums.x_min, x) or x > from_bits(sums.x_max, x):
        _widen(sums, x, y, ws[i] if weighted else 1.0)
    dx, dy = deviation(x, from_bits(sums.x_pivot, x)), deviation(y, from_bits(sums.y_pivot, y))
    if weighted:
        w = ws[i] * sums.scale
        add_plain(sums.plain, dx, dy, w)
        add_higher(sums.higher, w, w * dy, 1.0)
    else:
        add_plain(sums.plain, dx, dy, 1.0)


@inline
def _unseed(sums: Record) -> None:
    """Give the sums a range that no x is in, so that the next row becomes their pivot."""
    sums.seeded, sums.x_min, sums.x_max = 0, 1 << 62, 0


@inline
def _widen(sums: Record, x: Number, y: Number, weight: float) -> None:
    if not sums.seeded:
        sums.x_pivot = sums.x_min = sums.x_max = bits(x)
        sums.y_pivot, sums.scale, sums.seeded = bits(y), unit_scale(weight), 1
    elif x < from_bits(sums.x_min, x):
        sums.x_min = bits(x)
    else:
        sums.x_max = bits(x)


@loop
def _fold(states: Array, all_sums: Array, redo: Array, rows: Rows, y: Array) -> bool:
    """Merge the sound sums into their states, mark the others, and say whether all were sound."""
    x, weighted, graded = rows.x[0], len(rows.weights) > 0, is_graded(y)
    all_sound = True
    for slot in range(len(states)):
        sums = all_sums[slot]
        count = sums.higher[0] if weighted else sums.plain[0]
        redo[slot] = False
        if slot < FIRST_SLOT:
            states[slot].count += int(count)
        elif count > 0:
            part = blank(STATE)
            centre(part, sums, weighted, x, y[0])
            part.x_min = key_of(from_bits(sums.x_min, x))
            part.x_max = key_of(from_bits(sums.x_max, x))
            part.y_varies = sums.plain[2] != 0 or sums.plain[5] != 0
            pivot = from_bits(sums.y_pivot, y[0])
            part.y_graded = states[slot].y_graded or (pivot != 0 and pivot != 1)
            if part.y_graded >= graded and _is_sound(part, states[slot], sums):
                absorb(states, slot, part)
            else:
                redo[slot], all_sound = True, False
                _unseed(sums)
        for lane in range(8):
            sums.plain[lane] = sums.higher[lane] = 0.0
    return all_sound


@inline
def _is_sound(part: Record, state: Record, sums: Record) -> bool:
    """Whether the rounding in these sums is small beside the moments they will end up in."""
    past = state.weight / part.weight
    x_square, y_square = sums.plain[3] / sums.plain[0], sums.plain[5] / sums.plain[0]
    return bool(
        1e-50 < sums.plain[0] < 1e50
        and x_square <= _CANCELLATION * (part.xx + past * state.xx) < np.inf
        and y_square <= _CANCELLATION * (part.yy + past * state.yy) < np.inf
        and y_square * TIGHT_LINE <= part.residual + past * state.residual
    )


@routine
def _redo(states: Array, redo: Array, slots: Array, x: Array, y: Array, weights: Array) -> None:
    for i in range(len(slots)):
        slots[i] = slots[i] if redo[np.uint64(slots[i])] else -1
    order, bounds = np.empty(len(slots), np.int64), np.empty(len(states) + 1, np.int64)
    group_rows(slots, order, bounds)
    for slot in range(FIRST_SLOT):
        states[slot].count += bounds[slot + 1] - bounds[slot]
    add_ordered(states[FIRST_SLOT:], order, bounds[FIRST_SLOT:], x, y, weights)


@loop
def _count_dropped(dropped: Array, slots: Array, groups: Array) -> None:
    for i in range(len(slots)):
        if slots[i] == DROPPED and groups[i] >= 0:
            dropped[groups[i]] += 1
