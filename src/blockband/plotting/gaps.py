"""Breaking a trace where x has no rows, so that no line or band is drawn across the emptiness."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from blockband.kernels.arrays import Array, Floats
from blockband.plotting.trace import Trace

_NEIGHBOURS = 3  # blocks on each side that a stretch is judged beside
_LONG = 2  # times the longest of those
_BY_CHANCE = 12  # over a block's values of x: what sparse ones must add to that
_VISIBLE = 0.01  # of the range of x
_HOLLOW = 0.6  # of the greatest variance that a block's mean and ends allow; even rows have ⅓
_LOPSIDED = 0.15  # of a block's width, from an end to its mean


def broken(trace: Trace, logx: bool) -> Trace:
    """With a blank at each break and long empty stretch, and for a block whose mean lies in one."""
    gaps, hollow = _gaps(trace, logx)
    places = np.union1d(trace.breaks, gaps).astype(int)
    places = places[(places > 0) & (places < len(trace.x))]
    if not (len(places) or len(hollow)):
        return trace

    def blanked(values: Array) -> Array:
        values = values.copy()
        values[hollow] = np.nan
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


def _gaps(trace: Trace, logx: bool) -> tuple[Array, Array]:
    """The blocks that follow an empty stretch, and those that are mostly one."""
    filled = np.flatnonzero(trace.filling.counts if trace.filling else ())
    if trace.extents is None or trace.filling is None or len(filled) < 3:
        return filled[:0], filled[:0]
    origin = trace.extents[0][filled[:1]]
    low, high = (_as_numbers(ends[filled], origin, logx) for ends in trace.extents)
    counts, mean, variance = (part[filled] for part in trace.filling)
    long_blocks, long_gaps = _long_stretches(low, high, counts)
    empty_after = long_blocks & (mean < _LOPSIDED)
    empty_before = long_blocks & (mean > 1 - _LOPSIDED)
    hollow = long_blocks & (variance > _HOLLOW * mean * (1 - mean)) & ~(empty_after | empty_before)
    return filled[1:][long_gaps | empty_after[:-1] | empty_before[1:]], filled[hollow]


def _as_numbers(x: Array, origin: Array, logx: bool) -> Floats:
    if x.dtype.kind in "mM":
        return np.asarray(x - origin).astype(float)
    with np.errstate(all="ignore"):
        return np.asarray(np.log(x) if logx else x.astype(float))


def _long_stretches(low: Floats, high: Floats, counts: Array) -> tuple[Array, Array]:
    """Which blocks, and which gaps between them, are long beside what lies on both sides."""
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
    long[[0, -1]] = False  # an end block is as long as its tail
    return long[::2], long[1::2]
