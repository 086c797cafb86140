"""One F test on several means at once."""

import numpy as np

from blockband.kernels.arrays import Floats
from blockband.stats.estimates import Means
from blockband.stats.significance import FRatio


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
    wald = ((values - basis @ (basis.mT @ values)) ** 2).sum((-2, -1))
    if means.clusters:
        spare = means.clusters - df
        return FRatio(wald * spare / (df * (means.clusters - 1)), df, spare)
    doubt = ((1 - (basis**2).sum(-1)) ** 2 / means.df).sum(-1) * np.where(known, 1, np.nan)
    scale = df + 2 * doubt - 6 * doubt / (df + 2)
    error_df = 1 / (3 * doubt / (df * (df + 2)) + 1 / means.serial_df)
    return FRatio(wald / scale, df, error_df if error_df.ndim else float(error_df))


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
