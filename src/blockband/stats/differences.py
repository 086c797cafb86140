"""The differences between two independent tables' means, block by block."""

import numpy as np

from blockband.core.blocks import Blocks, Errors
from blockband.core.states import States
from blockband.stats.estimates import Means, block_means, line_heights
from blockband.stats.shape import least_variance
from blockband.stats.significance import welch_df


def differences(first: Blocks, second: Blocks, at: States | None) -> Means:
    """Of the block means or, given `at`, of the blocks' own lines at its mean x."""
    _require_no_shared_cluster(first.own_errors, second.own_errors)
    a, b = (_means_of(blocks, at) for blocks in (first, second))
    variance = a.variance + b.variance
    if not np.isfinite(variance).any():
        raise ValueError("no block has two or more rows in both summaries")
    value = (a.value - b.value) + (first.mean_parts("y")[1] - second.mean_parts("y")[1])
    scale = np.where(variance > 0, variance, np.inf)
    skew = a.skew * (a.variance / scale) ** 1.5 - b.skew * (b.variance / scale) ** 1.5
    df = welch_df(a.variance, a.df, b.variance, b.df)
    covariance = a.matrix() + b.matrix() if first.errors or second.errors else None
    clusters = int(np.nanmedian(df)) + 1 if a.clusters or b.clusters else 0
    return Means(value, variance, df, np.nan_to_num(skew), covariance, clusters)


def _require_no_shared_cluster(a: Errors | None, b: Errors | None) -> None:
    """Only groups of one call can be checked: elsewhere, equal labels need not mean one cluster."""
    if not (a and b and a.call == b.call and a.members is not None and b.members is not None):
        return
    if shared := len(np.intersect1d(a.members, b.members)):
        raise ValueError(f"compare needs independent groups, but these share {shared} clusters")


def _means_of(blocks: Blocks, at: States | None) -> Means:
    means = block_means(blocks) if at is None else line_heights(blocks, at.gap_from(blocks, "x"))
    return means._replace(variance=least_variance(blocks, means.variance, blocks.binary))
