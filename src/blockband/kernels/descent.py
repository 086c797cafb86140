"""The loop of gradient descent."""

from blockband.kernels.arrays import Array
from blockband.kernels.jit import kernel


@kernel
def descend(path: Array, rate: float, x_mean: float, y_mean: float, xx: float, xy: float) -> None:
    """Fill the path of (slope, intercept) on from its first row."""
    slope, intercept = path[0, 0], path[0, 1]
    for epoch in range(1, len(path)):
        miss = slope * x_mean + intercept - y_mean
        slope -= 2 * rate * (slope * xx - xy + x_mean * miss)
        intercept -= 2 * rate * miss
        path[epoch, 0] = slope
        path[epoch, 1] = intercept
