"""How far a smooth Gaussian curve strays anywhere, given the angles between its successive points.

It is beyond a limit somewhere only if it begins there or crosses it (Hunter, 1976), and Rice's
formula bounds the chance of each crossing. This needs no simulation, and errs on the safe side.
"""

import numpy as np

from blockband.kernels.arrays import Floats
from blockband.stats.distributions import z_limit


def angles_along(basis: Floats, covariance: Floats) -> Floats:
    """For points that have a variance, in order."""
    mapped = basis @ covariance
    roots = np.sqrt((mapped * basis).sum(axis=1))
    correlations = (mapped[1:] * basis[:-1]).sum(axis=1) / (roots[1:] * roots[:-1])
    return np.asarray(np.arccos(correlations.clip(-1, 1)))


def chance_anywhere(tail: float, angles: Floats) -> float:
    """That of passing, on one side, a limit that each point passes with the chance `tail`."""
    crossings = angles / (2 * np.pi) * np.exp(-(z_limit(min(tail, 0.5)) ** 2) / 2)
    return float(tail + np.minimum(crossings, tail).sum())


def tail_for(chance: float, angles: Floats) -> float:
    """The inverse of `chance_anywhere`, which is nearly in proportion to its tail."""
    tail = chance
    for _ in range(10):
        tail *= chance / chance_anywhere(tail, angles)
    return tail
