"""Tests of means."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack, get_args

import numpy as np

from blockband.api.options import RunOptions
from blockband.api.samples import checked_samples
from blockband.api.sources import read_once
from blockband.api.statistics import RUN, at_least_two, opened
from blockband.core.checks import choice, real_number
from blockband.core.options import lists_options, require_known
from blockband.core.states import States, joined_records
from blockband.inputs.column import require_same_units
from blockband.inputs.kinds import ColumnLike, ColumnOrMany, Frame
from blockband.inputs.selection import Selection, is_many, several
from blockband.passes.totals import measure_by_label, measure_columns, measure_pair
from blockband.results.hypothesis import Alternative, FTest, MeanTest, f_test, mean_test
from blockband.results.moments import Moments
from blockband.stats import significance
from blockband.stats.groups import among_samples, among_states
from blockband.stats.significance import Estimate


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
        a: A column of at least two usable rows, a name in `data`, or its Moments.
        b: A second sample, given likewise.
        mean: The value to test against.
        paired: Whether a and b are two measures of the same rows. Then they are columns, or a is
            the Moments of both together.
        equal_var: Whether to pool two samples' variances, in place of Welch's test.
        alternative: The side on which the truth may lie.
        data: As for `summarize`.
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
    if b is not None:
        data = read_once(data, [a, b])
        a, b = checked_samples([("a", a), ("b", b)], data)
    first = at_least_two(_moments(a, "a", data, options))._sample()
    if b is None:
        return mean_test("One-sample t test", significance.one_sample(first), null, alternative)
    second = at_least_two(_moments(b, "b", data, options))._sample()
    method = "Pooled t test" if equal_var else "Welch's t test"
    return mean_test(method, significance.two_samples(first, second, equal_var), null, alternative)


def _paired(a: Any, b: Any, data: Any, options: Mapping[str, Any]) -> Estimate:
    if isinstance(a, Moments) and b is None and len(a.names) == 2:
        return significance.paired(a._sample(0), a._sample(1), float(a._mean_covariance()[0, 1]))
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
        data: As for `summarize`.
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
    equal_var: bool = False,
    data: Frame | None = None,
    **options: Unpack[RunOptions],
) -> FTest:
    """One-way analysis of variance: test whether several groups have the same mean.

    Args:
        values: A column or, without `by`, a list with a column or Moments for each group.
        by: The groups' labels.
        equal_var: Whether to pool the groups' variances, as Fisher did, in place of Welch's test.
        data: As for `summarize`.
        **options: The `RunOptions`.

    Returns:
        The test. With no variance at all, its `statistic` and `pvalue` are NaN.

    Examples:
        >>> bb.anova(y, x > 5).pvalue < 0.001
        True
    """
    require_known(options, RUN)
    method = "One-way analysis of variance" if equal_var else "Welch's analysis of variance"
    if by is not None:
        column = ("values", values)
        selection = Selection(column, [column], by=several(by, "by", data is not None))
        groups = measure_by_label(opened(selection, data, options))
        return f_test(method, among_states(groups, equal_var))
    if isinstance(values, list | tuple) and any(isinstance(own, Moments) for own in values):
        data = read_once(data, values)
        samples = checked_samples([("values", own) for own in values], data)
        moments = [_moments(sample, "values", data, options) for sample in samples]
        return f_test(method, among_samples([m._sample() for m in moments if m.count], equal_var))
    if not is_many(values, data is not None):
        raise TypeError("anova needs by=, or a list with a column or Moments for each group")
    given = several(values, "values", True)
    data = read_once(data, [value for _, value in given])
    samples = checked_samples(given, data)
    columns = (("values", sample) for sample in samples)
    sources = (opened(Selection(column, [column]), data, options) for column in columns)
    records = joined_records([measure_pair(source).records for source in sources])
    return f_test(method, among_states(States(records, weighted=False), equal_var))


def _moments(values: Any, name: str, data: Any, options: Mapping[str, Any]) -> Moments:
    if not isinstance(values, Moments):
        return Moments(*measure_columns(opened(Selection((name, values)), data, options)))
    if len(values.names) > 1:
        raise ValueError(f"{name} must be the Moments of one column, not of {len(values.names)}")
    return values
