"""Tests of means."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack, get_args

import numpy as np

from blockband.api.options import RunOptions
from blockband.api.samples import checked_samples
from blockband.api.statistics import RUN, at_least_two, opened
from blockband.core.checks import choice, real_number
from blockband.core.options import lists_options, require_known
from blockband.inputs.column import require_same_units
from blockband.inputs.kinds import ColumnLike, ColumnOrMany, Frame
from blockband.inputs.selection import Selection, is_many, several
from blockband.passes.totals import measure_by_label, measure_columns
from blockband.results.hypothesis import Alternative, FTest, MeanTest, f_test, mean_test
from blockband.results.moments import Moments
from blockband.stats import significance
from blockband.stats.significance import Estimate, FRatio


@lists_options
def ttest(
    a: ColumnLike | Moments,
    b: ColumnLike | Moments | None = None,
    *,
    mean: float = 0,
    paired: bool = False,
    equal_var: bool = False,
    alternative: Alternative = "two-sided",
    data: Frame | None = None,
    **options: Unpack[RunOptions],
) -> MeanTest:
    """Test a's mean, or a's mean less b's.

    Args:
        a: A column, a name in `data`, or its Moments.
        b: A second sample, given likewise.
        mean: The value to test against.
        paired: Whether a and b are two measures of the same rows. Then they are columns, or a is
            the Moments of both together.
        equal_var: Whether to pool two samples' variances, in place of Welch's test.
        alternative: The side on which the truth may lie.
        data: A dataframe or mapping in which to look up names.
        **options: The `RunOptions`.

    Returns:
        The test, with the estimate and its interval.

    Examples:
        >>> bb.ttest(y, x, paired=True).pvalue < 0.001
        True
    """
    require_known(options, RUN)
    null = real_number(mean, "mean")
    choice(alternative, "alternative", get_args(Alternative))
    if paired:
        return mean_test("Paired t test", _paired(a, b, data, options), null, alternative)
    a, b = (a, b) if b is None else checked_samples([("a", a), ("b", b)], data)
    first = at_least_two(_moments(a, "a", data, options))._sample()
    if b is None:
        return mean_test("One-sample t test", significance.one_sample(first), null, alternative)
    second = at_least_two(_moments(b, "b", data, options))._sample()
    method = "Pooled t test" if equal_var else "Welch's t test"
    return mean_test(method, significance.two_samples(first, second, equal_var), null, alternative)


def _paired(a: Any, b: Any, data: Any, options: Mapping[str, Any]) -> Estimate:
    if isinstance(a, Moments) and b is None and len(a.names) == 2:
        return significance.paired(a._sample(0), a._sample(1), float(a.cov()[0, 1]))
    if b is None or isinstance(a, Moments) or isinstance(b, Moments):
        raise ValueError("a paired test needs two columns, or describe(a, b) as its only one")
    source = opened(Selection(("a", a), [("b", b)]), data, options)
    require_same_units(source.head().columns())
    differences = at_least_two(Moments(*measure_columns(source, paired=True)))
    return significance.one_sample(differences._sample())


@lists_options
def ztest(
    a: float | ColumnLike | Moments,
    *,
    mean: float,
    sigma: float,
    alternative: Alternative = "two-sided",
    data: Frame | None = None,
    **options: Unpack[RunOptions],
) -> MeanTest:
    """Test a's mean when the rows' standard deviation is known.

    Args:
        a: A single number, a column, a name in `data`, or its Moments.
        mean: The value to test against.
        sigma: The rows' standard deviation.
        alternative: The side on which the truth may lie.
        data: A dataframe or mapping in which to look up names.
        **options: The `RunOptions`.

    Returns:
        The test, with the estimate and its interval.

    Examples:
        >>> bb.ztest(85, mean=60, sigma=10).statistic
        2.5
    """
    require_known(options, RUN)
    null = real_number(mean, "mean")
    choice(alternative, "alternative", get_args(Alternative))
    sigma = real_number(sigma, "sigma", positive=True)
    single = data is None and isinstance(a, int | float | np.number)
    moments = _moments([a] if single else a, "a", data, options)
    if not moments.count:
        raise ValueError("a has no rows without a missing value")
    sample = moments._sample()
    estimate = Estimate(sample.mean, sample.rest, sigma * sigma / sample.size, np.inf)
    return mean_test("One-sample z test", estimate, null, alternative)


@lists_options
def anova(
    values: ColumnOrMany | Sequence[ColumnLike | Moments],
    by: ColumnOrMany | None = None,
    *,
    data: Frame | None = None,
    **options: Unpack[RunOptions],
) -> FTest:
    """One-way analysis of variance: test whether several groups have the same mean.

    Args:
        values: A column or, without `by`, a list with a column or Moments for each group.
        by: The groups' labels.
        data: A dataframe or mapping in which to look up names.
        **options: The `RunOptions`.

    Returns:
        The test.

    Examples:
        >>> bb.anova(y, x > 5).pvalue < 0.001
        True
    """
    require_known(options, RUN)
    if by is None:
        return f_test("One-way analysis of variance", _among_samples(values, data, options))
    column = ("values", values)
    selection = Selection(column, [column], by=several(by, "by", data is not None))
    groups = measure_by_label(opened(selection, data, options))
    means = groups.relative("y") if len(groups) else np.empty(0)
    found = significance.one_way(groups.count, means, groups.yy)
    return f_test("One-way analysis of variance", found)


def _among_samples(samples: Any, data: Any, options: Mapping[str, Any]) -> FRatio:
    listed = isinstance(samples, list | tuple) and any(isinstance(s, Moments) for s in samples)
    if not listed and not is_many(samples, data is not None):
        raise TypeError("anova needs by=, or a list with a column or Moments for each group")
    named = [("values", s) for s in samples] if listed else several(samples, "values", True)
    checked = checked_samples(named, data)
    groups = [m for sample in checked if (m := _moments(sample, "values", data, options)).count]
    means, rests = np.array([m.mean_parts() for m in groups]).reshape(-1, 2).T
    counts, squares = np.array([(m.size, m.var(0)) for m in groups]).reshape(-1, 2).T
    return significance.one_way(counts, (means - means[:1]) + rests, squares)


def _moments(values: Any, name: str, data: Any, options: Mapping[str, Any]) -> Moments:
    if not isinstance(values, Moments):
        return Moments(*measure_columns(opened(Selection((name, values)), data, options)))
    if len(values.names) > 1:
        raise ValueError(f"{name} must be the Moments of one column, not of {len(values.names)}")
    return values
