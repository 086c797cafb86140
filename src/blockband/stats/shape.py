"""Joint tests on block means: whether they lie on a line, and whether they are all zero."""

import numpy as np

from blockband.arrays import Array, Floats
from blockband.moments import Blocks
from blockband.stats.hypothesis import FTest, f_test
from blockband.stats.means import Means

_POOLED_ROWS = 500  # enough for a mean and its variance to be near their limits
_FEWEST_POOLS = 4
_CLUSTERS_PER_POOL = 10


def linearity(blocks: Blocks) -> FTest:
    errors, counts = blocks.errors, blocks.states["count"]
    usable = np.flatnonzero(counts > 0)
    pools = max(counts.sum() // _POOLED_ROWS, _FEWEST_POOLS)
    if errors and errors.clusters:
        usable = np.flatnonzero(np.isfinite(np.diag(errors.covariance)))
        pools = min(pools, max(errors.clusters // _CLUSTERS_PER_POOL, _FEWEST_POOLS))
    blocks = blocks._replace(states=blocks.states[usable])
    starts = _pool_starts(counts[usable], int(pools))
    if len(starts) < 3:
        raise ValueError("a test of linearity needs at least three blocks of two or more rows")
    pooled = blocks.pooled(starts)
    slope = blocks.pooled().slope[0]
    x, y = pooled.relative("x"), pooled.relative("y")
    variance = least_variance(pooled, pooled.scatter(slope) / pooled.size)
    covariance = None
    if errors:
        pooling = _pooling(blocks.states["weight"], starts)
        if errors.off_line is not None:
            covariance = pooling @ errors.off_line[np.ix_(usable, usable)] @ pooling.T
        else:
            from_gamma = errors.covariance[np.ix_(usable, usable)] - np.diag(blocks.mean_variance)
            covariance = np.diag(variance) + pooling @ np.nan_to_num(from_gamma) @ pooling.T
        variance = np.diag(covariance)
    clusters = errors.clusters if errors else 0
    means = Means(y - slope * x, variance, pooled.df, 0 * x, covariance, clusters)
    design = np.column_stack([np.ones(len(x)), (x - x.mean()) / (np.ptp(x) or 1)])
    return joint_test("Test that the block means lie on one line", means, design)


def least_variance(blocks: Blocks, variance: Floats) -> Floats:
    """Keep means that show no scatter from seeming exact: rounding, or one event, is the floor."""
    rounding = (1e-15 * np.nanmax(np.abs(blocks.field("y_origin")), initial=0)) ** 2
    return np.maximum(variance, blocks.size**-2.0 if blocks.binary else rounding)


def _pool_starts(counts: Array, pools: int) -> Array:
    """Where pools of neighbours begin, each with about as many rows, and two at least."""
    totals = np.cumsum(counts)
    if len(counts) <= min(pools, 2 * _FEWEST_POOLS) and counts.min(initial=2) > 1:
        return np.arange(len(counts))
    pool = (2 * totals - counts) * pools // (2 * counts.sum())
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


def joint_test(method: str, means: Means, design: Floats) -> FTest:
    """Do the true means lie in the span of the design's columns?

    Generalised least squares, with Johansen's form of the Welch–James F for variances that are
    estimated block by block, or Hotelling's for a covariance estimated from clusters.
    """
    df, sides = len(means.value) - design.shape[1], np.column_stack([means.value, design])
    if means.clusters and means.clusters <= df:
        raise ValueError(
            f"{means.clusters} clusters are too few to test {df} means; use fewer blocks"
        )
    if df < 1 or not (means.variance > 0).all():
        return FTest(method, np.nan, (df, np.nan), np.nan)
    if means.covariance is None:
        whitened = sides / np.sqrt(means.variance)[:, None]
    else:
        values, vectors = np.linalg.eigh(means.covariance)
        values = values.clip(1e-14 * values[-1])
        whitened = (vectors / np.sqrt(values)) @ vectors.T @ sides
    basis = np.linalg.qr(whitened[:, 1:])[0]
    misfit = whitened[:, 0] - basis @ (basis.T @ whitened[:, 0])
    wald = misfit @ misfit
    if means.clusters:
        spare = means.clusters - df
        return f_test(method, wald * spare / (df * (means.clusters - 1)), df, spare)
    doubt = float(((1 - (basis**2).sum(axis=1)) ** 2 / means.df).sum())
    scale = df + 2 * doubt - 6 * doubt / (df + 2)
    return f_test(method, wald / scale, df, df * (df + 2) / (3 * doubt))
