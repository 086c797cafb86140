"""Text and categories, as pandas, Polars and PyArrow encode them."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from blockband.inputs.hashing import ARROW_LAYOUTS
from blockband.inputs.libraries import (
    as_chunked,
    as_numpy,
    has_arrow,
    in_narwhals,
    library_of,
    without_views,
)
from blockband.kernels.arrays import Array
from blockband.kernels.rows import NO_LABEL

_SAMPLED_LABELS, _PARALLEL_LABELS = 1 << 11, 1 << 15  # rows
_SHORT_CHUNK = 1 << 10  # rows of text, below which Arrow's own encoding is the quicker


class Categories(NamedTuple):
    """Text or categories, as their own library encodes them."""

    codes: Array
    labels: Any  # a list, or a series: there may be very many, of which few are used
    ordered: bool  # whether their order is meant

    def labels_at(self, codes: Array) -> list[Hashable]:
        """For distinct codes, in their order."""
        if isinstance(self.labels, list):
            return [self.labels[code] for code in codes.tolist()]
        if library_of(self.labels) == "polars":
            return list(self.labels.gather(codes).to_list())
        every = len(codes) == len(self.labels)
        return list((self.labels if every else self.labels.take(codes)).tolist())


def is_categorical(series: Any) -> bool:
    import narwhals as nw

    return series.dtype in (nw.Categorical, nw.Enum)


def declared_categories(native: Any) -> Categories:
    """Those of a pandas categorical or an Arrow dictionary."""
    if library_of(native) == "pandas":
        return Categories(native.array.codes, native.dtype.categories, True)
    if native.num_chunks > 1 and any(chunk.dictionary.null_count for chunk in native.chunks):
        native = native.cast(native.type.value_type).dictionary_encode()  # Arrow cannot unify them
    encoded = native.combine_chunks()
    codes = encoded.indices.cast("int32").fill_null(NO_LABEL).to_numpy()
    return Categories(codes, without_views(encoded.dictionary), encoded.type.ordered)


def arrow_texts(values: Any) -> Any:
    """As a chunked Arrow array, if the series holds text in long chunks of that kind; else None."""
    if library_of(values) == "polars":
        if type(values.dtype).__name__ != "String" or not has_arrow():
            return None
        import pyarrow as pa

        values = pa.chunked_array(values)
    elif getattr(getattr(values, "dtype", None), "storage", "").startswith("pyarrow"):
        values = getattr(values, "array", values).__arrow_array__()
    if (values := as_chunked(values)) is None:
        return None
    is_text = str(values.type) in ARROW_LAYOUTS and values.is_cpu
    return values if is_text and len(values) >= _SHORT_CHUNK * values.num_chunks else None


def series_codes(values: Any) -> Categories | None:
    """None for other types."""
    if library_of(values) == "polars":
        return _polars_codes(values)
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind != "O":
        return None
    import narwhals as nw

    series = in_narwhals(values)
    native = series.to_native()
    if library_of(native) == "polars":
        return _polars_codes(native)
    if not is_categorical(series):
        if series.dtype != nw.String:
            return None
        if library_of(native) == "pandas":
            codes, labels = native.factorize()
            return Categories(codes, labels, False)
        native = native.dictionary_encode()
    return declared_categories(native)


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
        return as_numpy(codes).view(np.int8)
    codes = codes.cast(pl.Int8 if size < 128 else pl.Int32)
    return as_numpy(codes.fill_null(NO_LABEL) if codes.null_count() else codes)
