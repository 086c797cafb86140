"""One result on one Axes: its line, its bands, and the legend that names them."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from blockband.arrays import Array
from blockband.plotting.axes import positions, prepared
from blockband.plotting.look import Look, band_name
from blockband.stats.bands import Band, band_pairs

if TYPE_CHECKING:
    from blockband.comparison import Comparison
    from blockband.summary import Summary

FEW_BLOCKS = 40  # up to which each gets a mark


def draw_summary(
    summary: "Summary", ax: Axes | None, band: Any, level: Any, **options: Any
) -> Axes:
    look = Look.of(options)
    bands = bands_of(summary, band, level, look)
    ax = prepared(ax, summary, look)
    draw_blocks(ax, summary, bands, look, name_bands=True)
    return explained(ax, bands, look)


def draw_comparison(
    comparison: "Comparison", ax: Axes | None, band: Any, level: Any, **options: Any
) -> Axes:
    look = Look.of(options)
    if look.fit:
        raise ValueError("fit=True does not apply to a comparison")
    bands = _widest_first([comparison.band(*pair) for pair in band_pairs(band, level)])
    ax = prepared(ax, comparison, look, "difference in ")
    ax.axhline(0, color="0.4", linewidth=0.8, zorder=1)
    look.line.setdefault("label", "difference of block means")
    x = positions(ax, comparison.x_mean)
    _draw_bands(ax, x, bands, look, _draw_line(ax, x, comparison.difference, look, True), True)
    return explained(ax, bands, look)


def bands_of(summary: "Summary", band: Any, level: Any, look: Look) -> list[Band]:
    return _widest_first([summary.band(*pair, look.slope) for pair in band_pairs(band, level)])


def _around_medians(bands: list[Band]) -> bool:
    return {band.kind for band in bands} == {"quantile"}


def _widest_first(bands: list[Band]) -> list[Band]:
    return sorted(bands, key=lambda band: -np.nansum(band.upper - band.lower))


def draw_blocks(
    ax: Axes,
    summary: "Summary",
    bands: list[Band],
    look: Look,
    name_bands: bool,
    crowd: int = 1,
    marked: bool = True,
) -> None:
    center = bands[0].center if _around_medians(bands) else summary.y_mean
    if name_bands:
        name = "block medians" if _around_medians(bands) else "block means"
        look = replace(look, line={"label": name} | look.line)
    x = positions(ax, summary.x_mean)
    colour = _draw_line(ax, x, center, look, marked)
    _draw_bands(ax, x, bands, look, colour, name_bands, crowd)
    filled = summary.count > 0
    if look.style == "dots":
        left, right = (positions(ax, end[filled]) for end in (summary.x_min, summary.x_max))
        ax.hlines(center[filled], left, right, color=colour, linewidth=0.8)
    if look.fit and filled.any():
        label = f"least-squares line, slope {summary.fit.slope:.3g}" if name_bands else None
        line = summary.fit.predict(summary.x_mean[filled])
        ax.plot(x[filled], line, "--", color="0.15" if name_bands else colour, lw=1, label=label)


def _draw_line(ax: Axes, x: Array, center: Array, look: Look, marked: bool) -> Any:
    """Draw it, and return its colour."""
    for values, log, name in ((x, look.logx, "x"), (center, look.logy, "y")):
        if log and (values <= 0).any():
            raise ValueError(f"a log axis cannot show blocks whose {name} is 0 or less")
    dots = look.style == "dots"
    line: dict[str, Any] = {"marker": "o", "markersize": 4 if dots else 3.5, "zorder": 3}
    if dots:
        line["linestyle"] = "none"
    elif not (marked and len(x) <= FEW_BLOCKS) and "marker" not in look.line:
        alone = _alone(center)
        line |= {"markevery": alone.tolist()} if alone.any() else {"marker": "None"}
    colour = ax.plot(x, center, **line | normalize_kwargs(look.line, Line2D))[0].get_color()
    ax.set(**{name: ends for name in ("xlim", "ylim") if (ends := getattr(look, name)) is not None})
    return colour


def _draw_bands(
    ax: Axes, x: Array, bands: list[Band], look: Look, colour: Any, named: bool, crowd: int = 1
) -> None:
    dots = look.style == "dots"
    for depth, band in enumerate(bands):
        label = band_name(band, look) if named else None
        if not dots:
            alpha = min((0.2 + 0.12 * depth) / max(crowd / 3, 1) ** 0.5, 1)
            ax.fill_between(x, band.lower, band.upper, color=colour, alpha=alpha, lw=0, label=label)
        bars = np.isfinite(band.lower) if dots else _alone(band.lower)
        if dots or bars.any():
            bar: dict[str, Any] = {"lw": 1.2 + 1.8 * depth, "label": label if dots else None}
            ax.vlines(x[bars], band.lower[bars], band.upper[bars], color=colour, alpha=0.7, **bar)


def _alone(values: Array) -> Array:
    """Which values have no neighbour, so that a line or a fill would not show them."""
    known = np.pad(np.isfinite(values), 1)
    return np.asarray(known[1:-1] & ~known[:-2] & ~known[2:])


def explained(
    ax: Axes, bands: list[Band], look: Look, groups: str | None = None, entries: int = 1
) -> Axes:
    """Say in words which bands these are."""
    words = "\n".join(band_name(band, look) for band in bands)
    if not look.legend:
        ax.set_title(ax.get_title() or words)
    elif ax.get_legend_handles_labels()[0]:
        middle = "medians " * _around_medians(bands)
        title = None if groups is None else f"{words}\n{middle}by {groups}".strip()
        place: dict[str, Any] = {"ncols": math.ceil(entries / 20), "loc": "best"}
        if entries > 8:
            place |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        ax.legend(title=title, fontsize="small", title_fontsize="small", alignment="left", **place)
    return ax
