"""The ends of an axis as they are asked for, read without loading Matplotlib."""

import datetime as dt
import math
from typing import Any

import numpy as np

from blockband.core.zones import as_zone, zone_name
from blockband.inputs.values import as_time, zone_of

_HOLDS = {"M": "dates", "m": "durations"}


def require_limits(ends: Any, name: str) -> None:
    if ends is None:
        return
    pair = np.ndim(ends) == 1 and len(ends) == 2
    if not (pair and all(math.isfinite(end) for end in ends if isinstance(end, float))):
        raise ValueError(f"{name} must be two finite ends, such as (0, 10), not {ends!r}")


def require_scale(kind: str, name: str, logx: Any) -> None:
    """`kind` is that of x's dtype, or "O" for categories."""
    if logx and (held := {"M": "dates", "O": "categories"}.get(kind)):
        raise ValueError(f"{name} holds {held}, which cannot go on a log axis")


def as_limits(ends: Any, kind: str, tz: str | None, ordered: bool = False) -> tuple[Any, Any]:
    """For values of this dtype's kind. Each end is None, a number or one of NumPy's times."""
    first: Any
    first, last = (None, None) if ends is None else (_as_end(end, kind, tz) for end in ends)
    comparable = None not in (first, last) and is_time(first) == is_time(last)
    return (last, first) if ordered and comparable and last < first else (first, last)


def is_time(end: Any) -> bool:
    return isinstance(end, np.datetime64 | np.timedelta64)


def _as_end(end: Any, kind: str, tz: str | None) -> Any:
    """A time without a zone is in the axis's own, as the ticks are."""
    if not (is_time(end) or isinstance(end, str | dt.date | dt.timedelta)):
        return end
    if kind == "O":
        raise ValueError(f"an axis of categories cannot end at {end!r}; they stand at 0, 1, 2, …")
    try:
        time = as_time(end)
    except ValueError:
        time = None
    if time is None or time.dtype.kind != kind:
        raise ValueError(f"an axis of {_HOLDS.get(kind, 'numbers')} cannot end at {end!r}")
    if tz and not is_time(end) and zone_of(end) is None:
        return as_time(time.astype("M8[us]").item().replace(tzinfo=as_zone(zone_name(tz))))
    return time
