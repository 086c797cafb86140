"""Tests of means, and their results."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from blockband.arrays import Floats
from blockband.inputs.options import choice, probability
from blockband.stats.descriptive import Moments
from blockband.stats.distributions import special, t_limit, t_tail

Alternative: TypeAlias = Literal["two-sided", "less", "greater"]
_RELATIONS = {"two-sided": "≠", "less": "<", "greater": ">"}


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class MeanTest:
    """A t or z test. With no variance at all, `statistic` and `pvalue` are NaN."""

    method: str
    estimate: float  # the mean, or the difference of two
    stderr: float
    null: float
    alternative: str
    statistic: float
    df: float  # inf for a z test
    pvalue: float

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """For `estimate`; open at one end if the test is one-sided."""
        tail = (1 - probability(confidence_level)) / (2 if self.alternative == "two-sided" else 1)
        width = float(t_limit(tail, self.df)) * self.stderr
        return Interval(
            -math.inf if self.alternative == "less" else self.estimate - width,
            math.inf if self.alternative == "greater" else self.estimate + width,
        )

    def __repr__(self) -> str:
        low, high = self.confidence_interval()
        what = "mean" if self.method.startswith("One") else "difference"
        statistic = f"z = {self.statistic:.5g}"
        if self.df != math.inf:
            statistic = f"t = {self.statistic:.5g}, df = {self.df:.6g}"
        return (
            f"{self.method} of {what} {_RELATIONS[self.alternative]} {self.null:g}\n"
            f"  {statistic}, p = {self.pvalue:.4g}\n"
            f"  {what} {self.estimate:.6g}, 95% interval {low:.6g} to {high:.6g}"
        )


@dataclass(frozen=True, repr=False)
class FTest:
    method: str
    statistic: float
    df: tuple[float, float]
    pvalue: float

    def __repr__(self) -> str:
        df = ", ".join(f"{df:.6g}" for df in self.df)
        return f"{self.method}\n  F({df}) = {self.statistic:.5g}, p = {self.pvalue:.4g}"


def ratio(top: float, bottom: float) -> float:
    """top / bottom, with IEEE's answers for a bottom of 0."""
    return top / bottom if bottom else top * math.inf


def f_test(method: str, statistic: float, df: float, error_df: float) -> FTest:
    pvalue = float(special().fdtrc(df, error_df, statistic))
    return FTest(method, float(statistic), (df, error_df), pvalue)


def mean_test(
    method: str, parts: tuple[float, float], null: float, variance: float, df: float, side: str
) -> MeanTest:
    """Test an estimate, given as a float and its small remainder, against `null`."""
    stderr = math.sqrt(variance)
    statistic = ((parts[0] - null) + parts[1]) / stderr if stderr else math.nan
    if choice(side, "alternative", tuple(_RELATIONS)) == "two-sided":
        pvalue = 2 * t_tail(abs(statistic), df)
    else:
        pvalue = t_tail(statistic if side == "greater" else -statistic, df)
    return MeanTest(method, sum(parts), stderr, null, side, statistic, df, float(pvalue))


def one_sample(method: str, a: Moments, null: float, side: str) -> MeanTest:
    return mean_test(method, a.mean_parts(), null, a.var() / a.size, a.size - 1, side)


def paired_columns(both: Moments, null: float, side: str) -> MeanTest:
    (means, rests), cov = both.mean_parts(), both.cov()
    parts = float(means[0] - means[1]), float(rests[0] - rests[1])
    variance = max(float(cov[0, 0] - 2 * cov[0, 1] + cov[1, 1]), 0) / both.size
    return mean_test("Paired t test", parts, null, variance, both.size - 1, side)


def two_samples(a: Moments, b: Moments, null: float, pooled: bool, side: str) -> MeanTest:
    (a_mean, a_rest), (b_mean, b_rest) = a.mean_parts(), b.mean_parts()
    parts, m, n, a_var, b_var = (a_mean - b_mean, a_rest - b_rest), a.size, b.size, a.var(), b.var()
    if pooled:
        variance = ((m - 1) * a_var + (n - 1) * b_var) / (m + n - 2) * (1 / m + 1 / n)
        return mean_test("Pooled t test", parts, null, variance, m + n - 2, side)
    df = float(welch_df(a_var / m, m - 1, b_var / n, n - 1))
    return mean_test("Welch's t test", parts, null, a_var / m + b_var / n, df, side)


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


def one_way(counts: Floats, means: Floats, mean_squares: Floats) -> FTest:
    """Analysis of variance, from each group's count, mean and variance with ddof = 0."""
    groups, n = len(counts), counts.sum().item()
    if groups < 2 or n <= groups:
        raise ValueError(
            f"anova needs two or more groups and more rows than groups, not {groups} and {n:g}"
        )
    between = counts @ (means - counts @ means / n) ** 2 / (groups - 1)
    within = counts @ mean_squares / (n - groups)
    statistic = float(between / within) if within else math.nan
    return f_test("One-way analysis of variance", statistic, groups - 1, n - groups)
