"""A stable bucket argsort that orders only as much as the wanted ranks need.

Row indexes are int32 here.
"""

from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.cells import shift_for
from blockband.kernels.intrinsics import bits, plain, stretch
from blockband.kernels.jit import inline, kernel, lean, summing
from blockband.kernels.numbers import float_at

LEFT_OUT = -1  # as a bucket
_FEW = 12  # rows that an insertion sort orders faster than another deal
_MOST_BUCKETS = 1 << 13
_LEAP = 32  # items that a search passes over at once
_WARPED_LEVELS = 2  # deeper levels go by key, which bounds their number for any x
_ENTRY = 4  # numbers on the stack for each segment


class _Scratch(NamedTuple):
    keys: Array
    order: Array
    cells: Array
    ends: Array
    stack: Array  # of segments still to divide, which are disjoint and each hold a rank


@lean
def count_rows(counts: Array, buckets: Array) -> None:
    """Add bucket i's rows to counts[i + 1]. Rows of a bucket that has no place are left out."""
    for row in range(len(buckets)):
        if _has_bucket(counts, buckets[row]):
            counts[np.uint64(buckets[row] + 1)] += 1


@lean
def list_rows(order: Array, places: Array, buckets: Array, first: int) -> None:
    """Write the same rows' numbers, from `first`: bucket i's from order[places[i + 1]] on."""
    for row in range(len(buckets)):
        if _has_bucket(places, buckets[row]):
            order[_next_place(places, buckets[row])] = first + row


_count_rows = inline(count_rows.py_func)  # type: ignore[attr-defined]


@inline
def _has_bucket(bounds: Array, bucket: int) -> bool:
    return bool(np.uint64(bucket) < np.uint64(len(bounds) - 1))


@inline
def _open_buckets(bounds: Array, buckets: Array) -> None:
    """Put bucket i's start in bounds[i + 1], where filling the bucket moves it on to its end."""
    for i in range(len(bounds)):
        bounds[i] = 0
    _count_rows(bounds, buckets)
    start = 0
    for i in range(len(bounds)):
        start, bounds[i] = start + bounds[i], start


@inline
def _next_place(bounds: Array, bucket: int) -> np.uint64:
    place = bounds[np.uint64(bucket + 1)]
    bounds[np.uint64(bucket + 1)] = place + 1
    return np.uint64(place)


