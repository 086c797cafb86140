"""The types of what callers give, for editors and type checkers."""

import datetime as dt
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from blockband.inputs.lazy_tables import LazyTable
from blockband.kernels.arrays import Array


class SupportsArray(Protocol):
    """A NumPy array, a series or table of pandas, Polars or PyArrow, or a Dask collection."""

    def __array__(self) -> Array: ...


class ByName(Protocol):
    """A dataframe or a query, a mapping, a structured array, or a tuple of arrays."""

    def __getitem__(self, name: Any, /) -> object: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class ArrowDataset(Protocol):
    def to_batches(self) -> object: ...


Frame: TypeAlias = ByName | ArrowStream | ArrowDataset | LazyTable
Scalar: TypeAlias = float | np.number[Any] | dt.date | dt.timedelta | np.datetime64 | np.timedelta64
Name: TypeAlias = str | int
Values: TypeAlias = SupportsArray | Sequence[Hashable]
ColumnLike: TypeAlias = Values | Name  # the values themselves, or their name in `data`
ManyColumns: TypeAlias = Sequence[ColumnLike] | Mapping[str, Values] | SupportsArray
ColumnOrMany: TypeAlias = ColumnLike | ManyColumns
