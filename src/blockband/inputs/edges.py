"""Given block edges: checking them, and placing them exactly on x's axis."""

import datetime as dt
import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from blockband.core.axis import Axis, axis_of, seconds_in
from blockband.inputs.values import as_column, as_time, is_missing, zone_of
from blockband.kernels.arrays import Array


def as_edges(edges: Any, axis: Axis) -> Array:
    """Edges as results report them. An open end is ±inf, or NaT among times."""
    if isinstance(edges, str) or not hasattr(edges, "__len__"):
        raise TypeError(f"edges must be a sequence of values, not {edges!r}; or use blocks=")
    if len(edges) < 2:
        raise ValueError("edges needs at least two values")
    array = np.array(edges) if isinstance(edges, np.ndarray) else None
    if array is None or array.ndim != 1 or array.dtype.kind not in "fiumM":
        array = _from_items(edges.to_pylist() if hasattr(edges, "to_pylist") else list(edges), axis)
    kind = array.dtype.kind
    if (kind in "mM" or axis.timed) and kind != axis.dtype.kind:
        raise TypeError(f"x holds {axis.dtype} values, so edges cannot be {array.dtype}")
    if kind in "mM":
        array = array.astype(axis_of(array.dtype).dtype)
    closed = _without_open_times(array) if kind in "mM" else array
    if not (closed[1:] >= closed[:-1]).all() or (closed[:1] != closed[:1]).any():
        raise ValueError("edges must not decrease or hold NaN; only an end may be None, to open it")
    return array


def time_axis_of(edges: Any) -> Axis | None:
    """The axis that these edges suggest, if they are times."""
    items: Any = () if isinstance(edges, str) or not hasattr(edges, "__len__") else edges
    for item in items.to_pylist() if hasattr(items, "to_pylist") else items:
        if isinstance(item, str | dt.date | dt.timedelta | np.datetime64 | np.timedelta64):
            with suppress(ValueError):
                return axis_of(as_time(item).dtype, zone_of(item))
    return None


def _without_open_times(edges: Array) -> Array:
    return edges[int(np.isnat(edges[0])) : len(edges) - int(np.isnat(edges[-1]))]


def _from_items(items: list[Any], axis: Axis) -> Array:
    for end, infinity in ((0, -math.inf), (-1, math.inf)):
        if items[end] is None or (isinstance(items[end], float) and items[end] == infinity):
            items[end] = np.array("NaT", axis.dtype)[()] if axis.timed else infinity
    if axis.timed:
        _require_like_zones(items, axis)
        try:
            return np.array([as_time(item) for item in items])
        except (TypeError, ValueError):
            raise TypeError(
                f"x holds {axis.dtype} values, so edges must be times or ISO 8601 text"
            ) from None
    column = as_column([math.nan if is_missing(item) else item for item in items], "edges")
    array = column.values[:]
    exact = [int(item) if isinstance(item, np.integer) else item for item in items]
    rounded = any(isinstance(a, int) and a != b for a, b in zip(exact, array.tolist(), strict=True))
    return np.array(exact, object) if rounded else array


def _require_like_zones(items: list[Any], axis: Axis) -> None:
    """A datetime64 is in UTC, as a Summary's own edges are; other times must say what they mean."""
    for item in items:
        if isinstance(item, str | dt.date) and (zone_of(item) is None) != (axis.tz is None):
            zone = f"is in {axis.tz}, so edges need a zone too, as in 2024-01-01T00:00+01:00"
            raise TypeError(
                f"x {zone if axis.tz else 'has no time zone, so edges cannot have one'}"
            )


def place_edges(edges: Array, axis: Axis) -> tuple[Array, Array]:
    """For each edge, a value of x's own type, and whether that value itself falls short of it.

    The last edge is closed, so it acts as one that lies just above it.
    """
    if axis.dtype.kind == "f" or (edges.dtype == axis.dtype and not axis.timed):
        return edges.astype(axis.dtype), np.arange(len(edges)) == len(edges) - 1
    limits = np.iinfo(axis.storage)
    lowest, highest = int(limits.min), int(limits.max)
    exact = _as_steps(edges, axis) if axis.timed else edges.tolist()
    floors = [math.floor(min(max(edge, lowest), highest)) for edge in exact]
    short = [floor < edge for floor, edge in zip(floors, exact, strict=True)]
    short[-1] = floors[-1] <= exact[-1]
    return np.array(floors, axis.storage), np.array(short)


def _as_steps(edges: Array, axis: Axis) -> list[Any]:
    ratio = Fraction(str(seconds_in(edges.dtype))) / Fraction(str(axis.seconds))
    scale = ratio.numerator if ratio.denominator == 1 else ratio
    steps: list[Any] = [edge * scale for edge in edges.view(np.int64).tolist()]
    for end, infinity in ((0, -math.inf), (-1, math.inf)):
        if np.isnat(edges[end]):
            steps[end] = infinity
    return steps
