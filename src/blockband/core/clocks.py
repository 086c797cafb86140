"""When a zone's clocks show given times. Both are counted in ticks since 1970."""

import datetime as dt
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from blockband.core.zones import as_zone
from blockband.kernels.arrays import Array

DAY = 86_400  # seconds
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_KNOWN = -719_160 * DAY, 2_932_890 * DAY  # within Python's years 1 to 9999


def offset_at(second: int, tz: str) -> int:
    """How many seconds the zone's clocks are ahead of UTC."""
    instant = _EPOCH + dt.timedelta(seconds=min(max(second, _KNOWN[0]), _KNOWN[1]))
    return int((instant.astimezone(as_zone(tz)).utcoffset() or dt.timedelta()).total_seconds())


def instants_of(readings: Array, tz: str, per_second: int, twice: bool) -> Array:
    """For sorted readings. One that a clock change skips stands for the change itself.

    One that a change repeats counts `twice`, or else only the first time.
    """
    days = np.unique(readings // (DAY * per_second))
    probes = np.unique(days[:, None] + np.arange(-1, 3)) * DAY
    before = offset_at(int(probes[0]), tz) * per_second
    parts = []
    start, since = 0, int(readings[0]) - before
    for second, offset in _changes(probes.tolist(), tz):
        change, after = second * per_second, offset * per_second
        own = readings[start : readings.searchsorted(change + before)]
        parts.append(np.maximum(own - before, since))
        start = int(readings.searchsorted(change + (min(before, after) if twice else before)))
        since, before = change, after
    return np.unique(np.concatenate([*parts, np.maximum(readings[start:] - before, since)]))


def _changes(probes: list[int], tz: str) -> Iterator[tuple[int, int]]:
    """The second at which each new offset begins, and that offset. Zones do not list them."""
    offsets = [offset_at(probe, tz) for probe in probes]
    for (low, before), (high, after) in pairwise(zip(probes, offsets, strict=True)):
        if before != after:  # probes that are further apart have no reading near them
            yield _change_in(low, tz) if high - low == DAY else low + 1, after


@lru_cache(maxsize=1024)
def _change_in(day: int, tz: str) -> int:
    low, high, before = day, day + DAY, offset_at(day, tz)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if offset_at(middle, tz) == before else (low, middle)
    return high
