"""One F test on several means at once."""

import numpy as np

from blockband.kernels.arrays import Floats
from blockband.stats.distributions import t_tail, z_limit
from blockband.stats.estimates import Means
from blockband.stats.significance import FRatio

_NO_DOUBT = 1e9  # df


def joint_test(means: Means, design: Floats) -> FRatio:
    """Do the true means lie in the span of the design's columns?

    Generalised least squares, with Johansen's form of the Welch–James F for variances that are
    estimated block by block, or Hotelling's for a covariance from clusters.
    """
    df = len(means.value) - design.shape[1]
    if 0 < means.clusters <= df + 1:
        return FRatio(np.nan, df, np.nan, cause="too few clusters")
    if df < 1 or not (means.variance > 0).all():
        return FRatio(np.nan, df, np.nan)
    whitened = _whitened(means, np.column_stack([means.value, design]))
    basis = np.linalg.qr(whitened[:, 1:])[0]
    misfit = whitened[:, 0] - basis @ (basis.T @ whitened[:, 0])
    wald = misfit @ misfit
    if means.clusters:
        spare = means.clusters - df
        return FRatio(wald * spare / (df * (means.clusters - 1)), df, spare)
    if means.covariance is None and _many_rough_variances(means.df):
        # Each t becomes the normal value of the same tail, as in Alexander and Govern's test.
        z = z_limit(np.maximum(t_tail(np.abs(misfit), means.df), 1e-300))
        return FRatio(float(z @ z) / df, df, min(means.serial_df, _NO_DOUBT))
    doubt = float(((1 - (basis**2).sum(axis=1)) ** 2 / means.df).sum())
    scale = df + 2 * doubt - 6 * doubt / (df + 2)
    return FRatio(wald / scale, df, 1 / (3 * doubt / (df * (df + 2)) + 1 / means.serial_df))


def _many_rough_variances(df: Floats) -> bool:
    """Whether Welch's correction, which is of the first order in 1/df, would leave too much."""
    return len(df) >= 8 and float(np.sum(df**-2.0)) > 0.03 * len(df) ** 0.5


def all_zero(means: Means) -> FRatio:
    """Among those that are known."""
    means = means.among(np.isfinite(means.variance))
    return joint_test(means, np.empty((len(means.value), 0)))


def _whitened(means: Means, columns: Floats) -> Floats:
    errors = np.sqrt(means.variance)
    columns = columns / errors[:, None]
    if means.covariance is None:
        return columns
    values, vectors = np.linalg.eigh(means.covariance / np.outer(errors, errors))
    values = values.clip(1e-14 * values[-1])
    return np.asarray((vectors / np.sqrt(values)) @ vectors.T @ columns)
