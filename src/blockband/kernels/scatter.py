"""The tuned accumulator: rows in any order, each added to its slot's sums in one vector step.

Sums about a pivot can cancel. So after each batch they are checked, and a slot that fails has its
rows of that batch measured again by the exact accumulator.
"""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array, Number, Record
from blockband.kernels.blocking import AHEAD, COPIES, TILE, Blocking, mark_slots, often_repeats
from blockband.kernels.intrinsics import bits, blank, copy_record, from_bits, prefetch, readonly
from blockband.kernels.jit import inline, kernel, loop, routine
from blockband.kernels.lanes import add_sixteen, widen
from blockband.kernels.numbers import HIGHEST_KEY, deviation, flipped, key_of, nearest
from blockband.kernels.ordering import LEFT_OUT, group_rows
from blockband.kernels.rows import ASIDE, DROPPED, FIRST_SLOT, NO_LABEL, Rows, screen
from blockband.kernels.runs import (
    CANCELLATION,
    TIGHT_LINE,
    add_ordered,
    add_run,
    is_tame,
    unit_scale,
)
from blockband.kernels.state import STATE, absorb, slope_of
from blockband.kernels.sums import SUMS, XX, YY, W, add_deviations, centre

_BATCH_PER_SLOT = 512  # rows between checks: enough to repay one, too few for rounding to build up
_LEAST_PER_SLOT = 8  # with fewer rows than this the exact accumulator is quicker
_SUMS_BYTES = SUMS.itemsize


@kernel
def accumulate(
    states: Array, dropped: Array, aside: Array, given: Array, blocking: Blocking, rows: Rows
) -> int:
    """Merge rows into their slots' states. The slots below FIRST_SLOT get only a count.

    The slots are found here unless they are `given`. Rows set aside are listed in `aside`, and
    their number is returned. `dropped` counts each group's dropped rows.
    """
    n = len(rows.x)
    size = len(states)
    sums = _aligned_sums(size * _most_copies(size) if n >= 4 * _LEAST_PER_SLOT * size else 0)
    buffer = np.empty(min(n, _BATCH_PER_SLOT * size) if len(sums) else n, np.int32)
    redo = np.empty(size, np.bool_)
    start = n_aside = n - n  # a literal 0 would compile the callees twice
    copies = _most_copies(size)
    dropped_before = states[DROPPED].count
    while start < n:
        tuned = len(sums) > 0 and (start > 0 or _has_rows(states))
        # The means of a few first rows, taken exactly, serve as pivots for those that follow.
        slots = buffer[: n - start if tuned or not len(sums) else _LEAST_PER_SLOT * size]
        part = slice(start, start + len(slots))
        x, y, weights = rows.x[part], rows.y[part], rows.weights[part]
        used = sums[: size * copies if tuned else 0]
        _reset(used, states, x[0], y[0], weights[0] if len(weights) else 1.0)
        n_aside += _add_batch(states, used, slots, aside[n_aside:], given, blocking, rows, start)
        if len(rows.groups):
            _count_dropped(dropped, slots, rows.groups[part])
        redo[:] = not tuned
        copies = _most_copies(size) if often_repeats(slots[:TILE]) else 1
        if not tuned or not _fold(states, used, redo, x, y, len(weights) > 0):
            _redo(states, redo, slots, x, y, weights)
        start += len(slots)
    if not len(rows.groups):
        dropped[0] += states[DROPPED].count - dropped_before
    return n_aside


@inline
def _most_copies(slots: int) -> int:
    return COPIES if slots < 1024 else 1


@inline
def _has_rows(states: Array) -> bool:
    for slot in range(FIRST_SLOT, len(states)):  # noqa: SIM110 (Numba has no any() of a generator)
        if states[slot].count:
            return True
    return False


@routine
def _aligned_sums(size: int) -> Array:
    space = np.zeros(size * _SUMS_BYTES + 64, np.uint8)
    skip = -np.int64(space.ctypes.data) % 64
    return space[skip : skip + size * _SUMS_BYTES].view(SUMS)


