"""The number of blocks whose step function has the least integrated squared error."""

import math

import numpy as np

from blockband.core.blocks import Blocks
from blockband.kernels.arrays import Array

MOST_AUTO_BLOCKS = 1000
_LEAST_ROWS = 5  # in each block


def pilot_counts(sizes: Array) -> Array:
    """Coarse enough that neighbouring means give slopes, and not mostly noise."""
    return np.asarray(np.clip(np.minimum(2 * sizes**0.25, sizes // 4), 1, 200).astype(np.int64))


def best_count(pilot: Blocks) -> int:
    """J = ⌈(2B/V)^⅓⌉, where the error with J blocks is about B/J² + V·J."""
    n = int(pilot.count.sum())
    most = max(min(n // _LEAST_ROWS, MOST_AUTO_BLOCKS), 1)
    count = len(pilot)
    if count < 2:
        return min(2, most)
    x, y = pilot.relative("x"), pilot.relative("y")
    low, high = np.maximum(np.arange(count) - 1, 0), np.minimum(np.arange(count) + 1, count - 1)
    run = x[high] - x[low]
    slopes = (y[high] - y[low]) / np.where(run > 0, run, np.inf)
    share = pilot.weight / pilot.weight.sum()
    bias = count**2 * float(share @ (slopes**2 * pilot.xx))
    noise = np.diag(pilot.errors[0].covariance) if pilot.errors else pilot.mean_variance
    # The trend within a pilot block is bias, which finer blocks remove; it is not noise.
    noise = noise * pilot.unexplained
    variance = float(share @ np.nan_to_num(noise)) / count
    if not pilot.yy.any() and not y.any():
        return min(2, most)
    best = (2 * bias / variance) ** (1 / 3) if variance > 0 else math.inf
    # Tied x has no spread within its blocks to measure bias by, so it keeps its distinct values.
    least = 2 if pilot.xx.any() else int(pilot_counts(np.array([n]))[0])
    return min(max(math.ceil(min(best, most) - 1e-9), least), most)
