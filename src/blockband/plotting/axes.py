"""Setting up an Axes: its labels, and scales for numbers, dates and durations."""

from functools import partial
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, NullFormatter

from blockband.core.zones import as_zone, zone_name
from blockband.kernels.arrays import Array
from blockband.plotting.limits import as_limits, require_scale
from blockband.plotting.look import Look, as_text
from blockband.plotting.ticks import Dates, LogTexts, Numbers, RoundLogs
from blockband.plotting.trace import Trace

_SECONDS = {"days": 86400.0, "hours": 3600.0, "minutes": 60.0, "seconds": 1.0}
_CALENDAR = np.array(["0001-01-01", "9999-12-31T23:59:59"], "M8[s]")
_NARROW = 3.5  # inches of Axes, for which a legend takes smaller type
_LONG = 24  # characters of a label that may need wrapping
_UNITS: WeakKeyDictionary[Axes, str] = WeakKeyDictionary()  # that each shows its durations in


def prepared(ax: Axes | None, trace: Trace, look: Look) -> Axes:
    x = trace.x
    require_scale(trace.kind, trace.x_name, look.chosen["logx"])
    as_limits(look.chosen["xlim"], trace.kind, trace.tz)  # which checks them
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    note = None
    if x.dtype.kind == "M":
        _use_dates(ax, trace.tz)
        note = trace.tz
    elif x.dtype.kind == "m":
        note = _UNITS[ax] = _duration_unit(ax, look.longest or longest(x))
    if type(locator := ax.xaxis.get_major_locator()) in (AutoLocator, Numbers):
        vars(own := Numbers()).update(vars(locator))
        own.set_params(integer=(trace.extents[0] if trace.extents else x).dtype.kind in "iu")
        ax.xaxis.set_major_locator(own)
    ax.set_xlabel(ax.get_xlabel() or as_text(trace.x_name + f" ({note})" * bool(note)))
    ax.set_ylabel(ax.get_ylabel() or as_text(trace.y_name))
    if len(trace.y_name) > _LONG:
        ax.yaxis.label.set_wrap(True)
    if look.chosen["logx"]:
        _use_logs(ax.set_xscale, ax.xaxis)
    if look.chosen["logy"]:
        _use_logs(ax.set_yscale, ax.yaxis)
    return ax


def is_narrow(ax: Axes) -> bool:
    return bool(ax.bbox.width < _NARROW * ax.figure.dpi)


def _duration_unit(ax: Axes, seconds: float) -> str:
    """That which the label names, or that of the lines already there, or one that suits."""
    label = ax.get_xlabel()
    if named := [unit for unit in _SECONDS if label.endswith(f"({unit})")]:
        return named[0]
    if ax in _UNITS and ax.has_data():
        return _UNITS[ax]
    suited = (unit for unit, step in _SECONDS.items() if seconds >= 3 * step and not label)
    return next(suited, "seconds")


def _use_logs(set_scale: Any, axis: Any) -> None:
    set_scale("log")
    axis.set_major_locator(RoundLogs())
    axis.set_major_formatter(LogTexts())
    axis.set_minor_formatter(NullFormatter())


def _use_dates(ax: Axes, tz: str | None) -> None:
    dates: Any = import_module("matplotlib.dates")  # which has no type annotations

    if not ax.xaxis.have_units():
        zone = as_zone(zone_name(tz)) if tz else None
        locator: Any = Dates(zone)  # type: ignore[no-untyped-call]
        locator.view_limits = partial(_within_calendar, 1.0 if zone else 1e-5)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))


def _within_calendar(spare: float, low: float, high: float) -> tuple[float, float]:
    """Margins must end within the years 1 to 9999, with days to `spare` for a zone's offset."""
    first, last = import_module("matplotlib.dates").date2num(_CALENDAR)
    return max(low, first + spare), min(high, last - spare)


def longest(x: Array) -> float:
    seconds = np.abs(x / np.timedelta64(1, "s")) if x.dtype.kind == "m" else np.zeros(0)
    return float(np.nanmax(seconds, initial=0))


def positions(ax: Axes, x: Array) -> Array:
    """Durations as numbers, in the unit of a `prepared` Axes."""
    return x / np.timedelta64(1, "s") / _SECONDS[_UNITS[ax]] if x.dtype.kind == "m" else x


def as_numbers(ax: Axes, x: Array) -> Array:
    """Dates too, as the Axes counts them."""
    dates = import_module("matplotlib.dates")
    return np.asarray(dates.date2num(x) if x.dtype.kind == "M" else positions(ax, x), float)


def from_seconds(ax: Axes, x: Array, kind: str) -> Array:
    """Likewise, for values of this dtype's kind that are in seconds if they are times."""
    if kind == "M":
        return np.asarray(as_numbers(ax, np.zeros(1, "M8[s]")) + x / _SECONDS["days"])
    return x / _SECONDS[_UNITS[ax]] if kind == "m" else x
