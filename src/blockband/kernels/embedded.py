"""`block_moments`, for use inside other people's compiled functions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from blockband.kernels.arrays import Array
from blockband.kernels.direct import UNMEASURED, measure_rows_within
from blockband.kernels.intrinsics import as_floats, readonly
from blockband.kernels.jit import also_compiled, kernel
from blockband.kernels.numbers import as_raw
from blockband.kernels.rows import Columns
from blockband.kernels.state import FITS, STATE

# What `_fill` gives in place of a number of blocks.
_INFINITE = -1
_OVERFLOWS = -2
_FAULTS = {
    _INFINITE: "x or y holds inf; remove those rows or make them NaN",
    _OVERFLOWS: "the square of x's or y's spread does not fit float64; rescale it",
}


class BlockMoments(NamedTuple):
    """A named tuple of a `Summary`'s count, x_mean, y_mean, x_var, y_var and xy_cov."""

    count: Array  # type: ignore[assignment]
    x_mean: Array
    y_mean: Array
    x_var: Array
    y_var: Array
    xy_cov: Array


def block_moments(x: Array, y: Array, blocks: int) -> BlockMoments:
    """The moments of equal-count blocks, on one thread; callable inside an @njit function.

    Ties are kept together and rows with NaN are dropped. Fewer than two rows to a block give no
    blocks. From Python inf is refused; compiled, it gives no blocks, since `prange` loses errors.

    Args:
        x: A 1-D array of floats, integers or booleans.
        y: Likewise.
        blocks: How many.

    Returns:
        The count, means, variances and covariance of each block.

    Examples:
        >>> bb.kernels.block_moments(x, y, 2).count
        array([500, 500])
    """
    x, y = _plain(x), _plain(y)
    if x.ndim != 1 or y.ndim != 1:
        raise ValueError("x and y must be one-dimensional")
    if isinstance(blocks, bool) or not isinstance(blocks, int | np.integer):
        raise TypeError(f"blocks must be an integer, not {blocks!r}")
    if blocks < 1:
        raise ValueError(f"blocks must be at least 1, not {blocks}")
    moments, outcome = _measure(_widened(x), _widened(y), min(int(blocks), len(x)))
    if outcome in _FAULTS:
        raise ValueError(_FAULTS[outcome])
    return moments


def _plain(values: Any) -> Array:
    """Refuse whatever may have a mask, nulls, an index or coordinates, which would be ignored."""
    if isinstance(values, np.ndarray | Sequence) and not hasattr(values, "mask"):
        array = np.asarray(values)
        if array.dtype.kind in "fiub":
            return array
    raise TypeError(
        f"block_moments takes plain numeric NumPy arrays, and this {type(values).__name__} "
        "is not one; summarize takes other kinds"
    )


@overload(block_moments)  # type: ignore[untyped-decorator]
def _block_moments_compiled(x: Any, y: Any, blocks: Any) -> Any:
    def implementation(x: Any, y: Any, blocks: Any) -> Any:
        count: Any = np.int64(blocks)  # one compile for every kind of integer
        return _measure(_widened(x), _widened(y), count)[0]

    columns = all(isinstance(a, types.Array) and a.ndim == 1 for a in (x, y))
    return implementation if columns and isinstance(blocks, types.Integer) else None


def _widened(values: Array) -> Array:
    """A contiguous read-only column of a type that the kernels are compiled for."""
    wide = values.dtype.kind in "iu" and values.itemsize == 8
    result = np.ascontiguousarray(values, values.dtype.kind + "8" if wide else "f8").view()
    result.setflags(write=False)
    return result


@overload(_widened)  # type: ignore[untyped-decorator]
def _widened_compiled(values: Any) -> Any:
    def as_it_is(values: Any) -> Any:
        return readonly(np.ascontiguousarray(values))

    def converted(values: Any) -> Any:
        return readonly(np.ascontiguousarray(values.astype(np.float64)))

    if values.dtype in (types.float64, types.int64, types.uint64):
        return as_it_is
    return (
        converted if isinstance(values.dtype, types.Float | types.Integer | types.Boolean) else None
    )


@overload(as_raw)  # type: ignore[untyped-decorator]
def _as_raw_compiled(values: Any) -> Any:
    kind = as_raw(np.empty(0, str(values.dtype)))[1]

    def implementation(values: Any) -> Any:
        return as_floats(values), np.int64(kind)

    return implementation


@also_compiled
def _measure(x: Array, y: Array, blocks: int) -> tuple[BlockMoments, int]:
    # The tuple is built out here because a kernel that returns one cannot be interrupted cleanly.
    room = max(min(blocks, len(x) // 2), 0)
    count = np.empty(room, np.int64)
    fields = np.empty((5, room))
    columns = Columns(*as_raw(x), *as_raw(y), as_raw(y[:0])[0])
    outcome = _fill(count, fields, columns, blocks)
    n = max(outcome, 0)
    moments = BlockMoments(
        count[:n], fields[0][:n], fields[1][:n], fields[2][:n], fields[3][:n], fields[4][:n]
    )
    return moments, outcome


@kernel
def _fill(count: Array, fields: Array, columns: Columns, blocks: int) -> int:
    x = columns.x
    if len(x) != len(columns.y):
        raise ValueError("x and y must have the same length")
    if len(x) >= 2**31:
        raise ValueError("block_moments takes fewer than 2**31 rows; summarize has no such limit")
    order = np.empty(len(x), np.int32)
    states = np.empty(max(len(count), 1), STATE)
    states.view(np.uint8)[:] = 0
    no = len(x) < 0  # a literal would compile the callee a second time
    n, filled, fault = measure_rows_within(states, order, columns, len(states), no)
    if n == UNMEASURED:
        return _INFINITE
    if not 1 <= blocks <= n // 2:
        return 0
    if fault != FITS:
        return _OVERFLOWS
    for i in range(filled):
        state = states[i]
        unbiased = state.count / (state.count - 1) if state.count > 1 else np.nan
        count[i], fields[0, i], fields[1, i] = state.count, state.x_origin, state.y_origin
        fields[2, i], fields[3, i] = state.xx * unbiased, state.yy * unbiased
        fields[4, i] = state.xy * unbiased
    return filled
