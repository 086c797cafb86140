"""Drawing results on an Axes. Nothing is computed here, and no global setting is touched."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from blockband.arrays import Array
from blockband.inputs.axis import as_zone
from blockband.inputs.options import choice
from blockband.stats.bands import Band, Slope, band_pairs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from blockband.comparison import Comparison
    from blockband.summaries import Summaries
    from blockband.summary import Summary

MOST_OVERLAID, MOST_PANELS = 40, 100
_FEW_BLOCKS = 40  # up to which each gets a mark
_DASHES = ("-", "--", ":", "-.")
_WORDS = {
    "spread": "spread band",
    "prediction": "prediction band",
    "mean": "confidence band of the mean",
    "simultaneous": "simultaneous confidence band",
    "quantile": "quantile band",
}
_DURATIONS = {"days": 86400.0, "hours": 3600.0, "minutes": 60.0, "seconds": 1.0}


@dataclass(frozen=True)
class Look:
    """The options of `plot`. Any other keyword goes to the line, as in `Axes.plot`."""

    slope: Slope = "local"  # for the spread and prediction bands
    style: Literal["line", "dots"] = "line"  # dots have bars for the band and the extent in x
    fit: bool = False  # overlay the least-squares line
    logx: bool = False
    logy: bool = False
    legend: bool = True  # without one, the title names the band
    facet: bool = False  # give each group a panel of its own
    line: dict[str, Any] = field(default_factory=dict)
    longest: float = 0  # among all the durations drawn together, which share a unit

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Look":
        from matplotlib.lines import Line2D

        own = {f.name for f in fields(cls)} - {"line", "longest"}
        for name in options.keys() - own:
            if not hasattr(Line2D, f"set_{name}"):
                raise TypeError(f"unknown option {name!r}: it is neither blockband's nor a line's")
        look = cls(**{name: options[name] for name in own & options.keys()})
        choice(look.style, "style", ("line", "dots"))
        return replace(look, line={k: v for k, v in options.items() if k not in own})


def draw_summary(
    summary: "Summary", ax: "Axes | None", band: Any, level: Any, **options: Any
) -> "Axes":
    look = Look.of(options)
    bands = _bands(summary, band, level, look)
    ax = _prepared(ax, summary, look)
    look.line.setdefault("label", "block medians" if _around_medians(bands) else "block means")
    _draw_blocks(ax, summary, bands, look, name_bands=True)
    return _explained(ax, bands, look)


def draw_comparison(
    comparison: "Comparison", ax: "Axes | None", band: Any, level: Any, **options: Any
) -> "Axes":
    look = Look.of(options)
    if look.fit:
        raise ValueError("fit=True does not apply to a comparison")
    bands = _widest_first([comparison.band(*pair) for pair in band_pairs(band, level)])
    ax = _prepared(ax, comparison, look, "difference in ")
    ax.axhline(0, color="0.4", linewidth=0.8, zorder=1)
    look.line.setdefault("label", "difference of block means")
    _draw(
        ax, _positions(ax, comparison.x_mean), comparison.difference, bands, look, name_bands=True
    )
    return _explained(ax, bands, look)


def draw_summaries(summaries: "Summaries", ax: Any, band: Any, level: Any, **options: Any) -> Any:
    look = Look.of(options)
    if not summaries:
        raise ValueError("there is nothing to plot: no row has a label")
    if not summaries.of_columns and len(summaries) <= MOST_PANELS:
        look = replace(look, longest=max(_longest(one.x_mean) for one in summaries.values()))
    if not (summaries.of_columns or look.facet):
        _require_few(len(summaries), MOST_OVERLAID, "overlay")
        return _overlay(dict(summaries), summaries.key_names, ax, band, level, look)
    panels: dict[Any, dict[Any, Summary]] = {}
    for label, summary in summaries.items():
        nested = summaries.of_columns and len(summaries.key_names) > 1
        panel, key = (label[0], label[1:]) if nested else (label, None)
        panels.setdefault(panel, {})[key] = summary
    _require_few(len(panels), MOST_PANELS, "draw as panels")
    _require_few(max(map(len, panels.values())), MOST_OVERLAID, "overlay")
    axes = _panels(ax, len(panels), shared=not summaries.of_columns)
    keys = list(dict.fromkeys(key for members in panels.values() for key in members))
    for place, (panel, members) in enumerate(panels.items()):
        names = summaries.key_names[1:]
        _overlay(members, names, axes[place], band, level, look, keys, explain=place == 0)
        if not summaries.of_columns:
            axes[place].set_title(as_text(panel), fontsize="medium")
            if not isinstance(ax, np.ndarray | list | tuple):  # then the panels share their axes
                _label_only_outside(axes, place)
    if summaries.of_columns and len(keys) == 1 and (legend := axes[0].get_legend()):
        legend.set_loc("lower left")  # above the first panel, which is too small to hold it
        legend.set(bbox_to_anchor=(0, 1), frame_on=False)
    return axes


def _label_only_outside(axes: Array, place: int) -> None:
    columns = panel_shape(len(axes))[1]
    axes[place].yaxis.label.set_visible(place % columns == 0)
    axes[place].xaxis.label.set_visible(place + columns >= len(axes))


def _overlay(
    members: dict[Any, "Summary"],
    key_names: Sequence[str],
    ax: "Axes | None",
    band: Any,
    level: Any,
    look: Look,
    all_keys: list[Any] | None = None,
    explain: bool = True,
) -> "Axes":
    import matplotlib

    all_bands = [_bands(summary, band, level, look) for summary in members.values()]
    ax = _prepared(ax, next(iter(members.values())), look)
    colours = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["k"])
    for (key, summary), bands in zip(members.items(), all_bands, strict=True):
        place = (all_keys or list(members)).index(key)
        line: dict[str, Any] = {} if key is None else {"label": as_text(key)}
        if all_keys and "c" not in look.line:  # so that a group keeps its colour across panels
            line["color"] = colours[place % len(colours)]
        if place >= len(colours) and not {"ls", "linestyle"} & look.line.keys():
            line["linestyle"] = _DASHES[place // len(colours) % len(_DASHES)]
        own = replace(look, line=line | look.line)
        _draw_blocks(ax, summary, bands, own, key is None, crowd=len(members))
    if not explain:
        return ax
    title = None if None in members else as_text(", ".join(key_names))
    return _explained(ax, all_bands[0], look, title, len(members))


def _require_few(count: int, most: int, verb: str) -> None:
    if count > most:
        raise ValueError(f"{count:,} summaries are too many to {verb}; the limit is {most}")


def _bands(summary: "Summary", band: Any, level: Any, look: Look) -> list[Band]:
    return _widest_first([summary.band(*pair, look.slope) for pair in band_pairs(band, level)])


def _around_medians(bands: list[Band]) -> bool:
    return {band.kind for band in bands} == {"quantile"}


def _widest_first(bands: list[Band]) -> list[Band]:
    return sorted(bands, key=lambda band: -np.nansum(band.upper - band.lower))


def _draw_blocks(
    ax: "Axes", summary: "Summary", bands: list[Band], look: Look, name_bands: bool, crowd: int = 1
) -> None:
    center = bands[0].center if _around_medians(bands) else summary.y_mean
    x = _positions(ax, summary.x_mean)
    colour = _draw(ax, x, center, bands, look, name_bands, crowd)
    filled = summary.count > 0
    if look.style == "dots":
        left, right = (_positions(ax, end[filled]) for end in (summary.x_min, summary.x_max))
        ax.hlines(center[filled], left, right, color=colour, linewidth=0.8)
    if look.fit and filled.any():
        label = f"least-squares line, slope {summary.fit.slope:.3g}" if name_bands else None
        line = summary.fit.predict(summary.x_mean[filled])
        ax.plot(x[filled], line, "--", color="0.15" if name_bands else colour, lw=1, label=label)


def _draw(
    ax: "Axes",
    x: Array,
    center: Array,
    bands: list[Band],
    look: Look,
    name_bands: bool,
    crowd: int = 1,
) -> Any:
    """Draw the line and its bands, and return their colour."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    for values, log, name in ((x, look.logx, "x"), (center, look.logy, "y")):
        if log and (values <= 0).any():
            raise ValueError(f"a log axis cannot show blocks whose {name} is 0 or less")
    dots = look.style == "dots"
    line: dict[str, Any] = {"marker": "o", "markersize": 4 if dots else 3.5, "zorder": 3}
    if dots:
        line["linestyle"] = "none"
    elif len(x) > _FEW_BLOCKS and "marker" not in look.line:
        alone = _alone(center)
        line |= {"markevery": alone.tolist()} if alone.any() else {"marker": "None"}
    colour = ax.plot(x, center, **line | normalize_kwargs(look.line, Line2D))[0].get_color()
    for depth, band in enumerate(bands):
        label = _band_name(band, look) if name_bands else None
        bars = np.isfinite(band.lower) if dots else _alone(band.lower)
        alpha = (0.2 + 0.12 * depth) / max(crowd / 3, 1) ** 0.5
        if not dots:
            fill: dict[str, Any] = {
                "color": colour,
                "alpha": min(alpha, 1),
                "linewidth": 0,
                "label": label,
            }
            ax.fill_between(x, band.lower, band.upper, **fill)
        if dots or bars.any():
            bar: dict[str, Any] = {
                "linewidth": 1.2 + 1.8 * depth,
                "alpha": 0.7,
                "label": label if dots else None,
            }
            ax.vlines(x[bars], band.lower[bars], band.upper[bars], color=colour, **bar)
    return colour


