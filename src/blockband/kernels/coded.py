"""The accumulator for a few categories: a row's code is its slot, and only y has to queue."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.blocking import AHEAD
from blockband.kernels.direct import measure_all
from blockband.kernels.intrinsics import plain, prefetch, rarely, stack_floats, stretch
from blockband.kernels.jit import lean, loop, within
from blockband.kernels.rows import NO_LABEL, Columns
from blockband.kernels.runs import like
from blockband.kernels.sums import PIECE

_LINE = 8  # floats in a cache line
QUEUE = PIECE + _LINE  # places for each; an odd number of lines spreads them over the cache

_measure_all = within(measure_all)


@lean
def add_coded(states: Array, codes: Array, columns: Columns, queues: Array, ends: Array) -> bool:
    """Merge usable rows into the states of NO_LABEL, 0, 1 …, with their code as a float x.

    `queues` has a line for y and one for weights, each with a QUEUE for each state. `ends` has
    an item for each state, and then a PIECE to spare. Returns False if a row is refused.
    """
    for slot in range(len(states)):
        ends[slot] = slot * QUEUE
    done = plain(0)
    while done < len(codes):
        rest = stretch(codes, done, len(codes)), stretch(columns, done, len(codes))
        done += _queue(queues[0], queues[1], ends, *rest)
        if not _serve(states, codes[done - 1] - NO_LABEL, columns, queues, ends):
            return False
    for slot in range(len(states)):  # noqa: SIM110 (Numba has no all() of a generator)
        if not _serve(states, slot, columns, queues, ends):
            return False
    return True


@loop
def _queue(ys: Array, weights: Array, ends: Array, codes: Array, columns: Columns) -> int:
    """Queue rows until a queue is full, and count them."""
    for row in range(len(codes)):
        prefetch(columns.y, row + AHEAD)
        slot = np.uint32(codes[row] - NO_LABEL)
        end = np.uint32(ends[slot])
        ys[end] = columns.y[row]
        if len(columns.weights):
            weights[end] = columns.weights[row]
        ends[slot] = end + 1
        if rarely(end + 1 == slot * QUEUE + PIECE):
            return row + 1
    return len(codes)


@loop
def _serve(states: Array, slot: int, columns: Columns, queues: Array, ends: Array) -> bool:
    start, stop = slot * QUEUE, ends[slot]
    ends[slot] = start
    x = stretch(stack_floats(PIECE), 0, stop - start)
    for i in range(len(x)):
        x[i] = slot + NO_LABEL
    rows = like(columns, x, stretch(queues[0], start, stop), stretch(queues[1], start, stop))
    return _measure_all(
        stretch(states, slot, slot + 1), stretch(ends, len(states), len(ends)), rows
    )
