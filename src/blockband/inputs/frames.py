"""Columns of pandas, Polars and PyArrow, without a copy where their layout allows."""

import difflib
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from blockband.arrays import Array
from blockband.inputs.column import Column, Pieces

_SERIES = {"Series", "Index", "ChunkedArray", "Array", "ExtensionArray"}
_LIBRARIES = {"pandas", "polars", "pyarrow", "narwhals"}
_SMALL_PIECE = 1 << 14  # chunks shorter than this, on average, are quicker joined


def _library(value: Any) -> str:
    """Which dataframe library's class this is, found without importing any."""
    modules = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((module for module in modules if module in _LIBRARIES), "")


def is_series(values: Any) -> bool:
    return bool(_library(values)) and any(k.__name__ in _SERIES for k in type(values).__mro__)


def is_table(values: Any) -> bool:
    """Whether this holds columns by name."""
    return isinstance(values, Mapping) or (
        hasattr(type(values), "columns") and getattr(values, "ndim", 2) == 2
    )


def series_name(values: Any) -> str:
    name = getattr(values, "name", None)
    return "" if name is None else str(name)


def _narwhals(values: Any) -> Any:
    import narwhals

    if _library(values) == "pyarrow" and not hasattr(values, "chunks"):
        import pyarrow

        values = pyarrow.chunked_array([values])
    elif _library(values) == "pandas" and not hasattr(values, "iloc"):
        import pandas

        values = pandas.Series(getattr(values, "to_flat_index", lambda: values)())
    return narwhals.from_native(values, series_only=True)


def is_wide(values: Any) -> bool:
    """Whether it holds decimals or integers that NumPy has no type for."""
    import narwhals as nw

    plain = isinstance(getattr(values, "dtype", None), np.dtype)
    return not plain and _narwhals(values).dtype in (nw.Decimal, nw.Int128, nw.UInt128)


def series_items(values: Any) -> list[Any]:
    return list(_narwhals(values).to_list())


def series_column(values: Any, name: str) -> Column:
    import narwhals as nw

    if isinstance(getattr(values, "dtype", None), np.dtype):
        return Column(name, values.to_numpy())
    series = _narwhals(values)
    dtype = series.dtype
    if is_wide(series):
        series, dtype = series.cast(nw.Float64), nw.Float64()
    tz = getattr(dtype, "time_zone", None)
    if tz and _library(values) == "pandas":
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    mask = None
    if (dtype.is_integer() or dtype == nw.Boolean) and series.null_count():
        mask = series.is_null().to_numpy()
        series = series.fill_null(0 if dtype.is_integer() else False)
    return Column(name, _unpacked(series), mask, tz)


def _unpacked(series: Any) -> Array | Pieces:
    native = series.to_native()
    chunks = getattr(native, "chunks", None) or getattr(native, "get_chunks", list)()
    if len(chunks) < 2 or len(series) < _SMALL_PIECE * len(chunks) or not _is_plain(series.dtype):
        return np.asarray(series.to_numpy())
    return Pieces([np.asarray(chunk) for chunk in chunks if len(chunk)])


def _is_plain(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype.is_temporal())


def series_codes(values: Any) -> tuple[Array, list[Hashable], bool] | None:
    """Text or categories as codes (−1 if null), their labels, and whether that order is meant.

    Each library's own encoder does the work. Other types give None.
    """
    import narwhals as nw

    series = _narwhals(values)
    native = series.to_native()
    declared = series.dtype in (nw.Categorical, nw.Enum)
    if not declared and series.dtype != nw.String:
        return None
    if _library(native) == "pandas":
        if hasattr(native.dtype, "categories"):
            return native.cat.codes.to_numpy(), native.cat.categories.tolist(), True
        codes, labels = native.factorize()
        return codes, labels.tolist(), False
    if _library(native) == "pyarrow":
        encoded = (native if declared else native.dictionary_encode()).combine_chunks()
        codes = encoded.indices.cast("int32").fill_null(-1).to_numpy()
        return codes, encoded.dictionary.to_pylist(), encoded.type.ordered
    if series.dtype != nw.Enum:
        present = series.drop_nulls().unique().cast(nw.String).to_list()
        native = series.cast(nw.Enum(sorted(present))).to_native()
    codes = nw.from_native(native.to_physical(), series_only=True).cast(nw.Int32).fill_null(-1)
    return codes.to_numpy(), native.dtype.categories.to_list(), True


def column_names(data: Any) -> list[Any]:
    """The names in a dataframe, mapping or structured array."""
    if isinstance(data, Mapping):
        return list(data)
    if isinstance(data, tuple | list):
        first = data[0] if data else []
        if (
            not hasattr(first, "shape")
            and not is_series(first)
            and (isinstance(data, list) or not isinstance(first, list))
        ):
            raise TypeError(
                "a list or tuple of rows cannot be told from one of columns; "
                "give a tuple of arrays, or a dataframe"
            )
        return list(range(len(data)))
    if getattr(getattr(data, "dtype", None), "names", None):
        return list(data.dtype.names)
    if hasattr(data, "collect"):
        raise TypeError("data is a lazy frame; collect() it, or use summarize_chunks")
    if not hasattr(data, "columns"):
        raise TypeError(f"data must be a dataframe or a mapping, not {type(data).__name__}")
    return list(getattr(data, "column_names", None) or data.columns)


def unknown_name(name: Any, names: Iterable[Any]) -> ValueError:
    known = [str(other) for other in names]
    folded = {other.casefold(): other for other in known}
    near = [folded[match] for match in difflib.get_close_matches(str(name).casefold(), folded)]
    listed = ", ".join(map(repr, near or known[:20])) + (", …" if not near and known[20:] else "")
    hint = f"did you mean {listed}?" if near else f"the columns are {listed}"
    return ValueError(f"no column is named {name!r}; {hint}")
