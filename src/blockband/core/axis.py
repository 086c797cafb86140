"""What kind of thing x is, and how to get from the kernels' numbers back to it."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.kernels.numbers import LOWEST_KEY, values_of

_MICROSECOND = 1e-6


class Axis(NamedTuple):
    """A column's type as results report it: float64, int64, uint64, datetime64 or timedelta64."""

    dtype: np.dtype[Any]
    tz: str | None = None

    @property
    def timed(self) -> bool:
        return self.dtype.kind in "mM"

    @property
    def storage(self) -> np.dtype[Any]:
        """The type that the kernels see."""
        return np.dtype(np.int64) if self.timed else self.dtype

    @property
    def seconds(self) -> float:
        """The length of one step of a time axis; 1 for any other."""
        return seconds_in(self.dtype) if self.timed else 1.0

    def extremes(self, keys: Array, empty: Array) -> Array:
        """Exact values from keys. Integers become floats if they must make room for NaN."""
        values = values_of(keys, self.dtype)
        if not empty.any():
            return values
        return np.where(empty, np.array("NaT", self.dtype) if self.timed else np.nan, values)

    def means(self, origin: Floats, offset: Floats, empty: Array) -> Array:
        """Means in x's own kind; times in microseconds or finer."""
        if not self.timed:
            return np.where(empty, np.nan, origin)
        unit = self.dtype if self.seconds <= _MICROSECOND else np.dtype(f"{self.dtype.kind}8[us]")
        steps = round(self.seconds / seconds_in(unit))
        whole = np.floor(np.minimum(origin, np.nextafter(2.0**63, 0)))
        if np.abs(whole).max(initial=0) * steps > 2.0**63:
            raise ValueError("these times are too far from 1970 to be given in microseconds")
        rest = np.round((origin - whole + offset) * steps).astype(np.int64)
        return np.where(empty, LOWEST_KEY, whole.astype(np.int64) * steps + rest).view(unit)

    def cast(self, values: Array) -> Array:
        """Values of an axis that this one has `joined`."""
        if (result := exactly_as(values, self.dtype)) is None:
            raise ValueError(
                f"some {values.dtype} values lie beyond the range of {self.dtype}, "
                "which others need; convert them all to one type"
            )
        return result

    def joined(self, other: "Axis") -> "Axis":
        """The axis that can hold the values of both."""
        if self == other:
            return self
        if (self.timed or other.timed) and self.dtype.kind != other.dtype.kind:
            raise TypeError(f"cannot combine {self.dtype} values with {other.dtype} values")
        if (self.tz is None) != (other.tz is None):
            raise TypeError("cannot combine times that have a zone with times that have none")
        if {self.dtype.kind, other.dtype.kind} == {"i", "u"}:  # which NumPy would round to floats
            return Axis(np.dtype(np.int64))
        return Axis(np.result_type(self.dtype, other.dtype), self.tz)


def exactly_as(values: Array, dtype: np.dtype[Any]) -> Array | None:
    """A cast, or None if it would wrap an integer, or wrap or truncate a time."""
    try:
        result = values.astype(dtype)
        if dtype.kind in "mM":
            return result if result.astype(values.dtype).tobytes() == values.tobytes() else None
    except OverflowError:  # which NumPy raises for times from 2.5 on; before that they wrap
        return None
    return result if dtype.kind == "f" or np.array_equal(result < 0, values < 0) else None


def in_one_unit(times: Sequence[Any]) -> Array | None:
    """NumPy's dates or durations in the finest of their units that holds them all, if any does."""
    places: dict[np.dtype[Any], list[int]] = {}
    for place, time in enumerate(times):
        places.setdefault(time.dtype, []).append(place)
    if len(places) == 1:
        return np.array(times)
    parts = [np.array([times[place] for place in own]) for own in places.values()]
    order = np.concatenate(list(places.values())).argsort()
    units = (unit for unit in places if np.datetime_data(unit)[0] != "generic")  # as of a bare NaT
    for axis in sorted(map(axis_of, units), key=lambda axis: axis.seconds):
        cast = [own for part in parts if (own := exactly_as(part, axis.dtype)) is not None]
        if len(cast) == len(parts):
            return np.concatenate(cast)[order]
    return None


@cache
def seconds_in(dtype: np.dtype[Any]) -> float:
    unit, steps = np.datetime_data(dtype)
    fractions = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12, "fs": 1e-15, "as": 1e-18}
    return (
        steps * {"W": 604800.0, "D": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, **fractions}[unit]
    )


@cache
def axis_of(dtype: np.dtype[Any], tz: str | None = None) -> Axis:
    """The axis that a column of this type is read as."""
    if dtype.kind in "mM":
        if np.datetime_data(dtype)[0] not in ("Y", "M", "generic"):
            return Axis(dtype.newbyteorder("="), tz)
        if dtype.kind == "m":
            raise TypeError(f"{dtype} has no fixed length; convert it to days or a finer unit")
        return Axis(np.dtype("M8[D]"), tz)
    if dtype.kind == "f":
        return Axis(np.dtype(np.float64))
    return Axis(np.dtype(np.uint64 if dtype.kind == "u" and dtype.itemsize == 8 else np.int64))
