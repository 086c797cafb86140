"""Choosing ramps from a sorted sample.

A ramp with c cells leaves rows to order in proportion to width · ∫density² / c. The root of that
numerator is its *cost*: cells are shared in proportion to it, and the rows left to order then go
as the square of the total cost. That is 1 for a perfectly even map.
"""

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.intrinsics import stretch
from blockband.kernels.jit import inline, lean, loop

REACH = 1e150  # values are kept within this, and widths above its reciprocal, so nothing overflows
_FAIR_COST = 3.0
WORTH_A_RAMP = 1.5  # as a fall in the squared cost

# Distinct values first … stop − 1, and how they are best cut in two.
SPAN = np.dtype([("first", "i8"), ("stop", "i8"), ("cost", "f8"), ("cut", "i8"), ("gain", "f8")])


@lean
def fit_ramps(
    ramps: Array, costs: Array, sample: Array, bounds: Array, spans: Array, room: Array
) -> None:
    """Fit each row of `ramps` to sample[bounds[0, i]:bounds[1, i]], to rise by 1 in all.

    Ramps that are not worth having stay flat. `room` has three rows, each as long as the sample.
    """
    for i in range(len(ramps)):
        own = stretch(sample, bounds[0, i], bounds[1, i])
        values = stretch(room[0], 0, _weigh(room[0], room[1], room[2], own))
        used, costs[i] = _divide(spans, values, room[1], room[2])
        for j in range(used):
            share = (spans[j].cost + 0.01) / (costs[i] + 0.01 * used)
            _cover(ramps[i, j], stretch(values, spans[j].first, spans[j].stop), share)


@inline
def _weigh(values: Array, crowding: Array, hits: Array, sample: Array) -> int:
    """Write the distinct values and their parts of ∫density², and count them."""
    n = 0
    for value in sample:
        if n == 0 or value != values[n - 1]:
            values[n], hits[n] = value, 0
            n += 1
        hits[n - 1] += 1
    for i in range(n):
        # A lone tie needs no cells, since its rows are never ordered.
        beside = max(hits[i - 1] if i else 1.0, hits[i + 1] if i + 1 < n else 1.0)
        mass = min(hits[i], beside) / len(sample)
        before, after = max(i - 2, 0), min(i + 2, n - 1)
        width = max(values[after] - values[before], 1 / REACH)
        crowding[i] = mass * mass * (after - before) / width
    return n


@inline
def _divide(spans: Array, values: Array, crowding: Array, room: Array) -> tuple[int, float]:
    """Cut the span that gains most, while that is worth it. Returns their number and cost."""
    spans[0].first, spans[0].stop = 0, len(values)
    _appraise(spans[0], values, crowding, room)
    cost = spans[0].cost
    for used in range(1, len(spans)):
        best = spans[0]
        for j in range(used):
            best = spans[j] if spans[j].gain > best.gain else best
        if not best.gain or (cost < _FAIR_COST and 2 * cost * best.gain < WORTH_A_RAMP):
            return used, cost
        spans[used].first, spans[used].stop, best.stop = best.cut, best.stop, best.cut
        _appraise(best, values, crowding, room)
        _appraise(spans[used], values, crowding, room)
        cost = 0.0  # afresh, since the first cost may dwarf the last
        for j in range(used + 1):
            cost += spans[j].cost
    return len(spans), cost


@loop
def _appraise(span: Record, values: Array, crowding: Array, later: Array) -> None:
    first, last = span.first, span.stop - 1
    total = 0.0
    for i in range(last, first - 1, -1):
        total += crowding[i]
        later[i] = np.sqrt((values[last] - values[i]) * total)
    least, cut, total = later[first], first, 0.0
    for i in range(first, last):
        total += crowding[i]
        both = np.sqrt((values[i] - values[first]) * total) + later[i + 1]
        if both < least:
            least, cut = both, i + 1
    span.cost, span.cut, span.gain = later[first], cut, later[first] - least


@inline
def _cover(ramp: Record, values: Array, rise: float) -> None:
    low, high = values[0], values[-1]
    # The margin is for values that the sample did not reach.
    margin = max((high - low) * 2 / (len(values) + 4), max(-low, high) * 1e-15, 1 / REACH)
    ramp.low, ramp.high = low - margin, high + margin
    ramp.scale = rise / (ramp.high - ramp.low)
