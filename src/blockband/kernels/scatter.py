"""The accumulator for rows in any order: they queue by slot, and each full queue is one piece.

That takes two stores for a row, where adding it to its slot's sums would take over twenty steps.
"""

from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.blocking import AHEAD, Blocking, mark_slots
from blockband.kernels.cells import TILE
from blockband.kernels.intrinsics import plain, prefetch, rarely, stack_floats, stretch
from blockband.kernels.jit import inline, lean, loop
from blockband.kernels.lanes import store_pair
from blockband.kernels.numbers import FLOAT
from blockband.kernels.rows import DROPPED, FIRST_SLOT, NO_LABEL, Chunk, Columns, screen
from blockband.kernels.runs import add_to_running, close_running, like, try_pairs
from blockband.kernels.shape import TERMS
from blockband.kernels.sums import PIECE, SUMS

_QUEUED = 60_000  # rows in all; more would leave the cache, and fewer be served too often
_MOST_QUEUED = 3 << 19
_SHORTEST, _WORTH_SERVING, _LONGEST = 24, 136, 520  # rows in one
_UNCROWDED = 500  # slots, whose queues stay in the cache without being fetched
_LINE = 8  # floats in a cache line
_STEP = 2 - 2**32  # one place on, and one nearer to full


class Queues(NamedTuple):
    """Slot i has `length` places from i·length. It is full when only a line of them is left."""

    length: int
    ends: Array  # each one's next place in `pairs`; the upper half turns negative when it is full
    pairs: Array  # x and y side by side, which takes one store
    weights: Array
    running: Array  # each slot's sums
    tile: Array


def queues_for(slots: int, rows: int, weighted: bool) -> Queues:
    """Room for one call of `accumulate`."""
    length = max(_QUEUED // slots, min(_MOST_QUEUED // slots, _WORTH_SERVING))
    length = max(min(length, 4 * rows // slots, _LONGEST), _SHORTEST)
    length = (length // _LINE | 1) * _LINE  # an odd number of lines spreads them over the cache
    places = slots * length
    # One piece of memory, which when large comes in fewer and cheaper pages.
    space = np.empty(_LINE + (2 + weighted) * places + slots * SUMS.itemsize // 8)
    ends, tile = np.empty(slots, np.int64), np.empty(TILE, np.int32)
    skip = -space.__array_interface__["data"][0] // space.itemsize % _LINE
    pairs, rest = space[skip : skip + 2 * places], space[skip + 2 * places : skip - _LINE]
    weights, running = rest[: weighted * places], rest[weighted * places :].view(SUMS)
    return Queues(length, ends, pairs, weights, running, tile)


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
    for slot in range(len(states)):
        _empty(queues, slot)
        queues.running[slot].count = 0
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
        else:
            _add_tile(states, queues, slots, tile)
    for slot in range(len(states)):
        _fetch(queues, min(slot + 2, len(states) - 1))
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
def _queue(
    queues: Queues, slots: Array, tile: Columns, first: int, weighted: bool, crowded: bool
) -> int:
    """Queue rows from `first`, a line at a time, until a queue is full; return the next row."""
    while first + _LINE <= len(slots):
        prefetch(tile.x, first + AHEAD)
        prefetch(tile.y, first + AHEAD)
        if weighted:
            prefetch(tile.weights, first + AHEAD)
        ends = 0
        for step in range(_LINE):
            ends |= _queue_row(queues, slots, tile, first + step, weighted, crowded)
        first += _LINE
        if rarely(ends < 0):
            return first
    for row in range(first, len(slots)):
        _queue_row(queues, slots, tile, row, weighted, crowded)
    return len(slots)


@inline
def _queue_row(
    queues: Queues, slots: Array, tile: Columns, row: int, weighted: bool, crowded: bool
) -> Any:
    i = np.uint64(row)
    slot = np.uint32(slots[i])
    end = queues.ends[slot]
    store_pair(queues.pairs, np.uint32(end), tile.x[i], tile.y[i])
    if weighted:
        queues.weights[np.uint32(end) >> np.uint32(1)] = tile.weights[i]
    if crowded:
        prefetch(queues.pairs, np.int64(np.uint32(end)) + _LINE)
    if crowded and weighted:
        prefetch(queues.weights, np.int64(np.uint32(end)) // 2 + _LINE)
    queues.ends[slot] = end + _STEP
    return end + _STEP


@inline
def _add_tile(states: Array, queues: Queues, slots: Array, tile: Columns) -> None:
    done, crowded = plain(0), len(states) > _UNCROWDED
    while done < len(slots):
        if len(tile.weights):
            done = _queue(queues, slots, tile, done, plain(True), crowded)
        elif crowded:
            done = _queue(queues, slots, tile, done, plain(False), plain(True))
        else:
            done = _queue(queues, slots, tile, done, plain(False), plain(False))
        for row in range(max(done - _LINE, 0), done):
            if queues.ends[np.uint32(slots[np.uint64(row)])] < 0:
                slot: Any = np.int64(slots[row])
                if crowded:
                    _fetch(queues, slot)
                _serve(states, queues, slot, tile)


@inline
def _fetch(queues: Queues, slot: int) -> None:
    """Start loading all that `_serve` will read, so that its waits for memory overlap."""
    prefetch(queues.running, slot)
    for place in range(0, TERMS + _LINE, _LINE):
        prefetch(queues.running[slot].totals, place)
    for place in range(2 * slot * queues.length, np.int64(np.uint32(queues.ends[slot])), _LINE):
        prefetch(queues.pairs, place)


@inline
def _serve(states: Array, queues: Queues, slot: int, columns: Columns) -> None:
    """Empty a queue into its slot's running sums."""
    start = slot * queues.length
    pairs = stretch(queues.pairs, 2 * start, np.uint32(queues.ends[slot]))
    _empty(queues, slot)
    running = queues.running[slot]
    floats = columns.x_kind == FLOAT and columns.y_kind == FLOAT and not len(columns.weights)
    if slot < FIRST_SLOT or not len(pairs):
        states[slot].count += len(pairs) // 2
    elif not (floats and running.count and len(pairs) % 16 == 0 and try_pairs(running, pairs)):
        weights = stretch(queues.weights, start, start + queues.length)
        _add_unzipped(states[slot], running, pairs, weights, columns)


@loop
def _add_unzipped(
    state: Record, running: Record, pairs: Array, weights: Array, sort: Columns
) -> None:
    x, y = stack_floats(PIECE), stack_floats(PIECE)
    for i in range(len(pairs) // 2):
        x[i], y[i] = pairs[np.uint64(2 * i)], pairs[np.uint64(2 * i + 1)]
    add_to_running(state, running, stretch(like(sort, x, y, weights), 0, len(pairs) // 2))


@inline
def _empty(queues: Queues, slot: int) -> None:
    queues.ends[slot] = 2 * slot * queues.length + ((queues.length - _LINE - 1) << 32)


@inline
def _count_dropped(dropped: Array, slots: Array, groups: Array) -> None:
    for i in range(len(groups)):
        if rarely(slots[i] == DROPPED) and groups[i] > NO_LABEL:
            dropped[groups[i]] += 1
