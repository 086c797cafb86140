"""Turning whatever holds numbers or times into a Column."""

import datetime as dt
import numbers
import re
from decimal import Decimal
from typing import Any

import numpy as np

from blockband.inputs.column import Column
from blockband.inputs.frames import is_series, series_column, series_name
from blockband.kernels.arrays import Array


def as_column(values: Any, name: str, *, times: bool = False) -> Column:
    """A column of numbers or, if `times`, also of dates or durations."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "fiub":
        return Column(name, values)
    column = raw_column(values, name)
    if column.values.dtype.kind == "O":
        column = _from_objects(column)
    if column.values.dtype.kind not in ("fiubmM" if times else "fiub"):
        wanted = "numbers or times" if times else "numbers"
        kind = "text" if column.values.dtype.kind in "SUT" else column.values.dtype
        raise TypeError(f"{column.name} must hold {wanted}, not {kind}; convert it first")
    return column


def raw_column(values: Any, name: str) -> Column:
    """A one-dimensional column of any type. A Series' own name wins over `name`."""
    if isinstance(values, Column):
        return values
    if is_series(values):
        return series_column(values, series_name(values) or name)
    if hasattr(values, "__cuda_array_interface__"):
        raise TypeError(f"{name} is on a GPU; copy it to the host first")
    array = _from_sequence(values) if isinstance(values, list | tuple) else np.asarray(values)
    if array.ndim == 0:
        hint = "; to name a column, pass data=" if isinstance(values, str) else ""
        raise TypeError(f"{name} must be an array or a sequence, not {type(values).__name__}{hint}")
    if array.ndim > 1:
        raise ValueError(f"{name} must be one-dimensional, but its shape is {array.shape}")
    masked = isinstance(values, np.ma.MaskedArray) and values.mask is not np.ma.nomask
    return Column(name, array, values.mask if masked else None)


def _from_sequence(values: Any) -> Array:
    array = np.asarray(values)
    # NumPy would turn the NaN in ["a", nan] into text, and round integers of mixed widths.
    mangled = array.dtype.kind in "SU" or (array.dtype.kind == "f" and _all_integers(values))
    return np.array(values, object) if mangled else array


def _all_integers(values: Any) -> bool:
    return len(values) > 0 and all(isinstance(value, int) for value in values)


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _from_objects(column: Column) -> Column:
    objects = column.values[:]
    mask = np.fromiter(map(is_missing, objects), bool, len(objects))
    if column.mask is not None:
        mask |= column.mask
    present = objects[~mask].tolist()
    converted, tz = _convert(present, column.name)
    values = np.zeros(len(objects), converted.dtype)
    values[~mask] = converted
    return Column(column.name, values, mask if mask.any() else None, tz)


def _convert(present: list[Any], name: str) -> tuple[Array, str | None]:
    kinds = set(map(type, present))

    def all_are(*bases: type) -> bool:
        return all(issubclass(kind, bases) for kind in kinds)

    if kinds and all_are(dt.timedelta, np.timedelta64):
        return np.array([as_time(value) for value in present]), None
    if kinds and all_are(dt.date, np.datetime64):
        zones = set(map(zone_of, present))
        if None in zones and len(zones) > 1:
            raise TypeError(f"{name} mixes times that have a zone with times that have none")
        tz = zones.pop() if len(zones) == 1 else "UTC"
        return np.array([as_time(value) for value in present]), tz
    if all_are(numbers.Real, Decimal, np.bool_):
        array = np.array(present)
        return array.astype(np.float64) if array.dtype.kind == "O" else array, None
    others = [value for value in present if not isinstance(value, numbers.Real | Decimal)]
    raise TypeError(f"{name} must hold numbers, but it holds {others[0]!r}; convert it first")


def _parsed(value: Any) -> Any:
    """Text that ends in a zone, which NumPy cannot read."""
    zoned = isinstance(value, str) and re.search(r":\d\d(\.\d+)?(Z|[-+][\d:]+)$", value)
    return dt.datetime.fromisoformat(value) if zoned else value


def zone_of(value: Any) -> str | None:
    """A time's zone by its IANA name or, lacking one, its offset."""
    value = _parsed(value)
    zone = getattr(value, "tzinfo", None)
    if zone is None:
        return None
    return str(
        getattr(zone, "key", None) or getattr(zone, "zone", None) or dt.timezone(value.utcoffset())
    )


def as_time(value: Any) -> Any:
    """A date, time or duration from Python or pandas as a NumPy scalar, in UTC if it has a zone."""
    if hasattr(value, "to_numpy"):  # pandas' own, which have nanoseconds
        return value.to_numpy()
    if isinstance(value, dt.timedelta | np.timedelta64):
        return np.timedelta64(value)
    value = _parsed(value)
    if getattr(value, "tzinfo", None):
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    return np.datetime64(value)
