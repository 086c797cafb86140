"""Estimated means with their joint uncertainty, and the band that holds them all at once."""

from typing import NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.errors import Advice, AdvisedError
from blockband.core.states import States
from blockband.kernels.arrays import Array, Floats
from blockband.stats.distributions import special, t_limit, z_limit

_DRAWS = 20_000
_SKEW_ROWS = 4000  # rows, from a block and its neighbours, that its skew is measured on
_LEAST_SKEW_ROWS = 10  # fewer say nothing of it
_MOST_TILT = 1.0  # skew of a mean × z, beyond which Hall's correction no longer holds the level


class Means(NamedTuple):
    value: Floats
    variance: Floats
    df: Floats
    skew: Floats  # of each mean's sampling distribution
    covariance: Floats | None = None  # unless they are independent
    clusters: int = 0
    source: States | None = None  # whose rows' skew this is, if it is that simple

    def matrix(self) -> Floats:
        return np.diag(self.variance) if self.covariance is None else self.covariance

    def among(self, chosen: Array) -> "Means":
        covariance = None if self.covariance is None else self.covariance[np.ix_(chosen, chosen)]
        value, variance, df, skew = (each[chosen] for each in self[:4])
        return Means(value, variance, df, skew, covariance, self.clusters)

    def simultaneous(self, level: float) -> tuple[Floats, Floats]:
        known = np.isfinite(self.variance)
        tail = self._tail(level)
        skew = np.where(known, self.skew, 0)
        if _tilt(skew, tail) > _MOST_TILT:
            advice = (
                f'{remedy}, or take the "mean" band'
                for remedy in self._remedy(level, int(known.sum()))
            )
            fault = "y is too skewed for a simultaneous band on these blocks"
            raise AdvisedError(fault, Advice(*advice))
        limit = t_limit(tail, self.df)
        error = np.sqrt(self.variance)
        return self.value - error * _hall(limit, skew), self.value - error * _hall(-limit, skew)

    def _remedy(self, level: float, count: int) -> Advice:
        if self.clusters:
            return Advice.plain("use more clusters, or transform y")
        fewer = count
        while fewer := int(0.8 * fewer):
            skew = np.nan_to_num(self.skew) * np.sqrt(fewer / count)
            if self.source is not None:  # larger blocks show more of a heavy tail, so measure it
                skew = _skew(self.source.pooled(np.arange(fewer) * len(self.value) // fewer))
            if _tilt(skew, independent_tail(level, fewer)) <= 0.8 * _MOST_TILT:
                return Advice(f"use blocks={fewer} or fewer", f"use --blocks {fewer} or fewer")
        return Advice.plain("use more rows, or transform y")

    def _tail(self, level: float) -> float:
        """The chance that each mean may fall beyond each of its limits."""
        varying = self.variance > 0
        if self.covariance is None or not varying.any():
            return independent_tail(level, int(np.isfinite(self.variance).sum()))
        error = np.sqrt(self.variance[varying])
        correlation = self.covariance[np.ix_(varying, varying)] / np.outer(error, error)
        values, vectors = np.linalg.eigh(correlation)
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        rng = np.random.default_rng(0)
        batches = (rng.standard_normal((1000, len(root))) @ root for _ in range(_DRAWS // 1000))
        widest = np.concatenate([np.abs(batch).max(axis=1) for batch in batches])
        # Independence is the worst case (Šidák), and the right answer for levels beyond the draws.
        simulated = special().ndtr(-np.quantile(widest, level)) if level < 0.999 else 0
        return float(max(simulated, independent_tail(level, len(root))))


def independent_tail(level: float, count: int) -> float:
    """The one-sided tail at which that many independent intervals all hold with this level."""
    return float(-np.expm1(np.log(level) / max(count, 1)) / 2)


def _hall(limit: Floats, skew: Floats) -> Floats:
    """The t statistic that Hall's (1992) cubic, which removes its skew, carries to `limit`."""
    shifted = limit - skew / 6
    root = np.cbrt(1 + skew * shifted)
    return np.asarray(3 * shifted / (root * root + root + 1))


def _tilt(skew: Floats, tail: float) -> float:
    return float(np.abs(skew).max(initial=0) * z_limit(tail))


def block_means(blocks: Blocks) -> Means:
    value = blocks.mean("y")
    errors = blocks.own_errors
    if errors is None:
        return Means(value, blocks.mean_variance, blocks.df, _skew(blocks), source=blocks)
    variance = np.diag(errors.covariance).clip(0)
    if errors.skew is None or errors.spans is None:
        return Means(value, variance, blocks.df, _skew(blocks), errors.covariance, source=blocks)
    skew = _with_neighbours(errors.skew, np.isfinite(variance) * 1.0, len(value))
    covariance = for_few_clusters(errors.covariance, errors.spans, errors.clusters)
    variance = np.diag(covariance).clip(0)
    return Means(value, variance, errors.spans - 1, skew, covariance, errors.clusters)


def line_heights(blocks: Blocks, steps: Floats) -> Means:
    """Each block's own line, that far from its mean x. Where x is constant, it cannot move."""
    if blocks.errors:
        raise ValueError("at_same_x cannot be combined with controls or clusters")
    sloped = blocks.xx > 0
    reach = np.where(steps == 0, 0, steps**2 / np.where(sloped, blocks.xx, np.nan))
    df = np.where(blocks.df > sloped, blocks.df - sloped, np.nan)
    # The mean's own variance, less the share that the line explains, and then the slope's.
    variance = blocks.mean_variance * blocks.unexplained * (blocks.df / df) * (1 + reach)
    value = blocks.mean("y") + np.where(steps == 0, 0, blocks.slope * steps)
    return Means(value, variance, df, _skew(blocks))


def for_few_clusters(covariance: Floats, spans: Floats, clusters: int) -> Floats:
    """With each block's own G/(G−1) in place of the overall one."""
    with np.errstate(all="ignore"):
        scale = np.sqrt(spans / (spans - 1) * (clusters - 1) / clusters)
    return np.asarray(covariance * np.outer(scale, scale))


def skew_of_rows(blocks: States) -> float:
    """The typical size of y's skew within a block."""
    return float(
        np.nansum(np.abs(_skew(blocks)) * blocks.size**1.5) / (np.nansum(blocks.size) or 1)
    )


def _skew(blocks: States) -> Floats:
    """The skew of each mean.

    A block that missed its tail shows both a low mean and little skew, just when the correction
    matters. So the skew of rows is measured together with the neighbouring blocks'.
    """
    size = np.nan_to_num(blocks.size, nan=1)
    skew = blocks.mean_skew
    usable = (blocks.count > 2) & ~np.isnan(skew) & (size.sum() >= _LEAST_SKEW_ROWS)
    own = skew * np.sqrt(size)
    reach = int(_SKEW_ROWS / size.mean() / 2) if len(size) else 0
    return np.asarray(_with_neighbours(own, size * usable, reach) / np.sqrt(size))


def _with_neighbours(values: Floats, weights: Floats, reach: int) -> Floats:
    """Weighted means over windows of 2·reach + 1 values, which slide inward at the ends."""
    n = len(values)
    width = min(2 * reach + 1, len(values))
    starts = np.clip(np.arange(n) - reach, 0, n - width)
    totals = np.cumsum([np.append(0, np.nan_to_num(values) * weights), np.append(0, weights)], 1)
    top, bottom = totals[:, starts + width] - totals[:, starts]
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))
