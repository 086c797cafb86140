"""Columns of pandas, Polars and PyArrow, without a copy where their layout allows."""

from collections.abc import Hashable, Mapping
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from blockband.core.zones import zone_name
from blockband.inputs.column import SMALL_PIECE, Column, Pieces, as_one
from blockband.inputs.hashing import ARROW_LAYOUTS
from blockband.inputs.intervals import as_durations
from blockband.inputs.nullable import Nullable
from blockband.kernels.arrays import Array
from blockband.kernels.rows import NO_LABEL

_SERIES = {"Series", "Index", "ChunkedArray", "Array", "ExtensionArray"}
_LIBRARIES = {"pandas", "polars", "pyarrow", "narwhals"}
# The names that Polars and Arrow give to the types that NumPy shares with them.
_FLOATS = {"Float64", "Float32", "double", "float"}
_INTEGERS = {f"{kind}{bits}" for kind in ("Int", "UInt", "int", "uint") for bits in (8, 16, 32, 64)}
_SAMPLED_LABELS, _PARALLEL_LABELS = 1 << 11, 1 << 15  # rows
_FEW_FLOATS = 1 << 14  # up to which their own library fills nulls the quickest
_SHORT_CHUNK = 1 << 10  # rows of text, below which Arrow's own encoding is the quicker


@lru_cache(maxsize=256)
def _origin(kind: type) -> tuple[str, bool]:
    """Which dataframe library's class this is, found without importing any, and if a series."""
    modules = (base.__module__.partition(".")[0] for base in kind.__mro__)
    library = next((module for module in modules if module in _LIBRARIES), "")
    return library, bool(library) and any(base.__name__ in _SERIES for base in kind.__mro__)


def _library(value: Any) -> str:
    return _origin(value.__class__)[0]


def is_series(values: Any) -> bool:
    return _origin(values.__class__)[1]


def is_bare_series(values: Any) -> bool:
    """Whether it has no index. Polars is slow to say that it lacks an attribute."""
    return _origin(values.__class__) in (("polars", True), ("pyarrow", True))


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

    if (arrow := _as_arrow(values)) is not None:
        values = arrow
    elif _library(values) == "pandas" and not hasattr(values, "iloc"):
        import pandas

        values = pandas.Series(getattr(values, "to_flat_index", lambda: values)())
    return narwhals.from_native(values, series_only=True)


def _as_chunked(values: Any) -> Any:
    """An Arrow array, or one that pandas wraps, as a chunked one; else None."""
    if hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
        values = getattr(values, "array", values).__arrow_array__()
    if _library(values) != "pyarrow":
        return None
    import pyarrow as pa

    return values if hasattr(values, "chunks") else pa.chunked_array([values])


def _as_arrow(values: Any) -> Any:
    """Likewise, in a usual layout."""
    if (values := _as_chunked(values)) is None:
        return None
    import pyarrow as pa

    if pa.types.is_run_end_encoded(values.type):
        import pyarrow.compute as pc

        values = pc.run_end_decode(values)
    if pa.types.is_interval(values.type):
        return as_durations(values)
    return _without_views(values)


def _without_views(values: Any) -> Any:
    import pyarrow as pa

    usual = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return next((values.cast(to) for kind, to in usual.items() if values.type == kind), values)


def _categories_as_values(series: Any, name: str) -> Column | None:
    """The libraries' own conversions lose a null among the codes, or round integers beside one."""
    if _library(native := series.to_native()) == "polars" or not _is_categorical(series):
        return None
    codes, categories, _ = _declared(native)
    column = series_column(categories, name)
    if not len(column):
        return Column(name, np.full(len(codes), np.nan))
    missing = np.append(column.missing(), True)[codes]
    return Column(name, column.values[:][codes], missing if missing.any() else None, column.tz)


def _is_categorical(series: Any) -> bool:
    import narwhals as nw

    return series.dtype in (nw.Categorical, nw.Enum)


