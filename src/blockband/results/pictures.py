"""From results to the traces that `plotting` draws."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from blockband.core.blocks import Blocks
from blockband.core.errors import blamed_on
from blockband.kernels.numbers import values_of
from blockband.plotting.framing import framed
from blockband.plotting.look import Look, as_text
from blockband.plotting.options import Canvas, Drawn
from blockband.plotting.panels import draw_overlay, draw_panels, require_few
from blockband.plotting.trace import Filling, Line, Shade, Trace
from blockband.results.band import Band
from blockband.results.notes import ADJUSTED, notes_on
from blockband.results.overview import require_order
from blockband.stats.bounds import band_pairs
from blockband.stats.distributions import z_limit
from blockband.stats.scatter import automatic_kind

if TYPE_CHECKING:
    from blockband.results.comparison import Comparison
    from blockband.results.comparisons import Comparisons
    from blockband.results.curve import Curve
    from blockband.results.summaries import Summaries
    from blockband.results.summary import Summary

DERIVATIVES = "curve", "slope", "second derivative", "third derivative"
_SECONDS = {"year": 365.25 * 86400, "day": 86400.0, "hour": 3600.0, "minute": 60.0}
_WORDS = {
    "spread": "spread band",
    "prediction": "prediction band",
    "mean": "confidence band of the mean",
    "simultaneous": "simultaneous confidence band",
    "quantile": "quantile band",
    "residual": "band of residual quantiles",
}
_CLUSTERED = re.compile(r"errors, in [\d, and]*clusters")  # in a result's notes


class _Automatic(NamedTuple):
    """What "auto" draws for some summaries together."""

    kind: str = ""
    sizes: Any = ()  # of all their blocks


def draw_summary(
    summary: "Summary", ax: Axes | None, band: Any, level: Any, options: Mapping[str, Any]
) -> Axes:
    look = Look.of(options)
    pairs = band_pairs(band, level)
    if look.chosen["fit"]:
        require_order(summary._blocks, "a fitted line")
    trace = _trace(summary, pairs, _automatic([summary], pairs), look)
    return draw_overlay({None: trace}, (), ax, look)


def draw_comparison(
    comparison: "Comparison", ax: Axes | None, band: Any, level: Any, options: Mapping[str, Any]
) -> Axes:
    look = _comparing(options)
    return draw_overlay({None: _differences(comparison, band, level, look)}, (), ax, look)


def draw_comparisons(
    comparisons: "Comparisons", ax: Canvas, band: Any, level: Any, options: Mapping[str, Any]
) -> Drawn:
    look = _comparing(options)
    if not comparisons:
        raise ValueError("there is nothing to plot: no label could be compared")

    def trace(label: Hashable, _: Any) -> Trace:
        return _differences(comparisons[label], band, level, look)

    return _draw_many(comparisons, comparisons.of_columns, lambda _: None, trace, ax, look)


def _comparing(options: Mapping[str, Any]) -> Look:
    look = Look.of({**options, "zero_line": options.get("zero_line") in (None, True)})
    if look.chosen["fit"]:
        raise ValueError("fit=True does not apply to a comparison")
    return look


def _differences(comparison: "Comparison", band: Any, level: Any, look: Look) -> Trace:
    bands = [comparison.band(*pair) for pair in band_pairs(band, level)]
    shades = _shades([(band, _name(band, look, comparison.notes)) for band in bands])
    y_name, sides = f"difference in {comparison.y_name}", comparison._sides
    names = comparison.x_name, y_name + f", {sides}" * (sides not in y_name), comparison.tz
    line = Line(comparison.difference, "difference of block means")
    trace = Trace(*names, comparison.x_mean, line, shades, categories=comparison.categories)
    return trace._replace(adjusted=_adjustment_in(comparison.notes))


def draw_summaries(
    summaries: "Summaries", ax: Canvas, band: Any, level: Any, options: Mapping[str, Any]
) -> Drawn:
    look = Look.of(options)
    if not summaries:
        raise ValueError("there is nothing to plot: no row has a label")

    if look.chosen["fit"] and not summaries.of_columns:  # among columns, the others get theirs
        require_order(next(iter(summaries.values()))._blocks, "a fitted line")
    pairs = band_pairs(band, level)
    shared = None if summaries.of_columns else _automatic(summaries.values(), pairs)

    def automatic(labels: Iterable[Hashable]) -> _Automatic:
        return shared or _automatic((summaries[label] for label in labels), pairs)

    def trace(label: Hashable, automatic: _Automatic) -> Trace:
        return _trace(summaries[label], pairs, automatic, look)

    return _draw_many(summaries, summaries.of_columns, automatic, trace, ax, look)


def _draw_many(
    results: "Summaries | Comparisons",
    of_columns: bool,
    in_common: Callable[[Iterable[Hashable]], Any],
    trace: Callable[[Hashable, Any], Trace],
    ax: Canvas,
    look: Look,
) -> Drawn:
    """Each label's `trace` is given what those on its Axes have `in_common`."""

    def traces(labels: Mapping[Hashable, Hashable]) -> dict[Hashable, Trace]:
        require_few(len(labels), as_panels=False)
        common, found = in_common(labels.values()), {}
        for group, label in labels.items():
            with blamed_on(group):
                found[group] = trace(label, common)
        return found

    if not (of_columns or look.chosen["facet"]):
        return draw_overlay(traces({own: own for own in results}), results.key_names, ax, look)
    panels = {}
    for panel, labels in _by_panel(results, of_columns and len(results.key_names) > 1).items():
        with blamed_on(panel):
            panels[panel] = traces(labels)
    return draw_panels(panels, results.key_names[1:], not of_columns, ax, look)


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
        return draw_overlay({None: trace}, (), ax, framed(look, [trace], ax))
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
    shades = _shades([(b, _name(b, look, curve.notes).replace("mean", "curve")) for b in bands])
    shades = shades if derivative else _within_sign(shades, curve._y_range)
    x, y, breaks = curve._outline(derivative)
    y_name = f"{DERIVATIVES[derivative]} of " * bool(derivative) + curve.y_name
    trace = Trace(curve.x_name, y_name, curve.tz, x, Line(y, DERIVATIVES[derivative]), shades)
    dots = None if derivative else curve._dots
    return trace._replace(breaks=breaks, dots=dots, adjusted=_adjustment_in(curve.notes))


