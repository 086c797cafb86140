"""The statistics of t and F tests."""

import math
from typing import Any, NamedTuple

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
    mean_variance: float


class FRatio(NamedTuple):
    statistic: float
    df: float
    error_df: float
    tries: float = 1  # in effect, of which this was the most significant
    cause: str = ""  # of its being NaN

    @property
    def pvalue(self) -> float:
        return float(pvalues(*self[:4]))


def pvalues(statistic: Any, df: Any, error_df: Any, tries: Any = 1) -> Floats:
    """Of F ratios, each the most significant of that many tries."""
    alone = special().fdtrc(df, error_df, statistic)
    with np.errstate(divide="ignore"):
        return np.asarray(np.where(tries == 1, alone, -np.expm1(tries * np.log1p(-alone))))


def ratio(top: float, bottom: float) -> float:
    """top / bottom, with IEEE's answers for a bottom of 0."""
    return top / bottom if bottom else top * math.inf


def one_sample(a: Sample) -> Estimate:
    return Estimate(a.mean, a.rest, a.mean_variance, a.size - 1)


def paired(a: Sample, b: Sample, covariance: float) -> Estimate:
    """Given the covariance of the two means."""
    variance = max(a.mean_variance - 2 * covariance + b.mean_variance, 0)
    return Estimate(a.mean - b.mean, a.rest - b.rest, variance, a.size - 1)


def two_samples(a: Sample, b: Sample, pooled: bool) -> Estimate:
    m, n = a.size, b.size
    if pooled:
        df = m + n - 2
        variance = ((m - 1) * a.variance + (n - 1) * b.variance) / df * (1 / m + 1 / n)
    else:
        df = float(welch_df(a.mean_variance, m - 1, b.mean_variance, n - 1))
        variance = a.mean_variance + b.mean_variance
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
