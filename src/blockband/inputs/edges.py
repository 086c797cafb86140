"""Given block edges: checking them, and placing them exactly on x's axis."""

import datetime as dt
import math
from typing import Any, NamedTuple

import numpy as np

from blockband.core.axis import Axis, axis_of, exactly_as, in_one_unit, seconds_in
from blockband.core.steps import steps_in
from blockband.inputs.arrays import array_and_mask, bare_values, require_same_unit, unit_of
from blockband.inputs.column import Column
from blockband.inputs.frames import series_column, series_items
from blockband.inputs.libraries import is_series
from blockband.inputs.values import as_column, as_time, is_missing, zone_of
from blockband.kernels.arrays import Array

_ENDS = ((0, -math.inf), (-1, math.inf))
_TIMES = (str, dt.date, dt.timedelta, np.datetime64, np.timedelta64)
_NO_ONE_UNIT = "these edges are too far apart for their finest unit; round them, or open an end"


class Edges(NamedTuple):
    """Edges that are sound in themselves, before any x is seen."""

    values: Array  # an open end is ±inf, or NaT among times
    zones: tuple[str | None, ...] = ()  # of dates; a datetime64 has none to give, being in UTC
    far: tuple[Any, ...] = ()  # ends that the others' unit cannot hold, and which stand as open
    unit: str | None = None

    @property
    def time_axis(self) -> Axis | None:
        timed = self.values.dtype.kind in "mM"
        return axis_of(self.values.dtype, next(iter(self.zones), None)) if timed else None

    def for_x(self, x: Column, option: str = "edges") -> Array:
        """As results report them, given that they suit this x. Errors name the option."""
        if x.vocabulary is not None:
            raise TypeError(f"{x.name} holds text or categories, so {option} cannot apply")
        if self.unit is not None:
            require_same_unit(option, self.unit, x.name, x.unit)
        axis, values = x.axis, self.values
        if not axis.timed and values.dtype.kind not in "mM":
            return values
        if axis.timed and values.dtype.kind == "f" and values.tolist() == [-math.inf, math.inf]:
            return np.full(2, "NaT", axis.dtype)
        if values.dtype.kind != axis.dtype.kind:
            held, given = kind_of(axis.dtype), kind_of(values.dtype)
            hint = "; give times or ISO 8601 text" * (axis.dtype.kind == "M")
            raise TypeError(f"{x.name} holds {held}, so {option} cannot be {given}{hint}")
        _require_like_zones(self.zones, x, option)
        if any(_within_reach(end, axis) for end in self.far):
            raise ValueError(_NO_ONE_UNIT)
        opened = np.isnat(values).any() and axis.seconds < seconds_in(values.dtype)
        finer = exactly_as(values, axis.dtype) if opened else None  # an open end has x's unit
        return values if finer is None else finer


def as_edges(given: Any) -> Edges:
    if type(given) is np.ndarray and given.ndim == 1 and given.dtype.kind in "fiu":
        edges = Edges(given.copy())
    elif isinstance(given, Edges):  # as they were stored
        edges = given._replace(zones=tuple(given.zones), far=tuple(given.far))
    elif isinstance(given, str) or not hasattr(given, "__len__") or not getattr(given, "ndim", 1):
        raise TypeError(f"edges must be a sequence of values, not {given!r}; or use blocks=")
    else:
        edges = _from_any(given) if len(given) > 1 else Edges(np.empty(0))
    closed = values = edges.values
    if len(values) < 2:
        raise ValueError("edges needs at least two values")
    if values.dtype.kind in "mM":
        edges = edges._replace(values=values.astype(axis_of(values.dtype).dtype))
        closed = values[int(np.isnat(values[0])) : len(values) - int(np.isnat(values[-1]))]
    disordered = np.count_nonzero(closed[1:] >= closed[:-1]) < len(closed) - 1
    if disordered or (len(closed) and closed[0] != closed[0]):
        raise ValueError("edges must not decrease or hold NaN; only an end may be None, to open it")
    return edges


def _from_any(given: Any) -> Edges:
    if is_series(given):
        column = series_column(given, "edges")
        if column.values.dtype.kind in "mM":  # whose items might lose their nanoseconds
            return Edges(column.values[:], (column.tz,))
        return _from_items(series_items(given))
    if not hasattr(given, "__array__"):
        return _from_items(list(given))
    array, mask = array_and_mask(bare_values(given), "edges")
    if mask is not None and mask.any():
        raise ValueError("edges must not be masked; only an end may be None, to open it")
    typed = array.ndim == 1 and array.dtype.kind in "fiumM"
    edges = Edges(array.copy()) if typed else _from_items(list(array))
    return edges._replace(unit=unit_of(given))


