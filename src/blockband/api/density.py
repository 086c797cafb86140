"""`density=True`: the rows that go behind each panel, counted in its pixels."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.inputs.column import Column
from blockband.inputs.table import Table
from blockband.passes.density import CountPixels, Scale, scaled
from blockband.plotting.limits import as_limits, is_time
from blockband.plotting.trace import Raster
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary
from blockband.sources.source import Source
from blockband.stats.view import Seen, view_of

_FEWEST, _MOST, _MOST_IN_PANEL = 120, 420, 220  # pixels across; fewer rows get larger ones
_ASPECT = 0.6
_MOST_CATEGORIES = 1000
_SAMPLED = 4096
_WIDEST = 6  # pixels' width, of the stripe for one value of a coarse column


class _Panel(NamedTuple):
    source: Source
    y: int
    groups: dict[int, Blocks]  # by code


def require_density(head: Table) -> None:
    if head.controls or head.effects:
        raise ValueError(
            "the density shows y as it is, but controls move the means; leave one of them out"
        )
    if len(head.x.vocabulary or ()) > _MOST_CATEGORIES:
        raise ValueError(f"the density has room for {_MOST_CATEGORIES:,} categories at most")


def rasters_of(
    result: Summary | Summaries,
    sources: Sequence[Source],
    look: Mapping[str, Any],
    shown: Iterable[Hashable] | None = None,
) -> dict[Hashable, Raster]:
    """By panel, or under None, for all the labels or those `shown`. Each x has its source."""
    panels = _panels(result, sources, look.get("facet", False), shown)
    sharey = look.get("sharey")
    if sharey is None:
        sharey = len({own.source.head().ys[own.y].name for own in panels.values()}) == 1
    passes: dict[tuple[int, int, Hashable], dict[Hashable, _Panel]] = {}
    for label, own in panels.items():
        passes.setdefault((id(own.source), own.y, sharey or (label,)), {})[label] = own
    x_views = {
        id(source): _view([own for own in panels.values() if own.source is source], "x", look, {})
        for source in {id(own.source): own.source for own in panels.values()}.values()
    }
    rasters: dict[Hashable, Raster] = {}
    for (source, *_), together in passes.items():
        x_view = x_views[source]
        y_view = _view([*(panels if sharey else together).values()], "y", look, x_views)
        rasters |= _counted(together, x_view, y_view, _MOST_IN_PANEL if len(panels) > 1 else _MOST)
    return rasters


def _panels(
    result: Summary | Summaries, sources: Sequence[Source], facet: bool, shown: Any
) -> dict[Hashable, _Panel]:
    if isinstance(result, Summary):
        return {None: _Panel(sources[0], 0, {0: result._blocks})}
    columns = [(source, y) for source in sources for y in range(len(source.head().ys))]
    names = list(dict.fromkeys(_parts(result, label)[0] for label in result))
    panels: dict[Hashable, _Panel] = {}
    for label in result if shown is None else shown:
        column, group = _parts(result, label)
        source, y = columns[names.index(column)]
        panel = column if result.of_columns else group if facet else None
        groups = source.head().groups
        code = groups.vocabulary.codes[group] if groups is not None and groups.vocabulary else 0
        panels.setdefault(panel, _Panel(source, y, {})).groups[code] = result[label]._blocks
    return panels


def _parts(result: Summaries, label: Any) -> tuple[Hashable, Hashable]:
    """Its column and its group."""
    if not result.of_columns or len(result.key_names) == 1:
        return (label, None) if result.of_columns else (None, label)
    return label[0], label[1:] if len(label) > 2 else label[1]


def _view(
    panels: Sequence[_Panel], name: Any, look: Mapping[str, Any], x_views: Mapping[int, Scale]
) -> Scale:
    """With the ends that were asked for, and no pixels yet. `x_views` are by their source's id."""
    log = bool(look.get(f"log{name}"))
    column = _column(panels[0].source.head(), panels[0], name)
    if column.vocabulary is not None:
        count = max(len(column.vocabulary), 1)
        return Scale(-0.5, count - 0.5, count)
    seen = []
    for panel in panels:
        x_view, least = x_views.get(id(panel.source), Scale(-np.inf, np.inf, 0)), 0.0
        if log:
            logs = scaled(_column(panel.source.sample(_SAMPLED), panel, name), log)
            least = 10 ** logs[np.isfinite(logs)].min(initial=np.inf)
        seen += [Seen(own, _ends(x_view), least) for own in panel.groups.values()]
    ends = list(view_of(seen, name, log))
    asked = look.get(f"{name}lim")
    for side, end in enumerate(as_limits(asked, column.axis.dtype.kind, column.tz, ordered=True)):
        if is_time(end):
            ends[side] = (end - type(end)(0, "s")) / np.timedelta64(1, "s") / column.axis.seconds
        elif end is not None and not column.axis.timed and (end > 0 or not log):
            ends[side] = math.log10(end) if log else float(end)
    low, high = sorted(map(float, ends))
    return Scale(low, high if high > low else low + (abs(low) or 1), 0, log)


