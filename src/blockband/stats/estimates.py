"""Estimated means with their joint uncertainty, and the band that holds them all at once."""

from typing import NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.errors import Advice, AdvisedError
from blockband.core.states import States
from blockband.core.uncertainty import FORMER, Errors
from blockband.kernels.arrays import Array, Floats
from blockband.stats.distributions import special, t_limit, z_limit
from blockband.stats.serial import dependence_in
from blockband.stats.steadying import least_variance, skew_of_means, with_neighbours

_DRAWS = 20_000
_STRADDLING = 0.6
_DF_PER_CLUSTER = 1.3  # in a joint test, where the jackknife has allowed for unequal ones already
_MOST_TILT = 1.0  # skew of a mean × z, beyond which Hall's correction no longer holds the level


class Means(NamedTuple):
    value: Floats
    variance: Floats
    df: Floats
    skew: Floats  # of each mean's sampling distribution
    covariance: Floats | None = None  # unless they are independent
    clusters: float = 0  # as many as would give as sound a covariance if each reached every block
    serial_df: float = np.inf  # of a factor that all the variances have in common
    textbook: bool = False  # whether single intervals are left as plain t
    source: States | None = None  # whose rows' skew this is, if it is that simple

    def matrix(self) -> Floats:
        return np.diag(self.variance) if self.covariance is None else self.covariance

    def among(self, chosen: Array) -> "Means":
        covariance = None if self.covariance is None else self.covariance[np.ix_(chosen, chosen)]
        value, variance, df, skew = (each[chosen] for each in self[:4])
        return Means(value, variance, df, skew, covariance, *self[5:-1])

    def with_covariance(self, covariance: Floats) -> "Means":
        return self._replace(variance=np.diag(covariance).clip(0), covariance=covariance)

    def among_clusters(self, errors: Errors) -> "Means":
        """With `clusters` set. Only clusters that two means share add noise to their covariance."""
        df = self.df[np.isfinite(self.variance)]
        if errors.spans is None or not len(df):
            return self
        reach = min(np.nansum(errors.spans) / errors.overall, len(df))
        each = 1 + _DF_PER_CLUSTER / np.mean(1 / df)
        return self._replace(
            clusters=float(min(each, errors.clusters) * (len(df) + 1) / (reach + 1))
        )

    def with_dependence(self, excess: Floats, df: float) -> "Means":
        """With these additions to their variances, which leave them fewer rows in effect."""
        variance = self.variance + excess
        skew = self.skew * np.sqrt(
            np.nan_to_num(variance / np.where(excess > 0, self.variance, np.inf)).clip(1, 4)
        )
        covariance = None if self.covariance is None else self.covariance + np.diag(excess)
        return self._replace(variance=variance, skew=skew, covariance=covariance, serial_df=df)

    def pointwise(self, level: float) -> tuple[Floats, Floats]:
        means = self._replace(skew=0 * self.skew) if self.textbook else self
        return means._bounds((1 - level) / 2)

    def _bounds(self, tail: float) -> tuple[Floats, Floats]:
        limit = t_limit(tail, np.minimum(self.df, self.serial_df))
        error = np.sqrt(self.variance)
        most = _MOST_TILT / z_limit(tail)
        skew = np.nan_to_num(self.skew).clip(-most, most)
        return self.value - error * _hall(limit, skew), self.value - error * _hall(-limit, skew)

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
        return self._bounds(tail)

    def _remedy(self, level: float, count: int) -> Advice:
        if self.clusters:
            return Advice.plain("use more clusters, or transform y")
        fewer = count
        while fewer := int(0.8 * fewer):
            skew = np.nan_to_num(self.skew) * np.sqrt(fewer / count)
            if self.source is not None:  # larger blocks show more of a heavy tail, so measure it
                skew = skew_of_means(
                    self.source.pooled(np.arange(fewer) * len(self.value) // fewer)
                )
            if _tilt(skew, independent_tail(level, fewer)) <= 0.8 * _MOST_TILT:
                if self.source is None:
                    return Advice.plain(f"use at most {fewer} block{'s' * (fewer > 1)}")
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
    """Those of one group."""
    variance = blocks.mean_variance
    variance = variance if blocks.classical else least_variance(blocks, variance)
    means = independent_means(blocks, variance)._replace(source=blocks)
    return with_serial(tied_together(means, blocks, blocks.own_errors), blocks)


def independent_means(blocks: Blocks, variance: Floats) -> Means:
    df = blocks.df if blocks.classical else blocks.error_df
    return Means(blocks.mean("y"), variance, df, skew_of_means(blocks), textbook=blocks.classical)


def tied_together(means: Means, blocks: Blocks, errors: Errors | None) -> Means:
    """With the covariance that any controls or clusters give them."""
    if errors is None:
        return means
    if errors.skew is None or errors.spans is None:
        more = np.diag(means.variance - blocks.mean_variance)
        return means.with_covariance(errors.covariance + more)
    covariance = errors.covariance
    if blocks.error_kind == FORMER:
        covariance = for_few_clusters(covariance, errors.spans, errors.clusters)
    # Clusters show no scatter where the rows show none.
    covariance = covariance + np.diag(np.where(blocks.yy == 0, means.variance, 0))
    skew = with_neighbours(errors.skew, np.isfinite(np.diag(covariance)) * 1.0, len(blocks))
    means = means.with_covariance(covariance)._replace(df=errors.spans - 1, skew=skew, source=None)
    return means.among_clusters(errors)


def with_serial(means: Means, blocks: Blocks) -> Means:
    """With any serial dependence."""
    if not (blocks.serial and len(blocks)):
        return means
    dependence = dependence_in(blocks)
    return means.with_dependence(dependence.by_block(blocks), dependence.process.df[0])


def for_pooling(errors: Errors, covariance: Floats, spans: Floats) -> Floats:
    """Raised for what residuals hide of a cluster that straddles two blocks of one pool."""
    scale = np.sqrt(1 + _STRADDLING * (1 / spans - 1 / errors.overall).clip(0))
    return np.asarray(covariance * np.outer(scale, scale))


def for_few_clusters(covariance: Floats, spans: Floats, clusters: int) -> Floats:
    """As 0.1 and 0.2 read a covariance: with each block's own G/(G−1) for the overall one."""
    with np.errstate(all="ignore"):
        scale = np.sqrt(spans / (spans - 1) * (clusters - 1) / clusters)
    return np.asarray(covariance * np.outer(scale, scale))
