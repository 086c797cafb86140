"""A stable bucket argsort that orders only as much as the wanted ranks need.

Row indexes are int32 here.
"""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.cells import BY_KEY, NODE, cell_of, fill_cells, span, warp
from blockband.kernels.intrinsics import blank, readonly
from blockband.kernels.jit import inline, kernel, loop, summing
from blockband.kernels.numbers import key_of

LEFT_OUT = -1  # as a bucket
_FEW = 12  # rows that an insertion sort orders faster than another deal
_MOST_BUCKETS = 1 << 13
_LEAP = 32  # items that a search passes over at once
_WARPED_LEVELS = 2  # deeper levels go by key, which bounds their number for any x


class _Scratch(NamedTuple):
    x: Array
    order: Array
    cells: Array
    ends: Array
    stack: Array


@kernel
def group_rows(buckets: Array, order: Array, bounds: Array) -> None:
    """Counting sort: the rows of bucket i become order[bounds[i]:bounds[i + 1]], in their order.

    Rows whose bucket is not one of 0 … len(bounds) − 2 are left out.
    """
    _open_buckets(bounds, buckets)
    for row in range(len(buckets)):
        if _has_bucket(bounds, buckets[row]):
            order[_next_place(bounds, buckets[row])] = row


@inline
def _has_bucket(bounds: Array, bucket: int) -> bool:
    return bool(np.uint64(bucket) < np.uint64(len(bounds) - 1))


@inline
def _open_buckets(bounds: Array, buckets: Array) -> None:
    """Put bucket i's start in bounds[i + 1], where filling the bucket moves it on to its end."""
    for i in range(len(bounds)):
        bounds[i] = 0
    for i in range(len(buckets)):
        if _has_bucket(bounds, buckets[i]):
            bounds[np.uint64(buckets[i] + 1)] += 1
    start = 0
    for i in range(len(bounds)):
        start, bounds[i] = start + bounds[i], start


@inline
def _next_place(bounds: Array, bucket: int) -> np.uint64:
    place = bounds[np.uint64(bucket + 1)]
    bounds[np.uint64(bucket + 1)] = place + 1
    return np.uint64(place)


