"""The differences between two independent tables' means, block by block."""

from functools import partial
from typing import NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States
from blockband.core.uncertainty import Errors
from blockband.kernels.arrays import Floats
from blockband.stats.estimates import (
    Means,
    for_pooling,
    independent_means,
    tied_together,
    with_serial,
)
from blockband.stats.footing import common_footing
from blockband.stats.same_x import Move, moves_to_same_x
from blockband.stats.serial import TOO_FEW_PERIODS
from blockband.stats.significance import welch_df
from blockband.stats.steadying import (
    coarse,
    least_variance,
    skew_of_means,
    squared_skew,
    steadied_pair,
)

_CLUSTERS_PER_MEAN = 3  # at the least, in the joint test
_DF_PER_MEAN = 12


class Differences(NamedTuple):
    means: Means
    tested: Means  # with the variances that they would have if the two were alike
    cause: str = ""  # of their being NaN


def differences(first: Blocks, second: Blocks, at_same_x: bool) -> Differences:
    if (labels := first.scheme.categories) is None:
        return _in_order(first, second, at_same_x)
    # Neighbours are pooled, and so categories, whose order means nothing, are put in one by size.
    order = np.lexsort((np.array(list(map(str, labels))), first.count + second.count))
    found = _in_order(first.rearranged(order), second.rearranged(order), at_same_x)
    return found._replace(means=found.means.among(order.argsort()))


def _in_order(first: Blocks, second: Blocks, at_same_x: bool) -> Differences:
    _require_no_shared_cluster(first.own_errors, second.own_errors)
    if not np.isfinite(first.df + second.df).any():
        raise ValueError("no block has two or more rows in both summaries")
    value = first.gap_from(second, "y")
    lifts, tables, cause = common_footing(first, second)
    moves = moves_to_same_x(first, second) if at_same_x else (None, None)
    own = [_moved(blocks, move) for blocks, move in zip(tables, moves, strict=True)]
    for sign, lift, move in zip((1, -1), lifts, moves, strict=True):
        value = value + sign * (lift + (move.step if move else 0))

    def difference(sides: list[Means], pooled: bool = False) -> Means:
        a, b = map(partial(_dependent, pooled=pooled), sides, tables, moves)
        return _difference(value, a, b)

    both = first.merged(second)
    skew_squared = squared_skew(coarse(both))
    steady = steadied_pair(
        tables, skew_squared, [side.variance for side in own], [side.df for side in own]
    )
    alike = [side._replace(variance=v, df=df) for side, (v, df) in zip(own, steady, strict=True)]
    means = difference(
        list(map(partial(_with_tail, both), own, alike, tables)) if skew_squared else own
    )
    if not (cause or np.isfinite(means.variance).any()):
        serial = first.serial or second.serial
        cause = TOO_FEW_PERIODS if serial else "no block has a standard error in both summaries"
    tested = difference(alike, pooled=True)
    most = np.inf
    if tested.clusters:
        most = min(tested.clusters / _CLUSTERS_PER_MEAN, np.nansum(tested.df) / _DF_PER_MEAN)
    if skew_squared:  # each mean needs about one of the rows that make the skew
        most = min(most, min(np.nansum(own.variance_rows) for own in tables) / skew_squared)
    return Differences(means, _at_most(tested, most), cause)


def _with_tail(both: States, own: Means, alike: Means, blocks: Blocks) -> Means:
    """One side's means, allowing for a tail of y that its own rows may have missed."""
    if blocks.classical:
        return own
    skew = own.skew
    if 4 * blocks.count.sum() < both.count.sum():
        common = skew_of_means(both) * np.sqrt(both.size / blocks.size)
        skew = np.where(np.abs(common) > np.abs(skew), common, skew)
    return own._replace(
        variance=np.maximum(own.variance, 0.85 * own.variance + 0.15 * alike.variance), skew=skew
    )


def _at_most(means: Means, most: float) -> Means:
    """With neighbours averaged, if more than that many are known."""
    known = means.among(np.isfinite(means.variance))
    count = len(known.value)
    if count <= most or not (known.variance > 0).all():
        return means
    pools = max(int(most), 1)
    starts = -(-np.arange(pools) * count // pools)
    weights = known.variance.min() / known.variance if known.covariance is None else np.ones(count)
    shares = weights / np.add.reduceat(weights, starts).repeat(np.diff(starts, append=count))

    def pooled(values: Floats) -> Floats:
        return np.add.reduceat(shares * values, starts, axis=-1)

    df = np.add.reduceat(known.df, starts)
    means = Means(pooled(known.value), pooled(shares * known.variance), df, 0 * df, *known[4:])
    if known.covariance is None:
        return means
    return means.with_covariance(pooled(pooled(known.covariance).T))


def _require_no_shared_cluster(a: Errors | None, b: Errors | None) -> None:
    """Only groups of one call can be checked: elsewhere, equal labels need not mean one cluster."""
    if not (a and b and a.call == b.call and a.members is not None and b.members is not None):
        return
    if shared := len(np.intersect1d(a.members, b.members)):
        raise ValueError(f"compare needs independent groups, but these share {shared} clusters")


def _moved(blocks: Blocks, move: Move | None) -> Means:
    if move is None:
        return independent_means(blocks, blocks.mean_variance)
    return independent_means(blocks, move.variance * move.reach)._replace(df=move.df)


def _dependent(means: Means, blocks: Blocks, move: Move | None, pooled: bool) -> Means:
    means = means._replace(variance=least_variance(blocks, means.variance))
    errors = blocks.own_errors
    if errors and errors.clusters and move:
        own = errors.covariance if errors.off_own_lines is None else errors.off_own_lines
        errors = errors._replace(covariance=own * np.sqrt(np.outer(move.reach, move.reach)))
    if pooled and errors and errors.spans is not None and not blocks.classical:
        errors = errors._replace(covariance=for_pooling(errors, errors.covariance, errors.spans))
    return with_serial(tied_together(means, blocks, errors), blocks)


def _difference(value: Floats, a: Means, b: Means) -> Means:
    variance = np.where(np.isnan(value), np.nan, a.variance + b.variance)
    scale = np.where(variance > 0, variance, np.inf)
    skew = a.skew * (a.variance / scale) ** 1.5 - b.skew * (b.variance / scale) ** 1.5
    df = welch_df(a.variance, a.df, b.variance, b.df)
    if a.clusters and b.clusters:  # a side with few that shows little variance may well have more
        df = np.minimum(df, welch_df(1 / a.df, a.df, 1 / b.df, b.df))
    tied = a.covariance is not None or b.covariance is not None
    return Means(
        value,
        variance,
        df,
        np.nan_to_num(skew),
        a.matrix() + b.matrix() if tied else None,
        _clusters(a, b),
        _overall_df(a, a.serial_df, b, b.serial_df),
        a.textbook and b.textbook,
    )


def _overall_df(a: Means, a_df: float, b: Means, b_df: float) -> float:
    with np.errstate(all="ignore"):
        return float(
            welch_df(
                np.nansum(a.variance), np.float64(a_df), np.nansum(b.variance), np.float64(b_df)
            )
        )


def _clusters(a: Means, b: Means) -> float:
    if not (a.clusters or b.clusters):
        return 0
    return min(_overall_df(a, (a.clusters or np.inf) - 1, b, (b.clusters or np.inf) - 1), 2**31) + 1
