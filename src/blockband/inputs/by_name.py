"""The names in a dataframe or a mapping, and a short way to its plainest columns."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from blockband.inputs.arrays import ZARR_ADVICE
from blockband.inputs.frames import plain_numbers
from blockband.inputs.lazy_tables import is_lazy
from blockband.inputs.libraries import is_series

_FRAMES = {("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "_Tabular")}


@lru_cache(maxsize=256)
def _frame_library(kind: type) -> str:
    """That of a dataframe in memory, which is slow to say that it lacks an attribute; else ""."""
    origins = ((base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__)
    return next((origin[0] for origin in origins if origin in _FRAMES), "")


def plain_column(data: Any, name: Any) -> Any:
    """The named column as an array, if it is as plain as one; or else the name."""
    if type(name) is not str:
        return name
    if type(data) is dict:
        return data.get(name, name)
    try:
        values = data[name] if _frame_library(data.__class__) else None
    except Exception:  # the long way says what is wrong
        return name
    array = plain_numbers(values) if is_series(values) else None
    return name if array is None else array


def column_names(data: Any) -> list[Any]:
    """The names in a dataframe, mapping or structured array."""
    if library := _frame_library(data.__class__):
        names = data.column_names if library == "pyarrow" else data.columns
        return list(names.tolist() if library == "pandas" else names)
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
    if is_lazy(data) or hasattr(data, "collect"):
        raise TypeError("a lazy table cannot stand here; collect it first, or name its columns")
    if type(data).__module__.startswith("zarr."):
        raise TypeError(f"data is a Zarr store, {ZARR_ADVICE}")
    if not hasattr(data, "columns"):
        raise TypeError(f"data must be a dataframe or a mapping, not {type(data).__name__}")
    return list(getattr(data, "column_names", None) or data.columns)