@kernel
def arrange(x: Array, order: Array, bounds: Array, ranks: Array) -> None:
    """Reorder x within each of its segments, and `order` with it, to settle the sorted `ranks`.

    Each such position then holds what a stable sort would put there, beside all its equals, with
    smaller values before and larger ones after.
    """
    longest = 0
    for i in range(len(bounds) - 1):
        longest = max(longest, bounds[i + 1] - bounds[i])
    # One allocation, which the allocator keeps for the next call; several it would hand back.
    space = np.empty(2 * longest, x.dtype)
    indexes = space[longest:].view(np.int32)
    ends = np.empty(min(longest, _MOST_BUCKETS) + 3, np.int32)
    # Segments still to divide. They are disjoint, and each holds a rank.
    stack = np.empty((min(len(ranks), longest // _FEW) + 1, 4), np.int64)
    scratch = _Scratch(space[:longest], indexes[:longest], indexes[longest:], ends, stack)
    _arrange(x, order, bounds, ranks, scratch)


@loop
def _arrange(x: Array, order: Array, bounds: Array, ranks: Array, scratch: _Scratch) -> None:
    rank = 0
    for i in range(len(bounds) - 1):
        depth = _settle_or_push(scratch.stack, 0, x, order, bounds[i], bounds[i + 1], rank, 0)
        while rank < len(ranks) and ranks[rank] < bounds[i + 1]:
            rank += 1
        while depth:
            depth = _divide(depth, x, order, ranks, scratch)


@inline
def _settle_or_push(
    stack: Array, depth: int, x: Array, order: Array, start: int, stop: int, rank: int, level: int
) -> int:
    if stop - start <= _FEW:
        _insertion_sort(x[start:stop], order[start:stop])
        return depth
    stack[depth, 0] = start
    stack[depth, 1] = stop
    stack[depth, 2] = rank
    stack[depth, 3] = level
    return depth + 1


@inline
def _divide(depth: int, x: Array, order: Array, ranks: Array, scratch: _Scratch) -> int:
    """Deal the top segment into buckets, and go on with those that hold a rank."""
    stack = scratch.stack
    depth = depth - 1
    start, stop, rank, level = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
    values = x[start:stop]
    node = blank(NODE)
    if not _shape(node, values, level < _WARPED_LEVELS):
        return depth
    fill_cells(scratch.cells, node, readonly(values), False)
    ends = scratch.ends[: node.last - node.first + 3]
    _deal(values, order[start:stop], ends, scratch)
    done = start
    while rank < len(ranks) and ranks[rank] < stop:
        if ranks[rank] >= done:
            cell = cell_of(node, warp(x[ranks[rank]], node.centre, node.knee))
            first = start + ends[cell]
            done = start + ends[cell + 1]
            depth = _settle_or_push(stack, depth, x, order, first, done, rank, level + 1)
        rank += 1
    return depth


@inline
def _shape(node: Record, x: Array, warped: bool) -> bool:
    """Fit a node to unsorted values, or return False if they are all equal."""
    n = len(x)
    if warped:
        a = float(x[n // 4])
        b = float(x[n // 2])
        c = float(x[n - 1])
        knee = max(a, b, c) - min(a, b, c)
        if 0 < knee < np.inf:
            node.centre = max(min(a, b), min(max(a, b), c))
            node.knee = knee
    centre, knee = node.centre, node.knee
    low = high = warp(x[0], centre, knee)
    for i in range(n):
        low, high = min(low, warp(x[i], centre, knee)), max(high, warp(x[i], centre, knee))
    span(node, low, high, min(n, _MOST_BUCKETS))
    return bool(low < high or knee != BY_KEY)


@inline
def _deal(x: Array, order: Array, ends: Array, scratch: _Scratch) -> None:
    n = len(x)
    spare_x = scratch.x
    spare_order = scratch.order
    cells = scratch.cells
    for i in range(n):
        spare_x[i] = x[i]
    for i in range(n):
        spare_order[i] = order[i]
    _open_buckets(ends, cells[:n])
    for i in range(n):
        place = _next_place(ends, cells[i])
        x[place], order[place] = spare_x[i], spare_order[i]


@inline
def _insertion_sort(x: Array, order: Array) -> None:
    one = np.uint64(1)
    for i in range(1, len(x)):
        value = x[i]
        row = order[i]
        place = np.uint64(i)
        while place and x[place - one] > value:
            x[place], order[place] = x[place - one], order[place - one]
            place -= one
        x[place] = value
        order[place] = row


@kernel
def find_runs(x: Array, bounds: Array, ranks: Array, runs: Array) -> None:
    """After `arrange`, write each rank's key and the first and last position of its equals."""
    segment = 0
    first = 0
    last = -1
    for i in range(len(ranks)):
        while bounds[segment + 1] <= ranks[i]:
            segment += 1
        if ranks[i] > last:
            first = last = ranks[i]
            while first > bounds[segment] and x[first - 1] == x[last]:
                first -= 1
            while last + 1 < bounds[segment + 1] and x[last + 1] == x[first]:
                last += 1
        runs[0, i] = key_of(x[ranks[i]])
        runs[1, i] = first
        runs[2, i] = last


@kernel
def find_positions(
    mass: Array, bounds: Array, segments: Array, positions: Array, found: Array, before: Array
) -> None:
    """For positions along segments of `mass`, sorted by both, find the item that covers each.

    `before` gets the segment's mass ahead of that item. A position past the end finds the last.
    """
    item = 0
    passed = 0.0
    for i in range(len(positions)):
        start = bounds[segments[i]]
        last = bounds[segments[i] + 1] - 1
        if i == 0 or segments[i] != segments[i - 1]:
            item = start
            passed = 0.0
        while item + _LEAP <= last and passed + _leap(mass, item) <= positions[i]:
            passed = passed + _leap(mass, item)
            item = item + _LEAP
        while item < last and passed + mass[item] <= positions[i]:
            passed = passed + mass[item]
            item = item + 1
        while item > start and mass[item] == 0:
            passed = passed - mass[item - 1]
            item = item - 1
        found[i] = item
        before[i] = passed


@summing
def _leap(mass: Array, start: int) -> float:
    total = 0.0
    for i in range(_LEAP):
        total += mass[np.uint64(start + i)]
    return total