@loop
def _add_batch(
    states: Array,
    sums: Array,
    slots: Array,
    aside: Array,
    given: Array,
    blocking: Blocking,
    rows: Rows,
    at: int,
) -> int:
    n_aside = 0
    apart = len(states) if len(sums) > len(states) else 0
    for offset in range(0, len(slots), TILE):
        start = at + offset
        marks = slots[offset : offset + TILE]
        tile = slice(start, start + len(marks))
        if len(given):
            known = given[tile]
            for i in range(len(marks)):
                marks[i] = known[i]
            screen(marks, rows.x[:0], rows.y[tile], rows.weights[tile], rows.timed)
        else:
            n_aside += mark_slots(marks, aside[n_aside:], blocking, rows, start)
        if len(sums) and marks[0] >= FIRST_SLOT and _all_equal(marks):  # as in sorted x
            slot: Any = np.int64(marks[0])
            add_run(states, slot, rows.x[tile], rows.y[tile], rows.weights[tile])
            marks[:] = ASIDE  # so that they are not measured again
        elif len(sums):
            _add_tile(sums, apart, marks, rows, start)
    return n_aside


@inline
def _all_equal(marks: Array) -> bool:
    differs = 0
    first = marks[0]
    for i in range(len(marks) if marks[-1] == first else 0):
        differs |= marks[i] ^ first
    return bool(marks[-1] == first and not differs)


@loop
def _add_tile(all_sums: Array, apart: int, slots: Array, rows: Rows, start: int) -> None:
    x, y, weights = rows.x[start:], rows.y[start:], rows.weights[start:]
    whole = len(slots) // 8 * 8
    if len(weights):
        _add_eights(all_sums, apart, slots[:whole], rows, start, True)
    elif apart:
        _add_eights(all_sums, apart, slots[:whole], rows, start, False)
    else:
        _add_eights(all_sums, 0, slots[:whole], rows, start, False)
    for i in range(whole, len(slots)):
        _add_row(
            all_sums[slots[i]], x[i], y[i], weights[i] if len(weights) else 1.0, len(weights) > 0
        )


@inline
def _add_eights(
    all_sums: Array, apart: int, slots: Array, rows: Rows, start: int, weighted: bool
) -> None:
    x, y, weights = rows.x[start:], rows.y[start:], rows.weights[start:]
    for first in range(0, len(slots), 8):
        prefetch(x, first + AHEAD)
        prefetch(y, first + AHEAD)
        if weighted:
            prefetch(weights, first + AHEAD)
        for step in range(8):
            i = np.uint64(first + step)
            sums = all_sums[np.uint32(slots[i] + step % COPIES * apart)]
            _add_row(sums, x[i], y[i], weights[i] if weighted else 1.0, weighted)


@inline
def _add_row(sums: Record, x: Number, y: Number, weight: float, weighted: bool) -> None:
    if isinstance(x, float):
        widen(sums.extremes, x, y)
    else:
        widen(sums.extremes, key_of(x), y)
    if isinstance(x, float) and isinstance(y, float) and not weighted:
        add_sixteen(sums.plain, x, y, sums.pivots, 1.0)
        return
    dx, dy = deviation(x, from_bits(sums.pivots[0], x)), deviation(y, from_bits(sums.pivots[1], y))
    add_deviations(sums, dx, dy, weight * sums.scale, weighted)


@loop
def _reset(all_sums: Array, states: Array, x: Number, y: Number, weight: float) -> None:
    """Empty the sums, and pivot them on their slots' means or, lacking those, on this row."""
    for slot in range(len(all_sums)):
        sums = all_sums[slot]
        state = states[slot % len(states)]
        copy_record(sums, blank(SUMS))
        sums.extremes[0] = sums.extremes[2] = bits(np.inf) if isinstance(x, float) else HIGHEST_KEY
        sums.extremes[1] = sums.extremes[3] = bits(np.inf)
        if state.weight > 0:
            sums.pivots[0] = bits(nearest(x, state.x_origin, state.x_offset))
            sums.pivots[1] = bits(nearest(y, state.y_origin, state.y_offset))
        else:
            sums.pivots[0], sums.pivots[1] = bits(x), bits(y)
        sums.scale = unit_scale(state.weight / state.count if state.weight > 0 else weight)


