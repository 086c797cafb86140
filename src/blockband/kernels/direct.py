"""Whole jobs in one kernel: equal-count blocks by argsort, and the moments of a single block."""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import blank, stretch
from blockband.kernels.jit import also_compiled, inline, kernel, lean, loop, within
from blockband.kernels.numbers import FLOAT, key_of
from blockband.kernels.ordering import arrange, run_at
from blockband.kernels.rows import DROPPED, FIRST_SLOT, REFUSED, Columns, all_usable, screen
from blockband.kernels.runs import add_listed, add_piece, gather, like
from blockband.kernels.state import FITS, STATE, absorb, overflow_in
from blockband.kernels.sums import PIECE

DEFAULT_BLOCKS = 150
BY_DEFAULT = 0  # as a wanted number of blocks
UNMEASURED = -1  # as a number of usable rows
NO_ROW = -1  # in an order, where a row was dropped
_TOGETHER, _STEP = 8, 128  # groups that are gathered at once, and rows of each at a time


@also_compiled
def first_rank(block: Any, blocks: Any, n: Any) -> Any:
    """The lowest rank r with blocks·r // n ≥ block."""
    return (block * n + blocks - 1) // blocks


@also_compiled
def block_of_run(first: Any, last: Any, blocks: Any, n: Any) -> Any:
    """The block of a run of equal x with ranks first … last."""
    return blocks * (first + last) // (2 * n)


@also_compiled
def block_count(wanted: Any, n: Any) -> Any:
    """How many blocks n rows get. They have two rows each or, if `wanted` is negated, one."""
    default = np.minimum(np.int64(np.sqrt(n)), DEFAULT_BLOCKS)
    wished = np.abs(wanted) + (wanted == BY_DEFAULT) * default
    return np.maximum(np.minimum(wished, n // (1 + (wanted >= 0))), 1)


@lean
def usable_rows(order: Array, columns: Columns) -> int:
    """List the rows with nothing missing and count them; UNMEASURED if any is refused."""
    complete = all_usable(columns)
    for i in range(len(columns.x)):
        order[i] = i if complete else FIRST_SLOT
    if complete:
        return len(columns.x)
    screen(order, columns)  # the list overwrites only marks that it has read
    n = 0
    for i in range(len(columns.x)):
        mark = order[i]
        if mark == REFUSED:
            return UNMEASURED
        order[np.uint64(n)] = i
        n += mark > DROPPED
    return n


_usable_rows, _arrange, _overflow_in = within(usable_rows), within(arrange), within(overflow_in)


@kernel
def measure_rows(
    states: Array, order: Array, columns: Columns, wanted: int, split_ties: bool
) -> tuple[int, int, int]:
    """Measure the usable rows in equal-count blocks, and leave them in `order` block by block.

    Returns their number (UNMEASURED if a row is refused), the blocks filled, and any
    `overflow_in` those.
    """
    n = _usable_rows(order, columns)
    if n <= 0:
        return n, 0, FITS
    blocks = block_count(wanted, n)
    space = np.empty(n + blocks + 1, np.int64)
    keys, cuts = stretch(space, 0, n), stretch(space, n, n + blocks + 1)
    for i in range(n):
        keys[i] = key_of(columns.x[np.uint32(order[i])], columns.x_kind)
    ranks, whole = stretch(cuts, 2, blocks + 1), stretch(cuts, 0, 2)
    whole[0], whole[1] = 0, n
    for i in range(len(ranks)):
        ranks[i] = first_rank(i + 1, blocks, n)
    _arrange(keys, columns.x_kind == FLOAT, order, whole, ranks)
    filled = _measure_blocks(states, order, columns, keys, ranks, split_ties)
    return n, filled, _overflow_in(stretch(states, 0, filled))


measure_rows_within = within(measure_rows)


@inline
def _measure_blocks(
    states: Array, order: Array, columns: Columns, keys: Array, ranks: Array, split_ties: bool
) -> int:
    """Blocks left empty are skipped, so this returns the number of states that it filled."""
    n, blocks = len(keys), len(ranks) + 1
    filled = start = first = 0
    last = -1
    for i in range(blocks):
        stop = n if i == len(ranks) else ranks[i]
        if stop < n and not split_ties:
            if stop > last:
                first, last = run_at(keys, stop)
            stop = first if block_of_run(first, last, blocks, n) > i else last + 1
        if stop > start:
            add_listed(states[filled], columns, stretch(order, start, stop))
            filled, start = filled + 1, stop
    return filled


@lean
def measure_same_blocks(
    states: Array, model: Array, order: Array, columns: Columns
) -> tuple[int, int, int]:
    """`measure_rows`, given the blocks and order of another y. UNMEASURED if y lacks a row."""
    if not all_usable(columns):
        return UNMEASURED, 0, FITS
    start = 0
    for i in range(len(model)):
        add_listed(states[i], columns, stretch(order, start, start + model[i].count))
        start += model[i].count
    return start, len(model), _overflow_in(states)


@lean
def measure_all(states: Array, order: Array, columns: Columns) -> bool:
    """Merge every usable row into states[0], or find one refused. `order` is room for a PIECE."""
    for start in range(0, len(columns.x), PIECE):
        piece = stretch(columns, start, start + PIECE)
        # Measuring first lets the arithmetic overlap the wait for memory.
        part = blank(STATE)
        add_piece(part, piece)
        if all_usable(piece):
            absorb(states[0], part)
            continue
        n = _usable_rows(order, piece)
        if n == UNMEASURED:
            return False
        add_listed(states[0], piece, stretch(order, 0, n))
    return True


@lean
def measure_groups(
    states: Array,
    starts: Array,
    usable: Array,
    wanted: Array,
    order: Array,
    bounds: Array,
    columns: Columns,
    room: tuple[Array, Array],
    split_ties: bool,
    reorder: bool,
) -> None:
    """`measure_rows` on each group's rows order[bounds[g]:bounds[g + 1]], at states[starts[g]].

    With `reorder`, that stretch of `order` is left block by block, with NO_ROW at its end. `room`
    is for all these groups' three columns, and the longest one's order.
    """
    values, kept = room
    for g in range(len(usable)):
        if g % _TOGETHER == 0:
            _gather_in_step(values, columns, order, stretch(bounds, g, g + _TOGETHER + 1))
        own = stretch(order, bounds[g], bounds[g + 1])
        start = bounds[g] - bounds[g - g % _TOGETHER]
        rows = stretch(like(columns, values[0], values[1], values[2]), start, start + len(own))
        later = stretch(states, starts[g], len(states))
        usable[g], _, _ = measure_rows_within(later, kept, rows, wanted[g], split_ties)
        if reorder:
            gather(kept, own, stretch(kept, 0, max(usable[g], 0)))
            for i in range(len(own)):
                own[i] = kept[i] if i < usable[g] else NO_ROW


@loop
def _gather_in_step(values: Array, columns: Columns, order: Array, bounds: Array) -> None:
    """A few rows of each group in turn: in a panel, neighbouring labels share cache lines."""
    longest = 0
    for g in range(len(bounds) - 1):
        longest = max(longest, bounds[g + 1] - bounds[g])
    for done in range(0, longest, _STEP):
        for g in range(len(bounds) - 1):
            start = bounds[g] + done
            rows = stretch(order, start, min(start + _STEP, bounds[g + 1]))
            place, end = start - bounds[0], values.shape[1]
            gather(stretch(values[0], place, end), columns.x, rows)
            gather(stretch(values[1], place, end), columns.y, rows)
            if len(columns.weights):
                gather(stretch(values[2], place, end), columns.weights, rows)
