"""Many traces: overlaid on one Axes, or laid out as small multiples."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from blockband.core.errors import blamed_on
from blockband.kernels.arrays import Array
from blockband.plotting.axes import longest, prepared
from blockband.plotting.checks import require_canvas
from blockband.plotting.draw import FEW_BLOCKS, Part, draw_blocks
from blockband.plotting.framing import framing
from blockband.plotting.look import Look, as_text
from blockband.plotting.raster import draw_raster
from blockband.plotting.trace import Raster, Trace
from blockband.plotting.words import explain, mark_if_unseen

MOST_OVERLAID = 40
MOST_PANELS = 100
_NARROWEST = 1.7  # inches, for a panel with its labels
_MARKERS = "os^DvPX*<>"
_DASHES = "-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)), (0, (1, 3))

Traces = dict[Hashable, Trace]  # by group, or the only one under None


def draw_overlay(traces: Traces, by: Sequence[str], ax: Any, look: Look) -> Axes:
    require_canvas(ax, None)
    look = replace(look, longest=max(longest(trace.x) for trace in traces.values()))
    groups = list(traces)
    drawn = _overlay(traces, ax, look, look.rasters.get(None), groups, look.styles(groups))
    explain([(drawn, trace) for trace in traces.values()], look, _by(groups, by))
    return drawn


def draw_panels(
    panels: dict[Hashable, Traces], by: Sequence[str], facets: bool, given: Any, look: Look
) -> Array:
    """`facets` are groups, which share their x; other panels are columns."""
    every = [trace for traces in panels.values() for trace in traces.values()]
    groups = list(dict.fromkeys(group for traces in panels.values() for group in traces))
    chosen = look.styles(list(panels) if groups == [None] else groups)
    # So that a group keeps its colour across panels.
    usual = dict(zip(groups, cycle(_usual_colours()), strict=False))
    same_y = len({trace.y_name for trace in every}) == 1
    sharey = look.chosen["sharey"]
    axes = _axes_for(given, len(panels), facets, same_y if sharey is None else sharey)
    if facets:
        look = replace(look, longest=max(longest(trace.x) for trace in every))
    drawn = []
    for ax, (panel, traces) in zip(axes, panels.items(), strict=True):
        styles = {g: {"color": usual[g]} | chosen[panel if g is None else g] for g in groups}
        with blamed_on(panel):
            _overlay(traces, ax, look, look.rasters.get(panel), groups, styles, alone=False)
        if facets:
            ax.set_title(as_text(panel), fontsize="medium" if look.chosen["legend"] else "small")
        drawn.append([(ax, trace) for trace in traces.values()])
    if not isinstance(given, np.ndarray | list | tuple):
        _label_only_outside(axes, facets, same_y)
    shared = look.chosen["legend"] or len(set(map(_words, panels.values()))) == 1
    names = dict(zip(axes, map(as_text, panels), strict=True))
    for own in [list(chain(*drawn))] if shared else drawn:
        explain(own, look, _by(groups, by), names)
    return axes


def _words(traces: Traces) -> Hashable:
    """Panels whose words are the same share one title."""
    fits = tuple(own.fit and own.fit.name for own in traces.values())
    return tuple(shade.name for shade in next(iter(traces.values())).shades), tuple(traces), fits


def _by(groups: list[Hashable], by: Sequence[str]) -> str | None:
    return None if groups == [None] else as_text(", ".join(by))


def _usual_colours() -> list[Any]:
    return list(matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["k"]))


def _label_only_outside(axes: Array, same_x: bool, same_y: bool) -> None:
    columns = axes[0].get_gridspec().ncols
    for place, ax in enumerate(axes):
        ax.yaxis.label.set_visible(not same_y or place % columns == 0)
        ax.xaxis.label.set_visible(not same_x or place + columns >= len(axes))
    if same_x and len(axes) == columns == 3:  # whose labels would meet in a narrow figure
        for ax in axes[::2]:
            ax.xaxis.label.set_visible(False)


def _overlay(
    traces: Traces,
    ax: Axes | None,
    look: Look,
    raster: Raster | None,
    groups: list[Hashable],
    styles: Mapping[Hashable, dict[str, Any]],
    alone: bool = True,
) -> Axes:
    """`groups` are the whole figure's. Each has its marker and dashes, for black and white."""
    first = next(iter(traces.values()))
    marked = max(len(trace.x) for trace in traces.values()) <= FEW_BLOCKS
    ax = prepared(ax, first, look)
    with framing(ax, list(traces.values()), look, raster):
        if look.chosen["zero_line"]:
            ax.axhline(0, color="0.4", linewidth=0.8, zorder=1)
        for turn, (group, trace) in enumerate(traces.items()):
            place = groups.index(group)
            dashes = {} if look.dots or trace.categories is not None else _dashes(place, look)
            own = replace(look, line=dashes | styles[group] | look.line)
            name = None if group is None else as_text(group)
            part = Part(name, _MARKERS[place % len(_MARKERS)], turn, len(traces), marked)
            line = draw_blocks(ax, trace, own, part)
            if group is not None and alone:
                mark_if_unseen(line, trace)
        if raster is not None:
            draw_raster(ax, raster, first.kind)
    return ax


def _dashes(place: int, look: Look) -> dict[str, Any]:
    """Fitted lines are dashed, so beside them groups are solid until the markers run out."""
    if look.chosen["fit"]:
        place = (0, 2, 3, 4)[place // len(_MARKERS) % 4]
    return {"linestyle": _DASHES[place % len(_DASHES)]} if place else {}


def require_few(count: int, as_panels: bool) -> None:
    most, verb = (MOST_PANELS, "draw as panels") if as_panels else (MOST_OVERLAID, "overlay")
    if count > most:
        raise ValueError(f"{count:,} summaries are too many to {verb}; the limit is {most}")


def panel_shape(count: int) -> tuple[int, int, tuple[float, float]]:
    """Rows, columns and figure size for small multiples."""
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    return rows, columns, (max(3.4 * columns, 6), max(2.7 * rows, 3.4))


def _axes_for(given: Any, count: int, sharex: bool, sharey: bool) -> Array:
    """One Axes for each panel: those given, or new ones in a given or a new figure."""
    require_canvas(given, count)
    if given is not None and not hasattr(given, "subplots"):
        return np.ravel(np.array(given, object))[:count]
    _, columns, size = panel_shape(count)
    if given is None:
        import matplotlib.pyplot as plt

        given = plt.figure(figsize=size, layout="constrained")
    if count <= 3:  # which a narrow figure stacks
        columns = columns if given.bbox.width >= _NARROWEST * count * given.dpi else 1
    rows = math.ceil(count / columns)
    axes = given.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey).ravel()
    for place, ax in enumerate(axes):
        if place >= count:
            ax.remove()
        elif place + columns >= count:
            ax.tick_params(labelbottom=True)
    return np.asarray(axes[:count])
