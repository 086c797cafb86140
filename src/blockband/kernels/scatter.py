"""The accumulator for rows in any order: they queue by slot, and each full queue is one piece.

That takes two stores for a row, where adding it to its slot's sums would take over twenty steps.
"""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.blocking import AHEAD, Blocking, mark_slots
from blockband.kernels.cells import TILE
from blockband.kernels.intrinsics import prefetch, rarely, stretch
from blockband.kernels.jit import inline, lean, loop
from blockband.kernels.rows import DROPPED, FIRST_SLOT, NO_LABEL, Chunk, Columns, screen
from blockband.kernels.runs import add_to_running, close_running, like
from blockband.kernels.sums import SUMS

_QUEUED = 40_000  # rows in all the queues, which then fit the second-level cache
_SHORTEST, _LONGEST = 16, 512  # rows in one
_APART = 168  # floats between the columns' queues, so that they fall in different cache sets


class Queues(NamedTuple):
    """Slot i has the places from i·length, up to ends[i]."""

    length: int  # a power of two
    ends: Array
    x: Array
    y: Array
    weights: Array
    running: Array  # each slot's sums
    tile: Array


def queues_for(slots: int, rows: int, weighted: bool) -> Queues:
    """Room for one call of `accumulate`."""
    length = min(max(min(_QUEUED, 4 * rows) // slots, _SHORTEST), _LONGEST)
    length = 1 << (length.bit_length() - 1)
    space = np.empty((2 + weighted, slots * length + _APART))
    ends = np.arange(0, slots * length, length, dtype=np.uint32)
    tile = np.empty(TILE, np.int32)
    return Queues(length, ends, space[0], space[1], space[-1], np.zeros(slots, SUMS), tile)


@lean
def accumulate(
    states: Array,
    dropped: Array,
    aside: Array,
    given: Array,
    blocking: Blocking,
    chunk: Chunk,
    queues: Queues,
) -> int:
    """Merge rows into their slots' states. The slots below FIRST_SLOT get only a count.

    The slots are found here unless they are `given`. Rows set aside are listed in `aside`, and
    their number is returned. `dropped` counts each group's dropped rows.
    """
    n_aside = 0
    dropped_before = states[DROPPED].count
    for start in range(0, len(chunk.columns.x), TILE):
        tile = stretch(chunk.columns, start, start + TILE)
        slots = stretch(queues.tile, 0, len(tile.x))
        if len(given):
            _copy_given(slots, stretch(given, start, start + TILE), tile)
        else:
            n_aside += mark_slots(
                slots, stretch(aside, n_aside, len(aside)), blocking, chunk, start
            )
        _count_dropped(dropped, slots, stretch(chunk.groups, start, start + TILE))
        if slots[0] >= FIRST_SLOT and _all_equal(slots):  # as in sorted x
            add_to_running(states[slots[0]], queues.running[slots[0]], tile)
        elif len(tile.weights):
            _queue(states, queues, slots, tile, True)
        else:
            _queue(states, queues, slots, tile, False)
    for slot in range(len(states)):
        if queues.ends[slot] > slot * queues.length:
            _serve(states, queues, slot, chunk.columns)
        close_running(states[slot], queues.running[slot], chunk.columns)
    if not len(chunk.groups):
        dropped[0] += states[DROPPED].count - dropped_before
    return n_aside


@inline
def _copy_given(slots: Array, given: Array, tile: Columns) -> None:
    for i in range(len(slots)):
        slots[i] = given[i]
    screen(slots, Columns(stretch(tile.x, 0, 0), tile.x_kind, tile.y, tile.y_kind, tile.weights))


@inline
def _all_equal(marks: Array) -> bool:
    differs = marks[-1] ^ marks[0]
    for i in range(0 if differs else len(marks)):
        differs |= marks[i] ^ marks[0]
    return not differs


@inline
def _queue(states: Array, queues: Queues, slots: Array, tile: Columns, weighted: bool) -> None:
    whole = len(slots) // 8 * 8
    for first in range(0, whole, 8):
        prefetch(tile.x, first + AHEAD)
        prefetch(tile.y, first + AHEAD)
        if weighted:
            prefetch(tile.weights, first + AHEAD)
        for step in range(8):
            _queue_row(states, queues, slots, tile, first + step, weighted)
    for row in range(whole, len(slots)):
        _queue_row(states, queues, slots, tile, row, weighted)


@inline
def _queue_row(
    states: Array, queues: Queues, slots: Array, tile: Columns, row: int, weighted: bool
) -> None:
    i = np.uint64(row)
    slot = np.uint32(slots[i])
    place = queues.ends[slot]
    queues.x[place] = tile.x[i]
    queues.y[place] = tile.y[i]
    if weighted:
        queues.weights[place] = tile.weights[i]
    queues.ends[slot] = place + 1
    if rarely(not (place + 1) & (queues.length - 1)):
        _serve(states, queues, np.int64(slot), tile)


@loop
def _serve(states: Array, queues: Queues, slot: int, columns: Columns) -> None:
    """Empty a queue into its slot's running sums."""
    start, stop = slot * queues.length, np.int64(queues.ends[slot])
    queues.ends[slot] = start
    if slot < FIRST_SLOT:
        states[slot].count += stop - start
    else:
        piece = stretch(like(columns, queues.x, queues.y, queues.weights), start, stop)
        add_to_running(states[slot], queues.running[slot], piece)


@inline
def _count_dropped(dropped: Array, slots: Array, groups: Array) -> None:
    for i in range(len(groups)):
        if rarely(slots[i] == DROPPED) and groups[i] > NO_LABEL:
            dropped[groups[i]] += 1
