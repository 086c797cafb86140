"""Tests of whether the block means lie on a line, or are all equal.

Neighbours are pooled. Few pools see a slow departure best and many a quick one, so several
poolings are tried, and the p-value allows for that.
"""

import math
from collections.abc import Iterator

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States
from blockband.core.uncertainty import FORMER, Errors
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.pools import FEWEST_POOLS
from blockband.stats.estimates import Means, for_few_clusters, for_pooling
from blockband.stats.joint import joint_test
from blockband.stats.long_run import serial_line
from blockband.stats.pools import Pooling, group_sums, owners
from blockband.stats.serial import TOO_FEW_PERIODS, Dependence, dependence_in
from blockband.stats.significance import FRatio, pvalues, ratio
from blockband.stats.steadying import least_variance, squared_skews, steadied

_FINER = 4  # each pooling has this many times the pools of the last
_POOLED_ROWS = 15  # at the least
_MOST_HARM = 1  # Σ skew²/√J over J pools' means, beyond which steadying does not hold the level
_CLUSTERS_PER_POOL = 10
_TREND_TRY = 0.6  # how much of a new try the slope is, beside four pools
_MANY_BENDS = 20
_SPREAD_POOLS = 5


def linearity(blocks: Blocks) -> FRatio:
    return _Pools(blocks, sloped=True).of_one_group()


def flatness(blocks: Blocks) -> FRatio:
    found = _Pools(blocks, sloped=False).of_one_group()
    if not blocks.serial or found.cause:
        return found
    # A quick cycle can pass for dependence in every pooling, but it does not hide a slow trend.
    footing = blocks.errors[0].footing if blocks.errors else None
    slope = footing.line.slope if footing else float(blocks.pooled().slope[0])
    errors = serial_line(blocks)
    trend = FRatio(ratio(slope, errors.slope) ** 2, 1, errors.df)
    best = trend if trend.pvalue < found._replace(tries=1).pvalue else found
    return best._replace(tries=found.tries + _TREND_TRY)


def pvalues_by_group(blocks: Blocks, sloped: bool) -> Floats:
    """Of `linearity` or `flatness`, for groups of independent rows; NaN with too few blocks."""
    return pvalues(*_Pools(blocks, sloped).most_significant())


