"""Saying what is drawn: in a legend, or else in the title."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from blockband.plotting.axes import as_numbers
from blockband.plotting.draw import DOT, HALO
from blockband.plotting.legend import Entries, FittedLegend
from blockband.plotting.look import Look
from blockband.plotting.raster import Rows, rows_named
from blockband.plotting.trace import Shade, Trace

_UNSEEN = " (too thin to see)", " (too few rows to give one)"
_SHOWING = 0.1  # the least share of a band's length that must show
_WIDER = 2  # than the line, where it does
_LISTED = 3  # panels, beyond which those of the usual entry are not named
_CAVEAT = "_blockband_caveat"  # where a band or a group's line keeps the function that judges it

Drawn = Sequence[tuple[Axes, Trace]]


def explain(
    drawn: Drawn, look: Look, by: str | None, panels: Mapping[Axes, str] | None = None
) -> None:
    """On the first Axes, for all of them. With `by`, the legend's entries are groups."""
    ax, names = drawn[0][0], {own: panels[own] if panels else "" for own in dict(drawn)}
    if not look.chosen["legend"]:
        title, lines = ax.get_title(), _lines(drawn, look, names)
        lines += [own.fit.name for _, own in drawn[:1] if own.fit and by is None]
        if lines and (panels or not title):
            ax.set_title("\n".join([*lines, title]).strip(), fontsize="small", wrap=True)
        return
    handles: dict[tuple[str, int], tuple[Any, list[Axes]]] = {}  # by label and its repeat
    for own, trace in dict(drawn).items():
        artists, labels = own.get_legend_handles_labels()
        for place, (artist, label) in enumerate(zip(artists, labels, strict=True)):
            handles.setdefault((label, labels[:place].count(label)), (artist, []))[1].append(own)
        latest = dict(zip(labels, artists, strict=True))
        # So that a later plot on this Axes still says what is true of these.
        for shade in trace.shades if by is None else ():
            vars(latest[shade.name])[_CAVEAT] = partial(_caveat, drawn, shade.name, look)
    if handles or look.rasters:
        whose = [(artist, _whose(axes, names)) for artist, axes in handles.values()]
        entries = partial(_entries, drawn, look, by, whose, names)
        FittedLegend(ax, entries, [*names] if panels else [], look.legend)


def mark_if_unseen(line: Line2D, trace: Trace) -> None:
    vars(line)[_CAVEAT] = partial(_absence, line, trace)


def _absence(line: Any, trace: Trace) -> str:
    if line.axes is None:
        return ""
    low, high = sorted(line.axes.get_xlim())
    x = line.get_xydata()[:, 0][np.isfinite(line.get_xydata()[:, 1])]
    if trace.extents:
        x = np.concatenate(
            [as_numbers(line.axes, own[trace.line.y < np.inf]) for own in trace.extents]
        )
    return "" if len(x) and x.min() <= high and low <= x.max() else " (no rows in view)"


def _whose(axes: Sequence[Axes], names: Mapping[Axes, str]) -> str:
    """What precedes words that hold for only these panels."""
    if len(axes := [*dict.fromkeys(axes)]) == len(names):
        return ""
    usual = len(axes) > max(_LISTED, len(names) / 2)
    return f"{'other panels' if usual else ', '.join(names[ax] for ax in axes)}: "


def _lines(drawn: Drawn, look: Look, names: Mapping[Axes, str]) -> list[str]:
    bands: dict[str, list[Axes]] = {}
    for ax, trace in drawn:
        for shade in trace.shades:
            bands.setdefault(shade.name, []).append(ax)
    lines = [_whose(axes, names) + own + _caveat(drawn, own, look) for own, axes in bands.items()]
    return lines + [drawn[0][1].adjusted] * bool(drawn[0][1].adjusted)


def _entries(
    drawn: Drawn,
    look: Look,
    by: str | None,
    whose: list[tuple[Any, str]],
    names: Mapping[Axes, str],
) -> Entries:
    """As the Axes stand now. What has a caveat gets no swatch."""
    handles, labels = [], []
    for artist, panels in whose:
        caveat = getattr(artist, _CAVEAT, str)()
        handles.append(Patch(visible=False) if caveat else artist)
        labels.append(panels + artist.get_label() + caveat)
    images = [image for ax in dict(drawn) for image in ax.images[-1:] if isinstance(image, Rows)]
    if images:
        handles.append(Patch(color=matplotlib.rcParams["text.color"], alpha=0.4, lw=0))
        labels.append(rows_named([image.raster for image in images]))
    if by is None:
        return Entries(handles, labels, [])
    fitted = any(trace.fit for _, trace in drawn)
    medians = drawn[0][1].line.name.endswith("medians")
    title = [*_lines(drawn, look, names), *["dashed: least squares"] * fitted]
    return Entries(handles, labels, [*title, "medians " * medians + f"by {by}"])


def _caveat(drawn: Drawn, name: str, look: Look) -> str:
    bands = [(ax, trace, own) for ax, trace in drawn for own in trace.shades if own.name == name]
    bands = [band for band in bands if np.isfinite(band[2].lower).any()]
    return "" if any(_shows(*band, look) for band in bands) else _UNSEEN[not bands]


def _shows(ax: Axes, trace: Trace, shade: Shade, look: Look) -> bool:
    """Whether enough of it is wider than the line or the dots on top of it."""
    known = np.isfinite(shade.lower + shade.upper)
    dots = look.dots or trace.categories is not None or known.sum() < 2
    x = np.ones(known.sum()) if dots else as_numbers(ax, trace.x[known])
    ax.get_ylim()  # which settles the view
    lower, upper = (
        ax.transData.transform(np.column_stack([x, y[known]])) * 72 / ax.figure.dpi
        for y in shade[:2]
    )
    height, line = np.abs(upper[:, 1] - lower[:, 1]), look.line
    if dots:
        return bool(np.mean(height > line.get("markersize", DOT)) >= _SHOWING)
    run, rise = np.abs(np.gradient((lower + upper) / 2, axis=0)).T
    width = line.get("linewidth", matplotlib.rcParams["lines.linewidth"])
    shown = height * run > (_WIDER * width + HALO * bool(look.rasters)) * np.hypot(run, rise)
    return bool(run[shown].sum() >= _SHOWING * run.sum())
