"""The statistics of t and F tests."""

import math
from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Floats
from blockband.stats.distributions import special


class Estimate(NamedTuple):
    """A mean, or the difference of two."""

    value: float
    rest: float  # what one float cannot hold of it
    variance: float
    df: float


class Sample(NamedTuple):
    mean: float
    rest: float
    variance: float  # of its rows
    size: float


class FRatio(NamedTuple):
    statistic: float
    df: float
    error_df: float

    @property
    def pvalue(self) -> float:
        return float(special().fdtrc(self.df, self.error_df, self.statistic))


def ratio(top: float, bottom: float) -> float:
    """top / bottom, with IEEE's answers for a bottom of 0."""
    return top / bottom if bottom else top * math.inf


def one_sample(a: Sample) -> Estimate:
    return Estimate(a.mean, a.rest, a.variance / a.size, a.size - 1)


def paired(a: Sample, b: Sample, covariance: float) -> Estimate:
    variance = max(a.variance - 2 * covariance + b.variance, 0)
    return one_sample(Sample(a.mean - b.mean, a.rest - b.rest, variance, a.size))


def two_samples(a: Sample, b: Sample, pooled: bool) -> Estimate:
    m, n = a.size, b.size
    if pooled:
        df = m + n - 2
        variance = ((m - 1) * a.variance + (n - 1) * b.variance) / df * (1 / m + 1 / n)
    else:
        df = float(welch_df(a.variance / m, m - 1, b.variance / n, n - 1))
        variance = a.variance / m + b.variance / n
    return Estimate(a.mean - b.mean, a.rest - b.rest, variance, df)


def welch_df(
    a_variance: float | Floats,
    a_df: float | Floats,
    b_variance: float | Floats,
    b_df: float | Floats,
) -> Floats:
    """Satterthwaite's degrees of freedom for a sum of two estimated variances."""
    total = a_variance + b_variance
    share = a_variance / (total + (total == 0))
    return np.asarray(1 / (share**2 / a_df + (1 - share) ** 2 / b_df))


def one_way(counts: Floats, means: Floats, mean_squares: Floats) -> FRatio:
    """Analysis of variance, from each group's count, mean and variance with ddof = 0."""
    groups = len(counts)
    n = counts.sum().item()
    if groups < 2 or n <= groups:
        raise ValueError(
            f"anova needs two or more groups and more rows than groups, not {groups} and {n:g}"
        )
    between = counts @ (means - counts @ means / n) ** 2 / (groups - 1)
    within = counts @ mean_squares / (n - groups)
    statistic = float(between / within) if within else math.nan
    return FRatio(statistic, groups - 1, n - groups)
