"""Borrowing from neighbours where a block has too few rows to know its own skew or variance.

A block that missed y's tail shows a low mean, a low variance and little skew all at once, so its
own figures are most wrong just when they matter.
"""

from collections.abc import Sequence

import numpy as np

from blockband.core.states import States
from blockband.kernels.arrays import Array, Floats

_SKEW_ROWS = 4000  # rows, from a block and its neighbours, that its skew is measured on
_LEAST_SKEW_ROWS = 10  # fewer say nothing of it
_MOST_BORROWED = 0.9
_HARMLESS = 0.03  # Σ skew²/√J over J means, up to which their own variances serve a joint test
_FEW_DF = 8
_MANY_GROUPS = 20
_LEAST_GROUP = 4  # rows; among as many groups, smaller ones make Welch's test too bold
_ROWS_PER_SKEW = 30  # for each unit of squared skew, that a common variance rests on


def with_neighbours(values: Floats, weights: Floats, reach: int | Array) -> Floats:
    """Weighted means over windows of 2·reach + 1 values, which slide inward at the ends."""
    n = values.shape[-1]
    width = np.minimum(2 * reach + 1, n)
    starts = np.clip(np.arange(n) - reach, 0, n - width)[None]
    weights = np.where(np.isfinite(values), weights, 0)
    totals = np.zeros((2, *values.shape[:-1], n + 1))
    np.cumsum([np.where(weights > 0, values, 0) * weights, weights], -1, out=totals[..., 1:])
    ends, begins = (np.take_along_axis(totals, at, -1) for at in (starts + width, starts))
    top, bottom = ends - begins
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def reach_for(blocks: States) -> int:
    """How many neighbours on each side make up the rows that a skew is measured on."""
    reach = int(_SKEW_ROWS * len(blocks) / 2 / max(np.nansum(blocks.size), 1))
    # Categories all lie at 0, so that none is nearer than another.
    return reach if not reach or np.any(blocks.x_keys) else len(blocks)


def skew_of_means(blocks: States) -> Floats:
    """The skew of each mean's sampling distribution."""
    size = np.nan_to_num(blocks.size, nan=1)
    usable = (blocks.count > 2) & (size.sum() >= _LEAST_SKEW_ROWS)
    own = blocks.mean_skew * np.sqrt(size)
    return np.asarray(with_neighbours(own, size * usable, reach_for(blocks)) / np.sqrt(size))


def squared_skew(blocks: States) -> float:
    """The rows' mean squared skew within these large blocks, less what chance could give it."""
    return float(squared_skews(blocks)[0])


def squared_skews(blocks: States) -> Floats:
    """Likewise along the last axis, which it keeps."""
    skew = blocks.scatter_skew
    known = np.isfinite(skew) & (blocks.count > 2)
    rows = blocks.variance_rows
    count, total, squares = np.where(known, [known, rows, rows * skew**2], 0).sum(-1, keepdims=True)
    chance = 6 * (count + 2.5 * np.sqrt(2 * count))
    return np.asarray(np.maximum((squares - chance) / np.where(count, total, 1), 0))


def one_event(blocks: States) -> Floats:
    """The variance that each mean would show if one of its rows were as far out as y's tail lies.

    That distance is the third moment over the second, which is 1 for counts of rare events.
    """
    if values := blocks.two_values():
        return np.asarray(((values[1] - values[0]) / blocks.size) ** 2)
    squares = np.nan_to_num(blocks.yy * blocks.size)
    distance = np.abs(blocks.mean_skew) * np.sqrt(blocks.yy * blocks.size)
    near = with_neighbours(distance, squares / (squares.max(initial=0) or 1), reach_for(blocks))
    return np.asarray((near / blocks.size) ** 2)


def least_variance(blocks: States, variance: Floats) -> Floats:
    """Keep means that show no scatter from seeming exact: one event, or rounding, is the floor."""
    largest = np.nanmax(np.abs(blocks.mean("y")), -1, keepdims=True, initial=0)
    least = np.zeros(variance.shape)
    flat = variance == 0
    for group in map(tuple, np.argwhere(flat.any(-1))):
        own = States(blocks.records[group], blocks.weighted)
        least[group] = np.where(flat[group], one_event(own), 0)
    return np.asarray(np.maximum(np.maximum(variance, least), (1e-15 * largest) ** 2))


