"""A value's place among sorted cuts, in a step or two rather than a whole binary search.

A rough map takes values, in order, to buckets that hold few cuts each, and a guide gives each
bucket's first cut. Cuts that the map does not suit cost only more steps.
"""

from typing import Any

import cupy as cp
import numpy as np
from cupyx import jit

from blockband.gpu import sizes
from blockband.gpu.columns import gap
from blockband.gpu.launch import rawkernel_part

_NARROWEST, _WIDEST = np.float64(1e-300), np.float64(1e300)


@rawkernel_part
def end_of(value: Any, values: Any, low: Any, high: Any, with_equals: Any) -> Any:
    """The first place in sorted values[low:high] past all that are less, and perhaps its equals."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] <= value if with_equals else values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@rawkernel_part
def _bucket(value: Any, middle: Any, scale: Any, kind: Any) -> Any:
    """t/(1 + |t|) is near enough the shape of most distributions, heavy tails and all."""
    t = cp.float32(gap(value, middle, kind) * scale)
    half = sizes.GUIDE // 2 - 1
    # In this form, no rounding can break the order.
    from_end = cp.int32(cp.float32(half) / (1 + cp.absolute(t)))
    return from_end if t < 0 else 2 * half - from_end


@rawkernel_part
def load_cuts(cuts: Any, guide: Any, given: Any, first: Any, count: Any, kind: Any) -> Any:
    """Copy given[first:][:count], fill the guide to them, and return its middle and scale."""
    spread = gap(given[first + (3 * count >> 2)], given[first + (count >> 2)], kind)
    middle, scale = given[first + (count >> 1)], 1 / min(max(spread, _NARROWEST), _WIDEST)
    for i in range(cp.int32(jit.threadIdx.x), count + 1, cp.int32(jit.blockDim.x)):
        low, high = cp.int32(0), cp.int32(sizes.GUIDE)
        if i > 0:
            low = _bucket(given[first + i - 1], middle, scale, kind) + 1
        if i < count:
            cuts[i] = given[first + i]
            high = _bucket(cuts[i], middle, scale, kind) + 1
        for bucket in range(low, high):
            guide[bucket] = cp.int16(i)
    return middle, scale


@rawkernel_part
def place_of(value: Any, cuts: Any, guide: Any, middle: Any, scale: Any, kind: Any) -> Any:
    """How many of the cuts a finite value has reached."""
    bucket = _bucket(value, middle, scale, kind)
    return end_of(value, cuts, cp.int32(guide[bucket]), cp.int32(guide[bucket + 1]), True)