def _alone(values: Array) -> Array:
    """Which values have no neighbour, so that a line or a fill would not show them."""
    known = np.pad(np.isfinite(values), 1)
    return np.asarray(known[1:-1] & ~known[:-2] & ~known[2:])


def _band_name(band: Band, look: Look) -> str:
    slope = " (global slope)" * (look.slope == "global" and band.kind in ("spread", "prediction"))
    bars = " (upright bars)" * (look.style == "dots")
    return f"{100 * band.level:.10g}% {_WORDS[band.kind]}{slope}{bars}"


def _explained(
    ax: "Axes", bands: list[Band], look: Look, groups: str | None = None, entries: int = 1
) -> "Axes":
    """Say in words which bands these are."""
    words = "\n".join(_band_name(band, look) for band in bands)
    if not look.legend:
        ax.set_title(ax.get_title() or words)
    elif ax.get_legend_handles_labels()[0]:
        title = None if groups is None else f"{words}\nby {groups}".strip()
        place: dict[str, Any] = {"ncols": math.ceil(entries / 20), "loc": "best"}
        if entries > 8:
            place |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        ax.legend(title=title, fontsize="small", title_fontsize="small", alignment="left", **place)
    return ax


def _prepared(
    ax: "Axes | None", result: "Summary | Comparison", look: Look, prefix: str = ""
) -> "Axes":
    x: Array = result.x_mean
    if look.logx and x.dtype.kind == "M":
        raise ValueError("dates cannot go on a log axis")
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    note = ""
    if x.dtype.kind == "M":
        _use_dates(ax, result.tz)
        note = f" ({result.tz})" if result.tz else ""
    elif x.dtype.kind == "m":
        longest = look.longest or _longest(x)
        note = f" ({next((u for u, s in _DURATIONS.items() if longest >= 3 * s), 'seconds')})"
    ax.set_xlabel(ax.get_xlabel() or as_text(result.x_name + note))
    ax.set_ylabel(ax.get_ylabel() or as_text(prefix + result.y_name))
    if look.logx:
        _use_logs(ax.set_xscale, ax.xaxis)
    if look.logy:
        _use_logs(ax.set_yscale, ax.yaxis)
    return ax


