"""The states of the rows between cuts: sums about pivots from a sample, taken again if need be."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

import numpy as np

from blockband.core.states import empty_records
from blockband.gpu.columns import DeviceRows
from blockband.gpu.sums import Summer, lanes_for
from blockband.inputs.column import frozen
from blockband.kernels.adopted import FRAME, amend_doubtful, centre_all, frame_doubtful
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.numbers import as_raw, values_of
from blockband.kernels.rows import Columns
from blockband.kernels.sums import W, X, Y

_TRIES = 6  # each brings a pivot a dozen digits nearer to its mean
_TAME_BITS = 40  # by which a block's greatest weight, once scaled, may differ from 1


class Sample(NamedTuple):
    """At least one row, in order of x, in the types that the kernels read."""

    x: Array
    y: Array
    weights: Floats  # or empty


def states_between(
    rows: DeviceRows, cuts: Array, sample: Sample, refuse: Callable[[int], NoReturn]
) -> Array:
    """One more than the cuts, which are finite and rising. A row at a cut lies to its right."""
    bounds = np.concatenate([[0], sample.x.searchsorted(cuts), [len(sample.x)]])
    summer = Summer(rows, cuts, lanes_for(4 * (bounds[1:] - bounds[:-1]) + 1), refuse)
    x, y = _first_pivots(sample, cuts, bounds)
    scales = _scales_for(np.full(len(x), sample.weights.max() if len(sample.weights) else 1.0))
    for tries_left in reversed(range(_TRIES)):
        sums, scales = _in_tame_weights(summer, x, y, scales)
        states = empty_records(len(sums))
        pivots = Columns(*_raw(x), *_raw(y), frozen(sample.weights, sample.weights.dtype))
        sound, doubtful = centre_all(states, sums, pivots)
        if sound or not tries_left:
            break
        x, y = _moved(x, sums, "x", X), _moved(y, sums, "y", Y)
    for about_line in range(2 if doubtful else 0):
        frames = np.zeros((len(sums), FRAME))
        frame_doubtful(frames, states, sums, about_line)
        if frames.any():
            amend_doubtful(states, summer.take(x, y, scales, frames)[0], pivots, about_line)
    return states


def _raw(values: Array) -> tuple[Array, int]:
    return as_raw(frozen(values, values.dtype))


def _first_pivots(sample: Sample, cuts: Array, bounds: Array) -> tuple[Array, Array]:
    """Each block's middle x in the sample or else its cut, and the median of three y near it."""
    middle = (bounds[:-1] + bounds[1:]) >> 1
    x = sample.x.take(middle, mode="clip")
    np.copyto(x[1:], cuts, where=bounds[1:-1] == bounds[2:])
    return x, np.sort(sample.y.take(middle[:, None] + (-1, 0, 1), mode="clip"))[:, 1].copy()


def _scales_for(weights: Floats) -> Floats:
    """Powers of two near their reciprocals, so that scaling is exact; and 1 for 1."""
    return np.asarray(np.ldexp(1.0, np.minimum(1 - np.frexp(weights)[1], 1023)))


def _in_tame_weights(summer: Summer, x: Array, y: Array, scales: Floats) -> tuple[Array, Floats]:
    """The sums and their scales, which are new if some block's weights are far from its own."""
    sums, heaviest = summer.take(x, y, scales, None)
    if summer.rows.sort.weighted:
        better = _scales_for(heaviest)
        if (abs(np.log2(better) - np.log2(scales))[sums["count"] > 0] > _TAME_BITS).any():
            return summer.take(x, y, better, None)[0], better
    return sums, scales


def _moved(pivots: Array, sums: Array, side: str, first: int) -> Array:
    """To the means as these sums have them, and in any case among the rows."""
    least, greatest = (values_of(sums[side][end], pivots.dtype) for end in ("least", "greatest"))
    with np.errstate(all="ignore"):
        step = np.nan_to_num(sums["totals"][:, first] / sums["totals"][:, W])
        if pivots.dtype.kind != "f":
            step = step.round().clip(-9e18, 9e18).astype(np.int64).view(pivots.dtype)
        return np.where(sums["count"] > 0, (pivots + step).clip(least, greatest), pivots)
