"""Monotone maps from x to fine cells.

A node has two maps onto its cells. The straight one is the quicker. The warped one is linear within
`knee` of `centre` and logarithmic beyond, by reading a float's bits as an integer, so it spreads
out skewed and heavy-tailed x. Neither needs a table, so both vectorise.
"""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array, Number, Record
from blockband.kernels.intrinsics import bits, blank, copy_record
from blockband.kernels.jit import inline, kernel, loop
from blockband.kernels.numbers import key_of

NODE = np.dtype(
    [
        ("centre", "f8"),
        ("knee", "f8"),  # or BY_KEY or BY_ROW, with centre 0
        ("shift", "i8"),
        ("first", "i8"),  # the range of warp >> shift; a node has last − first + 2 cells
        ("last", "i8"),
        ("base", "i8"),  # the number of the first cell
        ("low", "f8"),  # the straight map: floor + (x − low)·scale, kept within floor … ceiling
        ("scale", "f8"),
        ("floor", "f8"),
        ("ceiling", "f8"),
    ],
    align=True,
)
BY_KEY = 0.0  # no warp: can always tell two values apart
BY_ROW = -1.0  # divides equal values by their row numbers


@inline
def warp(value: Number, centre: float, knee: float) -> Any:
    if not isinstance(value, float) and knee == BY_KEY:
        return key_of(value)
    distance = float(value) - centre
    magnitude = bits(abs(distance) + knee) - bits(knee)
    sign = bits(distance) >> 63
    return (magnitude ^ sign) - sign


@inline
def cell_of(node: Record, warped: int) -> Any:
    # The last term leaves the centre a cell of its own, for data that are mostly one value.
    step = min(max(warped >> node.shift, node.first), node.last)
    return step + (node.base - node.first) + (warped > 0)


@inline
def straight_cell(node: Record, value: Number) -> Any:
    place = (float(value) - node.low) * node.scale + node.floor
    place = place if place > node.floor else node.floor  # in this form NaN is clamped too
    return np.int32(place if place < node.ceiling else node.ceiling)


@loop
def fill_cells(cells: Array, node: Record, x: Array, straight: bool) -> None:
    """Write the cell of each x under one node."""
    local = blank(NODE)  # a copy that the stores below cannot alias
    copy_record(local, node)
    if straight:
        for i in range(len(x)):
            cells[i] = straight_cell(local, x[i])
    else:
        for i in range(len(x)):
            cells[i] = cell_of(local, warp(x[i], local.centre, local.knee))


@inline
def span(node: Record, low: int, high: int, size: int) -> None:
    """Make a node cover warped values low … high with at most `size` (two or more) cells."""
    width = np.uint64(high) - np.uint64(low)
    shift = max((bits(float(width) / size) >> 52) - 1023, 0)
    while np.uint64(high >> shift) - np.uint64(low >> shift) >= np.uint64(size):
        shift += 1
    node.shift = shift
    node.first = low >> shift
    node.last = high >> shift


@kernel
def span_nodes(nodes: Array, lows: Array, highs: Array, sizes: Array) -> None:
    """`span` for many nodes."""
    for i in range(len(nodes)):
        span(nodes[i], lows[i], highs[i], sizes[i])


@kernel
def fit_nodes(nodes: Array, sample: Array, starts: Array, stops: Array, sizes: Array) -> bool:
    """Shape each node to spread the sorted values sample[start:stop] over about `size` cells.

    Says whether the straight maps do that nearly as well as the warped ones.
    """
    distinct = np.empty_like(sample)
    crooked = 0
    for i in range(len(nodes)):
        values = sample[starts[i] : stops[i]]
        n = run = longest = 0
        commonest = values[0]
        for value in values:
            if n == 0 or value != distinct[n - 1]:
                distinct[n] = value
                n = n + 1
                run = 0
            run += 1
            if run > longest:
                commonest = value
                longest = run
        spike = longest > max(len(values) // 50, 4) and n > (len(values) - longest) // 4
        centre = float(commonest if spike else distinct[n // 2])
        if not _fit(nodes[i], distinct[:n], centre, sizes[i]) or spike:
            crooked += sizes[i]
    return bool(crooked <= sizes.sum() // 20)


@inline
def _fit(node: Record, values: Array, centre: float, size: int) -> bool:
    n = len(values)
    trim = n // 1000  # so that a few wild values take no cells from the rest
    marks = values[trim], values[n // 4], values[n // 2], values[3 * n // 4], values[n - 1 - trim]
    knee, reach = float(marks[3]) - float(marks[1]), float(marks[4]) - float(marks[0])
    evenness = _evenness(marks, 0.0, BY_KEY)
    # Integers that floats would blur, such as close nanoseconds, can only go by key.
    sharp = isinstance(marks[0], float) or abs(centre) * 2.0**-52 * size < reach
    if sharp and knee > 0 and _evenness(marks, centre, knee) >= evenness:
        node.centre = centre
        node.knee = knee
        evenness = _evenness(marks, centre, knee)
    low, high = warp(marks[0], node.centre, node.knee), warp(marks[4], node.centre, node.knee)
    span(node, low, high, size)
    # Spare cells at each end are for values that the sample did not reach.
    node.first, node.last = min(node.first, node.first - 1), max(node.last, node.last + 1)
    margin = reach * (2 / n if n > 8 else 0.25)
    node.low = float(marks[0]) - margin
    node.scale = (node.last - node.first + 1) / (reach + 2 * margin)
    return sharp and _evenness(marks, centre, 4 * reach) > 0.5 * evenness


@inline
def _evenness(marks: Any, centre: float, knee: float) -> float:
    """The share of the cells that the most cramped quarter of the values would get."""
    least = np.inf
    total = 0.0
    for i in range(4):
        low, high = warp(marks[i], centre, knee), warp(marks[i + 1], centre, knee)
        width = float(np.uint64(high) - np.uint64(low))
        least = min(least, width)
        total = total + width
    return least / (total + 1)
