"""The definitions of the further ways to block, in plain Python and NumPy."""

import datetime as dt
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

_QUARTER_HOUR = dt.timedelta(minutes=15)
_MINUTES = {"m": 1, "h": 60, "d": 1440, "w": 7 * 1440}
_MONTHS = {"mo": 1, "q": 3, "y": 12}


def period_edges(times: Any, every: str, tz: str | None = None) -> Any:
    """The edges of `every`, for times in UTC, by watching the zone's clock each quarter of an hour.

    A block begins when the clock enters a new period, or shows the start of a short one again.
    """
    unit = every.lstrip("0123456789")
    count = int(every.removesuffix(unit))
    zone = ZoneInfo(tz or "UTC")

    def period(instant: dt.datetime) -> tuple[int, int]:
        clock = instant.replace(tzinfo=dt.UTC).astimezone(zone).replace(tzinfo=None)
        if unit in _MONTHS:
            return (12 * (clock.year - 1970) + clock.month - 1) // (count * _MONTHS[unit]), 1
        since = clock - dt.datetime(1970, 1, 5 if unit == "w" else 1)
        return divmod(since // dt.timedelta(minutes=1), count * _MINUTES[unit])

    def begins_block(instant: dt.datetime) -> bool:
        (now, minutes), (before, _) = period(instant), period(instant - _QUARTER_HOUR)
        return now > before or (minutes == 0 and unit in ("m", "h"))

    first, last = (end.astype("M8[15m]").item() for end in (times.min(), times.max()))
    while not begins_block(first):
        first -= _QUARTER_HOUR
    edges = [instant := first]
    while edges[-1] <= last:
        if begins_block(instant := instant + _QUARTER_HOUR):
            edges.append(instant)
    return np.array(edges, times.dtype)


def numbers_within(x: Any, labels: Any, blocks: int, ties: str = "keep") -> Any:
    """Each row's block under `within`, for rows that lack nothing."""
    numbers = np.empty(len(x), int)
    for label in np.unique(labels):
        own = x[rows := np.flatnonzero(labels == label)]
        first = last = own.argsort(kind="stable").argsort()
        if ties == "keep":
            first, last = (own[:, None] > own).sum(axis=1), (own[:, None] >= own).sum(axis=1) - 1
        numbers[rows] = blocks * (first + last) // (2 * len(own))
    return numbers
