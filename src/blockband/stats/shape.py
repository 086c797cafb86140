"""Joint tests on block means: whether they lie on a line, are all equal, or are all zero."""

import math

import numpy as np

from blockband.core.blocks import Blocks, Errors
from blockband.core.states import States
from blockband.kernels.arrays import Array, Floats
from blockband.stats.estimates import Means, for_few_clusters, skew_of_rows
from blockband.stats.significance import FRatio, ratio

_POOLED_ROWS = 500  # enough for a mean and its variance to be near their limits
_FEWEST_POOLS = 4
_CLUSTERS_PER_POOL = 10
_SPREAD_POOLS = 5


def linearity(blocks: Blocks) -> FRatio:
    means, x = _pooled_means(blocks, sloped=True)
    design = np.column_stack([np.ones(len(x)), (x - x.mean()) / (np.ptp(x) or 1)])
    return joint_test(means, design)


def flatness(blocks: Blocks) -> FRatio:
    means, x = _pooled_means(blocks, sloped=False)
    return joint_test(means, np.ones((len(x), 1)))


def _pooled_means(blocks: Blocks, sloped: bool) -> tuple[Means, Floats]:
    """The means of pools of neighbours, less the global line if `sloped`; and their x."""
    errors, counts = blocks.own_errors, blocks.count
    clusters = errors.clusters if errors else 0
    usable = np.flatnonzero(
        np.isfinite(np.diag(errors.covariance)) if errors and clusters else counts
    )
    starts = _pool_starts(counts[usable], _pool_count(blocks))
    if len(starts) < 2 + sloped:
        test, least = ("linearity", "three") if sloped else ("flatness", "two")
        rows = "two or more clusters" if clusters else "two or more rows"
        raise ValueError(f"a test of {test} needs at least {least} blocks of {rows}")
    states = blocks.take(usable)
    pooled = states.pooled(starts)
    slope = states.pooled().slope[0] if sloped else 0.0
    x, y = pooled.relative("x"), pooled.relative("y")
    variance = pooled.scatter(slope) / pooled.size if sloped else pooled.mean_variance
    binary = pooled.only_0_and_1 and not pooled.weighted
    means = Means(y - slope * x, least_variance(pooled, variance, binary), pooled.df, 0 * x)
    if errors:
        about_model = (
            errors if sloped or not clusters else errors._replace(off_line=errors.covariance)
        )
        means = _dependent(means, states, about_model, usable, starts)
    return means, x


def spread_ratio(blocks: Blocks) -> float:
    """The greatest δ over the least, among fifths of the rows."""
    scatter = blocks.scatter()
    counts = blocks.count[known := np.isfinite(scatter)]
    if len(counts) < 2:
        return np.nan
    starts = _pool_starts(counts, _SPREAD_POOLS)
    pooled = np.add.reduceat(scatter[known] * counts, starts) / np.add.reduceat(counts, starts)
    return math.sqrt(ratio(float(pooled.max()), float(pooled.min())))


def _dependent(means: Means, blocks: States, errors: Errors, usable: Array, starts: Array) -> Means:
    """The pools' means with the covariance that controls or clusters give them."""
    pooling = _pooling(blocks.weight, starts)
    among = np.ix_(usable, usable)
    if errors.off_line is None or errors.spans is None:
        from_gamma = np.nan_to_num(errors.covariance[among] - np.diag(blocks.mean_variance))
        covariance = np.diag(means.variance) + pooling @ from_gamma @ pooling.T
    else:
        spans = errors.spans[usable]
        own = for_few_clusters(errors.off_line[among], spans, errors.clusters)
        covariance = pooling @ own @ pooling.T
        means = means._replace(
            df=np.minimum(np.add.reduceat(spans - 1, starts), errors.clusters - 1)
        )
    return means._replace(
        variance=np.diag(covariance), covariance=covariance, clusters=errors.clusters
    )


def _pool_count(blocks: Blocks) -> int:
    n = int(blocks.count.sum())
    # With skew, a low mean comes with a low variance. Over J pools that inflates the statistic by
    # about skew²·J^1.5/n of its standard deviation, which must stay small.
    most = min(n / _POOLED_ROWS, (0.1 * n / (skew_of_rows(blocks) ** 2 + 1e-9)) ** (2 / 3))
    if (errors := blocks.own_errors) and errors.clusters:
        most = min(most, errors.clusters / _CLUSTERS_PER_POOL)
    return max(int(most), _FEWEST_POOLS)


def least_variance(blocks: States, variance: Floats, binary: bool) -> Floats:
    """Keep means that show no scatter from seeming exact: rounding, or one event, is the floor."""
    rounding = (1e-15 * np.nanmax(np.abs(blocks.mean("y")), initial=0)) ** 2
    return np.maximum(variance, blocks.size**-2.0 if binary else rounding)


def _pool_starts(counts: Array, pools: int) -> Array:
    """Where pools of neighbours begin, each with about as many rows, and two at least."""
    totals = np.cumsum(counts)
    pool = (2 * totals - counts) * pools // (2 * counts.sum() or 1)
    if len(set(pool.tolist())) < _FEWEST_POOLS:  # one block holds most of the rows
        pool = np.arange(len(counts)) * _FEWEST_POOLS // max(len(counts), 1)
    starts = [0]
    for start in np.flatnonzero(np.diff(pool)) + 1:
        if min(counts[starts[-1] : start].sum(), totals[-1] - totals[start - 1]) > 1:
            starts.append(int(start))
    return np.array(starts)


def _pooling(weights: Floats, starts: Array) -> Floats:
    """Pools × blocks: each block's share of its pool."""
    member = np.searchsorted(starts, np.arange(len(weights)), "right") - 1
    shares = (member == np.arange(len(starts))[:, None]) * weights
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def joint_test(means: Means, design: Floats) -> FRatio:
    """Do the true means lie in the span of the design's columns?

    Generalised least squares, with Johansen's form of the Welch–James F for variances that are
    estimated block by block, or Hotelling's for a covariance estimated from clusters.
    """
    df = len(means.value) - design.shape[1]
    sides = np.column_stack([means.value, design])
    # Where blocks have clusters to themselves, their variances are estimated one by one.
    shared = means.clusters > 0 and bool(np.median(means.df) >= (means.clusters - 1) / 2)
    if shared and means.clusters <= df:
        raise ValueError(
            f"{means.clusters} clusters are too few to test {df} means; use fewer blocks"
        )
    if df < 1 or not (means.variance > 0).all():
        return FRatio(np.nan, df, np.nan)
    if means.covariance is None:
        whitened = sides / np.sqrt(means.variance)[:, None]
    else:
        values, vectors = np.linalg.eigh(means.covariance)
        values = values.clip(1e-14 * values[-1] + 1e-300)
        whitened = (vectors / np.sqrt(values)) @ vectors.T @ sides
    basis = np.linalg.qr(whitened[:, 1:])[0]
    misfit = whitened[:, 0] - basis @ (basis.T @ whitened[:, 0])
    wald = misfit @ misfit
    if shared:
        spare = means.clusters - df
        return FRatio(wald * spare / (df * (means.clusters - 1)), df, spare)
    doubt = float(((1 - (basis**2).sum(axis=1)) ** 2 / means.df).sum())
    scale = df + 2 * doubt - 6 * doubt / (df + 2)
    return FRatio(wald / scale, df, df * (df + 2) / (3 * doubt))
