"""Descriptive statistics, regression and tests, each from one pass over the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from blockband.api.sources import source_for
from blockband.arrays import Floats
from blockband.engines.counts import require_two_rows
from blockband.engines.memory import InMemory
from blockband.engines.resample import draw_sample_means
from blockband.engines.source import RefuseMissing, Source
from blockband.engines.totals import measure_by_label, measure_columns, measure_pair
from blockband.inputs.options import (
    NanPolicy,
    real_number,
    refuses_missing,
    thread_count,
    whole_number,
)
from blockband.inputs.selection import Named, Selection, is_many, several
from blockband.moments import Blocks
from blockband.stats import hypothesis
from blockband.stats.descent import Descent, run_descent
from blockband.stats.descriptive import Moments
from blockband.stats.hypothesis import Alternative, FTest, MeanTest
from blockband.stats.regression import Regression

MOST_EPOCHS = 100_000_000


def describe(
    *columns: Any,
    data: Any = None,
    weights: Any = None,
    nan_policy: NanPolicy = "omit",
    threads: int | None = None,
) -> Moments:
    """Means, variances and covariances. A row that lacks any column is dropped whole.

    Each argument is a column, a name in `data`, or several columns as a 2-D array (rows ×
    columns) or a dataframe. With only `data`, all of its columns are described.
    """
    given: list[Named] = []
    for value in columns or [data]:
        if is_many(value, data is not None):
            given += several(value, "x", data is not None)
        elif value is not None:
            given.append(("x" if len(columns) == 1 else f"x{len(given)}", value))
    if not given:
        raise TypeError("describe needs at least one column")
    selection = Selection(given[0], given[1:], weights)
    return _at_least_two(Moments(*measure_columns(_source(selection, data, nan_policy, threads))))


def regress(
    x: Any,
    y: Any,
    *,
    data: Any = None,
    weights: Any = None,
    nan_policy: NanPolicy = "omit",
    threads: int | None = None,
) -> Regression:
    """The least-squares line of y on x, with its errors."""
    selection = Selection(("x", x), [("y", y)], weights)
    return Regression(_whole_pair(_source(selection, data, nan_policy, threads)))


def ttest(
    a: Any,
    b: Any = None,
    *,
    mean: float = 0,
    paired: bool = False,
    equal_var: bool = False,
    alternative: Alternative = "two-sided",
    data: Any = None,
    nan_policy: NanPolicy = "omit",
    threads: int | None = None,
) -> MeanTest:
    """Test a's mean, or a's mean less b's, against `mean`. a and b are columns or `Moments`.

    Two samples get Welch's test, or the pooled one if `equal_var`. A `paired` test takes two
    columns of the same length, or the `Moments` of both together as a.
    """
    null, reading = real_number(mean, "mean"), (data, nan_policy, threads)
    if paired and isinstance(a, Moments) and b is None and len(a.names) == 2:
        return hypothesis.paired_columns(a, null, alternative)
    if paired:
        if b is None or isinstance(a, Moments) or isinstance(b, Moments):
            raise ValueError("a paired test needs two columns, or describe(a, b) as its only one")
        source = _source(Selection(("a", a), [("b", b)]), *reading)
        differences = _at_least_two(Moments(*measure_columns(source, paired=True)))
        return hypothesis.one_sample("Paired t test", differences, null, alternative)
    first = _at_least_two(_sample(a, "a", *reading))
    if b is None:
        return hypothesis.one_sample("One-sample t test", first, null, alternative)
    second = _at_least_two(_sample(b, "b", *reading))
    return hypothesis.two_samples(first, second, null, equal_var, alternative)


def ztest(
    a: Any,
    *,
    mean: float,
    sigma: float,
    alternative: Alternative = "two-sided",
    data: Any = None,
    nan_policy: NanPolicy = "omit",
    threads: int | None = None,
) -> MeanTest:
    """Test a's mean when the rows' standard deviation is known. a may be a single number."""
    null, sigma = real_number(mean, "mean"), real_number(sigma, "sigma", positive=True)
    single = data is None and isinstance(a, int | float | np.number)
    sample = _sample([a] if single else a, "a", data, nan_policy, threads)
    if not sample.count:
        raise ValueError("a has no rows without a missing value")
    variance = sigma * sigma / sample.size
    method = "One-sample z test"
    return hypothesis.mean_test(method, sample.mean_parts(), null, variance, np.inf, alternative)


def anova(
    values: Any,
    by: Any = None,
    *,
    data: Any = None,
    nan_policy: NanPolicy = "omit",
    threads: int | None = None,
) -> FTest:
    """One-way analysis of variance of `values` among the labels in `by`.

    Without `by`, `values` is a list that holds a column or a `Moments` for each group.
    """
    if by is None:
        return _anova_of_samples(values, data, nan_policy, threads)
    column = ("values", values)
    selection = Selection(column, [column], by=several(by, "by", data is not None))
    groups = measure_by_label(_source(selection, data, nan_policy, threads))
    means = groups.relative("y") if len(groups.states) else np.empty(0)
    return hypothesis.one_way(groups.states["count"], means, groups.states["yy"])


def _anova_of_samples(samples: Any, *reading: Any) -> FTest:
    listed = isinstance(samples, list | tuple) and any(isinstance(s, Moments) for s in samples)
    if not listed and not is_many(samples, reading[0] is not None):
        raise TypeError("anova needs by=, or a list with a column or Moments for each group")
    named = [("values", s) for s in samples] if listed else several(samples, "values", True)
    groups = [m for name, sample in named if (m := _sample(sample, name, *reading)).count]
    means, rests = np.array([m.mean_parts() for m in groups]).reshape(-1, 2).T
    counts, squares = np.array([(m.size, m.var(0)) for m in groups]).reshape(-1, 2).T
    return hypothesis.one_way(counts, (means - means[:1]) + rests, squares)


def gradient_descent(
    x: Any,
    y: Any,
    *,
    rate: float,
    epochs: int,
    start: Sequence[float] = (0.0, 0.0),
    data: Any = None,
    nan_policy: NanPolicy = "omit",
    threads: int | None = None,
) -> Descent:
    """Fit a line by full-batch gradient descent on the mean squared error.

    `start` is the first slope and intercept. The rows are read once; each epoch then costs O(1).
    """
    rate, epochs = real_number(rate, "rate", positive=True), whole_number(epochs, "epochs")
    if epochs > MOST_EPOCHS:
        raise ValueError(f"epochs must be at most {MOST_EPOCHS:,}, since the path is kept")
    slope, intercept = (real_number(value, "start") for value in start)
    source = _source(Selection(("x", x), [("y", y)]), data, nan_policy, threads)
    if source.head().x.axis.timed:
        raise TypeError("gradient_descent needs numbers for x; regress takes times")
    return run_descent(_whole_pair(source), rate, epochs, (slope, intercept))


def sample_means(
    values: Any,
    size: int,
    samples: int,
    *,
    replace: bool = True,
    rng: Any = None,
    data: Any = None,
    nan_policy: NanPolicy = "omit",
    threads: int | None = None,
) -> Floats:
    """The means of `samples` random samples of `size` values each.

    `rng` is a seed or a `numpy.random.Generator`. The thread count does not change the result.
    """
    size, samples = whole_number(size, "size"), whole_number(samples, "samples")
    source = InMemory(Selection(("values", values)).table(data), thread_count(threads))
    if refuses_missing(nan_policy):
        source.fold(RefuseMissing())
    return draw_sample_means(source, size, samples, bool(replace), np.random.default_rng(rng))


def _source(selection: Selection, data: Any, nan_policy: str, threads: int | None) -> Source:
    source = source_for(selection, data, threads)
    if refuses_missing(nan_policy):
        source.fold(RefuseMissing())
    return source


def _whole_pair(source: Source) -> Blocks:
    whole = measure_pair(source)
    count = int(whole.states["count"][0])
    require_two_rows(count + whole.dropped, count)
    return whole


def _sample(values: Any, name: str, data: Any, nan_policy: str, threads: int | None) -> Moments:
    if not isinstance(values, Moments):
        source = _source(Selection((name, values)), data, nan_policy, threads)
        return Moments(*measure_columns(source))
    if len(values.names) > 1:
        raise ValueError(f"{name} must be the Moments of one column, not of {len(values.names)}")
    return values


def _at_least_two(moments: Moments) -> Moments:
    require_two_rows(moments.count + moments.dropped, moments.count)
    return moments
