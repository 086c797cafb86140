"""Turning whatever holds numbers or times into a Column."""

import datetime as dt
import numbers
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from blockband.core.zones import zone_name
from blockband.inputs.arrays import (
    array_and_mask,
    bare_values,
    has_dimensions,
    require_on_host,
    times_array,
    unit_of,
)
from blockband.inputs.column import Column
from blockband.inputs.frames import series_column
from blockband.inputs.libraries import is_series, series_name
from blockband.kernels.arrays import Array

_MOST_DAYS = 10**8  # that microseconds can count
_CONVERSIONS = {
    "Period": ".to_timestamp(), or .dt.to_timestamp() for a Series",
    "Time": ".datetime64 or .mjd",
    "TimeDelta": ".sec",
}


def as_column(values: Any, name: str, *, times: bool = False, units: bool = False) -> Column:
    """A column of numbers; also of dates or durations if `times`, and of quantities if `units`."""
    if is_plain(values):
        return Column(name, values)
    column = raw_column(values, name)
    if column.unit and not units:
        raise TypeError(f"{name} is in {column.unit}, but results hold no units; give numbers")
    if column.values.dtype.kind == "O":
        column = _from_objects(column)
    if column.values.dtype.kind not in ("fiubmM" if times else "fiub"):
        wanted = "numbers or times" if times else "numbers"
        kind = "text" if column.values.dtype.kind in "SUT" else column.values.dtype
        raise TypeError(f"{column.name} must hold {wanted}, not {kind}; convert it first")
    return column


def is_plain(values: Any) -> bool:
    """Whether it is a column of numbers as it stands, and carries nothing else."""
    return type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "fiub"


def raw_column(values: Any, name: str) -> Column:
    """A one-dimensional column of any type. A Series' or xarray's own name wins over `name`."""
    if isinstance(values, Column):
        return values
    if is_series(values):
        return series_column(values, series_name(values) or name)
    name = (has_dimensions(values) and series_name(values)) or name
    bare = bare_values(values)
    require_on_host(bare, name)
    if is_series(bare):
        return series_column(bare, name)
    array, mask = array_and_mask(bare, name)
    if array.ndim == 0:
        hint = "; to name a column, pass data=" if isinstance(values, str) else ""
        raise TypeError(f"{name} must be an array or a sequence, not {type(values).__name__}{hint}")
    if array.ndim > 1:
        raise ValueError(f"{name} must be one-dimensional, but its shape is {array.shape}")
    return Column(name, array, mask, unit=None if array.dtype.kind in "mM" else unit_of(values))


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
    return Column(column.name, values, mask if mask.any() else None, tz, unit=column.unit)


def _convert(present: list[Any], name: str) -> tuple[Array, str | None]:
    kinds = set(map(type, present))

    def all_are(*bases: type) -> bool:
        return all(issubclass(kind, bases) for kind in kinds)

    if kinds and all_are(dt.timedelta, np.timedelta64):
        return times_array([as_time(value) for value in present], name), None
    if kinds and all_are(dt.date, np.datetime64):
        zones = set(map(zone_of, present))
        if None in zones and len(zones) > 1:
            raise TypeError(f"{name} mixes times that have a zone with times that have none")
        tz = zones.pop() if len(zones) == 1 else "UTC"
        return times_array([as_time(value) for value in present], name), tz
    if all_are(numbers.Real, Decimal, np.bool_):
        array = np.array(present)
        return array.astype(np.float64) if array.dtype.kind == "O" else array, None
    others = [value for value in present if not isinstance(value, numbers.Real | Decimal)]
    raise TypeError(f"{name} must hold numbers, but it holds {others[0]!r}; {_remedy(others[0])}")


def _remedy(value: Any) -> str:
    known = (_CONVERSIONS.get(kind.__name__) for kind in type(value).__mro__)
    return next((f"convert it with {way}" for way in known if way), "convert it first")


def _parsed(value: Any) -> Any:
    """Text that ends in a zone, which NumPy cannot read."""
    zoned = isinstance(value, str) and re.search(r":\d\d(\.\d+)?(Z|[-+][\d:]+)$", value)
    return dt.datetime.fromisoformat(value) if zoned else value


def zone_of(value: Any) -> str | None:
    """A time's zone by its IANA name or, lacking one, its offset."""
    value = _parsed(value)
    zone = getattr(value, "tzinfo", None)
    return None if zone is None else zone_name(zone, value)


def as_time(value: Any) -> Any:
    """A date, time or duration from Python or pandas as a NumPy scalar, in UTC if it has a zone."""
    if hasattr(value, "to_numpy"):  # pandas' own, which have nanoseconds
        return value.to_numpy()
    if isinstance(value, dt.timedelta) and abs(value.days) > _MOST_DAYS:
        return np.timedelta64(value // dt.timedelta(milliseconds=1), "ms")
    if isinstance(value, dt.timedelta | np.timedelta64):
        return np.timedelta64(value)
    value = _parsed(value)
    if getattr(value, "tzinfo", None):
        return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(value.utcoffset())
    return _from_text(value) if isinstance(value, str) else np.datetime64(value)


def _from_text(text: str) -> np.datetime64:
    """In microseconds if it is too far off for the unit that its decimals ask for."""
    with suppress(OverflowError):
        time = np.datetime64(text)
        if time.astype("M8[s]") == np.datetime64(text, "s") or np.isnat(time):
            return time
    return np.datetime64(text, "us")


def holds_many(x: Any) -> bool:
    """Whether this is a column of values rather than one, without converting it."""
    return bool(getattr(x, "ndim", hasattr(x, "__len__") and not isinstance(x, str | bytes)))