@loop
def _fold(states: Array, all_sums: Array, redo: Array, x: Array, y: Array, weighted: bool) -> bool:
    """Merge the sound sums into their states, mark the others, and say whether all were sound."""
    all_sound = True
    for slot in range(len(states)):
        sums, state = all_sums[slot], states[slot]
        for copy in range(slot + len(states), len(all_sums), len(states)):
            _join(sums, all_sums[copy], x[0])
        count = sums.count if weighted else sums.plain[W]
        if slot < FIRST_SLOT:
            state.count += int(count)
        elif count > 0:
            part = blank(STATE)
            sums.scale = sums.scale if weighted else 1.0
            centre(part, sums, weighted, x[0], y[0])
            _note_extremes(part, sums, x[0])
            if _is_sound(part, state, sums):
                absorb(states, slot, part)
            else:
                redo[slot] = True
                all_sound = False
    return all_sound


@inline
def _join(sums: Record, copy: Record, x: Number) -> None:
    if not copy.plain[W] and not copy.count:
        return
    sums.count += copy.count
    for lane in range(16):
        sums.plain[lane] += copy.plain[lane]
        sums.squared[lane] += copy.squared[lane]
    for lane in range(4):
        sums.cubed[lane] += copy.cubed[lane]
    y_low, y_high = from_bits(copy.extremes[1], 0.0), -from_bits(copy.extremes[3], 0.0)
    if isinstance(x, float):
        widen(sums.extremes, from_bits(copy.extremes[0], x), y_low)
        widen(sums.extremes, -from_bits(copy.extremes[2], x), y_high)
    else:
        widen(sums.extremes, copy.extremes[0], y_low)
        widen(sums.extremes, flipped(copy.extremes[2]), y_high)


@inline
def _note_extremes(part: Record, sums: Record, x: Number) -> None:
    low, negated_high = sums.extremes[0], sums.extremes[2]
    if isinstance(x, float):
        part.x_min, part.x_max = key_of(from_bits(low, x)), -key_of(from_bits(negated_high, x))
    else:
        part.x_min, part.x_max = low, flipped(negated_high)
    part.y_min, part.y_max = from_bits(sums.extremes[1], 0.0), -from_bits(sums.extremes[3], 0.0)


@inline
def _is_sound(part: Record, state: Record, sums: Record) -> bool:
    """Whether the rounding in these sums is small beside the moments they will end up in."""
    past = state.weight / part.weight
    x_square, y_square = sums.plain[XX] / sums.plain[W], sums.plain[YY] / sums.plain[W]
    return bool(
        1e-50 < sums.plain[W] < 1e50
        and is_tame(x_square)
        and is_tame(y_square)
        and x_square <= CANCELLATION * (part.xx + past * state.xx) < np.inf
        and y_square <= CANCELLATION * (part.yy + past * state.yy) < np.inf
        and slope_of(part.xy, part.xx) ** 2 * x_square <= CANCELLATION * y_square
        and y_square * TIGHT_LINE <= part.residual + past * state.residual
    )


@routine
def _redo(states: Array, redo: Array, slots: Array, x: Array, y: Array, weights: Array) -> None:
    for i in range(len(slots)):
        slots[i] = slots[i] if redo[np.uint64(slots[i])] else LEFT_OUT
    order = np.empty(len(slots), np.int32)
    bounds = np.empty(len(states) + 1, np.int64)
    group_rows(readonly(slots), order, bounds)
    for slot in range(FIRST_SLOT):
        states[slot].count += bounds[slot + 1] - bounds[slot]
    add_ordered(states[FIRST_SLOT:], order, bounds[FIRST_SLOT:], x, y, weights)


@loop
def _count_dropped(dropped: Array, slots: Array, groups: Array) -> None:
    for i in range(len(slots)):
        if slots[i] == DROPPED and groups[i] > NO_LABEL:
            dropped[groups[i]] += 1
