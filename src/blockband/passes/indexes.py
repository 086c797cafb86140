"""Arithmetic on row indexes and segment bounds."""

from itertools import pairwise

import numpy as np

from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES
from blockband.kernels.arrays import Array
from blockband.kernels.ordering import count_rows, list_rows
from blockband.sources.threads import map_in_order

_LEAST_SHARE = 1 << 18  # rows that repay a thread


def running_total(counts: Array) -> Array:
    """0, then the cumulative sums."""
    totals = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=totals[1:])
    return totals


def run_bounds(values: Array) -> Array:
    """Where each run of equal values begins, and where the last one ends."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


def grouped(buckets: Array, size: int, threads: int = 1) -> tuple[Array, Array]:
    """The rows in order of their buckets 0 … size − 1, and where each bucket's begin.

    It is a counting sort, in which each thread counts and then lists a stretch of the rows.
    """
    buckets = frozen(buckets, NO_CODES.dtype)
    shares = max(min(threads, len(buckets) // max(_LEAST_SHARE, 16 * size)), 1)
    cuts = [len(buckets) * i // shares for i in range(shares + 1)]
    parts = [buckets[start:stop] for start, stop in pairwise(cuts)]
    counts = np.zeros((shares, size + 1), np.int64)
    map_in_order(lambda i: count_rows(counts[i], parts[i]), range(shares), threads)
    ends = counts.T.cumsum().reshape(-1, shares).T
    places = np.ascontiguousarray(ends - counts)
    order = np.empty(ends[-1, -1], np.int32)
    map_in_order(lambda i: list_rows(order, places[i], parts[i], cuts[i]), range(shares), threads)
    return order, ends[-1].copy()


def commonest(runs: Array, values: Array) -> tuple[Array, Array, Array]:
    """For sorted values: the `run_bounds` of `runs`; then each run's mode's place and count."""
    bounds = run_bounds(runs)
    starts = np.union1d(run_bounds(values), bounds)
    # One maximum finds both, with the count in the upper half.
    best = np.maximum.reduceat(
        np.diff(starts) << 32 | starts[:-1], starts.searchsorted(bounds[:-1])
    )
    return bounds, best & 0xFFFFFFFF, best >> 32