def _declared(native: Any) -> "Categories":
    """Those of a pandas categorical or an Arrow dictionary."""
    if _library(native) == "pandas":
        return Categories(native.array.codes, native.dtype.categories, True)
    if native.num_chunks > 1 and any(chunk.dictionary.null_count for chunk in native.chunks):
        native = native.cast(native.type.value_type).dictionary_encode()  # Arrow cannot unify them
    encoded = native.combine_chunks()
    codes = encoded.indices.cast("int32").fill_null(NO_LABEL).to_numpy()
    return Categories(codes, _without_views(encoded.dictionary), encoded.type.ordered)


def is_wide(values: Any) -> bool:
    """Whether it holds decimals or integers that NumPy has no type for."""
    import narwhals as nw

    kind = _type_name(values)
    plain = isinstance(getattr(values, "dtype", None), np.dtype) or kind in _INTEGERS
    plain = plain or kind.startswith("Date")
    return not plain and _narwhals(values).dtype in (nw.Decimal, nw.Int128, nw.UInt128)


def _type_name(values: Any) -> str:
    """For Polars and Arrow, whose commonest types then need no Narwhals, which is slow to ask."""
    library = _library(values)
    return str(values.type if library == "pyarrow" else values.dtype if library == "polars" else "")


def has_label_type(values: Any) -> bool:
    """Whether a series' type, even with no rows, is text, or categories that are no numbers."""
    if _library(values) == "polars":
        return values.dtype.base_type().__name__ in ("String", "Categorical", "Enum")
    if isinstance(getattr(values, "dtype", None), np.dtype):
        return False
    if _type_name(values) in _FLOATS | _INTEGERS or not (found := series_codes(values[:0])):
        return False
    labels = found.labels
    return isinstance(labels, list) or series_column(labels, "").values.dtype.kind in "OSUT"


def _null_count(values: Any) -> int:
    return int(values.null_count() if callable(values.null_count) else values.null_count)


def series_items(values: Any) -> list[Any]:
    return list(_narwhals(values).to_list())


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
    if _library(values) == "pandas":
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else None
    kind = _type_name(values)
    is_plain = kind in _FLOATS or (kind in _INTEGERS and not _null_count(values))
    return _as_numpy(values) if is_plain else None


def _floats(values: Any) -> Array | Pieces:
    """From Polars or Arrow, with NaN for nulls."""
    if len(values) < _FEW_FLOATS or not _null_count(values):
        return _unpacked(values)
    chunks = _chunks(values) or [values]
    if len(values) < SMALL_PIECE * len(chunks) or not _has_arrow():
        return _unpacked(values.fill_null(np.nan))
    is_polars = _library(values) == "polars"
    return as_one([Nullable.of(chunk.to_arrow() if is_polars else chunk) for chunk in chunks])


def _any_series_column(values: Any, name: str) -> Column:
    import narwhals as nw

    series = _narwhals(values)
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
    if tz and _library(native := series.to_native()) == "pandas":
        return Column(name, native.dt.tz_convert(None).to_numpy(), tz=zone_name(native.dt.tz))
    tz = tz and zone_name(tz)
    mask = None
    if (dtype.is_integer() or dtype == nw.Boolean) and series.null_count():
        mask = series.is_null().to_numpy()
        series = series.fill_null(0 if dtype.is_integer() else False)
    if _library(native := series.to_native()) != "pandas" and (
        dtype.is_numeric() or dtype.is_temporal()
    ):
        return Column(name, _unpacked(native), mask, tz)
    return Column(name, np.asarray(series.to_numpy()), mask, tz)


def _unpacked(values: Any) -> Array | Pieces:
    """Numbers or times from Polars or Arrow."""
    chunks = _chunks(values)
    if len(chunks) < 2 or len(values) < SMALL_PIECE * len(chunks):
        return _as_numpy(values)
    return as_one(list(map(_as_numpy, chunks)))


def _chunks(values: Any) -> Any:
    """Perhaps none, if it is all in one."""
    if _library(values) == "polars":
        return values.get_chunks() if values.n_chunks() > 1 else ()
    return getattr(values, "chunks", ())


