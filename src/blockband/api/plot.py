"""`plot`: summarize and draw in one call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from blockband.api.call import Call, ForPlot
from blockband.api.options import BlockCount, GroupOptions, SummaryPlotOptions
from blockband.api.summarize import each_x, source_of
from blockband.core.errors import blamed_on
from blockband.core.options import lists_options
from blockband.inputs.edges import as_edges
from blockband.inputs.grids import is_grid
from blockband.inputs.kinds import ColumnOrMany, Frame
from blockband.inputs.selection import is_many, several
from blockband.inputs.table import Table
from blockband.passes.device import Device
from blockband.passes.moments import Blocked
from blockband.plotting.limits import as_limits, is_time, require_scale
from blockband.plotting.options import Canvas, Drawn
from blockband.results.summaries import Summaries, side_by_side
from blockband.results.summary import Summary
from blockband.rules.in_range import InRange
from blockband.sources.source import Source
from blockband.stats.bounds import BandKind, band_pairs, quantile_levels


@lists_options
def plot(
    x: ColumnOrMany,
    y: ColumnOrMany,
    blocks: BlockCount = None,
    *,
    ax: Canvas = None,
    band: BandKind | Sequence[BandKind] | None = "auto",
    level: float | Sequence[float] = 0.95,
    data: Frame | None = None,
    **options: Unpack[SummaryPlotOptions],
) -> Drawn:
    """Summarize, then plot. Groups are overlaid, and several x or y give small multiples.

    With `xlim`, the rows in view are blocked afresh, as with `range`.

    Args:
        x: As for `summarize_columns`.
        y: Likewise.
        blocks: As for `summarize`.
        ax: An Axes; for small multiples, a figure or one Axes for each.
        band: One kind of band, several, or None for only the line.
        level: One for all the bands, or one for each.
        data: A dataframe or mapping in which to look up names.
        **options: The `GroupOptions` and the `PlotOptions`.

    Returns:
        The Axes, or for small multiples an array of them.

    Examples:
        >>> len(bb.plot(x, y, by=side, band="quantile").lines)
        2
    """
    from blockband.plotting.checks import require_look

    look: Any = dict(options)
    wanted: Any = {name: look.pop(name) for name in GroupOptions.__annotations__ if name in look}
    wanted["quantiles"] = with_band_levels(wanted.get("quantiles"), band_pairs(band, level))
    require_look(look | {"density": False})
    for axis in "xy" if hasattr(ax, "get_xscale") else ():
        look[f"log{axis}"] = look.get(f"log{axis}") or getattr(ax, f"get_{axis}scale")() == "log"
    several_x = is_many(x, data is not None) and not (is_grid(x) and is_grid(y))
    result, sources = (_of_each_x if several_x else _of_one_x)(x, y, blocks, data, wanted, ax, look)
    if look.get("density"):
        from blockband.api.density import rasters_of

        look["density"] = rasters_of(result, sources, look)
    canvas: Any = ax
    return result.plot(canvas, band, level, **look)


def _of_one_x(
    x: Any, y: Any, blocks: BlockCount, data: Any, wanted: Any, ax: Canvas, look: Mapping[str, Any]
) -> tuple[Summary | Summaries, list[Source]]:
    named = data is not None
    call = Call(x, y, blocks, wanted, named)
    source = source_of(call, data)
    head = source.head()
    if is_many(y, named) and not (is_grid(x) and is_grid(y)):
        _require_room(ax, len(head.ys), head.group_count)
    elif head.groups is not None and look.get("facet"):
        _require_room(ax, head.group_count, 1)
    else:
        _require_room(ax, None, head.group_count)
    return in_view(call, source, look).result(source), [source]


def _of_each_x(
    x: Any, y: Any, blocks: BlockCount, data: Any, wanted: Any, ax: Canvas, look: Mapping[str, Any]
) -> tuple[Summary | Summaries, list[Source]]:
    _require_room(ax, len(several(x, "x", data is not None)), 1)
    parts, sources = [], []
    for label, call, rows in each_x(x, y, blocks, data, wanted):
        with blamed_on(label):
            source = call.prepared(rows)
            parts.append(in_view(call, source, look).summaries(source))
        sources += [source] if look.get("density") else []
    return side_by_side(parts), sources


def require_drawable(head: Table, look: Mapping[str, Any]) -> tuple[Any, Any]:
    """What any rows show, before the work. Returns the ends of x that are in view."""
    kind = head.x.axis.dtype.kind if head.x.vocabulary is None else "O"
    require_scale(kind, head.x.name, look.get("logx"))
    if look.get("density"):
        from blockband.api.density import require_density

        require_density(head)
    return as_limits(look.get("xlim"), kind, head.x.tz, ordered=True)


class _IfRowsAllow(InRange):
    """A view that holds too few rows for its blocks shows those of all the rows."""

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterator[Blocked]:
        try:
            return iter(list(super().block(source, ys, mapped)))
        except ValueError:  # any other fault comes up again
            return iter(self.rule.block(source, ys, mapped))


def in_view(
    call: Call, source: Source, look: Mapping[str, Any], rule: type[InRange] = _IfRowsAllow
) -> Call:
    """Made to block only the rows within `xlim`, unless its blocks are fixed in another way."""
    ends = require_drawable(head := source.head(), look)
    # On an axis of times, numbers are Matplotlib's own.
    kinds = {is_time(end) for end in ends if end is not None}
    fixed = any(call.options[name] is not None for name in ("edges", "like", "range"))
    if kinds == {head.x.axis.timed} and not fixed and head.x.vocabulary is None:
        if isinstance(source, Device):
            raise ValueError("xlim= needs edges= for arrays on a GPU; or set it on the Axes later")
        call.request = call.request._replace(rule=rule(as_edges(ends), call.request.rule))
    return call


def _require_room(ax: Canvas, panels: int | None, overlaid: int) -> None:
    """Before the work, rather than after it. `panels` is None for a single plot."""
    from blockband.plotting.checks import require_canvas
    from blockband.plotting.panels import require_few

    require_few(panels or 1, as_panels=True)
    require_few(overlaid, as_panels=False)
    require_canvas(ax, panels)


def with_band_levels(quantiles: Any, bands: Sequence[tuple[str, float]]) -> Any:
    """The quantiles asked for, and those that these bands need."""
    needed = {q for kind, level in bands if kind == "quantile" for q in quantile_levels(level)}
    if needed:
        quantiles = sorted(needed.union(() if quantiles is None else np.atleast_1d(quantiles)))
    tails = {q for kind, level in bands if kind == "auto" for q in quantile_levels(level)[::2]}
    return ForPlot(quantiles, sorted(tails)) if tails else quantiles
