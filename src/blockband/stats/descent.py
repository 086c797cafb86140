"""Gradient descent on a line's mean squared error, which the moments determine in full."""

import math
from dataclasses import dataclass

import numpy as np

from blockband.arrays import Floats
from blockband.kernels.descent import descend
from blockband.moments import Blocks

_TOLERANCE = 1e-6


@dataclass(frozen=True, repr=False, eq=False)
class Descent:
    """Where gradient descent ended, and how it got there."""

    slope: float
    intercept: float
    path: Floats  # the slope and intercept at the start and after each epoch
    loss: Floats  # the mean squared error at the same points
    converged: bool  # whether the line is within 1e-6 of y's spread of the least-squares one

    def __repr__(self) -> str:
        verdict = "converged" if self.converged else "not converged"
        return (
            f"Gradient descent, {len(self.path) - 1:,} epochs: {verdict}\n"
            f"  slope {self.slope:.6g}, intercept {self.intercept:.6g}, loss {self.loss[-1]:.6g}"
        )


def run_descent(whole: Blocks, rate: float, epochs: int, start: tuple[float, float]) -> Descent:
    state = whole.states[0]
    x_mean, y_mean, xx, xy = (float(state[name]) for name in ("x_origin", "y_origin", "xx", "xy"))
    # The loss is quadratic, so its steepest curvature says beforehand whether steps will grow.
    trace = xx + x_mean**2 + 1
    highest = 2 / (trace + math.sqrt(max(trace * trace - 4 * xx, 0)))
    if rate >= highest:
        raise ValueError(f"gradient descent diverges at rate={rate:g}; use less than {highest:.4g}")
    path = np.empty((epochs + 1, 2))
    path[0] = start
    descend(path, rate, x_mean, y_mean, xx, xy)
    slopes, intercepts = path.T
    best = xy / xx if xx else 0.0
    excess = xx * (slopes - best) ** 2 + (slopes * x_mean + intercepts - y_mean) ** 2
    converged = bool(excess[-1] <= _TOLERANCE**2 * (state["yy"] or y_mean**2 or 1))
    loss = excess + state["residual"]
    return Descent(float(slopes[-1]), float(intercepts[-1]), path, loss, converged)
