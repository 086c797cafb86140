"""Tests of whether the block means lie on a line, or are all equal.

Neighbours are pooled. Few pools see a slow departure best and many a quick one, so several
poolings are tried, and the p-value allows for that.
"""

import math
from itertools import pairwise

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States
from blockband.core.uncertainty import FORMER, Errors
from blockband.kernels.arrays import Array, Floats
from blockband.stats.estimates import Means, for_few_clusters, for_pooling
from blockband.stats.joint import joint_test
from blockband.stats.long_run import serial_line
from blockband.stats.serial import TOO_FEW_PERIODS, Dependence, dependence_in
from blockband.stats.significance import FRatio, ratio
from blockband.stats.steadying import least_variance, squared_skew, steadied

_FEWEST_POOLS = 4
_FINER = 4  # each pooling has this many times the pools of the last
_POOLED_ROWS = 15  # at the least
_MOST_HARM = 1  # Σ skew²/√J over J pools' means, beyond which steadying does not hold the level
_CLUSTERS_PER_POOL = 10
_TREND_TRY = 0.6  # how much of a new try the slope is, beside four pools
_MANY_BENDS = 20
_SPREAD_POOLS = 5


def linearity(blocks: Blocks) -> FRatio:
    return _Pools(blocks, sloped=True).most_significant()


def flatness(blocks: Blocks) -> FRatio:
    found = _Pools(blocks, sloped=False).most_significant()
    if not blocks.serial or found.cause:
        return found
    # A quick cycle can pass for dependence in every pooling, but it does not hide a slow trend.
    footing = blocks.errors[0].footing if blocks.errors else None
    slope = footing.line.slope if footing else float(blocks.pooled().slope[0])
    errors = serial_line(blocks)
    trend = FRatio(ratio(slope, errors.slope) ** 2, 1, errors.df)
    best = trend if trend.pvalue < found._replace(tries=1).pvalue else found
    return best._replace(tries=found.tries + _TREND_TRY)


