"""Analysis of variance: whether several groups have one mean."""

import math
from collections.abc import Sequence

import numpy as np

from blockband.core.states import States
from blockband.kernels.arrays import Array, Floats
from blockband.stats.estimates import Means
from blockband.stats.joint import joint_test
from blockband.stats.significance import FRatio, Sample
from blockband.stats.steadying import steadied_groups

_NO_VARIANCE = "a group shows no variance of its own; equal_var=True pools them"


def among_states(groups: States, equal_var: bool) -> FRatio:
    groups = groups.take(groups.count.nonzero()[0])
    _require_groups(groups.count)
    if equal_var:
        return _fisher(groups.count, groups.relative("y"), groups.yy)
    variances = steadied_groups(groups) or (groups.mean_variance, groups.df)
    return _welch(groups.relative("y"), *variances)


def among_samples(samples: Sequence[Sample], equal_var: bool) -> FRatio:
    means, rests, variances, sizes, mean_variances = np.reshape(samples, (-1, 5)).T
    _require_groups(sizes)
    means = (means - means[0]) + rests
    if equal_var:
        return _fisher(sizes, means, np.nan_to_num(variances) * (1 - 1 / sizes))
    return _welch(means, mean_variances, sizes - 1)


def _require_groups(sizes: Array) -> None:
    if len(sizes) < 2 or sizes.sum() <= len(sizes):
        raise ValueError(
            "anova needs two or more groups and more rows than groups, "
            f"not {len(sizes)} and {sizes.sum():g}"
        )


def _fisher(counts: Array, means: Floats, mean_squares: Floats) -> FRatio:
    groups = len(counts)
    n = counts.sum().item()
    between = counts @ (means - counts @ means / n) ** 2 / (groups - 1)
    within = counts @ mean_squares / (n - groups)
    return FRatio(float(between / within) if within else math.nan, groups - 1, n - groups)


def _welch(means: Floats, variances: Floats, df: Floats) -> FRatio:
    if not (variances > 0).all():
        return FRatio(np.nan, len(means) - 1, np.nan, cause=_NO_VARIANCE)
    return joint_test(Means(means, variances, df, 0 * means), np.ones((len(means), 1)))
