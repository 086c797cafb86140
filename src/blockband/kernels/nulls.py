"""Reading floats through Arrow's validity bits."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import stretch
from blockband.kernels.jit import lean

_TILE = 1024


@lean
def copy_present(into: Array, values: Array, bits: Array, offset: int) -> None:
    """With NaN for each value whose bit, counting from `offset`, is 0."""
    for start in range(0, len(values), _TILE):
        to, own = stretch((into, values), start, start + _TILE)
        for i in range(len(own)):
            to[i] = own[i]
        first = offset + start
        marks = stretch(bits, first >> 3, (first + len(own) + 7) >> 3)
        for byte in range(len(marks)):
            if marks[byte] != 0xFF:
                base = 8 * byte - (first & 7)
                for i in range(max(base, 0), min(base + 8, len(own))):
                    to[i] = own[i] if marks[byte] >> (i - base) & 1 else np.nan