class _Pools:
    """The blocks that can take part, less the global line if `sloped`."""

    def __init__(self, blocks: Blocks, sloped: bool) -> None:
        self.blocks = blocks
        self.sloped = sloped
        self.errors = errors = blocks.own_errors
        self.clusters = errors.clusters if errors else 0
        self.usable = np.flatnonzero(
            np.isfinite(np.diag(errors.covariance)) if errors and self.clusters else blocks.count
        )
        self.states = blocks.take(self.usable)
        coarsest = _pool_starts(self.states.count, _FEWEST_POOLS)
        if len(coarsest) < 2 + sloped:
            test, least = ("linearity", "three") if sloped else ("flatness", "two")
            rows = "two or more clusters" if self.clusters else "two or more rows"
            fewer = "; use fewer blocks" * (len(blocks) > len(self.usable) and self.clusters > 0)
            raise ValueError(f"a test of {test} needs at least {least} blocks of {rows}{fewer}")
        coarse = self.states.pooled(coarsest)
        self.skew_squared = squared_skew(coarse)
        self.slope = float(coarse.pooled().slope[0]) if sloped else 0.0
        self.dependence = dependence_in(blocks).take(self.usable) if blocks.serial else None

    def most_significant(self) -> FRatio:
        if self.dependence and np.isnan(self.dependence.process.variance).any():
            return FRatio(np.nan, np.nan, np.nan, cause=TOO_FEW_PERIODS)
        poolings = {len(starts): starts for starts in map(self._starts, self._counts())}
        found = [self._test(starts) for _, starts in sorted(poolings.items())]
        best = min(found, key=lambda test: np.nan_to_num(test.pvalue, nan=2))
        # A finer pooling is a new try only so far as its df are not those of the last.
        fresh = [1 - coarser.df / finer.df for coarser, finer in pairwise(found)]
        return best._replace(tries=1 + sum(fresh))

    def _starts(self, pools: int) -> Array:
        return _pool_starts(self.states.count, pools)

    def _counts(self) -> list[int]:
        rows = float(self.states.variance_rows.sum())
        most = min(len(self.states), rows / _POOLED_ROWS)
        if self.skew_squared:
            most = min(most, (_MOST_HARM * rows / self.skew_squared) ** (2 / 3))
        if self.clusters:
            most = min(most, self.clusters / _CLUSTERS_PER_POOL)
        if self.dependence:
            most = min(most, self.states.count.sum() / self.dependence.rows[0] + 0.5)
        counts = [_FEWEST_POOLS]
        while 2 * counts[-1] <= most:
            counts.append(min(_FINER * counts[-1], int(most)))
        return counts

    def _test(self, starts: Array) -> FRatio:
        pooled = self.states.pooled(starts)
        x = pooled.relative("x")
        variance = pooled.mean_variance_about(self.slope) if self.sloped else pooled.mean_variance
        variance, df = steadied(pooled, variance, self.skew_squared)
        value = pooled.relative("y") - self.slope * x
        means = Means(value, least_variance(pooled, variance), df, 0 * x)
        if self.errors:
            means = self._tied(means, self.errors, starts)
        if self.dependence:
            means = self._serial(means, pooled, starts, self.dependence)
        design = [np.ones(len(x)), (x - x.mean()) / (np.ptp(x) or 1)]
        return joint_test(means, np.column_stack(design[: 1 + self.sloped]))

    def _serial(self, means: Means, pooled: States, starts: Array, found: Dependence) -> Means:
        if found.process.df[0] == np.inf and found.bends[0] >= _MANY_BENDS:
            # Dependence too weak to widen a band would still add up over many pools.
            return means.with_dependence(means.variance * (found.ratio[0] - 1), found.bends[0])
        scatter = _pooling(self.states.weight, starts) @ found.scatter
        own = found.take(starts)._replace(scatter=scatter)
        return means.with_dependence(own.excess(pooled), own.process.df[0])

    def _tied(self, means: Means, errors: Errors, starts: Array) -> Means:
        """With the covariance that controls or clusters give them."""
        pooling = _pooling(self.states.weight, starts)
        among = np.ix_(self.usable, self.usable)
        if errors.off_line is None or errors.spans is None:
            from_gamma = np.nan_to_num(
                errors.covariance[among] - np.diag(self.states.mean_variance)
            )
            return means.with_covariance(np.diag(means.variance) + pooling @ from_gamma @ pooling.T)
        spans = errors.spans[self.usable]
        own = (errors.off_line if self.sloped else errors.covariance)[among]
        if self.blocks.error_kind == FORMER:
            own = for_few_clusters(own, spans, errors.clusters)
        elif not self.blocks.classical:
            own = for_pooling(errors, own, spans)
        df = np.minimum(np.add.reduceat(spans - 1, starts), errors.overall - 1)
        return (
            means.with_covariance(pooling @ own @ pooling.T)._replace(df=df).among_clusters(errors)
        )


def spread_ratio(blocks: States) -> float:
    """The greatest δ over the least, among fifths of the rows."""
    scatter = blocks.scatter()
    counts = blocks.count[known := np.isfinite(scatter)]
    if len(counts) < 2:
        return np.nan
    starts = _pool_starts(counts, _SPREAD_POOLS)
    pooled = np.add.reduceat(scatter[known] * counts, starts) / np.add.reduceat(counts, starts)
    return math.sqrt(ratio(float(pooled.max()), float(pooled.min())))


def _pool_starts(counts: Array, pools: int) -> Array:
    """Where pools of neighbours begin, each with about as many rows, and two at least."""
    totals = np.cumsum(counts)
    pool = (2 * totals - counts) * pools // (2 * counts.sum() or 1)
    if len(set(pool.tolist())) < _FEWEST_POOLS:  # one block holds most of the rows
        pool = np.arange(len(counts)) * _FEWEST_POOLS // max(len(counts), 1)
    before = [0, *totals.tolist()]
    starts = [0]
    for start in (np.flatnonzero(np.diff(pool)) + 1).tolist():
        if min(before[start] - before[starts[-1]], before[-1] - before[start]) > 1:
            starts.append(start)
    return np.array(starts)


def _pooling(weights: Floats, starts: Array) -> Floats:
    """Pools × blocks: each block's share of its pool."""
    member = np.searchsorted(starts, np.arange(len(weights)), "right") - 1
    shares = (member == np.arange(len(starts))[:, None]) * weights
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