def _column(table: Table, panel: _Panel, name: str) -> Column:
    return table.x if name == "x" else table.ys[panel.y]


def _ends(scale: Scale) -> Any:
    return 10.0 ** np.array(scale[:2]) if scale.log else np.array(scale[:2])


def _counted(
    panels: Mapping[Hashable, _Panel], x_view: Scale, y_view: Scale, most: int
) -> dict[Hashable, Raster]:
    """In one pass, for panels of the same columns."""
    source, y, _ = next(iter(panels.values()))
    head, sample = source.head(), source.sample(_SAMPLED)
    layers = np.full(head.group_count + 1, -1, np.int32)
    for layer, own in enumerate(panels.values()):
        layers[list(own.groups)] = layer
    rows = sum(int(blocks.count.sum()) for own in panels.values() for blocks in own.groups.values())
    pixels = min(max(math.isqrt(rows // len(panels)), _FEWEST), most)
    across = x_view if x_view.pixels else _with_pixels(x_view, pixels, sample.x)
    up = _with_pixels(y_view, int(_ASPECT * pixels), sample.ys[y])
    weighted = head.weights is not None
    counts = source.fold(CountPixels(across, up, y, layers, weighted))
    step = head.x.axis.seconds
    extent, view = (_corners(*scales, step) for scales in ((across, up), (x_view, y_view)))
    categories = head.x.vocabulary and head.x.vocabulary.labels
    about = extent, view, (across.log, up.log), weighted, categories or None
    return {
        label: Raster(own[:-1].reshape(up.pixels, -1), float(own[-1]), *about)
        for label, own in zip(panels, counts, strict=True)
    }


def _corners(across: Scale, up: Scale, step: float) -> Any:
    """Times are in seconds."""
    return _ends(across) * step, _ends(up)


def _with_pixels(view: Scale, pixels: int, sample: Column) -> Scale:
    """Rounded values would beat against the pixels, so each pixel gets equally many of them."""
    low, high, _, log = view
    values = scaled(sample, log)
    values = np.sort(values[(low <= values) & (values <= high)])
    gaps = np.diff(np.unique(values))
    if log or not 0 < 2 * len(gaps) < len(values):
        return view._replace(pixels=pixels)
    origin, usual = values[len(values) // 2], np.quantile(gaps, 0.5, method="lower")
    step = gaps[np.abs(gaps - usual) < 0.1 * usual].mean()
    if np.mean(np.abs(((values - origin) / step + 0.5) % 1 - 0.5) < 0.1) < 0.9:
        return view._replace(pixels=pixels)
    first = origin + step * math.ceil((low - origin) / step - 1e-6)
    ratio = step * pixels / (high - low)
    width = step * math.ceil(1 / ratio) if ratio < 1 else step / math.ceil(ratio / _WIDEST)
    start = first - min(step, width) / 2
    start -= width * max(math.ceil((start - low) / width), 0)
    count = math.ceil((high - start) / width)
    return Scale(float(start), float(start + count * width), count)
