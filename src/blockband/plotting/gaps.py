"""Breaking a trace where x has no rows, so that no line or band is drawn across the emptiness."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from blockband.kernels.arrays import Array, Floats
from blockband.plotting.trace import Trace

_NEIGHBOURS = 3  # blocks on each side that a stretch is judged beside
_LONG = 2  # times the longest of those
_BY_CHANCE = 12  # over a block's values of x: what sparse ones must add to that
_VISIBLE = 0.01  # of the range of x


def broken(trace: Trace, logx: bool) -> Trace:
    """With a blank at each of its breaks, and at each long empty stretch."""
    places = np.union1d(trace.breaks, _gaps(trace, logx)).astype(int)
    if not len(places := places[(places > 0) & (places < len(trace.x))]):
        return trace

    def blanked(values: Array) -> Array:
        return np.insert(values, places, np.nan)

    def repeated(values: Array) -> Array:
        return np.insert(values, places, values[places])

    return trace._replace(
        x=repeated(trace.x),
        line=trace.line._replace(y=blanked(trace.line.y)),
        shades=[s._replace(lower=blanked(s.lower), upper=blanked(s.upper)) for s in trace.shades],
        extents=trace.extents and (repeated(trace.extents[0]), repeated(trace.extents[1])),
        fit=trace.fit and trace.fit._replace(y=repeated(trace.fit.y)),
    )


def _gaps(trace: Trace, logx: bool) -> Array:
    """A block that straddles an empty stretch is left on its own."""
    if trace.extents is None or trace.counts is None:
        return np.zeros(0, int)
    filled = trace.counts.nonzero()[0]
    low, high = (
        _as_numbers(ends[filled], trace.extents[0][filled[:1]], logx) for ends in trace.extents
    )
    return filled[:0] if len(filled) < 3 else filled[_breaks(low, high, trace.counts[filled])]


def _as_numbers(x: Array, origin: Array, logx: bool) -> Floats:
    if x.dtype.kind in "mM":
        return np.asarray(x - origin).astype(float)
    with np.errstate(all="ignore"):
        return np.asarray(np.log(x) if logx else x.astype(float))


def _breaks(low: Floats, high: Floats, counts: Array) -> Array:
    """The blocks before which the line breaks."""
    n = len(low)
    widths = high - low
    gaps = low[1:] - high[:-1]
    # Widths and gaps in turn, with how long the blocks before and after each are.
    stretches = np.insert(widths, np.arange(1, n), gaps)
    nearby = sliding_window_view(np.pad(stretches, 2 * _NEIGHBOURS), 2 * _NEIGHBOURS).max(axis=1)
    beside = np.maximum(nearby[: len(stretches)], nearby[-len(stretches) :])
    values = np.where(widths > 0, counts, 1)
    fewest = np.minimum(values[:-1], values[1:])
    is_block = np.arange(len(stretches)) % 2 == 0
    factor = _LONG + is_block + _BY_CHANCE / np.insert(values, np.arange(1, n), fewest)
    long = (stretches > factor * beside) & (stretches > _VISIBLE * (high[-1] - low[0]))
    straddles = long[::2]
    straddles[[0, -1]] = False  # an end block is as long as its tail
    return np.flatnonzero(long[1::2] | straddles[:-1] | straddles[1:]) + 1