def _use_logs(set_scale: Any, axis: Any) -> None:
    from matplotlib.ticker import LogFormatter

    set_scale("log")
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5, 0.4)))


def _use_dates(ax: "Axes", tz: str | None) -> None:
    dates: Any = import_module("matplotlib.dates")  # which has no type annotations

    if not ax.xaxis.have_units():
        zone = as_zone(tz) if tz else None
        locator = dates.AutoDateLocator(zone)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))


def _longest(x: Array) -> float:
    seconds = np.abs(x / np.timedelta64(1, "s")) if x.dtype.kind == "m" else np.zeros(0)
    return float(np.nanmax(seconds, initial=0))


def _positions(ax: "Axes", x: Array) -> Array:
    """Durations as numbers, in the unit that the axis label names."""
    if x.dtype.kind != "m":
        return x
    label = ax.get_xlabel()
    step = next((s for unit, s in _DURATIONS.items() if label.endswith(f"({unit})")), 1.0)
    return np.asarray(x / np.timedelta64(1, "s") / step)


def panel_shape(count: int) -> tuple[int, int, tuple[float, float]]:
    """Rows, columns and figure size for small multiples."""
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    return rows, columns, (max(3.4 * columns, 6), max(2.7 * rows, 3.4))


def _panels(given: Any, count: int, shared: bool) -> Array:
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
    axes = given.subplots(rows, columns, squeeze=False, sharex=shared, sharey=shared).ravel()
    for place, ax in enumerate(axes):
        if place >= count:
            ax.remove()
        elif place + columns >= count:
            ax.tick_params(labelbottom=True)
    return np.asarray(axes[:count])


def as_text(label: Any) -> str:
    """A label that Matplotlib shows as it is: no mathematics, and not hidden from a legend."""
    text = ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    return "\u200b" * (text[:1] in "_") + text.replace("$", r"\$")
