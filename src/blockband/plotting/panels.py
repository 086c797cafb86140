"""Many traces: overlaid on one Axes, or laid out as small multiples."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from blockband.core.errors import blamed_on
from blockband.kernels.arrays import Array
from blockband.plotting.axes import longest, prepared
from blockband.plotting.checks import require_canvas
from blockband.plotting.draw import FEW_BLOCKS, draw_blocks, explained
from blockband.plotting.look import Look, as_text
from blockband.plotting.trace import Trace

MOST_OVERLAID = 40
MOST_PANELS = 100
_DASHES = ("-", "--", ":", "-.")

Traces = dict[Hashable, Trace]  # by group, or the only one under None


def draw_overlay(traces: Traces, by: Sequence[str], ax: Any, look: Look) -> Axes:
    look = replace(look, longest=max(longest(trace.x) for trace in traces.values()))
    return _overlay(traces, by, ax, look)


def draw_panels(
    panels: dict[Hashable, Traces], by: Sequence[str], facets: bool, given: Any, look: Look
) -> Array:
    """`facets` are groups, which share their x; other panels are columns."""
    every = [trace for traces in panels.values() for trace in traces.values()]
    same_y = len({trace.y_name for trace in every}) == 1
    sharey = look.chosen["sharey"]
    axes = _axes_for(given, len(panels), facets, same_y if sharey is None else sharey)
    groups = list(dict.fromkeys(group for traces in panels.values() for group in traces))
    look = replace(look, narrow=len(panels) > 1)
    if facets:
        look = replace(look, longest=max(longest(trace.x) for trace in every))
    alike = len({tuple(shade.name for shade in trace.shades) for trace in every}) == 1
    for ax, (panel, traces) in zip(axes, panels.items(), strict=True):
        with blamed_on(panel):
            _overlay(traces, by, ax, look, groups, explain=ax is axes[0] or not alike)
        if facets:
            ax.set_title(as_text(panel), fontsize="medium")
    if not isinstance(given, np.ndarray | list | tuple):
        _label_only_outside(axes, facets, same_y)
    for ax in axes if len(groups) == 1 else ():
        if legend := ax.get_legend():
            legend.set_loc("lower left")  # above its panel, which is too small to hold it
            legend.set(bbox_to_anchor=(0, 1.1 if facets else 1), frame_on=False)
    return axes


def _label_only_outside(axes: Array, same_x: bool, same_y: bool) -> None:
    columns = panel_shape(len(axes))[1]
    for place, ax in enumerate(axes):
        ax.yaxis.label.set_visible(not same_y or place % columns == 0)
        ax.xaxis.label.set_visible(not same_x or place + columns >= len(axes))


def _overlay(
    traces: Traces,
    by: Sequence[str],
    ax: Axes | None,
    look: Look,
    all_groups: list[Hashable] | None = None,
    explain: bool = True,
) -> Axes:
    first = next(iter(traces.values()))
    marked = max(len(trace.x) for trace in traces.values()) <= FEW_BLOCKS
    ax = prepared(ax, first, look)
    colours = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["k"])
    for turn, (group, trace) in enumerate(traces.items()):
        place = (all_groups or list(traces)).index(group)
        line: dict[str, Any] = {} if group is None else {"label": as_text(group)}
        if all_groups and "c" not in look.line:  # so that a group keeps its colour across panels
            line["color"] = colours[place % len(colours)]
        if place >= len(colours) and not {"ls", "linestyle"} & look.line.keys():
            line["linestyle"] = _DASHES[place // len(colours) % len(_DASHES)]
        own = replace(look, line=line | look.line)
        draw_blocks(ax, trace, own, group is None, len(traces), marked, turn)
    if not explain:
        return ax
    title = None if None in traces else as_text(", ".join(by))
    return explained(ax, first, look, title, len(traces))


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
    rows, columns, size = panel_shape(count)
    if given is None:
        import matplotlib.pyplot as plt

        given = plt.figure(figsize=size, layout="constrained")
    axes = given.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey).ravel()
    for place, ax in enumerate(axes):
        if place >= count:
            ax.remove()
        elif place + columns >= count:
            ax.tick_params(labelbottom=True)
    return np.asarray(axes[:count])
