"""From results to the traces that `plotting` draws."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from blockband.core.blocks import Blocks
from blockband.core.errors import blamed_on
from blockband.kernels.numbers import values_of
from blockband.plotting.draw import draw_difference, draw_trace
from blockband.plotting.framing import framed
from blockband.plotting.look import Look
from blockband.plotting.options import Canvas, Drawn
from blockband.plotting.panels import draw_overlay, draw_panels, require_few
from blockband.plotting.trace import Filling, Line, Shade, Trace
from blockband.results.band import Band
from blockband.results.overview import require_order
from blockband.stats.bounds import band_pairs, reaches_every_row
from blockband.stats.distributions import z_limit
from blockband.stats.scatter import automatic_kind

if TYPE_CHECKING:
    from blockband.results.comparison import Comparison
    from blockband.results.curve import Curve
    from blockband.results.summaries import Summaries
    from blockband.results.summary import Summary

DERIVATIVES = "curve", "slope", "second derivative", "third derivative"
_WORDS = {
    "spread": "spread band",
    "prediction": "prediction band",
    "mean": "confidence band of the mean",
    "simultaneous": "simultaneous confidence band",
    "quantile": "quantile band",
    "residual": "band of residual quantiles",
}


def draw_summary(
    summary: "Summary", ax: Axes | None, band: Any, level: Any, options: Mapping[str, Any]
) -> Axes:
    look = Look.of(options)
    pairs = band_pairs(band, level)
    if look.chosen["fit"]:
        require_order(summary._blocks, "a fitted line")
    return draw_trace(_trace(summary, pairs, _automatic([summary], pairs), look), ax, look)


def draw_comparison(
    comparison: "Comparison", ax: Axes | None, band: Any, level: Any, options: Mapping[str, Any]
) -> Axes:
    look = Look.of(options)
    if look.chosen["fit"]:
        raise ValueError("fit=True does not apply to a comparison")
    bands = [comparison.band(*pair) for pair in band_pairs(band, level)]
    shades = _shades([(band, _name(band, look)) for band in bands])
    names = comparison.x_name, f"difference in {comparison.y_name}", comparison.tz
    line = Line(comparison.difference, "difference of block means")
    trace = Trace(*names, comparison.x_mean, line, shades, categories=comparison.categories)
    return draw_difference(trace, ax, look)


def draw_summaries(
    summaries: "Summaries", ax: Canvas, band: Any, level: Any, options: Mapping[str, Any]
) -> Drawn:
    look = Look.of(options)
    if not summaries:
        raise ValueError("there is nothing to plot: no row has a label")

    if look.chosen["fit"] and not summaries.of_columns:  # among columns, the others get theirs
        require_order(next(iter(summaries.values()))._blocks, "a fitted line")
    pairs = band_pairs(band, level)
    shared = "" if summaries.of_columns else _automatic(summaries.values(), pairs)

    def traces(labels: Mapping[Hashable, Hashable]) -> dict[Hashable, Trace]:
        require_few(len(labels), as_panels=False)
        automatic = shared or _automatic((summaries[label] for label in labels.values()), pairs)
        found = {}
        for group, label in labels.items():
            with blamed_on(group):
                found[group] = _trace(summaries[label], pairs, automatic, look)
        return found

    if not (summaries.of_columns or look.chosen["facet"]):
        return draw_overlay(traces({own: own for own in summaries}), summaries.key_names, ax, look)
    panels = {}
    for panel, labels in _by_panel(summaries).items():
        with blamed_on(panel):
            panels[panel] = traces(labels)
    return draw_panels(panels, summaries.key_names[1:], not summaries.of_columns, ax, look)


def draw_curves(
    curves: "Mapping[Hashable, Curve] | Curve",
    by: Sequence[str],
    ax: Any,
    asked: tuple[Any, Any, int],
    options: Mapping[str, Any],
) -> Drawn:
    """`asked` is the bands, their levels, and the derivative."""
    look = Look.of(options)
    if look.dots or look.chosen["fit"]:
        raise ValueError('style="dots" and fit=True do not apply to a curve')
    pairs = band_pairs(*asked[:2])
    if not isinstance(curves, Mapping):
        trace = _curve_trace(curves, pairs, asked[2], look)
        return draw_trace(trace, ax, framed(look, [trace], ax))
    require_few(len(curves), as_panels=look.chosen["facet"])
    traces = {label: _curve_trace(own, pairs, asked[2], look) for label, own in curves.items()}
    look = framed(look, list(traces.values()), ax)
    if look.chosen["facet"]:
        return draw_panels(
            {label: {None: own} for label, own in traces.items()}, (), True, ax, look
        )
    return draw_overlay(traces, by, ax, look)


def _curve_trace(
    curve: "Curve", pairs: list[tuple[Any, float]], derivative: int, look: Look
) -> Trace:
    bands = [curve.band(None, *pair, derivative) for pair in pairs]
    shades = _shades([(band, _name(band, look).replace("mean", "curve")) for band in bands])
    x, y, breaks = curve._outline(derivative)
    y_name = f"{DERIVATIVES[derivative]} of " * bool(derivative) + curve.y_name
    trace = Trace(curve.x_name, y_name, curve.tz, x, Line(y, DERIVATIVES[derivative]), shades)
    return trace._replace(breaks=breaks, dots=None if derivative else (curve.x_mean, curve.y_mean))


def _by_panel(summaries: "Summaries") -> dict[Hashable, dict[Hashable, Hashable]]:
    """Each panel's labels by group, or its only one under None."""
    panels: dict[Hashable, dict[Hashable, Hashable]] = {}
    nested = summaries.of_columns and len(summaries.key_names) > 1
    for label in summaries:
        panel, group = (label[0], label[1:]) if nested else (label, None)
        panels.setdefault(panel, {})[group] = label
    require_few(len(panels), as_panels=True)
    return panels


