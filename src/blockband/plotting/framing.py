"""Choosing the limits of an Axes, where all that is drawn would make a poor frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from blockband.kernels.arrays import Array
from blockband.plotting.axes import as_numbers, from_seconds
from blockband.plotting.limits import as_limits, is_time
from blockband.plotting.look import Look
from blockband.plotting.trace import Raster, Trace

_FLARING = 0.1  # the share of a band's points that may lie off each side
_MARGIN = 0.15  # of the height


def framed(look: Look, traces: Sequence[Trace], ax: Any) -> Look:
    """With limits that hold the lines, the dots and most of each band, unless all of it fits."""
    chosen = look.chosen
    if chosen["logy"] or chosen["sharey"] is False or look.rasters:
        return look
    if chosen["ylim"] is not None or chosen["xlim"] is not None:
        return look
    bounds = [b[np.isfinite(b)] for t in traces for s in t.shades for b in (s.lower, s.upper)]
    if not (bounds := [own for own in bounds if len(own)]):
        return look
    shown = [trace.line.y for trace in traces] + [trace.dots[1] for trace in traces if trace.dots]
    shown += [np.quantile(own, [_FLARING, 1 - _FLARING]) for own in bounds]
    low, high = float(np.nanmin(values := np.concatenate(shown))), float(np.nanmax(values))
    low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    if isinstance(ax, Axes) and ax.has_data():
        low, high = min(low, *ax.get_ylim()), max(high, *ax.get_ylim())
    fits = low == high or all(low <= own.min() and own.max() <= high for own in bounds)
    if fits and (not isinstance(ax, Axes) or ax.get_autoscaley_on()):
        return look
    return replace(look, chosen=look.chosen | {"ylim": (low, high)})


@contextmanager
def framing(ax: Axes, traces: Sequence[Trace], look: Look, raster: Raster | None) -> Iterator[None]:
    """Around their drawing. The Axes then scales to the raster, or to what lies within `xlim`."""
    before = ax.dataLim.get_points().copy()
    yield
    first = traces[0]
    if (ylim := look.chosen["ylim"]) is not None:
        ax.set_ylim(*ylim)  # type: ignore[arg-type]
    if (xlim := look.chosen["xlim"]) is not None:
        ends = as_limits(xlim, first.kind, first.tz)
        ax.set_xlim(*(as_numbers(ax, np.array([e]))[0] if is_time(e) else e for e in ends))
    if raster is not None:
        x, y = from_seconds(ax, raster.view[0], first.kind), raster.view[1]
        ax.images[-1].sticky_edges.x[:], ax.images[-1].sticky_edges.y[:] = x, y
        _scale_to(ax, before, np.column_stack([x, y]))
    elif xlim is not None and first.categories is None:
        view = sorted(ax.get_xlim())
        points = [_within(own, *view) for trace in traces for own in _points(ax, trace)]
        _scale_to(ax, before, np.concatenate(points))


def _points(ax: Axes, trace: Trace) -> Iterator[Array]:
    x = as_numbers(ax, trace.x)
    bounds = [bound for shade in trace.shades for bound in (shade.lower, shade.upper)]
    for y in (trace.line.y, *bounds, *([trace.fit.y] if trace.fit else [])):
        yield np.column_stack([x, y])
    if trace.dots:
        yield np.column_stack([as_numbers(ax, trace.dots[0]), trace.dots[1]])


def _within(points: Array, low: float, high: float) -> Array:
    """With those where the line through them leaves the view."""
    x, y = points[np.argsort(points[:, 0])[: np.isfinite(points[:, 0]).sum()]].T
    heights = np.interp([low, high], x, y, np.nan, np.nan) if len(x) else [np.nan] * 2
    inside = (low <= x) & (x <= high)
    return np.column_stack([[*x[inside], low, high], [*y[inside], *heights]])


def _scale_to(ax: Axes, before: Array, points: Array) -> None:
    if np.isfinite(points).all(axis=1).any():
        ax.dataLim.set_points(before)
        ax.update_datalim(points)
        ax.autoscale_view()