@kernel
def arrange(keys: Array, floating: bool, order: Array, bounds: Array, ranks: Array) -> None:
    """Reorder keys within each of their segments, and `order` too, to settle the sorted `ranks`.

    Each such position then holds what a stable sort would put there, beside all its equals, with
    smaller keys before and larger ones after. Knowing that they are of floats only saves time.
    """
    n = 0
    for i in range(len(bounds) - 1):
        n = max(n, bounds[i + 1] - bounds[i])
    wide = n + _ENTRY * (min(len(ranks), n // _FEW) + 1)
    # One allocation, which the allocator keeps for the next call; several it would hand back.
    space = np.empty(wide + n + min(n, _MOST_BUCKETS) // 2 + 2, np.int64)
    narrow = stretch(space, wide, len(space)).view(np.int32)
    scratch = _Scratch(
        stretch(space, 0, n),
        stretch(narrow, 0, n),
        stretch(narrow, n, 2 * n),
        stretch(narrow, 2 * n, len(narrow)),
        stretch(space, n, wide),
    )
    _arrange(keys, floating, order, bounds, ranks, scratch)


@inline
def _arrange(
    keys: Array, floating: bool, order: Array, bounds: Array, ranks: Array, scratch: _Scratch
) -> None:
    rank = depth = plain(0)
    level = np.int64(0 if floating else _WARPED_LEVELS)
    for i in range(len(bounds) - 1):
        segment = bounds[i], bounds[i + 1], rank, level
        depth = _settle_or_push(scratch.stack, depth, keys, order, segment)
        while rank < len(ranks) and ranks[rank] < bounds[i + 1]:
            rank += 1
        while depth:
            depth = _divide(depth - _ENTRY, keys, order, ranks, scratch)


@inline
def _settle_or_push(stack: Array, depth: int, keys: Array, order: Array, segment: Any) -> Any:
    """A segment is its start, its stop, its first rank's index, and its level."""
    start, stop, _, _ = segment
    if stop - start <= _FEW:
        _insertion_sort(stretch(keys, start, stop), stretch(order, start, stop))
        return depth
    stack[depth], stack[depth + 1], stack[depth + 2], stack[depth + 3] = segment
    return depth + _ENTRY


@inline
def _divide(depth: int, keys: Array, order: Array, ranks: Array, scratch: _Scratch) -> Any:
    """Deal the top segment into buckets, and go on with those that hold a rank."""
    stack = scratch.stack
    start, stop, rank, level = stack[depth], stack[depth + 1], stack[depth + 2], stack[depth + 3]
    own = stretch(keys, start, stop)
    centre, knee = _middle(own) if level < _WARPED_LEVELS else (0.0, 0.0)
    low = high = _warp(own[0], centre, knee)
    for i in range(len(own)):
        scratch.keys[i] = warped = _warp(own[i], centre, knee)
        low, high = min(low, warped), max(high, warped)
    if low == high and not knee:
        return depth
    shift = shift_for(low, high, min(len(own), _MOST_BUCKETS))
    for i in range(len(own)):
        scratch.cells[i] = _bucket(scratch.keys[i], low, shift)
    ends = stretch(scratch.ends, 0, _bucket(high, low, shift) + 2)
    _deal(own, stretch(order, start, stop), ends, scratch)
    done = start
    while rank < len(ranks) and ranks[rank] < stop:
        if ranks[rank] >= done:
            bucket = _bucket(_warp(keys[ranks[rank]], centre, knee), low, shift)
            done = start + ends[bucket + 1]
            segment = start + ends[bucket], done, rank, level + 1
            depth = _settle_or_push(stack, depth, keys, order, segment)
        rank += 1
    return depth


@inline
def _middle(keys: Array) -> tuple[float, float]:
    """The median and the range of three of the floats, or zeros."""
    n = len(keys)
    a, b, c = keys[n // 4], keys[n // 2], keys[n - 1]
    low, high = min(a, b), max(a, b)
    knee = float_at(max(high, c)) - float_at(min(low, c))
    return (float_at(max(low, min(high, c))), knee) if 0 < knee < np.inf else (0.0, 0.0)


@inline
def _warp(key: int, centre: float, knee: float) -> Any:
    """Linear within `knee` of `centre`, and logarithmic beyond. With no knee, the key itself."""
    distance = float_at(key) - centre
    magnitude = bits(abs(distance) + knee) - bits(knee)
    sign = bits(distance) >> 63
    return (magnitude ^ sign) - sign if knee else key


@inline
def _bucket(warped: int, low: int, shift: int) -> int:
    # The last term leaves the centre a bucket of its own, for data that are mostly one value.
    return (warped >> shift) - (low >> shift) + (warped > 0)


@inline
def _deal(keys: Array, order: Array, ends: Array, scratch: _Scratch) -> None:
    n = len(keys)
    for i in range(n):
        scratch.keys[i], scratch.order[i] = keys[i], order[i]
    _open_buckets(ends, stretch(scratch.cells, 0, n))
    for i in range(n):
        place = _next_place(ends, scratch.cells[i])
        keys[place], order[place] = scratch.keys[i], scratch.order[i]


@inline
def _insertion_sort(keys: Array, order: Array) -> None:
    one = np.uint64(1)
    for i in range(1, len(keys)):
        key = keys[i]
        row = order[i]
        place = np.uint64(i)
        while place and keys[place - one] > key:
            keys[place], order[place] = keys[place - one], order[place - one]
            place -= one
        keys[place] = key
        order[place] = row


@inline
def run_at(keys: Array, place: int) -> tuple[int, int]:
    """After `arrange`, the first and last position of a rank's equals."""
    first = last = place
    while first > 0 and keys[first - 1] == keys[place]:
        first -= 1
    while last + 1 < len(keys) and keys[last + 1] == keys[place]:
        last += 1
    return first, last


@lean
def find_runs(keys: Array, bounds: Array, segments: Array, places: Array, runs: Array) -> None:
    """Write `run_at` for sorted places, each within its own segment."""
    first = last = -1
    for i in range(len(places)):
        if places[i] > last:
            start = bounds[segments[i]]
            first, last = run_at(stretch(keys, start, bounds[segments[i] + 1]), places[i] - start)
            first, last = start + first, start + last
        runs[0, i], runs[1, i] = first, last


@lean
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
