"""Time zones, which results hold by a name that `as_zone` can read."""

import datetime as dt
from functools import cache
from typing import Any


@cache
def as_zone(name: str) -> dt.tzinfo:
    """From an IANA name, or an offset such as +09:00 or UTC+09:00."""
    from zoneinfo import ZoneInfo

    offset = name.removeprefix("UTC") or "+00:00"
    if offset[0] in "+-":
        return dt.datetime.strptime(offset, "%z").tzinfo or dt.UTC
    return ZoneInfo(name)


def zone_name(zone: dt.tzinfo | str, at: dt.datetime | None = None) -> str:
    """Its IANA name; or else its offset, if that is fixed or a time is given; or else UTC."""
    if name := _readable(zone if isinstance(zone, str) else _key_of(zone)):
        return name
    offset = None if isinstance(zone, str) else at.utcoffset() if at else zone.utcoffset(None)
    return str(dt.timezone(offset or dt.timedelta(0)))


def _key_of(zone: Any) -> str:
    """Where zoneinfo, pytz and dateutil keep it."""
    key = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return str(key or getattr(zone, "_filename", "")).rpartition("zoneinfo/")[2]


@cache
def _readable(name: str) -> str | None:
    try:
        return name if name and as_zone(name) else None
    except (KeyError, ValueError, OSError):
        return None
