"""Whole jobs in one kernel: equal-count blocks by argsort, and the moments of a single block."""

from typing import Any

import numpy as np

from blockband.arrays import Array
from blockband.kernels.intrinsics import blank, readonly
from blockband.kernels.jit import also_compiled, kernel, loop, routine
from blockband.kernels.ordering import arrange, find_runs
from blockband.kernels.rows import DROPPED, FIRST_SLOT, REFUSED, Rows, all_usable, screen
from blockband.kernels.runs import PIECE, add_ordered, gather, measure_piece
from blockband.kernels.state import STATE, absorb

DEFAULT_BLOCKS = 150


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
    """How many blocks n rows get; wanted is 0 for the default."""
    default = np.minimum(np.int64(np.sqrt(n)), DEFAULT_BLOCKS)
    return np.maximum(np.minimum(wanted + (wanted == 0) * default, n // 2), 1)


@kernel
def usable_rows(order: Array, x: Array, y: Array, weights: Array, timed: bool) -> int:
    """List the rows with nothing missing and return their number, or −1 if any is refused."""
    if all_usable(x, y, weights, timed):
        for i in range(len(x)):
            order[i] = i
        return len(x)
    labels = np.full(len(x), FIRST_SLOT, np.int32)
    screen(labels, x, y, weights, timed)
    n, lowest = 0, FIRST_SLOT
    for i in range(len(labels)):
        order[np.uint64(n)], lowest = i, min(lowest, labels[i])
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
    order, start = np.empty(PIECE, np.int32), 0
    while True:
        start = _add_while_usable(state, x, y, weights, timed, start)
        if start >= len(x):
            return True
        piece = slice(start, start + PIECE)
        n = usable_rows(order, x[piece], y[piece], weights[piece], timed)
        if n < 0:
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
    filled: Array,
    wanted: Array,
    order: Array,
    bounds: Array,
    rows: Rows,
    split_ties: bool,
) -> None:
    """`measure_blocks` on each group's rows order[bounds[g]:bounds[g + 1]], at states[starts[g]].

    `usable` and `filled` get what `usable_rows` and `measure_blocks` return.
    """
    longest = (bounds[1:] - bounds[:-1]).max()
    xs, ys = np.empty(longest, rows.x.dtype), np.empty(longest, rows.y.dtype)
    ws, kept = np.empty(longest if len(rows.weights) else 0), np.empty(longest, np.int32)
    for g in range(len(usable)):
        own = order[bounds[g] : bounds[g + 1]]
        gather(xs, rows.x, own)
        gather(ys, rows.y, own)
        gather(ws, rows.weights, own[: len(ws)])
        x, y, weights = readonly(xs[: len(own)]), readonly(ys[: len(own)]), readonly(ws[: len(own)])
        n = usable[g] = usable_rows(kept, x, y, weights, rows.timed)
        if n > 0:
            blocks = states[starts[g] : starts[g] + block_count(wanted[g], n)]
            filled[g] = measure_blocks(blocks, kept[:n], x, y, weights, split_ties)
