"""Checks on a small batch that is to wait, which must show that it cannot be refused later."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import also_compiled, kernel

# Within this factor of 1, no values and weights can take a variance out of float64's range.
MODERATE = 1e60


@also_compiled
def is_extreme(size: Array, most: float) -> Array:
    """Of a magnitude, or an array of them. NaN is not, being only missing."""
    return (size > most) | ((size > 0) & (size < 1 / MODERATE))


@kernel
def is_moderate(x: Array, y: Array, weights: Array, limits: Array, start: int, stop: int) -> bool:
    """`limits` holds the least x, the greatest x, and the greatest magnitude of y."""
    low, high, most = limits[0], limits[1], limits[2]
    x, y, weights = x[start:stop], y[start:stop], weights[start:stop]
    faults = 0
    for i in range(len(x)):
        value = np.float64(x[i])
        wrong = (value < low) | (value > high) | is_extreme(np.abs(value), MODERATE)
        faults += int(wrong | is_extreme(np.abs(y[i]), most))
    for i in range(len(weights)):
        faults += int((weights[i] < 0) | is_extreme(weights[i], MODERATE))
    return faults == 0


@kernel
def find_codes(codes: Array, labels: Array, table: Array, lowest: int, start: int, n: int) -> bool:
    """Look n whole numbers up, into codes[start:]. The table's last place is for all outside it."""
    last = np.uint64(len(table) - 1)
    found = codes[start : start + n]
    least = 0
    for i in range(len(found)):
        found[i] = table[min(np.uint64(labels[i] - lowest), last)]
        least = min(least, found[i])
    return least >= 0