def _adjustment_in(notes: str) -> str:
    found = [note for note in notes.split("; ") if note.startswith(ADJUSTED)]
    return as_text(found[0]) if found else ""


def _by_panel(labels: Iterable[Any], nested: bool) -> dict[Hashable, dict[Hashable, Hashable]]:
    """Each panel's labels by group, or its only one under None."""
    panels: dict[Hashable, dict[Hashable, Hashable]] = {}
    for label in labels:
        panel, group = (label[0], label[1:]) if nested else (label, None)
        panels.setdefault(panel, {})[group] = label
    require_few(len(panels), as_panels=True)
    return panels


def _automatic(summaries: Iterable["Summary"], pairs: list[tuple[Any, float]]) -> _Automatic:
    if not any(kind == "auto" for kind, _ in pairs):
        return _Automatic()
    groups = [summary._blocks for summary in summaries]
    sizes = np.concatenate([own.size for own in groups])
    return _Automatic(automatic_kind(groups), sizes[np.isfinite(sizes)])


def _trace(
    summary: "Summary", pairs: list[tuple[Any, float]], automatic: _Automatic, look: Look
) -> Trace:
    blocks, notes = summary._blocks, notes_on(summary._blocks)
    bands = [summary._band(*pair, look.chosen["slope"], automatic.kind) for pair in pairs]
    shades = _shades([(band, _name(band, look, notes, automatic.sizes)) for band in bands])
    shades = shades if blocks.has_controls else _within_sign(shades, blocks.y_range())
    line = Line(summary.y_mean, "block means")
    if {band.kind for band in bands} == {"quantile"}:
        line = Line(bands[0].center, "approximate " * bands[0].approximate + "block medians")
    x = summary.x_mean
    fit = None
    if look.chosen["fit"] and summary.count.any() and summary.categories is None:
        fit = Line(summary.fit.predict(x), _fit_name(summary, notes))
    trace = Trace(summary.x_name, summary.y_name, summary.tz, x, line, shades, fit=fit)
    trace = trace._replace(adjusted=_adjustment_in(notes))
    if blocks.scheme.within or summary.categories is not None:  # x has no stretch for each block
        return trace._replace(categories=summary.categories)
    extents, breaks = (summary.x_min, summary.x_max), blocks.cut_places().tolist()
    return trace._replace(extents=extents, filling=_filling(blocks), breaks=breaks)


