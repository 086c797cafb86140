"""Whole jobs in one kernel: equal-count blocks by argsort, and the moments of a single block."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from blockband.arrays import Array
from blockband.kernels.intrinsics import readonly
from blockband.kernels.jit import kernel, routine
from blockband.kernels.ordering import arrange, find_runs
from blockband.kernels.rows import DROPPED, FIRST_SLOT, REFUSED, screen
from blockband.kernels.runs import PIECE, add_ordered, add_run


@register_jitable  # type: ignore[untyped-decorator]
def first_rank(block: Any, blocks: Any, n: Any) -> Any:
    """The lowest rank r with blocks·r // n ≥ block."""
    return (block * n + blocks - 1) // blocks


@register_jitable  # type: ignore[untyped-decorator]
def block_of_run(first: Any, last: Any, blocks: Any, n: Any) -> Any:
    """The block of a run of equal x with ranks first … last."""
    return blocks * (first + last) // (2 * n)


@kernel
def usable_rows(order: Array, x: Array, y: Array, weights: Array, timed: bool) -> int:
    """List the rows with nothing missing and return their number, or −1 if any is refused."""
    labels = np.full(len(x), FIRST_SLOT, np.int32)
    screen(labels, x, y, weights, timed)
    lowest = FIRST_SLOT
    for i in range(len(labels)):
        order[i], lowest = i, min(lowest, labels[i])
    if lowest > DROPPED:
        return len(x)
    n = 0
    for i in range(len(labels)):
        order[n] = i
        n += labels[i] > DROPPED
    return -1 if lowest == REFUSED else n


@kernel
def measure_blocks(
    states: Array, order: Array, x: Array, y: Array, weights: Array, split_ties: bool
) -> int:
    """Cut the rows in `order` into len(states) blocks, and measure them.

    Blocks left empty are skipped, so this returns the number of states that it filled.
    """
    n, blocks = len(order), len(states)
    values = np.empty(n, x.dtype)
    for i in range(n):
        values[i] = x[np.uint32(order[i])]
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
    n, blocks = len(values), len(ranks) + 1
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
    for start in range(0, len(x), PIECE):
        piece = slice(start, start + PIECE)
        xs, ys, ws = readonly(x[piece]), readonly(y[piece]), readonly(weights[piece])
        n = usable_rows(order, xs, ys, ws, timed)
        if n < 0:
            return False
        if n == len(xs):
            add_run(state, 0, xs, ys, ws)
        else:
            add_ordered(state, order, np.array((0, n)), xs, ys, ws)
    return True
