"""Saying what is drawn: in a legend, or else in the title."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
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
_CAVEAT = "_blockband_caveat"  # where a band keeps the function that judges it

Drawn = Sequence[tuple[Axes, Trace]]


def explain(drawn: Drawn, look: Look, by: str | None, above: bool = False) -> None:
    """On the first Axes, for all of them. With `by`, the legend's entries are groups."""
    ax = drawn[0][0]
    if not look.chosen["legend"]:
        title, lines = ax.get_title(), _lines(drawn, look)
        if lines and (above or not title):
            ax.set_title("\n".join([*lines, title]).strip(), fontsize="small", wrap=True)
        return
    handles, labels = ax.get_legend_handles_labels()
    if by is None:  # so that a later plot on this Axes still says what is true of these
        latest = dict(zip(labels, handles, strict=True))
        for shade in drawn[0][1].shades:
            vars(latest[shade.name])[_CAVEAT] = partial(_caveat, drawn, shade.name, look)
    if handles or look.rasters:
        FittedLegend(ax, partial(_entries, drawn, look, by, handles), [*dict(drawn)] * above)


def _lines(drawn: Drawn, look: Look) -> list[str]:
    first = drawn[0][1]
    bands = [shade.name + _caveat(drawn, shade.name, look) for shade in first.shades]
    return bands + [first.adjusted] * bool(first.adjusted)


def _entries(drawn: Drawn, look: Look, by: str | None, handles: list[Any]) -> Entries:
    """As the Axes stand now. A band that has a caveat gets no swatch."""
    caveats = [getattr(own, _CAVEAT, str)() for own in handles]
    labels = [own.get_label() + caveat for own, caveat in zip(handles, caveats, strict=True)]
    handles = [Patch(visible=False) if c else own for own, c in zip(handles, caveats, strict=True)]
    images = [image for ax in dict(drawn) for image in ax.images[-1:] if isinstance(image, Rows)]
    if images:
        handles.append(Patch(color=matplotlib.rcParams["text.color"], alpha=0.4, lw=0))
        labels.append(rows_named([image.raster for image in images]))
    if by is None:
        return Entries(handles, labels, [])
    fitted = any(trace.fit for _, trace in drawn)
    medians = drawn[0][1].line.name.endswith("medians")
    title = [*_lines(drawn, look), *["dashed: least squares"] * fitted]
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
    height, line = np.abs(upper[:, 1] - lower[:, 1]), normalize_kwargs(look.line, Line2D)
    if dots:
        return bool(np.mean(height > line.get("markersize", DOT)) >= _SHOWING)
    run, rise = np.abs(np.gradient((lower + upper) / 2, axis=0)).T
    width = line.get("linewidth", matplotlib.rcParams["lines.linewidth"])
    shown = height * run > (_WIDER * width + HALO * bool(look.rasters)) * np.hypot(run, rise)
    return bool(run[shown].sum() >= _SHOWING * run.sum())
