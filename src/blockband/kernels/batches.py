"""Copying a small batch that is to wait, with checks to show that it cannot be refused later.

These kernels also take writable columns: making them read-only would cost as much as the copy.
"""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import prefetch, stretch
from blockband.kernels.jit import also_compiled, inline, lean

# Within this factor of 1, no values and weights can take a variance out of float64's range.
MODERATE = 1e60


@also_compiled
def is_extreme(size: Array, most: float) -> Array:
    """Of a magnitude, or an array of them. NaN is not, being only missing."""
    return (size > most) | ((size > 0) & (size < 1 / MODERATE))


@inline
def _fetch_start(values: Array) -> None:
    """A short batch would be over before the processor began to read ahead by itself."""
    for i in range(0, min(len(values), 1024), 8):
        prefetch(values, i)


@lean
def copy_pair(all_x: Array, all_y: Array, x: Array, y: Array, limits: Array, start: int) -> bool:
    """Copy rows to `start`, and say if they are moderate.

    `limits` holds the least x, the greatest x, and the greatest magnitude of y.
    """
    low, high, most = limits[0], limits[1], limits[2]
    to_x, to_y = stretch((all_x, all_y), start, start + len(x))
    _fetch_start(x)
    _fetch_start(y)
    is_wrong = False
    for i in range(len(to_x)):
        own_x, own_y = x[i], y[i]
        to_x[i], to_y[i] = own_x, own_y
        value = np.float64(own_x)
        is_wrong |= (value < low) | (value > high) | is_extreme(np.abs(value), MODERATE)
        is_wrong |= is_extreme(np.abs(own_y), most)
    return not is_wrong


@lean
def copy_weights(all_weights: Array, weights: Array, start: int) -> bool:
    """Likewise."""
    into = stretch(all_weights, start, start + len(weights))
    _fetch_start(weights)
    is_wrong = False
    for i in range(len(into)):
        into[i] = weight = weights[i]
        is_wrong |= (weight < 0) | is_extreme(weight, MODERATE)
    return not is_wrong


@lean
def find_codes(codes: Array, labels: Array, table: Array, lowest: int, start: int) -> bool:
    """Look whole numbers up, into codes[start:]. The table's last place is for all outside it."""
    last = np.uint64(len(table) - 1)
    found = stretch(codes, start, start + len(labels))
    _fetch_start(labels)
    for i in range(len(found)):
        found[i] = table[min(np.uint64(labels[i] - lowest), last)]
    signs = np.int32(0)
    for i in range(len(found)):
        signs |= found[i]
    return bool(signs >= 0)
