"""Whole jobs in one kernel: equal-count blocks by argsort, and the moments of a single block."""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import blank, readonly
from blockband.kernels.jit import also_compiled, kernel, loop, routine
from blockband.kernels.ordering import arrange, find_runs
from blockband.kernels.rows import DROPPED, FIRST_SLOT, REFUSED, Rows, all_usable, screen
from blockband.kernels.runs import PIECE, add_ordered, gather, measure_piece
from blockband.kernels.state import FITS, STATE, absorb, overflow_in

DEFAULT_BLOCKS = 150
BY_DEFAULT = 0  # as a wanted number of blocks
UNMEASURED = -1  # as a number of usable rows
NO_ROW = -1  # in an order, where a row was dropped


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


@kernel
def usable_rows(order: Array, x: Array, y: Array, weights: Array, timed: bool) -> int:
    """List the rows with nothing missing and count them; UNMEASURED if any is refused."""
    if all_usable(x, y, weights, timed):
        for i in range(len(x)):
            order[i] = i
        return len(x)
    marks = np.full(len(x), FIRST_SLOT, np.int32)
    screen(marks, x, y, weights, timed)
    n = 0
    lowest = FIRST_SLOT
    for i in range(len(marks)):
        order[np.uint64(n)] = i
        lowest = min(lowest, marks[i])
        n += marks[i] > DROPPED
    return UNMEASURED if lowest == REFUSED else n


@kernel
def measure_rows(
    states: Array,
    order: Array,
    x: Array,
    y: Array,
    weights: Array,
    timed: bool,
    wanted: int,
    split_ties: bool,
) -> tuple[int, int, int]:
    """Measure the usable rows in equal-count blocks, and leave them in `order` block by block.

    Returns their number (UNMEASURED if a row is refused), the blocks filled, and any
    `overflow_in` those.
    """
    n = usable_rows(order, x, y, weights, timed)
    if n <= 0:
        return n, 0, FITS
    filled = _measure_blocks(states[: block_count(wanted, n)], order[:n], x, y, weights, split_ties)
    return n, filled, overflow_in(states[:filled])


@kernel
def measure_same_blocks(
    states: Array, model: Array, order: Array, x: Array, y: Array, weights: Array, timed: bool
) -> tuple[int, int, int]:
    """`measure_rows`, given the blocks and order of another y. UNMEASURED if y lacks a row."""
    if not all_usable(x, y, weights, timed):
        return UNMEASURED, 0, FITS
    bounds = np.zeros(len(model) + 1, np.int64)
    for i in range(len(model)):
        bounds[i + 1] = bounds[i] + model[i].count
    add_ordered(states[: len(model)], order, bounds, x, y, weights)
    return len(x), len(model), overflow_in(states)


@routine
def _measure_blocks(
    states: Array, order: Array, x: Array, y: Array, weights: Array, split_ties: bool
) -> int:
    """Cut the rows in `order` into len(states) blocks, and measure them.

    Blocks left empty are skipped, so this returns the number of states that it filled.
    """
    n, blocks = len(order), len(states)
    values = np.empty(n, x.dtype)
    gather(values, x, order)
    ranks = np.empty(blocks, np.int64)
    for block in range(blocks):
        ranks[block] = first_rank(block, blocks, n)
    whole = np.array((0, n))
    arrange(values, order, whole, ranks[1:])
    bounds = _block_bounds(values, whole, ranks[1:], split_ties)
    add_ordered(states[: len(bounds) - 1], order, bounds, x, y, weights)
    return len(bounds) - 1


@routine
def _block_bounds(values: Array, whole: Array, ranks: Array, split_ties: bool) -> Array:
    n = len(values)
    blocks = len(ranks) + 1
    runs = np.empty((3, len(ranks)), np.int64)
    find_runs(values, whole, ranks, runs)
    bounds = np.zeros(blocks + 1, np.int64)
    filled = 0
    for i in range(len(ranks)):
        first, last = (ranks[i], ranks[i]) if split_ties else (runs[1, i], runs[2, i])
        start = first if block_of_run(first, last, blocks, n) > i else last + 1
        if bounds[filled] < start < n:
            filled += 1
            bounds[filled] = start
    bounds[filled + 1] = n
    return bounds[: filled + 2]


@kernel
def measure_all(state: Array, x: Array, y: Array, weights: Array, timed: bool) -> bool:
    """Merge every usable row into state[0]; return False if any is refused."""
    order = np.empty(PIECE, np.int32)
    start = 0
    while True:
        start = _add_while_usable(state, x, y, weights, timed, start)
        if start >= len(x):
            return True
        piece = slice(start, start + PIECE)
        n = usable_rows(order, x[piece], y[piece], weights[piece], timed)
        if n == UNMEASURED:
            return False
        add_ordered(state, order, np.array((0, n)), x[piece], y[piece], weights[piece])
        start += PIECE


@loop
def _add_while_usable(
    state: Array, x: Array, y: Array, weights: Array, timed: bool, start: int
) -> int:
    while start < len(x):
        piece = slice(start, start + PIECE)
        # Measuring first lets the arithmetic overlap the wait for memory.
        part = blank(STATE)
        measure_piece(part, x[piece], y[piece], weights[piece])
        if not all_usable(x[piece], y[piece], weights[piece], timed):
            break
        absorb(state, 0, part)
        start += PIECE
    return start


@kernel
def measure_groups(
    states: Array,
    starts: Array,
    usable: Array,
    wanted: Array,
    order: Array,
    bounds: Array,
    rows: Rows,
    split_ties: bool,
    reorder: bool,
) -> None:
    """`measure_rows` on each group's rows order[bounds[g]:bounds[g + 1]], at states[starts[g]].

    With `reorder`, that stretch of `order` is left block by block, with NO_ROW at its end.
    """
    longest = (bounds[1:] - bounds[:-1]).max()
    xs, ys = np.empty(longest, rows.x.dtype), np.empty(longest, rows.y.dtype)
    ws = np.empty(longest if len(rows.weights) else 0)
    kept = np.empty(longest, np.int32)
    for g in range(len(usable)):
        own = order[bounds[g] : bounds[g + 1]]
        gather(xs, rows.x, own)
        gather(ys, rows.y, own)
        gather(ws, rows.weights, own[: len(ws)])
        x, y, weights = readonly(xs[: len(own)]), readonly(ys[: len(own)]), readonly(ws[: len(own)])
        usable[g], _, _ = measure_rows(
            states[starts[g] :], kept, x, y, weights, rows.timed, wanted[g], split_ties
        )
        if reorder:
            gather(kept, own, kept[: max(usable[g], 0)])
            for i in range(len(own)):
                own[i] = kept[i] if i < usable[g] else NO_ROW
