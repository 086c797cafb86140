"""One trace on one Axes: its line, its bands, its bars and its fit."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from blockband.kernels.arrays import Array
from blockband.plotting.axes import as_numbers, positions
from blockband.plotting.categories import placed
from blockband.plotting.gaps import broken
from blockband.plotting.look import Look
from blockband.plotting.trace import Shade, Trace

FEW_BLOCKS = 40  # up to which each gets a mark
DOT, HALO = 4, 1.4  # points: a dot's width, and what sets a line off from the rows behind it
_SPARSE = 7  # marks along a group's line of more blocks


class Part(NamedTuple):
    """That which a trace plays among those on its Axes."""

    group: str | None  # its name; without one, each thing drawn gets an entry in the legend
    marker: str
    turn: int
    crowd: int
    marked: bool  # whether all have few blocks


def draw_blocks(ax: Axes, trace: Trace, look: Look, part: Part) -> Line2D:
    named = part.group is None
    look = replace(look, line=look.line | {"label": _name(trace, part, look.line.get("label"))})
    if trace.categories is not None:
        look = replace(look, chosen=look.chosen | {"style": "dots"})
        trace = trace._replace(x=placed(ax, trace.categories, part.turn, part.crowd))
    trace = trace if look.dots else broken(trace, look.chosen["logx"])
    x = positions(ax, trace.x)
    line = _draw_line(ax, x, trace, look, part)
    colour = line.get_color()
    _draw_shades(ax, x, trace.shades, look, colour, part)
    filled = np.isfinite(trace.line.y)
    if look.dots and look.chosen["extents"] and trace.extents:
        left, right = (positions(ax, ends[filled]) for ends in trace.extents)
        ax.hlines(trace.line.y[filled], left, right, color=colour, linewidth=0.8)
    if trace.dots:
        marks: dict[str, Any] = {"ms": 3, "zorder": 2, "label": "block means" if named else None}
        ax.plot(positions(ax, trace.dots[0]), trace.dots[1], part.marker, color=colour, **marks)
    if trace.fit:
        label = f"least-squares line, {trace.fit.name}" if named else None
        colour = ax.xaxis.label.get_color() if named else colour
        ax.plot(x[filled], trace.fit.y[filled], "--", color=colour, lw=1, label=label)
    return line


def _name(trace: Trace, part: Part, label: str | None) -> str:
    if part.group is None:
        return (
            ", ".join(filter(None, (trace.line.name, trace.adjusted))) if label is None else label
        )
    group = f"{label}, {part.group}" if label else part.group
    return f"{group}: {trace.fit.name}" if trace.fit else group


def _draw_line(ax: Axes, x: Array, trace: Trace, look: Look, part: Part) -> Line2D:
    y = trace.line.y
    for values, log, name in ((x, look.chosen["logx"], "x"), (y, look.chosen["logy"], "y")):
        if log and (values <= 0).any():
            raise ValueError(f"a log axis cannot show blocks whose {name} is 0 or less")
    line: dict[str, Any] = {"marker": part.marker, "markersize": DOT, "zorder": 3}
    if look.dots:
        line["linestyle"] = "none"
    elif (trace.dots or not part.marked) and "marker" not in look.line:
        marks = _alone(y)
        if part.crowd > 1 and not trace.dots:
            marks[_spaced(as_numbers(ax, trace.x), look.chosen["logx"], part)] = True
        line |= {"markevery": marks.tolist()} if marks.any() else {"marker": "None"}
    elif part.crowd == 1:
        line["markersize"] = 3.5
    (drawn,) = ax.plot(x, y, **line | look.line)
    if look.rasters and not drawn.get_path_effects():
        width = HALO + (drawn.get_markeredgewidth() if look.dots else drawn.get_linewidth())
        drawn.set_path_effects([withStroke(linewidth=width, foreground=ax.get_facecolor())])
    return drawn


def _draw_shades(
    ax: Axes, x: Array, shades: list[Shade], look: Look, colour: Any, part: Part
) -> None:
    dots = look.dots
    for depth, shade in enumerate(shades):
        label = shade.name if part.group is None else None
        if not dots:
            alpha = min((0.2 + 0.12 * depth) / max(part.crowd / 3, 1) ** 0.5, 1)
            fill: dict[str, Any] = {"color": colour, "alpha": alpha, "lw": 0}
            if look.rasters:  # which must show through it
                fill = {"facecolor": to_rgba(colour, 0.7 * alpha), "edgecolor": colour, "lw": 0.7}
            ax.fill_between(x, shade.lower, shade.upper, label=label, **fill)
        bars = np.isfinite(shade.lower) if dots else _alone(shade.lower)
        if dots or bars.any():
            bar: dict[str, Any] = {"lw": 1.2 + 1.8 * depth, "label": label if dots else None}
            ax.vlines(x[bars], shade.lower[bars], shade.upper[bars], color=colour, alpha=0.7, **bar)


def _spaced(x: Array, log: bool, part: Part) -> Array:
    """The blocks nearest to even steps along the axis, which differ for each group."""
    known = np.flatnonzero(np.isfinite(x))
    if not len(known):
        return known
    x = np.log(x[known]) if log else x[known]
    steps = x.min() + np.ptp(x) * (np.arange(_SPARSE) + (part.turn + 0.5) / part.crowd) / _SPARSE
    return np.asarray(known[np.abs(x - steps[:, None]).argmin(axis=1)])


def _alone(values: Array) -> Array:
    """Which values have no neighbour, so that a line or a fill would not show them."""
    known = np.pad(np.isfinite(values), 1)
    return np.asarray(known[1:-1] & ~known[:-2] & ~known[2:])
