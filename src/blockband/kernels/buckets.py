"""Counting y in buckets of a fixed relative width.

A bucket holds the floats that round to one value of seven significant bits, which is within 2⁻⁷ of
each. The 64 buckets of one power of two form a page, and only pages that hold a value get room.
"""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.kernels.intrinsics import bits, rarely
from blockband.kernels.jit import inline, lean

_PAGE_BITS = 6
PAGE = 1 << _PAGE_BITS  # buckets
PAGES = 1 << 12  # one for each sign and exponent, in the order of their values
_DROPPED_BITS = 52 - _PAGE_BITS
_ZERO = PAGES * PAGE // 2  # the bucket of 0


@inline
def _bucket_of(value: float) -> Any:
    magnitude = (bits(abs(value)) + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS
    sign = bits(value) >> 63
    return np.uint32(((magnitude ^ sign) - sign + _ZERO) & (2 * _ZERO - 1))


def values_in(pages: Array) -> Floats:
    """What the buckets of these pages stand for."""
    steps = (pages[:, None] * PAGE + np.arange(PAGE)).ravel() - _ZERO
    return np.asarray(np.copysign((np.abs(steps) << _DROPPED_BITS).view(np.float64), steps))


@lean
def note_pages(used: Array, blocks: Array, slots: Array, y: Array, rows: Array) -> None:
    """Those of these rows. `blocks` gives each slot's block, or −1."""
    for row in rows:
        if blocks[slots[row]] >= 0:
            used[_bucket_of(y[row]) >> _PAGE_BITS] = True


@lean
def count_buckets(
    totals: Array,
    places: Array,
    blocks: Array,
    slots: Array,
    y: Array,
    weights: Array,
    left: Array,
) -> int:
    """Add rows to blocks × pages × buckets. `places` gives each page's place there, or −1.

    Rows whose page has none are listed in `left`, and their number is returned.
    """
    n_left = 0
    for i in range(len(y)):
        bucket = _bucket_of(y[i])
        block, place = blocks[np.uint32(slots[i])], places[np.uint32(bucket >> _PAGE_BITS)]
        if rarely(place < 0 and block >= 0):
            left[n_left] = i
            n_left += 1
        elif block >= 0:
            weight = weights[i] if len(weights) else 1.0
            totals[np.uint32(block), np.uint32(place), np.uint32(bucket & (PAGE - 1))] += weight
    return n_left