def _from_items(items: list[Any]) -> Edges:
    if (kinds := set(map(type, items))) == {float}:
        return Edges(np.array(items))
    timed = any(issubclass(kind, _TIMES) for kind in kinds)
    for end, infinity in _ENDS:
        if items[end] is None or (isinstance(items[end], float) and items[end] == infinity):
            items[end] = None if timed else infinity
    return _from_times(items) if timed else Edges(_from_numbers(items))


def _from_numbers(items: list[Any]) -> Array:
    column = as_column([math.nan if is_missing(item) else item for item in items], "edges")
    array = column.values[:] if column.mask is None else column.floats()
    exact = [int(item) if isinstance(item, np.integer) else item for item in items]
    rounded = any(isinstance(a, int) and a != b for a, b in zip(exact, array.tolist(), strict=True))
    return np.array(exact, object) if rounded else array


def _from_times(items: list[Any]) -> Edges:
    try:
        times: list[Any] = [None if item is None else as_time(item) for item in items]
        (_,) = {time.dtype.kind for time in times if time is not None}  # not dates and durations
    except (TypeError, ValueError):
        raise TypeError("edges must be all numbers, or all times or ISO 8601 text") from None
    zones = tuple(zone_of(item) for item in items if isinstance(item, str | dt.date))
    finest = np.result_type(*{time.dtype for time in times if time is not None})
    blank = np.array("NaT", finest)[()]
    times = [blank if time is None else time for time in times]
    far = []
    if (values := in_one_unit(times)) is None:
        for end, infinity in _ENDS:
            outward = times[end].astype(np.int64) * infinity > 0
            if outward and exactly_as(np.array([times[end]]), finest) is None:
                far.append(times[end])
                times[end] = blank
        if (values := in_one_unit(times)) is None:
            raise ValueError(_NO_ONE_UNIT)
    return Edges(values, zones, tuple(far))


def _within_reach(time: Any, axis: Axis) -> bool:
    seconds = int(time.astype(f"{axis.dtype.kind}8[s]").astype(np.int64))
    return abs(seconds) <= 2**63 * axis.seconds


def _require_like_zones(zones: tuple[str | None, ...], x: Column, option: str) -> None:
    if all((zone is None) == (x.axis.tz is None) for zone in zones):
        return
    if x.axis.tz is None:
        raise TypeError(f"{x.name} has no time zone, so {option} cannot have one")
    example = "2024-01-01T00:00+01:00"
    raise TypeError(f"{x.name} is in {x.axis.tz}, so give {option} a zone too, as in {example}")


def kind_of(dtype: np.dtype[Any]) -> str:
    """In the words of a message."""
    return {"M": "times", "m": "durations"}.get(dtype.kind, "numbers")


def as_compared(edges: Array, x: Column) -> Array:
    """Rounded as a narrow float x was, so that its 0.7 lies on an edge of 0.7 and not below it."""
    dtype = x.values.dtype
    if dtype.kind != "f" or dtype.itemsize >= 8:
        return edges
    with np.errstate(over="ignore"):
        return edges.astype(np.float64).astype(dtype).astype(np.float64)


def place_edges(edges: Array, axis: Axis) -> tuple[Array, Array]:
    """For each edge, a value of x's own type, and whether that value itself falls short of it.

    The last edge is closed, so it acts as one that lies just above it.
    """
    if axis.dtype.kind == "f" or (edges.dtype == axis.dtype and (edges == edges).all()):
        return edges.astype(axis.storage), np.arange(len(edges)) == len(edges) - 1
    limits = np.iinfo(axis.storage)
    lowest, highest = int(limits.min), int(limits.max)
    exact = _as_steps(edges, axis) if axis.timed else edges.tolist()
    floors = [math.floor(min(max(edge, lowest), highest)) for edge in exact]
    short = [floor < edge for floor, edge in zip(floors, exact, strict=True)]
    short[-1] = floors[-1] <= exact[-1]
    return np.array(floors, axis.storage), np.array(short)


def _as_steps(edges: Array, axis: Axis) -> list[Any]:
    ratio = steps_in(edges.dtype, axis.dtype)
    scale = ratio.numerator if ratio.denominator == 1 else ratio
    steps: list[Any] = [edge * scale for edge in edges.view(np.int64).tolist()]
    for end, infinity in _ENDS:
        if np.isnat(edges[end]):
            steps[end] = infinity
    return steps