def steadied(blocks: States, variance: Floats, skew_squared: Floats) -> tuple[Floats, Floats]:
    """For a joint test of the means along the last axis: their variances, and the df of those."""
    rows = blocks.variance_rows
    df = blocks.error_df
    share = _borrowed_share(skew_squared / rows, df, rows.shape[-1])
    if not share.any():
        return variance, df
    reach = _ROWS_PER_SKEW * skew_squared / rows.mean(-1, keepdims=True) / 2
    reach = np.maximum(reach.astype(int), 1)
    common = with_neighbours(variance * blocks.size, blocks.df, reach) / blocks.size
    common_df = np.minimum(2 * reach + 1, rows.shape[-1]) * df.mean(-1, keepdims=True)
    return _blended(variance, df, common, common_df, share)


def steadied_groups(groups: States) -> tuple[Floats, Floats] | None:
    """Likewise for groups, or None where their own variances serve.

    Groups may truly differ in scale, so they borrow less; and if few, only to raise a variance.
    """
    skews = squared_skew(groups) / groups.count
    skewed = skews.mean() * np.sqrt(len(groups)) > 4 * _HARMLESS
    two_valued = groups.two_values() is not None  # so that equal means have equal variances
    scant = (groups.count < _LEAST_GROUP) & (len(groups) >= _LEAST_GROUP)
    scant |= (groups.yy == 0) & (skewed or two_valued)
    if not (skewed or scant.any()):
        return None
    own = np.nan_to_num(groups.mean_variance)
    df = np.maximum(groups.count - 1, 1)
    common = groups.count @ groups.yy / df.sum() / groups.count
    many = len(groups) >= _MANY_GROUPS or two_valued
    common = common if many else np.maximum(common, own)
    share = (0.9 if many else 0.6) * _borrowed_share(skews, np.inf, len(groups)) * skewed
    return _blended(own, df, common, df.sum(), np.where(scant, 1, share))


def steadied_pair(
    tables: Sequence[States],
    skew_squared: float,
    variances: Sequence[Floats],
    dfs: Sequence[Floats],
) -> list[tuple[Floats, Floats]]:
    """Likewise for two tables' differences: each borrows the two's variance, at its own scale."""
    both = tables[0].merged(tables[1])
    known = np.isfinite(variances[0] + variances[1])
    if not known.any():
        return list(zip(variances, dfs, strict=True))
    of_rows = np.array([v * table.size for v, table in zip(variances, tables, strict=True)])
    pooled = (of_rows * dfs).sum(axis=0) / (dfs[0] + dfs[1])
    # Where y is skewed, the neighbours help to tell the variance that the two have in common.
    reach = int(_ROWS_PER_SKEW * skew_squared / np.mean(both.variance_rows[known]) / 2 + 0.5)
    common = with_neighbours(pooled, np.nan_to_num(dfs[0] + dfs[1]), reach)
    usable = known & (common > 0)
    found = []
    for table, own, variance, df in zip(tables, of_rows, variances, dfs, strict=True):
        rows = table.variance_rows
        scale = np.average(own[usable] / common[usable], weights=df[usable]) if usable.any() else 1
        # Its scale is taken to be the common one, as far as its own error allows.
        doubt = np.sqrt(skew_squared / rows[known].sum())
        scale = np.clip(1, np.sqrt(scale) - doubt / 2, np.sqrt(scale) + doubt) ** 2
        share = _borrowed_share(skew_squared / rows, df, known.sum())
        common_df = np.minimum(df[known].sum(), (2 * reach + 1) * (dfs[0] + dfs[1]))
        found.append(_blended(variance, df, scale * common / table.size, common_df, share))
    return found


def coarse(blocks: States) -> States:
    """With neighbours pooled to as many rows as a skew is measured on."""
    return blocks.pooled(np.arange(0, len(blocks), 2 * reach_for(blocks) + 1))


def _borrowed_share(skew_squared: Floats | float, df: Floats | float, count: int) -> Floats:
    """How much of each of that many means' variances a joint test takes from a common estimate."""
    harm = np.maximum(skew_squared * np.sqrt(count), _HARMLESS)
    return np.asarray(np.maximum(_MOST_BORROWED * (1 - _HARMLESS / harm), 1 - df / _FEW_DF))


def _blended(
    variance: Floats, df: Floats, common: Floats, common_df: Floats | float, share: Floats
) -> tuple[Floats, Floats]:
    """A variance and its df, where the common estimate includes it."""
    doubt = (1 - share) ** 2 / df + share * (2 - share) / common_df
    return variance + share * (common - variance), 1 / doubt