class _Pools:
    """The blocks that can take part, less their group's line if `sloped`.

    Each figure has a place for every group. Only a lone group may have errors or dependence.
    """

    def __init__(self, blocks: Blocks, sloped: bool) -> None:
        self.blocks = blocks
        self.sloped = sloped
        self.errors = errors = blocks.own_errors
        self.clusters = errors.clusters if errors else 0
        self.usable = np.flatnonzero(
            np.isfinite(np.diag(errors.covariance)) if errors and self.clusters else blocks.count
        )
        self.states = blocks.take(self.usable)
        self.bounds = self.usable.searchsorted(blocks.bounds)
        coarsest = Pooling.of(self.states.count, self.bounds, FEWEST_POOLS)
        self.testable = coarsest.sizes >= 2 + sloped
        self.skew_squared, self.slope = np.zeros((2, blocks.group_count, 1))
        for groups, coarse in coarsest.batches(self.states, self.testable):
            self.skew_squared[groups] = squared_skews(coarse)
        if sloped:
            self.slope[:, 0] = self.states.pooled(self.bounds[:-1]).slope
        self.dependence: Dependence | None = None
        self.causes: list[str] = []

    def of_one_group(self) -> FRatio:
        if not self.testable[0]:
            test, least = ("linearity", "three") if self.sloped else ("flatness", "two")
            rows = "two or more clusters" if self.clusters else "two or more rows"
            fewer = "; use fewer blocks" * (
                len(self.blocks) > len(self.usable) and self.clusters > 0
            )
            raise ValueError(f"a test of {test} needs at least {least} blocks of {rows}{fewer}")
        if self.blocks.serial:
            self.dependence = dependence_in(self.blocks).take(self.usable)
            if np.isnan(self.dependence.process.variance).any():
                return FRatio(np.nan, np.nan, np.nan, cause=TOO_FEW_PERIODS)
        statistic, df, error_df, tries = (own.item() for own in self.most_significant())
        cause = self.causes[0] if math.isnan(statistic) else ""
        return FRatio(statistic, int(df), error_df, tries, cause)

    def most_significant(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each group's statistic, its two df, and how many tries that had in effect."""
        found = np.stack([self._tests(pools) for pools in self._counts()], axis=-1)
        for later in range(1, found.shape[-1]):  # of poolings with as many pools, the last counts
            found[..., :later][:, found[1, :, :later] == found[1, :, later, None]] = np.nan
        statistic, df, error_df = np.take_along_axis(found, found[1:2].argsort(), -1)
        best = np.nan_to_num(pvalues(statistic, df, error_df), nan=2).argmin(axis=1)
        # A finer pooling is a new try only so far as its df are not those of the last.
        tries = 1 + np.nansum(1 - df[:, :-1] / df[:, 1:], axis=1)
        chosen = np.arange(len(best)), best
        return statistic[chosen], df[chosen], error_df[chosen], tries

    def _counts(self) -> Iterator[Array]:
        """For each pooling, how many pools each group wants; 0 once it has had its finest."""
        rows = group_sums(self.states.variance_rows, self.bounds)
        most = np.minimum(np.diff(self.bounds), rows / _POOLED_ROWS)
        skewed = (skew := self.skew_squared[:, 0]) > 0
        harmless = (_MOST_HARM * rows / np.where(skewed, skew, 1)) ** (2 / 3)
        most = np.where(skewed, np.minimum(most, harmless), most)
        if self.clusters:
            most = np.minimum(most, self.clusters / _CLUSTERS_PER_POOL)
        if self.dependence:
            most = np.minimum(most, self.states.count.sum() / self.dependence.rows[0] + 0.5)
        counts = FEWEST_POOLS * self.testable
        yield counts
        while (finer := (counts > 0) & (2 * counts <= most)).any():
            yield (counts := finer * np.minimum(_FINER * counts, most.astype(int)))

    def _tests(self, pools: Array) -> Floats:
        """Each group's statistic and its two df, as three rows."""
        pooling = Pooling.of(self.states.count, self.bounds, pools)
        found = np.full((3, len(pools)), np.nan)
        for groups, pooled in pooling.batches(self.states, pools > 0):
            test = self._test(pooled, self.slope[groups], self.skew_squared[groups], pooling.starts)
            found[0, groups], found[1, groups], found[2, groups] = test[:3]
            self.causes.append(test.cause)
        return found

    def _test(self, pooled: States, slope: Floats, skew_squared: Floats, starts: Array) -> FRatio:
        x = pooled.relative("x")
        variance = pooled.mean_variance_about(slope) if self.sloped else pooled.mean_variance
        variance, df = steadied(pooled, variance, skew_squared)
        value = pooled.relative("y") - slope * x
        means = Means(value, least_variance(pooled, variance), df, 0 * x)
        if self.errors:
            means = self._tied(means, self.errors, starts)
        if self.dependence:
            means = self._serial(means, pooled, starts, self.dependence)
        width = np.ptp(x, -1, keepdims=True)
        design = [np.ones(x.shape), (x - x.mean(-1, keepdims=True)) / np.where(width, width, 1)]
        return joint_test(means, np.stack(design[: 1 + self.sloped], -1))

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


def spread_ratio(blocks: Blocks) -> float:
    """The greatest δ over the least, among fifths of one group's rows."""
    return float(spread_ratios(blocks)[0])


def spread_ratios(blocks: Blocks) -> Floats:
    """For each group."""
    scatter = blocks.scatter()
    known = np.flatnonzero(np.isfinite(scatter))
    counts, bounds = blocks.count[known], known.searchsorted(blocks.bounds)
    starts, firsts = Pooling.of(counts, bounds, _SPREAD_POOLS)
    pooled = np.add.reduceat(scatter[known] * counts, starts) / np.add.reduceat(counts, starts)
    lengths = np.diff(bounds)
    ratios = np.full(blocks.group_count, np.nan)
    greatest, least = (
        f.reduceat(pooled, firsts[:-1][lengths > 0]) for f in (np.maximum, np.minimum)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios[lengths > 0] = np.sqrt(greatest / least)
    return np.where(lengths > 1, ratios, np.nan)


def _pooling(weights: Floats, starts: Array) -> Floats:
    """Pools × blocks: each block's share of its pool."""
    member = owners(np.append(starts, len(weights)))
    shares = (member == np.arange(len(starts))[:, None]) * weights
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
