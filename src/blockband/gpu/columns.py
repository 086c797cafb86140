"""Columns on a device, and the types that the kernels read them as."""

from functools import cache
from typing import Any, NamedTuple

import cupy as cp
import numpy as np

from blockband.gpu.launch import rawkernel_part
from blockband.kernels.numbers import FLOAT, SIGNED

TYPES: dict[int, Any] = {FLOAT: np.float64, SIGNED: np.int64}
_ZERO, _INFINITY = np.float64(0), np.float64(np.inf)


class Sort(NamedTuple):
    """What a kernel is compiled for, beyond its arrays' types."""

    x_kind: int
    y_kind: int | None
    weighted: bool


class DeviceRows(NamedTuple):
    """A kernel takes all three columns, so x stands in for any that its `sort` lacks."""

    sort: Sort
    x: Any
    y: Any
    weights: Any

    @classmethod
    def of(cls, x: Any, y: Any = None, weights: Any = None) -> "DeviceRows":
        sort = Sort(_kind_of(x), None if y is None else _kind_of(y), weights is not None)
        return cls(sort, x, x if y is None else y, x if weights is None else weights)

    def most_aside(self) -> int:
        """How many eight-byte values, with the room to sort them, take 8% as much as x and y."""
        return int(self.x.size * (self.x.itemsize + self.y.itemsize) // 200)


def _kind_of(values: Any) -> int:
    """As `Axis` has it."""
    return FLOAT if values.dtype.kind == "f" else SIGNED


@cache
def reader(sort: Sort) -> Any:
    """Makes `read`, which gives a row's x, its y or else 0, and its weight or else 1."""
    x_type, y_type = TYPES[sort.x_kind], TYPES[sort.y_kind or FLOAT]
    has_y, weighted = sort.y_kind is not None, sort.weighted

    @rawkernel_part
    def read(x: Any, y: Any, weights: Any, row: Any) -> Any:
        y_value = y_type(0)
        weight = cp.float64(1)
        if has_y:
            y_value = y_type(y[row])
        if weighted:
            weight = cp.float64(weights[row])
        return x_type(x[row]), y_value, weight

    return read


@rawkernel_part
def is_usable(x: Any, y: Any, weight: Any) -> Any:
    finite = cp.isfinite(cp.float64(x)) and cp.isfinite(cp.float64(y))
    return finite and weight > _ZERO and weight < _INFINITY


@rawkernel_part
def is_refused(x: Any, y: Any, weight: Any) -> Any:
    infinite = cp.isinf(cp.float64(x)) or cp.isinf(cp.float64(y))
    return infinite or weight < _ZERO or weight == _INFINITY


@rawkernel_part
def gap(value: Any, origin: Any, kind: Any) -> Any:
    """value − origin as a float, which is rounded once."""
    if kind == FLOAT:
        return cp.float64(value) - cp.float64(origin)
    if value < origin:
        return -cp.float64(cp.uint64(origin) - cp.uint64(value))
    return cp.float64(cp.uint64(value) - cp.uint64(origin))