def _within_sign(shades: list[Shade], y_range: Sequence[float]) -> list[Shade]:
    """No shade goes below 0 for a y that never does, nor likewise above."""
    ends = 0 if y_range[0] >= 0 else -np.inf, 0 if y_range[1] <= 0 else np.inf
    return [Shade(own.lower.clip(*ends), own.upper.clip(*ends), own.name) for own in shades]


def _fit_name(summary: "Summary", notes: str) -> str:
    fit, axis, per, scale = summary.fit, summary._blocks.axis, "", 1.0
    if axis.timed:
        span = np.sqrt(12 * summary._blocks.whole().xx) * axis.seconds
        unit = next((unit for unit, step in _SECONDS.items() if span >= 3 * step), "second")
        per, scale = f" per {unit}", _SECONDS.get(unit, 1.0)
    slope, error = _rounded(scale * fit.slope, scale * fit.stderr)
    kind = "clustered " * bool(_CLUSTERED.search(notes))
    return f"slope {slope}{per} ({kind}s.e. {error}), n = {fit.count:,}"


def _rounded(value: float, error: float) -> tuple[str, str]:
    """Both to the error's second digit, where that means anything."""
    if not 1e-9 * abs(value) < error < math.inf:
        return f"{value:.5g}", f"{error:.2g}"
    last = int(f"{error:.1e}".partition("e")[2]) - 1
    power = 0 if -7 <= last <= 5 else math.floor(math.log10(max(abs(value), error)))
    both = (round(own / 10.0**power, power - last) + 0.0 for own in (value, error))
    first, second = (f"{own:,.{max(power - last, 0)}f}" + f"e{power}" * bool(power) for own in both)
    return first, second


def _filling(blocks: Blocks) -> Filling:
    low, high = (values_of(keys, blocks.axis.storage).astype(float) for keys in blocks.x_keys)
    width = np.where(high > low, high - low, np.nan)
    return Filling(blocks.count, (blocks.mean("x") - low) / width, blocks.xx / width / width)


def _shades(named: list[tuple[Band, str]]) -> list[Shade]:
    """The widest first."""
    shades = [Shade(band.lower, band.upper, name) for band, name in named]
    return sorted(shades, key=lambda shade: -np.nansum(shade.upper - shade.lower))


def _name(band: Band, look: Look, notes: str, sizes: Any = ()) -> str:
    name = f"{100 * band.level:.10g}% {'approximate ' * band.approximate}{_WORDS.get(band.kind)}"
    fewest = math.ceil(2 / (1 - band.level) - 1 - 1e-9)  # rows, for a quantile within their range
    small = np.mean(sizes < fewest) if band.kind == "residual" else 0
    if band.kind == "sd":
        name = f"mean ± {z_limit((1 - band.level) / 2):.3g} sd"
    elif small == 1:
        name = "range of the rows about each block's line"
    remarks = {
        f"their range, in blocks under {fewest} rows": 0.1 < small < 1,
        "global slope": look.chosen["slope"] == "global"
        and band.kind in ("spread", "prediction", "sd"),
        "clustered": band.kind in ("mean", "simultaneous") and _CLUSTERED.search(notes),
        "upright bars": look.dots,
    }
    said = ", ".join(remark for remark, holds in remarks.items() if holds)
    return name + f" ({said})" * bool(said)