def _automatic(summaries: Iterable["Summary"], pairs: list[tuple[Any, float]]) -> str:
    """What "auto" draws, if it is asked for."""
    asked = any(kind == "auto" for kind, _ in pairs)
    return automatic_kind(summary._blocks for summary in summaries) if asked else ""


def _trace(summary: "Summary", pairs: list[tuple[Any, float]], automatic: str, look: Look) -> Trace:
    bands = [summary._band(*pair, look.chosen["slope"], automatic) for pair in pairs]
    shades = _shades([(band, _name(band, look, summary._blocks)) for band in bands])
    line = Line(summary.y_mean, "block means")
    if {band.kind for band in bands} == {"quantile"}:
        line = Line(bands[0].center, "approximate " * bands[0].approximate + "block medians")
    x = summary.x_mean
    fit = None
    if look.chosen["fit"] and summary.count.any() and summary.categories is None:
        fit = Line(summary.fit.predict(x), f"least-squares line, slope {summary.fit.slope:.3g}")
    names = summary.x_name, summary.y_name, summary.tz
    blocks = summary._blocks
    if blocks.scheme.within or summary.categories is not None:  # x has no stretch for each block
        return Trace(*names, x, line, shades, fit=fit, categories=summary.categories)
    trace = Trace(*names, x, line, shades, (summary.x_min, summary.x_max), fit, _filling(blocks))
    return trace._replace(breaks=blocks.cut_places().tolist())


def _filling(blocks: Blocks) -> Filling:
    low, high = (values_of(keys, blocks.axis.storage).astype(float) for keys in blocks.x_keys)
    width = np.where(high > low, high - low, np.nan)
    return Filling(blocks.count, (blocks.mean("x") - low) / width, blocks.xx / width / width)


def _shades(named: list[tuple[Band, str]]) -> list[Shade]:
    """The widest first."""
    shades = [Shade(band.lower, band.upper, name) for band, name in named]
    return sorted(shades, key=lambda shade: -np.nansum(shade.upper - shade.lower))


def _name(band: Band, look: Look, blocks: Blocks | None = None) -> str:
    name = f"{100 * band.level:.10g}% {'approximate ' * band.approximate}{_WORDS.get(band.kind)}"
    if band.kind == "sd":
        name = f"mean ± {z_limit((1 - band.level) / 2):.3g} sd"
    elif band.kind == "residual" and blocks and reaches_every_row(blocks, band.level):
        name = "range of the rows about each block's line"
    is_global = look.chosen["slope"] == "global" and band.kind in ("spread", "prediction", "sd")
    return f"{name}{' (global slope)' * is_global}{' (upright bars)' * look.dots}"
