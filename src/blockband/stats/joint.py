"""One F test on several means at once."""

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.stats.distributions import t_tail, z_limit
from blockband.stats.estimates import Means
from blockband.stats.significance import FRatio

_NO_DOUBT = 1e9  # df


def joint_test(means: Means, design: Floats) -> FRatio:
    """Do the true means lie in the span of the design's columns?

    Generalised least squares, with Johansen's form of the Welch–James F for variances that are
    estimated block by block, or Hotelling's for a covariance from clusters. Independent means may
    come as groups × blocks, which gives a test for each group.
    """
    df = design.shape[-2] - design.shape[-1]
    if 0 < means.clusters <= df + 1:
        return FRatio(np.nan, df, np.nan, cause="too few clusters")
    known = (means.variance > 0).all(-1)
    if df < 1 or not known.any():
        return FRatio(np.nan, df, np.nan)
    whitened = _whitened(means, np.concatenate([means.value[..., None], design], -1))
    values, basis = whitened[..., :1], np.linalg.qr(whitened[..., 1:])[0]
    misfit = (values - basis @ (basis.mT @ values))[..., 0] * np.where(known, 1, np.nan)[..., None]
    wald = (misfit**2).sum(-1)
    if means.clusters:
        spare = means.clusters - df
        return FRatio(wald * spare / (df * (means.clusters - 1)), df, spare)
    doubt = ((1 - (basis**2).sum(-1)) ** 2 / means.df).sum(-1)
    statistic = wald / (df + 2 * doubt - 6 * doubt / (df + 2))
    error_df = 1 / (3 * doubt / (df * (df + 2)) + 1 / means.serial_df)
    if means.covariance is None and (rough := _many_rough_variances(means.df)).any():
        # Each t becomes the normal value of the same tail, as in Alexander and Govern's test.
        z = z_limit(np.maximum(t_tail(np.abs(misfit), means.df), 1e-300))
        statistic = np.where(rough, (z**2).sum(-1) / df, statistic)
        error_df = np.where(rough, min(means.serial_df, _NO_DOUBT), error_df)
    return FRatio(statistic, df, error_df if error_df.ndim else float(error_df))


def _many_rough_variances(df: Floats) -> Array:
    """Whether Welch's correction, which is of the first order in 1/df, would leave too much."""
    count = df.shape[-1]
    return np.asarray((count >= 8) & ((df**-2.0).sum(-1) > 0.03 * count**0.5))


def all_zero(means: Means) -> FRatio:
    """Among those that are known."""
    means = means.among(np.isfinite(means.variance))
    return joint_test(means, np.empty((len(means.value), 0)))


def _whitened(means: Means, columns: Floats) -> Floats:
    errors = np.sqrt(np.where(means.variance > 0, means.variance, 1))
    columns = columns / errors[..., None]
    if means.covariance is None:
        return columns
    values, vectors = np.linalg.eigh(means.covariance / np.outer(errors, errors))
    values = values.clip(1e-14 * values[-1])
    return np.asarray((vectors / np.sqrt(values)) @ vectors.T @ columns)
