"""Arithmetic on row indexes and segment bounds."""

import numpy as np

from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES
from blockband.kernels.arrays import Array
from blockband.kernels.ordering import group_rows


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


def grouped(buckets: Array, size: int) -> tuple[Array, Array]:
    """The rows in order of their buckets 0 … size − 1, and where each bucket's begin."""
    order = np.empty(len(buckets), np.int32)
    bounds = np.empty(size + 1, np.int64)
    group_rows(frozen(buckets, NO_CODES.dtype), order, bounds)
    return order[: bounds[-1]], bounds


def commonest(runs: Array, values: Array) -> tuple[Array, Array, Array]:
    """For sorted values: the `run_bounds` of `runs`; then each run's mode's place and count."""
    bounds = run_bounds(runs)
    starts = np.union1d(run_bounds(values), bounds)
    # One maximum finds both, with the count in the upper half.
    best = np.maximum.reduceat(
        np.diff(starts) << 32 | starts[:-1], starts.searchsorted(bounds[:-1])
    )
    return bounds, best & 0xFFFFFFFF, best >> 32
