"""Copying a small batch that is to wait, with checks to show that it cannot be refused later.

These kernels also take writable columns: making them read-only would cost as much as the copy.
"""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import prefetch, stretch
from blockband.kernels.jit import also_compiled, inline, lean

# Within this factor of 1, no values and weights can take a variance out of float64's range.
MODERATE = 1e60
_STRETCH, _AHEAD = 64, 256  # rows


@also_compiled
def is_extreme(size: Array, most: float) -> Array:
    """Of a magnitude, or an array of them. NaN is not, being only missing."""
    return (size > most) | ((size > 0) & (size < 1 / MODERATE))


@inline
def _fetch_for(values: Array, first: int) -> None:
    """Call it at each stretch. A batch may be over before the processor reads ahead by itself."""
    for i in range(first + _AHEAD if first else 0, min(first + _AHEAD + _STRETCH, len(values)), 8):
        prefetch(values, i)


@lean
def copy_pair(all_x: Array, all_y: Array, x: Array, y: Array, limits: Array, start: int) -> bool:
    """Copy rows to `start`, and say if they are moderate.

    `limits` holds the least x, the greatest x, and the greatest magnitude of y.
    """
    low, high, most = limits[0], limits[1], limits[2]
    is_wrong = False
    for first in range(0, len(x), _STRETCH):
        _fetch_for(x, first)
        _fetch_for(y, first)
        own_x, own_y = stretch((x, y), first, first + _STRETCH)
        to_x, to_y = stretch((all_x, all_y), start + first, start + first + len(own_x))
        for i in range(len(to_x)):
            to_x[i], to_y[i] = one_x, one_y = own_x[i], own_y[i]
            value = np.float64(one_x)
            is_wrong |= (value < low) | (value > high) | is_extreme(np.abs(value), MODERATE)
            is_wrong |= is_extreme(np.abs(one_y), most)
    return not is_wrong


@lean
def copy_weights(all_weights: Array, weights: Array, start: int) -> bool:
    """Likewise."""
    into = stretch(all_weights, start, start + len(weights))
    is_wrong = False
    for i in range(len(into)):
        into[i] = weight = weights[i]
        is_wrong |= (weight < 0) | is_extreme(weight, MODERATE)
    return not is_wrong


@lean
def find_codes(codes: Array, labels: Array, table: Array, lowest: int, start: int) -> bool:
    """Look whole numbers up, into codes[start:]. The table's last place is for all outside it."""
    last = np.uint64(len(table) - 1)
    signs = np.int32(0)
    for first in range(0, len(labels), _STRETCH):
        _fetch_for(labels, first)
        own = stretch(labels, first, first + _STRETCH)
        found = stretch(codes, start + first, start + first + len(own))
        for i in range(len(found)):
            found[i] = code = table[min(np.uint64(own[i] - lowest), last)]
            signs |= code
    return bool(signs >= 0)
