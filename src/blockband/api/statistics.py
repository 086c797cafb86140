"""Descriptive statistics and fitted lines, each from one pass over the rows."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from blockband.api.call import Call, error_kind
from blockband.api.options import AdjustOptions, RunOptions, WeightedOptions
from blockband.api.sources import screened, source_for, thread_count
from blockband.core.blocks import Blocks
from blockband.core.checks import real_number, whole_number
from blockband.core.limits import require_two_rows
from blockband.core.options import defaults_of, lists_options, require_known
from blockband.inputs.kinds import ColumnLike, ColumnOrMany, Frame
from blockband.inputs.lazy_tables import as_lazy, is_lazy
from blockband.inputs.selection import Named, Selection, is_many, several
from blockband.kernels.arrays import Floats
from blockband.passes.driver import Rule, adjusted_blocks, check_controls
from blockband.passes.resample import draw_sample_means
from blockband.passes.totals import measure_columns, measure_pair
from blockband.results.descent import Descent
from blockband.results.moments import Moments
from blockband.results.regression import Regression, line_through
from blockband.rules.balanced import equal_counts
from blockband.sources.memory import InMemory
from blockband.sources.source import Source
from blockband.sources.viewed import Repeated
from blockband.stats.descent_path import descent_path

MOST_EPOCHS = 100_000_000
RUN, _WEIGHTED, _FIT = map(defaults_of, (RunOptions, WeightedOptions, AdjustOptions))


@lists_options
def describe(
    *columns: ColumnOrMany, data: Frame | None = None, **options: Unpack[WeightedOptions]
) -> Moments:
    """Means, variances and covariances. A row that lacks any column is dropped whole.

    Args:
        *columns: Each is a column, a name in `data`, or several columns as a 2-D array (rows ×
            columns) or a dataframe. With none, all the columns of `data` are described.
        data: As for `summarize`.
        **options: The `WeightedOptions`.

    Returns:
        Their moments.

    Raises:
        ValueError: If fewer than two rows are usable.

    Examples:
        >>> bb.describe([2, 4, 6]).mean
        4.0
    """
    require_known(options, _WEIGHTED)
    given: list[Named] = []
    if not columns and is_lazy(data):
        data = lazy = as_lazy(data)
        columns = tuple(lazy.names)
    for value in columns or [data]:
        if is_many(value, data is not None):
            given += several(value, "x", data is not None)
        elif value is not None:
            given.append(("x" if len(columns) == 1 else f"x{len(given)}", value))
    if not given:
        raise TypeError("describe needs at least one column")
    selection = Selection(given[0], given[1:], options.get("weights"))
    return at_least_two(Moments(*measure_columns(opened(selection, data, options))))


@lists_options
def regress(
    x: ColumnLike, y: ColumnLike, *, data: Frame | None = None, **options: Unpack[AdjustOptions]
) -> Regression:
    """The least-squares line of y on x, beside any controls and fixed effects.

    Args:
        x: Numbers or times, or a name in `data`.
        y: Numbers, or a name in `data`.
        data: As for `summarize`.
        **options: The `AdjustOptions`.

    Returns:
        The line, with its errors and the controls' `coefficients`.

    Raises:
        ValueError: If fewer than two rows are usable.

    Examples:
        >>> round(bb.regress(x, y).slope, 1)
        2.0
        >>> bb.regress(x, y, controls=side).coefficients["term"].tolist()
        ['control=right']
    """
    require_known(options, _FIT)
    kind = error_kind(options)
    selection = Selection(("x", x), [("y", y)], options.get("weights"))
    if options.keys() - _WEIGHTED.keys() - {"errors"}:
        selection = Call(x, y, None, options, data is not None, one_y=True).selection
        selection.takes_labels = False
    return regression_in(opened(selection, data, options), kind)


def regression_in(source: Source, kind: str) -> Regression:
    head = source.head()
    serial = kind == "auto" and head.x.axis.timed and head.clusters is None
    if serial or head.is_adjusted or isinstance(source, Repeated):
        blocks = None if serial else 1  # dependence shows only in blocks
        return _line_in_blocks(source, equal_counts(source, blocks), kind)
    whole = _whole_pair(source)
    whole.error_kind = kind
    return Regression(whole)


@lists_options
def gradient_descent(
    x: ColumnLike,
    y: ColumnLike,
    *,
    rate: float,
    epochs: int,
    start: Sequence[float] = (0.0, 0.0),
    data: Frame | None = None,
    **options: Unpack[RunOptions],
) -> Descent:
    """Fit a line by full-batch gradient descent on the mean squared error.

    The rows are read once; each epoch then costs O(1).

    Args:
        x: Numbers, or a name in `data`.
        y: Likewise.
        rate: The size of a step. One that would diverge is refused.
        epochs: How many steps to take.
        start: The first slope and intercept.
        data: As for `summarize`.
        **options: The `RunOptions`.

    Returns:
        The last line, and the path to it.

    Examples:
        >>> bb.gradient_descent(x, y, rate=0.02, epochs=5000).converged
        True
    """
    require_known(options, RUN)
    rate = real_number(rate, "rate", positive=True)
    if (epochs := whole_number(epochs, "epochs")) > MOST_EPOCHS:
        raise ValueError(f"epochs must be at most {MOST_EPOCHS:,}, since the path is kept")
    slope, intercept = (real_number(value, "start") for value in start)
    source = opened(Selection(("x", x), [("y", y)]), data, options)
    if source.head().x.axis.timed:
        raise TypeError("gradient_descent needs numbers for x; regress takes times")
    whole = _whole_pair(source).whole()
    path, loss, converged = descent_path(whole, rate, epochs, (slope, intercept))
    return Descent(float(path[-1, 0]), float(path[-1, 1]), path, loss, converged)


@lists_options
def sample_means(
    values: ColumnLike,
    size: int,
    samples: int,
    *,
    replace: bool = True,
    rng: "int | np.random.SeedSequence | np.random.Generator | None" = None,
    data: Frame | None = None,
    **options: Unpack[RunOptions],
) -> Floats:
    """Draw random samples, and take the mean of each.

    Args:
        values: Numbers, or a name in `data`.
        size: The values in each sample.
        samples: How many to draw.
        replace: Whether a sample may hold one row twice.
        rng: A seed or a generator.
        data: A dataframe or mapping in which to look up names.
        **options: The `RunOptions`.

    Returns:
        One mean for each sample.

    Examples:
        >>> bb.sample_means([1, 2, 6], 3, 2, replace=False)
        array([3., 3.])
    """
    require_known(options, RUN)
    size, samples = whole_number(size, "size"), whole_number(samples, "samples")
    source = InMemory(
        Selection(("values", values)).table(data), thread_count(options.get("threads"))
    )
    screened(source, options.get("nan_policy", RUN["nan_policy"]))
    return draw_sample_means(source, size, samples, bool(replace), np.random.default_rng(rng))


def opened(selection: Selection, data: Any, options: Mapping[str, Any]) -> Source:
    source = source_for(selection, data, options.get("threads"), options)
    return screened(source, options.get("nan_policy", RUN["nan_policy"]))


def at_least_two(moments: Moments) -> Moments:
    require_two_rows(moments.count + moments.dropped, moments.count)
    return moments


def _line_in_blocks(source: Source, rule: Rule, kind: str) -> Regression:
    adjusted = check_controls(source)
    (blocked,) = rule.block(source, [0], adjusted)
    blocked.blocks.error_kind = kind
    blocks = adjusted_blocks(source, blocked, 0) if adjusted else blocked.blocks
    if not source.head().controls:
        return line_through(blocks)
    from blockband.passes.absorption import coefficients_of  # late, for a quick start

    return line_through(blocks, coefficients_of(source, blocked, 0))


def _whole_pair(source: Source) -> Blocks:
    whole = measure_pair(source)
    count = int(whole.count[0])
    require_two_rows(count + whole.dropped[0], count)
    return whole
