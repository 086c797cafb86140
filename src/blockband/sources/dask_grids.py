"""Dask's arrays of several dimensions, and xarray's of any, as one partition to a block."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, product
from typing import Any

import dask
import numpy as np

from blockband.inputs.arrays import has_dimensions
from blockband.inputs.grids import fullest

Chunks = dict[Any, tuple[int, ...]]  # the blocks' lengths along each dimension


def blocks_of(columns: Sequence[tuple[Any, str]]) -> tuple[list[Any], tuple[Any, ...]]:
    """For each block a tuple of all the columns' parts, and then such a tuple without rows."""
    full = fullest(columns)
    if len(columns) == 1 and full.ndim > 1:
        raise ValueError(f"{columns[0][1]} must be one-dimensional, but its shape is {full.shape}")
    dims = full.dims if has_dimensions(full) else range(full.ndim)
    chunks: Chunks = {dim: (size,) for dim, size in zip(dims, full.shape, strict=True)}
    arrays = [_Array(values, tuple(dims)) for values, _ in columns]
    for array in reversed(arrays):
        chunks |= array.chunks
    parts = list(zip(*(array.parts(chunks) for array in arrays), strict=True))
    return parts, tuple(array.without_rows() for array in arrays)


class _Array:
    """One column, in memory or not. Its coordinates have been checked, so no task carries them."""

    def __init__(self, values: Any, dims: tuple[Any, ...]) -> None:
        self._dims = dims
        self._dress: Any = _as_it_is
        if has_dimensions(values):
            self._dims = values.dims
            name = getattr(values, "name", None)
            self._dress = partial(_as_xarray, values.dims, name, values.attrs)
            values = getattr(values, "variable", values).to_base_variable().data
        self._values = values
        self._is_lazy = dask.is_dask_collection(values)
        self.chunks: Chunks = {}
        if self._is_lazy:
            self.chunks = dict(zip(self._dims, values.chunks, strict=True))

    def parts(self, chunks: Chunks) -> Iterator[Any]:
        own = [chunks[dim] for dim in self._dims]
        blocks = self._values.rechunk(own).to_delayed() if self._is_lazy else self._cut(own)
        for numbers in product(*(range(len(lengths)) for lengths in chunks.values())):
            place = dict(zip(chunks, numbers, strict=True))
            yield dask.delayed(self._dress)(blocks[tuple(place[dim] for dim in self._dims)])

    def _cut(self, chunks: list[tuple[int, ...]]) -> dict[tuple[int, ...], Any]:
        ends = (np.cumsum([0, *lengths]).tolist() for lengths in chunks)
        stretches = [[slice(*pair) for pair in pairwise(own)] for own in ends]
        places = np.ndindex(*map(len, chunks))
        parts = (dask.delayed(self._within(own), traverse=False) for own in product(*stretches))
        return dict(zip(places, parts, strict=True))

    def _within(self, slices: tuple[slice, ...]) -> Any:
        return self._values[slices[0] if len(slices) == 1 else slices]

    def without_rows(self) -> Any:
        nothing = (slice(0),) * len(self._dims)
        return self._dress(self._values._meta if self._is_lazy else self._within(nothing))


def _as_it_is(block: Any) -> Any:
    return block


def _as_xarray(dims: tuple[Any, ...], name: Any, attrs: Any, block: Any) -> Any:
    import xarray as xr

    return xr.DataArray(xr.Variable(dims, block, attrs), name=name)
