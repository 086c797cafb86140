"""Many summaries: overlaid on one Axes, or laid out as small multiples."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from blockband.arrays import Array
from blockband.errors import blamed_on
from blockband.plotting.axes import longest, prepared
from blockband.plotting.draw import FEW_BLOCKS, bands_of, draw_blocks, explained
from blockband.plotting.look import Look, as_text

if TYPE_CHECKING:
    from blockband.summaries import Summaries
    from blockband.summary import Summary

MOST_OVERLAID, MOST_PANELS = 40, 100
_DASHES = ("-", "--", ":", "-.")

Panels = dict[Any, dict[Any, "Summary"]]  # each panel's summaries by group, or its one under None


def draw_summaries(summaries: "Summaries", ax: Any, band: Any, level: Any, **options: Any) -> Any:
    look = Look.of(options)
    if not summaries:
        raise ValueError("there is nothing to plot: no row has a label")
    if not summaries.of_columns and len(summaries) <= MOST_PANELS:
        look = replace(look, longest=max(longest(one.x_mean) for one in summaries.values()))
    if summaries.of_columns or look.facet:
        return _draw_panels(summaries, ax, band, level, look)
    require_few(len(summaries), as_panels=False)
    return _overlay(dict(summaries), summaries.key_names, ax, band, level, look)


def _draw_panels(summaries: "Summaries", given: Any, band: Any, level: Any, look: Look) -> Array:
    panels, facets = _by_panel(summaries), not summaries.of_columns
    same_y = len({summary.y_name for summary in summaries.values()}) == 1
    sharey = same_y if look.sharey is None else look.sharey
    axes = _axes_for(given, len(panels), facets, sharey)
    keys = list(dict.fromkeys(key for members in panels.values() for key in members))
    look, names = replace(look, narrow=len(panels) > 1), summaries.key_names[1:]
    for ax, (panel, members) in zip(axes, panels.items(), strict=True):
        with blamed_on(panel):
            _overlay(members, names, ax, band, level, look, keys, explain=ax is axes[0])
        if facets:
            ax.set_title(as_text(panel), fontsize="medium")
    if not isinstance(given, np.ndarray | list | tuple):
        _label_only_outside(axes, facets, same_y)
    if len(keys) == 1 and (legend := axes[0].get_legend()):
        legend.set_loc("lower left")  # above the first panel, which is too small to hold it
        legend.set(bbox_to_anchor=(0, 1.1 if facets else 1), frame_on=False)
    return axes


def _by_panel(summaries: "Summaries") -> Panels:
    panels: Panels = {}
    nested = summaries.of_columns and len(summaries.key_names) > 1
    for label, summary in summaries.items():
        panel, key = (label[0], label[1:]) if nested else (label, None)
        panels.setdefault(panel, {})[key] = summary
    require_few(len(panels), as_panels=True)
    require_few(max(map(len, panels.values())), as_panels=False)
    return panels


def _label_only_outside(axes: Array, same_x: bool, same_y: bool) -> None:
    columns = panel_shape(len(axes))[1]
    for place, ax in enumerate(axes):
        ax.yaxis.label.set_visible(not same_y or place % columns == 0)
        ax.xaxis.label.set_visible(not same_x or place + columns >= len(axes))


def _overlay(
    members: dict[Any, "Summary"],
    key_names: Sequence[str],
    ax: Axes | None,
    band: Any,
    level: Any,
    look: Look,
    all_keys: list[Any] | None = None,
    explain: bool = True,
) -> Axes:
    all_bands = []
    for key, summary in members.items():
        with blamed_on(key):
            all_bands.append(bands_of(summary, band, level, look))
    marked = max(map(len, members.values())) <= FEW_BLOCKS
    ax = prepared(ax, next(iter(members.values())), look)
    colours = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["k"])
    for (key, summary), bands in zip(members.items(), all_bands, strict=True):
        place = (all_keys or list(members)).index(key)
        line: dict[str, Any] = {} if key is None else {"label": as_text(key)}
        if all_keys and "c" not in look.line:  # so that a group keeps its colour across panels
            line["color"] = colours[place % len(colours)]
        if place >= len(colours) and not {"ls", "linestyle"} & look.line.keys():
            line["linestyle"] = _DASHES[place // len(colours) % len(_DASHES)]
        own = replace(look, line=line | look.line)
        draw_blocks(ax, summary, bands, own, key is None, len(members), marked)
    if not explain:
        return ax
    title = None if None in members else as_text(", ".join(key_names))
    return explained(ax, all_bands[0], look, title, len(members))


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
    if given is not None and not hasattr(given, "subplots"):
        axes = np.ravel(np.array(given, object))
        if len(axes) < count:
            raise ValueError(f"ax must be a figure, or hold an Axes for each of {count} panels")
        return axes[:count]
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