def _as_numpy(values: Any) -> Array:
    if _library(values) == "polars":
        return np.asarray(values.to_numpy())
    return np.asarray(values.to_numpy(zero_copy_only=False))


class Categories(NamedTuple):
    """Text or categories, as their own library encodes them."""

    codes: Array
    labels: Any  # a list, or a series: there may be very many, of which few are used
    ordered: bool  # whether their order is meant

    def labels_at(self, codes: Array) -> list[Hashable]:
        """For distinct codes, in their order."""
        if isinstance(self.labels, list):
            return [self.labels[code] for code in codes.tolist()]
        if _library(self.labels) == "polars":
            return list(self.labels.gather(codes).to_list())
        every = len(codes) == len(self.labels)
        return list((self.labels if every else self.labels.take(codes)).tolist())


def arrow_texts(values: Any) -> Any:
    """As a chunked Arrow array, if the series holds text in long chunks of that kind; else None."""
    if _library(values) == "polars":
        if type(values.dtype).__name__ != "String" or not _has_arrow():
            return None
        import pyarrow as pa

        values = pa.chunked_array(values)
    elif getattr(getattr(values, "dtype", None), "storage", "").startswith("pyarrow"):
        values = getattr(values, "array", values).__arrow_array__()
    if (values := _as_chunked(values)) is None:
        return None
    is_text = str(values.type) in ARROW_LAYOUTS and values.is_cpu
    return values if is_text and len(values) >= _SHORT_CHUNK * values.num_chunks else None


@cache
def _has_arrow() -> bool:
    return find_spec("pyarrow") is not None


def series_codes(values: Any) -> Categories | None:
    """None for other types."""
    if _library(values) == "polars":
        return _polars_codes(values)
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind != "O":
        return None
    import narwhals as nw

    series = _narwhals(values)
    native = series.to_native()
    if _library(native) == "polars":
        return _polars_codes(native)
    if not _is_categorical(series):
        if series.dtype != nw.String:
            return None
        if _library(native) == "pandas":
            codes, labels = native.factorize()
            return Categories(codes, labels, False)
        native = native.dictionary_encode()
    return _declared(native)


def _polars_codes(values: Any) -> Categories | None:
    import polars as pl

    if isinstance(kind := values.dtype, pl.Enum):
        size = len(declared := kind.categories)
        listed = declared.to_list() if size <= _SAMPLED_LABELS else declared
        return Categories(_enum_codes(values, size), listed, True)
    if kind not in (pl.String, pl.Categorical):
        return None

    def distinct(texts: Any) -> list[Any]:
        return sorted(text for text in texts.unique().to_list() if text is not None)

    # A sample's labels cover nearly all the rows, which then need hashing only once.
    labels = distinct(values.gather_every(len(values) // _SAMPLED_LABELS + 1))
    codes = _codes_among(values, labels)
    if len(unknown := (codes < 0).nonzero()[0]) == values.null_count():
        return Categories(codes, labels, True)
    labels += distinct(rest := values.gather(unknown))
    codes = codes.astype(np.int32)
    codes[unknown] = _codes_among(rest, labels)
    return Categories(codes, labels, False)


def _codes_among(values: Any, labels: list[Any]) -> Array:
    import polars as pl

    if len(values) <= _PARALLEL_LABELS:
        return _enum_codes(values.cast(pl.Enum(labels), strict=False), len(labels))
    cast = pl.first().cast(pl.Enum(labels), strict=False)
    return _enum_codes(values.to_frame().lazy().select(cast).collect().to_series(), len(labels))


def _enum_codes(values: Any, size: int) -> Array:
    import polars as pl

    codes = values.to_physical()
    if size < 128 and codes.dtype == pl.UInt8 and not codes.null_count():
        return _as_numpy(codes).view(np.int8)
    codes = codes.cast(pl.Int8 if size < 128 else pl.Int32)
    return _as_numpy(codes.fill_null(NO_LABEL) if codes.null_count() else codes)
