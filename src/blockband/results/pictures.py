"""From results to the traces that `plotting` draws."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from blockband.core.errors import blamed_on
from blockband.plotting.draw import draw_difference, draw_trace
from blockband.plotting.look import Look
from blockband.plotting.options import Canvas, Drawn
from blockband.plotting.panels import draw_overlay, draw_panels, require_few
from blockband.plotting.trace import Line, Shade, Trace
from blockband.results.band import Band
from blockband.stats.bounds import band_pairs

if TYPE_CHECKING:
    from blockband.results.comparison import Comparison
    from blockband.results.summaries import Summaries
    from blockband.results.summary import Summary

_WORDS = {
    "spread": "spread band",
    "prediction": "prediction band",
    "mean": "confidence band of the mean",
    "simultaneous": "simultaneous confidence band",
    "quantile": "quantile band",
}


def draw_summary(
    summary: "Summary", ax: Axes | None, band: Any, level: Any, options: Mapping[str, Any]
) -> Axes:
    look = Look.of(options)
    return draw_trace(_trace(summary, band, level, look), ax, look)


def draw_comparison(
    comparison: "Comparison", ax: Axes | None, band: Any, level: Any, options: Mapping[str, Any]
) -> Axes:
    look = Look.of(options)
    if look.chosen["fit"]:
        raise ValueError("fit=True does not apply to a comparison")
    bands = [comparison.band(*pair) for pair in band_pairs(band, level)]
    names = comparison.x_name, f"difference in {comparison.y_name}", comparison.tz
    line = Line(comparison.difference, "difference of block means")
    return draw_difference(Trace(*names, comparison.x_mean, line, _shades(bands, look)), ax, look)


def draw_summaries(
    summaries: "Summaries", ax: Canvas, band: Any, level: Any, options: Mapping[str, Any]
) -> Drawn:
    look = Look.of(options)
    if not summaries:
        raise ValueError("there is nothing to plot: no row has a label")

    def traces(labels: Mapping[Hashable, Hashable]) -> dict[Hashable, Trace]:
        require_few(len(labels), as_panels=False)
        found = {}
        for group, label in labels.items():
            with blamed_on(group):
                found[group] = _trace(summaries[label], band, level, look)
        return found

    if not (summaries.of_columns or look.chosen["facet"]):
        return draw_overlay(traces({own: own for own in summaries}), summaries.key_names, ax, look)
    panels = {}
    for panel, labels in _by_panel(summaries).items():
        with blamed_on(panel):
            panels[panel] = traces(labels)
    return draw_panels(panels, summaries.key_names[1:], not summaries.of_columns, ax, look)


def _by_panel(summaries: "Summaries") -> dict[Hashable, dict[Hashable, Hashable]]:
    """Each panel's labels by group, or its only one under None."""
    panels: dict[Hashable, dict[Hashable, Hashable]] = {}
    nested = summaries.of_columns and len(summaries.key_names) > 1
    for label in summaries:
        panel, group = (label[0], label[1:]) if nested else (label, None)
        panels.setdefault(panel, {})[group] = label
    require_few(len(panels), as_panels=True)
    return panels


def _trace(summary: "Summary", band: Any, level: Any, look: Look) -> Trace:
    bands = [summary.band(*pair, look.chosen["slope"]) for pair in band_pairs(band, level)]
    line = Line(summary.y_mean, "block means")
    if {band.kind for band in bands} == {"quantile"}:
        line = Line(bands[0].center, "block medians")
    x = summary.x_mean
    fit = None
    if look.chosen["fit"] and summary.count.any():
        fit = Line(summary.fit.predict(x), f"least-squares line, slope {summary.fit.slope:.3g}")
    names = summary.x_name, summary.y_name, summary.tz
    return Trace(*names, x, line, _shades(bands, look), (summary.x_min, summary.x_max), fit)


def _shades(bands: list[Band], look: Look) -> list[Shade]:
    """The widest first."""
    ordered = sorted(bands, key=lambda band: -np.nansum(band.upper - band.lower))
    return [Shade(band.lower, band.upper, _name(band, look)) for band in ordered]


def _name(band: Band, look: Look) -> str:
    is_global = look.chosen["slope"] == "global" and band.kind in ("spread", "prediction")
    bars = " (upright bars)" * look.dots
    return f"{100 * band.level:.10g}% {_WORDS[band.kind]}{' (global slope)' * is_global}{bars}"
