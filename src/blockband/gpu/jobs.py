"""The CPU's jobs that a device can do. All but the last come to sums between cuts."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import cupy as cp
import numpy as np

from blockband.core.states import States, counts_in
from blockband.gpu.pixels import pixel_counts
from blockband.kernels.arrays import Array
from blockband.kernels.blocking import Blocking
from blockband.kernels.covariance import empty_crossed
from blockband.kernels.numbers import HIGHEST_KEY, values_of
from blockband.kernels.rows import FIRST_SLOT
from blockband.passes.density import CountPixels
from blockband.passes.indexes import run_bounds
from blockband.passes.layout import PAST_ALL_ROWS
from blockband.passes.moments import Accumulate, Totals
from blockband.passes.totals import Describe, Pair, WholeColumns, WholePair
from blockband.stats.weighting import write_pair

_LARGEST_KEY = int(np.finfo(float).max.view(np.int64))


def _accumulate(job: Accumulate, source: Any) -> Totals:
    cuts, slots = _cuts_of(job.layout.blocking, source.head().x.axis.dtype)
    totals = job.start()
    for records, dropped, y in zip(totals.records, totals.dropped, job.ys, strict=True):
        records[slots] = source.states(0, y + 1, cuts)
        dropped[0] = len(source) - counts_in(records).sum()
    return totals


def _cuts_of(blocking: Blocking, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """The least value of each slot that could have rows, but for the first; and those slots."""
    keys = blocking.cut_keys[FIRST_SLOT + 1 :]
    past = blocking.cut_rows[FIRST_SLOT + 1 :] == PAST_ALL_ROWS
    highest = _LARGEST_KEY if dtype.kind == "f" else HIGHEST_KEY
    keys = (keys + past)[keys <= highest - past]
    if dtype.kind == "f":
        keys = np.maximum(keys, -highest)
    stops = run_bounds(keys)
    return values_of(keys[stops[:-1]], dtype), FIRST_SLOT + stops


def _whole_pair(job: WholePair, source: Any) -> Pair:
    return Pair(source.states(0, 1), len(source))


def _describe(job: Describe, source: Any) -> WholeColumns:
    """From each pair of columns."""
    if job.paired:
        raise TypeError("paired tests do not take arrays on a GPU; test their difference instead")
    places: list[Any] = list(combinations(range(job.width), 2)) or [(0, None)]
    pairs = [source.states(*own) for own in places]
    if len(pairs) > 1 and any(counts_in(own)[0] < len(source) for own in pairs):
        weights = _weights_of_whole_rows(source)
        pairs = [source.states(*own, weights=weights) for own in places]
    state = empty_crossed(1, job.width)
    squared = None if source.weights is None else empty_crossed(1, job.width)
    whole = WholeColumns(state, set(), len(source), squared)
    for own, records in zip(places, pairs, strict=True):
        pair = States(records, source.weights is not None)
        columns = [j for j in own if j is not None]
        write_pair(state, squared, pair, columns)
        whole.underflowed |= {
            j for j, varies in zip(columns, _varying(pair), strict=False) if varies
        }
    return whole


def _varying(pair: States) -> tuple[bool, bool]:
    (low, high), (least, greatest) = pair.x_keys, pair.y_extremes()
    return low[0] < high[0], least[0] < greatest[0]


def _weights_of_whole_rows(source: Any) -> Any:
    complete = cp.ones(len(source), bool)
    for column in source.columns:
        complete &= column == column
    return complete if source.weights is None else source.weights * complete


def _count_pixels(job: CountPixels, source: Any) -> Array:
    return pixel_counts(source.rows(0, job.y + 1, source.weights), job.across, job.up)[None]


FOLDS: dict[type, Callable[[Any, Any], Any]] = {
    Accumulate: _accumulate,
    WholePair: _whole_pair,
    Describe: _describe,
    CountPixels: _count_pixels,
}
