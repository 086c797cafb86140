"""What all clustered errors share, whichever regression took the clusters' scores.

A cluster's leverage on a figure is its part of the sum of share·lever². Where many clusters share
that, errors are the usual ones. Where few do, residuals fall short of errors, and so each
cluster's are `jackknifed`.
"""

import numpy as np

from blockband.kernels.arrays import Array, Floats

MANY_CLUSTERS = 40  # in effect


def are_few(spans: Floats | float, classical: bool) -> Array:
    """Whether that many clusters in effect call for the jackknife."""
    return np.asarray((spans < MANY_CLUSTERS) & (not classical))


def usual_factor(clusters: int, rows: int, parameters: int) -> float:
    spare = (clusters - 1) * (rows - parameters)
    return clusters * (rows - 1) / spare if spare > 0 else np.nan


def skew_of(squares: Floats, cubes: Floats) -> Floats:
    """That of a sum of independent scores, from the sums of their powers."""
    return np.asarray(cubes * per_root(squares) ** 3)


def per_root(squares: Floats) -> Floats:
    """0 where they are."""
    return np.asarray(np.where(squares > 0, squares, np.inf) ** -0.5)
