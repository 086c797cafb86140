"""Exact ordering and subtraction, alike for float64, int64 and uint64."""

from typing import Any

import numpy as np

from blockband.kernels.arrays import Array, Number
from blockband.kernels.intrinsics import bits, by_type, from_bits
from blockband.kernels.jit import also_compiled, inline, kernel

LOWEST_KEY = -(2**63)
HIGHEST_KEY = 2**63 - 1


@inline
def _float_key(value: float) -> Any:
    magnitude = bits(abs(value))
    return -magnitude if bits(value) < 0 else magnitude


@inline
def _signed_key(value: int) -> Any:
    return value


@inline
def _unsigned_key(value: int) -> Any:
    return bits(value) ^ LOWEST_KEY


key_of = by_type(float64=_float_key, int64=_signed_key, uint64=_unsigned_key)
"""An int64 that orders as the value does; −0.0 and 0.0 share one."""


@also_compiled
def flipped(key: Any) -> Any:
    """Keys in reverse order, so that one minimum serves for both extremes. It undoes itself."""
    return ~key


@kernel
def fill_keys(keys: Array, values: Array) -> None:
    for i in range(len(values)):
        keys[i] = key_of(values[i])


def values_of(keys: Array, dtype: np.dtype[Any]) -> Array:
    """The inverse of `fill_keys`."""
    if dtype.kind == "f":
        return np.asarray(np.copysign(np.abs(keys).view(np.float64), keys))
    return (keys ^ LOWEST_KEY if dtype.kind == "u" else keys.copy()).view(dtype)


@inline
def _float_deviation(value: float, pivot: float) -> float:
    return value - pivot


@inline
def _integer_deviation(value: int, pivot: int) -> float:
    # In halves, so that it cannot overflow and is rounded once.
    a, b = key_of(value), key_of(pivot)
    return float((a >> 32) - (b >> 32)) * 2.0**32 + float((a & 0xFFFFFFFF) - (b & 0xFFFFFFFF))


deviation = by_type(float64=_float_deviation, other=_integer_deviation)
"""value − pivot, as a float."""


@inline
def _float_moved(pivot: float, step: float) -> float:
    return pivot + step


@inline
def _integer_moved(pivot: int, step: float) -> Number:
    return from_bits(bits(pivot) + np.int64(max(-9e18, min(step, 9e18))), pivot)


moved = by_type(float64=_float_moved, other=_integer_moved)
"""A number of the pivot's own type near pivot + step."""


@inline
def _nearest_float(like: float, origin: float, offset: float) -> float:
    return origin


@inline
def _nearest_integer(like: int, origin: float, offset: float) -> Number:
    half = moved(from_bits(0, like), origin / 2)  # which fits an int64 even if the whole does not
    whole = from_bits(2 * bits(half), like)
    return moved(whole, (origin - float(whole)) + offset)


nearest = by_type(float64=_nearest_float, other=_nearest_integer)
"""A number of the same type as `like`, near origin + offset."""


@inline
def _float_parts(value: float) -> tuple[float, float]:
    return value, 0.0


@inline
def _integer_parts(value: int) -> tuple[float, float]:
    low = bits(value) & 0x7FF
    return two_sum(float(from_bits(bits(value) - low, value)), float(low))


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
