"""Columns of pandas, Polars and PyArrow, without a copy where their layout allows."""

from typing import Any

import numpy as np

from blockband.core.zones import zone_name
from blockband.inputs.column import SMALL_PIECE, Column, Pieces, as_one
from blockband.inputs.encoded import declared_categories, is_categorical, series_codes
from blockband.inputs.libraries import as_numpy, has_arrow, in_narwhals, library_of
from blockband.inputs.nullable import Nullable
from blockband.kernels.arrays import Array

# The names that Polars and Arrow give to the types that NumPy shares with them.
_FLOATS = {"Float64", "Float32", "double", "float"}
_INTEGERS = {f"{kind}{bits}" for kind in ("Int", "UInt", "int", "uint") for bits in (8, 16, 32, 64)}
_FEW_FLOATS = 1 << 14  # up to which their own library fills nulls the quickest


def _categories_as_values(series: Any, name: str) -> Column | None:
    """The libraries' own conversions lose a null among the codes, or round integers beside one."""
    if library_of(native := series.to_native()) == "polars" or not is_categorical(series):
        return None
    codes, categories, _ = declared_categories(native)
    column = series_column(categories, name)
    if not len(column):
        return Column(name, np.full(len(codes), np.nan))
    missing = np.append(column.missing(), True)[codes]
    return Column(name, column.values[:][codes], missing if missing.any() else None, column.tz)


def is_wide(values: Any) -> bool:
    """Whether it holds decimals or integers that NumPy has no type for."""
    import narwhals as nw

    kind = _type_name(values)
    plain = isinstance(getattr(values, "dtype", None), np.dtype) or kind in _INTEGERS
    plain = plain or kind.startswith("Date")
    return not plain and in_narwhals(values).dtype in (nw.Decimal, nw.Int128, nw.UInt128)


def _type_name(values: Any) -> str:
    """For Polars and Arrow, whose commonest types then need no Narwhals, which is slow to ask."""
    library = library_of(values)
    return str(values.type if library == "pyarrow" else values.dtype if library == "polars" else "")


def has_label_type(values: Any) -> bool:
    """Whether a series' type, even with no rows, is text, or categories that are no numbers."""
    if library_of(values) == "polars":
        return values.dtype.base_type().__name__ in ("String", "Categorical", "Enum")
    if isinstance(getattr(values, "dtype", None), np.dtype):
        return False
    if _type_name(values) in _FLOATS | _INTEGERS or not (found := series_codes(values[:1])):
        return False
    labels = found.labels
    return isinstance(labels, list) or series_column(labels, "").values.dtype.kind in "OSUT"


def _null_count(values: Any) -> int:
    return int(values.null_count() if callable(values.null_count) else values.null_count)


def series_items(values: Any) -> list[Any]:
    return list(in_narwhals(values).to_list())


def series_column(values: Any, name: str) -> Column:
    if isinstance(getattr(values, "dtype", None), np.dtype):
        return Column(name, values.to_numpy())
    if (kind := _type_name(values)) in _FLOATS:
        return Column(name, _floats(values))
    if kind == "Date" or (kind in _INTEGERS and not _null_count(values)):
        return Column(name, _unpacked(values))
    if kind.startswith("Datetime("):
        tz = values.dtype.time_zone
        return Column(name, _unpacked(values), tz=tz and zone_name(tz))
    return _any_series_column(values, name)


def plain_numbers(values: Any) -> Array | None:
    """A series as an array, if that says all there is to know of it."""
    if library_of(values) == "pandas":
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else None
    kind = _type_name(values)
    is_plain = kind in _FLOATS or (kind in _INTEGERS and not _null_count(values))
    return as_numpy(values) if is_plain else None


def _floats(values: Any) -> Array | Pieces:
    """From Polars or Arrow, with NaN for nulls."""
    if len(values) < _FEW_FLOATS or not _null_count(values):
        return _unpacked(values)
    chunks = _chunks(values) or [values]
    if len(values) < SMALL_PIECE * len(chunks) or not has_arrow():
        return _unpacked(values.fill_null(np.nan))
    is_polars = library_of(values) == "polars"
    return as_one([Nullable.of(chunk.to_arrow() if is_polars else chunk) for chunk in chunks])


def _any_series_column(values: Any, name: str) -> Column:
    import narwhals as nw

    series = in_narwhals(values)
    if (column := _categories_as_values(series, name)) is not None:
        return column
    dtype = series.dtype
    if dtype.is_nested() or "union<" in (_type_name(values)):
        raise TypeError(
            f"{name} must hold one value in each row, not {_type_name(values) or dtype}"
        )
    if is_wide(series):
        series = series.cast(nw.Float64)
        dtype = nw.Float64()
    tz = getattr(dtype, "time_zone", None)
    if tz and library_of(native := series.to_native()) == "pandas":
        return Column(name, native.dt.tz_convert(None).to_numpy(), tz=zone_name(native.dt.tz))
    tz = tz and zone_name(tz)
    mask = None
    if (dtype.is_integer() or dtype == nw.Boolean) and series.null_count():
        mask = series.is_null().to_numpy()
        series = series.fill_null(0 if dtype.is_integer() else False)
    if library_of(native := series.to_native()) != "pandas" and (
        dtype.is_numeric() or dtype.is_temporal()
    ):
        return Column(name, _unpacked(native), mask, tz)
    return Column(name, np.asarray(series.to_numpy()), mask, tz)


def _unpacked(values: Any) -> Array | Pieces:
    """Numbers or times from Polars or Arrow."""
    chunks = _chunks(values)
    if len(chunks) < 2 or len(values) < SMALL_PIECE * len(chunks):
        return as_numpy(values)
    return as_one(list(map(as_numpy, chunks)))


def _chunks(values: Any) -> Any:
    """Perhaps none, if it is all in one."""
    if library_of(values) == "polars":
        return values.get_chunks() if values.n_chunks() > 1 else ()
    return getattr(values, "chunks", ())
