"""One trace on one Axes: its line, its bands, and the legend that names them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from blockband.kernels.arrays import Array
from blockband.plotting.axes import positions, prepared
from blockband.plotting.categories import placed
from blockband.plotting.gaps import broken
from blockband.plotting.look import Look
from blockband.plotting.trace import Shade, Trace

FEW_BLOCKS = 40  # up to which each gets a mark


def draw_trace(trace: Trace, ax: Axes | None, look: Look) -> Axes:
    ax = prepared(ax, trace, look)
    draw_blocks(ax, trace, look, named=True)
    return explained(ax, trace, look)


def draw_difference(trace: Trace, ax: Axes | None, look: Look) -> Axes:
    ax = prepared(ax, trace, look)
    ax.axhline(0, color="0.4", linewidth=0.8, zorder=1)
    draw_blocks(ax, trace, look, named=True)
    return explained(ax, trace, look)


def draw_blocks(
    ax: Axes,
    trace: Trace,
    look: Look,
    named: bool,
    crowd: int = 1,
    marked: bool = True,
    turn: int = 0,
) -> None:
    """If `named`, each part gets an entry in the legend. `crowd` traces share the Axes in turn."""
    if named:
        look = replace(look, line={"label": trace.line.name} | look.line)
    if trace.categories is not None:
        look = replace(look, chosen=look.chosen | {"style": "dots"})
        trace = trace._replace(x=placed(ax, trace.categories, turn, crowd))
    trace = trace if look.dots else broken(trace, look.chosen["logx"])
    x = positions(ax, trace.x)
    colour = _draw_line(ax, x, trace.line.y, look, marked)
    _draw_shades(ax, x, trace.shades, look, colour, named, crowd)
    filled = np.isfinite(trace.line.y)
    if look.dots and trace.extents:
        left, right = (positions(ax, ends[filled]) for ends in trace.extents)
        ax.hlines(trace.line.y[filled], left, right, color=colour, linewidth=0.8)
    if trace.dots:
        marks: dict[str, Any] = {"ms": 3.5, "zorder": 2, "label": "block means" if named else None}
        ax.plot(positions(ax, trace.dots[0]), trace.dots[1], "o", color=colour, **marks)
    if trace.fit:
        label, colour = (trace.fit.name, "0.15") if named else (None, colour)
        ax.plot(x[filled], trace.fit.y[filled], "--", color=colour, lw=1, label=label)


def _draw_line(ax: Axes, x: Array, center: Array, look: Look, marked: bool) -> Any:
    """Draw it, and return its colour."""
    for values, log, name in ((x, look.chosen["logx"], "x"), (center, look.chosen["logy"], "y")):
        if log and (values <= 0).any():
            raise ValueError(f"a log axis cannot show blocks whose {name} is 0 or less")
    dots = look.dots
    line: dict[str, Any] = {"marker": "o", "markersize": 4 if dots else 3.5, "zorder": 3}
    if dots:
        line["linestyle"] = "none"
    elif not (marked and len(x) <= FEW_BLOCKS) and "marker" not in look.line:
        alone = _alone(center)
        line |= {"markevery": alone.tolist()} if alone.any() else {"marker": "None"}
    colour = ax.plot(x, center, **line | normalize_kwargs(look.line, Line2D))[0].get_color()
    ax.set(
        **{name: ends for name in ("xlim", "ylim") if (ends := look.chosen.get(name)) is not None}
    )
    return colour


def _draw_shades(
    ax: Axes, x: Array, shades: list[Shade], look: Look, colour: Any, named: bool, crowd: int = 1
) -> None:
    dots = look.dots
    for depth, shade in enumerate(shades):
        label = shade.name if named else None
        if not dots:
            alpha = min((0.2 + 0.12 * depth) / max(crowd / 3, 1) ** 0.5, 1)
            ax.fill_between(
                x, shade.lower, shade.upper, color=colour, alpha=alpha, lw=0, label=label
            )
        bars = np.isfinite(shade.lower) if dots else _alone(shade.lower)
        if dots or bars.any():
            bar: dict[str, Any] = {"lw": 1.2 + 1.8 * depth, "label": label if dots else None}
            ax.vlines(x[bars], shade.lower[bars], shade.upper[bars], color=colour, alpha=0.7, **bar)


def _alone(values: Array) -> Array:
    """Which values have no neighbour, so that a line or a fill would not show them."""
    known = np.pad(np.isfinite(values), 1)
    return np.asarray(known[1:-1] & ~known[:-2] & ~known[2:])


def explained(
    ax: Axes, trace: Trace, look: Look, groups: str | None = None, entries: int = 1
) -> Axes:
    """Say in words which bands these are."""
    words = "\n".join(shade.name for shade in trace.shades)
    if not look.chosen["legend"]:
        ax.set_title(ax.get_title() or words)
    elif ax.get_legend_handles_labels()[0]:
        middle = "medians " * trace.line.name.endswith("medians")
        title = None if groups is None else f"{words}\n{middle}by {groups}".strip()
        place: dict[str, Any] = {"ncols": math.ceil(entries / 20), "loc": "best"}
        if entries > 8:
            place |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        ax.legend(title=title, fontsize="small", title_fontsize="small", alignment="left", **place)
    return ax
