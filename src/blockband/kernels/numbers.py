"""Exact ordering and subtraction, alike for float64, int64 and uint64.

Kernels take any such column as *raw* numbers: its bits typed as float64, beside its kind. So they
are compiled once for all three.
"""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array, Number
from blockband.kernels.intrinsics import bits, by_type, from_bits
from blockband.kernels.jit import also_compiled, inline, lean

LOWEST_KEY = -(2**63)
HIGHEST_KEY = 2**63 - 1
FLOAT, SIGNED, UNSIGNED, TIMED = range(4)  # a time is signed, and its lowest value means NaT
_KINDS = {"f": FLOAT, "i": SIGNED, "u": UNSIGNED}
_LOW_HALF = 2**32 - 1


def as_raw(values: Array) -> tuple[Array, int]:
    kind = _KINDS[values.dtype.kind]
    return values if kind == FLOAT else values.view(np.float64), kind


def _frozen_raw(values: Array) -> tuple[Array, int]:
    values = np.ascontiguousarray(values).view()
    values.setflags(write=False)
    return as_raw(values)


@inline
def key_of(raw: Number, kind: int) -> Any:
    """An int64 that orders as the value does; −0.0 and 0.0 share one."""
    sign = (bits(raw) >> 63) & -np.int64(kind == FLOAT)
    return ((bits(raw) ^ (sign & HIGHEST_KEY)) - sign) ^ (LOWEST_KEY if kind == UNSIGNED else 0)


@also_compiled
def flipped(key: Any) -> Any:
    """Keys in reverse order, so that one minimum serves for both extremes. It undoes itself."""
    return ~key


@lean
def _fill_keys(keys: Array, raw: Array, kind: int) -> None:
    for i in range(len(raw)):
        keys[i] = key_of(raw[i], kind)


def keys_of(values: Array) -> Array:
    keys = np.empty(len(values), np.int64)
    _fill_keys(keys, *_frozen_raw(values))
    return keys


def values_of(keys: Array, dtype: np.dtype[Any]) -> Array:
    """The inverse of `keys_of`."""
    if dtype.kind == "f":
        return np.asarray(np.copysign(np.abs(keys).view(np.float64), keys))
    return (keys ^ LOWEST_KEY if dtype.kind == "u" else keys.copy()).view(dtype)


@inline
def float_at(key: int) -> Any:
    """The float that has this key."""
    return from_bits(abs(key) | (key & LOWEST_KEY), 0.0)


@inline
def _halves(key: int) -> tuple[float, float]:
    """Two floats whose sum is the key, by steps that vectorise on any processor."""
    high = from_bits(((key ^ LOWEST_KEY) >> 32) & _LOW_HALF | bits(2.0**84), 0.0)
    low = from_bits(key & _LOW_HALF | bits(2.0**52), 0.0)
    return high - (2.0**84 + 2.0**63), low - 2.0**52


@inline
def key_gap(key: int, origin: int) -> float:
    """key − origin, which cannot overflow and is rounded once."""
    high, low = _halves(key)
    origin_high, origin_low = _halves(origin)
    return (high - origin_high) + (low - origin_low)


@inline
def integer_at(key: int, kind: int) -> tuple[float, float]:
    """The integer that has this key, as its nearest float and the exact remainder."""
    high, low = _halves(key)
    return two_sum(high + (2.0**63 if kind == UNSIGNED else 0.0), low)


@inline
def fill_offsets(into: Array, raw: Array, kind: int, origin: int) -> tuple[int, int]:
    """Write the keys as floats, less the key `origin`, and return the least and greatest keys."""
    low = high = key_of(raw[0], kind)
    for i in range(len(raw)):
        key = key_of(raw[i], kind)
        into[i] = key_gap(key, origin)
        low, high = min(low, key), max(high, key)
    return low, high


@lean
def _fill_offsets(into: Array, raw: Array, kind: int, origin: int) -> None:
    if len(raw):
        fill_offsets(into, raw, kind, origin)


def offsets_of(values: Array, origin: int) -> Array:
    """As `fill_offsets` writes them."""
    offsets = np.empty(len(values))
    _fill_offsets(offsets, *_frozen_raw(values), origin)
    return offsets


# The rest serve kernels that are compiled for each type of column.


@inline
def _kind_of(integer: Number) -> int:
    return UNSIGNED if from_bits(-1, integer) > 0 else SIGNED


@inline
def _float_deviation(value: float, pivot: float) -> float:
    return value - pivot


@inline
def _integer_deviation(value: int, pivot: int) -> float:
    return key_gap(key_of(value, _kind_of(value)), key_of(pivot, _kind_of(pivot)))


deviation = by_type(float64=_float_deviation, other=_integer_deviation)
"""value − pivot, as a float."""


@inline
def _moved(pivot: int, step: float) -> Number:
    return from_bits(bits(pivot) + np.int64(max(-9e18, min(step, 9e18))), pivot)


@inline
def _nearest_float(like: float, origin: float, offset: float) -> float:
    return origin


@inline
def _nearest_integer(like: int, origin: float, offset: float) -> Number:
    half = _moved(from_bits(0, like), origin / 2)  # which fits an int64 even if the whole does not
    whole = from_bits(2 * bits(half), like)
    return _moved(whole, (origin - float(whole)) + offset)


nearest = by_type(float64=_nearest_float, other=_nearest_integer)
"""A number of the same type as `like`, near origin + offset."""


@inline
def _float_parts(value: float) -> tuple[float, float]:
    return value, 0.0


@inline
def _integer_parts(value: int) -> tuple[float, float]:
    return integer_at(key_of(value, _kind_of(value)), _kind_of(value))


exact_parts = by_type(float64=_float_parts, other=_integer_parts)
"""Two floats whose sum is exactly the value."""


@inline
def two_sum(a: float, b: float) -> tuple[float, float]:
    """a + b as its nearest float and the exact remainder (Knuth)."""
    total = a + b
    b_seen = total - a
    return total, (a - (total - b_seen)) + (b - b_seen)


@inline
def shifted(origin: float, offset: float, step: float) -> tuple[float, float]:
    """Move a mean that is kept as an origin plus a small offset."""
    origin, remainder = two_sum(origin, step)
    return two_sum(origin, offset + remainder)
