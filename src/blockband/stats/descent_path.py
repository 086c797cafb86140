"""Gradient descent on a line's mean squared error, which the moments determine in full."""

import math

import numpy as np

from blockband.core.states import Whole
from blockband.kernels.arrays import Floats
from blockband.kernels.descent import descend

_TOLERANCE = 1e-6


def descent_path(
    whole: Whole, rate: float, epochs: int, start: tuple[float, float]
) -> tuple[Floats, Floats, bool]:
    """The slope and intercept at each epoch, the loss there, and whether they converged."""
    x_mean, y_mean = whole.x_mean, whole.y_mean
    # The loss is quadratic, so its steepest curvature says beforehand whether steps will grow.
    trace = whole.xx + x_mean**2 + 1
    highest = 2 / (trace + math.sqrt(max(trace * trace - 4 * whole.xx, 0)))
    if rate >= highest:
        raise ValueError(f"gradient descent diverges at rate={rate:g}; use less than {highest:.4g}")
    path = np.empty((epochs + 1, 2))
    path[0] = start
    descend(path, rate, x_mean, y_mean, whole.xx, whole.xy)
    slopes, intercepts = path.T
    best = whole.xy / whole.xx if whole.xx else 0.0
    excess = whole.xx * (slopes - best) ** 2 + (slopes * x_mean + intercepts - y_mean) ** 2
    converged = bool(excess[-1] <= _TOLERANCE**2 * (whole.yy or y_mean**2 or 1))
    return path, excess + whole.residual, converged
