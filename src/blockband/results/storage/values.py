"""Values as JSON. One that JSON lacks becomes {"$": kind, "is": parts}."""

import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any
from uuid import UUID

import numpy as np

from blockband.core.zones import as_zone
from blockband.inputs.values import zone_of
from blockband.kernels.arrays import Array


def encoded(value: Any, arrays: bytearray) -> Any:
    """The bytes of any arrays go to the end of `arrays`."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, dict):
        return {name: encoded(part, arrays) for name, part in value.items()}
    if isinstance(value, list):
        return [encoded(part, arrays) for part in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"$": "array", "is": _array_parts(value, arrays)}
    kind, parts = _taken_apart(value)
    return {"$": kind, "is": encoded(parts, arrays)}


def decoded(value: Any, arrays: memoryview) -> Any:
    unclaimed = len(arrays)

    def decode(value: Any) -> Any:
        nonlocal unclaimed
        if isinstance(value, list):
            return list(map(decode, value))
        if not isinstance(value, dict):
            return value
        if "$" not in value:
            return {name: decode(part) for name, part in value.items()}
        if value["$"] != "array":
            return _MAKERS[value["$"]](*decode(value["is"]))
        view = _array_view(arrays, *value["is"])
        if (unclaimed := unclaimed - view.nbytes) < 0:
            raise ValueError("its arrays claim more bytes than it holds")
        if view.dtype.isnative:  # as bytes, since NumPy would copy records field by field
            return view.reshape(-1).view(np.uint8).copy().view(view.dtype).reshape(view.shape)
        return view.astype(view.dtype.newbyteorder("="))

    return decode(value)


def _array_parts(array: Array, arrays: bytearray) -> list[Any]:
    dtype = array.dtype.newbyteorder("<")
    start = len(arrays)
    arrays += np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8).data
    return [dtype.descr if dtype.names else dtype.str, array.shape, start]


def _array_view(arrays: memoryview, kind: Any, shape: list[int], start: int) -> Array:
    dtype = np.dtype(kind if isinstance(kind, str) else [tuple(field) for field in kind])
    size = math.prod(shape)
    if min(*shape, start, dtype.itemsize - 1) < 0 or size * dtype.itemsize > len(arrays) - start:
        raise ValueError(f"an array of shape {shape} does not lie within it")
    return np.frombuffer(arrays, dtype, size, start).reshape(shape)  # which refuses objects


def _taken_apart(value: Any) -> tuple[str, list[Any]]:
    match value:
        case float():
            return "float", [str(value)]
        case Decimal():
            return "Decimal", [str(value)]
        case UUID():
            return "UUID", [str(value)]
        case Fraction():
            return "Fraction", [value.numerator, value.denominator]
        case bytes():
            return "bytes", [value.hex()]
        case tuple():
            return "tuple", list(value)
        case np.ndarray():
            return "objects", value.tolist()
        case np.datetime64() | np.timedelta64():
            return "numpy time", [np.array([value])]
        case _ if type(value).__module__.startswith("pandas"):
            return _from_pandas(value)
        case dt.datetime():
            return "datetime", [value.isoformat(), zone_of(value)]
        case dt.date() | dt.time():
            return "date" if isinstance(value, dt.date) else "time", [value.isoformat()]
        case dt.timedelta():
            return "timedelta", [value.days, value.seconds, value.microseconds]
    raise _unstorable(value)


def _from_pandas(value: Any) -> tuple[str, list[Any]]:
    pandas = _pandas()
    match value:
        case pandas.Interval():
            return "pandas.Interval", [value.left, value.right, value.closed]
        case pandas.Period():
            return "pandas.Period", [value.ordinal, value.freqstr]
        case pandas.Timestamp():
            return "pandas.Timestamp", [value.to_numpy(), zone_of(value)]
        case pandas.Timedelta():
            return "pandas.Timedelta", [value.to_numpy()]
    raise _unstorable(value)


def _unstorable(value: Any) -> TypeError:
    return TypeError(
        f"cannot save {value!r}, since the format has no {type(value).__name__}; "
        "use text or numbers as labels, or pickle the result"
    )


def _datetime(text: str, zone: str | None) -> dt.datetime:
    time = dt.datetime.fromisoformat(text)
    return time.astimezone(as_zone(zone)) if zone else time


def _timestamp(time: np.datetime64, zone: str | None) -> Any:
    stamp = _pandas().Timestamp(time)
    return stamp.tz_localize("UTC").tz_convert(as_zone(zone)) if zone else stamp


def _pandas() -> Any:
    return import_module("pandas")


_MAKERS: dict[str, Callable[..., Any]] = {
    "float": float,
    "Decimal": Decimal,
    "UUID": UUID,
    "Fraction": lambda top, bottom: Fraction(top, bottom),
    "bytes": bytes.fromhex,
    "tuple": lambda *parts: parts,
    "objects": lambda *items: np.fromiter(items, object, len(items)),
    "numpy time": lambda array: array[0],
    "datetime": _datetime,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "timedelta": dt.timedelta,
    "pandas.Interval": lambda *parts: _pandas().Interval(*parts),
    "pandas.Period": lambda ordinal, freq: _pandas().Period(ordinal=ordinal, freq=freq),
    "pandas.Timestamp": _timestamp,
    "pandas.Timedelta": lambda time: _pandas().Timedelta(time),
}
