"""Monotone maps from x to fine cells.

A node warps x so that it is linear within `knee` of `centre` and logarithmic beyond, by reading a
float's bits as an integer, then keeps the leading bits. That needs no table, so it vectorises, and
it spreads out normal, skewed and heavy-tailed x alike. A cell may have a node of its own.
"""

from typing import Any

import numpy as np

from blockband.arrays import Array, Number, Record
from blockband.kernels.intrinsics import bits, blank
from blockband.kernels.jit import inline, kernel, loop
from blockband.kernels.numbers import key_of

NODE = np.dtype(
    [
        ("centre", "f8"),
        ("knee", "f8"),  # or BY_KEY or BY_ROW, with centre 0
        ("shift", "i8"),
        ("first", "i8"),  # the range of warp >> shift; values beyond it join the end cells
        ("last", "i8"),
        ("base", "i8"),  # the number of the first cell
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
    return -magnitude if bits(distance) < 0 else magnitude


@inline
def cell_of(node: Record, warped: int) -> Any:
    return min(max(warped >> node.shift, node.first), node.last) + (node.base - node.first)


@loop
def fill_cells(cells: Array, node: Record, x: Array) -> None:
    """Write the cell of each x under one node."""
    local = blank(NODE)  # a copy that the stores below cannot alias
    local.shift, local.first, local.last, local.base = node.shift, node.first, node.last, node.base
    centre, knee = node.centre, node.knee
    for i in range(len(x)):
        cells[i] = cell_of(local, warp(x[i], centre, knee))


@inline
def span(node: Record, low: int, high: int, size: int) -> None:
    """Make a node cover warped values low … high with at most `size` (two or more) cells."""
    width = np.uint64(high) - np.uint64(low)
    shift = max((bits(float(width) / size) >> 52) - 1023, 0)
    while np.uint64(high >> shift) - np.uint64(low >> shift) >= np.uint64(size):
        shift += 1
    node.shift, node.first, node.last = shift, low >> shift, high >> shift


@kernel
def span_nodes(nodes: Array, lows: Array, highs: Array, sizes: Array) -> None:
    """`span` for many nodes."""
    for i in range(len(nodes)):
        span(nodes[i], lows[i], highs[i], sizes[i])


@kernel
def fit_nodes(nodes: Array, sample: Array, starts: Array, stops: Array, sizes: Array) -> None:
    """Shape each node to spread the sorted values sample[start:stop] over about `size` cells."""
    distinct = np.empty_like(sample)
    for i in range(len(nodes)):
        n = 0
        for value in sample[starts[i] : stops[i]]:
            if n == 0 or value != distinct[n - 1]:
                distinct[n] = value
                n += 1
        _fit(nodes[i], distinct[:n], sizes[i])


@inline
def _fit(node: Record, values: Array, size: int) -> None:
    n = len(values)
    trim = n // 1000  # so that a few wild values take no cells from the rest
    marks = values[trim], values[n // 4], values[n // 2], values[3 * n // 4], values[n - 1 - trim]
    centre, knee = float(marks[2]), float(marks[3]) - float(marks[1])
    if knee > 0 and _evenness(marks, centre, knee) >= _evenness(marks, 0.0, BY_KEY):
        node.centre, node.knee = centre, knee
    low, high = warp(marks[0], node.centre, node.knee), warp(marks[4], node.centre, node.knee)
    span(node, low, high, size)
    # One more cell at each end, for values that the sample did not reach.
    node.first = min(node.first, node.first - 1)
    node.last = max(node.last, node.last + 1)


@inline
def _evenness(marks: Any, centre: float, knee: float) -> float:
    """The share of the cells that the most cramped quarter of the values would get."""
    least, total = np.inf, 0.0
    for i in range(4):
        low, high = warp(marks[i], centre, knee), warp(marks[i + 1], centre, knee)
        width = float(np.uint64(high) - np.uint64(low))
        least, total = min(least, width), total + width
    return least / (total + 1)
