"""Which dataframe library an object is from, and the form in which each is read."""

from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from blockband.inputs.intervals import as_durations
from blockband.kernels.arrays import Array

_SERIES = {"Series", "Index", "ChunkedArray", "Array", "ExtensionArray"}
_LIBRARIES = {"pandas", "polars", "pyarrow", "narwhals"}


@lru_cache(maxsize=256)
def _origin(kind: type) -> tuple[str, bool]:
    """Which dataframe library's class this is, found without importing any, and if a series."""
    modules = (base.__module__.partition(".")[0] for base in kind.__mro__)
    library = next((module for module in modules if module in _LIBRARIES), "")
    return library, bool(library) and any(base.__name__ in _SERIES for base in kind.__mro__)


def library_of(value: Any) -> str:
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


@cache
def has_arrow() -> bool:
    return find_spec("pyarrow") is not None


def in_narwhals(values: Any) -> Any:
    import narwhals

    if (arrow := _as_arrow(values)) is not None:
        values = arrow
    elif library_of(values) == "pandas" and not hasattr(values, "iloc"):
        import pandas

        values = pandas.Series(getattr(values, "to_flat_index", lambda: values)())
    return narwhals.from_native(values, series_only=True)


def as_chunked(values: Any) -> Any:
    """An Arrow array, or one that pandas wraps, as a chunked one; else None."""
    if hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
        values = getattr(values, "array", values).__arrow_array__()
    if library_of(values) != "pyarrow":
        return None
    import pyarrow as pa

    return values if hasattr(values, "chunks") else pa.chunked_array([values])


def _as_arrow(values: Any) -> Any:
    """Likewise, in a usual layout."""
    if (values := as_chunked(values)) is None:
        return None
    import pyarrow as pa

    if pa.types.is_run_end_encoded(values.type):
        import pyarrow.compute as pc

        values = pc.run_end_decode(values)
    if pa.types.is_interval(values.type):
        return as_durations(values)
    return without_views(values)


def without_views(values: Any) -> Any:
    import pyarrow as pa

    usual = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return next((values.cast(to) for kind, to in usual.items() if values.type == kind), values)


def as_numpy(values: Any) -> Array:
    if library_of(values) == "polars":
        return np.asarray(values.to_numpy())
    return np.asarray(values.to_numpy(zero_copy_only=False))
